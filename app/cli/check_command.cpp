#include "app/cli/commands.h"
#include "app/cli/findings_output.h"
#include "app/cli/progress.h"
#include "app/cli/recording.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/check/check.h"

#include <algorithm>

namespace kdbg::cli {
namespace {

struct CheckOptions {
    InputOrProgram source;
    check::Options check;
    bool showsAll = false;
};

/// Without --all, there is this much room for advice, and for what was not checked.
constexpr std::size_t kMostAdvice = 3;
constexpr std::size_t kMostUnchecked = 10;

Json checkJson(const CheckOptions& options, const session::Session& session, const check::Report& report) {
    Json unchecked = Json::array();
    for (const check::Unchecked& part : report.unchecked) {
        unchecked.push_back({{"kernel", part.kernel},
                             {"reason", part.reason},
                             {"what", part.isValues ? "values" : "addresses"},
                             {"launches", part.launches}});
    }
    return {{"findings", findingsJson(session, report.findings)},
            {"checked", report.checked},
            {"distinct", report.distinct},
            {"checked_values", report.checkedValues},
            {"unchecked", unchecked},
            {"autotune_trials", report.autotuneTrials},
            {"other_launches", report.otherLaunches},
            {"silenced", report.silenced},
            {"session", textOrNull(options.source.output())},
            {"exit_status", options.source.isProgram() ? Json(options.source.exitStatus()) : Json()}};
}

void printCheckSummary(const CheckOptions& options, const check::Report& report, std::size_t hiddenAdvice) {
    const auto count = [&](Severity severity) {
        return static_cast<std::uint64_t>(std::ranges::count(report.findings, severity, &Finding::severity));
    };
    fmt::print("{} and {}. {}\n", formatCount(count(Severity::Error), "error"),
               formatCount(count(Severity::Warning), "warning"), report.summary());
    const std::size_t shown =
        options.showsAll ? report.unchecked.size() : std::min(report.unchecked.size(), kMostUnchecked);
    for (const check::Unchecked& part : std::span(report.unchecked).first(shown)) {
        fmt::print("    {}\n", printable(part.sentence()));
    }
    const auto note = [](std::uint64_t number, std::string_view singular, std::string_view plural,
                         std::string_view rest) {
        if (number > 0) {
            fmt::print("    {}{}.\n", formatCount(number, singular, plural), rest);
        }
    };
    note(report.unchecked.size() - shown, "more kernel was", "more kernels were",
         " not wholly checked; --all lists them");
    note(report.otherLaunches, "launch of a kernel that is not Triton's was",
         "launches of kernels that are not Triton's were", " not checked");
    note(report.autotuneTrials, "launch in an autotuner's trials was", "launches in an autotuner's trials were",
         " not checked");
    note(report.silenced, "finding was", "findings were", " silenced by comments");
    note(hiddenAdvice, "more piece of advice is", "more pieces of advice are", " shown with --all");
    if (report.checked == 0 && !report.unchecked.empty() && !options.source.isProgram()) {
        fmt::print("To record what the checks need, run: kdbg check -o SESSION -- COMMAND\n");
    }
    if (options.source.isProgram() &&
        (report.hasError() || std::ranges::count(report.findings, FindingKind::FailedComparison, &Finding::kind) > 0)) {
        const std::string& output = options.source.output();
        fmt::print("{}\n", output.empty()
                               ? "To look closer with kdbg explain or kdbg gui, keep the session with -o FILE."
                               : fmt::format("To look closer, run kdbg explain or kdbg gui on {}.", printable(output)));
    }
}

int runCheck(CheckOptions& options) {
    const session::Session session = options.source.open();
    options.check.selector = options.source.inputs.selector;
    const check::Report report = check::checkSession(session, options.check, terminalProgress());
    if (options.source.inputs.json) {
        printJson(checkJson(options, session, report));
    } else {
        const auto advice = std::ranges::find(report.findings, Severity::Advice, &Finding::severity);
        const auto all = static_cast<std::size_t>(report.findings.end() - advice);
        // Beside an error, advice only distracts.
        const std::size_t hidden = options.showsAll ? 0 : all - std::min(all, report.hasError() ? 0 : kMostAdvice);
        printFindings(session, std::span(report.findings).first(report.findings.size() - hidden));
        fmt::print("{}", report.findings.size() > hidden ? "\n" : "");
        printCheckSummary(options, report, hidden);
    }
    return report.hasError() ? kExitFinding : options.source.exitStatus();
}

} // namespace

Action defineCheck(CLI::App& command) {
    auto options = std::make_shared<CheckOptions>();
    command.description("Find the faulty lines of a program's Triton kernels: bounds, races, NaNs and more");
    command.footer("Example: kdbg check -o run.kdbgsession -- pytest tests/");
    options->source.addTo(command, capture::Purpose::Check);
    command.add_flag("--all", options->showsAll, "Show all advice, and every kernel that was not wholly checked");
    command.add_option("--time-limit", options->check.seconds, "The longest that one pass over one launch may take")
        ->type_name("SECONDS")
        ->check(CLI::PositiveNumber.description(""))
        ->capture_default_str();
    return [options] { return runCheck(*options); };
}

} // namespace kdbg::cli
