#include "app/cli/commands.h"
#include "app/cli/findings_output.h"
#include "app/cli/inputs.h"
#include "app/cli/output.h"
#include "app/cli/progress.h"
#include "core/check/check.h"

namespace kdbg::cli {
namespace {

struct FindingsOptions {
    Inputs inputs;
    bool check = false;
};

void printCoverage(const analysis::FindingsReport& report) {
    fmt::print("{}\n", report.findings.empty() ? "Nothing was found by these checks:"
                                               : "\nNo error was found by these checks:");
    for (const analysis::Coverage& coverage : report.coverage) {
        fmt::print("    {}\n", coverage.summary);
    }
}

Json coverageJson(const analysis::FindingsReport& report) {
    Json json = Json::object();
    for (const analysis::Coverage& coverage : report.coverage) {
        json[std::string(coverage.check)] = {{"checked", coverage.checked}, {"unchecked", coverage.unchecked}};
    }
    return json;
}

int runFindings(const FindingsOptions& options) {
    const session::Session session = options.inputs.openQuietly();
    analysis::FindingsReport report = analysis::gatherFindings(session, options.inputs.selector, terminalProgress());
    report = check::withFaultsOfLaunches(session, std::move(report), {options.inputs.selector}, terminalProgress());
    if (options.inputs.json) {
        printJson({{"findings", findingsJson(session, report.findings)}, {"coverage", coverageJson(report)}});
    } else {
        printFindings(session, report.findings);
        if (!report.failsCheck()) {
            printCoverage(report);
        }
    }
    return options.check && report.failsCheck() ? kExitFinding : kExitFine;
}

} // namespace

Action defineFindings(CLI::App& command) {
    auto options = std::make_shared<FindingsOptions>();
    command.description("List faults, hazards, NaNs, spills, lost records and advice, the gravest first");
    options->inputs.addTo(command);
    command.add_flag("--check", options->check, "Exit with status 1 on an error, or if --check-nan checked nothing");
    return [options] { return runFindings(*options); };
}

} // namespace kdbg::cli
