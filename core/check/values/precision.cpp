#include "core/check/values/precision.h"

#include "core/check/run/experiment.h"
#include "core/check/run/source_text.h"
#include "core/check/values/non_finite.h"
#include "core/interpreter/values/conversions.h"
#include "core/interpreter/values/floats.h"
#include "core/triton/attributes.h"

#include <fmt/format.h>

namespace kdbg::check {
namespace {

using tensor::ElementType;
using triton::Op;

constexpr std::size_t kFewestSampledPrograms = 3;
constexpr std::size_t kMostSampledPrograms = 16;
constexpr std::size_t kEnoughCells = 64;
// A stored value may be this many roundings off, of the coarsest type that goes into it; fewer after a narrow
// accumulator.
constexpr double kRoundingsAllowed = 16;
constexpr double kRoundingsOfAccumulator = 2;
/// Nobody relies on more than four digits of an f32 kernel's result.
constexpr double kSmallestLoss = 1e-4;
constexpr double kWrongResult = 0.01;
/// Operands this much larger than their sum have cancelled.
constexpr double kCancelling = 8;

/// How far values lie from those of the run in f64, relative to their size.
struct Deviation {
    double errors = 0;
    double sizes = 0;
    std::vector<double> shares;

    void add(double own, double exact) {
        if (std::isfinite(own) && std::isfinite(exact) && std::abs(exact) < 1e30) {
            errors += (own - exact) * (own - exact);
            sizes += exact * exact;
            shares.push_back(exact == 0 ? 0 : std::abs((own - exact) / exact));
        }
    }
    double relative() const { return sizes > 0 ? std::sqrt(errors / sizes) : 0; }
    /// A few cells on the other side of a comparison or a rounding step are no loss of precision.
    bool exceeds(double limit) const {
        return relative() > limit &&
               std::ranges::count_if(shares, [&](double share) { return share > limit / 2; }) * 4 >= std::ssize(shares);
    }
};

/// Keeps a sample of each float tile that a program computes, in order.
class ValueTrace : public interpreter::Observer {
public:
    struct Entry {
        ir::ValueId value = ir::ValueId::None;
        Spot spot;
        std::vector<double> cells;
        /// The size of its first operand.
        double operandSize = 0;
    };

    ValueTrace(const Subject& subject, const Makers& floats, bool isWide)
        : m_subject(subject), m_floats(floats), m_isWide(isWide) {}

    void onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) override {
        constexpr std::size_t kSampledCells = 64;
        constexpr std::size_t kMostEntries = 1 << 17;
        const Maker* const maker = m_floats.find(value);
        if (!maker || entries.size() == kMostEntries) {
            return;
        }
        Entry& entry = entries.emplace_back(value, spotOf(moment, maker->op));
        const std::vector<double> numbers =
            numbersOf(tile, m_isWide ? ElementType::F64 : maker->element, maker->extent);
        const auto marks = tile.marks.lanes<interpreter::Mark>(numbers.size());
        for (std::size_t cell = 0; cell < numbers.size(); cell += (numbers.size() / kSampledCells) | 1U) {
            entry.cells.push_back(isUnknown(marks[cell]) ? NAN : numbers[cell]);
        }
        if (m_isWide && (maker->kind == Op::AddF || maker->kind == Op::SubF)) {
            entry.operandSize = std::abs(
                numbersOf(operandOf(m_subject.module, moment, maker->op, 0), ElementType::F64, maker->extent).front());
        }
    }

    std::vector<Entry> entries;

private:
    const Subject& m_subject;
    const Makers& m_floats;
    bool m_isWide;
};

/// The casts to a narrower type whose results a loop carries. Any other is taken as asked for.
std::vector<ir::OpId> accumulatorCastsOf(const Subject& subject) {
    const ir::Module& module = subject.module;
    std::vector<ir::OpId> casts = subject.calls.reachableFrom(subject.code.function);
    std::erase_if(casts, [&](ir::OpId op) {
        return triton::kindOf(module, op) != Op::ConvertF || module.results(op).empty() ||
               std::ranges::none_of(module.uses(module.results(op)[0]), [&](const ir::Use& use) {
                   return triton::kindOf(module, use.op) == Op::Yield && triton::isLoop(module, module[use.op].parent);
               });
    });
    return casts;
}

bool comesStraightFromLoad(const Subject& subject, ir::ValueId value) {
    const ir::OpId op = subject.module.definingOp(value);
    const Op kind = triton::kindOf(subject.module, op);
    return triton::roleOf(subject.module, op) == triton::Role::Load ||
           ((kind == Op::ConvertLayout || isBetween(kind, Op::Splat, Op::Transpose)) &&
            comesStraightFromLoad(subject, subject.module.operand(op, 0)));
}

/// The IR does not tell a precision that was asked for from the default, but the call's text does.
bool namesItsPrecision(const Subject& subject, ir::OpId dot) {
    const std::string text = subject.textOf(dot);
    return std::ranges::any_of(std::array{"tf32", "TF32", "precision", "PRECISION"},
                               [&](const char* word) { return text.find(word) != std::string::npos; });
}

/// Whether the op takes back a constant that was just added, which is a way to round.
bool undoesConstant(const ir::Module& module, ir::OpId op) {
    const auto addsConstant = [&](ir::OpId sum) {
        return isBetween(triton::kindOf(module, sum), Op::AddF, Op::SubF) &&
               triton::kindOf(module, module.definingOp(module.operand(sum, 1))) == Op::Constant;
    };
    return addsConstant(op) && addsConstant(module.definingOp(module.operand(op, 0)));
}

bool cutsToTf32(const ir::Module& module, ir::OpId op) {
    return triton::kindOf(module, op) == Op::Dot &&
           triton::typeOf(module, module.operand(op, 0)).element == ElementType::F32 &&
           triton::precisionOf(module, op) == triton::Precision::Tf32;
}

std::string percentText(double share) {
    return share < 0.1 ? fmt::format("{:.2g}%", share * 100) : fmt::format("{:.0f}%", share * 100);
}

class PrecisionJudge {
public:
    explicit PrecisionJudge(const Subject& subject)
        : m_subject(subject), m_floats(subject.module), m_casts(accumulatorCastsOf(subject)) {
        m_floats.watchAll(subject, [](const Maker& maker) { return tensor::isFloat(maker.element); });
    }

    std::optional<Finding> judge() {
        if (m_floats.values().empty()) {
            return std::nullopt;
        }
        compareStores();
        for (const auto& [op, store] : m_stores) {
            const interpreter::Slice slice = m_subject.sliceFor({.values = {m_subject.accessOf(op).data}});
            const double rounding = coarsestRoundingIn(slice);
            const double limit = std::max(kRoundingsOfAccumulator * rounding, kSmallestLoss);
            if (std::optional<Finding> finding =
                    store.deviation.exceeds(limit) ? blame(store, slice, rounding) : std::nullopt) {
                return finding;
            }
        }
        return std::nullopt;
    }

private:
    struct Store {
        Deviation deviation;
        /// The cell that is furthest off, and what it is in f64.
        StoredCell worst;
        double exact = 0;
    };

    interpreter::Demand inF64(interpreter::Demand demand) const {
        demand.isWide = true;
        demand.keptWide = m_casts;
        return demand;
    }

    void compareStores() {
        const Experiment own(m_subject);
        const Experiment wide(m_subject, inF64({}));
        const std::uint64_t count = m_subject.programCount();
        std::set<std::uint64_t> done;
        std::size_t fewest = 0;
        for (std::size_t trial = 0; trial < (own.runsAllPrograms() ? 1 : kMostSampledPrograms) &&
                                    (trial < kFewestSampledPrograms || fewest < kEnoughCells);
             ++trial) {
            // The last, and then ever more finely through the grid.
            const std::uint64_t number =
                trial == 0 ? count - 1
                           : static_cast<std::uint64_t>(std::fmod(0.618034 * static_cast<double>(trial - 1), 1) *
                                                        static_cast<double>(count));
            if (done.insert(number).second) {
                const Dim3 program = programNumbered(m_subject.call.grid, number);
                compare(lastStoresOf(own.storesOf(program).value_or(StoredCells())),
                        lastStoresOf(wide.storesOf(program).value_or(StoredCells())));
            }
            fewest = m_stores.empty() ? 0 : SIZE_MAX;
            for (const auto& [op, store] : m_stores) {
                fewest = std::min(fewest, store.deviation.shares.size());
            }
        }
    }

    void compare(const StoredCells& own, const StoredCells& wide) {
        std::map<ir::OpId, bool> isFloat;
        for (std::size_t at = 0; own.size() == wide.size() && at < own.size(); ++at) {
            const StoredCell& cell = own[at];
            const auto [type, isNew] = isFloat.try_emplace(cell.spot.op);
            type->second =
                isNew ? tensor::isFloat(triton::typeOf(m_subject.module, m_subject.accessOf(cell.spot.op).data).held())
                      : type->second;
            if (!type->second || cell.address != wide[at].address || !cell.isKnown || !wide[at].isKnown) {
                continue;
            }
            Store& store = m_stores[cell.spot.op];
            store.deviation.add(cell.value, wide[at].value);
            if (const double error = std::abs(cell.value - wide[at].value);
                std::isfinite(error) && error > std::abs(store.worst.value - store.exact)) {
                store.worst = cell;
                store.exact = wide[at].value;
            }
        }
    }

    /// Loads of 8-bit floats are the same in both runs, and nothing is computed in such a type.
    double coarsestRoundingIn(const interpreter::Slice& slice) const {
        double rounding = 0;
        for (const ir::ValueId value : m_floats.values()) {
            const Maker& maker = *m_floats.find(value);
            if (slice.has(value) && (tensor::bitsOf(maker.element) > 8 || maker.kind == Op::ConvertF)) {
                rounding = std::max(rounding, interpreter::roundoffOf(maker.element));
            }
        }
        return rounding;
    }

    /// Finds the first value that is as far off as the store, or nearly.
    std::optional<Finding> blame(const Store& store, const interpreter::Slice& slice, double rounding) const {
        const interpreter::Demand demand{.values = m_floats.values()};
        ValueTrace own(m_subject, m_floats, false);
        ValueTrace wide(m_subject, m_floats, true);
        Experiment(m_subject, demand).storesOf(store.worst.spot.program, &own);
        Experiment(m_subject, inF64(demand)).storesOf(store.worst.spot.program, &wide);
        const double limit = std::max(store.deviation.relative() / 4,
                                      std::max(kRoundingsOfAccumulator * rounding, kSmallestLoss) * 0.75);
        for (std::size_t at = 0;
             at < std::min(own.entries.size(), wide.entries.size()) && own.entries[at].value == wide.entries[at].value;
             ++at) {
            Deviation deviation;
            for (std::size_t cell = 0; slice.has(own.entries[at].value) && cell < own.entries[at].cells.size();
                 ++cell) {
                deviation.add(own.entries[at].cells[cell], wide.entries[at].cells[cell]);
            }
            // Any op after it only amplifies what the dot has dropped.
            const bool isCut = rounding < kSmallestLoss && deviation.relative() > kSmallestLoss / 10 &&
                               cutsToTf32(m_subject.module, own.entries[at].spot.op);
            if (deviation.relative() > limit || isCut) {
                return findingFor(wide.entries[at], store, rounding);
            }
        }
        return std::nullopt;
    }

    std::optional<Finding> findingFor(const ValueTrace::Entry& culprit, const Store& store, double rounding) const {
        const ir::Module& module = m_subject.module;
        const Maker& maker = *m_floats.find(culprit.value);
        const std::string operation = operationText(module, maker.op);
        const double loss = store.deviation.relative();
        const bool cancels = culprit.operandSize > kCancelling * std::abs(culprit.cells.front());
        const bool sums = maker.kind == Op::Dot || maker.kind == Op::Reduce || maker.kind == Op::Scan ||
                          triton::loopAround(module, maker.op) != ir::OpId::None;
        const bool accumulates = !cancels && sums && interpreter::isNarrow(maker.element);
        const bool isTf32 = cutsToTf32(module, maker.op);
        const bool isRounding = culprit.operandSize * interpreter::roundoffOf(maker.element) > 1.0 / 256 &&
                                undoesConstant(module, maker.op);
        const bool isSmooth = isBetween(maker.kind, Op::AddF, Op::ApproximateDivF) || maker.kind == Op::Fma ||
                              maker.kind == Op::Math || maker.kind == Op::ExternElementwise || sums;
        if ((!accumulates && !store.deviation.exceeds(kRoundingsAllowed * rounding)) ||
            (isTf32 && namesItsPrecision(m_subject, maker.op)) || !isSmooth || isRounding) {
            return std::nullopt;
        }
        Finding finding = m_subject.findingAt(FindingKind::Precision, culprit.spot,
                                              fmt::format("This {} loses most of the result's accuracy.", operation));
        finding.severity = loss >= std::max(kWrongResult, 8 * rounding) ? Severity::Error : Severity::Warning;
        if (isTf32) {
            finding.message = "This dot cuts its f32 operands to tf32, which keeps about three digits.";
            finding.remedy =
                R"(Pass input_precision="ieee" for full accuracy, or input_precision="tf32" if this is enough.)";
            const bool isPlain = comesStraightFromLoad(m_subject, module.operand(maker.op, 0)) &&
                                 comesStraightFromLoad(m_subject, module.operand(maker.op, 1));
            // In a library, it is its authors' choice.
            const bool isOwn = finding.source && !isInLibrary(m_subject.session, finding.source->file);
            finding.severity =
                (isPlain && isOwn) || finding.severity == Severity::Error ? finding.severity : Severity::Advice;
        } else if (accumulates) {
            finding.message = fmt::format("This {} accumulates in {}, and its rounding errors add up.", operation,
                                          nameOf(maker.element));
            finding.remedy = "Accumulate in tl.float32, and cast once at the end.";
        } else if (cancels) {
            finding.message =
                fmt::format("This {} cancels: operands of about {:.3g} leave {:.3g}, and their rounding errors stay.",
                            operation, culprit.operandSize, culprit.cells.front());
            finding.remedy =
                "Avoid the difference of large numbers. For a variance, subtract the mean before squaring.";
        }
        finding.message += fmt::format(" What {} stores is {} off a run in f64: {} is {} in place of {}.",
                                       m_subject.lineText(store.worst.spot.op, maker.op), percentText(loss),
                                       m_subject.cellText(store.worst.address), numberText(store.worst.value),
                                       numberText(store.exact));
        finding.evidence["relative_error"] = numberText(loss);
        m_subject.relate(finding, store.worst.spot);
        if (const TensorView* const view = m_subject.viewAt(store.worst.address)) {
            m_subject.pointAt(finding, *view, store.worst.address);
        }
        return finding;
    }

    const Subject& m_subject;
    Makers m_floats;
    std::vector<ir::OpId> m_casts;
    std::map<ir::OpId, Store> m_stores;
};

} // namespace

std::optional<Finding> findLostPrecision(const Subject& subject) {
    return PrecisionJudge(subject).judge();
}

} // namespace kdbg::check
