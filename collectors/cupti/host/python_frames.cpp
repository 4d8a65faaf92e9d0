#include "collectors/cupti/host/python_frames.h"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace kdbg::cupti::host {
namespace {

constexpr std::size_t kWord = sizeof(Address);
/// How far into a structure a field is looked for.
constexpr std::size_t kSearchedBytes = 512;
/// The links of a frame, and its instruction, lie within this.
constexpr std::size_t kFrameHeadBytes = 112;
constexpr std::size_t kDeepestStack = 2000;
constexpr std::size_t kCellContent = 16;
constexpr std::int64_t kLongestCode = 1 << 28;

constexpr auto kLoad = [](Address address) { return load(address); };
constexpr auto kPeek = [](Address address) { return peek(address); };

/// From Python 3.14 on, a frame's references have flags in their lowest bits.
Address untagged(Address reference) {
    return reference & ~Address{3};
}

template <typename Holds>
std::optional<std::size_t> firstOffset(std::size_t end, std::size_t step, const Holds& holds) {
    for (std::size_t offset = 0; offset < end; offset += step) {
        if (holds(offset)) {
            return offset;
        }
    }
    return std::nullopt;
}

std::size_t offsetOf(Address structure, Address value, const char* what) {
    const auto offset =
        firstOffset(kSearchedBytes, kWord, [&](std::size_t at) { return untagged(peek(structure + at)) == value; });
    if (value == 0 || !offset) {
        throw std::runtime_error(std::string("kdbg cannot find ") + what);
    }
    return *offset;
}

} // namespace

/// A frame as Python's own functions give it.
struct PythonFrames::Reported {
    RawFrame frame;
    long line = 0;
};

PythonFrames::PythonFrames(const PythonApi& python, Object marker) : m_python(python) {
    if (peek(addressOf(marker) + PythonApi::kTypeOffset) == 0) {
        throw std::runtime_error("it has no GIL, or the system does not let a process call process_vm_readv on itself");
    }
    std::vector<Reported> reported;
    for (Object frame = python.PyEval_GetFrame(); frame && frame != python.None;
         frame = pointerTo(python.attribute(frame, "f_back"))) {
        reported.push_back(
            {{python.attribute(frame, "f_code"), python.number(frame, "f_lasti")}, python.number(frame, "f_lineno")});
    }
    if (reported.size() < 2 || peek(reported[0].frame.code + PythonApi::kTypeOffset) != addressOf(python.PyCode_Type)) {
        throw std::runtime_error("its objects have a layout that kdbg does not know");
    }
    Object code = pointerTo(reported[0].frame.code);
    const Address qualified = python.attribute(code, "co_qualname");
    m_file = offsetOf(addressOf(code), python.attribute(code, "co_filename"), "a function's file");
    m_function = offsetOf(addressOf(code), qualified ? qualified : python.attribute(code, "co_name"), "its name");
    m_instructions = static_cast<std::size_t>(python.number(python.PyCode_Type, "__basicsize__"));
    findFrames(reported);
    findInstruction(reported);
    m_firstLocal = offsetOf(top(), addressOf(marker), "a frame's arguments");
    check(reported);
}

void PythonFrames::findFrames(const std::vector<Reported>& reported) {
    const Address state = addressOf(m_python.PyGILState_GetThisThreadState());
    for (const std::optional<std::size_t> second : {std::optional<std::size_t>(), {0}, {kWord}}) {
        m_throughSecond = second;
        for (m_current = 0; m_current < kSearchedBytes / 4; m_current += kWord) {
            if (findLinks(topOf(state, kPeek), reported)) {
                return;
            }
        }
    }
    throw std::runtime_error("kdbg cannot find a thread's frames");
}

bool PythonFrames::findLinks(Address frame, const std::vector<Reported>& reported) {
    const auto code = firstOffset(kFrameHeadBytes, kWord, [&](std::size_t at) {
        return frame != 0 && untagged(peek(frame + at)) == reported[0].frame.code;
    });
    const auto previous = firstOffset(code ? kFrameHeadBytes : 0, kWord, [&](std::size_t at) {
        return untagged(peek(peek(frame + at) + *code)) == reported[1].frame.code;
    });
    m_code = code.value_or(0);
    m_previous = previous.value_or(0);
    return previous.has_value();
}

void PythonFrames::findInstruction(const std::vector<Reported>& reported) {
    const Address frame = top();
    for (const bool isCounted : {false, true}) {
        m_isInstructionCounted = isCounted;
        for (m_instruction = 0; m_instruction + kWord <= kFrameHeadBytes; m_instruction += sizeof(std::int32_t)) {
            if (frameAt(frame, kPeek) == reported[0].frame &&
                frameAt(peek(frame + m_previous), kPeek) == reported[1].frame) {
                return;
            }
        }
    }
    throw std::runtime_error("kdbg cannot find a frame's instruction");
}

void PythonFrames::check(const std::vector<Reported>& reported) const {
    RawStack stack;
    readOther(stack, addressOf(m_python.PyGILState_GetThisThreadState()));
    std::erase_if(stack.frames, [this](const RawFrame& frame) { return !lineOf(frame); });
    if (!std::ranges::equal(stack.frames, reported, [this](const RawFrame& frame, const Reported& expected) {
            return frame == expected.frame && lineOf(frame)->line == std::max(expected.line, 0L);
        })) {
        throw std::runtime_error("its frames, as kdbg reads them, are not those that it reports");
    }
}

template <typename Read>
Address PythonFrames::topOf(Address threadState, const Read& read) const {
    const Address first = threadState ? read(threadState + m_current) : 0;
    return m_throughSecond && first ? read(first + *m_throughSecond) : first;
}

template <typename Read>
RawFrame PythonFrames::frameAt(Address frame, const Read& read) const {
    const Address code = untagged(read(frame + m_code));
    const Address instruction = read(frame + m_instruction);
    return {code, m_isInstructionCounted ? std::int64_t{2} * static_cast<std::int32_t>(instruction)
                                         : static_cast<std::int64_t>(instruction - code - m_instructions)};
}

template <typename Read>
Address PythonFrames::selfOf(Address frame, const Read& read) const {
    const Address self = untagged(read(frame + m_firstLocal));
    const bool isCell = self && read(self + PythonApi::kTypeOffset) == addressOf(m_python.PyCell_Type);
    return isCell ? read(self + kCellContent) : self;
}

Address PythonFrames::top() const {
    return topOf(addressOf(m_python.PyGILState_GetThisThreadState()), kLoad);
}

void PythonFrames::readOwn(RawStack& stack, Address outside) const {
    stack.frames.clear();
    stack.modules.clear();
    const Address moduleCall = m_moduleCall.load(std::memory_order_relaxed);
    for (Address at = top(); at != 0 && at != outside; at = load(at + m_previous)) {
        const RawFrame frame = frameAt(at, kLoad);
        // The interpreter's own frames have None or nothing as their code, and no instruction.
        if (frame.code == 0 || frame.code == addressOf(m_python.None)) {
            continue;
        }
        stack.frames.push_back(frame);
        if (const Address self = frame.code == moduleCall ? selfOf(at, kLoad) : 0) {
            stack.modules.push_back(self);
        }
    }
}

std::vector<std::pair<Address, RawFrame>> PythonFrames::peekFrames(Address threadState) const {
    std::vector<std::pair<Address, RawFrame>> frames;
    std::array<char, kFrameHeadBytes> head{};
    const std::size_t size = std::max({m_code, m_previous, m_instruction}) + kWord;
    for (Address at = topOf(threadState, kPeek); at != 0; at = load(addressOf(head.data()) + m_previous)) {
        if (frames.size() == kDeepestStack || peek(at, head.data(), size) != size) {
            return {};
        }
        frames.emplace_back(at, frameAt(addressOf(head.data()), kLoad));
    }
    return frames;
}

// The thread may return and call meanwhile, so only the outer frames on which two readings agree are believed.
void PythonFrames::readOther(RawStack& stack, Address threadState) const {
    const auto first = peekFrames(threadState);
    const auto second = peekFrames(threadState);
    stack = {};
    for (auto one = first.rbegin(), other = second.rbegin(); one != first.rend() && other != second.rend();
         ++one, ++other) {
        const auto& [at, frame] = *one;
        if (at != other->first || frame.code != other->second.code) {
            break;
        }
        if (frame.code == 0 || frame.code == addressOf(m_python.None)) {
            continue;
        }
        // A freed object has a null or a pointer in the place of its count of references.
        const auto [references, type] = peek<std::array<Address, 2>>(frame.code);
        if (type != addressOf(m_python.PyCode_Type) || static_cast<std::uint32_t>(references) == 0 ||
            std::abs(frame.instruction) > kLongestCode) {
            break;
        }
        stack.frames.push_back(frame);
        if (frame.code == m_moduleCall) {
            stack.modules.push_back(selfOf(at, kPeek));
        }
        if (frame != other->second) {
            break;
        }
    }
    std::ranges::reverse(stack.frames);
    std::ranges::reverse(stack.modules);
}

std::optional<CodeLine> PythonFrames::lineOf(const RawFrame& frame) const {
    if (PythonApi::typeOf(frame.code) != addressOf(m_python.PyCode_Type)) {
        return std::nullopt;
    }
    CodeLine line{m_python.text(load(frame.code + m_file)), m_python.text(load(frame.code + m_function))};
    // Python 3.12 enters the interpreter through the first, and 3.13 returns from a constructor through the second.
    if (line.file == "<shim>" || line.file == "__init__") {
        return std::nullopt;
    }
    // From Python 3.11 on, a code object says how many instructions it has. Beyond them, Python reads out of bounds.
    if (m_isInstructionCounted || frame.instruction < 2 * load<std::int64_t>(frame.code + 2 * kWord)) {
        line.line = std::max(0, m_python.PyCode_Addr2Line(pointerTo(frame.code), static_cast<int>(frame.instruction)));
    }
    return line;
}

} // namespace kdbg::cupti::host
