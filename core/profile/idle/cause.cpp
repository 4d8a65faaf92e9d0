#include "core/profile/idle/cause.h"

namespace kdbg::profile {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, kIdleCauseCount> kCauseWords{{
    {"launch_bound", "launch overhead"},
    {"host_sync", "synchronisation"},
    {"host_work", "work on the host"},
    {"compilation", "compilation"},
    {"pageable_copy", "pageable copies"},
    {"allocation", "allocation"},
    {"collective", "collectives on the host"},
    {"recording", "kdbg's recording"},
    {"unknown", "an unknown cause"},
}};

} // namespace

std::string_view nameOf(IdleCause cause) {
    return kCauseWords.at(indexOf(cause)).first;
}

std::string_view describe(IdleCause cause) {
    return kCauseWords.at(indexOf(cause)).second;
}

} // namespace kdbg::profile
