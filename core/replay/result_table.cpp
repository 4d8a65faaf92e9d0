#include "core/replay/result_table.h"

#include "core/base/units.h"
#include "core/instrument/safety.h"
#include "core/tensor/shape.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::replay {
namespace {

constexpr const char* kUnknown = "-";

std::string describeVerdict(std::optional<schedule::Verdict> verdict) {
    if (!verdict) {
        return "not checked";
    }
    return *verdict == schedule::Verdict::Safe ? "pipeline safe" : std::string(schedule::nameOf(*verdict));
}

std::string describeOutput(const Result& result, std::size_t number) {
    const VariantResult& variant = result.variants[number];
    if (!variant.error.empty()) {
        return "failed: " + variant.error;
    }
    std::vector<std::string> parts;
    if (variant.varies) {
        parts.emplace_back("varies from run to run");
    }
    for (const Difference& difference : variant.differences) {
        parts.push_back((number == 0 ? "against the recording, " : "") + describe(difference));
    }
    if (!parts.empty()) {
        return fmt::format("{}", fmt::join(parts, "; "));
    }
    if (variant.identical) {
        return number == 0 ? "as recorded" : "same bits";
    }
    if (result.device.empty()) {
        return kUnknown;
    }
    if (!variant.wrote) {
        return "changed nothing";
    }
    return number == 0 ? "the reference" : kUnknown;
}

} // namespace

std::string describe(const Difference& difference) {
    const tensor::Comparison& comparison = difference.comparison;
    if (comparison.mismatches > 0) {
        return fmt::format("{}: {} of {} differ, by up to {:.3g}{}, first at {}", difference.argument,
                           formatCount(comparison.mismatches), formatCount(comparison.cells, "cell"),
                           comparison.worst->absolute, difference.isRounding ? ", the size of rounding" : "",
                           tensor::indexText(comparison.first->index));
    }
    return comparison.largestAbsolute > 0 ? fmt::format("{}: within the tolerance, by up to {:.3g}",
                                                        difference.argument, comparison.largestAbsolute)
                                          : fmt::format("{}: other bits, but equal values", difference.argument);
}

std::string_view describeChecks(const Result& result) {
    const auto checked = std::ranges::find_if(result.variants, [](const auto& row) { return row.verdict.has_value(); });
    return instrument::scopeOf(checked != result.variants.end() ? checked->verdict : std::nullopt);
}

std::vector<std::string> resultRow(const Result& result, std::size_t variant) {
    const VariantResult& row = result.variants[variant];
    const std::optional<Timing>& time = row.timing;
    const std::optional<double> speedup = result.speedup(row);
    return {row.name,
            time ? formatDuration(time->median) : kUnknown,
            time ? fmt::format("{} to {}", formatDuration(time->lowerQuartile), formatDuration(time->upperQuartile))
                 : kUnknown,
            speedup ? fmt::format("{:.3f}", *speedup) : kUnknown,
            row.registers ? std::to_string(*row.registers) : kUnknown,
            row.spills ? std::to_string(*row.spills) : kUnknown,
            row.sharedBytes ? formatBytes(*row.sharedBytes) : kUnknown,
            describeVerdict(row.verdict),
            describeOutput(result, variant)};
}

std::string describeSetting(const Result& result) {
    std::vector<std::string> parts{result.device.empty() ? "not run" : result.device};
    if (!result.triton.empty()) {
        parts.push_back("Triton " + result.triton);
    }
    const auto timed = std::ranges::find_if(result.variants, [](const auto& row) { return row.timing.has_value(); });
    if (timed != result.variants.end()) {
        parts.push_back(formatCount(static_cast<std::uint64_t>(timed->timing->runs), "run") + " each");
    }
    return fmt::format("{}", fmt::join(parts, ", "));
}

} // namespace kdbg::replay
