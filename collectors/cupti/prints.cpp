#include "collectors/cupti/prints.h"

#include "collectors/common/print_markers.h"

namespace kdbg::cupti {

void Prints::enlargeBuffer(CUcontext context) {
    const std::scoped_lock lock(m_mutex);
    if (!m_enlarged.insert(context).second) {
        return;
    }
    const Driver& cuda = m_recorder.cuda;
    const std::size_t wanted = m_recorder.control.printBufferBytes;
    std::size_t size = 0;
    cuda.cuCtxGetLimit(&size, CU_LIMIT_PRINTF_FIFO_SIZE);
    for (std::size_t attempt = wanted; attempt > size; attempt /= 2) {
        if (cuda.cuCtxSetLimit(CU_LIMIT_PRINTF_FIFO_SIZE, attempt) == CUDA_SUCCESS) {
            size = attempt;
        }
    }
    if (size < wanted) {
        m_recorder.warn(spool::kNotRecorded, "The driver allowed a print buffer of only " + std::to_string(size >> 20) +
                                                 " MiB, not " + std::to_string(wanted >> 20) +
                                                 " MiB, so a kernel that prints much may have lost lines.");
    }
}

void Prints::forget(CUcontext context) {
    const std::scoped_lock lock(m_mutex);
    m_enlarged.erase(context);
}

bool Prints::begin(const LaunchCall& call) {
    if (!collector::canMarkPrints(m_recorder)) {
        return false;
    }
    if (m_graphsPrint) {
        m_recorder.cuda.cuCtxSynchronize();
    }
    collector::markPrintsBegin(m_recorder, call.correlation);
    return true;
}

void Prints::end(const LaunchCall& call) {
    // The driver prints, through C's stdout, when the host waits.
    m_recorder.cuda.cuStreamSynchronize(call.stream);
    collector::markPrintsEnd(m_recorder, call.correlation);
}

} // namespace kdbg::cupti
