#include "core/base/error.h"
#include "core/interpreter/ops/handlers.h"
#include "core/interpreter/ptx/instructions.h"
#include "core/interpreter/values/rearrange.h"
#include "core/ir/types.h"

#include <algorithm>

namespace kdbg::interpreter {
namespace {

constexpr std::int64_t kLargestPack = 64;

/// The PTX runs once for each `pack` neighbouring cells. Its `$N` are the results and then the operands, with narrow
/// cells side by side in 32 bits.
class InlineAsm {
public:
    explicit InlineAsm(const Site& site)
        : m_op(site.op), m_statements(ptx::readStatements(triton::stringOf(site.module, site.op, "asm_string"))),
          m_pack(ir::integerAttribute(site.module, site.op, "packed_element").value_or(1)),
          m_extent(site.extentOf(site.result())), m_operands(site.operands()), m_results(site.results()) {
        if (m_pack < 1 || m_pack > kLargestPack) {
            fail("it packs {} elements", m_pack);
        }
        for (const auto* values : {&m_results, &m_operands}) {
            std::ranges::transform(*values, std::back_inserter(m_elements),
                                   [&](auto it) { return site.elementOf(it); });
        }
        // A trial on zeros finds whatever cannot be run.
        compute(Tiles(m_operands.size()), {});
    }

    void operator()(Machine& machine) const {
        Tiles tiles = compute(machine.tilesOf(m_operands), machine.extent(m_extent));
        machine.assign(m_results, tiles);
    }

private:
    /// Calls `visit(name of a register, which result or operand, its first cell of a pack, how many)`.
    template <typename Visit>
    void forEachRegister(const Visit& visit) const {
        int number = 0;
        for (std::size_t value = 0; value < m_elements.size(); ++value) {
            const std::int64_t each = std::clamp<std::int64_t>(32 / tensor::bitsOf(m_elements[value]), 1, m_pack);
            for (std::int64_t first = 0; first < m_pack; first += each) {
                visit(fmt::format("${}", number++), value, first, std::min(each, m_pack - first));
            }
        }
    }

    Tiles compute(const Tiles& operands, const Extent& extent) const {
        // A tile with too few cells has a pack to each.
        const std::int64_t step = extent.cells % m_pack == 0 ? m_pack : 1;
        const Extent packs({static_cast<std::int64_t>(extent.cells) / step});
        const auto lane = [&](std::int64_t index) { return Part{packs, {step}, index % step}; };
        ptx::Registers registers(packs);
        forEachRegister([&](const std::string& name, std::size_t value, std::int64_t first, std::int64_t count) {
            ptx::Register pieces;
            for (std::int64_t index = first; index < first + count; ++index) {
                pieces.push_back({value < m_results.size()
                                      ? markedTile(markOf(Reason::Poison, m_op))
                                      : partOf(operands[value - m_results.size()], extent, lane(index)),
                                  m_elements[value]});
            }
            registers.write({name}, pieces);
        });
        for (const ptx::Statement& statement : m_statements) {
            execute(statement, registers);
        }
        Tiles results(m_results.size());
        forEachRegister([&](const std::string& name, std::size_t value, std::int64_t first, std::int64_t count) {
            if (value < results.size()) {
                const Tiles tiles = registers.read({name}, {m_elements[value], static_cast<std::size_t>(count)});
                for (std::int64_t index = first; index < std::min(first + count, step); ++index) {
                    place(results[value], extent, lane(index), tiles[index - first]);
                }
            }
        });
        return results;
    }

    ir::OpId m_op;
    std::vector<ptx::Statement> m_statements;
    std::int64_t m_pack;
    Extent m_extent;
    std::vector<ir::ValueId> m_operands;
    std::vector<ir::ValueId> m_results;
    /// Of the results, and then of the operands.
    std::vector<ElementType> m_elements;
};

} // namespace

Action inlineAsmAction(const Site& site) {
    return site.kind == triton::Op::InlineAsm ? InlineAsm(site) : Action();
}

} // namespace kdbg::interpreter
