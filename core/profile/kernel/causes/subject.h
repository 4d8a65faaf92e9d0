#pragma once

#include "core/profile/kernel/counting/launch_counts.h"

#include <set>

// What holds a kernel back. Each cause has a file, and a model of the time that it costs. The constants of those models
// were measured on an H100; tests/gpu/test_limits.py tests the gains that follow from them.
namespace kdbg::profile::causes {

/// A load that nothing overlaps, on a busy GPU.
constexpr double kLoadLatencyNs = 600;

/// A timed launch whose limit is known.
struct Subject {
    const session::Session& session;
    const KernelProfile& profile;
    const counting::VariantModel& model;
    const analysis::RecordedCall& call;
    const counting::LaunchCounts& counts;

    double ns() const { return *profile.ns; }
    const Occupancy& occupancy() const { return *profile.occupancy; }

    /// What a good kernel takes for such work. Its data is taken to be outside L2, as it may well be.
    double attainableNs(const Work& work) const;
    double attainableNs() const { return attainableNs(*profile.work); }
    /// The most that any fix could save.
    double headroomNs() const { return ns() - attainableNs(); }
    /// A smaller gain is within the error of the models.
    bool isWorthIt(double gainNs) const;

    /// The time of so many cycles of one SM, shared among the SMs that the grid can use.
    double nsOfCycles(double cycles) const;
    /// From lowering the time that one resource is busy. 0 unless that accounts for much of the launch.
    double gainOfRelieving(double beforeNs, double afterNs) const;

    /// The average for one program.
    double runsOf(std::size_t block) const { return counts.blocks[block].runs / static_cast<double>(counts.programs); }
    bool usesTensorCores() const;
    /// Whether the op's result reaches an operand of a dot with nothing but casts and moves on the way.
    bool feedsDot(ir::OpId op) const;
    /// Such as "load of 'a'".
    std::string nameOfAccess(std::size_t index) const;

    /// With the gain of one launch, and the op's place if there is one.
    Finding finding(FindingKind kind, double gainNs, ir::OpId op, std::string message, std::string remedy) const;
};

/// The accesses on which a cause has been found, which later causes leave alone.
using Explained = std::set<std::size_t>;

/// Each returns nothing unless its gain is worth it.
std::optional<Finding> notVectorised(const Subject& subject, Explained& explained);
std::optional<Finding> uncoalesced(const Subject& subject, Explained& explained);
std::optional<Finding> atomicContention(const Subject& subject, Explained& explained);
std::optional<Finding> notPipelined(const Subject& subject, const Explained& explained);
std::optional<Finding> bankConflicts(const Subject& subject);
std::optional<Finding> noTensorCores(const Subject& subject);
std::optional<Finding> spills(const Subject& subject);
std::optional<Finding> lowOccupancy(const Subject& subject);
std::optional<Finding> smallGrid(const Subject& subject);
std::optional<Finding> tailWave(const Subject& subject);

/// With their gains for all of KernelProfile::count, the greatest first.
std::vector<Finding> findCauses(const Subject& subject);

} // namespace kdbg::profile::causes
