#include "core/explain/blame/settings.h"

#include "core/base/text.h"
#include "core/replay/plan.h"
#include "core/triton/ops.h"

#include <fmt/format.h>

namespace kdbg::explain {
namespace {

constexpr int kMostWarpsToTry = 16;

int countIn(const replay::Variant& variant, std::string_view key) {
    const auto found = variant.metadata.find(key);
    return found == variant.metadata.end() ? 0 : parseNumber<int>(found->second).value_or(0);
}

} // namespace

std::vector<replay::Variant> variantsToTry(const Judge& judge, ir::Stage from, bool reachesBackend) {
    replay::Variant same =
        from == ir::Stage::Ttgir ? judge.job().variants[0] : replay::recompiledVariant(judge.job(), from);
    same.name = kSameSettings;
    same.recordedBinary = {};
    std::vector<replay::Variant> variants{same};
    const auto add = [&](const std::string& key, int value) {
        if (countIn(same, key) != value) {
            variants.push_back(same);
            variants.back().name = fmt::format("{}={}", key, value);
            variants.back().metadata[key] = std::to_string(value);
        }
    };
    // Gluon has no TTIR: its source fixes the layouts and the pipeline.
    if (from != ir::Stage::Ttgir && !judge.textOf(ir::Stage::Ttir).empty()) {
        const int warps = countIn(same, "num_warps");
        for (const int other : {warps * 2, warps == 1 ? 4 : warps / 2}) {
            if (other > 0 && other <= kMostWarpsToTry) {
                add("num_warps", other);
            }
        }
        add("num_stages", 1);
        if (triton::holdsAny(ir::Module(judge.textOf(ir::Stage::Ttgir)), triton::Op::WarpGroupDot)) {
            add("DISABLE_MMA_V3", 1);
        }
    }
    if (reachesBackend) {
        add("DISABLE_LLVM_OPT", 1);
        add("DISABLE_PTXAS_OPT", 1);
    }
    return variants;
}

} // namespace kdbg::explain
