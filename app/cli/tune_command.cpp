#include "app/cli/commands.h"
#include "app/cli/progress.h"
#include "app/cli/replay_options.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/replay/edits.h"
#include "core/replay/signature.h"
#include "core/replay/tune.h"

namespace kdbg::cli {
namespace {

namespace fs = std::filesystem;

struct TuneOptions {
    LaunchOptions launch;
    std::optional<std::string> folder;
    std::optional<std::string> output;
    std::size_t limit = instrument::kDefaultProposalLimit;
};

void describeSearch(std::string_view kernel, const instrument::Proposals& proposals) {
    if (proposals.truncated) {
        printMessage(fmt::format("{}: stopped after {}; --limit allows more", kernel,
                                 formatCount(proposals.safe.size(), "order")));
    }
}

void addProposal(Json& variant, const instrument::Proposal& proposal) {
    variant["loop_line"] = proposal.loopLine;
    variant["steps"] = proposal.steps;
}

std::string stepsText(const instrument::Proposal& proposal) {
    std::string text;
    for (const std::string& step : proposal.steps) {
        text += fmt::format("  {}\n", printable(step));
    }
    return text;
}

/// Each TTGIR that the selector covers, with the name of its entry.
std::vector<std::pair<std::string, Bytes>> chooseKernels(const Inputs& inputs) {
    const session::Session session = inputs.open();
    const session::Scope scope(session, inputs.selector);
    std::vector<std::pair<std::string, Bytes>> kernels;
    std::vector<std::string> names;
    for (const session::Document& document : session.documents) {
        if (document.stage != ir::Stage::Ttgir || replay::isEdit(document) || !scope.covers(document.kernel)) {
            continue;
        }
        try {
            const Bytes text = document.content->readAll();
            names.push_back(replay::readSignature(document.stage, text).entry);
            if (matchesGlob(inputs.selector.function.value_or("*"), names.back())) {
                kernels.emplace_back(names.back(), text);
            }
        } catch (const Error& error) {
            fail("{}: {}", document.name, error.what());
        }
    }
    if (kernels.empty()) {
        fail("{}: {}", inputs.paths[0],
             names.empty() ? "it holds no TTGIR, which is what tune reorders"
                           : describeNoMatch("function", *inputs.selector.function, names));
    }
    return kernels;
}

int propose(const TuneOptions& options) {
    const bool json = options.launch.inputs.json;
    const auto kernels = chooseKernels(options.launch.inputs);
    OutputFolder output(*options.folder);
    std::string listing;
    Json variants = Json::array();
    std::vector<std::string> warnings;
    for (const auto& [kernel, text] : kernels) {
        const instrument::Proposals proposals =
            instrument::proposeOrders(ir::Module(text), options.limit, terminalProgress());
        describeSearch(kernel, proposals);
        if (proposals.safe.empty()) {
            warnings.push_back(fmt::format("{}: there is no other order to try: {}", kernel, proposals.reason));
            printMessage(warnings.back());
        }
        const std::string prefix =
            kernels.size() > 1 ? fs::path(replay::fileNameFor(kernel, text.view())).stem().string() + "." : "";
        for (const instrument::Proposal& proposal : proposals.safe) {
            const fs::path file = fs::path(*options.folder) / (prefix + proposal.name + ".ttgir");
            writeFile(output.draft() / file.filename(), proposal.text);
            Json variant = resultJson(
                {.variants = {{.name = prefix + proposal.name, .verdict = proposal.verdict}}})["variants"][0];
            addProposal(variant, proposal);
            variant["kernel"] = kernel;
            variant["file"] = file.string();
            variants.push_back(std::move(variant));
            listing += fmt::format("{}\n{}", printable(file.string()), stepsText(proposal));
        }
    }
    output.commit();
    if (json) {
        printJson({{"variants", variants}, {"best", nullptr}, {"warnings", warnings}});
    } else {
        fmt::print("{}", listing);
    }
    return kExitFine;
}

int measureCandidates(const TuneOptions& options) {
    session::Session session;
    const replay::Job job = options.launch.plan(session);
    if (job.variants.size() > 1) {
        fail("tune measures the orders of one file; kdbg replay compares several");
    }
    if (options.output) {
        prepareToWrite(*options.output, FileKind::Editable);
    }
    const replay::Tuning tuning = replay::tune(job, options.launch.run, options.limit, terminalProgress());
    describeSearch(job.kernel, tuning.proposals);
    Json json = resultJson(tuning.result);
    for (std::size_t index = 0; index < tuning.proposals.safe.size(); ++index) {
        addProposal(json["variants"][index + 1], tuning.proposals.safe[index]);
    }
    json["conclusion"] = tuning.conclusion();
    json["best"] = nullptr;

    const bool asJson = options.launch.inputs.json;
    const bool hasTable = tuning.result.variants[0].sharedBytes.has_value();
    printResult(tuning.result, asJson || !hasTable);
    if (!asJson) {
        fmt::print("{}{}\n", hasTable ? "\n" : "", printable(tuning.conclusion()));
    }
    if (tuning.best) {
        const instrument::Proposal& best = tuning.proposals.safe[*tuning.best];
        const std::string file = options.output.value_or(replay::fileNameFor(job.kernel, best.text));
        writeOutput(file, FileKind::Editable, best.text);
        const std::string line = replay::pythonLine(job.kernel, file);
        json["best"] = {{"name", best.name},
                        {"speedup", json["variants"][*tuning.best + 1]["speedup"]},
                        {"file", file},
                        {"python", line}};
        if (!asJson) {
            fmt::print("{}", stepsText(best));
            fmt::print("\nWrote {}. It holds for this launch's constexprs, types and alignments. To use it:\n  {}\n",
                       printable(file), printable(line));
        }
    }
    if (asJson) {
        printJson(json);
    }
    return kExitFine;
}

} // namespace

Action defineTune(CLI::App& command) {
    auto options = std::make_shared<TuneOptions>();
    command.description("Find a faster order of a kernel's loop that gives the same bits");
    options->launch.addTo(command);
    CLI::Option* folder =
        command.add_option("--propose", options->folder, "Only write the candidates, as .ttgir files; needs no GPU")
            ->type_name("DIR");
    command.add_option("-o,--output", options->output, "Where to write the best order (default: KERNEL.HASH.ttgir)")
        ->type_name("FILE.ttgir")
        ->check([](const std::string& name) { return name.ends_with(".ttgir") ? "" : "Triton needs a .ttgir ending"; })
        ->excludes(folder);
    command.add_option("--limit", options->limit, "The most orders to try")
        ->type_name("N")
        ->check(CLI::Range(1, 1000).description(""))
        ->capture_default_str();
    return [options] { return options->folder ? propose(*options) : measureCandidates(*options); };
}

} // namespace kdbg::cli
