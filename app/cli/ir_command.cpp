#include "app/cli/commands.h"
#include "app/cli/inputs.h"
#include "app/cli/ir_questions.h"
#include "app/cli/progress.h"
#include "app/cli/watchable_list.h"
#include "core/analysis/code/xla_kernels.h"
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::cli {
namespace {

constexpr std::size_t kMostProblemsShown = 20;

struct Request {
    Inputs inputs;
    std::vector<std::string> stages;
    std::optional<std::uint32_t> line;
    std::optional<std::string> op;
    std::optional<std::string> from;
    std::optional<std::string> pass;
    bool origins = false;
    bool passes = false;
    bool watchable = false;
    bool text = false;
    bool hideLocations = false;
};

/// The ops that the answer lists, by document.
using Chosen = std::vector<std::pair<DocumentId, std::vector<ir::ItemId>>>;

DocumentId requireMain(const IrScope& scope, std::string_view option) {
    if (!scope.main()) {
        fail("{} needs one document, and the input has {}; choose with --kernel, --launch and --stage", option,
             formatCount(scope.kernels().size(), "kernel"));
    }
    return *scope.main();
}

Json kernelsJson(const IrScope& scope) {
    Json kernels = Json::array();
    for (const KernelId id : scope.kernels()) {
        const session::Kernel& kernel = scope.index.session()[id];
        const analysis::KernelResources used = analysis::resourcesOf(scope.index.session(), id);
        Json xla;
        for (const auto& [name, value] : kernel.properties) {
            if (name.starts_with("xla.")) {
                xla[name.substr(name.find('.') + 1)] = value;
            }
        }
        kernels.push_back({{"id", indexOf(id)},
                           {"name", kernel.name},
                           {"binary", kernel.binary ? Json(kernel.binary->hex()) : Json()},
                           {"registers", orNull(used.registersPerThread)},
                           {"spill_bytes", orNull(used.spillBytesPerThread)},
                           {"local_bytes", orNull(used.localBytesPerThread)},
                           {"shared_bytes", orNull(used.sharedBytes)},
                           {"num_warps", orNull(used.warps)},
                           {"num_stages", orNull(used.stagesAsked)},
                           {"xla", std::move(xla)}});
    }
    return kernels;
}

void printIrAsJson(const IrScope& scope, const Chosen& chosen, const Json& extra) {
    Json answer = {{"kernels", kernelsJson(scope)}, {"documents", Json::array()}, {"problems", Json::array()}};
    for (const DocumentId id : scope.documents) {
        const session::Document& document = scope.document(id);
        const ir::ListingPtr listing = scope.index.listing(id);
        answer["documents"].push_back({{"id", indexOf(id)},
                                       {"name", document.name},
                                       {"stage", ir::nameOf(document.stage)},
                                       {"kernel", document.kernel ? Json(indexOf(*document.kernel)) : Json()},
                                       {"ops", listing->itemCount()}});
        for (const ir::Problem& problem : listing->problems()) {
            answer["problems"].push_back(
                {{"line", problem.line}, {"message", problem.message}, {"document", indexOf(id)}});
        }
    }
    answer.update(extra);
    JsonList ops;
    for (const auto& [id, items] : chosen) {
        const ir::ListingPtr listing = scope.index.listing(id);
        const std::string_view stage = ir::nameOf(scope.document(id).stage);
        for (const ir::ItemId item : items) {
            ops.addText(fmt::format(R"({{"name":{},"line":{},"locations":{},"names":{},"document":{},"stage":"{}"}})",
                                    toText(listing->name(item)), (*listing)[item].line,
                                    toText(toJson(listing->frames(item))), toText(listing->names(item)), indexOf(id),
                                    stage));
        }
    }
    ops.printIn(answer, "ops");
}

void printKernel(const IrScope& scope, std::optional<KernelId> kernel) {
    Table table({{"  Stage"}, {"Ops", Table::Align::Right}, {"Problems", Table::Align::Right}, {"Document"}});
    for (const DocumentId id : scope.documents) {
        const session::Document& document = scope.document(id);
        if (const ir::ListingPtr listing = document.kernel == kernel ? scope.index.listing(id) : nullptr) {
            table.addRow({fmt::format("  {}", ir::nameOf(document.stage)), formatCount(scope.items(id).size()),
                          formatCount(listing->problems().size()), document.name});
        }
    }
    fmt::print("{}\n", kernel ? printable(scope.index.session()[*kernel].name) : "Of no kernel");
    if (kernel) {
        const session::Session& session = scope.index.session();
        for (const auto& lines :
             {analysis::describeFusion(session[*kernel]), describe(analysis::resourcesOf(session, *kernel))}) {
            for (const analysis::ResourceLine& line : lines) {
                fmt::print("  {}: {}\n", line.label, printable(line.value));
            }
        }
    }
    table.print();
    fmt::print("\n");
}

void printOps(const IrScope& scope, DocumentId id) {
    const ir::ListingPtr listing = scope.index.listing(id);
    Table table({{"Line", Table::Align::Right},
                 {fmt::format("Op ({})", ir::nameOf(listing->stage()))},
                 {"Made at (innermost first)"},
                 {"Names"}});
    for (const ir::ItemId item : scope.items(id)) {
        const std::optional<analysis::HloOrigin> hlo = scope.index.hloOrigin(id, item);
        std::vector<std::string> names = listing->names(item);
        if (hlo && hlo->basis != ir::HloBasis::Fusion) {
            names = {hlo->name + (hlo->basis == ir::HloBasis::Inferred ? " (inferred)" : "")};
        }
        std::vector<std::string> places;
        for (const ir::Frame& frame :
             hlo && hlo->basis == ir::HloBasis::Fusion ? listing->frames(item) : scope.index.fullStack(id, item)) {
            places.push_back(ir::describe(frame));
        }
        table.addRow({std::to_string((*listing)[item].line), std::string(listing->name(item)),
                      fmt::format("{}", fmt::join(places, " < ")), fmt::format("{}", fmt::join(names, ", "))});
    }
    table.print();
}

void printOverview(const IrScope& scope) {
    for (const KernelId kernel : scope.kernels()) {
        printKernel(scope, kernel);
    }
    if (std::ranges::any_of(scope.documents, [&](DocumentId id) { return !scope.document(id).kernel; })) {
        printKernel(scope, std::nullopt);
    }
    if (scope.documents.empty()) {
        fmt::print("The input holds no IR.\n");
    } else if (!scope.main()) {
        fmt::print("Choose one kernel with --kernel or --launch to list its ops.\n");
    } else if (scope.document(*scope.main()).stage == ir::Stage::PassLog) {
        listPasses(scope, nullptr);
    } else {
        printOps(scope, *scope.main());
    }
}

void printProblems(const IrScope& scope) {
    for (const DocumentId id : scope.documents) {
        const std::vector<ir::Problem>& problems = scope.index.listing(id)->problems();
        for (const ir::Problem& problem : std::span(problems).first(std::min(problems.size(), kMostProblemsShown))) {
            printMessage(fmt::format("{}:{}: {}", scope.document(id).name, problem.line, problem.message));
        }
        if (problems.size() > kMostProblemsShown) {
            printMessage(fmt::format("{}: --json lists {}", scope.document(id).name,
                                     formatCount(problems.size() - kMostProblemsShown, "more problem")));
        }
    }
}

void printText(const ir::Listing& listing, bool hideLocations) {
    for (std::uint32_t line = 1; line <= listing.lineCount(); ++line) {
        const std::string text = hideLocations ? bareLine(listing, line) : std::string(listing.line(line));
        if (!text.empty() || listing.line(line).empty()) {
            printVerbatim(text + '\n');
        }
    }
}

/// Answers `--from`, and narrows the ops to those that it asks for.
void answerFrom(const IrScope& scope, std::string file, Chosen& chosen, Json* json) {
    const std::size_t colon = file.rfind(':');
    const auto line = colon == std::string::npos ? std::nullopt : parseNumber<std::uint32_t>(file.substr(colon + 1));
    file.resize(line ? colon : file.size());
    listOrigins(scope, file, line, json);
    for (auto& [id, items] : chosen) {
        const std::vector<ir::ItemId> made = scope.index.origins(id).itemsOf(file, line);
        std::erase_if(items, [&](ir::ItemId item) { return !std::ranges::binary_search(made, item); });
    }
}

ir::ItemId firstNamed(const IrScope& scope, DocumentId id, const std::string& glob) {
    const ir::ListingPtr listing = scope.index.listing(id);
    std::vector<ir::ItemId> items = scope.items(id);
    std::vector<std::string> names;
    for (ir::NameCount& count : ir::countByName(*listing, items)) {
        names.push_back(std::move(count.name));
    }
    std::erase_if(items, [&](ir::ItemId item) { return !matchesGlob(glob, listing->name(item)); });
    if (items.empty()) {
        fail("{}", describeNoMatch("op", glob, names));
    }
    if (items.size() > 1) {
        printMessage(fmt::format("{} ops match; this is the first, and the next is --line {}", items.size(),
                                 (*listing)[items[1]].line));
    }
    return items.front();
}

/// The slow part of any answer, done first so that it can show its progress.
void readDocuments(const IrScope& scope, bool findsPasses) {
    const Progress progress = terminalProgress();
    for (const DocumentId id : scope.documents) {
        if (findsPasses && scope.document(id).stage == ir::Stage::PassLog) {
            scope.index.passLog(id, progress);
        } else {
            scope.index.listing(id, progress);
        }
    }
}

int runIrCommand(const Request& request) {
    const analysis::IrIndex index(std::make_shared<const session::Session>(request.inputs.open()),
                                  request.inputs.options.sourceRoots);
    const IrScope scope(index, request.inputs.selector, request.stages);
    readDocuments(scope, request.passes || request.pass);
    Json extra = Json::object();
    Json* json = request.inputs.json ? &extra : nullptr;
    Chosen chosen;
    for (const DocumentId id : json == nullptr ? std::vector<DocumentId>() : scope.documents) {
        chosen.emplace_back(id, scope.items(id));
    }
    if (request.line || request.op) {
        const DocumentId id = requireMain(scope, request.line ? "--line" : "--op");
        const ir::ItemId item =
            request.line ? index.listing(id)->itemAtLine(*request.line) : firstNamed(scope, id, *request.op);
        if (item == ir::ItemId::None) {
            fail("{}: there is no op on line {}", scope.document(id).name, *request.line);
        }
        chosen = {{id, {item}}};
        explainOp(scope, id, item, json);
    } else if (request.from) {
        answerFrom(scope, *request.from, chosen, json);
    } else if (request.origins) {
        listOrigins(scope, std::nullopt, std::nullopt, json);
    } else if (request.pass) {
        showPass(scope, *request.pass, json);
    } else if (request.passes) {
        listPasses(scope, json);
    } else if (request.watchable) {
        listWatchables(scope, json);
    } else if (request.text) {
        printText(*index.listing(requireMain(scope, "--text")), request.hideLocations);
    } else if (json == nullptr) {
        printOverview(scope);
    }
    if (json != nullptr) {
        printIrAsJson(scope, chosen, extra);
    } else {
        printProblems(scope);
    }
    return kExitFine;
}

} // namespace

Action defineIr(CLI::App& command) {
    command.description("Show a kernel's ops, and the source line, the emitter and the pass that made each");
    const auto request = std::make_shared<Request>();
    request->inputs.addTo(command);
    command
        .add_option("--stage", request->stages, "Only documents of this stage, such as ttgir or ptx; may be repeated")
        ->type_name("NAME")
        ->allow_extra_args(false);
    const std::vector<CLI::Option*> questions{
        command
            .add_option("--line", request->line, "Explain the op on this line: its stack, its counterparts, its pass")
            ->type_name("N"),
        command.add_option("--op", request->op, "The same for the first op of this name")->type_name("GLOB"),
        command.add_option("--from", request->from, "Count what a source file, an emitter or one line of it produced")
            ->type_name("FILE[:LINE]"),
        command.add_flag("--origins", request->origins, "Count what every source line and emitter produced"),
        command.add_flag("--passes", request->passes, "List the passes of a pass log, and what each changed"),
        command.add_option("--pass", request->pass, "Show the diff of a pass, by its number or its name")
            ->type_name("N|GLOB"),
        command.add_flag("--watchable", request->watchable, "List the variables that --watch can record"),
        command.add_flag("--text", request->text, "Print the document itself")->excludes("--json"),
    };
    for (std::size_t index = 0; index < questions.size(); ++index) {
        for (CLI::Option* earlier : std::span(questions).first(index)) {
            questions[index]->excludes(earlier);
        }
    }
    command.add_flag("--hide-locations", request->hideLocations, "With --text, leave out the locations")
        ->needs("--text");
    return [request] { return runIrCommand(*request); };
}

} // namespace kdbg::cli
