// Lists a kernel's assignments: from its Python where that is at hand, and otherwise from the names in its locations.

#include "core/instrument/assignments.h"

#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <algorithm>
#include <set>

namespace kdbg::instrument {

using ir::OpId;

namespace {

bool canEndAssignment(const ir::Module& module, OpId op) {
    return !module.results(op).empty() && !triton::isLoop(module, op) &&
           triton::kindOf(module, op) != triton::Op::Poison && triton::runsOncePerProgram(module, op);
}

/// A loop takes the names of what it carries, and lends them to the pipeliner's ops.
std::vector<Assignment> assignmentsByName(const ir::Module& module, const KernelSource& source) {
    std::set<std::pair<std::string, std::uint32_t>> loopLines;
    std::map<std::tuple<std::string, std::string, std::uint32_t>, Assignment> byStatement;
    for (const OpId op : module.allOps()) {
        for (const ir::Frame& frame : module.frames(op)) {
            if (triton::isLoop(module, op)) {
                loopLines.emplace(frame.file, frame.line);
                break;
            }
            if (!frame.name.empty() && !isInTriton(frame) && !source.knows(frame.file) &&
                canEndAssignment(module, op) && !isStructuredControl(triton::kindOf(module, op))) {
                byStatement[{frame.name, frame.file, frame.line}] = {frame, frame.line, op, frame};
            }
        }
    }
    std::vector<Assignment> assignments;
    for (const auto& entry : byStatement) {
        const Assignment& assignment = entry.second;
        const ir::Frame& statement = assignment.statement;
        // The arguments of a call may stand on later lines than the call itself.
        const bool isArgument =
            std::ranges::any_of(module.uses(module.results(assignment.last).front()), [&](const ir::Use& use) {
                return use.op > assignment.last && module[use.op].block == module[assignment.last].block &&
                       std::ranges::any_of(module.frames(use.op), [&](const ir::Frame& frame) {
                           return frame.name == statement.name && frame.file == statement.file &&
                                  frame.line < statement.line && !loopLines.contains({frame.file, frame.line});
                       });
            });
        if (!isArgument && !loopLines.contains({statement.file, statement.line})) {
            assignments.push_back(assignment);
        }
    }
    return assignments;
}

/// The assignment whose value `x = y` takes over, if no branch or loop can come between them.
const PythonAssignment* originalOf(const PythonFunction& function, const PythonAssignment* assignment) {
    while (assignment && !assignment->alias.empty()) {
        const PythonAssignment* earlier = assignmentBefore(function, assignment->alias, assignment->statement.begin);
        assignment = earlier && earlier->block == assignment->block ? earlier : nullptr;
    }
    return assignment;
}

std::vector<Assignment> assignmentsBySource(const ir::Module& module, const KernelSource& source) {
    std::map<const PythonAssignment*, std::pair<OpId, ir::Frame>> lastOps;
    std::map<const PythonFunction*, std::string> files;
    for (const OpId op : module.allOps()) {
        for (const ir::Frame& frame : canEndAssignment(module, op) ? module.frames(op) : std::vector<ir::Frame>()) {
            for (const PythonAssignment* python : source.assignmentsAt(frame)) {
                const auto known = lastOps.find(python);
                const bool isBranch = known != lastOps.end() && module.isInside(op, known->second.first);
                // Triton makes the constants of `a, b = x + 1, 0` last, at the position of the first element.
                const bool isElement = python->value.begin != python->statement.begin;
                if (!isBranch && (!isElement || triton::kindOf(module, op) != triton::Op::Constant)) {
                    lastOps[python] = {op, frame};
                    files[source.functionAt(frame)] = frame.file;
                }
            }
        }
    }
    std::vector<Assignment> assignments;
    for (const auto& [function, file] : files) {
        for (const PythonAssignment& python : function->assignments) {
            if (const auto found = lastOps.find(originalOf(*function, &python)); found != lastOps.end()) {
                assignments.push_back({{.file = file, .line = python.statement.begin.line, .name = python.name},
                                       python.statement.end.line,
                                       found->second.first,
                                       found->second.second,
                                       found->first});
            }
        }
    }
    return assignments;
}

} // namespace

std::vector<Assignment> assignmentsIn(const KernelIr& kernel, const KernelSource& source) {
    std::vector<Assignment> assignments = assignmentsByName(kernel.earliest(), source);
    std::ranges::move(assignmentsBySource(kernel.earliest(), source), std::back_inserter(assignments));
    std::ranges::stable_sort(assignments, {},
                             [](const Assignment& it) { return std::tie(it.statement.file, it.statement.line); });
    return assignments;
}

} // namespace kdbg::instrument
