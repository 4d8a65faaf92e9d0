#pragma once

#include "tests/collectors/stand_in/stand_in.h"

#include <map>
#include <string>

namespace kdbg::stand_in {

struct Module {
    std::uint32_t id = 0;
    std::string image;
    bool isLoaded = false;
};

struct Function {
    Module* module = nullptr;
    std::string name;
    std::vector<std::size_t> parameterSizes;
    void (*body)(void** parameters) = nullptr;
    /// As the runtime's are: a CUkernel, whose module loads at its first use.
    bool isLazy = false;
};

struct Machine {
    int waits = 0;
    std::uintptr_t handles = 100;
    std::map<CUdeviceptr, std::size_t> allocations;
    std::map<CUdeviceptr, std::size_t> reservations;
    /// The stream that is being captured into a graph, if any.
    CUstream capturing = nullptr;
    bool isCaptureSpoilt = false;
    bool hasFaulted = false;
    CUresult fault = CUDA_ERROR_ILLEGAL_ADDRESS;
    bool losesTimes = false;

    /// Printed lines wait here until the host does, and those that do not fit are lost.
    std::vector<std::string> printed;
    std::size_t printBufferSize = 8 << 20;
    bool hasPrinted = false;
};

Machine& machine();

template <typename Handle>
Handle newHandle() {
    return reinterpret_cast<Handle>(++machine().handles); // NOLINT(performance-no-int-to-ptr): never followed
}

void notifyResource(CUpti_CallbackId id, void* descriptor);
void record(CUpti_ActivityKind kind, const Record& record);
std::uint64_t now();

void execute(const cuLaunchKernel_params& launch, std::uint32_t correlation, CUgraphNode node);
/// Puts the launch into the graph that is being captured.
void capture(const cuLaunchKernel_params& launch);

/// Tells the subscriber of a driver call as it begins and ends.
class Call {
public:
    Call(CUpti_CallbackId id, const void* parameters, const char* symbol = nullptr);
    CUresult finish(CUresult result);
    std::uint32_t correlation() const { return m_data.correlationId; }

private:
    void notify(CUpti_ApiCallbackSite site);

    CUpti_CallbackId m_id;
    CUpti_CallbackData m_data{};
};

} // namespace kdbg::stand_in
