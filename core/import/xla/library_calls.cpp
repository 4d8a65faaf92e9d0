// The kernels of cuBLAS, cuDNN and NCCL are not named after their instruction, and one of them may serve many.

#include "core/import/xla/annotations.h"
#include "core/import/xla/dump.h"
#include "core/ir/origins.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace kdbg::importer::xla {
namespace {

using timeline::Launch;

class CallLinker {
public:
    CallLinker(const session::Session& session, const std::vector<Module>& modules, const std::set<KernelId>& kernels)
        : m_session(session), m_modules(modules), m_wanted(kernels), m_annotations(session) {}

    std::vector<Link> run() {
        std::set<std::tuple<ProcessId, KernelId, Annotation>> seen;
        std::set<std::pair<ProcessId, std::uint64_t>> nodes;
        std::map<std::pair<ProcessId, std::uint32_t>, std::vector<const Launch*>> graphs;
        for (const Launch& launch : m_session.launches.all()) {
            const std::optional<KernelId> kernel = m_session.launches.setupOf(launch).kernel;
            const ProcessId process = m_session.launches.trackOf(launch).process;
            if (!kernel || launch.has(timeline::AutotuneTrial)) {
                continue;
            }
            if (launch.graphNode != 0) {
                // One launch of each graph is enough.
                if (nodes.emplace(process, launch.graphNode).second) {
                    graphs[{process, launch.correlation}].push_back(&launch);
                }
            } else if (const Annotation said = m_wanted.contains(*kernel) ? m_annotations.of(launch) : Annotation();
                       !said.instruction.empty() && seen.emplace(process, *kernel, said).second) {
                linkAnnotated(launch, said);
            }
        }
        for (auto& [call, launches] : graphs) {
            std::ranges::stable_sort(launches, {}, &Launch::start);
            if (const Module* module = moduleOf(*launches.front(), m_annotations.of(*launches.front()))) {
                linkInOrder(*module, launches);
            }
        }
        std::vector<Link> links;
        links.reserve(m_links.size());
        for (auto& [kernel, link] : m_links) {
            links.push_back(std::move(link));
        }
        return links;
    }

    /// After run().
    const GraphNodeLinks& nodes() const { return m_nodes; }

private:
    KernelId kernelOf(const Launch& launch) const { return *m_session.launches.setupOf(launch).kernel; }

    const Module* moduleOf(const Launch& launch, const Annotation& said) const {
        return xla::moduleOf(m_modules, m_session[m_session.launches.trackOf(launch).process], said);
    }

    void linkAnnotated(const Launch& launch, const Annotation& said) {
        const Module* module = moduleOf(launch, said);
        if (const Instruction* instruction = module ? instructionNamed(*module, said.instruction) : nullptr) {
            add(kernelOf(launch), *module, *instruction, {});
        }
    }

    void noteNode(const Launch& launch, const Module& module, const Instruction& instruction) {
        m_nodes[{m_session.launches.trackOf(launch).process, launch.graphNode}] = {&module, &instruction};
    }

    /// In a graph, a library's kernels lie between those of the fusions before and after its call.
    void linkInOrder(const Module& module, const std::vector<const Launch*>& launches) {
        auto next = module.instructions.begin();
        std::vector<const Launch*> unnamed;
        const auto linkUpTo = [&](auto end) {
            std::vector<const Instruction*> calls;
            for (; next != end; ++next) {
                if (!next->kernels.front().grid && (*module.hlo)[next->item].opcode != "fusion") {
                    calls.push_back(&*next);
                }
            }
            for (std::size_t index = 0; index < unnamed.size() && (calls.size() == 1 || calls.size() == unnamed.size());
                 ++index) {
                const Instruction& call = *calls[calls.size() == 1 ? 0 : index];
                noteNode(*unnamed[index], module, call);
                add(kernelOf(*unnamed[index]), module, call,
                    "it ran in a CUDA graph, and was matched by its place among the other kernels");
            }
            unnamed.clear();
        };
        for (const Launch* launch : launches) {
            const auto isItsOwner = [&](const Instruction& instruction) {
                const std::string& name = m_session[kernelOf(*launch)].name;
                return instruction.reuses == name || std::ranges::count(instruction.kernels, name, &Thunk::name) > 0;
            };
            if (m_wanted.contains(kernelOf(*launch))) {
                unnamed.push_back(launch);
            } else if (const auto found = std::find_if(next, module.instructions.end(), isItsOwner);
                       found != module.instructions.end()) {
                linkUpTo(found);
                noteNode(*launch, module, *found);
                ++next;
            }
        }
        linkUpTo(module.instructions.end());
    }

    void add(KernelId kernel, const Module& module, const Instruction& instruction, std::string doubt) {
        const auto [entry, added] =
            m_links.try_emplace(kernel, Link{kernel, &module, &instruction, std::move(doubt), {}});
        Link& link = entry->second;
        const ir::HloModule& hlo = *module.hlo;
        const std::string_view name = hlo[instruction.item].name;
        if (added ||
            (link.module->number == module.number && (*link.module->hlo)[link.instruction->item].name == name)) {
            return;
        }
        const std::vector<ir::Frame> frames = hlo.listing().frames(instruction.item);
        std::string other = fmt::format("{} of {}{}", name, hlo.name(),
                                        frames.empty() ? "" : fmt::format(" ({})", ir::describe(frames.front())));
        if (std::ranges::find(link.others, other) == link.others.end()) {
            link.others.push_back(std::move(other));
        }
    }

    const session::Session& m_session;
    const std::vector<Module>& m_modules;
    const std::set<KernelId>& m_wanted;
    Annotations m_annotations;
    std::map<KernelId, Link> m_links;
    GraphNodeLinks m_nodes;
};

} // namespace

std::vector<Link> linkLibraryCalls(const session::Session& session, const std::vector<Module>& modules,
                                   const std::set<KernelId>& kernels) {
    return kernels.empty() ? std::vector<Link>() : CallLinker(session, modules, kernels).run();
}

const Module* moduleOf(const std::vector<Module>& modules, const session::Process& process, const Annotation& said) {
    const auto found = std::ranges::find_if(modules, [&](const Module& module) {
        return module.number == said.module && (!module.end || module.end->pid.value_or(process.pid) == process.pid);
    });
    return found == modules.end() ? nullptr : &*found;
}

const Instruction* instructionNamed(const Module& module, std::string_view name) {
    const auto found = std::ranges::find(module.instructions, name,
                                         [&](const Instruction& each) { return (*module.hlo)[each.item].name; });
    return found == module.instructions.end() ? nullptr : &*found;
}

GraphNodeLinks linkGraphNodes(const session::Session& session, const std::vector<Module>& modules) {
    std::set<std::string_view> named;
    for (const Module& module : modules) {
        for (const Instruction& instruction : module.instructions) {
            for (const Thunk& thunk : instruction.kernels) {
                named.insert(thunk.name);
            }
        }
    }
    std::set<KernelId> libraries;
    for (std::uint32_t id = 0; id < session.kernels.size(); ++id) {
        if (!named.contains(session.kernels[id].name)) {
            libraries.insert(KernelId{id});
        }
    }
    CallLinker linker(session, modules, libraries);
    linker.run();
    return linker.nodes();
}

} // namespace kdbg::importer::xla
