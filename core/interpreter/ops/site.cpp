#include "core/interpreter/ops/site.h"

#include "core/base/error.h"
#include "core/ir/types.h"

#include <algorithm>

namespace kdbg::interpreter {
namespace {

ir::ValueId required(ir::ValueId value) {
    if (value == ir::ValueId::None) {
        fail("it lacks an operand or a result");
    }
    return value;
}

} // namespace

Site::Site(Kernel& kernel, ir::OpId id, bool isWide)
    : module(kernel.module()), op(id), kind(triton::kindOf(module, id)), movesData(kernel.slice().movesData(id)),
      m_kernel(kernel), m_named(module, id), m_isWide(isWide) {}

ir::ValueId Site::operand(std::size_t index) const {
    return required(module.operand(op, index));
}

ir::ValueId Site::operand(triton::Field field) const {
    return required(m_named[field]);
}

std::vector<ir::ValueId> Site::all(triton::Field field) const {
    std::vector<ir::ValueId> values = m_named.all(field);
    std::ranges::for_each(values, required);
    return values;
}

std::vector<ir::ValueId> Site::operands() const {
    std::vector<ir::ValueId> values;
    std::ranges::transform(module.operands(op), std::back_inserter(values), required, &ir::Operand::value);
    return values;
}

ir::ValueId Site::result(std::size_t index) const {
    return required(index < module.results(op).size() ? module.results(op)[index] : ir::ValueId::None);
}

std::vector<ir::ValueId> Site::results() const {
    return {module.results(op).begin(), module.results(op).end()};
}

Extent Site::extentOf(ir::ValueId value) const {
    elementOf(value);
    return Extent(typeOf(value).shape);
}

ElementType Site::elementOf(ir::ValueId value) const {
    if (typeOf(value).kind == triton::Type::Kind::Other) {
        fail("the type of {} is not known", module.name(required(value)));
    }
    return typeOf(value).held();
}

std::size_t Site::axisOf(ir::ValueId value, std::string_view attribute) const {
    const auto axis = static_cast<std::size_t>(ir::integerAttribute(module, op, attribute).value_or(-1));
    if (axis >= typeOf(value).shape.size()) {
        fail("it names no axis of its tile");
    }
    return axis;
}

} // namespace kdbg::interpreter
