#include "app/cli/commands.h"
#include "app/cli/inputs.h"
#include "app/cli/ir_output.h"
#include "app/cli/progress.h"
#include "core/analysis/values/tensor_choice.h"
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/draw/svg.h"
#include "core/draw/window_picture.h"
#include "core/export/tensor_export.h"
#include "core/instrument/instrument.h"

#include <fmt/ranges.h>

namespace kdbg::cli {
namespace {

using analysis::WindowTrack;
using instrument::WalkInput;

constexpr std::size_t kLeadingRows = 3;

struct WindowsOptions {
    Inputs inputs;
    std::vector<std::string> arguments;
    std::optional<std::string> program;
    std::optional<std::string> grid;
    std::uint32_t subgroup = 0;
    std::optional<std::string> name;
    std::optional<std::uint32_t> line;
    std::optional<std::int64_t> iteration;
    std::string output;
    bool all = false;
};

analysis::WindowQuery queryOf(const WindowsOptions& options, const session::Session& session) {
    analysis::WindowQuery query{.launch = session::Scope(session, options.inputs.selector).launch(),
                                .function = options.inputs.selector.function};
    query.walk.program = instrument::parseProgram(options.program.value_or("0"));
    query.walk.subgroup = options.subgroup;
    if (options.grid) {
        query.walk.grid = instrument::parseProgram(*options.grid);
        std::ranges::replace(*query.walk.grid, 0U, 1U);
    }
    for (const std::string& argument : options.arguments) {
        const std::size_t equals = argument.find('=');
        if (equals == std::string::npos) {
            fail("--arg: '{}' is not NAME=NUMBER or NAME=TENSOR", printable(argument));
        }
        const std::string value = argument.substr(equals + 1);
        if (const auto number = parseNumber<std::int64_t>(value)) {
            query.walk.values[argument.substr(0, equals)] = *number;
        } else {
            query.tensors[argument.substr(0, equals)] =
                analysis::findTensors(session, analysis::tensorsIn(session, {}), value).front();
        }
    }
    return query;
}

/// Those of every kernel in scope, one after another.
analysis::KernelWindows gather(const IrScope& scope, analysis::WindowQuery query) {
    analysis::KernelWindows all;
    const Progress progress = terminalProgress();
    for (const KernelId kernel : scope.kernels()) {
        query.kernel = kernel;
        analysis::KernelWindows found = analysis::windowsOf(scope.index, query, progress);
        std::ranges::move(found.tracks, std::back_inserter(all.tracks));
        std::ranges::move(found.inputs, std::back_inserter(all.inputs));
        std::ranges::move(found.accepted, std::back_inserter(all.accepted));
        std::ranges::move(found.notes, std::back_inserter(all.notes));
    }
    std::vector<std::string> pointers;
    pointers.reserve(all.tracks.size());
    for (const WindowTrack& track : all.tracks) {
        pointers.push_back(track.path.steps.front().window.argument);
    }
    const auto check = [](const auto& given, std::string_view what, const std::vector<std::string>& names) {
        for (const auto& [name, value] : given) {
            if (std::ranges::count(names, name) == 0) {
                fail("--arg: {}", describeNoMatch(what, name, names));
            }
        }
    };
    check(query.walk.values, "integer parameter or value", all.accepted);
    check(query.tensors, "pointer parameter", pointers);
    return all;
}

void narrow(std::vector<WindowTrack>& tracks, const WindowsOptions& options) {
    std::vector<std::string> names;
    std::ranges::transform(tracks, std::back_inserter(names), [](const WindowTrack& track) { return track.path.name; });
    std::erase_if(tracks, [&](const WindowTrack& track) {
        return (options.name && !matchesGlob(*options.name, track.path.name)) ||
               (options.line && track.line != options.line) ||
               (options.program && track.program != instrument::parseProgram(*options.program));
    });
    if (tracks.empty() && options.line) {
        fail("--line: nothing on line {} goes through a block pointer or a descriptor", *options.line);
    }
    if (tracks.empty() && options.name) {
        fail("{}", describeNoMatch("block pointer or descriptor", *options.name, names));
    }
}

bool isChosen(const WindowsOptions& options, const WindowTrack& track, std::size_t step) {
    return !options.iteration || track.path.steps[step].iteration == options.iteration;
}

Json jsonOf(const std::vector<std::optional<std::int64_t>>& numbers) {
    Json list = Json::array();
    std::ranges::transform(numbers, std::back_inserter(list), orNull<std::int64_t>);
    return list;
}

Json jsonOf(const WindowTrack& track, const WindowsOptions& options) {
    Json steps = Json::array();
    for (std::size_t step = 0; step < track.path.steps.size(); ++step) {
        const auto& [window, iteration, isCertain] = track.path.steps[step];
        if (isChosen(options, track, step)) {
            steps.push_back({{"iteration", orNull(iteration)},
                             {"argument", textOrNull(window.argument)},
                             {"origin", orNull(window.origin)},
                             {"address", orNull(window.base)},
                             {"shape", jsonOf(window.shape)},
                             {"strides", jsonOf(window.strides)},
                             {"offsets", jsonOf(window.offsets)},
                             {"outside", orNull(track.cellsOutside(step))},
                             {"certain", isCertain},
                             {"tile", track.isRecorded() ? Json(indexOf(track.tiles[step])) : Json()}});
        }
    }
    return {{"name", track.path.name},
            {"access", nameOf(track.path.access)},
            {"function", track.function},
            {"line", track.line},
            {"locations", toJson(track.source ? std::vector{*track.source} : std::vector<ir::Frame>())},
            {"block", track.path.block},
            {"dtype", track.path.element},
            {"checked", track.isRecorded() ? Json() : Json(track.path.checked)},
            {"program", track.program},
            {"recorded", track.isRecorded()},
            {"steps", std::move(steps)}};
}

void printAsJson(const analysis::KernelWindows& windows, const WindowsOptions& options) {
    Json json{{"windows", Json::array()}, {"inputs", Json::array()}, {"notes", windows.notes}};
    for (const WindowTrack& track : windows.tracks) {
        json["windows"].push_back(jsonOf(track, options));
    }
    for (const WalkInput& input : windows.inputs) {
        json["inputs"].push_back({{"name", input.name}, {"value", orNull(input.value)}});
    }
    printJson(json);
}

void print(const WindowTrack& track, const WindowsOptions& options) {
    const std::size_t count = track.path.steps.size();
    const std::optional<std::size_t> firstOutside = track.firstOutside();
    fmt::print("{} (program {}, {})\n", printable(track.title()), fmt::join(track.program, ","),
               track.isRecorded() ? "recorded" : "from the IR");
    Table table({{"iteration", Table::Align::Right},
                 {"base"},
                 {"shape"},
                 {"strides"},
                 {"offsets"},
                 {"out of bounds", Table::Align::Right}});
    const bool showsAll = options.all || options.iteration || count <= 2 * kLeadingRows;
    bool isSkipping = false;
    for (std::size_t step = 0; step < count; ++step) {
        const auto& [window, iteration, isCertain] = track.path.steps[step];
        const bool isShown = showsAll || step < kLeadingRows || step + 1 == count || step == firstOutside;
        if (!std::exchange(isSkipping, !isShown) && !isShown) {
            table.addRow({"...", "", "", "", "", ""});
        } else if (isShown && isChosen(options, track, step)) {
            const std::optional<std::int64_t> outside = track.cellsOutside(step);
            table.addRow({(iteration ? std::to_string(*iteration) : "-") + (isCertain ? "" : "?"), baseText(window),
                          instrument::listText(window.shape), instrument::listText(window.strides),
                          instrument::listText(window.offsets),
                          outside ? formatCount(static_cast<std::uint64_t>(*outside)) : "?"});
        }
    }
    table.print();
    if (firstOutside) {
        const std::optional<std::int64_t> iteration = track.path.steps[*firstOutside].iteration;
        fmt::print("{}{}\n", iteration ? fmt::format("At iteration {}, ", *iteration) : "",
                   track.verdict(*firstOutside));
    }
}

void printAsText(const analysis::KernelWindows& windows, const WindowsOptions& options) {
    const WindowTrack* previous = nullptr;
    for (const WindowTrack& track : windows.tracks) {
        fmt::print("{}", previous ? "\n" : "");
        if (windows.tracks.front().function != windows.tracks.back().function &&
            (!previous || previous->function != track.function)) {
            fmt::print("@{}\n", printable(track.function));
        }
        print(track, options);
        previous = &track;
    }
    if (windows.tracks.empty()) {
        printMessage("nothing here goes through a block pointer or a descriptor");
    }
    std::ranges::for_each(windows.notes, printMessage);
    std::string missing;
    for (const WalkInput& input : windows.inputs) {
        const std::string option =
            input.kind == WalkInput::Kind::Grid ? " --grid X,Y,Z" : " --arg " + input.name + "=N";
        missing += !input.value && missing.find(option) == std::string::npos ? option : "";
    }
    if (!missing.empty()) {
        printMessage("to fill in each ?, give" + missing);
    }
    if (std::ranges::count(windows.inputs, WalkInput::Kind::Subgroup, &WalkInput::kind) > 0) {
        printMessage(fmt::format("this is subgroup {}; --subgroup picks another", options.subgroup));
    }
}

void writeStep(const session::Session& session, const std::vector<WindowTrack>& tracks, const WindowsOptions& options) {
    const bool hasRecording = std::ranges::any_of(tracks, &WindowTrack::isRecorded);
    std::vector<std::pair<const WindowTrack*, std::size_t>> chosen;
    for (const WindowTrack& track : tracks) {
        for (std::size_t step = 0; step < track.path.steps.size() && track.isRecorded() == hasRecording; ++step) {
            if (isChosen(options, track, step)) {
                chosen.emplace_back(&track, step);
            }
        }
    }
    if (chosen.size() != 1) {
        fail("-o writes one step, and there are {}; choose with --name, --line and --iteration", chosen.size());
    }
    const auto [track, step] = chosen.front();
    const draw::WindowScene scene = draw::loadWindowScene(session, std::make_shared<WindowTrack>(*track), step);
    if (options.output.ends_with(".svg")) {
        writeOutput(options.output, FileKind::Svg,
                    draw::toSvg(draw::drawWindow(scene, {900, 420}, draw::Theme::light())));
    } else if (!options.output.ends_with(".npy")) {
        fail("{}: the name must end in .npy for the tile, or .svg for the picture", options.output);
    } else if (scene.tile) {
        std::ranges::for_each(exporter::writeNpy(*scene.tile, options.output), printMessage);
    } else {
        fail("the tile needs a known window and its tensor: open one called '{}', or name it with --arg",
             printable(track->path.steps[step].window.argument));
    }
}

int runWindows(const WindowsOptions& options) {
    if (!options.output.empty()) {
        prepareToWrite(options.output, options.output.ends_with(".svg") ? FileKind::Svg : FileKind::Npy);
    }
    const analysis::IrIndex index(std::make_shared<const session::Session>(options.inputs.open()),
                                  options.inputs.options.sourceRoots);
    analysis::KernelWindows windows =
        gather(IrScope(index, options.inputs.selector, {}), queryOf(options, index.session()));
    narrow(windows.tracks, options);
    if (!options.output.empty()) {
        writeStep(index.session(), windows.tracks, options);
    }
    if (options.inputs.json) {
        printAsJson(windows, options);
    } else {
        printAsText(windows, options);
    }
    return kExitFine;
}

} // namespace

Action defineWindows(CLI::App& command) {
    auto options = std::make_shared<WindowsOptions>();
    command.description("Show where block pointers and descriptors go on each iteration, from a watch or the IR alone");
    options->inputs.addTo(command);
    command.add_option("--arg", options->arguments, "A parameter's number, or the opened tensor that it points to")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    command.add_option("--program,--programs", options->program, "The program to follow, 0,0,0 by default")
        ->type_name("X,Y,Z");
    command.add_option("--grid", options->grid, "For kernels that ask for the number of programs")->type_name("X,Y,Z");
    command.add_option("--subgroup", options->subgroup, "The subgroup to follow in Intel's IR")
        ->type_name("N")
        ->capture_default_str();
    command.add_option("--name", options->name, "Only the pointers of this name")->type_name("GLOB");
    command.add_option("--line", options->line, "Only the access on this line of the IR")->type_name("N");
    command.add_option("--iteration", options->iteration, "Only this iteration, from 0")->type_name("N");
    command.add_flag("--all", options->all, "Print every iteration");
    command.add_option("-o,--output", options->output, "Write one iteration's tile (.npy) or picture (.svg)")
        ->type_name("FILE");
    return [options] { return runWindows(*options); };
}

} // namespace kdbg::cli
