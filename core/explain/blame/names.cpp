#include "core/explain/blame/blame.h"

namespace kdbg::explain {

std::string_view nameOf(Culprit culprit) {
    constexpr auto kNames = std::to_array<std::string_view>({"source", "finding", "compiler", "unknown"});
    return kNames.at(indexOf(culprit));
}

std::string_view nameOf(Trial::Outcome outcome) {
    constexpr auto kNames = std::to_array<std::string_view>({"right", "wrong", "unjudged", "failed"});
    return kNames.at(indexOf(outcome));
}

std::string_view nameOf(WrongOp::Evidence evidence) {
    constexpr auto kNames = std::to_array<std::string_view>({"interpreted", "watched", "text", "hazard"});
    return kNames.at(indexOf(evidence));
}

} // namespace kdbg::explain
