#include "core/profile/work/hlo_work.h"

#include "core/base/ascii.h"
#include "core/base/text.h"
#include "core/profile/work/op_work.h"
#include "core/profile/work/operands.h"

#include <algorithm>

namespace kdbg::profile {
namespace {

using ir::HloInstruction;

bool isAmong(std::string_view word, std::initializer_list<std::string_view> words) {
    return std::ranges::find(words, word) != words.end();
}

/// The numbers in a text such as `{1,0}` or `["1","2"]`, up to its first closing bracket.
Sizes numbersIn(std::string_view text) {
    Sizes numbers;
    text = text.substr(0, text.find_first_of("]}"));
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (isDigit(text[at])) {
            const std::size_t end = std::min(text.find_first_not_of("0123456789", at), text.size());
            numbers.push_back(parseNumber<std::int64_t>(text.substr(at, end - at)).value_or(0));
            at = end;
        }
    }
    return numbers;
}

/// The arrays of a shape such as `(bf16[8,128]{1,0}, s8[1024]{0})`. Empty if one has an unknown type.
std::vector<OpTensor> arraysOf(std::string_view shape) {
    std::vector<OpTensor> arrays;
    for (std::size_t open = shape.find('['); open != std::string_view::npos; open = shape.find('[', open + 1)) {
        const std::size_t begin = shape.find_last_of("(, /", open) + 1;
        std::string name(shape.substr(begin, open - begin));
        name = name == "pred" ? "i1" : name;
        std::ranges::replace(name.begin(), name.begin() + (name.empty() ? 0 : 1), 's', 'i');
        const std::optional<tensor::ElementType> type = tensor::elementTypeNamed(name);
        if (!type) {
            return {};
        }
        const Sizes sizes = numbersIn(shape.substr(open));
        arrays.push_back({*type, sizes, productOf(sizes)});
    }
    return arrays;
}

double bytesOfShape(std::string_view shape) {
    double bytes = 0;
    for (const OpTensor& array : arraysOf(shape)) {
        bytes += array.bytes();
    }
    return bytes;
}

class HloCounter {
public:
    HloCounter(const ir::HloModule& hlo, std::string_view kernel) : m_hlo(hlo), m_kernel(kernel) {}

    std::optional<Work> count(const HloInstruction& instruction) {
        std::vector<HloInstruction> parts;
        for (const ir::ItemId item : m_hlo.fusedInto(instruction.item)) {
            parts.push_back(m_hlo[item]);
        }
        if (parts.empty()) {
            countAlone(instruction);
        } else {
            countFusion(parts);
        }
        return m_isKnown ? std::optional(m_work) : std::nullopt;
    }

private:
    std::optional<HloInstruction> definitionOf(const HloInstruction& user, std::size_t position) const {
        const std::string_view name = position < user.operands.size() ? user.operands[position] : "";
        const ir::ItemId item = m_hlo.find(name.substr(0, name.find('#')), user.item);
        return item == ir::ItemId::None ? std::nullopt : std::optional(m_hlo[item]);
    }

    OpTensor arrayOf(std::string_view shape, std::size_t index = 0) {
        const std::vector<OpTensor> arrays = arraysOf(shape);
        m_isKnown = m_isKnown && index < arrays.size();
        return index < arrays.size() ? arrays[index] : OpTensor();
    }

    /// `%call#1` is one array of a tuple.
    OpTensor operandOf(const HloInstruction& user, std::size_t position) {
        const std::optional<HloInstruction> definition = definitionOf(user, position);
        const std::string_view name = definition ? user.operands[position] : "";
        const std::size_t mark = name.find('#');
        return arrayOf(definition ? definition->shape : "",
                       mark == std::string_view::npos ? 0
                                                      : parseNumber<std::size_t>(name.substr(mark + 1)).value_or(0));
    }

    void countAlone(const HloInstruction& instruction) {
        countArithmetic(instruction);
        for (std::size_t position = 0; position < instruction.operands.size(); ++position) {
            m_work.bytesRead += toBytes(bytesReadBy(instruction, position, operandOf(instruction, position).bytes()));
        }
        // A library's last result is its workspace.
        m_work.bytesWritten = toBytes(instruction.opcode == "custom-call" ? arrayOf(instruction.shape).bytes()
                                                                          : bytesWrittenBy(instruction));
    }

    void countFusion(const std::vector<HloInstruction>& parts) {
        const ir::Function* body = m_hlo.listing().functionOf(parts.back().item);
        std::multimap<std::string_view, std::pair<const HloInstruction*, std::size_t>> uses;
        for (const HloInstruction& part : parts) {
            countArithmetic(part);
            for (std::size_t position = 0;
                 position < part.operands.size() && m_hlo.listing().functionOf(part.item) == body; ++position) {
                uses.emplace(part.operands[position], std::pair(&part, position));
            }
        }
        for (const HloInstruction& part : parts) {
            if (part.opcode == "parameter" && m_hlo.listing().functionOf(part.item) == body) {
                const double whole = arrayOf(part.shape).bytes();
                double read = 0;
                for (auto [use, end] = uses.equal_range(part.name); use != end; ++use) {
                    read += bytesReadBy(*use->second.first, use->second.second, whole);
                }
                m_work.bytesRead += toBytes(std::min(read, whole));
            }
        }
        m_work.bytesWritten = toBytes(bytesWrittenBy(parts.back()));
    }

    static double bytesReadBy(const HloInstruction& user, std::size_t position, double whole) {
        if (position == 0 && isAmong(user.opcode, {"slice", "dynamic-slice", "gather"})) {
            return std::min(whole, bytesOfShape(user.shape));
        }
        return position == 0 && isAmong(user.opcode, {"dynamic-update-slice", "scatter"}) ? 0 : whole;
    }

    /// An update is made in place.
    double bytesWrittenBy(const HloInstruction& root, std::size_t depth = 0) {
        if (root.opcode == "dynamic-update-slice" || root.opcode == "scatter") {
            return operandOf(root, root.opcode == "scatter" ? root.operands.size() - 1 : 1).bytes();
        }
        if ((root.opcode != "tuple" && root.opcode != "bitcast") || depth > 1) {
            return arraysOf(root.shape).empty() ? arrayOf(root.shape).bytes() : bytesOfShape(root.shape);
        }
        double bytes = 0;
        for (std::size_t position = 0; position < root.operands.size(); ++position) {
            const std::optional<HloInstruction> part = definitionOf(root, position);
            bytes += part ? bytesWrittenBy(*part, depth + 1) : operandOf(root, position).bytes();
        }
        return bytes;
    }

    void countArithmetic(const HloInstruction& op) {
        const std::string_view target = op.opcode == "custom-call" ? op.attribute("custom_call_target") : "";
        if (op.opcode == "dot" || target.starts_with("__cublas$")) {
            countProduct(op);
        } else if (op.opcode == "convolution" || target.starts_with("__cudnn$conv")) {
            countConvolution(op, target);
        } else if (op.opcode == "reduce") {
            const OpTensor input = operandOf(op, 0);
            const std::size_t reduced = op.operands.size() / 2;
            addOnCores(input, (input.elements() - arrayOf(op.shape).elements()) * static_cast<double>(reduced));
        } else if (isAmong(op.opcode,
                           {"exponential", "exponential-minus-one", "log", "log-plus-one", "logistic", "power", "sqrt",
                            "rsqrt", "cbrt", "tanh", "sine", "cosine", "tan", "atan2", "erf"})) {
            m_work[Unit::Special] += arrayOf(op.shape).elements();
        } else if (isAmong(op.opcode,
                           {"add", "subtract", "multiply", "divide", "remainder", "maximum", "minimum", "negate", "abs",
                            "sign", "floor", "ceil", "clamp", "select", "compare", "convert", "round-nearest-even"})) {
            const OpTensor result = arrayOf(op.shape);
            addOnCores(op.opcode == "compare" ? operandOf(op, 0) : result, result.elements());
        } else if (isAmong(op.opcode, {"custom-call", "sort", "fft", "cholesky", "triangular-solve", "ragged-dot",
                                       "scaled-dot", "while", "conditional", "call"}) ||
                   op.opcode.starts_with("all-") || op.opcode.starts_with("collective-") ||
                   op.opcode.starts_with("async-") || op.opcode == "reduce-scatter") {
            m_isKnown = false;
        }
    }

    void addOnCores(const OpTensor& typed, double count) {
        if (tensor::isFloat(typed.type)) {
            m_work[typed.type == tensor::ElementType::F64 ? Unit::F64 : Unit::F32] += count;
        }
    }

    void addProduct(tensor::ElementType type, double flops) {
        if (const std::optional<Unit> unit = productUnitOf(type, m_kernel)) {
            m_work[*unit] += flops;
        } else {
            m_isKnown = false;
        }
    }

    void countProduct(const HloInstruction& op) {
        const OpTensor left = operandOf(op, 0);
        const std::size_t at = op.attributes.find("lhs_contracting_dim");
        double depth = 1;
        for (const std::int64_t axis : numbersIn(at == std::string_view::npos ? "" : op.attributes.substr(at))) {
            m_isKnown = m_isKnown && std::cmp_less(axis, left.shape.size());
            depth *= m_isKnown ? static_cast<double>(left.shape[static_cast<std::size_t>(axis)]) : 0;
        }
        addProduct(left.type, 2 * arrayOf(op.shape).elements() * depth);
    }

    /// Each output takes the filter of one output channel. The labels are those of the forward convolution.
    void countConvolution(const HloInstruction& op, std::string_view target) {
        const bool ofInput = target.ends_with("BackwardInput");
        const bool ofFilter = target.ends_with("BackwardFilter");
        const OpTensor filter = ofFilter ? arrayOf(op.shape) : operandOf(op, 1);
        const OpTensor output = ofInput || ofFilter ? operandOf(op, ofInput ? 0 : 1) : arrayOf(op.shape);
        const std::string_view labels = op.attribute("dim_labels");
        const std::size_t axis = labels.substr(labels.find('_') + 1).find('o');
        m_isKnown = m_isKnown && axis < filter.shape.size() && filter.shape[axis] > 0;
        if (m_isKnown) {
            addProduct(filter.type,
                       2 * output.elements() * filter.elements() / static_cast<double>(filter.shape[axis]));
        }
    }

    const ir::HloModule& m_hlo;
    std::string_view m_kernel;
    Work m_work;
    bool m_isKnown = true;
};

} // namespace

std::optional<Work> workOfHlo(const ir::HloModule& hlo, ir::ItemId instruction, std::string_view kernel) {
    return HloCounter(hlo, kernel).count(hlo[instruction]);
}

} // namespace kdbg::profile
