#pragma once

#include "collectors/spool/writer.h"

#include <unordered_map>

namespace kdbg::collector {

/// Numbers a spool's names and shapes, and writes each when it first comes. For one thread at a time.
class Shapes {
public:
    explicit Shapes(spool::Writer& writer) : m_spool(writer) {}

    /// For Shape::name.
    std::uint32_t numberOf(std::string_view name);
    /// For Activity::shape.
    std::uint32_t numberOf(const spool::Shape& shape);

private:
    struct ShapeHash {
        std::size_t operator()(const spool::Shape& shape) const {
            return std::hash<std::string_view>()(spool::bytesOf(shape));
        }
    };
    struct NameHash : std::hash<std::string_view> {
        using is_transparent = void;
    };

    spool::Writer& m_spool;
    std::unordered_map<std::string, std::uint32_t, NameHash, std::equal_to<>> m_names;
    std::unordered_map<spool::Shape, std::uint32_t, ShapeHash> m_shapes;
    std::uint32_t m_shapeCount = 0;
};

} // namespace kdbg::collector
