#include "core/analysis/code/instruction_ops.h"

#include "core/base/text.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <algorithm>

namespace kdbg::analysis {
namespace {

using triton::Role;

/// The first entry with which an opcode begins, up to a dot, counts.
constexpr auto kOpcodes = std::to_array<std::pair<std::string_view, Role>>({
    {"WARPGROUP.DEPBAR", Role::DotWait},
    {"WARPGROUP", Role::WarpGroupDot},
    {"HGMMA", Role::WarpGroupDot},
    {"QGMMA", Role::WarpGroupDot},
    {"IGMMA", Role::WarpGroupDot},
    {"HMMA", Role::Dot},
    {"QMMA", Role::Dot},
    {"IMMA", Role::Dot},
    {"LDGSTS", Role::AsyncCopy},
    {"LDGDEPBAR", Role::Commit},
    {"DEPBAR", Role::CopyWait},
    {"LDG", Role::Load},
    {"STG", Role::Store},
    {"ATOMG", Role::Atomic},
    {"REDG", Role::Atomic},
    {"UTMALDG", Role::TmaLoad},
    {"UTMASTG", Role::TmaStore},
    {"SYNCS.PHASECHK", Role::BarrierWait},
});

Role roleOfOpcode(std::string_view opcode) {
    for (const auto& [start, role] : kOpcodes) {
        if (opcode.starts_with(start) && (opcode.size() == start.size() || opcode[start.size()] == '.')) {
            return role;
        }
    }
    return Role::None;
}

bool makesNoCode(const ir::Module& module, ir::OpId op) {
    const triton::Op kind = triton::kindOf(module, op);
    const Role role = triton::rowOf(kind).role;
    return (role == Role::Alloc && module.operands(op).empty()) || role == Role::Dealloc || kind == triton::Op::Splat ||
           kind == triton::Op::Broadcast || kind == triton::Op::ExpandDims;
}

} // namespace

// A loop ends in a conditional branch to an earlier label: "@P0 BRA `(.L_x_1)".
InstructionOps::InstructionOps(ir::ListingPtr sass) : m_sass(std::move(sass)), m_isInLoop(m_sass->itemCount()) {
    std::map<std::string_view, std::size_t> labels;
    std::size_t next = 0;
    for (std::uint32_t number = 1; number <= m_sass->lineCount(); ++number) {
        const std::string_view line = trim(m_sass->line(number));
        if (line.ends_with(':')) {
            labels[line.substr(0, line.size() - 1)] = next;
        }
        const ir::ItemId item = m_sass->itemOnLine(number);
        if (item == ir::ItemId::None) {
            continue;
        }
        next = indexOf(item) + 1;
        const std::size_t open = line.find("`(");
        if (m_sass->name(item).starts_with("BRA") && open != std::string_view::npos && line.find('P') < open) {
            if (const auto label = labels.find(line.substr(open + 2, line.find(')', open) - open - 2));
                label != labels.end()) {
                std::fill_n(m_isInLoop.begin() + static_cast<std::ptrdiff_t>(label->second), next - label->second,
                            true);
            }
        }
    }
}

void InstructionOps::narrow(ir::ItemId instruction, const ir::Module& module, std::vector<Link>& ops) const {
    const auto keepIfAny = [&](const auto& fits) {
        const auto isKept = [&](const Link& link) {
            return link.item != ir::ItemId::None && fits(static_cast<ir::OpId>(link.item));
        };
        if (std::ranges::any_of(ops, isKept)) {
            std::erase_if(ops, std::not_fn(isKept));
        }
    };
    if (const Role role = roleOfOpcode(m_sass->name(instruction)); role != Role::None) {
        keepIfAny([&](ir::OpId op) { return triton::roleOf(module, op) == role; });
    }
    keepIfAny([&](ir::OpId op) { return !makesNoCode(module, op); });
    if (m_isInLoop[indexOf(instruction)]) {
        keepIfAny([&](ir::OpId op) {
            return triton::isLoop(module, op) || triton::loopAround(module, op) != ir::OpId::None;
        });
    }
}

} // namespace kdbg::analysis
