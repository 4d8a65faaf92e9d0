#include "app/cli/commands.h"
#include "app/cli/findings_output.h"
#include "app/cli/inputs.h"
#include "app/cli/output.h"
#include "app/cli/progress.h"
#include "core/analysis/findings.h"

namespace kdbg::cli {
namespace {

struct FindingsOptions {
    Inputs inputs;
    bool check = false;
};

int runFindings(const FindingsOptions& options) {
    const session::Session session = options.inputs.openQuietly();
    const auto findings = analysis::gatherFindings(session, options.inputs.selector, terminalProgress());
    if (options.inputs.json) {
        printJson({{"findings", findingsJson(session, findings)}});
    } else if (findings.empty()) {
        fmt::print("No hazards, NaNs, spills or lost records were found in what this input holds.\n");
    } else {
        printFindings(session, findings);
    }
    const bool hasError = !findings.empty() && findings.front().severity == Severity::Error;
    return options.check && hasError ? kExitFinding : kExitFine;
}

} // namespace

Action defineFindings(CLI::App& command) {
    auto options = std::make_shared<FindingsOptions>();
    command.description("List hazards, the first NaN, spills, lost records and advice, the gravest first");
    options->inputs.addTo(command);
    command.add_flag("--check", options->check, "Exit with status 1 if any finding is an error");
    return [options] { return runFindings(*options); };
}

} // namespace kdbg::cli
