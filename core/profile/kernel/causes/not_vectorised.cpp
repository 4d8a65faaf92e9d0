// An access is narrow because the compiler cannot prove an alignment. Each remedy is first tried on its rules.

#include "core/base/finding_kinds.h"
#include "core/base/units.h"
#include "core/profile/kernel/causes/access_costs.h"
#include "core/profile/kernel/counting/banks.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::profile::causes {
namespace {

using Multiples = counting::Alignment::Assumptions;

/// Triton notes only whether an argument is a multiple of this.
constexpr std::int64_t kNotedMultiple = 16;
/// `cp.async` moves no fewer.
constexpr std::uint32_t kNarrowestCopyBytes = 4;

/// What the compiler would have to know for an access to be wider.
struct Widening {
    std::uint32_t vectorBytes = 0;
    Multiples needed;
};

class NarrowAccess {
public:
    NarrowAccess(const Subject& subject, const counting::GlobalOp& op)
        : m_subject(subject), m_module(subject.model.module()), m_op(op) {}

    /// Prefers what is true of this launch to what would take other tensors.
    std::optional<Widening> widening() const {
        Multiples actual;
        Multiples wished;
        for (const ir::ValueId value : m_op.alignment->unknowns()) {
            actual[value] = actualMultipleOf(value);
            wished[value] = argumentOf(value) ? kNotedMultiple : actual[value];
        }
        const std::uint32_t now = std::max(m_op.vectorBytes, bytesWith({}));
        const std::uint32_t best = bytesWith(wished);
        if (const std::uint32_t hinted = bytesWith(actual);
            hinted > now && hinted >= std::min(best, 2 * kNarrowestCopyBytes)) {
            return leastFor(hinted, actual);
        }
        return best > now ? std::optional(leastFor(best, wished)) : std::nullopt;
    }

    /// The greatest power of two, up to what Triton notes, that divides each of its values.
    std::int64_t actualMultipleOf(ir::ValueId value) const {
        const session::Argument* const argument = argumentOf(value);
        const auto loaded = m_subject.counts.loadedBits.find(value);
        std::uint64_t bits = loaded == m_subject.counts.loadedBits.end() ? 1 : loaded->second;
        bits = argument ? argument->bits.value_or(argument->address.value_or(1)) : bits;
        return std::int64_t{1} << std::countr_zero(bits | kNotedMultiple);
    }

    const session::Argument* argumentOf(ir::ValueId value) const {
        const bool isParameter = m_module[value].isArgument() && m_module[value].op == m_subject.model.code->function;
        const std::optional<std::size_t> at =
            isParameter ? m_subject.call.argumentAt(m_module[value].index) : std::nullopt;
        return at ? &m_subject.call.arguments[*at] : nullptr;
    }

private:
    /// A thread gets no more than its share of the tile.
    std::uint32_t bytesWith(const Multiples& multiples) const {
        const auto threads = static_cast<std::uint64_t>(m_subject.occupancy().warpsPerBlock) * counting::kWarpLanes;
        const std::vector<std::int64_t> widths = m_op.alignment->widths(multiples);
        const std::uint64_t cells = std::min<std::uint64_t>(widths.empty() ? 1 : std::ranges::max(widths),
                                                            std::max<std::uint64_t>(m_op.cells / threads, 1));
        return static_cast<std::uint32_t>(
            std::min<std::uint64_t>(cells * m_op.elementBytes, counting::kWidestVectorBytes));
    }

    Widening leastFor(std::uint32_t bytes, Multiples multiples) const {
        for (const auto& [value, multiple] : Multiples(multiples)) {
            multiples.erase(value);
            if (bytesWith(multiples) < bytes) {
                multiples[value] = multiple;
            }
        }
        return {bytes, std::move(multiples)};
    }

    const Subject& m_subject;
    const ir::Module& m_module;
    const counting::GlobalOp& m_op;
};

struct Hindrance {
    std::string reason;
    std::string remedy;
};

Hindrance hindranceOf(const Subject& subject, const NarrowAccess& access, ir::ValueId value, std::int64_t multiple) {
    const session::Argument* const argument = access.argumentOf(value);
    if (!argument) {
        const std::optional<SourcePlace> place = subject.model.code->sourceOf(subject.model.module()[value].op);
        const std::string what = place ? fmt::format("the value that line {} loads", place->line) : "a loaded value";
        return {fmt::format("the compiler does not know that {} is a multiple of {}", what, multiple),
                fmt::format("If that always holds, say so there with value = tl.multiple_of(value, {}).", multiple)};
    }
    if (argument->address) {
        return {fmt::format("'{}' does not start at a multiple of 16 bytes", argument->name),
                fmt::format("Pass a tensor that does, such as {}.clone(), instead of a slice.", argument->name)};
    }
    const std::string number = formatCount(argument->bits.value_or(0));
    if (access.actualMultipleOf(value) < multiple) {
        return {fmt::format("{} is {}, which is no multiple of 16", argument->name, number),
                fmt::format("Pad the tensors so that {} is a multiple of 16.", argument->name)};
    }
    return {fmt::format("{} is {}, and {}", argument->name, number,
                        multiple < kNotedMultiple ? "Triton notes only multiples of 16"
                                                  : "the kernel is not specialised on it"),
            fmt::format("If {0} is always a multiple of {1}, start the kernel with {0} = {0} // {1} * {1}.",
                        argument->name, multiple)};
}

bool blocksPipelining(const Subject& subject, const counting::GlobalOp& op, std::uint32_t widerBytes) {
    return op.kind == GlobalAccess::Kind::Load && op.vectorBytes < kNarrowestCopyBytes &&
           widerBytes >= kNarrowestCopyBytes && subject.runsOf(op.block) > 2 && subject.feedsDot(op.op);
}

} // namespace

std::optional<Finding> notVectorised(const Subject& subject, Explained& explained) {
    // The dot waits for such a load, which also has to pass through registers.
    constexpr double kUnpipelinedFactor = 3;
    std::vector<AccessCost> costs;
    std::map<std::size_t, Widening> widenings;
    for (std::size_t index = 0; index < subject.model.globalOps.size(); ++index) {
        const counting::GlobalOp& op = subject.model.globalOps[index];
        const counting::Traffic& traffic = subject.counts.accesses[index].traffic;
        const bool isNarrow = hasTraffic(subject, index) && op.kind != GlobalAccess::Kind::Atomic &&
                              2 * op.vectorBytes < counting::kWidestVectorBytes;
        if (const auto widening = isNarrow ? NarrowAccess(subject, op).widening() : std::nullopt) {
            const double factor = blocksPipelining(subject, op, widening->vectorBytes) ? kUnpipelinedFactor : 1;
            costs.push_back({index, subject.nsOfCycles(factor * cyclesOf(op, traffic)),
                             subject.nsOfCycles(cyclesOf(op, idealTraffic(op, traffic, widening->vectorBytes)))});
            widenings[index] = *widening;
        }
    }
    const double gain = gainOfFixing(subject, costs);
    if (!subject.isWorthIt(gain)) {
        return std::nullopt;
    }
    const std::size_t index = costs.front().index;
    const counting::GlobalOp& op = subject.model.globalOps[index];
    const Widening& widening = widenings[index];
    std::vector<std::string> reasons;
    std::vector<std::string> remedies;
    std::vector<std::string> arguments;
    for (const NarrowAccess access(subject, op); const auto& [value, multiple] : widening.needed) {
        Hindrance hindrance = hindranceOf(subject, access, value, multiple);
        reasons.push_back(std::move(hindrance.reason));
        remedies.push_back(std::move(hindrance.remedy));
        if (const session::Argument* argument = access.argumentOf(value)) {
            arguments.push_back(argument->name);
        }
    }
    Finding finding = subject.finding(
        FindingKind::NotVectorised, gain, op.op,
        fmt::format("The {} moves {} for each thread at a time instead of {}{}: {}.", subject.nameOfAccess(index),
                    formatBytes(op.vectorBytes), formatBytes(widening.vectorBytes),
                    blocksPipelining(subject, op, widening.vectorBytes) ? ", which is too narrow to be pipelined" : "",
                    fmt::join(reasons, "; ")),
        fmt::format("{}", fmt::join(remedies, " ")));
    finding.evidence = {{"vector_bytes", std::to_string(op.vectorBytes)},
                        {"possible_bytes", std::to_string(widening.vectorBytes)},
                        {"arguments", fmt::format("{}", fmt::join(arguments, ","))}};
    addOtherAccesses(finding, subject, costs, explained);
    return finding;
}

} // namespace kdbg::profile::causes
