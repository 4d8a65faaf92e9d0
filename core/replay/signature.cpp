#include "core/replay/signature.h"

#include "core/base/compression.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/ir/cubin.h"
#include "core/ir/detect.h"
#include "core/ir/ptx_comments.h"
#include "core/ir/types.h"
#include "core/triton/attributes.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <algorithm>

namespace kdbg::replay {
namespace {

constexpr auto kNone = std::string_view::npos;
constexpr std::string_view kSpaces = " \t\n";

Parameter parameterOf(const ir::Module& module, ir::ValueId value) {
    Parameter parameter{.name = module.name(value).substr(1), .unused = module.uses(value).empty()};
    parameter.divisibility = triton::divisibilityOf(module, value);
    if (const std::optional<ir::Type> type = ir::typeOf(module, value)) {
        parameter.type = tensor::elementTypeNamed(type->element);
        parameter.kind = Parameter::Kind::Scalar;
        if (type->kind == ir::Type::Kind::Pointer || type->kind == ir::Type::Kind::MemRef) {
            parameter.kind = Parameter::Kind::Pointer;
        } else if (type->kind == ir::Type::Kind::TensorDescriptor) {
            parameter.kind = Parameter::Kind::Descriptor;
        }
    }
    return parameter;
}

Signature readMlir(const Bytes& code) {
    const ir::Module module(code);
    const std::vector<ir::OpId> ops = module.allOps();
    const auto kernel = std::ranges::find_if(ops, [&](ir::OpId op) { return triton::isKernel(module, op); });
    if (kernel == ops.end()) {
        fail("it holds no public function");
    }
    Signature signature{.entry = std::string(module.symbol(*kernel))};
    signature.parameters.emplace();
    for (const ir::ValueId value : module.arguments(module.body(*kernel))) {
        signature.parameters->push_back(parameterOf(module, value));
    }
    // The last parameter of XLA's tiled function is the program's id.
    if (triton::kindOf(module, *kernel) == triton::Op::TileFunction && !signature.parameters->empty()) {
        signature.parameters->pop_back();
    }
    if (const auto target = triton::moduleAttribute(module, *kernel, "target")) {
        signature.target = ir::unescape(*target);
        signature.warps = ir::parseInteger(triton::moduleAttribute(module, *kernel, "num-warps").value_or(""));
    }
    signature.loadsPointers = triton::holdsAny(module, triton::Op::IntegerToPointer);
    return signature;
}

/// The rest of the line after the first `directive`, or nothing.
std::string_view lineAfter(std::string_view text, std::string_view directive) {
    const std::size_t at = text.find(directive);
    text = at == kNone ? std::string_view() : text.substr(at + directive.size());
    return trim(takeLine(text));
}

std::vector<std::string_view> splitAtCommas(std::string_view text) {
    std::vector<std::string_view> parts;
    while (!trim(text).empty()) {
        const std::size_t end = std::min(text.find(','), text.size());
        parts.push_back(trim(text.substr(0, end)));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return parts;
}

bool mentions(std::string_view body, std::string_view name) {
    for (std::size_t at = body.find(name); at != kNone; at = body.find(name, at + 1)) {
        const std::string_view next = body.substr(at + name.size(), 1);
        if (next.find_first_of("0123456789") == kNone) {
            return true;
        }
    }
    return false;
}

Parameter ptxParameter(std::string_view declaration, std::size_t position, std::string_view body) {
    const std::string_view name = declaration.substr(declaration.find_last_of(kSpaces) + 1);
    Parameter parameter{.name = fmt::format("arg{}", position)};
    parameter.unused = !mentions(body, name.substr(0, name.find('[')));
    if (name.ends_with("[128]")) {
        parameter.kind = Parameter::Kind::Descriptor;
    } else if (declaration.find(".ptr") != kNone) {
        parameter.kind = Parameter::Kind::Pointer;
    } else {
        // ".param .u32 name". Sixty-four bits may be a pointer.
        const std::string_view rest = lineAfter(declaration, ".param");
        const std::string type(rest.substr(0, rest.find_first_of(kSpaces)));
        const bool isFloat = type.starts_with(".f");
        if (type.size() > 2 && (isFloat || !type.ends_with("64"))) {
            parameter.kind = Parameter::Kind::Scalar;
            parameter.type = tensor::elementTypeNamed((isFloat ? "f" : "i") + type.substr(2));
        }
    }
    return parameter;
}

std::optional<Dim3> boundOf(std::string_view directives) {
    const std::string_view required = lineAfter(directives, ".reqntid");
    const std::vector<std::string_view> sizes =
        splitAtCommas(required.empty() ? lineAfter(directives, ".maxntid") : required);
    Dim3 block{1, 1, 1};
    for (std::size_t axis = 0; axis < std::min(sizes.size(), block.size()); ++axis) {
        block[axis] = parseNumber<std::uint32_t>(sizes[axis]).value_or(1);
    }
    return sizes.empty() ? std::nullopt : std::optional(block);
}

Signature readPtx(std::string_view text, std::string_view wanted) {
    constexpr std::string_view kEntry = ".entry";
    const std::string code = ir::withoutPtxComments(text);
    std::vector<std::pair<std::string_view, std::string_view>> entries;
    for (std::size_t at = code.find(kEntry); at != kNone; at = code.find(kEntry, at + 1)) {
        const std::string_view rest = trim(std::string_view(code).substr(at + kEntry.size()));
        entries.emplace_back(rest.substr(0, rest.find_first_of("( \t\n")), rest);
    }
    if (entries.size() > 1) {
        std::erase_if(entries, [&](const auto& entry) { return entry.first != wanted; });
    }
    if (entries.size() != 1) {
        fail("it holds no kernel, or several; name one with --kernel");
    }
    const auto [name, rest] = entries[0];
    const std::size_t open = rest.find('(');
    const std::size_t close = rest.find(')');
    if (close == kNone || open > close) {
        fail("the parameters of {} are cut short", printable(name));
    }
    const std::string_view body = rest.substr(close);
    const std::string_view target = lineAfter(code, ".target");
    Signature signature{.entry = std::string(name), .ptxTarget = std::string(target.substr(0, target.find(',')))};
    signature.parameters.emplace();
    for (const std::string_view declaration : splitAtCommas(rest.substr(open + 1, close - open - 1))) {
        signature.parameters->push_back(ptxParameter(declaration, signature.parameters->size(), body));
    }
    signature.target = "cuda:" + signature.ptxTarget.substr(std::min<std::size_t>(3, signature.ptxTarget.size()));
    signature.block = boundOf(body.substr(0, body.find('{')));
    const std::string_view shared = lineAfter(code, ".extern .shared");
    const std::string_view array = shared.substr(shared.find_last_of(kSpaces) + 1);
    signature.usesDynamicShared = !shared.empty() && mentions(body, array.substr(0, array.find('[')));
    signature.usesMbarriers = code.find("mbarrier.") != kNone;
    return signature;
}

Signature readBinary(std::string_view data, std::string_view wanted) {
    const ir::Cubin cubin = ir::readCubin(data);
    const ir::CubinFunction* function = cubin.find(wanted);
    if (!function) {
        fail("it holds no kernel, or several; name one with --kernel");
    }
    return cubin.ptx.empty() ? Signature{.entry = function->name} : readPtx(cubin.ptx, function->name);
}

/// Triton's frontend leaves unused constants among the other ops. Its first passes remove those, and gather the rest.
bool isUnoptimised(const ir::Module& module) {
    const auto isConstant = [&](ir::OpId op) { return triton::kindOf(module, op) == triton::Op::Constant; };
    return std::ranges::any_of(module.allOps(), [&](ir::OpId op) {
        if (!isConstant(op) || module.results(op).empty() || module[op].block == ir::BlockId::None) {
            return false;
        }
        const auto previous = static_cast<ir::OpId>(indexOf(op) - 1);
        return module.uses(module.results(op).front()).empty() && module[module[op].block].begin != op &&
               !isConstant(previous);
    });
}

} // namespace

Signature readSignature(ir::Stage stage, const Bytes& code, std::string_view entry) {
    if (stage == ir::Stage::Cubin) {
        return readBinary(code.view(), entry);
    }
    return stage == ir::Stage::Ptx ? readPtx(code.view(), entry) : readMlir(code);
}

Variant variantOf(std::string name, const Bytes& raw) {
    const Bytes content = isCompressed(raw.view()) ? unpack(raw.view()).bytes : raw;
    if (ir::looksLikeCubin(content.view())) {
        return {.name = std::move(name), .stage = ir::Stage::Cubin, .code = content};
    }
    if (looksLikeText(content.view())) {
        const Bytes text = cleanText(content);
        ir::Stage stage = ir::detectStage(text.view(), ir::detectSyntax(text.view()));
        if ((isTritonIr(stage) && name.ends_with(".source")) ||
            (stage == ir::Stage::Ttir && !name.ends_with(".ttir") && isUnoptimised(ir::Module(text)))) {
            stage = ir::Stage::Frontend;
        }
        if (isTritonIr(stage) || stage == ir::Stage::Ptx) {
            return {.name = std::move(name), .stage = stage, .code = text};
        }
    }
    fail("it is not TTIR, TTGIR, PTX or a cubin");
}

} // namespace kdbg::replay
