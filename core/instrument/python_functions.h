#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

// As much of Python's syntax as it takes to tell which variable a position in a kernel's source belongs to.
namespace kdbg::instrument {

/// Lines count from 1, and columns count bytes from 0.
struct PythonPoint {
    std::uint32_t line = 0;
    std::uint32_t column = 0;

    auto operator<=>(const PythonPoint&) const = default;
};

struct PythonSpan {
    PythonPoint begin;
    PythonPoint end;

    bool contains(PythonPoint point) const { return begin <= point && point < end; }
};

struct PythonCall {
    PythonSpan span;
    /// `load` and `tl` for `tl.load(...)`.
    std::string callee;
    std::string receiver;
    /// Each one's keyword, and its value if that is a bare name. Either may be empty.
    std::vector<std::pair<std::string, std::string>> arguments;
};

/// One variable that a statement assigns: `a, b = x + 1, y` has two.
struct PythonAssignment {
    std::string name;
    PythonSpan statement;
    /// The code that computes it.
    PythonSpan value;
    /// Its place among the variables into which that value is unpacked, and their number.
    std::size_t element = 0;
    std::size_t elements = 1;
    /// The same for the statements of one block, and for no others.
    std::uint32_t block = 0;
    /// The `y` of `x = y`.
    std::string alias;
    /// If the value is one call; otherwise its callee is empty.
    PythonCall call;
    /// It holds a tuple or a list, written out.
    bool isSequence = false;
    /// As in `a + b + c`.
    bool repeatsOperator = false;
};

struct PythonFunction {
    std::string name;
    /// From its `def`.
    PythonSpan span;
    std::vector<std::string> parameters;
    /// Both in source order.
    std::vector<PythonAssignment> assignments;
    std::vector<PythonCall> calls;
};

/// In the order of their `def`s. Text that is not Python gives fewer, and never an error.
std::vector<PythonFunction> readPythonFunctions(std::string_view text);

/// A line as Python reads it, which goes on inside brackets and after a backslash.
struct PythonLine {
    PythonSpan span;
    /// On one line, without comments.
    std::string text;
};

std::vector<PythonLine> readPythonLines(std::string_view text);

} // namespace kdbg::instrument
