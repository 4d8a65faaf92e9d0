// torch.profiler writes Python's calls, modules, ops and calls into CUDA as ranges that nest on a thread. The origin of
// a call is the ranges around it.

#include "core/base/ascii.h"
#include "core/base/finding_kinds.h"
#include "core/import/host/call_kinds.h"
#include "core/import/host/site_maker.h"
#include "core/import/labels.h"
#include "core/import/trace/torch_events.h"
#include "core/timeline/tables.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

namespace kdbg::importer::trace {
namespace {

using session::HostCallKind;
using session::HostOpKind;
using timeline::Range;
using timeline::RangeId;

constexpr std::string_view kModulePrefix = "nn.Module: ";
constexpr std::string_view kEvaluationPrefix = "autograd::engine::evaluate_function: ";
/// A shorter pause between calls is not sampled, and nor is a longer one more often than this.
constexpr std::int64_t kSamplePeriod = 250'000;
constexpr std::int64_t kMostSamplesOfPause = 64;
/// Ranges that are deeper add nothing to an origin, so a damaged trace cannot make long paths and chains of ops.
constexpr std::size_t kDeepestRange = 1000;

enum class Role : std::uint8_t { None, Function, Module, Op, Call };

/// What all ranges of one label are.
struct Meaning {
    Role role = Role::None;
    session::Frame frame;
    std::optional<HostCallKind> kind;
    std::optional<session::HostFunctionId> function;
    std::optional<session::Compiler> compiler;
};

/// Of "train.py(12): step". A function that is built in has no frame.
std::optional<session::Frame> frameIn(std::string_view name) {
    const std::size_t close = name.rfind("): ");
    const std::size_t open = close == std::string_view::npos ? close : name.rfind('(', close);
    const auto line = open == std::string_view::npos
                          ? std::nullopt
                          : parseNumber<std::uint32_t>(name.substr(open + 1, close - open - 1));
    if (!line) {
        return std::nullopt;
    }
    return session::Frame{std::string(name.substr(0, open).substr(0, 4096)), *line, asLabel(name.substr(close + 3))};
}

Meaning meaningOf(const timeline::RangeLabel& label) {
    const std::string category = lowerCased(label.category);
    Meaning meaning;
    if (category == "python_function" && label.name.starts_with(kModulePrefix)) {
        meaning.role = Role::Module;
    } else if (const auto frame = category == "python_function" ? frameIn(label.name) : std::nullopt) {
        meaning = {Role::Function, *frame};
        if (frame->file.ends_with("triton/compiler/compiler.py") && frame->function == "compile") {
            meaning.compiler = session::Compiler::Triton;
        }
    } else if (label.name == "_compile.compile_inner (dynamo_timed)") {
        meaning.compiler = session::Compiler::Dynamo;
    } else if (label.name == "compile_fx_inner (dynamo_timed)") {
        meaning.compiler = session::Compiler::Inductor;
    } else if (category == "cpu_op" || category == "operator") {
        meaning.role = Role::Op;
    } else if (category == "cuda_runtime" || category == "cuda_driver" || category == "runtime") {
        meaning.kind = host::kindOfFunction(label.name);
        meaning.role = meaning.kind ? Role::Call : Role::None;
    }
    return meaning;
}

class HostWorkReader {
public:
    HostWorkReader(session::Session& session, const TorchEvents& events)
        : m_session(session), m_ranges(session.ranges), m_events(events) {
        std::ranges::transform(m_ranges.labels(), std::back_inserter(m_meanings), meaningOf);
        for (const LaunchId id : events.pageableCopies()) {
            const timeline::Launch& launch = session.launches[id];
            m_pageable.emplace(session.launches.trackOf(launch).process, launch.correlation);
        }
    }

    bool has(Role role) const { return std::ranges::count(m_meanings, role, &Meaning::role) > 0; }

    void read() {
        auto threads = timeline::idsByTrack<RangeId>(m_ranges.all(), [this](const Range& range) {
            return meaning(range).role != Role::None || meaning(range).compiler;
        });
        for (std::vector<RangeId>& ranges : threads) {
            const auto orderOf = [this](RangeId id) { return std::pair(m_ranges[id].start, -m_ranges[id].duration); };
            if (!std::ranges::is_sorted(ranges, {}, orderOf)) {
                std::ranges::stable_sort(ranges, {}, orderOf);
            }
        }
        for (const std::vector<RangeId>& ranges : threads) {
            if (!ranges.empty()) {
                readThread(ranges, isMainThread(ranges, threads) ? pausesOf(ranges, threads) : std::vector<Span>());
            }
        }
        for (Deferred& deferred : m_backward) {
            deferred.origin.forward = m_forwards[{work()[deferred.call.thread].process, deferred.sequence}].place;
            addCall(deferred.call, deferred.origin);
        }
        m_maker.finish(m_session);
    }

private:
    using Span = timeline::TimeRange;

    /// A range that the walk is inside, with all that it and those around it say.
    struct Open {
        RangeId range{};
        std::int64_t end = 0;
        host::PythonPlace place;
        /// The place in m_open of the innermost op. That one's `op` is numbered when a call needs it.
        std::optional<std::size_t> innermostOp;
        std::optional<session::HostOpId> op;
        bool hasLaunched = false;
        bool isNode = false;
        /// Present in the backward pass.
        std::optional<std::int64_t> sequence;
    };
    struct Forward {
        host::PythonPlace place;
        std::optional<session::HostThreadId> thread;
    };
    /// A call in the backward pass, whose forward op may be on a thread that is yet to be read.
    struct Deferred {
        session::HostCall call;
        host::Origin origin;
        std::int64_t sequence = 0;
    };

    const Meaning& meaning(const Range& range) const { return m_meanings[indexOf(range.label)]; }
    const session::HostWork& work() const { return m_maker.builder.work(); }
    ProcessId processOf(const std::vector<RangeId>& ranges) const {
        return m_ranges.trackOf(m_ranges[ranges[0]]).process;
    }

    /// The thread of its process that runs the most Python.
    bool isMainThread(const std::vector<RangeId>& thread, const std::vector<std::vector<RangeId>>& threads) {
        if (m_mainThreads.empty()) {
            for (const std::vector<RangeId>& ranges : threads) {
                const auto count = std::ranges::count(ranges, Role::Function,
                                                      [this](RangeId id) { return meaning(m_ranges[id]).role; });
                if (!ranges.empty() && count > m_mainThreads[processOf(ranges)].first) {
                    m_mainThreads[processOf(ranges)] = {count, &ranges};
                }
            }
        }
        return m_mainThreads[processOf(thread)].second == &thread;
    }

    /// The stretches to sample: those in which the thread made no call, and its process launched nothing.
    std::vector<Span> pausesOf(const std::vector<RangeId>& thread,
                               const std::vector<std::vector<RangeId>>& threads) const {
        std::vector<Span> busy;
        std::int64_t end = 0;
        for (const std::vector<RangeId>& ranges : threads) {
            for (const RangeId id : !ranges.empty() && processOf(ranges) == processOf(thread)
                                        ? std::span(ranges)
                                        : std::span<const RangeId>()) {
                const Range& range = m_ranges[id];
                const std::optional<HostCallKind> kind = meaning(range).kind;
                if (meaning(range).compiler || (kind && (&ranges == &thread || host::givesWork(*kind)))) {
                    busy.push_back({range.start, range.end()});
                }
                end = &ranges == &thread ? std::max(end, range.end()) : end;
            }
        }
        busy.push_back({end, end});
        std::ranges::sort(busy, {}, &Span::begin);
        std::vector<Span> samples;
        for (std::int64_t quiet = m_ranges[thread[0]].start; const Span& span : busy) {
            const std::int64_t count = std::min((span.begin - quiet) / kSamplePeriod, kMostSamplesOfPause);
            for (std::int64_t index = 0; index < count; ++index) {
                const std::int64_t length = (span.begin - quiet) / count;
                samples.push_back({quiet + index * length, quiet + (index + 1) * length});
            }
            quiet = std::max(quiet, span.end);
        }
        return samples;
    }

    void readThread(const std::vector<RangeId>& ranges, const std::vector<Span>& samples) {
        const timeline::RangeTrack& track = m_ranges.trackOf(m_ranges[ranges[0]]);
        const std::string_view name = std::string_view(track.name).substr(track.name.starts_with("thread ") ? 7 : 0);
        const auto id = parseNumber<std::uint64_t>(name.substr(0, name.find(' ')));
        m_thread =
            m_maker.builder.intern(session::HostThread{track.process, id.value_or(indexOf(m_ranges[ranges[0]].track))});
        m_open.assign(1, {.end = INT64_MAX});
        m_lastSequence = -1;
        auto sample = samples.begin();
        const auto sampleUpTo = [&](std::int64_t time) {
            for (; sample != samples.end() && std::midpoint(sample->begin, sample->end) < time; ++sample) {
                addSample(*sample);
            }
        };
        for (const RangeId range : ranges) {
            sampleUpTo(m_ranges[range].start);
            leaveUpTo(m_ranges[range].start);
            enter(range);
        }
        sampleUpTo(INT64_MAX);
    }

    void leaveUpTo(std::int64_t time) {
        while (m_open.back().end <= time) {
            m_open.pop_back();
        }
    }

    void addSample(const Span& span) {
        leaveUpTo(std::midpoint(span.begin, span.end));
        if (m_open.back().place.stack) {
            m_maker.builder.add(session::HostSample{span.begin, span.length(), m_thread,
                                                    m_maker.siteOf({.place = m_open.back().place}, false)});
        }
    }

    void enter(RangeId id) {
        const Range& range = m_ranges[id];
        const Meaning& what = meaning(range);
        if (what.compiler) {
            m_maker.builder.add(session::Compilation{.compiler = *what.compiler,
                                                     .start = range.start,
                                                     .duration = range.duration,
                                                     .thread = m_thread,
                                                     .site = m_maker.siteOf({.place = m_open.back().place}, false)});
        }
        if (what.role == Role::Call) {
            enterCall(range);
        }
        if (what.role == Role::Call || what.role == Role::None || m_open.size() > kDeepestRange) {
            return;
        }
        const Open& outer = m_open.back();
        Open open{id, std::min(range.end(), outer.end), outer.place, outer.innermostOp};
        open.sequence = outer.sequence;
        if (what.role == Role::Function) {
            open.place.stack = push(outer.place.stack, range.label);
        } else if (what.role == Role::Module) {
            open.place.module = moduleIn(outer.place.module, m_ranges.labelOf(range).name);
        } else {
            enterOp(open);
        }
        m_open.push_back(open);
    }

    std::optional<session::StackId> push(std::optional<session::StackId> caller, timeline::RangeLabelId label) {
        const auto [known, isNew] = m_pushed.try_emplace((caller ? indexOf(*caller) + 1 : 0) << 32 | indexOf(label));
        if (isNew) {
            known->second = m_maker.owners.push(m_maker.builder, caller, m_meanings[indexOf(label)].frame);
        }
        return known->second;
    }

    /// A trace has no attributes' names. It calls a module by its class and a count, as in "LlamaMLP_3".
    session::ModuleId moduleIn(std::optional<session::ModuleId> caller, std::string_view label) {
        const std::string name = asLabel(label.substr(kModulePrefix.size()));
        const std::string path = caller ? work()[*caller].path.substr(0, 4096) + '.' + name : name;
        return m_maker.builder.intern(session::TorchModule{path, name.substr(0, name.rfind('_'))});
    }

    void enterOp(Open& open) {
        const std::string_view name = m_ranges.labelOf(m_ranges[open.range]).name;
        const std::int64_t sequence = m_events.opOf(indexOf(open.range)).sequence;
        const std::optional<std::size_t> caller = std::exchange(open.innermostOp, m_open.size());
        const std::string_view callerName =
            caller ? m_ranges.labelOf(m_ranges[m_open[*caller].range]).name : name.substr(0, 0);
        open.isNode = callerName.starts_with(kEvaluationPrefix) && callerName.substr(kEvaluationPrefix.size()) == name;
        if (name.starts_with(kEvaluationPrefix)) {
            // A node that accumulates a gradient has no number. It runs straight after the node that computed it.
            m_lastSequence = sequence >= 0 ? sequence : m_lastSequence;
            open.sequence = m_lastSequence;
            open.place = {};
        } else if (sequence >= 0 && !open.isNode) {
            // Ops that make no node have the number of the next that does. Two threads' numbers cannot be told apart.
            Forward& forward = m_forwards[{work()[m_thread].process, sequence}];
            forward.thread = forward.thread.value_or(m_thread);
            if (!open.sequence) {
                forward.place = forward.thread == m_thread ? open.place : host::PythonPlace();
            }
        }
    }

    std::optional<session::HostOpId> opAt(std::optional<std::size_t> depth) {
        if (!depth || m_open[*depth].op) {
            return depth ? m_open[*depth].op : std::nullopt;
        }
        const std::optional<session::HostOpId> caller = opAt(m_open[*depth - 1].innermostOp);
        Open& open = m_open[*depth];
        const Range& range = m_ranges[open.range];
        const TorchEvents::Op recorded = m_events.opOf(indexOf(open.range));
        const auto [known, isNew] = m_ops.try_emplace({range.label, recorded.inputs, caller});
        if (isNew) {
            session::HostOp op{.name = asLabel(m_ranges.labelOf(range).name), .caller = caller};
            op.kind = host::isNamedByInductor(op.name) ? HostOpKind::Inductor : HostOpKind::Torch;
            op.kind = open.isNode ? HostOpKind::Autograd : op.kind;
            op.inputs = operandsOf(m_events.inputs(recorded));
            known->second = m_maker.builder.intern(std::move(op));
        }
        return open.op = known->second;
    }

    void enterCall(const Range& range) {
        Meaning& what = m_meanings[indexOf(range.label)];
        const std::string& name = m_ranges.labelOf(range).name;
        what.function =
            what.function ? what.function : m_maker.builder.intern(session::HostFunction{asLabel(name), *what.kind});
        session::HostCall call{range.start, range.duration, *what.function, m_thread, {}, range.firstCorrelation};
        if (host::isCopy(*what.kind) && m_pageable.contains({work()[m_thread].process, call.correlation})) {
            call.function = m_maker.builder.intern(session::HostFunction{asLabel(name), HostCallKind::PageableCopy});
        }
        const Open& open = m_open.back();
        host::Origin origin{.op = opAt(open.innermostOp), .place = open.place, .isBackward = open.sequence.has_value()};
        if (open.innermostOp && host::givesWork(*what.kind)) {
            origin.isFollowUp = std::exchange(m_open[*open.innermostOp].hasLaunched, true);
        }
        if (open.sequence) {
            m_backward.push_back({call, origin, *open.sequence});
        } else {
            addCall(call, origin);
        }
    }

    void addCall(session::HostCall call, const host::Origin& origin) {
        call.site = m_maker.siteOf(origin, host::givesWork(work()[call.function].kind));
        m_maker.builder.add(call);
    }

    session::Session& m_session;
    const timeline::RangeTable& m_ranges;
    const TorchEvents& m_events;
    host::SiteMaker m_maker;
    /// By label.
    std::vector<Meaning> m_meanings;
    std::set<std::pair<ProcessId, std::uint32_t>> m_pageable;
    std::map<ProcessId, std::pair<std::ptrdiff_t, const std::vector<RangeId>*>> m_mainThreads;
    std::unordered_map<std::uint64_t, std::optional<session::StackId>> m_pushed;
    std::map<std::tuple<timeline::RangeLabelId, std::uint32_t, std::optional<session::HostOpId>>, session::HostOpId>
        m_ops;
    std::map<std::pair<ProcessId, std::int64_t>, Forward> m_forwards;
    std::vector<Deferred> m_backward;

    // Of the thread that is being read.
    session::HostThreadId m_thread{};
    std::vector<Open> m_open;
    std::int64_t m_lastSequence = -1;
};

} // namespace

void addHostWork(session::Session& session, const TorchEvents& events, const std::string& name) {
    HostWorkReader reader(session, events);
    if (!reader.has(Role::Call)) {
        return;
    }
    reader.read();
    if (reader.has(Role::Function)) {
        Finding note =
            makeFinding(FindingKind::LeftOut,
                        fmt::format("{}: torch.profiler gives the line at which each Python function starts, "
                                    "not the line of a call within it.",
                                    name),
                        "Record with `kdbg profile -- COMMAND` to get the lines of the calls.");
        note.severity = Severity::Advice;
        session.add(std::move(note));
    }
}

} // namespace kdbg::importer::trace
