#pragma once

#include "core/ir/types.h"

// IREE cuts a program into dispatches. Each runs one entry point of an executable.

namespace kdbg::ir::iree {

struct DispatchValue {
    ValueId value = ValueId::None;
    Type type;
    /// The values that give the sizes of its dynamic axes.
    std::vector<ValueId> sizes;

    bool isTensor() const { return type.kind == Type::Kind::Tensor; }
};

/// A `flow.dispatch`.
struct DispatchCall {
    OpId op = OpId::None;
    std::string executable;
    std::string entry;
    std::vector<DispatchValue> operands;
    std::vector<DispatchValue> results;
};

/// In text order. Those that cannot be read are left out.
std::vector<DispatchCall> dispatchCalls(const Module& module);

/// The module's devices and the call's `flow.executable`, in text order.
std::vector<OpId> definitionsFor(const Module& module, const DispatchCall& call);

/// A `flow.executable` or a `hal.executable`.
struct Executable {
    OpId op = OpId::None;
    std::string name;
    /// Each entry point, with the workgroups that run it if that is a constant yet.
    std::map<std::string, std::optional<Dim3>> entries;
};

std::vector<Executable> executablesOf(const Module& module);

/// The definitions of all aliases that these parts of the module's text use.
std::string aliasesFor(const Module& module, std::vector<std::string_view> parts);

/// The op as a document of its own.
std::string excerptOf(const Module& module, OpId op);

/// Whether elements share bytes: `i1` with `packed_storage`, and all of 2 or 4 bits.
bool isPacked(const Type& type);

/// `tensor<4x?xf16>`, without any encoding.
std::string tensorTypeText(std::span<const std::int64_t> shape, std::string_view element);

/// The operands inside `ins(...)` or `outs(...)`.
std::vector<ValueId> operandsIn(const Module& module, OpId op, std::string_view keyword);

/// If the value is all of one of its dispatch's input tensors, which of them.
std::optional<std::size_t> inputBehind(const Module& module, ValueId value);
/// If the value is stored unchanged as one of its dispatch's results, which of them.
std::optional<std::size_t> outputOf(const Module& module, ValueId value);

/// The number that a constant, a splat or a fill gives every element of the value.
std::optional<double> uniformValue(const Module& module, ValueId value);

/// For each of the op's `indexing_maps`, the loop that each axis follows; -1 where it is no plain loop.
std::vector<std::vector<int>> indexingMaps(const Module& module, OpId op);

} // namespace kdbg::ir::iree
