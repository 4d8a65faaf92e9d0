#include "core/explain/stepping/finding_cell.h"

#include "core/analysis/calls/recorded_calls.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/tensor/shape.h"
#include "core/tensor/strided_indices.h"

namespace kdbg::explain::stepping {

std::optional<Question> questionAbout(const session::Session& session, const Finding& finding) {
    if (finding.tensor && !finding.op) {
        return Question{.tensor = finding.tensor};
    }
    if (!finding.launch) {
        return std::nullopt;
    }
    const analysis::RecordedCall call = analysis::snapshotOf(session, *finding.launch);
    const auto offset = parseNumber<std::int64_t>(propertyOf(finding.evidence, "offset"));
    Question question;
    for (std::size_t at = 0; at < call.after.size(); ++at) {
        const tensor::Tensor* after = call.after[at];
        if (!after || (call.before[at] && call.before[at]->data->hash() == after->data->hash())) {
            continue;
        }
        const auto id = static_cast<TensorId>(after - session.tensors.data());
        const bool isNamed = offset && after->name == propertyOf(finding.evidence, "argument");
        if (auto cell = isNamed ? tensor::StridedIndices(after->shape, stridesOf(*after)).at(*offset) : std::nullopt) {
            return Question{.tensor = id, .cell = std::move(cell)};
        }
        question.among.push_back(id);
    }
    return question.among.empty() ? std::nullopt : std::optional(question);
}

} // namespace kdbg::explain::stepping
