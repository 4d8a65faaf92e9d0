#include "core/explain/against/trail.h"

#include <algorithm>

namespace kdbg::explain {
namespace {

constexpr std::size_t kMostSpots = 200'000;
/// An input that differs by less than this, and by far less than the value that it goes into, is not the reason.
constexpr double kFaintDistance = 1e-4;
constexpr double kFarLess = 50;

/// A depth-first search that backs out of differences which turn out to be rounding, or to come from outside.
class DifferenceSearch {
public:
    explicit DifferenceSearch(std::function<Trails(const Spot&)> trailsFrom) : m_trailsFrom(std::move(trailsFrom)) {}

    std::optional<Ending> run(Trails first) {
        m_path.push_back({{}, std::move(first)});
        while (!m_path.empty() && m_seen.size() < kMostSpots) {
            Frame& frame = m_path.back();
            if (frame.next < frame.trails.spots.size()) {
                enter(frame.trails.spots[frame.next++]);
            } else if (std::optional<Ending> ending = conclude()) {
                return ending;
            }
        }
        return m_outside;
    }

private:
    struct Frame {
        Spot spot;
        Trails trails;
        std::size_t next = 0;
        /// Something behind it differs for a reason that lies outside the kernels.
        bool isExplained = false;
    };

    void enter(const Spot& spot) {
        if (const auto [seen, isNew] = m_seen.try_emplace({spot.pair, spot.cell}); !isNew) {
            m_path.back().isExplained = m_path.back().isExplained || seen->second;
            return;
        }
        Frame frame{spot, m_trailsFrom(spot)};
        std::erase_if(frame.trails.spots, [&](const Spot& input) {
            return input.pair == spot.pair && input.distance < std::min(kFaintDistance, spot.distance / kFarLess);
        });
        m_path.push_back(std::move(frame));
    }

    Ending withPath(Ending ending) const {
        std::vector<Spot> spots;
        std::ranges::transform(std::span(m_path).subspan(1), std::back_inserter(spots), &Frame::spot);
        ending.spots.insert(ending.spots.begin(), spots.begin(), spots.end());
        return ending;
    }

    /// Whether the spot differs by far more than its inputs do, all of which have turned out to be rounding.
    static bool outgrowsItsInputs(const Frame& frame) {
        const Spot& spot = frame.spot;
        if (spot.pair->own->eventOf(spot.cell).isAccess() && !spot.pair->differInPlace(spot.cell, spot.goodCell) &&
            spot.pair->own->laneOf(spot.cell).kind == interpreter::Access::Kind::Load) {
            return false;
        }
        const std::vector<Spot>& inputs = frame.trails.spots;
        const double largest = inputs.empty() ? 0 : std::ranges::max(inputs, {}, &Spot::distance).distance;
        return spot.distance > largest * kFarLess || (spot.distance > largest * 4 && spot.pair->isEdited(spot.cell));
    }

    /// For the last frame, once none of its spots has led anywhere.
    std::optional<Ending> conclude() {
        Frame& frame = m_path.back();
        const std::optional<Ending>& ending = frame.trails.ending;
        if (ending && ending->isOutside) {
            m_outside = m_outside ? m_outside : withPath(*ending);
            frame.isExplained = true;
        } else if (ending && !frame.isExplained) {
            return withPath(*ending);
        } else if (!frame.isExplained && frame.spot.pair && outgrowsItsInputs(frame)) {
            const Spot& user = m_path[m_path.size() - 2].spot;
            return withPath(endingAt(frame.spot, user.pair ? &user : nullptr));
        }
        const bool isExplained = m_seen[{frame.spot.pair, frame.spot.cell}] = frame.isExplained;
        m_path.pop_back();
        if (!m_path.empty() && isExplained) {
            m_path.back().isExplained = true;
        }
        return std::nullopt;
    }

    std::function<Trails(const Spot&)> m_trailsFrom;
    /// The first frame has no spot.
    std::vector<Frame> m_path;
    /// With Frame::isExplained.
    std::map<std::pair<const ProgramPair*, Cell>, bool> m_seen;
    std::optional<Ending> m_outside;
};

} // namespace

std::optional<Ending> searchTrails(Trails first, std::function<Trails(const Spot&)> trailsFrom) {
    return DifferenceSearch(std::move(trailsFrom)).run(std::move(first));
}

} // namespace kdbg::explain
