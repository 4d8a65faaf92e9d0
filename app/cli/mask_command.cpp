#include "app/cli/commands.h"
#include "app/cli/inputs.h"
#include "app/cli/progress.h"
#include "app/cli/tensor_output.h"
#include "core/analysis/values/attention_parts.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/import/inputs.h"
#include "core/tensor/shape.h"

#include <algorithm>

namespace kdbg::cli {
namespace {

using tensor::MaskCheck;
using tensor::MaskTrial;

constexpr std::int64_t kLargestDrawn = 32;

struct MaskOptions {
    Inputs inputs;
    std::map<std::string_view, std::string> roles;
    std::optional<double> scale;
};

/// The first rows and columns of the first matrix, with `1` for true, `.` for false and `?` past the end of the bytes.
std::vector<std::string> rowsOf(const tensor::Tensor& mask) {
    const tensor::Cells cells(mask);
    const std::int64_t columns = mask.shape.back();
    std::vector<std::string> rows(
        static_cast<std::size_t>(mask.shape.size() < 2 ? 1 : std::min(kLargestDrawn, *(mask.shape.end() - 2))));
    for (std::int64_t first = 0; std::string& row : rows) {
        for (std::int64_t column = 0; column < std::min(kLargestDrawn, columns); ++column) {
            const auto cell = static_cast<std::uint64_t>(first + column);
            row += cells.isKnown(cell) ? ".1"[cells.code(cell) & 1] : '?';
        }
        first += columns;
    }
    return rows;
}

Json checkJson(const MaskCheck& check) {
    Json json = {{"verdict", check.verdict()}, {"reproduced_by", Json::array()}, {"rows", check.rows},
                 {"scale", check.scale},       {"tolerance", check.tolerance},   {"readings", Json::array()}};
    for (const MaskTrial& trial : check.trials) {
        json["readings"].push_back({{"reading", nameOf(trial.reading)},
                                    {"reproduces", orNull(check.reproduces(trial))},
                                    {"checked_rows", trial.checkedRows},
                                    {"wrong_rows", trial.wrongRows},
                                    {"max_error", numberJson(trial.largestError)},
                                    {"mask", rowsOf(trial.mask)}});
        if (check.reproduces(trial) == true) {
            json["reproduced_by"].push_back(nameOf(trial.reading));
        }
    }
    return json;
}

void printCheck(const MaskCheck& check) {
    fmt::print("{}\n\n", check.verdict());
    std::vector<Table::Column> columns;
    std::vector<std::vector<std::string>> lines;
    for (const MaskTrial& trial : check.trials) {
        columns.push_back({std::string(nameOf(trial.reading))});
        std::vector<std::string> rows = rowsOf(trial.mask);
        rows.push_back(check.reproduces(trial) == true ? "all rows right"
                                                       : fmt::format("{} of {} wrong", formatCount(trial.wrongRows),
                                                                     formatCount(trial.checkedRows, "row")));
        rows.push_back(trial.checkedRows < check.rows ? "too few bytes"
                                                      : fmt::format("error {:.2g}", trial.largestError));
        lines.resize(rows.size());
        for (std::size_t row = 0; row < rows.size(); ++row) {
            lines[row].push_back(rows[row]);
        }
    }
    Table table(columns);
    std::ranges::for_each(lines, [&](const auto& line) { table.addRow(line); });
    table.print();
}

/// A tensor of the input, or else a file.
tensor::Tensor tensorNamed(const session::Session& session, std::span<const TensorId> ids, const std::string& name,
                           const importer::Options& options) {
    const analysis::TensorPath path = analysis::splitTensorPath(name);
    if (std::error_code absent; !std::filesystem::is_regular_file(path.path, absent)) {
        return analysis::singleTensor(session, analysis::findTensors(session, ids, name));
    }
    const session::Session other = importer::open(path.path, options);
    const std::vector<TensorId> all = analysis::tensorsIn(other, {});
    return analysis::singleTensor(other, path.pattern ? analysis::findTensors(other, all, *path.pattern) : all);
}

int runMask(const MaskOptions& options) {
    const session::Session session = options.inputs.open();
    const std::vector<TensorId> ids = analysis::tensorsIn(session, options.inputs.selector);
    std::map<std::string_view, tensor::Tensor> given;
    for (const auto& [role, name] : options.roles) {
        if (!name.empty()) {
            given[role] = tensorNamed(session, ids, name, options.inputs.options);
        }
    }
    const analysis::LaunchNumbers numbers(session);
    Json json = {{"attentions", Json::array()}};
    int status = kExitFine;
    for (tensor::Attention& attention : analysis::findAttentions(session, ids, given)) {
        attention.scale = options.scale ? options.scale : attention.scale;
        const MaskCheck check = checkMask(attention, terminalProgress());
        const std::string name = describeTensor(
            session, numbers, given.contains("mask") ? tensor::Tensor{attention.mask.name} : attention.mask);
        if (options.inputs.json) {
            json["attentions"].emplace_back(checkJson(check))["name"] = name;
        } else {
            fmt::print("{}  {}\n", printable(name), typeText(attention.mask));
            printCheck(check);
        }
        const bool isReproduced =
            std::ranges::any_of(check.trials, [&](auto& trial) { return check.reproduces(trial).value_or(false); });
        status = isReproduced ? status : kExitFinding;
    }
    if (options.inputs.json) {
        printJson(json);
    }
    return status;
}

} // namespace

Action defineMask(CLI::App& command) {
    auto options = std::make_shared<MaskOptions>();
    command.description("Say which reading of an attention's mask reproduces its output");
    options->inputs.addTo(command);
    for (const std::string_view role : analysis::attentionRoles()) {
        command
            .add_option(fmt::format("--{}", role), options->roles[role],
                        fmt::format("The {}: a tensor of INPUT, or FILE[:NAME]", role))
            ->type_name("TENSOR");
    }
    command.add_option("--scale", options->scale, "Of the scores; by default the IR's, or 1 / sqrt(the head's size)")
        ->type_name("X");
    return [options] { return runMask(*options); };
}

} // namespace kdbg::cli
