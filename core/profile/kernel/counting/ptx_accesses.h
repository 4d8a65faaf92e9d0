#pragma once

#include "core/ir/listing.h"

#include <map>
#include <set>

namespace kdbg::profile::counting {

/// The instructions of a kernel's PTX that use memory, by the place in the source that they come from. They show what
/// the TTGIR leaves to the compiler: the width of each access, and the addresses in scratch shared memory.
class PtxAccesses {
public:
    enum class Family : std::uint8_t { Load, Store, Atomic, AsyncCopy, SharedLoad, SharedStore };

    struct Group {
        /// The bytes that one thread moves with one instruction.
        std::set<std::uint32_t> widths;
        /// Sums over those that use shared memory at addresses that follow from the thread's number.
        std::uint32_t bytes = 0;
        std::uint32_t wavefronts = 0;
        std::uint32_t idealWavefronts = 0;
    };

    PtxAccesses() = default;
    explicit PtxAccesses(const ir::Listing& ptx);

    /// For an op with those frames. Null if the PTX has none.
    const Group* find(std::span<const ir::Frame> frames, Family family) const;

private:
    /// The file's base name, a line and a column, for each frame from the innermost.
    using Place = std::vector<std::tuple<std::string, std::uint32_t, std::uint32_t>>;

    static Place placeOf(std::span<const ir::Frame> frames);

    std::map<std::pair<Place, Family>, Group> m_groups;
};

} // namespace kdbg::profile::counting
