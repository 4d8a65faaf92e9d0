#pragma once

#include "collectors/common/process.h"
#include "collectors/common/recorder.h"
#include "collectors/cupti/libraries.h"
#include "collectors/cupti/periods.h"

namespace kdbg::cupti {

using collector::digestOf;
using collector::now;

/// What every part of the collector works with.
class Recorder : public collector::Recorder {
public:
    Recorder(spool::Writer& writer, spool::Control& shared, Cupti library)
        : collector::Recorder(writer, shared), cupti(std::move(library)) {}

    /// Waits for one of the target's streams. A failure is kept in `failedWait`.
    CUresult waitFor(CUstream stream) {
        const CUresult result = cuda.cuStreamSynchronize(stream);
        if (result != CUDA_SUCCESS) {
            failedWait = result;
        }
        return result;
    }

    Moment moment() const { return {now(), lastLaunch.load(std::memory_order_relaxed)}; }
    /// The id in the spool for one of CUPTI's, which start again after kdbg has given way to another profiler.
    std::uint32_t correlationOf(std::uint32_t id) const { return correlationBase.load(std::memory_order_relaxed) + id; }

    const Driver cuda;
    const Cupti cupti;
    /// CUPTI's correlation id of the latest launch, recorded or not.
    std::atomic<std::uint32_t> lastLaunch = 0;
    std::atomic<std::uint32_t> correlationBase = 0;
    std::atomic<CUresult> failedWait = CUDA_SUCCESS;
};

} // namespace kdbg::cupti
