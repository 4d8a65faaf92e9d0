#include "core/import/spool_comparisons.h"

#include "core/base/finding_kinds.h"
#include "core/base/units.h"
#include "core/import/spool_calls.h"
#include "core/import/spool_catalogue.h"
#include "core/session/call_properties.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"
#include "core/tensor/compare.h"
#include "core/tensor/properties.h"

#include <fmt/ranges.h>

#include <cmath>

namespace kdbg::importer {
namespace {

/// Absent if its values were not kept, or are of a type that kdbg does not know.
std::optional<tensor::Tensor> comparedSide(const spool::Fields& record, const std::string& side, const Bytes& payload) {
    const spool::Fields fields(record.find(side).value_or(""));
    const auto data = fields.find("data");
    const std::optional<tensor::ElementType> type = tensor::elementTypeNamed(fields.text("type"));
    if (!data || !type) {
        return std::nullopt;
    }
    tensor::Tensor tensor{
        .name = side,
        .type = *type,
        .shape = fields.numbers("shape"),
        .data = keepContent(payload.slice(static_cast<std::size_t>(data->data() - payload.data()), data->size())),
        .origin = {.source = tensor::Source::Saved}};
    tensor::validate(tensor);
    if (fields.find("address")) {
        tensor.properties["address"] = fmt::format("{:#x}", fields.number("address"));
        tensor.properties.emplace(session::kGpuStridesProperty, fields.text("gpu_strides"));
    }
    describeOrigin(spool::Fields(record.find(side + "_origin").value_or("")), tensor);
    return tensor;
}

/// The first cell that is NaN on both sides, which tensor::compare() takes as equal.
std::optional<tensor::CellPair> firstPairOfNans(const tensor::Tensor& actual, const tensor::Tensor& expected) {
    const tensor::Cells one(actual);
    const tensor::Cells other(expected);
    for (std::uint64_t cell = 0; cell < one.count(); ++cell) {
        if (std::isnan(one.value(cell)) && std::isnan(other.value(cell))) {
            return tensor::pairAt(actual, expected, cell);
        }
    }
    return std::nullopt;
}

/// Says how the tensors differ, after "X failed".
std::string describeMismatch(const tensor::Tensor& actual, const tensor::Tensor& expected, Properties& evidence) {
    const tensor::Comparison comparison =
        tensor::compare(actual, expected,
                        {tensor::parseFloat(propertyOf(evidence, session::kRtolProperty)),
                         tensor::parseFloat(propertyOf(evidence, session::kAtolProperty))});
    const bool allowsNans = tensor::hasFlag(actual, session::kEqualNanProperty);
    const auto first = comparison.first || allowsNans ? comparison.first : firstPairOfNans(actual, expected);
    if (!first) {
        return ", although in 64-bit arithmetic every cell is within its tolerances.";
    }
    evidence["cell"] = fmt::to_string(fmt::join(first->index, ","));
    evidence["actual"] = first->aText;
    evidence["expected"] = first->bText;
    if (!comparison.first) {
        return fmt::format(": both tensors are NaN at [{}].", fmt::join(first->index, ", "));
    }
    evidence["mismatches"] = std::to_string(comparison.mismatches);
    return fmt::format(": {} of {} by more than rtol={} and atol={} allow. The first is [{}], which is {} where {} was "
                       "expected.",
                       formatCount(comparison.mismatches),
                       formatCount(comparison.cells, "cell") + (comparison.mismatches == 1 ? " differs" : " differ"),
                       comparison.tolerance.relative, comparison.tolerance.absolute, fmt::join(first->index, ", "),
                       first->aText, first->bText);
}

} // namespace

void SpoolComparisons::add(std::uint64_t token, const spool::Fields& fields, const Bytes& payload) {
    Failure failure{token, static_cast<std::uint32_t>(fields.number("correlation")),
                    makeFinding(FindingKind::FailedComparison, fields.text("comparison") + " failed"),
                    comparedSide(fields, "actual", payload), comparedSide(fields, "expected", payload)};
    failure.finding.source = placeInFields(fields.find("source").value_or(""));
    for (const std::string_view key :
         {std::string_view("comparison"), session::kTestProperty, session::kRtolProperty, session::kAtolProperty}) {
        if (!fields.text(key).empty()) {
            failure.finding.evidence.emplace(key, fields.text(key));
        }
    }
    if (!failure.actual || !failure.expected || failure.actual->shape != failure.expected->shape) {
        failure.actual.reset();
    } else {
        Properties& properties = failure.actual->properties;
        properties.emplace(session::kRtolProperty, fields.text(session::kRtolProperty));
        properties.emplace(session::kAtolProperty, fields.text(session::kAtolProperty));
        if (fields.number(session::kEqualNanProperty) != 0) {
            tensor::setFlag(*failure.actual, session::kEqualNanProperty);
        }
    }
    m_failures.push_back(std::move(failure));
}

void SpoolComparisons::finish(session::Session& session, const LaunchFinder& launchOf) {
    const bool hasProgramPassed = propertyOf(session.properties, "exit_status") == "0";
    int stored = 0;
    for (auto& [token, correlation, finding, actual, expected] : m_failures) {
        if (actual) {
            finding.message += describeMismatch(*actual, *expected, finding.evidence);
            const std::string number = ++stored > 1 ? fmt::format(" {}", stored) : "";
            actual->name += number;
            expected->name += number;
            actual->origin.launch = expected->origin.launch = launchOf(token, correlation);
            actual->properties.emplace(tensor::kExpected, expected->name);
            finding.tensor = session.add(std::move(*actual));
            session.add(std::move(*expected));
        } else {
            finding.message +=
                ". Its tensors were not kept: they do not fit --budget, or kdbg does not know their type.";
        }
        const bool isExpected = m_expectedFailures.contains(propertyOf(finding.evidence, session::kTestProperty));
        if (isExpected || hasProgramPassed) {
            finding.severity = Severity::Advice;
            finding.message += isExpected ? " The test is marked as expected to fail." : " The program did not fail.";
        }
        session.add(std::move(finding));
    }
    m_failures.clear();
}

} // namespace kdbg::importer
