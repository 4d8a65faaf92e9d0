#include "core/instrument/windows/walk_state.h"

#include "core/instrument/structure.h"
#include "core/ir/custom_syntax.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::instrument::walking {

using ir::OpId;
using ir::Role;
using ir::ValueId;
using Kind = ir::Type::Kind;

namespace {

bool isInteger(const ir::Type& type) {
    return type.kind == Kind::Scalar && type.element.starts_with('i');
}

std::int64_t bytesOf(const ir::Type& type) {
    return std::max((ir::bitWidth(type.element).value_or(8) + 7) / 8, 1);
}

std::optional<Access> accessOf(const ir::Module& module, OpId op) {
    if (module.name(op).ends_with("gather") || module.name(op).ends_with("scatter")) {
        return std::nullopt;
    }
    switch (roleOf(module, op)) {
    case Role::Load:
    case Role::TmaLoad:
    case Role::TdmCopy: return Access::Load;
    case Role::Store:
    case Role::TmaStore:
    case Role::TdmStore: return Access::Store;
    case Role::Prefetch: return Access::Prefetch;
    default: return std::nullopt;
    }
}

/// Triton numbers zero 1 and NaN 2.
Padding paddingOf(const ir::Module& module, OpId op, Padding otherwise) {
    const std::string_view spelled = module.attribute(op, "padding").value_or("");
    if (spelled.starts_with('2') || spelled.starts_with("nan")) {
        return Padding::Nan;
    }
    return spelled.empty() ? otherwise : Padding::Zero;
}

/// The number in `%tile[3]`.
std::optional<std::int64_t> partIndexOf(const ir::Module& module, OpId op) {
    const std::string_view rest = module.text({module.operands(op).front().text.end, module[op].text.end});
    return rest.starts_with('[') ? ir::parseInteger(rest.substr(1, rest.find(']') - 1))
                                 : ir::integerAttribute(module, op, "index");
}

} // namespace

State::State(const ir::Module& module, OpId function, const WalkRequest& request)
    : m_module(module), m_request(request), m_values(module.valueCount() + 1) {
    bindParameters(function);
}

const Value& State::operator[](ValueId value) const {
    return value == ValueId::None ? m_values.back() : m_values[indexOf(value)];
}

void State::assign(std::span<const ValueId> names, const Values& values) {
    for (std::size_t at = 0; at < names.size(); ++at) {
        m_values[indexOf(names[at])] = at < values.size() ? values[at] : Value();
    }
}

Values State::operandsOf(OpId op, std::size_t first) const {
    Values values;
    for (std::size_t at = first; op != OpId::None && at < m_module.operands(op).size(); ++at) {
        values.push_back((*this)[m_module.operand(op, at)]);
    }
    return values;
}

const ir::Type& State::typeOf(ValueId value) {
    const auto known = m_types.find(value);
    return known != m_types.end() ? known->second : m_types[value] = typeOrNothing(m_module, value);
}

Number State::input(WalkInput::Kind kind, const std::string& name, std::optional<std::int64_t> value) {
    const auto [entry, isNew] = m_inputPositions.try_emplace(name, m_inputs.size());
    if (isNew) {
        const auto given = m_request.values.find(name);
        m_inputs.push_back({kind, name, given != m_request.values.end() ? given->second : value});
    }
    Number number{m_inputs[entry->second].value};
    if (entry->second < number.inputs.size()) {
        number.inputs.set(entry->second);
    }
    return number;
}

std::string State::nameOfMade(ValueId value) const {
    if (const auto parameter = m_parameterNames.find(value); parameter != m_parameterNames.end()) {
        return parameter->second;
    }
    const std::vector<std::string> names = m_module.locationNames(m_module.location(value));
    return names.empty() ? m_module.name(value) : names.front();
}

void State::bindParameters(OpId function) {
    const std::span<const ValueId> parameters = m_module.arguments(m_module.body(function));
    for (std::size_t at = 0; at < parameters.size(); ++at) {
        const ValueId parameter = parameters[at];
        std::string name = nameOfMade(parameter);
        if (name.starts_with('%') || m_inputPositions.contains(name)) {
            name = m_module.name(parameter).substr(1);
        }
        m_parameterNames[parameter] = name;
        const ir::Type& type = typeOf(parameter);
        Value& value = m_values[indexOf(parameter)];
        if (isInteger(type)) {
            value.number = input(WalkInput::Kind::Parameter, name);
        } else if (!isWindow(type)) {
            value = {{0}, parameter};
        } else {
            const auto fields = [&](std::string_view field) {
                std::vector<Number> numbers;
                numbers.reserve(type.shape.size());
                for (std::size_t axis = 0; axis < type.shape.size(); ++axis) {
                    numbers.push_back(input(WalkInput::Kind::Parameter, fmt::format("{}.{}.{}", name, field, axis)));
                }
                return numbers;
            };
            const bool isDescriptor = type.kind == Kind::TensorDescriptor;
            const Block block{parameter,
                              parameter,
                              isDescriptor,
                              {0},
                              fields("shape"),
                              fields("stride"),
                              isDescriptor ? std::vector<Number>(type.shape.size()) : fields("offset"),
                              std::vector(type.shape.size(), isDescriptor),
                              Padding::Zero};
            value = holding(block);
            // Triton passes a descriptor's shape and strides after it, under the same name.
            for (const std::vector<Number>* list : {&block.shape, &block.strides}) {
                for (const Number& number : *list) {
                    if (at + 1 < parameters.size() && nameOfMade(parameters[at + 1]).starts_with(name) &&
                        isDescriptor && isInteger(typeOf(parameters[at + 1]))) {
                        m_values[indexOf(parameters[++at])].number = number;
                    }
                }
            }
        }
    }
}

void State::run(OpId op, const Situation& situation) {
    const Value value = compute(op, situation);
    for (const ValueId result : m_module.results(op)) {
        m_values[indexOf(result)] = m_module[result].index == 0 ? value : Value();
    }
}

Value State::compute(OpId op, const Situation& situation) {
    const Value& first = (*this)[m_module.operand(op, 0)];
    if (const std::optional<Access> kind = first.block ? accessOf(m_module, op) : std::nullopt) {
        return access(op, *kind, situation);
    }
    if (m_module.results(op).empty()) {
        if (m_module.name(op).ends_with("tensormap_create")) {
            makeTensorMap(op);
        }
        return {};
    }
    if (first.block && ir::modernName(m_module.name(op)).dialect == "ttig") {
        return computeParts(op, situation);
    }
    if (std::optional<Value> window = computeWindow(op)) {
        return *window;
    }
    const ValueId result = m_module.results(op).front();
    if (typeOf(result).kind != Kind::Pointer && !isInteger(typeOf(result))) {
        return {};
    }
    if (std::optional<Value> scalar = computeScalar(op)) {
        return *scalar;
    }
    return isInteger(typeOf(result)) ? Value{input(WalkInput::Kind::Computed, m_module.name(result))} : Value();
}

std::optional<Value> State::computeScalar(OpId op) {
    const std::string_view name = m_module.name(op);
    const ValueId result = m_module.results(op).front();
    const Value& first = (*this)[m_module.operand(op, 0)];
    const Value& second = (*this)[m_module.operand(op, 1)];
    if (name == "tt.addptr") {
        return Value{advanced(first.number, second.number, bytesOf(typeOf(result))), first.parameter};
    }
    if (name.ends_with(".bitcast") && (isInteger(typeOf(m_module.operand(op, 0))) || !isInteger(typeOf(result)))) {
        return first;
    }
    if (name == "tt.get_program_id") {
        const std::size_t axis = ir::gridAxisOf(m_module, op).value_or(0);
        return Value{input(WalkInput::Kind::Program, fmt::format("program_id.{}", axis), m_request.program[axis])};
    }
    if (name == "tt.get_num_programs") {
        const std::size_t axis = ir::gridAxisOf(m_module, op).value_or(0);
        return Value{input(WalkInput::Kind::Grid, fmt::format("num_programs.{}", axis),
                           m_request.grid ? std::optional((*m_request.grid)[axis]) : std::nullopt)};
    }
    if (name == "gpu.subgroup_id" || name.ends_with(".sub_group_id")) {
        return Value{input(WalkInput::Kind::Subgroup, "subgroup_id", m_request.subgroup)};
    }
    const auto [entry, isNew] = m_arithmetic.try_emplace(op);
    std::optional<schedule::Instruction>& instruction = entry->second;
    if (isNew && isInteger(typeOf(result)) && isInteger(typeOf(m_module.operand(op, 0)))) {
        const auto widthOf = [&](ValueId value) {
            return static_cast<std::uint8_t>(std::clamp(ir::bitWidth(typeOf(value).element).value_or(64), 1, 64));
        };
        instruction = schedule::arithmeticOf(m_module, op, widthOf(result), widthOf(m_module.operand(op, 0)));
    }
    if (!instruction) {
        const std::optional<std::int64_t> constant = ir::constantInteger(m_module, result);
        return constant || name == "ub.poison" ? std::optional(Value{{constant}}) : std::nullopt;
    }
    const std::optional<std::int64_t> right = m_module.operands(op).size() == 1 ? 0 : second.number.value;
    const bool isTimesZero = instruction->code == schedule::Code::Multiply && (first.number.value == 0 || right == 0);
    Value value{{.inputs = first.number.inputs | second.number.inputs}};
    if (isTimesZero || (first.number.value && right)) {
        value.number.value = isTimesZero ? 0 : schedule::evaluate(*instruction, *first.number.value, *right);
    }
    return value;
}

std::optional<Value> State::computeWindow(OpId op) {
    const std::string_view name = m_module.name(op);
    const Value& first = (*this)[m_module.operand(op, 0)];
    if (name == "tt.make_tensor_ptr" || name == "tt.make_tensor_descriptor") {
        return holding(make(op, typeOf(m_module.results(op).front()).shape.size()));
    }
    if (name == "arith.select" && m_module.operands(op).size() == 3) {
        const Values choices = operandsOf(op, 1);
        Value chosen =
            first.number.value ? choices[*first.number.value != 0 ? 0 : 1] : joined({choices[0]}, {choices[1]}).front();
        chosen.number.inputs |= first.number.inputs;
        return chosen;
    }
    if (!first.block) {
        return std::nullopt;
    }
    if (name == "tt.advance") {
        return holding(advanced(*first.block, operandsOf(op, 1)));
    }
    if (name.ends_with("reinterpret_tensor_descriptor")) {
        Block block = *first.block;
        block.maker = m_module.results(op).front();
        return holding(std::move(block));
    }
    return name.ends_with(".convert_layout") ? std::optional(first) : std::nullopt;
}

Value State::computeParts(OpId op, const Situation& situation) {
    const std::string_view name = ir::modernName(m_module.name(op)).op;
    const Values operands = operandsOf(op);
    const ir::Type& from = typeOf(m_module.operand(op, 0));
    const ir::Type& to = typeOf(m_module.results(op).front());
    std::optional<Block> block;
    if (const auto index = name == "extract" ? partIndexOf(m_module, op) : std::nullopt) {
        block = partOf(*operands.front().block, from.shape, to.shape, *index);
    } else if (name == "glue") {
        block = glued(operands, to.shape, from.shape);
    }
    if (block && !isWindow(to)) {
        record(op, name == "glue" ? Access::Glue : Access::Extract, *block, to, situation);
    }
    return block ? holding(std::move(*block)) : Value();
}

Block State::make(OpId op, std::size_t rank) {
    const bool isDescriptor = m_module.name(op).ends_with("descriptor");
    const Value& base = (*this)[m_module.operand(op, 0)];
    Block block{.maker = m_module.results(op).front(),
                .parameter = base.parameter,
                .isDescriptor = isDescriptor,
                .base = base.number,
                .checked = std::vector(rank, isDescriptor),
                .padding = paddingOf(m_module, op, Padding::Zero)};
    std::size_t operand = 1;
    for (std::vector<Number>* list : {&block.shape, &block.strides, &block.offsets}) {
        for (std::size_t axis = 0; axis < rank; ++axis) {
            list->push_back((*this)[m_module.operand(op, operand++)].number);
        }
    }
    return block;
}

// After the memory and the base come the box, the sizes, the outer strides in bytes and the steps, each from the
// innermost axis outwards.
void State::makeTensorMap(OpId op) {
    const Values operands = operandsOf(op);
    const std::size_t rank = operands.size() / 4;
    if (rank == 0 || operands.size() != 1 + 4 * rank || m_module.operand(op, 0) == ValueId::None) {
        return;
    }
    Block block{.maker = m_module.operand(op, 0),
                .parameter = operands[1].parameter,
                .isDescriptor = true,
                .base = operands[1].number,
                .offsets = std::vector<Number>(rank),
                .checked = std::vector(rank, true),
                .padding = ir::integerAttribute(m_module, op, "fill_mode") == 1 ? Padding::Nan : Padding::Zero};
    for (std::size_t inwards = rank; inwards-- > 0;) {
        block.shape.push_back(operands[2 + rank + inwards].number);
        Number& stride = block.strides.emplace_back(inwards == 0 ? Number{1} : operands[1 + 2 * rank + inwards].number);
        if (inwards > 0 && stride.value) {
            *stride.value /= bytesOf(typeOf(m_module.operand(op, 1)));
        }
    }
    m_values[indexOf(m_module.operand(op, 0))] = holding(std::move(block));
}

Value State::access(OpId op, Access kind, Situation situation) {
    const ir::Type& type = typeOf(m_module.operand(op, 0));
    Block block = *(*this)[m_module.operand(op, 0)].block;
    std::size_t operand = 1;
    if (block.isDescriptor) {
        for (Number& offset : block.offsets) {
            offset = (*this)[m_module.operand(op, operand++)].number;
        }
    } else {
        const auto axes = ir::parseIntegers(m_module.attribute(op, "boundaryCheck").value_or(""));
        for (std::size_t axis = 0; axis < block.checked.size(); ++axis) {
            block.checked[axis] = axes && std::ranges::count(*axes, static_cast<std::int64_t>(axis)) > 0;
        }
        block.padding = paddingOf(m_module, op, Padding::Undefined);
    }
    // The pipeliner runs accesses ahead under a predicate.
    for (; operand < m_module.operands(op).size(); ++operand) {
        if (const ValueId predicate = m_module.operand(op, operand); typeOf(predicate).text == "i1") {
            const Number& number = (*this)[predicate].number;
            situation.isRecorded = situation.isRecorded && number.value != 0;
            situation.isCertain = situation.isCertain && number.value;
            situation.inputs |= number.inputs;
        }
    }
    record(op, kind, block, type, situation);
    return holding(std::move(block));
}

void State::record(OpId op, Access kind, const Block& block, const ir::Type& type, const Situation& situation) {
    m_needed |= situation.inputs;
    if (!situation.isRecorded || type.shape.size() != block.shape.size() || !type.elementCount()) {
        return;
    }
    const auto [entry, isNew] = m_pathPositions.try_emplace({op, situation.call}, m_paths.size());
    if (isNew) {
        m_paths.push_back({op, kind, nameOfMade(block.maker), type.shape, type.element, block.checked, block.padding});
    }
    const auto plain = [&](const std::vector<Number>& numbers) {
        std::vector<std::optional<std::int64_t>> values;
        for (const Number& number : numbers) {
            m_needed |= number.inputs;
            values.push_back(number.value);
        }
        return values;
    };
    Window window{.shape = plain(block.shape), .strides = plain(block.strides), .offsets = plain(block.offsets)};
    m_needed |= block.base.inputs;
    if (block.parameter != ValueId::None) {
        window.argument = nameOfMade(block.parameter);
        window.origin = block.base.value ? std::optional(*block.base.value / bytesOf(type)) : std::nullopt;
    }
    m_paths[entry->second].steps.push_back({std::move(window), situation.iteration, situation.isCertain});
    ++m_steps;
}

Walk State::finish() && {
    Walk walk{.paths = std::move(m_paths)};
    for (std::size_t at = 0; at < m_inputs.size(); ++at) {
        walk.accepted.push_back(m_inputs[at].name);
        if (at < m_needed.size() && m_needed[at]) {
            walk.inputs.push_back(std::move(m_inputs[at]));
        }
    }
    return walk;
}

} // namespace kdbg::instrument::walking
