#pragma once

#include "core/base/files.h"
#include "core/capture/environment.h"

#include <csignal>
#include <optional>

#include <sys/types.h>

namespace kdbg::capture {

struct Pipe {
    /// Both ends close on exec. Throws Error.
    Pipe();

    FileDescriptor readEnd;
    FileDescriptor writeEnd;
};

/// Waits for room if the descriptor does not block. On failure errno says why.
bool writeAll(int descriptor, std::string_view data);
std::string readAll(int descriptor);

/// As exec() takes them: ending in a null pointer.
std::vector<char*> pointersTo(std::vector<std::string>& words);

/// Starts a program as a shell would, by default with our standard input. Throws Error if it cannot be run.
pid_t startProcess(const std::vector<std::string>& command, const Environment& environment, int output, int error,
                   const sigset_t& blockedSignals, int input = 0);

/// As a shell gives it: the exit code, or 128 plus the signal. Absent if `block` is false and the process still runs.
std::optional<int> exitStatusOf(pid_t process, bool block);

/// What a program prints on standard output. Absent if it cannot be run or fails.
std::optional<std::string> outputOf(const std::vector<std::string>& command);

/// The first program of this name on PATH.
std::optional<std::filesystem::path> findProgram(std::string_view name);

} // namespace kdbg::capture
