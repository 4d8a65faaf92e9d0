// Ops that have no operands.

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/interpreter/ops/handlers.h"
#include "core/interpreter/values/conversions.h"
#include "core/ir/types.h"
#include "core/tensor/codes.h"

#include <charconv>

namespace kdbg::interpreter {
namespace {

/// Scratch memory holds only tensor maps, which are kept apart, so its addresses need only be distinct.
constexpr std::int64_t kScratchAddresses = std::int64_t{1} << 61;

std::uint64_t codeOfLiteral(ElementType element, std::string_view text) {
    std::optional<std::uint64_t> code;
    // A float may be spelled as its bits.
    if (!tensor::isFloat(element) || text.starts_with("0x")) {
        code = ir::parseInteger(text);
    } else if (const std::optional<double> number = tensor::parseFloat(text)) {
        code = tensor::encodeFloat(element, *number);
    }
    if (!code) {
        fail("its value cannot be read");
    }
    return *code;
}

/// The codes of a number, or of `dense<...>` with one number, nested lists of them, or a string of hexadecimal bytes.
std::string codesOfConstant(ElementType element, std::string_view text) {
    text = text.substr(0, text.find(':'));
    if (text.starts_with("dense<")) {
        text = text.substr(0, text.rfind('>')).substr(text.find('<') + 1);
    }
    std::string codes;
    if (text.starts_with("\"0x") && element != ElementType::I1) {
        for (std::size_t at = 3; at + 2 < text.size(); at += 2) {
            codes += static_cast<char>(codeOfLiteral(ElementType::I8, fmt::format("0x{}", text.substr(at, 2))));
        }
        return codes;
    }
    constexpr std::string_view kBetween = "[], \n";
    for (std::size_t at = 0; (at = text.find_first_not_of(kBetween, at)) != std::string_view::npos;) {
        const std::string_view literal = text.substr(at, text.find_first_of(kBetween, at) - at);
        const std::size_t position = codes.size() / tensor::bytesOf(element);
        codes.resize(codes.size() + tensor::bytesOf(element));
        tensor::storeCode(element, codes.data(), position, codeOfLiteral(element, literal));
        at += literal.size();
    }
    return codes;
}

Action constant(const Site& site) {
    const ir::ValueId result = site.result();
    const ElementType element = site.elementOf(result);
    const std::string codes = codesOfConstant(element, ir::constantText(site.module, site.op).value_or(""));
    const std::size_t cells = codes.size() / tensor::bytesOf(element);
    if (cells != 1 && cells != site.extentOf(result).cells) {
        fail("its value does not fit its type");
    }
    if (cells == 1 && !tensor::isFloat(element)) {
        return [result, number = decoded(element, codes.data(), 1).base](Machine& machine) {
            machine[result] = integerTile(number);
        };
    }
    return [=](Machine& machine) { machine[result] = decoded(element, codes.data(), cells); };
}

Action gridNumber(const Site& site) {
    const std::optional<std::size_t> axis = triton::gridAxisOf(site.module, site.op);
    if (!axis) {
        fail("it names no axis of the grid");
    }
    if (site.kind == triton::Op::ProgramId) {
        return [=, result = site.result()](Machine& machine) {
            machine[result] = integerTile(triton::wrapped(machine.moment().program.at(*axis), 32));
        };
    }
    return [=, result = site.result()](Machine& machine) {
        const std::optional<Dim3>& grid = machine.state().launch.grid;
        machine[result] = grid ? integerTile(triton::wrapped(grid->at(*axis), 32))
                               : markedTile(markOf(Reason::MissingArgument, result));
    };
}

Action range(const Site& site) {
    const Extent extent = site.extentOf(site.result());
    const std::optional<std::int64_t> start = ir::integerAttribute(site.module, site.op, "start");
    if (!start || extent.shape.size() != 1) {
        fail("it has no start, or not one axis");
    }
    return [=, result = site.result()](Machine& machine) { machine[result] = coordinates(extent, 0, *start); };
}

} // namespace

Action constantAction(const Site& site) {
    using enum triton::Op;
    const ir::OpId op = site.op;
    switch (site.kind) {
    case Constant: return constant(site);
    case MakeRange: return range(site);
    case ProgramId:
    case ProgramCount: return gridNumber(site);
    case Poison:
        return [op, result = site.result()](Machine& machine) {
            machine[result] = markedTile(markOf(Reason::Poison, op));
        };
    case SubgroupId:
        return [result = site.result()](Machine& machine) {
            machine[result] = integerTile(machine.state().launch.subgroup);
        };
    case ScratchAlloc:
        return [op, result = site.result()](Machine& machine) {
            machine[result] = integerTile(kScratchAddresses + (static_cast<std::int64_t>(indexOf(op)) << 24));
        };
    default: return {};
    }
}

} // namespace kdbg::interpreter
