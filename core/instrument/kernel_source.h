#pragma once

#include "core/instrument/python_functions.h"
#include "core/instrument/watchable.h"

namespace kdbg::instrument {

/// A kernel's Python, looked up by the locations in its IR. Triton names no variable in its IR before 3.5, and in no
/// version those of a tuple assignment.
class KernelSource {
public:
    explicit KernelSource(const KernelIr& kernel);

    /// The block pointer or descriptor that an access goes through.
    struct Operand {
        std::string name;
        /// Where it was made. Null for a parameter of the kernel.
        const PythonAssignment* assignment = nullptr;
        std::string file;
    };

    /// False for a file that is missing, or that does not fit the IR because it has been edited since.
    bool knows(const std::string& file) const { return m_files.contains(file); }
    /// From Triton 3.8, an op lies where its expression starts, so both additions of `a + b + c` lie at `a`. Before, it
    /// lies at its last operand.
    bool locatesAtStart() const { return m_locatesAtStart; }

    /// Null outside any function of a known file.
    const PythonFunction* functionAt(const ir::Frame& frame) const;
    /// The variables whose value the code at that position helps to compute.
    std::vector<const PythonAssignment*> assignmentsAt(const ir::Frame& frame) const;
    /// Follows `advance`, other names and helpers' parameters back from a load or a store, given its frames.
    std::optional<Operand> operandOf(const std::vector<ir::Frame>& access, std::string_view callee) const;

private:
    PythonPoint pointOf(const ir::Frame& frame, const PythonFunction& function) const;
    const PythonCall* callAround(const ir::Frame& frame, std::string_view callee) const;
    void forgetEditedFiles(const KernelIr& kernel);

    std::map<std::string, std::vector<PythonFunction>> m_files;
    bool m_locatesAtStart = false;
};

/// Whether the frame lies in Triton's own functions, such as `tl.sum`.
bool isInTriton(const ir::Frame& frame);

/// The function's last assignment to `name` that ends before `point`, or null.
const PythonAssignment* assignmentBefore(const PythonFunction& function, std::string_view name, PythonPoint point);

} // namespace kdbg::instrument
