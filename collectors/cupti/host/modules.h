#pragma once

#include "collectors/cupti/host/id_table.h"
#include "collectors/cupti/host/python_api.h"

#include <condition_variable>
#include <map>
#include <unordered_map>
#include <unordered_set>

namespace kdbg::cupti::host {

/// Names nn.Modules by their paths, and numbers the names. A launch only looks its module up. One that is new needs the
/// GIL, which a thread of kdbg's takes while the launch waits, for a limited time, so that nothing can deadlock.
class Modules {
public:
    /// One is made in a process, and never destroyed.
    explicit Modules(collector::Recorder& recorder);

    /// Of the first of the calling thread's modules, which are given from the innermost outwards.
    std::uint32_t numberOf(const PythonApi& python, std::span<const Address> called);
    /// 0 unless it has a name already. It need not be alive.
    std::uint32_t find(Address module);
    /// After this, no thread of kdbg's waits for the GIL.
    void stop();

private:
    struct Named {
        std::uint32_t number = 0;
        std::string path;
    };

    bool askToName(std::span<const Address> called);
    void serve();
    // These need the GIL.
    void name(std::span<const Address> called);
    void nameTree(Address module, const std::string& path, std::unordered_set<Address>& seen);
    void assign(Address module, const std::string& path);
    std::string pathOf(Address module);
    std::string rootNameOf(Address module);
    std::vector<std::pair<std::string, Address>> childrenOf(Address module) const;
    static Object onFreed(Object address, Object weakReference);

    collector::Recorder& m_recorder;
    const PythonApi* m_python = nullptr;
    std::mutex m_mutex;
    std::unordered_map<Address, Named> m_named;
    std::map<std::string, Address> m_roots;
    IdTable m_numbers;

    std::condition_variable m_changed;
    /// Its thread is waiting, which keeps the modules alive.
    std::span<const Address> m_request;
    bool m_hasServer = false;
    bool m_isServing = false;
    bool m_isStopped = false;
    int m_timeouts = 0;
};

} // namespace kdbg::cupti::host
