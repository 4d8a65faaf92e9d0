// The driver's start, devices, memory and streams.

#include "tests/collectors/stand_in/machine.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include <dlfcn.h>
#include <sys/mman.h>

namespace kdbg::stand_in {
namespace {

CUcontext context() {
    return reinterpret_cast<CUcontext>(&machine());
}

void notify(CUpti_CallbackDomain domain, CUpti_CallbackId id, const void* data) {
    if (tracing().callbacks.contains({domain, id})) {
        tracing().subscriber(tracing().user, domain, id, data);
    }
}

} // namespace

// Neither is ever destroyed, since exit handlers use them.
Tracing& tracing() {
    static auto* const state = new Tracing;
    return *state;
}

Machine& machine() {
    static auto* const state = new Machine;
    return *state;
}

void notifyResource(CUpti_CallbackId id, void* descriptor) {
    const CUpti_ResourceData data{.context = context(), .resourceDescriptor = descriptor};
    notify(CUPTI_CB_DOMAIN_RESOURCE, id, &data);
}

void record(CUpti_ActivityKind kind, const Record& record) {
    const std::scoped_lock lock(tracing().mutex);
    if (tracing().kinds.contains(kind)) {
        tracing().records.push_back(record);
        ++tracing().undelivered;
    }
}

std::uint64_t now() {
    return tracing().clock ? tracing().clock() : 1;
}

Call::Call(CUpti_CallbackId id, const void* parameters, const char* symbol) : m_id(id) {
    m_data.functionParams = parameters;
    m_data.symbolName = symbol;
    m_data.context = context();
    m_data.correlationId = ++tracing().correlation;
    notify(CUPTI_API_ENTER);
}

CUresult Call::finish(CUresult result) {
    m_data.functionReturnValue = &result;
    notify(CUPTI_API_EXIT);
    m_data.functionReturnValue = nullptr;
    return result;
}

void Call::notify(CUpti_ApiCallbackSite site) {
    m_data.callbackSite = site;
    stand_in::notify(CUPTI_CB_DOMAIN_DRIVER_API, m_id, &m_data);
}

} // namespace kdbg::stand_in

using namespace kdbg::stand_in;

namespace {

constexpr std::size_t kBytesPerPrintedLine = 128;

void* hostPointer(CUdeviceptr address) {
    return reinterpret_cast<void*>(address); // NOLINT(performance-no-int-to-ptr): device memory is host memory
}

bool isOnDevice(CUdeviceptr address) {
    CUdeviceptr base = 0;
    std::size_t size = 0;
    return cuMemGetAddressRange(&base, &size, address) == CUDA_SUCCESS;
}

template <typename Value, typename Given>
CUresult answer(Value* result, Given value) {
    *result = static_cast<Value>(value);
    return CUDA_SUCCESS;
}

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's names are not in our style
CUresult cuInit(unsigned /*flags*/) {
    if (std::getenv("STAND_IN_NO_DEVICE")) {
        return CUDA_ERROR_NO_DEVICE;
    }
    const char* path = std::getenv("CUDA_INJECTION64_PATH");
    if (void* injected = path ? dlopen(path, RTLD_NOW) : nullptr) {
        reinterpret_cast<int (*)()>(dlsym(injected, "InitializeInjection"))();
    }
    notifyResource(CUPTI_CBID_RESOURCE_CONTEXT_CREATED, nullptr);
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
    switch (error) {
    case CUDA_ERROR_NO_DEVICE: return answer(name, "CUDA_ERROR_NO_DEVICE");
    case CUDA_ERROR_CONTAINED: return answer(name, "CUDA_ERROR_CONTAINED");
    case CUDA_ERROR_TENSOR_MEMORY_LEAK: return answer(name, "CUDA_ERROR_TENSOR_MEMORY_LEAK");
    default: return answer(name, "CUDA_ERROR_OF_THE_STAND_IN");
    }
}

CUresult cuDriverGetVersion(int* version) {
    return answer(version, 13020);
}

CUresult cuDeviceGetCount(int* count) {
    return answer(count, 1);
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    return answer(device, ordinal);
}

CUresult cuDeviceGetName(char* name, int size, CUdevice /*device*/) {
    std::snprintf(name, static_cast<std::size_t>(size), "Stand-in GPU");
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice /*device*/) {
    return answer(uuid, CUuuid{{1, 2, 3}});
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice /*device*/) {
    return answer(bytes, 1 << 30);
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice /*device*/) {
    switch (attribute) {
    case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: return answer(value, 9);
    case CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN: return answer(value, 232448);
    default: return answer(value, 0);
    }
}

CUresult cuCtxPushCurrent(CUcontext /*context*/) {
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
    return answer(context, nullptr);
}

CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
    return answer(mode, CU_STREAM_CAPTURE_MODE_GLOBAL);
}

CUresult cuCtxGetLimit(size_t* value, CUlimit /*limit*/) {
    return answer(value, machine().printBufferSize);
}

CUresult cuCtxSetLimit(CUlimit /*limit*/, size_t value) {
    return machine().hasPrinted ? CUDA_ERROR_INVALID_VALUE : answer(&machine().printBufferSize, value);
}

CUresult cuCtxSynchronize() {
    Call call(CUPTI_DRIVER_TRACE_CBID_cuCtxSynchronize, nullptr);
    ++machine().waits;
    machine().isCaptureSpoilt = machine().capturing != nullptr;
    for (const std::string& line : machine().printed) {
        std::puts(line.c_str());
    }
    machine().printed.clear();
    return call.finish(machine().hasFaulted ? machine().fault : CUDA_SUCCESS);
}

// NOLINTNEXTLINE(readability-identifier-naming): the driver's name, which cuda.h does not declare
extern "C" CUresult cuMemcpyDtoH_v2_ptds(void* /*target*/, CUdeviceptr /*source*/, size_t /*size*/) {
    return Call(CUPTI_DRIVER_TRACE_CBID_cuMemcpyDtoH_v2_ptds, nullptr)
        .finish(machine().hasFaulted ? machine().fault : CUDA_SUCCESS);
}

CUresult cuStreamSynchronize(CUstream /*stream*/) {
    return cuCtxSynchronize();
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) {
    return answer(stream, newHandle<CUstream>());
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t size) {
    *address = reinterpret_cast<CUdeviceptr>(std::calloc(size, 1));
    machine().allocations[*address] = size;
    return Call(CUPTI_DRIVER_TRACE_CBID_cuMemAlloc_v2, nullptr).finish(CUDA_SUCCESS);
}

CUresult cuMemFree(CUdeviceptr address) {
    machine().allocations.erase(address);
    std::free(hostPointer(address));
    return CUDA_SUCCESS;
}

CUresult cuMemHostRegister(void* /*memory*/, size_t /*size*/, unsigned /*flags*/) {
    return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* address, void* memory, unsigned /*flags*/) {
    return answer(address, reinterpret_cast<CUdeviceptr>(memory));
}

CUresult cuMemGetAllocationGranularity(size_t* unit, const CUmemAllocationProp* /*properties*/,
                                       CUmemAllocationGranularity_flags /*option*/) {
    return answer(unit, 1 << 16);
}

CUresult cuMemAddressReserve(CUdeviceptr* address, size_t size, size_t /*alignment*/, CUdeviceptr /*hint*/,
                             unsigned long long /*flags*/) {
    *address = reinterpret_cast<CUdeviceptr>(mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    return answer(&machine().reservations[*address], size);
}

CUresult cuMemAddressFree(CUdeviceptr address, size_t size) {
    machine().reservations.erase(address);
    munmap(hostPointer(address), size);
    return CUDA_SUCCESS;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle* memory, size_t /*size*/, const CUmemAllocationProp* /*properties*/,
                     unsigned long long /*flags*/) {
    return answer(memory, ++machine().handles);
}

CUresult cuMemRelease(CUmemGenericAllocationHandle /*memory*/) {
    return CUDA_SUCCESS;
}

CUresult cuMemMap(CUdeviceptr address, size_t size, size_t /*offset*/, CUmemGenericAllocationHandle /*memory*/,
                  unsigned long long /*flags*/) {
    return answer(&machine().allocations[address], size);
}

CUresult cuMemSetAccess(CUdeviceptr address, size_t size, const CUmemAccessDesc* /*access*/, size_t /*count*/) {
    return mprotect(hostPointer(address), size, PROT_READ | PROT_WRITE) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemUnmap(CUdeviceptr address, size_t /*size*/) {
    machine().allocations.erase(address);
    return CUDA_SUCCESS;
}

CUresult cuMemGetAddressRange(CUdeviceptr* base, size_t* size, CUdeviceptr address) {
    for (const auto& [start, length] : machine().allocations) {
        if (address >= start && address < start + length) {
            *base = start;
            return answer(size, length);
        }
    }
    return CUDA_ERROR_NOT_FOUND;
}

CUresult cuPointerGetAttribute(void* value, CUpointer_attribute attribute, CUdeviceptr address) {
    if (attribute == CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL) {
        return isOnDevice(address) ? answer(static_cast<int*>(value), 0) : CUDA_ERROR_INVALID_VALUE;
    }
    for (const auto& [start, length] : machine().reservations) {
        if (address >= start && address < start + length) {
            return answer(static_cast<CUdeviceptr*>(value), start);
        }
    }
    std::size_t size = 0;
    return cuMemGetAddressRange(static_cast<CUdeviceptr*>(value), &size, address);
}

CUresult cuMemcpyAsync(CUdeviceptr target, CUdeviceptr source, size_t size, CUstream stream) {
    const cuMemcpyAsync_params parameters{target, source, size, stream};
    Call call(CUPTI_DRIVER_TRACE_CBID_cuMemcpyAsync, &parameters);
    const auto kindOf = [](CUdeviceptr address) -> std::uint8_t {
        return isOnDevice(address) ? CUPTI_ACTIVITY_MEMORY_KIND_DEVICE : CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE;
    };
    std::memcpy(hostPointer(target), hostPointer(source), size);
    const auto toDevice = isOnDevice(source) ? CUPTI_ACTIVITY_MEMCPY_KIND_DTOD : CUPTI_ACTIVITY_MEMCPY_KIND_HTOD;
    record(CUPTI_ACTIVITY_KIND_MEMCPY,
           CUpti_ActivityMemcpy5{
               .kind = CUPTI_ACTIVITY_KIND_MEMCPY,
               .copyKind = static_cast<std::uint8_t>(isOnDevice(target) ? toDevice : CUPTI_ACTIVITY_MEMCPY_KIND_DTOH),
               .srcKind = kindOf(source),
               .dstKind = kindOf(target),
               .bytes = size,
               .start = now(),
               .end = now(),
               .streamId = idOf(stream),
               .correlationId = call.correlation()});
    return call.finish(CUDA_SUCCESS);
}

CUresult cuMemsetD8Async(CUdeviceptr target, unsigned char value, size_t size, CUstream stream) {
    const cuMemsetD8Async_params parameters{target, value, size, stream};
    Call call(CUPTI_DRIVER_TRACE_CBID_cuMemsetD8Async, &parameters);
    std::memset(hostPointer(target), value, size);
    record(CUPTI_ACTIVITY_KIND_MEMSET, CUpti_ActivityMemset4{.kind = CUPTI_ACTIVITY_KIND_MEMSET,
                                                             .bytes = size,
                                                             .start = now(),
                                                             .end = now(),
                                                             .streamId = idOf(stream),
                                                             .correlationId = call.correlation()});
    return call.finish(CUDA_SUCCESS);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

// What a test's kernel can do besides touching memory.
extern "C" {

void standInPrint(const char* line) {
    machine().hasPrinted = true;
    if (machine().printed.size() < machine().printBufferSize / kBytesPerPrintedLine) {
        machine().printed.emplace_back(line);
    }
}

void standInFault() {
    machine().hasFaulted = true;
}

void standInFaultWith(CUresult error) {
    machine().hasFaulted = true;
    machine().fault = error;
}

int standInWaits() {
    return machine().waits;
}

/// How many allocations a 32-bit index into 8-byte elements can reach from an address.
int standInAllocationsNear(CUdeviceptr address) {
    return static_cast<int>(std::ranges::count_if(machine().allocations, [address](const auto& allocation) {
        return std::max(allocation.first, address) - std::min(allocation.first, address) < CUdeviceptr{1} << 35;
    }));
}

int standInUndelivered() {
    const std::scoped_lock lock(tracing().mutex);
    return static_cast<int>(tracing().undelivered);
}

/// From now on launches give no times, as on machines where a fault takes those of the launches before it.
void standInLoseTimes() {
    machine().losesTimes = true;
}

void standInDropRecords(std::size_t count) {
    const std::scoped_lock lock(tracing().mutex);
    tracing().dropped += count;
}
}
