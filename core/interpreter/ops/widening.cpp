#include "core/interpreter/ops/widening.h"

#include "core/interpreter/machine.h"
#include "core/interpreter/values/conversions.h"

#include <algorithm>

namespace kdbg::interpreter {
namespace {

struct NarrowValue {
    ir::ValueId id;
    ElementType element;
    Extent extent;
};

} // namespace

bool runsInF64(const ir::Module& module, ir::OpId op) {
    using enum triton::Op;
    const triton::Op kind = triton::kindOf(module, op);
    if (kind == ConvertF) {
        return !module.results(op).empty() && tensor::bitsOf(triton::typeOf(module, module.results(op)[0]).element) >
                                                  tensor::bitsOf(triton::typeOf(module, module.operand(op, 0)).element);
    }
    return isBetween(kind, Module, WarpPartitions) || kind == Select || isBetween(kind, AddF, Math) ||
           isBetween(kind, SToF, FToU) || kind == ConvertLayout || isBetween(kind, Splat, Dot);
}

Action amidF64(const Site& site, Action action) {
    const auto narrowAmong = [&](const std::vector<ir::ValueId>& values) {
        std::vector<NarrowValue> found;
        for (const ir::ValueId value : values) {
            const triton::Type& type = site.typeOf(value);
            if (type.kind == triton::Type::Kind::Numbers && tensor::isFloat(type.element) &&
                type.element != ElementType::F64 && std::ranges::count(found, value, &NarrowValue::id) == 0) {
                found.push_back({value, type.element, site.extentOf(value)});
            }
        }
        return found;
    };
    return [operands = narrowAmong(site.operands()), results = narrowAmong(site.results()),
            action = std::move(action)](Machine& machine) {
        Tiles wide;
        for (const NarrowValue& operand : operands) {
            wide.push_back(machine[operand.id]);
            machine[operand.id] =
                convertFloats(wide.back(), ElementType::F64, operand.element, machine.extent(operand.extent));
        }
        action(machine);
        for (std::size_t at = 0; at < operands.size(); ++at) {
            machine[operands[at].id] = std::move(wide[at]);
        }
        for (const NarrowValue& result : results) {
            machine[result.id] =
                convertFloats(machine[result.id], result.element, ElementType::F64, machine.extent(result.extent));
        }
    };
}

} // namespace kdbg::interpreter
