#pragma once

#include "collectors/spool/host_format.h"
#include "core/session/host_work.h"

namespace kdbg::importer::host {

/// Absent for a function that takes no time worth knowing.
inline std::optional<session::HostCallKind> kindOfFunction(std::string_view name) {
    using enum session::HostCallKind;
    // In the order of spool::CallKind.
    constexpr std::array kKinds = {Launch, GraphLaunch, Copy, BlockingCopy, Memset, Sync, Allocate, Free, Load, Setup};
    const std::optional<spool::CallKind> kind = spool::callKindOf(name);
    return kind ? std::optional(kKinds.at(indexOf(*kind))) : std::nullopt;
}

inline bool isCopy(session::HostCallKind kind) {
    return kind == session::HostCallKind::Copy || kind == session::HostCallKind::BlockingCopy;
}

inline bool givesWork(session::HostCallKind kind) {
    return kind <= session::HostCallKind::Memset;
}

} // namespace kdbg::importer::host
