#pragma once

#include "collectors/cupti/functions.h"
#include "collectors/cupti/launch_call.h"

#include <memory>

namespace kdbg::cupti {

/// Samples where a launch's warps are, and why they wait, while nothing else runs in its context.
class Sampler {
public:
    explicit Sampler(Recorder& recorder);
    ~Sampler();

    /// Whether sampling has begun, in which case end() must follow the launch. A refusal is explained once.
    bool begin(const LaunchCall& call);
    void end(const LaunchCall& call, const Function& function);
    void contextEnding(CUcontext context);
    void disableAll();
    /// Leaves the context's counters to the program's own profiler, for good.
    void giveWay(CUcontext context);

private:
    class Unit;

    Recorder& m_recorder;
    /// Held from begin() to end(), since a context has one set of counters.
    std::recursive_mutex m_turn;
    std::mutex m_mutex;
    /// Null where sampling was refused.
    std::map<CUcontext, std::shared_ptr<Unit>> m_units;
    std::shared_ptr<Unit> m_active;
};

} // namespace kdbg::cupti
