#pragma once

#include "collectors/cupti/arguments.h"
#include "collectors/cupti/devices.h"
#include "collectors/cupti/nan_kernel.h"

namespace kdbg::cupti {

/// Looks for NaNs written by one operation: a Triton launch, or all the launches of one of a framework's ops.
///
/// Counts alone cannot tell a new NaN from a stale one in an uninitialised output. So the arguments are copied, on the
/// device, before the first launch, and afterwards a kernel compares the two sides cell by cell.
/// All of it throws std::runtime_error.
class NanCheck {
public:
    NanCheck(Recorder& recorder, Devices& devices, const LaunchCall& first, const std::vector<Argument>& arguments);
    NanCheck(const NanCheck&) = delete;
    NanCheck& operator=(const NanCheck&) = delete;
    ~NanCheck();

    /// Compares with the copies that `earlier` took of the same tensors, so that what was written in between counts
    /// too.
    void startFrom(std::unique_ptr<NanCheck> earlier);

    /// `results` are the tensors that the operation made. Reports the operation if it is the one sought.
    void finish(const std::string& operation, const std::vector<LaunchCall>& launches,
                const std::vector<Argument>& results);

private:
    struct Subject {
        Argument argument;
        /// Its copy from before the launch. 0 for a scalar or a result.
        CUdeviceptr copy = 0;
        NanCounts counts;
        /// What it is compared with, if not that copy.
        CUdeviceptr earlierCopy = 0;
    };

    void requireReadable(const Argument& argument) const;
    void count();
    bool storeTensors(std::uint32_t correlation) const;
    void report(const std::string& operation, const std::vector<LaunchCall>& launches, bool isFirst) const;

    Recorder& m_recorder;
    CUcontext m_context;
    std::shared_ptr<Workspace> m_workspace;
    Workspace::Buffer m_buffer;
    std::vector<Subject> m_subjects;
    std::unique_ptr<NanCheck> m_earlier;
};

} // namespace kdbg::cupti
