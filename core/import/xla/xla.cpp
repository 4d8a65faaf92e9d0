#include "core/import/xla/xla.h"

#include "core/import/ir_sources.h"
#include "core/import/xla/dump.h"

#include <algorithm>

namespace kdbg::importer {
namespace {

using xla::Instruction;
using xla::Module;

/// Returns the instructions that have launches.
std::set<const Instruction*> describeLaunched(session::Session& session, const std::vector<Module>& modules) {
    std::set<const Instruction*> launched;
    const std::vector<xla::Link> links = xla::linkLaunches(session, modules);
    xla::giveLaunchesSites(session, modules, links);
    for (const xla::Link& link : links) {
        xla::describeKernel(session, link.kernel, *link.module, *link.instruction);
        Properties& properties = session.kernels[indexOf(link.kernel)].properties;
        if (!link.doubt.empty()) {
            properties[xla_property::kDoubt] = link.doubt;
        }
        for (const std::string& other : link.others) {
            std::string& list = properties[xla_property::kSharedWith];
            list.append(list.empty() ? "" : ", ").append(other);
        }
        launched.insert(link.instruction);
    }
    return launched;
}

void addModules(const Import& import, const std::vector<Module>& modules, bool keepsUnlaunched) {
    session::Session& session = import.session;
    xla::markAutotuning(session, modules);
    if (modules.empty()) {
        return;
    }
    xla::separateVariants(session, modules);
    const std::set<const Instruction*> launched = describeLaunched(session, modules);
    std::set<std::string> sources;
    for (const Module& module : modules) {
        for (const Instruction& instruction : module.instructions) {
            // A library's kernel stands for all the calls that launch it.
            const bool isOwnKernel = session.launches.size() == 0 || (*module.hlo)[instruction.item].opcode == "fusion";
            if (keepsUnlaunched && isOwnKernel && instruction.reuses.empty() && !launched.contains(&instruction)) {
                xla::describeKernel(session,
                                    session.add(session::Kernel{instruction.kernels.front().name, std::nullopt, {}}),
                                    module, instruction);
            }
        }
        std::ranges::move(module.hlo->listing().files(), std::inserter(sources, sources.end()));
    }
    // Only Triton's IR can name emitters, and only the versions that write these files.
    for (const session::Document& document : session.documents) {
        if (document.properties.contains("xla_module") && document.stage == ir::Stage::Frontend) {
            std::ranges::move(ir::listingOf(document.content, document.stage)->files(),
                              std::inserter(sources, sources.end()));
        }
    }
    addSources(import, sources);
}

} // namespace

void importXlaDumps(const Import& import) {
    std::vector<Module> modules = xla::readModules(import, {});
    // One file on its own is just that file.
    if (import.files.size() == 1 && import.files.front().named && import.session.launches.size() == 0) {
        modules.clear();
    }
    addModules(import, modules, true);
}

void importCapturedXlaDumps(const Import& import, const WhenWritten& whenWritten) {
    const std::vector<Module> modules = xla::readModules(import, whenWritten);
    addModules(import, modules, import.session.launches.size() == 0);
    for (const Module& module : modules) {
        import.session.add(session::Document{module.file->name,
                                             ir::Stage::Hlo,
                                             std::nullopt,
                                             makeBlob(module.hlo->listing().bytes()),
                                             {{"xla_module", module.hlo->name()}}});
    }
}

} // namespace kdbg::importer
