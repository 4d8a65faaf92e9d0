#include "core/check/values/nans.h"

#include "core/check/values/stored_marks.h"
#include "core/triton/attributes.h"

#include <fmt/format.h>

namespace kdbg::check {
namespace {

using interpreter::Mark;
using triton::Op;

// The numbers count down from the highest place, since of two marks the higher is kept. No op has such an id.
constexpr std::uint32_t kHighestPlace = (1U << interpreter::kPlaceBits) - 1;
constexpr std::uint32_t kMostNans = 1U << (interpreter::kPlaceBits - 1);

Mark markOfNan(std::uint32_t number) {
    return markOf(interpreter::Reason::Poison, kHighestPlace - number);
}

std::optional<std::uint32_t> nanNumberOf(Mark mark) {
    const std::uint32_t number = kHighestPlace - interpreter::placeOf<std::uint32_t>(mark);
    return reasonOf(mark) == interpreter::Reason::Poison && number < kMostNans ? std::optional(number) : std::nullopt;
}

bool testsForNan(const ir::Module& module, const Maker& maker) {
    if (maker.kind == Op::CompareF) {
        const triton::FloatPredicate is = triton::floatPredicateOf(module, maker.op).value_or(triton::FloatPredicate());
        return module.operand(maker.op, 0) == module.operand(maker.op, 1) ||
               (is.less == is.equal && is.equal == is.greater);
    }
    const std::string name =
        maker.kind == Op::Math || maker.kind == Op::ExternElementwise ? operationText(module, maker.op) : "";
    return name.find("isnan") != std::string::npos || name.find("finite") != std::string::npos;
}

std::string nanRemedyFor(const ir::Module& module, const Birth& birth) {
    const Op kind = triton::kindOf(module, birth.spot.op);
    if (kind == Op::SubF && birth.operands == std::vector<double>{kMinusInfinity, kMinusInfinity}) {
        return "If all of a row can be masked, keep its maximum finite, as with tl.maximum(m, -1e30).";
    }
    if (isBetween(kind, Op::DivF, Op::ApproximateDivF) && birth.operands == std::vector<double>{0, 0}) {
        return "Keep the divisor away from zero, as with tl.maximum(divisor, 1e-12).";
    }
    if (kind == Op::MulF && std::ranges::count(birth.operands, 0) == 1) {
        return "A product with zero does not hide an infinity. Choose with tl.where instead.";
    }
    return operationText(module, birth.spot.op) == "sqrt"
               ? "If only rounding makes it negative, clamp it with tl.maximum(x, 0)."
               : "";
}

} // namespace

NanCheck::NanCheck(const Subject& subject, interpreter::Demand& demand)
    : m_subject(subject), m_arithmetic(floatArithmeticOf(subject)), m_tests(subject.module), m_casts(subject.module),
      m_workers(Worker(*this)) {
    m_tests.watchAll(subject, [&](const Maker& maker) { return testsForNan(subject.module, maker); });
    m_casts.watchAll(subject, [](const Maker& maker) { return isBetween(maker.kind, Op::FToS, Op::FToU); });
    for (const Makers* makers : {&m_arithmetic, &m_tests, &m_casts}) {
        makers->addTo(demand);
    }
}

void NanCheck::Worker::onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) {
    if (const Maker* const maker = m_check->m_arithmetic.find(value); maker && moment.doubt == Mark::None) {
        markNew(moment, *maker, tile);
    }
    const Maker* const test = m_check->m_tests.find(value);
    const Maker* const maker = test ? test : m_check->m_casts.find(value);
    if (!maker || m_made == 0 || !tile.marks) {
        return;
    }
    const auto own = tile.marks.lanes<Mark>(maker->extent.cells);
    const auto given =
        operandOf(m_check->m_subject.module, moment, maker->op, 0).marks.lanes<Mark>(maker->extent.cells);
    tile.marks = interpreter::sparsePlane<Mark>(maker->extent.cells, [&](std::size_t cell) {
        if (test) {
            return nanNumberOf(own[cell]) ? Mark::None : own[cell];
        }
        return nanNumberOf(given[cell]) ? given[cell] : own[cell];
    });
}

void NanCheck::Worker::markNew(const interpreter::Moment& moment, const Maker& maker, interpreter::Tile& tile) {
    const ir::Module& module = m_check->m_subject.module;
    for (const std::size_t cell : newOddCells(module, moment, maker, tile, Oddity::Nan)) {
        if (m_wanted && m_wanted->spot.program == moment.program && m_wanted->number == m_made) {
            birth = birthOf(module, moment, maker, tile, cell);
        }
        tile.marks.own(sizeof(Mark), maker.extent.cells);
        Mark& mark = tile.marks.data<Mark>()[cell];
        mark = m_made < kMostNans ? std::max(mark, markOfNan(m_made++)) : mark;
        if (maker.extent.cells == 1) {
            tile.marks.spreadFirst();
        }
    }
}

void NanCheck::Worker::onAccess(const interpreter::Moment& moment, const interpreter::Access& access) {
    const Subject& subject = m_check->m_subject;
    if (m_made == 0 || moment.doubt != Mark::None || (arrival && arrival->spot.program != moment.program)) {
        return;
    }
    forEachStoredMark(subject, moment, access, [&](const StoredMark& stored) {
        const std::optional<std::uint32_t> number = nanNumberOf(std::max(stored.ofValue, stored.ofPlace));
        if (number && *number < m_made && (!arrival || *number < arrival->number)) {
            arrival = {spotOf(moment, access.op), *number, stored.address, stored.value};
        }
    });
}

std::optional<Finding> NanCheck::finding(const interpreter::Kernel& kernel) {
    std::optional<Arrival> first;
    for (const Worker& worker : m_workers.all()) {
        first = worker.arrival && (!first || worker.arrival->spot.isBefore(first->spot)) ? worker.arrival : first;
    }
    Worker again(*this, first);
    if (first) {
        m_subject.run(kernel, again, kernel.communicates() ? std::vector<Dim3>() : std::vector{first->spot.program});
    }
    if (!again.birth) {
        return std::nullopt;
    }
    const Birth& birth = *again.birth;
    Finding finding =
        m_subject.findingAt(FindingKind::Nan, birth.spot,
                            fmt::format("This {} makes a NaN. {} That reaches {}, which {} stores as {}.",
                                        operationText(m_subject.module, birth.spot.op), birth.sentence(),
                                        m_subject.cellText(first->address),
                                        m_subject.lineText(first->spot.op, birth.spot.op), numberText(first->value)),
                            nanRemedyFor(m_subject.module, birth));
    birth.addEvidenceTo(finding);
    m_subject.relate(finding, first->spot);
    if (const TensorView* const view = m_subject.viewAt(first->address)) {
        m_subject.pointAt(finding, *view, first->address);
    }
    return finding;
}

} // namespace kdbg::check
