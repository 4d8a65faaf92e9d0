#pragma once

#include "core/instrument/python_functions.h"

#include <optional>
#include <set>
#include <span>

namespace kdbg::explain::stepping {

/// Follows one call through its function's Python, to find the assignments that leave no op in the IR. Without it,
/// `peak` would keep its old value after `peak = new_peak`.
class SourceCursor {
public:
    /// An assignment that was passed, and to which no op gave a value.
    struct Passed {
        std::string name;
        std::uint32_t line = 0;
        /// The variable whose value it takes. Empty if that, or whether it ran at all, is not known.
        std::string source;
        /// It lies in the same block as the line that was moved to.
        bool isBesideNext = false;
    };

    /// `function` may be null: nothing is then ever passed. Both must outlive the cursor.
    SourceCursor(const instrument::PythonFunction* function, std::span<const instrument::PythonLine> lines);

    /// The program is now at this statement. `isExit` says that it is a loop or a branch, and has ended.
    std::vector<Passed> moveTo(std::uint32_t line, bool isExit);
    /// An op of the current statement has given the variable its value.
    void noteAssigned(const std::string& name) { m_assigned.insert(name); }
    /// Whether the statement, or a block of it, assigns the variable. True if the source is not known.
    bool mayAssign(std::uint32_t line, const std::string& name) const;

private:
    std::span<const instrument::PythonLine> linesFrom(std::uint32_t line) const;
    /// The statement's last line, with all its blocks.
    std::uint32_t endOf(std::uint32_t line) const;
    /// The innermost compound statement that starts at or before `first`, and holds `last`. 0 if there is none.
    std::uint32_t statementAround(std::uint32_t first, std::uint32_t last) const;
    bool staysInBlock(std::uint32_t first, std::uint32_t last, std::uint32_t indent) const;
    /// Whether the lines lie in different branches of one `if`.
    bool areAlternatives(std::uint32_t first, std::uint32_t last) const;
    /// Whether the statement has run, on the way from the current line to `next`. Absent if that is not known.
    std::optional<bool> hasRun(const instrument::PythonAssignment& assignment, std::uint32_t next) const;
    /// Whether a statement directly in the block on those lines needs an op, so that it cannot run unseen.
    bool needsOps(std::uint32_t first, std::uint32_t last, std::uint32_t indent) const;
    /// Passes the lines before `end`. `next` is where the program goes on, or 0 if that is further up.
    void pass(std::uint32_t end, std::uint32_t next, std::vector<Passed>& passed);

    const instrument::PythonFunction* m_function;
    std::span<const instrument::PythonLine> m_lines;
    std::uint32_t m_line = 0;
    std::uint32_t m_firstUnpassed = 0;
    std::set<std::string> m_assigned;
};

} // namespace kdbg::explain::stepping
