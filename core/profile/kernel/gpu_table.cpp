#include "core/profile/kernel/gpu_table.h"

#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/session/session.h"

#include <algorithm>

namespace kdbg::profile {
namespace {

// clang-format off
constexpr auto kArchitectures = std::to_array<Architecture>({
    //                         Tensor cores                              CUDA cores
    //                         fp4    fp8    int8   f16   tf32  f64      f16  f32  f64  special
    {"7.0",  64, 32,  96, 64, {0,     0,     0,     1024, 0,    0,       256, 128, 64,  16}},
    {"7.5",  32, 16,  64, 64, {0,     0,     2048,  1024, 0,    0,       256, 128, 4,   16}},
    {"8.0",  64, 32, 164, 48, {0,     0,     4096,  2048, 1024, 128,     512, 128, 64,  16}},
    {"8.6",  48, 16, 100, 64, {0,     0,     2048,  1024, 512,  0,       256, 256, 4,   16}},
    {"8.9",  48, 24, 100, 64, {0,     2048,  2048,  1024, 512,  0,       256, 256, 4,   16}},
    {"9.0",  64, 32, 228, 39, {0,     8192,  8192,  4096, 2048, 256,     512, 256, 128, 16}},
    {"10.0", 64, 32, 228, 64, {32768, 16384, 16384, 8192, 4096, 128,     256, 256, 128, 16}},
    {"12.0", 48, 24, 100, 64, {4096,  2048,  2048,  1024, 512,  0,       256, 256, 4,   16}},
});

constexpr auto kProducts = std::to_array<Product>({
    {"Tesla T4",       "7.5",  40,  1590, 65,    320,  4},
    {"A100-SXM4-40GB", "8.0",  108, 1410, 312,   1555, 40},
    {"A100-PCIE-40GB", "8.0",  108, 1410, 312,   1555, 40},
    {"A100-SXM4-80GB", "8.0",  108, 1410, 312,   2039, 40},
    {"A100 80GB PCIe", "8.0",  108, 1410, 312,   1935, 40},
    {"A10",            "8.6",  72,  1695, 125,   600,  6},
    {"L4",             "8.9",  58,  2040, 121,   300,  48},
    {"L40S",           "8.9",  142, 2520, 362,   864,  96},
    {"H100 80GB HBM3", "9.0",  132, 1980, 989.4, 3350, 50},
    {"H100 PCIe",      "9.0",  114, 1755, 756,   2000, 50},
    {"H800",           "9.0",  132, 1980, 989.4, 3350, 50},
    {"H20",            "9.0",  78,  1980, 148,   4000, 60},
    {"H200",           "9.0",  132, 1980, 989.4, 4800, 60},
    {"B200",           "10.0", 148, 1965, 2250,  7700, 126},
});
// clang-format on

} // namespace

const Architecture* architectureOf(const session::Device& device) {
    const Product* const product = productOf(device);
    const auto* const found = std::ranges::find(
        kArchitectures, product ? product->capability : propertyOf(device.properties, "compute_capability"),
        &Architecture::capability);
    return found == kArchitectures.end() ? nullptr : found;
}

const Product* productOf(const session::Device& device) {
    constexpr std::string_view kMaker = "NVIDIA ";
    const std::string_view name =
        std::string_view(device.name).substr(device.name.starts_with(kMaker) ? kMaker.size() : 0);
    const auto* const found = std::ranges::find(kProducts, name, &Product::name);
    return found == kProducts.end() ? nullptr : found;
}

std::optional<std::uint64_t> attributeOf(const session::Device& device, std::string_view key) {
    const auto number = parseNumber<std::uint32_t>(propertyOf(device.properties, key));
    return number > 0U ? number : std::nullopt;
}

std::optional<std::uint32_t> multiprocessorsOf(const session::Device& device) {
    if (const auto count = attributeOf(device, "multiprocessors")) {
        return static_cast<std::uint32_t>(*count);
    }
    const Product* const product = productOf(device);
    return product ? std::optional(product->multiprocessors) : std::nullopt;
}

} // namespace kdbg::profile
