#include "app/cli/blame_output.h"
#include "app/cli/commands.h"
#include "app/cli/explain_output.h"
#include "app/cli/inputs.h"
#include "app/cli/progress.h"
#include "app/cli/tensor_output.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/explain/explain.h"

#include <algorithm>

namespace kdbg::cli {
namespace {

/// JSON need not fit a screen.
constexpr std::size_t kStepsInJson = 40;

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
    question.steps = options.steps.value_or(options.inputs.json ? kStepsInJson : question.steps);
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

int runExplain(const ExplainOptions& options) {
    const session::Session session = options.inputs.openQuietly();
    std::optional<session::Session> good;
    if (options.against) {
        good = Inputs{.paths = {*options.against}, .options = options.inputs.options}.openQuietly();
    }
    explain::Question question;
    explain::Explanation explanation;
    try {
        question = questionOf(options, session);
        question.good = good ? &*good : nullptr;
        explanation = explain::explainCell(session, question, terminalProgress());
    } catch (const Error& error) {
        fail("{}: {}", options.inputs.paths.front(), error.what());
    }
    if (options.inputs.json) {
        printJson(explanationJson(session, question.good, &explanation));
    } else {
        printExplanation(session, explanation);
        if (explanation.difference) {
            fmt::print("\n{}\n", printable(explanation.difference->message));
        }
    }
    return explanation.cause || explanation.difference ? kExitFinding : kExitFine;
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
    command.add_option("--steps", options->steps, "How many steps to show; 12 by default, and 40 with --json")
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
    return [options] { return runExplain(*options); };
}

} // namespace kdbg::cli
