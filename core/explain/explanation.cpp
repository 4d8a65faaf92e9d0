#include "core/explain/explanation.h"

#include "core/base/units.h"
#include "core/tensor/shape.h"

#include <fmt/ranges.h>

namespace kdbg::explain {
namespace {

std::string withIndex(const std::string& name, const tensor::Shape& index) {
    return index.empty() ? name : name + tensor::indexText(index);
}

std::string offsetFrom(const std::string& tensor, std::int64_t offset) {
    const auto size = static_cast<std::uint64_t>(offset);
    return fmt::format("{} {} {}", tensor, offset < 0 ? '-' : '+', offset < 0 ? 0 - size : size);
}

std::string termName(const Summary& summary, std::int64_t position) {
    return fmt::format("{} {}", summary.kind == Summary::Kind::Loop ? "iteration" : "term", position);
}

std::string headOf(const Summary& summary) {
    using enum Summary::Kind;
    switch (summary.kind) {
    case Sum: return "Sum of " + formatCount(summary.terms, "term");
    case Maximum: return "Maximum of " + formatCount(summary.terms, "term");
    case Minimum: return "Minimum of " + formatCount(summary.terms, "term");
    case Reduction: return "Reduction of " + formatCount(summary.terms, "term");
    case Scan: return "Scan over " + formatCount(summary.terms, "term");
    case Dot: return "Dot of " + formatCount(summary.terms, "product");
    case Loop: return "After " + formatCount(summary.terms, "iteration");
    case Atomic: return formatCount(summary.terms, "atomic update");
    }
    return {};
}

std::string dominantOf(const Summary& summary) {
    std::vector<std::string> terms;
    terms.reserve(summary.dominant.size());
    for (const Term& term : summary.dominant) {
        terms.push_back(fmt::format("{} ({})", textOf(term.value, 4),
                                    terms.empty() ? termName(summary, term.position) : std::to_string(term.position)));
    }
    const std::string_view which = summary.kind == Summary::Kind::Minimum ? "smallest" : "largest";
    return summary.terms < 2 || terms.empty()
               ? std::string()
               : fmt::format("; {}{}: {}", which, summary.kind == Summary::Kind::Loop ? " changes" : "",
                             fmt::join(terms, ", "));
}

std::string maskedOf(const Summary& summary) {
    if (summary.masked == 0) {
        return {};
    }
    const std::string lead = fmt::format(" {}{} from masked lanes", summary.isMaskedLowerBound ? "At least " : "",
                                         formatCount(summary.masked, "term comes", "terms come"));
    if (summary.maskedThatCount == 0) {
        return lead + ", with no effect.";
    }
    const std::string some =
        summary.maskedThatCount == summary.masked ? "" : formatCount(summary.maskedThatCount) + " of them ";
    const std::string_view ending = summary.maskedThatCount == 1 ? "s" : "";
    return summary.maskedSum == 0
               ? fmt::format("{}, and {}affect{} the result.", lead, some, ending)
               : fmt::format("{}, and {}add{} {:.5g} to the sum.", lead, some, ending, summary.maskedSum);
}

} // namespace

std::string titleOf(const Step& step) {
    if (step.written) {
        return textOf(*step.written);
    }
    return withIndex(step.variable.empty() ? step.opName : step.variable, step.cell);
}

std::string textOf(const Operand& operand) {
    const bool isPointer = !operand.pointsInto.empty() && operand.value.isKnown();
    return fmt::format("{} = {}", withIndex(operand.name, operand.cell),
                       isPointer ? offsetFrom(operand.pointsInto, operand.value.integer) : textOf(operand.value));
}

std::string textOf(const Element& element) {
    const std::string name = element.tensor.empty() ? "memory" : element.tensor;
    if (element.index) {
        return withIndex(name, *element.index) + (element.isMasked ? " (masked)" : "");
    }
    if (!element.offset) {
        return name + (element.isMasked ? " (masked)" : " (at an unknown index)");
    }
    return offsetFrom(name, *element.offset) + (element.isMasked ? " (masked)" : " (none of its elements)");
}

std::string textOf(const Summary& summary) {
    std::string text = headOf(summary) + dominantOf(summary) + "." + maskedOf(summary);
    if (summary.unusual) {
        text += fmt::format(" The first that is unusual is {}, which {}.", termName(summary, summary.unusual->position),
                            summary.whyUnusual);
    }
    return text;
}

} // namespace kdbg::explain
