#include "core/analysis/code/stalls.h"

#include "core/analysis/code/instruction_ops.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>

namespace kdbg::analysis {
namespace {

using session::StallCount;
using session::StallProfile;

void addTo(std::vector<StallReason>& reasons, const StallCount& count) {
    const auto known = std::ranges::find(reasons, count.reason, &StallReason::reason);
    (known != reasons.end() ? *known : reasons.emplace_back(count.reason)).samples += count.samples;
}

void sortByFrequency(std::vector<StallReason>& reasons) {
    std::ranges::stable_sort(reasons, std::greater(), &StallReason::samples);
}

/// Where the samples of one count may lie.
using Placer = std::function<std::vector<Link>(const StallCount&)>;

StallsByLine place(const StallProfile& profile, const Placer& linesOf) {
    StallsByLine result;
    std::map<std::uint32_t, LineStalls> byLine;
    for (const StallCount& count : profile.counts) {
        std::vector<Link> links = linesOf(count);
        if (std::ranges::any_of(links, &Link::known)) {
            std::erase_if(links, [](const Link& link) { return !link.known; });
        }
        links.erase(std::ranges::unique(links, {}, &Link::line).begin(), links.end());
        result.total += count.samples;
        result.unplaced += links.empty() ? count.samples : 0;
        for (const Link& link : links) {
            LineStalls& line = byLine.try_emplace(link.line, link.line).first->second;
            line.samples += count.samples;
            line.shared += links.size() > 1 || !link.known ? count.samples : 0;
            addTo(line.reasons, count);
        }
    }
    for (auto& [number, line] : byLine) {
        sortByFrequency(line.reasons);
        result.lines.push_back(std::move(line));
    }
    return result;
}

/// Finds instructions by address in a kernel's SASS, or in its cubin's line table.
class Instructions {
public:
    Instructions(const IrIndex& index, KernelId kernel, std::optional<DocumentId> document) : m_document(document) {
        if (!document) {
            return;
        }
        const ir::ListingPtr listing = index.listing(*document);
        m_rowsCoverRanges = listing->stage() == ir::Stage::Cubin;
        const std::vector<ir::Function>& functions = listing->functions();
        const auto function = std::ranges::find(functions, index.session()[kernel].name, &ir::Function::name);
        // Addresses start again in each function.
        if (function == functions.end() && functions.size() > 1) {
            return;
        }
        const bool isNamed = function != functions.end();
        const std::size_t end = isNamed ? indexOf(function->end) : listing->itemCount();
        for (std::size_t item = isNamed ? indexOf(function->begin) : 0; item < end; ++item) {
            if (const auto address = listing->address(static_cast<ir::ItemId>(item))) {
                m_items[*address] = static_cast<ir::ItemId>(item);
            }
        }
    }

    /// The document that knows where the kernel's instructions came from.
    static Instructions withLocations(const IrIndex& index, KernelId kernel) {
        const std::optional<DocumentId> sass = index.session().documentOf(kernel, ir::Stage::Sass);
        const bool isLocated = sass && !index.listing(*sass)->files().empty();
        return {index, kernel, isLocated ? sass : index.session().documentOf(kernel, ir::Stage::Cubin)};
    }

    DocumentId document() const { return *m_document; }
    bool isIn(DocumentId document) const { return m_document == document; }

    std::optional<ir::ItemId> at(std::uint64_t address) const {
        const auto after = m_items.upper_bound(address);
        if (after == m_items.begin() || (!m_rowsCoverRanges && std::prev(after)->first != address)) {
            return std::nullopt;
        }
        return std::prev(after)->second;
    }

private:
    std::optional<DocumentId> m_document;
    std::map<std::uint64_t, ir::ItemId> m_items;
    bool m_rowsCoverRanges = false;
};

/// For a count whose place is a line of IR, as USE_IR_LOC makes it: that IR and the op on the line.
std::optional<std::pair<DocumentId, ir::ItemId>> opNamedBy(const IrIndex& index, const StallProfile& profile,
                                                           const StallCount& count) {
    const std::optional<DocumentId> document = index.findSource(count.file, profile.kernel).document;
    const ir::ItemId item = document ? index.listing(*document)->itemAtLine(count.line) : ir::ItemId::None;
    return item == ir::ItemId::None ? std::nullopt : std::optional(std::pair(*document, item));
}

} // namespace

StallsByLine stallsInDocument(const IrIndex& index, const StallProfile& profile, DocumentId document) {
    const ir::ListingPtr listing = index.listing(document);
    const Instructions instructions = listing->stage() == ir::Stage::Sass
                                          ? Instructions(index, profile.kernel, document)
                                          : Instructions::withLocations(index, profile.kernel);
    const auto linesFor = [&](DocumentId from, ir::ItemId item) {
        return from == document ? std::vector{Link{(*listing)[item].line, item, true}}
                                : index.counterparts(from, item, document);
    };
    const std::optional<DocumentId> sass = index.session().documentOf(profile.kernel, ir::Stage::Sass);
    const std::optional<InstructionOps> ops = listing->module() && sass && instructions.isIn(*sass)
                                                  ? std::optional(InstructionOps(index.listing(*sass)))
                                                  : std::nullopt;
    return place(profile, [&](const StallCount& count) {
        if (count.address) {
            const std::optional<ir::ItemId> item = instructions.at(*count.address);
            std::vector<Link> links = item ? linesFor(instructions.document(), *item) : std::vector<Link>();
            if (item && ops && std::ranges::count(links, true, &Link::known) != 1) {
                const std::size_t before = links.size();
                ops->narrow(*item, *listing->module(), links);
                if (links.size() == 1 && before > 1) {
                    links.front().known = true;
                }
            }
            return links;
        }
        const auto op = opNamedBy(index, profile, count);
        return op ? linesFor(op->first, op->second) : index.producedBy(count.file, count.line, document);
    });
}

StallsByLine stallsInSource(const IrIndex& index, const StallProfile& profile, std::string_view file) {
    const Instructions instructions = Instructions::withLocations(index, profile.kernel);
    return place(profile, [&](const StallCount& count) {
        std::vector<Link> links;
        if (count.address) {
            if (const std::optional<ir::ItemId> item = instructions.at(*count.address)) {
                links = index.linesInSource(instructions.document(), *item, file);
            }
        } else if (count.file == file) {
            links.push_back({.line = count.line, .known = true});
        } else if (const auto op = opNamedBy(index, profile, count)) {
            links = index.linesInSource(op->first, op->second, file);
        }
        links.resize(std::min<std::size_t>(links.size(), 1));
        return links;
    });
}

std::vector<StallReason> stallReasons(const StallProfile& profile) {
    std::vector<StallReason> reasons;
    for (const StallCount& count : profile.counts) {
        addTo(reasons, count);
    }
    sortByFrequency(reasons);
    return reasons;
}

std::string describeReasons(const std::vector<StallReason>& reasons) {
    double total = 0;
    for (const StallReason& reason : reasons) {
        total += static_cast<double>(reason.samples);
    }
    std::string text;
    for (const StallReason& reason : std::span(reasons).first(std::min<std::size_t>(reasons.size(), 3))) {
        if (const double share = 100 * static_cast<double>(reason.samples) / total; share >= 5) {
            text += fmt::format("{}{:.0f}% {}", text.empty() ? "" : ", ", share, reason.reason);
        }
    }
    return text;
}

} // namespace kdbg::analysis
