#include "core/explain/stepping/variable_tensors.h"

#include "core/analysis/stores/cell_stores.h"
#include "core/tensor/properties.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::explain::stepping {
namespace {

constexpr std::string_view kFromDebugger = "debugger";

tensor::Tensor maskOfLoad(const Contents& contents) {
    std::string isKept;
    std::ranges::transform(contents.states, std::back_inserter(isKept),
                           [](CellState state) { return static_cast<char>(state == CellState::Known); });
    return {.type = tensor::ElementType::I1, .shape = contents.tensor.shape, .data = makeBlob(std::move(isKept))};
}

} // namespace

TensorId addVariable(session::Session& session, const DebuggedProgram& program, const Variable& variable) {
    const Stop& stop = program.outline().stops[variable.assigned];
    const tensor::Origin origin{
        .source = tensor::Source::Watch,
        .kernel = program.call().kernel,
        .launch = program.call().launch,
        .op = stop.site == Stop::kNoSite ? std::nullopt : std::optional(program.shownOpOf(stop.site)),
        .program = program.program(),
        .iteration = stop.iteration < 0 ? std::nullopt : std::optional<std::int64_t>(stop.iteration)};
    const auto add = [&](tensor::Tensor tensor, std::string name) {
        tensor.name = std::move(name);
        tensor.origin = origin;
        setFlag(tensor, tensor::kDerived);
        setFlag(tensor, kFromDebugger);
        return session.add(std::move(tensor));
    };
    const Contents& contents = *variable.contents;
    const std::string name = fmt::format("{}@{}", variable.name, stop.line);
    const TensorId id = add(contents.tensor, name);
    session.tensors.back().notes.push_back(
        fmt::format("Computed on the CPU, at {}.", program.describe(variable.assigned, false)));
    if (variable.contrast && !variable.contrast->good->cells.empty()) {
        session.tensors.back().properties.emplace(tensor::kExpected, name + " (good)");
        add(variable.contrast->good->tensor, name + " (good)");
    } else if (contents.counts[indexOf(CellState::Masked)] + contents.counts[indexOf(CellState::Undefined)] > 0) {
        session.tensors.back().properties.emplace(tensor::kMask, name + " (neither masked nor undefined)");
        add(maskOfLoad(contents), name + " (neither masked nor undefined)");
    }
    return id;
}

bool mayHaveProgram(const session::Session& session, const tensor::Tensor& tensor) {
    if (tensor.origin.source == tensor::Source::Saved || hasFlag(tensor, tensor::kExpected)) {
        return session.calls != nullptr || std::ranges::any_of(session.tensors, analysis::isSnapshotAfterLaunch);
    }
    const std::optional<KernelId> kernel = tensor.origin.kernel;
    return (analysis::isSnapshotAfterLaunch(tensor) || (tensor.origin.program && tensor.origin.launch)) && kernel &&
           (session.documentOf(*kernel, ir::Stage::Ttir) || session.documentOf(*kernel, ir::Stage::Ttgir));
}

bool isDebuggersTensor(const tensor::Tensor& tensor) {
    return hasFlag(tensor, kFromDebugger);
}

} // namespace kdbg::explain::stepping
