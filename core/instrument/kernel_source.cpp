#include "core/instrument/kernel_source.h"

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/triton/flow.h"

#include <algorithm>
#include <ranges>
#include <set>

namespace kdbg::instrument {
namespace {

std::set<std::string> userFilesOf(const ir::Module& module) {
    std::set<std::string> files;
    for (const ir::OpId op : module.allOps()) {
        for (const ir::Frame& frame : module.frames(op)) {
            if (!isInTriton(frame)) {
                files.insert(frame.file);
            }
        }
    }
    return files;
}

/// The `p` of `tl.load(p)` and of `p.load(offsets)`.
std::string subjectOf(const PythonCall& call, const PythonFunction& function) {
    const bool isMethod = std::ranges::count(function.parameters, call.receiver) > 0 ||
                          assignmentBefore(function, call.receiver, call.span.begin) != nullptr;
    return isMethod || call.arguments.empty() ? call.receiver : call.arguments.front().second;
}

std::string argumentFor(const PythonCall& call, const PythonFunction& callee, const std::string& parameter) {
    const auto position =
        static_cast<std::size_t>(std::ranges::find(callee.parameters, parameter) - callee.parameters.begin());
    for (std::size_t index = 0; index < call.arguments.size(); ++index) {
        const auto& [keyword, name] = call.arguments[index];
        if (keyword.empty() ? index == position : keyword == parameter) {
            return name;
        }
    }
    return {};
}

} // namespace

bool isInTriton(const ir::Frame& frame) {
    return frame.file.find("/triton/language/") != std::string::npos ||
           frame.file.find("/triton/experimental/gluon/") != std::string::npos;
}

const PythonAssignment* assignmentBefore(const PythonFunction& function, std::string_view name, PythonPoint point) {
    for (const PythonAssignment& assignment : std::views::reverse(function.assignments)) {
        if (assignment.name == name && assignment.statement.end <= point) {
            return &assignment;
        }
    }
    return nullptr;
}

SourceFiles findSources(const ir::Module& module, const ir::SourceFinder& finder) {
    SourceFiles sources;
    for (const std::string& file : userFilesOf(module)) {
        if (const std::vector<std::filesystem::path> found = finder.find(file); found.size() == 1) {
            sources.emplace(file, makeBlob(cleanText(readFile(found.front()))));
        }
    }
    return sources;
}

KernelSource::KernelSource(const KernelIr& kernel) {
    const ir::Module& module = kernel.earliest();
    const std::vector<ir::Frame> home = module.frames(triton::kernelFunction(module));
    m_locatesAtStart = !home.empty() && home.front().column > 0U;
    if (!kernel.sources) {
        return;
    }
    for (const std::string& file : userFilesOf(module)) {
        if (const auto source = kernel.sources->find(file); source != kernel.sources->end()) {
            m_files.emplace(file, readPythonFunctions(source->second->readAll().view()));
        }
    }
    forgetEditedFiles(kernel);
}

void KernelSource::forgetEditedFiles(const KernelIr& kernel) {
    const ir::Module& module = kernel.earliest();
    std::set<std::string> edited;
    std::map<std::pair<std::string, const PythonAssignment*>, bool> namesAgree;
    for (const ir::OpId op : module.allOps()) {
        for (const ir::Frame& frame : module.frames(op)) {
            const PythonFunction* function = functionAt(frame);
            if ((!function && frame.line > 0) ||
                (function && module.isFunction(op) && function->span.begin.line != frame.line)) {
                edited.insert(frame.file);
            }
            const std::vector<const PythonAssignment*> assignments = assignmentsAt(frame);
            if (!frame.name.empty() && assignments.size() == 1 && kernel.frontend) {
                namesAgree[{frame.file, assignments.front()}] |= assignments.front()->name == frame.name;
            }
        }
    }
    for (const auto& [statement, agrees] : namesAgree) {
        if (!agrees) {
            edited.insert(statement.first);
        }
    }
    std::erase_if(m_files, [&](const auto& entry) { return edited.contains(entry.first); });
}

const PythonFunction* KernelSource::functionAt(const ir::Frame& frame) const {
    if (const auto file = m_files.find(frame.file); file != m_files.end()) {
        for (const PythonFunction& function : std::views::reverse(file->second)) {
            if (function.span.begin.line <= frame.line && frame.line <= function.span.end.line) {
                return &function;
            }
        }
    }
    return nullptr;
}

/// Older Tritons count columns from 0 at the function's `def`, and newer ones from 1 at the start of the line.
PythonPoint KernelSource::pointOf(const ir::Frame& frame, const PythonFunction& function) const {
    const std::uint32_t column = frame.column.value_or(0);
    return {frame.line, m_locatesAtStart ? std::max(column, 1U) - 1 : column + function.span.begin.column};
}

std::vector<const PythonAssignment*> KernelSource::assignmentsAt(const ir::Frame& frame) const {
    std::vector<const PythonAssignment*> found;
    if (const PythonFunction* function = functionAt(frame)) {
        const PythonPoint point = pointOf(frame, *function);
        for (const PythonAssignment& assignment : function->assignments) {
            if (assignment.value.contains(point)) {
                found.push_back(&assignment);
            }
        }
    }
    return found;
}

/// The innermost.
const PythonCall* KernelSource::callAround(const ir::Frame& frame, std::string_view callee) const {
    if (const PythonFunction* function = functionAt(frame)) {
        for (const PythonCall& call : std::views::reverse(function->calls)) {
            if (call.callee == callee && call.span.contains(pointOf(frame, *function))) {
                return &call;
            }
        }
    }
    return nullptr;
}

std::optional<KernelSource::Operand> KernelSource::operandOf(const std::vector<ir::Frame>& access,
                                                             std::string_view callee) const {
    const PythonFunction* inner = nullptr;
    std::string name;
    for (const ir::Frame& frame : access) {
        const PythonCall* call = callAround(frame, inner ? inner->name : callee);
        if (!call) {
            return std::nullopt;
        }
        const PythonFunction& function = *functionAt(frame);
        name = inner ? argumentFor(*call, *inner, name) : subjectOf(*call, function);
        PythonPoint point = call->span.begin;
        while (const PythonAssignment* assignment = assignmentBefore(function, name, point)) {
            if (assignment->alias.empty() && assignment->call.callee != "advance") {
                return Operand{name, assignment, frame.file};
            }
            name = assignment->alias.empty() ? subjectOf(assignment->call, function) : assignment->alias;
            point = assignment->statement.begin;
        }
        if (std::ranges::count(function.parameters, name) == 0) {
            return std::nullopt;
        }
        inner = &function;
    }
    return inner ? std::optional(Operand{.name = name}) : std::nullopt;
}

} // namespace kdbg::instrument
