#include "collectors/cupti/devices.h"

#include <utility>

namespace kdbg::cupti {
namespace {

spool::FieldWriter describeDevice(const Driver& cuda, CUdevice device) {
    const auto attribute = [&](CUdevice_attribute which) {
        int value = 0;
        cuda.check(cuda.cuDeviceGetAttribute(&value, which, device));
        return std::to_string(value);
    };
    std::array<char, 256> name{};
    cuda.check(cuda.cuDeviceGetName(name.data(), static_cast<int>(name.size()) - 1, device));
    CUuuid uuid{};
    cuda.check(cuda.cuDeviceGetUuid(&uuid, device));
    std::size_t memory = 0;
    cuda.check(cuda.cuDeviceTotalMem(&memory, device));
    int version = 0;
    cuda.check(cuda.cuDriverGetVersion(&version));

    spool::FieldWriter fields;
    fields.add("name", name.data())
        .add("uuid", collector::hexOf(spool::bytesOf(uuid)))
        .add("compute_capability", attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) + '.' +
                                       attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR))
        .add("shared_memory_limit", attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN))
        .add("multiprocessors", attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT))
        .add("memory", memory)
        .add("cuda_version", std::to_string(version / 1000) + '.' + std::to_string(version % 1000 / 10));
    for (const auto& [key, which] : kLimits) {
        if (int value = 0; cuda.cuDeviceGetAttribute(&value, which, device) == CUDA_SUCCESS && value > 0) {
            fields.add(key, std::to_string(value));
        }
    }
    return fields;
}

} // namespace

Workspace::Workspace(Recorder& recorder, Activities& activities, CUcontext context) : m_cuda(recorder.cuda) {
    const Cupti& cupti = recorder.cupti;
    cupti.check(cupti.cuptiGetDeviceId(context, &m_device));
    m_cuda.check(m_cuda.cuStreamCreate(&m_stream, CU_STREAM_NON_BLOCKING));
    std::uint32_t id = 0;
    cupti.check(cupti.cuptiGetStreamIdEx(context, m_stream, 0, &id));
    activities.ignoreStream(id);
}

bool Workspace::canRead(CUdeviceptr address, std::size_t size) const {
    const auto isOurs = [this](CUdeviceptr at) {
        int device = -1;
        return m_cuda.cuPointerGetAttribute(&device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, at) == CUDA_SUCCESS &&
               std::cmp_equal(device, m_device);
    };
    return size == 0 || (isOurs(address) && isOurs(address + size - 1));
}

std::string Workspace::download(CUdeviceptr address, std::size_t size) const {
    std::string bytes(size, '\0');
    if (size > 0) {
        m_cuda.check(m_cuda.cuMemcpyAsync(reinterpret_cast<CUdeviceptr>(bytes.data()), address, size, m_stream));
        m_cuda.check(m_cuda.cuStreamSynchronize(m_stream));
    }
    return bytes;
}

CUfunction Workspace::function(const char* ptx, const char* name) {
    const std::scoped_lock lock(m_mutex);
    CUfunction& function = m_functions[ptx];
    if (!function) {
        CUmodule module = nullptr;
        m_cuda.check(m_cuda.cuModuleLoadData(&module, ptx));
        m_cuda.check(m_cuda.cuModuleGetFunction(&function, module, name));
    }
    return function;
}

Workspace::Buffer Workspace::allocate(std::size_t size) const {
    CUmemLocation location{.type = CU_MEM_LOCATION_TYPE_DEVICE};
    location.id = static_cast<int>(m_device);
    const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED, .location = location};
    std::size_t unit = 0;
    m_cuda.check(m_cuda.cuMemGetAllocationGranularity(&unit, &properties, CU_MEM_ALLOC_GRANULARITY_MINIMUM));
    Buffer buffer{.size = (size + unit - 1) / unit * unit};
    m_cuda.check(m_cuda.cuMemAddressReserve(&buffer.address, buffer.size + 2 * kGuardSize, 0, 0, 0));
    buffer.address += kGuardSize;
    try {
        CUmemGenericAllocationHandle memory = 0;
        m_cuda.check(m_cuda.cuMemCreate(&memory, buffer.size, &properties, 0));
        const CUresult mapped = m_cuda.cuMemMap(buffer.address, buffer.size, 0, memory, 0);
        m_cuda.cuMemRelease(memory); // It lives on for as long as it is mapped.
        m_cuda.check(mapped);
        const CUmemAccessDesc access{location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
        m_cuda.check(m_cuda.cuMemSetAccess(buffer.address, buffer.size, &access, 1));
    } catch (const std::runtime_error&) {
        release(buffer);
        throw;
    }
    return buffer;
}

void Workspace::release(Buffer buffer) const {
    if (buffer.address != 0) {
        m_cuda.cuStreamSynchronize(m_stream);
        m_cuda.cuMemUnmap(buffer.address, buffer.size);
        m_cuda.cuMemAddressFree(buffer.address - kGuardSize, buffer.size + 2 * kGuardSize);
    }
}

Workspace::Buffer Workspace::borrow(std::size_t size) {
    const std::scoped_lock lock(m_mutex);
    const Buffer spare = std::exchange(m_spare, {});
    if (spare.size >= size) {
        return spare;
    }
    release(spare);
    return allocate(size);
}

void Workspace::giveBack(Buffer buffer) {
    const std::scoped_lock lock(m_mutex);
    if (buffer.size > m_spare.size) {
        std::swap(buffer, m_spare);
    }
    release(buffer);
}

void Workspace::releaseSpare() {
    const std::scoped_lock lock(m_mutex);
    release(std::exchange(m_spare, {}));
}

void Devices::releaseSpares() {
    std::unique_lock lock(m_mutex);
    const auto workspaces = m_workspaces;
    lock.unlock();
    for (const auto& [context, workspace] : workspaces) {
        workspace->releaseSpare();
    }
}

void Devices::contextCreated(CUcontext context) {
    try {
        std::uint32_t ordinal = 0;
        m_recorder.cupti.check(m_recorder.cupti.cuptiGetDeviceId(context, &ordinal));
        CUdevice device = 0;
        m_recorder.cuda.check(m_recorder.cuda.cuDeviceGet(&device, static_cast<int>(ordinal)));
        m_recorder.spool.append(spool::RecordType::Device,
                                describeDevice(m_recorder.cuda, device).add("ordinal", ordinal));
    } catch (const std::runtime_error& error) {
        m_recorder.warn(spool::kCollectorFailed,
                        std::string("The driver would not describe a device: ") + error.what() + '.');
    }
}

void Devices::contextEnding(CUcontext context) {
    const std::scoped_lock lock(m_mutex);
    m_workspaces.erase(context);
}

std::shared_ptr<Workspace> Devices::workspaceOf(CUcontext context) {
    {
        const std::scoped_lock lock(m_mutex);
        if (const auto found = m_workspaces.find(context); found != m_workspaces.end()) {
            return found->second;
        }
    }
    // Made outside the lock, which the driver's own callbacks take.
    auto workspace = std::make_shared<Workspace>(m_recorder, m_activities, context);
    const std::scoped_lock lock(m_mutex);
    return m_workspaces.try_emplace(context, std::move(workspace)).first->second;
}

ContextScope::ContextScope(const Driver& cuda, CUcontext context) : m_cuda(cuda) {
    m_cuda.check(m_cuda.cuCtxPushCurrent(context));
    m_cuda.cuThreadExchangeStreamCaptureMode(&m_mode);
}

ContextScope::~ContextScope() {
    m_cuda.cuThreadExchangeStreamCaptureMode(&m_mode);
    CUcontext popped = nullptr;
    m_cuda.cuCtxPopCurrent(&popped);
}

} // namespace kdbg::cupti
