#include "core/session/clocks.h"

#include "core/base/error.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/session/host_builder.h"
#include "core/timeline/limits.h"
#include "core/timeline/timeline_index.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace kdbg::session {
namespace {

/// Processes that share a clock measure its offset a little differently. After a restart it differs by far more.
constexpr std::int64_t kSameClock = 1'000'000'000;

std::optional<std::int64_t> timeIn(const Process& process, std::string_view property) {
    const auto time = parseNumber<std::int64_t>(propertyOf(process.properties, property));
    return time && *time >= 0 && *time < timeline::kLargestTime ? time : std::nullopt;
}

std::string nameOfHost(const Process& process) {
    return process.host.empty() ? "an unnamed host" : process.host;
}

struct Clock {
    std::string host;
    std::int64_t offset = 0;
    std::int64_t shift = 0;
    std::vector<std::size_t> processes;
};

std::vector<Clock> clocksOf(const Session& session) {
    std::vector<Clock> clocks;
    for (std::size_t index = 0; index < session.processes.size(); ++index) {
        const Process& process = session.processes[index];
        const std::optional<std::int64_t> offset = timeIn(process, kClockOffset);
        if (!offset) {
            continue;
        }
        const Clock own{nameOfHost(process), *offset, timeIn(process, kClockShift).value_or(0)};
        const auto same = std::ranges::find_if(clocks, [&](const Clock& clock) {
            return !process.host.empty() && clock.host == own.host && clock.shift == own.shift &&
                   std::abs(clock.offset - own.offset) < kSameClock;
        });
        (same == clocks.end() ? clocks.emplace_back(own) : *same).processes.push_back(index);
    }
    return clocks;
}

void moveTimes(Session& session, const std::vector<std::int64_t>& shifts) {
    const auto move = [&](std::int64_t& start, std::int64_t end, ProcessId process) {
        if (end >= timeline::kLargestTime - shifts[indexOf(process)]) {
            fail("the clock of {} is more than a century off", nameOfHost(session[process]));
        }
        start += shifts[indexOf(process)];
    };
    for (timeline::Launch& launch : session.launches.edit()) {
        move(launch.start, launch.end(), session.launches.trackOf(launch).process);
    }
    for (timeline::Range& range : session.ranges.edit()) {
        move(range.start, range.end(), session.ranges.trackOf(range).process);
    }
    for (timeline::Loss& loss : session.losses) {
        move(loss.time.begin, loss.time.end, loss.process);
        loss.time.end += shifts[indexOf(loss.process)];
    }
    if (session.host) {
        HostWork host = *session.host;
        moveHostTimes(host, move);
        session.host = std::make_shared<const HostWork>(std::move(host));
    }
}

/// The hosts of processes that have times and no way to place them.
std::set<std::string> hostsWithoutClock(const Session& session) {
    std::set<std::string> hosts;
    const auto note = [&](const auto& track) {
        if (!timeIn(session[track.process], kClockOffset)) {
            hosts.insert(nameOfHost(session[track.process]));
        }
    };
    std::ranges::for_each(session.launches.tracks(), note);
    std::ranges::for_each(session.ranges.tracks(), note);
    return hosts;
}

} // namespace

void alignClocks(Session& session) {
    const std::vector<Clock> clocks = clocksOf(session);
    std::vector<std::string> sentences;
    if (clocks.size() > 1) {
        // The clock that began first, so that no time becomes negative.
        const std::int64_t common = std::ranges::min_element(clocks, {}, &Clock::offset)->offset;
        std::vector<std::int64_t> shifts(session.processes.size());
        std::set<std::string> moves;
        for (const Clock& clock : clocks) {
            const std::int64_t shift = clock.offset - common;
            for (const std::size_t index : clock.processes) {
                Process& process = session.processes[index];
                shifts[index] = shift;
                const std::int64_t offset = std::max<std::int64_t>(0, *timeIn(process, kClockOffset) - shift);
                process.properties[std::string(kClockOffset)] = std::to_string(offset);
                process.properties[std::string(kClockShift)] = std::to_string(clock.shift + shift);
            }
            moves.insert(fmt::format("{} {:+.6f} s", clock.host, static_cast<double>(clock.shift + shift) / 1e9));
        }
        if (std::ranges::max(shifts) > 0) {
            moveTimes(session, shifts);
        }
        sentences.push_back(
            fmt::format("Clocks were aligned by each host's wall clock ({}). Times across hosts are only "
                        "as close as those clocks were, which kdbg has not measured.",
                        fmt::join(moves, ", ")));
    }
    if (const auto hosts = hostsWithoutClock(session); !hosts.empty() && hosts.size() + clocks.size() > 1) {
        sentences.push_back(fmt::format("No wall clock was recorded for {}: those times are as they were recorded, "
                                        "and cannot be compared with the others.",
                                        fmt::join(hosts, ", ")));
    }
    if (!sentences.empty()) {
        session.properties[std::string(kClockAlignment)] = fmt::format("{}", fmt::join(sentences, " "));
    }
}

timeline::TimeRange extentOf(const Session& session) {
    std::optional<timeline::TimeRange> extent;
    const auto add = [&](const auto& row) { extent = timeline::joined(extent, {row.start, row.end()}); };
    std::ranges::for_each(session.launches.all(), add);
    std::ranges::for_each(session.ranges.all(), add);
    for (const timeline::Loss& loss : session.losses) {
        extent = timeline::joined(extent, loss.time);
    }
    return extent.value_or(timeline::TimeRange());
}

} // namespace kdbg::session
