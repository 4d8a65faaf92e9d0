#include "core/profile/kernel/peaks.h"

#include "core/profile/kernel/gpu_table.h"
#include "core/session/session.h"

namespace kdbg::profile {
namespace {

constexpr double kNsPerSecond = 1e9;

void addSheet(Peaks& peaks, const Product& product) {
    peaks.clockHz = product.boostMhz * 1e6;
    peaks.memoryBytesPerSecond = product.memoryGbPerSecond * 1e9;
    peaks.l2Bytes = std::uint64_t{product.l2Mib} << 20U;
    peaks.source = "NVIDIA's data sheet";
}

void addAttributes(Peaks& peaks, const session::Device& device) {
    const auto memoryKhz = attributeOf(device, "memory_clock_khz");
    const auto busBits = attributeOf(device, "memory_bus_bits");
    if (memoryKhz && busBits) {
        // Data moves on both edges of the clock.
        peaks.memoryBytesPerSecond = 2e3 * static_cast<double>(*memoryKhz) * static_cast<double>(*busBits) / 8;
    }
    if (const auto bytes = attributeOf(device, "l2_bytes")) {
        peaks.l2Bytes = bytes;
    }
    if (const auto khz = attributeOf(device, "clock_khz")) {
        peaks.clockHz = 1e3 * static_cast<double>(*khz);
        peaks.source = peaks.source.empty() ? "the device's clocks" : "the device's clocks and " + peaks.source;
    }
}

void addRates(Peaks& peaks, const Architecture& architecture, const Product* product) {
    const auto clocksFor = [&](Unit unit) {
        const double perClock = architecture.flopsPerClock[indexOf(Unit::TensorF16)];
        const bool isOnSheet = product != nullptr && unit < Unit::TensorF64;
        return *peaks.multiprocessors *
               (isOnSheet ? product->tensorF16Tflops * 1e12 / perClock / product->multiprocessors : *peaks.clockHz);
    };
    for (std::size_t unit = 0; unit < kUnitCount; ++unit) {
        if (architecture.flopsPerClock[unit] > 0) {
            peaks.flopsByUnit[unit] = architecture.flopsPerClock[unit] * clocksFor(static_cast<Unit>(unit));
        }
    }
    peaks.l2BytesPerSecond = architecture.l2BytesPerClock * *peaks.multiprocessors * *peaks.clockHz;
}

} // namespace

Peaks peaksOf(const session::Device& device) {
    Peaks peaks{.device = device.name, .multiprocessors = multiprocessorsOf(device)};
    const Product* const product = productOf(device);
    if (product) {
        addSheet(peaks, *product);
    }
    addAttributes(peaks, device);
    if (const Architecture* architecture = architectureOf(device);
        architecture && peaks.multiprocessors && peaks.clockHz) {
        addRates(peaks, *architecture, product);
    }
    return peaks;
}

std::optional<Limit> limitOf(const Work& work, const Peaks& peaks) {
    Limit limit;
    for (std::size_t unit = 0; unit < kUnitCount; ++unit) {
        if (work.flopsByUnit[unit] <= 0) {
            continue;
        }
        if (!peaks.flopsByUnit[unit]) {
            return std::nullopt;
        }
        // The units work side by side.
        if (const double ns = work.flopsByUnit[unit] / *peaks.flopsByUnit[unit] * kNsPerSecond;
            ns > limit.arithmeticNs) {
            limit.arithmeticNs = ns;
            limit.unit = static_cast<Unit>(unit);
        }
    }
    const bool fitsInL2 = work.bytes() <= peaks.l2Bytes;
    const std::optional<double> bandwidth = fitsInL2 ? peaks.l2BytesPerSecond : peaks.memoryBytesPerSecond;
    if (!bandwidth) {
        return std::nullopt;
    }
    limit.memoryNs = static_cast<double>(work.bytes()) / *bandwidth * kNsPerSecond;
    limit.ns = std::max(limit.arithmeticNs, limit.memoryNs);
    if (limit.arithmeticNs > limit.memoryNs) {
        limit.bound = Limit::Bound::Arithmetic;
    } else if (fitsInL2) {
        limit.bound = Limit::Bound::L2;
    }
    return limit;
}

std::string_view boundNameOf(const Limit& limit) {
    switch (limit.bound) {
    case Limit::Bound::Arithmetic: return nameOf(*limit.unit);
    case Limit::Bound::L2: return "l2";
    default: return "memory";
    }
}

std::string_view describeBound(const Limit& limit) {
    switch (limit.bound) {
    case Limit::Bound::Arithmetic: return describe(*limit.unit);
    case Limit::Bound::L2: return "L2 bandwidth";
    default: return "memory bandwidth";
    }
}

} // namespace kdbg::profile
