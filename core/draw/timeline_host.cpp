#include "core/draw/timeline_host.h"

#include "core/base/units.h"
#include "core/profile/idle/gaps.h"
#include "core/session/host_work.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::draw {
namespace {

using session::HostCallKind;

constexpr std::string_view kCompilationCategory = "compilation";
constexpr std::string_view kSampleCategory = "python";

} // namespace

struct HostTimeline::State {
    /// The host's calls come first, so a call's position is its RangeId.
    timeline::RangeTable table;
    std::optional<timeline::RangeIndex> index;
    /// By RangeId.
    std::vector<SiteId> sites;
    std::vector<std::optional<LaunchId>> launches;
    std::optional<profile::Recording> recording;
    /// By device, in order of time.
    std::vector<std::vector<profile::BlamedTime>> idle;

    void addRows(const session::HostWork& host) {
        std::vector<timeline::RangeTrackId> tracks;
        tracks.reserve(host.threads.size());
        for (const session::HostThread& thread : host.threads) {
            tracks.push_back(table.intern(timeline::RangeTrack{thread.process, fmt::format("calls of {}", thread.id)}));
        }
        const auto add = [&](const auto& row, timeline::RangeLabelId label) {
            table.add({row.start, row.duration, label, tracks[indexOf(row.thread)]});
            sites.push_back(row.site);
        };
        const auto labelOf = [&](std::string name, std::string_view category) {
            return table.intern(timeline::RangeLabel{std::move(name), std::string(category)});
        };
        std::vector<timeline::RangeLabelId> functions;
        functions.reserve(host.functions.size());
        for (const session::HostFunction& function : host.functions) {
            functions.push_back(labelOf(function.name, nameOf(function.kind)));
        }
        for (const session::HostCall& call : host.calls) {
            add(call, functions[indexOf(call.function)]);
        }
        for (const session::Compilation& build : host.compilations) {
            add(build, labelOf("compile " + build.name, kCompilationCategory));
        }
        for (const session::Tuning& tuning : host.tunings) {
            add(tuning, labelOf("autotune " + tuning.name, kCompilationCategory));
        }
        for (const session::HostSample& sample : host.samples) {
            add(sample, labelOf(analysis::describeLines(recording->origins[sample.site]), kSampleCategory));
        }
    }

    void addRun(const profile::GpuRun& run, std::vector<profile::BlamedTime>& pieces) {
        for (const LaunchId launch : run.launches) {
            if (const std::optional<std::size_t> call = recording->issuerOf(launch); call && !launches[*call]) {
                launches[*call] = launch;
            }
        }
        profile::explainGaps(*recording, run,
                             [&](const profile::IdlePiece& piece) { pieces.push_back({piece.time, piece.blame}); });
    }
};

HostTimeline::HostTimeline(const session::Session& session, const std::vector<timeline::DeviceLanes>& devices) {
    const auto state = std::make_shared<State>();
    state->idle.resize(devices.size());
    if (session.host) {
        state->recording.emplace(session);
        state->addRows(*session.host);
        state->launches.resize(state->table.size());
        for (const profile::GpuRun& run : state->recording->runs) {
            const auto device = std::ranges::find_if(
                devices, [&](const auto& each) { return each.process == run.process && each.device == run.device; });
            state->addRun(run, state->idle[static_cast<std::size_t>(device - devices.begin())]);
        }
    }
    state->index.emplace(state->table.all());
    m_state = state;
}

const timeline::RangeTable& HostTimeline::table() const {
    return m_state->table;
}

const timeline::RangeIndex& HostTimeline::index() const {
    return *m_state->index;
}

std::optional<LaunchId> HostTimeline::launchOf(timeline::RangeId row) const {
    return m_state->launches[indexOf(row)];
}

std::optional<timeline::RangeId> HostTimeline::issuerOf(LaunchId launch) const {
    const std::optional<std::size_t> call = m_state->recording ? m_state->recording->issuerOf(launch) : std::nullopt;
    return call ? std::optional(static_cast<timeline::RangeId>(*call)) : std::nullopt;
}

std::optional<Color> HostTimeline::colorOf(timeline::RangeId row, const Theme& theme) const {
    const std::string& category = table().labelOf(table()[row]).category;
    const auto isAmong = [&](std::initializer_list<HostCallKind> kinds) {
        return std::ranges::any_of(kinds, [&](HostCallKind kind) { return nameOf(kind) == category; });
    };
    if (isAmong({HostCallKind::Launch, HostCallKind::GraphLaunch, HostCallKind::Copy, HostCallKind::Memset})) {
        return std::nullopt;
    }
    if (category == kSampleCategory || category == kCompilationCategory) {
        return mix(theme.accent, theme.background, category == kSampleCategory ? 0.75 : 0.45);
    }
    return isAmong({HostCallKind::Own}) ? theme.grid : mix(theme.warning, theme.background, 0.3);
}

std::string HostTimeline::describeRow(timeline::RangeId row) const {
    const std::string origin = analysis::describeOrigin(m_state->recording->origins[m_state->sites[indexOf(row)]]);
    return formatDuration(static_cast<double>(table()[row].duration)) + (origin.empty() ? "" : " · " + origin);
}

std::string HostTimeline::describeOrigin(LaunchId launch) const {
    if (!m_state->recording) {
        return {};
    }
    const session::Session& session = m_state->recording->session;
    analysis::LaunchOrigin own = m_state->recording->originOf(launch);
    if (const std::optional<KernelId> kernel = session.launches.setupOf(launch).kernel;
        kernel && session[*kernel].name == own.op) {
        own.op = {};
    }
    const std::string origin = analysis::describeOrigin(own);
    return origin.empty() ? "" : origin + " · ";
}

std::string HostTimeline::describeGap(std::size_t device, timeline::TimeRange gap) const {
    constexpr std::ptrdiff_t kMostPieces = 10'000;
    const std::vector<profile::BlamedTime>& pieces = m_state->idle[device];
    const auto first =
        std::ranges::upper_bound(pieces, gap.begin, {}, [](const auto& piece) { return piece.time.end; });
    std::map<profile::Blame, std::int64_t> totals;
    for (auto piece = first; piece != pieces.end() && piece->time.begin < gap.end && piece - first < kMostPieces;
         ++piece) {
        totals[piece->blame] += piece->time.length();
    }
    if (totals.empty()) {
        return {};
    }
    const profile::Blame& blame =
        std::ranges::max_element(totals, {}, [](const auto& total) { return total.second; })->first;
    const std::string line = blame.site ? analysis::describeLines(m_state->recording->origins[*blame.site]) : "";
    return fmt::format(": {}{}", describe(blame.cause), line.empty() ? "" : " at " + line);
}

} // namespace kdbg::draw
