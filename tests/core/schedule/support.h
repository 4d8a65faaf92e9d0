#pragma once

#include "core/schedule/schedule.h"

#include <filesystem>

namespace kdbg::test {

std::string readText(const std::filesystem::path& path);

/// A file of tests/data/hopper.
std::string hopperText(std::string_view relative);

/// A .ttgir file of tests/data/schedule.
std::string scheduleCase(const std::string& name);

/// The files of a folder and of those below it with that extension, sorted.
std::vector<std::filesystem::path> filesIn(const std::filesystem::path& folder, std::string_view extension = ".ttgir");

std::vector<schedule::Loop> loopsOf(std::string text, const schedule::Options& options = {});

/// Fails the test unless there is exactly one.
schedule::Loop onlyLoop(std::string text, const schedule::Options& options = {});

/// The worst verdict of them all: a hazard, or else unknown, or else safe.
std::string verdictOf(std::span<const schedule::Loop> loops);

/// The drawings, to show when a check fails.
std::string describe(std::span<const schedule::Loop> loops);

/// Replaces the first occurrence, and fails the test if there is none.
std::string replaced(std::string text, std::string_view from, std::string_view to);

/// Checks what holds of every loop's description: positions are in range, and time runs forward.
void checkConsistent(const schedule::Loop& loop);

} // namespace kdbg::test
