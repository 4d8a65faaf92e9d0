#include "app/cli/blame_output.h"
#include "app/cli/commands.h"
#include "app/cli/explain_output.h"
#include "app/cli/findings_output.h"
#include "app/cli/inputs.h"
#include "app/cli/progress.h"
#include "app/cli/tensor_output.h"
#include "core/analysis/calls/recorded_calls.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/explain/explain.h"

#include <algorithm>

namespace kdbg::cli {
namespace {

/// JSON need not fit a screen.
constexpr std::size_t kStepsInJson = 40;
/// With the lines before and after them, they fill a screen of 50.
constexpr std::size_t kLinesOfSteps = 38;

struct ExplainOptions {
    Inputs inputs;
    std::optional<std::string> tensor;
    std::optional<std::string> cell;
    std::optional<std::string> against;
    std::optional<std::size_t> steps;
    explain::Question question;
    explain::BlameRequest blame;
};

/// A name that several launches' arguments share means the last of them, which is what the program went on with.
TensorId tensorToExplain(const session::Session& session, std::span<const TensorId> among, const std::string& pattern) {
    const std::vector<TensorId> ids = analysis::findTensors(session, among, pattern);
    const auto isLikeFirst = [&](TensorId id) {
        return session[id].name == session[ids[0]].name && session[id].origin.launch && !session[id].origin.op;
    };
    if (ids.size() > 1 && !std::ranges::all_of(ids, isLikeFirst)) {
        analysis::singleTensor(session, ids);
    }
    return std::ranges::max(ids, {}, [&](TensorId id) {
        return std::pair(session[id].origin.launch ? session.launches[*session[id].origin.launch].start : 0, id);
    });
}

explain::Question questionOf(const ExplainOptions& options, const session::Session& session) {
    explain::Question question = options.question;
    question.steps = options.steps.value_or(options.inputs.json ? kStepsInJson : kLinesOfSteps);
    if (!options.steps && !options.inputs.json) {
        question.sizeOf = linesOfStep;
    }
    question.among = analysis::tensorsIn(session, options.inputs.selector);
    if (question.among.empty()) {
        fail("it holds no values of a launch; record them with kdbg check -o FILE, or with kdbg capture --snapshot "
             "GLOB");
    }
    if (options.tensor) {
        question.tensor = tensorToExplain(session, question.among, *options.tensor);
    }
    if (options.cell) {
        question.cell = parseIndex("--cell", *options.cell);
    }
    return question;
}

struct ExplainAnswer {
    std::optional<explain::Explanation> explanation;
    explain::Blame blame;
};

/// Without a cell that is known to be wrong, one that the GPU got wrong is the next best.
ExplainAnswer answerWithoutCell(const ExplainOptions& options, const session::Session& session,
                                explain::Question question) {
    std::vector<explain::Suspect> suspects;
    for (const analysis::RecordedCall& call : analysis::recordedCalls(session)) {
        const auto isAsked = [&](TensorId id) { return session[id].origin.launch == call.launch; };
        if (call.launch && !session.launches[*call.launch].has(timeline::AutotuneTrial) &&
            std::ranges::any_of(question.among, isAsked)) {
            suspects.push_back({*call.launch});
        }
    }
    if (suspects.empty()) {
        fail("it holds no values of a Triton launch; record them with kdbg check -o FILE, or with kdbg capture "
             "--snapshot GLOB");
    }
    ExplainAnswer answer{.blame = explain::assignBlame(session, suspects, options.blame, terminalProgress())};
    if (const std::optional<explain::WrongCell>& cell = answer.blame.cell) {
        question.tensor = cell->tensor;
        question.cell = cell->index;
        answer.explanation = explain::explainCell(session, question, terminalProgress());
        answer.explanation->whyChosen = "the first cell in which the GPU and the source disagree";
    }
    return answer;
}

ExplainAnswer answerOf(const ExplainOptions& options, const session::Session& session, const session::Session* good) {
    explain::Question question = questionOf(options, session);
    question.good = good;
    ExplainAnswer answer;
    try {
        answer.explanation = explain::explainCell(session, question, terminalProgress());
    } catch (const explain::NothingToExplain&) {
        if (question.tensor || question.cell) {
            throw;
        }
        return answerWithoutCell(options, session, question);
    }
    std::vector<explain::Suspect> suspects;
    for (const auto& [launch, program] : answer.explanation->programs) {
        suspects.push_back({launch, {program}});
    }
    answer.blame = explain::assignBlame(session, suspects, options.blame, terminalProgress());
    return answer;
}

void printAnswer(const session::Session& session, const ExplainAnswer& answer, bool hasGood) {
    if (answer.explanation) {
        printExplanation(session, *answer.explanation);
    } else {
        fmt::print("The session knows of no mismatch{} and no NaN. Name a cell with --tensor and --cell.\n",
                   hasGood ? " with the good session" : "");
    }
    explain::Blame blame = answer.blame;
    const std::optional<Finding> cause = answer.explanation ? answer.explanation->cause : std::nullopt;
    if (cause && blame.finding && cause->kind == blame.finding->kind && cause->source == blame.finding->source) {
        blame.finding.reset();
    }
    printBlame(session, blame);
    if (cause) {
        fmt::print("\nCause:\n");
        printFindings(session, std::span(&*cause, 1));
    }
    if (answer.explanation && answer.explanation->difference) {
        fmt::print("\n{}\n", printable(answer.explanation->difference->message));
    }
}

int runExplain(const ExplainOptions& options) {
    const session::Session session = options.inputs.openQuietly();
    std::optional<session::Session> good;
    if (options.against) {
        good = Inputs{.paths = {*options.against}, .options = options.inputs.options}.openQuietly();
        if (good->tensors.empty()) {
            fail("{}: it holds no values to compare with; record them as for the other session", *options.against);
        }
    }
    ExplainAnswer answer;
    try {
        answer = answerOf(options, session, good ? &*good : nullptr);
    } catch (const Error& error) {
        fail("{}: {}", options.inputs.paths.front(), error.what());
    }
    if (options.inputs.json) {
        Json json =
            explanationJson(session, good ? &*good : nullptr, answer.explanation ? &*answer.explanation : nullptr);
        json["blame"] = blameJson(session, answer.blame);
        printJson(json);
    } else {
        printAnswer(session, answer, good.has_value());
    }
    const bool isBlamed =
        answer.blame.culprit == explain::Culprit::Finding || answer.blame.culprit == explain::Culprit::Compiler;
    return isBlamed || (answer.explanation && (answer.explanation->cause || answer.explanation->difference))
               ? kExitFinding
               : kExitFine;
}

} // namespace

Action defineExplain(CLI::App& command) {
    auto options = std::make_shared<ExplainOptions>();
    command.description("Show how a wrong value was computed, back to its cause");
    options->inputs.addTo(command);
    command
        .add_option("--tensor", options->tensor,
                    "An id, NAME or KERNEL[#N]:ARG; the one with the first mismatch or NaN by default")
        ->type_name("ID");
    command.add_option("--cell", options->cell, "The tensor's cell; its first mismatch or NaN by default")
        ->type_name("I,J,...");
    command
        .add_option("--against", options->against, "A session of a working version: name the first value that differs")
        ->type_name("GOOD");
    command.add_option("--steps", options->steps, "How many steps to show; by default a screenful, or 40 with --json")
        ->type_name("N")
        ->check(CLI::PositiveNumber.description(""));
    command
        .add_option("--terms", options->question.terms, "How many of the largest terms a summary lists; 3 by default")
        ->type_name("N")
        ->check(CLI::NonNegativeNumber.description(""));
    command
        .add_option("--expand", options->question.expand,
                    "Show more behind this step, or with STEP@K its term or iteration K; may be repeated")
        ->type_name("STEP")
        ->allow_extra_args(false);
    addBlameOptions(command, options->blame);
    return [options] { return runExplain(*options); };
}

} // namespace kdbg::cli
