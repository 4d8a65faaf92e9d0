#pragma once

#include "collectors/cupti/host/python_api.h"

#include <atomic>
#include <optional>
#include <vector>

namespace kdbg::cupti::host {

/// A frame that is running: its code object, and the byte of the instruction that it has reached.
struct RawFrame {
    Address code = 0;
    std::int64_t instruction = 0;

    bool operator==(const RawFrame&) const = default;
};

/// Both lists begin with the innermost.
struct RawStack {
    std::vector<RawFrame> frames;
    /// The nn.Modules that are being called.
    std::vector<Address> modules;
};

struct CodeLine {
    std::string file;
    std::string function;
    /// 0 if the instruction has none.
    int line = 0;
};

/// Reads CPython's frames without the GIL. PyTorch and Triton release that around a launch, and taking it back inside
/// the driver could deadlock. The layout differs in each release, so it is found by search, and then checked.
class PythonFrames {
public:
    /// Must be called with the GIL, from a Python function whose first argument is `marker`. Throws std::runtime_error
    /// unless this thread's stack, as it is then read, is the one that Python reports.
    PythonFrames(const PythonApi& python, Object marker);

    /// A frame that runs this code has an nn.Module as its first argument.
    void setModuleCall(Object code) { m_moduleCall = addressOf(code); }

    /// The innermost frame of the calling thread, or 0.
    Address top() const;
    /// The calling thread's frames inside `outside`. They cannot change while the thread is here.
    void readOwn(RawStack& stack, Address outside = 0) const;
    /// Of a thread that is running, or has ended. The caller must keep code objects from being freed meanwhile.
    void readOther(RawStack& stack, Address threadState) const;
    /// Absent for the frames that the interpreter keeps for itself.
    std::optional<CodeLine> lineOf(const RawFrame& frame) const;

private:
    struct Reported;

    void findFrames(const std::vector<Reported>& reported);
    bool findLinks(Address frame, const std::vector<Reported>& reported);
    void findInstruction(const std::vector<Reported>& reported);
    void check(const std::vector<Reported>& reported) const;
    template <typename Read>
    Address topOf(Address threadState, const Read& read) const;
    template <typename Read>
    RawFrame frameAt(Address frame, const Read& read) const;
    std::vector<std::pair<Address, RawFrame>> peekFrames(Address threadState) const;
    template <typename Read>
    Address selfOf(Address frame, const Read& read) const;

    const PythonApi& m_python;
    std::atomic<Address> m_moduleCall = 0;
    // Offsets in a thread's state. Python 3.11 and 3.12 reach the frame through a second structure.
    std::size_t m_current = 0;
    std::optional<std::size_t> m_throughSecond;
    // In a frame.
    std::size_t m_code = 0;
    std::size_t m_previous = 0;
    std::size_t m_instruction = 0;
    std::size_t m_firstLocal = 0;
    /// Python 3.10 counts instructions. Later releases point to one.
    bool m_isInstructionCounted = false;
    // In a code object.
    std::size_t m_instructions = 0;
    std::size_t m_file = 0;
    std::size_t m_function = 0;
};

} // namespace kdbg::cupti::host
