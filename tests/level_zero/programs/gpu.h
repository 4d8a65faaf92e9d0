#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <level_zero/ze_api.h>

/// A plain client of Level Zero, for any driver. It ends the process if a call fails.
namespace kdbg::test_program {

/// Of the loader that the library path leads to.
void* loaderSymbol(const char* name);
void require(ze_result_t result, const char* call);

/// Calls a function of the loader. The first form returns its result, and the second requires success.
#define ZE_TRY(name, ...) reinterpret_cast<decltype(&name)>(loaderSymbol(#name))(__VA_ARGS__)
#define ZE(name, ...) require(ZE_TRY(name, __VA_ARGS__), #name)

/// For a function that the headers may be too old to declare. The arguments must have its very types.
template <typename... Arguments>
void callLater(const char* name, Arguments... arguments) {
    require(reinterpret_cast<ze_result_t (*)(Arguments...)>(loaderSymbol(name))(arguments...), name);
}

constexpr std::uint32_t kCount = 256;
constexpr std::uint32_t kGroupSize = 64;
constexpr auto* kNoEvent = ze_event_handle_t{};
constexpr ze_event_handle_t* kNoWaits = nullptr;

/// The first GPU, with the kernels of a module loaded.
class Gpu {
public:
    explicit Gpu(std::string modulePath, bool inDefaultContext = false);
    Gpu(const Gpu&) = delete;
    Gpu& operator=(const Gpu&) = delete;
    ~Gpu();

    /// Builds the module again. Kernels come from the latest build.
    void build(const char* flags);

    /// `kind` is plain, timed, mapped, shared, counter, counter_timed, standalone, extension or none.
    ze_event_handle_t event(const std::string& kind);
    /// kCount floats, in device memory or in the host's.
    float* floats(bool onDevice);

    // These return the kernel with its arguments set.
    ze_kernel_handle_t scale(const float* in, float* out, float factor);
    ze_kernel_handle_t spin(std::uint64_t ticks);
    ze_kernel_handle_t say(int value);
    ze_kernel_handle_t fault(float* data);

    ze_driver_handle_t driver = nullptr;
    ze_device_handle_t device = nullptr;
    ze_context_handle_t context = nullptr;
    std::vector<ze_event_pool_handle_t> pools;

private:
    template <typename... Values>
    ze_kernel_handle_t kernel(const char* name, std::uint32_t groupSize, Values... values);

    std::string m_modulePath;
    bool m_isInDefaultContext;
    std::vector<ze_module_handle_t> m_modules;
    std::vector<ze_kernel_handle_t> m_kernels;
    std::vector<ze_event_handle_t> m_events;
    std::vector<void*> m_memory;
};

/// A list, and whatever runs it.
class Stream {
public:
    /// `kind` is immediate, in_order, synchronous, regular, regular_in_order, cloneable or on_list.
    Stream(const Gpu& gpu, const std::string& kind);
    Stream(const Stream&) = delete;
    Stream& operator=(const Stream&) = delete;
    ~Stream();

    bool isRegular() const { return m_queue || m_runner; }
    void launch(ze_kernel_handle_t kernel, std::uint32_t groups, ze_event_handle_t signal = kNoEvent,
                ze_event_handle_t wait = kNoEvent) const;
    void barrier(ze_event_handle_t signal = kNoEvent) const;
    /// Does nothing for an immediate list.
    void submit();
    ze_result_t wait() const;

    ze_command_list_handle_t list = nullptr;

private:
    ze_command_queue_handle_t m_queue = nullptr;
    ze_command_list_handle_t m_runner = nullptr;
    bool m_isClosed = false;
};

} // namespace kdbg::test_program
