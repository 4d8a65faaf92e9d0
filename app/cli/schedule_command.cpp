#include "app/cli/commands.h"
#include "app/cli/inputs.h"
#include "app/cli/progress.h"
#include "app/cli/schedule_json.h"
#include "core/analysis/code/schedules.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/draw/schedule_variants.h"
#include "core/draw/svg.h"
#include "core/schedule/arguments.h"
#include "core/schedule/text.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <memory>
#include <set>

namespace kdbg::cli {
namespace {

using analysis::DocumentSchedules;

struct Arguments {
    Inputs inputs;
    bool check = false;
    bool compare = false;
    bool charts = false;
    std::string svg;
    std::vector<std::string> values;
};

struct Variants {
    const std::vector<DocumentSchedules>& documents;
    analysis::ComparedSchedules compared;

    std::size_t size() const { return compared.variants.size(); }
    const DocumentSchedules& operator[](std::size_t variant) const {
        return documents[compared.variants[variant].document];
    }
};

Json linesOf(const ir::Module& module, const std::vector<ir::OpId>& ops) {
    Json lines = Json::array();
    for (const ir::OpId op : ops) {
        lines.push_back(module[op].line);
    }
    return lines;
}

void printVariantsAsJson(const Variants& variants, bool compares, bool charts) {
    Json json{{"loops", Json::array()}};
    for (const DocumentSchedules& document : variants.documents) {
        for (const schedule::Loop& loop : document.loops) {
            Json entry{{"file", document.label}};
            entry.update(toJson(*document.module, loop, charts));
            entry["measured"] = Json::array();
            for (const analysis::Measurement& measurement : document.measurements) {
                if (measurement.cycles.line == loop.line) {
                    entry["measured"].push_back(toJson(measurement.cycles, charts));
                }
            }
            json["loops"].push_back(std::move(entry));
        }
    }
    const schedule::Comparison& comparison = variants.compared.comparison;
    if (compares) {
        json["variants"] = Json::array();
        json["differences"] = Json::array();
        for (const auto& [document, loop, nanoseconds] : variants.compared.variants) {
            json["variants"].push_back({{"file", variants.documents[document].label},
                                        {"line", loop->line},
                                        {"median_ns", orNull(nanoseconds)}});
        }
        for (const schedule::Difference& difference : comparison.differences) {
            const DocumentSchedules& earlier = variants[comparison.against[difference.variant]];
            const DocumentSchedules& own = variants[difference.variant];
            json["differences"].push_back({{"file", own.label},
                                           {"against", earlier.label},
                                           {"message", difference.sentence},
                                           {"lines", linesOf(*own.module, difference.after)},
                                           {"against_lines", linesOf(*earlier.module, difference.before)}});
        }
    }
    printJson(json);
}

/// Of each loop that was probed, the first launch and program.
void printMeasured(const DocumentSchedules& document, const schedule::Loop& loop) {
    std::set<std::uint32_t> printed;
    for (const auto& [owner, cycles] : document.measurements) {
        if (owner != loop.op || !printed.insert(cycles.line).second) {
            continue;
        }
        fmt::print("  measured at line {}, over {} of {}: {}\n  {}\n   line  op            median  longest  share\n",
                   cycles.line, formatCount(cycles.trips, "trip"), formatCount(cycles.warps.size(), "warp"),
                   cycles.summary(), cycles.cost());
        for (const instrument::MeasuredSegment& segment : cycles.segments) {
            fmt::print("  {:>5}  {:<12} {:>7} {:>8} {:>5.0f}%\n", segment.line, schedule::wordsFor(segment.kind),
                       segment.median, segment.longest, 100 * segment.share);
        }
    }
}

/// Where damaged text gave no loop, the loop may be in the part that was not read.
bool mayHideLoops(const DocumentSchedules& document) {
    if (!document.module) {
        return false;
    }
    const ir::Module& module = *document.module;
    const std::vector<ir::OpId> ops = module.allOps();
    if (ops.empty() || module.problems().empty()) {
        return ops.empty();
    }
    // A text that is cut short ends in its last function, which shows a loop unless the cut came first.
    const ir::OpId last = module.functionOf(ops.back());
    return std::ranges::none_of(document.loops,
                                [&](const schedule::Loop& loop) { return module.functionOf(loop.op) == last; }) &&
           (document.loops.empty() || last == ir::OpId::None || module.problems().back().line >= module[last].line);
}

void printLoops(const DocumentSchedules& document) {
    const std::string label = printable(document.label);
    if (document.loops.empty()) {
        fmt::print("{}: no loops\n", label);
    }
    for (const schedule::Loop& loop : document.loops) {
        if (loop.sameAs) {
            fmt::print("{}:{}: runs beside the loop at line {}\n\n", label, loop.line, *loop.sameAs);
            continue;
        }
        fmt::print("{}:{}: {} {}: {}\n{}", label, loop.line,
                   loop.form == schedule::Form::StraightLine ? "no loop in" : "loop in", printable(loop.function),
                   schedule::summaryOf(loop), schedule::drawText(loop));
        printMeasured(document, loop);
        fmt::print("\n");
    }
}

void printDifferences(const Variants& variants) {
    const schedule::Comparison& comparison = variants.compared.comparison;
    for (std::size_t i = 0; i < variants.size(); ++i) {
        const auto& [document, loop, nanoseconds] = variants.compared.variants[i];
        fmt::print("{}: {}{}", printable(variants[i].label), schedule::summaryOf(*loop),
                   nanoseconds ? ", " + formatDuration(*nanoseconds) : "");
        const bool differs = std::ranges::count(comparison.differences, i, &schedule::Difference::variant) != 0;
        const std::string other = printable(variants[comparison.against[i]].label);
        const std::string relation = differs ? "; against " + other + ':' : "; the same schedule as " + other;
        fmt::print("{}\n", i == 0 ? "" : relation);
        for (const schedule::Difference& difference : comparison.differences) {
            if (difference.variant == i) {
                fmt::print("  {}\n", printable(difference.sentence));
            }
        }
    }
}

void writePicture(const Variants& variants, const std::string& path) {
    std::vector<draw::ScheduleVariant> drawn;
    drawn.reserve(variants.size());
    for (const auto& [document, loop, nanoseconds] : variants.compared.variants) {
        drawn.push_back(
            {variants.documents[document].label, variants.documents[document].module.get(), loop, nanoseconds});
    }
    if (drawn.empty()) {
        fail("{}: not written, since the input has no loop to draw", path);
    }
    const draw::Theme& theme = draw::Theme::light();
    draw::ScheduleFocus focus;
    const std::vector<analysis::Measurement>& measurements = variants[0].measurements;
    if (const auto found = std::ranges::find(measurements, drawn[0].loop->op, &analysis::Measurement::loop);
        found != measurements.end()) {
        focus.measured = &found->cycles;
    }
    writeOutput(path, FileKind::Svg,
                draw::toSvg(drawn.size() > 1 ? draw::drawVariants(drawn, variants.compared.comparison, theme)
                                             : draw::drawSchedule(*drawn[0].module, *drawn[0].loop, theme, {}, focus)));
}

void checkValues(const Inputs& inputs, std::span<const DocumentSchedules> documents,
                 std::span<const schedule::Argument> values) {
    std::vector<const ir::Module*> modules;
    for (const DocumentSchedules& document : documents) {
        if (document.module) {
            modules.push_back(document.module.get());
        }
    }
    try {
        for (const std::string& warning : schedule::checkArguments(modules, values)) {
            printMessage(warning);
        }
    } catch (const Error& error) {
        fail("{}: {}", fmt::join(inputs.paths, ", "), error.what());
    }
}

int runSchedule(const Arguments& arguments) {
    std::vector<schedule::Argument> values;
    std::ranges::transform(arguments.values, std::back_inserter(values), schedule::parseArgument);
    const session::Session session = arguments.inputs.open();
    const std::vector<DocumentSchedules> documents =
        analysis::analyseSchedules(session, arguments.inputs.selector, terminalProgress(), values);
    if (documents.empty()) {
        fail("{}: there is no MLIR here to take a schedule from; it needs a kernel's TTGIR",
             fmt::join(arguments.inputs.paths, ", "));
    }
    checkValues(arguments.inputs, documents, values);
    for (const DocumentSchedules& document : documents) {
        if (mayHideLoops(document)) {
            printMessage(fmt::format("{}: the text is damaged or cut short, so it may have loops that were not "
                                     "checked; `kdbg ir` shows what was read",
                                     document.label));
        }
    }
    Variants variants{documents};
    if (arguments.compare || arguments.inputs.paths.size() > 1 || !arguments.svg.empty()) {
        std::vector<const DocumentSchedules*> all;
        std::ranges::transform(documents, std::back_inserter(all), [](const DocumentSchedules& each) { return &each; });
        variants.compared = analysis::compareSchedules(session, all, schedule::Baseline::Nearest);
    }
    if (!arguments.svg.empty()) {
        writePicture(variants, arguments.svg);
    }
    const bool compares = arguments.compare || (arguments.inputs.paths.size() > 1 && variants.size() > 1);
    if (arguments.inputs.json) {
        printVariantsAsJson(variants, compares, arguments.charts);
    } else {
        if (!arguments.compare) {
            std::ranges::for_each(documents, printLoops);
        }
        if (compares) {
            printDifferences(variants);
        }
    }
    const bool safe = std::ranges::all_of(documents, [](const DocumentSchedules& document) {
        return !mayHideLoops(document) && std::ranges::count(document.loops, schedule::Verdict::Safe,
                                                             &schedule::Loop::verdict) == std::ssize(document.loops);
    });
    return arguments.check && !safe ? kExitFinding : kExitFine;
}

} // namespace

Action defineSchedule(CLI::App& command) {
    command.description("Draw each loop's pipelined schedule, and say whether it is safe");
    const auto arguments = std::make_shared<Arguments>();
    arguments->inputs.addTo(command);
    command.add_flag("--check", arguments->check, "Exit with status 1 unless every loop is safe");
    command
        .add_option("--arg", arguments->values,
                    "Check only this value of an integer parameter, by name or position; --launch takes a launch's own")
        ->type_name("NAME=VALUE")
        ->allow_extra_args(false);
    command.add_flag("--compare", arguments->compare,
                     "Print only how the kernels' main loops differ; with several inputs that follows the drawings");
    command.add_option("--svg", arguments->svg, "Also write the picture: of the main loop, or of several side by side")
        ->type_name("F.svg");
    command.add_flag("--charts", arguments->charts,
                     "With --json, add every event, span, dependency, slot state and clock reading");
    return [arguments] { return runSchedule(*arguments); };
}

} // namespace kdbg::cli
