#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kdbg::ir {

/// The code from `address` up to the next row's came from this line. Line 0 means from none.
struct LineRow {
    std::uint64_t address = 0;
    /// A position in Cubin::files.
    std::uint32_t file = 0;
    std::uint32_t line = 0;
    /// 0 where the table gives none.
    std::uint32_t column = 0;
};

struct CubinFunction {
    /// As the linker knows it.
    std::string name;
    std::uint64_t size = 0;
    std::optional<std::uint32_t> registers;
    std::optional<std::uint32_t> stackBytes;
    std::uint64_t sharedBytes = 0;
    /// By address, which counts from the function's start.
    std::vector<LineRow> sourceLines;
    /// The same for lines of Cubin::ptx.
    std::vector<LineRow> ptxLines;
};

/// What a GPU's ELF binary says about itself.
struct Cubin {
    std::vector<CubinFunction> functions;
    std::vector<std::string> files;
    /// The PTX that it was made from, without comments and debug directives, but with their lines. May be empty.
    std::string ptx;
    /// Parts that could not be read.
    std::vector<std::string> problems;

    /// By its linker's or its demangled name. A binary's only function goes by any name.
    const CubinFunction* find(std::string_view name) const;
};

/// An ELF file for NVIDIA's, AMD's or Intel's GPUs.
bool looksLikeCubin(std::string_view data);
/// Intel's, which its driver compiles SPIR-V to.
bool looksLikeZebin(std::string_view data);
/// The line tables take most of the time.
enum class CubinLines { Read, Skip };
/// Throws Error, with no file name, if it is not sound ELF.
Cubin readCubin(std::string_view data, CubinLines lines = CubinLines::Read);
/// Null if the address comes before the first row, or its row names no line.
const LineRow* rowAt(const std::vector<LineRow>& rows, std::uint64_t address);

} // namespace kdbg::ir
