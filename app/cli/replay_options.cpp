#include "app/cli/replay_options.h"

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/instrument/safety.h"
#include "core/replay/arguments.h"
#include "core/replay/plan.h"
#include "core/replay/result_table.h"
#include "core/session/session_file.h"

#include <algorithm>

namespace kdbg::cli {
namespace {

bool isLooseFile(const std::filesystem::path& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored) &&
           path.filename().string().find(session::kFileExtension) == std::string::npos &&
           !isOfKind(path, FileKind::Session);
}

replay::Job planSession(const session::Session& session, const session::Selector& selector, bool needsLaunch) {
    if (needsLaunch || selector.launch || !replay::snapshottedLaunches(session).empty()) {
        if (const std::optional<LaunchId> launch = replay::chooseLaunch(session, selector)) {
            return replay::planLaunch(session, *launch);
        }
    }
    const session::Scope scope(session, selector);
    std::vector<KernelId> kernels;
    for (std::size_t index = 0; index < session.kernels.size(); ++index) {
        const auto kernel = static_cast<KernelId>(index);
        if (scope.covers(kernel) && !session.documentsOf(kernel).empty()) {
            kernels.push_back(kernel);
        }
    }
    if (kernels.size() != 1) {
        fail("it holds the code of {} kernels, and one is needed; choose with --kernel, or name its file",
             kernels.size());
    }
    return replay::planKernel(session, kernels[0]);
}

Json differenceJson(const replay::Difference& difference) {
    const tensor::Comparison& comparison = difference.comparison;
    return {{"argument", difference.argument},
            {"cells", comparison.cells},
            {"mismatches", comparison.mismatches},
            {"largest_absolute", comparison.largestAbsolute},
            {"largest_relative", comparison.largestRelative},
            {"within_rounding", difference.isRounding},
            {"first", comparison.first ? Json(comparison.first->index) : Json()}};
}

Json variantJson(const replay::Result& result, const replay::VariantResult& variant) {
    const auto time = [&](double replay::Timing::* which) {
        return variant.timing ? Json(std::llround(*variant.timing.*which)) : Json();
    };
    Json differences = Json::array();
    for (const replay::Difference& difference : variant.differences) {
        differences.push_back(differenceJson(difference));
    }
    return {{"name", variant.name},
            {"median_ns", time(&replay::Timing::median)},
            {"lower_quartile_ns", time(&replay::Timing::lowerQuartile)},
            {"upper_quartile_ns", time(&replay::Timing::upperQuartile)},
            {"min_ns", time(&replay::Timing::shortest)},
            {"max_ns", time(&replay::Timing::longest)},
            {"runs", variant.timing ? variant.timing->runs : 0},
            {"speedup", orNull(result.speedup(variant))},
            {"registers", orNull(variant.registers)},
            {"spills", orNull(variant.spills)},
            {"shared_bytes", orNull(variant.sharedBytes)},
            {"verdict", variant.verdict ? Json(schedule::nameOf(*variant.verdict)) : Json()},
            {"verdict_scope", instrument::scopeOf(variant.verdict)},
            {"matches", orNull(variant.matches)},
            {"identical", orNull(variant.identical)},
            {"varies", variant.varies},
            {"differences", differences},
            {"error", textOrNull(variant.error)}};
}

} // namespace

void LaunchOptions::addTo(CLI::App& command) {
    command.add_option("INPUT", inputs.paths, "A session with snapshots, or loose .ttgir, .ttir, .ptx or .cubin files")
        ->required();
    inputs.addSelectorTo(command);
    addJsonFlag(command, inputs.json);
    command.add_option("--grid", grid, "The programs to launch")->type_name("X,Y,Z");
    command
        .add_option("--arg", arguments,
                    "A parameter, by name or position: NAME=VALUE, NAME=FILE, NAME=random:SHAPE or NAME=zeros:SHAPE")
        ->type_name("NAME=...")
        ->allow_extra_args(false);
    command.add_option("--python", run.python, "The Python whose Triton compiles (default: $KDBG_PYTHON, or python3)")
        ->type_name("PATH");
    command.add_option("--runs", run.runs, "Timed runs of each variant")
        ->type_name("N")
        ->check(CLI::Range(1, 100'000).description(""))
        ->capture_default_str();
    command.add_option("--timeout", run.timeLimitSeconds, "How long one run may take")
        ->type_name("SECONDS")
        ->check(CLI::Range(0.1, 1e6).description(""))
        ->capture_default_str();
    command.add_option("--rtol", run.relativeTolerance, "Outputs match within this, and not only with the same bits")
        ->type_name("R")
        ->check(CLI::NonNegativeNumber.description(""));
    command.add_option("--atol", run.absoluteTolerance, "The same, as an absolute error")
        ->type_name("A")
        ->check(CLI::NonNegativeNumber.description(""));
    command.add_flag("--compile-only", run.compileOnly, "Only compile, and show the resources; needs no GPU");
}

replay::Job LaunchOptions::plan(session::Session& session) const {
    replay::Job job;
    const std::vector<std::filesystem::path> files(inputs.paths.begin(), inputs.paths.end());
    const session::Selector selector = inputs.kernelSelector();
    if (std::ranges::all_of(files, isLooseFile)) {
        if (selector.launch) {
            fail("{}: it holds no launches; give the grid and the arguments with --grid and --arg", inputs.paths[0]);
        }
        job = replay::planFiles(files, selector.kernel.value_or(""));
        if (selector.kernel && !matchesGlob(*selector.kernel, job.kernel)) {
            fail("{}: {}", inputs.paths[0], describeNoMatch("kernel", *selector.kernel, {job.kernel}));
        }
    } else {
        session = inputs.open();
        try {
            job = planSession(session, selector, !grid && !run.compileOnly);
        } catch (const Error& error) {
            fail("{}: {}", inputs.paths[0], error.what());
        }
    }
    if (grid) {
        replay::assignGrid(job, *grid);
    }
    for (const std::string& assignment : arguments) {
        replay::assignArgument(job, assignment);
    }
    return job;
}

Json resultJson(const replay::Result& result) {
    Json variants = Json::array();
    for (const replay::VariantResult& variant : result.variants) {
        variants.push_back(variantJson(result, variant));
    }
    return {{"kernel", result.kernel},
            {"device", textOrNull(result.device)},
            {"triton", textOrNull(result.triton)},
            {"variants", variants},
            {"warnings", result.warnings}};
}

void printResult(const replay::Result& result, bool json) {
    for (const std::string& warning : result.warnings) {
        printMessage(warning);
    }
    if (json) {
        return;
    }
    fmt::print("{} ({})\n\n", printable(result.kernel), printable(replay::describeSetting(result)));
    std::vector<Table::Column> columns;
    for (const std::string_view title : replay::kResultColumns) {
        const bool isText = columns.empty() || columns.size() + 2 >= replay::kResultColumns.size();
        columns.push_back({std::string(title), isText ? Table::Align::Left : Table::Align::Right});
    }
    Table table(std::move(columns));
    for (std::size_t variant = 0; variant < result.variants.size(); ++variant) {
        table.addRow(replay::resultRow(result, variant));
    }
    table.print();
    fmt::print("\n{}\n", replay::describeChecks(result));
}

} // namespace kdbg::cli
