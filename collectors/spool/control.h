#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <string>

namespace kdbg::spool {

enum class NanSearch : std::uint32_t {
    Off,
    ForAnyWriter,
    /// The first launch that wrote NaNs may only have passed them on; one that had none to pass on is still sought.
    ForSureMaker,
    Done,
};

/// The memory that `kdbg capture` shares with every collector of one capture.
struct Control {
    std::atomic<bool> paused;
    /// The session is saved, so a process that lives on should record no more.
    std::atomic<bool> finished;
    std::atomic<NanSearch> nanSearch;
    /// Bytes of tensors that may be stored in all, and that still may.
    std::uint64_t budget;
    std::atomic<std::uint64_t> budgetLeft;
    /// Which launches of each kernel are snapshotted or sampled: from `firstLaunch` up to but not including
    /// `endLaunch`.
    std::uint64_t firstLaunch;
    std::uint64_t endLaunch;
    /// 0 leaves kernels that print alone.
    std::uint64_t printBufferBytes;
    /// The user has given that size, so it is for every kernel that can print, and not only those that seem to.
    bool isPrintBufferGiven;
    /// What fstat() says of the target's standard output, for as long as that leads to the relay.
    std::uint64_t outputDevice;
    std::uint64_t outputInode;
    /// The relay's answer to the markers: recent launches that printed nothing.
    std::array<std::atomic<std::uint64_t>, 251> silentLaunches;

    /// Takes all of `bytes` from the budget, or none.
    bool spend(std::uint64_t bytes);

    /// `token` is that of the launch's spool.
    void noteSilent(std::uint64_t token, std::uint32_t correlation) {
        silentLaunches[(token + correlation) % silentLaunches.size()] = token + correlation;
    }
    /// False also if the relay has not got so far yet.
    bool wasSilent(std::uint64_t token, std::uint32_t correlation) const {
        return silentLaunches[(token + correlation) % silentLaunches.size()] == token + correlation;
    }
};

/// Maps the Control of a spool folder, first making it, zeroed, if `create` is set. Throws std::system_error.
std::shared_ptr<Control> mapControl(const std::string& folder, bool create);

} // namespace kdbg::spool
