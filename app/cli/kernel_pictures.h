#pragma once

#include "core/profile/kernel/kernel_profile.h"

#include <CLI/CLI.hpp>

#include <span>

namespace kdbg::cli {

/// The options of `kdbg profile` that write pictures of kernels.
class KernelPictures {
public:
    void addTo(CLI::App& command);
    /// Throws Error if a file cannot be written. Call it before any long work.
    void prepare() const;
    /// The pictures of one kernel are of the first that has accesses, so the costliest should come first.
    void write(const session::Session& session, std::span<const profile::KernelProfile> kernels) const;

private:
    std::string m_roofline;
    std::string m_source;
    std::string m_threads;
    std::optional<std::uint32_t> m_line;
};

} // namespace kdbg::cli
