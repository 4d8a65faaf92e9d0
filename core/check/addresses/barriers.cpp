#include "core/check/addresses/barriers.h"

#include "core/check/run/access_cells.h"
#include "core/check/run/experiment.h"
#include "core/ir/types.h"
#include "core/tensor/shape.h"
#include "core/triton/layout.h"

#include <fmt/format.h>

#include <unordered_map>

namespace kdbg::check {
namespace {

using triton::Layout;
using triton::Op;

constexpr std::size_t kMostFollowedCells = 1 << 22;

/// Whether warps hold different cells along the axis, and so must meet to combine them.
bool spansWarps(const Layout& layout, std::size_t axis) {
    return std::ranges::any_of(layout.steps(Layout::Level::Warp), [&](Layout::Cell step) {
        return axis >= layout.shape().size() || tensor::cellIndex(layout.shape(), step)[axis] != 0;
    });
}

/// Whether the compiler may put a barrier in the op, to pass cells between warps through shared memory.
bool mayHoldBarrier(const ir::Module& module, ir::OpId op) {
    const Op kind = triton::kindOf(module, op);
    const auto results = module.results(op);
    if (kind == Op::ConvertLayout || kind == Op::Reduce || kind == Op::Scan) {
        const std::optional<Layout> from = triton::layoutOf(module, module.operand(op, 0));
        if (from && kind != Op::ConvertLayout) {
            return spansWarps(*from, static_cast<std::size_t>(ir::integerAttribute(module, op, "axis").value_or(-1)));
        }
        const std::optional<Layout> to = from && !results.empty() ? triton::layoutOf(module, results[0]) : std::nullopt;
        return !to || !std::ranges::equal(from->steps(Layout::Level::Warp), to->steps(Layout::Level::Warp));
    }
    if (triton::roleOf(module, op) == triton::Role::Atomic) {
        return std::ranges::any_of(results, [&](ir::ValueId result) { return !module.uses(result).empty(); });
    }
    constexpr unsigned kMayMeet = triton::ReadsShared | triton::WritesShared | triton::Synchronises | triton::Opaque;
    return kind == Op::Gather || kind == Op::Histogram ||
           (kind != Op::Print && (triton::effectsOf(module, op) & kMayMeet) != 0);
}

/// The bits of a lane's or a warp's number along which the value has copies. A scalar has them along all.
unsigned copyBitsOf(const ir::Module& module, ir::ValueId value, Layout::Level level) {
    const std::optional<Layout> layout =
        triton::typeOf(module, value).shape.empty() ? std::nullopt : triton::layoutOf(module, value);
    unsigned bits = triton::typeOf(module, value).shape.empty() ? ~0U : 0;
    for (std::size_t bit = 0; layout && bit < layout->steps(level).size(); ++bit) {
        bits |= layout->steps(level)[bit] == 0 ? 1U << bit : 0;
    }
    return layout ? bits | ~(layout->count(level) - 1) : bits;
}

/// Several threads may load one cell. The copies only count if they steer a branch or a loop, or reach a store that
/// those threads make.
bool copiesAreUsed(const ir::Module& module, ir::ValueId loaded, unsigned copies, Layout::Level level) {
    std::vector pending{loaded};
    std::set seen{loaded};
    while (copies != 0 && !pending.empty()) {
        const ir::ValueId value = pending.back();
        pending.pop_back();
        for (const ir::Use& use : module.uses(value)) {
            std::vector<ir::ValueId> next = triton::outgoingValues(module, use);
            if (isBetween(triton::kindOf(module, use.op), Op::Call, Op::WarpPartitions) && next.empty()) {
                return true;
            }
            if ((triton::effectsOf(module, use.op) & triton::WritesGlobal) != 0 &&
                (copies & ~copyBitsOf(module, value, level)) != 0) {
                return true;
            }
            if (next.empty()) {
                next.assign(module.results(use.op).begin(), module.results(use.op).end());
            }
            std::ranges::copy_if(next, std::back_inserter(pending),
                                 [&](ir::ValueId it) { return seen.insert(it).second; });
        }
    }
    return false;
}

/// Which threads make an access, for each cell of its tile.
struct Threads {
    /// A thread's warp, shifted above its lane.
    static constexpr int kLaneBits = 8;

    std::vector<std::uint32_t> first;
    /// Threads of other warps, or of the same one, load each cell too, and go on to use it.
    bool hasWarpCopies = false;
    bool hasLaneCopies = false;
};

std::optional<Threads> threadsOf(const ir::Module& module, const triton::GlobalAccess& access) {
    const triton::Type type = triton::typeOf(module, access.address);
    const auto results = module.results(access.op);
    const std::optional<Layout> layout = type.shape.empty() ? std::nullopt : triton::layoutOf(module, access.address);
    if (type.kind != triton::Type::Kind::Pointers || (!layout && !type.shape.empty())) {
        return std::nullopt;
    }
    const auto spreads = [&](Layout::Level level, std::int64_t count) {
        const unsigned copies = copyBitsOf(module, access.address, level) & static_cast<unsigned>(count - 1);
        return !access.writes && !results.empty() && copiesAreUsed(module, results[0], copies, level);
    };
    Threads threads{{0},
                    spreads(Layout::Level::Warp, triton::warpsOf(module, module[access.op].block)),
                    spreads(Layout::Level::Lane, 32)};
    for (int bit = 0; bit < triton::indexBitsOf(type.shape); ++bit) {
        const Layout::Place place = layout->placeOf(1U << bit);
        for (std::size_t cell = 0; cell < std::size_t{1} << bit; ++cell) {
            threads.first.push_back(threads.first[cell] ^ (place.warp << Threads::kLaneBits | place.lane));
        }
    }
    return threads;
}

struct Meeting {
    Spot spot;
    Spot earlier;
    std::uint64_t address = 0;
    std::uint32_t thread = 0;
    std::uint32_t earlierThread = 0;
};

/// The earlier op, the later one, and whether their threads are in one warp.
using MeetingKey = std::tuple<ir::OpId, ir::OpId, bool>;

/// Follows one program from barrier to barrier.
class ThreadWatcher : public interpreter::Observer {
public:
    ThreadWatcher(const Subject& subject, const Dim3& program) : m_subject(subject), m_program(program) {}

    void onOp(const interpreter::Moment& moment, ir::OpId /*op*/) override {
        if (moment.program == m_program && !m_cells.empty()) {
            m_cells = {};
        }
    }

    void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override {
        const TensorView* const view = m_subject.viewOf(access);
        if (moment.program != m_program || moment.doubt != interpreter::Mark::None || !isTransfer(access) ||
            (view && !m_subject.mayChange(*view)) || m_followed > kMostFollowedCells) {
            return;
        }
        const triton::GlobalAccess& site = m_subject.accessOf(access.op);
        const auto [entry, isNew] = m_threads.try_emplace(access.op);
        entry->second = isNew ? threadsOf(m_subject.module, site) : std::move(entry->second);
        if (!entry->second || entry->second->first.size() != access.extent.cells) {
            return;
        }
        const Step& step = m_steps.emplace_back(spotOf(moment, access.op), &*entry->second);
        m_followed += access.extent.cells;
        AccessCells(access).forEach([&](std::size_t cell, std::uint64_t address) {
            const Visit now{&step, step.threads->first[cell]};
            Visits& visits = m_cells[address];
            meet(visits.store, now, address);
            if (site.isAtomic) {
                return;
            }
            if (site.writes) {
                meet(visits.load, now, address);
            }
            (site.writes ? visits.store : visits.load) = now;
        });
    }

    std::map<MeetingKey, std::pair<Meeting, ByteSet>> meetings;

private:
    struct Step {
        Spot spot;
        const Threads* threads = nullptr;
    };
    struct Visit {
        const Step* step = nullptr;
        std::uint32_t thread = 0;
    };
    struct Visits {
        Visit store;
        Visit load;
    };

    void meet(Visit earlier, Visit later, std::uint64_t address) {
        if (!earlier.step || earlier.step == later.step) {
            return;
        }
        for (Visit* visit : {&earlier, &later}) {
            const Threads& threads = *visit->step->threads;
            const bool isSameWarp = (earlier.thread ^ later.thread) >> Threads::kLaneBits == 0;
            if (isSameWarp && threads.hasWarpCopies) {
                visit->thread ^= 1U << Threads::kLaneBits;
            } else if (earlier.thread == later.thread && threads.hasLaneCopies) {
                visit->thread ^= 1U;
            }
        }
        if (earlier.thread != later.thread) {
            const MeetingKey key(earlier.step->spot.op, later.step->spot.op,
                                 (earlier.thread ^ later.thread) >> Threads::kLaneBits == 0);
            const Meeting meeting{later.step->spot, earlier.step->spot, address, later.thread, earlier.thread};
            meetings.try_emplace(key, meeting, ByteSet()).first->second.second.add({address, address + 1});
        }
    }

    const Subject& m_subject;
    Dim3 m_program;
    std::map<ir::OpId, std::optional<Threads>> m_threads;
    std::deque<Step> m_steps;
    std::unordered_map<std::uint64_t, Visits> m_cells;
    std::size_t m_followed = 0;
};

std::vector<ir::OpId> barriersOf(const Subject& subject) {
    // Where the machine code has none at all, no op holds one.
    const auto ptx = subject.session.documentOf(subject.call.kernel, ir::Stage::Ptx);
    const Bytes text = ptx ? subject.session[*ptx].content->readAll() : Bytes();
    const bool hasAny = !ptx || text.view().find("bar.sync") != std::string_view::npos ||
                        text.view().find("barrier.") != std::string_view::npos;
    std::vector<ir::OpId> barriers = subject.calls.reachableFrom(subject.code.function);
    std::erase_if(barriers, [&](ir::OpId op) {
        const Op kind = triton::kindOf(subject.module, op);
        return kind != Op::BlockBarrier &&
               (!hasAny || isBetween(kind, Op::Module, Op::WarpPartitions) || !mayHoldBarrier(subject.module, op));
    });
    return barriers;
}

/// Whether the order of the two can change what the program stores.
bool matters(const Subject& subject, const Meeting& meeting, const ByteSet& cells) {
    if (subject.accessOf(meeting.spot.op).isAtomic) {
        return true;
    }
    const bool isLaterLoad = !subject.accessOf(meeting.spot.op).writes;
    if (isLaterLoad || !subject.accessOf(meeting.earlier.op).writes) {
        const Spot& load = isLaterLoad ? meeting.spot : meeting.earlier;
        return triton::kindOf(subject.module, load.op) != Op::Load ||
               effectOfLoad(subject, load, cells, LoadTweak::another, LoadTweak::OwnStores::Replaced);
    }
    const StoredCells stored = Experiment(subject).storesOf(meeting.spot.program).value_or(StoredCells());
    return std::ranges::adjacent_find(stored, [&](const StoredCell& first, const StoredCell& second) {
               return first.address == second.address && cells.holds(first.address) && first.differsFrom(second);
           }) != stored.end();
}

Finding missingBarrier(const Subject& subject, const Meeting& meeting, bool isOneWarp) {
    const auto who = [&](std::uint32_t thread) {
        return isOneWarp ? fmt::format("lane {}", thread % (1U << Threads::kLaneBits))
                         : fmt::format("warp {}", thread >> Threads::kLaneBits);
    };
    const ir::OpId op = meeting.spot.op;
    const ir::OpId earlier = meeting.earlier.op;
    const std::string line = subject.lineText(earlier, op);
    Finding finding = subject.findingAt(
        FindingKind::MissingBarrier, meeting.spot,
        fmt::format("This {} can overtake the {} on {}. In program {}, {} {}s {}, which {} {}s there, and no barrier "
                    "lies between them.{}",
                    subject.accessText(op), subject.accessText(earlier), line, programText(meeting.spot.program),
                    who(meeting.thread), subject.accessOf(op).isAtomic ? "update" : subject.accessText(op),
                    subject.cellText(meeting.address), who(meeting.earlierThread), subject.accessText(earlier),
                    isOneWarp ? " The lanes of one warp run together in practice, but other settings can part them."
                              : ""),
        fmt::format("Call tl.debug_barrier() between {} and this one.", line));
    finding.severity = isOneWarp ? Severity::Advice : Severity::Error;
    subject.relate(finding, meeting.earlier);
    if (const TensorView* const view = subject.viewAt(meeting.address)) {
        subject.pointAt(finding, *view, meeting.address);
    }
    return finding;
}

} // namespace

std::vector<Finding> findMissingBarriers(const Subject& subject, const std::set<Dim3>& programs) {
    interpreter::Demand demand = subject.addressDemand();
    demand.visits = barriersOf(subject);
    const interpreter::Kernel kernel = subject.kernelFor(subject.closedOverMemory(std::move(demand)));
    std::vector<Finding> findings;
    std::set<std::pair<ir::OpId, ir::OpId>> reported;
    for (const Dim3& program : programs) {
        ThreadWatcher watcher(subject, program);
        subject.run(kernel, watcher, kernel.communicates() ? std::vector<Dim3>() : std::vector{program});
        for (const auto& [key, found] : watcher.meetings) {
            const auto [earlier, later, isOneWarp] = key;
            if (!reported.contains({earlier, later}) && matters(subject, found.first, found.second)) {
                reported.emplace(earlier, later);
                findings.push_back(missingBarrier(subject, found.first, isOneWarp));
            }
        }
    }
    return findings;
}

} // namespace kdbg::check
