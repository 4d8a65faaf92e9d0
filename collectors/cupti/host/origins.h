#pragma once

#include "collectors/cupti/host/modules.h"
#include "collectors/cupti/host/stacks.h"
#include "collectors/cupti/host/torch_ops.h"

namespace kdbg::cupti::host {

/// What the Python hook has found out about the process. It may do so before or after CUDA starts.
struct Target {
    std::atomic<const PythonApi*> python = nullptr;
    /// Null if they cannot be read, and once Python is shutting down.
    std::atomic<PythonFrames*> frames = nullptr;
    std::atomic<const Torch*> torch = nullptr;
    std::atomic<const TorchLayout*> torchLayout = nullptr;
    /// Of the thread that started Python.
    std::atomic<Address> mainThreadState = 0;
    /// How many compilations are running. Their time is accounted for, so Python is not sampled meanwhile.
    std::atomic<int> compilations = 0;
};

/// Says which op, stack and module a thread is in. Ops are only noted as they run, and numbered if they call the
/// driver.
class Origins {
public:
    Origins(collector::Recorder& recorder, const Target& target)
        : m_spool(recorder.spool), m_target(target), m_modules(recorder) {}

    void beginOp(const void* record, bool isAutograd);
    void endOp(const void* record);

    struct Found {
        std::uint32_t origin = 0;
        /// The thread runs the program's own Python, and not autograd's callbacks.
        bool isInProgram = false;
    };
    /// Of the calling thread. `isLaunch` says that the call gives the GPU work.
    Found here(bool isLaunch);
    /// Of another thread's Python. 0 if it has no frames.
    std::uint32_t sample(Address threadState);

    void forgetCode(Address code);
    /// Python is about to shut down. When this returns, no thread of kdbg's is reading it.
    void leavePython();

private:
    struct OpenOp;
    struct ThreadOps;
    /// The place of the op that made an autograd node.
    struct Forward {
        std::uint64_t key = 0;
        spool::PythonPlace place;
    };

    static ThreadOps& opsOfThread();
    void beginAutograd(ThreadOps& thread, const void* record);
    void noteForward(ThreadOps& thread, std::uint64_t firstNode, std::uint64_t endNode);
    /// Without its op. It takes the lock, which must not be held while a module is being named.
    spool::HostOrigin placeOf(ThreadOps& thread, std::unique_lock<std::mutex>& lock);
    std::uint32_t numberOps(ThreadOps& thread);
    std::uint32_t numberOp(const spool::HostOpHeader& header, std::span<const std::uint64_t> words);
    std::uint32_t numberOf(const spool::HostOrigin& origin);

    spool::Writer& m_spool;
    const Target& m_target;
    Modules m_modules;
    /// No code object is freed while this is held. It is taken before the other lock.
    std::mutex m_codeLifetime;
    std::mutex m_mutex;
    Stacks m_stacks{m_spool};
    IdTable m_ops;
    /// How many ops differ only in their integers.
    IdTable m_variants;
    IdTable m_origins;
    /// A ring, in which the newest nodes take the places of the oldest.
    std::vector<Forward> m_forwards;
};

} // namespace kdbg::cupti::host
