#include "core/explain/stepping/outline.h"

#include "core/base/error.h"
#include "core/explain/stepping/source_cursor.h"
#include "core/instrument/kernel_source.h"
#include "core/ir/user_source.h"

#include <algorithm>

namespace kdbg::explain::stepping {
namespace {

using triton::Op;

constexpr std::size_t kEventsBetweenReports = 1 << 16;

class Outliner {
public:
    Outliner(const session::Session& session, const ProgramTrace& trace)
        : m_session(session), m_trace(trace), m_kernel(trace.kernel()), m_module(trace.module()),
          m_isFrontend(m_kernel.code().stage == ir::Stage::Frontend),
          m_source({m_module, m_isFrontend ? &m_module : nullptr, &session.sources}),
          m_hasLocations(std::ranges::any_of(m_module.allOps(), [&](ir::OpId op) { return isUsers(op); })) {
        numberPaths();
    }

    void add(EventId id) {
        const Event& event = m_trace[id];
        const std::uint32_t site = siteOf(id);
        const bool isControl = triton::isStructuredControl(m_kernel.kindOf(event.op));
        const bool isArgument = !event.isAccess() && m_module[event.value].isArgument();
        Stop stop{id, id, site};
        placeInLoop(stop);
        enter(m_places[site], stop, isControl && !isArgument && isUsers(event.op));

        const std::string name = nameToBind(id, stop.line);
        if (event.isAccess() || !name.empty() || isWorthAStop(event.op, isArgument) || m_outline.stops.empty()) {
            append(stop);
        }
        if (!name.empty()) {
            m_open.back().cursor.noteAssigned(name);
            bind(name, {m_outline.stops.size() - 1, id}, m_module.isFunction(event.op));
        }
        m_open.back().latest = stop;
    }

    Outline finish() && {
        std::vector<Stop>& stops = m_outline.stops;
        for (StopId at = 0; at < stops.size(); ++at) {
            const Stop& stop = stops[at];
            const Stop* next = at + 1 < stops.size() ? &stops[at + 1] : nullptr;
            stops[at].endsLine = !next || next->call != stop.call || next->line != stop.line ||
                                 (next->loop == stop.loop && next->trip != stop.trip);
        }
        return std::move(m_outline);
    }

private:
    struct OpenCall {
        std::uint32_t call = 0;
        /// Its call, in its caller.
        ir::Frame from;
        SourceCursor cursor;
        Stop latest;
        /// The statement that it is at, and the first stop of that.
        std::uint32_t line = 0;
        StopId statementStart = 0;
    };

    bool isUsers(ir::OpId op) const { return m_kernel.variables().statementOf(op).has_value(); }

    /// Scopes that are reached through the same calls get the same number.
    void numberPaths() {
        std::map<std::pair<std::uint32_t, ir::OpId>, std::uint32_t> numbers;
        for (const Scope& scope : m_trace.scopes()) {
            const std::uint32_t outer = m_paths.empty() ? 0 : m_paths[indexOf(scope.outer)];
            const auto next = static_cast<std::uint32_t>(numbers.size());
            m_paths.push_back(scope.trip >= 0 ? outer : numbers.try_emplace({outer, scope.op}, next).first->second);
        }
    }

    std::uint32_t siteOf(EventId id) {
        const Event& event = m_trace[id];
        const auto [entry, isNew] = m_sites.try_emplace({m_paths[indexOf(event.scope)], event.op},
                                                        static_cast<std::uint32_t>(m_outline.sites.size()));
        if (!isNew) {
            return entry->second;
        }
        Site site{event.op, m_module.frames(event.op)};
        for (const ir::OpId call : m_trace.callsAround(id)) {
            std::ranges::move(m_module.frames(call), std::back_inserter(site.frames));
        }
        std::vector<ir::Frame> place = userFramesOf(site.frames);
        std::ranges::reverse(place);
        for (ir::Frame& frame : place) {
            frame.line = m_kernel.variables().statementAround({frame.file, frame.line}).line;
        }
        if (const auto& own = m_kernel.variables().statementOf(event.op); own && !place.empty()) {
            place.back().line = own->line;
        }
        m_places.push_back(m_hasLocations ? std::move(place) : std::vector{ir::Frame{.line = m_module[event.op].line}});
        m_outline.sites.push_back(std::move(site));
        return entry->second;
    }

    const std::vector<instrument::PythonLine>& linesOf(const std::string& file) {
        const auto [entry, isNew] = m_lines.try_emplace(file);
        if (const auto source = m_session.sources.find(file); isNew && source != m_session.sources.end()) {
            entry->second = instrument::readPythonLines(source->second->readAll().view());
        }
        return entry->second;
    }

    void placeInLoop(Stop& stop) const {
        ScopeId scope = m_trace[stop.last].scope;
        while (scope != ScopeId::Kernel && m_trace[scope].trip < 0) {
            scope = m_trace[scope].outer;
        }
        stop.loop = m_trace[scope].op;
        stop.trip = scope;
        stop.iteration = m_trace[stop.last].iteration;
    }

    /// Opens and closes calls until the innermost is that of the place, which lists its frames outermost first.
    void enter(const std::vector<ir::Frame>& place, Stop& stop, bool isExit) {
        for (std::size_t depth = 0; depth < place.size(); ++depth) {
            const ir::Frame from = depth == 0 ? ir::Frame() : place[depth - 1];
            if (depth < m_open.size() &&
                (m_open[depth].from != from || m_outline.calls[m_open[depth].call].file != place[depth].file)) {
                m_open.erase(m_open.begin() + static_cast<std::ptrdiff_t>(depth), m_open.end());
            }
            if (depth == m_open.size()) {
                open(place[depth], from, stop);
            }
            const bool isLast = depth + 1 == place.size();
            const auto passed = m_open[depth].cursor.moveTo(place[depth].line, isExit && isLast);
            const bool hasMoved = m_open[depth].line != place[depth].line || !passed.empty();
            if (isLast || !passed.empty()) {
                m_open.erase(m_open.begin() + static_cast<std::ptrdiff_t>(depth) + 1, m_open.end());
                assignWithoutOps(passed, stop);
            }
            if (hasMoved) {
                m_open[depth].line = place[depth].line;
                m_open[depth].statementStart = m_outline.stops.size();
            }
        }
        if (m_open.empty()) {
            const std::vector<ir::Frame> home = userFramesOf(m_module.frames(m_kernel.code().function));
            open(home.empty() ? ir::Frame() : home.front(), {}, stop);
        }
        // An op that has lost its location stays with the one before it.
        stop.call = m_open.back().call;
        stop.line = place.empty() ? m_open.back().latest.line : place.back().line;
    }

    void open(const ir::Frame& frame, const ir::Frame& from, Stop stop) {
        const instrument::PythonFunction* function = m_source.functionAt(frame);
        FunctionCall call{.file = frame.file, .lineInCaller = from.line};
        call.function = function ? function->name : std::string(m_open.empty() ? kernelName() : "");
        if (function) {
            call.firstLine = function->span.begin.line;
            call.lastLine = function->span.end.line;
        }
        if (!m_open.empty()) {
            call.caller = m_open.back().call;
        }
        stop.call = static_cast<std::uint32_t>(m_outline.calls.size());
        stop.line = frame.line;
        // Later stages move and merge ops, so their order says nothing about which statements have run.
        m_open.push_back({stop.call, from, SourceCursor(m_isFrontend ? function : nullptr, linesOf(frame.file)), stop});
        m_outline.calls.push_back(std::move(call));
    }

    std::string_view kernelName() const { return m_module.symbol(m_kernel.code().function); }

    EventId boundTo(const std::string& text, StopId before = SIZE_MAX) const {
        const std::vector<Name>& names = m_outline.calls[m_open.back().call].names;
        const auto name = std::ranges::find(names, text, &Name::text);
        const Name::Binding* binding = name == names.end() || before == 0 ? nullptr : name->at(before - 1);
        return binding ? binding->event : EventId::None;
    }

    void bind(const std::string& text, Name::Binding binding, bool isParameter = false) {
        std::vector<Name>& names = m_outline.calls[m_open.back().call].names;
        if (const auto name = std::ranges::find(names, text, &Name::text); name != names.end()) {
            name->bindings.push_back(binding);
        } else if (binding.event != EventId::None) {
            names.push_back({text, isParameter, {binding}});
        }
    }

    /// `a, b = b + 1, a` reads both before it assigns either.
    void assignWithoutOps(std::span<const SourceCursor::Passed> passed, const Stop& next) {
        while (!passed.empty()) {
            std::vector<EventId> values;
            for (std::size_t at = 0; at < passed.size() && passed[at].line == passed[0].line; ++at) {
                const bool hadOps = passed[at].line == m_open.back().line;
                values.push_back(boundTo(passed[at].source, hadOps ? m_open.back().statementStart : SIZE_MAX));
            }
            const bool isKnown = std::ranges::any_of(values, [](EventId it) { return it != EventId::None; });
            if (isKnown) {
                Stop stop = passed[0].isBesideNext ? next : m_open.back().latest;
                stop.first = EventId::None;
                stop.last = static_cast<EventId>(indexOf(next.first) - 1);
                stop.site = Stop::kNoSite;
                stop.call = m_open.back().call;
                stop.line = passed[0].line;
                m_outline.stops.push_back(stop);
            }
            for (std::size_t at = 0; at < values.size(); ++at) {
                bind(passed[at].name, {m_outline.stops.size() - (isKnown ? 1 : 0), values[at]});
            }
            passed = passed.subspan(values.size());
        }
    }

    /// A loop or a branch only hands values on, which their variables mostly hold already.
    std::string nameToBind(EventId id, std::uint32_t line) const {
        const Event& event = m_trace[id];
        if (event.isAccess()) {
            return {};
        }
        if (!m_hasLocations) {
            return m_kernel.kindOf(event.op) == Op::Constant ? std::string() : m_module.name(event.value);
        }
        const std::string& name = m_kernel.variables().nameOf(event.value);
        if (name.empty() || name == "_" || !triton::isStructuredControl(m_kernel.kindOf(event.op))) {
            return name == "_" ? std::string() : name;
        }
        const std::vector<ir::ValueId> sources = triton::incomingValues(m_module, event.value);
        EventId handedOn = EventId::None;
        for (const ir::ValueId source : sources) {
            const EventId latest = m_trace.latest(source, id);
            handedOn = latest != EventId::None && (handedOn == EventId::None || latest > handedOn) ? latest : handedOn;
        }
        const bool isHeld = handedOn != EventId::None && handedOn == boundTo(name);
        return sources.empty() || (!isHeld && m_open.back().cursor.mayAssign(line, name)) ? name : std::string();
    }

    bool isWorthAStop(ir::OpId op, bool isArgument) const {
        const Op kind = m_kernel.kindOf(op);
        if (isArgument) {
            return (isUsers(op) || !m_hasLocations) && (triton::isLoop(m_module, op) || m_module.isFunction(op));
        }
        return kind != Op::Constant && kind != Op::Poison && kind != Op::Call && !triton::isStructuredControl(kind);
    }

    /// An op's access and its results are one stop, and so are the arguments of a block.
    void append(const Stop& stop) {
        std::vector<Stop>& stops = m_outline.stops;
        const Event& event = m_trace[stop.first];
        if (!stops.empty() && stops.back().site == stop.site && !event.isAccess()) {
            const Event& before = m_trace[stops.back().last];
            if (before.scope == event.scope &&
                (before.isAccess() || (m_module[before.value].block == m_module[event.value].block &&
                                       m_module[before.value].index < m_module[event.value].index))) {
                stops.back().last = stop.last;
                return;
            }
        }
        stops.push_back(stop);
    }

    const session::Session& m_session;
    const ProgramTrace& m_trace;
    const TracedKernel& m_kernel;
    const ir::Module& m_module;
    bool m_isFrontend;
    instrument::KernelSource m_source;
    bool m_hasLocations;
    std::map<std::string, std::vector<instrument::PythonLine>> m_lines;
    /// By scope.
    std::vector<std::uint32_t> m_paths;
    std::map<std::pair<std::uint32_t, ir::OpId>, std::uint32_t> m_sites;
    /// By site: the user's statements that lead to it, outermost first.
    std::vector<std::vector<ir::Frame>> m_places;
    std::vector<OpenCall> m_open;
    Outline m_outline;
};

} // namespace

const Name::Binding* Name::at(StopId stop) const {
    const auto next = std::ranges::upper_bound(bindings, stop, {}, &Binding::from);
    return next == bindings.begin() || std::prev(next)->event == EventId::None ? nullptr : &*std::prev(next);
}

std::vector<ir::Frame> userFramesOf(std::vector<ir::Frame> frames) {
    std::erase_if(frames,
                  [](const ir::Frame& it) { return it.emitter || it.line == 0 || ir::isInCompilerLibrary(it.file); });
    for (ir::Frame& frame : frames) {
        frame.name.clear();
    }
    return frames;
}

Outline outlineOf(const session::Session& session, const ProgramTrace& trace, const Progress& progress) {
    const std::size_t count = trace.events().size();
    if (count == 0) {
        fail("the program has no steps{}{}", trace.stopped().empty() ? "" : ": ", trace.stopped());
    }
    Outliner outliner(session, trace);
    for (std::size_t id = 0; id < count; ++id) {
        if (id % kEventsBetweenReports == 0) {
            progress.report("Listing the steps", static_cast<double>(id) / static_cast<double>(count));
        }
        outliner.add(static_cast<EventId>(id));
    }
    return std::move(outliner).finish();
}

} // namespace kdbg::explain::stepping
