#include "core/check/addresses/assertions.h"

#include "core/interpreter/values/cellwise.h"
#include "core/tensor/shape.h"
#include "core/triton/attributes.h"

#include <fmt/format.h>

namespace kdbg::check {

AssertionCheck::AssertionCheck(const Subject& subject, interpreter::Demand& demand) : m_subject(subject) {
    for (const ir::OpId op : subject.calls.reachableFrom(subject.code.function)) {
        const ir::ValueId condition = subject.module.operand(op, 0);
        if (triton::kindOf(subject.module, op) == triton::Op::Assert && condition != ir::ValueId::None) {
            m_extents.emplace(op, triton::typeOf(subject.module, condition).shape);
            demand.visits.push_back(op);
            demand.values.push_back(condition);
        }
    }
}

void AssertionCheck::onOp(const interpreter::Moment& moment, ir::OpId op) {
    const interpreter::Tile& condition = operandOf(m_subject.module, moment, op, 0);
    if (condition.isAll(1) || moment.doubt != interpreter::Mark::None) {
        return;
    }
    const interpreter::Extent& extent = m_extents.at(op);
    const interpreter::CellReader<std::int64_t> holds(condition, extent);
    for (std::size_t cell = 0; cell < extent.cells; ++cell) {
        if (holds.values[cell] == 0 && holds.marks[cell] == interpreter::Mark::None && holds.errors[cell] == 0) {
            m_failures.add(op, {spotOf(moment, op), cell});
            return;
        }
    }
}

std::vector<Finding> AssertionCheck::findings() const {
    std::vector<Finding> findings;
    for (const auto& [op, entry] : m_failures.all()) {
        const tensor::Shape& shape = m_extents.at(op).shape;
        findings.push_back(m_subject.findingAt(
            FindingKind::FailedAssertion, entry.first.spot,
            fmt::format("This assertion fails, which ends the launch. It does so in program {}{}: {}",
                        programText(entry.first.spot.program),
                        shape.empty() ? ""
                                      : fmt::format(", for cell {} of its tile",
                                                    tensor::indexText(tensor::cellIndex(shape, entry.first.cell))),
                        triton::stringOf(m_subject.module, op, "message"))));
    }
    return findings;
}

} // namespace kdbg::check
