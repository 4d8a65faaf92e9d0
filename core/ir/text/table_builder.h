#pragma once

#include "core/ir/listing.h"
#include "core/ir/mlir/problem_log.h"

#include <map>

namespace kdbg::ir {

/// What the readers of line-based formats share. Pieces are views into the text, and come in its order.
class TableBuilder {
public:
    explicit TableBuilder(std::string_view text) : m_text(text) {}

    Range rangeOf(std::string_view piece) const;
    /// Throws Error, with no file name, once the stacks are out of all proportion to the text.
    StackId intern(const std::vector<Frame>& frames);
    const std::vector<Frame>& frames(StackId stack) const;
    void addItem(std::string_view text, std::string_view name, StackId stack);
    /// Adds the lines up to the end of `piece` to the last item.
    void extendItem(std::string_view piece);
    void beginFunction(std::string name);
    void endFunction() { m_inFunction = false; }
    bool inFunction() const { return m_inFunction; }
    void problem(std::string_view where, std::string message);
    ListingTables& tables() { return m_tables; }
    ListingTables finish();

private:
    std::string_view m_text;
    ListingTables m_tables;
    ProblemLog m_problems;
    std::map<std::vector<Frame>, StackId> m_stacks;
    /// The keys of m_stacks, by id.
    std::vector<const std::vector<Frame>*> m_stacksById;
    std::uint64_t m_stackBytes = 0;
    std::uint32_t m_line = 1;
    std::uint32_t m_counted = 0;
    bool m_inFunction = false;
};

} // namespace kdbg::ir
