#include "core/triton/print_sites.h"

#include "core/base/text.h"
#include "core/ir/types.h"
#include "core/tensor/prints/print_line.h"
#include "core/tensor/shape.h"
#include "core/triton/attributes.h"
#include "core/triton/flow.h"
#include "core/triton/layout_builder.h"
#include "core/triton/ops.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::triton {
namespace {

/// Since Triton 3.9, a blocked layout gives a thread no two registers for one cell, however small the tile is.
bool dropsRegisterCopies(const Encoding& encoding, std::string_view tritonVersion) {
    const std::string_view afterMajor = tritonVersion.substr(tritonVersion.find('.') + 1);
    const std::pair version{parseNumber<int>(tritonVersion.substr(0, tritonVersion.find('.'))).value_or(0),
                            parseNumber<int>(afterMajor.substr(0, afterMajor.find('.'))).value_or(0)};
    return encoding.kind() == "blocked" && version >= std::pair(3, 9);
}

std::optional<std::uint32_t> copiesOf(const ir::Module& module, const ir::Type& type, std::uint32_t offset,
                                      std::string_view tritonVersion) {
    const std::optional<Layout> layout = layoutOf(module, type.resolvedEncoding, offset, type.shape);
    if (layout && dropsRegisterCopies(Encoding(module, type.resolvedEncoding, offset), tritonVersion)) {
        return layout->copies() >> std::ranges::count(layout->steps(Layout::Level::Register), 0);
    }
    return layout ? std::optional(layout->copies()) : std::nullopt;
}

std::optional<std::int64_t> plausibleNumber(const ir::Module& module, ir::OpId op, std::string_view name) {
    const auto number = ir::parseInteger(moduleAttribute(module, op, name).value_or(""));
    return number && *number >= 1 && *number <= 1024 ? number : std::nullopt;
}

/// The threads that run the op, each of which prints a scalar.
std::optional<std::uint32_t> threadsAt(const ir::Module& module, ir::OpId op, std::optional<std::uint32_t> given) {
    auto warps = plausibleNumber(module, op, "num-warps");
    if (const ir::BlockId partition = partitionAround(module, module[op].block); partition != ir::BlockId::None) {
        warps = warpsOfPartition(module, partition);
        given.reset();
    }
    if (!warps || *warps <= 0 || *warps > UINT8_MAX) {
        return given;
    }
    return *warps * plausibleNumber(module, op, "threads-per-warp").value_or(32);
}

std::optional<tensor::ElementType> elementTypeOf(const ir::Module& module, ir::OpId op, std::size_t operand,
                                                 const ir::Type& type) {
    if (type.kind == ir::Type::Kind::Pointer || type.element.find("ptr<") != std::string_view::npos) {
        return tensor::ElementType::U64;
    }
    const tensor::Shape signs =
        ir::parseIntegers(module.attribute(op, "isSigned").value_or("")).value_or(tensor::Shape());
    if (type.element.starts_with('i') && operand < signs.size() && signs[operand] == 0) {
        return tensor::elementTypeNamed("u" + type.element);
    }
    // Until August 2024, Triton gave NVIDIA's E4M3FN the name of AMD's type.
    if (type.element == "f8E4M3FNUZ" && (moduleAttribute(module, op, "compute-capability") ||
                                         moduleAttribute(module, op, "target").value_or("").starts_with("\"cuda"))) {
        return tensor::ElementType::F8E4M3FN;
    }
    return tensor::elementTypeNamed(type.element);
}

std::string prefixOf(const ir::Module& module, ir::OpId op) {
    if (const auto prefix = module.attribute(op, "prefix")) {
        return ir::unescape(*prefix);
    }
    const std::string_view text = module.text(module.ownText(op).at(0));
    const std::size_t open = text.find('"');
    std::size_t close = open == std::string_view::npos ? std::string_view::npos : open + 1;
    while (close < text.size() && text[close] != '"') {
        close += text[close] == '\\' ? 2 : 1;
    }
    return close < text.size() ? ir::unescape(text.substr(open, close + 1 - open)) : "";
}

} // namespace

std::vector<tensor::PrintSite> findPrintSites(const ir::Module& module, std::optional<std::uint32_t> threads,
                                              std::string_view tritonVersion) {
    std::vector<tensor::PrintSite> sites;
    for (const ir::OpId op : module.allOps()) {
        if (kindOf(module, op) != Op::Print || module.ownText(op).empty()) {
            continue;
        }
        const std::uint32_t offset = module[op].text.begin;
        const std::size_t count = module.operands(op).size();
        const std::vector<std::string_view> spelled = ir::signatureOf(module, op).inputs;
        // The blocks of a cluster share one program id, and which of them hold copies is not worked out.
        const bool oneBlock = plausibleNumber(module, op, "num-ctas").value_or(1) == 1;
        for (std::size_t operand = 0; operand < count; ++operand) {
            tensor::PrintSite& site = sites.emplace_back();
            site.name =
                tensor::tensorNameOf(prefixOf(module, op) + (count > 1 ? fmt::format("(operand {})", operand) : ""));
            site.hex = ir::flagAttribute(module, op, "hex");
            site.op = module.refOf(op);
            const auto type = spelled.size() == count ? ir::parseType(module, spelled[operand], offset)
                                                      : ir::typeOf(module, module.operand(op, operand));
            if (type && tensor::checkedCellCount(type->shape)) {
                site.type = elementTypeOf(module, op, operand, *type);
                site.shape = type->shape;
                if (oneBlock) {
                    site.repeat = type->shape.empty() ? threadsAt(module, op, threads)
                                                      : copiesOf(module, *type, offset, tritonVersion);
                }
            }
        }
    }
    return sites;
}

} // namespace kdbg::triton
