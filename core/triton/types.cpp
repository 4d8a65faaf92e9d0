#include "core/triton/types.h"

#include "core/ir/types.h"
#include "core/triton/ops.h"

#include <algorithm>

namespace kdbg::triton {
namespace {

Type typeFrom(const ir::Module& module, const ir::Type& spelled, std::uint32_t offset) {
    using SpelledKind = ir::Type::Kind;
    Type type{.kind = Type::Kind::Numbers, .shape = spelled.shape, .encoding = spelled.resolvedEncoding};
    std::string element = spelled.element;
    switch (spelled.kind) {
    case SpelledKind::Scalar: break;
    case SpelledKind::Tensor:
        if (const ir::Type cell = ir::parseType(module, element, offset); cell.kind == SpelledKind::Pointer) {
            type.kind = Type::Kind::Pointers;
            element = cell.element;
        }
        break;
    case SpelledKind::Pointer: type.kind = type.shape.empty() ? Type::Kind::Pointers : Type::Kind::BlockPointer; break;
    case SpelledKind::TensorDescriptor: type.kind = Type::Kind::Descriptor; break;
    case SpelledKind::MemDesc: type.kind = Type::Kind::Shared; break;
    case SpelledKind::MemRef: type.kind = Type::Kind::MemRef; break;
    default: return {};
    }
    const auto named = tensor::elementTypeNamed(element.find(".ptr") != std::string::npos ? "i64" : element);
    if (!named || std::ranges::any_of(type.shape, [](std::int64_t size) { return size < 0; })) {
        return {};
    }
    type.element = *named;
    return type;
}

} // namespace

Type typeOf(const ir::Module& module, ir::ValueId value) {
    if (value == ir::ValueId::None) {
        return {};
    }
    const ir::OpId op = module.definingOp(value);
    const Op kind = kindOf(module, op);
    const std::uint32_t offset = module[value].name.begin;

    std::optional<ir::Type> spelled = ir::typeOf(module, value);
    // Its custom syntax leaves the result's type to be worked out.
    if (!spelled && kind == Op::ApproximateDivF) {
        const std::vector<std::string_view> inputs = ir::signatureOf(module, op).inputs;
        spelled = inputs.empty() ? spelled : ir::parseType(module, inputs.front(), offset);
    }
    Type type = spelled ? typeFrom(module, *spelled, offset) : Type();
    if (kind == Op::MakeDescriptor && type.kind != Type::Kind::Other) {
        type.kind = Type::Kind::Descriptor;
    }
    return type;
}

} // namespace kdbg::triton
