#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace kdbg::test {

// Each of these skips the running test, visibly, where what it names is absent.

/// Other projects' IR, which is not ours to include: in $KDBG_CORPUS, or else in ../shared/corpus.
std::filesystem::path corpusPath(std::string_view relative = {});

/// The Python that has NumPy, ml_dtypes and Triton: $KDBG_TEST_PYTHON, or else the one that scripts/test installed.
std::filesystem::path python();

/// Where scripts/test installed one of the lists in scripts/env, such as "oldest" or "newest".
std::filesystem::path installedEnvironment(const std::string& list);

} // namespace kdbg::test
