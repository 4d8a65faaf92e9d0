#include "collectors/cupti/print_calls.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdint>
#include <cstring>
#include <string>

namespace kdbg::cupti {
namespace {

// From Volta on, an instruction has 16 bytes. The first 8 hold the opcode in bits 0 to 11, the predicate in 12 to 15,
// the destination register in 16 to 23 and an immediate operand in 32 to 63.
constexpr std::size_t kInstructionSize = 16;
constexpr std::uint64_t kAlways = 7;

enum class Opcode : std::uint16_t {
    CallThroughRegister = 0x343,
    CallAddress = 0x943,
    Reconverge = 0x941,
    Branch = 0x947,
    Exit = 0x94d,
    Return = 0x950,
    Trap = 0x95c,
};

// Arguments go from R4 up. vprintf takes two pointers, and only __assertfail has a fifth: the size of a character.
constexpr std::uint64_t kCharacterSizeRegister = 12;

template <std::size_t Count>
bool mentionsAny(std::string_view text, const std::array<std::string_view, Count>& words) {
    return std::ranges::any_of(words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

} // namespace

bool printsOnlyOnFailure(std::string_view code, bool hasAssertions) {
    bool hasFailureMessage = false;
    bool hasPrinted = false;
    bool isNextAssertion = false;
    for (; code.size() >= kInstructionSize; code.remove_prefix(kInstructionSize)) {
        std::uint64_t word = 0;
        std::memcpy(&word, code.data(), sizeof word);
        const auto opcode = static_cast<Opcode>(word & 0xfff);
        const bool isCall = opcode == Opcode::CallThroughRegister || opcode == Opcode::CallAddress;
        const bool fails = opcode == Opcode::Trap || (isCall && isNextAssertion);
        if (fails && (word >> 12 & 0xf) == kAlways) {
            hasFailureMessage = hasFailureMessage || hasPrinted;
            hasPrinted = false;
        } else if (isCall && !fails) {
            hasPrinted = true;
        } else if (hasPrinted && (opcode == Opcode::Reconverge || opcode == Opcode::Branch || opcode == Opcode::Exit ||
                                  opcode == Opcode::Return)) {
            return false;
        }
        if (isCall || (word >> 16 & 0xff) == kCharacterSizeRegister) {
            isNextAssertion = hasAssertions && !isCall && word >> 32 == 1;
        }
    }
    return hasFailureMessage && !hasPrinted;
}

bool isOfCollectiveLibrary(std::string_view symbol) {
    return mentionsAny(symbol, std::to_array<std::string_view>({"nccl", "nvshmem", "N4c10d", "deep_ep", "mscclpp"}));
}

bool isCollective(std::string_view kernel) {
    std::string letters;
    for (const char letter : kernel) {
        if (letter != '_') {
            letters += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
        }
    }
    return isOfCollectiveLibrary(kernel) ||
           mentionsAny(letters, std::to_array<std::string_view>({"allreduce", "allgather", "reducescatter", "alltoall",
                                                                 "all2all", "crossdevice", "multimem", "sendrecv"}));
}

} // namespace kdbg::cupti
