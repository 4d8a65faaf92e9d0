#pragma once

#include "core/session/session.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kdbg::session {

/// The user's `--kernel`, `--launch` and `--function`.
struct Selector {
    std::optional<std::string> kernel;
    std::optional<std::int64_t> launch;
    /// Only IR knows its functions, so whoever reads the IR applies this one.
    std::optional<std::string> function;
};

/// The part of a session that a Selector leaves.
class Scope {
public:
    /// Throws Error, with the nearest names, if the selector matches nothing.
    Scope(const Session& session, const Selector& selector);

    std::optional<LaunchId> launch() const { return m_launch; }
    /// The first of the session's kernels that it covers.
    std::optional<KernelId> firstKernel() const { return m_firstKernel; }
    /// What belongs to no kernel is covered only when nothing narrows the scope.
    bool covers(std::optional<KernelId> kernel) const;
    bool covers(const tensor::Origin& origin) const;

private:
    std::optional<LaunchId> m_launch;
    std::optional<KernelId> m_firstKernel;
    std::optional<std::vector<bool>> m_kernels;
};

} // namespace kdbg::session
