#include "core/profile/kernel_totals.h"

#include "core/base/parallel.h"
#include "core/profile/work/library_work.h"

#include <algorithm>
#include <bit>
#include <chrono>

namespace kdbg::profile {
namespace {

using timeline::SetupId;
constexpr std::uint32_t kNoKernelTotal = UINT32_MAX;

void chooseTypical(const timeline::LaunchTable& table, std::vector<LaunchId>& launches, KernelTotal& kernel) {
    const auto isSnapshotted = [&](LaunchId id) { return table[id].has(timeline::Snapshotted); };
    const auto snapshotted = std::ranges::find_if(launches, isSnapshotted);
    const bool hasSnapshot = snapshotted != launches.end();
    const LaunchId withArguments = hasSnapshot ? *snapshotted : LaunchId{};
    const auto disturbed = std::ranges::partition(
        launches, [&](LaunchId id) { return (table[id].marks & timeline::kDisturbingMarks) == 0; });
    const std::span<LaunchId> usual(launches.begin(),
                                    disturbed.size() == launches.size() ? launches.end() : disturbed.begin());
    const auto middle = usual.begin() + static_cast<std::ptrdiff_t>((usual.size() - 1) / 2);
    std::ranges::nth_element(usual, middle, {}, [&](LaunchId id) { return std::pair(table[id].duration, id); });
    kernel.medianNs = static_cast<double>(table[*middle].duration);
    kernel.typical = !hasSnapshot || table.setupOf(*middle).call || isSnapshotted(*middle) ? *middle : withArguments;
}

Workload workloadOf(const Work& work, const std::optional<Limit>& limit) {
    return {work.flops(), static_cast<double>(work.bytes()), limit};
}

void addLibraryWorkloads(Profile& profile, const LibraryWork& library) {
    const session::Session& session = profile.recording.session;
    std::vector<Peaks> peaks;
    std::ranges::transform(session.devices, std::back_inserter(peaks), peaksOf);
    for (std::uint32_t id = 0; SetupTotal& setup : profile.setups) {
        const SetupId own{id++};
        const Work* work = library.ofCall(own);
        if (work && !profile.recording.origins[own].beginsCall) {
            setup.workload = workloadOf({}, Limit());
        } else if (work) {
            const std::optional<DeviceId> device = session.launches.trackOf(session.launches[setup.last]).device;
            // A copy between the host and the GPU is bound by the bus, whose speed is not recorded.
            const bool usesBus = session.launches.setups()[indexOf(own)].direction.find("host") != std::string::npos;
            setup.workload =
                workloadOf(*work, device && !usesBus ? limitOf(*work, peaks[indexOf(*device)]) : std::nullopt);
            if (setup.workload->limit) {
                library.allowForWeights(own, peaks[indexOf(*device)], *setup.workload->limit);
            }
        }
    }
}

} // namespace

std::vector<KernelTotal> totalKernels(const Recording& recording, const std::vector<SetupTotal>& setups) {
    const timeline::LaunchTable& table = recording.session.launches;
    std::vector<KernelTotal> kernels;
    std::map<std::tuple<KernelId, std::uintptr_t, std::uintptr_t, std::optional<Dim3>>, std::uint32_t> positions;
    std::vector<std::uint32_t> kernelOfSetup(setups.size(), kNoKernelTotal);
    for (std::uint32_t id = 0; id < setups.size(); ++id) {
        const timeline::Setup& setup = table.setups()[id];
        if (!setup.kernel || setups[id].whole.launches == 0) {
            continue;
        }
        const analysis::LaunchOrigin& origin = recording.origins[SetupId{id}];
        const auto [entry, isNew] =
            positions.try_emplace({*setup.kernel, std::bit_cast<std::uintptr_t>(origin.op.data()),
                                   std::bit_cast<std::uintptr_t>(origin.shapes.data()), setup.grid},
                                  static_cast<std::uint32_t>(kernels.size()));
        if (isNew) {
            kernels.emplace_back().kernel = *setup.kernel;
        }
        kernelOfSetup[id] = entry->second;
        kernels[entry->second] += setups[id];
        kernels[entry->second].setups.push_back(SetupId{id});
    }
    std::vector<std::vector<LaunchId>> launches(kernels.size());
    for (const GpuRun& run : recording.runs) {
        for (const LaunchId id : run.launches) {
            if (const std::uint32_t kernel = kernelOfSetup[indexOf(table[id].setup)]; kernel != kNoKernelTotal) {
                launches[kernel].push_back(id);
            }
        }
    }
    for (std::size_t position = 0; KernelTotal& kernel : kernels) {
        chooseTypical(table, launches[position++], kernel);
        std::ranges::stable_sort(kernel.setups, std::greater(),
                                 [&](SetupId id) { return setups[indexOf(id)].whole.ns; });
    }
    std::ranges::stable_sort(kernels, std::greater(), [](const KernelTotal& kernel) { return kernel.whole.ns; });
    return kernels;
}

void modelKernels(Profile& profile, std::optional<LaunchId> only, const Progress& progress) {
    using namespace std::chrono_literals;

    constexpr std::size_t kMostModelled = 5000;
    constexpr std::size_t kManyLaunches = 100'000;
    const session::Session& session = profile.recording.session;
    // A short run has the same answer on any machine. A long one has its answer soon.
    const bool isLong = session.launches.size() > kManyLaunches;
    const std::size_t alwaysModelled = isLong ? 16 : 128;
    const auto deadline = std::chrono::steady_clock::now() + (isLong ? 400ms : 2s);
    const LibraryWork library(profile.recording, profile.setups);
    addLibraryWorkloads(profile, library);
    const KernelProfiler profiler(session);
    const std::size_t count = std::min(profile.kernels.size(), kMostModelled);
    parallelFor(count, [&](std::size_t position) {
        KernelTotal& kernel = profile.kernels[position];
        if (position >= alwaysModelled && std::chrono::steady_clock::now() > deadline) {
            return;
        }
        progress.report("Modelling kernels", static_cast<double>(position) / static_cast<double>(count));
        kernel.typical = only.value_or(kernel.typical);
        const timeline::Launch& typical = session.launches[kernel.typical];
        // A snapshot may be of a launch with other arguments than most have.
        const auto own = static_cast<double>(typical.duration);
        kernel.medianNs = only ? own : kernel.medianNs;
        const bool isLikeMost = own < 3 * kernel.medianNs && kernel.medianNs < 3 * own;
        KernelRequest request{kernel.typical, isLikeMost ? kernel.medianNs : own,
                              isLikeMost ? kernel.whole.launches : 1, library.ofLaunch(typical.setup)};
        kernel.model = profiler.profile(request);
        if (request.work && kernel.model->limit && kernel.model->peaks) {
            library.allowForWeights(typical.setup, *kernel.model->peaks, *kernel.model->limit);
        }
        if (request.work && kernel.model->limit && !isPlausible(kernel.model->limit->ns, *request.ns)) {
            request.work.reset();
            kernel.model = profiler.profile(request);
        }
        for (const SetupId id : kernel.setups) {
            if (SetupTotal& setup = profile.setups[indexOf(id)]; kernel.model->work && isLikeMost && !setup.workload) {
                setup.workload = workloadOf(*kernel.model->work, kernel.model->limit);
            }
        }
    });
}

} // namespace kdbg::profile
