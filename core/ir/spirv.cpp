#include "core/ir/spirv.h"

#include <fmt/format.h>

#include <cstring>
#include <map>
#include <set>

namespace kdbg::ir {
namespace {

constexpr std::size_t kWordSize = 4;
constexpr std::size_t kHeaderSize = 5 * kWordSize;

enum Opcode : std::uint16_t {
    OpName = 5,
    OpString = 7,
    OpLine = 8,
    OpExtInstImport = 11,
    OpExtInst = 12,
    OpEntryPoint = 15,
    OpConstant = 43,
    OpFunction = 54,
    OpFunctionEnd = 56,
    OpLabel = 248,
    OpNoLine = 317,
};

// Of the NonSemantic.Shader.DebugInfo sets, which newer compilers use in place of OpLine.
constexpr std::uint32_t kDebugSource = 35;
constexpr std::uint32_t kDebugLine = 103;
constexpr std::uint32_t kDebugNoLine = 104;

struct Instruction {
    std::string_view bytes;

    /// 0 past the end.
    std::uint32_t word(std::size_t index) const {
        std::uint32_t value = 0;
        if ((index + 1) * kWordSize <= bytes.size()) {
            std::memcpy(&value, bytes.data() + index * kWordSize, kWordSize);
        }
        return value;
    }
    std::string_view text(std::size_t index) const {
        const std::string_view rest = bytes.substr(std::min(index * kWordSize, bytes.size()));
        return rest.substr(0, rest.find('\0'));
    }
};

class SpirvReader {
public:
    Cubin read(std::string_view data) {
        for (m_offset = kHeaderSize; m_offset < data.size();) {
            const Instruction rest{data.substr(m_offset)};
            const std::size_t size = (rest.word(0) >> 16) * kWordSize;
            if (size == 0 || size > rest.bytes.size()) {
                m_result.problems.push_back(fmt::format("the SPIR-V is damaged or cut short at byte {}", m_offset));
                break;
            }
            take({rest.bytes.substr(0, size)});
            m_offset += size;
        }
        return std::move(m_result);
    }

private:
    void take(const Instruction& it) {
        switch (it.word(0) & 0xffff) {
        case OpEntryPoint: m_names[it.word(2)] = it.text(3); break;
        case OpName: m_names.emplace(it.word(1), it.text(2)); break;
        case OpString: m_texts[it.word(1)] = it.text(2); break;
        case OpConstant: m_constants[it.word(2)] = it.word(3); break;
        case OpExtInstImport:
            if (it.text(2).starts_with("NonSemantic.Shader.DebugInfo")) {
                m_debugSets.insert(it.word(1));
            }
            break;
        case OpExtInst:
            if (m_debugSets.contains(it.word(3))) {
                takeDebugInstruction(it);
            }
            break;
        case OpLine: addRow(m_texts[it.word(1)], it.word(2), it.word(3)); break;
        case OpNoLine: endRow(); break;
        case OpLabel:
            // A line holds only to the end of its block.
            m_hasBody = true;
            endRow();
            break;
        case OpFunction: beginFunction(it.word(2)); break;
        case OpFunctionEnd: endFunction(); break;
        default: break;
        }
    }

    void takeDebugInstruction(const Instruction& it) {
        if (it.word(4) == kDebugSource) {
            m_texts[it.word(2)] = m_texts[it.word(5)];
        } else if (it.word(4) == kDebugLine) {
            addRow(m_texts[it.word(5)], m_constants[it.word(6)], m_constants[it.word(8)]);
        } else if (it.word(4) == kDebugNoLine) {
            endRow();
        }
    }

    void beginFunction(std::uint32_t id) {
        // An id names one function. A damaged module could repeat it, and with it a long name.
        const std::string_view name = m_names[id];
        m_names.erase(id);
        m_function = CubinFunction{name.empty() ? fmt::format("%{}", id) : std::string(name)};
        m_functionStart = m_offset;
        m_hasBody = false;
    }

    void endFunction() {
        if (m_function && m_hasBody) {
            m_function->size = m_offset + kWordSize - m_functionStart;
            m_result.functions.push_back(std::move(*m_function));
        }
        m_function.reset();
    }

    void addRow(std::string_view path, std::uint32_t line, std::uint32_t column) {
        if (!m_function) {
            return;
        }
        const auto [file, isNew] = m_files.try_emplace(path, m_result.files.size());
        if (isNew) {
            m_result.files.emplace_back(file->first);
        }
        m_function->sourceLines.push_back({m_offset - m_functionStart, file->second, line, column});
    }

    void endRow() {
        if (m_function && !m_function->sourceLines.empty() && m_function->sourceLines.back().line != 0) {
            m_function->sourceLines.push_back({m_offset - m_functionStart, m_function->sourceLines.back().file});
        }
    }

    Cubin m_result;
    std::size_t m_offset = 0;
    /// By id: strings, and the files of sources. Compilers differ in which of the two a line names.
    std::map<std::uint32_t, std::string_view> m_texts;
    /// By id. An entry point's name comes first in a module, and stands.
    std::map<std::uint32_t, std::string_view> m_names;
    std::map<std::uint32_t, std::uint32_t> m_constants;
    std::set<std::uint32_t> m_debugSets;
    std::map<std::string_view, std::uint32_t> m_files;
    std::optional<CubinFunction> m_function;
    std::size_t m_functionStart = 0;
    bool m_hasBody = false;
};

} // namespace

bool looksLikeSpirv(std::string_view data) {
    return data.size() >= kHeaderSize && data.starts_with("\x03\x02\x23\x07");
}

Cubin readSpirvLines(std::string_view data) {
    return SpirvReader().read(data);
}

} // namespace kdbg::ir
