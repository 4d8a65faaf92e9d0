#include "app/cli/commands.h"
#include "app/cli/inputs.h"
#include "app/cli/output.h"
#include "core/base/error.h"
#include "core/base/input_files.h"
#include "core/base/text.h"
#include "core/capture/options.h"
#include "core/instrument/effects.h"
#include "core/instrument/instrument.h"

#include <algorithm>

namespace kdbg::cli {
namespace {

struct InstrumentArguments {
    std::string ttgir;
    std::string frontend;
    std::vector<std::filesystem::path> sourceRoots;
    std::string output;
    std::vector<std::string> programs;
    std::string buffer = "256M";
    instrument::Request request;
    bool json = false;
};

ir::Module readModule(const std::string& path) {
    const Bytes text = cleanText(readInput(path));
    try {
        return ir::Module(text);
    } catch (const Error& error) {
        fail("{}: {}", path, error.what());
    }
}

int runInstrument(const InstrumentArguments& arguments) {
    instrument::Request request = arguments.request;
    request.bufferBytes = capture::parseSize("--buffer", arguments.buffer);
    if (!arguments.programs.empty()) {
        request.programs.clear();
        std::ranges::transform(arguments.programs, std::back_inserter(request.programs), instrument::parseProgram);
    }
    if (request.watches.empty() && !request.probe) {
        fail("say what to record, with --watch or --probe");
    }
    const ir::Module ttgir = readModule(arguments.ttgir);
    const auto frontend = arguments.frontend.empty() ? std::nullopt : std::optional(readModule(arguments.frontend));

    instrument::Instrumented edited;
    try {
        const instrument::SourceFiles sources =
            instrument::findSources(frontend ? *frontend : ttgir, ir::SourceFinder(arguments.sourceRoots));
        edited = instrument::instrument({ttgir, frontend ? &*frontend : nullptr, &sources}, request);
    } catch (const Error& error) {
        fail("{}: {}", arguments.ttgir, error.what());
    }
    if (!arguments.output.empty()) {
        writeOutput(arguments.output, FileKind::Editable, edited.text);
    }
    if (arguments.json) {
        const instrument::Effects effects = instrument::effectsOf(ttgir);
        printJson({{"ir", arguments.output.empty() ? Json(edited.text) : Json()},
                   {"layout", Json::parse(toJson(edited.layout))},
                   {"problems", edited.problems},
                   {"written_pointers", effects.written},
                   {"not_repeatable", textOrNull(effects.obstacle)}});
        return kExitFine;
    }
    std::ranges::for_each(edited.problems, printMessage);
    if (arguments.output.empty()) {
        printVerbatim(edited.text);
    }
    return kExitFine;
}

} // namespace

Action defineInstrument(CLI::App& command) {
    auto arguments = std::make_shared<InstrumentArguments>();
    instrument::Request& request = arguments->request;
    command.description("Add watches or clock probes to a kernel's TTGIR, as capture does when Triton compiles it");
    command.add_option("TTGIR", arguments->ttgir, "The kernel's final TTGIR")->required();
    command.add_option("--source", arguments->frontend, "Triton's first IR of it, which block pointers need")
        ->type_name("FILE");
    command.add_option("--source-root", arguments->sourceRoots, "Look for its Python files here; may be repeated")
        ->type_name("FOLDER")
        ->allow_extra_args(false);
    command.add_option("--watch", request.watches, "A variable, a source line or an SSA name")
        ->type_name("VALUE")
        ->allow_extra_args(false);
    command.add_flag("--probe", request.probe, "Read the clock round the waits, dots and copies");
    command
        .add_option("--programs", arguments->programs, "A program that records, 0,0,0 by default; repeat it for more")
        ->type_name("X,Y,Z")
        ->allow_extra_args(false);
    command.add_option("--buffer", arguments->buffer, "The most that the records may take")
        ->type_name("SIZE")
        ->capture_default_str();
    command.add_option("--registers", request.registers, "The unedited kernel's, so that as many blocks run at once")
        ->type_name("N");
    command.add_option("-o,--output", arguments->output, "Where to write the edited TTGIR")->type_name("FILE");
    addJsonFlag(command, arguments->json);
    return [arguments] { return runInstrument(*arguments); };
}

} // namespace kdbg::cli
