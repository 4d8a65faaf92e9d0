#pragma once

#include "collectors/cupti/libraries.h"

#include <array>

namespace kdbg::cupti {

/// Above every callback id of any domain, with room for later releases.
constexpr CUpti_CallbackId kCallbackIdLimit = 2048;

/// Why the collector follows one of the driver's functions.
enum class CallRole : std::uint8_t {
    None,
    Launch,
    Module,
    BeginCapture,
    /// Captures again into the nodes of an existing graph.
    BeginRecapture,
    EndCapture,
    Reset,
    /// Where a program first hears that a kernel has faulted.
    Wait,
    Node,
    Executable,
    /// Only its time is wanted, for `kdbg profile`.
    Timed,
};

/// How one of the driver's functions may write to device memory, other than as a launch that has a role.
enum class Transfer : std::uint8_t {
    None,
    /// Its parameters begin with a target, a source and a size.
    Copy,
    /// They begin with a target.
    Memset,
    Other,
    /// It lets another process do so.
    Export,
};

/// The callbacks that the collector needs. Families of functions are recognised by the names that the loaded CUPTI
/// gives them, which covers their per-thread-stream twins and members that are newer than kdbg.
class CallRoles {
public:
    explicit CallRoles(const Cupti& cupti);

    CallRole of(CUpti_CallbackId driverCall) const {
        return driverCall < kCallbackIdLimit ? m_roles[driverCall] : CallRole::None;
    }
    /// Always None unless the capture is for `kdbg check`.
    Transfer transferOf(CUpti_CallbackId driverCall) const {
        return driverCall < kCallbackIdLimit ? m_transfers[driverCall] : Transfer::None;
    }
    bool needs(CUpti_CallbackDomain domain, CUpti_CallbackId id) const;

private:
    std::array<CallRole, kCallbackIdLimit> m_roles{};
    std::array<Transfer, kCallbackIdLimit> m_transfers{};
};

} // namespace kdbg::cupti
