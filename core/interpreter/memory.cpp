#include "core/interpreter/memory.h"

#include "core/base/memory.h"
#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/conversions.h"
#include "core/interpreter/values/rows.h"
#include "core/tensor/codes.h"

#include <atomic>
#include <cstring>

#include <sys/mman.h>

namespace kdbg::interpreter {
namespace {

/// Cells that follow one another in a tile, at evenly spaced addresses.
struct Stretch {
    std::size_t cell = 0;
    std::uint64_t address = 0;
    std::size_t count = 0;
    std::int64_t step = 0;

    std::uint64_t at(std::size_t index) const { return address + index * static_cast<std::uint64_t>(step); }
};

template <typename Visit>
void forEachStretch(const Tile& addresses, const Tile& mask, std::size_t width, const Extent& extent,
                    const Visit& visit) {
    if (mask.isUniform() && firstInteger(mask) == 0) {
        return;
    }
    if (addresses.form == Tile::Form::Affine && mask.isUniform()) {
        const Rows rows(extent.shape, addresses.strides);
        rows.forEach(addresses.base, [&](std::size_t cell, std::uint64_t address) {
            visit(Stretch{cell, address, rows.length(), static_cast<std::int64_t>(rows.step())});
        });
    } else if (addresses.form == Tile::Form::Affine && mask.form == Tile::Form::Boxed) {
        forEachRowIn(mask.box, extent.shape, [&](std::size_t cell, const auto& index) {
            const std::size_t last = extent.shape.size() - 1;
            std::uint64_t address = addresses.base;
            for (std::size_t axis = 0; axis <= last; ++axis) {
                address += static_cast<std::uint64_t>(addresses.strides[axis]) * index[axis];
            }
            visit(Stretch{cell, address, static_cast<std::size_t>(mask.box.end[last] - index[last]),
                          addresses.strides[last]});
        });
    } else {
        const CellReader<std::int64_t> places(addresses, extent);
        const CellReader<std::int64_t> isSet(mask, extent);
        for (std::size_t cell = 0; cell < extent.cells; ++cell) {
            if (isSet.values[cell] != 0) {
                Stretch stretch{cell, static_cast<std::uint64_t>(places.values[cell]), 1,
                                static_cast<std::int64_t>(width)};
                while (cell + 1 < extent.cells && isSet.values[cell + 1] != 0 &&
                       static_cast<std::uint64_t>(places.values[cell + 1]) == stretch.at(stretch.count)) {
                    ++cell;
                    ++stretch.count;
                }
                visit(stretch);
            }
        }
    }
}

template <std::size_t Width>
void copySpaced(char* to, std::int64_t toStep, const char* from, std::int64_t fromStep, std::size_t count) {
    for (std::int64_t index = 0; std::cmp_less(index, count); ++index) {
        std::memcpy(to + index * toStep, from + index * fromStep, Width);
    }
}

void copyCodes(char* to, std::int64_t toStep, const char* from, std::int64_t fromStep, std::size_t count,
               std::size_t width) {
    if (toStep == fromStep) {
        std::memcpy(to, from, count * width);
    } else {
        constexpr std::array kCopiers{copySpaced<1>, copySpaced<2>, copySpaced<4>, copySpaced<8>};
        kCopiers.at(std::countr_zero(width))(to, toStep, from, fromStep, count);
    }
}

/// Zeros that take no memory until they are written.
template <typename T>
class LazyArray {
public:
    LazyArray() = default;
    LazyArray(const LazyArray&) = delete;
    LazyArray& operator=(const LazyArray&) = delete;
    ~LazyArray() {
        if (get()) {
            munmap(get(), m_bytes);
        }
    }

    /// Null until make() has returned.
    T* get() const { return m_data.load(std::memory_order_acquire); }

    template <typename Fill>
    T* make(std::size_t count, const Fill& fill) {
        if (T* const data = get()) {
            return data;
        }
        const std::scoped_lock lock(m_mutex);
        if (!get()) {
            m_bytes = count * sizeof(T);
            checkRoomFor(m_bytes);
            void* const pages = mmap(nullptr, m_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            if (pages == MAP_FAILED) {
                throw std::bad_alloc();
            }
            madvise(pages, m_bytes, MADV_HUGEPAGE);
            const auto unmap = [&](void* mapped) { munmap(mapped, m_bytes); };
            std::unique_ptr<void, decltype(unmap)> untilFilled(pages, unmap);
            fill(static_cast<T*>(pages));
            m_data.store(static_cast<T*>(untilFilled.release()), std::memory_order_release);
        }
        return get();
    }

private:
    std::atomic<T*> m_data = nullptr;
    std::size_t m_bytes = 0;
    std::mutex m_mutex;
};

/// An error is kept as a bf16, rounded up. The sign says that it is an integer's.
constexpr std::uint16_t kErrorOfInteger = 0x8000;

std::uint16_t packedError(float error) {
    return static_cast<std::uint16_t>((std::bit_cast<std::uint32_t>(error) + 0xffffU) >> 16U);
}

std::uint16_t packedError(double error) {
    return error == 0 ? 0 : packedError(std::max(static_cast<float>(error), std::numeric_limits<float>::denorm_min()));
}

} // namespace

class Memory::Buffer {
public:
    explicit Buffer(Region first) : address(first.address) { add(std::move(first)); }

    void add(Region region) {
        size = std::max(size, region.address - address + region.data->size());
        forget(region.doubt);
        m_regions.push_back(std::move(region));
    }

    void forget(Mark mark) {
        const std::scoped_lock lock(m_mutex);
        doubt = std::max(doubt.load(), mark);
    }

    bool isTouched() const { return m_copy.get() || doubt != Mark::None; }

    bool hasMarks() const { return m_marks.get() || doubt != Mark::None; }

    const char* readable() {
        if (m_copy.get() || m_regions.size() > 1) {
            return writable();
        }
        if (!m_isRead.load(std::memory_order_acquire)) {
            const std::scoped_lock lock(m_mutex);
            m_recorded = m_isRead ? m_recorded : m_regions.front().data->readAll();
            m_isRead = true;
        }
        return m_recorded.data();
    }

    char* writable() {
        return m_copy.make(size, [&](char* copy) {
            constexpr std::uint64_t kPiece = 4 << 20;
            for (const Region& region : m_regions) {
                for (std::uint64_t at = 0; at < region.data->size(); at += kPiece) {
                    const Bytes piece = region.data->read(at, std::min(kPiece, region.data->size() - at));
                    std::memcpy(copy + (region.address - address) + at, piece.data(), piece.size());
                }
            }
        });
    }

    template <typename T>
    void loadErrors(const Stretch& stretch, std::size_t width, Plane& errors, std::size_t cells) const {
        const std::uint16_t* const kept = m_errors.get();
        if (!kept) {
            return;
        }
        errors.own(sizeof(Real<T>), cells);
        Real<T>* const out = errors.data<Real<T>>() + stretch.cell;
        const bool hasSameWidth = width == std::size_t{1} << m_errorShift;
        for (std::size_t index = 0; index < stretch.count; ++index) {
            const std::uint64_t offset = stretch.at(index) - address;
            const std::uint16_t* const first = kept + (offset >> m_errorShift);
            const std::uint16_t packed = *std::max_element(first, kept + ((offset + width - 1) >> m_errorShift) + 1);
            // Bits that are read as another type than they were written in can be far off.
            const bool isSameType = hasSameWidth && (packed >= kErrorOfInteger) == std::is_integral_v<T>;
            const auto error = std::bit_cast<float>(std::uint32_t{packed} % kErrorOfInteger << 16U);
            out[index] = isSameType || packed == 0 ? error : INFINITY;
        }
    }

    template <typename T>
    void storeErrors(const Stretch& stretch, std::size_t width, const Plane& errors, std::size_t cells) {
        if (!errors && !m_errors.get()) {
            return;
        }
        std::uint16_t* const kept =
            m_errors.make(size / width + 1, [&](std::uint16_t*) { m_errorShift = std::countr_zero(width); });
        const Lanes<Real<T>> in = errors.lanes<Real<T>>(cells);
        const int shift = m_errorShift;
        for (std::size_t index = 0; index < stretch.count; ++index) {
            const std::uint64_t offset = stretch.at(index) - address;
            std::uint16_t packed = packedError(in[stretch.cell + index]);
            packed |= std::is_integral_v<T> && packed != 0 ? kErrorOfInteger : 0;
            if (width == std::size_t{1} << shift) {
                kept[offset >> shift] = packed;
            } else {
                std::fill(kept + (offset >> shift), kept + ((offset + width - 1) >> shift) + 1,
                          packed == 0 ? 0 : packedError(INFINITY));
            }
        }
    }

    void loadMarks(const Stretch& stretch, std::size_t width, Plane& marks, std::size_t cells) const {
        const std::uint8_t* const kept = m_marks.get();
        for (std::size_t index = 0; kept && index < stretch.count; ++index) {
            const std::uint8_t* const first = kept + (stretch.at(index) - address);
            for (const std::uint8_t number : std::span(first, width)) {
                if (number != 0) {
                    marks.own(sizeof(Mark), cells);
                    Mark& mark = marks.data<Mark>()[stretch.cell + index];
                    mark = std::max(mark, m_markList[number].load());
                }
            }
        }
    }

    void storeMarks(const Stretch& stretch, std::size_t width, const Plane& marks, std::size_t cells) {
        if (!marks && !m_marks.get()) {
            return;
        }
        std::uint8_t* const kept = m_marks.make(size, [](std::uint8_t*) {});
        const Lanes<Mark> in = marks.lanes<Mark>(cells);
        std::uint8_t number = 0;
        for (std::size_t index = 0; index < stretch.count; ++index) {
            if (const Mark mark = in[stretch.cell + index]; mark != m_markList[number]) {
                number = numberOf(mark);
            }
            std::fill_n(kept + (stretch.at(index) - address), width, number);
        }
    }

    void noteStore(const Stretch& stretch, std::size_t width) {
        std::uint8_t* const stored = m_stored.make(size, [](std::uint8_t*) {});
        for (std::size_t index = 0; index < stretch.count; ++index) {
            std::fill_n(stored + (stretch.at(index) - address), width, 1);
        }
    }

    void findStores(const Stretch& stretch, std::size_t width, std::vector<bool>& cells) const {
        const std::uint8_t* const stored = m_stored.get();
        for (std::size_t index = 0; stored && index < stretch.count; ++index) {
            if (std::ranges::max(std::span(stored + (stretch.at(index) - address), width)) != 0) {
                cells[stretch.cell + index] = true;
            }
        }
    }

    std::uint64_t address = 0;
    std::uint64_t size = 0;
    std::atomic<Mark> doubt = Mark::None;

private:
    /// Once the list is full, its last entry stands for all further marks.
    std::uint8_t numberOf(Mark mark) {
        const std::scoped_lock lock(m_mutex);
        std::size_t number = 0;
        while (m_markList[number] != mark && number + 1 < m_markList.size() &&
               (number == 0 || m_markList[number] != Mark::None)) {
            ++number;
        }
        m_markList[number] = std::max(m_markList[number].load(), mark);
        return static_cast<std::uint8_t>(number);
    }

    std::vector<Region> m_regions;
    std::mutex m_mutex;
    std::atomic<bool> m_isRead = false;
    Bytes m_recorded;
    LazyArray<char> m_copy;
    /// One for each element of the width that first had an error.
    LazyArray<std::uint16_t> m_errors;
    int m_errorShift = 0;
    /// For each byte, a position in the list.
    LazyArray<std::uint8_t> m_marks;
    std::array<std::atomic<Mark>, 256> m_markList{};
    /// A flag for each byte.
    LazyArray<std::uint8_t> m_stored;
};

Memory::Memory(std::vector<Region> regions, bool notesStores) : m_notesStores(notesStores) {
    std::erase_if(regions, [](const Region& it) { return it.data->size() == 0 || it.data->size() > ~it.address; });
    std::ranges::stable_sort(regions, {}, &Region::address);
    for (Region& region : regions) {
        if (Buffer* const buffer = find(region.address, 1)) {
            buffer->add(std::move(region));
        } else {
            m_buffers.push_back(std::make_unique<Buffer>(std::move(region)));
        }
    }
}

Memory::~Memory() = default;

Memory::Buffer* Memory::find(std::uint64_t address, std::uint64_t bytes) const {
    const auto after = std::ranges::upper_bound(m_buffers, address, {}, &Buffer::address);
    Buffer* const buffer = after == m_buffers.begin() ? nullptr : std::prev(after)->get();
    return buffer && bytes <= buffer->size && address - buffer->address <= buffer->size - bytes ? buffer : nullptr;
}

/// Calls `visit(buffer, stretch)` with stretches that lie in one buffer, and with null for each cell outside all.
template <typename Visit>
void Memory::forEachPiece(const Tile& addresses, const Tile& mask, std::size_t width, const Extent& extent,
                          const Visit& visit) const {
    Buffer* buffer = nullptr;
    const auto holds = [&](std::uint64_t address) {
        return buffer && address - buffer->address <= buffer->size - width;
    };
    forEachStretch(addresses, mask, width, extent, [&](const Stretch& stretch) {
        buffer = holds(stretch.address) ? buffer : find(stretch.address, width);
        const bool isShort = stretch.step > -(1LL << 40) && stretch.step < 1LL << 40;
        if (buffer && isShort && holds(stretch.at(stretch.count - 1))) {
            visit(buffer, stretch);
            return;
        }
        for (std::size_t index = 0; index < stretch.count; ++index) {
            visit(find(stretch.at(index), width), Stretch{stretch.cell + index, stretch.at(index), 1, 0});
        }
    });
}

Tile Memory::load(const Tile& addresses, const Tile& mask, ElementType element, const Extent& extent,
                  ir::OpId op) const {
    const std::size_t width = tensor::bytesOf(element);
    const bool isPlain = element == ElementType::F32 && extent.cells > 1;
    Plane storage = Plane::of<float>((extent.cells * width + 3) / 4);
    char* const codes = storage.data<char>();
    if (!mask.isUniform() || firstInteger(mask) == 0) {
        std::memset(codes, 0, extent.cells * width);
    }
    Plane errors;
    Plane marks;
    forEachPiece(addresses, mask, width, extent, [&](Buffer* buffer, const Stretch& stretch) {
        const Mark doubt = buffer ? buffer->doubt.load() : markOf(Reason::UnrecordedMemory, op);
        if (doubt != Mark::None) {
            std::memset(codes + stretch.cell * width, 0, stretch.count * width);
            marks.own(sizeof(Mark), extent.cells);
            std::fill_n(marks.data<Mark>() + stretch.cell, stretch.count, doubt);
            return;
        }
        copyCodes(codes + stretch.cell * width, static_cast<std::int64_t>(width),
                  buffer->readable() + (stretch.address - buffer->address), stretch.step, stretch.count, width);
        if (buffer->isTouched()) {
            withHeldType(element, [&]<typename T>(T) { buffer->loadErrors<T>(stretch, width, errors, extent.cells); });
            buffer->loadMarks(stretch, width, marks, extent.cells);
        }
    });
    Tile tile = isPlain ? denseTile(std::move(storage)) : decoded(element, codes, extent.cells);
    if (extent.cells == 1) {
        errors.spreadFirst();
        marks.spreadFirst();
    }
    tile.errors = std::move(errors);
    tile.marks = std::move(marks);
    if (!hasErrors(tile, extent.cells)) {
        tile.errors = {};
    }
    return tile;
}

bool Memory::store(const Tile& addresses, const Tile& mask, const Tile& cells, ElementType element,
                   const Extent& extent) {
    const std::size_t width = tensor::bytesOf(element);
    const Plane storage = encoded(cells, element, extent);
    const char* const codes = codesIn(storage, element, extent).data();
    bool areInside = true;
    forEachPiece(addresses, mask, width, extent, [&](Buffer* buffer, const Stretch& stretch) {
        if (!buffer) {
            areInside = false;
            return;
        }
        copyCodes(buffer->writable() + (stretch.address - buffer->address), stretch.step, codes + stretch.cell * width,
                  static_cast<std::int64_t>(width), stretch.count, width);
        withHeldType(element,
                     [&]<typename T>(T) { buffer->storeErrors<T>(stretch, width, cells.errors, extent.cells); });
        buffer->storeMarks(stretch, width, cells.marks, extent.cells);
        if (m_notesStores) {
            buffer->noteStore(stretch, width);
        }
    });
    return areInside;
}

void Memory::flagStoredCells(const Tile& addresses, ElementType element, const Extent& extent,
                             std::vector<bool>& cells) const {
    cells.resize(extent.cells);
    const std::size_t width = tensor::bytesOf(element);
    forEachPiece(addresses, integerTile(1), width, extent, [&](const Buffer* buffer, const Stretch& stretch) {
        if (buffer) {
            buffer->findStores(stretch, width, cells);
        }
    });
}

void Memory::forget(std::optional<std::uint64_t> address, Mark mark) {
    for (const std::unique_ptr<Buffer>& buffer : m_buffers) {
        if (!address || buffer.get() == find(*address, 1)) {
            buffer->forget(mark);
        }
    }
}

bool Memory::hasMarks(std::uint64_t address) const {
    const Buffer* const buffer = find(address, 1);
    return !buffer || buffer->hasMarks();
}

bool Memory::isTouched(std::uint64_t address) const {
    const Buffer* const buffer = find(address, 1);
    return buffer && buffer->isTouched();
}

} // namespace kdbg::interpreter
