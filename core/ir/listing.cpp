#include "core/ir/listing.h"

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/ir/demangle.h"
#include "core/ir/detect.h"
#include "core/ir/spirv.h"
#include "core/ir/text/readers.h"

#include <algorithm>
#include <mutex>
#include <set>

namespace kdbg::ir {
namespace {

Syntax syntaxOf(Stage stage, std::string_view content) {
    switch (stage) {
    case Stage::Hlo: return Syntax::Hlo;
    case Stage::Llvm: return Syntax::Llvm;
    case Stage::Ptx: return Syntax::Ptx;
    case Stage::Sass: return Syntax::Sass;
    case Stage::Cubin: return Syntax::LineTable;
    case Stage::Metadata: return Syntax::Plain;
    case Stage::Other:
        if (looksLikeSpirv(content)) {
            return Syntax::LineTable;
        }
        return looksLikeText(content) ? detectSyntax(content) : Syntax::Plain;
    default: return Syntax::Mlir;
    }
}

ListingTables readLineTable(std::string_view binary, std::string& text) {
    try {
        return describeCubin(looksLikeSpirv(binary) ? readSpirvLines(binary) : readCubin(binary), text);
    } catch (const Error& error) {
        ListingTables tables;
        tables.problems.push_back({1, printable(error.what())});
        text = fmt::format("// {}\n", tables.problems.back().message);
        return tables;
    }
}

} // namespace

struct Listing::Lazy {
    std::once_flag linesFound;
    std::vector<std::uint32_t> lineStarts;
    std::once_flag hashed;
    Hash hash;
};

Listing::Listing(const Bytes& content, Stage stage, const Progress& progress, const Cubin* cubin)
    : m_stage(stage), m_content(content), m_text(content), m_lazy(std::make_unique<Lazy>()) {
    checkDocumentSize(content.size());
    m_syntax = syntaxOf(stage, content.view());
    switch (m_syntax) {
    case Syntax::Mlir:
        m_module = std::make_shared<const Module>(content, progress);
        findFunctions();
        break;
    case Syntax::Llvm: m_tables = readLlvm(text()); break;
    case Syntax::Ptx: m_tables = readPtx(text()); break;
    case Syntax::Sass: m_tables = readSass(text(), cubin); break;
    case Syntax::Hlo: m_tables = readHlo(text()); break;
    case Syntax::LineTable: {
        std::string table;
        m_tables = readLineTable(content.view(), table);
        m_text = Bytes(std::move(table));
        break;
    }
    case Syntax::Plain:
        if (!content.empty() && !looksLikeText(content.view())) {
            m_text = Bytes(fmt::format("// {} bytes that are not text\n", content.size()));
        }
    }
}

Listing::~Listing() = default;

void Listing::findFunctions() {
    for (std::uint32_t index = 0; index < m_module->opCount();) {
        const OpId op{index};
        const bool function = m_module->isFunction(op);
        const auto end = static_cast<std::uint32_t>((*m_module)[op].end);
        if (function) {
            m_tables.functions.push_back({std::string(m_module->symbol(op)), ItemId{index}, ItemId{end}});
        }
        index = function ? end : index + 1;
    }
}

const std::vector<std::uint32_t>& Listing::lineStarts() const {
    std::call_once(m_lazy->linesFound, [this] {
        const std::string_view all = text();
        for (std::size_t start = 0; start < all.size(); start = std::min(all.find('\n', start), all.size()) + 1) {
            m_lazy->lineStarts.push_back(static_cast<std::uint32_t>(start));
        }
    });
    return m_lazy->lineStarts;
}

std::uint32_t Listing::lineCount() const {
    return static_cast<std::uint32_t>(lineStarts().size());
}

Range Listing::lineRange(std::uint32_t line) const {
    if (line == 0 || line > lineCount()) {
        return {};
    }
    const auto size = static_cast<std::uint32_t>(text().size());
    const std::uint32_t lastEnd = text().ends_with('\n') ? size - 1 : size;
    return {lineStarts()[line - 1], line < lineCount() ? lineStarts()[line] - 1 : lastEnd};
}

std::uint32_t Listing::lineOf(std::uint32_t offset) const {
    return static_cast<std::uint32_t>(std::ranges::upper_bound(lineStarts(), offset) - lineStarts().begin());
}

std::uint32_t Listing::itemCount() const {
    return m_module ? m_module->opCount() : static_cast<std::uint32_t>(m_tables.items.size());
}

Item Listing::operator[](ItemId item) const {
    if (!m_module) {
        return m_tables.items[indexOf(item)];
    }
    const Op& op = (*m_module)[static_cast<OpId>(item)];
    return {op.text, op.name, op.line, static_cast<StackId>(op.location)};
}

ItemId Listing::itemOnLine(std::uint32_t line) const {
    if (m_module) {
        return static_cast<ItemId>(m_module->opOnLine(line));
    }
    const auto found = std::ranges::lower_bound(m_tables.items, line, {}, &Item::line);
    return found != m_tables.items.end() && found->line == line ? static_cast<ItemId>(found - m_tables.items.begin())
                                                                : ItemId::None;
}

ItemId Listing::itemAtLine(std::uint32_t line) const {
    if (const ItemId item = itemOnLine(line); item != ItemId::None || lineRange(line).empty()) {
        return item;
    }
    const std::uint32_t offset = lineRange(line).begin;
    if (m_module) {
        return static_cast<ItemId>(m_module->opAt(offset));
    }
    const auto after = std::ranges::upper_bound(m_tables.items, line, {}, &Item::line);
    return after != m_tables.items.begin() && std::prev(after)->text.contains(offset)
               ? static_cast<ItemId>(after - m_tables.items.begin() - 1)
               : ItemId::None;
}

std::optional<std::uint64_t> Listing::address(ItemId item) const {
    return indexOf(item) < m_tables.addresses.size() ? std::optional(m_tables.addresses[indexOf(item)]) : std::nullopt;
}

const Function* Listing::functionOf(ItemId item) const {
    const auto after = std::ranges::upper_bound(m_tables.functions, item, {}, &Function::begin);
    return after != m_tables.functions.begin() && item < std::prev(after)->end ? &*std::prev(after) : nullptr;
}

std::vector<Frame> Listing::frames(StackId stack) const {
    if (stack == StackId::None) {
        return {};
    }
    return m_module ? m_module->frames(static_cast<LocationId>(stack)) : m_tables.stacks[indexOf(stack)];
}

std::vector<std::string> Listing::names(ItemId item) const {
    if (m_module) {
        return m_module->locationNames((*m_module)[static_cast<OpId>(item)].location);
    }
    if (indexOf(item) < m_tables.labels.size()) {
        return {std::string(m_tables.labels[indexOf(item)].of(text()))};
    }
    return {};
}

std::vector<std::string> Listing::files() const {
    std::vector<std::string> files;
    std::set<std::string> seen;
    const auto add = [&](const std::vector<Frame>& frames) {
        for (const Frame& frame : frames) {
            if (seen.insert(frame.file).second) {
                files.push_back(frame.file);
            }
        }
    };
    std::ranges::for_each(m_tables.stacks, add);
    std::set<std::string_view> spellings;
    for (std::uint32_t index = 0; m_module && index < m_module->locationCount(); ++index) {
        const Location& node = (*m_module)[LocationId{index}];
        const std::string_view spelled = m_module->text(node.text);
        const bool chain = node.kind == Location::Kind::Name && spelled.find(" -> ") != std::string_view::npos;
        if ((chain || node.kind == Location::Kind::File) && spellings.insert(spelled).second) {
            add(m_module->frames(LocationId{index}));
        }
    }
    return files;
}

Hash Listing::hash() const {
    std::call_once(m_lazy->hashed, [this] { m_lazy->hash = m_module ? m_module->hash() : hashOf(m_content.view()); });
    return m_lazy->hash;
}

ItemId Listing::find(const OpRef& ref) const {
    if (m_module) {
        return static_cast<ItemId>(m_module->find(ref));
    }
    const auto found = std::ranges::lower_bound(m_tables.items, ref.offset, {},
                                                [](const Item& item) { return std::uint64_t{item.text.begin}; });
    return found != m_tables.items.end() && found->text.begin == ref.offset && ref.document == hash()
               ? static_cast<ItemId>(found - m_tables.items.begin())
               : ItemId::None;
}

bool matchesFunction(std::string_view glob, const Function& function) {
    glob.remove_prefix(glob.starts_with('@') ? 1 : 0);
    return matchesGlob(glob, function.name) || matchesGlob(glob, demangle(function.name));
}

} // namespace kdbg::ir
