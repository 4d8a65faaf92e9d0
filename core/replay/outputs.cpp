#include "core/replay/outputs.h"

#include "core/base/text.h"
#include "core/replay/result_table.h"
#include "core/tensor/codes.h"
#include "core/tensor/properties.h"
#include "core/tensor/rounding.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::replay {
namespace {

/// Each pointer argument's data, by position; null for scalars.
using State = std::vector<BlobPtr>;

bool haveSameBytes(const BlobPtr& a, const BlobPtr& b) {
    return a == b || a->readAll().view() == b->readAll().view();
}

class Comparer {
public:
    Comparer(const Job& job, const Options& options, const Placements& placements)
        : m_job(job), m_options(options), m_placements(placements) {}

    /// Variants that left the same buffer get the same blobs, so that they need no comparing.
    State stateOf(const Buffers& buffers) {
        State state(m_placements.size());
        for (std::size_t position = 0; position < state.size(); ++position) {
            if (const std::optional<Placement>& placement = m_placements[position]) {
                const BlobPtr& before = m_job.arguments[position].before->data;
                const auto changed = buffers.find(placement->buffer);
                state[position] = before;
                if (changed != buffers.end()) {
                    BlobPtr& slice = m_slices[{changed->second.get(), position}];
                    slice = slice ? slice : makeBlob(changed->second->read(placement->offset, before->size()));
                    state[position] = slice;
                }
            }
        }
        return state;
    }

    std::optional<State> recordedState() const {
        State state(m_placements.size());
        for (std::size_t position = 0; position < state.size(); ++position) {
            const Argument& argument = m_job.arguments[position];
            if (argument.before && (!argument.after || argument.after->data->size() != argument.before->data->size())) {
                return std::nullopt;
            }
            state[position] = argument.before ? argument.after->data : nullptr;
        }
        return state;
    }

    std::vector<tensor::Tensor> outputsOf(const State& state) {
        std::vector<tensor::Tensor> outputs;
        for (std::size_t position = 0; position < state.size(); ++position) {
            if (state[position] && !isSame(state[position], m_job.arguments[position].before->data)) {
                outputs.push_back(tensorOf(position, state[position]));
            }
        }
        return outputs;
    }

    std::vector<Difference> differences(const State& state, const State& reference) {
        const tensor::CompareOptions tolerances{m_options.relativeTolerance.value_or(0),
                                                m_options.absoluteTolerance.value_or(0)};
        std::vector<Difference> found;
        for (std::size_t position = 0; position < state.size(); ++position) {
            if (state[position] && !isSame(state[position], reference[position])) {
                const tensor::Tensor a = tensorOf(position, state[position]);
                const tensor::Tensor b = tensorOf(position, reference[position]);
                Difference& difference = found.emplace_back(a.name, tensor::compare(a, b, tolerances));
                difference.isRounding = tensor::differsOnlyByRounding(a, b, difference.comparison);
            }
        }
        return found;
    }

private:
    bool isSame(const BlobPtr& a, const BlobPtr& b) {
        const auto [entry, isNew] = m_same.try_emplace({a.get(), b.get()});
        entry->second = isNew ? haveSameBytes(a, b) : entry->second;
        return entry->second;
    }

    tensor::Tensor tensorOf(std::size_t position, BlobPtr data) const {
        const Argument& argument = m_job.arguments[position];
        tensor::Tensor tensor = *argument.before;
        tensor.name = argument.parameter.name;
        tensor.origin.source = tensor::Source::After;
        if (tensor::hasFlag(tensor, tensor::kOpenEnded) && argument.parameter.type) {
            tensor.type = *argument.parameter.type;
            tensor.shape = {static_cast<std::int64_t>(data->size() / tensor::bytesOf(tensor.type))};
            tensor.strides.clear();
        }
        tensor.data = std::move(data);
        return tensor;
    }

    const Job& m_job;
    const Options& m_options;
    const Placements& m_placements;
    std::map<std::pair<const Blob*, std::size_t>, BlobPtr> m_slices;
    std::map<std::pair<const Blob*, const Blob*>, bool> m_same;
};

void judge(VariantResult& variant, std::vector<Difference> differences, bool isTolerant) {
    const bool matches =
        isTolerant ? std::ranges::none_of(
                         differences, [](const Difference& difference) { return difference.comparison.mismatches > 0; })
                   : differences.empty();
    variant.identical = variant.identical.value_or(true) && differences.empty();
    // Of two runs, the worse one is shown.
    if (variant.matches.value_or(true) && !differences.empty()) {
        variant.differences = std::move(differences);
    }
    variant.matches = variant.matches.value_or(true) && matches;
}

/// The difference that most needs explaining. Null if all are within the tolerance.
const Difference* gravestOf(const std::vector<Difference>& differences) {
    const auto gravest = std::ranges::max_element(differences, {}, [](const Difference& difference) {
        const std::optional<tensor::CellPair>& worst = difference.comparison.worst;
        return std::pair(worst && !difference.isRounding, worst ? worst->absolute : -1);
    });
    return gravest != differences.end() && gravest->comparison.worst ? &*gravest : nullptr;
}

/// `variation` is between two runs of the first variant.
void warnOfReference(const Job& job, const std::vector<Difference>& variation, Result& result) {
    const VariantResult& first = result.variants[0];
    const std::string name = printable(first.name);
    if (const Difference* varying = gravestOf(variation)) {
        result.warnings.push_back(fmt::format(
            "The outputs of {} vary from run to run ({}). {}", name, printable(describe(*varying)),
            varying->isRounding ? "Atomic additions round differently in another order. Compare with --rtol or --atol."
                                : "That is more than rounding: look for a race, unless the kernel's atomics hand out "
                                  "indices."));
    } else if (const Difference* differing = gravestOf(first.differences)) {
        std::string cause = "The kernel may read memory outside its arguments, or depend on timing.";
        if (differing->isRounding) {
            cause = "Atomic additions, another compiler or another GPU can change the rounding.";
        } else if (!job.recordedDevice.empty() && job.recordedDevice != result.device) {
            cause = fmt::format("It was recorded on another GPU ({}).", printable(job.recordedDevice));
        }
        result.warnings.push_back(fmt::format("The replay of {} does not give the recorded outputs ({}). {}", name,
                                              printable(describe(*differing)), cause));
    }
    if (!first.wrote) {
        result.warnings.push_back(fmt::format("{} changed none of its arguments, so there is no output to compare. "
                                              "Replay an earlier launch, or give other inputs with --arg.",
                                              name));
    }
}

} // namespace

void compareOutputs(const Job& job, const Options& options, const Placements& placements,
                    const std::vector<std::vector<Buffers>>& runs, Result& result) {
    Comparer comparer(job, options, placements);
    std::optional<State> reference = comparer.recordedState();
    // Where the first variant failed, the recording stays the reference.
    bool referenceWrote = reference && !comparer.outputsOf(*reference).empty();
    for (std::size_t number = 0; number < runs.size(); ++number) {
        if (runs[number].empty()) {
            continue;
        }
        VariantResult& variant = result.variants[number];
        const State state = comparer.stateOf(runs[number][0]);
        variant.varies = runs[number].size() > 1;
        variant.outputs = comparer.outputsOf(state);
        if (reference && (referenceWrote || variant.wrote)) {
            for (const Buffers& run : runs[number]) {
                judge(variant, comparer.differences(comparer.stateOf(run), *reference),
                      options.relativeTolerance || options.absoluteTolerance);
            }
        }
        if (number == 0) {
            reference = state;
            referenceWrote = variant.wrote;
            warnOfReference(job, comparer.differences(comparer.stateOf(runs[0].back()), state), result);
        }
    }
}

} // namespace kdbg::replay
