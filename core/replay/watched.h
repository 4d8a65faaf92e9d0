#pragma once

#include "core/instrument/instrument.h"
#include "core/replay/replay.h"
#include "core/session/session.h"

namespace kdbg::replay {

struct Watched {
    /// The original and the instrumented kernel.
    Result result;
    /// Ready to add to the session: their origins name the kernel and the launch.
    std::vector<tensor::Tensor> tensors;
};

struct InstrumentedVariant {
    Variant variant;
    /// For instrument::decode().
    instrument::Layout layout;
    /// The watches that were left out, each with the reason.
    std::vector<std::string> problems;
};

/// The job's first variant with watches or clock probes. Throws Error if it is not TTGIR, or nothing can be recorded.
InstrumentedVariant instrumentedVariant(const Job& job, instrument::Request request);

/// Replays a snapshotted launch with watches or clock probes. Throws Error if nothing could be recorded.
Watched watchLaunch(const session::Session& session, LaunchId launch, const instrument::Request& request,
                    const Options& options = {}, const Progress& progress = {});

/// The same for a job whose first variant is TTGIR. Its other variants run too, and the instrumented one comes last.
Watched watchJob(Job job, const instrument::Request& request, const Options& options = {},
                 const Progress& progress = {});

} // namespace kdbg::replay
