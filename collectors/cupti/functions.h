#pragma once

#include "collectors/cupti/cubin.h"
#include "collectors/cupti/recorder.h"

#include <atomic>
#include <deque>
#include <map>
#include <optional>
#include <unordered_map>

namespace kdbg::cupti {

/// A kernel that the target has launched. It stays at its address for the life of the process.
struct Function {
    std::uint32_t id = 0;
    std::string symbol;
    bool wantsSnapshots = false;
    bool wantsSamples = false;
    /// Set if either is wanted: how often kernels of this name have been launched.
    std::atomic<std::uint64_t>* launchCount = nullptr;
    std::atomic<bool> hasBinary = false;
    /// Its launches get room for their prints, and are waited for.
    std::atomic<bool> prints = false;
    /// That stops if its first launches print nothing.
    std::atomic<bool> mayBeSilent = false;
    /// It calls printf, whatever for, and is no collective.
    std::atomic<bool> canPrint = false;
};

/// Follows modules as they load, to tell which binary each launched function comes from.
class Functions {
public:
    explicit Functions(Recorder& recorder);

    void moduleLoaded(const CUpti_ModuleResourceData& module);
    void moduleUnloading(std::uint32_t moduleId);
    /// The driver says which module a function is in, and CUPTI what binary was loaded, but neither names the other.
    /// They are joined by the call during which the binary came.
    static void beginModuleCall();
    void endModuleCall(CUmodule module, CUfunction function);

    struct Found {
        Function& function;
        bool isNew;
    };
    Found find(CUfunction handle, const char* symbol);
    /// Whether the driver has said which module it is in. Otherwise its binary is only a guess from its symbol.
    bool knowsModuleOf(CUfunction handle);
    /// With lazy loading, a function's binary may first be seen during its launch.
    void seekBinary(CUfunction handle, Function& function);
    /// Whether any that was found waits for other GPUs.
    bool hasCollectives() const { return m_hasCollectives; }

private:
    struct Module {
        spool::Digest digest;
        bool isCollective = false;
        /// By the hash of each kernel's symbol.
        std::unordered_map<std::size_t, Printing> kernels;
    };

    const Module* moduleOf(CUfunction handle, std::size_t symbolHash) const;
    void describe(CUfunction handle, Function& function);
    void decidePrinting(Function& function, Printing printing, bool isInCollectiveModule);

    Recorder& m_recorder;
    const std::vector<std::string> m_snapshotPatterns;
    const std::vector<std::string> m_samplePatterns;
    std::atomic<bool> m_hasCollectives = false;
    std::mutex m_mutex;
    std::deque<Function> m_functions;
    std::unordered_map<CUfunction, Function*> m_byHandle;
    std::map<std::uint32_t, Module> m_modules;
    std::unordered_map<CUmodule, std::uint32_t> m_moduleIds;
    std::unordered_map<CUfunction, std::uint32_t> m_functionModules;
    std::map<std::string, std::atomic<std::uint64_t>> m_launchCounts;
};

} // namespace kdbg::cupti
