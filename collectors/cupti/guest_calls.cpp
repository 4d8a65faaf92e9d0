// The functions that take the place of CUPTI's for the program's own profiler.

#include "collectors/cupti/guest.h"
#include "collectors/cupti/redirect.h"

#include <map>

#include <dlfcn.h>

namespace kdbg::cupti {
namespace {

const Cupti* sharedCupti = nullptr;
void (*startCollector)() = nullptr;

template <auto Real, auto Handler, typename... Arguments>
CUptiResult callAsGuest(Arguments... arguments) {
    startCollector();
    Guest* profiler = currentGuest();
    if (profiler && !profiler->subscription().hasGivenWay()) {
        return (profiler->*Handler)(arguments...);
    }
    return (sharedCupti->*Real)(arguments...);
}

/// For the calls with which a profiler that has had CUPTI to itself leaves it.
template <auto Real, auto Handler, typename... Arguments>
CUptiResult leaveAsGuest(Arguments... arguments) {
    const CUptiResult result = callAsGuest<Real, Handler>(arguments...);
    if (Guest* profiler = currentGuest()) {
        profiler->subscription().resume();
    }
    return result;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names
#define KDBG_REDIRECT(name, through, handler)                                                                          \
    {#name, reinterpret_cast<void*>(static_cast<decltype(&::name)>(&through<&Cupti::name, &Guest::handler>))}
// NOLINTEND(bugprone-macro-parentheses)

std::map<std::string_view, void*> guestFunctions() {
    return {
        KDBG_REDIRECT(cuptiSubscribe, callAsGuest, subscribe),
        KDBG_REDIRECT(cuptiSubscribe_v2, callAsGuest, subscribeAlone),
        KDBG_REDIRECT(cuptiUnsubscribe, leaveAsGuest, unsubscribe),
        KDBG_REDIRECT(cuptiFinalize, leaveAsGuest, finalize),
        KDBG_REDIRECT(cuptiEnableCallback, callAsGuest, enableCallback),
        KDBG_REDIRECT(cuptiEnableDomain, callAsGuest, enableDomain),
        KDBG_REDIRECT(cuptiEnableAllDomains, callAsGuest, enableAllDomains),
        KDBG_REDIRECT(cuptiGetCallbackState, callAsGuest, getCallbackState),
        KDBG_REDIRECT(cuptiGetTimestamp, callAsGuest, getTimestamp),
        KDBG_REDIRECT(cuptiActivityRegisterCallbacks, callAsGuest, registerBuffers),
        KDBG_REDIRECT(cuptiActivityRegisterTimestampCallback, callAsGuest, registerClock),
        KDBG_REDIRECT(cuptiActivityEnable, callAsGuest, enableKind),
        KDBG_REDIRECT(cuptiActivityDisable, callAsGuest, disableKind),
        KDBG_REDIRECT(cuptiActivityEnableContext, callAsGuest, enableKindIn),
        KDBG_REDIRECT(cuptiActivityDisableContext, callAsGuest, disableKindIn),
        KDBG_REDIRECT(cuptiActivitySetAttribute, callAsGuest, setAttribute),
        KDBG_REDIRECT(cuptiActivityFlushAll, callAsGuest, flush),
        KDBG_REDIRECT(cuptiActivityGetNumDroppedRecords, callAsGuest, countDropped),
        KDBG_REDIRECT(cuptiPCSamplingEnable, callAsGuest, enableSampling),
    };
}

} // namespace

void shareCupti(const Cupti& cupti, void (*start)()) {
    sharedCupti = &cupti;
    startCollector = start;
    const std::map<std::string_view, void*> replaced = guestFunctions();
    // Proton brings a second copy, which the driver would refuse while the first is attached.
    redirectCupti([&](const char* name) {
        void* real = dlsym(cupti.handle, name);
        const auto replacement = replaced.find(name);
        return real && replacement != replaced.end() ? replacement->second : real;
    });
}

} // namespace kdbg::cupti
