#include "tests/level_zero/programs/gpu.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>

#include <dlfcn.h>

namespace kdbg::test_program {
namespace {

constexpr std::uint32_t kLocalBytes = 128;

/// The shape of the descriptions of counter-based pools and events.
struct CounterBased {
    std::uint32_t type = 0;
    const void* next = nullptr;
    std::uint32_t flags = 0;
    ze_event_scope_flags_t signal = ZE_EVENT_SCOPE_FLAG_HOST;
    ze_event_scope_flags_t wait = 0;
};
constexpr std::uint32_t kOnAnyList = 3;
constexpr std::uint32_t kVisibleAndTimed = 1U << 2 | 1U << 4;

} // namespace

void* loaderSymbol(const char* name) {
    static void* const loader = dlopen("libze_loader.so.1", RTLD_LAZY);
    void* symbol = loader ? dlsym(loader, name) : nullptr;
    if (!symbol) {
        std::fprintf(stderr, "%s is missing: %s\n", name, dlerror());
        std::exit(2);
    }
    return symbol;
}

void require(ze_result_t result, const char* call) {
    if (result != ZE_RESULT_SUCCESS) {
        std::fprintf(stderr, "%s failed: %#x\n", call, static_cast<unsigned>(result));
        std::exit(2);
    }
}

Gpu::Gpu(std::string modulePath, bool inDefaultContext)
    : m_modulePath(std::move(modulePath)), m_isInDefaultContext(inDefaultContext) {
    std::uint32_t one = 1;
    ZE(zeInit, ZE_INIT_FLAG_GPU_ONLY);
    ZE(zeDriverGet, &one, &driver);
    ZE(zeDeviceGet, driver, &one, &device);
    if (inDefaultContext) {
        using Get = ze_context_handle_t (*)(ze_driver_handle_t);
        context = reinterpret_cast<Get>(loaderSymbol("zeDriverGetDefaultContext"))(driver);
    } else {
        const ze_context_desc_t description{ZE_STRUCTURE_TYPE_CONTEXT_DESC};
        ZE(zeContextCreate, driver, &description, &context);
    }
    build("-g");
}

void Gpu::build(const char* flags) {
    std::ifstream file(m_modulePath, std::ios::binary);
    const std::vector<std::uint8_t> bytes(std::istreambuf_iterator<char>(file), {});
    const ze_module_desc_t description{.stype = ZE_STRUCTURE_TYPE_MODULE_DESC,
                                       .format = m_modulePath.ends_with(".spv") ? ZE_MODULE_FORMAT_IL_SPIRV
                                                                                : ZE_MODULE_FORMAT_NATIVE,
                                       .inputSize = bytes.size(),
                                       .pInputModule = bytes.data(),
                                       .pBuildFlags = flags};
    ZE(zeModuleCreate, context, device, &description, &m_modules.emplace_back(), nullptr);
}

Gpu::~Gpu() {
    for (ze_event_handle_t event : m_events) {
        ZE(zeEventDestroy, event);
    }
    for (ze_event_pool_handle_t pool : pools) {
        ZE(zeEventPoolDestroy, pool);
    }
    for (ze_kernel_handle_t handle : m_kernels) {
        ZE(zeKernelDestroy, handle);
    }
    for (void* memory : m_memory) {
        ZE(zeMemFree, context, memory);
    }
    for (ze_module_handle_t module : m_modules) {
        ZE(zeModuleDestroy, module);
    }
    if (!m_isInDefaultContext) {
        ZE(zeContextDestroy, context);
    }
}

ze_event_handle_t Gpu::event(const std::string& kind) {
    if (kind == "none") {
        return nullptr;
    }
    ze_event_handle_t& made = m_events.emplace_back();
    if (kind == "standalone") {
        const CounterBased description{0x2003a, nullptr, kOnAnyList | kVisibleAndTimed};
        callLater("zeEventCounterBasedCreate", context, device, &description, &made);
    } else if (kind == "extension") {
        const CounterBased description{0x3001c, nullptr, kOnAnyList | kVisibleAndTimed};
        void* create = nullptr;
        ZE(zeDriverGetExtensionFunctionAddress, driver, "zexCounterBasedEventCreate2", &create);
        using Create = ze_result_t (*)(ze_context_handle_t, ze_device_handle_t, const void*, ze_event_handle_t*);
        require(reinterpret_cast<Create>(create)(context, device, &description, &made), "the extension");
    } else {
        const CounterBased counter{0x20014, nullptr, kOnAnyList};
        ze_event_pool_desc_t pool{ZE_STRUCTURE_TYPE_EVENT_POOL_DESC, kind.starts_with("counter") ? &counter : nullptr,
                                  ZE_EVENT_POOL_FLAG_HOST_VISIBLE, 1};
        pool.flags |= kind.ends_with("timed") ? std::uint32_t{ZE_EVENT_POOL_FLAG_KERNEL_TIMESTAMP} : 0U;
        pool.flags |= kind.starts_with("shared") ? std::uint32_t{ZE_EVENT_POOL_FLAG_IPC} : 0U;
        pool.flags |= kind == "mapped" ? 1U << 3 : 0U;
        ZE(zeEventPoolCreate, context, &pool, 1, &device, &pools.emplace_back());
        const ze_event_desc_t description{.stype = ZE_STRUCTURE_TYPE_EVENT_DESC, .signal = ZE_EVENT_SCOPE_FLAG_HOST};
        ZE(zeEventCreate, pools.back(), &description, &made);
    }
    return made;
}

float* Gpu::floats(bool onDevice) {
    const ze_device_mem_alloc_desc_t inDevice{ZE_STRUCTURE_TYPE_DEVICE_MEM_ALLOC_DESC};
    const ze_host_mem_alloc_desc_t inHost{ZE_STRUCTURE_TYPE_HOST_MEM_ALLOC_DESC};
    void*& memory = m_memory.emplace_back();
    if (onDevice) {
        ZE(zeMemAllocDevice, context, &inDevice, kCount * sizeof(float), 64, device, &memory);
    } else {
        ZE(zeMemAllocHost, context, &inHost, kCount * sizeof(float), 64, &memory);
    }
    return static_cast<float*>(memory);
}

template <typename... Values>
ze_kernel_handle_t Gpu::kernel(const char* name, std::uint32_t groupSize, Values... values) {
    const ze_kernel_desc_t description{.stype = ZE_STRUCTURE_TYPE_KERNEL_DESC, .pKernelName = name};
    ze_kernel_handle_t& made = m_kernels.emplace_back();
    ZE(zeKernelCreate, m_modules.back(), &description, &made);
    ZE(zeKernelSetGroupSize, made, groupSize, 1, 1);
    std::uint32_t index = 0;
    (ZE(zeKernelSetArgumentValue, made, index++, sizeof(Values), static_cast<const void*>(&values)), ...);
    return made;
}

ze_kernel_handle_t Gpu::scale(const float* in, float* out, float factor) {
    return kernel("scale", kGroupSize, in, out, factor, kCount);
}

ze_kernel_handle_t Gpu::spin(std::uint64_t ticks) {
    ze_kernel_handle_t made = kernel("spin", 1, ticks);
    ZE(zeKernelSetArgumentValue, made, 1, kLocalBytes, nullptr);
    return made;
}

ze_kernel_handle_t Gpu::say(int value) {
    return kernel("say", 4, value);
}

ze_kernel_handle_t Gpu::fault(float* data) {
    return kernel("fault", 1, data);
}

Stream::Stream(const Gpu& gpu, const std::string& kind) {
    const bool isInOrder = kind.ends_with("in_order") || kind == "on_list";
    const ze_command_queue_desc_t queue{.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_DESC,
                                        .flags = isInOrder && !kind.starts_with("regular") ? 1U << 1 : 0U,
                                        .mode = kind == "synchronous" ? ZE_COMMAND_QUEUE_MODE_SYNCHRONOUS
                                                                      : ZE_COMMAND_QUEUE_MODE_ASYNCHRONOUS};
    if (kind.starts_with("regular") || kind == "cloneable") {
        ZE(zeCommandQueueCreate, gpu.context, gpu.device, &queue, &m_queue);
    } else {
        ZE(zeCommandListCreateImmediate, gpu.context, gpu.device, &queue, kind == "on_list" ? &m_runner : &list);
    }
    if (!list) {
        const ze_command_list_desc_t description{.stype = ZE_STRUCTURE_TYPE_COMMAND_LIST_DESC,
                                                 .flags =
                                                     (isInOrder ? 1U << 3 : 0U) | (kind == "cloneable" ? 1U << 4 : 0U)};
        ZE(zeCommandListCreate, gpu.context, gpu.device, &description, &list);
    }
}

Stream::~Stream() {
    ZE(zeCommandListDestroy, list);
    if (m_runner) {
        ZE(zeCommandListDestroy, m_runner);
    }
    if (m_queue) {
        ZE(zeCommandQueueDestroy, m_queue);
    }
}

void Stream::launch(ze_kernel_handle_t kernel, std::uint32_t groups, ze_event_handle_t signal,
                    ze_event_handle_t wait) const {
    const ze_group_count_t count{groups, 1, 1};
    ZE(zeCommandListAppendLaunchKernel, list, kernel, &count, signal, wait ? 1 : 0, wait ? &wait : nullptr);
}

void Stream::barrier(ze_event_handle_t signal) const {
    ZE(zeCommandListAppendBarrier, list, signal, 0, nullptr);
}

void Stream::submit() {
    if (isRegular() && !m_isClosed) {
        ZE(zeCommandListClose, list);
        m_isClosed = true;
    }
    if (m_queue) {
        ZE(zeCommandQueueExecuteCommandLists, m_queue, 1, &list, nullptr);
    } else if (m_runner) {
        callLater("zeCommandListImmediateAppendCommandListsExp", m_runner, 1U, &list, kNoEvent, 0U, kNoWaits);
    }
}

ze_result_t Stream::wait() const {
    if (m_queue) {
        return ZE_TRY(zeCommandQueueSynchronize, m_queue, UINT64_MAX);
    }
    using Wait = ze_result_t (*)(ze_command_list_handle_t, std::uint64_t);
    return reinterpret_cast<Wait>(loaderSymbol("zeCommandListHostSynchronize"))(m_runner ? m_runner : list, UINT64_MAX);
}

} // namespace kdbg::test_program
