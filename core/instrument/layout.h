#pragma once

#include "core/base/ids.h"
#include "core/instrument/cell_order.h"
#include "core/tensor/tensor.h"

#include <string>
#include <vector>

namespace kdbg::instrument {

/// The ops between two clock readings.
struct Segment {
    /// As schedule::nameOf() spells an EventKind.
    std::string kind;
    /// Where they start in the TTGIR, without index arithmetic.
    std::vector<std::uint64_t> ops;
    /// Of the first, in the TTGIR.
    std::uint32_t line = 0;
    /// On trip t they serve iteration t + ahead.
    int ahead = 0;
};

/// One thing that is recorded, once for each program and row.
struct Site {
    std::string name;
    /// Where the watched op, or the probed loop, starts in the TTGIR, and its line.
    std::uint64_t op = 0;
    std::uint32_t line = 0;
    /// In a loop, which of a program's counts says how many rows it has. Otherwise it has one record, before the rows.
    std::optional<std::uint32_t> counter;
    /// Of its record, within one program's share of a row or of the fixed part.
    std::uint64_t offset = 0;

    /// A watch's record is a 64-bit word that says that it was written, one for each field, and then the data.
    std::vector<std::string> fields;
    tensor::ElementType type = tensor::ElementType::F32;
    tensor::Shape shape;
    CellOrder order;
    /// Of one copy of an unrolled statement outside any loop.
    std::optional<std::int64_t> iteration;
    std::vector<std::string> notes;
    Properties properties;

    /// A probe's record has, for each warp, a 32-bit word that says that it was written, and then the clock before the
    /// first segment and after each.
    std::vector<Segment> segments;
    std::uint32_t warps = 0;

    bool isProbe() const { return !segments.empty(); }
    std::uint64_t dataOffset() const;
    std::uint32_t wordsPerWarp() const;
    std::uint64_t bytes() const;
};

/// What an edited kernel writes: a 32-bit count of trips for each program and loop, the fixed part, and a row a trip.
struct Layout {
    /// Of the TTGIR before the edit.
    Hash document;
    std::vector<Dim3> programs;
    std::vector<Site> sites;
    std::uint32_t counters = 0;
    /// Of one program.
    std::uint64_t fixedBytes = 0;
    std::uint64_t rowBytes = 0;
    /// Later trips are counted but not kept.
    std::uint32_t rows = 0;

    std::uint64_t countBytes() const;
    std::uint64_t firstRow() const { return countBytes() + programs.size() * fixedBytes; }
    std::uint64_t rowStride() const { return programs.size() * rowBytes; }
    std::uint64_t bytes() const { return firstRow() + rows * rowStride(); }
};

std::string toJson(const Layout& layout);
/// Throws Error.
Layout layoutFromJson(std::string_view json);

std::string toJson(const std::vector<Segment>& segments);
/// Throws Error.
std::vector<Segment> segmentsFromJson(std::string_view json);

} // namespace kdbg::instrument
