#pragma once

#include "core/interpreter/observer.h"
#include "core/profile/kernel/counting/footprint.h"
#include "core/profile/kernel/counting/variant_model.h"

namespace kdbg::profile::counting {

/// What a run could not follow.
struct Doubts {
    /// It is under a condition that is unknown, and is counted as if that held.
    interpreter::Mark condition = interpreter::Mark::None;
    /// It is in a loop of unknown length, which is not counted.
    interpreter::Mark trips = interpreter::Mark::None;

    /// Returns whether this execution counts.
    bool note(const interpreter::Moment& moment);
};

struct BlockCounts {
    double runs = 0;
    Doubts doubts;
};

struct AccessCounts {
    double executions = 0;
    Traffic traffic;
    Doubts doubts;
    /// An unknown mask is counted as if it were all set.
    interpreter::Mark unknownMask = interpreter::Mark::None;
    interpreter::Mark unknownAddresses = interpreter::Mark::None;
    /// As Tile::origin.
    std::uint16_t origin = 0;
    /// For an atomic: the bytes that it updates, each once.
    double distinctBytes = 0;
    std::vector<ExampleRequest> examples;
    Dim3 program{};
};

/// One way of using the memory of a group of arguments that overlap.
struct Stream {
    enum class Use : std::uint8_t { Read, Write, Update };

    std::size_t group = 0;
    Use use = Use::Read;
    /// For Update, the position of the atomic in VariantModel::globalOps.
    std::size_t op = 0;

    auto operator<=>(const Stream&) const = default;
};

struct StreamCounts {
    Footprint footprint;
    /// With each repeat, and weighted.
    double bytes = 0;
    /// The same for those whose addresses are unknown.
    double unplacedBytes = 0;
};

/// Counts what some programs of a launch do, on one thread.
class Tally : public interpreter::Observer {
public:
    /// `groups` has one for each Tile::origin.
    Tally(const VariantModel& model, std::span<const std::size_t> groups);

    void onOp(const interpreter::Moment& moment, ir::OpId op) override;
    void onProgramEnd(const interpreter::Moment& moment) override;
    void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override;
    void onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) override;

    /// How many programs each of the next stands for.
    double weight = 1;
    /// Roughly the nanoseconds that this has taken. Unlike a clock, it gives the same sample on every run.
    double effort = 0;
    /// Past this, the run is stopped at the end of a program.
    double mostEffort = std::numeric_limits<double>::infinity();
    /// Those that have ended.
    std::uint64_t programs = 0;

    std::vector<BlockCounts> blocks;
    std::vector<AccessCounts> accesses;
    std::map<Stream, StreamCounts> streams;
    /// For integers that were loaded, the OR of all their values.
    std::map<ir::ValueId, std::uint64_t> loadedBits;

private:
    /// A tile's strides, the box of its mask, and its origin.
    using PatternKey = std::array<std::int64_t, 3 * interpreter::kCompactAxes + 1>;

    /// What all executions of an op with one key have in common.
    struct Pattern {
        /// From the tile's first cell to the lowest that is set.
        std::uint64_t lowest = 0;
        double bytes = 0;
        std::vector<std::pair<StreamCounts*, Footprint::Starts*>> streams;
        /// By the place of the first cell within a cache line.
        std::map<std::uint64_t, Traffic> traffic;
    };

    std::vector<StreamCounts*> streamsOf(std::size_t index, std::uint16_t origin);
    Pattern& patternOf(std::size_t index, const interpreter::Access& access);
    void addRegular(const interpreter::Moment& moment, std::size_t index, const interpreter::Access& access);
    void addCellByCell(const interpreter::Moment& moment, std::size_t index, const interpreter::Access& access);
    Traffic trafficOf(const interpreter::Moment& moment, std::size_t index, Numbers addresses, Numbers mask,
                      const interpreter::Access& access);

    const VariantModel& m_model;
    std::span<const std::size_t> m_groups;
    std::vector<std::map<PatternKey, Pattern>> m_patterns;
    std::map<ir::ValueId, interpreter::Extent> m_extents;
};

} // namespace kdbg::profile::counting
