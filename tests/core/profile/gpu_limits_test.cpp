#include "core/profile/kernel/occupancy.h"
#include "core/profile/kernel/peaks.h"
#include "core/session/session.h"

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>

namespace kdbg::profile {
namespace {

session::Device deviceNamed(std::string name, Properties properties = {}) {
    return {.name = std::move(name), .properties = std::move(properties)};
}

Catch::Approx toOnePercent(double figure) {
    return Catch::Approx(figure).epsilon(0.01);
}

} // namespace

TEST_CASE("the peaks of a known GPU are those of its data sheet") {
    const Peaks hopper = peaksOf(deviceNamed("NVIDIA H100 80GB HBM3"));
    CHECK(*hopper[Unit::TensorF16] == toOnePercent(989e12));
    CHECK(*hopper[Unit::TensorF8] == toOnePercent(1979e12));
    CHECK(*hopper[Unit::TensorTf32] == toOnePercent(495e12));
    CHECK(*hopper[Unit::TensorF64] == toOnePercent(67e12));
    CHECK(*hopper[Unit::F32] == toOnePercent(67e12));
    CHECK_FALSE(hopper[Unit::TensorF4]);

    const Peaks ampere = peaksOf(deviceNamed("NVIDIA A100-SXM4-80GB"));
    CHECK(*ampere[Unit::TensorI8] == toOnePercent(624e12));
    CHECK(*ampere[Unit::F32] == toOnePercent(19.5e12));
    CHECK(*ampere[Unit::F64] == toOnePercent(9.7e12));
}

TEST_CASE("a GPU that is not in the table gets its peaks from its attributes") {
    const Peaks peaks = peaksOf(deviceNamed("NVIDIA A40", {{"compute_capability", "8.6"},
                                                           {"multiprocessors", "84"},
                                                           {"clock_khz", "1740000"},
                                                           {"memory_clock_khz", "7251000"},
                                                           {"memory_bus_bits", "384"}}));
    CHECK(*peaks[Unit::TensorF16] == toOnePercent(149.7e12));
    CHECK(*peaks.memoryBytesPerSecond == toOnePercent(696e9));
}

TEST_CASE("without peaks there is no limit") {
    Work work{.bytesRead = 1 << 30};
    CHECK_FALSE(limitOf(work, peaksOf(deviceNamed("Some other GPU"))));
    CHECK_FALSE(limitOf(work, peaksOf(deviceNamed("NVIDIA A40", {{"compute_capability", "8.6"}, {"clock_khz", "x"}}))));
    work[Unit::TensorF8] = 1e9;
    CHECK_FALSE(limitOf(work, peaksOf(deviceNamed("NVIDIA A100-SXM4-80GB"))));
}

TEST_CASE("the slowest of the units, memory and L2 sets the limit") {
    const Peaks peaks = peaksOf(deviceNamed("NVIDIA H100 80GB HBM3"));
    Work work{.bytesRead = 335'000'000};
    work[Unit::TensorF16] = 9.894e9;
    CHECK(limitOf(work, peaks)->ns == toOnePercent(100'000));
    CHECK(boundNameOf(*limitOf(work, peaks)) == "memory");

    work.bytesRead /= 10;
    CHECK(limitOf(work, peaks)->ns == toOnePercent(10'000));
    CHECK(boundNameOf(*limitOf(work, peaks)) == "tensor_f16");

    work[Unit::TensorF16] = 0;
    CHECK(limitOf(work, peaks)->ns < 7'000);
    CHECK(boundNameOf(*limitOf(work, peaks)) == "l2");
}

TEST_CASE("occupancy is limited by the scarcest resource") {
    const auto occupancyWith = [](std::uint32_t threads, std::uint32_t registers, std::uint32_t shared) {
        return occupancyOf(
            {.grid = Dim3{264, 2, 1}, .block = Dim3{threads, 1, 1}, .registers = registers, .sharedBytes = shared},
            deviceNamed("NVIDIA H200"));
    };
    CHECK(occupancyWith(128, 32, 0)->fraction == 1);
    CHECK(occupancyWith(32, 32, 0)->limiter == Occupancy::Limiter::Blocks);
    CHECK(occupancyWith(128, 33, 0)->fraction == 0.75);
    CHECK(occupancyWith(256, 255, 0)->limiter == Occupancy::Limiter::Registers);
    // The driver's own kilobyte leaves no room for a second block.
    CHECK(occupancyWith(128, 32, 114 * 1024)->limiter == Occupancy::Limiter::SharedMemory);
    CHECK(occupancyWith(128, 32, 114 * 1024)->waves == 4);
    CHECK(occupancyWith(128, 32, 113 * 1024)->waves == 2);
    CHECK_FALSE(occupancyWith(0, 32, 0));
    CHECK_FALSE(occupancyWith(1024, 255, 0));
    CHECK_FALSE(occupancyOf({}, deviceNamed("NVIDIA H200")));
}

} // namespace kdbg::profile
