#pragma once

#include "collectors/cupti/activities.h"
#include "collectors/cupti/call_roles.h"
#include "collectors/cupti/calls/call_recorder.h"
#include "collectors/cupti/devices.h"
#include "collectors/cupti/functions.h"
#include "collectors/cupti/graph_executables.h"
#include "collectors/cupti/inspector.h"
#include "collectors/cupti/prints.h"
#include "collectors/cupti/ranges.h"
#include "collectors/cupti/sampler.h"

namespace kdbg::cupti {

/// Follows one process through CUPTI's callbacks.
class Collector {
public:
    Collector(spool::Writer& spool, spool::Control& control, Cupti cupti);

    /// Starts the timing, at first and after suspend(). Throws std::runtime_error.
    void resume();
    /// Takes what CUPTI holds, before another profiler gets it.
    void suspend();

    void onDriverCall(CUpti_CallbackId id, const CUpti_CallbackData& data);
    void onResource(CUpti_CallbackId id, const CUpti_ResourceData& data);

    /// Follows the pause switch and the chosen ranges, and says whether launches are being recorded.
    bool isRecording();
    /// Launches from this thread are autotune trials until told otherwise.
    static void setAutotuning(bool autotuning);
    void beginOperation(std::string_view description) const { m_inspector.beginOperation(description); }
    void endOperation(std::string_view results);
    /// Null under a plain capture.
    CallRecorder* calls() { return m_calls.get(); }
    /// Whether any stream is being captured into a graph.
    bool isAnyCaptured() const { return m_openCaptures.load(std::memory_order_relaxed) != 0; }
    CallRecorder::Wish announce(const char* announcement);

    // For watches and probes, which the Python hook runs.
    /// A stream whose work is not recorded. Null while paused, in an autotune trial, or during a graph's capture.
    CUstream streamForInstruments(CUcontext context);
    /// This thread's next launch counts as one of `original`, whatever it runs, and gets these flags.
    static void standIn(CUfunction original, std::uint32_t flags);
    /// Ties fields to that launch. Returns false if the budget has no room for them.
    bool addReadings(std::string_view fields);

    /// Takes what CUPTI still holds, and says that the process ended well.
    void finish();

    Recorder& recorder() { return m_recorder; }
    Activities& activities() { return m_activities; }
    Sampler& sampler() { return m_sampler; }
    const CallRoles& roles() const { return m_roles; }

private:
    void onLaunchCall(CUpti_CallbackId id, const CUpti_CallbackData& data);
    void recordCall(const LaunchCall& call, const char* symbol, std::uint32_t plainFunction);
    void enterLaunch(LaunchCall call, const char* symbol);
    bool shouldRecord() const;
    void exitLaunch(bool ran);
    Functions::Found identify(CUfunction handle, const char* symbol);
    bool isCaptured(CUstream stream) const;
    bool countLaunch(Function& function) const;
    void writeIssue(const LaunchCall& call, std::uint32_t function, std::uint32_t flags);
    void beginPrinting();
    void onModuleCall(CUpti_CallbackId id, const CUpti_CallbackData& data);
    void onCaptureCall(CallRole role, const CUpti_CallbackData& data);
    void noteResult(const CUpti_CallbackData& data);
    void noteFailedWait();
    void noteFault(CUresult result, std::uint32_t settled);
    void onNodeCall(const NodeCall& call);
    void writeNode(std::uint64_t node, const Function* function, std::uint32_t call = 0);

    Recorder m_recorder;
    const CallRoles m_roles{m_recorder.cupti};
    Activities m_activities{m_recorder};
    Devices m_devices{m_recorder, m_activities};
    Functions m_functions{m_recorder};
    GraphExecutables m_graphs{m_recorder};
    Inspector m_inspector{m_recorder, m_devices};
    Prints m_prints{m_recorder};
    Sampler m_sampler{m_recorder};
    std::unique_ptr<CallRecorder> m_calls;
    const Ranges& m_ranges = Ranges::ofProcess();
    std::atomic<bool> m_hasFaulted = false;
    std::atomic<int> m_openCaptures = 0;
    /// Changes whenever the handle of a stream, a context or a function may be reused.
    std::atomic<std::uint32_t> m_handleEpoch = 1;
};

} // namespace kdbg::cupti
