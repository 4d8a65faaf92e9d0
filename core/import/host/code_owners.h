#pragma once

#include "core/session/host_builder.h"

#include <set>

namespace kdbg::importer::host {

/// Tells the user's code from that of libraries, by its path.
class CodeOwners {
public:
    /// For a framework that is not installed in site-packages.
    void addFramework(std::string_view folder);

    /// Adds a frame to a stack. The frames of kdbg's own hook are left out.
    std::optional<session::StackId> push(session::HostWorkBuilder& builder, std::optional<session::StackId> caller,
                                         session::Frame frame);

private:
    std::optional<session::CodeOwner> ownerOf(std::string_view file) const;

    std::set<std::string> m_frameworks;
    std::map<std::string, std::optional<session::CodeOwner>> m_known;
};

} // namespace kdbg::importer::host
