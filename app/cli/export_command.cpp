#include "app/cli/commands.h"
#include "app/cli/inputs.h"
#include "app/cli/launch_export.h"
#include "app/cli/progress.h"
#include "app/cli/tensor_output.h"
#include "core/base/error.h"
#include "core/export/tensor_export.h"
#include "core/import/type_options.h"

#include <algorithm>

namespace kdbg::cli {
namespace {

struct ExportOptions {
    Inputs inputs;
    std::optional<std::string> tensor;
    std::optional<std::string> table;
    std::string output;
};

tensor::Tensor chooseTensor(const session::Session& session, const ExportOptions& options,
                            std::optional<TensorId>& id) {
    std::vector<TensorId> ids = analysis::tensorsIn(session, options.inputs.selector);
    try {
        if (options.tensor) {
            ids = analysis::findTensors(session, ids, *options.tensor);
        } else if (ids.size() > 1) {
            fail("it holds {} tensors; choose one with --tensor ID (kdbg tensors lists them)", ids.size());
        }
        id = ids.size() == 1 ? std::optional(ids[0]) : std::nullopt;
        return analysis::singleTensor(session, ids);
    } catch (const Error& error) {
        fail("{}: {}", options.inputs.paths[0], error.what());
    }
}

int runExport(const ExportOptions& options) {
    const bool asCsv = options.output.ends_with(".csv");
    const bool asTrace = options.output.ends_with(".json") && !options.tensor;
    if (!asCsv && !asTrace && !options.output.ends_with(".npy")) {
        fail("{}: the name must end in .npy or .csv, or for a trace of launches, in .json", options.output);
    }
    const FileKind otherKind = asTrace ? FileKind::Trace : FileKind::Npy;
    prepareToWrite(options.output, asCsv ? FileKind::Csv : otherKind);
    const session::Session session = options.inputs.open();
    if (asTrace || options.table || (asCsv && !options.tensor && session.launches.size() > 0)) {
        exportLaunches(session, options.inputs, options.table, options.output);
        return kExitFine;
    }
    std::optional<TensorId> id;
    tensor::Tensor tensor = chooseTensor(session, options, id);
    importer::applyTypeOptions(std::array{&tensor}, options.inputs.options);

    if (asCsv) {
        exporter::writeCsv(tensor, options.output, terminalProgress());
    } else {
        std::ranges::move(exporter::writeNpy(tensor, options.output, terminalProgress()),
                          std::back_inserter(tensor.notes));
    }
    printNotes(session, tensor);
    if (options.inputs.json) {
        Json json;
        json["file"] = options.output;
        json["tensor"] = tensorJson(session, analysis::LaunchNumbers(session), tensor, id);
        json["warnings"] = session.warnings();
        printJson(json);
    } else {
        printMessage(fmt::format("wrote {}: {}, {}{}", options.output, tensor.name, typeText(tensor),
                                 id ? "" : " (program, iteration, tile)"));
    }
    return kExitFine;
}

} // namespace

Action defineExport(CLI::App& command) {
    auto options = std::make_shared<ExportOptions>();
    options->inputs.options.typesComeLater = true;
    command.description("Write a tensor as .npy or .csv, launches as a trace for Perfetto (.json), or a table as .csv");
    options->inputs.addTo(command);
    command
        .add_option(
            "--tensor", options->tensor,
            "An id, NAME or KERNEL[#N]:ARG[@before|@after]. A print's label gives all its programs and iterations")
        ->type_name("ID");
    command.add_option("--table", options->table, "One of the tables of kdbg query, such as launches or kernels")
        ->type_name("NAME")
        ->excludes("--tensor");
    command.add_option("-o,--output", options->output, "The file to write")->type_name("FILE")->required();
    return [options] { return runExport(*options); };
}

} // namespace kdbg::cli
