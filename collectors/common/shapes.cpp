#include "collectors/common/shapes.h"

namespace kdbg::collector {
namespace {

// Past this the table starts afresh, so that ever-changing sizes cannot make it grow.
constexpr std::size_t kMostKnownShapes = 1 << 14;

} // namespace

std::uint32_t Shapes::numberOf(std::string_view name) {
    auto known = m_names.find(name);
    if (known == m_names.end()) {
        known = m_names.emplace(name, static_cast<std::uint32_t>(m_names.size())).first;
        m_spool.append(spool::RecordType::Name, spool::FieldWriter().add("name", name));
    }
    return known->second;
}

std::uint32_t Shapes::numberOf(const spool::Shape& shape) {
    if (m_shapes.size() >= kMostKnownShapes) {
        m_shapes.clear();
    }
    const auto [known, isNew] = m_shapes.try_emplace(shape, m_shapeCount);
    if (isNew) {
        ++m_shapeCount;
        m_spool.append(spool::RecordType::Shape, {spool::bytesOf(shape)});
    }
    return known->second;
}

} // namespace kdbg::collector
