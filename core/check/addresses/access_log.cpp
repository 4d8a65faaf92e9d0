#include "core/check/addresses/access_log.h"

#include "core/base/units.h"
#include "core/check/run/access_cells.h"
#include "core/triton/attributes.h"

#include <fmt/format.h>

namespace kdbg::check {
namespace {

/// Of touches and events together: a few hundred megabytes.
constexpr std::uint64_t kMostLogged = 8'000'000;

} // namespace

AccessLog::AccessLog(const Subject& subject, bool communicates)
    : m_subject(subject), m_communicates(communicates), m_workers(Worker(*this)) {
    for (const TensorView& view : subject.views()) {
        m_isLogged.push_back(subject.mayChange(view) || view.argument().usesSinceAllocation ||
                             view.argument().isChangedByTrials);
    }
}

void AccessLog::Worker::onAccess(const interpreter::Moment& moment, const interpreter::Access& access) {
    const Subject& subject = m_log->m_subject;
    const TensorView* const view = subject.viewOf(access);
    if ((!isTransfer(access) && access.kind != interpreter::Access::Kind::Opaque) || access.mask.isAll(0) ||
        (view && !m_log->m_isLogged[view - subject.views().data()]) || m_log->m_count > kMostLogged) {
        return;
    }
    if (moment.doubt != interpreter::Mark::None) {
        m_log->m_doubts.add(access.op, {spotOf(moment, access.op), moment.doubt});
        return;
    }
    const Event& event = events.emplace_back(
        spotOf(moment, access.op), m_log->m_communicates ? ++m_log->m_time : ++m_time, &subject.accessOf(access.op));
    auto reach = std::ranges::find(m_reaches, event.access, &Reach::access);
    if (reach == m_reaches.end()) {
        reach = m_reaches.insert(reach, {event.access, {UINT64_MAX, 0}, event.time});
    }
    reach->last = event.time;

    // What strays outside its storage is another check's matter.
    const ByteRange bounds = view && access.addresses.origin != 0 ? view->storage() : ByteRange{0, UINT64_MAX};
    const std::size_t before = touches.size();
    const interpreter::Mark doubt = forEachRange(access, [&](const ByteRange& reached) {
        if (const ByteRange range = reached & bounds; !range.isEmpty()) {
            touches.push_back({range, &event});
            reach->hull = {std::min(reach->hull.begin, range.begin), std::max(reach->hull.end, range.end)};
        }
    });
    m_log->m_count.fetch_add(touches.size() - before + 1, std::memory_order_relaxed);
    if (doubt != interpreter::Mark::None) {
        m_log->m_doubts.add(access.op, {event.spot, doubt});
    }
}

void AccessLog::Worker::onProgramEnd(const interpreter::Moment& moment) {
    for (const Reach& store : m_reaches) {
        for (const Reach& other : m_reaches) {
            if (!store.access->writes || !store.hull.meets(other.hull) ||
                (&store == &other && store.first == store.last)) {
                continue;
            }
            rereads = rereads || (other.access->reads && other.last > store.first);
            if (!store.access->isAtomic) {
                auto& programs =
                    revisits.try_emplace({store.access->op, other.access->op}, moment.program, moment.program)
                        .first->second;
                programs.second = moment.program;
            }
        }
    }
    m_reaches.clear();
}

void AccessLog::finish() {
    Sightings<std::pair<ir::OpId, ir::OpId>, Doubt> revisits;
    for (Worker& worker : m_workers.all()) {
        m_touches.insert(m_touches.end(), worker.touches.begin(), worker.touches.end());
        worker.touches = std::vector<Touch>();
        m_rereads = m_rereads || worker.rereads;
        for (const auto& [ops, programs] : worker.revisits) {
            revisits.add(ops, {{.program = programs.first}});
            revisits.add(ops, {{.program = programs.second}});
        }
    }
    for (const auto& [ops, entry] : revisits.all()) {
        m_revisiting.insert({entry.first.spot.program, entry.last.spot.program});
    }
    std::ranges::sort(m_touches, {}, [](const Touch& touch) { return touch.range.begin; });
}

std::string AccessLog::gap(const interpreter::Kernel& kernel) const {
    if (m_count > kMostLogged) {
        return fmt::format("only the first {} separate pieces of memory were checked for races and missing stores",
                           formatCount(kMostLogged));
    }
    if (m_doubts.all().empty()) {
        return {};
    }
    const Doubt& doubt = m_doubts.all().begin()->second.first;
    return fmt::format("what {} reaches depends on {}", kernel.describe(doubt.spot.op),
                       m_subject.describe(kernel, doubt.mark));
}

template <typename Visit>
void AccessLog::forEachTouchIn(const ByteRange& within, const Visit& visit) const {
    for (const Touch& touch : m_touches) {
        if (touch.range.meets(within)) {
            visit(Touch{touch.range & within, touch.event});
        }
    }
}

ByteSet AccessLog::written(const ByteRange& within) const {
    ByteSet written;
    forEachTouchIn(within,
                   [&](const Touch& touch) { written.add(touch.event->access->writes ? touch.range : ByteRange()); });
    return written;
}

std::vector<Touch> AccessLog::readsOfOldValues(const TensorView& view) const {
    std::vector<Touch> touches;
    forEachTouchIn(view.span(), [&](const Touch& touch) { touches.push_back(touch); });
    // An exchange whose result is dropped is only a store.
    const auto reads = [&](const Touch& touch) {
        const triton::GlobalAccess& access = *touch.event->access;
        const auto results = m_subject.module.results(access.op);
        const bool onlyStores = access.isAtomic && !results.empty() && m_subject.module.uses(results[0]).empty() &&
                                triton::updateOf(m_subject.module, access.op) == triton::Update::Exchange;
        return access.reads && !onlyStores;
    };
    std::map<ir::OpId, bool> readers;
    const auto isRead = [&](const Touch& touch) {
        const auto [entry, isNew] = readers.try_emplace(touch.event->spot.op);
        return entry->second = isNew ? reads(touch) : entry->second;
    };
    if (std::ranges::none_of(touches, isRead)) {
        return {};
    }
    std::ranges::stable_sort(touches, [](const Touch& a, const Touch& b) {
        return a.event->spot.program == b.event->spot.program ? a.event->time < b.event->time
                                                              : a.event->spot.isBefore(b.event->spot);
    });
    ByteSet fresh;
    ByteSet readByProgram;
    for (std::size_t at = 0; at < touches.size(); ++at) {
        if (at > 0 && touches[at].event->spot.program != touches[at - 1].event->spot.program) {
            readByProgram = {};
        }
        if (isRead(touches[at])) {
            readByProgram.add(touches[at].range);
        } else {
            readByProgram.forEachGap(touches[at].range, [&](const ByteRange& gap) { fresh.add(gap); });
        }
    }
    std::vector<Touch> old;
    for (const Touch& touch : touches) {
        fresh.forEachGap(isRead(touch) ? touch.range : ByteRange(),
                         [&](const ByteRange& gap) { old.push_back({gap, touch.event}); });
    }
    return old;
}

} // namespace kdbg::check
