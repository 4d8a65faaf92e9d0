#include "core/import/prints.h"

#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/ir/module.h"
#include "core/tensor/prints/fold.h"
#include "core/tensor/properties.h"
#include "core/triton/print_sites.h"

#include <algorithm>
#include <functional>
#include <map>

namespace kdbg::importer {
namespace {

using tensor::PrintSite;

/// The print ops of a session's kernels, read when they are first wanted.
class SiteFinder {
public:
    explicit SiteFinder(const session::Session& session) : m_session(session) {}

    /// Lines that no launch claims may be any kernel's.
    std::span<const PrintSite> sitesOf(std::optional<LaunchId> launch) {
        const auto kernel = launch ? m_session.launches.setupOf(*launch).kernel : std::nullopt;
        const auto [entry, isNew] = m_sites.try_emplace(kernel);
        for (std::size_t at = 0; isNew && at < m_session.documents.size(); ++at) {
            const session::Document& document = m_session.documents[at];
            if ((!kernel || document.kernel == kernel) && isLastStage(document)) {
                addSites(document, entry->second);
            }
        }
        return entry->second;
    }

private:
    /// Only TTGIR has the layouts, so the earlier stages are a last resort.
    bool isLastStage(const session::Document& document) const {
        if (document.stage < ir::Stage::Mlir || document.stage > ir::Stage::Ttgir) {
            return false;
        }
        return std::ranges::none_of(m_session.documents, [&](const session::Document& other) {
            return other.kernel == document.kernel && other.stage > document.stage && other.stage <= ir::Stage::Ttgir;
        });
    }

    std::optional<std::uint32_t> threadsOf(std::optional<KernelId> kernel) const {
        if (!kernel) {
            return std::nullopt;
        }
        for (const timeline::Setup& setup : m_session.launches.setups()) {
            if (setup.kernel == kernel && setup.block && (*setup.block)[0] > 0) {
                return (*setup.block)[0];
            }
        }
        return std::nullopt;
    }

    std::string_view tritonVersionOf(std::optional<KernelId> kernel) const {
        const Properties& properties = kernel ? m_session[*kernel].properties : m_session.properties;
        const auto found = properties.find("triton_version");
        return found != properties.end() ? std::string_view(found->second) : std::string_view();
    }

    void addSites(const session::Document& document, std::vector<PrintSite>& sites) const {
        const Bytes text = document.content->readAll();
        if (text.view().find("tt.print") == std::string_view::npos) {
            return;
        }
        for (PrintSite& site :
             triton::findPrintSites(ir::Module(text), threadsOf(document.kernel), tritonVersionOf(document.kernel))) {
            site.kernel = document.kernel;
            sites.push_back(std::move(site));
        }
    }

    const session::Session& m_session;
    std::map<std::optional<KernelId>, std::vector<PrintSite>> m_sites;
};

/// A warp's 32 lines, a kilobyte, are the least that is left of a tile, and few tiles have more than 32,768 cells.
std::uint64_t mostMissingIn(const session::Session& session) {
    std::uint64_t cells = 1 << 23;
    for (const session::Output& output : session.outputs) {
        cells += 32 * std::min(output.text->size(), tensor::kMostMissingCells);
    }
    return std::min(cells, tensor::kMostMissingCells);
}

bool isPrint(const tensor::Tensor& tensor) {
    return tensor.origin.source == tensor::Source::Print;
}

/// Folding again moves tensors, so meanwhile a bookmark knows its own by what it is.
struct MarkedTensor {
    std::size_t bookmark = 0;
    tensor::Tensor tensor;
    std::optional<tensor::Shape> element;
};

std::vector<MarkedTensor> takeMarkedTensors(session::Session& session) {
    std::vector<MarkedTensor> marked;
    for (std::size_t number = 0; number < session.bookmarks.size(); ++number) {
        session::Bookmark& mark = session.bookmarks[number];
        if (mark.tensor && isPrint(session[*mark.tensor])) {
            marked.push_back({number, session[*mark.tensor], std::exchange(mark.element, std::nullopt)});
            mark.tensor.reset();
        } else if (mark.tensor) {
            const auto before = std::span(session.tensors).first(indexOf(*mark.tensor));
            mark.tensor = static_cast<TensorId>(std::ranges::count_if(before, std::not_fn(isPrint)));
        }
    }
    return marked;
}

void restore(session::Session& session, const MarkedTensor& marked) {
    const auto identityOf = [](const tensor::Tensor& one) {
        return std::tuple(std::string_view(one.name), one.origin.source, one.origin.launch, one.origin.program,
                          one.origin.iteration, propertyOf(one, tensor::kFile), propertyOf(one, tensor::kRank),
                          propertyOf(one, tensor::kRun));
    };
    if (const auto same = std::ranges::find(session.tensors, identityOf(marked.tensor), identityOf);
        same != session.tensors.end()) {
        session::Bookmark& mark = session.bookmarks[marked.bookmark];
        mark.tensor = static_cast<TensorId>(same - session.tensors.begin());
        mark.element = same->shape == marked.tensor.shape ? marked.element : std::nullopt;
    }
}

} // namespace

std::vector<OutputPart> splitByLaunch(const session::Output& output) {
    const Bytes text = output.text->readAll();
    std::vector<session::PrintSpan> spans = output.spans;
    std::ranges::stable_sort(spans, {}, &session::PrintSpan::begin);
    std::vector<OutputPart> parts;
    std::uint64_t done = 0;
    const auto addUpTo = [&](std::uint64_t end, std::optional<LaunchId> launch) {
        end = std::min<std::uint64_t>(end, text.size());
        if (end > done) {
            parts.push_back({launch, cleanText(text.slice(done, end - done))});
            done = end;
        }
    };
    for (const session::PrintSpan& span : spans) {
        addUpTo(span.begin, std::nullopt);
        addUpTo(span.end, span.launch);
    }
    addUpTo(text.size(), std::nullopt);
    return parts;
}

void foldNewPrints(session::Session& session, std::size_t firstOutput, const PrintOptions& options,
                   const Progress& progress) {
    SiteFinder finder(session);
    std::uint64_t mostMissing = mostMissingIn(session);
    for (const session::Output& output : std::span(session.outputs).subspan(firstOutput)) {
        std::map<std::optional<LaunchId>, std::vector<Bytes>> byLaunch;
        for (OutputPart& part : splitByLaunch(output)) {
            byLaunch[part.launch].push_back(std::move(part.text));
        }
        for (const auto& [launch, texts] : byLaunch) {
            tensor::PrintLog log;
            for (const Bytes& text : texts) {
                log.read(text.view(), progress);
            }
            const auto sites = log.labels().empty() ? std::span<const PrintSite>() : finder.sitesOf(launch);
            tensor::FoldedPrints folded = tensor::fold(log, {sites, options.as, options.repeat, mostMissing}, progress);
            for (tensor::Tensor& tensor : folded.tensors) {
                mostMissing -= std::min(mostMissing, tensor.missing);
                tensor.properties.emplace(tensor::kFile, output.name);
                if (launch) {
                    tensor.origin.launch = launch;
                    tensor.origin.kernel = session.launches.setupOf(*launch).kernel;
                }
                session.add(std::move(tensor));
            }
            for (Finding& warning : folded.warnings) {
                session.add(std::move(warning));
            }
        }
    }
}

void foldPrints(session::Session& session, const PrintOptions& options, const Progress& progress) {
    const std::vector<MarkedTensor> marked = takeMarkedTensors(session);
    std::erase_if(session.tensors, isPrint);
    std::erase_if(session.findings, [](const Finding& finding) { return finding.kind == FindingKind::DoubtfulPrints; });
    foldNewPrints(session, 0, options, progress);
    for (const MarkedTensor& mark : marked) {
        restore(session, mark);
    }
}

} // namespace kdbg::importer
