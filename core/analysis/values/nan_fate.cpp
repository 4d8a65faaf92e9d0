#include "core/analysis/values/nan_fate.h"

#include "core/triton/flow.h"
#include "core/triton/operands.h"
#include "core/triton/ops.h"

#include <algorithm>
#include <set>

namespace kdbg::analysis {
namespace {

using triton::Op;

bool canDiscardNan(Op kind) {
    return kind == Op::Select || kind == Op::CompareF || kind == Op::MinNum || kind == Op::MaxNum || kind == Op::Clamp;
}

/// Whether each NaN of an operand surely shows in the result.
bool keepsNan(Op kind) {
    return triton::isBetween(kind, Op::AddF, Op::Math) || kind == Op::ConvertF || kind == Op::ConvertLayout ||
           triton::isBetween(kind, Op::Splat, Op::Join) || triton::isBetween(kind, Op::Dot, Op::WarpGroupDot);
}

class NanFollower {
public:
    explicit NanFollower(const ir::Module& module) : m_module(module) {}

    NanFate follow(ir::ValueId start) {
        reach(start, true);
        while (!m_pending.empty()) {
            const auto [value, isSure] = m_pending.back();
            m_pending.pop_back();
            for (const ir::Use& use : m_module.uses(value)) {
                followUse(use, isSure);
            }
        }
        return m_fate;
    }

private:
    void reach(ir::ValueId value, bool isSure) {
        if (m_seen.emplace(value, isSure).second) {
            m_pending.emplace_back(value, isSure);
        }
    }

    void reachNth(std::span<const ir::ValueId> values, std::size_t position) {
        if (position < values.size()) {
            reach(values[position], false);
        }
    }

    void followUse(const ir::Use& use, bool isSure) {
        const Op kind = triton::kindOf(m_module, use.op);
        const ir::OpId parent = m_module[use.op].parent;
        if (canDiscardNan(kind) || kind == Op::Print) {
            return;
        }
        if (kind == Op::Store) {
            const bool isUnmasked = triton::Operands(m_module, use.op)[triton::Field::Mask] == ir::ValueId::None;
            const bool isUnconditional = triton::kindOf(m_module, parent) == Op::Function;
            m_fate = std::max(m_fate, isSure && isUnmasked && isUnconditional ? NanFate::Stored : NanFate::Unknown);
        } else if (kind == Op::Yield && triton::kindOf(m_module, parent) == Op::For) {
            reachNth(m_module.results(parent), use.operand);
            reachNth(m_module.arguments(m_module.body(parent)), use.operand + 1);
        } else if (m_module.results(use.op).empty() || kind == Op::For || kind == Op::While || kind == Op::Call ||
                   (triton::effectsOf(m_module, use.op) & (triton::WritesGlobal | triton::Opaque)) != 0) {
            m_fate = std::max(m_fate, NanFate::Unknown);
        } else {
            for (const ir::ValueId result : m_module.results(use.op)) {
                reach(result, isSure && keepsNan(kind));
            }
        }
    }

    const ir::Module& m_module;
    NanFate m_fate = NanFate::CanBeDiscarded;
    std::set<std::pair<ir::ValueId, bool>> m_seen;
    std::vector<std::pair<ir::ValueId, bool>> m_pending;
};

} // namespace

NanFate fateOfNan(const ir::Module& module, ir::OpId op) {
    if (triton::kindOf(module, op) == Op::Print) {
        return module.operands(op).size() == 1 ? NanFollower(module).follow(module.operand(op, 0)) : NanFate::Unknown;
    }
    // Of an op with several results, or a loop's arguments, it is not known which was recorded.
    const bool isOneValue = module.results(op).size() == 1 && !triton::isLoop(module, op);
    return isOneValue ? NanFollower(module).follow(module.results(op).front()) : NanFate::Unknown;
}

} // namespace kdbg::analysis
