#include "core/tensor/attention.h"

#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/import/iree/builds.h"
#include "core/tensor/properties.h"
#include "core/tensor/shape.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace kdbg::importer {
namespace {

/// Multiplications that an import spends on one launch's scores.
constexpr std::uint64_t kMostWork = 1 << 26;

enum Operand : std::size_t { Query, Key, Value, Scale, Mask, Output, OperandCount };

/// The order of an operand's axes that gives batch x rows x columns, judged by which operands share each loop.
tensor::Shape axesInOrder(const std::vector<std::vector<int>>& maps, Operand operand) {
    const auto rankOf = [&](std::int64_t axis) {
        const int loop = maps[operand][static_cast<std::size_t>(axis)];
        const auto has = [&](Operand one) { return std::ranges::count(maps[one], loop) > 0; };
        if (has(Output)) {
            // Batch, the queries, or the columns of V.
            const int ownRank = has(Query) ? 1 : 4;
            return std::pair(has(Key) ? 0 : ownRank, loop);
        }
        return std::pair(has(Value) ? 2 : 3, loop);
    };
    tensor::Shape axes(maps[operand].size());
    std::iota(axes.begin(), axes.end(), 0);
    std::ranges::sort(axes, {}, rankOf);
    return axes;
}

void addScores(session::Session& session, const tensor::Attention& attention) {
    const std::uint64_t rows =
        attention.key.shape.size() < 2 ? 0 : tensor::cellCount({*(attention.key.shape.end() - 2)});
    if (rows == 0 || tensor::cellCount(attention.query.shape) > kMostWork / rows) {
        return;
    }
    try {
        tensor::Tensor scores = attentionScores(attention);
        scores.origin = {tensor::Source::File, attention.query.origin.kernel, attention.query.origin.launch};
        scores.notes.emplace_back("kdbg computed these from the traced Q and K; the kernel never stores them.");
        scores.properties[std::string(tensor::kFile)] = propertyOf(attention.query, tensor::kFile);
        setFlag(scores, tensor::kDerived);
        if (std::ranges::is_sorted(attention.maskAxes) && attention.mask.type == tensor::ElementType::I1) {
            scores.properties[std::string(tensor::kMask)] = attention.mask.name;
        }
        session.add(std::move(scores));
    } catch (const Error& error) {
        session.warn(FindingKind::LeftOut,
                     fmt::format("The scores of an attention were not computed: {}.", error.what()));
    }
}

} // namespace

void explainAttention(session::Session& session, const ir::Module& module, std::string_view function,
                      const std::map<std::string, TensorId>& traced) {
    const std::vector<ir::OpId> ops = module.allOps();
    const auto op = std::ranges::find_if(ops, [&](ir::OpId one) {
        return module.name(one) == "iree_linalg_ext.attention" && module.functionOf(one) != ir::OpId::None &&
               module.symbol(module.functionOf(one)) == function;
    });
    const auto maps = op == ops.end() ? std::vector<std::vector<int>>() : ir::iree::indexingMaps(module, *op);
    if (maps.size() != OperandCount || module.results(*op).empty()) {
        return;
    }
    tensor::Attention attention{.scale = ir::iree::uniformValue(module, module.operand(*op, Scale))};
    const std::array<std::tuple<Operand, std::string_view, tensor::Tensor*>, 5> roles{
        {{Query, "query", &attention.query},
         {Key, "key", &attention.key},
         {Value, "value", &attention.value},
         {Mask, "mask", &attention.mask},
         {Output, "output", &attention.output}}};
    for (const auto& [operand, role, slot] : roles) {
        const auto place = operand == Output ? ir::iree::outputOf(module, module.results(*op)[0])
                                             : ir::iree::inputBehind(module, module.operand(*op, operand));
        const auto found =
            traced.find(fmt::format("{}{}", operand == Output ? "output" : "input", place.value_or(SIZE_MAX)));
        if (found == traced.end()) {
            continue;
        }
        tensor::Tensor& tensor = session.tensors[indexOf(found->second)];
        const tensor::Shape axes = axesInOrder(maps, operand);
        // One tensor may be both K and V, so each role has a key of its own.
        tensor.properties[fmt::format("{}{}", tensor::kAttentionRole, role)] = fmt::to_string(fmt::join(axes, ","));
        if (attention.scale) {
            tensor.properties[std::string(tensor::kAttentionScale)] = fmt::to_string(*attention.scale);
        }
        *slot = permuted(tensor, axes);
        attention.maskAxes = operand == Mask ? axes : attention.maskAxes;
    }
    if (attention.scale && attention.query.data && attention.key.data && attention.value.data &&
        attention.output.data) {
        addScores(session, attention);
    }
}

} // namespace kdbg::importer
