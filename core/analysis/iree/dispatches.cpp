#include "core/analysis/iree/dispatches.h"

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/import/iree/iree.h"
#include "core/ir/listing.h"
#include "core/tensor/properties.h"

#include <algorithm>
#include <set>

namespace kdbg::analysis {
namespace {

std::optional<Dim3> workgroupsIn(const Properties& properties) {

    Dim3 counts{};
    std::string_view rest = propertyOf(properties, importer::kWorkgroups);
    for (std::uint32_t& count : counts) {
        const std::size_t end = std::min(rest.find('x'), rest.size());
        count = parseNumber<std::uint32_t>(rest.substr(0, end)).value_or(0);
        rest.remove_prefix(std::min(end + 1, rest.size()));
    }
    return counts[2] > 0 ? std::optional(counts) : std::nullopt;
}

class DispatchLister {
public:
    DispatchLister(const session::Session& session, const Progress& progress)
        : m_session(session), m_progress(progress) {
        for (const timeline::Launch& launch : session.launches.all()) {
            if (const timeline::Setup& setup = session.launches.setupOf(launch); setup.kernel) {
                Dispatch& seen = m_launched[*setup.kernel];
                ++seen.launches;
                seen.workgroups = setup.grid;
            }
        }
        for (const tensor::Tensor& tensor : session.tensors) {
            if (hasFlag(tensor, tensor::kTraced) && tensor.origin.kernel) {
                m_traced.insert(*tensor.origin.kernel);
            }
        }
    }

    void add(KernelId id, std::vector<Dispatch>& dispatches) {
        const session::Kernel& kernel = m_session[id];
        const bool isWhole = kernel.properties.contains(importer::kIreePhases);
        const auto named = kernel.properties.find(importer::kIreeDocument);
        std::optional<DocumentId> document = isWhole ? std::nullopt : m_session.documentOf(id, ir::Stage::Mlir);
        if (named != kernel.properties.end()) {
            document = m_session.documentWith(Hash::fromHex(named->second).value_or(Hash()));
        }
        std::vector<Dispatch> all = document ? functionsIn(*document) : std::vector<Dispatch>();
        if (!isWhole && (named != kernel.properties.end() || m_traced.contains(id))) {
            std::erase_if(all, [&](const Dispatch& one) { return one.name != kernel.name; });
            all.resize(1, {kernel.name});
            all[0].launches = m_launched[id].launches;
            all[0].workgroups = m_launched[id].workgroups ? m_launched[id].workgroups : workgroupsIn(kernel.properties);
        }
        for (Dispatch& dispatch : all) {
            dispatch.kernel = id;
            dispatches.push_back(std::move(dispatch));
        }
    }

private:
    const std::vector<Dispatch>& functionsIn(DocumentId document) {
        const auto [entry, isNew] = m_functions.try_emplace(document);
        std::vector<Dispatch>& functions = entry->second;
        const ir::ModulePtr module =
            isNew ? listingOf(m_session[document].content, ir::Stage::Mlir, m_progress)->module() : nullptr;
        if (!module) {
            return functions;
        }
        for (const ir::iree::Executable& executable : ir::iree::executablesOf(*module)) {
            for (const auto& [name, workgroups] : executable.entries) {
                functions.push_back({.name = name, .workgroups = workgroups, .document = document});
            }
        }
        for (const ir::iree::Reduction& reduction : ir::iree::reductionsOf(*module)) {
            auto function = std::ranges::find(functions, reduction.function, &Dispatch::name);
            if (function == functions.end()) {
                function = functions.insert(function, {.name = reduction.function, .document = document});
            }
            function->reductions.emplace_back(reduction, (*module)[reduction.op].line);
        }
        return functions;
    }

    const session::Session& m_session;
    const Progress& m_progress;
    std::map<KernelId, Dispatch> m_launched;
    std::set<KernelId> m_traced;
    std::map<DocumentId, std::vector<Dispatch>> m_functions;
};

} // namespace

std::vector<Dispatch> dispatchesOf(const session::Session& session, const session::Selector& selector,
                                   const Progress& progress) {
    const session::Scope scope(session, selector);
    DispatchLister lister(session, progress);
    std::vector<Dispatch> dispatches;
    for (std::uint32_t id = 0; id < session.kernels.size(); ++id) {
        if (scope.covers(KernelId{id})) {
            lister.add(KernelId{id}, dispatches);
        }
    }
    if (selector.function) {
        std::vector<std::string> names;
        std::ranges::transform(dispatches, std::back_inserter(names), &Dispatch::name);
        std::erase_if(dispatches, [&](const Dispatch& one) { return !matchesGlob(*selector.function, one.name); });
        if (dispatches.empty()) {
            throw Error(describeNoMatch("dispatch", *selector.function, std::move(names)));
        }
    }
    return dispatches;
}

} // namespace kdbg::analysis
