#include "app/cli/commands.h"
#include "app/cli/findings_output.h"
#include "app/cli/kernel_pictures.h"
#include "app/cli/profile_output.h"
#include "app/cli/progress.h"
#include "app/cli/recording.h"
#include "core/base/error.h"
#include "core/draw/flame_picture.h"
#include "core/draw/svg.h"
#include "core/profile/groups.h"

#include <algorithm>

namespace kdbg::cli {
namespace {

struct ProfileCommandOptions {
    InputOrProgram input;
    std::string by;
    std::optional<std::size_t> top;
    std::string flame;
    KernelPictures pictures;
    bool idle = false;
    bool trials = false;
    bool all = false;
    bool wholeRun = false;
    bool check = false;
};

unsigned groupKeysIn(std::string_view list) {
    using Named = std::pair<std::string_view, profile::GroupKey>;
    constexpr auto kKeys = std::to_array<Named>({{"op", profile::ByOp},
                                                 {"module", profile::ByModule},
                                                 {"line", profile::ByLine},
                                                 {"kernel", profile::ByKernel}});
    unsigned keys = 0;
    while (!list.empty()) {
        const std::string_view name = list.substr(0, list.find(','));
        const auto* key = std::ranges::find(kKeys, name, &Named::first);
        if (key == kKeys.end()) {
            fail("--by {}: give op, module, line or kernel, or several with commas between", name);
        }
        keys |= key->second;
        list.remove_prefix(std::min(list.size(), name.size() + 1));
    }
    return keys;
}

void printProfile(const profile::Profile& profile, const ProfileCommandOptions& options, unsigned keys) {
    constexpr std::size_t kUsualRows = 25;
    const session::Selector selector = options.input.inputs.kernelSelector();
    const std::size_t most = options.top.value_or(options.all ? SIZE_MAX : kUsualRows);
    if (options.trials) {
        printTrials(profile.recording.session);
    } else if (options.idle) {
        printIdleTime(profile, most);
    } else if (keys == 0 && (selector.kernel || selector.launch)) {
        printKernelDetails(profile, most);
    } else if (keys != 0 || options.top) {
        printProfileGroups(profile, keys == 0 ? unsigned{profile::ByOp} : keys, most);
    } else {
        printFirstScreen(profile, options.all);
    }
}

int runProfile(ProfileCommandOptions& options) {
    constexpr double kFlameWidth = 1400;
    const unsigned keys = groupKeysIn(options.by);
    if (!options.flame.empty()) {
        prepareToWrite(options.flame, FileKind::Svg);
    }
    options.pictures.prepare();
    const session::Session session = options.input.open();
    // Capture has shown a program's already.
    if (!options.input.isProgram()) {
        printRecordedFindings(session);
    }
    const profile::Profile profile(session, {options.input.inputs.kernelSelector(), options.wholeRun},
                                   terminalProgress());
    if (!options.flame.empty()) {
        const auto kind = (keys & profile::ByModule) != 0 ? profile::FlameKind::Modules : profile::FlameKind::Stacks;
        writeOutput(options.flame, FileKind::Svg,
                    draw::toSvg(draw::drawFlame(flameOf(profile, kind), 0, kFlameWidth, draw::Theme::light())));
    }
    options.pictures.write(session, profile.models());
    if (options.input.inputs.json) {
        printProfileJson(profile);
    } else {
        fmt::print("{}", options.input.isProgram() ? "\n" : "");
        printProfile(profile, options, keys);
    }
    const bool hasWarning = std::ranges::count(profile.findings, Severity::Warning, &Finding::severity) > 0;
    return options.check && hasWarning ? kExitFinding : options.input.exitStatus();
}

} // namespace

Action defineProfile(CLI::App& command) {
    auto options = std::make_shared<ProfileCommandOptions>();
    command.description("Say where the time went, and what would save the most");
    options->input.addTo(command, capture::Purpose::Profile);
    CLI::Option* by =
        command.add_option("--by", options->by, "Group the GPU's time by op, module, line or kernel, or by several")
            ->type_name("op,line");
    CLI::Option* idle = command.add_flag("--idle", options->idle, "List the idle time by cause and line")->excludes(by);
    command.add_flag("--trials", options->trials, "List what each autotuner tried, and its choice")->excludes(by, idle);
    command.add_option("--top", options->top, "Show this many rows")->type_name("N")->check(CLI::PositiveNumber);
    command.add_flag("--all", options->all, "Show every finding, or every row");
    command.add_flag("--whole-run", options->wholeRun, "Do not set start-up apart from the steady state");
    command
        .add_option("--flame", options->flame, "Write a flame graph of Python stacks, or with --by module, of modules")
        ->type_name("FILE.svg");
    options->pictures.addTo(command);
    command.add_flag("--check", options->check, "Exit with status 1 if there is a warning");
    return [options] { return runProfile(*options); };
}

} // namespace kdbg::cli
