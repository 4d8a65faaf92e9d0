#pragma once

#include "collectors/spool/packing.h"
#include "core/import/spool_calls.h"
#include "core/import/spool_catalogue.h"
#include "core/import/spool_ranges.h"

#include <unordered_map>

namespace kdbg::importer {

/// A launch that something besides its times was recorded for, with the spool::Flag bits that say what.
struct FlaggedLaunch {
    LaunchId id{};
    std::uint32_t flags = 0;
};

/// Joins what one process asked the driver for with what the device then ran. Throws Error on a senseless record.
class SpoolLaunches {
public:
    SpoolLaunches(session::Session& session, SpoolCatalogue& catalogue, const spool::Fields& process);

    void addDevice(const spool::Fields& fields);
    void addFunction(const spool::Fields& fields);
    void addName(const spool::Fields& fields) { m_names.push_back(fields.text("name")); }
    void addSamples(const spool::Fields& fields);
    void add(const spool::Shape& shape);
    void add(const spool::Node& node);
    void add(const spool::Gap& gap);
    void add(const spool::Issue& issue);
    void add(const spool::Flags& flags);
    void add(const spool::Activity& activity);
    void addPackedIssue(std::string_view bytes) { add(m_issueCoder.unpack(bytes)); }
    void addPackedActivities(std::string_view bytes);
    void addGlimpse(const spool::Activity& activity);
    void addDropped(std::uint64_t count);
    void noteFault(std::string_view fields) { m_fault = fields; }
    ProcessId process() const { return m_process; }
    SpoolRanges& ranges() { return m_ranges; }
    SpoolCalls& calls() { return m_calls; }

    enum class Ending { Orderly, Abrupt, StillRunning };
    /// Adds the launches that the device never reported, marks all that were flagged, and returns those.
    std::vector<FlaggedLaunch> finish(Ending ending);
    /// After finish(): adds the process's calls, and ties its launches to them.
    void addCallsTo(session::Calls& calls);
    /// After both, for a launch that was flagged as watched or has a call.
    std::optional<LaunchId> launchOf(std::uint32_t correlation) const;

private:
    struct Function {
        std::string symbol;
        std::optional<Hash> binary;
        std::optional<KernelId> kernel;
    };
    struct Shape {
        spool::Shape recorded;
        timeline::TrackId track{};
        /// What the last activity of this shape came to, which is nearly always what the next one does.
        std::uint32_t function = 0;
        std::optional<timeline::SetupId> setup;
    };
    /// What a graph node runs in the launches after a correlation. 0 if that is unknown.
    struct NodeFunction {
        std::uint32_t after = 0;
        std::uint32_t function = 0;
        std::uint32_t call = 0;
    };
    struct Pending {
        spool::Issue issue;
        /// A graph stays pending, since more of its nodes may follow.
        bool isReported = false;
    };

    /// Absent for a node of which nothing was recorded.
    std::optional<NodeFunction> nodeDuring(std::uint64_t node, std::uint32_t correlation) const;
    KernelId kernelOf(std::uint32_t function, const std::string& symbol);
    timeline::SetupId setupOf(Shape& shape, std::uint32_t function);
    timeline::TrackId trackOf(std::uint32_t device, std::uint32_t stream);
    void addLaunch(timeline::Launch launch, std::uint32_t flags);
    /// Returns how many graph launches were never reported.
    std::uint64_t addUnreported();
    void explainFault();
    void explainUntimed(Ending ending, std::uint64_t unreportedGraphs);

    session::Session& m_session;
    SpoolCatalogue& m_catalogue;
    ProcessId m_process;
    SpoolRanges m_ranges{m_session, m_process};
    SpoolCalls m_calls;
    spool::IssueCoder m_issueCoder;
    spool::ActivityCoder m_activityCoder;
    /// The fields of the Fault record, if the device faulted.
    std::string m_fault;
    std::map<std::uint32_t, DeviceId> m_devices;
    std::map<std::uint32_t, Function> m_functions;
    std::vector<std::string> m_names;
    std::vector<Shape> m_shapes;
    /// An update changes a node while the records of its earlier launches are still to come.
    std::unordered_map<std::uint64_t, std::vector<NodeFunction>> m_nodeFunctions;
    std::unordered_map<std::uint32_t, Pending> m_pending;
    /// By correlation and graph node.
    std::map<std::pair<std::uint32_t, std::uint64_t>, spool::Activity> m_glimpses;
    std::unordered_map<std::uint32_t, std::uint32_t> m_laterFlags;
    std::vector<FlaggedLaunch> m_flagged;
    std::unordered_map<std::uint32_t, LaunchId> m_watched;
    std::vector<LaunchId> m_untimed;
    std::uint64_t m_latestTime = 0;
    std::uint32_t m_latestCorrelation = 0;
    /// The place of the latest gap among the session's losses.
    std::optional<std::size_t> m_gap;
};

} // namespace kdbg::importer
