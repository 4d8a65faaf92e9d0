#include "core/explain/chain/cause.h"

namespace kdbg::explain {

std::optional<Finding> findCause(Launches&, Chain&, const std::optional<Location>&) {
    return std::nullopt;
}

} // namespace kdbg::explain
