// Triton lowers a block pointer to `splat(base) + sum((splat(offset) + range) * stride)`, and drops its shape unless a
// mask needs it. The fields are read back out of that, and the shape is computed again from the frontend's IR.

#include "core/instrument/window_fields.h"

#include "core/instrument/effects.h"
#include "core/instrument/structure.h"
#include "core/triton/attributes.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <algorithm>

namespace kdbg::instrument {

using ir::OpId;
using ir::ValueId;
using triton::kindOf;
using triton::Op;

namespace {

constexpr int kDeepestExpression = 24;

/// The name of an `i64`; empty if it is unknown.
using Field = std::string;
using Index = std::vector<std::int64_t>;

struct Fields {
    Field base;
    Field first;
    std::vector<Field> shape;
    std::vector<Field> strides;
    std::vector<Field> offsets;
};

Op definedBy(const ir::Module& module, ValueId value) {
    return kindOf(module, module.definingOp(value));
}

bool keepsValues(Op kind) {
    return kind == Op::ExtendS || kind == Op::ConvertLayout || kind == Op::Bitcast;
}

std::int64_t elementBytes(const ir::Module& module, ValueId address) {
    ir::Type type = typeOrNothing(module, address);
    if (type.kind == ir::Type::Kind::Tensor) {
        type = ir::parseType(module, type.element, module[address].name.begin);
    }
    return (ir::bitWidth(type.element).value_or(8) + 7) / 8;
}

class FieldCode {
public:
    FieldCode(Code& code, const KernelIr& kernel) : m_code(code), m_ttgir(kernel.ttgir), m_frontend(kernel.frontend) {}

    Field scalar(ValueId value) {
        return value == ValueId::None ? Field() : m_code.asI64(m_ttgir.name(value), typeOrNothing(m_ttgir, value).text);
    }

    Fields ofPointers(OpId access, OpId maker, std::size_t rank) {
        const ValueId pointers = m_ttgir.operand(access, 0);
        Fields fields{.base = scalar(baseOf(pointers)), .first = element(pointers, Index(rank))};
        for (std::size_t axis = 0; axis < rank; ++axis) {
            Index next(rank);
            next[axis] = 1;
            const bool hasNext = typeOrNothing(m_ttgir, pointers).shape.at(axis) > 1;
            fields.strides.push_back(hasNext ? combine("subi", element(pointers, next), fields.first) : Field());
            fields.offsets.push_back(offsetAlong(pointers, axis));
            Field size = maker == OpId::None ? Field() : recompute(m_frontend->operand(maker, 1 + axis), 0);
            for (std::size_t operand = 1; size.empty() && operand < m_ttgir.operands(access).size(); ++operand) {
                size = boundAlong(m_ttgir.operand(access, operand), axis);
            }
            fields.shape.push_back(size);
        }
        return fields;
    }

    Fields ofDescriptor(OpId access, std::size_t rank) {
        const ValueId descriptor = m_ttgir.operand(access, 0);
        const std::size_t axes = typeOrNothing(m_ttgir, descriptor).shape.size();
        const OpId map = tensorMapOf(m_ttgir, descriptor);
        const Field unit = m_code.constant(elementBytes(m_ttgir, descriptor), "i64");
        // Its box, its sizes and its outer strides follow the base, each from the innermost axis outwards.
        const bool isMade = map != OpId::None && m_ttgir.operands(map).size() == 1 + 4 * axes;
        // A parameter is followed by its shape and its strides.
        const ir::Value& declared = m_ttgir[descriptor];
        const auto following = declared.isArgument() && m_ttgir.isFunction(declared.op)
                                   ? m_ttgir.arguments(declared.block).subspan(declared.index + 1)
                                   : std::span<const ValueId>();
        Fields fields{.base = isMade ? scalar(m_ttgir.operand(map, 1)) : Field()};
        for (std::size_t axis = 0; axis < rank; ++axis) {
            const std::size_t inwards = rank - 1 - axis;
            Field size;
            Field stride;
            if (isMade && axes == rank) {
                size = scalar(m_ttgir.operand(map, 2 + axes + inwards));
                stride = inwards == 0 ? unit : scalar(m_ttgir.operand(map, 1 + 2 * axes + inwards));
            } else if (following.size() >= 2 * axes && axes == rank) {
                size = scalar(following[axis]);
                stride = combine("muli", scalar(following[axes + axis]), unit);
            }
            fields.shape.push_back(size);
            fields.strides.push_back(stride);
            fields.offsets.push_back(axes == rank ? scalar(m_ttgir.operand(access, 1 + axis)) : Field());
        }
        return fields;
    }

private:
    Field combine(std::string_view op, const Field& left, const Field& right) {
        return left.empty() || right.empty() ? Field() : m_code.binary(op, left, right, "i64");
    }

    ValueId operandOf(ValueId value, std::size_t index) const { return m_ttgir.operand(m_ttgir[value].op, index); }

    std::size_t newAxisOf(ValueId expanded) const {
        return static_cast<std::size_t>(ir::integerAttribute(m_ttgir, m_ttgir[expanded].op, "axis").value_or(0));
    }

    ValueId baseOf(ValueId pointers) const {
        const Op kind = definedBy(m_ttgir, pointers);
        if (kind == Op::Splat) {
            return operandOf(pointers, 0);
        }
        const bool passes =
            kind == Op::AddPointer || kind == Op::Broadcast || kind == Op::ExpandDims || keepsValues(kind);
        return passes ? baseOf(operandOf(pointers, 0)) : ValueId::None;
    }

    Field element(ValueId value, Index index) {
        const Op kind = definedBy(m_ttgir, value);
        if (const auto number = kind == Op::Constant ? ir::constantInteger(m_ttgir, value) : std::nullopt) {
            return m_code.constant(*number, "i64");
        }
        if (kind == Op::Splat) {
            return scalar(operandOf(value, 0));
        }
        if (kind == Op::MakeRange) {
            return m_code.constant(ir::integerAttribute(m_ttgir, m_ttgir[value].op, "start").value_or(0) + index.at(0),
                                   "i64");
        }
        if (kind == Op::AddI || kind == Op::MulI || kind == Op::AddPointer) {
            const Field left = element(operandOf(value, 0), index);
            const Field right = element(operandOf(value, 1), index);
            return kind != Op::AddPointer
                       ? combine(triton::mnemonicOf(kind), left, right)
                       : combine("addi", left,
                                 combine("muli", right, m_code.constant(elementBytes(m_ttgir, value), "i64")));
        }
        if (kind == Op::ExpandDims && newAxisOf(value) < index.size()) {
            index.erase(index.begin() + static_cast<std::ptrdiff_t>(newAxisOf(value)));
        } else if (kind == Op::Broadcast) {
            const Index shape = typeOrNothing(m_ttgir, operandOf(value, 0)).shape;
            for (std::size_t axis = 0; axis < index.size(); ++axis) {
                index[axis] = shape.at(axis) == 1 ? 0 : index[axis];
            }
        } else if (!keepsValues(kind)) {
            return {};
        }
        return element(operandOf(value, 0), std::move(index));
    }

    bool isRange(ValueId value) const {
        const Op kind = definedBy(m_ttgir, value);
        return kind == Op::MakeRange || (keepsValues(kind) && isRange(operandOf(value, 0)));
    }

    /// The first of the indices that run along the axis.
    Field offsetAlong(ValueId value, std::size_t axis) {
        const Op kind = definedBy(m_ttgir, value);
        if (isRange(value) || (kind == Op::AddI && (isRange(operandOf(value, 0)) || isRange(operandOf(value, 1))))) {
            return element(value, {0});
        }
        if (kind == Op::ExpandDims) {
            const std::size_t added = newAxisOf(value);
            return axis == added ? Field() : offsetAlong(operandOf(value, 0), axis > added ? axis - 1 : axis);
        }
        if (kind == Op::AddI || kind == Op::MulI || kind == Op::AddPointer) {
            const Field left = offsetAlong(operandOf(value, 0), axis);
            return left.empty() ? offsetAlong(operandOf(value, 1), axis) : left;
        }
        return kind == Op::Broadcast || keepsValues(kind) ? offsetAlong(operandOf(value, 0), axis) : Field();
    }

    /// The size that a boundary check compares the axis's indices with.
    Field boundAlong(ValueId mask, std::size_t axis) {
        const Op kind = definedBy(m_ttgir, mask);
        if (kind == Op::CompareI && triton::integerPredicateOf(m_ttgir, m_ttgir[mask].op) == triton::Predicate::Slt &&
            !offsetAlong(operandOf(mask, 0), axis).empty()) {
            return element(operandOf(mask, 1), Index(typeOrNothing(m_ttgir, mask).shape.size()));
        }
        if (kind == Op::And) {
            const Field left = boundAlong(operandOf(mask, 0), axis);
            return left.empty() ? boundAlong(operandOf(mask, 1), axis) : left;
        }
        return kind == Op::Broadcast || keepsValues(kind) ? boundAlong(operandOf(mask, 0), axis) : Field();
    }

    /// A scalar of the frontend's IR that follows from constants, parameters and the program's id.
    Field recompute(ValueId value, int depth) {
        constexpr std::array kOperators{Op::AddI, Op::SubI, Op::MulI, Op::MinS, Op::MaxS};
        const ir::Module& frontend = *m_frontend;
        if (value == ValueId::None || depth > kDeepestExpression) {
            return {};
        }
        const OpId op = frontend[value].op;
        const Op kind = kindOf(frontend, op);
        if (op == triton::kernelFunction(frontend)) {
            const auto parameters = m_ttgir.arguments(m_ttgir.body(triton::kernelFunction(m_ttgir)));
            const auto same =
                std::ranges::find(parameters, frontend.name(value), [&](ValueId it) { return m_ttgir.name(it); });
            const bool areAlike = parameters.size() == frontend.arguments(frontend.body(op)).size();
            return same == parameters.end() || (!areAlike && frontend.name(value).starts_with("%arg")) ? Field()
                                                                                                       : scalar(*same);
        }
        if (const auto number = ir::constantInteger(frontend, value)) {
            return m_code.constant(*number, "i64");
        }
        if (kind == Op::ProgramId && !frontend.keywords(op).empty()) {
            return m_code.asI64(m_code.value("tt.get_program_id {} : i32", frontend.keywords(op).front()), "i32");
        }
        if (std::ranges::count(kOperators, kind) > 0) {
            const Field left = recompute(frontend.operand(op, 0), depth + 1);
            return combine(triton::mnemonicOf(kind), left, recompute(frontend.operand(op, 1), depth + 1));
        }
        return kind == Op::ExtendS ? recompute(frontend.operand(op, 0), depth + 1) : Field();
    }

    Code& m_code;
    const ir::Module& m_ttgir;
    const ir::Module* m_frontend;
};

} // namespace

std::vector<std::string> windowFieldNames(std::size_t rank) {
    std::vector<std::string> names{"located", "argument", "base", "first"};
    for (const char* name : {"shape", "stride", "offset"}) {
        names.insert(names.end(), rank, name);
    }
    return names;
}

std::vector<std::string> computeWindowFields(Code& code, const KernelIr& kernel, OpId access, OpId maker,
                                             std::size_t rank) {
    const ir::Module& ttgir = kernel.ttgir;
    const ValueId address = ttgir.operand(access, 0);
    const ir::Type type = typeOrNothing(ttgir, address);
    const bool seesParameters = triton::partitionAround(ttgir, ttgir[access].block) == ir::BlockId::None;
    FieldCode builder(code, kernel);
    Fields fields{
        .shape = std::vector<Field>(rank), .strides = std::vector<Field>(rank), .offsets = std::vector<Field>(rank)};
    if (type.kind == ir::Type::Kind::TensorDescriptor) {
        fields = builder.ofDescriptor(access, rank);
    } else if (type.kind == ir::Type::Kind::Tensor && type.shape.size() == rank) {
        fields = builder.ofPointers(access, seesParameters ? maker : OpId::None, rank);
    }
    const std::vector<ValueId> parameters = parametersBehind(ttgir, address);
    const bool hasArgument = seesParameters && parameters.size() == 1 &&
                             typeOrNothing(ttgir, parameters.front()).kind == ir::Type::Kind::Pointer;

    std::vector<Field> all{code.constant(1, "i64"), hasArgument ? builder.scalar(parameters.front()) : Field(),
                           fields.base, fields.first};
    for (const std::vector<Field>* list : {&fields.shape, &fields.strides, &fields.offsets}) {
        all.insert(all.end(), list->begin(), list->end());
    }
    std::ranges::replace(all, Field(), code.constant(kUnknownField, "i64"));
    return all;
}

} // namespace kdbg::instrument
