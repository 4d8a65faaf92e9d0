#include "views/replay/checked_text.h"

#include "core/base/units.h"
#include "core/instrument/safety.h"
#include "core/schedule/compare.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::views {
namespace {

constexpr std::size_t kMostRemarks = 100;

std::vector<LineRemark> remarksOn(const ir::Module& module, const std::vector<schedule::Loop>& loops) {
    std::vector<LineRemark> remarks;
    for (const schedule::Loop& loop : loops) {
        for (const schedule::Hazard& hazard : loop.hazards) {
            if (!hazard.inherited && !loop.sameAs) {
                remarks.push_back(
                    {hazard.line, true, hazard.message + (hazard.fix.empty() ? "" : ". Fix: " + hazard.fix)});
            }
        }
    }
    for (const ir::Problem& problem : module.problems()) {
        remarks.push_back({problem.line, false, problem.message});
    }
    for (const schedule::Loop& loop : loops) {
        if (loop.verdict == schedule::Verdict::Unknown && !loop.sameAs) {
            remarks.push_back({loop.line, false, loop.reason});
        }
    }
    remarks.resize(std::min(remarks.size(), kMostRemarks));
    return remarks;
}

} // namespace

CheckedText checkText(std::string text, ir::Stage stage) {
    if (stage == ir::Stage::Ptx) {
        return {.summary = "Not checked: hazards are found only in TTGIR"};
    }
    const ir::Module module(std::move(text));
    const std::vector<schedule::Loop> loops = schedule::analyse(module, {.advice = false});
    CheckedText checked{.verdict = instrument::safetyOf(module, loops).verdict, .remarks = remarksOn(module, loops)};
    const schedule::Loop* loop = schedule::mainLoop(loops);
    if (loop) {
        checked.offset = module[loop->hazards.empty() ? loop->op : loop->hazards[0].op].text.begin;
    }
    if (checked.verdict == schedule::Verdict::Hazard) {
        const auto hazards = std::ranges::count(checked.remarks, true, &LineRemark::isHazard);
        checked.summary = "Not safe: " + formatCount(static_cast<std::uint64_t>(hazards), "hazard");
    } else if (checked.verdict == schedule::Verdict::Unknown) {
        checked.summary = "Not known to be safe";
    } else if (checked.verdict && loop) {
        checked.summary = fmt::format("Safe pipeline of {}; global memory is not checked",
                                      formatCount(static_cast<std::uint64_t>(loop->stages), "stage"));
    } else {
        checked.summary = "Not checked: it has no pipeline through shared memory";
    }
    return checked;
}

} // namespace kdbg::views
