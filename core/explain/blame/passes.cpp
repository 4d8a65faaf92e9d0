#include "core/explain/blame/passes.h"

#include "core/ir/detect.h"
#include "core/ir/pass_log.h"

#include <ranges>

namespace kdbg::explain {
namespace {

/// Most of a log is the long dumps of LLVM's dialect.
Bytes beforeLowering(const Bytes& log) {
    const std::size_t lowered = log.view().find(" llvm.func ");
    const std::size_t header = lowered == std::string_view::npos ? lowered : log.view().rfind("IR Dump ", lowered);
    const std::size_t end = header == std::string_view::npos ? header : log.view().rfind('\n', header);
    return end == std::string_view::npos ? log : log.slice(0, end + 1);
}

} // namespace

WrongSteps firstWrongSteps(const Judge& judge, std::span<const CompilerStep> steps) {
    // From the end, because IR in the middle of a pass need not be right yet.
    WrongSteps wrong;
    for (const CompilerStep& step : std::views::reverse(steps)) {
        const Trial::Outcome outcome = judge.ofIr(step.stage, step.code).outcome;
        if (outcome == Trial::Outcome::Right) {
            break;
        }
        if (outcome == Trial::Outcome::Wrong) {
            wrong = {{step}};
        } else if (wrong.steps.empty()) {
            wrong.isSure = false;
        } else {
            wrong.steps.insert(wrong.steps.begin(), step);
        }
    }
    return wrong;
}

std::vector<CompilerStep> recordedStages(const Judge& judge) {
    std::vector<CompilerStep> steps;
    for (const ir::Stage stage : {ir::Stage::Ttir, ir::Stage::Ttgir}) {
        if (stage > judge.sourceStage() && !judge.textOf(stage).empty()) {
            steps.push_back({.stage = stage, .code = judge.textOf(stage)});
        }
    }
    return steps;
}

std::vector<CompilerStep> passesIn(const Bytes& log, const Progress& progress) {
    const auto listing = std::make_shared<const ir::Listing>(beforeLowering(log), ir::Stage::PassLog, progress);
    const ir::PassLog passes(listing, progress);
    std::vector<CompilerStep> steps;
    for (const ir::Pass& pass : passes.passes()) {
        if (pass.effect != ir::Pass::Effect::Unchanged && !pass.after.empty()) {
            const Bytes code = listing->bytes().slice(pass.after.begin, pass.after.size());
            steps.push_back({pass.argument.empty() ? pass.name : pass.argument,
                             ir::detectStage(code.view(), ir::Syntax::Mlir), code});
        }
    }
    return steps;
}

} // namespace kdbg::explain
