#include "core/base/error.h"
#include "core/base/text.h"
#include "core/import/tensor_formats.h"
#include "core/ir/iree/dispatches.h"
#include "core/ir/types.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"
#include "core/tensor/properties.h"
#include "core/tensor/reinterpret.h"
#include "core/tensor/shape.h"

#include <algorithm>
#include <map>

// MLIR's own parser refuses a constant whose type has an encoding from a dialect that it does not know, and those
// are the packed masks that matter most here.
namespace kdbg::importer {
namespace {

using tensor::ElementType;
using tensor::Tensor;

/// A tensor with no data yet. Absent for a dynamic shape or an element type that kdbg lacks.
std::optional<Tensor> tensorOfType(const ir::Type& type) {
    Tensor described;
    described.shape = type.shape;
    const bool complex = type.element.starts_with("complex<");
    const auto element =
        tensor::elementTypeNamed(complex ? type.element.substr(8, type.element.size() - 9) : type.element);
    const bool shaped = type.kind == ir::Type::Kind::Tensor || type.kind == ir::Type::Kind::Vector;
    if (!shaped || !element || !tensor::checkedCellCount(type.shape)) {
        return std::nullopt;
    }
    described.type = *element;
    described.origin.source = tensor::Source::Constant;
    if (complex) {
        addComplexAxis(described);
    }
    return described;
}

/// The type that `text` starts with, up to its closing bracket.
std::string_view leadingType(std::string_view text) {
    int depth = 0;
    for (std::size_t at = 0; at < text.size() && (depth > 0 || text[at] > ' '); ++at) {
        depth += text[at] == '<' ? 1 : 0;
        if (text[at] == '>' && at > 0 && text[at - 1] != '-' && --depth == 0) {
            return text.substr(0, at + 1);
        }
    }
    return {};
}

/// Of `"0x0A1B"`.
std::string bytesOfHex(std::string_view text) {
    text = text.substr(std::min<std::size_t>(3, text.size()));
    text = text.substr(0, text.find('"'));
    std::string bytes(text.size() / 2, '\0');
    for (std::size_t at = 0; at < bytes.size(); ++at) {
        std::uint8_t byte = 0;
        const char* digits = text.data() + 2 * at;
        if (std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) {
            fail("its hexadecimal string has other characters");
        }
        bytes[at] = static_cast<char>(byte);
    }
    return bytes;
}

std::string bytesOfList(std::string_view text, ElementType type) {
    constexpr std::string_view kSeparators = " \t\n,[]()";
    std::string bytes;
    const std::size_t width = tensor::bytesOf(type);
    for (std::size_t at = text.find_first_not_of(kSeparators); at != std::string_view::npos;
         at = text.find_first_not_of(kSeparators, at)) {
        if (text.substr(at).starts_with("//")) {
            at = text.find('\n', at);
            continue;
        }
        const std::string_view word = text.substr(at, text.find_first_of(kSeparators, at) - at);
        at += word.size();
        // A float in hexadecimal is its bits.
        const auto code = tensor::parseCode(word.starts_with("0x") ? ElementType::U64 : type, word);
        if (!code || *code > codeMask(type)) {
            fail("'{}' is no {}", printable(word.substr(0, 40)), nameOf(type));
        }
        bytes.resize(bytes.size() + width);
        storeCode(type, bytes.data(), bytes.size() / width - 1, *code);
    }
    return bytes;
}

void setData(Tensor& constant, const Bytes& bytes, bool raw) {
    const std::uint64_t cells = tensor::cellCount(constant.shape);
    const std::size_t width = tensor::bytesOf(constant.type);
    const bool complex = !constant.notes.empty();
    // Up to version 21, MLIR packs the bits of a raw i1 constant.
    if (raw && constant.type == ElementType::I1 && cells > 1 && bytes.size() == (cells + 7) / 8) {
        constant.packed = true;
    } else if (bytes.size() == width * (complex ? 2 : 1) && bytes.size() != cells * width) {
        constant.strides.assign(constant.shape.size(), 0);
        constant.strides.back() = complex ? 1 : 0;
    } else if (bytes.size() != cells * width) {
        const std::size_t unit = raw ? 1 : width;
        fail("{} needs {} {}, but there are {}", typeText(constant), cells * width / unit, raw ? "bytes" : "values",
             bytes.size() / unit);
    }
    constant.data = makeBlob(bytes);
}

class ConstantReader {
public:
    ConstantReader(const Bytes& text, bool withSplats)
        : m_module(text), m_text(text.view()), m_withSplats(withSplats) {}

    std::vector<Tensor> read(std::vector<std::string>& problems) {
        for (std::size_t at = m_text.find("dense"); at != std::string_view::npos; at = m_text.find("dense", at + 1)) {
            try {
                readConstantAt(at);
            } catch (const Error& error) {
                problems.push_back(fmt::format("line {}: {}", m_line, error.what()));
            }
        }
        return std::move(m_tensors);
    }

private:
    std::uint64_t lineAt(std::size_t offset) {
        m_line += static_cast<std::uint64_t>(std::ranges::count(m_text.substr(m_counted, offset - m_counted), '\n'));
        m_counted = offset;
        return m_line;
    }

    /// Leaves out comments, and attributes such as `strides = dense<1> : vector<2xi64>`.
    bool isAValue(std::size_t offset) const {
        std::string_view before = m_text.substr(0, offset).substr(offset - std::min<std::size_t>(offset, 400));
        before = trim(before.substr(before.rfind('\n') + 1));
        if (before.find("//") != std::string_view::npos || !before.ends_with('=')) {
            return before.find("//") == std::string_view::npos;
        }
        before = trim(before.substr(0, before.size() - 1));
        const std::string_view key = before.substr(before.find_last_of(" {,") + 1);
        return key.ends_with("value") || key.starts_with('@') || key.starts_with('#') || key.ends_with('>') ||
               key.ends_with('}');
    }

    /// Empty if the file does not hold it, as when it was elided.
    std::string_view resourceNamed(std::string_view name) {
        if (!m_resources) {
            m_resources.emplace();
            for (std::string_view rest = m_text.substr(std::min(m_text.find("{-#"), m_text.size())); !rest.empty();) {
                const std::string_view line = takeLine(rest);
                if (const std::size_t colon = line.find(": \"0x"); colon != std::string_view::npos) {
                    const std::string_view key = line.substr(0, colon);
                    m_resources->emplace(key.substr(key.find_last_of(" {") + 1), line.substr(colon + 2));
                }
            }
        }
        const auto found = m_resources->find(name);
        return found == m_resources->end() ? std::string_view() : found->second;
    }

    /// Many constants may share one, as tied weights do.
    const Bytes& bytesOfResource(std::string_view name) {
        if (!m_decoded.contains(name)) {
            // It starts with its alignment.
            const Bytes all(bytesOfHex(resourceNamed(name)));
            m_decoded[name] = all.slice(std::min<std::size_t>(4, all.size()));
        }
        return m_decoded[name];
    }

    void readConstantAt(std::size_t& offset) {
        const std::string_view rest = m_text.substr(offset);
        const bool isResource = rest.starts_with("dense_resource<");
        if ((!isResource && !rest.starts_with("dense<")) || !isAValue(offset)) {
            return;
        }
        const std::size_t start = offset;
        const std::size_t open = rest.find('<');
        const std::size_t close = std::min(rest.find('>'), rest.size() - 1);
        offset += close;
        const std::string_view body = trim(rest.substr(open + 1, close - open - 1));
        const std::string_view after = trim(rest.substr(close + 1, 4096));
        const std::string_view spelled = after.starts_with(':') ? leadingType(trim(after.substr(1))) : "";
        const ir::Type type = ir::parseType(m_module, spelled, static_cast<std::uint32_t>(start));
        auto constant = tensorOfType(type);
        const bool isSplat = !isResource && !body.starts_with('[') && !body.starts_with('"');
        if (!constant || (isSplat && !m_withSplats) || (isResource && resourceNamed(body).empty())) {
            return;
        }
        const std::uint64_t line = lineAt(start);
        if (isResource) {
            setData(*constant, bytesOfResource(body), true);
        } else {
            const bool raw = body.starts_with('"');
            setData(*constant, Bytes(raw ? bytesOfHex(body) : bytesOfList(body, constant->type)), raw);
        }
        if (constant->type == ElementType::I1 && !constant->packed && constant->strides.empty() &&
            ir::iree::isPacked(type)) {
            constant->data = tensor::packMask(constant->data->readAll().view());
            constant->packed = true;
        }
        constant->name = fmt::format("line{}", line);
        add(std::move(*constant), m_module.opAt(static_cast<std::uint32_t>(start)));
    }

    void add(Tensor constant, ir::OpId op) {
        if (op == ir::OpId::None || !m_module.regions(op).empty()) {
            m_tensors.push_back(std::move(constant));
            return;
        }
        constant.origin.op = m_module.refOf(op);
        if (const ir::OpId function = m_module.functionOf(op); function != ir::OpId::None) {
            constant.properties[std::string(tensor::kFunction)] = m_module.symbol(function);
        }
        const auto results = m_module.results(op);
        if (results.size() == 1) {
            constant.name = m_module.name(results[0]).substr(1);
        } else if (!m_module.symbol(op).empty()) {
            constant.name = m_module.symbol(op);
        }
        m_tensors.push_back(constant);
        if (m_module.operands(op).empty()) {
            addBitCasts(constant, op, 0);
        }
    }

    /// Later phases put a barrier or a reshape between a constant and its cast.
    void addBitCasts(const Tensor& constant, ir::OpId op, int depth) {
        const auto results = m_module.results(op);
        for (const ir::Use& use :
             results.size() == 1 && depth < 4 ? m_module.uses(results[0]) : std::span<const ir::Use>()) {
            const std::string_view name = m_module.name(use.op);
            if (name == "flow.tensor.bitcast" || name == "iree_tensor_ext.bitcast") {
                addBitCast(constant, use.op);
            } else if (name == "util.optimization_barrier" || name == "flow.tensor.reshape") {
                addBitCasts(constant, use.op, depth + 1);
            }
        }
    }

    /// IREE's tests spell a packed mask as bytes and cast it; this is the mask as the kernel reads it.
    void addBitCast(const Tensor& constant, ir::OpId cast) {
        const auto outputs = ir::signatureOf(m_module, cast).outputs;
        if (outputs.size() != 1 || bitsOf(constant.type) < 8 || tensor::cellCount(constant.shape) > 1 << 26) {
            return;
        }
        if (const auto target = tensorOfType(ir::parseType(m_module, outputs[0], m_module[cast].text.begin))) {
            const bool packed =
                target->type != ElementType::I1 ||
                tensor::cellCount(target->shape) != tensor::cellCount(constant.shape) * tensor::bytesOf(constant.type);
            add(tensor::reinterpret(constant, {target->type, target->shape, packed}), cast);
        }
    }

    ir::Module m_module;
    std::string_view m_text;
    bool m_withSplats;
    std::vector<Tensor> m_tensors;
    std::optional<std::map<std::string_view, std::string_view>> m_resources;
    std::map<std::string_view, Bytes> m_decoded;
    std::size_t m_counted = 0;
    std::uint64_t m_line = 1;
};

} // namespace

std::vector<Tensor> readDenseConstants(const Bytes& text, bool withSplats, std::vector<std::string>& problems) {
    const auto has = [&](std::string_view part) { return text.view().find(part) != std::string_view::npos; };
    if (!has("dense<[") && !has("dense<\"") && !has("dense_resource<") && !(withSplats && has("dense<"))) {
        return {};
    }
    return ConstantReader(text, withSplats).read(problems);
}

} // namespace kdbg::importer
