#include "collectors/cupti/host/stacks.h"

#include <filesystem>
#include <fstream>
#include <ranges>

namespace kdbg::cupti::host {
namespace {

constexpr std::uintmax_t kLargestSource = 64 << 20;

} // namespace

std::uint32_t Stacks::numberOf(const PythonFrames& python, std::span<const RawFrame> frames) {
    if (frames.empty()) {
        return 0;
    }
    std::uint64_t key = 0;
    for (const RawFrame& frame : frames) {
        key = mix(key, frame.code, static_cast<std::uint64_t>(frame.instruction));
    }
    std::uint32_t& number = m_seen[key];
    if (number != 0) {
        return number;
    }
    for (const RawFrame& frame : std::views::reverse(frames)) {
        if (const spool::HostStack stack{frameNumberOf(python, frame), number}; stack.frame != 0) {
            number = push(stack);
        }
    }
    return number;
}

std::uint32_t Stacks::push(const spool::HostStack& stack) {
    return m_stacks.number(keyOf(spool::bytesOf(stack)), [&] {
        m_byNumber.push_back(stack);
        m_spool.append(spool::RecordType::HostStack, {spool::bytesOf(stack)});
    });
}

std::uint32_t Stacks::join(std::uint32_t outer, std::uint32_t inner) {
    if (inner == 0) {
        return outer;
    }
    const std::uint64_t key = keyOf(spool::bytesOf(std::array{outer, inner}));
    std::uint32_t joined = m_joined.find(key);
    if (joined == 0) {
        const spool::HostStack top = m_byNumber[inner - 1];
        joined = push({top.frame, join(outer, top.caller)});
        m_joined[key] = joined;
    }
    return joined;
}

void Stacks::forget(Address code) {
    if (m_framesOfCode.erase(code) != 0) {
        m_seen.clear();
    }
}

std::uint32_t Stacks::frameNumberOf(const PythonFrames& python, const RawFrame& frame) {
    const auto [known, isNew] = m_framesOfCode[frame.code].try_emplace(frame.instruction, 0);
    if (const std::optional<CodeLine> line = isNew ? python.lineOf(frame) : std::nullopt) {
        m_files.number(keyOf(line->file), [&] { storeSource(line->file); });
        spool::FieldWriter fields;
        fields.add("file", line->file).add("line", std::to_string(line->line)).add("function", line->function);
        known->second =
            m_frames.number(keyOf(fields.bytes()), [&] { m_spool.append(spool::RecordType::HostFrame, fields); });
    }
    return known->second;
}

// Now, since the user may edit the file while the program runs, and a compiler's may be temporary.
void Stacks::storeSource(const std::string& path) {
    std::error_code error;
    const std::uintmax_t size = std::filesystem::file_size(path, error);
    if (error || size > kLargestSource) {
        return;
    }
    std::string text(size, '\0');
    if (std::ifstream(path, std::ios::binary).read(text.data(), static_cast<std::streamsize>(size))) {
        m_spool.append(spool::RecordType::HostSource, spool::FieldWriter().add("path", path).add("text", text));
    }
}

} // namespace kdbg::cupti::host
