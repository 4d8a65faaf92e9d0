// A dump holds no binaries, so a launched kernel cannot be joined to its instruction by a hash. Names repeat from one
// module to the next. XLA's NVTX ranges tell them apart; without those, the process, the time, the launch's size and
// the binary's other kernels do.

#include "core/base/finding_kinds.h"
#include "core/import/xla/annotations.h"
#include "core/import/xla/dump.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace kdbg::importer::xla {
namespace {

struct Candidate {
    const Module* module = nullptr;
    const Instruction* instruction = nullptr;
    const Thunk* thunk = nullptr;
};

/// An instruction that takes several kernels has `sort_6`, `sort_6__1` and so on; in some versions, `sort_6_1`.
std::string_view withoutRepeatNumber(std::string_view kernel) {
    std::string_view stem = kernel.substr(0, kernel.find_last_not_of("0123456789") + 1);
    const std::size_t underscores =
        stem.ends_with("__") ? 2 : static_cast<std::size_t>(stem.starts_with("sort") && stem.ends_with('_'));
    return underscores == 0 ? kernel : stem.substr(0, stem.size() - underscores);
}

class Linker {
public:
    Linker(session::Session& session, const std::vector<Module>& modules)
        : m_session(session), m_modules(modules), m_annotations(session) {
        for (const Module& module : modules) {
            for (const Instruction& instruction : module.instructions) {
                for (const Thunk& thunk : instruction.kernels) {
                    m_byName[thunk.name].push_back({&module, &instruction, &thunk});
                }
            }
        }
        for (const session::Kernel& kernel : session.kernels) {
            if (kernel.binary) {
                m_namesInBinary[*kernel.binary].insert(kernel.name);
            }
        }
    }

    std::vector<Link> run() {
        const std::vector<const timeline::Launch*> firsts = firstLaunches();
        std::map<std::string_view, std::vector<KernelId>> variants;
        for (const timeline::Launch* launch : firsts) {
            variants[m_session[kernelOf(*launch)].name].push_back(kernelOf(*launch));
        }
        std::vector<Link> links;
        std::set<KernelId> unnamed;
        for (const timeline::Launch* launch : firsts) {
            const std::string& name = m_session[kernelOf(*launch)].name;
            if (named(name).empty()) {
                unnamed.insert(kernelOf(*launch));
            } else if (std::optional<Link> link = choose(*launch, variants[name])) {
                links.push_back(std::move(*link));
            }
        }
        std::ranges::move(linkLibraryCalls(m_session, m_modules, unnamed), std::back_inserter(links));
        return links;
    }

private:
    KernelId kernelOf(const timeline::Launch& launch) const { return *m_session.launches.setupOf(launch).kernel; }

    /// `variants` are the launched kernels of its name, in the order of their first launches.
    std::optional<Link> choose(const timeline::Launch& launch, const std::vector<KernelId>& variants) {
        const KernelId kernel = kernelOf(launch);
        const std::vector<Candidate> candidates = candidatesFor(launch);
        if (candidates.empty()) {
            return std::nullopt;
        }
        const Candidate& last = candidates.back();
        if (last.module->end && m_session[kernel].binary) {
            m_taken.insert(last.thunk);
        }
        if (areAlike(candidates)) {
            return Link{kernel, last.module, last.instruction, {}, {}};
        }
        const std::string several = fmt::format("{} modules have a kernel of this name and size", candidates.size());
        if (last.module->end) {
            return Link{kernel,
                        last.module,
                        last.instruction,
                        several + "; this is the last that was compiled before its first launch",
                        {}};
        }
        if (candidates.size() == variants.size()) {
            const Candidate& inTurn = candidates[std::ranges::find(variants, kernel) - variants.begin()];
            return Link{kernel,
                        inTurn.module,
                        inTurn.instruction,
                        several + "; they were paired with the launched kernels in order",
                        {}};
        }
        m_session.warn(FindingKind::AmbiguousInput,
                       fmt::format("The launches of {} are joined to no HLO: {}.", m_session[kernel].name, several));
        return std::nullopt;
    }

    /// Of each kernel that has no IR yet, in the order of time.
    std::vector<const timeline::Launch*> firstLaunches() const {
        std::vector<const timeline::Launch*> firsts(m_session.kernels.size());
        for (const timeline::Launch& launch : m_session.launches.all()) {
            if (m_session.launches.setupOf(launch).kernel && !launch.has(timeline::AutotuneTrial)) {
                const timeline::Launch*& first = firsts[indexOf(kernelOf(launch))];
                first = first == nullptr || launch.start < first->start ? &launch : first;
            }
        }
        for (const session::Document& document : m_session.documents) {
            if (document.kernel && document.stage < ir::Stage::Sass) {
                firsts[indexOf(*document.kernel)] = nullptr;
            }
        }
        std::erase(firsts, nullptr);
        std::ranges::stable_sort(firsts, {}, &timeline::Launch::start);
        return firsts;
    }

    const std::vector<Candidate>& named(std::string_view kernel) const {
        static const std::vector<Candidate> kNone;
        auto found = m_byName.find(kernel);
        found = found == m_byName.end() ? m_byName.find(withoutRepeatNumber(kernel)) : found;
        return found == m_byName.end() ? kNone : found->second;
    }

    bool couldHaveRun(const Candidate& candidate, const timeline::Launch& launch) const {
        const timeline::Setup& setup = m_session.launches.setupOf(launch);
        const auto differs = [](const auto& a, const auto& b) { return a && b && *a != *b; };
        const std::optional<Written>& written = candidate.module->end;
        const std::optional pid = m_session[m_session.launches.trackOf(launch).process].pid;
        const bool whole = candidate.thunk->name == m_session[*setup.kernel].name;
        if (written && (written->time > launch.start || differs(written->pid, pid))) {
            return false;
        }
        return !whole || (!differs(candidate.thunk->grid, setup.grid) && !differs(candidate.thunk->block, setup.block));
    }

    bool hasWholeBinary(const Module& module, const session::Kernel& kernel) const {
        return !kernel.binary || std::ranges::all_of(m_namesInBinary.at(*kernel.binary), [&](std::string_view name) {
            return std::ranges::find(named(name), &module, &Candidate::module) != named(name).end();
        });
    }

    std::vector<Candidate> candidatesFor(const timeline::Launch& launch) const {
        const session::Kernel& kernel = m_session[kernelOf(launch)];
        std::vector<Candidate> candidates = named(kernel.name);
        std::erase_if(candidates, [&](const Candidate& candidate) { return !couldHaveRun(candidate, launch); });
        const auto prefer = [&](auto isBetter) {
            if (std::ranges::any_of(candidates, isBetter)) {
                std::erase_if(candidates, std::not_fn(isBetter));
            }
        };
        prefer([number = m_annotations.of(launch).module](const Candidate& candidate) {
            return candidate.module->number == number;
        });
        prefer([&](const Candidate& candidate) { return hasWholeBinary(*candidate.module, kernel); });
        // An instruction has one binary, and an earlier launch has shown which.
        prefer([&](const Candidate& candidate) { return !kernel.binary || !m_taken.contains(candidate.thunk); });
        return candidates;
    }

    /// Whether the choice between them makes no difference, as when several processes compile one function.
    static bool areAlike(const std::vector<Candidate>& candidates) {
        const auto textOf = [](const Candidate& one) { return one.module->hlo->excerpt(one.instruction->item); };
        const std::string first = candidates.size() > 1 ? textOf(candidates.front()) : "";
        return std::ranges::all_of(std::span(candidates).subspan(1),
                                   [&](const Candidate& other) { return textOf(other) == first; });
    }

    session::Session& m_session;
    const std::vector<Module>& m_modules;
    Annotations m_annotations;
    std::map<std::string_view, std::vector<Candidate>> m_byName;
    std::map<Hash, std::set<std::string_view>> m_namesInBinary;
    std::set<const Thunk*> m_taken;
};

} // namespace

std::vector<Link> linkLaunches(session::Session& session, const std::vector<Module>& modules) {
    return modules.empty() ? std::vector<Link>() : Linker(session, modules).run();
}

} // namespace kdbg::importer::xla
