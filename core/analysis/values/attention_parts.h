#pragma once

#include "core/session/session.h"
#include "core/tensor/attention.h"

namespace kdbg::analysis {

/// "query", "key", "value", "output" and "mask".
std::span<const std::string_view> attentionRoles();

/// The attentions among these tensors: each traced launch of one, or else the one that the tensors' names spell out.
/// `given` has tensors by role, which take the place of any others. Throws Error, saying which is not found.
std::vector<tensor::Attention> findAttentions(const session::Session& session, std::span<const TensorId> ids,
                                              const std::map<std::string_view, tensor::Tensor>& given);

} // namespace kdbg::analysis
