#include "app/cli/commands.h"
#include "app/cli/inputs.h"
#include "app/cli/output.h"
#include "app/cli/progress.h"
#include "core/analysis/findings.h"
#include "core/base/text.h"

namespace kdbg::cli {
namespace {

struct FindingsOptions {
    Inputs inputs;
    bool check = false;
};

Json findingsJson(const session::Session& session, const std::vector<analysis::Finding>& findings) {
    const timeline::LaunchOrder order(session.launches);
    Json list = Json::array();
    for (const analysis::Finding& finding : findings) {
        list.push_back({{"severity", nameOf(finding.severity)},
                        {"kind", finding.kind},
                        {"message", finding.message},
                        {"remedy", textOrNull(finding.remedy)},
                        {"kernel", finding.kernel ? Json(session[*finding.kernel].name) : Json()},
                        {"variant", textOrNull(finding.variant)},
                        {"launch", finding.launch ? orNull(order.numberOf(*finding.launch)) : Json()},
                        {"file", finding.document ? Json(session[*finding.document].name) : Json()},
                        {"line", orNull(finding.line)},
                        {"iteration", orNull(finding.iteration)},
                        {"tensor", finding.tensor ? Json(indexOf(*finding.tensor)) : Json()}});
    }
    return {{"findings", list}};
}

void printFindings(const session::Session& session, const std::vector<analysis::Finding>& findings) {
    for (const analysis::Finding& finding : findings) {
        const std::string place = shortened(placeOf(session, finding), 90);
        fmt::print("{}{}: {}\n", place.empty() ? "" : printable(place) + ": ", nameOf(finding.severity),
                   printable(finding.message));
        if (!finding.remedy.empty()) {
            fmt::print("    {}\n", printable(finding.remedy));
        }
    }
    if (findings.empty()) {
        fmt::print("No hazards, NaNs, spills or lost records were found in what this input holds.\n");
    }
}

int runFindings(const FindingsOptions& options) {
    const session::Session session = options.inputs.openQuietly();
    const auto findings = analysis::gatherFindings(session, options.inputs.selector, terminalProgress());
    if (options.inputs.json) {
        printJson(findingsJson(session, findings));
    } else {
        printFindings(session, findings);
    }
    const bool hasError = !findings.empty() && findings.front().severity == analysis::Severity::Error;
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
