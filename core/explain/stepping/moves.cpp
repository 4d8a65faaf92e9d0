#include "core/explain/stepping/moves.h"

#include <algorithm>

namespace kdbg::explain::stepping {
namespace {

/// The nearest stop beyond `from` that passes the test.
template <typename Test>
std::optional<StopId> nearestStop(const Outline& outline, StopId from, bool isForward, const Test& test) {
    for (StopId at = from; isForward ? ++at < outline.stops.size() : at-- > 0;) {
        if (test(outline.stops[at])) {
            return at;
        }
    }
    return std::nullopt;
}

StopId steppedIntoLoop(const Outline& outline, StopId from, bool isForward) {
    const Stop& own = outline.stops[from];
    const StopId edge = isForward ? endOfLine(outline, from) : startOfLine(outline, from);
    // A loop over tl.static_range is unrolled, and only shows as lines that come again.
    const auto found = nearestStop(outline, edge, isForward, [&](const Stop& it) {
        return it.endsLine && it.loop == ir::OpId::None && it.call == own.call && it.line == own.line;
    });
    const auto inLoop = [](const Stop& it) { return it.endsLine && it.loop != ir::OpId::None; };
    return found ? *found : nearestStop(outline, from, isForward, inLoop).value_or(from);
}

StopId steppedByIteration(const Outline& outline, StopId from, bool isForward) {
    const Stop& own = outline.stops[from];
    if (own.loop == ir::OpId::None) {
        return steppedIntoLoop(outline, from, isForward);
    }
    const auto entry = nearestStop(outline, from, isForward,
                                   [&](const Stop& it) { return it.loop == own.loop && it.trip != own.trip; });
    if (!entry) {
        const StopId end = isForward ? outline.stops.size() - 1 : 0;
        const auto isInside = [&](const Stop& it) { return it.trip == own.trip; };
        const StopId edge =
            isInside(outline.stops[end]) ? end : nearestStop(outline, end, !isForward, isInside).value_or(from);
        return stepped(outline, edge, Stride::Line, isForward);
    }
    const ScopeId trip = outline.stops[*entry].trip;
    const auto isSame = [&](const Stop& it) { return it.trip == trip && it.site == own.site && it.line == own.line; };
    const auto same = isSame(outline.stops[*entry]) ? entry : nearestStop(outline, *entry, isForward, [&](auto& it) {
        return isSame(it) || (it.loop == own.loop && it.trip != trip);
    });
    return same && isSame(outline.stops[*same]) ? *same : endOfLine(outline, *entry);
}

} // namespace

StopId startOfLine(const Outline& outline, StopId stop) {
    const auto before = nearestStop(outline, stop, false, [](const Stop& it) { return it.endsLine; });
    return before ? *before + 1 : 0;
}

StopId endOfLine(const Outline& outline, StopId stop) {
    return outline.stops[stop].endsLine ? stop : stepped(outline, stop, Stride::Line, true);
}

StopId stepped(const Outline& outline, StopId from, Stride stride, bool isForward) {
    if (stride == Stride::Iteration) {
        return steppedByIteration(outline, from, isForward);
    }
    return nearestStop(outline, from, isForward, [&](const Stop& it) { return stride == Stride::Op || it.endsLine; })
        .value_or(from);
}

std::optional<StopId> nextOnLine(const Outline& outline, StopId from, const SourcePlace& line) {
    // A statement may go on over several lines, and a call of a function need have no op of its own.
    std::vector<bool> isThere;
    isThere.reserve(outline.sites.size());
    for (const Site& site : outline.sites) {
        isThere.push_back(std::ranges::any_of(
            site.frames, [&](const ir::Frame& it) { return it.line == line.line && it.file == line.file; }));
    }
    const auto isOwn = [&](const Stop& it) {
        return it.endsLine && it.line == line.line && outline.calls[it.call].file == line.file;
    };
    const bool hasOwn = std::ranges::any_of(outline.stops, isOwn);
    const StopId start = endOfLine(outline, from);
    for (StopId count = 1; count <= outline.stops.size(); ++count) {
        const StopId at = (start + count) % outline.stops.size();
        const Stop& stop = outline.stops[at];
        if (hasOwn ? isOwn(stop) : stop.site != Stop::kNoSite && isThere[stop.site]) {
            return endOfLine(outline, at);
        }
    }
    return std::nullopt;
}

StopId stopAfter(const Outline& outline, EventId event) {
    const auto stop = std::ranges::lower_bound(outline.stops, event, {}, &Stop::last);
    const auto at = static_cast<StopId>(stop - outline.stops.begin());
    // A loop's results have no stop: the variables hold them when its last iteration ends.
    const bool isInside = stop != outline.stops.end() && stop->first <= event;
    return isInside ? at : std::max<StopId>(at, 1) - 1;
}

StopId sameStopIn(const Outline& other, const Outline& outline, StopId stop) {
    const Stop& own = outline.stops[stop];
    const auto opOf = [](const Outline& in, const Stop& it) {
        return it.site == Stop::kNoSite ? ir::OpId::None : in.sites[it.site].op;
    };
    const auto distanceOf = [&](const Stop& it) {
        const bool isOnLine = it.line == own.line && other.calls[it.call].file == outline.calls[own.call].file;
        return std::tuple(!isOnLine, !isOnLine || opOf(other, it) != opOf(outline, own),
                          isOnLine ? std::abs(it.iteration - own.iteration) : 0);
    };
    return static_cast<StopId>(std::ranges::min_element(other.stops, {}, distanceOf) - other.stops.begin());
}

} // namespace kdbg::explain::stepping
