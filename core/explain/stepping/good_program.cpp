#include "core/explain/stepping/good_program.h"

#include "core/base/error.h"
#include "core/explain/against/event_pairing.h"
#include "core/explain/stepping/moves.h"

#include <algorithm>

namespace kdbg::explain::stepping {
namespace {

analysis::RecordedCall goodCallFor(const DebuggedProgram& own, const session::Session& good) {
    const std::map<LaunchId, LaunchId> launches = pairLaunches(own.session(), good);
    const auto pair = own.call().launch ? launches.find(*own.call().launch) : launches.end();
    const std::optional<analysis::RecordedCall> call =
        pair == launches.end() ? std::nullopt : callOfLaunch(good, analysis::recordedCalls(good), pair->second);
    if (!call) {
        fail("the good session has no snapshot of a launch that does the same work");
    }
    if (!std::ranges::equal(own.program(), call->grid, std::less())) {
        fail("the good session's grid has no such program");
    }
    return *call;
}

/// Masked lanes may point anywhere.
bool touchAlike(const Footprint& own, const Footprint& good) {
    const auto isAlike = [](const Footprint::Cell& a, const Footprint::Cell& b) {
        const bool isMasked = a.use == Footprint::Use::Masked;
        return isMasked == (b.use == Footprint::Use::Masked) && (isMasked || a.offset == b.offset);
    };
    return own.unknown > 0 || good.unknown > 0 || std::ranges::equal(own.cells, good.cells, isAlike);
}

} // namespace

GoodProgram::GoodProgram(std::shared_ptr<const DebuggedProgram> own, const session::SessionPtr& good,
                         const Progress& progress)
    : m_own(std::move(own)), m_good(good, goodCallFor(*m_own, *good), m_own->program(), nullptr, progress),
      m_pairing(std::make_unique<const EventPairing>(m_own->events(), m_good.events())) {
    if (!m_pairing->kernels().hasSameTiles()) {
        fail("the good session's tiles have other shapes, so only a cell's history can be compared");
    }
}

GoodProgram::~GoodProgram() = default;

EventId GoodProgram::counterpartOf(EventId event, StopId stop) const {
    const EventId named = m_pairing->counterpartOf(event);
    const EventId first = m_own->outline().stops[stop].first;
    const EventId access =
        first != EventId::None && m_own->events()[first].isAccess() ? m_pairing->counterpartOf(first) : EventId::None;
    if (named != EventId::None || access == EventId::None) {
        return named;
    }
    if (event == storedBy(m_own->events(), first)) {
        return storedBy(m_good.events(), access);
    }
    const Stop& load = m_good.outline().stops[stopAfter(m_good.outline(), access)];
    return load.last == access || event != m_own->outline().stops[stop].last ? EventId::None : load.last;
}

void GoodProgram::addContrasts(State& state) const {
    for (Variable& variable : state.variables) {
        // A statement that only this side has may still give the value that both sides store here.
        const EventId own = counterpartOf(variable.event, variable.assigned);
        if (const EventId event = own != EventId::None ? own : counterpartOf(variable.event, state.stop);
            event != EventId::None) {
            variable.contrast = contrastOf(*variable.contents, m_good.contentsOf(event));
        }
    }
}

bool GoodProgram::differsAt(StopId stop) const {
    const Stop& here = m_own->outline().stops[stop];
    const ProgramTrace& events = m_own->events();
    for (std::size_t number = indexOf(here.first); number <= indexOf(here.last); ++number) {
        auto event = static_cast<EventId>(number);
        const EventId access = events[event].isAccess() ? m_pairing->counterpartOf(event) : EventId::None;
        if (access != EventId::None && !touchAlike(*m_own->footprintOf(event), *m_good.footprintOf(access))) {
            return true;
        }
        event = events[event].isAccess() ? storedBy(events, event) : event;
        const EventId other = event == EventId::None ? event : counterpartOf(event, stop);
        if (other != EventId::None && contrastOf(*m_own->contentsOf(event), m_good.contentsOf(other)).differs()) {
            return true;
        }
    }
    return false;
}

std::optional<StopId> GoodProgram::findDifference(StopId from, const Progress& progress) const {
    const std::size_t count = m_own->outline().stops.size();
    for (StopId stop = from; stop < count; ++stop) {
        progress.report("Looking for a difference", static_cast<double>(stop) / static_cast<double>(count));
        if (differsAt(stop)) {
            return stop;
        }
    }
    return std::nullopt;
}

} // namespace kdbg::explain::stepping
