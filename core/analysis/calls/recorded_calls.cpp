#include "core/analysis/calls/recorded_calls.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"
#include "core/tensor/properties.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace kdbg::analysis {
namespace {

using Snapshots = std::vector<const tensor::Tensor*>;

/// More than the driver's 32 KiB of parameters could hold.
constexpr std::size_t kMostInputs = 8192;

std::optional<std::uint32_t> parameterOfSnapshot(const tensor::Tensor& tensor) {
    const bool isSnapshot = tensor.origin.launch && (tensor.origin.source == tensor::Source::Before ||
                                                     tensor.origin.source == tensor::Source::After);
    const auto position = parseNumber<std::uint32_t>(propertyOf(tensor, "position"));
    return isSnapshot && position < kMostInputs ? position : std::nullopt;
}

session::Argument argumentOfSnapshot(const tensor::Tensor& tensor) {
    session::Argument argument{.name = tensor.name,
                               .position = *parameterOfSnapshot(tensor),
                               .type = tensor.type,
                               .address = addressOf(tensor),
                               .properties = tensor.properties};
    if (argument.address) {
        argument.hasShape = !hasFlag(tensor, tensor::kOpenEnded);
        argument.shape = tensor.shape;
        argument.strides = tensor::stridesOf(tensor);
    } else if (const tensor::Cells cells(tensor); cells.count() == 1 && !hasFlag(tensor, tensor::kTypeGuessed)) {
        argument.bits = cells.code(0);
    }
    return argument;
}

void attachSnapshots(RecordedCall& call, const Snapshots& snapshots) {
    call.before.resize(call.arguments.size());
    call.after.resize(call.arguments.size());
    for (const tensor::Tensor* tensor : snapshots) {
        if (const auto at = call.argumentAt(*parameterOfSnapshot(*tensor)); at && call.arguments[*at].address) {
            (tensor->origin.source == tensor::Source::Before ? call.before : call.after)[*at] = tensor;
        }
    }
}

RecordedCall callOfSnapshots(const session::Session& session, LaunchId launch, const Snapshots& snapshots) {
    const timeline::Setup& setup = session.launches.setupOf(launch);
    RecordedCall call;
    // A later launch of a call has its shapes, but neither its addresses nor its history.
    if (setup.call && session.calls) {
        const session::Call& first = (*session.calls)[*setup.call];
        call.source = first.source;
        call.autotuner = first.autotuner;
    }
    call.kernel = setup.kernel.value_or(KernelId());
    call.grid = gridOf(session, launch).value_or(Dim3());
    call.launch = launch;
    for (const tensor::Tensor* tensor : snapshots) {
        if (!call.argumentAt(*parameterOfSnapshot(*tensor))) {
            call.arguments.push_back(argumentOfSnapshot(*tensor));
        }
    }
    std::ranges::sort(call.arguments, {}, &session::Argument::position);
    attachSnapshots(call, snapshots);
    return call;
}

bool hasTritonIr(const session::Session& session, std::optional<KernelId> kernel) {
    return kernel && (session.documentOf(*kernel, ir::Stage::Ttir) || session.documentOf(*kernel, ir::Stage::Ttgir));
}

} // namespace

bool RecordedCall::hasValues() const {
    for (std::size_t at = 0; at < arguments.size(); ++at) {
        if (!before[at] && arguments[at].hasShape && spanOf(arguments[at]).bytes > 0) {
            return false;
        }
    }
    return true;
}

std::optional<std::size_t> RecordedCall::argumentAt(std::size_t position) const {
    const auto found = std::ranges::find(arguments, position, &session::Argument::position);
    return found == arguments.end() ? std::nullopt : std::optional<std::size_t>(found - arguments.begin());
}

std::vector<RecordedCall> recordedCalls(const session::Session& session) {
    std::map<LaunchId, Snapshots> snapshots;
    for (const tensor::Tensor& tensor : session.tensors) {
        if (parameterOfSnapshot(tensor)) {
            snapshots[*tensor.origin.launch].push_back(&tensor);
        }
    }
    std::vector<RecordedCall> calls;
    for (std::uint32_t id = 0; session.calls && id < session.calls->all.size(); ++id) {
        RecordedCall& call = calls.emplace_back(session.calls->all[id], CallId{id});
        const auto own = call.launch ? snapshots.extract(*call.launch) : decltype(snapshots)::node_type();
        attachSnapshots(call, own ? own.mapped() : Snapshots());
    }
    std::map<std::optional<KernelId>, bool> isTriton;
    for (const auto& [launch, tensors] : snapshots) {
        const timeline::Setup& setup = session.launches.setupOf(launch);
        const auto [entry, isNew] = isTriton.try_emplace(setup.kernel);
        entry->second = isNew ? hasTritonIr(session, setup.kernel) : entry->second;
        const bool isTyped = std::ranges::any_of(tensors, [](const tensor::Tensor* tensor) {
            return !hasFlag(*tensor, tensor::kOpenEnded) && !hasFlag(*tensor, tensor::kTypeGuessed);
        });
        if (entry->second && setup.grid && isTyped) {
            calls.push_back(callOfSnapshots(session, launch, tensors));
        }
    }
    std::ranges::stable_sort(calls, {}, [&](const RecordedCall& call) {
        return call.launch ? session.launches[*call.launch].start : INT64_MAX;
    });
    return calls;
}

RecordedCall snapshotOf(const session::Session& session, LaunchId launch) {
    Snapshots snapshots;
    for (const tensor::Tensor& tensor : session.tensors) {
        if (tensor.origin.launch == launch && parameterOfSnapshot(tensor)) {
            snapshots.push_back(&tensor);
        }
    }
    return callOfSnapshots(session, launch, snapshots);
}

std::optional<std::uint64_t> addressOf(const tensor::Tensor& snapshot) {
    return tensor::parseCode(tensor::ElementType::U64, propertyOf(snapshot, "address"));
}

std::optional<Dim3> gridOf(const session::Session& session, LaunchId launch) {
    const timeline::Setup& setup = session.launches.setupOf(launch);
    std::optional<Dim3> grid = setup.grid;
    if (grid && setup.cluster) {
        std::ranges::transform(*grid, *setup.cluster, grid->begin(),
                               [](auto all, auto one) { return all / std::max(one, 1U); });
    }
    return grid;
}

session::MemorySpan spanOf(const session::Argument& tensor) {
    std::uint64_t elements = tensor.hasShape && std::ranges::count(tensor.shape, 0) == 0 ? 1 : 0;
    for (std::size_t axis = 0; elements > 0 && axis < std::min(tensor.shape.size(), tensor.strides.size()); ++axis) {
        elements += static_cast<std::uint64_t>(tensor.shape[axis] - 1) * tensor.strides[axis];
    }
    return {tensor.address.value_or(0), elements * tensor::bytesOf(tensor.type)};
}

std::string descriptorFieldsOf(const Properties& properties, std::string_view name) {
    const std::string_view text = kdbg::propertyOf(properties, "descriptor");
    const auto isFlat = [](int depth, auto, auto&) { return depth <= 2; };
    const auto fields = nlohmann::json::parse(text.empty() ? "{}" : text, isFlat, false);
    if (!fields.is_object()) {
        fail("the fields of the descriptor {} cannot be read", printable(name));
    }
    return fields.dump();
}

bool roundsToTf32(const Properties& properties, std::string_view name) {
    return properties.contains("descriptor") &&
           nlohmann::json::parse(descriptorFieldsOf(properties, name)).value("round_f32_to_tf32", nlohmann::json()) ==
               true;
}

std::vector<interpreter::Input> inputsOf(const RecordedCall& call, Stores stores) {
    std::vector<interpreter::Input> inputs;
    for (std::size_t at = 0; at < call.arguments.size(); ++at) {
        const session::Argument& argument = call.arguments[at];
        if (argument.position >= kMostInputs) {
            continue;
        }
        inputs.resize(std::max<std::size_t>(inputs.size(), argument.position + 1));
        interpreter::Input& input = inputs[argument.position];
        input = {.bits = argument.bits,
                 .address = argument.address,
                 .roundsToTf32 = roundsToTf32(argument.properties, argument.name)};
        if (const tensor::Tensor* const before = call.before[at]) {
            input.tensor = *before;
            input.isStale =
                stores == Stores::Skipped && call.after[at] && call.after[at]->data->hash() != before->data->hash();
        } else if (argument.hasShape) {
            input.tensor = {.type = argument.type,
                            .shape = argument.shape,
                            .strides = argument.strides,
                            .properties = argument.properties};
        }
    }
    return inputs;
}

} // namespace kdbg::analysis
