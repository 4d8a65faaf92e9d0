#include "core/import/spool_launches.h"

#include "collectors/spool/kernel_names.h"
#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/units.h"
#include "core/import/labels.h"
#include "core/timeline/false_times.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <utility>

namespace kdbg::importer {
namespace {

using spool::kLatestTime;
using timeline::LaunchKind;

ProcessId addProcess(session::Session& session, const spool::Fields& fields) {
    session::Process process{asLabel(fields.text("host")), static_cast<std::int64_t>(fields.number("pid")), {}};
    for (const auto& [name, value] : fields.all()) {
        if (name != "host" && name != "pid") {
            process.properties.emplace(name, value);
        }
    }
    return session.add(std::move(process));
}

/// A collector writes zeros for what it was not told.
std::optional<Dim3> unlessZero(const Dim3& sizes) {
    return sizes[0] != 0 ? std::optional(sizes) : std::nullopt;
}

std::uint32_t marksOf(std::uint32_t flags) {
    const auto markIf = [flags](spool::Flag flag, timeline::LaunchMark mark) { return (flags & flag) ? mark : 0U; };
    return markIf(spool::Synchronised, timeline::Synchronised) | markIf(spool::Snapshotted, timeline::Snapshotted) |
           markIf(spool::AutotuneTrial, timeline::AutotuneTrial) | markIf(spool::Sampled, timeline::Sampled) |
           markIf(spool::ValuesWatched, timeline::Watched) | markIf(spool::Probed, timeline::Probed) |
           ((flags & spool::NanChecked) ? timeline::NanChecked : markIf(spool::NanWanted, timeline::NanUnchecked));
}

} // namespace

SpoolLaunches::SpoolLaunches(session::Session& session, SpoolCatalogue& catalogue, const spool::Fields& process)
    : m_session(session), m_catalogue(catalogue), m_process(addProcess(session, process)) {}

void SpoolLaunches::addDevice(const spool::Fields& fields) {
    m_devices[static_cast<std::uint32_t>(fields.number("ordinal"))] =
        m_catalogue.device(m_session[m_process].host, fields);
}

void SpoolLaunches::addFunction(const spool::Fields& fields) {
    const auto binary = fields.find("binary");
    m_functions[static_cast<std::uint32_t>(fields.number("id"))] = {
        fields.text("symbol"), binary ? std::optional(hashFromDigest(*binary)) : std::nullopt, std::nullopt};
    // Level Zero's collector says more, and only once the kernel is about to be launched.
    if (fields.find("native") || fields.find("property.simd_width")) {
        auto& function = m_functions[static_cast<std::uint32_t>(fields.number("id"))];
        function.kernel = m_catalogue.build(function.symbol, function.binary, fields);
    }
}

void SpoolLaunches::addSamples(const spool::Fields& fields) {
    const auto function = static_cast<std::uint32_t>(fields.number("function"));
    m_catalogue.addSamples(kernelOf(function, m_functions[function].symbol), fields);
}

void SpoolLaunches::add(const spool::Shape& shape) {
    if (shape.name >= m_names.size() || shape.work > spool::Work::Memset) {
        fail("a launch has an unknown name or kind");
    }
    m_shapes.push_back({shape, trackOf(shape.device, shape.stream), 0, std::nullopt});
}

void SpoolLaunches::add(const spool::Node& node) {
    std::uint32_t function = node.function;
    std::uint32_t call = node.call;
    if (const auto original = m_nodeFunctions.find(node.original); original != m_nodeFunctions.end()) {
        function = original->second.back().function;
        call = original->second.back().call;
    }
    if (function == 0 && !m_nodeFunctions.contains(node.id)) {
        return;
    }
    std::vector<NodeFunction>& history = m_nodeFunctions[node.id];
    if (history.empty() || history.back().function != function || history.back().call != call) {
        history.push_back({history.empty() ? 0 : m_latestCorrelation, function, call});
    }
}

std::optional<SpoolLaunches::NodeFunction> SpoolLaunches::nodeDuring(std::uint64_t node,
                                                                     std::uint32_t correlation) const {
    const auto history = node != 0 ? m_nodeFunctions.find(node) : m_nodeFunctions.end();
    if (history == m_nodeFunctions.end()) {
        return std::nullopt;
    }
    const auto later = std::ranges::lower_bound(history->second, correlation, {}, &NodeFunction::after);
    return later == history->second.begin() ? NodeFunction() : *std::prev(later);
}

void SpoolLaunches::add(const spool::Gap& gap) {
    if (gap.begin > gap.end || gap.end >= kLatestTime) {
        fail("a gap has an impossible time");
    }
    const timeline::TimeRange time{static_cast<std::int64_t>(gap.begin), static_cast<std::int64_t>(gap.end)};
    if (!m_gap || m_session.losses[*m_gap].time.begin != time.begin) {
        m_gap = m_session.losses.size();
        m_session.losses.push_back({m_process});
    }
    m_session.losses[*m_gap].time = time;
}

void SpoolLaunches::add(const spool::Issue& issue) {
    if (issue.time >= kLatestTime) {
        fail("a launch has an impossible time");
    }
    m_pending[issue.correlation] = {issue};
    m_latestTime = issue.time;
    m_latestCorrelation = std::max(m_latestCorrelation, issue.correlation);
    m_ranges.note(issue);
}

// The driver does not say which records it dropped, but they are among those of the launches that have none yet.
void SpoolLaunches::addDropped(std::uint64_t count) {
    std::uint64_t from = m_latestTime;
    for (const auto& [correlation, pending] : m_pending) {
        from = pending.isReported ? from : std::min(from, pending.issue.time);
    }
    m_session.lost += count;
    if (from != 0) {
        m_session.losses.push_back(
            {m_process, {static_cast<std::int64_t>(from), static_cast<std::int64_t>(m_latestTime)}, count});
    }
}

void SpoolLaunches::addGlimpse(const spool::Activity& activity) {
    if (activity.shape >= m_shapes.size()) {
        fail("a launch has an unknown shape");
    }
    m_glimpses[{activity.correlation, activity.graphNode}] = activity;
}

void SpoolLaunches::addPackedActivities(std::string_view bytes) {
    while (!bytes.empty()) {
        add(m_activityCoder.unpack(bytes));
    }
}

void SpoolLaunches::add(const spool::Flags& flags) {
    if (flags.flags & spool::Refused) {
        m_pending.erase(flags.correlation);
    } else {
        m_laterFlags[flags.correlation] |= flags.flags;
    }
}

void SpoolLaunches::add(const spool::Activity& activity) {
    if (activity.shape >= m_shapes.size()) {
        fail("a launch has an unknown shape");
    }
    m_glimpses.erase({activity.correlation, activity.graphNode});
    Shape& shape = m_shapes[activity.shape];
    const bool isKernel = shape.recorded.work == spool::Work::Kernel;

    spool::Issue issue{.time = activity.start != 0 && activity.start < kLatestTime ? activity.start : m_latestTime};
    if (const auto pending = m_pending.find(activity.correlation); pending != m_pending.end()) {
        if (pending->second.issue.flags & spool::Graph) {
            issue = pending->second.issue;
            pending->second.isReported = true;
        } else if (isKernel) {
            issue = pending->second.issue;
            m_pending.erase(pending);
        }
    }
    if (const std::optional<NodeFunction> node = nodeDuring(activity.graphNode, activity.correlation)) {
        issue.function = node->function;
    }

    const bool isTimed = activity.start != 0 && activity.start <= activity.end && activity.end < kLatestTime;
    addLaunch({.start = static_cast<std::int64_t>(isTimed ? activity.start : issue.time),
               .duration = isTimed ? static_cast<std::int64_t>(activity.end - activity.start) : 0,
               .setup = setupOf(shape, issue.function),
               .track = shape.track,
               .correlation = activity.correlation,
               .marks = isTimed ? 0U : timeline::Untimed,
               .graphNode = activity.graphNode},
              isKernel ? issue.flags : 0);
}

void SpoolLaunches::addLaunch(timeline::Launch launch, std::uint32_t flags) {
    if (!m_catalogue.limits().admit(m_session, launch, (flags & spool::AutotuneTrial) != 0)) {
        return;
    }
    // Flags may yet follow for these, so their marks wait until the end.
    const bool isFlagged = (flags & (spool::Watched | spool::NanWanted)) != 0;
    launch.marks |= isFlagged ? 0 : marksOf(flags);
    const LaunchId id = m_session.launches.add(launch);
    if (isFlagged) {
        m_flagged.push_back({id, flags});
    }
    if (launch.has(timeline::Untimed)) {
        m_untimed.push_back(id);
    }
}

KernelId SpoolLaunches::kernelOf(std::uint32_t function, const std::string& symbol) {
    const auto known = m_functions.find(function);
    if (known != m_functions.end() && known->second.symbol == symbol) {
        if (!known->second.kernel) {
            known->second.kernel = m_catalogue.kernel(symbol, known->second.binary);
        }
        return *known->second.kernel;
    }
    // No launch call says which binary this was, so the symbol decides, if it has only ever meant one.
    std::set<std::optional<Hash>> binaries;
    for (const auto& [id, other] : m_functions) {
        if (other.symbol == symbol) {
            binaries.insert(other.binary);
        }
    }
    return m_catalogue.kernel(symbol, binaries.size() == 1 ? *binaries.begin() : std::nullopt);
}

timeline::SetupId SpoolLaunches::setupOf(Shape& shape, std::uint32_t function) {
    if (shape.setup && shape.function == function) {
        return *shape.setup;
    }
    const spool::Shape& recorded = shape.recorded;
    timeline::Setup setup;
    if (recorded.work == spool::Work::Kernel) {
        setup.kernel = kernelOf(function, m_names[recorded.name]);
        setup.grid = unlessZero(recorded.grid);
        setup.block = unlessZero(recorded.block);
        setup.cluster = unlessZero(recorded.cluster);
        setup.sharedBytes = recorded.sharedBytes;
        setup.localBytes = recorded.localBytes;
        if (recorded.registers != 0) {
            setup.registers = recorded.registers;
            m_session.kernels[indexOf(*setup.kernel)].properties.emplace("registers",
                                                                         std::to_string(recorded.registers));
        }
    } else {
        setup.kind = recorded.work == spool::Work::Copy ? LaunchKind::Copy : LaunchKind::Memset;
        setup.bytes = recorded.bytes != 0 ? std::optional(recorded.bytes) : std::nullopt;
        setup.direction = asLabel(m_names[recorded.name]);
    }
    shape.function = function;
    shape.setup = m_session.launches.intern(setup);
    return *shape.setup;
}

timeline::TrackId SpoolLaunches::trackOf(std::uint32_t device, std::uint32_t stream) {
    const auto known = m_devices.find(device);
    return m_session.launches.intern(
        timeline::Track{m_process, known == m_devices.end() ? std::nullopt : std::optional(known->second), stream});
}

std::uint64_t SpoolLaunches::addUnreported() {
    std::vector<spool::Issue> issues;
    std::uint64_t graphs = 0;
    for (const auto& [correlation, pending] : m_pending) {
        if (pending.issue.flags & spool::Graph) {
            graphs += pending.isReported ? 0 : 1;
        } else {
            issues.push_back(pending.issue);
        }
    }
    std::ranges::sort(issues, {}, &spool::Issue::time);
    for (const spool::Issue& issue : issues) {
        timeline::Setup setup;
        setup.kernel = kernelOf(issue.function, m_functions[issue.function].symbol);
        setup.grid = unlessZero(issue.grid);
        addLaunch({.start = static_cast<std::int64_t>(issue.time),
                   .setup = m_session.launches.intern(setup),
                   .track = trackOf(issue.device, issue.stream),
                   .correlation = issue.correlation,
                   .marks = timeline::Untimed},
                  issue.flags);
    }
    m_pending.clear();
    return graphs;
}

// On some machines a fault also takes the times of launches that had finished, so the first without any need not be
// the one that faulted. Only a wait that went well clears a launch.
void SpoolLaunches::explainFault() {
    constexpr std::size_t kMostNames = 8;
    const spool::Fields fault(m_fault);
    const std::uint64_t settled = fault.number("settled");
    const timeline::LaunchTable& launches = m_session.launches;
    std::erase_if(m_untimed, [&](LaunchId id) { return launches[id].correlation < settled; });
    std::ranges::stable_sort(m_untimed, {}, [&](LaunchId id) { return launches[id].correlation; });
    std::vector<std::string_view> names;
    for (const LaunchId id : m_untimed) {
        const std::string_view name = spool::bareName(m_session[*launches.setupOf(id).kernel].name);
        if (names.size() <= kMostNames && std::ranges::find(names, name) == names.end()) {
            names.push_back(names.size() < kMostNames ? name : "and others");
        }
    }
    const std::string culprit =
        names.empty() ? "No recorded launch was in flight" : fmt::format("In flight: {}", fmt::join(names, ", "));
    const char* remedy =
        fault.text("error").starts_with("ZE_") ? "" : "; CUDA_LAUNCH_BLOCKING=1 tells which one faulted";
    Finding finding = makeFinding(
        FindingKind::GpuFault,
        fmt::format("The GPU faulted in process {} ({}). {}.{}", m_session[m_process].pid, fault.text("error"), culprit,
                    m_untimed.size() > 1
                        ? fmt::format(" Those {} launches, here in the order of their issue, gave no times{}.",
                                      formatCount(m_untimed.size()), remedy)
                        : ""));
    finding.evidence["error"] = fault.text("error");
    if (names.size() == 1) {
        finding.kernel = launches.setupOf(m_untimed.front()).kernel;
    }
    if (m_untimed.size() == 1) {
        finding.launch = m_untimed.front();
    }
    m_session.add(std::move(finding));
}

void SpoolLaunches::explainUntimed(Ending ending, std::uint64_t unreportedGraphs) {
    const std::int64_t pid = m_session[m_process].pid;
    if (ending == Ending::StillRunning) {
        m_session.warn(FindingKind::NotRecorded,
                       fmt::format("Process {} was still running when the capture ended.", pid));
    } else if (ending == Ending::Abrupt) {
        m_session.warn(
            FindingKind::NotRecorded,
            fmt::format("The records of process {} stop abruptly, as after a crash, a kill or an exec. Its last "
                        "copies and memsets may be missing.",
                        pid));
    }
    // In a process that ended well, a graph without records is one that has no work in it.
    if (ending != Ending::Orderly && unreportedGraphs > 0) {
        m_session.lost += unreportedGraphs;
        m_session.warn(FindingKind::NotRecorded,
                       fmt::format("The kernels of {} in process {} are missing.",
                                   formatCount(unreportedGraphs, "graph launch", "graph launches"), pid));
    }
    const timeline::LaunchTable& launches = m_session.launches;
    std::erase_if(m_untimed, [&](LaunchId id) { return !launches.setupOf(id).kernel; });
    if (!m_fault.empty()) {
        explainFault();
    }
    if (!m_fault.empty() || m_untimed.empty()) {
        return;
    }
    const auto [first, last] = std::ranges::minmax(m_untimed, {}, [&](LaunchId id) { return launches[id].start; });
    const auto nameOf = [&](LaunchId id) { return spool::bareName(m_session[*launches.setupOf(id).kernel].name); };
    m_session.warn(FindingKind::NoTimes,
                   m_untimed.size() == 1
                       ? fmt::format("A launch of {} in process {} was still in flight, or faulted: the device gave no "
                                     "times for it.",
                                     nameOf(first), pid)
                       : fmt::format("The device gave no times for {} launches in process {}, which were in flight or "
                                     "not yet reported. The first is of {} and the last of {}.",
                                     formatCount(m_untimed.size()), pid, nameOf(first), nameOf(last)));
}

std::vector<FlaggedLaunch> SpoolLaunches::finish(Ending ending) {
    for (const auto& [key, activity] : std::exchange(m_glimpses, {})) {
        add(activity);
    }
    explainUntimed(ending, addUnreported());
    timeline::markFalseCopyTimes(m_session.launches, m_process);
    m_ranges.finish();
    for (FlaggedLaunch& launch : m_flagged) {
        const std::uint32_t correlation = m_session.launches[launch.id].correlation;
        if (const auto later = m_laterFlags.find(correlation); later != m_laterFlags.end()) {
            launch.flags |= later->second;
        }
        m_session.launches.mark(launch.id, static_cast<timeline::LaunchMark>(marksOf(launch.flags)));
        m_watched[correlation] = launch.id;
    }
    return std::move(m_flagged);
}

void SpoolLaunches::addCallsTo(session::Calls& calls) {
    if (m_calls.isEmpty()) {
        return;
    }
    const auto kernelOfFunction = [this](std::uint32_t id) { return kernelOf(id, m_functions[id].symbol); };
    const auto callOfNode = [this](const timeline::Launch& launch) {
        return nodeDuring(launch.graphNode, launch.correlation).value_or(NodeFunction()).call;
    };
    m_calls.finish(m_session, {m_process, m_catalogue.limits().isLimited(), kernelOfFunction, callOfNode}, calls);
}

std::optional<LaunchId> SpoolLaunches::launchOf(std::uint32_t correlation) const {
    const auto found = m_watched.find(correlation);
    return found == m_watched.end() ? m_calls.launchOf(correlation) : std::optional(found->second);
}

} // namespace kdbg::importer
