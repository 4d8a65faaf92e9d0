#pragma once

#include <cstdint>
#include <tuple>

namespace kdbg::schedule {

/// Part of a buffer: a range along its slots, and a box within each slot.
struct View {
    enum class State : std::uint8_t { Absent, Valid, OutOfRange, Unfollowed, Elsewhere };

    /// The box is in fractions of this, so that it outlives a change of element type.
    static constexpr std::uint16_t kWhole = 1U << 15U;

    /// In elements of the buffer as it was allocated.
    std::uint32_t begin = 0;
    std::uint32_t end = 0;
    std::uint16_t top = 0;
    std::uint16_t bottom = kWhole;
    std::uint16_t left = 0;
    std::uint16_t right = kWhole;
    std::uint16_t buffer = 0;
    /// The block of the cluster whose memory it is in.
    std::uint8_t block = 0;
    State state = State::Absent;
    bool transposed : 1 = false;
    bool reshaped : 1 = false;
    /// The box was cut after a reshape, so it compares only with others that were.
    bool inexact : 1 = false;

    /// Where it starts, which tells one barrier from another.
    using Place = std::tuple<std::uint8_t, std::uint16_t, std::uint32_t>;
    Place place() const { return {block, buffer, begin}; }

    bool isWholeBox() const { return top == 0 && left == 0 && bottom == kWhole && right == kWhole; }

    bool overlaps(const View& other) const {
        return begin < other.end && other.begin < end &&
               (inexact != other.inexact ||
                (top < other.bottom && other.top < bottom && left < other.right && other.left < right));
    }

    bool covers(const View& other) const {
        return begin <= other.begin && other.end <= end &&
               (isWholeBox() || (inexact == other.inexact && top <= other.top && other.bottom <= bottom &&
                                 left <= other.left && other.right <= right));
    }
};

/// How far an integer rests on values that the run made up.
enum class Guess : std::uint8_t {
    None,
    Argument, ///< It grows with an input, and nothing has brought it into a fixed range since.
    Data,     ///< It comes from memory, or from an op that is not followed.
};

/// What a run knows of an SSA value.
struct Value {
    /// An integer or an address; of a tensor, the first element. A token holds a place in its queue.
    std::int64_t number = 1;
    View view;
    /// The task of the async dot that gives it, or 0.
    std::uint32_t pending = 0;
    /// 1 + the position of a suspect read that it derives from, or 0. That read is a hazard once this is stored.
    std::uint32_t poison = 0;
    /// The event that made it, in a recorded run.
    std::uint32_t source = 0;
    /// Its elements may differ, so `number` does not speak for them all.
    bool mixed = true;
    Guess guess = Guess::None;

    bool mayBeTrue() const { return mixed || number != 0; }
};

} // namespace kdbg::schedule
