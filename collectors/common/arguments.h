#pragma once

#include "collectors/common/recorder.h"

#include <functional>
#include <map>
#include <optional>

namespace kdbg::collector {

struct Argument {
    std::string name;
    /// Among the compiled function's parameters.
    std::optional<std::uint64_t> position;
    /// An element type, as MLIR spells it.
    std::string type;
    /// Absent for a scalar, which has `value` instead.
    std::optional<std::uint64_t> address;
    std::string value;
    std::vector<std::int64_t> shape;
    /// In elements.
    std::vector<std::int64_t> strides;
    /// From the address to the end of the last element.
    std::uint64_t bytes = 0;
    /// What a tensor descriptor reads outside its tensor, if not zeros.
    std::string padding;
    /// A tensor descriptor's other fields that are set, as a JSON object.
    std::string descriptor;
    /// Nobody said what the bytes are.
    bool isRaw = false;
};

/// An allocation may be a framework's whole pool, of which the kernel sees only the start.
constexpr std::uint64_t kLargestRawBuffer = 64 << 20;

/// The bytes from an address to the end of the driver's allocation, or 0 if the address is in none.
using BytesFrom = std::function<std::uint64_t(std::uint64_t address)>;

/// The `argument` fields of a description from the Python hook.
std::vector<Argument> describedArguments(const spool::Fields& description, const BytesFrom& bytesFrom);

/// Adds what a parameter's bytes alone tell: whatever in them points into an allocation, or else a small value.
void addRawParameter(std::size_t position, std::string_view bytes, const BytesFrom& bytesFrom,
                     std::vector<Argument>& arguments);

/// The arguments of one launch, stored together or not at all.
class TensorBatch {
public:
    explicit TensorBatch(std::uint32_t correlation) : m_correlation(correlation) {}

    /// `source` is "before" or "after". The caller may add properties to what is returned.
    spool::FieldWriter& add(const Argument& argument, std::string_view source, std::string content);
    /// False, with nothing stored, if the budget is too small for the content that is new.
    bool store(Recorder& recorder) const;

private:
    std::uint32_t m_correlation;
    std::vector<spool::FieldWriter> m_tensors;
    std::map<spool::Digest, std::string> m_contents;
};

} // namespace kdbg::collector
