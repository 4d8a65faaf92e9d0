#include "core/ir/mlir/reader.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace kdbg::ir {
namespace {

using Kind = Lexeme::Kind;

constexpr std::uint32_t kMostResults = 1 << 16;
/// A value has a few outside its brackets. The test for an op after each may read the whole line.
constexpr std::uint32_t kMostPartsOfAlias = 16;
constexpr std::uint32_t kOpsBetweenReports = 1 << 16;

template <typename T>
std::uint32_t sizeOf(const std::vector<T>& list) {
    return static_cast<std::uint32_t>(list.size());
}

/// Moves the top of a stack to the end of a list.
template <typename T>
Slice moveTop(std::vector<T>& stack, std::size_t mark, std::vector<T>& list) {
    const Slice slice{sizeOf(list), static_cast<std::uint32_t>(stack.size() - mark)};
    list.insert(list.end(), stack.begin() + static_cast<std::ptrdiff_t>(mark), stack.end());
    stack.resize(mark);
    return slice;
}

} // namespace

Reader::Reader(const Lexer& lexer, ModuleTables& tables, const Progress& progress)
    : m_lexer(lexer), m_tables(tables), m_progress(progress), m_locations(m_lexer, tables, m_problems) {
    // Pages that stay untouched cost nothing, while a table that grows is held twice.
    const std::size_t ops = lexer.size() / 48;
    tables.ops.reserve(ops);
    tables.values.reserve(ops);
    tables.valueLists.reserve(ops);
    tables.operands.reserve(ops * 2);
    tables.locations.reserve(ops);
}

void Reader::read() {
    for (Lexeme next = peek(); !next.is(Kind::End); next = peek()) {
        readTopLevel(next);
    }
    endCase(m_lexer.size());
    m_tables.problems = m_problems.finish(m_lexer.text());
}

bool Reader::take(char mark) {
    const Lexeme next = peek();
    m_offset = next.is(mark) ? next.end : m_offset;
    return next.is(mark);
}

std::uint32_t Reader::lineAt(std::uint32_t offset) {
    const std::string_view text = m_lexer.text().substr(0, offset);
    for (auto at = text.find('\n', m_lineOffset); at != std::string_view::npos; at = text.find('\n', at + 1)) {
        ++m_line;
    }
    m_lineOffset = offset;
    return m_line;
}

void Reader::readTopLevel(const Lexeme& first) {
    m_cutShort = false;
    const bool afterOp = std::exchange(m_afterOp, false);
    if (first.is(Kind::Separator)) {
        endCase(first.begin);
        m_offset = first.end;
    } else if (m_lexer.startsAlias(first)) {
        readAlias(first);
    } else if (m_lexer.text().substr(first.begin).starts_with("{-#")) {
        const std::size_t end = m_lexer.text().find("#-}", first.begin);
        m_offset = end == std::string_view::npos ? m_lexer.size() : static_cast<std::uint32_t>(end + 3);
    } else if (startsTopLevelOp(first)) {
        readStatement(first, OpId::None, BlockId::None);
        m_afterOp = true;
    } else {
        if (afterOp && first.is('}')) {
            m_problems.add(first.begin, "this '}' closes nothing");
        }
        skipLogLine(first);
    }
}

// Whatever else stands outside an op is taken for a line of a log.
bool Reader::startsTopLevelOp(const Lexeme& first) const {
    if (m_lexer.startsOpWithResults(first) || m_lexer.startsGenericOp(first)) {
        return true;
    }
    const std::string_view name = m_lexer.text(first);
    const bool dotted = m_lexer.isDotted(first);
    if (!dotted && !m_lexer.isWord(first, "module") && !m_lexer.isWord(first, "func")) {
        return false;
    }
    Lexeme next = m_lexer.after(first);
    if (dotted && isTerminatorName(name) && (next.startsLine || m_locations.startsLocation(next))) {
        return true;
    }
    if (dotted && !next.startsLine && opensRegionOnItsLine(first)) {
        return true;
    }
    // Visibility and linkage come before a symbol.
    for (int words = 0; words < 4 && next.is(Kind::Word) && !next.startsLine; ++words) {
        if (m_lexer.isWord(next, "attributes")) {
            return m_lexer.after(next).is('{');
        }
        next = m_lexer.after(next);
    }
    const bool direct = next.begin == m_lexer.after(first).begin;
    return next.is(Kind::Symbol) || (direct && (next.is('{') || (dotted && next.is(Kind::Value)))) ||
           (dotted && next.is('(') && m_lexer.after(next).is(Kind::Value)) ||
           (direct && m_lexer.isWord(next, "attributes"));
}

// As `spirv.module Logical GLSL450 requires ... {` does.
bool Reader::opensRegionOnItsLine(const Lexeme& first) const {
    Lexeme last = first;
    Lexeme next = m_lexer.after(first);
    if (!next.is(Kind::Word) && !next.is(Kind::String)) {
        return false;
    }
    for (; !next.startsLine; next = m_lexer.after(next)) {
        last = next;
    }
    return (last.is('{') && !next.endsInput() && startsStatement(next) && !next.is('}')) ||
           ((last.is('{') || last.is('}')) && m_lexer.text(first).ends_with(".module"));
}

// IR often begins in the middle of a line, after a logger's prefix or a label.
void Reader::skipLogLine(const Lexeme& first) {
    const std::uint32_t end = m_lexer.lineEnd(first.begin);
    const std::string_view line = Range{first.begin, end}.of(m_lexer.text());
    const bool opens = trim(line).ends_with('{') && line.find("see current operation") == std::string_view::npos;
    for (auto space = line.find(' '); space != std::string_view::npos; space = line.find(' ', space + 1)) {
        const std::string_view rest = line.substr(space + 1);
        const bool module = opens && (rest.starts_with("module ") || rest.starts_with("\"builtin.module\""));
        if (!module && !rest.starts_with('#')) {
            continue;
        }
        const Lexeme start = m_lexer.at(first.begin + static_cast<std::uint32_t>(space));
        const Lexeme value = m_lexer.after(m_lexer.after(start));
        const bool alias = m_lexer.startsAlias(start) && (m_locations.startsLocation(value) ||
                                                          (value.is(Kind::Attribute) && m_lexer.after(value).is('<')));
        if (alias || (module && startsTopLevelOp(start))) {
            m_offset = start.begin;
            return;
        }
    }
    m_offset = end;
}

void Reader::readAlias(const Lexeme& name) {
    Lexeme next = m_lexer.after(m_lexer.after(name));
    const std::uint32_t begin = next.begin;
    const bool plain = m_locations.startsLocation(next);
    std::optional<ReadLocation> location;
    if (plain) {
        location = m_locations.read(next);
    } else if (m_lexer.text(name).starts_with("#loc")) {
        location = m_locations.readPretty(next);
    }
    if (location) {
        m_offset = location->end;
        m_locations.defineAlias(name.range(), {begin, m_offset}, location->id);
        return;
    }
    bool sound = !plain && !next.endsInput() && !m_lexer.startsAlias(next);
    std::uint32_t parts = 0;
    for (bool more = sound; more;) {
        const Bracketed inside = next.opens() ? m_lexer.skipBrackets(next.begin) : Bracketed{next.end, 0, true};
        sound = inside.closed && !next.is(Kind::Invalid);
        m_offset = inside.end;
        const bool dangling = next.is(':') || next.is(Kind::Arrow);
        next = peek();
        // The value ends with its line, unless that is shared with the next alias or op.
        const bool endsHere =
            next.startsLine || (++parts <= kMostPartsOfAlias && (m_lexer.startsAlias(next) || startsTopLevelOp(next)));
        more = sound && !next.endsInput() && (!endsHere || dangling || next.is(':') || next.is(Kind::Arrow));
    }
    if (sound) {
        m_locations.defineAlias(name.range(), {begin, m_offset}, LocationId::None);
    } else {
        m_problems.add(name.begin, fmt::format("cannot read the value of {}", excerpt(m_lexer.text(name))));
        m_offset = m_lexer.lineEnd(name.begin);
    }
}

void Reader::endCase(std::uint32_t offset) {
    resolvePending(0);
    for (const std::uint32_t operand : m_pending) {
        const Range use = m_tables.operands[operand].text;
        m_problems.add(use.begin, fmt::format("{} is not defined", excerpt(use.of(m_lexer.text()))));
    }
    m_pending.clear();
    m_names.popTo(0);
    m_locations.endScope(offset);
}

void Reader::bind(Range name, Binding binding) {
    const std::string_view spelled = name.of(m_lexer.text());
    const auto* earlier = m_depth > 0 && binding.count > 0 ? m_names.find(spelled) : nullptr;
    if (earlier != nullptr && m_names.positionOf(*earlier) >= m_scope && earlier->meaning.count > 0) {
        m_problems.add(name.begin, fmt::format("{} is defined twice", excerpt(spelled)));
    }
    m_names.push(spelled, binding);
}

std::optional<ValueId> Reader::lookUp(Range use) {
    const std::string_view spelled = use.of(m_lexer.text());
    const auto* mark = std::ranges::find(spelled, '#');
    const auto* entry = m_names.find({spelled.begin(), mark});
    if (entry == nullptr || entry->meaning.count == 0) {
        return entry == nullptr ? std::nullopt : std::optional(ValueId::None);
    }
    const std::uint32_t index =
        mark == spelled.end() ? 0 : parseNumber<std::uint32_t>({mark + 1, spelled.end()}).value_or(UINT32_MAX);
    return index < entry->meaning.count ? std::optional(static_cast<ValueId>(indexOf(entry->meaning.first) + index))
                                        : std::nullopt;
}

void Reader::resolvePending(std::size_t from) {
    std::size_t kept = from;
    for (std::size_t index = from; index < m_pending.size(); ++index) {
        Operand& operand = m_tables.operands[m_pending[index]];
        const auto value = lookUp(operand.text);
        operand.value = value.value_or(ValueId::None);
        if (!value) {
            m_pending[kept++] = m_pending[index];
        }
    }
    m_pending.resize(kept);
}

void Reader::readRegion(OpenOp& op, const Lexeme& open) {
    if (++m_depth > kDeepestNesting) {
        failTooDeep(m_lexer.text(), open.begin);
    }
    const auto region = static_cast<RegionId>(m_tables.regions.size());
    m_tables.regions.push_back({open.range(), op.id, {}});
    const std::size_t outerScope = std::exchange(m_scope, m_names.size());
    const std::size_t firstPending = m_pending.size();
    const std::size_t firstBlock = m_blocks.size();
    m_offset = open.end;

    BlockId block = BlockId::None;
    if (!peek().is(Kind::Label)) {
        block = startBlock(region, {open.end, open.end});
        declareArguments(op, block);
    }
    Lexeme next = peek();
    for (; !next.is('}') && !next.endsInput() && !m_lexer.startsAlias(next); next = peek()) {
        if (next.is(Kind::Label)) {
            block = startBlock(region, next.range());
            readLabel(next, op.id, block);
        } else {
            readStatement(next, op.id, block);
            m_tables.blocks[indexOf(block)].end = static_cast<OpId>(m_tables.ops.size());
        }
    }
    if (next.is('}')) {
        m_offset = next.end;
    } else if (!std::exchange(m_cutShort, true)) {
        m_problems.add(open.begin, fmt::format("the region of {} is never closed", excerpt(op.name)));
    }

    resolvePending(firstPending);
    m_names.popTo(std::exchange(m_scope, outerScope));
    m_tables.regions[indexOf(region)].text.end = m_offset;
    m_tables.regions[indexOf(region)].blocks = moveTop(m_blocks, firstBlock, m_tables.blockLists);
    m_regions.push_back(region);
    op.undecided = m_mentions.size();
    op.lastSound = m_offset;
    --m_depth;
}

BlockId Reader::startBlock(RegionId region, Range label) {
    const auto next = static_cast<OpId>(m_tables.ops.size());
    m_blocks.push_back(static_cast<BlockId>(m_tables.blocks.size()));
    m_tables.blocks.push_back({label, region, next, next, {sizeOf(m_tables.valueLists), 0}});
    return m_blocks.back();
}

void Reader::addArgument(Range name, OpId owner, BlockId block, LocationId location) {
    const auto value = static_cast<ValueId>(m_tables.values.size());
    m_tables.values.push_back({name, owner, block, m_tables.blocks[indexOf(block)].arguments.count++});
    m_tables.valueLists.push_back(value);
    if (location != LocationId::None) {
        m_tables.argumentLocations.emplace_back(value, location);
    }
    bind(name, {value, 1});
}

// A name before a region is an argument if its place says so, or if it means nothing yet.
void Reader::declareArguments(OpenOp& op, BlockId block) {
    const bool generic = m_lexer.charAt(opOf(op).name.end) == '"';
    std::size_t kept = op.undecided;
    for (std::size_t index = op.undecided; index < m_mentions.size(); ++index) {
        const Mention mention = m_mentions[index];
        if (!generic && (mention.declares || (!op.name.starts_with("scf.") && !lookUp(mention.text)))) {
            addArgument(mention.text, op.id, block, mention.location);
        } else {
            m_mentions[kept++] = mention;
        }
    }
    m_mentions.resize(kept);
    // StableHLO's loop declares one list of arguments for both of its regions.
    if (!generic && op.name.ends_with("hlo.while") && m_regions.size() == op.regions + 1) {
        const BlockId first = m_tables.blockLists[m_tables.regions[indexOf(m_regions.back())].blocks.first];
        const Slice arguments = m_tables.blocks[indexOf(first)].arguments;
        for (std::uint32_t index = 0; index < arguments.count; ++index) {
            const ValueId argument = m_tables.valueLists[arguments.first + index];
            addArgument(m_tables.values[indexOf(argument)].name, op.id, block, LocationId::None);
        }
    }
}

void Reader::readLabel(const Lexeme& label, OpId owner, BlockId block) {
    m_offset = label.end;
    bool sound = true;
    if (take('(') && !take(')')) {
        do {
            sound = readArgument(owner, block);
        } while (sound && take(','));
        sound = sound && take(')');
    }
    if (!sound || !take(':')) {
        m_problems.add(label.begin, fmt::format("cannot read the arguments of {}", excerpt(m_lexer.text(label))));
        m_offset = m_lexer.lineEnd(m_offset);
    }
}

bool Reader::readArgument(OpId owner, BlockId block) {
    const Lexeme name = peek();
    if (!name.is(Kind::Value) || !m_lexer.after(name).is(':')) {
        return false;
    }
    m_offset = m_lexer.after(name).end;
    std::optional<ReadLocation> location;
    bool sound = true;
    for (bool first = true; first || peek().is(Kind::Arrow); first = false) {
        const Lexeme type = first ? peek() : m_lexer.after(peek());
        const std::uint32_t end = m_lexer.skipType(type);
        sound = end != type.begin;
        m_offset = sound ? end : m_offset;
        if (!sound) {
            break;
        }
    }
    if (const Lexeme next = peek(); sound && !next.is(',') && !next.is(')')) {
        location = m_locations.startsLocation(next) ? m_locations.read(next) : m_locations.readPretty(next, ",)");
        m_offset = location ? location->end : m_offset;
    }
    addArgument(name.range(), owner, block, location ? location->id : LocationId::None);
    return sound;
}

void Reader::readStatement(const Lexeme& first, OpId parent, BlockId block) {
    const Lexeme name = first.is(Kind::Value) ? m_lexer.nameAfterResults(first) : first;
    const bool generic = name.is(Kind::String) && name.end - name.begin > 2 && m_lexer.after(name).is('(');
    const bool custom =
        name.is(Kind::Word) && (first.is(Kind::Value) || m_lexer.isDotted(name) || isBareOpName(m_lexer.text(name)));
    if (!generic && !custom) {
        skipStatement(first, parent, block);
        return;
    }
    const auto id = static_cast<OpId>(m_tables.ops.size());
    if (indexOf(id) % kOpsBetweenReports == kOpsBetweenReports - 1) {
        m_progress.report("Reading IR", static_cast<double>(first.begin) / m_lexer.size());
    }
    Op& added = m_tables.ops.emplace_back();
    added.text.begin = first.begin;
    added.name = generic ? Range{name.begin + 1, name.end - 1} : name.range();
    added.line = lineAt(first.begin);
    added.parent = parent;
    added.block = block;
    OpenOp op{id, added.name.of(m_lexer.text()), m_mentions.size(), m_regions.size(), m_mentions.size(), name.end};
    readResults(first, id);
    m_offset = name.end;
    if (!(generic ? readGenericForm(op) : readCustomForm(op, name))) {
        recover(op);
    }
    finishOp(op);
}

void Reader::readResults(const Lexeme& first, OpId op) {
    Slice& results = m_tables.ops[indexOf(op)].results;
    results.first = sizeOf(m_tables.valueLists);
    for (Lexeme name = first; name.is(Kind::Value);) {
        Lexeme next = m_lexer.after(name);
        std::uint32_t count = 1;
        if (next.is(':')) {
            next = m_lexer.after(next);
            count = parseNumber<std::uint32_t>(m_lexer.text(next)).value_or(0);
            next = m_lexer.after(next);
        }
        // Each result needs some text of its own, so a count cannot claim more memory than the file takes.
        if (count == 0 || count > kMostResults || m_tables.values.size() + count > m_lexer.size()) {
            m_problems.add(name.begin,
                           fmt::format("{} has an impossible number of results", excerpt(m_lexer.text(name))));
            count = 1;
        }
        for (; count > 0; --count) {
            m_tables.valueLists.push_back(static_cast<ValueId>(m_tables.values.size()));
            m_tables.values.push_back({name.range(), op, BlockId::None, results.count++});
        }
        name = next.is(',') ? m_lexer.after(next) : Lexeme{};
    }
}

void Reader::finishOp(const OpenOp& op) {
    Op& done = opOf(op);
    done.text.end = m_offset;
    done.locationBegin = done.location == LocationId::None ? m_offset : done.locationBegin;
    done.end = static_cast<OpId>(m_tables.ops.size());
    done.regions = moveTop(m_regions, op.regions, m_tables.regionLists);
    done.operands.first = sizeOf(m_tables.operands);
    for (std::size_t index = op.mentions; index < m_mentions.size(); ++index) {
        const Mention& mention = m_mentions[index];
        const auto value = lookUp(mention.text);
        // A declaration with no body still names its parameters.
        if (mention.declares && (!value || isFunctionName(op.name))) {
            continue;
        }
        if (!value) {
            m_pending.push_back(sizeOf(m_tables.operands));
        }
        m_tables.operands.push_back({mention.text, value.value_or(ValueId::None)});
    }
    done.operands.count = sizeOf(m_tables.operands) - done.operands.first;
    m_mentions.resize(op.mentions);

    for (std::uint32_t index = 0; index < done.results.count;) {
        const ValueId first = m_tables.valueLists[done.results.first + index];
        const Range name = m_tables.values[indexOf(first)].name;
        std::uint32_t count = 1;
        while (index + count < done.results.count && m_tables.values[indexOf(first) + count].name == name) {
            ++count;
        }
        bind(name, {first, count});
        index += count;
    }
}

} // namespace kdbg::ir
