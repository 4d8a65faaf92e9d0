#pragma once

#include "collectors/common/process.h"

#include <cupti.h>
#include <cupti_pcsampling.h>

#include <stdexcept>
#include <string>
#include <vector>

namespace kdbg::cupti {

// clang-format off
#define KDBG_DRIVER_FUNCTIONS(X) \
    X(cuCtxGetLimit) X(cuCtxPopCurrent) X(cuCtxPushCurrent) X(cuCtxSetLimit) X(cuCtxSynchronize) X(cuDeviceGet) \
    X(cuDeviceGetAttribute) X(cuDeviceGetName) X(cuDeviceGetUuid) X(cuDeviceTotalMem) X(cuDriverGetVersion) \
    X(cuGetErrorName) X(cuGraphChildGraphNodeGetGraph) X(cuGraphGetNodes) X(cuGraphKernelNodeGetParams) \
    X(cuGraphNodeGetType) X(cuLaunchKernel) X(cuMemAddressFree) X(cuMemAddressReserve) X(cuMemcpyAsync) \
    X(cuMemCreate) X(cuMemGetAddressRange) X(cuMemGetAllocationGranularity) X(cuMemHostGetDevicePointer) \
    X(cuMemHostRegister) X(cuMemMap) X(cuMemRelease) \
    X(cuMemSetAccess) X(cuMemUnmap) X(cuModuleGetFunction) X(cuModuleLoadData) X(cuPointerGetAttribute) \
    X(cuStreamCreate) X(cuStreamIsCapturing) X(cuStreamSynchronize) X(cuThreadExchangeStreamCaptureMode)

// May be null with a driver older than CUDA 12.4.
#define KDBG_NEWER_DRIVER_FUNCTIONS(X) \
    X(cuFuncGetName) X(cuFuncGetParamInfo) X(cuGraphNodeGetDependencies) X(cuKernelGetFunction) X(cuKernelGetName) \
    X(cuKernelGetParamInfo)

#define KDBG_CUPTI_FUNCTIONS(X) \
    X(cuptiActivityDisable) X(cuptiActivityEnable) X(cuptiActivityFlushAll) X(cuptiActivityGetNextRecord) \
    X(cuptiActivityGetNumDroppedRecords) X(cuptiActivityRegisterCallbacks) X(cuptiActivityRegisterTimestampCallback) \
    X(cuptiEnableCallback) X(cuptiEnableDomain) X(cuptiFinalize) X(cuptiGetCallbackName) X(cuptiGetDeviceId) \
    X(cuptiGetGraphNodeId) X(cuptiGetResultString) X(cuptiGetStreamIdEx) X(cuptiGetVersion) X(cuptiSubscribe) \
    X(cuptiUnsubscribe)

// Called only for the program's own profiler, and null where CUPTI does not have them.
#define KDBG_GUEST_FUNCTIONS(X) \
    X(cuptiActivityDisableContext) X(cuptiActivityEnableContext) X(cuptiActivitySetAttribute) \
    X(cuptiEnableAllDomains) X(cuptiGetCallbackState) X(cuptiGetTimestamp) X(cuptiSubscribe_v2)

// Null where CUPTI was built without PC sampling.
#define KDBG_SAMPLING_FUNCTIONS(X) \
    X(cuptiPCSamplingDisable) X(cuptiPCSamplingEnable) X(cuptiPCSamplingGetData) X(cuptiPCSamplingGetNumStallReasons) \
    X(cuptiPCSamplingGetStallReasons) X(cuptiPCSamplingSetConfigurationAttribute) X(cuptiPCSamplingStart) \
    X(cuptiPCSamplingStop)
// clang-format on

// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is a name
#define KDBG_DECLARE_POINTER(name) decltype(&::name) name = nullptr;

/// After such an error, the context runs nothing more.
bool isFault(CUresult result);

struct DriverError : std::runtime_error {
    DriverError(CUresult code, const std::string& name) : std::runtime_error(name), result(code) {}

    CUresult result;
};

/// The CUDA driver that the target has loaded.
struct Driver {
    /// Throws std::runtime_error.
    Driver();
    /// Throws DriverError unless the result is success.
    void check(CUresult result) const;

    KDBG_DRIVER_FUNCTIONS(KDBG_DECLARE_POINTER)
    KDBG_NEWER_DRIVER_FUNCTIONS(KDBG_DECLARE_POINTER)
};

/// CUPTI is never linked: two copies in one process collide, so the target's own is used where it has one.
struct Cupti {
    /// Throws std::runtime_error.
    explicit Cupti(const std::string& library);
    /// Throws std::runtime_error unless the result is success.
    void check(CUptiResult result) const;

    std::string path;
    void* handle = nullptr;
    KDBG_CUPTI_FUNCTIONS(KDBG_DECLARE_POINTER)
    KDBG_GUEST_FUNCTIONS(KDBG_DECLARE_POINTER)
    KDBG_SAMPLING_FUNCTIONS(KDBG_DECLARE_POINTER)
};

/// The path of the first copy of CUPTI that the process has loaded, or nothing.
std::string loadedCupti();
/// The copies of CUPTI to try, the best first.
std::vector<std::string> cuptiCandidates();

using collector::listIn;

} // namespace kdbg::cupti
