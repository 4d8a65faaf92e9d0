#include "core/profile/work/op_work.h"

#include "core/profile/work/operands.h"

#include <algorithm>

namespace kdbg::profile {

std::optional<Work> workOfOp(const session::HostOp& op, std::string_view kernel) {
    constexpr std::string_view kNamespace = "aten::";
    if (!op.name.starts_with(kNamespace)) {
        return std::nullopt;
    }
    const std::string_view name = std::string_view(op.name).substr(kNamespace.size());
    const std::optional<Work> product = workOfProduct(name, op, kernel);
    return product ? product : workOfElementwise(name, op);
}

std::optional<Unit> productUnitOf(tensor::ElementType operands, std::string_view kernel) {
    constexpr auto kOfCudaCores = std::to_array<std::string_view>(
        {"ffma", "simt", "sgemm", "scudnn", "gemv", "gemmSN", "dot_kernel", "depthwise"});
    const bool usesCores = operands == tensor::ElementType::F32 && kernel.find("tf32") == std::string_view::npos &&
                           std::ranges::any_of(kOfCudaCores, [&](std::string_view part) {
                               return kernel.find(part) != std::string_view::npos;
                           });
    // In doubt, the faster unit gives a limit that still holds.
    return usesCores ? coreUnitOf(operands) : tensorUnitOf(operands);
}

} // namespace kdbg::profile
