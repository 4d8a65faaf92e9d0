#include "core/ir/iree/tracing.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::ir::iree {
namespace {

class TraceWriter {
public:
    TraceWriter(const Module& module, bool decode) : m_module(module), m_decode(decode) {}

    std::string record(const DispatchCall& call, std::string_view side, std::span<const DispatchValue> values) {
        m_code.clear();
        m_tensors.clear();
        m_types.clear();
        m_sizes.clear();
        std::string header = fmt::format("{}::{} {} as", call.executable, call.entry, side);
        for (const DispatchValue& value : values) {
            header += value.isTensor() ? " " + trace(value) : "";
        }
        if (m_tensors.empty()) {
            return {};
        }
        // In the generic form, since IREE cannot parse the op's own form with two tensors of dynamic shape.
        const std::string segments = fmt::format("array<i32: {}, {}>", m_tensors.size(), m_sizes.size());
        m_tensors.insert(m_tensors.end(), m_sizes.begin(), m_sizes.end());
        m_types.resize(m_tensors.size(), "index");
        return fmt::format("\n{}\"flow.tensor.trace\"({}) {{key = \"{}\", operandSegmentSizes = {}}} : ({}) -> ()\n",
                           m_code, fmt::join(m_tensors, ", "), header, segments, fmt::join(m_types, ", "));
    }

private:
    /// Returns the tensor's word in the header.
    std::string trace(const DispatchValue& value) {
        const Type& type = value.type;
        std::vector<std::string> names;
        std::ranges::transform(value.sizes, std::back_inserter(names), [&](auto size) { return m_module.name(size); });
        const std::string sizes = names.empty() ? "" : fmt::format("{{{}}}", fmt::join(names, ", "));
        std::string name = m_module.name(value.value);
        std::string spelled = type.text;
        const auto convert = [&](std::string_view op, std::string to) {
            const std::string from = std::exchange(name, fmt::format("%kdbg_{}", m_count++));
            m_code += fmt::format("{} = flow.tensor.{} {} : {}{} -> {}{}\n", name, op, from, spelled, sizes, to, sizes);
            spelled = std::move(to);
        };

        const int bits = bitWidth(type.element).value_or(0);
        const bool hasLayout =
            !type.encoding.empty() && type.resolvedEncoding.find("packed_storage") == std::string::npos;
        if (bits == 0 || (hasLayout && !m_decode) ||
            (isPacked(type) && (!type.byteSize() || *type.elementCount() * bits % 8 != 0)) ||
            (!isPacked(type) && bits != 1 && bits % 8 != 0)) {
            return "-";
        }
        if (hasLayout) {
            convert("encode", tensorTypeText(type.shape, type.element));
        }
        std::string word = "=";
        if (isPacked(type)) {
            convert("bitcast", tensorTypeText(std::array{*type.byteSize()}, "i8"));
            word = fmt::format("{}x{}", fmt::join(type.shape, "x"), type.element);
        } else if (type.element.starts_with('f') || type.element == "bf16") {
            convert("bitcast", tensorTypeText(type.shape, fmt::format("i{}", bits)));
            word = type.element;
        }
        m_tensors.push_back(name);
        m_types.push_back(spelled);
        m_sizes.insert(m_sizes.end(), names.begin(), names.end());
        return word;
    }

    const Module& m_module;
    bool m_decode;
    std::uint64_t m_count = 0;
    std::string m_code;
    std::vector<std::string> m_tensors;
    std::vector<std::string> m_types;
    std::vector<std::string> m_sizes;
};

} // namespace

std::string withTraces(const Module& module, const std::function<bool(const DispatchCall&)>& isChosen, bool decode) {
    TraceWriter writer(module, decode);
    std::string traced;
    std::uint32_t done = 0;
    for (const DispatchCall& call : dispatchCalls(module)) {
        if (isChosen(call)) {
            const Range op = module[call.op].text;
            traced.append(module.text({done, op.begin})).append(writer.record(call, "inputs", call.operands));
            traced.append(module.text(op)).append(writer.record(call, "outputs", call.results));
            done = op.end;
        }
    }
    return done == 0 ? traced : traced.append(module.text().substr(done));
}

} // namespace kdbg::ir::iree
