#pragma once

#include "core/check/run/observers.h"

namespace kdbg::check {

/// Finds the `tl.device_assert`s that fail. Inductor guards each index that it loads with one.
class AssertionCheck : public interpreter::Observer {
public:
    AssertionCheck(const Subject& subject, interpreter::Demand& demand);

    void onOp(const interpreter::Moment& moment, ir::OpId op) override;
    std::vector<Finding> findings() const;

private:
    struct Failure {
        Spot spot;
        std::size_t cell = 0;
    };

    const Subject& m_subject;
    std::map<ir::OpId, interpreter::Extent> m_extents;
    Sightings<ir::OpId, Failure> m_failures;
};

} // namespace kdbg::check
