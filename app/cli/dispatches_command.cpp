#include "app/cli/commands.h"
#include "app/cli/inputs.h"
#include "app/cli/progress.h"
#include "app/cli/tensor_output.h"
#include "core/analysis/iree/dispatches.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::cli {
namespace {

using analysis::Dispatch;

std::optional<std::uint64_t> workgroupCount(const Dispatch& dispatch) {
    const auto& counts = dispatch.workgroups;
    return counts ? std::optional(std::uint64_t{(*counts)[0]} * (*counts)[1] * (*counts)[2]) : std::nullopt;
}

Json dispatchJson(const session::Session& session, const Dispatch& dispatch) {
    Json json;
    json["name"] = dispatch.name;
    json["launches"] = dispatch.launches;
    json["workgroups"] = orNull(workgroupCount(dispatch));
    json["grid"] = orNull(dispatch.workgroups);
    json["document"] = dispatch.document ? Json(session[*dispatch.document].name) : Json();
    json["reductions"] = Json::array();
    for (const auto& [reduction, line] : dispatch.reductions) {
        Json& entry = json["reductions"].emplace_back();
        entry["kind"] = reduction.kind;
        entry["line"] = line;
        entry["dtype"] = reduction.element;
        entry["shape"] = reduction.shape;
        entry["axes"] = reduction.axes;
        entry["size"] = orNull(reduction.size);
        entry["rows"] = orNull(reduction.rows);
        entry["split"] = nameOf(reduction.split);
        entry["chunks"] = orNull(reduction.chunks);
        entry["chunk_size"] = orNull(reduction.chunkSize);
        entry["initial"] = reduction.initial ? numberJson(*reduction.initial) : Json();
        entry["warnings"] = reduction.warnings;
    }
    return json;
}

void printDispatch(const Dispatch& dispatch) {
    const auto workgroups = workgroupCount(dispatch);
    fmt::print("{}: {}{}\n", printable(dispatch.name),
               workgroups ? formatCount(*workgroups, "workgroup") : "workgroups unknown",
               dispatch.launches > 0 ? ", " + formatCount(dispatch.launches, "launch", "launches") : "");
    for (const auto& [reduction, line] : dispatch.reductions) {
        fmt::print("  {}\n", printable(describe(reduction)));
        for (const std::string& warning : reduction.warnings) {
            fmt::print("  warning: {}\n", printable(warning));
        }
    }
}

int runDispatches(const Inputs& inputs) {
    const session::Session session = inputs.openQuietly();
    const std::vector<Dispatch> dispatches = analysis::dispatchesOf(session, inputs.selector, terminalProgress());
    for (const Finding& finding : session.findings) {
        // Those about a dispatch are listed with it.
        if (std::ranges::find(dispatches, finding.subject, &Dispatch::name) == dispatches.end()) {
            printMessage(fmt::format("{}: {}", nameOf(finding.severity), sentenceOf(finding)));
        }
    }
    if (inputs.json) {
        Json json = {{"dispatches", Json::array()}};
        for (const Dispatch& dispatch : dispatches) {
            json["dispatches"].push_back(dispatchJson(session, dispatch));
        }
        printJson(json);
    } else if (dispatches.empty()) {
        fmt::print(
            "No dispatches or reductions. They come from a capture of IREE's tools, their dumps, or MLIR files.\n");
    } else {
        std::ranges::for_each(dispatches, printDispatch);
    }
    return kExitFine;
}

} // namespace

Action defineDispatches(CLI::App& command) {
    auto inputs = std::make_shared<Inputs>();
    command.description("List IREE's dispatches: their workgroups, and how their reductions are split");
    inputs->addTo(command);
    return [inputs] { return runDispatches(*inputs); };
}

} // namespace kdbg::cli
