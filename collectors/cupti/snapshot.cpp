#include "collectors/cupti/snapshot.h"

#include <algorithm>

namespace kdbg::cupti {

Snapshot::Snapshot(Recorder& recorder, Devices& devices, const LaunchCall& call, std::vector<Argument> arguments)
    : m_recorder(recorder), m_call(call), m_arguments(std::move(arguments)), m_tensors(call.correlation) {
    // Only a copy can show that data is stored already. One is risked if the largest argument could still be new, so
    // that a spent budget costs the target nothing.
    const std::uint64_t left = recorder.control.budgetLeft;
    if (std::ranges::any_of(m_arguments, [&](const Argument& argument) { return argument.bytes > left; })) {
        return;
    }
    const ContextScope scope(recorder.cuda, call.context);
    m_workspace = devices.workspaceOf(call.context);
    recorder.cuda.check(recorder.waitFor(call.stream));
    for (const Argument& argument : m_arguments) {
        m_tensors.add(argument, "before",
                      argument.address ? m_workspace->download(*argument.address, argument.bytes) : argument.value);
    }
}

std::uint32_t Snapshot::finish() {
    if (!m_workspace) {
        return spool::SnapshotOverBudget;
    }
    const ContextScope scope(m_recorder.cuda, m_call.context);
    const CUresult outcome = m_recorder.waitFor(m_call.stream);
    for (const Argument& argument : m_arguments) {
        if (outcome == CUDA_SUCCESS && argument.address) {
            m_tensors.add(argument, "after", m_workspace->download(*argument.address, argument.bytes));
        }
    }
    // What went into a launch that faulted is worth keeping, although nothing can be read after it.
    const bool stored = m_tensors.store(m_recorder);
    m_recorder.cuda.check(outcome);
    return spool::Synchronised | (stored ? spool::Snapshotted : spool::SnapshotOverBudget);
}

} // namespace kdbg::cupti
