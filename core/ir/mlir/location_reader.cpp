#include "core/ir/mlir/location_reader.h"

#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace kdbg::ir {
namespace {

using Kind = Lexeme::Kind;

constexpr std::size_t kLongestPath = 4096;

Range rangeInsideQuotes(const Lexeme& string) {
    return {string.begin + 1, string.end - 1};
}

Location node(Location::Kind kind, Range text = {}) {
    Location location;
    location.kind = kind;
    location.text = text;
    return location;
}

} // namespace

bool LocationReader::take(char mark) {
    const Lexeme next = m_lexer.at(m_offset);
    m_offset = next.is(mark) ? next.end : m_offset;
    return next.is(mark);
}

bool LocationReader::takeWord(std::string_view word) {
    const Lexeme next = m_lexer.at(m_offset);
    const bool found = m_lexer.isWord(next, word);
    m_offset = found ? next.end : m_offset;
    return found;
}

std::optional<std::uint32_t> LocationReader::takeNumber() {
    const Lexeme next = m_lexer.at(m_offset);
    const auto number = next.is(Kind::Number) ? parseNumber<std::uint32_t>(m_lexer.text(next)) : std::nullopt;
    m_offset = number ? next.end : m_offset;
    return number;
}

LocationId LocationReader::add(Location location, std::span<const LocationId> children) {
    if (std::ranges::find(children, LocationId::None) != children.end()) {
        return LocationId::None;
    }
    if (m_trial) {
        return LocationId{0};
    }
    if (location.kind == Location::Kind::Unknown && m_unknown != LocationId::None) {
        return m_unknown;
    }
    location.children = {static_cast<std::uint32_t>(m_tables.locationLists.size()),
                         static_cast<std::uint32_t>(children.size())};
    m_tables.locationLists.insert(m_tables.locationLists.end(), children.begin(), children.end());
    const auto id = static_cast<LocationId>(m_tables.locations.size());
    m_tables.locations.push_back(location);
    m_unknown = location.kind == Location::Kind::Unknown ? id : m_unknown;
    return m_lastAdded = id;
}

// An alias has one node from its first mention on, and its definition fills that node in.
LocationId LocationReader::mention(const Lexeme& alias) {
    m_offset = alias.end;
    m_lastAdded = LocationId::None;
    if (m_trial) {
        return LocationId{0};
    }
    auto* entry = m_aliases.find(m_lexer.text(alias));
    if (entry == nullptr) {
        entry = &m_aliases.push(m_lexer.text(alias), {LocationId::None, alias.begin, false});
        ++m_undefined;
    }
    if (entry->meaning.location == LocationId::None) {
        entry->meaning.location = static_cast<LocationId>(m_tables.locations.size());
        m_tables.locations.emplace_back();
    }
    return entry->meaning.location;
}

std::optional<ReadLocation> LocationReader::read(const Lexeme& first) {
    m_offset = m_lexer.after(first).end;
    const LocationId id = readTree(0);
    return id != LocationId::None && take(')') ? std::optional(ReadLocation{id, m_offset}) : std::nullopt;
}

LocationId LocationReader::readTree(std::uint32_t depth) {
    if (depth == kDeepestNesting) {
        failTooDeep(m_lexer.text(), m_offset);
    }
    const Lexeme first = m_lexer.at(m_offset);
    if (first.is(Kind::Attribute)) {
        return mention(first);
    }
    if (first.is(Kind::String)) {
        m_offset = first.end;
        return take(':') ? readPosition(rangeInsideQuotes(first)) : readNamed(first, depth, false);
    }
    if (takeWord("unknown")) {
        return add({});
    }
    if (takeWord("fused")) {
        return readFused(depth, false);
    }
    if (!takeWord("callsite") || !take('(')) {
        return LocationId::None;
    }
    const LocationId callee = readTree(depth + 1);
    const LocationId caller = takeWord("at") ? readTree(depth + 1) : LocationId::None;
    return take(')') ? add(node(Location::Kind::CallSite), std::array{callee, caller}) : LocationId::None;
}

LocationId LocationReader::readNamed(const Lexeme& name, std::uint32_t depth, bool pretty) {
    const Location location = node(Location::Kind::Name, rangeInsideQuotes(name));
    m_offset = name.end;
    if ((pretty && m_lexer.charAt(m_offset) != '(') || !take('(')) {
        return add(location);
    }
    const LocationId child = pretty ? readPrettyTree(depth + 1) : readTree(depth + 1);
    return take(')') ? add(location, std::array{child}) : LocationId::None;
}

LocationId LocationReader::readFused(std::uint32_t depth, bool pretty) {
    Location location = node(Location::Kind::Fused);
    if (const Lexeme open = m_lexer.at(m_offset); open.is('<')) {
        const Bracketed metadata = m_lexer.skipBrackets(open.begin);
        if (!metadata.closed) {
            return LocationId::None;
        }
        location.text = {open.end, metadata.end - 1};
        m_offset = metadata.end;
    }
    if (!take('[')) {
        return LocationId::None;
    }
    if (!pretty && take(']')) {
        return add(location);
    }
    std::vector<LocationId> children;
    do {
        children.push_back(pretty ? readPrettyTree(depth + 1) : readTree(depth + 1));
    } while (children.back() != LocationId::None && take(','));
    return take(']') ? add(location, children) : LocationId::None;
}

// LINE, LINE:COLUMN, LINE:COLUMN to :COLUMN, or LINE:COLUMN to LINE:COLUMN.
LocationId LocationReader::readPosition(Range file) {
    Location location = node(Location::Kind::File, file);
    const auto line = takeNumber();
    location.hasColumn = take(':');
    const auto column = location.hasColumn ? takeNumber() : std::optional(0U);
    if (!line || !column) {
        return LocationId::None;
    }
    location.line = location.endLine = *line;
    location.column = location.endColumn = *column;
    if (location.hasColumn && takeWord("to")) {
        location.endLine = takeNumber().value_or(*line);
        const auto endColumn = take(':') ? takeNumber() : std::nullopt;
        if (!endColumn) {
            return LocationId::None;
        }
        location.endColumn = *endColumn;
    }
    return add(location);
}

std::optional<ReadLocation> LocationReader::readPretty(const Lexeme& first, std::string_view marks) {
    m_trial = true;
    m_offset = first.begin;
    const bool wellFormed = readPrettyTree(0) != LocationId::None;
    m_trial = false;
    const Lexeme next = m_lexer.at(m_offset);
    const bool ends = marks.empty() ? next.startsLine || next.is('}') : marks.find(next.mark) != std::string_view::npos;
    if (!wellFormed || !ends) {
        return std::nullopt;
    }
    m_seenPretty = true;
    m_offset = first.begin;
    const LocationId id = readPrettyTree(0);
    return ReadLocation{id, m_offset};
}

LocationId LocationReader::readPrettyTree(std::uint32_t depth) {
    if (depth == kDeepestNesting) {
        failTooDeep(m_lexer.text(), m_offset);
    }
    const LocationId callee = readPrettyTerm(depth);
    if (callee == LocationId::None || !takeWord("at")) {
        return callee;
    }
    return add(node(Location::Kind::CallSite), std::array{callee, readPrettyTree(depth + 1)});
}

LocationId LocationReader::readPrettyTerm(std::uint32_t depth) {
    const Lexeme first = m_lexer.at(m_offset);
    if (first.is(Kind::String)) {
        return readNamed(first, depth, true);
    }
    if (first.is(Kind::Attribute)) {
        const bool named = m_lexer.text(first).starts_with("#loc") && !m_lexer.isDotted(m_lexer.at(first.begin + 1));
        return named ? mention(first) : LocationId::None;
    }
    constexpr std::string_view kUnknown = "[unknown]";
    if (m_lexer.text().substr(first.begin).starts_with(kUnknown)) {
        m_offset = first.begin + static_cast<std::uint32_t>(kUnknown.size());
        return add({});
    }
    if (first.is('[') || (first.is('<') && !m_lexer.after(first).is(Kind::Word))) {
        return readFused(depth, true);
    }
    return first.endsInput() ? LocationId::None : readPrettyPosition(first.begin);
}

// The file's name is not quoted here, so it is known only by the `:LINE:COLUMN` that ends it.
LocationId LocationReader::readPrettyPosition(std::uint32_t begin) {
    const std::string_view rest = m_lexer.text().substr(begin, kLongestPath);
    const auto* stop = std::ranges::find_if(rest, [](char c) {
        return c == ' ' || c == '\n' || c == '\t' || c == ',' || c == ')' || c == ']' || c == '"';
    });
    const std::string_view word(rest.begin(), stop);
    const auto numberAfter = [&](std::size_t colon, std::size_t end) {
        return colon != std::string_view::npos && colon > 0 &&
               parseNumber<std::uint32_t>(word.substr(colon + 1, end - colon - 1));
    };
    const std::size_t second = word.rfind(':');
    if (!numberAfter(second, word.size())) {
        return LocationId::None;
    }
    const std::size_t first = word.rfind(':', second - 1);
    if (!numberAfter(first, second)) {
        return LocationId::None;
    }
    m_offset = begin + static_cast<std::uint32_t>(first) + 1;
    return readPosition({begin, m_offset - 1});
}

void LocationReader::defineAlias(Range name, Range value, LocationId location) {
    const std::string_view spelled = name.of(m_lexer.text());
    auto* entry = m_aliases.find(spelled);
    if (entry != nullptr && entry->meaning.defined) {
        if (m_undefined > 0) {
            m_problems.add(name.begin, fmt::format("{} is defined twice; the first stands", excerpt(spelled)));
            return;
        }
        startScopeForRedefinition(name.begin);
        entry = nullptr;
    }
    if (entry == nullptr) {
        m_aliases.push(spelled, {location, name.begin, true});
    } else {
        entry->meaning.defined = true;
        --m_undefined;
        if (location == LocationId::None) {
            m_problems.add(entry->meaning.firstMention, fmt::format("{} is not a location", excerpt(spelled)));
        } else {
            fillIn(entry->meaning.location, location);
        }
    }
    m_tables.aliases.push_back({name, value, {}});
}

void LocationReader::fillIn(LocationId alias, LocationId value) {
    if (value == m_unknown) {
        return;
    }
    // Another alias may not be filled in yet, so it can only be pointed to.
    if (value != m_lastAdded) {
        add(node(Location::Kind::Fused), std::array{value});
    }
    m_tables.locations[indexOf(alias)] = m_tables.locations.back();
    m_tables.locations.pop_back();
}

// Modules printed one after another share no aliases. The layouts just above the repeated name are the next one's.
void LocationReader::startScopeForRedefinition(std::uint32_t offset) {
    std::vector<Alias>& aliases = m_tables.aliases;
    const std::uint32_t lastOp = m_tables.ops.empty() ? 0 : m_tables.ops.back().text.begin;
    std::size_t first = aliases.size();
    while (first > m_firstAliasOfScope && aliases[first - 1].name.begin >= lastOp &&
           !aliases[first - 1].value.of(m_lexer.text()).starts_with("loc")) {
        --first;
    }
    const std::vector<Alias> carried(aliases.begin() + static_cast<std::ptrdiff_t>(first), aliases.end());
    aliases.resize(first);
    endScope(carried.empty() ? offset : carried.front().name.begin);
    for (const Alias& alias : carried) {
        m_aliases.push(alias.name.of(m_lexer.text()), {LocationId::None, alias.name.begin, true});
        aliases.push_back(alias);
    }
}

void LocationReader::endScope(std::uint32_t offset) {
    // A file that has lost its whole table has one problem, not one for each op.
    const auto& entries = m_aliases.entries();
    const auto missing = std::ranges::find(entries, false, [](const auto& entry) { return entry.meaning.defined; });
    if (missing != entries.end()) {
        const std::string others = m_undefined > 1 ? fmt::format(", nor are {} more", m_undefined - 1) : "";
        m_problems.add(missing->meaning.firstMention,
                       fmt::format("the location {} is not defined{}", excerpt(missing->name), others));
    }
    breakCycles();
    for (std::size_t index = m_firstAliasOfScope; index < m_tables.aliases.size(); ++index) {
        m_tables.aliases[index].scope = {m_scopeBegin, offset};
    }
    m_aliases.popTo(0);
    m_undefined = 0;
    m_scopeBegin = offset;
    m_firstAliasOfScope = m_tables.aliases.size();
    m_firstLocationOfScope = m_tables.locations.size();
}

void LocationReader::breakCycles() {
    enum class Visit : std::uint8_t { Not, Open, Done };
    std::vector<Visit> visits(m_tables.locations.size() - m_firstLocationOfScope);
    std::vector<std::pair<std::size_t, std::uint32_t>> path;
    // Whether the node is not already on the path.
    const auto enter = [&](LocationId id) {
        if (id == LocationId::None || indexOf(id) < m_firstLocationOfScope) {
            return true;
        }
        Visit& visit = visits[indexOf(id) - m_firstLocationOfScope];
        if (visit != Visit::Not) {
            return visit == Visit::Done;
        }
        visit = Visit::Open;
        path.emplace_back(indexOf(id), 0);
        return true;
    };
    for (const auto& entry : m_aliases.entries()) {
        enter(entry.meaning.location);
        while (!path.empty()) {
            const auto [index, child] = path.back();
            Location& location = m_tables.locations[index];
            ++path.back().second;
            if (child >= location.children.count) {
                visits[index - m_firstLocationOfScope] = Visit::Done;
                path.pop_back();
            } else if (!enter(m_tables.locationLists[location.children.first + child])) {
                location = {};
                m_problems.add(entry.meaning.firstMention,
                               fmt::format("the location {} is defined in a circle", excerpt(entry.name)));
            }
        }
    }
}

} // namespace kdbg::ir
