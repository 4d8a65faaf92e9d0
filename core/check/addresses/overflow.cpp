#include "core/check/addresses/overflow.h"

#include "core/base/units.h"
#include "core/check/addresses/address_arithmetic.h"
#include "core/check/run/access_cells.h"
#include "core/check/run/source_text.h"
#include "core/interpreter/values/integers.h"
#include "core/triton/attributes.h"
#include "core/triton/operands.h"

#include <fmt/format.h>

namespace kdbg::check {
namespace {

using interpreter::Tile;
using triton::Op;

constexpr std::int64_t kWrapOf32Bits = std::int64_t{1} << 31;
constexpr std::size_t kMostComparedRanges = 1 << 22;

bool canWrap(Op kind) {
    return isBetween(kind, Op::AddI, Op::MulI) || kind == Op::ShiftLeft || kind == Op::TruncateI;
}

/// What decides where the op goes, and whether it runs.
std::vector<ir::ValueId> placingValuesOf(const Subject& subject, const triton::GlobalAccess& access) {
    const ir::Module& module = subject.module;
    std::vector<ir::ValueId> values{access.address, access.mask};
    std::ranges::copy(triton::Operands(module, access.op).all(triton::Field::Indices), std::back_inserter(values));
    for (ir::OpId outer = module[access.op].parent; outer != ir::OpId::None; outer = module[outer].parent) {
        const Op kind = triton::kindOf(module, outer);
        const std::size_t deciding =
            kind == Op::For ? triton::kBoundOperands : static_cast<std::size_t>(kind == Op::If);
        for (std::size_t at = 0; at < deciding; ++at) {
            values.push_back(module.operand(outer, at));
        }
    }
    for (const ir::OpId op : module.nestedOps(module.functionOf(access.op))) {
        if (op < access.op && triton::kindOf(module, op) == Op::ConditionalBranch) {
            values.push_back(module.operand(op, 0));
        }
    }
    return values;
}

/// The tile's cells as the step reads them.
Tile asMeant(const ir::Module& module, const Maker& step, const Tile& tile) {
    const int bits = tensor::bitsOf(step.element);
    return bits < 32 && isNarrowUnsigned(module, module.results(step.op).front())
               ? castIntegers(Op::ExtendU, tile, bits, 64, step.extent)
               : tile;
}

/// What the op would give if its integers had 64 bits.
Tile in64Bits(const ir::Module& module, const interpreter::Moment& moment, const Maker& step) {
    const Tile first = asMeant(module, step, operandOf(module, moment, step.op, 0));
    const Tile second = asMeant(module, step, operandOf(module, moment, step.op, 1));
    if (step.kind == Op::CompareI) {
        return compareIntegers(*triton::integerPredicateOf(module, step.op), first, second, 64, step.extent);
    }
    const bool isCast = step.kind == Op::TruncateI || step.kind == Op::ExtendU;
    return isCast ? first : combineIntegers(step.kind, first, second, 64, step.extent, step.op);
}

/// Lists where one program's accesses go, as it is or with wide integers.
class AccessTrace : public interpreter::Observer {
public:
    struct Entry {
        Spot spot;
        const TensorView* view = nullptr;
        std::vector<ByteRange> ranges;
    };

    AccessTrace(const Subject& subject, const Makers* widened, const Dim3& program)
        : m_subject(subject), m_widened(widened), m_program(program) {}

    void onValue(const interpreter::Moment& moment, ir::ValueId value, Tile& tile) override {
        if (const Maker* const step = m_widened ? m_widened->find(value) : nullptr) {
            tile = in64Bits(m_subject.module, moment, *step);
        }
    }

    void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override {
        if (isTransfer(access) && moment.program == m_program && moment.doubt == interpreter::Mark::None &&
            m_ranges < kMostComparedRanges) {
            Entry& entry = entries[access.op].emplace_back(spotOf(moment, access.op), m_subject.viewOf(access));
            ByteSet reached;
            forEachRange(access, [&](const ByteRange& range) { reached.add(range); });
            reached.forEach([&](const ByteRange& range) { entry.ranges.push_back(range); });
            m_ranges += entry.ranges.size() + 1;
        }
    }

    std::map<ir::OpId, std::vector<Entry>> entries;

private:
    const Subject& m_subject;
    const Makers* m_widened;
    Dim3 m_program;
    std::size_t m_ranges = 0;
};

/// The first address that one has and the other lacks.
std::optional<std::uint64_t> firstOwnAddress(const std::vector<ByteRange>& own, const std::vector<ByteRange>& other) {
    ByteSet others;
    std::ranges::for_each(other, [&](const ByteRange& range) { others.add(range); });
    std::optional<std::uint64_t> found;
    for (const ByteRange& range : own) {
        others.forEachGap(range, [&](const ByteRange& gap) { found = found.value_or(gap.begin); });
    }
    return found;
}

struct Detour {
    AccessTrace::Entry entry;
    std::optional<std::uint64_t> actual;
    std::optional<std::uint64_t> meant;
};

std::optional<Detour> firstDetour(const std::vector<AccessTrace::Entry>& actual,
                                  const std::vector<AccessTrace::Entry>& meant) {
    const AccessTrace::Entry none;
    for (std::size_t at = 0; at < std::max(actual.size(), meant.size()); ++at) {
        const AccessTrace::Entry& one = at < actual.size() ? actual[at] : none;
        const AccessTrace::Entry& other = at < meant.size() ? meant[at] : none;
        if (one.ranges != other.ranges) {
            return Detour{at < actual.size() ? one : other, firstOwnAddress(one.ranges, other.ranges),
                          firstOwnAddress(other.ranges, one.ranges)};
        }
    }
    return std::nullopt;
}

std::string detourText(const Subject& subject, const Detour& detour, ir::OpId from) {
    const auto cell = [&](std::uint64_t address) {
        return detour.entry.view ? detour.entry.view->cellText(address) : subject.cellText(address);
    };
    const ir::OpId op = detour.entry.spot.op;
    const std::string access = fmt::format("the {} on {}", subject.accessText(op), subject.lineText(op, from));
    if (detour.actual && detour.meant) {
        return fmt::format("So {} goes to {} in place of {}.", access, cell(*detour.actual), cell(*detour.meant));
    }
    return detour.actual ? fmt::format("So {} goes to {}, which it should leave out.", access, cell(*detour.actual))
                         : fmt::format("So {} leaves out {}.", access, cell(*detour.meant));
}

std::string formulaText(Op kind, std::int64_t first, std::int64_t second, std::int64_t exact) {
    const std::string_view sign =
        kind == Op::ShiftLeft ? "<<" : std::array{"+", "-", "*"}[(indexOf(kind) - indexOf(Op::AddI)) % 3];
    return kind == Op::TruncateI
               ? fmt::format("the value is {}", signedCount(exact))
               : fmt::format("{} {} {} is {}", signedCount(first), sign, signedCount(second), signedCount(exact));
}

std::string_view nounOf(Op kind) {
    switch (kind) {
    case Op::AddI: return "addition";
    case Op::SubI: return "subtraction";
    case Op::MulI: return "multiplication";
    case Op::ShiftLeft: return "shift";
    default: return "cast";
    }
}

constexpr std::string_view kWiden = "Widen one of its operands first, with .to(tl.int64).";

} // namespace

OverflowCheck::OverflowCheck(const Subject& subject, interpreter::Demand& demand)
    : m_subject(subject), m_steps(subject.module), m_growing(subject.module), m_workers(Worker(*this)) {
    std::vector<ir::ValueId> values;
    for (const triton::GlobalAccess& access : subject.code.accesses) {
        std::ranges::copy(placingValuesOf(subject, access), std::back_inserter(values));
    }
    const std::vector<ir::OpId> steps = arithmeticOf(subject, std::move(values)).steps;
    const auto isNarrowStep = [&](const Maker& maker) {
        const int bits = tensor::bitsOf(maker.element);
        const bool computes = triton::isIntegerArithmetic(maker.kind) || maker.kind == Op::TruncateI;
        return std::ranges::binary_search(steps, maker.op) &&
               (maker.kind == Op::CompareI || maker.kind == Op::ExtendU || (computes && bits > 1 && bits < 64));
    };
    m_steps.watchAll(subject, isNarrowStep);
    m_growing.watchAll(subject, [&](const Maker& maker) { return isNarrowStep(maker) && canWrap(maker.kind); });
    m_growing.addTo(demand);
}

void OverflowCheck::Worker::onValue(const interpreter::Moment& moment, ir::ValueId value, Tile& tile) {
    const Maker* const step = m_check->m_growing.find(value);
    if (!step || moment.doubt != interpreter::Mark::None) {
        return;
    }
    // The interpreter keeps a tile with strides in that form only if no cell has wrapped.
    const bool isWhole = tile.form == Tile::Form::Affine && !tile.isUniform();
    const ir::Module& module = m_check->m_subject.module;
    const Tile exact = isWhole ? tile : in64Bits(module, moment, *step);
    const auto [lowest, highest] = extremesOf(exact, step->extent);
    const std::int64_t limit = std::int64_t{1} << (tensor::bitsOf(step->element) - 1);
    if (lowest >= -limit && highest < limit) {
        largest[indexOf(step->op)] =
            std::max(largest[indexOf(step->op)], tile.marks ? 0 : static_cast<std::int64_t>(highest));
        return;
    }
    using Integers = interpreter::CellReader<std::int64_t>;
    const Integers wide(exact, step->extent);
    const Integers narrow(asMeant(module, *step, tile), step->extent);
    for (std::size_t cell = 0; cell < step->extent.cells; ++cell) {
        if (wide.values[cell] != narrow.values[cell] && !isUnknown(narrow.marks[cell])) {
            const auto operand = [&](std::size_t index) {
                return Integers(asMeant(module, *step, operandOf(module, moment, step->op, index)), step->extent)
                    .values[cell];
            };
            m_check->m_wraps.add(
                step->op, {spotOf(moment, step->op), operand(0), operand(1), wide.values[cell], narrow.values[cell]});
            return;
        }
    }
}

OverflowCheck::Verdict OverflowCheck::judge() {
    Verdict verdict;
    for (const auto& [op, entry] : m_wraps.all()) {
        confirm(entry.first, verdict);
        if (entry.last.spot.program != entry.first.spot.program) {
            confirm(entry.last, verdict);
        }
    }
    if (std::optional<Finding> finding = verdict.findings.empty() ? advice() : std::nullopt) {
        verdict.findings.push_back(std::move(*finding));
    }
    return verdict;
}

/// Wraps can cancel, or happen only in lanes that a mask leaves out, so the program is compared with a wide one.
void OverflowCheck::confirm(const Wrap& wrap, Verdict& verdict) const {
    interpreter::Demand demand = m_subject.addressDemand();
    m_steps.addTo(demand);
    const interpreter::Kernel kernel = m_subject.kernelFor(m_subject.closedOverMemory(std::move(demand)));
    AccessTrace actual(m_subject, nullptr, wrap.spot.program);
    AccessTrace meant(m_subject, &m_steps, wrap.spot.program);
    const std::vector<Dim3> programs = kernel.communicates() ? std::vector<Dim3>() : std::vector{wrap.spot.program};
    if (!m_subject.run(kernel, actual, programs).stopped.empty() ||
        !m_subject.run(kernel, meant, programs).stopped.empty()) {
        return;
    }
    bool isTold = false;
    for (const triton::GlobalAccess& access : m_subject.code.accesses) {
        const std::optional<Detour> detour = firstDetour(actual.entries[access.op], meant.entries[access.op]);
        if (!detour ||
            !std::ranges::binary_search(arithmeticOf(m_subject, placingValuesOf(m_subject, access)).steps,
                                        wrap.spot.op) ||
            !verdict.misled.insert(access.op).second || std::exchange(isTold, true)) {
            continue;
        }
        const Maker& step = *m_growing.find(m_subject.module.results(wrap.spot.op).front());
        Finding& finding = verdict.findings.emplace_back(m_subject.findingAt(
            FindingKind::Overflow, wrap.spot,
            fmt::format("This {}-bit {} overflows. In program {}, {}, which wraps around to {}. {}",
                        tensor::bitsOf(step.element), nounOf(step.kind), programText(wrap.spot.program),
                        formulaText(step.kind, wrap.first, wrap.second, wrap.exact), signedCount(wrap.wrapped),
                        detourText(m_subject, *detour, wrap.spot.op)),
            step.kind == Op::TruncateI ? "Keep the value in 64 bits." : std::string(kWiden)));
        finding.evidence["exact"] = std::to_string(wrap.exact);
        finding.evidence["wrapped"] = std::to_string(wrap.wrapped);
        m_subject.relate(finding, detour->entry.spot);
        if (detour->entry.view) {
            m_subject.pointAt(finding, *detour->entry.view, detour->actual.value_or(detour->meant.value_or(0)));
        }
    }
}

/// Of the 32-bit products that step through a whole tensor, the one that is nearest to wrapping.
std::optional<Finding> OverflowCheck::advice() {
    // Inductor writes 64-bit offsets once the sizes need them.
    if (isGenerated(m_subject.session,
                    m_subject
                        .sourceOf(m_subject.code.accesses.empty() ? m_subject.code.function
                                                                  : m_subject.code.accesses.front().op)
                        .value_or(SourcePlace())
                        .file)) {
        return std::nullopt;
    }
    std::tuple<std::int64_t, ir::OpId, const TensorView*> nearest{0, ir::OpId::None, nullptr};
    for (const triton::GlobalAccess& access : m_subject.code.accesses) {
        const auto view = std::ranges::find_if(m_subject.views(), [&](const TensorView& it) {
            return access.parameters == std::vector<std::size_t>{it.argument().position};
        });
        for (const ir::OpId op : view == m_subject.views().end() ? std::vector<ir::OpId>()
                                                                 : arithmeticOf(m_subject, {access.address}).steps) {
            const ir::ValueId result = m_subject.module.results(op).front();
            const Maker* const step = m_growing.find(result);
            std::int64_t largest = 0;
            for (const Worker& worker : m_workers.all()) {
                largest = std::max(largest, worker.largest[indexOf(op)]);
            }
            if (step && step->kind == Op::MulI && step->element == tensor::ElementType::I32 &&
                largest > std::get<0>(nearest) && largest * 3 >= view->offsetOf(view->span().end) &&
                arithmeticOf(m_subject, {result}).grows) {
                nearest = {largest, op, &*view};
            }
        }
    }
    const auto [largest, op, view] = nearest;
    if (!view) {
        return std::nullopt;
    }
    tensor::Shape shape = view->argument().shape;
    const tensor::Shape& strides = view->argument().strides;
    std::size_t outer = 0;
    for (std::size_t axis = 0; axis < std::min(shape.size(), strides.size()); ++axis) {
        outer = shape[axis] > 1 && (shape[outer] == 1 || strides[axis] > strides[outer]) ? axis : outer;
    }
    const std::int64_t size = shape.empty() ? 0 : kWrapOf32Bits / std::max<std::int64_t>(strides.at(outer), 1);
    Finding finding =
        m_subject.findingAt(FindingKind::Overflow, op,
                            fmt::format("This 32-bit offset into {} will wrap around once axis {} is longer than {}.",
                                        view->text(), outer, signedCount(size)),
                            std::string(kWiden));
    finding.severity = Severity::Advice;
    finding.evidence.insert({{"argument", view->argument().name},
                             {"axis", std::to_string(outer)},
                             {"wraps_beyond", std::to_string(size)},
                             {"wraps_at_elements", std::to_string(kWrapOf32Bits)}});
    return finding;
}

} // namespace kdbg::check
