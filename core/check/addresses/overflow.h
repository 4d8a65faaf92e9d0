#pragma once

#include "core/check/run/observers.h"

#include <set>

namespace kdbg::check {

/// Finds integer wrap-around that changes an address or a mask, and offsets that will wrap in a larger launch.
class OverflowCheck : public interpreter::Observer {
public:
    OverflowCheck(const Subject& subject, interpreter::Demand& demand);

    Observer& forWorker() override { return m_workers.forWorker(); }

    struct Verdict {
        std::vector<Finding> findings;
        /// The accesses that go astray because of them.
        std::set<ir::OpId> misled;
    };
    Verdict judge();

private:
    struct Wrap {
        Spot spot;
        std::int64_t first = 0;
        std::int64_t second = 0;
        std::int64_t exact = 0;
        std::int64_t wrapped = 0;
    };

    class Worker : public Observer {
    public:
        explicit Worker(OverflowCheck& check) : m_check(&check), largest(check.m_subject.module.opCount()) {}
        void onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) override;

    private:
        OverflowCheck* m_check;

    public:
        /// By op.
        std::vector<std::int64_t> largest;
    };

    void confirm(const Wrap& wrap, Verdict& verdict) const;
    std::optional<Finding> advice();

    const Subject& m_subject;
    /// Every narrow step of the arithmetic, and those of them that can wrap.
    Makers m_steps;
    Makers m_growing;
    Sightings<ir::OpId, Wrap> m_wraps;
    Workers<Worker> m_workers;
};

} // namespace kdbg::check
