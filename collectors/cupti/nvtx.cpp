// NVTX is a table of function pointers in each library that uses it. Filling that table ourselves, and not through
// CUPTI, works before CUDA starts and lets a range switch the recording on at the very moment that it opens.

#include "collectors/cupti/guest.h"
#include "collectors/cupti/ranges.h"

#include <bit>
#include <cstdio>
#include <cstdlib>
#include <set>

#include <dlfcn.h>

namespace kdbg::cupti {
namespace {

// The layouts and numbers here are those of NVTX's binary interface, version 3.
constexpr std::uint32_t kCallbackTable = 1;
constexpr int kCoreModule = 1;
constexpr int kDomainModule = 5;

using Slot = void (*)();
using TableOf = const void* (*)(std::uint32_t);
constexpr unsigned kSlotsUsed = 16;

struct CallbackTable {
    std::size_t size;
    int (*slotsOf)(int module, Slot*** slots, unsigned* count);
};

enum class MessageType : std::int32_t { None = 0, Narrow = 1, Wide = 2, Registered = 3 };

struct Attributes {
    /// The version, size, category, colour and payload.
    std::array<std::uint32_t, 8> skipped;
    MessageType messageType;
    const void* message;
};

/// A domain or a registered string.
struct Registered;
using Handle = const Registered*;

/// What the user's own injection library put in the slots. It gets each call too, and the handles are its own.
std::array<std::array<std::atomic<Slot>, kSlotsUsed>, kDomainModule + 1> usersSlots;

struct Registry {
    std::mutex mutex;
    std::set<std::string> texts;
    std::map<Handle, const std::string*> textsByHandle;
    /// The id that the user's library gave each of our open ranges.
    std::map<std::uint64_t, std::uint64_t> usersRanges;
};

Registry& registry() {
    static auto* const instance = new Registry;
    return *instance;
}

/// Pushes that the program's profiler has been told of, and so may be told the end of.
thread_local unsigned pushesTold = 0;

template <int Module, unsigned Index, typename Result, typename... Arguments>
Result callUsers(Arguments... arguments) {
    const auto function = reinterpret_cast<Result (*)(Arguments...)>(usersSlots[Module][Index].load());
    return function ? function(arguments...) : Result();
}

std::string textOf(const char* text) {
    return text ? text : "";
}

std::string textOf(const wchar_t* text) {
    constexpr std::array<std::uint32_t, 4> kLeadBits = {0, 0xc0, 0xe0, 0xf0};
    std::string utf8;
    for (; text && *text; ++text) {
        const auto code = std::bit_cast<std::uint32_t>(*text);
        unsigned rest = 0;
        for (const std::uint32_t limit : {0x80, 0x800, 0x10000}) {
            rest += code >= limit ? 1 : 0;
        }
        utf8 += static_cast<char>(kLeadBits[rest] | code >> (6 * rest));
        while (rest-- > 0) {
            utf8 += static_cast<char>(0x80 | (code >> (6 * rest) & 0x3f));
        }
    }
    return utf8;
}

std::string textOf(Handle handle) {
    if (!handle) {
        return {};
    }
    const std::scoped_lock lock(registry().mutex);
    const auto known = registry().textsByHandle.find(handle);
    return known == registry().textsByHandle.end() ? "" : *known->second;
}

std::string textOf(const Attributes* attributes) {
    switch (attributes ? attributes->messageType : MessageType::None) {
    case MessageType::Narrow: return textOf(static_cast<const char*>(attributes->message));
    case MessageType::Wide: return textOf(static_cast<const wchar_t*>(attributes->message));
    case MessageType::Registered: return textOf(static_cast<Handle>(attributes->message));
    default: return {};
    }
}

Handle remember(Handle users, std::string text) {
    const std::scoped_lock lock(registry().mutex);
    const std::string* kept = &*registry().texts.insert(std::move(text)).first;
    const Handle handle = users ? users : reinterpret_cast<Handle>(kept);
    registry().textsByHandle[handle] = kept;
    return handle;
}

template <unsigned Index, typename Text>
Handle createDomain(const Text* text) {
    return remember(callUsers<kDomainModule, Index, Handle>(text), textOf(text));
}

template <unsigned Index, typename Text>
Handle registerString(Handle domain, const Text* text) {
    return remember(callUsers<kDomainModule, Index, Handle>(domain, text), textOf(text));
}

std::string domainOf(Handle domain = nullptr) {
    return textOf(domain);
}

// In these, `Domain` is Handle in the module of domains, and nothing in the core module.
template <int Module, unsigned Index, typename Text, typename... Domain>
void markIn(Domain... domain, const Text* text) {
    callUsers<Module, Index, void>(domain..., text);
    Ranges::ofProcess().end(Ranges::ofProcess().begin(domainOf(domain...), textOf(text)));
}

template <int Module, unsigned Index, typename Text, typename... Domain>
std::uint64_t beginIn(Domain... domain, const Text* text) {
    const auto users = callUsers<Module, Index, std::uint64_t>(domain..., text);
    const std::uint64_t id = Ranges::ofProcess().begin(domainOf(domain...), textOf(text));
    if (users != 0) {
        const std::scoped_lock lock(registry().mutex);
        registry().usersRanges[id] = users;
    }
    return id;
}

template <int Module, unsigned Index, typename... Domain>
void endIn(Domain... domain, std::uint64_t id) {
    Ranges::ofProcess().end(id);
    std::unique_lock lock(registry().mutex);
    const auto users = registry().usersRanges.extract(id);
    lock.unlock();
    callUsers<Module, Index, void>(domain..., users ? users.mapped() : 0);
}

template <int Module, unsigned Index, typename Text, typename... Domain>
int pushIn(Domain... domain, const Text* text) {
    callUsers<Module, Index, int>(domain..., text);
    return Ranges::ofProcess().push(domainOf(domain...), textOf(text));
}

template <int Module, unsigned Index, typename... Domain>
int popIn(Domain... domain) {
    callUsers<Module, Index, int>(domain...);
    return Ranges::ofProcess().pop(domainOf(domain...));
}

// Proton makes scopes of these two calls, and expects CUPTI to report them. It does that itself if the user injects it.
int pushAndTell(const char* text) {
    if (const Guest* profiler = currentGuest(); profiler && !usersSlots[kCoreModule][9]) {
        const CUpti_NvtxData data{.functionName = "nvtxRangePushA", .functionParams = static_cast<const void*>(&text)};
        pushesTold += profiler->tell(CUPTI_CB_DOMAIN_NVTX, CUPTI_CBID_NVTX_nvtxRangePushA, &data) ? 1 : 0;
    }
    return pushIn<kCoreModule, 9, char>(text);
}

int popAndTell() {
    if (const Guest* profiler = currentGuest(); profiler && pushesTold > 0) {
        --pushesTold;
        const CUpti_NvtxData data{.functionName = "nvtxRangePop"};
        profiler->tell(CUPTI_CB_DOMAIN_NVTX, CUPTI_CBID_NVTX_nvtxRangePop, &data);
    }
    return popIn<kCoreModule, 11>();
}

class Slots {
public:
    Slots(const CallbackTable& table, int module) : m_module(module) {
        if (!table.slotsOf(module, &m_slots, &m_count)) {
            m_count = 0;
        }
        for (unsigned index = 0; index < kSlotsUsed; ++index) {
            m_original[index] = get(index);
        }
    }

    /// Notes what has been put in since this was made.
    void keepUsers() const {
        for (unsigned index = 0; index < kSlotsUsed; ++index) {
            if (get(index) != m_original[index]) {
                usersSlots[m_module][index] = get(index);
            }
        }
    }

    template <typename Function>
    void set(unsigned index, Function* function) const {
        if (index < m_count && m_slots[index]) {
            *m_slots[index] = reinterpret_cast<Slot>(function);
        }
    }

private:
    Slot get(unsigned index) const { return index < m_count && m_slots[index] ? *m_slots[index] : nullptr; }

    int m_module;
    Slot** m_slots = nullptr;
    unsigned m_count = 0;
    std::array<Slot, kSlotsUsed> m_original{};
};

/// Each of these three calls comes in three forms, side by side in the table.
template <typename Text, unsigned Form>
void fillForm(const Slots& core) {
    core.set<void(const Text*)>(1 + Form, &markIn<kCoreModule, 1 + Form, Text>);
    core.set<std::uint64_t(const Text*)>(4 + Form, &beginIn<kCoreModule, 4 + Form, Text>);
    core.set<int(const Text*)>(8 + Form, &pushIn<kCoreModule, 8 + Form, Text>);
}

bool injectUsersNvtxLibrary(TableOf tableOf) {
    const char* path = std::getenv(spool::kNextNvtxInjectionVariable);
    if (!path) {
        return false;
    }
    void* library = dlopen(path, RTLD_LAZY);
    const auto initialize =
        reinterpret_cast<int (*)(TableOf)>(library ? dlsym(library, "InitializeInjectionNvtx2") : nullptr);
    if (!initialize) {
        std::fprintf(stderr, "kdbg: the library that NVTX_INJECTION64_PATH names cannot be used: %s\n", dlerror());
    }
    return initialize && initialize(tableOf) != 0;
}

void fill(const CallbackTable& table, TableOf tableOf) {
    const Slots core(table, kCoreModule);
    const Slots domains(table, kDomainModule);
    if (injectUsersNvtxLibrary(tableOf)) {
        core.keepUsers();
        domains.keepUsers();
    }

    fillForm<Attributes, 0>(core);
    fillForm<char, 1>(core);
    fillForm<wchar_t, 2>(core);
    core.set<void(std::uint64_t)>(7, &endIn<kCoreModule, 7>);
    core.set(9, &pushAndTell);
    core.set(11, &popAndTell);

    domains.set<void(Handle, const Attributes*)>(1, &markIn<kDomainModule, 1, Attributes, Handle>);
    domains.set<std::uint64_t(Handle, const Attributes*)>(2, &beginIn<kDomainModule, 2, Attributes, Handle>);
    domains.set<void(Handle, std::uint64_t)>(3, &endIn<kDomainModule, 3, Handle>);
    domains.set<int(Handle, const Attributes*)>(4, &pushIn<kDomainModule, 4, Attributes, Handle>);
    domains.set<int(Handle)>(5, &popIn<kDomainModule, 5, Handle>);
    domains.set(10, &registerString<10, char>);
    domains.set(11, &registerString<11, wchar_t>);
    domains.set(12, &createDomain<12, char>);
    domains.set(13, &createDomain<13, wchar_t>);
}

} // namespace
} // namespace kdbg::cupti

/// NVTX calls this at its first use in each library, because NVTX_INJECTION64_PATH names this one.
// NOLINTNEXTLINE(readability-identifier-naming): NVIDIA's name
extern "C" [[gnu::visibility("default")]] int InitializeInjectionNvtx2(const void* (*tableOf)(std::uint32_t)) {
    const auto* table = static_cast<const kdbg::cupti::CallbackTable*>(tableOf(kdbg::cupti::kCallbackTable));
    if (!table || !std::getenv(kdbg::spool::kFolderVariable)) {
        return 0;
    }
    kdbg::cupti::fill(*table, tableOf);
    return 1;
}
