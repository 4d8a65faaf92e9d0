#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace kdbg::importer::trace {

/// The members of an event, and of its `args`, that kdbg reads.
enum class Field : std::uint8_t {
    Name,
    Category,
    Pid,
    Tid,
    Id,
    // Of args.
    Device,
    Stream,
    Correlation,
    LastCorrelation,
    GraphNode,
    Marks,
    Value,
    Records,
    Sequence,
    InputDims,
    InputTypes,
    InputStrides,
    InputValues,
    // Of args, and part of a launch's setup.
    Grid,
    Block,
    Registers,
    SharedBytes,
    LocalBytes,
    Bytes,
    Binary,
    KernelDetails,
    CopyDetails,
    MemsetDetails,
    Count
};

struct Event {
    char phase = 0;
    std::optional<std::int64_t> start;
    std::optional<std::int64_t> duration;
    /// Each as the JSON spells it; empty if absent.
    std::array<std::string_view, static_cast<std::size_t>(Field::Count)> tokens;
    /// Hashes of all that says what ran, and of all that says where.
    std::uint64_t what = 0;
    std::uint64_t where = 0;
    /// A hash of an op's arguments, if it has any.
    std::uint64_t inputs = 0;

    std::string_view operator[](Field field) const { return tokens[static_cast<std::size_t>(field)]; }
};

/// Parses JSON into events. One thread at a time may use it.
class EventParser {
public:
    /// This many bytes after the text must be readable.
    static constexpr std::size_t kPadding = 64;

    EventParser();
    ~EventParser();

    /// False, unless the text is exactly one array of events. The events point into the text.
    bool parse(std::string_view array);
    /// Without flows, counters and the other phases that kdbg has no use for.
    const std::vector<Event>& events() const { return m_events; }

private:
    struct Simdjson;
    std::unique_ptr<Simdjson> m_simdjson;
    std::vector<Event> m_events;
};

} // namespace kdbg::importer::trace
