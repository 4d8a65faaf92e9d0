#include "core/explain/trace/variables.h"

#include "core/base/text.h"
#include "core/instrument/assignments.h"
#include "core/ir/user_source.h"
#include "core/tensor/properties.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <algorithm>

namespace kdbg::explain {
namespace {

/// The `i` of `for i in range(n):`.
std::string loopVariableIn(std::string_view code) {
    constexpr std::string_view kFor = "for ";
    const std::size_t end = code.find(" in ");
    return code.starts_with(kFor) && end != std::string_view::npos
               ? std::string(code.substr(kFor.size(), end - kFor.size()))
               : std::string();
}

/// From Triton 3.5, the text calls a loop's arguments after their variables: `%acc_12`. Empty for `%arg5`.
std::string variableInSpelling(const ir::Module& module, ir::ValueId value) {
    constexpr std::string_view kDigits = "0123456789";
    std::string name = module.name(value).substr(1);
    const std::size_t last = name.find_last_not_of(kDigits);
    if (last == std::string::npos || name.substr(0, last + 1) == "arg") {
        return {};
    }
    return name[last] == '_' && last + 1 < name.size() ? name.substr(0, last) : name;
}

/// What an op's result is assigned to, if it is the last of its statement.
std::string assignedBy(const instrument::KernelSource& source, const ir::Module& module, ir::ValueId value) {
    const ir::OpId op = module[value].op;
    const std::vector<ir::Frame> frames = module.frames(op);
    if (frames.empty() || !source.knows(frames[0].file)) {
        return frames.empty() || module.results(op).size() > 1 ? std::string() : frames[0].name;
    }
    for (const instrument::PythonAssignment* assignment : source.assignmentsAt(frames[0])) {
        if (assignment->elements == module.results(op).size() && assignment->element == module[value].index) {
            return assignment->name;
        }
    }
    return {};
}

} // namespace

Variables::Variables(const session::Session& session, const analysis::KernelCode& code)
    : m_names(code.module.valueCount()), m_statements(code.module.opCount()) {
    placeOps(session, code.module);
    nameParameters(session, code);
    nameAssignments(session, code);
    nameCarriedValues(code.module);
    nameReversedIndices(code.module);
}

const instrument::PythonLine* Variables::lineAround(const SourcePlace& place) const {
    const auto file = m_files.find(place.file);
    if (file == m_files.end()) {
        return nullptr;
    }
    const auto line = std::ranges::lower_bound(file->second, place.line, {},
                                               [](const instrument::PythonLine& it) { return it.span.end.line; });
    return line != file->second.end() && line->span.begin.line <= place.line ? &*line : nullptr;
}

SourcePlace Variables::statementAround(SourcePlace place) const {
    if (const instrument::PythonLine* line = lineAround(place)) {
        place.line = line->span.begin.line;
    }
    return place;
}

std::string Variables::codeAt(const SourcePlace& statement) const {
    const instrument::PythonLine* line = lineAround(statement);
    return line ? line->text : std::string();
}

void Variables::placeOps(const session::Session& session, const ir::Module& module) {
    for (const ir::OpId op : module.allOps()) {
        const std::optional<SourcePlace> place = ir::userSourceOf(module.frames(op));
        if (!place || ir::isInCompilerLibrary(place->file)) {
            continue;
        }
        const auto source = session.sources.find(place->file);
        if (source != session.sources.end() && !m_files.contains(place->file)) {
            m_files[place->file] = instrument::readPythonLines(source->second->readAll().view());
        }
        m_statements[indexOf(op)] = statementAround(*place);
    }
}

void Variables::nameParameters(const session::Session& session, const analysis::KernelCode& code) {
    const ir::Module& module = code.module;
    for (const ir::OpId op : module.allOps()) {
        if (!module.isFunction(op) || module.body(op) == ir::BlockId::None || !statementOf(op)) {
            continue;
        }
        for (const ir::ValueId parameter : module.arguments(module.body(op))) {
            const std::vector<std::string> names = module.locationNames(module.location(parameter));
            m_names[indexOf(parameter)] = names.empty() ? std::string() : names.front();
        }
    }
    // Before Triton 3.5, only the recording knows the kernel's own.
    const std::span<const ir::ValueId> parameters = module.arguments(module.body(code.function));
    for (const tensor::Tensor& tensor : session.tensors) {
        const auto position = tensor.origin.kernel == code.kernel
                                  ? parseNumber<std::size_t>(tensor::propertyOf(tensor, "position"))
                                  : std::nullopt;
        if (position && *position < parameters.size() && nameOf(parameters[*position]).empty()) {
            m_names[indexOf(parameters[*position])] = tensor.name;
        }
    }
}

bool Variables::leavesItsStatement(const ir::Module& module, ir::ValueId value) const {
    const std::optional<SourcePlace>& own = statementOf(module[value].op);
    return std::ranges::any_of(module.uses(value), [&](const ir::Use& use) {
        const bool handsOn = triton::isTerminator(triton::kindOf(module, use.op));
        return statementOf(handsOn ? module[use.op].parent : use.op) != own;
    });
}

void Variables::nameAssignments(const session::Session& session, const analysis::KernelCode& code) {
    const ir::Module& module = code.module;
    const bool isFrontend = code.stage == ir::Stage::Frontend;
    const instrument::KernelIr kernel{module, isFrontend ? &module : nullptr, &session.sources};
    const instrument::KernelSource source(kernel);
    for (const instrument::Assignment& assignment : instrument::assignmentsIn(kernel, source)) {
        const bool isAlias = assignment.python && assignment.python->statement.begin.line != assignment.statement.line;
        for (const ir::ValueId value : instrument::valuesOf(kernel, source, assignment).values) {
            if (!isAlias && nameOf(value).empty() && statementOf(module[value].op)) {
                m_names[indexOf(value)] = assignment.statement.name;
            }
        }
    }
    // That leaves block pointers, and the copies of a function that is called with several types.
    for (const ir::OpId op : isFrontend ? module.allOps() : std::vector<ir::OpId>()) {
        for (const ir::ValueId result : module.results(op)) {
            if (nameOf(result).empty() && statementOf(op) && !triton::isLoop(module, op) &&
                leavesItsStatement(module, result)) {
                m_names[indexOf(result)] = assignedBy(source, module, result);
            }
        }
    }
}

/// A carried value may start as another variable (`at = first`), and be handed on from one (`peak = new_peak`).
void Variables::inheritName(const ir::Module& module, ir::ValueId value) {
    std::string& name = m_names[indexOf(value)];
    const std::string spelled = module[value].isArgument() ? variableInSpelling(module, value) : std::string();
    const std::vector<ir::ValueId> sources = triton::incomingValues(module, value);
    for (const ir::ValueId source : sources) {
        const bool isBetter = name.empty() || (!spelled.empty() && nameOf(source) == spelled);
        name = isBetter ? nameOf(source) : name;
    }
    name = name.empty() && !sources.empty() ? spelled : name;
}

void Variables::nameCarriedValues(const ir::Module& module) {
    const auto inherit = [&](ir::ValueId value) { inheritName(module, value); };
    std::vector<ir::OpId> controls = module.allOps();
    std::erase_if(controls,
                  [&](ir::OpId op) { return !isStructuredControl(triton::kindOf(module, op)) || !statementOf(op); });
    // A branch inside a loop gives its name to what the loop carries, and a loop inside a branch to the branch.
    for (int pass = 0; pass < 2; ++pass) {
        for (const ir::OpId op : controls) {
            const std::span<const ir::ValueId> results = module.results(op);
            for (std::size_t region = 0; region < module.regions(op).size(); ++region) {
                std::ranges::for_each(module.arguments(module.body(op, region)), inherit);
            }
            const std::span<const ir::ValueId> arguments = module.arguments(module.body(op));
            if (triton::kindOf(module, op) == triton::Op::For && arguments.size() == results.size() + 1) {
                const std::string written = loopVariableIn(codeAt(*statementOf(op)));
                m_names[indexOf(arguments[0])] = written.empty() ? variableInSpelling(module, arguments[0]) : written;
                for (std::size_t at = 0; at < results.size(); ++at) {
                    m_names[indexOf(results[at])] = nameOf(arguments[at + 1]);
                }
            }
            std::ranges::for_each(results, inherit);
        }
    }
}

/// Triton runs a loop with a negative step forwards, and starts its body with `upper - index + lower`. That is the
/// user's variable, although it lies at the body's first statement.
void Variables::nameReversedIndices(const ir::Module& module) {
    for (const ir::OpId loop : module.allOps()) {
        if (triton::kindOf(module, loop) != triton::Op::For || !statementOf(loop) ||
            module.arguments(module.body(loop)).empty()) {
            continue;
        }
        const ir::ValueId index = module.arguments(module.body(loop)).front();
        const auto onlyResultFrom = [&](ir::ValueId value, triton::Op kind, ir::ValueId first, ir::ValueId second) {
            const auto uses = value == ir::ValueId::None ? std::span<const ir::Use>() : module.uses(value);
            const ir::OpId op = uses.size() == 1 ? uses.front().op : ir::OpId::None;
            const bool fits = triton::kindOf(module, op) == kind && module.operand(op, 0) == first &&
                              module.operand(op, 1) == second && module.results(op).size() == 1;
            return fits ? module.results(op).front() : ir::ValueId::None;
        };
        const ir::ValueId rest = onlyResultFrom(index, triton::Op::SubI, module.operand(loop, 1), index);
        const ir::ValueId reversed = onlyResultFrom(rest, triton::Op::AddI, rest, module.operand(loop, 0));
        if (reversed != ir::ValueId::None) {
            m_names[indexOf(reversed)] = std::exchange(m_names[indexOf(index)], {});
            m_names[indexOf(rest)].clear();
            m_statements[indexOf(module[rest].op)] = m_statements[indexOf(module[reversed].op)] = statementOf(loop);
        }
    }
}

} // namespace kdbg::explain
