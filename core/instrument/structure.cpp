#include "core/instrument/structure.h"

#include "core/triton/flow.h"

#include <algorithm>

namespace kdbg::instrument {

using ir::BlockId;
using ir::OpId;
using ir::ValueId;

bool targetsNvidia(const ir::Module& module) {
    const OpId owner = module[triton::kernelFunction(module)].parent;
    return owner != OpId::None && module.attribute(owner, "ttg.target").value_or("").starts_with("\"cuda");
}

std::uint32_t startOf(const ir::Module& module, BlockId block) {
    return module[block].begin == module[block].end ? endOf(module, block) : module[module[block].begin].text.begin;
}

std::uint32_t endOf(const ir::Module& module, BlockId block) {
    const OpId last = triton::terminatorOf(module, block);
    return last == OpId::None ? module[module[block].region].text.end - 1 : module[last].text.begin;
}

ir::Type typeOrNothing(const ir::Module& module, ValueId value) {
    return ir::typeOf(module, value).value_or(ir::Type{});
}

bool isAddress(const ir::Type& type) {
    return type.kind == ir::Type::Kind::Pointer || type.kind == ir::Type::Kind::TensorDescriptor ||
           type.element.starts_with("!tt.ptr");
}

bool isWindow(const ir::Type& type) {
    return type.kind == ir::Type::Kind::TensorDescriptor ||
           (type.kind == ir::Type::Kind::Pointer && !type.shape.empty());
}

bool isSamePlace(const ir::Frame& first, const ir::Frame& second) {
    return first.line == second.line && first.column == second.column && first.file == second.file;
}

bool isSamePlace(const std::vector<ir::Frame>& first, const std::vector<ir::Frame>& second) {
    return !first.empty() && std::ranges::equal(first, second, [](const ir::Frame& one, const ir::Frame& other) {
        return isSamePlace(one, other);
    });
}

} // namespace kdbg::instrument
