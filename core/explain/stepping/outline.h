#pragma once

#include "core/explain/trace/program_trace.h"

// A program's run as a debugger shows it: the places where it can stop, and what each name holds there.
namespace kdbg::explain::stepping {

/// A position in Outline::stops.
using StopId = std::size_t;

/// An op under one chain of calls.
struct Site {
    ir::OpId op = ir::OpId::None;
    /// Innermost first, as they are once every call has been inlined.
    std::vector<ir::Frame> frames;
};

/// The moment after an op has run, or after a statement that needs no op, such as `x = y`.
struct Stop {
    static constexpr std::uint32_t kNoSite = UINT32_MAX;

    /// The op's events. With no op, `first` is None and `last` is the event before.
    EventId first = EventId::None;
    EventId last = EventId::None;
    /// Positions in the Outline's lists.
    std::uint32_t site = kNoSite;
    std::uint32_t call = 0;
    /// Where the statement starts.
    std::uint32_t line = 0;
    /// The innermost loop around it, and that loop's iteration. None, Kernel and -1 outside loops.
    ir::OpId loop = ir::OpId::None;
    ScopeId trip = ScopeId::Kernel;
    std::int32_t iteration = -1;
    /// Stepping by line stops here.
    bool endsLine = false;
};

/// A variable of one call.
struct Name {
    struct Binding {
        StopId from = 0;
        /// None if kdbg cannot tell what it holds from there on.
        EventId event = EventId::None;
    };

    std::string text;
    bool isParameter = false;
    std::vector<Binding> bindings;

    /// Null if it holds nothing that is known.
    const Binding* at(StopId stop) const;
};

/// One run of the kernel, or of one of the user's functions that it calls.
struct FunctionCall {
    /// Empty if the IR has no locations. Lines are then those of the IR.
    std::string file;
    std::string function;
    /// Of its definition; the whole file if that is not known.
    std::uint32_t firstLine = 0;
    std::uint32_t lastLine = UINT32_MAX;
    std::optional<std::uint32_t> caller;
    std::uint32_t lineInCaller = 0;
    /// In the order of their first assignments.
    std::vector<Name> names;
};

struct Outline {
    std::vector<Site> sites;
    /// Never empty.
    std::vector<Stop> stops;
    std::vector<FunctionCall> calls;

    SourcePlace placeOf(StopId stop) const { return {calls[stops[stop].call].file, stops[stop].line}; }
};

/// Throws Error if the program does nothing at all.
Outline outlineOf(const session::Session& session, const ProgramTrace& trace, const Progress& progress = {});

/// Those that lie in the user's own files.
std::vector<ir::Frame> userFramesOf(std::vector<ir::Frame> frames);

} // namespace kdbg::explain::stepping
