#include "core/base/names.h"

#include "core/base/ascii.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <tuple>

#include <fnmatch.h>

namespace kdbg {
namespace {

/// The fewest edits that turn `pattern` into some part of `name`, so long C++ names are found by a piece.
std::size_t distanceWithin(std::string_view pattern, std::string_view name) {
    std::vector<std::size_t> row(name.size() + 1, 0);
    for (const char wanted : pattern) {
        if (wanted == '*') {
            continue;
        }
        std::size_t diagonal = row[0]++;
        for (std::size_t at = 0; at < name.size(); ++at) {
            const bool differs = lowerCase(wanted) != lowerCase(name[at]);
            const std::size_t best = std::min({diagonal + (differs ? 1 : 0), row[at] + 1, row[at + 1] + 1});
            diagonal = std::exchange(row[at + 1], best);
        }
    }
    return std::ranges::min(row);
}

} // namespace

bool matchesGlob(std::string_view pattern, std::string_view name) {
    return pattern == name || fnmatch(std::string(pattern).c_str(), std::string(name).c_str(), 0) == 0;
}

std::vector<std::string> nearestNames(std::string_view pattern, std::vector<std::string> names, std::size_t count) {
    std::vector<std::tuple<std::size_t, std::size_t, std::string>> ranked;
    ranked.reserve(names.size());
    for (std::string& name : names) {
        const std::size_t distance = distanceWithin(pattern, name);
        const std::size_t length = name.size();
        ranked.emplace_back(distance, length, std::move(name));
    }
    std::ranges::sort(ranked);
    std::vector<std::string> nearest;
    for (auto& [distance, length, name] : ranked) {
        if (nearest.size() < count && (nearest.empty() || nearest.back() != name)) {
            nearest.push_back(std::move(name));
        }
    }
    return nearest;
}

std::string describeNoMatch(std::string_view what, std::string_view pattern, std::vector<std::string> names) {
    const std::vector<std::string> nearest = nearestNames(pattern, std::move(names));
    if (nearest.empty()) {
        return fmt::format("no {} matches '{}'; there are none", what, pattern);
    }
    return fmt::format("no {} matches '{}'; the nearest {} {}", what, pattern, nearest.size() == 1 ? "is" : "are",
                       fmt::join(nearest, ", "));
}

} // namespace kdbg
