#pragma once

#include "collectors/cupti/devices.h"
#include "collectors/cupti/functions.h"
#include "collectors/cupti/launch_call.h"

namespace kdbg::cupti {

/// Decides which launches get a snapshot or a NaN check, and carries them out. It keeps its state per thread.
/// A failure is flagged on the launch and never reaches the target.
class Inspector {
public:
    Inspector(Recorder& recorder, Devices& devices) : m_recorder(recorder), m_devices(devices) {}

    /// The Python hook brackets each Triton launch and each PyTorch op with what it knows of their arguments.
    /// Operations nest, and a launch belongs to the innermost.
    void beginOperation(std::string_view description) const;
    void endOperation(std::string_view results, bool mayWait);

    bool seeksNans() const;
    /// Nothing may wait for the GPU while a graph is being captured; `mayWait` is false then.
    void beforeLaunch(const LaunchCall& call, const Function& function, bool takesSnapshot, bool mayWait);
    void afterLaunch(const LaunchCall& call, bool ran);
    /// An autotune trial is not checked, but a NaN that it leaves behind must not look stale to the real launch. So the
    /// arguments are copied once, before the first trial of a kernel, which autotuners run to warm up and do not time.
    void beforeTrial(const LaunchCall& call, const Function& function, bool mayWait);

private:
    void beginSnapshot(const LaunchCall& call, const Function& function, bool mayWait);
    void beginNanCheck(const LaunchCall& call, const Function& function, bool mayWait);

    Recorder& m_recorder;
    Devices& m_devices;
};

} // namespace kdbg::cupti
