#include "collectors/cupti/calls/call_recorder.h"

#include "collectors/cupti/calls/trials.h"

#include <chrono>
#include <thread>

namespace kdbg::cupti {
namespace {

constexpr std::uint32_t kSnapshotsOfShape = 2;
/// Looking through the program's variables is slow, so it is done only for a shape's first calls.
constexpr std::uint32_t kCallsWithVariables = 4;
constexpr std::uint64_t kLargestRecentLaunch = 192 << 20;

// What a copy to the host is taken to cost.
constexpr std::uint64_t kCopyNanoseconds = 15'000;
constexpr std::uint64_t kCopiedBytesPerNanosecond = 20;
/// Below this, a copy or a search costs little more than its launch, and is never skipped.
constexpr std::uint64_t kNegligibleNanoseconds = 4000;

constexpr std::chrono::milliseconds kFinishStep(2);
constexpr int kMostFinishSteps = 1000;

std::atomic<bool> runsTests = false;

bool isAnyParameter(const KernelParameter& /*parameter*/) {
    return true;
}

/// pytest adds the phase, as in "test_a.py::test_b (call)".
std::string_view testInEnvironment() {
    const char* variable = std::getenv("PYTEST_CURRENT_TEST");
    const std::string_view test = variable ? variable : "";
    return test.substr(0, test.rfind(" ("));
}

std::uint64_t bytesWrittenBy(const Description& launch, const Selection& selection, bool onlyFloats) {
    std::uint64_t bytes = 0;
    for (const Selected& span : selection) {
        const KernelParameter& parameter = launch.parameter(span.value);
        bytes += parameter.isWritten && (parameter.nans || !onlyFloats) ? span.bytes : 0;
    }
    return bytes;
}

} // namespace

struct CallRecorder::ThreadCalls {
    /// Its ticket is not used.
    RememberedLaunch latest;
    Description& launch = latest.description;
    bool knowsTest = false;
    bool isAnnounced = false;
    /// Other work has come between the announcement and the launch.
    bool isOutdated = false;
    bool wantsNeighbours = false;
    std::vector<NamedSpan> variables;
    std::uint64_t geometry = 0;
    CallTable::Entry entry;
    Trials trials;

    // From before the launch until after it.
    bool isOpen = false;
    std::shared_ptr<Copier> copier;
    std::shared_ptr<CopiedLaunch> copied;
    bool isSearched = false;
};

CallRecorder::ThreadCalls& CallRecorder::threadCalls() {
    // Never freed, since a launch may come from a destructor after the thread's own objects have gone.
    static thread_local auto* const calls = new ThreadCalls;
    return *calls;
}

template <typename Work>
void CallRecorder::harmlessly(const Work& work) {
    try {
        work();
    } catch (const std::runtime_error& error) {
        if (const auto* refusal = dynamic_cast<const DriverError*>(&error); refusal && isFault(refusal->result)) {
            m_recorder.failedWait = refusal->result;
        } else {
            m_recorder.warn(spool::kSnapshotMissed,
                            std::string("The data of some launches could not be copied: ") + error.what() + '.');
        }
    }
}

std::shared_ptr<Copier> CallRecorder::copierOf(CUcontext context) {
    std::unique_lock lock(m_mutex);
    if (const auto [known, isNew] = m_copiers.try_emplace(context); !isNew) {
        return known->second;
    }
    // Made outside the lock, since the driver calls back meanwhile. If that fails it is not tried again.
    lock.unlock();
    auto copier = std::make_shared<Copier>(m_recorder, m_devices, context);
    lock.lock();
    return m_copiers[context] = copier;
}

void CallRecorder::expectTests() {
    runsTests = true;
}

std::shared_ptr<const std::string> CallRecorder::currentTest() {
    const std::string_view test = testInEnvironment();
    const std::scoped_lock lock(m_mutex);
    if (test != (m_test ? std::string_view(*m_test) : std::string_view())) {
        m_test = test.empty() ? nullptr : std::make_shared<const std::string>(test);
        m_timeForRecent = std::max(m_timeForRecent.load(), kRecentNanosecondsOfTest);
        m_keeper.dropAllRecent();
    }
    return m_test;
}

void CallRecorder::identify(ThreadCalls& thread, bool isCaptured) {
    Description& launch = thread.launch;
    const std::uint64_t shapes = launch.shapeKey();
    thread.geometry = launch.geometryKey(shapes);
    std::uint64_t key = thread.geometry;
    if (isCaptured) {
        // What its tensors hold now says nothing of what they will hold when the graph runs.
        std::ranges::for_each(launch.values, [](Value& value) { value.isFresh = false; });
        key = mixKey(key, UINT64_MAX);
    } else if (m_isChecking) {
        key = mixKey(key, m_storages.describe(launch));
        key = thread.trials.cameBefore(launch) ? mixKey(key, now()) : key;
    }
    thread.entry = m_calls.find(key, shapes);
    thread.isOutdated = false;
}

CallRecorder::Wish CallRecorder::announce(const char* announcement, bool isTrial, bool isAnyCaptured) {
    ThreadCalls& thread = threadCalls();
    thread.launch.read(announcement);
    thread.isAnnounced = true;
    thread.isOutdated = true;
    thread.wantsNeighbours = false;
    thread.variables.clear();
    if (isTrial) {
        return Wish::Nothing;
    }
    identify(thread, false);
    const auto [alike, shape] = thread.entry;
    if (!alike) {
        return Wish::Nothing;
    }
    // Looking through the environment takes longer than all the rest, and only pytest changes that variable.
    if (m_isChecking && (runsTests.load(std::memory_order_relaxed) || alike->first == 0 || !thread.knowsTest)) {
        thread.launch.test = currentTest();
        thread.knowsTest = true;
    }
    if (alike->first == 0) {
        thread.wantsNeighbours = m_isChecking;
        return m_isChecking && shape->calls < kCallsWithVariables ? Wish::SourceAndVariables : Wish::Source;
    }
    const bool mayBeKept = thread.launch.signature->hasIndices || m_timeForRecent.load(std::memory_order_relaxed) > 0;
    return isAnyCaptured || (m_isChecking && mayBeKept) ? Wish::Source : Wish::Nothing;
}

void CallRecorder::addContext(const spool::Fields& fields) {
    ThreadCalls& thread = threadCalls();
    thread.launch.source = std::make_shared<const std::string>(fields.text("source"));
    for (const auto& [name, value] : fields.all()) {
        if (name == "variable") {
            const spool::Fields variable(value);
            thread.variables.push_back({variable.text("name"), variable.number("address"), variable.number("bytes")});
        }
    }
}

std::uint32_t CallRecorder::beforeLaunch(const LaunchCall& call, const LaunchState& state) {
    ThreadCalls& thread = threadCalls();
    thread.isOpen = false;
    if (!thread.isAnnounced || !call.function || !state.symbol || thread.launch.signature->symbol != state.symbol) {
        thread.isOutdated = true;
        if (m_isChecking) {
            m_foreign.noteLaunch(call, state.symbol, state.epoch);
        }
        return 0;
    }
    thread.isAnnounced = false;
    if (state.isTrial) {
        if (m_isChecking && state.isRecorded && !state.isAnyCaptured && thread.trials.isNew(thread.launch)) {
            harmlessly([&] { beforeTrial(thread, call); });
        }
        return 0;
    }
    if (thread.isOutdated || state.isCaptured) {
        identify(thread, state.isCaptured);
    }
    if (!thread.entry.alike || (!state.isRecorded && !state.isCaptured)) {
        thread.trials.forget(thread.launch);
        m_storages.forgetAll();
        return 0;
    }
    return recordCall(thread, call, state);
}

void CallRecorder::beforeTrial(ThreadCalls& thread, const LaunchCall& call) {
    if (const std::shared_ptr<Copier> copier = copierOf(call.context)) {
        m_storages.describe(thread.launch);
        thread.trials.beforeFirstTrial(thread.launch, *copier, call.stream);
    }
}

std::uint32_t CallRecorder::recordCall(ThreadCalls& thread, const LaunchCall& call, const LaunchState& state) {
    Description& launch = thread.launch;
    AlikeLaunches& alike = *thread.entry.alike;
    launch.correlation = call.correlation;
    launch.function = state.function;
    launch.time = now();
    thread.latest.call = 0;
    if (alike.first == 0) {
        if (thread.wantsNeighbours) {
            launch.neighbours = m_storages.neighboursOf(launch, std::move(thread.variables));
        }
        alike.first = thread.latest.call = m_calls.add(launch, state.isCaptured ? "property.graph" : "");
        ++thread.entry.shape->calls;
    }
    if (m_isChecking) {
        m_storages.noteLaunch(launch, thread.geometry);
    }
    if (state.isCaptured) {
        return alike.first;
    }

    // Until its indices have arrived, nothing says that a launch is like any that was checked.
    std::uint32_t id = alike.first;
    if (m_isChecking && launch.signature->hasIndices && thread.latest.call == 0) {
        id = alike.withoutIndices != 0 ? alike.withoutIndices.load() : m_calls.add(launch, "without_indices");
        alike.withoutIndices = id;
    }
    std::uint32_t flags = m_isChecking && launch.signature->writesFloats ? spool::NanUnscanned : 0U;
    thread.isOpen = true;
    thread.latest.stream = call.stream;
    thread.isSearched = false;
    if (!state.isAnyCaptured && (m_isChecking || (thread.latest.call != 0 && launch.signature->hasIndices))) {
        harmlessly([&] { flags = copyBefore(thread, call); });
    }
    if (thread.trials.cameBefore(launch)) {
        thread.trials.forget(launch);
    }
    m_calls.use(call.correlation, id, flags);
    m_lastCorrelation.store(call.correlation, std::memory_order_relaxed);
    return id;
}

std::uint32_t CallRecorder::copyBefore(ThreadCalls& thread, const LaunchCall& call) {
    const Description& launch = thread.launch;
    thread.copier = copierOf(call.context);
    if (!thread.copier) {
        return spool::NanUnscanned;
    }
    thread.latest.tensors = thread.copier->select(launch, isAnyParameter);
    const bool wantsSnapshot = m_isChecking && thread.entry.shape->snapshots < kSnapshotsOfShape;
    const bool wantsRecent = m_isChecking && m_timeForRecent.load(std::memory_order_relaxed) > 0;
    const bool followsTrials = thread.trials.cameBefore(launch);
    std::uint32_t flags = 0;
    if (wantsSnapshot || wantsRecent || followsTrials || launch.signature->hasIndices) {
        const auto copied = std::make_shared<CopiedLaunch>(launch, thread.entry.alike, thread.latest.call);
        if (!wantsSnapshot || !prepareWhole(*copied, thread, CopiedLaunch::Aim::Snapshot)) {
            flags = wantsSnapshot && thread.latest.call != 0 ? spool::DataOverBudget : 0U;
            if (!wantsRecent || !prepareWhole(*copied, thread, CopiedLaunch::Aim::Recent)) {
                prepareIndices(*copied, thread);
            }
        }
        thread.copied = copied;
        if (copied->before) {
            thread.copier->start(*copied->before, call.stream);
        } else if (launch.signature->hasIndices) {
            flags = spool::DataOverBudget;
        }
        if (followsTrials) {
            copied->trials = thread.trials.beforeRealLaunch(launch, *thread.copier, call.stream);
        }
    }
    if (m_isChecking && launch.signature->writesFloats) {
        thread.isSearched = maySearch(thread);
        flags |= thread.isSearched ? spool::NanScanned : spool::NanUnscanned;
    }
    return flags;
}

bool CallRecorder::prepareWhole(CopiedLaunch& launch, const ThreadCalls& thread, CopiedLaunch::Aim aim) {
    const std::uint64_t bytes = totalBytes(thread.latest.tensors);
    const bool isSnapshot = aim == CopiedLaunch::Aim::Snapshot;
    std::uint64_t granted = 0;
    if (isSnapshot) {
        // What a launch only reads is stored once.
        granted = bytes + bytesWrittenBy(thread.launch, thread.latest.tensors, false);
        std::atomic<std::uint32_t>& taken = thread.entry.shape->snapshots;
        const bool isGranted = m_rations.grantSnapshot(thread.launch.signature->symbol, granted, taken == 0);
        taken += isGranted || thread.latest.call == 0 ? 1 : 0;
        if (!isGranted) {
            return false;
        }
    } else {
        // One that is too large is charged for too, or else a loop of such would look for its line for ever.
        const bool fits = bytes <= kLargestRecentLaunch;
        m_timeForRecent -=
            static_cast<std::int64_t>(2 * (kCopyNanoseconds + (fits ? bytes / kCopiedBytesPerNanosecond : 0)));
        if (!fits) {
            return false;
        }
    }
    const auto prepare = [&] {
        std::unique_ptr<HostCopy> copy;
        do {
            copy = thread.copier->prepare(thread.latest.tensors,
                                          isSnapshot ? Copier::Pool::ToStore : Copier::Pool::Recent);
        } while (!copy && !isSnapshot && m_keeper.dropOldestRecent());
        return copy;
    };
    std::unique_ptr<HostCopy> before = prepare();
    std::unique_ptr<HostCopy> after = before ? prepare() : nullptr;
    if (!after) {
        m_rations.release(granted);
        return false;
    }
    launch.aim = aim;
    launch.granted = granted;
    launch.before = std::move(before);
    launch.after = std::move(after);
    return true;
}

void CallRecorder::prepareIndices(CopiedLaunch& launch, const ThreadCalls& thread) {
    Selection indices = thread.latest.tensors;
    std::erase_if(indices, [&](const Selected& span) { return !thread.launch.parameter(span.value).isIndex(); });
    if (indices.empty()) {
        return;
    }
    const std::uint64_t bytes = totalBytes(indices);
    const std::uint64_t time = bytes / kCopiedBytesPerNanosecond;
    if (thread.latest.call != 0 ? m_rations.grantFirstIndices(bytes)
                                : time < kNegligibleNanoseconds || m_timeForIndices.take(time, thread.launch.time)) {
        launch.granted = thread.latest.call != 0 ? bytes : 0;
        launch.before = thread.copier->prepare(indices, Copier::Pool::ToStore);
    }
}

bool CallRecorder::maySearch(const ThreadCalls& thread) {
    std::atomic<std::uint32_t>& skips = thread.entry.alike->searchesToSkip;
    if (const std::uint32_t left = skips.load(std::memory_order_relaxed); left > 0) {
        skips.store(left - 1, std::memory_order_relaxed);
        return false;
    }
    const std::uint64_t bytes = bytesWrittenBy(thread.launch, thread.latest.tensors, true);
    const std::uint64_t time = thread.copier->nanosecondsToRead(bytes);
    return bytes > 0 && (time < kNegligibleNanoseconds || m_timeForSearches.take(time, thread.launch.time));
}

void CallRecorder::afterLaunch(bool isAccepted, bool hasFaulted) {
    ThreadCalls& thread = threadCalls();
    if (!std::exchange(thread.isOpen, false)) {
        return;
    }
    const std::shared_ptr<Copier> copier = std::exchange(thread.copier, nullptr);
    const std::shared_ptr<CopiedLaunch> copied = std::exchange(thread.copied, nullptr);
    if (!isAccepted && !hasFaulted) {
        m_calls.use(thread.launch.correlation, 0, spool::Refused);
        if (copied) {
            copied->after.reset();
        }
    }
    const HostCopy* after = copied ? copied->after.get() : nullptr;
    if (copied) {
        m_keeper.add(copied);
    }
    if (!isAccepted || !copier || !m_isChecking) {
        return;
    }
    thread.latest.alike = thread.entry.alike;
    thread.latest.copier = copier;
    const std::uint64_t ticket = m_keeper.remember(thread.latest);
    harmlessly([&] {
        if (thread.isSearched) {
            copier->search(thread.launch, thread.latest.tensors, after ? 0 : m_rations.mostForNan(), ticket,
                           thread.latest.stream);
        }
        if (after) {
            copier->start(*after, thread.latest.stream);
        }
    });
}

bool CallRecorder::noteComparison() {
    m_timeForRecent = std::max(m_timeForRecent.load(), kRecentNanosecondsOfComparison);
    return m_lastCorrelation != 0;
}

bool CallRecorder::update() {
    std::vector<std::shared_ptr<Copier>> copiers;
    std::unique_lock lock(m_mutex);
    for (const auto& [context, copier] : m_copiers) {
        if (copier) {
            copiers.push_back(copier);
        }
    }
    lock.unlock();
    return m_keeper.update(copiers);
}

void CallRecorder::noteFault() {
    m_hasFaulted = true;
    update();
    m_keeper.keepUnfinished();
}

void CallRecorder::contextEnding(CUcontext context) {
    finish();
    const std::scoped_lock lock(m_mutex);
    m_copiers.erase(context);
}

void CallRecorder::finish() {
    for (int step = 0; update() && !m_hasFaulted && step < kMostFinishSteps; ++step) {
        std::this_thread::sleep_for(kFinishStep);
    }
    m_keeper.keepUnfinished();
}

} // namespace kdbg::cupti
