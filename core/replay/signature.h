#pragma once

#include "core/replay/job.h"

namespace kdbg::replay {

/// What a kernel's code says about how to launch it.
struct Signature {
    std::string entry;
    /// Absent for a cubin that does not hold its PTX.
    std::optional<std::vector<Parameter>> parameters;
    /// "cuda:90", "hip:gfx942"; may be empty.
    std::string target;
    /// As PTX spells it: "sm_90a".
    std::string ptxTarget;
    /// Of TTGIR: without the warps that specialisation adds.
    std::optional<std::int64_t> warps;
    /// Of PTX that bounds it.
    std::optional<Dim3> block;
    bool usesDynamicShared = false;
    bool usesMbarriers = false;
    /// It makes addresses from data, which a replay's memory does not keep valid.
    bool loadsPointers = false;
};

/// `entry` chooses among several kernels, and may be empty. Throws Error, with no file name, if none is found.
Signature readSignature(ir::Stage stage, const Bytes& code, std::string_view entry = {});

/// Unpacks and cleans a file's bytes, and tells their kind by content. Throws Error, with no file name, unless they are
/// Triton IR, PTX or a cubin. Triton's first IR is also known by a name that ends in `.source`.
Variant variantOf(std::string name, const Bytes& raw);

} // namespace kdbg::replay
