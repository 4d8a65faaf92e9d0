// Each iteration of a loop waits for its own loads.

#include "core/analysis/code/schedules.h"
#include "core/base/finding_kinds.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/profile/kernel/causes/access_costs.h"

#include <algorithm>
#include <cmath>

namespace kdbg::profile::causes {
namespace {

constexpr double kLeastPipelinedTrips = 4;

double tripsAround(const Subject& subject, const counting::GlobalOp& op) {
    const ir::Module& module = subject.model.module();
    const ir::OpId loop = triton::loopAround(module, op.op);
    if (loop == ir::OpId::None) {
        return 0;
    }
    const auto outer = std::ranges::find(subject.model.blocks, module[loop].block, &counting::BlockModel::id);
    const double entries =
        outer == subject.model.blocks.end() ? 1 : subject.runsOf(outer - subject.model.blocks.begin());
    return subject.runsOf(op.block) / std::max(entries, 1.0);
}

/// A load that ran ahead could miss what an earlier iteration stores.
bool isAlsoWrittenInLoop(const Subject& subject, std::size_t load) {
    const ir::Module& module = subject.model.module();
    const ir::OpId loop = triton::loopAround(module, subject.model.globalOps[load].op);
    for (std::size_t index = 0; index < subject.model.globalOps.size(); ++index) {
        const counting::GlobalOp& op = subject.model.globalOps[index];
        if (op.kind != GlobalAccess::Kind::Load && module.isInside(op.op, loop) &&
            subject.counts.accesses[index].origin == subject.counts.accesses[load].origin) {
            return true;
        }
    }
    return false;
}

/// Then an autotuner has found that more stages do not help.
bool hasDeeperVariant(const Subject& subject) {
    const session::Kernel& own = subject.session[subject.call.kernel];
    return subject.call.autotuner && std::ranges::any_of(subject.session.kernels, [&](const session::Kernel& other) {
               return other.name == own.name && parseNumber<int>(propertyOf(other.properties, "num_stages")) > 1;
           });
}

/// Why the pipeliner left the load alone, if asking for stages would change that.
std::optional<schedule::Obstacle> curableObstacleOf(const Subject& subject, ir::OpId load) {
    schedule::Options options = analysis::scheduleOptions(subject.session, subject.model.code->document);
    options.advice = false;
    for (const schedule::Loop& loop : schedule::analyse(subject.model.module(), options)) {
        const auto found = std::ranges::find(loop.loads, load, &schedule::Load::op);
        if (found != loop.loads.end() &&
            (found->obstacle == schedule::Obstacle::FeedsNoDot ||
             (found->obstacle == schedule::Obstacle::OneStage && !hasDeeperVariant(subject)))) {
            return found->obstacle;
        }
    }
    return std::nullopt;
}

} // namespace

std::optional<Finding> notPipelined(const Subject& subject, const Explained& explained) {
    constexpr double kMostShareOfWaiting = 0.55;
    // Of a stage. Three of them have to fit in shared memory.
    constexpr std::uint64_t kLargestTileBytes = 64 * 1024;
    const auto bytesOf = [&](std::size_t index) {
        const counting::GlobalOp& op = subject.model.globalOps[index];
        return subject.counts.accesses[index].traffic.idealSectors * (op.cells > 1 ? 1 : 0);
    };
    std::optional<std::size_t> largest;
    for (std::size_t index = 0; index < subject.model.globalOps.size(); ++index) {
        if (subject.model.globalOps[index].kind == GlobalAccess::Kind::Load &&
            (!largest || bytesOf(index) > bytesOf(*largest))) {
            largest = index;
        }
    }
    if (!largest || bytesOf(*largest) == 0 || explained.contains(*largest)) {
        return std::nullopt;
    }
    const counting::GlobalOp& op = subject.model.globalOps[*largest];
    const bool canBeCopied =
        op.path == GlobalAccess::Path::Tma || (op.path == GlobalAccess::Path::Registers && op.vectorBytes >= 4);
    const double trips = tripsAround(subject, op);
    const double waitingNs = subject.runsOf(op.block) * std::max(subject.occupancy().waves, 1.0) * kLoadLatencyNs;
    const double gain = std::min({subject.headroomNs(), waitingNs, kMostShareOfWaiting * subject.ns()});
    if (!canBeCopied || trips < kLeastPipelinedTrips || op.cells * op.elementBytes > kLargestTileBytes ||
        !subject.isWorthIt(gain) || isAlsoWrittenInLoop(subject, *largest) || !curableObstacleOf(subject, op.op)) {
        return std::nullopt;
    }
    const bool feedsDot =
        subject.feedsDot(op.op) &&
        !subject.model.module().attribute(triton::loopAround(subject.model.module(), op.op), "tt.num_stages");
    Finding finding =
        subject.finding(FindingKind::NotPipelined, gain, op.op,
                        fmt::format("The {} is not pipelined, so each of the loop's {} waits for memory.",
                                    subject.nameOfAccess(*largest),
                                    formatCount(static_cast<std::uint64_t>(std::llround(trips)), "iteration")),
                        feedsDot ? "Launch the kernel with num_stages=3 or more."
                                 : "Write the loop with tl.range(..., num_stages=3). The launch's num_stages covers "
                                   "only the loads of dots.");
    if (const auto loop = subject.model.code->sourceOf(triton::loopAround(subject.model.module(), op.op))) {
        finding.related = {*loop};
    }
    finding.evidence = {{"iterations", fmt::format("{:.0f}", trips)}};
    return finding;
}

} // namespace kdbg::profile::causes
