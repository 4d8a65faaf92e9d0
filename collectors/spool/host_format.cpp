#include "collectors/spool/host_format.h"

#include <algorithm>

namespace kdbg::spool {
namespace {

struct CallFamily {
    /// What follows "cu", "cuda" or "hip".
    std::string_view prefix;
    CallKind kind;
};

// The first that matches counts.
constexpr auto kCallFamilies = std::to_array<CallFamily>({
    {"LaunchKernel", CallKind::Launch},
    {"LaunchCooperativeKernel", CallKind::Launch},
    {"ModuleLaunchKernel", CallKind::Launch},
    {"ExtModuleLaunchKernel", CallKind::Launch},
    {"GraphLaunch", CallKind::GraphLaunch},
    {"Memcpy", CallKind::Copy},
    {"Memset", CallKind::Memset},
    {"CtxSynchronize", CallKind::Sync},
    {"DeviceSynchronize", CallKind::Sync},
    {"EventSynchronize", CallKind::Sync},
    {"StreamSynchronize", CallKind::Sync},
    {"Malloc", CallKind::Allocate},
    {"HostAlloc", CallKind::Allocate},
    {"HostRegister", CallKind::Allocate},
    {"MemAlloc", CallKind::Allocate},
    {"MemCreate", CallKind::Allocate},
    {"MemHostAlloc", CallKind::Allocate},
    {"MemHostRegister", CallKind::Allocate},
    {"MemMap", CallKind::Allocate},
    {"MemSetAccess", CallKind::Allocate},
    {"Free", CallKind::Free},
    {"HostUnregister", CallKind::Free},
    {"MemFree", CallKind::Free},
    {"MemHostUnregister", CallKind::Free},
    {"MemRelease", CallKind::Free},
    {"MemUnmap", CallKind::Free},
    {"LibraryGetModule", CallKind::Load},
    {"LibraryLoad", CallKind::Load},
    {"ModuleLoad", CallKind::Load},
    {"CtxCreate", CallKind::Setup},
    {"DevicePrimaryCtxRetain", CallKind::Setup},
    {"GraphExecUpdate", CallKind::Setup},
    {"GraphInstantiate", CallKind::Setup},
    {"GraphUpload", CallKind::Setup},
});

} // namespace

std::optional<CallKind> callKindOf(std::string_view function) {
    constexpr auto kLibraries = std::to_array<std::string_view>({"cuda", "cu", "hip"});
    const auto* library = std::ranges::find_if(kLibraries, [&](auto name) { return function.starts_with(name); });
    if (library == kLibraries.end()) {
        return std::nullopt;
    }
    function.remove_prefix(library->size());
    const auto* family =
        std::ranges::find_if(kCallFamilies, [&](const CallFamily& it) { return function.starts_with(it.prefix); });
    if (family == kCallFamilies.end()) {
        return std::nullopt;
    }
    const auto has = [&](std::string_view word) { return function.find(word) != std::string_view::npos; };
    return family->kind == CallKind::Copy && !has("Async") && !has("DtoD") ? CallKind::BlockingCopy : family->kind;
}

std::string_view HostCallCoder::pack(const HostCall& call) {
    return m_rows.pack({call.start, call.end - call.start, call.correlation, call.function, call.thread, call.origin});
}

HostCall HostCallCoder::unpack(std::string_view& bytes) {
    const RowCoder::Row& row = m_rows.unpack(bytes);
    const auto narrow = [&](std::size_t column) { return static_cast<std::uint32_t>(row[column]); };
    return {row[0], row[0] + row[1], narrow(2), narrow(3), narrow(4), narrow(5)};
}

} // namespace kdbg::spool
