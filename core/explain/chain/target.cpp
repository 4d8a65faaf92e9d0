#include "core/explain/chain/target.h"

#include "core/analysis/diff/tensor_diff.h"
#include "core/analysis/values/recorded_nans.h"
#include "core/analysis/values/tensor_choice.h"
#include "core/analysis/values/tensor_series.h"
#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/ir/origins.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"
#include "core/tensor/compare.h"
#include "core/tensor/properties.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace kdbg::explain {
namespace {

using tensor::Source;
using tensor::Tensor;

/// A saved reference comes with no tolerance, and is usually computed in another order or type.
constexpr double kReferenceSlack = 16;

/// Of a finding's evidence, such as "70,40".
std::optional<tensor::Shape> cellInEvidence(const Finding& finding, const Tensor& tensor) {
    tensor::Shape index;
    for (const auto part : std::views::split(kdbg::propertyOf(finding.evidence, "cell"), ',')) {
        index.push_back(parseNumber<std::int64_t>(trim(std::string_view(part.begin(), part.end()))).value_or(-1));
    }
    const bool isInside =
        std::ranges::equal(index, tensor.shape, [](auto at, auto size) { return at >= 0 && at < size; });
    return isInside ? std::optional(index) : std::nullopt;
}

class TargetChooser {
public:
    TargetChooser(const Launches& launches, const Question& question)
        : m_launches(launches), m_session(launches.session()), m_question(question),
          m_among(question.tensor ? std::vector{*question.tensor} : question.among) {
        if (m_among.empty()) {
            m_among = analysis::tensorsIn(m_session, {});
        }
        std::ranges::sort(m_among);
        for (const Tensor& saved : m_session.tensors) {
            const bool isReference = saved.name.starts_with("expected") || saved.name.starts_with("reference");
            const bool isSaved = saved.origin.source == Source::Saved || saved.origin.source == Source::File;
            if (const Tensor* const output =
                    isReference && isSaved && !saved.origin.launch ? lastOutputLike(saved) : nullptr) {
                m_references[output] = &saved;
            }
        }
    }

    std::optional<Target> choose() const {
        if (m_question.tensor && m_question.cell) {
            return withExpected({*m_question.tensor, *m_question.cell});
        }
        if (m_question.tensor && tensor::cellCount(m_session[*m_question.tensor].shape) == 1) {
            return withExpected({*m_question.tensor, tensor::Shape(m_session[*m_question.tensor].shape.size())});
        }
        using Way = std::optional<Target> (TargetChooser::*)() const;
        for (const Way way : {&TargetChooser::failedComparison, &TargetChooser::mismatchWithGood,
                              &TargetChooser::firstNan, &TargetChooser::mismatchWithReference}) {
            if (std::optional<Target> target = (this->*way)()) {
                if (m_question.cell) {
                    target = {target->tensor, *m_question.cell};
                }
                return withExpected(std::move(*target));
            }
        }
        return std::nullopt;
    }

private:
    bool isWanted(TensorId id) const { return std::ranges::binary_search(m_among, id); }

    const Tensor* lastOutputLike(const Tensor& reference) const {
        for (const analysis::RecordedCall& call : std::views::reverse(m_launches.calls())) {
            for (std::size_t at = call.after.size(); at-- > 0;) {
                const Tensor* const after = call.after[at];
                if (after && after->shape == reference.shape && isFloat(after->type) == isFloat(reference.type) &&
                    (!call.before[at] || call.before[at]->data->hash() != after->data->hash())) {
                    return after;
                }
            }
        }
        return nullptr;
    }

    const Tensor* referenceOf(TensorId id) const {
        const std::optional<TensorId> expected = analysis::companionsOf(m_session, id).expected;
        const auto saved = m_references.find(&m_session[id]);
        const Tensor* reference = saved == m_references.end() ? nullptr : saved->second;
        reference = expected ? &m_session[*expected] : reference;
        return reference && reference->shape == m_session[id].shape ? reference : nullptr;
    }

    Target withExpected(Target target) const {
        const Tensor& tensor = m_session[target.tensor];
        if (!std::ranges::equal(target.cell, tensor.shape, [](auto at, auto size) { return at >= 0 && at < size; })) {
            fail("--cell: {} lies outside '{}', which is {}", tensor::indexText(target.cell), printable(tensor.name),
                 typeText(tensor));
        }
        if (const Tensor* const reference = referenceOf(target.tensor)) {
            target.expected = valueIn(*reference, target.cell);
        }
        return target;
    }

    std::optional<Target> failedComparison() const {
        std::vector<Finding> failures;
        std::ranges::copy_if(m_session.findings, std::back_inserter(failures), [&](const Finding& it) {
            return it.kind == FindingKind::FailedComparison && it.tensor && isWanted(*it.tensor);
        });
        std::ranges::stable_sort(failures, {}, &Finding::severity);
        for (const Finding& failure : failures) {
            if (const std::optional<tensor::Shape> cell = cellInEvidence(failure, m_session[*failure.tensor])) {
                return Target{*failure.tensor,
                              *cell,
                              {},
                              "the first mismatch of the comparison that failed" +
                                  (failure.source ? fmt::format(" at {}:{}", ir::baseName(failure.source->file),
                                                                failure.source->line)
                                                  : "")};
            }
        }
        return std::nullopt;
    }

    std::optional<Target> mismatchWithGood() const {
        if (!m_question.good) {
            return std::nullopt;
        }
        const analysis::TensorDiff diff = analysis::diffTensors(
            {m_session, analysis::tensorsIn(m_session, {})},
            {*m_question.good, analysis::tensorsIn(*m_question.good, {})}, {}, m_launches.progress());
        std::vector<const analysis::TensorPair*> pairs;
        if (diff.first) {
            pairs.push_back(&diff.pairs[*diff.first]);
        }
        std::ranges::transform(diff.pairs, std::back_inserter(pairs), [](const auto& it) { return &it; });
        for (const analysis::TensorPair* pair : pairs) {
            if (pair->aId && isWanted(*pair->aId) && pair->differs() && pair->comparison && pair->comparison->first) {
                return Target{
                    *pair->aId, pair->comparison->first->index, {}, "the first mismatch with the good session"};
            }
        }
        return std::nullopt;
    }

    std::optional<Target> firstNan() const {
        std::vector<Finding> nans = m_session.findings;
        std::erase_if(nans, [](const Finding& it) { return it.kind != FindingKind::FirstNan; });
        std::ranges::move(analysis::findRecordedNans(m_session, withEarlierSides(), m_launches.progress()).findings,
                          std::back_inserter(nans));
        std::ranges::stable_sort(nans, {}, &Finding::severity);
        for (const Finding& nan : nans) {
            const bool isCandidate =
                nan.tensor && isWanted(*nan.tensor) &&
                (m_question.tensor || (nan.severity != Severity::Advice && !m_session[*nan.tensor].origin.op));
            if (const auto cell = isCandidate ? cellInEvidence(nan, m_session[*nan.tensor]) : std::nullopt) {
                return Target{*nan.tensor, *cell, {}, "the first NaN"};
            }
        }
        return std::nullopt;
    }

    /// A NaN only counts as written if the snapshot from before the launch lacks it.
    std::vector<TensorId> withEarlierSides() const {
        if (!m_question.tensor || !m_session[*m_question.tensor].origin.launch) {
            return m_among;
        }
        std::vector<TensorId> ids = analysis::tensorsIn(m_session, {});
        std::erase_if(ids, [&](TensorId id) {
            return m_session[id].origin.launch != m_session[*m_question.tensor].origin.launch;
        });
        return ids;
    }

    std::optional<Target> mismatchWithReference() const {
        for (const TensorId id : m_among) {
            const Tensor& own = m_session[id];
            const bool mayHaveOne = own.origin.source == Source::After || hasFlag(own, tensor::kExpected);
            const Tensor* const reference = mayHaveOne ? referenceOf(id) : nullptr;
            if (!reference) {
                continue;
            }
            const tensor::Tolerance usual = tensor::defaultTolerance(own.type, reference->type);
            const tensor::CompareOptions options{usual.relative * kReferenceSlack,
                                                 std::max(usual.absolute, usual.relative) * kReferenceSlack};
            if (const auto result = tensor::compare(own, *reference, options, m_launches.progress()); result.first) {
                return Target{id,
                              result.first->index,
                              {},
                              fmt::format("the first of {} with the saved '{}', at rtol {:.2g} and atol {:.2g}",
                                          formatCount(result.mismatches, "mismatch", "mismatches"), reference->name,
                                          result.tolerance.relative, result.tolerance.absolute)};
            }
        }
        return std::nullopt;
    }

    const Launches& m_launches;
    const session::Session& m_session;
    const Question& m_question;
    std::vector<TensorId> m_among;
    /// What `kdbg.save("expected", ...)` stored, by the last output of its shape.
    std::map<const Tensor*, const Tensor*> m_references;
};

} // namespace

Value valueIn(const Tensor& tensor, const tensor::Shape& cell) {
    const tensor::Cells cells(tensor);
    const std::uint64_t number = tensor::cellNumber(tensor.shape, cell);
    return cells.isKnown(number) ? valueOfCode(tensor.type, cells.code(number)) : Value();
}

std::optional<Target> chooseTarget(const Launches& launches, const Question& question) {
    return TargetChooser(launches, question).choose();
}

} // namespace kdbg::explain
