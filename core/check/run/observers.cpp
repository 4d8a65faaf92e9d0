#include "core/check/run/observers.h"

#include "core/interpreter/values/cellwise.h"
#include "core/tensor/shape.h"

#include <fmt/format.h>

namespace kdbg::check {

std::optional<Maker> Maker::of(const ir::Module& module, ir::ValueId value) {
    const ir::OpId op = module.definingOp(value);
    const triton::Type type = triton::typeOf(module, value);
    const std::uint64_t cells = tensor::checkedCellCount(type.shape).value_or(0);
    if (op == ir::OpId::None || type.kind != triton::Type::Kind::Numbers || cells == 0 ||
        cells > interpreter::kLargestTile) {
        return std::nullopt;
    }
    return Maker{op, triton::kindOf(module, op), type.element, interpreter::Extent(type.shape)};
}

void Makers::watch(ir::ValueId value) {
    if (const std::optional<Maker> maker = Maker::of(m_module, value); maker && !find(value)) {
        m_makers[indexOf(value)] = *maker;
        m_values.push_back(value);
    }
}

void Makers::watchAll(const Subject& subject, const std::function<bool(const Maker&)>& wants) {
    for (const ir::OpId op : subject.calls.reachableFrom(subject.code.function)) {
        for (const ir::ValueId result : m_module.results(op)) {
            const std::optional<Maker> maker = Maker::of(m_module, result);
            if (maker && wants(*maker) && triton::runsOncePerProgram(m_module, op)) {
                watch(result);
            }
        }
    }
}

const interpreter::Tile& operandOf(const ir::Module& module, const interpreter::Moment& moment, ir::OpId op,
                                   std::size_t index) {
    return moment.values[std::min(indexOf(module.operand(op, index)), moment.values.size() - 1)];
}

std::vector<double> numbersOf(const interpreter::Tile& tile, tensor::ElementType element,
                              const interpreter::Extent& extent) {
    std::vector<double> numbers(extent.cells);
    interpreter::withHeldType(element, [&]<typename T>(T) {
        const interpreter::CellReader<T> in(tile, extent);
        for (std::size_t cell = 0; cell < extent.cells; ++cell) {
            numbers[cell] = static_cast<double>(in.values[cell]);
        }
    });
    return numbers;
}

void replaceCells(interpreter::Tile& tile, tensor::ElementType element, const interpreter::Extent& extent,
                  std::span<const std::pair<std::size_t, double>> cells) {
    if (cells.empty()) {
        return;
    }
    interpreter::withHeldType(element, [&]<typename T>(T) {
        interpreter::Plane values = valuesOf(tile, extent);
        values.own(sizeof(T), extent.cells);
        tile.marks.own(sizeof(interpreter::Mark), extent.cells);
        for (const auto& [cell, number] : cells) {
            values.data<T>()[cell] = static_cast<T>(number);
            tile.marks.data<interpreter::Mark>()[cell] = interpreter::Mark::None;
        }
        if (extent.cells == 1) {
            values.spreadFirst();
            tile.marks.spreadFirst();
        }
        const bool hasMarks = markIn(tile, extent.cells) != interpreter::Mark::None;
        tile = {.form = interpreter::Tile::Form::Dense,
                .values = std::move(values),
                .errors = tile.errors,
                .marks = hasMarks ? tile.marks : interpreter::Plane()};
    });
}

std::string numberText(double number) {
    return std::isnan(number) ? "nan" : fmt::format("{:.7g}", number);
}

} // namespace kdbg::check
