#pragma once

#include "collectors/cupti/call_roles.h"
#include "collectors/cupti/calls/storages.h"

namespace kdbg::cupti {

/// Tells Storages which memory was given to the GPU's work other than described Triton launches.
class ForeignWork {
public:
    ForeignWork(Recorder& recorder, Storages& storages) : m_recorder(recorder), m_storages(storages) {}

    /// `epoch` changes whenever a function's handle may be reused.
    void noteLaunch(const LaunchCall& call, const char* symbol, std::uint32_t epoch);
    void noteTransfer(Transfer transfer, const void* parameters);

private:
    const ForeignKernel& kernelOf(CUfunction function, const char* symbol);

    Recorder& m_recorder;
    Storages& m_storages;
    std::mutex m_mutex;
    /// By symbol and handle. They stay at their addresses.
    std::map<std::pair<std::string, CUfunction>, ForeignKernel> m_kernels;
};

} // namespace kdbg::cupti
