#include "core/ir/hlo_matching.h"

#include "core/ir/types.h"

#include <algorithm>
#include <array>
#include <map>

namespace kdbg::ir {
namespace {

using Spelling = std::pair<std::string_view, std::string_view>;

/// Ops, without their dialect, and functions of libdevice. Integer arithmetic is left out: most of it is addressing.
constexpr auto kOpcodes = std::to_array<Spelling>({
    {"dot", "dot"},
    {"dot_general", "dot"},
    {"warp_group_dot", "dot"},
    {"tc_gen5_mma", "dot"},
    {"reduce", "reduce"},
    {"convert", "convert"},
    {"sitofp", "convert"},
    {"uitofp", "convert"},
    {"fptosi", "convert"},
    {"fptoui", "convert"},
    {"extf", "convert"},
    {"truncf", "convert"},
    {"fp_to_fp", "convert"},
    {"addf", "add"},
    {"subf", "subtract"},
    {"mulf", "multiply"},
    {"divf", "divide"},
    {"negf", "negate"},
    {"maximumf", "maximum"},
    {"maxnumf", "maximum"},
    {"minimumf", "minimum"},
    {"minnumf", "minimum"},
    {"absf", "abs"},
    {"fabs", "abs"},
    {"cmpf", "compare"},
    {"exp", "exponential"},
    {"expm1", "exponential-minus-one"},
    {"log", "log"},
    {"log1p", "log-plus-one"},
    {"tanh", "tanh"},
    {"sqrt", "sqrt"},
    {"rsqrt", "rsqrt"},
    {"pow", "power"},
    {"powf", "power"},
    {"erf", "erf"},
    {"sin", "sine"},
    {"cos", "cosine"},
    {"floor", "floor"},
    {"ceil", "ceil"},
});

constexpr auto kElementTypes = std::to_array<Spelling>({{"pred", "i1"},
                                                        {"f8e4m3fn", "f8E4M3FN"},
                                                        {"f8e5m2", "f8E5M2"},
                                                        {"f8e4m3fnuz", "f8E4M3FNUZ"},
                                                        {"f8e5m2fnuz", "f8E5M2FNUZ"}});

std::string_view lookUp(std::span<const Spelling> table, std::string_view key) {
    const auto found = std::ranges::find(table, key, &Spelling::first);
    return found == table.end() ? std::string_view() : found->second;
}

/// What an op and an instruction must agree in: the opcode and, for a conversion, its two element types.
using MatchKey = std::array<std::string, 3>;

std::string mlirTypeOf(std::string_view element) {
    if (element.starts_with('s') || element.starts_with('u')) {
        return 'i' + std::string(element.substr(1));
    }
    const std::string_view renamed = lookUp(kElementTypes, element);
    return std::string(renamed.empty() ? element : renamed);
}

MatchKey kindOf(const HloModule& hlo, ItemId item) {
    const HloInstruction instruction = hlo[item];
    const bool converts = instruction.opcode == "convert" && instruction.operands.size() == 1;
    const ItemId operand = converts ? hlo.find(instruction.operands[0], item) : ItemId::None;
    if (operand == ItemId::None) {
        return {std::string(instruction.opcode)};
    }
    return {"convert", mlirTypeOf(hlo[operand].elementType()), mlirTypeOf(instruction.elementType())};
}

std::string opcodeOf(const Module& module, OpId op) {
    const std::string_view name = module.name(op);
    std::string bare(name.substr(name.rfind('.') + 1));
    if (const std::string symbol = unescape(module.attribute(op, "symbol").value_or(""));
        bare == "extern_elementwise" && symbol.starts_with("__nv_")) {
        bare = symbol.substr(5);
        bare.resize(bare.size() - (lookUp(kOpcodes, bare).empty() && bare.ends_with('f') ? 1 : 0));
    }
    if (const std::string_view opcode = lookUp(kOpcodes, bare); !opcode.empty() || !name.starts_with("stablehlo.")) {
        return std::string(opcode);
    }
    std::ranges::replace(bare, '_', '-');
    return bare == "broadcast-in-dim" ? "broadcast" : bare;
}

MatchKey kindOf(const Module& module, OpId op) {
    MatchKey kind{opcodeOf(module, op)};
    if (kind[0] == "convert" && !module.results(op).empty()) {
        kind[1] = typeOf(module, module.operand(op, 0)).value_or(Type()).element;
        kind[2] = typeOf(module, module.results(op)[0]).value_or(Type()).element;
    }
    return kind;
}

class Matcher {
public:
    Matcher(const Listing& code, const HloModule& hlo, ItemId fusion)
        : m_code(code), m_hlo(hlo), m_fused(hlo.fusedInto(fusion)), m_matches(code.itemCount(), {fusion}) {
        for (const ItemId item : m_fused) {
            m_byKind[kindOf(hlo, item)].push_back(item);
            m_byName.emplace(hlo[item].name, item);
        }
    }

    std::vector<HloMatch> run() {
        if (m_code.module() && !m_fused.empty()) {
            for (const Function& function : m_code.functions()) {
                infer(function);
            }
            for (std::uint32_t item = 0; item < m_code.itemCount(); ++item) {
                followName(ItemId{item});
            }
        }
        return std::move(m_matches);
    }

private:
    void infer(const Function& function) {
        const Module& module = *m_code.module();
        std::map<MatchKey, std::vector<OpId>> ops;
        for (auto at = static_cast<std::uint32_t>(function.begin); ItemId{at} < function.end;) {
            const MatchKey kind = kindOf(module, OpId{at});
            if (m_byKind.contains(kind)) {
                ops[kind].push_back(OpId{at});
            }
            // The ops that combine a reduction's elements are part of it.
            at = kind[0] == "reduce" ? static_cast<std::uint32_t>(module[OpId{at}].end) : at + 1;
        }
        for (const auto& [kind, found] : ops) {
            const std::vector<ItemId>& instructions = m_byKind.at(kind);
            // Pipelining copies ops. An extra addition or maximum is more likely a part of a dot or a reduction.
            const bool copies = instructions.size() == 1 && kind[0] != "add" && kind[0] != "maximum" &&
                                kind[0] != "minimum" && kind[0] != "multiply" && kind[0] != "compare";
            for (std::size_t index = 0; index < found.size() && (copies || found.size() == instructions.size());
                 ++index) {
                const std::size_t begin = indexOf(found[index]);
                std::ranges::fill(std::span(m_matches).subspan(begin, indexOf(module[found[index]].end) - begin),
                                  HloMatch{instructions[copies ? 0 : index], HloBasis::Inferred});
            }
        }
    }

    void followName(ItemId item) {
        HloMatch& match = m_matches[indexOf(item)];
        for (const std::string& name : m_code.names(item)) {
            const auto named = m_byName.find(name);
            if (named != m_byName.end() && (named->second == match.instruction || !isRoot(named->second))) {
                match = {named->second, HloBasis::Named};
            }
        }
    }

    bool isRoot(ItemId item) const {
        return m_hlo.listing()[item].text.of(m_hlo.listing().text()).starts_with("ROOT ");
    }

    const Listing& m_code;
    const HloModule& m_hlo;
    std::vector<ItemId> m_fused;
    std::vector<HloMatch> m_matches;
    std::map<MatchKey, std::vector<ItemId>> m_byKind;
    std::map<std::string_view, ItemId> m_byName;
};

} // namespace

std::vector<HloMatch> matchToHlo(const Listing& code, const HloModule& hlo, ItemId fusion) {
    return Matcher(code, hlo, fusion).run();
}

} // namespace kdbg::ir
