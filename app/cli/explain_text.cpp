#include "app/cli/explain_output.h"
#include "app/cli/findings_output.h"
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

constexpr std::size_t kChainWidth = 120;
constexpr std::size_t kLongestCode = 200;
constexpr std::size_t kMostOtherLoads = 8;

/// Breaks after a comma or a sentence where it can, and otherwise at a space.
void printWrapped(std::string lead, std::string_view raw) {
    const std::string text = printable(raw);
    const std::string indent(characterCount(lead) + 2, ' ');
    for (std::string_view rest = text; !rest.empty(); lead = indent) {
        const std::size_t room = kChainWidth - std::min(characterCount(lead), kChainWidth / 2);
        std::size_t end = rest.size();
        for (std::size_t at = 1, depth = 0; rest.size() > room && at <= room; ++at) {
            depth += rest[at] == '[' ? 1 : 0;
            depth -= rest[at] == ']' && depth > 0 ? 1 : 0;
            const bool isPause = std::string_view(",;.").find(rest[at - 1]) != std::string_view::npos;
            const bool hasPause = end < rest.size() && end > room * 2 / 3 &&
                                  std::string_view(",;.").find(rest[end - 1]) != std::string_view::npos;
            end = rest[at] == ' ' && depth == 0 && (isPause || !hasPause) ? at : end;
        }
        fmt::print("{}{}\n", lead, rest.substr(0, end));
        rest = trim(rest.substr(end));
    }
}

std::string operandsText(std::span<const explain::Operand> operands) {
    std::vector<std::string> texts;
    for (const explain::Operand& operand : operands) {
        const std::string_view sign = operand.pointsInto.empty() ? "" : "+ ";
        texts.push_back(textOf(operand) +
                        (operand.good ? fmt::format(" (good: {}{})", sign, textOf(*operand.good)) : ""));
    }
    return fmt::to_string(fmt::join(texts, ", "));
}

std::string choiceText(const explain::Element& element) {
    return element.chosenBy.empty() ? "" : ", chosen by " + operandsText(element.chosenBy);
}

class ChainPrinter {
public:
    ChainPrinter(const session::Session& session, const explain::Explanation& explanation)
        : m_session(session), m_explanation(explanation), m_numbers(session) {
        for (const Step& step : explanation.steps) {
            m_idWidth = std::max(m_idWidth, step.id.size());
        }
    }

    void print() const {
        printHeadline();
        const Step* previous = nullptr;
        for (const Step& step : m_explanation.steps) {
            if (!previous || std::tie(step.launch, step.program) != std::tie(previous->launch, previous->program)) {
                printProgram(step);
            }
            printStep(step);
            previous = &step;
        }
        fmt::print("\n");
        printOtherLoads();
        std::ranges::for_each(m_explanation.notes, [](const std::string& note) { printWrapped("", note); });
        printHint();
        if (m_explanation.cause) {
            fmt::print("\nCause:\n");
            printFindings(m_session, std::span(&*m_explanation.cause, 1));
        }
    }

private:
    void printHeadline() const {
        const explain::Explanation& it = m_explanation;
        printWrapped("", fmt::format("{} {} = {}{}{}{}", describeTensor(m_session, m_numbers, m_session[it.tensor]),
                                     tensor::indexText(it.cell), textOf(it.recorded),
                                     it.expected ? ", expected " + textOf(*it.expected) : "",
                                     it.good ? ", in the good session " + textOf(*it.good) : "",
                                     it.whyChosen.empty() ? "" : fmt::format(" ({})", it.whyChosen)));
    }

    void printProgram(const Step& step) const {
        fmt::print("\n");
        if (step.launch) {
            const std::optional<std::size_t> number = m_numbers.overall(*step.launch);
            const std::string name = analysis::nameOf(m_session, m_session.launches.setupOf(*step.launch));
            fmt::print("{}{}{}\n", number ? fmt::format("Launch {}, ", *number) : "",
                       printable(shortened(analysis::withoutScope(name), kChainWidth * 3 / 4)),
                       step.program ? ", program " + analysis::programText(*step.program) : "");
        }
    }

    static std::string placeText(const Step& step) {
        return step.source ? fmt::format("{}:{}", ir::baseName(step.source->file), step.source->line) : step.opName;
    }

    static std::string resultText(const Step& step) {
        const explain::Operand own{.name = titleOf(step), .value = step.value, .pointsInto = step.pointsInto};
        const bool isUpdate = !step.summaries.empty() && step.summaries[0].kind == explain::Summary::Kind::Atomic;
        std::string text = isUpdate ? fmt::format("{} is updated with {}", own.name, textOf(step.value)) : textOf(own);
        if (step.good && step.good->differs) {
            const bool isElsewhere = step.written && step.good->element && textOf(*step.good->element) != own.name;
            text += isElsewhere
                        ? fmt::format(" (good: {} = {})", textOf(*step.good->element), textOf(step.good->value))
                        : fmt::format(" (good: {}{})", step.pointsInto.empty() ? "" : "+ ", textOf(step.good->value));
        }
        return text;
    }

    static std::string readText(const Step& step, const explain::Element& read, bool withValue) {
        const explain::Element* const good =
            step.good && step.good->element && !step.written ? &*step.good->element : nullptr;
        const bool isElsewhere = good && good->tensor == read.tensor && textOf(*good) != textOf(read) &&
                                 std::ranges::count(step.reads, read.tensor, &explain::Element::tensor) == 1;
        return fmt::format("{}{}{}{}", textOf(read), withValue ? " = " + textOf(read.value) : "",
                           isElsewhere ? fmt::format(" (good: {})", textOf(*good)) : "", choiceText(read));
    }

    void printStep(const Step& step) const {
        std::string lead = fmt::format("  {:>{}}  ", step.id, m_idWidth);
        const auto line = [&](const std::string& text) {
            printWrapped(lead, text);
            lead.assign(m_idWidth + 6, ' ');
        };
        if (step.source || !step.opName.empty()) {
            line(fmt::format("{}{}  {}", placeText(step),
                             step.iteration ? fmt::format(" (iteration {})", *step.iteration) : "",
                             shortened(step.code, kLongestCode)));
        }
        const bool isPlainLoad = step.reads.size() == 1 && step.operands.empty() && step.summaries.empty() &&
                                 !step.written && textOf(step.reads[0].value) == textOf(step.value);
        if (isPlainLoad) {
            line(fmt::format("{} from {}", resultText(step), readText(step, step.reads[0], false)));
        } else if (step.kind != Step::Kind::Opaque) {
            line(resultText(step) + (step.operands.empty() ? "" : " from " + operandsText(step.operands)) +
                 (step.written && !step.written->chosenBy.empty()
                      ? "; place chosen by " + operandsText(step.written->chosenBy)
                      : ""));
            std::ranges::for_each(step.reads,
                                  [&](const auto& read) { line("It reads " + readText(step, read, true)); });
        }
        for (const explain::Summary& summary : step.summaries) {
            line(textOf(summary));
        }
        std::ranges::for_each(step.notes, line);
    }

    void printOtherLoads() const {
        std::vector<std::string> texts;
        for (const Step& step : m_explanation.otherLoads) {
            for (const explain::Element& read : step.reads) {
                texts.push_back(fmt::format("{} at {}", textOf(read), placeText(step)));
            }
        }
        if (texts.size() > kMostOtherLoads) {
            const std::size_t rest = texts.size() - kMostOtherLoads;
            texts.resize(kMostOtherLoads);
            texts.push_back(fmt::format("and {} more", formatCount(rest)));
        }
        if (!texts.empty()) {
            printWrapped("", fmt::format("Other loads on the chain: {}.", fmt::join(texts, ", ")));
        }
    }

    void printHint() const {
        if (std::ranges::any_of(m_explanation.steps, &Step::hasMore)) {
            fmt::print("--expand N shows more behind step N, and --expand N@K its term or iteration K.\n");
        }
    }

    const session::Session& m_session;
    const explain::Explanation& m_explanation;
    analysis::LaunchNumbers m_numbers;
    std::size_t m_idWidth = 1;
};

} // namespace

void printExplanation(const session::Session& session, const explain::Explanation& explanation) {
    ChainPrinter(session, explanation).print();
}

} // namespace kdbg::cli
