#include "core/import/trace/launch_facts.h"

#include "core/base/ascii.h"
#include "core/base/text.h"
#include "core/import/trace/json_text.h"
#include "core/timeline/marks.h"

#include <algorithm>
#include <utility>

namespace kdbg::importer::trace {
namespace {

using timeline::LaunchKind;

/// Absent unless the token is a whole number that fits.
template <typename Number>
std::optional<Number> numberIn(std::string_view token) {
    const std::optional<std::int64_t> number = integerOf(token);
    return number && std::in_range<Number>(*number) ? std::optional(static_cast<Number>(*number)) : std::nullopt;
}

/// Of `[4, 1, 1]`, `"4,1,1"`, `"4x2"`, `{"x": 4}` and the like. Absent if any size is not a count.
std::optional<Dim3> dim3In(std::string_view text) {
    constexpr std::string_view kSeparators = "[](){}<>,;:=\"\\ \n\r\txyz";
    Dim3 sizes{1, 1, 1};
    std::size_t axis = 0;
    for (std::size_t at = 0; (at = text.find_first_not_of(kSeparators, at)) != kNowhere; ++axis) {
        const std::string_view token = text.substr(at, text.find_first_of(kSeparators, at) - at);
        const auto size = numberIn<std::uint32_t>(token);
        if (!size || axis == sizes.size()) {
            return std::nullopt;
        }
        sizes[axis] = *size;
        at += token.size();
    }
    return axis > 0 ? std::optional(sizes) : std::nullopt;
}

/// Of XLA's "regs:32 static_shared:0 grid:8,1,1".
std::string_view detail(std::string_view details, std::string_view key) {
    const std::size_t at = details.find(key);
    details = at == kNowhere ? std::string_view() : details.substr(at + key.size());
    return details.substr(0, details.find_first_of(" \""));
}

/// In the words of kdbg's own collector, from "Memcpy HtoD (Pinned -> Device)" or "MemcpyH2D".
std::string directionIn(std::string_view name) {
    using Spelling = std::array<std::string_view, 3>;
    for (const auto& [kineto, xla, direction] : {Spelling{"HtoD", "H2D", "host to device"},
                                                 {"DtoH", "D2H", "device to host"},
                                                 {"DtoD", "D2D", "device to device"},
                                                 {"HtoH", "H2H", "host to host"},
                                                 {"PtoP", "P2P", "peer to peer"}}) {
        if (name.find(kineto) != kNowhere || name.find(xla) != kNowhere) {
            return std::string(direction);
        }
    }
    return std::string(trim(name.substr(name.starts_with("Memcpy") ? 6 : 0)));
}

} // namespace

std::optional<LaunchKind> kindByCategory(const Event& event) {
    const std::string category = lowerCased(textOf(event[Field::Category]));
    if (category == "kernel" || category == "gpu_kernel") {
        return LaunchKind::Kernel;
    }
    if (category == "gpu_memcpy" || category == "memcpy") {
        return LaunchKind::Copy;
    }
    return category == "gpu_memset" || category == "memset" ? std::optional(LaunchKind::Memset) : std::nullopt;
}

std::optional<LaunchKind> kindByDetails(const Event& event) {
    if (!event[Field::KernelDetails].empty()) {
        return LaunchKind::Kernel;
    }
    if (!event[Field::CopyDetails].empty()) {
        return LaunchKind::Copy;
    }
    return event[Field::MemsetDetails].empty() ? std::nullopt : std::optional(LaunchKind::Memset);
}

timeline::Setup setupOf(const Event& event, LaunchKind kind) {
    const auto either = [&](Field own, Field details, std::string_view key) {
        return event[own].empty() ? detail(event[details], key) : event[own];
    };
    timeline::Setup setup{.kind = kind};
    if (kind == LaunchKind::Kernel) {
        setup.grid = dim3In(either(Field::Grid, Field::KernelDetails, "grid:"));
        setup.block = dim3In(either(Field::Block, Field::KernelDetails, "block:"));
        setup.registers = numberIn<std::uint32_t>(either(Field::Registers, Field::KernelDetails, "regs:"));
        setup.sharedBytes = numberIn<std::uint32_t>(either(Field::SharedBytes, Field::KernelDetails, "static_shared:"));
        if (setup.sharedBytes) {
            *setup.sharedBytes +=
                numberIn<std::uint32_t>(detail(event[Field::KernelDetails], "dynamic_shared:")).value_or(0);
        }
        setup.localBytes = numberIn<std::uint32_t>(event[Field::LocalBytes]);
    } else if (kind == LaunchKind::Copy) {
        setup.bytes = numberIn<std::uint64_t>(either(Field::Bytes, Field::CopyDetails, "size:"));
        setup.direction = directionIn(textOf(event[Field::Name]));
    } else {
        setup.bytes = numberIn<std::uint64_t>(either(Field::Bytes, Field::MemsetDetails, "num_bytes:"));
    }
    return setup;
}

std::optional<std::uint64_t> streamOf(const Event& event, std::string_view threadName) {
    const std::string name = lowerCased(std::string(threadName));
    const std::size_t word = name.find("stream");
    if (const auto own = numberIn<std::uint64_t>(event[Field::Stream]); own || word == kNowhere) {
        return own;
    }
    constexpr std::string_view kDigits = "0123456789";
    const std::string_view rest =
        std::string_view(name).substr(std::min(name.find_first_of(kDigits, word), name.size()));
    return parseNumber<std::uint64_t>(rest.substr(0, rest.find_first_not_of(kDigits)));
}

std::uint32_t marksOf(const Event& event) {
    std::uint32_t marks = 0;
    if (const std::string_view names = event[Field::Marks]; !names.empty()) {
        for (const timeline::MarkWords& words : timeline::kMarks) {
            marks |= names.find(words.name) == kNowhere ? 0U : words.mark;
        }
    }
    return marks;
}

} // namespace kdbg::importer::trace
