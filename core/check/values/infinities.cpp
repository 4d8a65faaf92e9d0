#include "core/check/values/infinities.h"

#include "core/check/run/experiment.h"

#include <fmt/format.h>

namespace kdbg::check {
namespace {

using tensor::ElementType;

/// For each op, this many of its programs are run again.
constexpr std::size_t kMostClampedPrograms = 8;
constexpr double kMarkedShare = 0.01;

double largestOf(ElementType element) {
    switch (element) {
    case ElementType::F64: return std::numeric_limits<double>::max();
    case ElementType::F16: return 65504;
    case ElementType::F8E5M2: return 57344;
    default: return 0x1.fep127;
    }
}

/// Makes every new infinity finite, but for those of one op.
class Clamp : public interpreter::Observer {
public:
    Clamp(const Subject& subject, const Makers& arithmetic, ir::OpId spared)
        : m_subject(subject), m_arithmetic(arithmetic), m_spared(spared) {}

    void onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) override {
        const Maker* const maker = m_arithmetic.find(value);
        const auto cells =
            maker ? newOddCells(m_subject.module, moment, *maker, tile, Oddity::Infinity) : std::vector<std::size_t>();
        if (cells.empty()) {
            return;
        }
        if (std::ranges::none_of(births, [&](const Birth& birth) { return birth.spot.op == maker->op; })) {
            births.push_back(birthOf(m_subject.module, moment, *maker, tile, cells.front()));
        }
        const std::vector<double> values = numbersOf(tile, maker->element, maker->extent);
        std::vector<std::pair<std::size_t, double>> finite;
        for (const std::size_t cell : maker->op == m_spared ? std::span<const std::size_t>() : std::span(cells)) {
            finite.emplace_back(cell, std::copysign(largestOf(maker->element), values[cell]));
        }
        replaceCells(tile, maker->element, maker->extent, finite);
    }

    /// The first of each op, in order.
    std::vector<Birth> births;

private:
    const Subject& m_subject;
    const Makers& m_arithmetic;
    ir::OpId m_spared;
};

std::string infinityRemedyFor(const Subject& subject, const Birth& birth) {
    const ir::OpId op = birth.spot.op;
    if (operationText(subject.module, op).find("exp") != std::string::npos) {
        return "Keep its argument small: subtract the row's maximum first, or treat large values apart with tl.where.";
    }
    const bool isHalf = triton::typeOf(subject.module, subject.module.results(op).front()).element == ElementType::F16;
    return isHalf && std::ranges::count(birth.operands, 0) == 0 ? "f16 ends at 65,504. Keep this value in tl.float32."
                                                                : "";
}

Finding infinityFinding(const Subject& subject, const Birth& birth, const Change& change) {
    const ir::OpId op = birth.spot.op;
    const StoredCell& stored = change.before;
    Finding finding =
        subject.findingAt(FindingKind::Infinity, birth.spot,
                          fmt::format("This {} gives {} from finite operands. {} That reaches {}, which {} stores{}.",
                                      operationText(subject.module, op), numberText(birth.value), birth.sentence(),
                                      subject.cellText(stored.address), subject.lineText(stored.spot.op, op),
                                      change.after ? " as " + numberText(stored.value) : ""),
                          infinityRemedyFor(subject, birth));
    // The logarithm of zero is exact, and is often meant.
    const bool isLogOfZero = birth.operands == std::vector<double>{0} && birth.value < 0;
    if (isLogOfZero) {
        finding.severity = stored.value == kMinusInfinity ? Severity::Advice : Severity::Warning;
    } else {
        finding.severity = Severity::Error;
    }
    birth.addEvidenceTo(finding);
    subject.relate(finding, stored.spot);
    if (const TensorView* const view = subject.viewAt(stored.address)) {
        subject.pointAt(finding, *view, stored.address);
    }
    return finding;
}

} // namespace

InfinityCheck::InfinityCheck(const Subject& subject, interpreter::Demand& demand)
    : m_subject(subject), m_arithmetic(floatArithmeticOf(subject)) {
    m_arithmetic.addTo(demand);
}

void InfinityCheck::onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) {
    const Maker* const maker = m_arithmetic.find(value);
    if (maker && moment.doubt == interpreter::Mark::None &&
        !newOddCells(m_subject.module, moment, *maker, tile, Oddity::Infinity).empty()) {
        const std::scoped_lock lock(m_mutex);
        m_programs[maker->op].insert(moment.program);
    }
}

std::optional<Finding> InfinityCheck::finding() const {
    std::set<Dim3> chosen;
    for (const auto& [op, programs] : m_programs) {
        const std::vector all(programs.begin(), programs.end());
        for (std::size_t trial = 0; trial < kMostClampedPrograms; ++trial) {
            chosen.insert(all[trial * (all.size() - 1) / (kMostClampedPrograms - 1)]);
        }
    }
    if (chosen.empty()) {
        return std::nullopt;
    }
    const Experiment experiment(m_subject, {.values = m_arithmetic.values()});
    for (const Dim3& program : chosen) {
        Clamp all(m_subject, m_arithmetic, ir::OpId::None);
        const std::optional<StoredCells> finite = experiment.storesOf(program, &all);
        const std::optional<Change> change = firstChange(experiment.storesOf(program), finite, kMarkedShare);
        for (const Birth& birth : change ? all.births : std::vector<Birth>()) {
            Clamp others(m_subject, m_arithmetic, birth.spot.op);
            if (firstChange(experiment.storesOf(program, &others), finite, kMarkedShare)) {
                return infinityFinding(m_subject, birth, *change);
            }
        }
    }
    return std::nullopt;
}

} // namespace kdbg::check
