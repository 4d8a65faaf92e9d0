#include "core/base/text.h"
#include "core/ir/module.h"
#include "core/ir/types.h"

#include <algorithm>
#include <ranges>

namespace kdbg::ir {
namespace {

/// Aliases can share a subtree so often that the tree is far larger than its text.
constexpr std::size_t kMostNodesVisited = 8192;
constexpr std::size_t kMostBytesVisited = 1 << 20;
constexpr std::size_t kMostHops = 256;
constexpr std::string_view kHopSeparator = " -> ";

struct EmitterChain {
    std::string name;
    /// Outermost first.
    std::vector<Frame> hops;
};

/// "name -> a.cc:1 -> b.cc:2". A name that only looks like that in part keeps the rest.
EmitterChain splitChain(std::string text) {
    EmitterChain chain;
    for (auto at = text.rfind(kHopSeparator); at != std::string::npos; at = text.rfind(kHopSeparator)) {
        const std::string_view hop = std::string_view(text).substr(at + kHopSeparator.size());
        const std::size_t colon = hop.rfind(':');
        const auto line =
            colon == std::string_view::npos ? std::nullopt : parseNumber<std::uint32_t>(hop.substr(colon + 1));
        if (!line || chain.hops.size() == kMostHops) {
            break;
        }
        chain.hops.push_back({std::string(hop.substr(0, colon)), *line, std::nullopt, {}, true});
        text.resize(at);
    }
    std::ranges::reverse(chain.hops);
    chain.name = std::move(text);
    return chain;
}

/// Callees before callers, and a name before what it names.
template <typename Visit>
void walk(const Module& module, LocationId root, Visit visit) {
    std::vector<LocationId> stack;
    if (root != LocationId::None) {
        stack.push_back(root);
    }
    std::size_t bytes = 0;
    for (std::size_t visited = 0; !stack.empty() && visited < kMostNodesVisited && bytes < kMostBytesVisited;
         ++visited) {
        const LocationId id = stack.back();
        stack.pop_back();
        visit(module[id]);
        bytes += module[id].kind == Location::Kind::Fused ? 0 : module[id].text.size();
        const auto children = module.children(id);
        stack.insert(stack.end(), children.rbegin(), children.rend());
        // What lies deeper in the stack would never be reached.
        if (stack.size() > 2 * kMostNodesVisited) {
            stack.erase(stack.begin(), stack.end() - kMostNodesVisited);
        }
    }
}

} // namespace

std::vector<Frame> Module::frames(LocationId location) const {
    std::vector<Frame> frames;
    std::string name;
    walk(*this, location, [&](const Location& node) {
        if (node.kind == Location::Kind::Name) {
            EmitterChain chain = splitChain(unescape(text(node.text)));
            for (Frame& hop : std::views::reverse(chain.hops)) {
                hop.name = chain.name;
                frames.push_back(std::move(hop));
            }
            name = node.children.count > 0 ? std::move(chain.name) : std::string();
        } else if (node.kind == Location::Kind::File) {
            frames.push_back({unescape(text(node.text)), node.line,
                              node.hasColumn ? std::optional(node.column) : std::nullopt, std::exchange(name, {}),
                              false});
        } else if (node.kind == Location::Kind::Unknown) {
            name.clear();
        }
    });
    return frames;
}

std::vector<std::string> Module::locationNames(LocationId location) const {
    std::vector<std::string> names;
    walk(*this, location, [&](const Location& node) {
        std::string name = node.kind == Location::Kind::Name ? splitChain(unescape(text(node.text))).name : "";
        if (!name.empty() && std::ranges::find(names, name) == names.end()) {
            names.push_back(std::move(name));
        }
    });
    return names;
}

} // namespace kdbg::ir
