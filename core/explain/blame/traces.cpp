#include "core/explain/blame/traces.h"

#include "core/base/error.h"
#include "core/instrument/kernel_source.h"
#include "core/interpreter/values/cellwise.h"
#include "core/tensor/shape.h"

#include <algorithm>

namespace kdbg::explain {
namespace {

/// Error bounds are computed in floats, which round too.
constexpr double kBoundMargin = 1.01;
constexpr int kDigitsOfWrongOp = 7;

std::unique_ptr<const session::Session> sessionHolding(const SuspectProgram& suspect, ir::Stage stage,
                                                       const Bytes& code) {
    auto holder = std::make_unique<session::Session>();
    holder->sources = suspect.session.sources;
    const KernelId kernel = holder->add(suspect.session[suspect.call.kernel]);
    holder->add(session::Document{.stage = stage, .kernel = kernel, .content = makeBlob(code)});
    return holder;
}

std::shared_ptr<const TracedKernel> onlyKernelOf(const session::Session& holder) {
    std::shared_ptr<const TracedKernel> kernel = TracedKernel::read(holder, KernelId{});
    if (!kernel) {
        fail("its {} cannot be read", nameOf(holder.documents.front().stage));
    }
    return kernel;
}

std::optional<PlacedTrace::Place> placeIn(const TracedKernel& kernel, ir::ValueId value) {
    const triton::Type& type = kernel.typeOf(value);
    if (!type.isTile() || kernel.module()[value].isArgument()) {
        return std::nullopt;
    }
    const std::vector<ir::Frame> frames = kernel.module().frames(kernel.module()[value].op);
    const auto own = std::ranges::find_if_not(frames, instrument::isInTriton);
    if (own == frames.end()) {
        return std::nullopt;
    }
    return PlacedTrace::Place{own->file, own->line, own->column.value_or(0), type.kind, type.shape, type.element};
}

template <typename T>
std::optional<std::size_t> firstCellApart(const interpreter::Tile& first, const interpreter::Tile& second,
                                          const interpreter::Extent& extent) {
    const interpreter::CellReader<T> one(first, extent);
    const interpreter::CellReader<T> other(second, extent);
    // Some instructions flush subnormal numbers to zero.
    const double flushed = std::is_same_v<T, float> ? std::numeric_limits<float>::min() : 0;
    for (std::size_t cell = 0; cell < extent.cells; ++cell) {
        const double allowed = (one.errors[cell] + other.errors[cell]) * kBoundMargin + flushed;
        if (one.marks[cell] == interpreter::Mark::None && other.marks[cell] == interpreter::Mark::None &&
            interpreter::distanceBetween<T>(one.values[cell], other.values[cell]) > allowed) {
            return cell;
        }
    }
    return std::nullopt;
}

} // namespace

PlacedTrace::PlacedTrace(const SuspectProgram& suspect, ir::Stage stage, const Bytes& code)
    : m_holder(sessionHolding(suspect, stage, code)),
      m_trace(onlyKernelOf(*m_holder), suspect.call, suspect.program, suspect.progress) {
    for (std::uint32_t value = 0; value < module().valueCount(); ++value) {
        m_places.push_back(placeIn(m_trace.kernel(), ir::ValueId{value}));
        if (const std::span<const EventId> events = m_trace.eventsOf(ir::ValueId{value});
            m_places.back() && !events.empty()) {
            std::ranges::copy(events, std::back_inserter(m_events[*m_places.back()]));
        }
    }
    for (auto& [place, events] : m_events) {
        std::ranges::sort(events);
    }
    for (std::uint32_t value = 0; value < module().valueCount(); ++value) {
        m_isFinal.push_back(std::ranges::any_of(module().uses(ir::ValueId{value}), [&](const ir::Use& use) {
            return module().results(use.op).empty() || placeOf(module().results(use.op).front()) != m_places[value];
        }));
    }
}

std::span<const EventId> PlacedTrace::eventsAt(const Place& place) const {
    const auto found = m_events.find(place);
    return found == m_events.end() ? std::span<const EventId>() : found->second;
}

bool PlacedTrace::isComputed(ir::ValueId value) const {
    using enum triton::Op;
    const triton::Op kind = m_trace.kernel().kindOf(module().definingOp(value));
    constexpr std::array kPlain{Constant, Poison, MakeRange, Splat, Broadcast, ExpandDims, DotWait, WarpSpecialize};
    return placeOf(value) && !isStructuredControl(kind) && std::ranges::count(kPlain, kind) == 0;
}

std::optional<std::size_t> PlacedTrace::firstDifference(EventId event, const interpreter::Tile& other) const {
    const triton::Type& type = m_trace.kernel().typeOf(m_trace[event].value);
    return interpreter::withHeldType(type.held(), [&]<typename T>(T) {
        return firstCellApart<T>(m_trace.tileAt(event), other, interpreter::Extent(type.shape));
    });
}

EventId PlacedTrace::findAlike(const Place& place, const interpreter::Tile& tile, std::int32_t iteration,
                               bool mustBeFinal) const {
    const std::span<const EventId> events = eventsAt(place);
    const auto isAlike = [&](EventId event) {
        return (!mustBeFinal || isFinal(m_trace[event].value)) && !firstDifference(event, tile);
    };
    // Iterations only grow, but for the events of a pipeline's epilogue, so this is a guess at where to start.
    const auto likely = std::ranges::find_if(events, [&](EventId it) { return m_trace[it].iteration >= iteration; });
    if (const auto later = std::find_if(likely, events.end(), isAlike); later != events.end()) {
        return *later;
    }
    const auto earlier = std::find_if(std::make_reverse_iterator(likely), events.rend(), isAlike);
    return earlier == events.rend() ? EventId::None : *earlier;
}

WrongOp PlacedTrace::describe(EventId event, const interpreter::Tile& found) const {
    const Event& it = m_trace[event];
    const triton::Type& type = m_trace.kernel().typeOf(it.value);
    const std::size_t cell = firstDifference(event, found).value_or(0);
    return {.name = std::string(module().name(it.op)),
            .variable = m_trace.kernel().variables().nameOf(it.value),
            .source = m_trace.kernel().code().sourceOf(it.op),
            .op = module().refOf(it.op),
            .iteration = it.iteration < 0 ? std::nullopt : std::optional<std::int64_t>(it.iteration),
            .index = tensor::cellIndex(type.shape, cell),
            .computed = textOf(m_trace.cellAt(event, cell), kDigitsOfWrongOp),
            .found = textOf(cellOf(found, type.held(), type.shape, cell), kDigitsOfWrongOp)};
}

} // namespace kdbg::explain
