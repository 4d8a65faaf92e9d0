#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kdbg::capture {

/// Launches of one kernel, counted from 0: from `first` up to but not including `end`.
struct LaunchRange {
    std::uint64_t first = 0;
    std::uint64_t end = UINT64_MAX;

    bool operator==(const LaunchRange&) const = default;
};

/// The command that captures, which decides what is recorded besides times.
enum class Purpose : std::uint8_t { Capture, Check, Profile };

struct Options {
    Purpose purpose = Purpose::Capture;
    std::vector<std::string> command;
    std::string output;
    bool force = false;
    /// Patterns of kernel names.
    std::vector<std::string> snapshot;
    std::vector<std::string> passes;
    std::vector<std::string> sample;
    std::vector<std::string> probe;
    /// Each is `KERNEL:VALUE`.
    std::vector<std::string> watch;
    /// Each is `X,Y,Z`: those that record for a watch or a probe. None means 0,0,0.
    std::vector<std::string> programs;
    /// Those that are snapshotted, sampled or instrumented; if none is, those that are recorded.
    LaunchRange launches;
    bool launchesLimitRecording = false;
    /// Patterns of the only kernels, and of the only NVTX ranges, to record. Empty for all.
    std::vector<std::string> kernels;
    std::vector<std::string> ranges;
    /// Recording stops after this many kernel launches. 0 for no limit.
    std::uint64_t count = 0;
    /// For snapshots and the NaN check's tensors together, with equal data counted once.
    std::uint64_t budgetBytes = std::uint64_t{1} << 30;
    /// 0 leaves kernels that print alone: they are neither given room nor waited for.
    std::uint64_t printBufferBytes = std::uint64_t{1} << 30;
    /// Then a context gets that room before any kernel that calls printf, even one that does so only when it fails.
    bool isPrintBufferGiven = false;
    /// XLA's dump flags, in place of those that the Python hook would probe for.
    std::optional<std::string> xlaFlags;
    bool skipXlaDump = false;
    bool checkNan = false;
    bool paused = false;
    /// Shows the target's standard output on our standard error, to keep our own for something else.
    bool outputToStandardError = false;
    /// Our standard input is not the target's, but carries signals from a kdbg on another host.
    bool signalsFromInput = false;
};

// These throw Error, naming the option.

/// "2:5", "2:", ":5", or "3" for that launch alone.
LaunchRange parseLaunchRange(std::string_view option, std::string_view text);
/// "4096", "512M", "1.5GiB". Units are powers of 1024, however they are spelt.
std::uint64_t parseSize(std::string_view option, std::string_view text);

} // namespace kdbg::capture
