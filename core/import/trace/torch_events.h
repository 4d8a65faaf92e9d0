#pragma once

#include "core/import/trace/events.h"
#include "core/import/trace/torch_operands.h"
#include "core/session/session.h"

#include <unordered_map>

namespace kdbg::importer::trace {

/// What torch.profiler's events say besides their names and times, which the session's ranges hold.
class TorchEvents {
public:
    struct Op {
        std::uint32_t range = 0;
        /// Its place in inputs().
        std::uint32_t inputs = 0;
        /// Of the autograd node that it makes or runs. Negative if there is none.
        std::int64_t sequence = -1;
    };

    /// The event has become the range at this position, which is after all earlier ones.
    void noteRange(const Event& event, std::size_t range);
    /// The event has become the launch at this position.
    void noteCopy(const Event& event, std::size_t launch);

    /// With no inputs and no number if the event gave none.
    Op opOf(std::size_t range) const;
    const TorchInputs& inputs(const Op& op) const { return m_inputs[op.inputs]; }
    const std::vector<LaunchId>& pageableCopies() const { return m_pageable; }

private:
    std::vector<Op> m_ops;
    std::vector<TorchInputs> m_inputs{1};
    std::unordered_map<std::uint64_t, std::uint32_t> m_inputIds;
    std::vector<LaunchId> m_pageable;
};

/// Gives the session a HostWork, if its ranges include calls into CUDA. `name` is the trace's, for a note.
void addHostWork(session::Session& session, const TorchEvents& events, const std::string& name);

} // namespace kdbg::importer::trace
