#include "core/schedule/program/builder.h"

#include "core/schedule/program/arithmetic.h"
#include "core/triton/layout_shares.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::schedule {

namespace {

ir::Type typeInUse(const ir::Module& module, ir::ValueId value) {
    ir::Type type = ir::typeOf(module, value).value_or(ir::Type{});
    const ir::OpId op = module.definingOp(value);
    const triton::Op kind = triton::kindOf(module, op);
    const triton::Role role = triton::rowOf(kind).role;
    if (role == triton::Role::BarrierAlloc && type.text.empty()) {
        const ir::Signature signature = ir::signatureOf(module, op);
        return signature.inputs.empty() ? type : ir::parseType(module, signature.inputs[0], module[op].text.begin);
    }
    if (role == triton::Role::ThreadId && type.text.empty()) {
        return ir::parseType(module, "i32", 0);
    }
    // Custom syntax may spell a buffer's type where the result is only a token, or a descriptor's with no name.
    if (type.kind == ir::Type::Kind::MemDesc && role >= triton::Role::SharedStore && role != triton::Role::DotWait &&
        role <= triton::Role::CopyArrive) {
        return {};
    }
    if (kind == triton::Op::Unsplat) {
        // Only its operand's type is spelled.
        const std::optional<ir::Type> whole = ir::typeOf(module, module.operand(op, 0));
        return whole ? ir::parseType(module, whole->element, module[op].text.begin) : type;
    }
    if (kind == triton::Op::MakeDescriptor) {
        type.kind = ir::Type::Kind::TensorDescriptor;
    }
    return type;
}

} // namespace

Builder::Builder(const ir::Module& source, ir::OpId function) : module(source) {
    program.function = function;
    temporary();
}

Reg Builder::temporary(ir::Type type) {
    const auto reg = static_cast<Reg>(m_registers.size());
    m_registers.push_back({.type = std::move(type), .identity = mix(0, reg)});
    // Addresses are told apart by number, so each starts with one of its own.
    program.registers.push_back({.number = reg == 0 ? 1 : static_cast<std::int64_t>(mix(1, reg) >> 16U)});
    program.bufferOf.push_back(-1);
    return reg;
}

Reg Builder::reg(ir::ValueId value) {
    if (value == ir::ValueId::None) {
        return 0;
    }
    const auto [entry, added] = m_ofValue.try_emplace(value);
    if (added) {
        entry->second = temporary(typeInUse(module, value));
    }
    return entry->second;
}

Reg Builder::constant(std::int64_t number) {
    const Reg reg = temporary();
    setConstant(reg, number);
    return reg;
}

void Builder::setConstant(Reg reg, std::int64_t number) {
    program.registers[reg] = {.number = isMask(reg) ? number & 1 : number, .mixed = false};
    m_registers[reg].constant = true;
    m_registers[reg].identity = mix(2, static_cast<std::uint64_t>(number));
}

std::vector<Reg> Builder::operands(ir::OpId op) {
    std::vector<Reg> list;
    for (const ir::Operand& operand : module.operands(op)) {
        list.push_back(reg(operand.value));
    }
    return list;
}

std::vector<Reg> Builder::registers(std::span<const ir::ValueId> values) {
    std::vector<Reg> list;
    for (const ir::ValueId value : values) {
        list.push_back(reg(value));
    }
    return list;
}

bool Builder::isView(Reg reg) const {
    return program.bufferOf[reg] >= 0 || m_registers[reg].type.kind == ir::Type::Kind::MemDesc;
}

bool Builder::isBarrier(Reg reg) const {
    const int buffer = program.bufferOf[reg];
    return buffer >= 0 ? program.buffers[static_cast<std::size_t>(buffer)].barrier
                       : isView(reg) && m_registers[reg].type.element == "i64";
}

bool Builder::isTensor(Reg reg) const {
    const ir::Type::Kind kind = m_registers[reg].type.kind;
    return kind == ir::Type::Kind::Tensor || kind == ir::Type::Kind::Vector;
}

bool Builder::isInteger(Reg reg) const {
    const ir::Type& type = m_registers[reg].type;
    return type.kind == ir::Type::Kind::Pointer || type.kind == ir::Type::Kind::TensorDescriptor ||
           type.element.starts_with('i') || type.element.starts_with("ui") || type.element.starts_with("!tt.ptr");
}

std::uint8_t Builder::width(Reg reg) const {
    const ir::Type& type = m_registers[reg].type;
    const bool number = type.kind == ir::Type::Kind::Scalar || isTensor(reg);
    return static_cast<std::uint8_t>(std::clamp(number ? ir::bitWidth(type.element).value_or(64) : 64, 1, 64));
}

const Instruction* Builder::definition(Reg reg) const {
    const int position = m_registers[reg].definition;
    return position < 0 ? nullptr : &program.code[static_cast<std::size_t>(position)];
}

Instruction& Builder::add(ir::OpId op, Code code, EventKind kind) {
    Instruction& instruction = program.code.emplace_back();
    instruction.op = op;
    instruction.code = code;
    instruction.kind = kind;
    instruction.loop = loop;
    instruction.partition = partition;
    instruction.conditional = conditional;
    return instruction;
}

void Builder::define(ir::OpId op) {
    std::uint64_t identity = std::hash<std::string_view>()(module.name(op));
    for (const std::string_view keyword : module.keywords(op)) {
        identity = mix(identity, std::hash<std::string_view>()(keyword));
    }
    bool perThread = false;
    for (const Reg operand : operands(op)) {
        identity = mix(identity, m_registers[operand].identity);
        perThread = perThread || m_registers[operand].perThread;
    }
    Instruction& instruction = program.code.back();
    for (const Reg result : registers(module.results(op))) {
        identity = mix(identity, 0);
        m_registers[result].identity = identity;
        m_registers[result].perThread = perThread;
        m_registers[result].definition = static_cast<int>(program.code.size() - 1);
        if (instruction.result != 0) {
            instruction.moreResults.push_back(result);
            continue;
        }
        instruction.result = result;
        instruction.tensor = isTensor(result);
        instruction.integer = isInteger(result);
        instruction.width = width(result);
    }
}

void Builder::move(ir::OpId op, std::span<const Reg> from, std::span<const Reg> to) {
    if (from.size() != to.size()) {
        doubt(op, fmt::format("{} values are passed where {} are expected", from.size(), to.size()));
    }
    std::vector<Transfer> transfers;
    for (std::size_t i = 0; i < std::min(from.size(), to.size()); ++i) {
        transfers.push_back({.from = from[i], .to = to[i]});
        Register& target = m_registers[to[i]];
        target.perThread = target.perThread || m_registers[from[i]].perThread;
        target.identity = m_registers[from[i]].identity;
        if (target.type.text.empty()) {
            target.type = m_registers[from[i]].type;
        }
        if (program.bufferOf[to[i]] < 0) {
            program.bufferOf[to[i]] = program.bufferOf[from[i]];
        }
    }
    if (!transfers.empty()) {
        add(op, Code::Move).transfers = std::move(transfers);
    }
}

void Builder::doubt(ir::OpId op, std::string_view what) {
    add(op, Code::Doubt).target = static_cast<std::uint32_t>(program.doubts.size());
    program.doubts.push_back(fmt::format("line {}: {}", module[op].line, what));
}

int Builder::input(std::uint64_t identity, Input description) {
    const auto [entry, added] = m_inputs.try_emplace(identity, static_cast<int>(program.inputs.size()));
    if (added) {
        program.inputs.push_back(std::move(description));
    }
    return entry->second;
}

int Builder::whileTrips(int depth, std::int64_t least) {
    return input(mix(200, static_cast<std::uint64_t>(depth)),
                 {.kind = Input::Kind::Trips, .name = "the while loop's trip count", .least = least});
}

int Builder::addBuffer(ir::OpId op, ir::ValueId value) {
    const Reg view = reg(value);
    const ir::Type& type = m_registers[view].type;
    BufferCode buffer;
    buffer.description = {.op = op,
                          .line = module[op].line,
                          .name = module.name(value),
                          .slotType = type.element,
                          .memory = type.text.find("tensor_memory") != std::string::npos ||
                                            triton::kindOf(module, op) == triton::Op::TensorAlloc
                                        ? Memory::Tensor
                                        : Memory::Shared,
                          .bytes = static_cast<std::uint64_t>(type.byteSize().value_or(0))};
    buffer.shape = type.shape;
    buffer.elements = static_cast<std::uint32_t>(std::clamp<std::int64_t>(type.elementCount().value_or(1), 1, 1 << 30));
    buffer.lastUse = op;
    buffer.linear = buffer.description.memory == Memory::Tensor;
    // Until its uses are known. Barriers come one to a slot, or one to each block of a cluster.
    const std::int64_t mostInSlot = std::max<std::int64_t>(triton::splitOf(type.resolvedEncoding), 4);
    buffer.barrier =
        type.element == "i64" && (type.shape.size() < 2 ? buffer.elements <= 16 : type.shape.back() <= mostInSlot);
    program.bufferOf[view] = static_cast<int>(program.buffers.size());
    program.buffers.push_back(std::move(buffer));
    if (!type.byteSize() || program.buffers.size() > UINT16_MAX) {
        doubt(op, "the size of this buffer cannot be read");
    }
    return program.bufferOf[view];
}

} // namespace kdbg::schedule
