#include "core/ir/custom_syntax.h"

#include "core/ir/types.h"

#include <algorithm>

namespace kdbg::ir {

std::optional<std::size_t> gridAxisOf(const Module& module, OpId op) {
    constexpr std::string_view kAxes = "xyz";
    const std::vector<std::string_view> words = module.keywords(op);
    const std::size_t axis = !words.empty() && words.front().size() == 1
                                 ? kAxes.find(words.front())
                                 : static_cast<std::size_t>(integerAttribute(module, op, "axis").value_or(-1));
    return axis < kAxes.size() ? std::optional(axis) : std::nullopt;
}

std::vector<Successor> successorsOf(const Module& module, OpId branch) {
    std::vector<Successor> successors;
    if (module[branch].block == BlockId::None) {
        return successors;
    }
    const std::string_view text = module.text().substr(0, module[branch].locationBegin);
    const auto blocks = module.blocks(module[module[branch].block].region);
    for (std::size_t at = text.find('^', module[branch].name.end); at != std::string_view::npos;) {
        const std::string_view label = text.substr(at, text.find_first_of("(, ]\r\n", at) - at);
        const std::size_t next = text.find('^', at + 1);
        const auto block = std::ranges::find(blocks, label, [&](BlockId it) { return module.text(module[it].label); });
        Successor& successor = successors.emplace_back(block == blocks.end() ? BlockId::None : *block);
        for (const Operand& operand : module.operands(branch)) {
            if (operand.text.begin > at && operand.text.begin < next) {
                successor.operands.push_back(operand.value);
            }
        }
        at = next;
    }
    return successors;
}

} // namespace kdbg::ir
