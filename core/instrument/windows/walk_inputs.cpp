#include "core/instrument/windows/walk_inputs.h"

#include "core/triton/types.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::instrument {

std::string variableOf(const ir::Module& module, ir::ValueId value) {
    const std::vector<std::string> names = module.locationNames(module.location(value));
    return names.empty() ? module.name(value).substr(module.isFunction(module[value].op) ? 1 : 0) : names.front();
}

WalkInputs::WalkInputs(const ir::Module& module, ir::OpId function, const WalkRequest& request)
    : m_module(module), m_request(request), m_launch(bindLaunch(module, function, request.snapshot, request.grid)) {
    m_launch.subgroup = request.subgroup;
    addParameters(function);
    for (const ir::OpId op : triton::Calls(module).reachableFrom(function)) {
        for (const ir::ValueId result : module.results(op)) {
            addResult(op, result);
        }
    }
}

WalkInputs::Entry& WalkInputs::add(WalkInput::Kind kind, const std::string& name, ir::ValueId value,
                                   std::optional<std::int64_t> known) {
    const auto [position, isNew] = m_byName.try_emplace(name, m_entries.size());
    if (isNew) {
        const auto given = m_request.values.find(name);
        m_entries.push_back({{kind, name, given != m_request.values.end() ? given->second : known}});
    }
    m_entries[position->second].values.push_back(value);
    return m_entries[position->second];
}

void WalkInputs::addParameter(const std::string& name, ir::ValueId value, interpreter::Number& number) {
    const bool isKnown = number.mark == interpreter::Mark::None;
    if (const auto known =
            add(WalkInput::Kind::Parameter, name, value, isKnown ? std::optional(number.value) : std::nullopt)
                .input.value) {
        number = {*known};
    }
}

void WalkInputs::addParameters(ir::OpId function) {
    const std::span<const ir::ValueId> values = m_module.arguments(m_module.body(function));
    // Triton passes a descriptor's shape and strides after it, under the same name.
    std::vector<std::string> following;
    std::string owner;
    for (std::size_t at = 0; at < values.size(); ++at) {
        interpreter::Launch::Parameter& parameter = m_launch.parameters[at];
        const bool isInteger = triton::typeOf(m_module, values[at]).isScalarInteger();
        std::string name = variableOf(m_module, values[at]);
        if (isInteger && !following.empty() && name.starts_with(owner)) {
            name = following.front();
            following.erase(following.begin());
        } else if (m_byName.contains(name)) {
            name = m_module.name(values[at]).substr(1);
        }
        if (isInteger) {
            parameter.number.value = triton::wrapped(parameter.number.value, tensor::bitsOf(parameter.element));
            addParameter(name, values[at], parameter.number);
        } else if (std::optional<interpreter::Window>& window = parameter.window) {
            following.clear();
            owner = name;
            for (const auto& [field, numbers] :
                 {std::pair("shape", &window->shape), {"stride", &window->strides}, {"offset", &window->offsets}}) {
                for (std::size_t axis = 0;
                     axis < window->rank && (!window->isDescriptor || numbers != &window->offsets); ++axis) {
                    addParameter(following.emplace_back(fmt::format("{}.{}.{}", name, field, axis)), values[at],
                                 numbers->at(axis));
                }
            }
            following.resize(window->isDescriptor ? following.size() : 0);
        }
    }
}

void WalkInputs::addResult(ir::OpId op, ir::ValueId result) {
    using triton::Op;
    const Op kind = triton::kindOf(m_module, op);
    const bool isFollowed = isBetween(kind, Op::Module, Op::MakeRange) || isBetween(kind, Op::AddI, Op::Select) ||
                            isBetween(kind, Op::ExtendS, Op::IndexCastU) || kind == Op::ApplyIndexing ||
                            kind == Op::DotWait ||
                            (kind == Op::Bitcast && triton::typeOf(m_module, m_module.operand(op, 0)).isInteger());
    if (isFollowed || !triton::typeOf(m_module, result).isScalarInteger()) {
        return;
    }
    const std::size_t axis = triton::gridAxisOf(m_module, op).value_or(0);
    const std::optional<Dim3>& grid = m_request.grid;
    Entry& entry = [&]() -> Entry& {
        switch (kind) {
        case Op::ProgramId:
            return add(WalkInput::Kind::Program, fmt::format("program_id.{}", axis), result,
                       m_request.program.at(axis));
        case Op::ProgramCount:
            return add(WalkInput::Kind::Grid, fmt::format("num_programs.{}", axis), result,
                       grid ? std::optional(grid->at(axis)) : std::nullopt);
        case Op::SubgroupId: return add(WalkInput::Kind::Subgroup, "subgroup_id", result, m_request.subgroup);
        default: return add(WalkInput::Kind::Computed, m_module.name(result), result, std::nullopt);
        }
    }();
    entry.isComputed =
        !entry.input.value && entry.input.kind == WalkInput::Kind::Computed && !m_request.snapshot.empty();
    m_byResult[result] = m_byName.at(entry.input.name);
}

void WalkInputs::addTo(interpreter::Demand& demand) const {
    for (const auto& [result, position] : m_byResult) {
        if (!m_entries[position].isComputed) {
            demand.supplied.push_back(result);
        }
    }
}

void WalkInputs::supply(ir::ValueId value, interpreter::Tile& tile) {
    const auto found = m_byResult.find(value);
    if (found == m_byResult.end()) {
        return;
    }
    Entry& entry = m_entries[found->second];
    if (entry.input.value) {
        tile = interpreter::integerTile(*entry.input.value);
    } else if (!entry.isComputed || isUnknown(markIn(tile))) {
        entry.isComputed = false;
        tile = markedTile(markOf(interpreter::Reason::MissingArgument, value));
    }
}

void WalkInputs::report(const interpreter::Slice& slice, Walk& walk) const {
    for (const Entry& entry : m_entries) {
        walk.accepted.push_back(entry.input.name);
        if (!entry.isComputed &&
            std::ranges::any_of(entry.values, [&](ir::ValueId value) { return slice.has(value); })) {
            walk.inputs.push_back(entry.input);
        }
    }
}

} // namespace kdbg::instrument
