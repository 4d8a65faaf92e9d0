#pragma once

#include "core/import/host/generated_code.h"

namespace kdbg::importer::host {

struct PythonPlace {
    std::optional<session::StackId> stack;
    std::optional<session::ModuleId> module;
};

/// What a collector or a trace knows of a call.
struct Origin {
    std::optional<session::HostOpId> op;
    /// In the backward pass, only the frames inside it.
    PythonPlace place;
    PythonPlace forward;
    bool isBackward = false;
    bool isFollowUp = false;
};

bool isNamedByInductor(std::string_view name);

/// Turns origins into sites, by the same rules for a capture and for a trace.
class SiteMaker {
public:
    /// The texts of source files, by their paths.
    using Sources = std::map<std::string, std::string, std::less<>>;
    /// The site at which a launch that is a node of a graph was captured.
    using CaptureSite = std::function<std::optional<SiteId>(const timeline::Launch&)>;

    /// Work in the backward pass gets its forward line. Any other call there keeps its own, which is the one to change.
    SiteId siteOf(const Origin& origin, bool givesWork);
    /// Gives each launch the site of the call that issued it, and hands the finished work to the session. Of the
    /// sources, it keeps those that the user may want to see.
    void finish(session::Session& session, const CaptureSite& captureSite = {});

    session::HostWorkBuilder builder;
    CodeOwners owners;
    Sources sources;

private:
    /// All of a site that follows from a place.
    session::Site siteAt(const PythonPlace& place);
    /// Puts the lines that a compiler fused into the stack.
    session::Site expand(const PythonPlace& place);
    const CommentedKernel* kernelAt(const session::Frame& frame);
    std::optional<session::ModuleId> moduleOf(const CommentedOp& op, std::optional<session::ModuleId> running);
    SiteId launchSite(const session::Session& session, session::Site site, const timeline::Setup& setup,
                      bool isReplayed);
    void keepSources(session::Session& session) const;

    std::map<std::string, std::vector<CommentedKernel>> m_comments;
    std::map<std::pair<std::optional<session::StackId>, std::optional<session::ModuleId>>, session::Site> m_places;
};

} // namespace kdbg::importer::host
