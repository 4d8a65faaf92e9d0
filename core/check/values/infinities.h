#pragma once

#include "core/check/values/non_finite.h"

namespace kdbg::check {

/// Finds the first op that makes an infinity from finite operands, if a stored value would be markedly different had
/// it given the largest finite number. So the `exp` in a sigmoid may overflow.
class InfinityCheck : public interpreter::Observer {
public:
    InfinityCheck(const Subject& subject, interpreter::Demand& demand);

    void onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) override;
    std::optional<Finding> finding() const;

private:
    const Subject& m_subject;
    Makers m_arithmetic;
    std::mutex m_mutex;
    /// For each op, in which programs.
    std::map<ir::OpId, std::set<Dim3>> m_programs;
};

} // namespace kdbg::check
