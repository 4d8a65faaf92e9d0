#include "core/import/host/spool_host.h"

#include "collectors/spool/fields.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/import/host/call_kinds.h"
#include "core/import/host/site_maker.h"
#include "core/import/host/spool_ops.h"
#include "core/import/labels.h"
#include "core/import/plain_record.h"
#include "core/session/host_names.h"

#include <algorithm>

namespace kdbg::importer::host {
namespace {

using session::HostCallKind;
using spool::RecordType;

/// `number` counts from 1.
template <typename Row>
void checkNumber(std::uint64_t number, const std::vector<Row>& rows, bool mayBeNone = true) {
    if (number > rows.size() || (number == 0 && !mayBeNone)) {
        fail("a record of the host's work refers to one that is missing");
    }
}

void checkTimes(std::uint64_t start, std::uint64_t end) {
    // No machine has been up for two years since a call began, and sums of such times would overflow.
    if (start > end || end >= spool::kLatestTime || end - start >= std::uint64_t{1} << 44) {
        fail("some of the host's work has an impossible time");
    }
}

session::Compiler compilerNamed(std::string_view name) {
    const auto* found = std::ranges::find(session::kCompilers, name);
    if (found == session::kCompilers.end()) {
        fail("a compiler is unknown");
    }
    return static_cast<session::Compiler>(found - session::kCompilers.begin());
}

std::vector<session::Specialisation> keysOf(const spool::Fields& fields) {
    std::vector<session::Specialisation> keys;
    for (const auto& [name, value] : fields.all()) {
        if (name == "key") {
            const spool::Fields key(value);
            keys.push_back({asLabel(key.text("name")), asLabel(key.text("value")), key.text("constant") == "1"});
        }
    }
    return keys;
}

session::Compilation compilationOf(const spool::Fields& fields) {
    session::Compilation compilation{.compiler = compilerNamed(fields.text("compiler")),
                                     .name = asLabel(fields.text("name")),
                                     .specialisations = keysOf(fields),
                                     .reason = asLabel(fields.text("reason")),
                                     .isCached = fields.find("has_cache") && !fields.find("missed")};
    if (const auto line = parseNumber<std::uint32_t>(fields.text("line"))) {
        compilation.definition = {fields.text("file"), *line};
    }
    return compilation;
}

session::Tuning tuningOf(const spool::Fields& fields) {
    session::Tuning tuning{
        .tuner = compilerNamed(fields.text("tuner")), .name = asLabel(fields.text("name")), .key = keysOf(fields)};
    for (const auto& [name, value] : fields.all()) {
        if (name == "trial") {
            const spool::Fields trial(value);
            tuning.trials.push_back({asLabel(trial.text("config")), parseNumber<std::int64_t>(trial.text("time")),
                                     trial.text("chosen") == "1"});
        }
    }
    return tuning;
}

/// One process's records, with the spool's own numbers. Whose code a frame is can be told only once the hook's spool
/// has been read too, so they are converted at the end.
struct RecordedProcess {
    template <typename Event>
    struct Timed {
        spool::HostSample place;
        Event event;
    };

    void take(RecordType type, std::string_view payload);
    void takeEvent(const spool::Fields& fields);
    void takeOrigin(const spool::HostOrigin& origin);
    void takeSample(const spool::HostSample& sample);

    std::vector<session::Frame> frames;
    std::vector<spool::HostStack> stacks;
    std::vector<session::TorchModule> modules;
    std::vector<RecordedOp> ops;
    std::vector<spool::HostOrigin> origins;
    std::vector<session::HostFunction> functions;
    spool::HostCallCoder coder;
    std::vector<spool::HostCall> calls;
    std::vector<std::uint32_t> pageable;
    std::unordered_map<std::uint64_t, std::uint32_t> nodeOrigins;
    std::vector<spool::HostSample> samples;
    std::vector<Timed<session::Compilation>> compilations;
    std::vector<Timed<session::Tuning>> tunings;
    std::vector<Timed<session::HostFunction>> pauses;
};

void RecordedProcess::take(RecordType type, std::string_view payload) {
    if (type == RecordType::HostCall) {
        const spool::HostCall call = coder.unpack(payload);
        checkTimes(call.start, call.end);
        checkNumber(call.function, functions, false);
        checkNumber(call.origin, origins, false);
        calls.push_back(call);
    } else if (type == RecordType::HostFrame) {
        const spool::Fields fields(payload);
        frames.push_back(
            {fields.text("file"), static_cast<std::uint32_t>(fields.number("line")), asLabel(fields.text("function"))});
    } else if (type == RecordType::HostStack) {
        const auto stack = plainRecord<spool::HostStack>(payload);
        checkNumber(stack.frame, frames, false);
        checkNumber(stack.caller, stacks);
        stacks.push_back(stack);
    } else if (type == RecordType::HostModule) {
        const spool::Fields fields(payload);
        modules.push_back({asLabel(fields.text("path")), asLabel(fields.text("type"))});
    } else if (type == RecordType::HostOp) {
        RecordedOp op = readRecordedOp(payload);
        checkNumber(op.caller, ops);
        ops.push_back(std::move(op));
    } else if (type == RecordType::HostOrigin) {
        takeOrigin(plainRecord<spool::HostOrigin>(payload));
    } else if (type == RecordType::HostFunction) {
        functions.push_back({asLabel(std::string(payload)), kindOfFunction(payload).value_or(HostCallKind::Setup)});
    } else if (type == RecordType::HostNode) {
        const auto node = plainRecord<spool::HostNode>(payload);
        checkNumber(node.origin, origins);
        nodeOrigins[node.id] = node.origin != 0 ? static_cast<std::uint32_t>(node.origin) : nodeOrigins[node.original];
    } else if (type == RecordType::HostSample) {
        takeSample(plainRecord<spool::HostSample>(payload));
    } else if (type == RecordType::HostEvent) {
        takeEvent(spool::Fields(payload));
    } else {
        pageable.push_back(plainRecord<std::uint32_t>(payload));
    }
}

void RecordedProcess::takeOrigin(const spool::HostOrigin& origin) {
    checkNumber(origin.op, ops);
    for (const spool::PythonPlace& place : {origin.place, origin.forward}) {
        checkNumber(place.stack, stacks);
        checkNumber(place.module, modules);
    }
    origins.push_back(origin);
}

void RecordedProcess::takeSample(const spool::HostSample& sample) {
    checkTimes(sample.start, sample.end);
    checkNumber(sample.origin, origins, false);
    if (spool::HostSample* last = samples.empty() ? nullptr : &samples.back();
        last && last->end == sample.start && last->origin == sample.origin && last->thread == sample.thread) {
        last->end = sample.end;
    } else {
        samples.push_back(sample);
    }
}

void RecordedProcess::takeEvent(const spool::Fields& fields) {
    checkNumber(fields.number("origin"), origins, false);
    const spool::HostSample place{fields.number("start"), fields.number("end"),
                                  static_cast<std::uint32_t>(fields.number("thread")),
                                  static_cast<std::uint32_t>(fields.number("origin"))};
    checkTimes(place.start, place.end);
    const std::string kind = fields.text("kind");
    if (kind == "compilation") {
        compilations.push_back({place, compilationOf(fields)});
    } else if (kind == "tuning") {
        tunings.push_back({place, tuningOf(fields)});
    } else if (kind == "garbage_collection") {
        pauses.push_back({place, {"gc.collect", HostCallKind::GarbageCollection}});
    } else {
        pauses.push_back({place, {"kdbg: " + asLabel(fields.text("name")), HostCallKind::Own}});
    }
}

/// Adds one process's records to the session's work.
class ProcessConverter {
public:
    ProcessConverter(SiteMaker& maker, ProcessId process, RecordedProcess& recorded)
        : m_maker(maker), m_process(process), m_recorded(recorded), m_modules(recorded.modules.size() + 1),
          m_sites(2 * recorded.origins.size()) {
        session::HostWorkBuilder& builder = maker.builder;
        for (const spool::HostStack& stack : recorded.stacks) {
            m_stacks.push_back(maker.owners.push(builder, m_stacks[stack.caller], recorded.frames[stack.frame - 1]));
        }
        for (RecordedOp& each : recorded.ops) {
            each.op.caller = m_ops[each.caller];
            m_ops.emplace_back(builder.intern(std::move(each.op)));
        }
        addCalls();
        addEvents();
    }

    std::optional<SiteId> captureSite(std::uint64_t node) {
        const auto origin = m_recorded.nodeOrigins.find(node);
        return origin == m_recorded.nodeOrigins.end() || origin->second == 0
                   ? std::nullopt
                   : std::optional(siteOf(origin->second, true));
    }

private:
    PythonPlace placeOf(const spool::PythonPlace& place) {
        std::optional<session::ModuleId>& module = m_modules[place.module];
        if (!module && place.module != 0) {
            module = m_maker.builder.intern(m_recorded.modules[place.module - 1]);
        }
        return {m_stacks[place.stack], module};
    }

    SiteId siteOf(std::uint32_t number, bool isWork) {
        std::optional<SiteId>& site = m_sites[2 * (std::size_t{number} - 1) + (isWork ? 1 : 0)];
        if (!site) {
            const spool::HostOrigin& origin = m_recorded.origins[number - 1];
            site = m_maker.siteOf({m_ops[origin.op], placeOf(origin.place), placeOf(origin.forward),
                                   (origin.flags & spool::InBackward) != 0, (origin.flags & spool::FollowUp) != 0},
                                  isWork);
        }
        return *site;
    }

    template <typename Row>
    Row timed(Row row, const spool::HostSample& place, bool isWork = false) {
        if (!m_thread || m_maker.builder.work()[*m_thread].id != place.thread) {
            m_thread = m_maker.builder.intern(session::HostThread{m_process, place.thread});
        }
        row.start = static_cast<std::int64_t>(place.start);
        row.duration = static_cast<std::int64_t>(place.end - place.start);
        row.thread = *m_thread;
        row.site = siteOf(place.origin, isWork);
        return row;
    }

    void addCalls() {
        session::HostWorkBuilder& builder = m_maker.builder;
        std::ranges::sort(m_recorded.pageable);
        std::vector<session::HostFunctionId> functions;
        functions.reserve(m_recorded.functions.size());
        for (const session::HostFunction& function : m_recorded.functions) {
            functions.push_back(builder.intern(function));
        }
        for (const spool::HostCall& call : m_recorded.calls) {
            const session::HostFunction& function = m_recorded.functions[call.function - 1];
            session::HostCall row{.function = functions[call.function - 1], .correlation = call.correlation};
            if (isCopy(function.kind) && std::ranges::binary_search(m_recorded.pageable, call.correlation)) {
                row.function = builder.intern(session::HostFunction{function.name, HostCallKind::PageableCopy});
            }
            builder.add(timed(row, {call.start, call.end, call.thread, call.origin}, givesWork(function.kind)));
        }
        m_recorded.calls = {};
    }

    void addEvents() {
        session::HostWorkBuilder& builder = m_maker.builder;
        for (const spool::HostSample& sample : m_recorded.samples) {
            builder.add(timed(session::HostSample(), sample));
        }
        for (auto& [place, compilation] : m_recorded.compilations) {
            builder.add(timed(std::move(compilation), place));
        }
        for (auto& [place, tuning] : m_recorded.tunings) {
            builder.add(timed(std::move(tuning), place));
        }
        for (const auto& [place, function] : m_recorded.pauses) {
            builder.add(timed(session::HostCall{.function = builder.intern(function)}, place));
        }
    }

    SiteMaker& m_maker;
    ProcessId m_process;
    RecordedProcess& m_recorded;
    // By the spool's numbers.
    std::vector<std::optional<session::StackId>> m_stacks{std::nullopt};
    std::vector<std::optional<session::HostOpId>> m_ops{std::nullopt};
    std::vector<std::optional<session::ModuleId>> m_modules;
    /// Two for each origin: of a call that gives the GPU no work, and of one that does.
    std::vector<std::optional<SiteId>> m_sites;
    std::optional<session::HostThreadId> m_thread;
};

} // namespace

class SpoolHostWork::Implementation {
public:
    SiteMaker maker;
    std::map<ProcessId, RecordedProcess> processes;
};

SpoolHostWork::SpoolHostWork() : m_implementation(std::make_unique<Implementation>()) {}

SpoolHostWork::~SpoolHostWork() = default;

bool SpoolHostWork::takes(RecordType type) {
    return type >= RecordType::HostFrame && type <= RecordType::HostFramework;
}

void SpoolHostWork::take(std::optional<ProcessId> process, RecordType type, std::string_view payload) {
    SiteMaker& maker = m_implementation->maker;
    if (type == RecordType::HostFramework) {
        maker.owners.addFramework(spool::Fields(payload).text("folder"));
    } else if (type == RecordType::HostSource) {
        const spool::Fields fields(payload);
        maker.sources.try_emplace(fields.text("path"), fields.find("text").value_or(""));
    } else if (process) {
        m_implementation->processes[*process].take(type, payload);
    } else {
        fail("the host's work comes before its process");
    }
}

void SpoolHostWork::finish(session::Session& session) {
    auto& [maker, processes] = *m_implementation;
    if (processes.empty()) {
        return;
    }
    std::map<ProcessId, ProcessConverter> converters;
    for (auto& [process, recorded] : processes) {
        converters.try_emplace(process, maker, process, recorded);
    }
    maker.finish(session, [&](const timeline::Launch& launch) {
        const auto converter = converters.find(session.launches.trackOf(launch).process);
        return converter == converters.end() ? std::nullopt : converter->second.captureSite(launch.graphNode);
    });
}

} // namespace kdbg::importer::host
