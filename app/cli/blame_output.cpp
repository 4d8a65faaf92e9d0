#include "app/cli/blame_output.h"

#include "app/cli/findings_output.h"
#include "core/analysis/finding_list.h"
#include "core/base/command_line.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/ir/origins.h"
#include "core/tensor/shape.h"
#include "core/timeline/launch_order.h"

#include <fmt/ranges.h>

namespace kdbg::cli {
namespace {

Json wrongCellJson(const explain::WrongCell& cell) {
    return {{"tensor", cell.argument},
            {"index", cell.index},
            {"program", orNull(cell.program)},
            {"computed", cell.computed},
            {"found", cell.found}};
}

Json wrongOpJson(const explain::WrongOp& op) {
    return {{"name", op.name},
            {"variable", textOrNull(op.variable)},
            {"source", sourceJson(op.source)},
            {"iteration", orNull(op.iteration)},
            {"index", op.index},
            {"computed", textOrNull(op.computed)},
            {"found", textOrNull(op.found)},
            {"evidence", nameOf(op.evidence)}};
}

std::string describeValues(const explain::WrongOp& op, const explain::Blame& blame) {
    if (op.evidence == explain::WrongOp::Evidence::Text) {
        return fmt::format("The recorded PTX has `{}`, where Triton now makes `{}`.", op.found, op.computed);
    }
    if (op.evidence == explain::WrongOp::Evidence::Hazard) {
        return fmt::format("In the TTGIR, {}.", op.found);
    }
    if (op.found.empty()) {
        return "Every value on the way to this store is right.";
    }
    const bool isWatched = op.evidence == explain::WrongOp::Evidence::Watched;
    return fmt::format("{}{}{} is {} {}, and should be {}.", op.variable.empty() ? "Its result" : op.variable,
                       op.index.empty() ? "" : tensor::indexText(op.index),
                       op.iteration ? fmt::format(" in iteration {}", *op.iteration) : "", op.found,
                       isWatched ? "on the GPU" : "in the " + blame.stage, op.computed);
}

void printBlameRow(std::string_view title, std::string_view text) {
    fmt::print("  {:<12}{}\n", title, printable(text));
}

void printWrongOp(const session::Session& session, const explain::WrongOp& op, const explain::Blame& blame) {
    printBlameRow("First op", op.source
                                  ? fmt::format("{}:{}: {}", ir::baseName(op.source->file), op.source->line, op.name)
                                  : op.name);
    if (const std::string text = op.source ? analysis::sourceTextAt(session, *op.source) : ""; !text.empty()) {
        printBlameRow("", fmt::format("{} | {}", op.source->line, text));
    }
    printBlameRow("", describeValues(op, blame));
}

void printTriedSettings(const explain::Blame& blame) {
    for (const explain::Trial& trial : blame.trials) {
        printBlameRow(&trial == &blame.trials.front() ? "Tried" : "",
                      fmt::format("{}: {}{}{}", trial.setting, nameOf(trial.outcome),
                                  trial.isOnGpu ? " on the GPU" : " on the CPU",
                                  trial.error.empty() ? "" : fmt::format(" ({})", trial.error)));
    }
    if (!blame.trials.empty() && blame.culprit == explain::Culprit::Compiler) {
        printBlameRow("Avoided by", blame.avoidedBy.empty() ? "no setting, as far as these show" : blame.avoidedBy);
    }
}

std::optional<std::size_t> launchNumberOf(const session::Session& session, const explain::Blame& blame) {
    return blame.launch ? timeline::numberOf(session.launches, *blame.launch) : std::nullopt;
}

} // namespace

void addBlameOptions(CLI::App& command, explain::BlameRequest& request) {
    command.add_flag("--gpu", request.usesGpu,
                     "If the compiler is suspect, run the session's code on a GPU to narrow it down");
    command
        .add_option("--python", request.python, "The Python whose Triton compiles (default: $KDBG_PYTHON, or python3)")
        ->type_name("PATH");
    command.add_option("--timeout", request.timeLimitSeconds, "How long one run of a launch may take")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.1, 1e6).description(""))
        ->capture_default_str();
    command
        .add_option("--reproducer", request.reproducer, "If the compiler is suspect, write Python that shows its bug")
        ->type_name("DIR");
}

Json blameJson(const session::Session& session, const explain::Blame& blame) {
    Json trials = Json::array();
    for (const explain::Trial& trial : blame.trials) {
        trials.push_back({{"setting", trial.setting},
                          {"outcome", nameOf(trial.outcome)},
                          {"on_gpu", trial.isOnGpu},
                          {"error", textOrNull(trial.error)}});
    }
    return {{"culprit", nameOf(blame.culprit)},
            {"summary", blame.summary},
            {"notes", blame.notes},
            {"launch", orNull(launchNumberOf(session, blame))},
            {"judged_cells", blame.judgedCells},
            {"unjudged_cells", blame.unjudgedCells},
            {"cell", blame.cell ? wrongCellJson(*blame.cell) : Json()},
            {"finding", blame.finding
                            ? findingsJson(session, analysis::arrangeFindings(session, {*blame.finding})).at(0)
                            : Json()},
            {"stage", textOrNull(blame.stage)},
            {"pass", textOrNull(blame.pass)},
            {"op", blame.op ? wrongOpJson(*blame.op) : Json()},
            {"trials", trials},
            {"avoided_by", textOrNull(blame.avoidedBy)},
            {"reproducer", blame.reproducer ? Json(blame.reproducer->string()) : Json()}};
}

void printBlame(const session::Session& session, const explain::Blame& blame) {
    fmt::print("{}\n", printable(blame.summary));
    if (const std::optional<explain::WrongCell>& cell = blame.cell) {
        printBlameRow("Cell",
                      fmt::format("{}{} is {} on the GPU, but the source computes {} (launch {}{}).", cell->argument,
                                  tensor::indexText(cell->index), cell->found, cell->computed,
                                  launchNumberOf(session, blame).value_or(0),
                                  cell->program ? fmt::format(", program {}", fmt::join(*cell->program, ",")) : ""));
    }
    if (!blame.pass.empty()) {
        printBlameRow("First pass", blame.pass);
    }
    if (blame.op) {
        printWrongOp(session, *blame.op, blame);
    }
    printTriedSettings(blame);
    if (blame.reproducer) {
        printBlameRow("Reproducer", joinCommandLine(std::array<std::string, 2>{"python3", blame.reproducer->string()}));
    }
    for (const std::string& note : blame.notes) {
        fmt::print("  {}\n", printable(note));
    }
    if (blame.finding) {
        printFindings(session, analysis::arrangeFindings(session, {*blame.finding}));
    }
}

} // namespace kdbg::cli
