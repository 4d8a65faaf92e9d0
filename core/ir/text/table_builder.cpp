#include "core/ir/text/table_builder.h"

#include "core/base/error.h"
#include "core/base/units.h"

#include <algorithm>

namespace kdbg::ir {

Range TableBuilder::rangeOf(std::string_view piece) const {
    const auto begin = static_cast<std::uint32_t>(piece.data() - m_text.data());
    return {begin, begin + static_cast<std::uint32_t>(piece.size())};
}

StackId TableBuilder::intern(const std::vector<Frame>& frames) {
    if (frames.empty()) {
        return StackId::None;
    }
    const auto [entry, added] = m_stacks.try_emplace(frames, static_cast<StackId>(m_stacks.size()));
    if (!added) {
        return entry->second;
    }
    m_stacksById.push_back(&entry->first);
    // One short line can add a frame to a deep stack of long paths.
    for (const Frame& frame : frames) {
        m_stackBytes += sizeof frame + frame.file.size() + frame.name.size();
    }
    if (const std::uint64_t limit = (64 << 20) + 128 * m_text.size(); m_stackBytes > limit) {
        fail("its stacks of locations take more than the limit of {} for a file of its size", formatBytes(limit));
    }
    return entry->second;
}

const std::vector<Frame>& TableBuilder::frames(StackId stack) const {
    static const std::vector<Frame> none;
    return stack == StackId::None ? none : *m_stacksById[indexOf(stack)];
}

void TableBuilder::addItem(std::string_view text, std::string_view name, StackId stack) {
    const Range range = rangeOf(text);
    m_line += static_cast<std::uint32_t>(std::ranges::count(Range{m_counted, range.begin}.of(m_text), '\n'));
    m_counted = range.begin;
    m_tables.items.push_back({range, rangeOf(name), m_line, stack});
    if (m_inFunction) {
        m_tables.functions.back().end = static_cast<ItemId>(m_tables.items.size());
    }
}

void TableBuilder::extendItem(std::string_view piece) {
    if (!m_tables.items.empty()) {
        m_tables.items.back().text.end = rangeOf(piece).end;
    }
}

void TableBuilder::beginFunction(std::string name) {
    const auto next = static_cast<ItemId>(m_tables.items.size());
    m_tables.functions.push_back({std::move(name), next, next});
    m_inFunction = true;
}

void TableBuilder::problem(std::string_view where, std::string message) {
    m_problems.add(rangeOf(where).begin, std::move(message));
}

ListingTables TableBuilder::finish() {
    m_tables.stacks.resize(m_stacks.size());
    while (!m_stacks.empty()) {
        auto stack = m_stacks.extract(m_stacks.begin());
        m_tables.stacks[indexOf(stack.mapped())] = std::move(stack.key());
    }
    m_tables.problems = m_problems.finish(m_text);
    return std::move(m_tables);
}

} // namespace kdbg::ir
