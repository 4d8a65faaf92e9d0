#include "core/base/memory.h"

#include "core/base/error.h"
#include "core/base/units.h"

#include <algorithm>
#include <fstream>
#include <string>

#include <unistd.h>

namespace kdbg {
namespace fs = std::filesystem;

std::optional<std::uint64_t> controlGroupLimit(const fs::path& root) {
    std::optional<std::uint64_t> tightest;
    const auto readUpwards = [&](const fs::path& mount, fs::path group, const char* file) {
        for (bool more = true; more; group = group.parent_path()) {
            if (std::uint64_t limit = 0; std::ifstream(mount / group / file) >> limit) {
                tightest = std::min(limit, tightest.value_or(limit));
            }
            more = !group.empty();
        }
    };
    // A line is "0::/GROUP" in version 2 of control groups, and "N:memory:/GROUP" in version 1.
    std::ifstream groups(root / "proc/self/cgroup");
    for (std::string line; std::getline(groups, line);) {
        const fs::path group = fs::path(line.substr(line.find('/') + 1)).relative_path();
        if (line.starts_with("0::")) {
            readUpwards(root / "sys/fs/cgroup", group, "memory.max");
        } else if (line.find(":memory:") != std::string::npos) {
            readUpwards(root / "sys/fs/cgroup/memory", group, "memory.limit_in_bytes");
        }
    }
    return tightest;
}

std::uint64_t largestAllocation() {
    static const std::uint64_t largest = [] {
        const auto machine = static_cast<std::uint64_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
        return std::min(machine, controlGroupLimit().value_or(machine)) / 2;
    }();
    return largest;
}

void checkRoomFor(std::uint64_t bytes) {
    if (bytes > largestAllocation()) {
        fail("holding {} of it at once is more than the limit of {}, half of this machine's memory", formatBytes(bytes),
             formatBytes(largestAllocation()));
    }
}

} // namespace kdbg
