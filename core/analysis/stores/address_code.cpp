#include "core/analysis/stores/address_code.h"

#include "core/ir/custom_syntax.h"
#include "core/ir/roles.h"
#include "core/ir/types.h"
#include "core/schedule/program/arithmetic.h"
#include "core/tensor/shape.h"

#include <algorithm>
#include <map>

namespace kdbg::analysis {
namespace {

using Kind = AddressOp::Kind;
using ir::OpId;
using ir::ValueId;

/// Triton's own limit on a tile.
constexpr std::uint64_t kLargestTile = 1 << 20;

Kind kindOf(std::string_view name) {
    using enum Kind;
    // clang-format off
    static const std::map<std::string_view, Kind> kKinds{
        {"constant", Constant}, {"get_program_id", ProgramId}, {"get_num_programs", ProgramCount},
        {"make_range", Range}, {"splat", Copy}, {"unsplat", Copy}, {"expand_dims", Copy}, {"reshape", Copy},
        {"convert_layout", Copy}, {"bitcast", Copy}, {"extsi", Extend}, {"trunci", Copy}, {"index_cast", Copy},
        {"int_to_ptr", Copy}, {"ptr_to_int", Copy}, {"extui", Extend}, {"broadcast", Broadcast},
        {"trans", Transpose}, {"select", Select}, {"addptr", AddPointer}, {"load", Load}, {"store", Store},
        {"atomic_rmw", Atomic}, {"atomic_cas", Atomic}, {"make_tensor_ptr", MakeBlockPointer},
        {"make_tensor_descriptor", MakeDescriptor}, {"advance", Advance}, {"descriptor_store", DescriptorStore},
        {"descriptor_reduce", DescriptorStore}, {"for", For}, {"while", While}, {"if", If}, {"condition", Condition},
        {"yield", Yield}, {"br", Branch}, {"cond_br", ConditionalBranch}, {"return", Return},
        {"call", OpaqueStore}, {"elementwise_inline_asm", OpaqueStore}, {"descriptor_scatter", OpaqueStore},
        {"warp_specialize", OpaqueStore}, {"buffer_store", OpaqueStore}, {"experimental_descriptor_store", OpaqueStore},
        {"async_tma_copy_local_to_global", OpaqueStore}, {"async_tma_reduce", OpaqueStore},
        {"async_tma_scatter", OpaqueStore}};
    // clang-format on
    const auto found = kKinds.find(ir::modernName(name).op);
    return found == kKinds.end() ? Opaque : found->second;
}

bool isInteger(std::string_view element) {
    return element.starts_with('i') || element.starts_with("ui") || element.starts_with("si");
}

/// Absent unless the type is a pointer, a descriptor or a tensor of pointers.
std::optional<std::int64_t> pointeeBytes(const ir::Module& module, const ir::Type& type, OpId op) {
    const ir::Type pointer =
        type.kind == ir::Type::Kind::Tensor ? ir::parseType(module, type.element, module[op].text.begin) : type;
    if (pointer.kind != ir::Type::Kind::Pointer && pointer.kind != ir::Type::Kind::TensorDescriptor) {
        return std::nullopt;
    }
    return (ir::bitWidth(pointer.element).value_or(8) + 7) / 8;
}

/// False if the result is neither whole numbers nor addresses.
bool readResultType(const ir::Module& module, OpId op, AddressOp& read) {
    const auto type = module.results(op).size() == 1 ? ir::typeOf(module, module.results(op)[0]) : std::nullopt;
    if (!type || tensor::checkedCellCount(type->shape).value_or(kLargestTile + 1) - 1 >= kLargestTile) {
        return false;
    }
    read.shape = type->shape;
    const auto pointee = pointeeBytes(module, *type, op);
    read.bits = pointee ? 64 : std::clamp(ir::bitWidth(type->element).value_or(64), 1, 64);
    read.elementBytes = pointee.value_or((read.bits + 7) / 8);
    return pointee || isInteger(type->element);
}

std::vector<std::int64_t> integersOf(const ir::Module& module, OpId op, std::string_view attribute) {
    return ir::parseIntegers(module.attribute(op, attribute).value_or("")).value_or(std::vector<std::int64_t>());
}

void readArithmetic(const ir::Module& module, OpId op, const std::optional<ir::Type>& operand, AddressOp& read) {
    const int operandBits = std::clamp(operand ? ir::bitWidth(operand->element).value_or(64) : 64, 1, 64);
    const auto arithmetic = schedule::arithmeticOf(module, op, static_cast<std::uint8_t>(read.bits),
                                                   static_cast<std::uint8_t>(operandBits));
    if (!arithmetic) {
        read.kind = Kind::Opaque;
        return;
    }
    read.arithmetic = *arithmetic;
    read.kind = module.operands(op).size() == 1 ? Kind::Extend : Kind::Binary;
}

/// False if the op lacks what it needs to be run.
bool readNumbers(const ir::Module& module, OpId op, AddressOp& read) {
    switch (read.kind) {
    case Kind::Constant:
        if (const auto number = ir::constantInteger(module, module.results(op)[0])) {
            read.numbers = {*number};
        }
        break;
    case Kind::ProgramId:
    case Kind::ProgramCount:
        if (const auto axis = ir::gridAxisOf(module, op)) {
            read.numbers = {static_cast<std::int64_t>(*axis)};
        }
        break;
    case Kind::Range: read.numbers = integersOf(module, op, "start"); break;
    case Kind::Transpose: read.numbers = integersOf(module, op, "order"); break;
    // A reshape that may reorder leaves the order to the compiler.
    case Kind::Copy: return std::ranges::count(module.keywords(op), "allow_reorder") == 0;
    default: return true;
    }
    return !read.numbers.empty();
}

AddressOp readOp(const ir::Module& module, OpId op) {
    AddressOp read{.kind = kindOf(module.name(op))};
    const auto operandType = ir::typeOf(module, module.operand(op, 0));
    if (read.kind == Kind::Store || read.kind == Kind::Atomic) {
        const auto bytes = operandType ? pointeeBytes(module, *operandType, op) : std::nullopt;
        const auto stored = ir::typeOf(module, module.operand(op, 1));
        read.elementBytes = bytes.value_or(stored ? (ir::bitWidth(stored->element).value_or(8) + 7) / 8 : 1);
        read.numbers = integersOf(module, op, "boundaryCheck");
        read.mask = module.name(op).ends_with("_cas") ? 3 : 2;
    } else if (read.kind == Kind::Branch || read.kind == Kind::ConditionalBranch) {
        for (const ir::Successor& successor : ir::successorsOf(module, op)) {
            if (successor.block != ir::BlockId::None) {
                read.successors.push_back(successor.block);
            }
        }
    } else if (read.kind < Kind::DescriptorStore) {
        if (!readResultType(module, op, read) || !readNumbers(module, op, read)) {
            read.kind = Kind::Opaque;
        } else if (read.kind == Kind::Opaque || read.kind == Kind::Extend) {
            readArithmetic(module, op, operandType, read);
        }
    }
    return read;
}

/// Whether the op's operand says where it goes or stores, as against what it stores or carries along.
bool steers(const AddressOp& op, std::size_t operand) {
    switch (op.kind) {
    case Kind::Opaque:
    case Kind::Yield:
    case Kind::Return: return false;
    case Kind::Store:
    case Kind::Atomic: return operand == 0 || operand == op.mask;
    case Kind::For: return operand < 3;
    default: return true;
    }
}

} // namespace

AddressCode::AddressCode(const ir::Module& module, OpId function)
    : m_module(module), m_function(function), m_ops(module.opCount()), m_isValueNeeded(module.valueCount()) {
    const std::vector<OpId> ops = module.nestedOps(function);
    for (const OpId op : ops) {
        m_ops[indexOf(op)] = readOp(module, op);
    }
    for (const OpId op : ops) {
        const Kind kind = (*this)[op].kind;
        if (kind == Kind::Store || kind == Kind::Atomic || kind == Kind::DescriptorStore || kind >= Kind::Branch) {
            need(op);
        }
    }
    while (!m_pending.empty()) {
        const ir::Value& value = module[m_pending.back()];
        m_pending.pop_back();
        need(value.op);
        if (const Kind kind = (*this)[value.op].kind; kind == Kind::If || (kind == Kind::For && !value.isArgument())) {
            needCarried(value.op, value.index);
        } else if (kind == Kind::For && value.index > 0) {
            needCarried(value.op, value.index - 1);
        }
    }
}

void AddressCode::need(ValueId value) {
    if (value != ValueId::None && !m_isValueNeeded[indexOf(value)]) {
        m_isValueNeeded[indexOf(value)] = true;
        m_pending.push_back(value);
    }
}

void AddressCode::need(OpId op) {
    if (!m_module.isInside(op, m_function) || std::exchange(m_ops[indexOf(op)].isNeeded, true)) {
        return;
    }
    for (std::size_t operand = 0; operand < m_module.operands(op).size(); ++operand) {
        if (steers((*this)[op], operand)) {
            need(m_module.operand(op, operand));
        }
    }
    for (const ir::RegionId region : m_module.regions(op)) {
        const std::vector<OpId> body = m_module.ops(m_module.blocks(region)[0]);
        if (body.empty() ||
            ((*this)[body.back()].kind != Kind::Yield && (*this)[body.back()].kind != Kind::Condition)) {
            continue;
        }
        need(body.back());
        for (const ir::Operand& carried : m_module.operands(body.back())) {
            need((*this)[op].kind == Kind::While ? carried.value : ValueId::None);
        }
    }
    need(m_module[op].parent);
}

void AddressCode::needCarried(OpId owner, std::size_t position) {
    if ((*this)[owner].kind == Kind::For) {
        need(m_module.operand(owner, 3 + position));
    }
    for (const ir::RegionId region : m_module.regions(owner)) {
        if (const std::vector<OpId> body = m_module.ops(m_module.blocks(region)[0]); !body.empty()) {
            need(m_module.operand(body.back(), position));
        }
    }
}

} // namespace kdbg::analysis
