#include "core/explain/against/event_pairing.h"
#include "core/ir/compare/alignment.h"

#include <algorithm>
#include <cctype>

namespace kdbg::explain {
namespace {

/// Something that can have a counterpart.
struct PairedSite {
    /// None for an access, a call, a loop or a branch.
    ir::ValueId value = ir::ValueId::None;
    ir::OpId op = ir::OpId::None;
    /// What an edit leaves alone: whether it is a parameter, a loop's value or a plain one, and its kind of type.
    std::string sort;
    std::string name;
    std::string code;
};

/// `a = b + 1` becomes `_ = _ + 1`, but functions keep their names.
std::string withoutNames(std::string_view code) {
    const auto isInName = [](char letter) {
        return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_';
    };
    std::string shape;
    while (!code.empty()) {
        const auto length = static_cast<std::size_t>(std::ranges::find_if_not(code, isInName) - code.begin());
        const bool isName = length > 0 && std::isdigit(static_cast<unsigned char>(code[0])) == 0 &&
                            !code.substr(length).starts_with('(');
        shape += isName ? "_" : code.substr(0, std::max<std::size_t>(length, 1));
        code.remove_prefix(std::max<std::size_t>(length, 1));
    }
    return shape;
}

class SiteList {
public:
    explicit SiteList(const TracedKernel& kernel) : m_kernel(kernel), m_module(kernel.module()), m_calls(m_module) {
        for (const ir::OpId op : m_module.allOps()) {
            const bool isRun =
                m_kernel.kernel().slice().has(op) || m_kernel.kindOf(op) == triton::Op::ConditionalBranch;
            if (isRun && (m_module.isFunction(op) || triton::runsOncePerProgram(m_module, op))) {
                add(op);
            }
        }
    }

    std::vector<PairedSite> sites;

private:
    /// What a helper returns is a statement's result too.
    bool isReturned(ir::ValueId value) const {
        return m_kernel.variables().statementOf(m_module[value].op) && !m_module[value].isArgument() &&
               std::ranges::any_of(m_module.uses(value),
                                   [&](const ir::Use& use) { return m_kernel.kindOf(use.op) == triton::Op::Return; });
    }

    void add(ir::OpId op) {
        using enum triton::Op;
        const triton::Op kind = m_kernel.kindOf(op);
        const std::optional<SourcePlace>& place = m_kernel.variables().statementOf(op);
        const std::string code = place && kind != Function ? m_kernel.variables().codeAt(*place) : std::string();
        const unsigned effects = triton::rowOf(kind).effects;
        if (kind == Call && m_calls.calleeOf(op) != ir::OpId::None) {
            const std::string_view callee = m_module.symbol(m_calls.calleeOf(op));
            const std::string_view name = callee.substr(0, callee.find("__"));
            sites.push_back({ir::ValueId::None, op, "call", std::string(name.substr(name.rfind('.') + 1)), code});
        } else if (isBetween(kind, For, If) || kind == ConditionalBranch) {
            sites.push_back({ir::ValueId::None, op, isBetween(kind, For, While) ? "loop" : "branch", {}, code});
        } else if ((effects & (triton::ReadsGlobal | triton::WritesGlobal)) != 0) {
            sites.push_back(
                {ir::ValueId::None, op, (effects & triton::WritesGlobal) != 0 ? "store" : "load", tensorOf(op), code});
        }
        if (isBetween(kind, For, While) || op == m_kernel.code().function) {
            for (std::size_t region = 0; region < m_module.regions(op).size(); ++region) {
                addValues(m_module.arguments(m_module.body(op, region)), kind == Function ? "parameter" : "carried",
                          code);
            }
        }
        addValues(m_module.results(op), triton::isStructuredControl(kind) ? "result" : "value", code);
    }

    void addValues(std::span<const ir::ValueId> values, const std::string& sort, const std::string& code) {
        for (const ir::ValueId value : values) {
            const triton::Type& type = m_kernel.typeOf(value);
            const std::string& name = m_kernel.variables().nameOf(value);
            if (!name.empty() || isReturned(value)) {
                const char* const number = type.isInteger() ? " integer" : " float";
                sites.push_back(
                    {value, m_module[value].op, sort + (type.isAddress() ? " pointer" : number), name, code});
            }
        }
    }

    std::string tensorOf(ir::OpId op) const {
        const auto& accesses = m_kernel.code().accesses;
        const auto access = std::ranges::find(accesses, op, &triton::GlobalAccess::op);
        const std::span<const ir::ValueId> parameters = m_module.arguments(m_module.body(m_kernel.code().function));
        return access == accesses.end() || access->parameters.empty() || access->parameters[0] >= parameters.size()
                   ? std::string()
                   : m_kernel.variables().nameOf(parameters[access->parameters[0]]);
    }

    const TracedKernel& m_kernel;
    const ir::Module& m_module;
    triton::Calls m_calls;
};

/// Pairs two lists of sites in passes, each by a looser likeness than the last.
class SiteMatcher {
public:
    using Key = std::string (*)(const PairedSite&);
    static constexpr std::size_t kUnpaired = SIZE_MAX;

    SiteMatcher(std::span<const PairedSite> from, std::span<const PairedSite> to)
        : partners(from.size(), kUnpaired), m_from(from), m_to(to), m_isTaken(to.size()) {}

    /// Within each stretch between sites that are paired already. Where a statement has been split, its last part is
    /// the one that gives the same value, so the lists are read backwards.
    void pairInOrder(Key key) {
        std::size_t fromStart = 0;
        std::size_t toStart = 0;
        for (std::size_t at = 0; at <= m_from.size(); ++at) {
            const std::size_t toEnd = at == m_from.size() ? m_to.size() : m_anchors[at];
            if (at == m_from.size() || toEnd != kUnpaired) {
                const Unpaired left = unpaired(key, true, fromStart, at);
                const Unpaired right = unpaired(key, false, toStart, toEnd);
                for (const auto& [own, other] : ir::align(left.keys, right.keys)) {
                    m_anchors[left.places[own]] = pair(left.places[own], right.places[other]);
                }
                fromStart = at + 1;
                toStart = toEnd + 1;
            }
        }
    }

    /// Those that have moved, if they cannot be mistaken.
    void pairAnywhere(Key key) {
        const Unpaired left = unpaired(key, true, 0, m_from.size());
        const Unpaired right = unpaired(key, false, 0, m_to.size());
        for (const auto& [own, other] : ir::pairUp(left.keys, right.keys, true)) {
            pair(left.places[own], right.places[other]);
        }
    }

    std::vector<std::size_t> partners;

private:
    struct Unpaired {
        std::vector<std::uint64_t> keys;
        std::vector<std::size_t> places;
    };

    Unpaired unpaired(Key key, bool isFrom, std::size_t begin, std::size_t end) const {
        Unpaired list;
        for (std::size_t at = end; at-- > begin;) {
            if (isFrom ? partners[at] == kUnpaired : !m_isTaken[at]) {
                list.keys.push_back(std::hash<std::string>()(key((isFrom ? m_from : m_to)[at])));
                list.places.push_back(at);
            }
        }
        return list;
    }

    std::size_t pair(std::size_t own, std::size_t other) {
        m_isTaken[other] = true;
        return partners[own] = other;
    }

    std::span<const PairedSite> m_from;
    std::span<const PairedSite> m_to;
    std::vector<bool> m_isTaken;
    /// The partners that keep their order.
    std::vector<std::size_t> m_anchors = partners;
};

} // namespace

KernelPairing::KernelPairing(const TracedKernel& from, const TracedKernel& to)
    : m_values(from.module().valueCount(), ir::ValueId::None), m_ops(from.module().opCount(), ir::OpId::None) {
    const std::vector<PairedSite> own = SiteList(from).sites;
    const std::vector<PairedSite> other = SiteList(to).sites;
    const SiteMatcher::Key whole = [](const PairedSite& it) { return it.sort + '\n' + it.name + '\n' + it.code; };
    const SiteMatcher::Key name = [](const PairedSite& it) { return it.sort + '\n' + it.name; };
    SiteMatcher matcher(own, other);
    matcher.pairInOrder(whole);
    matcher.pairAnywhere(whole);
    matcher.pairInOrder(name);
    // A renamed variable has a statement of the same form. Without the source, only its name can pair it.
    matcher.pairInOrder(
        [](const PairedSite& it) { return it.sort + '\n' + (it.code.empty() ? it.name : withoutNames(it.code)); });
    matcher.pairAnywhere(name);

    for (std::size_t at = 0; at < own.size(); ++at) {
        if (matcher.partners[at] == SiteMatcher::kUnpaired) {
            continue;
        }
        const PairedSite& partner = other[matcher.partners[at]];
        if (own[at].value == ir::ValueId::None) {
            m_ops[indexOf(own[at].op)] = partner.op;
            continue;
        }
        m_values[indexOf(own[at].value)] = partner.value;
        if (from.typeOf(own[at].value).shape != to.typeOf(partner.value).shape &&
            withoutNames(own[at].code) == withoutNames(partner.code)) {
            m_hasSameTiles = false;
        }
    }
}

} // namespace kdbg::explain
