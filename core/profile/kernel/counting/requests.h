#pragma once

#include "core/interpreter/values/plane.h"
#include "core/profile/kernel/kernel_profile.h"
#include "core/triton/layout.h"

namespace kdbg::profile::counting {

constexpr std::uint64_t kSectorBytes = 32;
constexpr std::uint64_t kLineBytes = 128;
constexpr std::uint32_t kWidestVectorBytes = 16;

/// What accesses ask of the memory system. The counts are real numbers so that a sample can be scaled.
struct Traffic {
    double requests = 0;
    double sectors = 0;
    double idealSectors = 0;
    /// L1 looks up one cache line at a time.
    double lines = 0;
    /// Of `sectors`, those that an atomic has to send again because several lanes update one address.
    double repeats = 0;

    void add(const Traffic& other, double weight = 1);
};

using Numbers = interpreter::Lanes<std::int64_t>;

/// Which cells of a tile the lanes of each of its instructions move.
class RequestPlan {
public:
    struct Instruction {
        GlobalAccess::Kind kind = GlobalAccess::Kind::Load;
        GlobalAccess::Path path = GlobalAccess::Path::Registers;
        std::uint32_t vectorCells = 1;
        std::uint32_t elementBytes = 1;
        /// A thread's cells whose indices differ only in these bits share one instruction.
        triton::Layout::Cell sharedBits = 0;
    };

    /// The layout must have 32 lanes.
    RequestPlan(const triton::Layout& layout, const Instruction& instruction);
    /// Of a scalar, which every thread holds.
    static triton::Layout scalarLayout(std::int64_t warps);

    /// For one execution by one program.
    Traffic count(Numbers addresses, Numbers mask) const;
    /// The first few of those requests.
    std::vector<ExampleRequest> examples(Numbers addresses, Numbers mask) const;

private:
    using Cells = std::vector<triton::Layout::Cell>;

    /// A cell is the XOR of one from each.
    Cells m_instructions;
    Cells m_warps;
    Cells m_lanes;
    /// Their numbers, where only some take part.
    std::vector<std::uint32_t> m_warpNumbers;
    std::vector<std::uint32_t> m_laneNumbers;
    std::uint32_t m_vectorBytes;
    bool m_isAtomic;
    bool m_bypassesL1;
};

/// Of one transfer by the tensor memory accelerator, which reads whole rows from L2 and involves no warp.
Traffic bulkTraffic(Numbers addresses, Numbers mask, std::size_t cells, std::uint32_t elementBytes);

} // namespace kdbg::profile::counting
