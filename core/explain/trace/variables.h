#pragma once

#include "core/analysis/calls/kernel_code.h"
#include "core/instrument/python_functions.h"

namespace kdbg::explain {

/// What the user's Python calls the values of a kernel's IR, and the text of its statements.
class Variables {
public:
    Variables(const session::Session& session, const analysis::KernelCode& code);

    /// The variable or the parameter that holds the value. Empty for a step on the way to one, and inside Triton's own
    /// functions. A loop's carried values and results have their variable's name.
    const std::string& nameOf(ir::ValueId value) const { return m_names[indexOf(value)]; }
    /// The first line of the user's statement that holds the op. Absent inside a function of Triton's own that has not
    /// been inlined, such as `tl.sum`: ask for the call instead.
    const std::optional<SourcePlace>& statementOf(ir::OpId op) const { return m_statements[indexOf(op)]; }
    /// The first line of the statement that holds that line.
    SourcePlace statementAround(SourcePlace place) const;
    /// The statement that starts there, on one line and without comments. Empty if the session lacks the file.
    std::string codeAt(const SourcePlace& statement) const;

private:
    const instrument::PythonLine* lineAround(const SourcePlace& place) const;
    void placeOps(const session::Session& session, const ir::Module& module);
    void nameAssignments(const session::Session& session, const analysis::KernelCode& code);
    void nameParameters(const session::Session& session, const analysis::KernelCode& code);
    void inheritName(const ir::Module& module, ir::ValueId value);
    void nameCarriedValues(const ir::Module& module);
    void nameReversedIndices(const ir::Module& module);
    bool leavesItsStatement(const ir::Module& module, ir::ValueId value) const;

    std::vector<std::string> m_names;
    std::vector<std::optional<SourcePlace>> m_statements;
    std::map<std::string, std::vector<instrument::PythonLine>> m_files;
};

} // namespace kdbg::explain
