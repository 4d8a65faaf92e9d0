#pragma once

#include "core/import/trace/events.h"
#include "core/import/trace/header.h"
#include "core/import/trace/torch_events.h"

#include <map>
#include <unordered_map>

namespace kdbg::importer::trace {

/// Makes a session of a trace's events, which it is given in the order of the file.
class Builder {
public:
    void add(const Event& event);
    /// Makes room for the rest of a file of which this fraction has been added, so that no table is copied to grow.
    void expectRest(double fraction);
    void addUnreadable() { ++m_unreadable; }

    /// `name` is for warnings.
    session::Session finish(const Header& header, const std::string& name);

private:
    /// A pid and a tid, as the trace spells them.
    using Thread = std::pair<std::string, std::string>;
    /// Where an event ran. Names and processes are known only at the end, so until then a row's track is one of these.
    struct Place {
        Thread thread;
        std::optional<std::int64_t> device;
        std::optional<std::uint64_t> stream;
        bool isAsync = false;
    };
    /// What an event is: a launch, a range, or a launch only where its place is a stream.
    struct Subject {
        std::optional<timeline::SetupId> setup;
        std::optional<timeline::RangeLabelId> label;
        std::optional<timeline::LaunchKind> kind;
        bool needsStream = false;
        bool isLoss = false;
    };
    /// A row that waits for the event that ends it.
    struct Open {
        bool isLaunch = false;
        std::size_t row = 0;
    };

    std::uint32_t placeOf(const Event& event);
    Subject& subjectOf(const Event& event);
    timeline::SetupId internSetup(const Event& event, timeline::LaunchKind kind);
    std::optional<Open> addRow(const Event& event, std::optional<std::int64_t> duration);
    void close(const Event& event);
    std::size_t closeTheRest();
    ProcessId processOf(const Place& place, const Header& header);
    std::optional<DeviceId> deviceOf(const Place& place, ProcessId process, const Header& header);
    std::string_view processName(const Place& place) const;
    std::string threadName(const Place& place) const;
    void placeRows(const Header& header, std::int64_t shift);

    session::Session m_session;
    TorchEvents m_torch;
    std::vector<Place> m_places;
    std::unordered_map<std::uint64_t, std::uint32_t> m_placeIds;
    std::unordered_map<std::uint64_t, Subject> m_subjects;
    std::map<std::pair<std::string, std::optional<Hash>>, KernelId> m_kernels;
    std::map<Thread, std::string> m_threadNames;
    std::map<std::string, std::string> m_processNames;
    std::map<std::string, ProcessId> m_processes;
    std::map<std::pair<std::string, std::int64_t>, DeviceId> m_devices;
    std::unordered_map<std::string, std::vector<std::optional<Open>>> m_open;
    std::optional<timeline::TimeRange> m_extent;
    std::uint64_t m_unreadable = 0;
    std::uint64_t m_withoutDuration = 0;
    std::size_t m_nextEstimate = 100'000;
};

} // namespace kdbg::importer::trace
