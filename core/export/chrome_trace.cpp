#include "core/export/chrome_trace.h"

#include "core/base/output_file.h"
#include "core/base/properties.h"
#include "core/session/clocks.h"
#include "core/timeline/marks.h"
#include "core/timeline/sorting.h"
#include "core/timeline/tables.h"
#include "core/timeline/timeline_index.h"

#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace kdbg::exporter {
namespace {

using Json = nlohmann::ordered_json;
using timeline::LaunchKind;

std::string jsonText(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

/// The members of an object, without its braces.
std::string membersOf(const Json& object) {
    const std::string text = jsonText(object);
    return text.substr(1, text.size() - 2);
}

/// The text that all launches of one setup share.
struct SetupText {
    std::string head;
    std::string arguments;
};

SetupText setupTextOf(const session::Session& session, const timeline::Setup& setup) {
    Json head{{"cat", "kernel"}, {"name", setup.kernel ? session[*setup.kernel].name : "unknown kernel"}};
    Json arguments = Json::object();
    const auto add = [&](const char* key, const auto& value) {
        if (value) {
            arguments[key] = *value;
        }
    };
    if (setup.kind == LaunchKind::Copy) {
        head = {{"cat", "gpu_memcpy"}, {"name", "Memcpy " + setup.direction}};
    } else if (setup.kind == LaunchKind::Memset) {
        head = {{"cat", "gpu_memset"}, {"name", "Memset"}};
    } else if (setup.kernel && session[*setup.kernel].binary) {
        arguments["binary"] = session[*setup.kernel].binary->hex();
    }
    add("grid", setup.grid);
    add("block", setup.block);
    add("registers per thread", setup.registers);
    add("shared memory", setup.sharedBytes);
    add("local memory", setup.localBytes);
    add("bytes", setup.bytes);
    return {membersOf(head), arguments.empty() ? "" : "," + membersOf(arguments)};
}

class TraceWriter {
public:
    TraceWriter(const session::Session& session, const std::filesystem::path& path, const Progress& progress)
        : m_session(session), m_progress(progress), m_file(path, FileKind::Trace),
          m_origin(session::extentOf(session).begin) {}

    TraceCounts write(const session::Scope& scope) {
        writeHeader();
        writeLaunches(scope);
        writeRanges();
        writeLosses();
        m_file.write(m_text + "\n]}\n");
        m_file.commit();
        return m_counts;
    }

private:
    /// Real pids can repeat across hosts. Perfetto takes a tid that equals its pid for the main thread.
    static std::size_t pidOf(ProcessId process) { return indexOf(process) + 1; }

    void writeHeader() {
        Json processes = Json::array();
        for (const session::Process& process : m_session.processes) {
            Json& entry = processes.emplace_back(Json{{"host", process.host}, {"pid", process.pid}});
            for (const std::string_view key : {std::string_view("rank"), session::kClockOffset}) {
                if (const auto found = process.properties.find(key); found != process.properties.end()) {
                    entry[found->first] = found->second;
                }
            }
        }
        Json devices = Json::array();
        for (const session::Device& device : m_session.devices) {
            devices.push_back({{"id", devices.size()}, {"name", device.name}});
        }
        // Readers hold times as doubles, which keep nanoseconds only near zero.
        m_text = fmt::format("{{{},\n\"traceEvents\":[",
                             membersOf({{"displayTimeUnit", "ns"},
                                        {"baseTimeNanoseconds", m_origin},
                                        {"deviceProperties", devices},
                                        {"kdbg", {{"processes", processes}, {"lost", m_session.lost}}}}));
        for (std::uint32_t id = 0; const session::Process& process : m_session.processes) {
            const std::string_view rank = propertyOf(process.properties, "rank");
            writeName("process_name", ProcessId{id++}, 0,
                      fmt::format("{}{}{}", process.host, process.host.empty() ? "" : " ",
                                  rank.empty() ? fmt::format("pid {}", process.pid) : fmt::format("rank {}", rank)));
        }
    }

    void beginEvent() {
        constexpr std::size_t kBytesAtATime = 1 << 20;
        if (m_text.size() >= kBytesAtATime) {
            const std::uint64_t done = m_counts.launches + m_counts.transfers + m_counts.ranges;
            m_progress.report("Writing the trace",
                              static_cast<double>(done) /
                                  static_cast<double>(m_session.launches.size() + m_session.ranges.size() + 1));
            m_file.write(m_text);
            m_text.clear();
        }
        m_text += std::exchange(m_separator, ",\n");
    }

    void writeName(std::string_view what, ProcessId process, std::size_t tid, const std::string& name) {
        beginEvent();
        m_text +=
            jsonText({{"ph", "M"}, {"name", what}, {"pid", pidOf(process)}, {"tid", tid}, {"args", {{"name", name}}}});
    }

    std::size_t addThread(ProcessId process, const std::string& name) {
        const std::size_t tid = m_session.processes.size() + ++m_threads;
        writeName("thread_name", process, tid, name);
        return tid;
    }

    /// Leaves the event's object open.
    void beginSlice(std::string_view head, ProcessId process, std::size_t tid, std::int64_t start,
                    std::int64_t length) {
        beginEvent();
        start -= m_origin;
        append(R"({{"ph":"X",{},"pid":{},"tid":{},"ts":{}.{:03},"dur":{}.{:03})", head, pidOf(process), tid,
               start / 1000, start % 1000, length / 1000, length % 1000);
    }

    template <typename... Values>
    void append(fmt::format_string<const Values&...> format, const Values&... values) {
        fmt::format_to(std::back_inserter(m_text), format, values...);
    }

    void writeLaunch(const timeline::Launch& launch, const SetupText& setup, std::size_t tid) {
        const timeline::Track& track = m_session.launches.trackOf(launch);
        beginSlice(setup.head, track.process, tid, launch.start, launch.duration);
        append(R"(,"args":{{"stream":{},"correlation":{}{})", track.stream, launch.correlation, setup.arguments);
        if (track.device) {
            append(R"(,"device":{})", indexOf(*track.device));
        }
        if (launch.graphNode != 0) {
            append(R"(,"graph node id":{})", launch.graphNode);
        }
        if (launch.marks != 0) {
            append(R"(,"marks":"{}")", fmt::to_string(fmt::join(timeline::markNames(launch), ",")));
        }
        m_text += "}}";
    }

    /// Perfetto drops slices that overlap on one thread without nesting, so each lane is a thread.
    void writeLaunches(const session::Scope& scope) {
        const timeline::LaunchTable& table = m_session.launches;
        std::vector<SetupText> setups(table.setups().size());
        std::ranges::transform(table.setups(), setups.begin(),
                               [&](const auto& each) { return setupTextOf(m_session, each); });
        const timeline::LaunchIndex index(table.all());
        for (const timeline::LaunchLane& lane : index.lanes()) {
            const timeline::Track& track = table.tracks()[indexOf(lane.track())];
            const std::string device = track.device ? fmt::format("GPU {} ", indexOf(*track.device)) : "";
            std::size_t tid = 0;
            for (const LaunchId id : lane.ids()) {
                const timeline::Setup& setup = table.setupOf(id);
                if (scope.covers(setup.kernel) && scope.launch().value_or(id) == id) {
                    tid = tid != 0 ? tid : addThread(track.process, fmt::format("{}stream {}", device, track.stream));
                    writeLaunch(table[id], setups[indexOf(table[id].setup)], tid);
                    ++(setup.kind == LaunchKind::Kernel ? m_counts.launches : m_counts.transfers);
                }
            }
        }
    }

    /// The threads that one track needs so that its slices nest.
    class Nesting {
    public:
        Nesting(TraceWriter& writer, timeline::RangeTrack track) : m_writer(writer), m_track(std::move(track)) {}

        /// Slices must come in order of start, the outer first.
        std::size_t threadFor(std::int64_t start, std::int64_t end) {
            for (auto& [tid, openUntil] : m_threads) {
                while (!openUntil.empty() && openUntil.back() <= start) {
                    openUntil.pop_back();
                }
                if (openUntil.empty() || (end <= openUntil.back() && openUntil.size() < kDeepest)) {
                    openUntil.push_back(end);
                    return tid;
                }
            }
            m_threads.emplace_back(m_writer.addThread(m_track.process, m_track.name), std::vector{end});
            return m_threads.back().first;
        }

    private:
        static constexpr std::size_t kDeepest = 200;
        TraceWriter& m_writer;
        timeline::RangeTrack m_track;
        std::vector<std::pair<std::size_t, std::vector<std::int64_t>>> m_threads;
    };

    void writeRanges() {
        const timeline::RangeTable& table = m_session.ranges;
        std::vector<std::string> heads(table.labels().size());
        std::ranges::transform(table.labels(), heads.begin(), [](const timeline::RangeLabel& label) {
            return membersOf({{"cat", label.category}, {"name", label.name}});
        });
        auto byTrack = timeline::idsByTrack<timeline::RangeId>(table.all(), [](const auto&) { return true; });
        for (std::size_t number = 0; number < byTrack.size(); ++number) {
            timeline::sortOuterFirst(table.all(), std::span(byTrack[number]));
            const timeline::RangeTrack& track = table.tracks()[number];
            Nesting nesting(*this, track);
            for (const timeline::RangeId id : byTrack[number]) {
                const timeline::Range& range = table[id];
                beginSlice(heads[indexOf(range.label)], track.process, nesting.threadFor(range.start, range.end()),
                           range.start, range.duration);
                if (range.lastCorrelation != 0) {
                    append(R"(,"args":{{"correlation":{},"last correlation":{}}})", range.firstCorrelation,
                           range.lastCorrelation);
                }
                m_text += '}';
                ++m_counts.ranges;
            }
        }
    }

    void writeLosses() {
        std::vector<timeline::Loss> losses = m_session.losses;
        std::ranges::sort(losses, {}, [](const auto& loss) { return std::pair(loss.time.begin, -loss.time.end); });
        std::map<ProcessId, Nesting> nestings;
        for (const timeline::Loss& loss : losses) {
            Nesting& nesting =
                nestings.try_emplace(loss.process, *this, timeline::RangeTrack{loss.process, "lost"}).first->second;
            beginSlice(R"("cat":"kdbg_loss","name":"lost records")", loss.process,
                       nesting.threadFor(loss.time.begin, loss.time.end), loss.time.begin, loss.time.length());
            append(R"(,"args":{{"records":{}}}}})", loss.count);
            ++m_counts.losses;
        }
    }

    const session::Session& m_session;
    const Progress& m_progress;
    OutputFile m_file;
    std::int64_t m_origin;
    std::string m_text;
    std::string_view m_separator = "\n";
    std::size_t m_threads = 0;
    TraceCounts m_counts;
};

} // namespace

TraceCounts writeChromeTrace(const session::Session& session, const session::Scope& scope,
                             const std::filesystem::path& path, const Progress& progress) {
    return TraceWriter(session, path, progress).write(scope);
}

} // namespace kdbg::exporter
