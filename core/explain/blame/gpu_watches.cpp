#include "core/explain/blame/gpu_watches.h"

#include "core/base/error.h"
#include "core/instrument/readings.h"
#include "core/interpreter/values/conversions.h"
#include "core/replay/watched.h"
#include "core/tensor/cells.h"

#include <algorithm>

namespace kdbg::explain {
namespace {

/// A watch changes the code around it, and may hide the fault. So each variant watches a few ops, and a group that
/// hides it is split for the next round.
constexpr std::size_t kVariantsInFirstRound = 12;
constexpr int kMostWatchRounds = 3;
constexpr std::uint64_t kBytesOfWatches = std::uint64_t{16} << 20;

using WatchGroup = std::vector<ir::ValueId>;

class WatchSearch {
public:
    WatchSearch(const Judge& judge, const PlacedTrace& ttgir) : m_judge(judge), m_ttgir(ttgir), m_trace(ttgir.trace()) {
        for (const Event& event : m_trace.events()) {
            if (isWatchable(event) && &event == &m_trace[m_trace.eventsOf(event.value).front()]) {
                m_unseen.push_back(event.value);
            }
        }
    }

    WatchedOps search() && {
        WatchGroup pending = m_unseen;
        for (int round = 0; round < kMostWatchRounds && !pending.empty(); ++round) {
            pending = watchInGroups(pending, kVariantsInFirstRound << round);
            std::erase_if(pending, [&](ir::ValueId value) { return !comesFirst(value); });
        }
        return {m_firstWrong, static_cast<std::size_t>(
                                  std::ranges::count_if(m_unseen, [&](ir::ValueId it) { return comesFirst(it); }))};
    }

private:
    /// A replay's buffers lie elsewhere, so addresses cannot be compared.
    bool isWatchable(const Event& event) const {
        return !event.isAccess() && m_ttgir.isComputed(event.value) && m_ttgir.module()[event.value].index == 0 &&
               m_trace.kernel().typeOf(event.value).kind == triton::Type::Kind::Numbers &&
               m_trace.kernel().kindOf(event.op) != triton::Op::PointerToInteger;
    }

    bool comesFirst(ir::ValueId value) const { return m_trace.eventsOf(value).front() < m_firstWrongEvent; }

    /// Returns the values that are worth another round.
    WatchGroup watchInGroups(const WatchGroup& values, std::size_t variants) {
        const std::size_t size = (values.size() + variants - 1) / variants;
        replay::Job job = m_judge.job();
        job.variants.clear();
        std::vector<std::pair<WatchGroup, instrument::Layout>> groups;
        WatchGroup again;
        for (std::size_t first = 0; first < values.size(); first += size) {
            const auto part = std::span(values).subspan(first, std::min(size, values.size() - first));
            WatchGroup group(part.begin(), part.end());
            if (std::optional<replay::InstrumentedVariant> edit = variantWatching(group)) {
                job.variants.push_back(std::move(edit->variant));
                groups.emplace_back(std::move(group), std::move(edit->layout));
            } else {
                std::ranges::copy(group, std::back_inserter(again));
            }
        }
        replay::Options options = m_judge.options();
        options.runs = 0;
        const replay::Result result = groups.empty() ? replay::Result() : run(job, options, m_judge.progress());
        for (std::size_t number = 0; number < groups.size(); ++number) {
            if (!read(groups[number].second, result.variants[number])) {
                std::ranges::copy(groups[number].first, std::back_inserter(again));
            }
        }
        return size > 1 ? again : WatchGroup();
    }

    std::optional<replay::InstrumentedVariant> variantWatching(const WatchGroup& group) const {
        instrument::Request request{.programs = {m_trace.program()}, .bufferBytes = kBytesOfWatches};
        for (const ir::ValueId value : group) {
            if (const auto spec = instrument::watchSpecOf(m_ttgir.module(), m_ttgir.module()[value].op)) {
                request.watches.push_back(*spec);
            }
        }
        try {
            return replay::instrumentedVariant(m_judge.job(), request);
        } catch (const Error&) {
            return std::nullopt;
        }
    }

    /// False if the run says nothing, because it failed or the fault did not strike.
    bool read(const instrument::Layout& layout, const replay::VariantResult& variant) {
        if (!variant.error.empty() || m_judge.ofGpuRun(variant).outcome != Trial::Outcome::Wrong) {
            return false;
        }
        for (const tensor::Tensor& reading : instrument::decode(layout, variant.records).tensors) {
            const ir::ValueId value = m_ttgir.module().results(m_ttgir.module().find(*reading.origin.op)).front();
            std::erase(m_unseen, value);
            compare(value, reading);
        }
        return true;
    }

    /// In a pipelined loop a reading may come from another trip, or from a copy of the op before the loop.
    void compare(ir::ValueId value, const tensor::Tensor& reading) {
        const tensor::Cells cells(reading);
        const interpreter::Tile tile = interpreter::decoded(m_trace.kernel().typeOf(value).held(),
                                                            cells.unpacked(0, cells.count()).data(), cells.count());
        const auto iteration = static_cast<std::int32_t>(reading.origin.iteration.value_or(-1));
        if (m_ttgir.findAlike(*m_ttgir.placeOf(value), tile, iteration) != EventId::None) {
            return;
        }
        const EventId event = std::ranges::min(m_trace.eventsOf(value), {},
                                               [&](EventId it) { return std::abs(m_trace[it].iteration - iteration); });
        if (event < m_firstWrongEvent) {
            m_firstWrongEvent = event;
            m_firstWrong = m_ttgir.describe(event, tile);
            m_firstWrong->evidence = WrongOp::Evidence::Watched;
        }
    }

    const Judge& m_judge;
    const PlacedTrace& m_ttgir;
    const ProgramTrace& m_trace;
    /// In the order in which they first run.
    WatchGroup m_unseen;
    EventId m_firstWrongEvent = EventId::None;
    std::optional<WrongOp> m_firstWrong;
};

} // namespace

WatchedOps watchForWrongOp(const Judge& judge, const PlacedTrace& ttgir) {
    return WatchSearch(judge, ttgir).search();
}

} // namespace kdbg::explain
