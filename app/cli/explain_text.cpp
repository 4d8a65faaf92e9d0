#include "app/cli/explain_output.h"
#include "core/analysis/launches/launch_names.h"
#include "core/analysis/values/tensor_choice.h"
#include "core/analysis/values/tensor_series.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/ir/origins.h"
#include "core/tensor/shape.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::cli {
namespace {

using explain::Step;
using ChainLines = std::vector<std::string>;

constexpr std::size_t kChainWidth = 120;
constexpr std::size_t kLongestCode = 200;
/// Inductor names its files by a hash of 52 letters.
constexpr std::size_t kLongestFileName = 40;
constexpr std::size_t kMostOtherLoads = 8;

bool endsClause(std::string_view text, std::size_t space) {
    return text[space - 1] == ',' || text[space - 1] == ';' || text[space - 1] == '.';
}

/// At a space outside an index: after a comma or a sentence, if that leaves the line fairly full.
std::size_t breakOfLine(std::string_view text, std::size_t room) {
    std::size_t end = text.size();
    for (std::size_t at = 1, depth = 0; text.size() > room && at <= room; ++at) {
        depth += text[at] == '[' ? 1 : 0;
        depth -= text[at] == ']' && depth > 0 ? 1 : 0;
        const bool hasGoodBreak = end < text.size() && end > room * 2 / 3 && endsClause(text, end);
        end = text[at] == ' ' && depth == 0 && (endsClause(text, at) || !hasGoodBreak) ? at : end;
    }
    return end;
}

void addWrapped(ChainLines& lines, std::string lead, std::string_view raw) {
    const std::string text = printable(raw);
    const std::string indent(lead.size() + 2, ' ');
    for (std::string_view rest = text; !rest.empty(); lead = indent) {
        const std::size_t end = breakOfLine(rest, kChainWidth - std::min(lead.size(), kChainWidth / 2));
        lines.push_back(lead + std::string(rest.substr(0, end)));
        rest = trim(rest.substr(end));
    }
}

std::string goodText(const explain::Value& good, bool isPointer) {
    return fmt::format(" (good: {}{})", isPointer ? "+ " : "", textOf(good));
}

std::string operandsText(std::span<const explain::Operand> operands) {
    std::vector<std::string> texts;
    for (const explain::Operand& operand : operands) {
        texts.push_back(textOf(operand) + (operand.good ? goodText(*operand.good, !operand.pointsInto.empty()) : ""));
    }
    return fmt::to_string(fmt::join(texts, ", "));
}

std::string placeOfStep(const Step& step) {
    if (!step.source) {
        return step.opName;
    }
    const std::string_view file = ir::baseName(step.source->file);
    return fmt::format("{}:{}", file.size() > kLongestFileName ? shortened(file, 9) : std::string(file),
                       step.source->line);
}

std::string resultOfStep(const Step& step) {
    const explain::Operand own{.name = titleOf(step), .value = step.value, .pointsInto = step.pointsInto};
    const bool isUpdate = !step.summaries.empty() && step.summaries[0].kind == explain::Summary::Kind::Atomic;
    std::string text = isUpdate ? fmt::format("{} is updated with {}", own.name, textOf(step.value)) : textOf(own);
    if (!step.good || !step.good->differs) {
        return text;
    }
    return step.written && step.good->element && textOf(*step.good->element) != own.name
               ? fmt::format("{} (good: {} = {})", text, textOf(*step.good->element), textOf(step.good->value))
               : text + goodText(step.good->value, !step.pointsInto.empty());
}

/// Leaves out the integers if an earlier access of the step has the same.
std::string readOfStep(const Step& step, const explain::Element& read, bool withValue) {
    const explain::Element* const good =
        step.good && step.good->element && !step.written ? &*step.good->element : nullptr;
    const bool isElsewhere = good && good->tensor == read.tensor && textOf(*good) != textOf(read) &&
                             std::ranges::count(step.reads, read.tensor, &explain::Element::tensor) == 1;
    const std::string integers = operandsText(read.chosenBy);
    const auto isAlike = [&](const explain::Element& other) { return operandsText(other.chosenBy) == integers; };
    const bool isRepeated =
        (step.written && isAlike(*step.written)) || &*std::ranges::find_if(step.reads, isAlike) != &read;
    return fmt::format("{}{}{}{}", textOf(read), withValue ? " = " + textOf(read.value) : "",
                       isElsewhere ? fmt::format(" (good: {})", textOf(*good)) : "",
                       integers.empty() || isRepeated ? "" : ", chosen by " + integers);
}

void addStep(ChainLines& lines, const Step& step, std::size_t idWidth) {
    std::string lead = fmt::format("  {:>{}}  ", step.id, idWidth);
    const auto add = [&](const std::string& text) {
        addWrapped(lines, lead, text);
        lead.assign(idWidth + 6, ' ');
    };
    if (step.source || !step.opName.empty()) {
        add(fmt::format("{}{}  {}", placeOfStep(step),
                        step.iteration ? fmt::format(" (iteration {})", *step.iteration) : "",
                        step.code.empty() && step.source ? step.opName : shortened(step.code, kLongestCode)));
    }
    const bool isPlainLoad = step.reads.size() == 1 && step.operands.empty() && step.summaries.empty() &&
                             !step.written && textOf(step.reads[0].value) == textOf(step.value);
    if (isPlainLoad) {
        add(fmt::format("{} from {}", resultOfStep(step), readOfStep(step, step.reads[0], false)));
    } else if (step.kind != Step::Kind::Opaque) {
        const bool hasIntegers = step.written && !step.written->chosenBy.empty();
        add(resultOfStep(step) + (step.operands.empty() ? "" : " from " + operandsText(step.operands)) +
            (hasIntegers ? "; place chosen by " + operandsText(step.written->chosenBy) : ""));
        std::ranges::for_each(step.reads, [&](const auto& read) { add("It reads " + readOfStep(step, read, true)); });
    }
    for (const explain::Summary& summary : step.summaries) {
        add(textOf(summary));
    }
    std::ranges::for_each(step.notes, add);
}

std::string headlineOfCell(const session::Session& session, const analysis::LaunchNumbers& numbers,
                           const explain::Explanation& it) {
    return fmt::format("{} {} = {}{}{}{}", describeTensor(session, numbers, session[it.tensor]),
                       tensor::indexText(it.cell), textOf(it.recorded),
                       it.expected ? ", expected " + textOf(*it.expected) : "",
                       it.good ? ", in the good session " + textOf(*it.good) : "",
                       it.whyChosen.empty() ? "" : fmt::format(" ({})", it.whyChosen));
}

std::string headingOfProgram(const session::Session& session, const analysis::LaunchNumbers& numbers,
                             const Step& step) {
    const std::optional<std::size_t> number = numbers.overall(*step.launch);
    const std::string name = analysis::nameOf(session, session.launches.setupOf(*step.launch));
    return fmt::format("{}{}{}", number ? fmt::format("Launch {}, ", *number) : "A ",
                       shortened(analysis::withoutScope(name), kChainWidth * 2 / 3),
                       step.program ? ", program " + analysis::programText(*step.program) : "");
}

std::string otherLoadsText(const explain::Explanation& explanation) {
    std::vector<std::string> texts;
    for (const Step& step : explanation.otherLoads) {
        for (const explain::Element& read : step.reads) {
            texts.push_back(fmt::format("{} at {}", textOf(read), placeOfStep(step)));
        }
    }
    if (texts.size() > kMostOtherLoads) {
        const std::size_t rest = texts.size() - kMostOtherLoads;
        texts.resize(kMostOtherLoads);
        texts.push_back(fmt::format("and {} more", formatCount(rest)));
    }
    return texts.empty() ? std::string() : fmt::format("Other loads on the chain: {}.", fmt::join(texts, ", "));
}

} // namespace

std::size_t linesOfStep(const explain::Step& step) {
    ChainLines lines;
    addStep(lines, step, 2);
    return lines.size() + (step.kind >= Step::Kind::Store ? 2 : 0);
}

void printExplanation(const session::Session& session, const explain::Explanation& explanation) {
    const analysis::LaunchNumbers numbers(session);
    std::size_t idWidth = 1;
    for (const Step& step : explanation.steps) {
        idWidth = std::max(idWidth, step.id.size());
    }
    ChainLines lines;
    addWrapped(lines, "", headlineOfCell(session, numbers, explanation));
    for (const Step* previous = nullptr; const Step& step : explanation.steps) {
        if (!previous || std::tie(step.launch, step.program) != std::tie(previous->launch, previous->program)) {
            lines.emplace_back();
            addWrapped(lines, "", step.launch ? headingOfProgram(session, numbers, step) : "");
        }
        addStep(lines, step, idWidth);
        previous = &step;
    }
    lines.emplace_back();
    addWrapped(lines, "", otherLoadsText(explanation));
    std::ranges::for_each(explanation.notes, [&](const std::string& note) { addWrapped(lines, "", note); });
    if (std::ranges::any_of(explanation.steps, &Step::hasMore)) {
        lines.emplace_back("--expand N shows more behind step N, and --expand N@K its term or iteration K.");
    }
    fmt::print("{}\n", fmt::join(lines, "\n"));
}

} // namespace kdbg::cli
