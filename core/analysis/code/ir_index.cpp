#include "core/analysis/code/ir_index.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/import/xla/xla.h"
#include "core/ir/cubin.h"
#include "core/ir/source_finder.h"
#include "core/ir/text/tokens.h"

#include <algorithm>
#include <mutex>
#include <unordered_map>

namespace kdbg::analysis {
namespace {

using ir::Frame;
using ir::ItemId;
using ir::Listing;
using ir::Stage;
using ir::Syntax;

/// A value that is made on first use. Unlike std::call_once, it can be tried again after any exception.
template <typename T>
class Cached {
public:
    template <typename Make>
    const T& get(Make make) {
        const std::scoped_lock lock(m_mutex);
        if (!m_value) {
            m_value = make();
        }
        return *m_value;
    }

private:
    std::mutex m_mutex;
    std::optional<T> m_value;
};

using ItemsByName = std::unordered_map<std::string, std::vector<ItemId>>;

struct Entry {
    Cached<ir::ListingPtr> listing;
    Cached<ir::OriginIndex> origins;
    Cached<std::unique_ptr<ir::PassLog>> passLog;
    Cached<std::optional<ir::Cubin>> cubin;
    Cached<ItemsByName> names;
    Cached<std::vector<ir::HloMatch>> hloMatches;
};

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

} // namespace

struct IrIndex::Data {
    Data(const IrIndex& owner, session::SessionPtr opened, std::vector<std::filesystem::path> roots)
        : index(owner), session(std::move(opened)), entries(session->documents.size()), finder(std::move(roots)) {
        for (std::uint32_t id = 0; id < entries.size(); ++id) {
            const session::Document& stored = document(DocumentId{id});
            if (stored.stage == Stage::Hlo) {
                hloDocuments.push_back(DocumentId{id});
            }
            if (stored.kernel && stored.stage == Stage::Hlo &&
                (*session)[*stored.kernel].properties.contains(importer::xla_property::kInstruction)) {
                fusions.try_emplace(*stored.kernel, DocumentId{id});
            }
            if (stored.kernel) {
                byName.try_emplace({*stored.kernel, ir::baseName(stored.name)}, DocumentId{id});
            }
        }
    }

    const session::Document& document(DocumentId id) const { return (*session)[id]; }
    const ir::Cubin* cubinBeside(DocumentId id);
    const ItemsByName& names(DocumentId id);
    std::optional<DocumentId> documentNamed(std::string_view file, std::optional<KernelId> kernel) const;
    std::vector<Link> byNaming(DocumentId from, ItemId item, DocumentId to) const;
    std::vector<Link> byLineTable(DocumentId from, ItemId item, DocumentId to);
    std::vector<Link> byAddress(DocumentId from, ItemId item, DocumentId to) const;
    std::vector<Link> byPosition(DocumentId from, ItemId item, DocumentId to) const;
    std::vector<Link> byHloName(DocumentId from, ItemId item, DocumentId to);
    /// The HLO of the one fusion that the document was made of, if its kernel has that.
    std::optional<DocumentId> fusionOf(DocumentId id) const;
    const std::vector<ir::HloMatch>& hloMatches(DocumentId id, DocumentId fusion);
    std::vector<Link> byFusion(DocumentId from, ItemId item, DocumentId to, DocumentId fusion);
    std::optional<HloOrigin> hloOriginByName(DocumentId id, ItemId item);
    /// Whether the way from the item to the frames beyond its own is certain.
    bool knowsCallers(DocumentId id, ItemId item) const;

    const IrIndex& index;
    session::SessionPtr session;
    std::vector<Entry> entries;
    std::vector<DocumentId> hloDocuments;
    std::map<KernelId, DocumentId> fusions;
    std::map<std::pair<KernelId, std::string_view>, DocumentId> byName;
    ir::SourceFinder finder;
};

const ir::Cubin* IrIndex::Data::cubinBeside(DocumentId id) {
    const auto kernel = document(id).kernel;
    const auto binary = kernel ? session->documentOf(*kernel, Stage::Cubin) : std::nullopt;
    if (!binary) {
        return nullptr;
    }
    const auto& cubin = entries[indexOf(*binary)].cubin.get([&]() -> std::optional<ir::Cubin> {
        try {
            return ir::readCubin(document(*binary).content->readAll().view());
        } catch (const Error&) {
            // The binary's own listing reports it.
            return std::nullopt;
        }
    });
    return cubin ? &*cubin : nullptr;
}

const ItemsByName& IrIndex::Data::names(DocumentId id) {
    return entries[indexOf(id)].names.get([&] {
        const ir::ListingPtr listing = index.listing(id);
        ItemsByName items;
        for (std::uint32_t item = 0; item < listing->itemCount(); ++item) {
            for (std::string& name : listing->names(ItemId{item})) {
                items[std::move(name)].push_back(ItemId{item});
            }
        }
        return items;
    });
}

std::optional<DocumentId> IrIndex::Data::documentNamed(std::string_view file, std::optional<KernelId> kernel) const {
    const auto found = kernel ? byName.find({*kernel, ir::baseName(file)}) : byName.end();
    return found == byName.end() ? std::nullopt : std::optional(found->second);
}

// One document's locations may be lines of the other.
std::vector<Link> IrIndex::Data::byNaming(DocumentId from, ItemId item, DocumentId to) const {
    const ir::ListingPtr source = index.listing(from);
    const ir::ListingPtr target = index.listing(to);
    std::vector<Link> links;
    for (const Frame& frame : source->frames(item)) {
        if (documentNamed(frame.file, document(to).kernel) == to && frame.line <= target->lineCount()) {
            links.push_back({frame.line, target->itemAtLine(frame.line), true});
        }
    }
    for (const ItemId made : index.origins(to).itemsOf(ir::baseName(document(from).name), (*source)[item].line)) {
        links.push_back({(*target)[made].line, made, true});
    }
    return links;
}

// The cubin says which line of PTX each instruction came from, and holds that PTX, so the claim can be checked.
std::vector<Link> IrIndex::Data::byLineTable(DocumentId from, ItemId item, DocumentId to) {
    const bool fromCode = isMachineCode(*index.listing(from));
    const Listing& code = *index.listing(fromCode ? from : to);
    const Listing& ptx = *index.listing(fromCode ? to : from);
    const bool applies =
        code.syntax() == Syntax::Sass && ptx.syntax() == Syntax::Ptx && document(from).kernel == document(to).kernel;
    const ir::Cubin* cubin = applies ? cubinBeside(from) : nullptr;
    if (cubin == nullptr) {
        return {};
    }
    const auto agrees = [&](std::uint32_t line) {
        std::string_view rest = cubin->ptx;
        std::string_view held;
        for (std::uint32_t number = 0; number < line; ++number) {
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
std::vector<Link> IrIndex::Data::byAddress(DocumentId from, ItemId item, DocumentId to) const {
    const Listing& source = *index.listing(from);
    const Listing& target = *index.listing(to);
    const ir::Function* own = source.functionOf(item);
    if (!isMachineCode(source) || !isMachineCode(target) || document(from).kernel != document(to).kernel ||
        own == nullptr) {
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
std::vector<Link> IrIndex::Data::byPosition(DocumentId from, ItemId item, DocumentId to) const {
    const Listing& source = *index.listing(from);
    const Listing& target = *index.listing(to);
    const ItemId located = lender(source, item);
    const std::vector<Frame> frames = source.frames(located);
    if (frames.empty()) {
        return {};
    }
    const bool columns = !isMachineCode(source) && !isMachineCode(target);
    // A location that is a line of IR names one op, so it needs no column.
    const bool lineSuffices = documentNamed(frames.front().file, document(from).kernel).has_value();
    std::unordered_map<ir::StackId, Likeness> known;
    std::vector<Link> links;
    Likeness best = Likeness::Line;
    for (const ItemId candidate : index.origins(to).itemsOf(frames.front().file, frames.front().line)) {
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
std::vector<Link> IrIndex::Data::byHloName(DocumentId from, ItemId item, DocumentId to) {
    const Listing& source = *index.listing(from);
    const Listing& target = *index.listing(to);
    const std::vector<Frame> frames = source.frames(item);
    const bool hlo = source.syntax() == Syntax::Hlo || target.syntax() == Syntax::Hlo;
    if (!hlo && !frames.empty() && !frames.front().emitter) {
        return {};
    }
    std::vector<Link> links;
    for (const std::string& name : source.names(item)) {
        const auto found = names(to).find(name);
        for (const ItemId other : found == names(to).end() ? std::vector<ItemId>() : found->second) {
            // Many ops come from one instruction, so two that share a name need not be each other's.
            links.push_back({target[other].line, other, hlo});
        }
    }
    return links;
}

std::optional<DocumentId> IrIndex::Data::fusionOf(DocumentId id) const {
    const auto found = document(id).kernel ? fusions.find(*document(id).kernel) : fusions.end();
    return found == fusions.end() || index.listing(found->second)->itemCount() == 0 ? std::nullopt
                                                                                    : std::optional(found->second);
}

const std::vector<ir::HloMatch>& IrIndex::Data::hloMatches(DocumentId id, DocumentId fusion) {
    return entries[indexOf(id)].hloMatches.get([&] {
        const ir::HloModule hlo(index.listing(fusion));
        return ir::matchToHlo(*index.listing(id), hlo, ItemId{hlo.listing().itemCount() - 1});
    });
}

// XLA's ops have no positions, so the way from one stage to another leads through their HLO instruction.
std::vector<Link> IrIndex::Data::byFusion(DocumentId from, ItemId item, DocumentId to, DocumentId fusion) {
    const Listing& target = *index.listing(to);
    const ir::HloMatch own =
        from == fusion ? ir::HloMatch{item, ir::HloBasis::Named} : hloMatches(from, fusion)[indexOf(item)];
    if (to == fusion) {
        return {{target[own.instruction].line, own.instruction, own.basis == ir::HloBasis::Named}};
    }
    const std::string_view name = index.listing(from)->name(item);
    std::vector<Link> links;
    for (std::uint32_t at = 0; at < target.itemCount(); ++at) {
        const ir::HloMatch& match = hloMatches(to, fusion)[at];
        if (match.instruction == own.instruction &&
            (match.basis != ir::HloBasis::Fusion || (target.module() && target.name(ItemId{at}) == name))) {
            links.push_back(
                {target[ItemId{at}].line, ItemId{at}, from == fusion && match.basis == ir::HloBasis::Named});
        }
    }
    return links;
}

bool IrIndex::Data::knowsCallers(DocumentId id, ItemId item) const {
    const std::optional<HloOrigin> hlo = index.hloOrigin(id, item);
    return !hlo || hlo->basis == ir::HloBasis::Named;
}

IrIndex::IrIndex(session::SessionPtr session, std::vector<std::filesystem::path> sourceRoots)
    : m_data(std::make_unique<Data>(*this, std::move(session), std::move(sourceRoots))) {}

IrIndex::~IrIndex() = default;

const session::Session& IrIndex::session() const {
    return *m_data->session;
}

ir::ListingPtr IrIndex::listing(DocumentId document, const Progress& progress) const {
    return m_data->entries[indexOf(document)].listing.get([&]() -> ir::ListingPtr {
        const session::Document& stored = m_data->document(document);
        try {
            if (const ir::Cubin* cubin = stored.stage == Stage::Sass ? m_data->cubinBeside(document) : nullptr) {
                return std::make_shared<const Listing>(stored.content->readAll(), stored.stage, progress, cubin);
            }
            return ir::listingOf(stored.content, stored.stage, progress);
        } catch (const Error& error) {
            fail("{}: {}", stored.name, error.what());
        }
    });
}

const ir::OriginIndex& IrIndex::origins(DocumentId document) const {
    return m_data->entries[indexOf(document)].origins.get([&] {
        if (!listing(document)->module() || !m_data->fusionOf(document)) {
            return ir::OriginIndex(*listing(document));
        }
        return ir::OriginIndex(*listing(document), [&](ItemId item) {
            const std::optional<HloOrigin> hlo = hloOrigin(document, item);
            return hlo && hlo->basis != ir::HloBasis::Fusion ? hlo->frames : std::vector<Frame>();
        });
    });
}

const ir::PassLog& IrIndex::passLog(DocumentId document, const Progress& progress) const {
    return *m_data->entries[indexOf(document)].passLog.get(
        [&] { return std::make_unique<ir::PassLog>(listing(document, progress), progress); });
}

std::vector<Link> IrIndex::counterparts(DocumentId from, ItemId item, DocumentId to) const {
    if (item == ItemId::None) {
        return {};
    }
    if (from == to) {
        return {{(*listing(from))[item].line, item, true}};
    }
    // From the surest evidence to the weakest.
    std::vector<Link> links = m_data->byAddress(from, item, to);
    links = links.empty() ? m_data->byLineTable(from, item, to) : links;
    links = links.empty() ? m_data->byNaming(from, item, to) : links;
    links = links.empty() ? m_data->byPosition(from, item, to) : links;
    if (const auto fusion = m_data->fusionOf(from); links.empty() && fusion && fusion == m_data->fusionOf(to)) {
        return m_data->byFusion(from, item, to, *fusion);
    }
    links = links.empty() ? m_data->byHloName(from, item, to) : links;
    if (!links.empty()) {
        return tidy(std::move(links));
    }
    // Where locations are lines of a third document, the way leads through it.
    for (const Frame& frame : listing(from)->frames(item)) {
        const auto between = m_data->documentNamed(frame.file, m_data->document(from).kernel);
        const ItemId step = between && between != to ? listing(*between)->itemAtLine(frame.line) : ItemId::None;
        if (step != ItemId::None) {
            return tidy(m_data->byPosition(*between, step, to));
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
        m_data->knowsCallers(from, located) ? frames.size() : listing(from)->frames(located).size();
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
    const bool fused = m_data->fusionOf(in).has_value();
    for (const ItemId item : origins(in).itemsOf(file, line)) {
        const bool known =
            !fused || m_data->knowsCallers(in, item) ||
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

std::vector<Frame> IrIndex::fullStack(DocumentId document, ItemId item) const {
    std::vector<Frame> frames;
    // Each step leads to an earlier stage, so this ends.
    while (item != ItemId::None) {
        const std::vector<Frame> own = listing(document)->frames(item);
        frames.insert(frames.end(), own.begin(), own.end());
        if (const auto hlo = hloOrigin(document, item)) {
            frames.insert(frames.end(), hlo->frames.begin(), hlo->frames.end());
        }
        const session::Document& stored = m_data->document(document);
        const auto next = own.empty() ? std::nullopt : m_data->documentNamed(own.front().file, stored.kernel);
        if (!next || m_data->document(*next).stage >= stored.stage) {
            break;
        }
        document = *next;
        item = listing(document)->itemAtLine(own.front().line);
    }
    return frames;
}

std::optional<HloOrigin> IrIndex::hloOrigin(DocumentId document, ItemId item) const {
    if (item == ItemId::None || m_data->document(document).stage == Stage::Hlo || m_data->hloDocuments.empty()) {
        return std::nullopt;
    }
    const std::optional<DocumentId> fusion = m_data->fusionOf(document);
    if (!fusion) {
        return m_data->hloOriginByName(document, item);
    }
    const Listing& hlo = *listing(*fusion);
    const auto [instruction, basis] = m_data->hloMatches(document, *fusion)[indexOf(item)];
    HloOrigin origin{*fusion, instruction, hlo.names(instruction).at(0), hlo.frames(instruction), basis};
    // A fusion may have no position of its own. Its root comes just before it.
    for (auto at = static_cast<std::uint32_t>(instruction);
         basis == ir::HloBasis::Fusion && origin.frames.empty() && at > 0; --at) {
        origin.frames = hlo.frames(ItemId{at - 1});
    }
    return origin;
}

// For loose files, where nothing says which fusion a document is of.
std::optional<HloOrigin> IrIndex::Data::hloOriginByName(DocumentId id, ItemId item) {
    const session::Document& own = document(id);
    const Listing& source = *index.listing(id);
    const std::vector<Frame> frames = source.frames(item);
    // A name round a position is a variable's.
    if (!frames.empty() && !frames.front().emitter) {
        return std::nullopt;
    }
    const auto moduleOf = [](const session::Document& stored) {
        const auto found = stored.properties.find("xla_module");
        return found == stored.properties.end() ? std::string_view() : std::string_view(found->second);
    };
    std::optional<HloOrigin> best;
    int bestScore = -1;
    for (const std::string& name : source.names(item)) {
        for (const DocumentId other : hloDocuments) {
            const session::Document& hlo = document(other);
            const bool related = moduleOf(own).empty() || moduleOf(hlo).empty() || moduleOf(own) == moduleOf(hlo);
            const auto found = related ? names(other).find(name) : ItemsByName::const_iterator();
            if (!related || found == names(other).end()) {
                continue;
            }
            // A fusion's own dump may lack the tables of frames, and passes reuse names: the last module is the one.
            const ItemId named = found->second.front();
            HloOrigin origin{other, named, name, index.listing(other)->frames(named), ir::HloBasis::Named};
            // All ops of a fusion bear the name of its root.
            if ((*index.listing(other))[named].text.of(index.listing(other)->text()).starts_with("ROOT ")) {
                origin.basis = ir::HloBasis::Fusion;
            }
            const int score = (origin.frames.empty() ? 0 : 4) + (hlo.kernel == own.kernel ? 2 : 0) +
                              (hlo.name.find("after_optimizations") != std::string::npos ? 1 : 0);
            if (score > bestScore) {
                best = std::move(origin);
                bestScore = score;
            }
        }
    }
    return best;
}

std::vector<std::string> IrIndex::sourceFiles(KernelId kernel) const {
    std::vector<std::string> files;
    const auto add = [&](const std::string& file) {
        const bool listed =
            std::ranges::any_of(files, [&](const std::string& other) { return ir::sameFile(file, other); });
        if (!listed && !m_data->documentNamed(file, kernel)) {
            files.push_back(file);
        }
    };
    std::vector<DocumentId> documents = session().documentsOf(kernel);
    std::ranges::stable_sort(documents, {}, [&](DocumentId id) { return m_data->document(id).stage; });
    // Later stages name no file that the first with locations does not.
    for (const DocumentId id : documents) {
        const Listing& text = *listing(id);
        for (std::uint32_t index = 0; index < text.itemCount() && files.empty(); ++index) {
            if (const std::vector<Frame> frames = fullStack(id, ItemId{index}); !frames.empty()) {
                // HLO's stacks start where the program does; Triton's, at the kernel.
                add((text.syntax() == Syntax::Hlo ? frames.front() : frames.back()).file);
            }
        }
        std::ranges::for_each(text.files(), add);
        if (!files.empty() && text.syntax() != Syntax::Hlo) {
            break;
        }
    }
    return files;
}

SourceMatch IrIndex::findSource(std::string_view file, std::optional<KernelId> kernel) const {
    SourceMatch match;
    match.document = m_data->documentNamed(file, kernel);
    if (match.document) {
        return match;
    }
    const auto& sources = session().sources;
    const auto alike = [&](const auto& source) { return ir::sameFile(source.first, file); };
    if (const auto exact = sources.find(file); exact != sources.end()) {
        match.stored = exact->second;
    } else if (std::ranges::count_if(sources, alike) == 1) {
        match.stored = std::ranges::find_if(sources, alike)->second;
    } else {
        match.candidates = m_data->finder.findBelowRoots(file);
    }
    return match;
}

} // namespace kdbg::analysis
