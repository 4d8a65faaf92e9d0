#pragma once

#include <CLI/CLI.hpp>

#include <functional>

namespace kdbg::cli {

constexpr int kExitFine = 0;
constexpr int kExitFinding = 1;
constexpr int kExitError = 2;

/// Runs a command whose options have been parsed, and returns the exit status.
using Action = std::function<int()>;

// Each adds its description and options to `command`.
Action defineCheck(CLI::App& command);
Action defineCapture(CLI::App& command);
Action defineImport(CLI::App& command);
Action defineProfile(CLI::App& command);
Action defineReport(CLI::App& command);
Action defineFindings(CLI::App& command);
Action defineIr(CLI::App& command);
Action defineSchedule(CLI::App& command);
Action defineStalls(CLI::App& command);
Action defineTensors(CLI::App& command);
Action defineExport(CLI::App& command);
Action defineDiff(CLI::App& command);
Action defineExplain(CLI::App& command);
Action defineReplay(CLI::App& command);
Action defineTune(CLI::App& command);
Action defineNotes(CLI::App& command);
Action defineWindows(CLI::App& command);
Action defineInstrument(CLI::App& command);
Action defineQuery(CLI::App& command);
Action defineDispatches(CLI::App& command);
Action defineMask(CLI::App& command);
Action defineDoctor(CLI::App& command);
Action defineGui(CLI::App& command);

} // namespace kdbg::cli
