#include "core/ir/demangle.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/Demangle/Utility.h>

#include <cstdlib>

namespace kdbg::ir {
namespace {

/// LLVM's demangler recurses once for each character, at worst.
constexpr std::size_t kLongestSymbol = 8 << 10;

/// A symbol may refer back to its own parts, and so double its name with every few characters.
class BoundedOutput final : public llvm::itanium_demangle::OutputBuffer {
public:
    BoundedOutput() = default;
    BoundedOutput(const BoundedOutput&) = delete;
    BoundedOutput& operator=(const BoundedOutput&) = delete;
    ~BoundedOutput() override { std::free(getBuffer()); }

    bool isSpent() const { return m_parts > kMostParts || getCurrentPosition() > kLongestName; }

    void printLeft(const llvm::itanium_demangle::Node& node) override {
        ++m_parts;
        if (!isSpent()) {
            OutputBuffer::printLeft(node);
        }
    }

    void printRight(const llvm::itanium_demangle::Node& node) override {
        if (!isSpent()) {
            OutputBuffer::printRight(node);
        }
    }

private:
    static constexpr std::size_t kMostParts = 1 << 18;
    static constexpr std::size_t kLongestName = 1 << 18;

    std::size_t m_parts = 0;
};

} // namespace

std::string demangle(std::string_view symbol) {
    // The demangler keeps views into it.
    const std::string mangled(symbol);
    llvm::ItaniumPartialDemangler demangler;
    if (symbol.starts_with("_Z") && symbol.size() <= kLongestSymbol && !demangler.partialDemangle(mangled.c_str())) {
        BoundedOutput output;
        const char* name = demangler.finishDemangle(&output);
        if (!output.isSpent()) {
            return name;
        }
    }
    return std::string(symbol);
}

} // namespace kdbg::ir
