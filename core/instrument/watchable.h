#pragma once

#include "core/base/blob.h"
#include "core/ir/module.h"
#include "core/ir/source_finder.h"

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace kdbg::instrument {

/// Python files, by the paths that locations give.
using SourceFiles = std::map<std::string, BlobPtr, std::less<>>;

/// Those that the module's locations name, and that can be found.
SourceFiles findSources(const ir::Module& module, const ir::SourceFinder& finder);

/// A kernel's IR and source, which must outlive whatever is given this.
struct KernelIr {
    /// Where variables are looked for. Only an edit needs TTGIR: this can also be the TTIR, or `frontend` itself.
    const ir::Module& ttgir;
    /// Triton's `.source`, the only IR that still has block pointers. May be null.
    const ir::Module* frontend = nullptr;
    /// May be null. Without them, only the variables that the IR names are found.
    const SourceFiles* sources = nullptr;

    const ir::Module& earliest() const { return frontend ? *frontend : ttgir; }
};

/// One assignment of a Python variable.
struct Watchable {
    enum class Kind : std::uint8_t {
        Value,  ///< In registers.
        Slot,   ///< In shared memory, and read from there once it has arrived.
        Window, ///< A block pointer or a descriptor: its fields, and the tile that goes through it.
    };

    /// What follows `KERNEL:` in `--watch`: `acc`, or `acc@41` for another assignment than the last.
    std::string spec;
    std::string variable;
    std::string file;
    std::uint32_t sourceLine = 0;
    Kind kind = Kind::Value;
    /// In the TTGIR: the op that gives the final value, or a window's first load or store.
    ir::OpId op = ir::OpId::None;
    /// Such as "128x128xf32".
    std::string type;
    bool inLoop = false;
};

/// In source order.
std::vector<Watchable> watchables(const KernelIr& kernel);

/// The spec that watches what a TTGIR op gives, or for a copy what it loads. Absent if there is nothing to record.
std::optional<std::string> watchSpecOf(const ir::Module& ttgir, ir::OpId op);

/// "value", "slot" or "window".
std::string_view nameOf(Watchable::Kind kind);
/// Where the data comes from, such as "shared memory".
std::string_view wordsFor(Watchable::Kind kind);

} // namespace kdbg::instrument
