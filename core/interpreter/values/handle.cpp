#include "core/interpreter/values/handle.h"

namespace kdbg::interpreter {
namespace {

Number eitherNumber(const Number& first, const Number& second, Mark doubt) {
    return first == second ? first : Number{0, std::max({first.mark, second.mark, doubt})};
}

} // namespace

Number numberOf(const Tile& scalar) {
    return {firstInteger(scalar), markIn(scalar)};
}

Tile tileOf(Number number) {
    return {.base = number.value, .marks = number.mark == Mark::None ? Plane() : Plane::splat(number.mark)};
}

Window eitherOf(Window first, const Window& second, Mark doubt) {
    first.base = eitherNumber(first.base, second.base, doubt);
    first.origin = first.origin == second.origin ? first.origin : 0;
    if (first.parts != second.parts) {
        first.parts.clear();
    }
    for (const auto list : {&Window::shape, &Window::strides, &Window::offsets}) {
        std::ranges::transform(first.*list, second.*list, (first.*list).begin(),
                               [&](const Number& one, const Number& other) { return eitherNumber(one, other, doubt); });
    }
    return first;
}

Tile tileOf(Window window) {
    const std::uint16_t origin = window.origin;
    return {.origin = origin, .handle = std::make_shared<const Handle>(std::move(window))};
}

Tile tileOf(SharedView view) {
    return {.handle = std::make_shared<const Handle>(std::move(view))};
}

} // namespace kdbg::interpreter
