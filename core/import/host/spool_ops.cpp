#include "core/import/host/spool_ops.h"

#include "collectors/spool/host_format.h"
#include "core/base/error.h"
#include "core/import/labels.h"

#include <bit>
#include <cstring>

namespace kdbg::importer::host {
namespace {

using session::Operand;
using session::OperandKind;
using spool::OperandTag;

/// By c10::ScalarType, whose numbers saved models depend on. Empty for those that no kernel computes with.
constexpr auto kTorchTypes = std::to_array<std::string_view>({"uint8",
                                                              "int8",
                                                              "int16",
                                                              "int32",
                                                              "int64",
                                                              "float16",
                                                              "float32",
                                                              "float64",
                                                              "complex32",
                                                              "complex64",
                                                              "complex128",
                                                              "bool",
                                                              "qint8",
                                                              "quint8",
                                                              "qint32",
                                                              "bfloat16",
                                                              "quint4x2",
                                                              "quint2x4",
                                                              "bits1x8",
                                                              "bits2x4",
                                                              "bits4x2",
                                                              "bits8",
                                                              "bits16",
                                                              "float8_e5m2",
                                                              "float8_e4m3fn",
                                                              "float8_e5m2fnuz",
                                                              "float8_e4m3fnuz",
                                                              "uint16",
                                                              "uint32",
                                                              "uint64",
                                                              "",
                                                              "",
                                                              "",
                                                              "",
                                                              "",
                                                              "",
                                                              "",
                                                              "",
                                                              "",
                                                              "",
                                                              "",
                                                              "",
                                                              "",
                                                              "",
                                                              "float8_e8m0fnu",
                                                              "float4_e2m1fn_x2"});

std::uint64_t takeWord(std::string_view& bytes) {
    std::uint64_t word = 0;
    if (bytes.size() < sizeof word) {
        fail("an op is cut short");
    }
    std::memcpy(&word, bytes.data(), sizeof word);
    bytes.remove_prefix(sizeof word);
    return word;
}

std::vector<std::int64_t> takeSizes(std::string_view& bytes, std::uint64_t count) {
    std::vector<std::int64_t> sizes;
    while (sizes.size() < count) {
        sizes.push_back(static_cast<std::int64_t>(takeWord(bytes)));
    }
    return sizes;
}

Operand takeOperand(std::string_view& bytes, bool isInList) {
    const std::uint64_t word = takeWord(bytes);
    const std::uint64_t count = word >> 16;
    const std::size_t type = word >> 8 & 0xff;
    Operand operand{.kind = OperandKind::Scalar};
    switch (static_cast<OperandTag>(word)) {
    case OperandTag::None: return {.kind = OperandKind::None};
    case OperandTag::Integer: operand.value = std::to_string(static_cast<std::int64_t>(takeWord(bytes))); break;
    case OperandTag::Boolean: operand.value = count != 0 ? "True" : "False"; break;
    case OperandTag::Float: operand.value = count != 0 ? "1.0" : "0.0"; break;
    case OperandTag::Number: break;
    case OperandTag::Tensor:
        operand.kind = OperandKind::Tensor;
        operand.type = type < kTorchTypes.size() ? kTorchTypes[type] : "";
        operand.shape = takeSizes(bytes, count);
        operand.strides = takeSizes(bytes, count);
        break;
    case OperandTag::List:
        if (isInList) {
            fail("an op has a list of lists");
        }
        operand.kind = OperandKind::List;
        while (operand.items.size() < count) {
            operand.items.push_back(takeOperand(bytes, true));
        }
        break;
    default: return {};
    }
    return operand;
}

} // namespace

RecordedOp readRecordedOp(std::string_view payload) {
    const auto header = std::bit_cast<spool::HostOpHeader>(takeWord(payload));
    RecordedOp recorded{.caller = header.caller};
    recorded.op.kind = header.isAutograd ? session::HostOpKind::Autograd : session::HostOpKind::Torch;
    recorded.op.name = asLabel(std::string(payload.substr(0, header.nameSize)));
    for (std::size_t taken = 0; taken < header.nameSize; taken += sizeof(std::uint64_t)) {
        takeWord(payload);
    }
    while (!payload.empty()) {
        recorded.op.inputs.push_back(takeOperand(payload, false));
    }
    return recorded;
}

} // namespace kdbg::importer::host
