#include "core/import/trace/builder.h"

#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/memory.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/import/trace/json_text.h"
#include "core/import/trace/launch_facts.h"
#include "core/import/trace/range_correlations.h"
#include "core/session/clocks.h"
#include "core/timeline/limits.h"
#include "core/timeline/timeline_index.h"

#include <algorithm>
#include <new>
#include <utility>

namespace kdbg::importer::trace {
namespace {

using timeline::kLargestTime;
using timeline::LaunchKind;

/// September 2001. No machine has been up for so long, so later times count from 1970.
constexpr std::int64_t kEarliestWallTime = 1'000'000'000'000'000'000;
/// About two years. Nothing runs for so long, and sums of such durations would overflow.
constexpr std::int64_t kLongestDuration = std::int64_t{1} << 56;

bool isAsync(const Event& event) {
    return event.phase == 'b' || event.phase == 'e';
}

/// What an ending event has in common with the one that it ends.
std::string pairingOf(const Event& event) {
    return isAsync(event) ? fmt::format("{}|{}|{}|{}", event[Field::Pid], event[Field::Category], event[Field::Id],
                                        event[Field::Name])
                          : fmt::format("{}|{}", event[Field::Pid], event[Field::Tid]);
}

/// Of a pid or a tid, which is the same however its number is written.
std::string idIn(std::string_view token) {
    const std::optional<std::int64_t> number = integerOf(token);
    return number ? std::to_string(*number) : textOf(token);
}

template <typename Number>
Number numberOr0(std::string_view token) {
    return token.empty() ? 0 : static_cast<Number>(integerOf(token).value_or(0));
}

} // namespace

std::uint32_t Builder::placeOf(const Event& event) {
    const auto [known, isNew] =
        m_placeIds.try_emplace(event.where + (isAsync(event) ? 1 : 0), static_cast<std::uint32_t>(m_places.size()));
    if (isNew) {
        Place place{{idIn(event[Field::Pid]), idIn(event[Field::Tid])}, integerOf(event[Field::Device])};
        place.stream = streamOf(event, threadName(place));
        place.isAsync = isAsync(event);
        m_places.push_back(std::move(place));
    }
    return known->second;
}

Builder::Subject& Builder::subjectOf(const Event& event) {
    const auto [known, isNew] = m_subjects.try_emplace(event.what);
    if (Subject& subject = known->second; isNew) {
        subject.kind = kindByCategory(event);
        subject.needsStream = !subject.kind;
        subject.kind = subject.kind ? subject.kind : kindByDetails(event);
        subject.isLoss = event[Field::Category] == R"("kdbg_loss")";
    }
    return known->second;
}

timeline::SetupId Builder::internSetup(const Event& event, LaunchKind kind) {
    timeline::Setup setup = setupOf(event, kind);
    if (kind == LaunchKind::Kernel) {
        const std::string name = event[Field::Name].empty() ? "(unnamed kernel)" : textOf(event[Field::Name]);
        const std::optional<Hash> binary = Hash::fromHex(textOf(event[Field::Binary]));
        const auto [known, isNew] = m_kernels.try_emplace({name, binary});
        if (isNew) {
            known->second = m_session.add(session::Kernel{name, binary});
        }
        setup.kernel = known->second;
    }
    return m_session.launches.intern(setup);
}

std::optional<Builder::Open> Builder::addRow(const Event& event, std::optional<std::int64_t> duration) {
    const bool isTimed = duration >= 0 && duration < kLongestDuration && *event.start < kLargestTime - *duration;
    const timeline::TimeRange time{*event.start, *event.start + (isTimed ? *duration : 0)};
    const std::uint32_t place = placeOf(event);
    const auto correlation = numberOr0<std::uint32_t>(event[Field::Correlation]);
    Subject& subject = subjectOf(event);
    const bool isInstant = event.phase == 'i' || event.phase == 'I' || event.phase == 'R';
    const bool isLaunch = subject.kind && !isInstant && (!subject.needsStream || m_places[place].stream);
    if (event.phase == 'X' && !isTimed) {
        // A launch is worth having without a time. A range would only pass for an instant.
        if (!isLaunch) {
            addUnreadable();
            return std::nullopt;
        }
        ++m_withoutDuration;
    }
    m_extent = timeline::joined(m_extent, time);
    if (subject.isLoss) {
        m_session.losses.push_back({ProcessId{place}, time, numberOr0<std::uint64_t>(event[Field::Records])});
        return std::nullopt;
    }
    if (isLaunch) {
        subject.setup = subject.setup ? subject.setup : internSetup(event, *subject.kind);
        m_session.launches.add({time.begin, time.length(), *subject.setup, timeline::TrackId{place}, correlation,
                                marksOf(event) | (isTimed ? 0U : timeline::Untimed),
                                numberOr0<std::uint64_t>(event[Field::GraphNode])});
        if (subject.kind == LaunchKind::Copy) {
            m_torch.noteCopy(event, m_session.launches.size() - 1);
        }
        return Open{true, m_session.launches.size() - 1};
    }
    if (!subject.label) {
        subject.label =
            m_session.ranges.intern(timeline::RangeLabel{textOf(event[Field::Name]), textOf(event[Field::Category])});
    }
    m_session.ranges.add({time.begin, time.length(), *subject.label, timeline::RangeTrackId{place}, correlation,
                          std::max(correlation, numberOr0<std::uint32_t>(event[Field::LastCorrelation]))});
    m_torch.noteRange(event, m_session.ranges.size() - 1);
    return Open{false, m_session.ranges.size() - 1};
}

void Builder::close(const Event& event) {
    const auto stack = m_open.find(pairingOf(event));
    // It began before the trace did.
    if (stack == m_open.end()) {
        return;
    }
    const std::optional<Open> open = stack->second.back();
    stack->second.pop_back();
    if (stack->second.empty()) {
        m_open.erase(stack);
    }
    const auto finishRow = [&](auto& row) {
        const std::int64_t duration = *event.start - row.start;
        const bool isTimed = duration >= 0 && duration < kLongestDuration;
        row.duration = isTimed ? duration : 0;
        m_extent = timeline::joined(m_extent, {row.start, row.end()});
        return isTimed;
    };
    if (open && !open->isLaunch) {
        finishRow(m_session.ranges.edit()[open->row]);
    } else if (open && finishRow(m_session.launches.edit()[open->row])) {
        m_session.launches.edit()[open->row].marks &= ~timeline::Untimed;
    }
}

void Builder::add(const Event& event) {
    if (event.phase == 'M') {
        if (event[Field::Name] == R"("thread_name")") {
            m_threadNames[{idIn(event[Field::Pid]), idIn(event[Field::Tid])}] = textOf(event[Field::Value]);
        } else if (event[Field::Name] == R"("process_name")") {
            m_processNames[idIn(event[Field::Pid])] = textOf(event[Field::Value]);
        }
    } else if (!event.start) {
        addUnreadable();
    } else if (event.phase == 'B' || event.phase == 'b') {
        m_open[pairingOf(event)].push_back(addRow(event, std::nullopt));
    } else if (event.phase == 'E' || event.phase == 'e') {
        close(event);
    } else {
        addRow(event, event.phase == 'X' ? event.duration : 0);
    }
}

void Builder::expectRest(double fraction) {
    const std::size_t launches = m_session.launches.size();
    const std::size_t ranges = m_session.ranges.size();
    if (std::max(launches, ranges) > timeline::kMostRows) {
        fail("it holds more than the limit of {} launches or ranges", formatCount(timeline::kMostRows));
    }
    checkRoomFor(launches * sizeof(timeline::Launch) + ranges * sizeof(timeline::Range));
    // torch.profiler writes all operators and then all launches, so either table may take all that is left. Room that
    // is never used costs no memory.
    if (launches + ranges >= m_nextEstimate) {
        const double rest = static_cast<double>(launches + ranges) * (1.25 / std::max(fraction, 1e-3) - 1);
        const std::size_t room = std::min(static_cast<std::size_t>(rest), timeline::kMostRows);
        try {
            m_session.launches.reserve(launches + room);
            m_session.ranges.reserve(ranges + room);
        } catch (const std::bad_alloc&) { // NOLINT(bugprone-empty-catch): under a cap, they grow as they must
        }
        m_nextEstimate = launches + ranges + room * 9 / 10;
    }
}

/// A launch stays untimed. A range lasted at least until the end.
std::size_t Builder::closeTheRest() {
    std::size_t count = 0;
    for (const auto& [pairing, stack] : m_open) {
        count += stack.size();
        for (const std::optional<Open>& open : stack) {
            if (open && !open->isLaunch) {
                timeline::Range& range = m_session.ranges.edit()[open->row];
                range.duration = std::min(m_extent->end - range.start, kLongestDuration);
            }
        }
    }
    return count;
}

std::string_view Builder::processName(const Place& place) const {
    const auto named = m_processNames.find(place.thread.first);
    return named == m_processNames.end() ? std::string_view() : std::string_view(named->second);
}

std::string Builder::threadName(const Place& place) const {
    if (place.isAsync) {
        return "asynchronous";
    }
    if (const auto named = m_threadNames.find(place.thread); named != m_threadNames.end()) {
        return std::string(trim(named->second));
    }
    const std::string& tid = place.thread.second;
    return tid.empty() || integerOf(tid) ? std::string(trim("thread " + tid)) : tid;
}

ProcessId Builder::processOf(const Place& place, const Header& header) {
    const std::string& pid = place.thread.first;
    const std::optional<std::int64_t> number = integerOf(pid);
    const bool isOwn = number >= 1 && std::cmp_less_equal(*number, header.processes.size());
    // Tools that join the traces of several ranks rename each GPU's pid.
    const bool isJoined = place.device && number != place.device;
    // XLA's profiler gives a pid to the host, and one to each device.
    const std::string_view name = processName(place);
    const bool isXla = name.starts_with("/device:") || name.starts_with("/host:");
    const auto [known, isNew] = m_processes.try_emplace(isXla || (header.isOfOneProcess && !isJoined) ? "" : pid);
    if (isNew && isOwn) {
        known->second = m_session.add(header.processes[static_cast<std::size_t>(*number - 1)]);
    } else if (isNew) {
        session::Process process{header.host};
        if (header.rank && !isJoined) {
            process.properties["rank"] = std::to_string(*header.rank);
        }
        if (!known->first.empty() && (!name.empty() || !number)) {
            process.properties["name"] = name.empty() ? pid : std::string(name);
        }
        known->second = m_session.add(std::move(process));
    }
    if (std::int64_t& own = m_session.processes[indexOf(known->second)].pid;
        !isOwn && !isXla && (isJoined || !place.stream)) {
        own = own > 0 ? own : std::max<std::int64_t>(number.value_or(0), 0);
    }
    return known->second;
}

std::optional<DeviceId> Builder::deviceOf(const Place& place, ProcessId process, const Header& header) {
    const std::string_view name = processName(place);
    const auto number = name.starts_with("/device:") ? integerOf(name.substr(name.rfind(':') + 1)) : place.device;
    if (!number) {
        return std::nullopt;
    }
    const std::string& host = m_session[process].host;
    const auto [known, isNew] = m_devices.try_emplace({host, *number});
    if (isNew) {
        const auto described = header.devices.find(*number);
        session::Device device = described == header.devices.end() ? session::Device() : described->second;
        device.host = host;
        device.properties["number"] = std::to_string(*number);
        known->second = m_session.add(std::move(device));
    }
    return known->second;
}

void Builder::placeRows(const Header& header, std::int64_t shift) {
    std::vector<std::optional<timeline::TrackId>> tracks(m_places.size());
    for (timeline::Launch& launch : m_session.launches.edit()) {
        std::optional<timeline::TrackId>& track = tracks[indexOf(launch.track)];
        if (!track) {
            const Place& place = m_places[indexOf(launch.track)];
            const ProcessId process = processOf(place, header);
            const std::uint64_t stream = place.stream.value_or(numberOr0<std::uint64_t>(place.thread.second));
            track = m_session.launches.intern(timeline::Track{process, deviceOf(place, process, header), stream});
        }
        launch.track = *track;
        launch.start += shift;
    }
    std::vector<std::optional<timeline::RangeTrackId>> threads(m_places.size());
    for (timeline::Range& range : m_session.ranges.edit()) {
        std::optional<timeline::RangeTrackId>& thread = threads[indexOf(range.track)];
        if (!thread) {
            Place& place = m_places[indexOf(range.track)];
            place.stream = streamOf({}, threadName(place));
            thread = m_session.ranges.intern(timeline::RangeTrack{processOf(place, header), threadName(place)});
        }
        range.track = *thread;
        range.start += shift;
    }
    for (timeline::Loss& loss : m_session.losses) {
        loss.process = processOf(m_places[indexOf(loss.process)], header);
        loss.time = {loss.time.begin + shift, loss.time.end + shift};
    }
}

session::Session Builder::finish(const Header& header, const std::string& name) {
    if (const std::size_t unfinished = closeTheRest(); unfinished > 0) {
        m_session.warn(FindingKind::NoTimes,
                       fmt::format("{}: {} never ended. Launches among them have no time, and ranges are shown up to "
                                   "the end of the trace.",
                                   name, formatCount(unfinished, "event")));
    }
    if (m_withoutDuration > 0) {
        m_session.warn(FindingKind::NoTimes,
                       fmt::format("{}: the duration of {} is missing or impossible, so total times leave it out.",
                                   name, formatCount(m_withoutDuration, "GPU event")));
    }
    if (m_unreadable > 0) {
        m_session.warn(FindingKind::DamagedInput,
                       fmt::format("{}: {} could not be read.", name, formatCount(m_unreadable, "event")));
    }
    m_session.lost = header.lost + m_unreadable;
    m_session.properties = header.properties;

    const timeline::TimeRange extent = m_extent.value_or(timeline::TimeRange());
    const bool countsFrom1970 = extent.begin >= kEarliestWallTime;
    const std::int64_t shift = std::max(countsFrom1970 ? 0 : header.baseTime.value_or(0), -extent.begin);
    if (extent.end >= kLargestTime - shift) {
        fail("its times span more than a century");
    }
    placeRows(header, shift);
    // kdbg's own traces give each range its correlations.
    if (header.processes.empty()) {
        addHostWork(m_session, m_torch, name);
        inferRangeCorrelations(m_session);
    }
    if (header.processes.empty() && extent.begin + shift >= kEarliestWallTime) {
        for (session::Process& process : m_session.processes) {
            process.properties[std::string(session::kClockOffset)] = "0";
        }
    }
    return std::move(m_session);
}

} // namespace kdbg::importer::trace
