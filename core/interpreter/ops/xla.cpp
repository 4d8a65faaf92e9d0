// The ops that XLA's fusions have before they are lowered to Triton's own.

#include "core/base/ascii.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/interpreter/ops/windows.h"
#include "core/interpreter/values/integers.h"
#include "core/ir/mlir/own_text.h"
#include "core/ir/types.h"
#include "core/tensor/shape.h"

#include <algorithm>
#include <numeric>

namespace kdbg::interpreter {
namespace {

using triton::Field;
using triton::Op;

/// The results of an indexing map such as `(pid)[k] -> (pid * 16 + k, pid mod 8), domain: ...`, in postfix order.
class IndexingMap {
public:
    explicit IndexingMap(std::string_view text) : m_rest(text.substr(std::min(text.find('('), text.size()))) {
        for (next(); !m_token.empty() && m_token != ">"; next()) {
            if (isLetter(m_token.front())) {
                m_variables.push_back(m_token);
            }
        }
        next();
        do {
            next();
            readSum(0);
        } while (m_token == ",");
    }

    Tiles operator()(const Tiles& operands, ir::OpId op) const {
        Tiles stack;
        for (const auto [kind, number] : m_steps) {
            if (kind == Op::Constant) {
                stack.push_back(integerTile(number));
            } else if (kind == Op::Unknown) {
                stack.push_back(operands[number]);
            } else {
                const Tile right = std::move(stack.back());
                stack.pop_back();
                const Tile left = stack.back();
                const auto apply = [&](Op how, const Tile& a, const Tile& b) {
                    return combineIntegers(how, a, b, 64, {}, op);
                };
                // An affine `mod` is never negative.
                stack.back() = kind == Op::RemS
                                   ? apply(Op::SubI, left, apply(Op::MulI, apply(Op::FloorDivS, left, right), right))
                                   : apply(kind, left, right);
            }
        }
        return stack;
    }

    std::size_t variables() const { return m_variables.size(); }

private:
    static bool isLetter(char c) { return c == '_' || (lowerCase(c) >= 'a' && lowerCase(c) <= 'z'); }

    void next() {
        m_rest = trim(m_rest);
        const auto* const end =
            std::ranges::find_if(m_rest, [](char c) { return !isLetter(c) && (c < '0' || c > '9'); });
        m_token = m_rest.substr(0, std::max<std::size_t>(end - m_rest.begin(), 1));
        m_rest.remove_prefix(m_token.size());
    }

    void readSum(int depth) {
        for (readProduct(depth); m_token == "+" || m_token == "-";) {
            const Op kind = m_token == "+" ? Op::AddI : Op::SubI;
            next();
            readProduct(depth);
            m_steps.emplace_back(kind, 0);
        }
    }

    void readProduct(int depth) {
        static const std::map<std::string_view, Op> kinds{{"*", Op::MulI},
                                                          {"/", Op::FloorDivS},
                                                          {"floordiv", Op::FloorDivS},
                                                          {"ceildiv", Op::CeilDivS},
                                                          {"mod", Op::RemS}};
        for (readFactor(depth); kinds.contains(m_token);) {
            const Op kind = kinds.at(m_token);
            next();
            readFactor(depth);
            m_steps.emplace_back(kind, 0);
        }
    }

    void readFactor(int depth) {
        const std::string_view token = m_token;
        const auto variable = std::ranges::find(m_variables, token);
        const std::optional<std::int64_t> number = parseNumber<std::int64_t>(token);
        next();
        if (number || variable != m_variables.end()) {
            m_steps.emplace_back(number ? Op::Constant : Op::Unknown, number.value_or(variable - m_variables.begin()));
        } else if (token == "-" && depth < kDeepest) {
            m_steps.emplace_back(Op::Constant, 0);
            readFactor(depth + 1);
            m_steps.emplace_back(Op::SubI, 0);
        } else if (token == "(" && depth < kDeepest) {
            readSum(depth + 1);
            next();
        } else {
            fail("its indexing map cannot be read");
        }
    }

    static constexpr int kDeepest = 64;

    std::string_view m_rest;
    std::string_view m_token;
    std::vector<std::string_view> m_variables;
    /// Constant pushes the number, and Unknown the operand at that position.
    std::vector<std::pair<Op, std::int64_t>> m_steps;
};

Action applyIndexing(const Site& site) {
    const std::string_view text = site.module.text({site.module[site.op].name.end, site.module[site.op].text.end});
    const std::string_view spelled = trim(site.module.attribute(site.op, "indexing_map_attr").value_or(text));
    const std::string_view alias = spelled.substr(0, spelled.find_first_of("([ "));
    const std::string_view resolved = site.module.resolve(alias, site.module[site.op].text.begin);
    const IndexingMap map(resolved == alias ? spelled : resolved);
    if (map.variables() != site.operands().size()) {
        fail("its operands do not fit its indexing map");
    }
    return [map, op = site.op, operands = site.operands(), results = site.results()](Machine& machine) {
        Tiles tiles = map(machine.tilesOf(operands), op);
        machine.assign(results, tiles);
    };
}

/// Where a tile lies in a whole tensor. An offset of INT64_MIN is the next of the op's indices.
struct Tiling {
    Shape shape;
    /// From the axis with stride 1 outwards.
    Shape order;
    Shape offsets;
    Shape sizes;
    Shape steps;
};

Tiling tilingOf(const Site& site) {
    const auto integers = [&](std::string_view name) { return triton::integersOf(site.module, site.op, name); };
    if (site.kind == Op::ExtractStrided || site.kind == Op::InsertStrided) {
        const std::string side = site.kind == Op::ExtractStrided ? "src" : "dst";
        return {integers(side + "_shape"), integers(side + "_layout"), integers("static_offsets"),
                integers("static_sizes"), integers("static_strides")};
    }
    const triton::Type& whole = site.typeOf(site.operand(Field::Pointer));
    const std::size_t rank = whole.shape.size();
    Tiling tiling{whole.shape, Shape(rank), Shape(rank, INT64_MIN), integers("full_tile_shape"), integers("strides")};
    std::iota(tiling.order.rbegin(), tiling.order.rend(), 0);
    if (!whole.encoding.empty()) {
        tiling.order = ir::parseIntegers(whole.encoding).value_or(Shape());
    }
    if (const Shape literals = triton::literalsOf(site.module, site.op, "");
        !site.module.isGeneric(site.op) && literals.size() == 2 * rank) {
        tiling.sizes.assign(literals.begin(), literals.begin() + std::ssize(whole.shape));
        tiling.steps.assign(literals.begin() + std::ssize(whole.shape), literals.end());
    }
    return tiling;
}

Action transferTile(const Site& site, Access::Kind kind) {
    const Tiling tiling = tilingOf(site);
    const std::size_t rank = tiling.shape.size();
    const std::vector<ir::ValueId> indices = site.all(Field::Indices);
    Shape axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    if (rank > Window::kMostAxes || !tensor::checkedCellCount(tiling.shape) ||
        !std::ranges::is_permutation(tiling.order, axes) || tiling.offsets.size() != rank ||
        tiling.sizes.size() != rank || tiling.steps.size() != rank ||
        std::ranges::count(tiling.offsets, INT64_MIN) != std::ssize(indices) ||
        std::ranges::any_of(tiling.steps, [](std::int64_t step) { return step < 0 || step > INT32_MAX; })) {
        fail("its tiling cannot be read");
    }
    const ir::ValueId pointer = site.operand(Field::Pointer);
    const ElementType element = site.typeOf(pointer).element;
    if (tensor::bitsOf(element) > 1 && tensor::bitsOf(element) < 8) {
        fail("its elements share bytes");
    }
    const WindowTransfer transfer(site, kind, kind == Access::Kind::Load ? site.result() : site.operand(Field::Source),
                                  element, tiling.sizes);
    Shape strides(rank);
    std::int64_t stride = 1;
    for (const std::int64_t axis : tiling.order) {
        strides[axis] = std::exchange(stride, stride * tiling.shape[axis]);
    }
    return [=, width = transfer.bytes() / static_cast<std::int64_t>(transfer.extent().cells)](Machine& machine) {
        Window window{
            .origin = machine[pointer].origin, .checked = ~0U, .rank = rank, .base = numberOf(machine[pointer])};
        auto index = indices.begin();
        for (std::size_t axis = 0; axis < rank; ++axis) {
            const Number offset =
                tiling.offsets[axis] == INT64_MIN ? numberOf(machine[*index++]) : Number{tiling.offsets[axis]};
            const std::int64_t step = tiling.steps[axis];
            const std::int64_t left = triton::evaluate(Op::SubI, tiling.shape[axis], offset.value, 64);
            window.base =
                window.base + Number{triton::evaluate(Op::MulI, offset.value, strides[axis] * width, 64), offset.mark};
            window.strides[axis] = {triton::evaluate(Op::MulI, strides[axis], step, 64)};
            window.shape[axis] = {step == 0 ? tiling.sizes[axis] : triton::evaluate(Op::CeilDivS, left, step, 64),
                                  offset.mark};
        }
        transfer(machine, window);
    };
}

} // namespace

Action xlaAction(const Site& site) {
    switch (site.kind) {
    case Op::ApplyIndexing: return applyIndexing(site);
    case Op::ExtractTile:
    case Op::ExtractStrided: return transferTile(site, Access::Kind::Load);
    case Op::InsertTile:
    case Op::InsertStrided: return transferTile(site, Access::Kind::Store);
    default: return {};
    }
}

} // namespace kdbg::interpreter
