#include "core/replay/tune.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace kdbg::replay {
namespace {

std::optional<std::size_t> bestOf(const Result& result) {
    const std::optional<Timing>& original = result.variants[0].timing;
    std::optional<std::size_t> best;
    double bestSpeedup = kLeastSpeedup;
    for (std::size_t number = 1; number < result.variants.size(); ++number) {
        const VariantResult& variant = result.variants[number];
        const double speedup = result.speedup(variant).value_or(0);
        // Among many candidates one wins by chance, unless the spreads must lie apart.
        if (variant.matches == true && speedup > bestSpeedup &&
            variant.timing->upperQuartile < original->lowerQuartile) {
            best = number - 1;
            bestSpeedup = speedup;
        }
    }
    return best;
}

} // namespace

std::string Tuning::conclusion() const {
    if (proposals.safe.empty()) {
        return fmt::format("There is no other order to try: {}.", proposals.reason);
    }
    const std::string orders = formatCount(proposals.safe.size(), "other order");
    if (!result.variants[0].timing) {
        return fmt::format("{} compiled, and none measured.", orders);
    }
    if (!result.variants[0].wrote) {
        return "No order was chosen: the launch changed none of its arguments, so nothing shows that another order "
               "gives the same result.";
    }
    const auto candidates = std::span(result.variants).subspan(1);
    const auto differing = static_cast<std::uint64_t>(std::ranges::count(candidates, false, &VariantResult::matches));
    const std::string discarded = differing > 0 ? fmt::format(" {} rejected because the output differed.",
                                                              formatCount(differing, "order was", "orders were"))
                                                : "";
    if (!best) {
        return fmt::format("Nothing is faster{}: of {}, none clearly beats the original's {}.{}",
                           differing > 0 ? " with the same output" : "", orders,
                           formatDuration(result.variants[0].timing->median), discarded);
    }
    const VariantResult& winner = candidates[*best];
    return fmt::format("{} is {:.2f} times as fast as the original ({} against {}), {}.{}", winner.name,
                       *result.speedup(winner), formatDuration(winner.timing->median),
                       formatDuration(result.variants[0].timing->median),
                       winner.identical == true ? "with identical bits" : "within the tolerance", discarded);
}

Tuning tune(Job job, Options options, std::size_t limit, const Progress& progress) {
    job.variants.resize(1);
    const Variant original = job.variants[0];
    if (original.stage != ir::Stage::Ttgir) {
        fail("tune reorders TTGIR, and there is none of {}", printable(job.kernel));
    }
    Tuning tuning{.proposals = instrument::proposeOrders(ir::Module(original.code), limit, progress)};
    if (tuning.proposals.safe.empty() && (!job.grid || !original.objection.empty())) {
        tuning.result = {.kernel = job.kernel, .variants = {{.name = original.name, .verdict = original.verdict}}};
        return tuning;
    }
    // A gain must come from the order, and not from another compiler.
    job.variants[0].recordedBinary = {};
    for (const instrument::Proposal& proposal : tuning.proposals.safe) {
        job.variants.push_back({.name = proposal.name,
                                .code = Bytes(proposal.text),
                                .metadata = original.metadata,
                                .verdict = proposal.verdict});
    }
    options.force = false;
    tuning.result = run(job, options, progress);
    if (const std::string& error = tuning.result.variants[0].error; !error.empty()) {
        fail("{}: {}", printable(original.name), printable(error));
    }
    tuning.best = bestOf(tuning.result);
    return tuning;
}

std::string fileNameFor(std::string_view kernel, std::string_view ttgir) {
    std::string name(kernel.substr(0, 100));
    std::ranges::replace_if(name, [](unsigned char c) { return std::isalnum(c) == 0; }, '_');
    return fmt::format("{}.{}.ttgir", name, hashOf(ttgir).hex().substr(0, 8));
}

std::string pythonLine(std::string_view kernel, const std::filesystem::path& ttgir) {
    // A JSON string is a Python string too.
    const nlohmann::json path = std::filesystem::absolute(ttgir).lexically_normal().string();
    return fmt::format("{}[grid](..., ir_override={})", printable(kernel),
                       path.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

} // namespace kdbg::replay
