#pragma once

#include "core/base/blob.h"
#include "core/interpreter/values/tile.h"

#include <mutex>

namespace kdbg::interpreter {

/// Recorded bytes, at the address that they had on the GPU.
struct Region {
    std::uint64_t address = 0;
    BlobPtr data;
    /// If set, all that is read from them has this mark.
    Mark doubt = Mark::None;
};

/// A launch's global memory. It holds only the regions that it is given, and no address reaches anything else. A
/// region is read when it is first used, and copied when it is first written. Programs on several threads may use it.
class Memory {
public:
    /// Regions may overlap, as arguments do. `notesStores` is needed for flagStoredCells().
    explicit Memory(std::vector<Region> regions = {}, bool notesStores = false);
    Memory(const Memory&) = delete;
    Memory& operator=(const Memory&) = delete;
    ~Memory();

    /// Masked cells are zero. Those outside all regions are unknown, and `op` is blamed.
    Tile load(const Tile& addresses, const Tile& mask, ElementType element, const Extent& extent, ir::OpId op) const;
    /// Keeps errors and marks too. Returns false if a cell lay outside all regions, and so was dropped.
    bool store(const Tile& addresses, const Tile& mask, const Tile& cells, ElementType element, const Extent& extent);
    /// Makes the region at the address unknown for good; with no address, every region.
    void forget(std::optional<std::uint64_t> address, Mark mark);
    /// Whether the region at the address has been written or forgotten.
    bool isTouched(std::uint64_t address) const;
    /// Sets the flag of each cell of which a store has reached any byte.
    void flagStoredCells(const Tile& addresses, ElementType element, const Extent& extent,
                         std::vector<bool>& cells) const;
    /// Whether the region at the address may have cells that are unknown or undefined.
    bool hasMarks(std::uint64_t address) const;

    /// Held by an atomic op from its load to its store.
    std::mutex& atomicity() { return m_atomicity; }

private:
    class Buffer;

    Buffer* find(std::uint64_t address, std::uint64_t bytes) const;
    template <typename Visit>
    void forEachPiece(const Tile& addresses, const Tile& mask, std::size_t width, const Extent& extent,
                      const Visit& visit) const;

    /// By address.
    std::vector<std::unique_ptr<Buffer>> m_buffers;
    std::mutex m_atomicity;
    bool m_notesStores;
};

} // namespace kdbg::interpreter
