#pragma once

#include "collectors/cupti/calls/comparisons.h"
#include "collectors/cupti/calls/foreign_work.h"
#include "collectors/cupti/calls/keeper.h"

namespace kdbg::cupti {

/// What the collector knows of a launch that the driver is about to get.
struct LaunchState {
    const char* symbol = nullptr;
    std::uint32_t function = 0;
    /// Changes whenever a function's handle may be reused.
    std::uint32_t epoch = 0;
    bool isRecorded = false;
    bool isTrial = false;
    /// It goes into a graph.
    bool isCaptured = false;
    /// Some stream is being captured, during which kdbg copies nothing.
    bool isAnyCaptured = false;
};

/// Records the arguments of Triton launches for `kdbg check` and `kdbg profile`, and for `check` their data too. It
/// never waits for the device while the target runs. docs/check-recording.md says what is kept.
class CallRecorder {
public:
    /// What the hook should add to an announcement.
    enum class Wish : std::uint8_t { Nothing, Source, SourceAndVariables };

    CallRecorder(Recorder& recorder, Devices& devices, bool isChecking)
        : m_recorder(recorder), m_devices(devices), m_isChecking(isChecking) {}

    /// The Python hook announces this thread's next launch of a kernel. It holds Python's lock meanwhile.
    Wish announce(const char* announcement, bool isTrial, bool isAnyCaptured);
    static void addContext(const spool::Fields& fields);

    /// For every launch, Triton's or not. Returns its call, or 0.
    std::uint32_t beforeLaunch(const LaunchCall& call, const LaunchState& state);
    /// With CUDA_LAUNCH_BLOCKING, a launch that faults is not accepted either.
    void afterLaunch(bool isAccepted, bool hasFaulted);
    void noteTransfer(Transfer transfer, const void* parameters) { m_foreign.noteTransfer(transfer, parameters); }
    Storages& storages() { return m_storages; }

    /// The program has compared two tensors. Returns whether a failure would be of interest.
    bool noteComparison();
    Comparisons& comparisons() { return m_comparisons; }
    /// This process has loaded pytest.
    static void expectTests();
    /// The pytest id of the test that is running, or null. Needs Python's lock.
    std::shared_ptr<const std::string> currentTest();
    std::uint32_t lastCorrelation() const { return m_lastCorrelation; }

    /// Stores what has arrived from the device. Returns whether more is on its way.
    bool update();
    void noteFault();
    void contextEnding(CUcontext context);
    /// Gives the last copies a moment to arrive.
    void finish();

private:
    struct ThreadCalls;

    static constexpr std::int64_t kRecentNanosecondsOfComparison = 30'000'000;
    static constexpr std::int64_t kRecentNanosecondsOfTest = 150'000'000;

    static ThreadCalls& threadCalls();
    void identify(ThreadCalls& thread, bool isCaptured);
    std::uint32_t recordCall(ThreadCalls& thread, const LaunchCall& call, const LaunchState& state);
    void beforeTrial(ThreadCalls& thread, const LaunchCall& call);
    /// Returns the flags of the launch.
    std::uint32_t copyBefore(ThreadCalls& thread, const LaunchCall& call);
    bool prepareWhole(CopiedLaunch& launch, const ThreadCalls& thread, CopiedLaunch::Aim aim);
    void prepareIndices(CopiedLaunch& launch, const ThreadCalls& thread);
    bool maySearch(const ThreadCalls& thread);
    /// Null where data cannot be copied.
    std::shared_ptr<Copier> copierOf(CUcontext context);
    template <typename Work>
    void harmlessly(const Work& work);

    Recorder& m_recorder;
    Devices& m_devices;
    const bool m_isChecking;
    Storages m_storages{m_recorder};
    ForeignWork m_foreign{m_recorder, m_storages};
    CallTable m_calls{m_recorder};
    Rations m_rations{m_recorder.control};
    Keeper m_keeper{m_recorder, m_calls, m_rations};
    Comparisons m_comparisons{m_recorder, m_storages, m_keeper};

    TimeAllowance m_timeForSearches{200'000'000, 12};
    TimeAllowance m_timeForIndices{100'000'000, 4};
    /// Filled only by a new test or a comparison, so that a steady loop soon pays nothing.
    std::atomic<std::int64_t> m_timeForRecent = kRecentNanosecondsOfComparison;

    std::mutex m_mutex;
    std::map<CUcontext, std::shared_ptr<Copier>> m_copiers;
    std::shared_ptr<const std::string> m_test;
    std::atomic<std::uint32_t> m_lastCorrelation = 0;
    std::atomic<bool> m_hasFaulted = false;
};

} // namespace kdbg::cupti
