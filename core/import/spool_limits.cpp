#include "core/import/spool_limits.h"

#include "collectors/spool/kernel_names.h"
#include "core/base/command_line.h"
#include "core/base/properties.h"
#include "core/base/text.h"

#include <algorithm>

namespace kdbg::importer {

std::string describeLimits(const Properties& properties) {
    std::vector<std::string> words;
    for (const auto& [option, name] : {std::pair("--kernel", kOnlyKernelsProperty),
                                       {"--range", kOnlyRangesProperty},
                                       {"--count", kMostLaunchesProperty}}) {
        for (std::string_view lines = propertyOf(properties, name); !lines.empty();) {
            words.insert(words.end(), {option, std::string(takeLine(lines))});
        }
    }
    std::string launches(propertyOf(properties, kFirstLaunchProperty));
    if (launches.append(":").append(propertyOf(properties, kEndLaunchProperty)) != ":") {
        words.insert(words.end(), {"--launches", launches});
    }
    return joinCommandLine(words);
}

void LaunchLimits::read(const Properties& properties) {
    const auto textOf = [&](const char* name) { return propertyOf(properties, name); };
    m_patterns.clear();
    for (std::string_view lines = textOf(kOnlyKernelsProperty); !lines.empty();) {
        m_patterns.emplace_back(takeLine(lines));
    }
    m_first = parseNumber<std::uint64_t>(textOf(kFirstLaunchProperty)).value_or(0);
    m_end = parseNumber<std::uint64_t>(textOf(kEndLaunchProperty)).value_or(UINT64_MAX);
    m_most = parseNumber<std::uint64_t>(textOf(kMostLaunchesProperty)).value_or(UINT64_MAX);
    m_isLimited = !m_patterns.empty() || m_first != 0 || m_end != UINT64_MAX || m_most != UINT64_MAX;
}

bool LaunchLimits::check(const session::Session& session, const timeline::Launch& launch, bool isTrial) {
    if (isFull()) {
        return false;
    }
    const bool choosesLaunches = m_first != 0 || m_end != UINT64_MAX;
    const std::optional<KernelId> kernel = session.launches.setupOf(launch).kernel;
    if (!kernel) {
        return m_patterns.empty() && !choosesLaunches;
    }
    const std::string& name = session[*kernel].name;
    const auto [matches, isNew] = m_matches.try_emplace(*kernel);
    if (isNew) {
        matches->second = m_patterns.empty() || std::ranges::any_of(m_patterns, [&](const std::string& pattern) {
                              return spool::matchesKernel(pattern, name);
                          });
    }
    if (!matches->second || isTrial) {
        return matches->second && !choosesLaunches;
    }
    if (choosesLaunches) {
        const std::uint64_t number = m_countsByName[session.launches.trackOf(launch).process][name]++;
        if (number < m_first || number >= m_end) {
            return false;
        }
    }
    ++m_kept;
    return true;
}

} // namespace kdbg::importer
