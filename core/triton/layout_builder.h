#pragma once

#include "core/triton/layout.h"

// What the readers of encodings share. Others need only layout.h.
namespace kdbg::triton {

/// The parameters of an encoding, such as `#ttg.blocked<{sizePerThread = [1, 8], order = [1, 0]}>`.
class Encoding {
public:
    using Rows = std::vector<tensor::Shape>;

    Encoding(const ir::Module& module, std::string_view spelled, std::uint32_t offset);

    /// Without its dialect: `blocked`.
    std::string_view kind() const;
    bool has(std::string_view name) const { return !text(name).empty(); }
    bool flag(std::string_view name) const { return text(name) == "true"; }
    std::optional<std::int64_t> number(std::string_view name) const;
    /// Empty if it is absent or anything else.
    tensor::Shape list(std::string_view name) const;
    /// `[[0, 1], [1, 0]]`; none if it is absent. A row that cannot be read is empty.
    Rows rows(std::string_view name) const;
    /// An encoding, or a group in braces.
    Encoding inner(std::string_view name) const { return {*m_module, text(name), m_offset}; }

private:
    std::string_view text(std::string_view name) const;

    const ir::Module* m_module;
    std::string_view m_text;
    std::uint32_t m_offset;
};

/// Covers a tile from its first cell outward. A size that is no power of two, or a list of the wrong length, spoils the
/// builder, so that readers need not check each.
class LayoutBuilder {
public:
    using Level = Layout::Level;
    using Axes = std::vector<std::size_t>;

    /// The shape must pass isLayoutShape().
    explicit LayoutBuilder(const tensor::Shape& shape);

    std::size_t rank() const { return m_shape.size(); }
    /// Of one block's share of the tile.
    std::int64_t size(std::size_t axis) const { return m_share[axis]; }
    /// The numbers as an order of all axes.
    Axes order(const tensor::Shape& numbers);
    Axes lastToFirst() const;
    /// The list, if it has one number for each axis.
    tensor::Shape eachAxis(const tensor::Shape& numbers);
    void require(bool condition) { m_isSound = m_isSound && condition; }

    /// Comes first, and divides the tile among the blocks of a cluster. Each of them holds all of the axis `whole`.
    void splitAmongBlocks(const Encoding& encoding, std::optional<std::size_t> whole = {});
    /// Repeats what is covered `count` times along the axis. Repeats beyond the tile's edge are copies.
    void repeat(Level level, std::size_t axis, std::int64_t count);
    void repeat(Level level, const Axes& axes, const tensor::Shape& counts);
    void copy(Level level, std::int64_t count);
    /// Repeats until that many cells along the axis are covered, or all.
    void reach(Level level, std::size_t axis, std::int64_t cells);
    void fill(Level level, const Axes& axes);
    /// Adds a step for each row, which gives its distance along each axis in units of `unit`.
    void addSteps(Level level, const Encoding::Rows& rows, const tensor::Shape& unit);
    /// Makes the last offset bit also move `cells` along the axis.
    void swizzle(std::size_t axis, std::int64_t cells);

    /// Absent if the builder is spoiled.
    std::optional<Layout::Steps> finish() const { return m_isSound ? std::optional(m_steps) : std::nullopt; }

private:
    void add(Level level, Layout::Cell step);
    int bitsOf(std::int64_t count);
    Layout::Cell stepAlong(std::size_t axis, std::int64_t distance) const;

    tensor::Shape m_shape;
    tensor::Shape m_share;
    tensor::Shape m_covered;
    Layout::Steps m_steps;
    bool m_isSound = true;
};

/// Each adds the steps of an encoding in registers, or in shared memory, and spoils the builder for any other.
void addDistributed(LayoutBuilder& builder, const Encoding& encoding);
void addShared(LayoutBuilder& builder, const Encoding& encoding);

} // namespace kdbg::triton
