#pragma once

#include "core/interpreter/launch.h"
#include "core/session/calls.h"
#include "core/session/session.h"

namespace kdbg::analysis {

/// A Triton launch whose arguments are known, with whatever data the session has of them.
struct RecordedCall : session::Call {
    /// Absent for a launch that only has a snapshot.
    std::optional<CallId> id;
    /// One for each argument. Null for a scalar, and where the data was not kept.
    std::vector<const tensor::Tensor*> before;
    std::vector<const tensor::Tensor*> after;

    /// Whether every tensor's values from before the launch are there.
    bool hasValues() const;
    /// The index in `arguments` of the parameter at that position.
    std::optional<std::size_t> argumentAt(std::size_t position) const;
};

/// The session's calls, and one for each further launch with a typed snapshot, in the order of their launches. They
/// point into the session.
std::vector<RecordedCall> recordedCalls(const session::Session& session);

/// What the session's tensors alone say of one launch.
RecordedCall snapshotOf(const session::Session& session, LaunchId launch);

/// Where a snapshot was on the GPU. Absent for a scalar.
std::optional<std::uint64_t> addressOf(const tensor::Tensor& snapshot);
/// In programs: a cluster of blocks is one.
std::optional<Dim3> gridOf(const session::Session& session, LaunchId launch);
/// From its first element to the end of its last.
session::MemorySpan spanOf(const session::Argument& tensor);

enum class Stores : std::uint8_t {
    /// The run makes the launch's stores, as with Demand::effects.
    Made,
    /// It only follows addresses, so a tensor that the launch may have changed reads as unknown.
    Skipped,
};

/// The fields of a tensor descriptor beside its tensor, from an argument's or a snapshot's properties, as a JSON
/// object. Throws Error if they cannot be read.
std::string descriptorFieldsOf(const Properties& properties, std::string_view name);
bool roundsToTf32(const Properties& properties, std::string_view name);

/// For interpreter::bindLaunch().
std::vector<interpreter::Input> inputsOf(const RecordedCall& call, Stores stores);

} // namespace kdbg::analysis
