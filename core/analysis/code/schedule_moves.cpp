#include "core/analysis/code/schedule_moves.h"

#include "core/base/error.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>

namespace kdbg::analysis {
namespace {

/// The last op goes first, and each earlier one then follows it. Edits renumber ops, so they are known by their text.
instrument::MovedOp moveAll(const ir::Module& module, std::span<const ir::OpId> ops, ir::OpId before) {
    instrument::MovedOp result = instrument::moveOp(module, ops.back(), before);
    int followers = 0;
    for (const ir::OpId op : std::views::reverse(ops.first(ops.size() - 1))) {
        const ir::Module edited(result.text);
        const ir::OpId anchor = edited.opAt(result.offset);
        const std::vector<ir::OpId> siblings = edited.ops(edited[anchor].block);
        const auto same = std::ranges::find(siblings, module.text(module[op].text),
                                            [&](ir::OpId sibling) { return edited.text(edited[sibling].text); });
        if (same == siblings.end() || (before < op ? *same < anchor : edited[*same].end == anchor)) {
            continue;
        }
        instrument::MovedOp next = instrument::moveOp(edited, *same, anchor);
        result.text = std::move(next.text);
        result.offset = next.offset;
        std::ranges::move(next.warnings, std::back_inserter(result.warnings));
        ++followers;
    }
    if (followers > 0) {
        result.description += fmt::format(", and {} more of its kind", followers);
    }
    return result;
}

} // namespace

TriedMove tryMove(const ir::Module& module, std::span<const ir::OpId> ops, ir::OpId before, schedule::Options options) {
    TriedMove tried;
    try {
        tried.moved = moveAll(module, ops, before);
    } catch (const Error& error) {
        tried.reason = error.what();
        return tried;
    }
    const ir::Module edited(tried.moved->text);
    options.function = edited.functionOf(edited.opAt(tried.moved->offset));
    options.advice = false;
    tried.verdict = schedule::Verdict::Safe;
    for (const schedule::Loop& loop : schedule::analyse(edited, options)) {
        if (loop.verdict != schedule::Verdict::Safe && tried.verdict != schedule::Verdict::Hazard) {
            tried.verdict = loop.verdict;
            tried.reason = loop.hazards.empty() ? loop.reason : loop.hazards.front().message;
        }
    }
    return tried;
}

} // namespace kdbg::analysis
