#include "tests/core/schedule/mutations.h"

#include "core/ir/types.h"
#include "core/triton/ops.h"

#include <fmt/format.h>

#include <ranges>

namespace kdbg::test {
namespace {

using ir::OpId;
using triton::Role;

ir::Range rangeOf(const ir::Module& module, std::string_view part) {
    const auto begin = static_cast<std::uint32_t>(part.data() - module.text().data());
    return {begin, begin + static_cast<std::uint32_t>(part.size())};
}

std::optional<std::string_view> countOf(const ir::Module& module, OpId op) {
    const Role role = triton::roleOf(module, op);
    return role == Role::CopyWait || role == Role::DotWait
               ? module.attribute(op, role == Role::CopyWait ? "num" : "pendings")
               : std::nullopt;
}

class Mutator {
public:
    explicit Mutator(const ir::Module& module) : m_module(module) {}

    std::vector<Mutant> run() {
        for (const OpId op : m_module.allOps()) {
            const OpId parent = m_module[op].parent;
            if (parent != OpId::None && m_module.name(parent) == "scf.for") {
                mutate(op);
            }
        }
        return std::move(m_mutants);
    }

private:
    /// `before` goes in front of the op.
    void edit(OpId op, std::string_view what, ir::Range range, std::string_view with, std::string_view before = {}) {
        std::string text(m_module.text());
        text.replace(range.begin, range.end - range.begin, with).insert(m_module[op].text.begin, before);
        m_mutants.push_back({fmt::format("line {}: {}", m_module[op].line, what), std::move(text)});
    }

    void remove(OpId op) { edit(op, fmt::format("remove {}", m_module.name(op)), m_module[op].text, ""); }

    void mutate(OpId op) {
        const std::span<const ir::Operand> operands = m_module.operands(op);
        switch (triton::roleOf(m_module, op)) {
        case Role::CopyWait: edit(op, "loosen the wait", rangeOf(m_module, *countOf(m_module, op)), "40 : i32"); break;
        case Role::DotWait: loosenDotWaits(op); break;
        case Role::Commit: removeCommits(op); break;
        case Role::BarrierWait:
            remove(op);
            edit(op, "flip the phase", operands[1].text, "%flipped",
                 fmt::format("%one = arith.constant 1 : i32\n%flipped = arith.xori {}, %one : i32\n",
                             m_module.text(operands[1].text)));
            break;
        case Role::BarrierExpect: {
            remove(op);
            const std::uint32_t digits = operands[0].text.end + 2;
            edit(op, "expect more bytes", {digits, digits}, "1");
            break;
        }
        case Role::BarrierArrive:
        case Role::MmaCommit:
        case Role::TmaLoad: remove(op); break;
        case Role::Subview: pinSlot(op); break;
        default: break;
        }
    }

    /// One wait may stand in for another, so all that follow it go too.
    void loosenDotWaits(OpId first) {
        std::string text(m_module.text());
        for (const OpId op : std::views::reverse(m_module.allOps())) {
            if (op >= first && triton::roleOf(m_module, op) == Role::DotWait) {
                const ir::Range range = rangeOf(m_module, *countOf(m_module, op));
                text.replace(range.begin, range.end - range.begin, "40 : i32");
            }
        }
        m_mutants.push_back({fmt::format("line {}: loosen the dot waits", m_module[first].line), std::move(text)});
    }

    /// Copies that lose their commit join the next group, so all later ones in the loop go too.
    void removeCommits(OpId first) {
        std::string text(m_module.text());
        for (const OpId op : std::views::reverse(m_module.nestedOps(m_module[first].parent))) {
            if (op >= first && triton::roleOf(m_module, op) == Role::Commit) {
                const ir::Range range = m_module[op].text;
                text.replace(range.begin, range.end - range.begin,
                             m_module.results(op).empty()
                                 ? ""
                                 : m_module.name(m_module.results(op)[0]) + " = ub.poison : !ttg.async.token");
            }
        }
        m_mutants.push_back({fmt::format("line {}: remove the commits", m_module[first].line), std::move(text)});
    }

    void pinSlot(OpId op) {
        const std::span<const ir::Operand> operands = m_module.operands(op);
        if (operands.size() == 2 && !ir::constantInteger(m_module, operands[1].value) &&
            ir::typeOf(m_module, operands[0].value)->shape.at(0) > 1) {
            edit(op, "always use slot 0", operands[1].text, "%zero", "%zero = arith.constant 0 : i32\n");
        }
    }

    const ir::Module& m_module;
    std::vector<Mutant> m_mutants;
};

} // namespace

std::vector<Mutant> breakingMutants(const ir::Module& module) {
    return Mutator(module).run();
}

std::string withStrictWaits(const ir::Module& module) {
    std::string text(module.text());
    for (const OpId op : std::views::reverse(module.allOps())) {
        if (const std::optional<std::string_view> count = countOf(module, op)) {
            const ir::Range range = rangeOf(module, *count);
            text.replace(range.begin, range.end - range.begin, "0 : i32");
        }
    }
    return text;
}

} // namespace kdbg::test
