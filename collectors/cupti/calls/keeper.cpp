#include "collectors/cupti/calls/keeper.h"

#include "collectors/cupti/calls/cells.h"
#include "collectors/cupti/calls/storages.h"

#include <algorithm>
#include <ranges>

namespace kdbg::cupti {
namespace {

constexpr std::size_t kMostRecentLaunches = 128;
/// Far more launches than the driver's queue holds.
constexpr std::size_t kRememberedLaunches = 1 << 13;
constexpr int kMostNanLaunchesOfVariant = 2;
/// After so many searches that found only old NaNs, ever more are skipped, up to 2^kLongestSkip.
constexpr std::uint32_t kFreeVainSearches = 8;
constexpr std::uint32_t kLongestSkip = 8;

bool isIndexParameter(const KernelParameter& parameter) {
    return parameter.isIndex();
}

bool isReadParameter(const KernelParameter& parameter) {
    return parameter.isRead;
}

Contents contentsOf(const std::unique_ptr<HostCopy>& copy, const Description& launch) {
    return copy ? copy->contents(launch.values.size()) : Contents(launch.values.size());
}

bool hasBeforeArrived(const CopiedLaunch& launch) {
    return (!launch.before || launch.before->isWhole()) &&
           std::ranges::all_of(launch.trials,
                               [](const TrialCopies& it) { return it.first->isWhole() && it.last->isWhole(); });
}

/// What a copy from after the launch shows of the time before it.
Contents unchangedPartOf(const Description& launch, Contents after) {
    for (std::size_t at = 0; at < after.size(); ++at) {
        after[at] = launch.mayChange(launch.values[at]) ? std::nullopt : after[at];
    }
    return after;
}

void backOff(AlikeLaunches& alike) {
    if (++alike.vainSearches > kFreeVainSearches) {
        alike.searchesToSkip = 1U << std::min(alike.vainSearches - kFreeVainSearches, kLongestSkip);
    }
}

} // namespace

void Keeper::add(std::shared_ptr<CopiedLaunch> launch) {
    const std::scoped_lock lock(m_mutex);
    m_pending.push_back(std::move(launch));
}

std::uint64_t Keeper::remember(const RememberedLaunch& launch) {
    const std::scoped_lock lock(m_mutex);
    m_remembered.resize(kRememberedLaunches);
    RememberedLaunch& place = m_remembered[++m_tickets % kRememberedLaunches] = launch;
    return place.ticket = m_tickets;
}

void Keeper::dropAllRecent() {
    const std::scoped_lock lock(m_mutex);
    m_recent.clear();
}

bool Keeper::dropOldestRecent() {
    const std::scoped_lock lock(m_mutex);
    if (m_recent.empty()) {
        return false;
    }
    m_recent.pop_front();
    return true;
}

bool Keeper::update(std::span<const std::shared_ptr<Copier>> copiers) {
    const std::scoped_lock turn(m_turn);
    std::unique_lock lock(m_mutex);
    const std::vector<std::shared_ptr<CopiedLaunch>> pending = m_pending;
    lock.unlock();

    // A launch's search for NaNs runs before its last copy, so its report is read before the launch is let go.
    std::vector<std::shared_ptr<CopiedLaunch>> arrived;
    for (const std::shared_ptr<CopiedLaunch>& launch : pending) {
        if (!launch->isBeforeTaken && hasBeforeArrived(*launch)) {
            takeBefore(*launch);
        }
        if (launch->isBeforeTaken && (!launch->after || launch->after->isWhole())) {
            arrived.push_back(launch);
        }
    }
    for (const std::shared_ptr<Copier>& copier : copiers) {
        const auto read = [this](std::uint64_t ticket, const char* data) { return takeReport(ticket, data); };
        if (copier->takeReports(read) && m_nanLaunches.empty()) {
            m_recorder.warn(spool::kNanUnchecked,
                            "Launches left NaNs in their outputs faster than kdbg could examine them. Those that it "
                            "examined had not made their NaNs, but one of the others may have.");
        }
    }
    std::ranges::for_each(arrived, [this](const auto& launch) { takeAfter(launch); });

    std::ranges::sort(arrived);
    lock.lock();
    std::erase_if(m_pending, [&](const auto& launch) { return std::ranges::binary_search(arrived, launch); });
    return !m_pending.empty();
}

void Keeper::takeBefore(CopiedLaunch& launch) {
    launch.isBeforeTaken = true;
    compareWithTrials(launch);
    const Description& description = launch.description;
    const Contents before = contentsOf(launch.before, description);
    if (launch.aim == CopiedLaunch::Aim::Snapshot) {
        const std::uint64_t inputs = keyOfCells(description, before, isReadParameter);
        if (launch.call != 0 || inputs != launch.alike->inputs) {
            launch.alike->inputs = inputs;
            launch.isBeforeStored = store(description, launch.call, before, {}, true);
            if (!launch.isBeforeStored) {
                m_calls.use(description.correlation, 0, spool::DataOverBudget);
            }
        }
    }
    if (description.signature->hasIndices && launch.before) {
        takeIndices(launch, before);
    }
}

void Keeper::takeIndices(CopiedLaunch& launch, const Contents& before) {
    const Description& description = launch.description;
    const std::uint64_t key = keyOfCells(description, before, isIndexParameter);
    auto& known = launch.alike->callsByIndices;
    if (const auto same = known.find(key); same != known.end() && launch.call == 0) {
        m_calls.use(description.correlation, same->second);
        return;
    }
    Contents indices(before.size());
    std::uint64_t bytes = 0;
    for (std::size_t at = 0; at < before.size(); ++at) {
        if (before[at] && description.parameter(at).isIndex()) {
            indices[at] = before[at];
            bytes += before[at]->size();
        }
    }
    if (launch.isBeforeStored || ((launch.call != 0 || m_rations.allowsFurtherIndices(bytes)) &&
                                  store(description, launch.call, indices, {}, false))) {
        known.try_emplace(key, launch.call);
    } else {
        m_calls.use(description.correlation, 0, spool::DataOverBudget);
    }
}

void Keeper::compareWithTrials(const CopiedLaunch& launch) {
    const Description& description = launch.description;
    for (const auto& [value, first, last] : launch.trials) {
        const std::string_view start = *first->contents(1)[0];
        if (cellsDiffer(description, value, start, *last->contents(1)[0])) {
            spool::FieldWriter fields;
            fields.add("correlation", description.correlation)
                .add("position", description.parameter(value).position)
                .add("changed_by_trials", "");
            if (!cellsDiffer(description, value, start, std::string(start.size(), '\0'))) {
                fields.add("property.was_zero", "1");
            }
            m_recorder.spool.append(spool::RecordType::ArgumentFact, fields);
        }
    }
}

void Keeper::takeAfter(const std::shared_ptr<CopiedLaunch>& launch) {
    m_rations.release(std::exchange(launch->granted, 0));
    launch->trials.clear();
    if (launch->aim == CopiedLaunch::Aim::Rescue) {
        const Description& description = launch->description;
        const Contents after = contentsOf(launch->after, description);
        const bool isStored = store(description, launch->call, unchangedPartOf(description, after), after, true);
        m_calls.use(description.correlation, 0, isStored ? spool::BeforeLost : spool::DataOverBudget);
    } else if (launch->after && launch->isBeforeStored) {
        storeWhole(*launch);
    } else if (launch->after) {
        const std::scoped_lock lock(m_mutex);
        m_recent.push_back(launch);
        if (m_recent.size() > kMostRecentLaunches) {
            m_recent.pop_front();
        }
    }
}

bool Keeper::storeWhole(CopiedLaunch& launch) {
    const Description& description = launch.description;
    const bool isStored =
        store(description, launch.call, launch.isBeforeStored ? Contents() : contentsOf(launch.before, description),
              contentsOf(launch.after, description), !launch.isBeforeStored);
    m_calls.use(description.correlation, 0, isStored ? spool::Snapshotted : spool::DataOverBudget);
    if (isStored) {
        launch.isBeforeStored = true;
        launch.after.reset();
    }
    return isStored;
}

bool Keeper::store(const Description& launch, std::uint32_t& call, const Contents& before, const Contents& after,
                   bool withScalars) {
    TensorBatch batch(launch.correlation);
    for (std::size_t at = 0; at < before.size(); ++at) {
        if (before[at]) {
            const Value& value = launch.values[at];
            addOriginFields(value.madeBy, value.lastGivenTo,
                            batch.add(launch.argument(at), "before", std::string(*before[at])));
        } else if (withScalars && !launch.parameter(at).isPointer) {
            const Argument scalar = launch.argument(at);
            batch.add(scalar, "before", scalar.value);
        }
    }
    for (std::size_t at = 0; at < after.size(); ++at) {
        if (after[at]) {
            batch.add(launch.argument(at), "after", std::string(*after[at]));
        }
    }
    if (!batch.store(m_recorder)) {
        return false;
    }
    if (call == 0) {
        std::uint32_t& late = m_lateCalls[launch.correlation];
        call = late = late != 0 ? late : m_calls.add(launch);
        m_calls.use(launch.correlation, call);
    }
    if (!after.empty()) {
        m_finished.insert(launch.correlation);
    }
    return true;
}

std::shared_ptr<CopiedLaunch> Keeper::copiesOf(std::uint32_t correlation) {
    const auto isWanted = [correlation](const std::shared_ptr<CopiedLaunch>& launch) {
        return launch->description.correlation == correlation;
    };
    const std::scoped_lock lock(m_mutex);
    if (const auto pending = std::ranges::find_if(m_pending, isWanted); pending != m_pending.end()) {
        return *pending;
    }
    const auto recent = std::ranges::find_if(m_recent, isWanted);
    return recent == m_recent.end() ? nullptr : *recent;
}

bool Keeper::takeReport(std::uint64_t ticket, const char* data) {
    std::unique_lock lock(m_mutex);
    if (m_remembered.empty() || m_remembered[ticket % kRememberedLaunches].ticket != ticket) {
        return true;
    }
    RememberedLaunch launch = m_remembered[ticket % kRememberedLaunches];
    lock.unlock();

    const Description& description = launch.description;
    const std::shared_ptr<CopiedLaunch> copied = copiesOf(description.correlation);
    if (copied && (!copied->isBeforeTaken || (copied->after && !copied->after->isWhole()))) {
        return false;
    }
    if (copied && copied->after) {
        judgeNans(launch, contentsOf(copied->before, description), contentsOf(copied->after, description),
                  copied.get());
    } else if (data) {
        const Contents after = Copier::contentsOfReport(data, launch.tensors, description.values.size());
        judgeNans(launch, unchangedPartOf(description, after), after, nullptr);
    } else {
        backOff(*launch.alike);
        m_calls.use(description.correlation, 0, spool::DataOverBudget);
        if (m_nanLaunches.empty()) {
            m_recorder.warn(spool::kNanUnchecked,
                            description.signature->symbol +
                                " left NaNs in its output. Its tensors are larger than a quarter of --budget, so kdbg "
                                "could not tell whether it made them.");
        }
    }
    return true;
}

void Keeper::judgeNans(RememberedLaunch& launch, const Contents& before, const Contents& after, CopiedLaunch* whole) {
    const Description& description = launch.description;
    if (!wroteNewNan(description, before, after)) {
        backOff(*launch.alike);
        return;
    }
    std::uint32_t flags = spool::WroteNan;
    if (++m_nanLaunches[description.signature] > kMostNanLaunchesOfVariant) {
        backOff(*launch.alike);
    } else if (whole) {
        storeWhole(*whole);
    } else {
        flags |= store(description, launch.call, before, after, true) ? spool::BeforeLost : spool::DataOverBudget;
    }
    m_calls.use(description.correlation, 0, flags);
}

void Keeper::keepUnfinished() {
    const std::scoped_lock turn(m_turn);
    std::unique_lock lock(m_mutex);
    const std::vector<std::shared_ptr<CopiedLaunch>> pending = m_pending;
    lock.unlock();
    for (const std::shared_ptr<CopiedLaunch>& launch : pending) {
        if (launch->before && launch->aim != CopiedLaunch::Aim::Indices && launch->isBeforeTaken &&
            !launch->isBeforeStored) {
            const Description& description = launch->description;
            launch->isBeforeStored =
                store(description, launch->call, contentsOf(launch->before, description), {}, true);
        }
    }
}

std::vector<RememberedLaunch> Keeper::keepRecent(const std::shared_ptr<const std::string>& test) {
    const std::scoped_lock turn(m_turn);
    std::vector<RememberedLaunch> latest;
    std::unique_lock lock(m_mutex);
    for (std::uint64_t ticket = m_tickets; ticket > 0 && latest.size() < kMostRecentLaunches; --ticket) {
        latest.push_back(m_remembered[ticket % kRememberedLaunches]);
    }
    lock.unlock();

    std::vector<RememberedLaunch> others;
    for (RememberedLaunch& launch : latest) {
        const std::uint32_t correlation = launch.description.correlation;
        if (launch.description.test != test || m_finished.contains(correlation)) {
            continue;
        }
        const std::shared_ptr<CopiedLaunch> copied = copiesOf(correlation);
        if (!copied || !copied->after) {
            others.push_back(std::move(launch));
        } else if (copied->aim != CopiedLaunch::Aim::Rescue && copied->isBeforeTaken && copied->after->isWhole()) {
            storeWhole(*copied);
        }
    }
    return others;
}

} // namespace kdbg::cupti
