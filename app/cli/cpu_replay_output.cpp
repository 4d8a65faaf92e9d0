#include "app/cli/cpu_replay_output.h"

#include "app/cli/replay_options.h"
#include "core/base/text.h"
#include "core/base/units.h"

namespace kdbg::cli {
namespace {

std::string_view stageWord(ir::Stage stage) {
    return stage == ir::Stage::Frontend ? "source" : nameOf(stage);
}

void addCpuRun(Json& variant, const replay::CpuRun& run) {
    variant["stage"] = stageWord(run.stage);
    variant["programs"] = run.programs;
    variant["cpu_ns"] = std::llround(run.seconds * 1e9);
    variant["unknown_cells"] = run.unknownCells();
    variant["causes"] = run.causes;
    variant["outputs"] = Json::array();
    for (const auto& [argument, agreement, storedBy] : run.outputs) {
        const tensor::Comparison& comparison = agreement.comparison;
        variant["outputs"].push_back({{"argument", argument},
                                      {"cells", comparison.cells},
                                      {"unequal", agreement.unequal},
                                      {"mismatches", comparison.mismatches},
                                      {"unknown", comparison.unknown},
                                      {"undefined", agreement.undefined},
                                      {"unjudged", agreement.unjudged},
                                      {"largest_absolute", comparison.largestAbsolute},
                                      {"typical_bound", agreement.typicalError}});
    }
}

std::string describeAgreement(const interpreter::Agreement& agreement) {
    const tensor::Comparison& comparison = agreement.comparison;
    const std::string cells = formatCount(comparison.cells, "cell");
    if (comparison.mismatches > 0) {
        return fmt::format("{} of {} beyond what rounding allows, by up to {:.3g}", formatCount(comparison.mismatches),
                           cells, comparison.worst->absolute);
    }
    if (const std::uint64_t open = comparison.unknown + agreement.undefined + agreement.unjudged; open > 0) {
        return fmt::format("{} of {} could not be checked", formatCount(open), cells);
    }
    return agreement.unequal == 0 ? fmt::format("{}, all equal", cells)
                                  : fmt::format("{}, all within rounding; the largest difference is {:.3g}", cells,
                                                comparison.largestAbsolute);
}

std::string_view verdictWords(const replay::VariantResult& variant, const replay::CpuRun& run) {
    if (!variant.error.empty()) {
        return "stopped";
    }
    if (variant.matches) {
        return *variant.matches ? "matches" : "DIFFERS";
    }
    return run.hasReference ? "not known to match" : "ran, with no recorded outputs to compare";
}

} // namespace

void printCpuReplay(const replay::CpuReplay& done, bool json) {
    std::ranges::for_each(done.result.warnings, printMessage);
    if (json) {
        Json all = resultJson(done.result);
        for (std::size_t number = 0; number < done.runs.size(); ++number) {
            addCpuRun(all["variants"][number], done.runs[number]);
        }
        printJson(all);
        return;
    }
    fmt::print("{} on the CPU\n", printable(done.result.kernel));
    for (std::size_t number = 0; number < done.runs.size(); ++number) {
        const replay::VariantResult& variant = done.result.variants[number];
        const replay::CpuRun& run = done.runs[number];
        fmt::print("\n{}: {} ({}, {} of {})\n", printable(variant.name), verdictWords(variant, run),
                   stageWord(run.stage), formatCount(run.programs), formatCount(done.programsInGrid, "program"));
        for (const auto& [argument, agreement, storedBy] : run.outputs) {
            fmt::print("  {}: {}\n", printable(argument), run.hasReference ? describeAgreement(agreement) : "written");
        }
        for (const std::string& cause : run.causes) {
            fmt::print("  {}\n", printable(cause));
        }
        if (variant.verdict == schedule::Verdict::Hazard) {
            fmt::print(
                "  Its schedule has a hazard, so a GPU may compute something else; see kdbg schedule --check.\n");
        }
    }
}

} // namespace kdbg::cli
