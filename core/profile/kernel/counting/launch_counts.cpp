#include "core/profile/kernel/counting/launch_counts.h"

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/interpreter/run.h"
#include "core/profile/kernel/counting/grid_sample.h"
#include "core/tensor/codes.h"

#include <algorithm>
#include <cmath>

namespace kdbg::profile::counting {
namespace {

/// For launches whose effort was badly underestimated.
constexpr double kMostSecondsOfARun = 5;
/// Also makes a wait for another program end, as a loop of unknown length.
constexpr std::uint64_t kMostFollowedTrips = std::uint64_t{1} << 24;

/// Arguments whose memory overlaps, so that they may name the same bytes.
struct ArgumentGroups {
    /// By Tile::origin. Group 0 is for addresses of unknown origin.
    std::vector<std::size_t> ofOrigin{0};
    /// The bytes of each group's tensors; infinite where a shape is unknown.
    std::vector<double> bytes{INFINITY};
};

double bytesInView(const session::Argument& tensor) {
    auto bytes = static_cast<double>(tensor::bytesOf(tensor.type));
    for (std::size_t axis = 0; axis < std::min(tensor.shape.size(), tensor.strides.size()); ++axis) {
        bytes *= tensor.strides[axis] == 0 ? 1 : static_cast<double>(tensor.shape[axis]);
    }
    return tensor.hasShape ? bytes : INFINITY;
}

ArgumentGroups groupsOf(const analysis::RecordedCall& call, std::size_t parameters) {
    std::vector<const session::Argument*> tensors;
    for (const session::Argument& argument : call.arguments) {
        if (argument.address && argument.position < parameters) {
            tensors.push_back(&argument);
        }
    }
    std::ranges::sort(tensors, {}, &session::Argument::address);
    ArgumentGroups groups;
    groups.ofOrigin.resize(parameters + 1);
    std::uint64_t begin = 0;
    std::uint64_t end = 0;
    for (const session::Argument* tensor : tensors) {
        const session::MemorySpan span = analysis::spanOf(*tensor);
        if (span.address >= end || groups.bytes.size() == 1) {
            groups.bytes.push_back(0);
            begin = span.address;
        }
        end = std::max(end, span.address + std::max<std::uint64_t>(span.bytes, 1));
        const double sum = groups.bytes.back() + bytesInView(*tensor);
        groups.bytes.back() = std::isinf(sum) ? sum : std::min(sum, static_cast<double>(end - begin));
        groups.ofOrigin[tensor->position + 1] = groups.bytes.size() - 1;
    }
    return groups;
}

class LaunchCounter {
public:
    LaunchCounter(const VariantModel& model, const analysis::RecordedCall& call, const Progress& progress)
        : m_model(model), m_progress(progress), m_grid(call.grid),
          m_launch(model.code->bind(call, analysis::Stores::Skipped)), m_memory(m_launch.regions),
          m_groups(groupsOf(call, m_launch.parameters.size())) {}

    LaunchCounts count(double effortNs) {
        const std::uint64_t programs = programsIn(m_grid);
        std::uint64_t affordable = programs <= kFewestSampled ? programs : affordablePrograms(effortNs);
        // Some programs may cost far more than those of the pilot did, as where an index wraps round inside a tile.
        for (;;) {
            Tally tally(m_model, m_groups.ofOrigin);
            tally.mostEffort = affordable > kFewestSampled ? kToleratedOverrun * effortNs : INFINITY;
            if (programs <= affordable ? run(tally, {}) : runSample(tally, affordable / kSampleShare)) {
                if (tally.programs < programs) {
                    measureReuse(affordable / kSampleShare);
                }
                return countsOf(tally);
            }
            affordable = std::max(std::min(tally.programs, affordable) / 2, kFewestSampled);
        }
    }

private:
    static constexpr std::uint64_t kFewestSampled = 8;
    /// A sample takes only a part of what is affordable, since a larger one would gain little.
    static constexpr std::uint64_t kSampleShare = 4;
    static constexpr double kToleratedOverrun = 1.5;

    /// No programs means all. Returns false if the tally's effort ran out.
    bool run(Tally& tally, std::vector<Dim3> programs) {
        const interpreter::RunOptions options{.programs = std::move(programs),
                                              .observer = &tally,
                                              .seconds = kMostSecondsOfARun,
                                              .mostTrips = kMostFollowedTrips};
        const interpreter::Outcome outcome = interpreter::run(*m_model.kernel, m_launch, m_memory, options, m_progress);
        if (!outcome.stopped.empty() && tally.effort <= tally.mostEffort) {
            throw Error(outcome.stopped);
        }
        return outcome.stopped.empty();
    }

    bool runSample(Tally& tally, std::uint64_t programs) {
        return std::ranges::all_of(sampleOfGrid(m_grid, programs), [&](const Stratum& stratum) {
            tally.weight = stratum.weight;
            return run(tally, stratum.programs);
        });
    }

    /// The first program is left out, since the first to see a pattern of addresses pays for all.
    std::uint64_t affordablePrograms(double effortNs) {
        constexpr double kProgramNs = 100;
        Tally pilot(m_model, m_groups.ofOrigin);
        run(pilot, {middleOf(m_grid)});
        pilot.effort = 0;
        run(pilot, {Dim3{}, Dim3{m_grid[0] - 1, m_grid[1] - 1, m_grid[2] - 1},
                    Dim3{m_grid[0] / 3, m_grid[1] / 3, m_grid[2] / 3}});
        return std::max(static_cast<std::uint64_t>(effortNs / (pilot.effort / 3 + kProgramNs)), kFewestSampled);
    }

    LaunchCounts countsOf(Tally& tally) const {
        LaunchCounts counts{.programs = programsIn(m_grid), .programsRun = tally.programs};
        for (const auto& [stream, used] : tally.streams) {
            addStream(counts, tally, stream, used);
        }
        counts.blocks = std::move(tally.blocks);
        counts.accesses = std::move(tally.accesses);
        counts.loadedBits = std::move(tally.loadedBits);
        return counts;
    }

    /// How often the programs use each byte that they use.
    std::map<Stream, double> reuseAmong(std::vector<Dim3> programs) {
        Tally tally(m_model, m_groups.ofOrigin);
        run(tally, std::move(programs));
        std::map<Stream, double> reuse;
        for (const auto& [stream, used] : tally.streams) {
            if (used.bytes > 0) {
                reuse[stream] = used.bytes / static_cast<double>(used.footprint.size().bytes);
            }
        }
        return reuse;
    }

    /// Takes what programs share along one axis of the grid to be independent of the other axes.
    void measureReuse(std::uint64_t programs) {
        const std::vector<std::vector<Dim3>> lines = linesThroughGrid(m_grid, programs);
        const std::map<Stream, double> alone = m_reuse = reuseAmong({middleOf(m_grid)});
        for (const std::vector<Dim3>& line : lines) {
            for (const auto& [stream, reuse] : reuseAmong(line)) {
                const auto own = alone.find(stream);
                m_reuse.try_emplace(stream, 1).first->second *= reuse / (own == alone.end() ? 1 : own->second);
            }
        }
    }

    void addStream(LaunchCounts& counts, Tally& tally, const Stream& stream, const StreamCounts& used) const {
        const Footprint::Size seen = used.footprint.size();
        auto bytes = static_cast<double>(seen.bytes);
        if (counts.programsRun < counts.programs) {
            const auto reuse = m_reuse.find(stream);
            bytes = std::max(bytes, used.bytes / (reuse == m_reuse.end() ? 1 : reuse->second));
        }
        // A kernel may reach beyond the view that it is given, but an estimate should not.
        const double limit = m_groups.bytes[stream.group];
        if (seen.isBound || static_cast<double>(seen.bytes) <= limit) {
            bytes = std::min(bytes + used.unplacedBytes, limit);
        }
        counts.bytesAreBound = counts.bytesAreBound || seen.isBound || used.unplacedBytes > 0;
        counts.bytesAreUnknown = counts.bytesAreUnknown || (used.unplacedBytes > 0 && std::isinf(limit));
        if (stream.use == Stream::Use::Update) {
            tally.accesses[stream.op].distinctBytes += bytes;
        } else {
            (stream.use == Stream::Use::Read ? counts.bytesRead : counts.bytesWritten) += std::llround(bytes);
        }
    }

    const VariantModel& m_model;
    const Progress& m_progress;
    Dim3 m_grid;
    interpreter::Launch m_launch;
    interpreter::Memory m_memory;
    ArgumentGroups m_groups;
    std::map<Stream, double> m_reuse;
};

} // namespace

LaunchCounts countLaunch(const VariantModel& model, const analysis::RecordedCall& call, double effortNs,
                         const Progress& progress) {
    const OneProcessor alone;
    return LaunchCounter(model, call, progress).count(effortNs);
}

} // namespace kdbg::profile::counting
