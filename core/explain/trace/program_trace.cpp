#include "core/explain/trace/program_trace.h"

#include "core/base/error.h"
#include "core/interpreter/values/cellwise.h"

#include <algorithm>
#include <unordered_map>

namespace kdbg::explain {
namespace {

using interpreter::Moment;
using interpreter::Tile;

/// Their list takes half a gigabyte.
constexpr std::size_t kMostEvents = std::size_t{1} << 24;

std::uint64_t bytesOfTile(const Tile& tile, std::size_t cells) {
    const auto widthOf = [](const interpreter::Plane& plane) { return plane.isUniform() ? 0 : plane.width(); };
    return sizeof(Tile) + cells * (widthOf(tile.values) + widthOf(tile.errors) + widthOf(tile.marks));
}

std::size_t cellsIn(const tensor::Shape& shape) {
    std::size_t cells = 1;
    std::ranges::for_each(shape, [&](std::int64_t size) { cells *= static_cast<std::size_t>(size); });
    return cells;
}

std::int64_t compactCell(const Tile& tile, const tensor::Shape& shape, std::size_t cell) {
    auto sum = static_cast<std::uint64_t>(tile.base);
    bool isInBox = true;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        const auto size = static_cast<std::size_t>(shape[axis]);
        const auto index = static_cast<std::int64_t>(cell % size);
        cell /= size;
        if (axis < interpreter::kCompactAxes && tile.form == Tile::Form::Boxed) {
            isInBox = isInBox && tile.box.begin[axis] <= index && index < tile.box.end[axis];
        } else if (axis < interpreter::kCompactAxes) {
            sum += static_cast<std::uint64_t>(tile.strides[axis]) * static_cast<std::uint64_t>(index);
        }
    }
    return tile.form == Tile::Form::Boxed ? std::int64_t{isInBox} : static_cast<std::int64_t>(sum);
}

Value::State stateOf(interpreter::Mark mark) {
    if (mark == interpreter::Mark::None) {
        return Value::State::Known;
    }
    return isUnknown(mark) ? Value::State::Unknown : Value::State::Undefined;
}

} // namespace

/// The tiles of a window of events, and of every value that is live when the window starts.
class ProgramTrace::Kept : public interpreter::Observer {
public:
    /// The window ends soon after `wanted`, or with the program.
    Kept(const ProgramTrace& trace, EventId wanted)
        : m_kernel(trace.m_kernel), m_program(trace.m_program), m_budget(trace.m_budget), m_wanted(wanted),
          m_lastBeforeWindow(trace.module().valueCount(), EventId::None) {}

    void onValue(const Moment& moment, ir::ValueId value, Tile& tile) override {
        if (moment.program == m_program) {
            add({.value = value, .bytes = bytesOfTile(tile, cellsIn(m_kernel->typeOf(value).shape)), .tile = tile});
        }
    }

    void onAccess(const Moment& moment, const interpreter::Access& access) override {
        if (moment.program == m_program) {
            const std::size_t cells = access.extent.cells;
            add({.bytes = sizeof(TracedAccess) + bytesOfTile(access.addresses, cells) + bytesOfTile(access.mask, cells),
                 .access = std::make_unique<TracedAccess>(
                     access.kind, access.addresses, access.mask, access.extent, access.element,
                     access.window ? std::optional(*access.window) : std::nullopt)});
        }
    }

    struct Entry {
        ir::ValueId value = ir::ValueId::None;
        std::uint64_t bytes = 0;
        Tile tile;
        std::unique_ptr<TracedAccess> access;
    };

    /// Null if it has been let go, or lies after the window.
    const Entry* find(EventId id) const {
        return indexOf(id) < m_entries.size() ? m_entries[indexOf(id)].get() : nullptr;
    }

private:
    void add(Entry entry) {
        m_bytesSinceWanted += m_entries.size() > indexOf(m_wanted) ? entry.bytes : 0;
        if (m_bytesSinceWanted > m_budget / 2) {
            return;
        }
        m_bytes += entry.bytes;
        m_entries.push_back(std::make_unique<Entry>(std::move(entry)));
        for (; m_bytes > m_budget && m_window < std::min(indexOf(m_wanted), m_entries.size() - 1); ++m_window) {
            const ir::ValueId value = m_entries[m_window]->value;
            const auto first = static_cast<EventId>(m_window);
            release(value == ir::ValueId::None ? first : std::exchange(m_lastBeforeWindow[indexOf(value)], first));
        }
    }

    void release(EventId id) {
        if (id != EventId::None) {
            m_bytes -= std::exchange(m_entries[indexOf(id)], nullptr)->bytes;
        }
    }

    std::shared_ptr<const TracedKernel> m_kernel;
    Dim3 m_program;
    std::uint64_t m_budget;
    EventId m_wanted;
    std::vector<EventId> m_lastBeforeWindow;
    std::vector<std::unique_ptr<Entry>> m_entries;
    std::size_t m_window = 0;
    std::uint64_t m_bytes = 0;
    std::uint64_t m_bytesSinceWanted = 0;
};

/// Lists the events, and works out from their order which iterations and calls they lie in.
class ProgramTrace::Recorder : public interpreter::Observer {
public:
    explicit Recorder(ProgramTrace& trace) : m_trace(trace), m_module(trace.module()), m_calls(m_module) {}

    void onValue(const Moment& moment, ir::ValueId value, Tile& tile) override {
        if (moment.program == m_trace.m_program) {
            m_trace.m_byValue[indexOf(value)].push_back(add(moment, m_module[value].op, value));
            m_trace.m_kept->onValue(moment, value, tile);
        }
    }

    void onAccess(const Moment& moment, const interpreter::Access& access) override {
        if (moment.program == m_trace.m_program) {
            m_trace.m_accesses.push_back(add(moment, access.op, ir::ValueId::None));
            m_trace.m_kept->onAccess(moment, access);
        }
    }

private:
    EventId add(const Moment& moment, ir::OpId op, ir::ValueId value) {
        if (m_trace.m_events.size() == kMostEvents) {
            fail("it takes more than {} steps", kMostEvents);
        }
        // Each partition of a warp-specialised program has a Moment of its own.
        ScopeId& scope = m_scopeOf[&moment];
        enterCall(scope, moment.call, 0);
        const bool isArgument = value != ir::ValueId::None && m_module[value].isArgument();
        leaveLoops(scope, op, isArgument);
        if (isArgument && m_module[value].index == 0 && m_module[value].block == m_module.body(op) && isLoop(op)) {
            const Scope previous = m_trace[scope];
            scope = previous.op == op ? open(op, previous.outer, previous.trip + 1) : open(op, scope, 0);
        }
        m_trace.m_events.push_back({.value = value,
                                    .op = op,
                                    .call = moment.call,
                                    .iteration = static_cast<std::int32_t>(moment.iteration.value_or(-1)),
                                    .scope = scope,
                                    .isInDoubt = moment.doubt != interpreter::Mark::None});
        return static_cast<EventId>(m_trace.m_events.size() - 1);
    }

    bool isLoop(ir::OpId op) const {
        return isBetween(m_trace.kernel().kindOf(op), triton::Op::For, triton::Op::While);
    }

    ScopeId open(ir::OpId op, ScopeId outer, std::int32_t trip) {
        m_trace.m_scopes.push_back({op, outer, trip, static_cast<EventId>(m_trace.m_events.size())});
        return static_cast<ScopeId>(m_trace.m_scopes.size() - 1);
    }

    void leaveLoops(ScopeId& scope, ir::OpId op, bool isArgument) const {
        while (m_trace[scope].trip >= 0 && !m_module.isInside(op, m_trace[scope].op) &&
               (!isArgument || op != m_trace[scope].op)) {
            scope = m_trace[scope].outer;
        }
    }

    /// The innermost call around the scope, or the kernel.
    ScopeId callAround(ScopeId scope) const {
        while (m_trace[scope].trip >= 0) {
            scope = m_trace[scope].outer;
        }
        return scope;
    }

    void enterCall(ScopeId& scope, ir::OpId call, std::uint32_t depth) {
        const ir::OpId caller = call == ir::OpId::None ? call : m_module.functionOf(call);
        for (ScopeId inner = scope;; inner = m_trace[callAround(inner)].outer) {
            const ir::OpId current = m_trace[callAround(inner)].op;
            if (current == call) {
                scope = inner;
                return;
            }
            if (caller == (current == ir::OpId::None ? m_trace.kernel().code().function : m_calls.calleeOf(current))) {
                scope = inner;
                break;
            }
            if (current == ir::OpId::None) {
                // The caller has had no event yet, so any call of it must do.
                const std::vector<ir::OpId> calls = m_calls.callsOf(caller);
                enterCall(scope, calls.empty() || depth > ir::kDeepestNesting ? current : calls.front(), depth + 1);
                break;
            }
        }
        leaveLoops(scope, call, false);
        scope = open(call, scope, -1);
    }

    ProgramTrace& m_trace;
    const ir::Module& m_module;
    triton::Calls m_calls;
    std::unordered_map<const Moment*, ScopeId> m_scopeOf;
};

ProgramTrace::ProgramTrace(std::shared_ptr<const TracedKernel> kernel, const analysis::RecordedCall& call,
                           const Dim3& program, const Progress& progress, std::uint64_t budget)
    : m_kernel(std::move(kernel)), m_call(call), m_launch(m_kernel->code().bind(call, analysis::Stores::Made)),
      m_program(program), m_budget(budget), m_byValue(module().valueCount()),
      m_kept(std::make_shared<Kept>(*this, EventId::None)) {
    Recorder recorder(*this);
    m_stopped = run(recorder, progress);
}

std::string ProgramTrace::run(interpreter::Observer& observer, const Progress& progress) const {
    interpreter::Memory memory(m_launch.regions);
    interpreter::RunOptions options{.observer = &observer};
    if (!m_kernel->kernel().communicates()) {
        options.programs = {m_program};
    }
    return interpreter::run(m_kernel->kernel(), m_launch, memory, options, progress).stopped;
}

const ProgramTrace::Kept& ProgramTrace::keptFor(EventId id) const {
    if (!m_kept->find(id)) {
        m_kept = std::make_shared<Kept>(*this, id);
        if (const std::string stopped = run(*m_kept, {}); !m_kept->find(id)) {
            fail("the program could not be run again: {}", stopped);
        }
    }
    return *m_kept;
}

EventId ProgramTrace::latest(ir::ValueId value, EventId before) const {
    const std::span<const EventId> all = value == ir::ValueId::None ? std::span<const EventId>() : eventsOf(value);
    const auto next = std::ranges::lower_bound(all, before);
    return next == all.begin() ? EventId::None : *std::prev(next);
}

std::vector<ir::OpId> ProgramTrace::callsAround(EventId id) const {
    std::vector<ir::OpId> calls;
    for (ScopeId scope = (*this)[id].scope; scope != ScopeId::Kernel; scope = (*this)[scope].outer) {
        if ((*this)[scope].trip < 0) {
            calls.push_back((*this)[scope].op);
        }
    }
    return calls;
}

std::optional<SourcePlace> ProgramTrace::statementOf(EventId id) const {
    ir::OpId op = (*this)[id].op;
    for (ScopeId scope = (*this)[id].scope; !m_kernel->variables().statementOf(op) && scope != ScopeId::Kernel;
         scope = (*this)[scope].outer) {
        op = (*this)[scope].op;
    }
    return m_kernel->variables().statementOf(op);
}

Tile ProgramTrace::tileAt(EventId id) const {
    return keptFor(id).find(id)->tile;
}

Value ProgramTrace::cellAt(EventId id, std::size_t cell) const {
    const triton::Type& type = m_kernel->typeOf((*this)[id].value);
    if (!type.isTile() && !type.isWindow()) {
        return {};
    }
    return cellOf(keptFor(id).find(id)->tile, type.isWindow() ? tensor::ElementType::I64 : type.held(),
                  type.isWindow() ? tensor::Shape() : type.shape, type.isWindow() ? 0 : cell);
}

TracedAccess ProgramTrace::accessAt(EventId id) const {
    return *keptFor(id).find(id)->access;
}

Value cellOf(const Tile& tile, tensor::ElementType held, const tensor::Shape& shape, std::size_t cell) {
    const std::size_t cells = cell + 1;
    Value value{.state = stateOf(tile.marks.lanes<interpreter::Mark>(cells)[cell]), .type = held};
    // A loaded tile may have a window too, but it has values as well.
    const auto* const window = interpreter::heldBy<interpreter::Window>(tile);
    if (window && shape.empty()) {
        return {stateOf(window->base.mark), held, static_cast<double>(window->base.value), window->base.value};
    }
    interpreter::withHeldType(held, [&]<typename T>(T) {
        const T number = tile.form == Tile::Form::Dense ? tile.values.lanes<T>(cells)[cell]
                                                        : static_cast<T>(compactCell(tile, shape, cell));
        value.real = static_cast<double>(number);
        if constexpr (std::is_integral_v<T>) {
            value.integer = number;
        }
        value.error = tile.errors.lanes<interpreter::Real<T>>(cells)[cell];
    });
    return value;
}

} // namespace kdbg::explain
