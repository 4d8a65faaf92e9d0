// Lowers the ops that name part of a buffer.
#include "core/base/text.h"
#include "core/schedule/program/builder.h"
#include "core/triton/layout_shares.h"

#include <algorithm>

namespace kdbg::schedule {
namespace {

using ir::OpId;
using triton::Op;
using Shape = std::vector<std::int64_t>;

/// The first bracketed list, which may mix operands and literals.
std::vector<Reg> offsetsOf(Builder& builder, OpId op, const std::vector<Reg>& operands) {
    const ir::Module& module = builder.module;
    std::vector<Reg> offsets;
    std::string_view text =
        module.text(module[op].text).substr(module.operands(op)[0].text.end - module[op].text.begin);
    if (!trim(text).starts_with('[')) {
        for (const std::int64_t literal :
             ir::parseIntegers(module.attribute(op, "offsets").value_or("")).value_or(Shape())) {
            offsets.push_back(builder.constant(literal));
        }
        return offsets.empty() ? std::vector(operands.begin() + 1, operands.end()) : offsets;
    }
    text = trim(text).substr(1);
    text = text.substr(0, text.find(']'));
    for (std::size_t next = 1; !text.empty();) {
        const std::size_t comma = std::min(text.find(','), text.size());
        if (const auto literal = ir::parseInteger(trim(text.substr(0, comma)))) {
            offsets.push_back(builder.constant(*literal));
        } else {
            offsets.push_back(next < operands.size() ? operands[next++] : 0);
        }
        text.remove_prefix(std::min(comma + 1, text.size()));
    }
    return offsets;
}

Cut::Axis axisOf(std::size_t fromEnd) {
    constexpr std::array kAxes{Cut::Axis::Columns, Cut::Axis::Rows, Cut::Axis::Slots};
    return kAxes.at(std::min<std::size_t>(fromEnd, 2));
}

BufferCode* bufferBehind(Builder& builder, Reg view) {
    const int buffer = builder.program.bufferOf[view];
    return buffer < 0 ? nullptr : &builder.program.buffers[static_cast<std::size_t>(buffer)];
}

std::vector<Cut> cutsOf(Builder& builder, Reg source, const Shape& to, const std::vector<Reg>& offsets) {
    const Shape& from = builder[source].type.shape;
    const std::size_t dropped = from.size() - to.size();
    std::vector<Cut> cuts;
    for (std::size_t i = 0; i < offsets.size(); ++i) {
        const bool slots = i < dropped || builder.isBarrier(source);
        const Cut cut{.axis = slots ? Cut::Axis::Slots : axisOf(from.size() - 1 - i),
                      .offset = offsets[i],
                      .size = i < dropped ? 1 : to[i - dropped],
                      .extent = from[i]};
        const int buffer = builder.program.bufferOf[source];
        if (i == 0 && cut.axis == Cut::Axis::Slots && cut.size == 1 && buffer >= 0) {
            BufferCode& whole = builder.program.buffers[static_cast<std::size_t>(buffer)];
            if (whole.shape == from) {
                whole.description.slots = static_cast<int>(from[0]);
            }
        }
        if (cut.size != cut.extent || !builder[cut.offset].constant ||
            builder.program.registers[cut.offset].number != 0) {
            cuts.push_back(cut);
            if (BufferCode* whole = bufferBehind(builder, source); whole && cut.axis != Cut::Axis::Slots) {
                const ir::Type& type = builder[source].type;
                whole->linear = whole->linear && cut.axis == Cut::Axis::Columns && triton::tensorColumnsOf(type) &&
                                type.elementCount() == from[i] * from[i - 1];
            }
        }
    }
    return cuts;
}

Instruction& addSubview(Builder& builder, OpId op, Reg source, Reg result, const std::vector<Reg>& offsets) {
    const Shape& from = builder[source].type.shape;
    const Shape& to = builder[result].type.shape;
    const auto isSane = [](std::int64_t extent) { return extent > 0 && extent < (1 << 24); };
    std::vector<Cut> cuts;
    if (from.empty() || offsets.empty() || to.size() > from.size() || offsets.size() > from.size() ||
        !std::ranges::all_of(from, isSane) || !std::ranges::all_of(to, isSane)) {
        builder.doubt(op, "which part of the buffer this names cannot be read");
    } else {
        cuts = cutsOf(builder, source, to, offsets);
    }
    builder.program.bufferOf[result] = builder.program.bufferOf[source];
    Instruction& instruction = builder.add(op, Code::Subview);
    instruction.view = source;
    instruction.cuts = std::move(cuts);
    return instruction;
}

void lowerReinterpret(Builder& builder, OpId op, Reg source, Reg result) {
    builder.program.bufferOf[result] = builder.program.bufferOf[source];
    std::vector<Cut> cuts;
    if (BufferCode* buffer = bufferBehind(builder, source); buffer && buffer->description.memory == Memory::Tensor) {
        const std::optional<std::int64_t> before = triton::tensorColumnsOf(builder[source].type);
        const std::optional<std::int64_t> after = triton::tensorColumnsOf(builder[result].type);
        buffer->linear = buffer->linear && before && after;
        if (buffer->linear) {
            cuts.push_back(
                {.axis = Cut::Axis::Footprint, .offset = builder.constant(0), .size = *after, .extent = *before});
        }
    } else if (buffer) {
        const std::int64_t before = builder[source].type.byteSize().value_or(0);
        const std::int64_t after = builder[result].type.byteSize().value_or(0);
        if (after > 0 && after < before && before < (1 << 24)) {
            cuts.push_back({.offset = builder.constant(0), .size = after, .extent = before});
        }
    }
    Instruction& instruction = builder.add(op, Code::Subview);
    instruction.view = source;
    instruction.cuts = std::move(cuts);
    const Op kind = triton::kindOf(builder.module, op);
    instruction.transposes =
        (kind == Op::SharedTranspose || kind == Op::Transpose) && builder[source].type.shape.size() == 2;
    instruction.reshapes = !instruction.transposes;
}

} // namespace

Reg slotOf(Builder& builder, OpId op, Reg buffer, Reg index) {
    ir::Type type = builder[buffer].type;
    if (!type.shape.empty()) {
        type.shape.erase(type.shape.begin());
    }
    const Reg slot = builder.temporary(std::move(type));
    Instruction& instruction = addSubview(builder, op, buffer, slot, {index});
    instruction.result = slot;
    instruction.op = OpId::None;
    return slot;
}

void lowerView(Builder& builder, OpId op, triton::Role role) {
    const ir::Module& module = builder.module;
    const std::vector<Reg> operands = builder.operands(op);
    const Reg source = operands.front();
    const Reg result = builder.reg(module.results(op).front());
    if (role != triton::Role::Subview) {
        lowerReinterpret(builder, op, source, result);
    } else if (triton::kindOf(module, op) == Op::TensorSubslice) {
        const std::size_t rank = builder[source].type.shape.size();
        std::vector<Reg> offsets(rank, builder.constant(0));
        const std::int64_t offset =
            ir::integerAttribute(module, op, "N").value_or(ir::integerAttribute(module, op, "offset").value_or(0));
        const auto dimension = static_cast<std::size_t>(
            ir::integerAttribute(module, op, "dim").value_or(static_cast<std::int64_t>(rank) - 1));
        if (dimension < rank) {
            offsets[dimension] = builder.constant(offset);
        }
        addSubview(builder, op, source, result, offsets);
    } else {
        if (triton::kindOf(module, op) == Op::BarrierExtract) {
            builder[result].type.shape.clear();
        }
        addSubview(builder, op, source, result, offsetsOf(builder, op, operands));
    }
    builder.define(op);
}

} // namespace kdbg::schedule
