#include "core/instrument/dependences.h"

#include "core/ir/types.h"
#include "core/triton/ops.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace kdbg::instrument {
namespace {

constexpr unsigned kAsync = Fills | Commits | AwaitsCopies | IssuesDot | AwaitsDots | UsesMbarrier;
constexpr unsigned kShared = ReadsShared | WritesShared | kAsync;

/// The others also order loads against the stores of other blocks or kernels, which no op in sight makes.
bool isLocalFence(triton::Op kind) {
    return kind == triton::Op::BlockBarrier || kind == triton::Op::Fence;
}

unsigned ownEffects(const ir::Module& module, ir::OpId op) {
    using enum triton::Role;
    switch (triton::roleOf(module, op)) {
    case Load: return ir::flagAttribute(module, op, "isVolatile") ? Opaque : ReadsGlobal;
    case Prefetch: return ReadsGlobal;
    case Store: return WritesGlobal;
    case SharedLoad:
    case Dot: return ReadsShared;
    case Alloc:
    case SharedStore: return WritesShared;
    case AsyncCopy: return ReadsGlobal | Fills;
    case TmaLoad: return ReadsGlobal | Fills | UsesMbarrier;
    case Commit: return Commits;
    case CopyWait: return AwaitsCopies;
    case WarpGroupDot:
        // One that is not async waits for all dots before it, so it may not pass any wait.
        return ir::flagAttribute(module, op, "isAsync") ? IssuesDot : Fences;
    case AsyncDot: return IssuesDot;
    case DotWait: return AwaitsDots;
    case BarrierExpect: return UsesMbarrier;
    case BarrierWait: return UsesMbarrier | AwaitsMbarrier;
    case Fence: return isLocalFence(triton::kindOf(module, op)) ? Fences : Opaque;
    case Subview:
    case Reinterpret:
    case Convert:
    case ThreadId:
    case WarpId: return 0;
    case None: return triton::effectsOf(module, op) == triton::NoEffect ? 0U : unsigned{Opaque};
    default: return Opaque;
    }
}

unsigned effectBitsOf(const ir::Module& module, ir::OpId op) {
    unsigned nested = 0;
    for (const ir::OpId inner : module.nestedOps(op)) {
        nested |= ownEffects(module, inner);
    }
    // How often a nested commit or dot runs is not known here, so no count could be kept right round it.
    return (nested & kAsync) != 0 ? unsigned{Opaque} : nested | ownEffects(module, op);
}

} // namespace

Dependences::Dependences(const ir::Module& module, ir::BlockId block) : m_module(module), m_ops(module.ops(block)) {
    if (!m_ops.empty() && triton::isTerminator(triton::kindOf(module, m_ops.back()))) {
        m_ops.pop_back();
    }
    for (const ir::OpId op : m_ops) {
        m_effects.push_back(effectBitsOf(module, op));
        m_writesGlobal = m_writesGlobal || (m_effects.back() & (WritesGlobal | Opaque)) != 0;

        std::vector<std::size_t>& definers = m_definers.emplace_back();
        std::vector<ir::OpId> users = module.nestedOps(op);
        users.push_back(op);
        for (const ir::OpId user : users) {
            for (const ir::Operand& operand : module.operands(user)) {
                const ir::OpId definer = module.definingOp(operand.value);
                if (definer != ir::OpId::None && module[definer].block == block) {
                    definers.push_back(placeOf(definer));
                }
            }
        }
    }
}

std::size_t Dependences::placeOf(ir::OpId op) const {
    return static_cast<std::size_t>(std::ranges::lower_bound(m_ops, op) - m_ops.begin());
}

bool Dependences::conflicts(std::size_t place, unsigned others) const {
    const auto between = [&](unsigned one, unsigned other) {
        return (has(place, one) && (others & other) != 0) || ((others & one) != 0 && has(place, other));
    };
    // A fence only matters to a load where something in the block could store.
    const unsigned fenced = kShared | Fences | (m_writesGlobal ? ReadsGlobal | WritesGlobal : 0);
    return between(Opaque, ~0U) || between(Fences, fenced) || between(WritesGlobal, ReadsGlobal | WritesGlobal) ||
           between(WritesGlobal, AwaitsCopies | AwaitsMbarrier) || between(WritesShared, kShared) ||
           between(Fills | Commits, Fills | Commits) || between(UsesMbarrier, UsesMbarrier) ||
           between(AwaitsCopies, AwaitsCopies) || between(IssuesDot, IssuesDot) || between(AwaitsDots, AwaitsDots);
}

std::string Dependences::describe(std::size_t place) const {
    static constexpr auto kWords = std::to_array<std::pair<Effect, std::string_view>>({
        {Fills, "copy"},
        {Commits, "commit"},
        {AwaitsCopies, "copy wait"},
        {IssuesDot, "dot"},
        {AwaitsDots, "dot wait"},
        {AwaitsMbarrier, "barrier wait"},
        {WritesGlobal, "store"},
        {ReadsGlobal, "load"},
    });
    const ir::OpId id = m_ops[place];
    const auto* const found = std::ranges::find_if(kWords, [&](const auto& entry) { return has(place, entry.first); });
    const bool isPlain = found != kWords.end() && m_module.regions(id).empty();
    return fmt::format("the {} on line {}", isPlain ? found->second : m_module.name(id), m_module[id].line);
}

} // namespace kdbg::instrument
