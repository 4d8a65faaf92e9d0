#pragma once

#include "core/session/host_work.h"
#include "core/session/session.h"

#include <functional>
#include <map>
#include <unordered_map>

namespace kdbg::session {

/// Makes a HostWork in which equal things have one id.
class HostWorkBuilder {
public:
    HostWorkBuilder() = default;
    /// Goes on from `work`, whose ids stay as they are.
    explicit HostWorkBuilder(HostWork work);

    FrameId intern(const Frame& frame);
    StackId intern(const Stack& stack);
    HostOpId intern(HostOp op);
    ModuleId intern(const TorchModule& module);
    FusionId intern(const Fusion& fusion);
    SiteId intern(const Site& site);
    HostThreadId intern(const HostThread& thread);
    HostFunctionId intern(const HostFunction& function);

    StackId push(std::optional<StackId> caller, const Frame& frame) { return intern(Stack{intern(frame), caller}); }
    /// The stack in which `outer` has called the outermost frame of `inner`.
    std::optional<StackId> join(std::optional<StackId> outer, std::optional<StackId> inner);
    /// With the `source` and `innermost` that follow from its stack.
    Site located(Site site) const;

    void add(const HostCall& call) { m_work.calls.push_back(call); }
    void add(const HostSample& sample) { m_work.samples.push_back(sample); }
    void add(Compilation compilation) { m_work.compilations.push_back(std::move(compilation)); }
    void add(Tuning tuning) { m_work.tunings.push_back(std::move(tuning)); }
    /// Adds all of `from`, whose processes are now counted from `firstProcess`. Returns the new id of each of its
    /// sites.
    std::vector<SiteId> addAll(const HostWork& from, std::size_t firstProcess);

    const HostWork& work() const { return m_work; }
    /// Puts the rows in the order of time. Nothing may be added afterwards.
    std::shared_ptr<const HostWork> finish();

private:
    struct SiteHash {
        std::size_t operator()(const Site& site) const;
    };
    struct LowHalf {
        std::size_t operator()(const Hash& hash) const { return hash.low; }
    };

    HostWork m_work;
    std::map<Frame, FrameId> m_frames;
    std::unordered_map<std::uint64_t, StackId> m_stacks;
    std::unordered_map<std::uint64_t, StackId> m_joined;
    std::unordered_map<Hash, HostOpId, LowHalf> m_ops;
    std::map<TorchModule, ModuleId> m_modules;
    std::map<Fusion, FusionId> m_fusions;
    std::unordered_map<Site, SiteId, SiteHash> m_sites;
    std::map<HostThread, HostThreadId> m_threads;
    std::map<HostFunction, HostFunctionId> m_functions;
};

/// Lets `move` change the start of each row, whose end and process it is told.
void moveHostTimes(HostWork& work, const std::function<void(std::int64_t&, std::int64_t, ProcessId)>& move);

/// Gives launches their sites. `originOf` gives a number that stands for where a launch came from. `siteOf` is asked
/// once for each pair of such a number and a setup.
void assignSites(timeline::LaunchTable& launches, const std::function<std::uint32_t(const timeline::Launch&)>& originOf,
                 const std::function<std::optional<SiteId>(std::uint32_t, const timeline::Setup&)>& siteOf);

} // namespace kdbg::session
