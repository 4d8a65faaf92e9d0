#include "core/import/iree/builds.h"

#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/import/iree/iree.h"
#include "core/import/tensor_formats.h"
#include "core/tensor/properties.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>

namespace kdbg::importer {
namespace {

constexpr std::size_t kMostWarnings = 6;
constexpr auto kPhases = std::to_array<std::string_view>(
    {"start", "input", "abi", "preprocessing", "global-optimization", "dispatch-creation", "flow", "stream",
     "executable-sources", "executable-configurations", "executable-targets", "hal", "vm", "end"});

/// Of `MODULE.N.PHASE.mlir`; past the end for any other name.
std::size_t phaseOf(std::string_view name) {
    const auto* phase = std::ranges::find_if(kPhases, [&](std::string_view known) {
        const std::string ending = fmt::format(".{}.mlir", known);
        const char digit = name.size() > ending.size() ? name[name.size() - ending.size() - 1] : ' ';
        return name.ends_with(ending) && digit >= '0' && digit <= '9';
    });
    return static_cast<std::size_t>(phase - kPhases.begin());
}

/// The compiler's order, with the executables' own files after the phases.
auto orderOf(const InputFile* file) {
    return std::tuple(phaseOf(file->name), !file->name.ends_with(".mlir"), file->name.starts_with("configured_"),
                      std::string_view(file->name));
}

bool isMachineCode(std::string_view name) {
    // XLA's start with `module_` too, and go on with a number.
    return name.starts_with("module_") && name.find_first_of("0123456789") != 7 &&
           (name.ends_with(".ll") || name.ends_with(".ptx"));
}

} // namespace

bool IreeBuild::isDump(const InputFile& file) {
    const std::string_view text = file.bytes.view();
    if (phaseOf(file.name) < kPhases.size()) {
        return looksLikeText(text);
    }
    if (file.name.ends_with(".mlir")) {
        return file.name.find("module_") != std::string_view::npos &&
               text.find("hal.executable ") != std::string_view::npos;
    }
    return isMachineCode(file.name) && (file.name.find("_dispatch_") != std::string_view::npos ||
                                        file.name.find("_linked") != std::string_view::npos);
}

IreeBuild::IreeBuild(std::span<InputFile* const> files, std::string flags, const Progress& progress)
    : m_flags(std::move(flags)) {
    std::vector<const InputFile*> sorted(files.begin(), files.end());
    std::ranges::sort(sorted, {}, orderOf);
    for (const InputFile* file : sorted) {
        try {
            if (const std::size_t phase = phaseOf(file->name); phase < kPhases.size()) {
                readPhase(*file, kPhases[phase], progress);
            } else if (isMachineCode(file->name)) {
                addCode(*file);
            } else if (m_phases.empty() && !file->name.ends_with("_benchmark.mlir")) {
                addExecutables(std::make_shared<ir::Module>(cleanText(file->bytes), progress),
                               file->name.starts_with("configured_") ? "executable-configurations"
                                                                     : "executable-sources");
            }
        } catch (const Error& error) {
            fail("{}: {}", file->path.string(), error.what());
        }
    }
}

void IreeBuild::readPhase(const InputFile& file, std::string_view phase, const Progress& progress) {
    const Bytes text = cleanText(file.bytes);
    m_name = file.name.substr(0, file.name.rfind('.', file.name.size() - phase.size() - 7));
    m_phases.push_back({file.name, ir::Stage::Mlir, std::nullopt, makeBlob(text)});
    if (phase == "flow" || phase == "executable-configurations" || phase == "executable-targets") {
        addExecutables(std::make_shared<ir::Module>(text, progress), phase);
    }
}

void IreeBuild::addExecutables(const ir::ModulePtr& module, std::string_view label) {
    std::optional<std::vector<ir::iree::Reduction>> reductions;
    for (const ir::iree::Executable& executable : ir::iree::executablesOf(*module)) {
        const BlobPtr text =
            makeBlob(m_phases.empty() ? module->bytes() : Bytes(ir::iree::excerptOf(*module, executable.op)));
        for (const auto& [entry, workgroups] : executable.entries) {
            Dispatch& dispatch = m_dispatches[entry];
            dispatch.documents.push_back(
                {fmt::format("{}.{}.mlir", executable.name, label), ir::Stage::Mlir, {}, text});
            dispatch.workgroups = workgroups ? workgroups : dispatch.workgroups;
            if (dispatch.module) {
                continue;
            }
            dispatch.module = module;
            m_entriesOfExecutable.emplace(executable.name, entry);
            if (!reductions) {
                reductions = ir::iree::reductionsOf(*module);
            }
            for (const ir::iree::Reduction& reduction : *reductions) {
                if (reduction.function == entry) {
                    dispatch.reductions.push_back(reduction);
                }
            }
        }
    }
}

void IreeBuild::addCode(const InputFile& file) {
    const bool isPtx = file.name.ends_with(".ptx");
    if (!isPtx && !file.name.ends_with(".optimized.ll")) {
        return;
    }
    const session::Document document{
        file.name, isPtx ? ir::Stage::Ptx : ir::Stage::Llvm, {}, makeBlob(cleanText(file.bytes))};
    // Executables that were linked into one have their code in one file.
    for (const auto& [executable, entry] : m_entriesOfExecutable) {
        if (file.name.find("_linked") != std::string_view::npos ||
            file.name.find(fmt::format("_{}_", executable)) != std::string_view::npos) {
            m_dispatches[entry].documents.push_back(document);
        }
    }
}

std::map<std::string, KernelId> IreeBuild::addTo(session::Session& session,
                                                 const std::multimap<std::string, KernelId>& known) const {
    const auto addDocuments = [&](KernelId kernel, const std::vector<session::Document>& documents) {
        for (session::Document document : documents) {
            document.kernel = kernel;
            session.add(std::move(document));
        }
    };
    std::map<std::string, KernelId> kernels;
    for (std::size_t warnings = 0; const auto& [name, dispatch] : m_dispatches) {
        const auto found = known.find(name);
        const KernelId id = kernels[name] = found != known.end() ? found->second : session.add(session::Kernel{name});
        Properties& properties = session.kernels[indexOf(id)].properties;
        if (!properties.emplace(kIreeDocument, dispatch.module->hash().hex()).second) {
            continue;
        }
        if (!m_flags.empty()) {
            properties[kIreeFlags] = m_flags;
        }
        if (dispatch.workgroups) {
            properties[kWorkgroups] = fmt::to_string(fmt::join(*dispatch.workgroups, "x"));
        }
        addDocuments(id, dispatch.documents);
        for (const ir::iree::Reduction& reduction : dispatch.reductions) {
            properties.emplace("reduction", describe(reduction));
            for (const std::string& warning : reduction.warnings) {
                Finding finding = makeFinding(FindingKind::Reduction, warning);
                finding.subject = name;
                finding.kernel = id;
                session.add(warnings++ < kMostWarnings
                                ? std::move(finding)
                                : makeFinding(FindingKind::Reduction,
                                              "More reductions have warnings; `kdbg dispatches` lists them."));
            }
        }
    }
    if (!m_phases.empty()) {
        const KernelId id = session.add(session::Kernel{m_name + " (all phases)", std::nullopt, {{kIreePhases, "1"}}});
        if (m_dispatches.empty()) {
            session.kernels.back().properties[kIreeDocument] = m_phases.back().content->hash().hex();
        }
        addDocuments(id, m_phases);
        std::vector<std::string> problems;
        for (tensor::Tensor& constant : readDenseConstants(m_phases.front().content->readAll(), false, problems)) {
            constant.origin.kernel = id;
            session.add(std::move(constant));
        }
    }
    return kernels;
}

void IreeBuild::explain(session::Session& session, LaunchId launch, std::span<const TensorId> traced) const {
    const std::string name = session[*session.launches.setupOf(launch).kernel].name;
    const auto dispatch = m_dispatches.find(name);
    if (dispatch == m_dispatches.end()) {
        return;
    }
    std::map<std::string, TensorId> byName;
    for (const TensorId id : traced) {
        byName.emplace(session[id].name, id);
    }
    for (const ir::iree::Reduction& reduction : dispatch->second.reductions) {
        const auto& places = reduction.inputAndOutput;
        if (const auto output = places ? byName.find(fmt::format("output{}", places->second)) : byName.end();
            output != byName.end()) {
            Properties& properties = session.tensors[indexOf(output->second)].properties;
            properties[std::string(tensor::kArgmaxOf)] = fmt::format("input{}", places->first);
            properties[std::string(tensor::kArgmaxAxis)] = std::to_string(reduction.axes.front());
        }
    }
    if (name.find("attention") != std::string_view::npos) {
        explainAttention(session, *dispatch->second.module, name, byName);
    }
}

} // namespace kdbg::importer
