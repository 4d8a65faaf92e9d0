#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "app/cli/recording.h"
#include "core/base/finding_kinds.h"
#include "core/base/units.h"
#include "core/capture/instruments.h"
#include "core/capture/remote.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::cli {
namespace {

struct CaptureArguments : RecordingOptions {
    capture::Remote remote;
    std::string launches = ":";

    std::string printBuffer = "1G";
};

Json describeNanCheck(const session::Session& session) {
    const auto verdict = session.properties.find("nan_check");
    if (verdict == session.properties.end()) {
        return {};
    }
    Json result = {{"verdict", verdict->second}, {"launch", {}}, {"kernel", {}}, {"checked", 0}};
    std::vector<std::size_t> unchecked;
    std::size_t checked = 0;
    const timeline::LaunchOrder order(session.launches);
    for (std::size_t number = 0; number < order.all().size(); ++number) {
        const timeline::Launch& launch = session.launches[order.all()[number]];
        checked += launch.has(timeline::NanChecked) ? 1 : 0;
        if (launch.has(timeline::NanUnchecked)) {
            unchecked.push_back(number);
        }
        if (launch.has(timeline::MadeNan)) {
            result["launch"] = number;
            result["kernel"] = session[*session.launches.setupOf(launch).kernel].name;
        }
    }
    result["checked"] = checked;
    result["unchecked"] = unchecked;
    return result;
}

/// The options that were given, but for those that concern this host alone.
std::vector<std::string> optionsToForward(const CLI::App& command) {
    constexpr std::array<std::string_view, 8> kLocal = {"COMMAND", "--output",      "--force",  "--json",
                                                        "--host",  "--remote-kdbg", "--folder", "--env"};
    std::vector<std::string> words;
    for (const CLI::Option* option : command.get_options()) {
        if (std::ranges::find(kLocal, option->get_name()) == kLocal.end()) {
            for (const std::string& value : option->results()) {
                words.push_back(fmt::format("{}={}", option->get_name(), value));
            }
        }
    }
    return words;
}

int runCapture(const CaptureArguments& arguments, const CLI::App& command) {
    capture::Options options = arguments.parsed();
    options.launches = capture::parseLaunchRange("--launches", arguments.launches);
    options.launchesLimitRecording =
        std::ranges::none_of(std::array{"--snapshot", "--sample", "--watch", "--probe"}, [&](const char* name) {
            const CLI::Option* option = command.get_option_no_throw(name);
            return option && option->count() > 0;
        });
    capture::checkInstruments(options);

    options.printBufferBytes = capture::parseSize("--print-buffer", arguments.printBuffer);
    options.isPrintBufferGiven = command.count("--print-buffer") > 0;
    capture::Remote remote = arguments.remote;
    remote.options = optionsToForward(command);
    const auto [status, session] =
        remote.host.empty() ? capture::record(options, printMessage) : capture::recordRemotely(options, remote);

    const auto launches =
        static_cast<std::uint64_t>(std::ranges::count_if(session.launches.all(), [&](const timeline::Launch& it) {
            return session.launches.setupOf(it).kernel.has_value();
        }));
    if (options.outputToStandardError) {
        printJson({{"session", options.output},
                   {"exit_status", status},
                   {"launches", launches},
                   {"lost", session.lost},
                   {"variants", session.kernels.size()},
                   {"tensors", session.tensors.size()},
                   {"nan_check", describeNanCheck(session)},
                   {"instruments", capture::instrumentCosts(session)},
                   {"warnings", session.warnings()}});
        return status;
    }
    std::ranges::for_each(capture::instrumentCosts(session), printMessage);
    // A verdict that names an offender is among the warnings, which have been shown.
    if (const auto verdict = session.properties.find("nan_check");
        verdict != session.properties.end() &&
        std::ranges::count(session.findings, FindingKind::FirstNan, &Finding::kind) == 0) {
        printMessage(verdict->second);
    }
    printMessage(fmt::format("wrote {}: {}, {}, {}{}", options.output, formatCount(launches, "launch", "launches"),
                             formatCount(session.kernels.size(), "kernel"),
                             formatCount(session.tensors.size(), "tensor"),
                             session.lost > 0 ? fmt::format("; {} lost", formatCount(session.lost, "record")) : ""));
    return status;
}

void addRemoteOptions(CLI::App& command, CaptureArguments& arguments) {
    capture::Remote& remote = arguments.remote;
    CLI::Option* host = command.add_option("--host", remote.host, "Run there through ssh, and bring the session back")
                            ->type_name("HOST");
    command.add_option("--remote-kdbg", remote.program, "The kdbg on that host, if it is not on PATH")
        ->type_name("FILE")
        ->needs(host);
    command.add_option("--folder", remote.folder, "The folder to run in on that host")->type_name("DIR")->needs(host);
    command.add_option("--env", remote.environment, "A variable to set on that host")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false)
        ->needs(host);
    command.add_flag("--signals-from-input", arguments.options.signalsFromInput)->group("");
}

} // namespace

Action defineCapture(CLI::App& command) {
    auto arguments = std::make_shared<CaptureArguments>();
    capture::Options& options = arguments->options;
    command.description("Run a program and record its GPU work, IR and output");
    command.add_option("COMMAND", options.command, "The program and its arguments, after --")->required();
    command.positionals_at_end();
    arguments->addTo(command).front()->required();
    addPatternOption(command, "--kernel", options.kernels, "Record only these kernels");
    command
        .add_option("--launches", arguments->launches,
                    "Which launches of each kernel to inspect, or else to record: A to B-1, from 0")
        ->type_name("A:B");
    command.add_flag("--check-nan", options.checkNan, "Find the first launch that writes a NaN, and keep its tensors");
    addPatternOption(command, "--watch", options.watch,
                     "Record a Triton kernel's variable, source line or SSA value on each iteration")
        ->type_name("KERNEL:VALUE");
    addPatternOption(command, "--probe", options.probe,
                     "Measure the cycles of these Triton kernels' waits, dots and copies");
    addPatternOption(command, "--programs", options.programs,
                     "A program to watch or probe, 0,0,0 by default; repeat it for more")
        ->type_name("X,Y,Z");
    addPatternOption(command, "--sample", options.sample, "Sample where these kernels' warps stall, and why");
    command
        .add_option("--xla-flags", options.xlaFlags, "XLA's dump flags, in place of those that kdbg would probe for")
        ->type_name("FLAGS")
        ->excludes("--no-xla-dump");
    command
        .add_option("--print-buffer", arguments->printBuffer,
                    "Room for what one launch prints; 0 leaves kernels that print alone")
        ->type_name("SIZE")
        ->capture_default_str();
    command.add_flag("--json", options.outputToStandardError,
                     "Print one JSON object at the end; the program's output goes to stderr");
    addRemoteOptions(command, *arguments);
    return [arguments, &command] { return runCapture(*arguments, command); };
}

} // namespace kdbg::cli
