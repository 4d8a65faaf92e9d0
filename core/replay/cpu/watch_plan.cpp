#include "core/replay/cpu/watch_plan.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"
#include "core/triton/types.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::replay {
namespace {

/// The loads from which the pipeliner made the copies into a slot of shared memory.
std::vector<instrument::Target> loadsBehind(const ir::Module& late, ir::ValueId slot, const ir::Module& early) {
    const std::vector<ir::Frame> place = late.frames(late[slot].op);
    std::vector<instrument::Target> loads;
    for (const ir::OpId op : early.allOps()) {
        const std::vector<ir::Frame> frames =
            triton::roleOf(early, op) == triton::Role::Load ? early.frames(op) : std::vector<ir::Frame>();
        const auto position = [](const ir::Frame& it) { return std::tie(it.file, it.line, it.column); };
        if (!frames.empty() && !place.empty() && position(frames.front()) == position(place.front()) &&
            !early.results(op).empty()) {
            loads.push_back({early.results(op).front()});
        }
    }
    return loads;
}

} // namespace

std::map<ir::Stage, std::vector<instrument::Choice>>
planWatches(const Job& job, KernelStages& stages, const CpuRequest& request, std::vector<std::string>& warnings) {
    using enum ir::Stage;
    const ir::Stage early = request.stage ? stages.firstOf({*request.stage}) : stages.firstOf({Frontend, Ttir, Ttgir});
    // A file that is named as TTIR may still be the unoptimised IR, where an assignment has several values.
    const ir::Module* const frontend = stages.find(early == Ttir && !stages.find(Frontend) ? Ttir : Frontend);
    const instrument::KernelIr kernel{*stages.find(early), frontend, &job.sources};
    const std::vector<instrument::Choice> variables = instrument::choicesOf(kernel);
    std::map<ir::Stage, std::vector<instrument::Choice>> plan;
    std::vector<std::string> problems;
    const auto add = [&](const std::string& spec) {
        ir::Stage stage = spec.starts_with('%') && !request.stage ? stages.firstOf({Ttgir, Ttir, Frontend}) : early;
        const ir::Module& module = *stages.find(stage);
        instrument::Choice choice =
            instrument::choose(stage == early ? kernel : instrument::KernelIr{module}, variables, spec);
        if (!triton::typeOf(module, choice.targets.front().value).isTile()) {
            stage = stages.firstOf({Frontend, Ttir, Ttgir});
            choice.targets = loadsBehind(module, choice.targets.front().value, *stages.find(stage));
        }
        if (choice.targets.empty()) {
            fail("it is in shared memory; watch the value that is stored there or loaded from there");
        }
        plan[stage].push_back(std::move(choice));
    };
    for (const std::string& spec : request.watches) {
        if (spec == "*") {
            std::ranges::copy_if(variables, std::back_inserter(plan[early]),
                                 [](const auto& it) { return !it.targets.empty(); });
            continue;
        }
        try {
            add(spec);
        } catch (const Error& error) {
            problems.push_back(fmt::format("{} cannot be watched: {}", printable(spec), error.what()));
        }
    }
    std::erase_if(plan, [](const auto& entry) { return entry.second.empty(); });
    if (plan.empty()) {
        fail("{}: {}", printable(job.kernel),
             problems.empty() ? "its IR names no variable; watch a source line or an SSA value"
                              : fmt::to_string(fmt::join(problems, "; ")));
    }
    warnings.insert(warnings.end(), problems.begin(), problems.end());
    return plan;
}

} // namespace kdbg::replay
