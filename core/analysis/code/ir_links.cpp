// The part of IrIndex that finds the lines which correspond to an op or to a source line.

#include "core/analysis/code/ir_documents.h"
#include "core/base/text.h"
#include "core/ir/text/tokens.h"

#include <algorithm>

namespace kdbg::analysis {
namespace {

using ir::Frame;
using ir::ItemId;
using ir::Listing;
using ir::Syntax;

bool isMachineCode(const Listing& listing) {
    return listing.syntax() == Syntax::Sass || listing.syntax() == Syntax::LineTable;
}

enum class Likeness { None, Line, Position, Exact };

/// Machine code's frames have no columns.
Likeness compare(const std::vector<Frame>& a, const std::vector<Frame>& b, bool columns) {
    const auto sameLine = [](const Frame& x, const Frame& y) {
        return x.line == y.line && ir::sameFile(x.file, y.file);
    };
    const auto sameColumn = [](const Frame& x, const Frame& y) { return x.column.value_or(0) == y.column.value_or(0); };
    // One stage may keep fewer callers than another, but the outermost is the kernel's own line in both.
    if (a.empty() || b.empty() || !sameLine(a.front(), b.front()) ||
        (a.size() > 1 && b.size() > 1 && !sameLine(a.back(), b.back()))) {
        return Likeness::None;
    }
    if (!columns || !sameColumn(a.front(), b.front())) {
        return Likeness::Line;
    }
    return std::ranges::equal(a, b, sameLine) && std::ranges::equal(a, b, sameColumn) ? Likeness::Exact
                                                                                      : Likeness::Position;
}

/// The item itself, or, for an op that has lost its location, the first of its users that has one.
ItemId lender(const Listing& listing, ItemId item) {
    const ir::Module* module = listing.module().get();
    if (module == nullptr || !listing.frames(item).empty() || !listing.names(item).empty()) {
        return item;
    }
    for (const ir::ValueId result : module->results(static_cast<ir::OpId>(item))) {
        for (const ir::Use& use : module->uses(result)) {
            if (!module->frames(use.op).empty()) {
                return static_cast<ItemId>(use.op);
            }
        }
    }
    return item;
}

/// Sorts them, and keeps one for each line: the known one, if there is one.
std::vector<Link> tidy(std::vector<Link> links) {
    std::ranges::sort(links, {}, [](const Link& link) { return std::tuple(link.line, !link.known, link.item); });
    links.erase(std::ranges::unique(links, {}, &Link::line).begin(), links.end());
    return links;
}

// One document's locations may be lines of the other.
std::vector<Link> byNaming(IrDocuments& documents, DocumentId from, ItemId item, DocumentId to) {
    const ir::ListingPtr source = documents.index.listing(from);
    const ir::ListingPtr target = documents.index.listing(to);
    std::vector<Link> links;
    for (const Frame& frame : source->frames(item)) {
        if (documents.documentNamed(frame.file, documents.document(to).kernel) == to &&
            frame.line <= target->lineCount()) {
            links.push_back({frame.line, target->itemAtLine(frame.line), true});
        }
    }
    for (const ItemId made :
         documents.index.origins(to).itemsOf(ir::baseName(documents.document(from).name), (*source)[item].line)) {
        links.push_back({(*target)[made].line, made, true});
    }
    return links;
}

// The cubin says which line of PTX each instruction came from, and holds that PTX, so the claim can be checked.
std::vector<Link> byLineTable(IrDocuments& documents, DocumentId from, ItemId item, DocumentId to) {
    const bool fromCode = isMachineCode(*documents.index.listing(from));
    const Listing& code = *documents.index.listing(fromCode ? from : to);
    const Listing& ptx = *documents.index.listing(fromCode ? to : from);
    const bool applies = code.syntax() == Syntax::Sass && ptx.syntax() == Syntax::Ptx &&
                         documents.document(from).kernel == documents.document(to).kernel;
    const ir::Cubin* cubin = applies ? documents.cubinBeside(from) : nullptr;
    if (cubin == nullptr) {
        return {};
    }
    const auto agrees = [&](std::uint32_t line) {
        std::string_view rest = cubin->ptx;
        std::string_view held;
        for (std::uint32_t number = 0; number < line && !rest.empty(); ++number) {
            held = takeLine(rest);
        }
        return ptx.itemAtLine(line) != ItemId::None &&
               ir::tokensOf(held, Syntax::Ptx) == ir::tokensOf(ptx.line(line), Syntax::Ptx);
    };
    const auto ptxLineOf = [&](ItemId instruction) {
        const ir::Function* function = code.functionOf(instruction);
        const ir::CubinFunction* table = cubin->find(function == nullptr ? "" : function->name);
        const ir::LineRow* row =
            table == nullptr ? nullptr : ir::rowAt(table->ptxLines, code.address(instruction).value_or(0));
        return row == nullptr ? 0 : row->line;
    };
    const std::uint32_t line = fromCode ? ptxLineOf(item) : ptx[item].line;
    if (!agrees(line)) {
        return {};
    }
    if (fromCode) {
        return {{line, ptx.itemAtLine(line), true}};
    }
    std::vector<Link> links;
    for (std::uint32_t instruction = 0; instruction < code.itemCount(); ++instruction) {
        if (ptxLineOf(ItemId{instruction}) == line) {
            links.push_back({code[ItemId{instruction}].line, ItemId{instruction}, true});
        }
    }
    return links;
}

// Between a listing of SASS and the rows of its cubin's line table.
std::vector<Link> byAddress(IrDocuments& documents, DocumentId from, ItemId item, DocumentId to) {
    const Listing& source = *documents.index.listing(from);
    const Listing& target = *documents.index.listing(to);
    const ir::Function* own = source.functionOf(item);
    if (!isMachineCode(source) || !isMachineCode(target) ||
        documents.document(from).kernel != documents.document(to).kernel || own == nullptr) {
        return {};
    }
    const auto extent = [](const Listing& listing, const ir::Function& function, ItemId at) {
        const ItemId next{static_cast<std::uint32_t>(at) + 1};
        return std::pair(*listing.address(at), next < function.end ? *listing.address(next) : UINT64_MAX);
    };
    const auto [begin, end] = extent(source, *own, item);
    std::vector<Link> links;
    for (const ir::Function& function : target.functions()) {
        for (auto at = static_cast<std::uint32_t>(function.begin);
             function.name == own->name && ItemId{at} < function.end; ++at) {
            if (const auto other = extent(target, function, ItemId{at}); other.first < end && begin < other.second) {
                links.push_back({target[ItemId{at}].line, ItemId{at}, true});
            }
        }
    }
    return links;
}

// Only the best likeness counts: a line's other expressions are a guess for when this one has left no trace.
std::vector<Link> byPosition(IrDocuments& documents, DocumentId from, ItemId item, DocumentId to) {
    const Listing& source = *documents.index.listing(from);
    const Listing& target = *documents.index.listing(to);
    const ItemId located = lender(source, item);
    const std::vector<Frame> frames = source.frames(located);
    if (frames.empty()) {
        return {};
    }
    const bool columns = !isMachineCode(source) && !isMachineCode(target);
    // A location that is a line of IR names one op, so it needs no column.
    const bool lineSuffices = documents.documentNamed(frames.front().file, documents.document(from).kernel).has_value();
    std::unordered_map<ir::StackId, Likeness> known;
    std::vector<Link> links;
    Likeness best = Likeness::Line;
    for (const ItemId candidate : documents.index.origins(to).itemsOf(frames.front().file, frames.front().line)) {
        const auto [entry, added] = known.try_emplace(target[candidate].stack);
        entry->second = added ? compare(frames, target.frames(candidate), columns) : entry->second;
        if (entry->second > best) {
            best = entry->second;
            links.clear();
        }
        if (entry->second == best) {
            links.push_back(
                {target[candidate].line, candidate, located == item && (best == Likeness::Exact || lineSuffices)});
        }
    }
    return links;
}

// XLA's ops carry the name of their HLO instruction, and often no position.
std::vector<Link> byHloName(IrDocuments& documents, DocumentId from, ItemId item, DocumentId to) {
    const Listing& source = *documents.index.listing(from);
    const Listing& target = *documents.index.listing(to);
    const std::vector<Frame> frames = source.frames(item);
    const bool hlo = source.syntax() == Syntax::Hlo || target.syntax() == Syntax::Hlo;
    if (!hlo && !frames.empty() && !frames.front().emitter) {
        return {};
    }
    std::vector<Link> links;
    for (const std::string& name : source.names(item)) {
        const auto found = documents.names(to).find(name);
        for (const ItemId other : found == documents.names(to).end() ? std::vector<ItemId>() : found->second) {
            // Many ops come from one instruction, so two that share a name need not be each other's.
            links.push_back({target[other].line, other, hlo});
        }
    }
    return links;
}

// XLA's ops have no positions, so the way from one stage to another leads through their HLO instruction.
std::vector<Link> byFusion(IrDocuments& documents, DocumentId from, ItemId item, DocumentId to, DocumentId fusion) {
    const Listing& target = *documents.index.listing(to);
    const ir::HloMatch own =
        from == fusion ? ir::HloMatch{item, ir::HloBasis::Named} : documents.hloMatches(from, fusion)[indexOf(item)];
    if (to == fusion) {
        return {{target[own.instruction].line, own.instruction, own.basis == ir::HloBasis::Named}};
    }
    const std::string_view name = documents.index.listing(from)->name(item);
    std::vector<Link> links;
    for (std::uint32_t at = 0; at < target.itemCount(); ++at) {
        const ir::HloMatch& match = documents.hloMatches(to, fusion)[at];
        if (match.instruction == own.instruction &&
            (match.basis != ir::HloBasis::Fusion || (target.module() && target.name(ItemId{at}) == name))) {
            links.push_back(
                {target[ItemId{at}].line, ItemId{at}, from == fusion && match.basis == ir::HloBasis::Named});
        }
    }
    return links;
}

/// Whether the way from the item to the frames beyond its own is certain.
bool knowsCallers(IrDocuments& documents, DocumentId id, ItemId item) {
    const std::optional<HloOrigin> hlo = documents.index.hloOrigin(id, item);
    return !hlo || hlo->basis == ir::HloBasis::Named;
}

} // namespace

std::vector<Link> IrIndex::counterparts(DocumentId from, ItemId item, DocumentId to) const {
    if (item == ItemId::None) {
        return {};
    }
    if (from == to) {
        return {{(*listing(from))[item].line, item, true}};
    }
    // From the surest evidence to the weakest.
    std::vector<Link> links = byAddress(*m_documents, from, item, to);
    links = links.empty() ? byLineTable(*m_documents, from, item, to) : links;
    links = links.empty() ? byNaming(*m_documents, from, item, to) : links;
    links = links.empty() ? byPosition(*m_documents, from, item, to) : links;
    if (const auto fusion = m_documents->fusionOf(from);
        links.empty() && fusion && fusion == m_documents->fusionOf(to)) {
        return byFusion(*m_documents, from, item, to, *fusion);
    }
    links = links.empty() ? byHloName(*m_documents, from, item, to) : links;
    if (!links.empty()) {
        return tidy(std::move(links));
    }
    // Where locations are lines of a third document, the way leads through it.
    for (const Frame& frame : listing(from)->frames(item)) {
        const auto between = m_documents->documentNamed(frame.file, m_documents->document(from).kernel);
        const ItemId step = between && between != to ? listing(*between)->itemAtLine(frame.line) : ItemId::None;
        if (step != ItemId::None) {
            return tidy(byPosition(*m_documents, *between, step, to));
        }
    }
    return {};
}

std::vector<Link> IrIndex::linesInSource(DocumentId from, ItemId item, std::string_view file) const {
    if (item == ItemId::None) {
        return {};
    }
    const ItemId located = lender(*listing(from), item);
    const std::vector<Frame> frames = fullStack(from, located);
    const bool exact = std::ranges::find(frames, file, &Frame::file) != frames.end();
    const std::size_t certain =
        knowsCallers(*m_documents, from, located) ? frames.size() : listing(from)->frames(located).size();
    std::vector<Link> links;
    for (const Frame& frame : frames) {
        const bool same = exact ? frame.file == file : ir::sameFile(frame.file, file);
        if (same && std::ranges::find(links, frame.line, &Link::line) == links.end()) {
            links.push_back(
                {frame.line, ItemId::None, located == item && std::cmp_less(&frame - frames.data(), certain)});
        }
    }
    return links;
}

std::vector<Link> IrIndex::producedBy(std::string_view file, std::uint32_t line, DocumentId in) const {
    const Listing& target = *listing(in);
    std::vector<Link> links;
    const bool fused = m_documents->fusionOf(in).has_value();
    for (const ItemId item : origins(in).itemsOf(file, line)) {
        const bool known =
            !fused || knowsCallers(*m_documents, in, item) ||
            std::ranges::any_of(target.frames(item), [&](const Frame& own) { return ir::sameFile(own.file, file); });
        links.push_back({target[item].line, item, known});
    }
    if (!links.empty() || fused) {
        return tidy(std::move(links));
    }
    // The line may reach the document only through HLO or through another stage's lines.
    std::unordered_map<ir::StackId, bool> reaches;
    for (std::uint32_t index = 0; index < target.itemCount(); ++index) {
        const ItemId item{index};
        const auto [entry, added] = reaches.try_emplace(target[item].stack);
        entry->second = added ? std::ranges::any_of(fullStack(in, item),
                                                    [&](const Frame& frame) {
                                                        return frame.line == line && ir::sameFile(frame.file, file);
                                                    })
                              : entry->second;
        if (entry->second) {
            links.push_back({target[item].line, item, true});
        }
    }
    return tidy(std::move(links));
}

} // namespace kdbg::analysis
