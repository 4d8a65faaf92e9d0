#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

namespace kdbg::interpreter {

/// The widest vector. A plane's storage is aligned and padded to it, so that no loop needs a tail.
constexpr std::size_t kVectorBytes = 64;

/// Reads a plane whether it has a number for each cell, one for all, or none.
template <typename T>
struct Lanes {
    const T* data = nullptr;
    /// All ones, or zero if one vector stands for all cells.
    std::size_t reach = 0;

    T operator[](std::size_t cell) const { return data[cell & reach]; }
    const T* at(std::size_t cell) const { return data + (cell & reach); }
};

/// One number of 4 or 8 bytes for each cell of a tile. Copies share the storage, so they must stay with the program
/// that made them. An empty plane reads as zeros.
class Plane {
public:
    Plane() = default;
    /// The cells are not initialised.
    Plane(std::size_t width, std::size_t cells);
    Plane(const Plane& other) : m_header(other.m_header) {
        if (m_header) {
            ++m_header->owners;
        }
    }
    Plane(Plane&& other) noexcept : m_header(std::exchange(other.m_header, nullptr)) {}
    Plane& operator=(Plane other) noexcept {
        std::swap(m_header, other.m_header);
        return *this;
    }
    ~Plane() {
        if (m_header && --m_header->owners == 0) {
            recycle(m_header);
        }
    }

    template <typename T>
    static Plane of(std::size_t cells) {
        return {sizeof(T), cells};
    }

    template <typename T>
    static Plane splat(T value) {
        Plane plane = of<T>(kVectorBytes / sizeof(T));
        plane.m_header->isSplat = true;
        std::fill_n(plane.data<T>(), kVectorBytes / sizeof(T), value);
        return plane;
    }

    explicit operator bool() const { return m_header != nullptr; }
    bool isUniform() const { return !m_header || m_header->isSplat; }
    std::size_t width() const { return m_header ? m_header->width : 0; }
    bool operator==(const Plane& other) const;

    /// For whoever has just made the plane, or called own().
    template <typename T>
    T* data() {
        return reinterpret_cast<T*>(m_header + 1);
    }

    /// Throws Error if the plane has other cells, which only IR with inconsistent types can bring about.
    const std::byte* bytes(std::size_t cellWidth, std::size_t cells) const;

    template <typename T>
    Lanes<T> lanes(std::size_t cells) const {
        return {reinterpret_cast<const T*>(bytes(sizeof(T), cells)), isUniform() ? 0 : ~std::size_t{0}};
    }

    /// Gives it storage of its own for each cell, with the same contents.
    void own(std::size_t cellWidth, std::size_t cells);
    /// Of a newly made plane: makes its first cell stand for all.
    void spreadFirst();

private:
    struct alignas(kVectorBytes) Header {
        std::size_t owners = 1;
        std::size_t cells = 0;
        std::uint8_t width = 0;
        std::uint8_t sizeClass = 0;
        bool isSplat = false;
    };

    static void recycle(Header* header);

    Header* m_header = nullptr;
};

} // namespace kdbg::interpreter
