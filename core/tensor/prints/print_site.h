#pragma once

#include "core/base/ids.h"
#include "core/tensor/tensor.h"

#include <optional>
#include <string>

namespace kdbg::tensor {

/// One value of one print op, as the IR describes it.
struct PrintSite {
    /// As tensorNameOf() gives it.
    std::string name;
    /// Absent if the IR does not say. A pointer is `ui64`.
    std::optional<ElementType> type;
    std::optional<Shape> shape;
    bool hex = false;
    /// How many threads print each cell. Absent where the layout is not known.
    std::optional<std::uint32_t> repeat;
    OpRef op;
    std::optional<KernelId> kernel;
};

} // namespace kdbg::tensor
