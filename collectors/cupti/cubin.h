#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace kdbg::cupti {

enum class Printing : std::uint8_t {
    Never,
    /// Only before a failed assertion or a trap.
    OnFailure,
    /// It calls printf, perhaps only in a case that never comes.
    Possibly,
    /// It has one of Triton's prints, which nobody writes but to see them.
    Deliberately,
};

struct CubinKernel {
    std::string_view symbol;
    Printing printing = Printing::Never;
};

struct CubinContents {
    std::vector<CubinKernel> kernels;
    bool hasLineTable = false;
    /// It prints, and is linked with a library such as NCCL or NVSHMEM.
    bool isCollective = false;
};

/// Finds nothing in what is not a sound 64-bit ELF file.
CubinContents readCubin(std::string_view image);

} // namespace kdbg::cupti
