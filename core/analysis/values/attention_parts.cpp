#include "core/analysis/values/attention_parts.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/ir/types.h"
#include "core/tensor/properties.h"

#include <algorithm>
#include <array>

namespace kdbg::analysis {
namespace {

using tensor::Tensor;
using Parts = std::map<std::string_view, Tensor>;

constexpr auto kRoles = std::to_array<std::string_view>({"query", "key", "value", "output", "mask"});

tensor::Shape axesOf(const Tensor& tensor, std::string_view role) {
    const std::string_view axes = propertyOf(tensor, fmt::format("{}{}", tensor::kAttentionRole, role));
    return ir::parseIntegers(fmt::format("[{}]", axes)).value_or(tensor::Shape());
}

tensor::Attention attentionOf(Parts parts, const Parts& given) {
    for (const std::string_view role : kRoles) {
        if (given.contains(role)) {
            parts[role] = given.at(role);
        } else if (!parts.contains(role)) {
            fail("no tensor is known to be the attention's {0}; name it with --{0}", role);
        }
    }
    const auto inOrder = [&](std::string_view role) { return permuted(parts[role], axesOf(parts[role], role)); };
    return {inOrder("query"),
            inOrder("key"),
            inOrder("value"),
            inOrder("output"),
            parts["mask"],
            parseNumber<double>(propertyOf(parts["query"], tensor::kAttentionScale)),
            axesOf(parts["mask"], "mask")};
}

Parts partsByName(const session::Session& session, std::span<const TensorId> ids) {
    Parts parts;
    std::vector<TensorId> others;
    for (const TensorId id : ids) {
        std::string name = session[id].name;
        std::ranges::transform(name, name.begin(), [](char letter) { return static_cast<char>(letter | 0x20); });
        const auto* role = std::ranges::find_if(kRoles, [&](std::string_view one) { return one.starts_with(name); });
        if (role == kRoles.end() || name.empty()) {
            others.insert(others.end(), isFloat(session[id].type) ? 1 : 0, id);
        } else if (!parts.emplace(*role, session[id]).second) {
            fail("several tensors are called '{}'; choose with --function, --kernel or --launch",
                 printable(session[id].name));
        }
    }
    // In a test, the expected output is a constant without a name.
    if (others.size() == 1) {
        parts.emplace("output", session[others[0]]);
    }
    return parts;
}

} // namespace

std::span<const std::string_view> attentionRoles() {
    return kRoles;
}

std::vector<tensor::Attention> findAttentions(const session::Session& session, std::span<const TensorId> ids,
                                              const Parts& given) {
    std::map<std::optional<LaunchId>, Parts> launches;
    for (const TensorId id : ids) {
        for (const std::string_view role : kRoles) {
            if (hasFlag(session[id], fmt::format("{}{}", tensor::kAttentionRole, role))) {
                launches[session[id].origin.launch][role] = session[id];
            }
        }
    }
    if (launches.empty()) {
        launches[std::nullopt] = given.size() < kRoles.size() ? partsByName(session, ids) : Parts();
    }
    std::vector<tensor::Attention> attentions;
    attentions.reserve(launches.size());
    for (auto& [launch, parts] : launches) {
        attentions.push_back(attentionOf(std::move(parts), given));
    }
    return attentions;
}

} // namespace kdbg::analysis
