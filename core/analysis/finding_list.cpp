#include "core/analysis/finding_list.h"

#include "core/analysis/launches/launch_names.h"
#include "core/base/error.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/ir/origins.h"
#include "core/ir/user_source.h"
#include "core/tensor/properties.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace kdbg::analysis {
namespace {

constexpr std::size_t kLongestKernelName = 90;

/// Fills in the parts of a place that follow from the others.
class PlaceCompleter {
public:
    explicit PlaceCompleter(const session::Session& session) : m_session(session) {}

    void complete(Finding& finding) {
        resolveNames(finding);
        if (finding.launch && !finding.kernel) {
            finding.kernel = m_session.launches.setupOf(*finding.launch).kernel;
        }
        try {
            if (finding.op && !(finding.source && finding.line)) {
                locateOp(finding);
            }
            if (finding.kernel && !finding.source && !finding.line) {
                finding.source = definitionOf(*finding.kernel);
            }
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): IR that cannot be read leaves the source unknown
        }
    }

private:
    /// Collectors and readers of logs know kernels and tensors only by name.
    void resolveNames(Finding& finding) const {
        const auto kernel = std::ranges::find(m_session.kernels, finding.subject, &session::Kernel::name);
        // A name that several variants share does not say which of them is meant.
        if (!finding.subject.empty() &&
            (finding.kernel || std::ranges::count(m_session.kernels, finding.subject, &session::Kernel::name) == 1)) {
            finding.kernel = finding.kernel.value_or(static_cast<KernelId>(kernel - m_session.kernels.begin()));
        } else if (!finding.subject.empty()) {
            finding.message = finding.subject + ": " + finding.message;
        }
        finding.subject.clear();
        if (const std::string_view name = propertyOf(finding.evidence, "tensor"); !name.empty() && !finding.tensor) {
            const auto failed = std::ranges::find_if(m_session.tensors, [&](const tensor::Tensor& tensor) {
                return tensor.name == name && hasFlag(tensor, tensor::kExpected);
            });
            if (failed != m_session.tensors.end()) {
                finding.tensor = static_cast<TensorId>(failed - m_session.tensors.begin());
            }
        }
    }

    /// Only the latest is kept: findings come grouped by document, and a listing can be large.
    const ir::Listing& listingOf(DocumentId document) {
        if (!m_listing || m_listed != document) {
            m_listing = ir::listingOf(m_session[document].content, m_session[document].stage);
            m_listed = document;
        }
        return *m_listing;
    }

    void locateOp(Finding& finding) {
        finding.document = finding.document ? finding.document : m_session.documentWith(finding.op->document);
        if (!finding.document) {
            return;
        }
        const ir::Listing& listing = listingOf(*finding.document);
        if (const ir::ItemId item = listing.find(*finding.op); item != ir::ItemId::None) {
            finding.line = finding.line.value_or(listing[item].line);
            finding.source = finding.source ? finding.source : ir::userSourceOf(listing.frames(item));
        }
    }

    std::optional<SourcePlace> definitionOf(KernelId kernel) {
        for (const ir::Stage stage : {ir::Stage::Ttir, ir::Stage::Ttgir}) {
            const std::optional<DocumentId> document = m_session.documentOf(kernel, stage);
            const ir::ModulePtr module = document ? listingOf(*document).module() : nullptr;
            for (const ir::OpId op : module ? module->allOps() : std::vector<ir::OpId>()) {
                if (module->isFunction(op) && module->symbol(op) == m_session[kernel].name) {
                    return ir::userSourceOf(module->frames(op));
                }
            }
        }
        return std::nullopt;
    }

    const session::Session& m_session;
    ir::ListingPtr m_listing;
    DocumentId m_listed{};
};

auto likenessOf(const session::Session& session, const Finding& finding) {
    // Files that are only IR may be edits of one kernel, each of which needs its own answer.
    const bool isCompiled = finding.kernel && session[*finding.kernel].binary;
    return std::tuple(finding.kind, finding.severity, finding.message, finding.source,
                      finding.kernel ? session[*finding.kernel].name : std::string(),
                      isCompiled ? std::nullopt : finding.document, finding.source ? std::nullopt : finding.line);
}

void join(Finding& group, const Finding& like) {
    group.count += like.count;
    if (like.gainNs) {
        group.gainNs = group.gainNs.value_or(0) + *like.gainNs;
    }
    for (const SourcePlace& place : like.related) {
        if (std::ranges::find(group.related, place) == group.related.end()) {
            group.related.push_back(place);
        }
    }
}

} // namespace

std::vector<Finding> arrangeFindings(const session::Session& session, std::vector<Finding> findings) {
    PlaceCompleter completer(session);
    std::vector<Finding> groups;
    std::map<decltype(likenessOf(session, {})), std::size_t> groupOf;
    for (Finding& finding : findings) {
        completer.complete(finding);
        if (const auto [group, isNew] = groupOf.try_emplace(likenessOf(session, finding), groups.size()); isNew) {
            groups.push_back(std::move(finding));
        } else {
            join(groups[group->second], finding);
        }
    }
    std::ranges::stable_sort(groups, [](const Finding& a, const Finding& b) {
        return std::tie(a.severity, b.gainNs) < std::tie(b.severity, a.gainNs);
    });
    return groups;
}

std::string wholeLineAt(const session::Session& session, const SourcePlace& place) {
    const auto file = session.sources.find(place.file);
    const Bytes text = file == session.sources.end() ? Bytes() : file->second->readAll();
    std::string_view rest = text.view();
    for (std::uint32_t line = 1; line < place.line && !rest.empty(); ++line) {
        takeLine(rest);
    }
    return std::string(takeLine(rest));
}

std::string sourceTextAt(const session::Session& session, const SourcePlace& place) {
    constexpr std::size_t kLongestLine = 160;
    return shortened(trim(wholeLineAt(session, place)), kLongestLine);
}

FindingPlaces::FindingPlaces(const session::Session& session)
    : m_session(session), m_variants(variantLabels(session)), m_order(session.launches) {}

std::string FindingPlaces::lead(const Finding& finding) const {
    if (finding.source) {
        return fmt::format("{}:{}", ir::baseName(finding.source->file), finding.source->line);
    }
    if (finding.document) {
        return lineOfIr(finding);
    }
    return finding.kernel ? shortened(m_session[*finding.kernel].name, kLongestKernelName) : "";
}

std::string FindingPlaces::details(const Finding& finding) const {
    std::vector<std::string> parts;
    if (finding.kernel && (finding.source || finding.document || !variant(finding).empty())) {
        parts.push_back(fmt::format("kernel {}{}", shortened(m_session[*finding.kernel].name, kLongestKernelName),
                                    variant(finding).empty() ? "" : fmt::format(" ({})", variant(finding))));
    }
    if (finding.source && finding.document) {
        parts.push_back(lineOfIr(finding));
    }
    if (const std::optional<std::size_t> number = launchNumber(finding)) {
        parts.push_back(fmt::format("launch {}", *number));
    }
    if (finding.program) {
        parts.push_back(fmt::format("program ({})", fmt::join(*finding.program, ", ")));
    }
    if (finding.iteration) {
        parts.push_back(fmt::format("iteration {}", *finding.iteration));
    }
    return fmt::to_string(fmt::join(parts, ", "));
}

std::string_view FindingPlaces::variant(const Finding& finding) const {
    return finding.kernel ? m_variants[indexOf(*finding.kernel)] : std::string_view();
}

std::optional<std::size_t> FindingPlaces::launchNumber(const Finding& finding) const {
    return finding.launch ? m_order.numberOf(*finding.launch) : std::nullopt;
}

std::string FindingPlaces::lineOfIr(const Finding& finding) const {
    return fmt::format("{}{}", ir::baseName(m_session[*finding.document].name),
                       finding.line ? fmt::format(":{}", *finding.line) : "");
}

} // namespace kdbg::analysis
