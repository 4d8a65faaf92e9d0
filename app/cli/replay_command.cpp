#include "app/cli/commands.h"
#include "app/cli/cpu_replay_output.h"
#include "app/cli/progress.h"
#include "app/cli/replay_options.h"
#include "core/base/command_line.h"
#include "core/base/error.h"
#include "core/base/units.h"
#include "core/replay/arguments.h"
#include "core/replay/plan.h"
#include "core/replay/watched.h"
#include "core/session/session_file.h"

#include <map>

namespace kdbg::cli {
namespace {

struct ReplayOptions {
    LaunchOptions launch;
    std::vector<std::string> edits;
    std::vector<int> stages;
    std::vector<int> warps;
    std::optional<std::string> block;
    std::optional<std::uint32_t> shared;
    std::optional<std::string> reproducer;
    instrument::Request instruments;
    std::vector<std::string> programs;
    std::optional<std::string> output;
    bool onCpu = false;
    std::optional<std::string> stage;
};

replay::Job planJob(const ReplayOptions& options, session::Session& session) {
    replay::Job job = options.launch.plan(session);
    job.block = options.block ? replay::parseSizes(*options.block) : job.block;
    job.sharedBytes = options.shared ? options.shared : job.sharedBytes;
    for (const std::string& file : options.edits) {
        job.variants.push_back(replay::editedVariant(job, file));
    }
    std::ranges::move(replay::recompiledVariants(job, options.stages, options.warps), std::back_inserter(job.variants));
    return job;
}

int writeReproducer(const ReplayOptions& options, const replay::Job& job) {
    replay::writeReproducer(job, options.launch.run, *options.reproducer);
    const std::string script = (std::filesystem::path(*options.reproducer) / "reproduce.py").string();
    printMessage("wrote a reproducer; run it with: " + joinCommandLine(std::array<std::string, 2>{"python3", script}));
    if (options.launch.inputs.json) {
        replay::Result unmeasured{.kernel = job.kernel};
        for (const replay::Variant& variant : job.variants) {
            unmeasured.variants.push_back({.name = variant.name, .verdict = variant.verdict});
        }
        Json json = resultJson(unmeasured);
        json["reproducer"] = script;
        printJson(json);
    }
    return kExitFine;
}

std::vector<Dim3> programsOf(const ReplayOptions& options) {
    std::vector<Dim3> programs;
    std::ranges::transform(options.programs, std::back_inserter(programs), instrument::parseProgram);
    return programs;
}

void prepareOutput(const ReplayOptions& options) {
    if (options.output) {
        prepareToWrite(*options.output, FileKind::Session);
    } else if (!options.instruments.watches.empty() || options.instruments.probe) {
        fail("--watch and --probe need -o SESSION, to keep what they record");
    }
}

/// Saves the input with the new tensors.
void saveWith(std::vector<tensor::Tensor> tensors, const ReplayOptions& options, const replay::Job& job,
              session::Session& session) {
    if (!job.recordedKernel) {
        session = options.launch.inputs.open();
    }
    for (tensor::Tensor& tensor : tensors) {
        if (!tensor.origin.kernel && tensor.origin.op) {
            const std::optional<DocumentId> document = session.documentWith(tensor.origin.op->document);
            tensor.origin.kernel = document ? session[*document].kernel : std::nullopt;
        }
        session.add(std::move(tensor));
    }
    session::save(session, *options.output, terminalProgress());
    printMessage(fmt::format("wrote {}, with {}", *options.output, formatCount(tensors.size(), "new tensor")));
}

replay::Result runOnGpu(const ReplayOptions& options, const replay::Job& job, session::Session& session) {
    instrument::Request request = options.instruments;
    if (request.watches.empty() && !request.probe) {
        if (options.output || !options.programs.empty()) {
            fail("-o and --programs go with --watch, --probe or --cpu");
        }
        return replay::run(job, options.launch.run, terminalProgress());
    }
    request.programs = options.programs.empty() ? request.programs : programsOf(options);
    if (options.launch.run.compileOnly) {
        return replay::watchJob(job, request, options.launch.run, terminalProgress()).result;
    }
    prepareOutput(options);
    replay::Watched watched = replay::watchJob(job, request, options.launch.run, terminalProgress());
    saveWith(std::move(watched.tensors), options, job, session);
    return std::move(watched.result);
}

replay::CpuReplay runOnCpu(const ReplayOptions& options, const replay::Job& job, session::Session& session) {
    prepareOutput(options);
    replay::CpuRequest request{options.instruments.watches, programsOf(options)};
    request.keepsOutputs = options.output && request.watches.empty();
    if (options.stage) {
        const std::map<std::string_view, ir::Stage> stages{
            {"source", ir::Stage::Frontend}, {"ttir", ir::Stage::Ttir}, {"ttgir", ir::Stage::Ttgir}};
        request.stage = stages.at(*options.stage);
    } else if (!job.recordedKernel) {
        // A loose file may have been edited, so the stages beside it cannot stand in for it.
        request.stage = job.variants.at(0).stage;
    }
    replay::CpuReplay done = replay::runOnCpu(job, request, options.launch.run, &session, terminalProgress());
    if (options.output) {
        saveWith(std::move(done.tensors), options, job, session);
    }
    return done;
}

int statusOf(const replay::Result& result) {
    int status = kExitFine;
    for (const replay::VariantResult& variant : result.variants) {
        if (!variant.error.empty()) {
            printMessage(fmt::format("{}: {}", variant.name, variant.error));
            status = kExitError;
        }
    }
    return status;
}

int runReplay(const ReplayOptions& options) {
    session::Session session;
    const replay::Job job = planJob(options, session);
    if (options.reproducer) {
        return writeReproducer(options, job);
    }
    if (options.onCpu) {
        const replay::CpuReplay done = runOnCpu(options, job, session);
        printCpuReplay(done, options.launch.inputs.json);
        return statusOf(done.result);
    }
    const replay::Result result = runOnGpu(options, job, session);
    printResult(result, options.launch.inputs.json);
    if (options.launch.inputs.json) {
        printJson(resultJson(result));
    }
    return statusOf(result);
}

} // namespace

Action defineReplay(CLI::App& command) {
    auto options = std::make_shared<ReplayOptions>();
    command.description("Run a launch again, with edited IR or other options, and compare times and outputs");
    options->launch.addTo(command);
    command.add_option("--ir", options->edits, "Edited .ttgir, .ttir, .ptx or .cubin files to run beside the original")
        ->type_name("FILE");
    command.add_option("--num-stages", options->stages, "Also compile with each of these")
        ->type_name("N,...")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::Range(0, 64).description(""));
    command.add_option("--num-warps", options->warps, "Also compile with each of these")
        ->type_name("N,...")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->check(CLI::IsMember({1, 2, 4, 8, 16, 32}));
    command.add_option("--block", options->block, "The threads of PTX or a cubin that does not state them")
        ->type_name("X,Y,Z");
    command.add_option("--shared", options->shared, "The dynamic shared memory of PTX or a cubin")
        ->type_name("BYTES")
        ->transform(CLI::AsSizeValue(false).description(""));
    command.add_flag("--force", options->launch.run.force, "Also run code that is not known to be safe");
    CLI::Option* watch =
        command
            .add_option("--watch", options->instruments.watches,
                        "Record a variable, source line or SSA value; with --cpu, '*' is every variable")
            ->type_name("VALUE")
            ->allow_extra_args(false);
    CLI::Option* probe =
        command.add_flag("--probe", options->instruments.probe, "Measure the cycles of the waits, dots and copies");
    command
        .add_option("--programs", options->programs,
                    "A program to watch or probe, 0,0,0 by default; repeat it for more")
        ->type_name("X,Y,Z")
        ->allow_extra_args(false);
    command.add_option("-o,--output", options->output, "A new session: the input, with what was watched or probed")
        ->type_name("SESSION");
    command
        .add_option("--reproducer", options->reproducer, "Run nothing, but write Python that runs this without kdbg")
        ->type_name("DIR")
        ->excludes(watch, probe);
    CLI::Option* onCpu = command
                             .add_flag("--cpu", options->onCpu,
                                       "Interpret the launch with no GPU, and compare with the recorded outputs")
                             ->excludes("--probe", "--reproducer", "--compile-only", "--num-stages", "--num-warps");
    command
        .add_option("--stage", options->stage,
                    "The IR to interpret (default: ttir, source for a watch, a loose file as it is)")
        ->check(CLI::IsMember({"source", "ttir", "ttgir"}))
        ->needs(onCpu);
    return [options] { return runReplay(*options); };
}

} // namespace kdbg::cli
