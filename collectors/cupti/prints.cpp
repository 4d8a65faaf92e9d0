#include "collectors/cupti/prints.h"

#include "collectors/common/print_markers.h"

namespace kdbg::cupti {
namespace {

constexpr std::size_t kProbationLaunches = 8;

} // namespace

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
        m_recorder.warn(spool::kNotRecorded,
                        "The driver allowed a print buffer of only " + std::to_string(size >> 20) + " MiB, not " +
                            std::to_string(wanted >> 20) +
                            " MiB, so a kernel that prints much may have lost lines. The size is fixed once any kernel "
                            "that calls printf has run; giving --print-buffer sets it before the first of those.");
    }
}

void Prints::forget(CUcontext context) {
    const std::scoped_lock lock(m_mutex);
    m_enlarged.erase(context);
}

bool Prints::needsRoom(const Function* function) const {
    return function ? function->prints || (function->canPrint && m_recorder.control.isPrintBufferGiven)
                    : m_graphsPrint.load();
}

bool Prints::isWorthWaitingFor(Function& function) {
    if (function.prints && function.mayBeSilent) {
        const std::scoped_lock lock(m_mutex);
        Probation& probation = m_probations[&function];
        std::erase_if(probation.unconfirmed, [this](std::uint32_t correlation) {
            return m_recorder.control.wasSilent(m_recorder.spool.token(), correlation);
        });
        if (probation.launches == kProbationLaunches && probation.unconfirmed.empty()) {
            function.prints = false;
            m_hasStoppedWaiting = true;
        }
    }
    return function.prints;
}

bool Prints::begin(const LaunchCall& call, bool mayWaitForContext) {
    if (!collector::canMarkPrints(m_recorder)) {
        return false;
    }
    // What other work prints must not land between this launch's markers.
    if (mayWaitForContext && (m_graphsPrint || m_hasStoppedWaiting)) {
        m_recorder.cuda.cuCtxSynchronize();
    }
    collector::markPrintsBegin(m_recorder, call.correlation);
    return true;
}

void Prints::end(const LaunchCall& call, const Function& function) {
    // The driver prints, through C's stdout, when the host waits.
    m_recorder.waitFor(call.stream);
    collector::markPrintsEnd(m_recorder, call.correlation);
    const std::scoped_lock lock(m_mutex);
    if (Probation& probation = m_probations[&function]; probation.launches < kProbationLaunches) {
        ++probation.launches;
        probation.unconfirmed.push_back(call.correlation);
    }
}

} // namespace kdbg::cupti
