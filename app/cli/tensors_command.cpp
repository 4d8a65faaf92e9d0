#include "app/cli/commands.h"
#include "app/cli/inputs.h"
#include "app/cli/progress.h"
#include "app/cli/tensor_output.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/import/print_table.h"
#include "core/tensor/codes.h"
#include "core/tensor/properties.h"
#include "core/tensor/statistics.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace kdbg::cli {
namespace {

using session::Session;
using tensor::Tensor;

constexpr std::size_t kMostRowsOnTerminal = 200;

struct TensorsOptions {
    Inputs inputs;
    std::optional<std::string> tensor;
    std::optional<std::string> program;
    std::optional<std::int64_t> iteration;
    std::optional<std::string> cell;
    bool lines = false;
    std::string match;
};

std::optional<Dim3> programOf(const TensorsOptions& options) {
    if (!options.program) {
        return std::nullopt;
    }
    const tensor::Shape numbers = parseIndex("--program", *options.program);
    if (numbers.empty() || numbers.size() > 3 || std::ranges::max(numbers) > UINT32_MAX) {
        fail("--program: '{}' is not a place in a grid, such as 1,0,0", *options.program);
    }
    Dim3 program{};
    std::ranges::transform(numbers, program.begin(), [](auto number) { return static_cast<std::uint32_t>(number); });
    return program;
}

std::vector<TensorId> chosenTensors(const Session& session, const TensorsOptions& options) {
    std::vector<TensorId> ids = analysis::tensorsIn(session, options.inputs.selector);
    if (options.tensor) {
        ids = analysis::findTensors(session, ids, *options.tensor);
    }
    const auto program = programOf(options);
    std::erase_if(ids, [&](TensorId id) {
        const tensor::Origin& origin = session[id].origin;
        return (program && origin.program != program) || (options.iteration && origin.iteration != options.iteration);
    });
    if (ids.empty() && (program || options.iteration)) {
        fail("no tensor has that {}", program && options.iteration ? "program and iteration" : "program or iteration");
    }
    return ids;
}

Json statisticsJson(const tensor::Statistics& statistics) {
    Json json;
    json["min"] = orNull(statistics.minimum);
    json["max"] = orNull(statistics.maximum);
    json["mean"] = orNull(statistics.mean);
    json["zeros"] = statistics.zeros;
    json["nan"] = statistics.nans;
    json["inf"] = statistics.positiveInfinities;
    json["negative_inf"] = statistics.negativeInfinities;
    return json;
}

std::vector<tensor::Statistics> statisticsOf(const Session& session, std::span<const TensorId> ids) {
    const Progress progress = terminalProgress();
    std::vector<tensor::Statistics> all;
    const Progress ofOne([&](std::string_view /*task*/, double fraction) {
        progress.report("Reading tensors",
                        (static_cast<double>(all.size()) + fraction) / static_cast<double>(ids.size()));
        return true;
    });
    for (const TensorId id : ids) {
        ofOne.report("", 0);
        all.push_back(tensor::statisticsOf(session[id], ofOne));
    }
    return all;
}

void printListAsJson(const Session& session, const std::vector<TensorId>& ids) {
    const analysis::LaunchNumbers numbers(session);
    const std::vector<tensor::Statistics> statistics = statisticsOf(session, ids);
    std::uint64_t missing = 0;
    bool lowerBound = false;
    JsonList tensors;
    for (std::size_t index = 0; const TensorId id : ids) {
        Json json = tensorJson(session, numbers, session[id], id);
        json["statistics"] = statisticsJson(statistics[index++]);
        tensors.add(json);
        missing += session[id].missing;
        lowerBound = lowerBound || hasFlag(session[id], tensor::kMissingIsLowerBound);
    }
    tensors.printIn({{"missing", missing}, {"missing_is_lower_bound", lowerBound}, {"warnings", session.warnings()}},
                    "tensors");
}

std::string remarksOn(const Tensor& tensor, const tensor::Statistics& statistics) {
    std::vector<std::string> remarks;
    const auto addCount = [&](std::uint64_t count, std::string_view what, std::string_view bound = {}) {
        if (count > 0) {
            remarks.push_back(fmt::format("{}{} {}", bound, formatCount(count), what));
        }
    };
    addCount(statistics.nans, "NaN");
    addCount(statistics.positiveInfinities, "inf");
    addCount(statistics.negativeInfinities, "-inf");
    addCount(tensor.missing, "missing", hasFlag(tensor, tensor::kMissingIsLowerBound) ? "at least " : "");
    if (hasFlag(tensor, tensor::kAmbiguous)) {
        remarks.emplace_back("ambiguous");
    } else if (hasFlag(tensor, tensor::kIterationUncertain)) {
        remarks.emplace_back("iteration uncertain");
    }
    return fmt::to_string(fmt::join(remarks, ", "));
}

void printList(const Session& session, const std::vector<TensorId>& ids) {
    if (ids.empty()) {
        fmt::print(
            "No tensors. They come from device prints, kdbg capture --snapshot, kdbg.save() and tensor files.\n");
        return;
    }
    using enum Table::Align;
    const analysis::LaunchNumbers numbers(session);
    const auto number = [](std::optional<double> value) { return value ? fmt::format("{:.6g}", *value) : "-"; };
    const auto fileOf = [&](TensorId id) { return propertyOf(session[id], tensor::kFile); };
    const bool hasSeveralFiles = std::ranges::any_of(ids, [&](TensorId id) { return fileOf(id) != fileOf(ids[0]); });
    Table table({{"id", Right}, {"tensor"}, {"type"}, {"min", Right}, {"max", Right}, {"mean", Right}, {""}});
    const std::span shown = std::span(ids).first(std::min(ids.size(), kMostRowsOnTerminal));
    const std::vector<tensor::Statistics> ofShown = statisticsOf(session, shown);
    for (std::size_t index = 0; const TensorId id : shown) {
        const Tensor& tensor = session[id];
        const tensor::Statistics& statistics = ofShown[index++];
        const bool namesFile = hasSeveralFiles && !fileOf(id).empty() && !tensor.origin.launch;
        table.addRow({std::to_string(indexOf(id)),
                      (namesFile ? fmt::format("{}:", fileOf(id)) : "") + describeTensor(session, numbers, tensor),
                      typeText(tensor) + (hasFlag(tensor, tensor::kTypeGuessed) ? "?" : ""), number(statistics.minimum),
                      number(statistics.maximum), number(statistics.mean), remarksOn(tensor, statistics)});
    }
    table.print();
    if (ids.size() > kMostRowsOnTerminal) {
        fmt::print("... and {} more; narrow them with --tensor, --program or --iteration, or use --json\n",
                   formatCount(ids.size() - kMostRowsOnTerminal));
    }
    std::set<std::string_view> said;
    for (const TensorId id : ids) {
        Tensor fresh{.name = session[id].name};
        std::ranges::copy_if(session[id].notes, std::back_inserter(fresh.notes),
                             [&](const std::string& note) { return said.insert(note).second; });
        printNotes(session, fresh);
    }
}

void printCell(const Session& session, const std::vector<TensorId>& ids, const TensorsOptions& options) {
    const Tensor tensor = analysis::singleTensor(session, ids);
    const tensor::Shape index = parseIndex("--cell", *options.cell);
    if (!std::ranges::equal(index, tensor.shape, std::less())) {
        fail("--cell: {} lies outside '{}', which is {}", tensor::indexText(index), tensor.name, typeText(tensor));
    }
    const tensor::Cells cells(tensor);
    const std::uint64_t cell = tensor::cellNumber(tensor.shape, index);
    const bool known = cells.isKnown(cell);
    const analysis::LaunchNumbers numbers(session);
    const auto stores = analysis::isSnapshotAfterLaunch(tensor)
                            ? std::optional(analysis::findStores(session, tensor, index, terminalProgress()))
                            : std::nullopt;
    if (options.inputs.json) {
        Json json;
        json["tensors"].push_back(
            tensorJson(session, numbers, tensor, ids.size() == 1 ? std::optional(ids[0]) : std::nullopt));
        json["cell"]["index"] = index;
        json["cell"]["value"] = cellJson(cells, cell);
        json["cell"]["bits"] = known ? Json(hexText(tensor.type, cells.code(cell))) : Json();
        json["cell"]["written_by"] = stores ? storesJson(*stores) : Json();
        printJson(json);
        return;
    }
    fmt::print("{} {} = {}\n", printable(describeTensor(session, numbers, tensor)), tensor::indexText(index),
               cells.text(cell));
    if (known) {
        fmt::print("{} {}  {}\n", nameOf(tensor.type), hexText(tensor.type, cells.code(cell)),
                   bitsText(tensor.type, cells.code(cell)));
    }
    if (stores) {
        fmt::print("{}\n", printable(describe(*stores)));
    }
    printNotes(session, tensor);
}

Json rowJson(const Session& session, const analysis::LaunchNumbers& numbers, const importer::PrintRow& row) {
    Json json;
    json["output"] = session.outputs[row.output].name;
    json["line"] = row.line;
    json["launch"] = orNull(row.launch ? numbers.overall(*row.launch) : std::nullopt);
    json["program"] = orNull(row.program);
    json["index"] = orNull(row.index);
    json["label"] = row.isPrint ? Json(row.label) : Json();
    json["value"] = textOrNull(row.value);
    json["text"] = row.text;
    return json;
}

void printLines(const Session& session, const TensorsOptions& options) {
    const session::Scope scope(session, options.inputs.kernelSelector());
    importer::PrintFilter filter{options.match, options.tensor.value_or(""), programOf(options)};
    filter.launch = scope.launch();
    if (options.cell) {
        filter.index = parseIndex("--cell", *options.cell);
    }
    const importer::PrintTable table(session);
    const analysis::LaunchNumbers numbers(session);
    JsonList lines;
    for (const std::size_t number : table.find(filter)) {
        const importer::PrintRow row = table.row(number);
        if (!scope.covers(row.launch ? session.launches.setupOf(*row.launch).kernel : std::nullopt)) {
            continue;
        }
        if (options.inputs.json) {
            lines.add(rowJson(session, numbers, row));
        } else {
            fmt::print("{}:{}: {}\n", printable(session.outputs[row.output].name), row.line, printable(row.text));
        }
    }
    if (options.inputs.json) {
        lines.printIn(Json::object(), "lines");
    }
}

int runTensors(const TensorsOptions& options) {
    const Session session = options.inputs.open();
    if (options.lines) {
        printLines(session, options);
    } else if (options.cell) {
        printCell(session, chosenTensors(session, options), options);
    } else if (options.inputs.json) {
        printListAsJson(session, chosenTensors(session, options));
    } else {
        printList(session, chosenTensors(session, options));
    }
    return kExitFine;
}

} // namespace

Action defineTensors(CLI::App& command) {
    auto options = std::make_shared<TensorsOptions>();
    command.description("List the tensors in prints, snapshots and files");
    options->inputs.addTo(command);
    command.add_option("--tensor", options->tensor, "Only this id, NAME or KERNEL[#N]:ARG[@before|@after]")
        ->type_name("ID");
    command.add_option("--program", options->program, "Only what this program printed")->type_name("X,Y,Z");
    auto* iteration =
        command.add_option("--iteration", options->iteration, "Only this iteration, from 0")->type_name("N");
    command
        .add_option("--cell", options->cell, "Show one cell: its exact value, its bits, and the store that wrote it")
        ->type_name("I,J,...");
    auto* lines =
        command.add_flag("--lines", options->lines, "List the raw lines of output instead")->excludes(iteration);
    command.add_option("--match", options->match, "Only lines that hold all these words")
        ->type_name("TEXT")
        ->needs(lines);
    return [options] { return runTensors(*options); };
}

} // namespace kdbg::cli
