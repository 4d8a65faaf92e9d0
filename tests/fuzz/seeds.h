#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kdbg::fuzz {

/// Sound inputs to start from: the files and folders in seeds/TARGET, and the smaller recordings in tests/data.
std::vector<std::string> seedsOf(std::string_view target);

} // namespace kdbg::fuzz
