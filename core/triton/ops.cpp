#include "core/triton/ops.h"

#include "core/ir/types.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <unordered_map>

namespace kdbg::triton {
namespace {

/// Each dialect's prefix of today, and the one that it had before.
constexpr auto kFormerPrefixes =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"ttg.", "triton_gpu."},
                                                                  {"ttng.", "triton_nvidia_gpu."},
                                                                  {"ttig.", "triton_intel_gpu."},
                                                                  {"amdg.", "amdgpu."},
                                                                  {"nvg.", "nvgpu."}});

struct NameHash : std::hash<std::string_view> {
    using is_transparent = void; // NOLINT(readability-identifier-naming): the standard library names it
};
using NameIndex = std::unordered_map<std::string, Op, NameHash, std::equal_to<>>;

NameIndex indexNames() {
    NameIndex index;
    for (const OpRow& row : opTable()) {
        for (const auto word : std::views::split(row.names, ' ')) {
            const std::string name(word.begin(), word.end());
            index.emplace(name, row.kind);
            for (const auto& [current, former] : kFormerPrefixes) {
                if (name.starts_with(current)) {
                    index.emplace(std::string(former) + name.substr(current.size()), row.kind);
                }
            }
        }
    }
    return index;
}

bool mentionsAny(std::string_view text, std::initializer_list<std::string_view> words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

} // namespace

const OpRow& rowOf(Op kind) {
    return opTable()[indexOf(kind)];
}

Op kindOf(std::string_view name) {
    static const NameIndex index = indexNames();
    const auto found = index.find(name);
    return found != index.end() ? found->second : Op::Unknown;
}

Op kindOf(const ir::Module& module, ir::OpId op) {
    return op == ir::OpId::None ? Op::Unknown : kindOf(module.name(op));
}

Role roleOf(std::string_view name) {
    return rowOf(kindOf(name)).role;
}

Role roleOf(const ir::Module& module, ir::OpId op) {
    return rowOf(kindOf(module, op)).role;
}

std::string_view nameOf(Op kind) {
    const std::string_view names = rowOf(kind).names;
    return names.substr(0, names.find(' '));
}

std::string_view mnemonicOf(Op kind) {
    return nameOf(kind).substr(nameOf(kind).find('.') + 1);
}

bool holdsAny(const ir::Module& module, Op kind) {
    return std::ranges::any_of(module.allOps(), [&](ir::OpId op) { return kindOf(module, op) == kind; });
}

bool mentionsDialectOf(std::string_view text, Op kind) {
    return mentionsAny(text, {nameOf(kind).substr(0, nameOf(kind).find('.') + 1)});
}

bool mentionsFormerGpuDialect(std::string_view text) {
    return mentionsAny(text, {kFormerPrefixes.front().second});
}

unsigned effectsOf(const ir::Module& module, ir::OpId op) {
    const Op kind = kindOf(module, op);
    const bool isForeign = kind == Op::ExternElementwise || kind == Op::InlineAsm;
    if (isForeign && !ir::flagAttribute(module, op, "pure")) {
        return Opaque;
    }
    const bool isVolatile = kind == Op::Load && ir::flagAttribute(module, op, "isVolatile");
    return rowOf(kind).effects | (isVolatile ? Synchronises : NoEffect);
}

bool isPure(const ir::Module& module, ir::OpId op) {
    const auto hasNoEffect = [&](ir::OpId one) { return effectsOf(module, one) == NoEffect; };
    return hasNoEffect(op) && std::ranges::all_of(module.nestedOps(op), hasNoEffect);
}

bool seemsToOrderWork(const ir::Module& module, ir::OpId op) {
    if (module.name(op).ends_with("inline_asm")) {
        return mentionsAny(module.text(module[op].text),
                           {"mbarrier", "cp.async", "wgmma", "tcgen05", "bar.arrive", ".shared", "s_waitcnt"});
    }
    return mentionsAny(module.name(op), {"async", "barrier", "wait", "arrive", "producer_", "consumer_", "aref",
                                         "commit", "memref.", "predicate_stage", "cf.switch"});
}

bool isCopy(const ir::Module& module, ir::OpId op) {
    const Role role = roleOf(module, op);
    return role == Role::AsyncCopy || role == Role::TmaLoad || role == Role::TdmCopy;
}

bool waitsForAllDots(const ir::Module& module, ir::OpId op) {
    return kindOf(module, op) == Op::DotWait && ir::integerAttribute(module, op, "pendings") == 0;
}

std::string_view mathFunctionOf(const ir::Module& module, ir::OpId op) {
    const std::string_view name = module.name(op).substr(module.name(op).find('.') + 1);
    if (name == "powf" || name == "fpowi") {
        return "pow";
    }
    return name == "roundeven" ? "rint" : name;
}

} // namespace kdbg::triton
