#pragma once

#include "core/session/session.h"

#include <set>

namespace kdbg::analysis {

/// Whose launch or host call it is. What is unknown is empty or null. Equal parts have equal addresses.
struct LaunchOrigin {
    std::string_view op;
    std::string_view shapes;
    std::string_view module;
    /// The user's own line.
    const SourcePlace* source = nullptr;
    /// The line in a library such as transformers, where the user's line calls one. Otherwise as `source`.
    const SourcePlace* innermost = nullptr;
    bool isBackward = false;
    /// False for the further launches of one call of the op.
    bool beginsCall = true;
};

/// Ties launches to ops, modules and lines: by what `kdbg profile` or a trace recorded, or else by XLA's dumps.
class LaunchOrigins {
public:
    explicit LaunchOrigins(const session::Session& session);
    LaunchOrigins(const LaunchOrigins&) = delete;
    LaunchOrigins& operator=(const LaunchOrigins&) = delete;

    const LaunchOrigin& operator[](timeline::SetupId setup) const { return m_setups[indexOf(setup)]; }
    const LaunchOrigin& operator[](SiteId site) const { return m_sites[indexOf(site)]; }

private:
    std::string_view intern(std::string_view text);
    void readSites(const session::HostWork& host);
    LaunchOrigin originOfKernel(const session::Kernel& kernel);

    std::set<std::string, std::less<>> m_texts;
    std::set<SourcePlace> m_places;
    std::vector<LaunchOrigin> m_sites;
    std::vector<LaunchOrigin> m_setups;
};

/// Such as "train.py:20". Empty for null.
std::string describePlace(const SourcePlace* place);
/// Such as "train.py:20 > modeling_llama.py:150".
std::string describeLines(const LaunchOrigin& origin);
/// All that is known of it, in a line.
std::string describeOrigin(const LaunchOrigin& origin);

} // namespace kdbg::analysis
