#pragma once

#include "core/check/run/byte_set.h"
#include "core/session/calls.h"

namespace kdbg::check {

/// Which addresses are the elements of an argument.
class TensorView {
public:
    /// The argument must have a shape, and must outlive this.
    explicit TensorView(const session::Argument& argument);

    const session::Argument& argument() const { return *m_argument; }
    std::uint64_t width() const { return m_width; }
    /// From its first element to the end of its last, but no further than its storage.
    const ByteRange& span() const { return m_span; }
    /// The same as span() where the storage is unknown.
    ByteRange storage() const;
    /// Whether every address of span() is in an element.
    bool isDense() const { return m_outer.empty(); }

    /// The bytes of elements that follow the address without a gap; 0 if it is in no element.
    std::uint64_t roomAt(std::uint64_t address) const;
    bool holds(const ByteRange& range) const { return roomAt(range.begin) >= range.end - range.begin; }
    /// Its elements that are not in the set. Absent if it has too many separate rows to list.
    std::optional<ByteSet> without(const ByteSet& set) const;

    /// In elements from its first, rounded down.
    std::int64_t offsetOf(std::uint64_t address) const;
    /// "out[3, 17]", or "element 7,200 of 'out'" for an address that has no index.
    std::string cellText(std::uint64_t address) const;
    /// "'out' (f16[100, 72])".
    std::string text() const;

private:
    /// In bytes.
    struct Axis {
        std::uint64_t size = 0;
        std::uint64_t stride = 0;
    };

    const session::Argument* m_argument;
    std::uint64_t m_width;
    ByteRange m_span;
    /// The elements lie in rows of this many bytes, which these axes repeat, the widest stride first.
    std::uint64_t m_rowBytes;
    std::vector<Axis> m_outer;
};

/// "-1,024".
std::string signedCount(std::int64_t number);

} // namespace kdbg::check
