#pragma once

#include "core/check/run/observers.h"

#include <atomic>
#include <set>

namespace kdbg::check {

/// One execution of an access.
struct Event {
    Spot spot;
    /// Rises within a program. If programs wait for each other, it also orders those of different programs.
    std::uint64_t time = 0;
    const triton::GlobalAccess* access = nullptr;

    bool isPlainStore() const { return access->writes && !access->isAtomic; }
};

/// Bytes that an event reaches.
struct Touch {
    ByteRange range;
    const Event* event = nullptr;
};

/// Where the programs of a launch go in the tensors that it can change, and in those that held no values before it.
class AccessLog : public interpreter::Observer {
public:
    AccessLog(const Subject& subject, bool communicates);

    Observer& forWorker() override { return m_workers.forWorker(); }
    /// Gathers what the workers saw. The rest is for afterwards.
    void finish();

    bool communicates() const { return m_communicates; }
    /// By address.
    const std::vector<Touch>& touches() const { return m_touches; }
    /// Why some are missing; empty if none is.
    std::string gap(const interpreter::Kernel& kernel) const;

    ByteSet written(const ByteRange& within) const;
    /// The reads of what the tensor held before the launch: those of cells that no program stores without having read
    /// them. By program, and then by time.
    std::vector<Touch> readsOfOldValues(const TensorView& view) const;

    /// A few of the programs in which two accesses, one of them a store, may reach the same cell.
    const std::set<Dim3>& revisiting() const { return m_revisiting; }
    bool rereadsStores() const { return m_rereads; }

private:
    class Worker : public Observer {
    public:
        explicit Worker(AccessLog& log) : m_log(&log) {}

        void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override;
        void onProgramEnd(const interpreter::Moment& moment) override;

        std::deque<Event> events;
        std::vector<Touch> touches;
        /// For each pair of ops, the first and the last program.
        std::map<std::pair<ir::OpId, ir::OpId>, std::pair<Dim3, Dim3>> revisits;
        bool rereads = false;

    private:
        /// All that one op has reached in the running program.
        struct Reach {
            const triton::GlobalAccess* access = nullptr;
            ByteRange hull;
            std::uint64_t first = 0;
            std::uint64_t last = 0;
        };

        AccessLog* m_log;
        std::uint64_t m_time = 0;
        std::vector<Reach> m_reaches;
    };

    struct Doubt {
        Spot spot;
        interpreter::Mark mark = interpreter::Mark::None;
    };

    template <typename Visit>
    void forEachTouchIn(const ByteRange& within, const Visit& visit) const;

    const Subject& m_subject;
    bool m_communicates;
    /// By the place of the view in Subject::views().
    std::vector<bool> m_isLogged;
    std::atomic<std::uint64_t> m_time = 0;
    std::atomic<std::uint64_t> m_count = 0;
    Sightings<ir::OpId, Doubt> m_doubts;
    Workers<Worker> m_workers;
    std::vector<Touch> m_touches;
    std::set<Dim3> m_revisiting;
    bool m_rereads = false;
};

} // namespace kdbg::check
