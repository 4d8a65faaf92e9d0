#pragma once

#include "core/profile/kernel/work.h"
#include "core/session/host_work.h"

#include <span>

namespace kdbg::profile {

using Sizes = std::vector<std::int64_t>;

double productOf(std::span<const std::int64_t> sizes);
/// Whatever a damaged shape makes of it, the result is in range.
std::uint64_t toBytes(double bytes);

/// A tensor argument of which the type and shape are known.
struct OpTensor {
    tensor::ElementType type{};
    Sizes shape;
    /// Fewer than the shape has, where the tensor is expanded.
    double distinctElements = 0;

    double elements() const { return productOf(shape); }
    double elementBytes() const;
    double bytes() const { return distinctElements * elementBytes(); }
};

// These are absent where the argument is of another kind, or was not recorded.
std::optional<OpTensor> tensorOf(const session::Operand& operand);
std::optional<OpTensor> tensorAt(const session::HostOp& op, std::size_t position);
/// True and False are 1 and 0.
std::optional<std::int64_t> integerAt(const session::HostOp& op, std::size_t position);
std::optional<Sizes> integersAt(const session::HostOp& op, std::size_t position);

// The families of ops. `name` is without "aten::". Each gives nothing for an op of another family.
std::optional<Work> workOfProduct(std::string_view name, const session::HostOp& op, std::string_view kernel);
std::optional<Work> workOfElementwise(std::string_view name, const session::HostOp& op);

} // namespace kdbg::profile
