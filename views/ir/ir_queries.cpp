#include "views/ir/ir_queries.h"

#include "core/analysis/code/xla_kernels.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/ir/navigation.h"
#include "core/replay/edits.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace kdbg::views {
namespace {

using analysis::IrIndex;
using analysis::Link;
using ir::ItemId;
using ir::Stage;

/// A list is for reading; the marks in the panes have no limit.
constexpr std::size_t kLongestList = 2000;

void addEntry(std::vector<Entry>& entries, Entry entry) {
    if (entries.size() < kLongestList) {
        entries.push_back(std::move(entry));
    } else if (entries.size() == kLongestList) {
        entries.push_back({fmt::format("only the first {} are listed", formatCount(kLongestList))});
    }
}

std::string excerpt(const ir::Listing& listing, std::uint32_t line) {
    return shortened(trim(listing.line(line).substr(0, 1000)), 160);
}

/// How well an op stands for the line that made it: work before bookkeeping, and the loop before its prologue.
std::pair<int, bool> weightOf(const ir::Listing& listing, ItemId item) {
    const ir::Module* module = listing.module().get();
    if (!module) {
        return {};
    }
    const auto op = static_cast<ir::OpId>(item);
    int weight = module->regions(op).empty() ? 0 : 3;
    switch (triton::roleOf(*module, op)) {
    case triton::Role::Print: weight = 5; break;
    case triton::Role::Dot:
    case triton::Role::WarpGroupDot:
    case triton::Role::AsyncDot:
    case triton::Role::Mma: weight = 4; break;
    case triton::Role::Load:
    case triton::Role::Store:
    case triton::Role::AsyncCopy:
    case triton::Role::TmaLoad:
    case triton::Role::TmaStore: weight = 2; break;
    default: break;
    }
    return {weight, triton::loopAround(*module, op) != ir::OpId::None};
}

std::optional<Link> weightiest(const ir::Listing& listing, const std::vector<Link>& links) {
    // Of equals the last, which is the line's result and not a step towards it.
    const auto best = std::ranges::max_element(links, {}, [&](const Link& link) {
        return std::tuple(link.known, weightOf(listing, link.item), listing.module() ? link.line : ~link.line);
    });
    return best == links.end() ? std::nullopt : std::optional(*best);
}

/// The loop round the first dot or print, or else the first function.
ItemId startOf(const ir::Listing& listing) {
    for (std::uint32_t item = 0; listing.module() && item < std::min(listing.itemCount(), 20'000U); ++item) {
        if (const auto [weight, inLoop] = weightOf(listing, ItemId{item}); weight >= 4 && inLoop) {
            return static_cast<ItemId>((*listing.module())[ir::OpId{item}].parent);
        }
    }
    if (listing.itemCount() == 0) {
        return ItemId::None;
    }
    const bool hasFunction =
        !listing.functions().empty() && indexOf(listing.functions().front().begin) < listing.itemCount();
    return hasFunction ? listing.functions().front().begin : ItemId{0};
}

std::string namesOf(const ir::Listing& listing, std::span<const ItemId> items) {
    std::string text;
    for (const ir::NameCount& name : ir::countByName(listing, items)) {
        text += fmt::format("{}{} {}", text.empty() ? "" : ", ", name.count, name.name);
    }
    return shortened(text, 400);
}

std::vector<Entry> originsOf(const IrIndex& index, DocumentId document) {
    const ir::ListingPtr listing = index.listing(document);
    std::vector<Entry> files;
    for (const ir::Origin& origin : index.origins(document).origins()) {
        if (files.empty() || files.back().place.file != origin.file) {
            const std::size_t count = index.origins(document).itemsOf(origin.file, std::nullopt).size();
            files.push_back({std::string(ir::baseName(origin.file)),
                             fmt::format("{} of {}{}", formatCount(count, "op"), titleOf(listing->stage()),
                                         origin.emitter ? ", as an emitter" : ""),
                             {std::nullopt, origin.file}});
        }
        addEntry(files.back().children,
                 {fmt::format("line {}: {}", origin.line, formatCount(origin.items.size(), "op")),
                  namesOf(*listing, origin.items),
                  {std::nullopt, origin.file, origin.line}});
    }
    return files;
}

std::string inOneLine(const std::vector<analysis::ResourceLine>& lines) {
    std::string text;
    for (const analysis::ResourceLine& line : lines) {
        text += fmt::format("{}{}: {}", text.empty() ? "" : "  ·  ", line.label, printable(shortened(line.value, 200)));
    }
    return text;
}

bool isCode(Stage stage) {
    return stage < Stage::Metadata;
}

std::vector<Entry> producedBy(const IrIndex& index, KernelId kernel, const std::string& file, std::uint32_t line) {
    std::vector<DocumentId> documents = index.session().documentsOf(kernel);
    std::ranges::stable_sort(documents, {}, [&](DocumentId id) { return index.session()[id].stage; });
    std::vector<Entry> entries;
    for (const DocumentId document : documents) {
        if (!isCode(index.session()[document].stage)) {
            continue;
        }
        const ir::ListingPtr listing = index.listing(document);
        std::vector<ItemId> items;
        Entry entry;
        std::size_t guesses = 0;
        for (const Link& link : index.producedBy(file, line, document)) {
            items.push_back(link.item);
            guesses += link.known ? 0 : 1;
            addEntry(entry.children, {fmt::format("line {}", link.line),
                                      excerpt(*listing, link.line),
                                      {document, {}, link.line},
                                      std::nullopt,
                                      !link.known});
        }
        if (!items.empty()) {
            entry.text = fmt::format("{}: {}{}", titleOf(index.session()[document]), formatCount(items.size()),
                                     guesses ? fmt::format(" ({} guessed)", guesses) : "");
            entry.detail = namesOf(*listing, items);
            entry.place = entry.children.front().place;
            entries.push_back(std::move(entry));
        }
    }
    if (entries.empty()) {
        return {{fmt::format("{}:{} produced nothing here", ir::baseName(file), line)}};
    }
    entries.insert(entries.begin(),
                   {fmt::format("{}:{}", ir::baseName(file), line), "produced", {std::nullopt, file, line}});
    return entries;
}

std::vector<Entry> stackOf(const IrIndex& index, DocumentId document, ItemId item) {
    const ir::ListingPtr listing = index.listing(document);
    const std::uint32_t line = (*listing)[item].line;
    std::vector<Entry> stack{{std::string(listing->name(item)),
                              fmt::format("{} line {}", titleOf(index.session()[document]), line),
                              {document, {}, line}}};
    const std::optional<analysis::HloOrigin> hlo = index.hloOrigin(document, item);
    const std::vector<ir::Frame> frames = index.fullStack(document, item);
    const auto addFrames = [&](std::span<const ir::Frame> some) {
        for (const ir::Frame& frame : some) {
            addEntry(
                stack,
                {ir::describe(frame), frame.emitter ? "emitter" : frame.name, {std::nullopt, frame.file, frame.line}});
        }
    };
    const std::size_t own = hlo ? listing->frames(item).size() : frames.size();
    addFrames(std::span(frames).first(own));
    if (hlo) {
        stack.push_back({hlo->name,
                         std::string(analysis::describe(hlo->basis)),
                         {hlo->document, {}, (*index.listing(hlo->document))[hlo->item].line}});
        addFrames(std::span(frames).subspan(own));
    }
    for (std::string& name : frames.empty() && !hlo ? listing->names(item) : std::vector<std::string>()) {
        addEntry(stack, {std::move(name), "the name in its location"});
    }
    if (std::string note = analysis::whyNoEmitterChain(index, document, item); !note.empty()) {
        stack.push_back({"no emitter", std::move(note)});
    } else if (stack.size() == 1) {
        stack.push_back({"has no location"});
    }
    return stack;
}

/// `item` is None where the focus is a source line.
std::vector<Link> linksTo(const IrIndex& index, const Place& focus, ItemId item, const Place& text) {
    if (!focus.document) {
        return text.document ? index.producedBy(focus.file, focus.line, *text.document) : std::vector<Link>();
    }
    if (item == ItemId::None || text.sameText(focus)) {
        return {};
    }
    return text.document ? index.counterparts(*focus.document, item, *text.document)
                         : index.linesInSource(*focus.document, item, text.file);
}

PaneLinks linkPane(const IrIndex& index, const Place& focus, ItemId item, Place text) {
    std::vector<Link> links = linksTo(index, focus, item, text);
    if (links.empty() && !text.document && item != ItemId::None) {
        if (const std::vector<ir::Frame> frames = index.fullStack(*focus.document, item); !frames.empty()) {
            text.file = frames.front().file;
            links = linksTo(index, focus, item, text);
        }
    }
    PaneLinks pane{text, text.sameText(focus) ? focus.line : 0};
    pane.anchor = pane.current;
    if (!links.empty()) {
        pane.anchor = text.document ? weightiest(*index.listing(*text.document), links)->line : links.front().line;
    }
    for (const Link& link : links) {
        pane.marks.push_back({link.line, link.known});
    }
    std::ranges::sort(pane.marks, {}, [](const CodeMark& mark) { return std::pair(mark.line, !mark.known); });
    return pane;
}

std::optional<OpRef> opFor(const IrIndex& index, KernelId kernel, const Place& focus, ItemId item) {
    const std::optional<DocumentId> main = mainDocument(index.session(), kernel);
    if (!main) {
        return std::nullopt;
    }
    const ir::ListingPtr listing = index.listing(*main);
    const std::optional<Link> best = weightiest(*listing, linksTo(index, focus, item, {main}));
    if (best && best->known) {
        return listing->refOf(best->item);
    }
    return item == ItemId::None ? std::nullopt : std::optional(index.listing(*focus.document)->refOf(item));
}

} // namespace

std::string titleOf(Stage stage) {
    constexpr std::array kTitles{"HLO", "MLIR", "Frontend", "TTIR",     "TTGIR",    "LLVM",
                                 "PTX", "SASS", "Cubin",    "Metadata", "Pass log", "Text"};
    static_assert(kTitles.size() == indexOf(Stage::Other) + 1);
    return kTitles[indexOf(stage)];
}

std::string titleOf(const session::Document& document) {
    return replay::isEdit(document) ? document.name : titleOf(document.stage);
}

std::optional<DocumentId> mainDocument(const session::Session& session, KernelId kernel) {
    for (const Stage stage : {Stage::Ttgir, Stage::Ttir, Stage::Mlir, Stage::Frontend, Stage::Hlo, Stage::Llvm,
                              Stage::Ptx, Stage::Sass, Stage::Cubin, Stage::PassLog, Stage::Other, Stage::Metadata}) {
        if (const std::optional<DocumentId> document = session.documentOf(kernel, stage)) {
            return document;
        }
    }
    return std::nullopt;
}

std::map<ItemId, ir::Frame> inheritedOrigins(const IrIndex& index, DocumentId document) {
    const ir::ListingPtr listing = index.listing(document);
    std::map<ItemId, ir::Frame> origins;
    const bool isXla = index.session()[document].properties.contains("xla_module") && listing->module();
    for (std::uint32_t item = 0; isXla && item < listing->itemCount(); ++item) {
        const std::optional<analysis::HloOrigin> hlo = index.hloOrigin(document, ItemId{item});
        if (hlo && hlo->basis != ir::HloBasis::Fusion && !hlo->frames.empty() &&
            listing->frames(ItemId{item}).empty()) {
            origins.emplace(ItemId{item}, hlo->frames.front());
        }
    }
    return origins;
}

KernelOverview overviewOf(const IrIndex& index, KernelId kernel, const Progress& progress) {
    KernelOverview overview;
    overview.resources = inOneLine(analysis::describe(analysis::resourcesOf(index.session(), kernel)));
    if (const std::string fusion = inOneLine(analysis::describeFusion(index.session()[kernel])); !fusion.empty()) {
        overview.resources = fusion + '\n' + overview.resources;
    }
    const std::optional<DocumentId> main = mainDocument(index.session(), kernel);
    if (!main) {
        return overview;
    }
    const ir::ListingPtr listing = index.listing(*main, progress);
    overview.sourceFiles = index.sourceFiles(kernel);
    overview.origins = originsOf(index, *main);
    if (const ItemId start = startOf(*listing); start != ItemId::None) {
        overview.start = {main, {}, (*listing)[start].line};
    }
    if (!overview.sourceFiles.empty()) {
        const std::vector<const ir::Origin*> lines =
            index.origins(*main).find(overview.sourceFiles.front(), std::nullopt);
        overview.sourceStart = {std::nullopt, overview.sourceFiles.front(), lines.empty() ? 0 : lines.front()->line};
    }
    for (const DocumentId document : index.session().documentsOf(kernel)) {
        const Stage stage = index.session()[document].stage;
        if (isCode(stage)) {
            for (const ir::Problem& problem : index.listing(document, progress)->problems()) {
                addEntry(overview.problems,
                         {fmt::format("{} line {}", titleOf(index.session()[document]), problem.line),
                          problem.message,
                          {document, {}, problem.line}});
            }
        }
    }
    return overview;
}

Trace traceOf(const IrIndex& index, KernelId kernel, const Place& focus, const std::vector<Place>& panes) {
    Trace trace{focus};
    const ItemId item = focus.document ? index.listing(*focus.document)->itemAtLine(focus.line) : ItemId::None;
    for (const Place& pane : panes) {
        trace.panes.push_back(linkPane(index, focus, item, pane));
    }
    trace.op = opFor(index, kernel, focus, item);
    if (item != ItemId::None) {
        trace.stack = stackOf(index, *focus.document, item);
        if (const std::vector<ir::Frame> frames = index.fullStack(*focus.document, item); !frames.empty()) {
            trace.produced = producedBy(index, kernel, frames.front().file, frames.front().line);
        }
    } else if (!focus.document && focus.line != 0) {
        trace.produced = producedBy(index, kernel, focus.file, focus.line);
        if (const Place op = trace.op ? placeOf(index, kernel, *trace.op) : Place(); !op.isEmpty()) {
            trace.stack = stackOf(index, *op.document, index.listing(*op.document)->find(*trace.op));
        }
    }
    return trace;
}

Place placeOf(const IrIndex& index, KernelId kernel, const OpRef& op) {
    for (const DocumentId document : index.session().documentsOf(kernel)) {
        if (index.session()[document].content->hash() == op.document) {
            const ir::ListingPtr listing = index.listing(document);
            const ItemId item = listing->find(op);
            return item == ItemId::None ? Place() : Place{document, {}, (*listing)[item].line};
        }
    }
    return {};
}

std::vector<Entry> historyOf(const IrIndex& index, DocumentId log, const Place& op, const Progress& progress) {
    const ir::ListingPtr listing = index.listing(*op.document);
    const ItemId item = listing->itemAtLine(op.line);
    if (item == ItemId::None || !listing->module()) {
        return {};
    }
    const ir::PassLog& passes = index.passLog(log, progress);
    const std::optional<ir::OpHistory> history =
        op.document == log ? passes.history(item) : passes.history(*listing, item);
    if (!history) {
        return {{"is in no dump of the pass log"}};
    }
    const Place first{log, {}, history->first == ItemId::None ? 0 : passes.listing()[history->first].line};
    std::vector<Entry> entries;
    if (history->introducedBy) {
        entries.push_back({passes.passes()[*history->introducedBy].name, "introduced it", first, history->introducedBy,
                           history->guessed});
    } else {
        entries.push_back({"no pass", "it is in the earliest dump", first, std::nullopt, history->guessed});
    }
    for (const std::size_t pass : history->changedBy) {
        entries.push_back({passes.passes()[pass].name, "changed it", {log}, pass, history->guessed});
    }
    return entries;
}

std::vector<Entry> usesOf(const ir::Listing& listing, const Place& text, std::uint32_t offset) {
    const std::optional<ir::References> references = ir::referencesAt(listing, offset);
    if (!references) {
        return {{"Click a value, a register or an alias first."}};
    }
    std::vector<Entry> entries{
        {std::string(references->name.of(listing.text())), formatCount(references->uses.size(), "use")}};
    const auto add = [&](std::string_view what, ir::Range range) {
        const std::uint32_t line = listing.lineOf(range.begin);
        addEntry(entries,
                 {fmt::format("{} at line {}", what, line), excerpt(listing, line), {text.document, text.file, line}});
    };
    if (references->definition) {
        add("defined", *references->definition);
    }
    for (const ir::Range use : references->uses) {
        add("used", use);
    }
    return entries;
}

} // namespace kdbg::views
