#include "app/cli/kernel_profile_output.h"

#include "app/cli/findings_output.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/ir/origins.h"
#include "core/profile/kernel/summary.h"

#include <cmath>

namespace kdbg::cli {
namespace {

Json bytesOrNull(std::uint32_t bytes) {
    return bytes == 0 ? Json() : Json(bytes);
}

/// A whole number, so that it prints with all its digits.
Json flopsJson(double flops) {
    return flops < 0x1p63 ? Json(std::llround(flops)) : Json(flops);
}

Json globalAccessesJson(const profile::KernelProfile& profile) {
    Json list = Json::array();
    for (const profile::GlobalAccess& access : profile.accesses) {
        list.push_back({{"kind", nameOf(access.kind)},
                        {"source", sourceJson(access.source)},
                        {"tensor", textOrNull(access.tensor)},
                        {"path", nameOf(access.path)},
                        {"vector_bytes", bytesOrNull(access.vectorBytes)},
                        {"requests", orNull(access.requests)},
                        {"sectors", orNull(access.sectors)},
                        {"ideal_sectors", orNull(access.idealSectors)},
                        {"estimate", access.isEstimate}});
    }
    return list;
}

Json sharedAccessesJson(const profile::KernelProfile& profile) {
    Json list = Json::array();
    for (const profile::SharedAccess& access : profile.sharedAccesses) {
        list.push_back({{"kind", access.isStore ? "store" : "load"},
                        {"source", sourceJson(access.source)},
                        {"vector_bytes", bytesOrNull(access.vectorBytes)},
                        {"conflict_ways", orNull(access.conflictWays)},
                        {"wavefronts", orNull(access.wavefronts)},
                        {"ideal_wavefronts", orNull(access.idealWavefronts)}});
    }
    return list;
}

Json flopsByUnitJson(const profile::Work& work) {
    Json units = Json::object();
    for (std::size_t unit = 0; unit < profile::kUnitCount; ++unit) {
        if (work.flopsByUnit[unit] > 0) {
            units[nameOf(static_cast<profile::Unit>(unit))] = flopsJson(work.flopsByUnit[unit]);
        }
    }
    return units;
}

std::string accessPlace(const std::optional<SourcePlace>& source) {
    return source ? fmt::format("{}:{}", ir::baseName(source->file), source->line) : "unknown";
}

std::string accessCount(std::optional<std::uint64_t> count, bool isEstimate = false) {
    return count ? (isEstimate ? "~" : "") + formatCount(*count) : "unknown";
}

std::string accessWidth(std::uint32_t bytes) {
    return bytes == 0 ? "-" : formatBytes(bytes);
}

void printAccessTables(const profile::KernelProfile& profile) {
    constexpr Table::Align kRight = Table::Align::Right;
    if (!profile.accesses.empty()) {
        Table table({{"Line"},
                     {"Global memory"},
                     {"Vector", kRight},
                     {"Requests", kRight},
                     {"Sectors", kRight},
                     {"Ideal", kRight}});
        for (const profile::GlobalAccess& access : profile.accesses) {
            table.addRow({accessPlace(access.source), titleOf(access), accessWidth(access.vectorBytes),
                          accessCount(access.requests, access.isEstimate),
                          accessCount(access.sectors, access.isEstimate),
                          accessCount(access.idealSectors, access.isEstimate)});
        }
        fmt::print("\n");
        table.print();
    }
    if (!profile.sharedAccesses.empty()) {
        Table table(
            {{"Line"}, {"Shared memory"}, {"Vector", kRight}, {"Bank conflicts", kRight}, {"Wavefronts", kRight}});
        for (const profile::SharedAccess& access : profile.sharedAccesses) {
            table.addRow({accessPlace(access.source), access.isStore ? "store" : "load",
                          accessWidth(access.vectorBytes), describeConflicts(access),
                          accessCount(access.wavefronts, profile.isEstimate)});
        }
        fmt::print("\n");
        table.print();
    }
}

} // namespace

void addKernelProfile(Json& kernel, const profile::KernelProfile& profile) {
    const std::optional<profile::Work>& work = profile.work;
    const std::optional<profile::Occupancy>& occupancy = profile.occupancy;
    kernel.update({{"flops", work ? flopsJson(work->flops()) : Json()},
                   {"flops_by_unit", work ? flopsByUnitJson(*work) : Json()},
                   {"bytes", work ? Json(work->bytes()) : Json()},
                   {"bytes_read", work ? Json(work->bytesRead) : Json()},
                   {"bytes_written", work ? Json(work->bytesWritten) : Json()},
                   {"estimate", profile.isEstimate},
                   {"flops_per_second", orNull(flopRateOf(profile))},
                   {"bytes_per_second", orNull(bandwidthOf(profile))},
                   {"limit_ns", profile.limit ? Json(profile.limit->ns) : Json()},
                   {"bound", profile.limit ? Json(boundNameOf(*profile.limit)) : Json()},
                   {"occupancy", occupancy ? Json(occupancy->fraction) : Json()},
                   {"occupancy_limiter", occupancy ? Json(nameOf(occupancy->limiter)) : Json()},
                   {"waves", occupancy ? Json(occupancy->waves) : Json()},
                   {"accesses", globalAccessesJson(profile)},
                   {"shared_accesses", sharedAccessesJson(profile)},
                   {"notes", profile.notes}});
}

void printKernelProfile(const profile::KernelProfile& profile) {
    for (const profile::SummaryLine& line : summaryOf(profile)) {
        fmt::print("  {:<11} {}\n", line.label + ":", printable(line.text));
    }
    for (const std::string& note : profile.notes) {
        fmt::print("  {}\n", printable(note));
    }
    printAccessTables(profile);
}

} // namespace kdbg::cli
