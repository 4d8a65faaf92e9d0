#include "core/explain/stepping/debugged_program.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/explain/stepping/moves.h"
#include "core/explain/stepping/stage_links.h"
#include "core/interpreter/values/cellwise.h"
#include "core/ir/origins.h"
#include "core/triton/operands.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <thread>

namespace kdbg::explain::stepping {
namespace {

constexpr StopId kStopsBetweenReports = 256;

template <typename Made, typename Make>
std::shared_ptr<const Made> keptWhileShown(std::map<EventId, std::weak_ptr<const Made>>& kept, EventId event,
                                           const Make& make) {
    std::erase_if(kept, [](const auto& entry) { return entry.second.expired(); });
    std::shared_ptr<const Made> made = kept[event].lock();
    if (!made) {
        kept[event] = made = std::make_shared<const Made>(make());
    }
    return made;
}

std::vector<std::string> notesOnRun(const ProgramTrace& trace) {
    std::vector<std::string> notes;
    if (!trace.stopped().empty()) {
        notes.push_back(fmt::format("The steps end early: {}.", trace.stopped()));
    }
    std::vector<std::string_view> missing;
    for (std::size_t at = 0; const session::Argument& argument : trace.call().arguments) {
        if (!trace.call().before[at++] && !argument.bits) {
            missing.push_back(argument.name);
        }
    }
    if (!missing.empty()) {
        notes.push_back(
            fmt::format("The values of {} were not kept for this launch, so what depends on them is unknown.",
                        fmt::join(missing, ", ")));
    }
    if (trace.kernel().kernel().communicates()) {
        notes.emplace_back("The programs communicate through atomics. They ran in the order of their numbers here, and "
                           "may have run in another on the GPU.");
    }
    if (trace.kernel().code().stage != ir::Stage::Frontend) {
        notes.push_back(fmt::format("The session has only optimised IR ({}), so lines may run out of order, and a "
                                    "variable may be missing or show an earlier assignment.",
                                    nameOf(trace.kernel().code().stage)));
    }
    return notes;
}

enum class Nans : std::uint8_t { None, Unknown, Some };

Nans nansAt(const ProgramTrace& trace, EventId id) {
    const triton::Type& type = trace.kernel().typeOf(trace[id].value);
    if (type.kind != triton::Type::Kind::Numbers || !tensor::isFloat(type.element)) {
        return Nans::None;
    }
    const interpreter::Extent extent(type.shape);
    const interpreter::Tile tile = trace.tileAt(id);
    return interpreter::withHeldType(type.element, [&]<typename T>(T) {
        const interpreter::CellReader<T> cells(tile, extent);
        Nans found = Nans::None;
        for (std::size_t cell = 0; cell < extent.cells && found != Nans::Some; ++cell) {
            if (isUnknown(cells.marks[cell])) {
                found = Nans::Unknown;
            } else if (std::isnan(static_cast<double>(cells.values[cell]))) {
                found = Nans::Some;
            }
        }
        return found;
    });
}

/// Whether the op computes or loads the value, and none of its operands has a NaN.
bool isOwnWork(const ProgramTrace& trace, EventId id) {
    const ir::OpId op = trace[id].op;
    if (isBetween(trace.kernel().kindOf(op), triton::Op::Call, triton::Op::WarpPartitions)) {
        return false;
    }
    return std::ranges::none_of(trace.module().operands(op), [&](const ir::Operand& operand) {
        const EventId latest = trace.latest(operand.value, id);
        // A constant has no stop of its own.
        return latest != EventId::None && trace.kernel().kindOf(trace[latest].op) != triton::Op::Constant &&
               nansAt(trace, latest) == Nans::Some;
    });
}

} // namespace

DebuggedProgram::DebuggedProgram(session::SessionPtr session, const analysis::RecordedCall& call, const Dim3& program,
                                 const DebuggedProgram* earlier, const Progress& progress)
    : m_session(std::move(session)) {
    if (earlier && earlier->m_session == m_session && earlier->call().kernel == call.kernel) {
        m_kernel = earlier->m_kernel;
        m_ttgir = earlier->m_ttgir;
    } else {
        m_kernel = TracedKernel::read(*m_session, call.kernel);
        m_ttgir = analysis::readKernelCode(*m_session, call.kernel, {ir::Stage::Ttgir});
    }
    if (!m_kernel) {
        fail("the session has no Triton IR of {}", printable((*m_session)[call.kernel].name));
    }
    m_trace = std::make_unique<ProgramTrace>(m_kernel, call, program, progress);
    m_outline = outlineOf(*m_session, *m_trace, progress);
    m_notes = notesOnRun(*m_trace);
    if (m_ttgir && m_ttgir->module.hash() != code().module.hash()) {
        m_ttgirOps = opsInLaterStage(m_outline, code().module, m_ttgir->module);
    }
}

DebuggedProgram::~DebuggedProgram() {
    // A thread keeps the storage of the tiles that it lets go until it ends, and the UI thread never does.
    const std::jthread sweeper([this] { m_trace.reset(); });
}

std::string DebuggedProgram::describe(StopId stop, bool namesOp) const {
    const Stop& here = m_outline.stops[stop];
    const FunctionCall& call = m_outline.calls[here.call];
    std::string text = call.file.empty() ? fmt::format("line {} of the IR", here.line)
                                         : fmt::format("{}:{}", ir::baseName(call.file), here.line);
    if (namesOp && here.site != Stop::kNoSite) {
        text = fmt::format("{} at {}", code().module.name(m_outline.sites[here.site].op), text);
    }
    if (call.caller) {
        text += fmt::format(", called from line {}", call.lineInCaller);
    }
    text += here.iteration >= 0 ? fmt::format(", iteration {}", here.iteration) : "";
    return (*m_trace)[here.last].isInDoubt ? text + " (it is not known that the program gets here)" : text;
}

OpRef DebuggedProgram::shownOpOf(std::uint32_t site) const {
    const bool isLinked = site < m_ttgirOps.size() && m_ttgirOps[site] != ir::OpId::None;
    return isLinked ? m_ttgir->refOf(m_ttgirOps[site]) : code().refOf(m_outline.sites[site].op);
}

ContentsPtr DebuggedProgram::contentsOf(EventId value) const {
    const std::scoped_lock lock(m_mutex);
    return keptWhileShown(m_contents, value, [&] { return contentsAt(*m_trace, value); });
}

std::shared_ptr<const Footprint> DebuggedProgram::footprintOf(EventId access) const {
    const std::scoped_lock lock(m_mutex);
    return keptWhileShown(m_footprints, access, [&] {
        Footprint footprint = footprintAt(*m_trace, access);
        footprint.title += fmt::format(", line {}", m_outline.stops[stopAfter(m_outline, access)].line);
        const std::optional<std::size_t> at = call().argumentAt(footprint.tensor.position);
        if (footprint.isLoad && !footprint.cells.empty() && at && call().before[*at]) {
            const auto [entry, isNew] = m_memory.try_emplace(footprint.tensor.name);
            footprint.memory = isNew ? entry->second = memoryOf(*call().before[*at]) : entry->second;
        }
        return footprint;
    });
}

void DebuggedProgram::addTemporaries(State& state) const {
    const Stop& stop = m_outline.stops[state.stop];
    const ir::Module& module = code().module;
    const auto add = [&](EventId event, std::string name) {
        if (event != EventId::None && std::ranges::count(state.variables, event, &Variable::event) == 0) {
            state.variables.insert(state.variables.begin(), {std::move(name), Variable::Kind::Temporary, stop.call,
                                                             state.stop, event, true, contentsOf(event)});
        }
    };
    for (auto id = static_cast<std::uint32_t>(stop.last); stop.first != EventId::None && EventId{id} >= stop.first;
         --id) {
        const Event& event = (*m_trace)[EventId{id}];
        if (event.isAccess()) {
            add(storedBy(*m_trace, EventId{id}), "stored value");
        } else if (!module[event.value].isArgument()) {
            add(EventId{id}, std::string(module.name(event.op)));
        }
        if (id == 0) {
            break;
        }
    }
}

void DebuggedProgram::addFootprints(State& state, bool isByOp) const {
    const std::span<const EventId> all = m_trace->accesses();
    const auto end = std::ranges::upper_bound(all, m_outline.stops[state.stop].last);
    if (end == all.begin()) {
        return;
    }
    // A line that is unrolled can have hundreds.
    constexpr std::ptrdiff_t kMostShown = 4;
    const StopId last = stopAfter(m_outline, *std::prev(end));
    const EventId first = m_outline.stops[isByOp ? last : startOfLine(m_outline, last)].first;
    const auto begin = std::max(std::ranges::lower_bound(all, first), end - std::min(kMostShown, end - all.begin()));
    for (const EventId event : std::ranges::subrange(std::min(begin, std::prev(end)), end)) {
        state.footprints.push_back(footprintOf(event));
    }
}

State DebuggedProgram::stateAt(StopId stop, bool isByOp) const {
    const std::scoped_lock lock(m_mutex);
    State state{stop};
    const StopId lineStart = startOfLine(m_outline, stop);
    for (std::optional call = m_outline.stops[stop].call; call; call = m_outline.calls[*call].caller) {
        for (const Name& name : m_outline.calls[*call].names) {
            if (const Name::Binding* binding = name.at(stop)) {
                state.variables.push_back(
                    {name.text,
                     name.isParameter && binding == name.bindings.data() ? Variable::Kind::Parameter
                                                                         : Variable::Kind::Local,
                     *call, binding->from, binding->event, binding->from >= lineStart, contentsOf(binding->event)});
            }
        }
    }
    const Stop& here = m_outline.stops[stop];
    if (isByOp || (here.first != EventId::None && (*m_trace)[here.first].isAccess())) {
        addTemporaries(state);
    }
    addFootprints(state, isByOp);
    return state;
}

std::optional<StopId> DebuggedProgram::stopAt(const OpRef& op, std::optional<std::int64_t> iteration) const {
    std::shared_ptr<const analysis::KernelCode> other =
        m_ttgir && m_ttgir->module.hash() == op.document ? m_ttgir : nullptr;
    for (const DocumentId document : other || op.document == code().module.hash()
                                         ? std::vector<DocumentId>()
                                         : m_session->documentsOf(call().kernel)) {
        if ((*m_session)[document].content->hash() == op.document) {
            other = analysis::readKernelCode(*m_session, call().kernel, {(*m_session)[document].stage});
        }
    }
    const ir::Module& module = other ? other->module : code().module;
    const ir::OpId found = module.find(op);
    return found == ir::OpId::None ? std::nullopt : stopAtOp(m_outline, code().module, module, found, iteration);
}

DebuggedProgram::NanSearch DebuggedProgram::findNan(StopId from, const Progress& progress) const {
    const std::scoped_lock lock(m_mutex);
    NanSearch search;
    for (StopId at = from; at < m_outline.stops.size() && !search.stop; ++at) {
        if (at % kStopsBetweenReports == 0) {
            progress.report("Looking for a NaN", static_cast<double>(at) / static_cast<double>(m_outline.stops.size()));
        }
        const Stop& stop = m_outline.stops[at];
        for (std::size_t event = indexOf(stop.first); event <= indexOf(stop.last); ++event) {
            const auto id = static_cast<EventId>(event);
            const Nans nans = (*m_trace)[id].isAccess() ? Nans::None : nansAt(*m_trace, id);
            search.metUnknown = search.metUnknown || nans == Nans::Unknown;
            search.stop = nans == Nans::Some && isOwnWork(*m_trace, id) ? at : search.stop;
        }
    }
    return search;
}

EventId storedBy(const ProgramTrace& trace, EventId access) {
    return trace.latest(triton::Operands(trace.module(), trace[access].op)[triton::Field::Source], access);
}

std::optional<analysis::RecordedCall> callOfLaunch(const session::Session& session,
                                                   std::span<const analysis::RecordedCall> calls, LaunchId launch) {
    if (const auto own = std::ranges::find(calls, launch, &analysis::RecordedCall::launch); own != calls.end()) {
        return *own;
    }
    const std::optional<CallId> id = session.launches.setupOf(launch).call;
    const auto alike = id ? std::ranges::find(calls, id, &analysis::RecordedCall::id) : calls.end();
    if (alike == calls.end()) {
        return std::nullopt;
    }
    analysis::RecordedCall call = *alike;
    call.launch = launch;
    std::ranges::fill(call.before, nullptr);
    std::ranges::fill(call.after, nullptr);
    return call;
}

} // namespace kdbg::explain::stepping
