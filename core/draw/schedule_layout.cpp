#include "core/draw/schedule_layout.h"

#include "core/triton/ops.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <set>
#include <tuple>

namespace kdbg::draw {
namespace {

using schedule::Event;
using schedule::EventKind;
using schedule::Phase;
using Cell = ScheduleLayout::Cell;
using Row = ScheduleLayout::Row;

/// With more copies or dots than this in one lane, they share a row.
constexpr std::size_t kMostOwnRows = 4;
constexpr int kMostTracks = 8;

// In columns.
constexpr double kCommitWidth = 0.4;
constexpr double kIndexWidth = 0.4;
constexpr double kFurtherOpWidth = 0.12;
/// Room for the name of the prologue or the epilogue.
constexpr double kLeastPhaseWidth = 4.6;

bool holds(const Row& row, ir::OpId op) {
    return std::ranges::find(row.ops, op) != row.ops.end();
}

class Builder {
public:
    Builder(const ir::Module& module, const schedule::Loop& loop, const schedule::Chart& chart, bool showIndex)
        : m_module(module), m_loop(loop), m_chart(chart), m_showIndex(showIndex), m_rowOf(chart.events.size()) {
        for (const schedule::SlotInterval& interval : chart.slots) {
            m_bufferOf.emplace(chart.events[interval.event].op, interval.buffer);
        }
        for (const schedule::Span& span : chart.spans) {
            m_retireOf.emplace(span.issue, span.retire);
        }
    }

    ScheduleLayout build() && {
        makeSteadyRows();
        placeOtherPhases();
        labelRows();
        makeCells();
        makeColumns();
        assignTracks();
        makePeriods();
        widenPhases();
        sortRows();
        return std::move(m_layout);
    }

private:
    bool isFolded(const Event& event) const {
        const bool isDetail = event.kind == EventKind::Index || event.kind == EventKind::Release;
        return isDetail && !m_showIndex && !isPrint(m_module, event.op);
    }

    bool suits(const Row& row, const Event& event) const {
        return row.lane == event.lane && row.kind == event.kind && row.prints == isPrint(m_module, event.op);
    }

    std::size_t addRow(const Event& event, std::optional<int> stage) {
        m_layout.rows.push_back(
            {event.lane, event.kind, isPrint(m_module, event.op), stage, labelOf(m_module, event.op, event.kind)});
        return m_layout.rows.size() - 1;
    }

    void makeSteadyRows() {
        std::map<std::pair<std::uint32_t, EventKind>, std::set<ir::OpId>> peers;
        for (const Event& event : m_chart.events) {
            if (event.phase == Phase::Steady) {
                peers[{event.lane, event.kind}].insert(event.op);
            }
        }
        std::map<std::tuple<std::uint32_t, EventKind, bool, std::optional<int>, ir::OpId>, std::size_t> rows;
        for (std::size_t index = 0; index < m_chart.events.size(); ++index) {
            const Event& event = m_chart.events[index];
            if (event.phase != Phase::Steady || isFolded(event)) {
                continue;
            }
            const schedule::BodyOp* body = bodyOpOf(m_module, m_loop, event.op);
            const auto stage = body ? std::optional(body->stage) : std::nullopt;
            const bool standsAlone = (event.kind == EventKind::Copy || event.kind == EventKind::Dot) &&
                                     peers[{event.lane, event.kind}].size() <= kMostOwnRows;
            const auto [found, isNew] = rows.try_emplace(
                {event.lane, event.kind, isPrint(m_module, event.op), stage, standsAlone ? event.op : ir::OpId::None});
            if (isNew) {
                found->second = addRow(event, stage);
            }
            m_rowOf[index] = found->second;
            if (Row& row = m_layout.rows[found->second]; !holds(row, event.op)) {
                row.ops.push_back(event.op);
            }
        }
    }

    /// The pipeliner clones ops into the prologue and the epilogue; a clone keeps its buffer and its location.
    int likeness(const Row& row, ir::OpId op) const {
        const auto buffer = m_bufferOf.find(op);
        int best = 0;
        for (const ir::OpId other : row.ops) {
            const auto otherBuffer = m_bufferOf.find(other);
            const bool sameBuffer =
                buffer != m_bufferOf.end() && otherBuffer != m_bufferOf.end() && buffer->second == otherBuffer->second;
            best = std::max(best, (sameBuffer ? 2 : 0) + (m_module[op].location == m_module[other].location ? 1 : 0));
        }
        return best;
    }

    void placeOtherPhases() {
        std::map<std::pair<std::size_t, std::optional<int>>, int> uses;
        for (std::size_t index = 0; index < m_chart.events.size(); ++index) {
            const Event& event = m_chart.events[index];
            if (event.phase == Phase::Steady || isFolded(event)) {
                continue;
            }
            std::pair bestFit(-1, 0);
            for (std::size_t row = 0; row < m_layout.rows.size(); ++row) {
                if (!suits(m_layout.rows[row], event)) {
                    continue;
                }
                const std::pair fit(likeness(m_layout.rows[row], event.op), -uses[{row, event.iteration}]);
                if (fit > bestFit) {
                    bestFit = fit;
                    m_rowOf[index] = row;
                }
            }
            if (!m_rowOf[index]) {
                m_rowOf[index] = addRow(event, std::nullopt);
            }
            ++uses[{*m_rowOf[index], event.iteration}];
        }
    }

    void labelRows() {
        for (Row& row : m_layout.rows) {
            if (row.ops.size() > 1 && !row.prints) {
                row.label += fmt::format(" ×{}", row.ops.size());
            }
            const schedule::BodyOp* body = row.ops.size() == 1 ? m_loop.find(row.ops.front()) : nullptr;
            if (!body) {
                continue;
            }
            const auto isPeer = [&](const schedule::BodyOp& other) { return other.kind == body->kind; };
            if (body->count) {
                row.label += fmt::format(" ≤{}", *body->count);
            } else if (row.kind == EventKind::Copy && !body->buffer.empty()) {
                row.label += " to " + body->buffer;
            } else if ((row.kind == EventKind::Copy || row.kind == EventKind::Dot) &&
                       std::ranges::count_if(m_loop.body, isPeer) > 1) {
                row.label += fmt::format(" {}", std::count_if(m_loop.body.data(), body + 1, isPeer));
            }
        }
    }

    bool continues(const Cell& cell, std::uint32_t index) const {
        const Event& last = m_chart.events[cell.events.back()];
        const Event& event = m_chart.events[index];
        const auto span = m_retireOf.find(index);
        const bool sameBar = span == m_retireOf.end() ? !cell.barEnd : cell.barEnd && cell.retire == span->second;
        const std::uint32_t nextStep = last.step + (event.kind == EventKind::Index ? 0 : 1);
        return cell.row == *m_rowOf[index] && !m_layout.rows[cell.row].prints && sameBar && event.step == nextStep &&
               std::tie(last.iteration, last.phase, last.trip, last.masked) ==
                   std::tie(event.iteration, event.phase, event.trip, event.masked);
    }

    void makeCells() {
        m_layout.cellOf.resize(m_chart.events.size());
        std::map<std::size_t, std::size_t> latestOfRow;
        for (std::uint32_t index = 0; index < m_chart.events.size(); ++index) {
            if (!m_rowOf[index]) {
                continue;
            }
            const auto [latest, isFirst] = latestOfRow.try_emplace(*m_rowOf[index]);
            if (isFirst || !continues(m_layout.cells[latest->second], index)) {
                latest->second = m_layout.cells.size();
                Cell& cell = m_layout.cells.emplace_back(Cell{*m_rowOf[index]});
                if (const auto span = m_retireOf.find(index); span != m_retireOf.end()) {
                    cell.barEnd = 0;
                    cell.retire = span->second;
                }
            }
            m_layout.cells[latest->second].events.push_back(index);
            m_layout.cellOf[index] = latest->second;
        }
    }

    double widthOf(const Cell& cell) const {
        const Row& row = m_layout.rows[cell.row];
        if (row.kind == EventKind::Index) {
            return row.prints ? 1 : kIndexWidth * static_cast<double>(cell.events.size());
        }
        return row.kind == EventKind::Commit ? kCommitWidth : 1;
    }

    /// A step's index arithmetic comes first, and then its one op.
    void makeColumns() {
        const std::size_t steps = m_chart.steps + std::size_t{1};
        std::vector<double> indexWidth(steps);
        std::vector<double> opWidth(steps);
        for (const Cell& cell : m_layout.cells) {
            const bool isIndex = m_layout.rows[cell.row].kind == EventKind::Index;
            for (const std::uint32_t event : cell.events) {
                double& width = (isIndex ? indexWidth : opWidth)[stepOf(event)];
                width = std::max(width, event == cell.events.front() ? widthOf(cell) : kFurtherOpWidth);
            }
        }
        double column = 0;
        for (std::size_t step = 0; step < steps; ++step) {
            m_layout.columnOf.push_back(column + indexWidth[step]);
            column += indexWidth[step] + opWidth[step];
        }
        for (Cell& cell : m_layout.cells) {
            const std::size_t last = stepOf(cell.events.back());
            if (m_layout.rows[cell.row].kind == EventKind::Index) {
                cell.end = m_layout.columnOf[last];
                cell.begin = cell.end - widthOf(cell);
            } else {
                cell.begin = m_layout.columnOf[stepOf(cell.events.front())];
                cell.end = m_layout.columnOf[last] + opWidth[last];
            }
            if (cell.barEnd) {
                cell.barEnd = cell.retire ? m_layout.columnOf[stepOf(*cell.retire)] + 0.5 : m_layout.columns();
            }
        }
    }

    std::size_t stepOf(std::uint32_t event) const { return std::min(m_chart.events[event].step, m_chart.steps); }

    void assignTracks() {
        std::vector<std::vector<double>> busyUntil(m_layout.rows.size());
        for (Cell& cell : m_layout.cells) {
            std::vector<double>& tracks = busyUntil[cell.row];
            auto track = std::ranges::min_element(tracks);
            if (tracks.empty() || (*track > cell.begin + 0.01 && tracks.size() < kMostTracks)) {
                track = tracks.insert(tracks.end(), 0);
            }
            *track = std::max(cell.end, cell.barEnd.value_or(0));
            cell.track = static_cast<int>(track - tracks.begin());
            m_layout.rows[cell.row].tracks = static_cast<int>(tracks.size());
        }
    }

    void makePeriods() {
        if (m_loop.form == schedule::Form::WarpSpecialised) {
            const auto dot = std::ranges::find(m_chart.events, EventKind::Dot, &Event::kind);
            m_layout.periodLane = dot == m_chart.events.end() ? 0 : dot->lane;
        }
        auto& periods = m_layout.periods;
        for (const Cell& cell : m_layout.cells) {
            const Event& event = m_chart.events[cell.events.front()];
            if (event.lane != m_layout.periodLane.value_or(event.lane)) {
                continue;
            }
            if (periods.empty()) {
                if (event.phase == Phase::Steady && cell.begin > 0) {
                    periods.push_back({Phase::Prologue, std::nullopt, false, 0, cell.begin});
                }
                periods.push_back({event.phase, event.trip, false, periods.empty() ? 0 : cell.begin});
            } else if (periods.back().phase != event.phase || periods.back().trip != event.trip) {
                const bool gap = event.trip && periods.back().trip && *event.trip > *periods.back().trip + 1;
                periods.back().end = cell.begin;
                periods.push_back({event.phase, event.trip, gap, cell.begin});
            }
        }
        if (!periods.empty()) {
            periods.back().end = m_layout.columns();
        }
    }

    void widenPhases() {
        auto& periods = m_layout.periods;
        const auto lackOf = [](const ScheduleLayout::Period& period) {
            return period.phase == Phase::Steady ? 0 : std::max(0.0, kLeastPhaseWidth - (period.end - period.begin));
        };
        if (periods.size() < 2) {
            return;
        }
        const double shift = lackOf(periods.front());
        for (double& column : m_layout.columnOf) {
            column += shift;
        }
        m_layout.columnOf.back() += lackOf(periods.back());
        for (Cell& cell : m_layout.cells) {
            cell.begin += shift;
            cell.end += shift;
            cell.barEnd = cell.barEnd ? std::optional(*cell.barEnd + shift) : std::nullopt;
        }
        for (ScheduleLayout::Period& period : periods) {
            period.begin += shift;
            period.end += shift;
        }
        periods.front().begin = 0;
        periods.back().end = m_layout.columns();
    }

    void sortRows() {
        std::vector<std::size_t> order(m_layout.rows.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, {}, [&](std::size_t index) {
            const Row& row = m_layout.rows[index];
            return std::tuple(row.lane, row.kind == EventKind::Index && !row.prints, !row.stage, row.stage,
                              row.kind == EventKind::Commit);
        });
        std::vector<Row> sorted;
        std::vector<std::size_t> placeOf(order.size());
        for (const std::size_t index : order) {
            placeOf[index] = sorted.size();
            sorted.push_back(std::move(m_layout.rows[index]));
        }
        m_layout.rows = std::move(sorted);
        for (Cell& cell : m_layout.cells) {
            cell.row = placeOf[cell.row];
        }
    }

    const ir::Module& m_module;
    const schedule::Loop& m_loop;
    const schedule::Chart& m_chart;
    bool m_showIndex;
    std::map<ir::OpId, std::uint32_t> m_bufferOf;
    std::map<std::uint32_t, std::optional<std::uint32_t>> m_retireOf;
    std::vector<std::optional<std::size_t>> m_rowOf;
    ScheduleLayout m_layout;
};

} // namespace

ScheduleLayout layOut(const ir::Module& module, const schedule::Loop& loop, const schedule::Chart& chart,
                      bool showIndex) {
    return Builder(module, loop, chart, showIndex).build();
}

const schedule::BodyOp* bodyOpOf(const ir::Module& module, const schedule::Loop& loop, ir::OpId op) {
    for (; op != ir::OpId::None; op = module[op].parent) {
        if (const schedule::BodyOp* body = loop.find(op)) {
            return body;
        }
    }
    return nullptr;
}

std::string labelOf(const ir::Module& module, ir::OpId op, EventKind kind) {
    return isPrint(module, op) ? "print" : labelOf(kind);
}

std::string labelOf(EventKind kind) {
    switch (kind) {
    case EventKind::Compute: return "compute";
    case EventKind::Index: return "index ops";
    case EventKind::SharedRead: return "buffer read";
    case EventKind::SharedWrite: return "buffer write";
    default: return std::string(schedule::wordsFor(kind));
    }
}

bool isPrint(const ir::Module& module, ir::OpId op) {
    return triton::roleOf(module, op) == triton::Role::Print;
}

bool isWait(EventKind kind) {
    return kind == EventKind::CopyWait || kind == EventKind::DotWait || kind == EventKind::BarrierWait ||
           kind == EventKind::StoreWait;
}

} // namespace kdbg::draw
