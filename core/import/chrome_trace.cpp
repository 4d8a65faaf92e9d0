#include "core/import/chrome_trace.h"

#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/parallel.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/import/pasted_text.h"
#include "core/import/trace/builder.h"
#include "core/import/trace/json_text.h"
#include "core/import/trace/stream.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>

namespace kdbg::importer {
namespace {

/// Small enough that a batch is parsed from the processor's cache.
constexpr std::size_t kBatchSize = 128 << 10;
constexpr std::size_t kLargestEvent = 16 << 20;
/// Of the members before the events, and of those after them.
constexpr std::size_t kLargestTraceHeader = 16 << 20;
/// Damage can make each event a search through megabytes. This bounds all such searches together.
constexpr std::size_t kMostWastedBytes = 512 << 20;
/// Beyond this, the one thread that adds events is the limit.
constexpr std::size_t kMostThreads = 6;

/// Reads up to the first event, and returns what it has read beyond; nothing if the stream is no trace.
std::optional<std::string> readUpToEvents(trace::Stream& stream, trace::Header& header) {
    std::string text;
    stream.append(text, 4 << 10);
    const std::size_t first = startOfJson(text);
    if (first != trace::kNowhere && text[first] == '[') {
        const std::size_t event = text.find_first_not_of(trace::kSpaces, first + 1);
        if (event == trace::kNowhere || text[event] != '{') {
            return std::nullopt;
        }
        stream.append(text, kBatchSize);
        return text.find("\"ph\"") == trace::kNowhere ? std::nullopt : std::optional(text.substr(first + 1));
    }
    for (bool more = first != trace::kNowhere && text[first] == '{'; more;) {
        header = {};
        if (text.find("\"traceEvents\"") != trace::kNowhere) {
            if (const std::size_t events = header.read(text, first + 1); events != trace::kNowhere) {
                return text.substr(events);
            }
        }
        more = text.size() < kLargestTraceHeader && stream.append(text, 3 * text.size());
    }
    return std::nullopt;
}

/// A piece of the list of events, cut where one seems to begin.
class Batch {
public:
    /// Takes `rest` and what follows it in the stream, and leaves in `rest` what is beyond the cut. False at the end.
    bool read(trace::Stream& stream, std::string& rest) {
        m_buffer.resize(std::max(m_buffer.size(), 1 + rest.size() + kBatchSize + trace::EventParser::kPadding));
        m_buffer.front() = '[';
        rest.copy(m_buffer.data() + 1, rest.size());
        const std::size_t added = stream.read(std::span(m_buffer).subspan(1 + rest.size(), kBatchSize));
        const std::string_view all(m_buffer.data() + 1, rest.size() + added);
        const std::size_t cut = added == 0 ? trace::kNowhere : trace::lastLikelyEvent(all);
        m_text = all.substr(0, cut);
        m_isCut = cut != trace::kNowhere;
        rest = all.substr(m_text.size());
        return !m_text.empty();
    }

    /// Succeeds only if the batch is whole events, which proves that the next one begins with an event if this did.
    void parse() {
        m_isParsed = false;
        if (m_isCut) {
            const std::size_t comma = 1 + m_text.rfind(',');
            m_buffer[comma] = ']';
            m_isParsed = m_parser.parse({m_buffer.data(), comma + 1});
            m_buffer[comma] = ',';
        }
    }

    std::string_view text() const { return m_text; }
    const std::vector<trace::Event>* events() const { return m_isParsed ? &m_parser.events() : nullptr; }

private:
    std::string m_buffer;
    std::string_view m_text;
    bool m_isCut = false;
    bool m_isParsed = false;
    trace::EventParser m_parser;
};

/// Takes batches in order. Those that did not parse, it reads one event at a time: they hold damage, the end of the
/// list, or a cut in the wrong place.
class EventList {
public:
    explicit EventList(trace::Builder& builder) : m_builder(builder) {}

    void add(const Batch& batch) {
        if (m_hasEnded) {
            m_pending += m_pending.size() < kLargestTraceHeader ? batch.text() : std::string_view();
        } else if (m_pending.empty() && batch.events()) {
            addAll(*batch.events());
        } else {
            m_pending += batch.text();
            // Doubling keeps the scans of one long event linear.
            if (m_pending.size() >= 2 * m_unfinishedSize) {
                readPending(false);
            }
        }
    }

    void finish() {
        if (!m_hasEnded) {
            readPending(true);
        }
    }

    bool hasEnded() const { return m_hasEnded; }
    /// After the list; or without its end, the event that was cut off.
    std::string_view rest() const { return m_pending; }

private:
    void addAll(const std::vector<trace::Event>& events) {
        for (const trace::Event& event : events) {
            m_builder.add(event);
        }
    }

    bool addOne(std::string_view event) {
        m_single.assign("[").append(event).append("]").append(trace::EventParser::kPadding, ' ');
        const bool isParsed = m_parser.parse({m_single.data(), event.size() + 2});
        if (isParsed) {
            addAll(m_parser.events());
        }
        return isParsed;
    }

    /// Reads the event at `at`, or skips it if it is damaged. Returns where to go on, or kNowhere to wait for more.
    std::size_t readOne(std::size_t at, bool isLast) {
        const std::string_view text = std::string_view(m_pending).substr(at, kLargestEvent);
        const std::size_t end = text.front() == '{' ? trace::endOfValue(text, 0) : 1;
        if (end != trace::kNowhere && end > 1 &&
            (addOne(text.substr(0, end)) || addOne(trace::mended(text.substr(0, end))))) {
            return at + end;
        }
        // What looks like an event inside one that the file's end cut off is only one of its arguments.
        if (end == trace::kNowhere && text.size() < kLargestEvent && (!isLast || trace::isCutShort(text))) {
            return trace::kNowhere;
        }
        std::size_t next = trace::firstLikelyEvent(text, 1);
        if (next == trace::kNowhere && text.size() == kLargestEvent) {
            fail("an event is larger than the limit of {}", formatBytes(kLargestEvent));
        }
        next = next == trace::kNowhere && isLast && end > 1 ? end : next;
        if (next == trace::kNowhere) {
            return trace::kNowhere;
        }
        m_wastedBytes += 256 + std::min(end, text.size());
        if (m_wastedBytes > kMostWastedBytes) {
            fail("too many of its events are damaged");
        }
        m_builder.addUnreadable();
        return at + next;
    }

    void readPending(bool isLast) {
        std::size_t at = 0;
        while ((at = m_pending.find_first_not_of(", \n\r\t", at)) != trace::kNowhere) {
            m_hasEnded = m_pending[at] == ']';
            const std::size_t next = m_hasEnded ? trace::kNowhere : readOne(at, isLast);
            if (next == trace::kNowhere) {
                break;
            }
            at = next;
        }
        m_pending.erase(0, m_hasEnded ? at + 1 : at);
        m_unfinishedSize = m_pending.size();
    }

    trace::Builder& m_builder;
    trace::EventParser m_parser;
    std::string m_single;
    std::string m_pending;
    std::size_t m_unfinishedSize = 0;
    std::size_t m_wastedBytes = 0;
    bool m_hasEnded = false;
};

/// Lets threads do one part of their work in the order of their tickets.
class Turns {
public:
    /// False if the work has been given up.
    bool await(std::size_t ticket) {
        std::unique_lock lock(m_mutex);
        m_changed.wait(lock, [&] { return m_current == ticket || m_isAbandoned; });
        return !m_isAbandoned;
    }
    void pass(bool abandon) {
        const std::scoped_lock lock(m_mutex);
        ++m_current;
        m_isAbandoned = m_isAbandoned || abandon;
        m_changed.notify_all();
    }

private:
    std::mutex m_mutex;
    std::condition_variable m_changed;
    std::size_t m_current = 0;
    bool m_isAbandoned = false;
};

/// Each thread reads a batch, parses it and adds it. Only the parsing is done by several at once.
void readEvents(trace::Stream& stream, std::string rest, EventList& list, trace::Builder& builder,
                const Progress& progress) {
    std::mutex reading;
    std::size_t tickets = 0;
    Turns turns;
    const auto takeBatch = [&](Batch& batch) {
        std::unique_lock lock(reading);
        if (!batch.read(stream, rest)) {
            return false;
        }
        const std::size_t ticket = tickets++;
        const double fraction = stream.fraction();
        lock.unlock();

        batch.parse();
        if (!turns.await(ticket)) {
            return false;
        }
        progress.report("Reading the trace", fraction);
        list.add(batch);
        builder.expectRest(fraction);
        turns.pass(false);
        return true;
    };
    parallelFor(std::min(workerCount(), kMostThreads), [&](std::size_t /*thread*/) {
        try {
            for (Batch batch; takeBatch(batch);) {
            }
        } catch (...) {
            turns.pass(true);
            throw;
        }
    });
    list.finish();
}

session::Session readRest(trace::Stream& stream, trace::Header header, std::string start, const std::string& name,
                          const Progress& progress) {
    trace::Builder builder;
    EventList list(builder);
    readEvents(stream, std::move(start), list, builder, progress);
    const bool hasAnother = list.hasEnded() && list.rest().find("\"traceEvents\"") != trace::kNowhere;
    if (list.hasEnded()) {
        header.read(list.rest(), 0);
    }
    session::Session session = builder.finish(header, name);
    if (!list.hasEnded()) {
        session.lost += list.rest().empty() ? 0 : 1;
        session.warn(FindingKind::DamagedInput,
                     fmt::format("{} is cut short: whatever followed its last whole event is missing.", name));
    } else if (hasAnother) {
        session.warn(FindingKind::LeftOut, fmt::format("{} holds more than one trace. Only the first was read.", name));
    } else if (session.launches.size() == 0) {
        session.warn(FindingKind::NotRecorded, fmt::format("{} has no GPU kernels, copies or memsets.", name));
    }
    return session;
}

template <typename Source>
std::optional<session::Session> readFrom(const Source& source, const std::string& name, const Progress& progress) {
    try {
        trace::Stream stream(source);
        trace::Header header;
        const std::optional<std::string> start = readUpToEvents(stream, header);
        return start ? std::optional(readRest(stream, std::move(header), *start, name, progress)) : std::nullopt;
    } catch (const Error& error) {
        fail("{}: {}", name, error.what());
    }
}

} // namespace

std::uint64_t fingerprintOf(const session::Session& trace) {
    const auto hashOfNumbers = [](auto... values) {
        const std::array numbers{static_cast<std::uint64_t>(values)...};
        return hashOf({reinterpret_cast<const char*>(numbers.data()), sizeof numbers}).low;
    };
    std::vector<std::uint64_t> names(trace.kernels.size());
    std::ranges::transform(trace.kernels, names.begin(), [](const auto& kernel) { return hashOf(kernel.name).low; });
    // A sum, since a tool that rewrites a trace may sort it.
    std::uint64_t sum = 0;
    for (const session::Process& process : trace.processes) {
        sum += hashOf(fmt::format("{} {} {}", process.host, process.pid, propertyOf(process.properties, "rank"))).low;
    }
    for (const session::Device& device : trace.devices) {
        sum += hashOf(propertyOf(device.properties, "number")).low;
    }
    for (const timeline::Launch& launch : trace.launches.all()) {
        const std::optional<KernelId> kernel = trace.launches.setupOf(launch).kernel;
        sum += hashOfNumbers(launch.start, launch.duration, launch.correlation, trace.launches.trackOf(launch).stream,
                             kernel ? names[indexOf(*kernel)] : 0);
    }
    for (const timeline::Range& range : trace.ranges.all()) {
        sum += hashOfNumbers(range.start, range.duration);
    }
    return sum;
}

std::optional<session::Session> readTrace(const std::filesystem::path& path, const Progress& progress) {
    return readFrom(path, path.string(), progress);
}

std::optional<session::Session> readTrace(const Bytes& content, const std::filesystem::path& name,
                                          const Progress& progress) {
    // Windows PowerShell saves what it is piped as UTF-16.
    const bool isUtf16 = content.view().starts_with("\xff\xfe") || content.view().starts_with("\xfe\xff");
    return readFrom(isUtf16 ? cleanText(content) : content, name.string(), progress);
}

} // namespace kdbg::importer
