#include "core/tensor/prints/print_sites.h"

#include "core/base/text.h"
#include "core/ir/encodings.h"
#include "core/ir/types.h"
#include "core/tensor/prints/print_line.h"
#include "core/tensor/shape.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::tensor {
namespace {

constexpr auto kNowhere = std::string_view::npos;

/// One level of a layout along one axis: so many registers of a thread, or so many lanes or warps.
struct Level {
    std::int64_t size = 1;
    bool inRegisters = false;
};

struct Layout {
    /// For each axis, from the innermost level out.
    std::vector<std::vector<Level>> axes;
    /// Threads that lie along no axis, and so hold the same cells.
    std::int64_t copies = 1;
    /// Triton drops the registers that only repeat others from a slice, and keeps them elsewhere.
    bool sliced = false;
};

/// Empty unless they are all sizes that a GPU could have.
Shape sizesOf(std::string_view attribute, std::string_view name) {
    const Shape sizes = ir::encodingList(attribute, name);
    return std::ranges::all_of(sizes, [](auto size) { return size >= 1 && size <= 1024; }) ? sizes : Shape();
}

std::optional<Layout> blockedLayout(std::string_view attribute) {
    const Shape registers = sizesOf(attribute, "sizePerThread");
    const Shape lanes = sizesOf(attribute, "threadsPerWarp");
    const Shape warps = sizesOf(attribute, "warpsPerCTA");
    if (registers.empty() || lanes.size() != registers.size() || warps.size() != registers.size()) {
        return std::nullopt;
    }
    Layout layout;
    for (std::size_t axis = 0; axis < registers.size(); ++axis) {
        layout.axes.push_back({{registers[axis], true}, {lanes[axis] * warps[axis], false}});
    }
    return layout;
}

/// The accumulator of NVIDIA's mma and wgmma: a warp holds 16 rows, and pairs of columns.
std::optional<Layout> mmaLayout(std::string_view attribute) {
    const Shape warps = sizesOf(attribute, "warpsPerCTA");
    const Shape instruction = sizesOf(attribute, "instrShape");
    const auto version = ir::parseInteger(ir::encodingField(attribute, "versionMajor"));
    if (warps.size() != 2 || (version != 2 && (version != 3 || instruction.size() != 3))) {
        return std::nullopt;
    }
    const std::int64_t eights = version == 3 ? std::max<std::int64_t>(instruction[1] / 8, 1) : 1;
    return Layout{
        {{{8, false}, {2, true}, {warps[0], false}}, {{2, true}, {4, false}, {eights, true}, {warps[1], false}}}};
}

std::optional<Layout> layoutOf(const ir::Module& module, std::string_view spelled, std::uint32_t offset, int depth) {
    const std::string_view attribute = module.resolve(spelled, offset);
    const std::string_view kind = attribute.substr(0, attribute.find('<'));
    if (kind.ends_with(".blocked")) {
        return blockedLayout(attribute);
    }
    if (kind.ends_with(".nvidia_mma") || kind.ends_with(".mma")) {
        return mmaLayout(attribute);
    }
    if (!kind.ends_with(".slice") || depth > 8) {
        return std::nullopt;
    }
    auto layout = layoutOf(module, ir::encodingField(attribute, "parent"), offset, depth + 1);
    const auto axis = ir::parseInteger(ir::encodingField(attribute, "dim"));
    if (!layout || !axis || *axis < 0 || *axis >= std::ssize(layout->axes)) {
        return std::nullopt;
    }
    for (const Level& level : layout->axes[static_cast<std::size_t>(*axis)]) {
        layout->copies = std::min<std::int64_t>(layout->copies * (level.inRegisters ? 1 : level.size), 1 << 20);
    }
    layout->axes.erase(layout->axes.begin() + *axis);
    layout->sliced = true;
    return layout;
}

std::optional<std::uint32_t> repeatOf(const ir::Module& module, const ir::Type& type, std::uint32_t offset) {
    // A linear layout lists a basis for each bit of the register, lane and warp. One of zeros doubles the copies.
    std::int64_t copies = 1;
    const auto multiply = [&](std::int64_t factor) { copies = std::min<std::int64_t>(copies * factor, 1 << 20); };
    if (std::string_view(type.resolvedEncoding).substr(0, type.resolvedEncoding.find('<')).ends_with(".linear")) {
        for (const std::string_view level : {"register", "lane", "warp"}) {
            std::string_view bases = ir::encodingField(type.resolvedEncoding, level);
            for (std::size_t open = bases.find('[', 1); open != kNowhere; open = bases.find('[', open + 1)) {
                multiply(bases.find_first_not_of("0, ", open + 1) == bases.find(']', open) ? 2 : 1);
            }
        }
        return copies;
    }
    const auto layout = layoutOf(module, type.resolvedEncoding, offset, 0);
    if (!layout || layout->axes.size() != type.shape.size()) {
        return std::nullopt;
    }
    multiply(layout->copies);
    for (std::size_t axis = 0; axis < type.shape.size(); ++axis) {
        std::int64_t left = std::max<std::int64_t>(type.shape[axis], 1);
        for (const Level& level : layout->axes[axis]) {
            const std::int64_t used = std::min(left, level.size);
            multiply(level.inRegisters && layout->sliced ? 1 : level.size / used);
            left /= used;
        }
    }
    return copies;
}

std::optional<std::string_view> moduleAttribute(const ir::Module& module, ir::OpId op, std::string_view name) {
    for (; op != ir::OpId::None; op = module[op].parent) {
        for (const std::string_view dialect : {"ttg", "triton_gpu"}) {
            if (const auto value = module.attribute(op, fmt::format("{}.{}", dialect, name))) {
                return value;
            }
        }
    }
    return std::nullopt;
}

std::optional<std::int64_t> moduleNumber(const ir::Module& module, ir::OpId op, std::string_view name) {
    const auto number = ir::parseInteger(moduleAttribute(module, op, name).value_or(""));
    return number && *number >= 1 && *number <= 1024 ? number : std::nullopt;
}

/// The threads that run the op, each of which prints a scalar.
std::optional<std::uint32_t> threadsAt(const ir::Module& module, ir::OpId op, std::optional<std::uint32_t> given) {
    auto warps = moduleNumber(module, op, "num-warps");
    for (ir::OpId inner = op; module[inner].parent != ir::OpId::None; inner = module[inner].parent) {
        const ir::OpId outer = module[inner].parent;
        const std::uint32_t region = module[module[module[inner].block].region].text.begin;
        if (module.name(outer).find("warp_specialize") != kNowhere && module[inner].block != module.body(outer)) {
            // `partition0(...) num_warps(4) {`
            const std::string_view before = trim(module.text().substr(0, region));
            const std::size_t open = before.rfind('(');
            const bool named = open != kNowhere && before.substr(0, open).ends_with("num_warps");
            warps = named ? parseNumber<std::uint8_t>(before.substr(open + 1, before.size() - open - 2)) : std::nullopt;
            given.reset();
            break;
        }
    }
    if (!warps || *warps == 0) {
        return given;
    }
    return *warps * moduleNumber(module, op, "threads-per-warp").value_or(32);
}

std::optional<ElementType> elementTypeOf(const ir::Module& module, ir::OpId op, std::size_t operand,
                                         const ir::Type& type) {
    if (type.kind == ir::Type::Kind::Pointer || type.element.find("ptr<") != kNowhere) {
        return ElementType::U64;
    }
    const Shape signs = ir::parseIntegers(module.attribute(op, "isSigned").value_or("")).value_or(Shape());
    if (type.element.starts_with('i') && operand < signs.size() && signs[operand] == 0) {
        return elementTypeNamed("u" + type.element);
    }
    // Until August 2024, Triton gave NVIDIA's E4M3FN the name of AMD's type.
    if (type.element == "f8E4M3FNUZ" && (moduleAttribute(module, op, "compute-capability") ||
                                         moduleAttribute(module, op, "target").value_or("").starts_with("\"cuda"))) {
        return ElementType::F8E4M3FN;
    }
    return elementTypeNamed(type.element);
}

std::string prefixOf(const ir::Module& module, ir::OpId op) {
    if (const auto prefix = module.attribute(op, "prefix")) {
        return ir::unescape(*prefix);
    }
    const std::string_view text = module.text(module.ownText(op).at(0));
    const std::size_t open = text.find('"');
    std::size_t close = open == kNowhere ? kNowhere : open + 1;
    while (close < text.size() && text[close] != '"') {
        close += text[close] == '\\' ? 2 : 1;
    }
    return close < text.size() ? ir::unescape(text.substr(open, close + 1 - open)) : "";
}

} // namespace

std::vector<PrintSite> findPrintSites(const ir::Module& module, std::optional<std::uint32_t> threads) {
    std::vector<PrintSite> sites;
    for (const ir::OpId op : module.allOps()) {
        if (module.name(op) != "tt.print" || module.ownText(op).empty()) {
            continue;
        }
        const std::uint32_t offset = module[op].text.begin;
        const std::size_t count = module.operands(op).size();
        const std::vector<std::string_view> spelled = ir::signatureOf(module, op).inputs;
        // The blocks of a cluster share one program id, and which of them hold copies is not worked out.
        const bool oneBlock = moduleNumber(module, op, "num-ctas").value_or(1) == 1;
        for (std::size_t operand = 0; operand < count; ++operand) {
            PrintSite& site = sites.emplace_back();
            site.name = tensorNameOf(prefixOf(module, op) + (count > 1 ? fmt::format("(operand {})", operand) : ""));
            site.hex = ir::flagAttribute(module, op, "hex");
            site.op = module.refOf(op);
            const auto type = spelled.size() == count ? ir::parseType(module, spelled[operand], offset)
                                                      : ir::typeOf(module, module.operand(op, operand));
            if (type && checkedCellCount(type->shape)) {
                site.type = elementTypeOf(module, op, operand, *type);
                site.shape = type->shape;
                if (oneBlock) {
                    site.repeat =
                        type->shape.empty() ? threadsAt(module, op, threads) : repeatOf(module, *type, offset);
                }
            }
        }
    }
    return sites;
}

} // namespace kdbg::tensor
