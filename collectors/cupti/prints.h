#pragma once

#include "collectors/cupti/functions.h"
#include "collectors/cupti/launch_call.h"

#include <atomic>

namespace kdbg::cupti {

/// Makes room for what kernels print, and brackets each launch's lines with markers for the relay.
class Prints {
public:
    explicit Prints(Recorder& recorder) : m_recorder(recorder) {}

    /// The buffer is large, so a context gets it only once it is about to print. After that it is too late.
    void enlargeBuffer(CUcontext context);
    void forget(CUcontext context);
    /// From now on a graph may print, on any stream and at any time.
    void expectPrintingGraphs() { m_graphsPrint = true; }
    /// `function` is null for a graph.
    bool needsRoom(const Function* function) const;

    /// False for a kernel that does not print, or whose first launches have shown that it does not.
    bool isWorthWaitingFor(Function& function);
    /// Whether lines can be tied to this launch. If so, end() must follow it.
    bool begin(const LaunchCall& call, bool mayWaitForContext);
    void end(const LaunchCall& call, const Function& function);

private:
    /// The first launches of a kernel that may be silent.
    struct Probation {
        std::size_t launches = 0;
        /// Those that the relay has not reported as silent.
        std::vector<std::uint32_t> unconfirmed;
    };

    Recorder& m_recorder;
    std::atomic<bool> m_graphsPrint = false;
    std::atomic<bool> m_hasStoppedWaiting = false;
    std::mutex m_mutex;
    std::set<CUcontext> m_enlarged;
    std::map<const Function*, Probation> m_probations;
};

} // namespace kdbg::cupti
