#include "core/base/text.h"
#include "core/ir/text/readers.h"
#include "core/ir/text/scanning.h"
#include "core/ir/text/table_builder.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::ir {
namespace {

constexpr std::uint64_t kInstructionBytes = 16;

/// Reads nvdisasm's and cuobjdump's listings, and the form that Triton makes of the latter.
class SassReader {
public:
    SassReader(std::string_view text, const Cubin* cubin)
        : m_text(text), m_builder(text), m_cubin(text.find("//## File") == std::string_view::npos ? cubin : nullptr) {}

    ListingTables read() {
        for (std::string_view rest = m_text; !rest.empty();) {
            readLine(trim(takeLine(rest)));
        }
        return m_builder.finish();
    }

private:
    void readLine(std::string_view line) {
        if (line.starts_with("//## File")) {
            readPosition(line);
        } else if (line.starts_with(".text.") && line.ends_with(':')) {
            beginFunction(line.substr(6, line.size() - 7));
        } else if (line.starts_with("Function") && line.find(':') != std::string_view::npos) {
            beginFunction(trim(line.substr(line.find(':') + 1)));
        } else if (line.starts_with("/*")) {
            std::uint64_t address = 0;
            const auto [end, error] = std::from_chars(line.begin() + 2, line.end(), address, 16);
            if (const std::string_view rest(end, line.end()); error == std::errc() && rest.starts_with("*/")) {
                readInstruction(trim(rest.substr(2)), address);
            }
        } else if (std::string_view rest = line; std::ranges::count(takeWord(rest), ':') == 4) {
            // Triton prints control codes in place of addresses.
            readInstruction(trim(rest), m_nextAddress);
        }
    }

    void beginFunction(std::string_view name) {
        m_builder.beginFunction(std::string(name));
        m_function = m_cubin == nullptr ? nullptr : m_cubin->find(name);
        m_nextAddress = 0;
        m_frames.clear();
        m_stack = StackId::None;
    }

    // `//## File "a.h", line 1 inlined at "b.cu", line 2`. Lines that follow each other go on to further callers.
    void readPosition(std::string_view line) {
        const std::string_view whole = line;
        if (line.find("\".nv_debug_ptx_txt") != std::string_view::npos) {
            return;
        }
        bool first = true;
        while (const auto file = takeString(line)) {
            const auto number = numberField(line, "line ");
            if (!number) {
                m_builder.problem(whole, "cannot read this position");
                break;
            }
            const Frame frame{std::string(*file), *number, std::nullopt, {}, false};
            const bool continues = m_expectsCaller && !m_frames.empty() && m_frames.back() == frame;
            if (first && !continues) {
                m_frames.clear();
            }
            if (!(first && continues) && *number != 0 && m_frames.size() < kDeepestNesting) {
                m_frames.push_back(frame);
            }
            m_expectsCaller = !std::exchange(first, false);
        }
        m_stack = m_builder.intern(m_frames);
    }

    void readInstruction(std::string_view line, std::uint64_t address) {
        const std::size_t end = line.find(';');
        std::string_view rest = line.substr(line.starts_with('{') ? 1 : 0);
        std::string_view name = takeWord(rest, ";");
        name = name.starts_with('@') ? takeWord(rest, ";") : name;
        // Sections of data have addresses too.
        if (name.starts_with('.') || name.starts_with("/*") || line.empty()) {
            return;
        }
        if (name.empty() || name.front() < 'A' || name.front() > 'Z') {
            m_builder.problem(line, "expected an instruction, not " + excerpt(line));
            return;
        }
        if (end == std::string_view::npos && !line.starts_with('{')) {
            m_builder.problem(line, fmt::format("in {}: expected ';'", excerpt(name)));
        }
        if (m_function != nullptr) {
            m_stack = m_builder.intern(framesOf(*m_cubin, rowAt(m_function->sourceLines, address)));
        }
        m_builder.addItem(line.substr(0, end == std::string_view::npos ? end : end + 1), name, m_stack);
        m_builder.tables().addresses.push_back(address);
        m_nextAddress = address + kInstructionBytes;
        m_expectsCaller = false;
    }

    std::string_view m_text;
    TableBuilder m_builder;
    const Cubin* m_cubin;
    const CubinFunction* m_function = nullptr;
    std::vector<Frame> m_frames;
    StackId m_stack = StackId::None;
    std::uint64_t m_nextAddress = 0;
    bool m_expectsCaller = false;
};

} // namespace

ListingTables readSass(std::string_view text, const Cubin* cubin) {
    return SassReader(text, cubin).read();
}

} // namespace kdbg::ir
