#include "app/cli/commands.h"
#include "app/cli/inputs.h"
#include "app/cli/output.h"
#include "core/analysis/code/stalls.h"
#include "core/base/text.h"
#include "core/base/units.h"

namespace kdbg::cli {
namespace {

struct StallsOptions {
    Inputs inputs;
    std::size_t top = 8;
};

/// A profile's samples on one source file or document.
struct Placed {
    std::string name;
    std::string_view stage;
    /// Empty for a source that is not at hand.
    Bytes text;
    analysis::StallsByLine stalls;
};

std::vector<Placed> placeEverywhere(const analysis::IrIndex& index, const session::StallProfile& profile) {
    std::vector<std::string> files = index.sourceFiles(profile.kernel);
    for (const session::StallCount& count : profile.counts) {
        if (!count.file.empty() && std::ranges::count(files, count.file) == 0) {
            files.push_back(count.file);
        }
    }
    std::vector<Placed> placed;
    for (const std::string& file : files) {
        if (const analysis::SourceMatch source = index.findSource(file, profile.kernel); !source.document) {
            placed.push_back({file, "source_file", source.stored ? source.stored->readAll() : Bytes(),
                              analysis::stallsInSource(index, profile, file)});
        }
    }
    for (const ir::Stage stage : {ir::Stage::Ttgir, ir::Stage::Sass}) {
        if (const std::optional<DocumentId> document = index.session().documentOf(profile.kernel, stage)) {
            placed.push_back({index.session()[*document].name, nameOf(stage), index.listing(*document)->bytes(),
                              analysis::stallsInDocument(index, profile, *document)});
        }
    }
    std::erase_if(placed, [](const Placed& each) { return each.stalls.lines.empty(); });
    return placed;
}

Json reasonsJson(const std::vector<analysis::StallReason>& reasons) {
    Json json = Json::object();
    for (const analysis::StallReason& reason : reasons) {
        json[reason.reason] = reason.samples;
    }
    return json;
}

Json placedJson(const Placed& placed) {
    Json lines = Json::array();
    for (const analysis::LineStalls& line : placed.stalls.lines) {
        lines.push_back({{"line", line.line},
                         {"samples", line.samples},
                         {"shared", line.shared},
                         {"reasons", reasonsJson(line.reasons)}});
    }
    return {{"name", placed.name}, {"stage", placed.stage}, {"unplaced", placed.stalls.unplaced}, {"lines", lines}};
}

std::string_view lineOf(std::string_view text, std::uint32_t number) {
    for (; number > 1 && !text.empty(); --number) {
        takeLine(text);
    }
    return trim(takeLine(text));
}

void printPlaced(Placed placed, std::size_t top) {
    std::vector<analysis::LineStalls>& lines = placed.stalls.lines;
    std::ranges::stable_sort(lines, std::greater(), &analysis::LineStalls::samples);
    lines.resize(std::min(lines.size(), top));
    const auto share = [&](std::uint64_t samples) {
        return fmt::format("{:.1f}%", 100 * static_cast<double>(samples) / static_cast<double>(placed.stalls.total));
    };
    fmt::print("\n{}{}\n", printable(placed.name),
               placed.stalls.unplaced > 0
                   ? fmt::format(" ({} of samples are on none of its lines)", share(placed.stalls.unplaced))
                   : "");
    Table table({{"samples", Table::Align::Right}, {"line", Table::Align::Right}, {"reasons"}, {""}});
    for (const analysis::LineStalls& line : lines) {
        table.addRow({(line.shared > 0 ? "up to " : "") + share(line.samples), std::to_string(line.line),
                      analysis::describeReasons(line.reasons), shortened(lineOf(placed.text.view(), line.line), 64)});
    }
    table.print();
}

int runStalls(const StallsOptions& options) {
    const auto session = std::make_shared<const session::Session>(options.inputs.open());
    const session::Scope scope(*session, options.inputs.kernelSelector());
    const analysis::IrIndex index(session, options.inputs.options.sourceRoots);
    Json profiles = Json::array();
    for (const session::StallProfile& profile : session->stalls) {
        if (!scope.covers(profile.kernel)) {
            continue;
        }
        const std::vector<analysis::StallReason> reasons = analysis::stallReasons(profile);
        std::uint64_t samples = 0;
        for (const analysis::StallReason& reason : reasons) {
            samples += reason.samples;
        }
        const std::string& name = (*session)[profile.kernel].name;
        Json& json = profiles.emplace_back(Json{{"kernel", name},
                                                {"tool", profile.tool},
                                                {"samples", samples},
                                                {"dropped", profile.dropped},
                                                {"reasons", reasonsJson(reasons)},
                                                {"texts", Json::array()}});
        if (!options.inputs.json) {
            fmt::print("{}{}: {} from {}, {} dropped: {}\n", profiles.size() > 1 ? "\n" : "", printable(name),
                       formatCount(samples, "sample"), printable(profile.tool), formatCount(profile.dropped),
                       printable(analysis::describeReasons(reasons)));
        }
        for (Placed& placed : placeEverywhere(index, profile)) {
            json["texts"].push_back(placedJson(placed));
            if (!options.inputs.json) {
                printPlaced(std::move(placed), options.top);
            }
        }
    }
    if (options.inputs.json) {
        printJson({{"profiles", profiles}});
    } else if (profiles.empty()) {
        printMessage("there are no PC samples here; kdbg capture --sample GLOB takes them");
    }
    return kExitFine;
}

} // namespace

Action defineStalls(CLI::App& command) {
    auto options = std::make_shared<StallsOptions>();
    command.description("Show where warps stall, and why, on source, TTGIR and SASS lines");
    options->inputs.addTo(command);
    command.add_option("--top", options->top, "How many lines of each text to print")
        ->type_name("N")
        ->capture_default_str();
    return [options] { return runStalls(*options); };
}

} // namespace kdbg::cli
