// Ties each launch to the HLO instruction that it runs, and through that to the Python lines that were traced.

#include "core/base/text.h"
#include "core/import/host/code_owners.h"
#include "core/import/xla/annotations.h"
#include "core/import/xla/dump.h"

#include <algorithm>
#include <ranges>

namespace kdbg::importer::xla {
namespace {

/// "bf16" becomes "bfloat16".
std::string torchTypeOf(std::string_view type) {
    using Spelling = std::pair<std::string_view, std::string_view>;
    for (const auto& [hlo, torch] : {Spelling{"pred", "bool"},
                                     {"bf", "bfloat"},
                                     {"f8", "float8_"},
                                     {"f4", "float4_"},
                                     {"f", "float"},
                                     {"s", "int"},
                                     {"u", "uint"},
                                     {"c", "complex"}}) {
        if (type.starts_with(hlo)) {
            return std::string(torch).append(type.substr(hlo.size()));
        }
    }
    return std::string(type);
}

/// Of "(s8[64,64], bf16[64])".
std::vector<session::Operand> tensorsIn(std::string_view text) {
    std::vector<session::Operand> tensors;
    for (std::size_t open = 0; (open = text.find('[')) != std::string_view::npos;) {
        const std::size_t close = std::min(text.find(']', open), text.size());
        const std::size_t type = text.find_last_of("( ", open) + 1;
        session::Operand tensor{session::OperandKind::Tensor, torchTypeOf(text.substr(type, open - type))};
        for (const auto size : std::views::split(text.substr(open + 1, close - open - 1), ',')) {
            const auto number = parseNumber<std::int64_t>({size.begin(), size.end()});
            tensor.kind = number ? tensor.kind : session::OperandKind::Unknown;
            tensor.shape.push_back(number.value_or(0));
        }
        tensors.push_back(tensor.kind == session::OperandKind::Tensor ? std::move(tensor) : session::Operand());
        text.remove_prefix(close);
    }
    return tensors;
}

bool computes(std::string_view opcode) {
    return opcode != "parameter" && opcode != "constant" && opcode != "bitcast" && opcode != "tuple" &&
           opcode != "fusion";
}

class SiteLinker {
public:
    SiteLinker(session::Session& session, const std::vector<Module>& modules, const std::vector<Link>& links)
        : m_session(session), m_modules(modules), m_annotations(session), m_nodes(linkGraphNodes(session, modules)) {
        if (session.host) {
            m_builder = session::HostWorkBuilder(*session.host);
        }
        for (const Link& link : links) {
            m_links.emplace(link.kernel, &link);
        }
    }

    void run() {
        session::assignSites(
            m_session.launches, [this](const timeline::Launch& launch) { return numberOf(launch); },
            [this](std::uint32_t number, const timeline::Setup& setup) {
                return number == 0 ? setup.site : m_sites[number - 1];
            });
        if (!m_sites.empty()) {
            m_session.host = m_builder.finish();
        }
    }

private:
    /// One more than the place of its site in m_sites, or 0.
    std::uint32_t numberOf(const timeline::Launch& launch) {
        const std::optional<KernelId> kernel = m_session.launches.setupOf(launch).kernel;
        const ProcessId process = m_session.launches.trackOf(launch).process;
        if (launch.has(timeline::AutotuneTrial)) {
            return 0;
        }
        const auto link = kernel ? m_links.find(*kernel) : m_links.end();
        const bool isCertain =
            link != m_links.end() && link->second->others.empty() && link->second->instruction->sharedWith.empty();
        InstructionRef known = launch.graphNode == 0 ? annotated(launch, process) : InstructionRef();
        if (const auto node = m_nodes.find({process, launch.graphNode}); node != m_nodes.end()) {
            known = node->second;
        }
        const bool isGuess = !known.instruction && !isCertain;
        if (!known.instruction && link != m_links.end()) {
            known = {link->second->module, link->second->instruction};
        }
        if (!known.instruction) {
            return 0;
        }
        const bool isFollowUp = followsUp(known.instruction, kernel);
        const auto [entry, isNew] = m_numbers.try_emplace({known.instruction, isGuess, isFollowUp},
                                                          static_cast<std::uint32_t>(m_sites.size() + 1));
        if (isNew) {
            session::Site site = siteOf(*known.module, known.instruction->item, isGuess);
            site.isFollowUp = isFollowUp;
            m_sites.push_back(m_builder.intern(site));
        }
        return entry->second;
    }

    /// An instruction is counted by the launches of the first kernel that it was seen to run.
    bool followsUp(const Instruction* instruction, std::optional<KernelId> kernel) {
        return m_firstKernels.try_emplace(instruction, kernel).first->second != kernel;
    }

    InstructionRef annotated(const timeline::Launch& launch, ProcessId process) {
        const Annotation said = m_annotations.of(launch);
        const auto [entry, isNew] = m_annotated.try_emplace({process, said});
        if (const Module* module = isNew ? moduleOf(m_modules, m_session[process], said) : nullptr) {
            entry->second = {module, instructionNamed(*module, said.instruction)};
        }
        return entry->second;
    }

    std::optional<session::StackId> stackOf(const ir::HloModule& hlo, ir::ItemId item) {
        std::optional<session::StackId> stack;
        for (const ir::Frame& frame : hlo.listing().frames(item) | std::views::reverse) {
            stack = m_owners.push(m_builder, stack, {frame.file, frame.line, frame.name});
        }
        return stack;
    }

    /// Where several instructions may have run the kernel, it gets the first one's shapes, and no line.
    session::Site siteOf(const Module& module, ir::ItemId item, bool isGuess) {
        const ir::HloModule& hlo = *module.hlo;
        const ir::HloInstruction instruction = hlo[item];
        const std::string signature = hlo.signatureOf(item);
        const std::size_t arrow = std::min(signature.find(" -> "), signature.size());
        session::HostOp op{session::HostOpKind::Hlo, std::string(instruction.name),
                           tensorsIn(signature.substr(0, arrow))};
        op.properties = {{"hlo_module", hlo.name()},
                         {"hlo_module_number", std::to_string(module.number)},
                         {"opcode", std::string(instruction.opcode)},
                         {"result", signature.substr(std::min(arrow + 4, signature.size()))}};
        if (isGuess) {
            op.inputs = instruction.opcode == "fusion" ? op.inputs : std::vector<session::Operand>();
            op.properties["doubt"] = "other instructions run the same kernel";
            return {.op = m_builder.intern(std::move(op))};
        }
        session::Site site{.op = m_builder.intern(std::move(op)), .stack = stackOf(hlo, item)};
        const bool hasOwnStack = site.stack.has_value();
        session::Fusion fusion;
        for (const ir::ItemId fused : hlo.fusedInto(item)) {
            if (const std::string_view opcode = hlo[fused].opcode; computes(opcode)) {
                fusion.push_back({std::string(opcode), stackOf(hlo, fused)});
                site.stack = hasOwnStack || !fusion.back().stack ? site.stack : fusion.back().stack;
            }
        }
        site.fusion = fusion.empty() ? std::nullopt : std::optional(m_builder.intern(fusion));
        // JAX names the ops of a gradient after the transposition that has made them.
        site.isBackward = instruction.text.find("/transpose(") != std::string_view::npos;
        return m_builder.located(site);
    }

    session::Session& m_session;
    const std::vector<Module>& m_modules;
    Annotations m_annotations;
    GraphNodeLinks m_nodes;
    std::map<KernelId, const Link*> m_links;
    std::map<std::pair<ProcessId, Annotation>, InstructionRef> m_annotated;
    std::map<const Instruction*, std::optional<KernelId>> m_firstKernels;
    std::map<std::tuple<const Instruction*, bool, bool>, std::uint32_t> m_numbers;
    std::vector<SiteId> m_sites;
    session::HostWorkBuilder m_builder;
    host::CodeOwners m_owners;
};

} // namespace

void giveLaunchesSites(session::Session& session, const std::vector<Module>& modules, const std::vector<Link>& links) {
    SiteLinker(session, modules, links).run();
}

} // namespace kdbg::importer::xla
