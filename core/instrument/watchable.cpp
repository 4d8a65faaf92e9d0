#include "core/instrument/watchable.h"

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/instrument/assignments.h"
#include "core/instrument/slots.h"
#include "core/instrument/structure.h"
#include "core/instrument/targets.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <algorithm>
#include <set>

namespace kdbg::instrument {

using ir::OpId;
using ir::ValueId;
using triton::kindOf;
using triton::Op;
using triton::Role;
using triton::roleOf;

namespace {

bool hasFrame(const ir::Module& module, OpId op, const std::function<bool(const ir::Frame&)>& matches) {
    return std::ranges::any_of(module.frames(op), matches);
}

Choice choiceOf(const KernelIr& kernel, const KernelSource& source, const Assignment& assignment) {
    const ir::Frame& statement = assignment.statement;
    const AssignedValues found = valuesOf(kernel, source, assignment);
    Choice choice{{.variable = statement.name, .file = statement.file, .sourceLine = statement.line},
                  {},
                  found.obstacle,
                  assignment.lastLine};
    for (const ValueId value : found.values) {
        choice.targets.push_back({value});
    }
    describeTargets(kernel.ttgir, choice);
    return choice;
}

bool isOnItsLines(const Choice& choice, std::uint32_t line) {
    return line == choice.description.sourceLine || (line > choice.description.sourceLine && line <= choice.lastLine);
}

/// `name` or `name@12`.
std::pair<std::string_view, std::optional<std::uint32_t>> splitLine(std::string_view spec) {
    const std::size_t at = spec.rfind('@');
    const auto line = at == std::string_view::npos ? std::nullopt : parseNumber<std::uint32_t>(spec.substr(at + 1));
    return {line ? spec.substr(0, at) : spec, line};
}

/// What watching the value records: itself, or for a copy's token the tile that it stands for.
ValueId dataOf(const ir::Module& ttgir, ValueId value) {
    OpId op = ttgir.definingOp(value);
    if (roleOf(ttgir, op) == Role::Commit) {
        op = ttgir.definingOp(ttgir.operand(op, 0));
    }
    if (op != OpId::None && triton::isCopy(ttgir, op)) {
        value = slotOf(ttgir, op);
    }
    const bool isSlot = typeOrNothing(ttgir, value).kind == ir::Type::Kind::MemDesc;
    const OpId owner = value == ValueId::None ? OpId::None : ttgir[value].op;
    const bool isReachable = owner != OpId::None &&
                             (ttgir.isFunction(owner) || triton::runsOncePerProgram(ttgir, owner)) &&
                             (!ttgir[value].isArgument() || ttgir.isFunction(owner) || triton::isLoop(ttgir, owner));
    return isReachable && holdsData(ttgir, value) && (!isSlot || findRead(ttgir, value)) ? value : ValueId::None;
}

Choice chooseValue(const ir::Module& ttgir, std::string_view spec) {
    const auto [name, line] = splitLine(spec);
    std::vector<ValueId> found;
    std::vector<std::string> names;
    for (std::uint32_t index = 0; index < ttgir.valueCount(); ++index) {
        const auto value = static_cast<ValueId>(index);
        const std::string& spelled = names.emplace_back(ttgir.name(value));
        if ((spelled == name || spelled == fmt::format("{}#0", name)) &&
            (!line || ttgir[ttgir[value].op].line == *line)) {
            found.push_back(value);
        }
    }
    if (found.empty()) {
        fail("{}", describeNoMatch("SSA value", spec, names));
    }
    if (found.size() > 1) {
        fail("{} values are called {}; add the line of the TTGIR, as in {}@{}", found.size(), name, name,
             ttgir[ttgir[found.front()].op].line);
    }
    if (dataOf(ttgir, found.front()) == ValueId::None) {
        fail("{} holds no data that can be recorded", name);
    }
    return {{.variable = std::string(name)}, {{dataOf(ttgir, found.front())}}, {}};
}

/// A line that assigns nothing gives what it stores, or else the last thing that it computes.
Choice chooseLine(const ir::Module& ttgir, const std::vector<Choice>& choices, std::string_view file,
                  std::uint32_t line) {
    const auto isThere = [&](std::string_view path, std::uint32_t number) {
        return number == line && (file.empty() || path == file || path.ends_with(fmt::format("/{}", file)));
    };
    for (const Choice& choice : choices) {
        if (isThere(choice.description.file, line) && isOnItsLines(choice, line)) {
            return choice;
        }
    }
    const auto isOnLine = [&](OpId op) {
        return hasFrame(ttgir, op,
                        [&](const ir::Frame& frame) { return isThere(frame.file, frame.line) && !isInTriton(frame); });
    };
    Choice choice{{.variable = fmt::format("line {}", line)}, {}, "nothing on it is left in the compiled kernel"};
    for (const OpId op : ttgir.nestedOps(triton::kernelFunction(ttgir))) {
        if (triton::isLoop(ttgir, op) && isOnLine(op) && kindOf(ttgir, op) == Op::For) {
            return {choice.description, {{ttgir.arguments(triton::loopBody(ttgir, op)).front()}}, {}};
        }
        if (kindOf(ttgir, op) == Op::Store && isOnLine(op) && holdsData(ttgir, ttgir.operand(op, 1))) {
            choice.targets.push_back({ttgir.operand(op, 1)});
        }
    }
    if (const std::vector<ValueId> finals = finalValues(ttgir, isOnLine); choice.targets.empty() && !finals.empty()) {
        choice.targets.push_back({finals.back()});
    }
    return choice;
}

Choice chooseVariable(const std::vector<Choice>& choices, std::string_view spec) {
    const auto [name, line] = splitLine(spec);
    std::vector<std::string> specs;
    for (const Choice& choice : choices) {
        const Watchable& it = choice.description;
        if (it.spec == spec || (it.variable == name && line && isOnItsLines(choice, *line))) {
            return choice;
        }
        if (!choice.targets.empty()) {
            specs.push_back(it.spec);
        }
    }
    fail("{}", describeNoMatch("variable", spec, specs));
}

} // namespace

std::vector<Choice> choicesOf(const KernelIr& kernel) {
    const KernelSource source(kernel);
    std::vector<Choice> choices = windowChoices(kernel, source);
    std::set<std::string> windows;
    for (const Choice& choice : choices) {
        windows.insert(choice.description.variable);
    }
    for (const Assignment& assignment : assignmentsIn(kernel, source)) {
        if (!windows.contains(assignment.statement.name)) {
            choices.push_back(choiceOf(kernel, source, assignment));
        }
    }
    const ir::Module& ttgir = kernel.ttgir;
    const std::vector<ir::Frame> home = ttgir.frames(triton::kernelFunction(ttgir));
    // Helpers come first, so that a name that the kernel itself assigns means that assignment.
    std::ranges::stable_sort(choices, {}, [&](const Choice& choice) {
        const Watchable& it = choice.description;
        return std::tuple(!home.empty() && it.file == home.front().file, it.file, it.sourceLine);
    });
    std::set<std::string> named;
    for (std::size_t index = choices.size(); index-- > 0;) {
        Watchable& it = choices[index].description;
        it.spec = named.insert(it.variable).second ? it.variable : fmt::format("{}@{}", it.variable, it.sourceLine);
    }
    return choices;
}

Choice choose(const KernelIr& kernel, const std::vector<Choice>& choices, std::string_view spec) {
    const std::size_t colon = spec.rfind(':');
    const bool hasFile = colon != std::string_view::npos;
    Choice choice;
    if (spec.starts_with('%')) {
        choice = chooseValue(kernel.ttgir, spec);
    } else if (const auto line = parseNumber<std::uint32_t>(hasFile ? spec.substr(colon + 1) : spec)) {
        choice = chooseLine(kernel.ttgir, choices, hasFile ? spec.substr(0, colon) : "", *line);
    } else {
        choice = chooseVariable(choices, spec);
    }
    if (choice.targets.empty()) {
        fail("{}", choice.obstacle);
    }
    if (choice.description.spec.empty()) {
        choice.description.spec = choice.description.variable;
    }
    return choice;
}

std::vector<Watchable> watchables(const KernelIr& kernel) {
    std::vector<Watchable> list;
    for (const Choice& choice : choicesOf(kernel)) {
        if (!choice.targets.empty()) {
            list.push_back(choice.description);
        }
    }
    return list;
}

std::optional<std::string> watchSpecOf(const ir::Module& ttgir, OpId op) {
    ValueId value = ttgir.results(op).empty() ? ValueId::None : ttgir.results(op).front();
    if (value == ValueId::None && triton::isCopy(ttgir, op)) {
        value = slotOf(ttgir, op);
    } else if (kindOf(ttgir, op) == Op::Store) {
        value = ttgir.operand(op, 1);
    }
    if (value == ValueId::None || dataOf(ttgir, value) == ValueId::None) {
        return std::nullopt;
    }
    std::string name = ttgir.name(value);
    for (std::uint32_t index = 0; index < ttgir.valueCount(); ++index) {
        if (const auto other = static_cast<ValueId>(index); other != value && ttgir.name(other) == name) {
            return fmt::format("{}@{}", name, ttgir[ttgir[value].op].line);
        }
    }
    return name;
}

std::string_view nameOf(Watchable::Kind kind) {
    switch (kind) {
    case Watchable::Kind::Value: return "value";
    case Watchable::Kind::Slot: return "slot";
    case Watchable::Kind::Window: return "window";
    }
    return {};
}

std::string_view wordsFor(Watchable::Kind kind) {
    switch (kind) {
    case Watchable::Kind::Value: return "registers";
    case Watchable::Kind::Slot: return "shared memory";
    case Watchable::Kind::Window: return "block pointer or descriptor";
    }
    return {};
}

} // namespace kdbg::instrument
