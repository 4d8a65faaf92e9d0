#include "core/tensor/element_type.h"

#include "core/base/ascii.h"

#include <algorithm>
#include <array>
#include <string>

namespace kdbg::tensor {
namespace {

struct Description {
    std::string_view name;
    int bits;
    /// Other people's names, between spaces.
    std::string_view aliases;
};

constexpr auto kTypes = std::to_array<Description>({
    {"i1", 1, " bool u1 ui1 si1 int1 pred "},
    {"i2", 2, " si2 int2 s2 "},
    {"i4", 4, " si4 int4 s4 "},
    {"i8", 8, " si8 int8 s8 "},
    {"i16", 16, " si16 int16 s16 "},
    {"i32", 32, " si32 int32 s32 "},
    {"i64", 64, " si64 int64 s64 index "},
    {"ui2", 2, " u2 uint2 "},
    {"ui4", 4, " u4 uint4 "},
    {"ui8", 8, " u8 uint8 "},
    {"ui16", 16, " u16 uint16 "},
    {"ui32", 32, " u32 uint32 "},
    {"ui64", 64, " u64 uint64 "},
    {"f16", 16, " fp16 float16 half "},
    {"bf16", 16, " bfloat16 "},
    {"f32", 32, " fp32 float32 "},
    {"f64", 64, " fp64 float64 double "},
    {"f8E5M2", 8, " float8_e5m2 fp8e5 float8e5 "},
    {"f8E4M3FN", 8, " float8_e4m3fn fp8e4nv float8e4nv "},
    {"f8E4M3", 8, " float8_e4m3 "},
    {"f8E3M4", 8, " float8_e3m4 "},
    {"f8E4M3FNUZ", 8, " float8_e4m3fnuz fp8e4b8 float8e4b8 "},
    {"f8E5M2FNUZ", 8, " float8_e5m2fnuz fp8e5b16 float8e5b16 "},
    {"f8E4M3B11FNUZ", 8, " float8_e4m3b11fnuz "},
    {"f8E8M0FNU", 8, " float8_e8m0fnu "},
    {"f6E2M3FN", 6, " float6_e2m3fn "},
    {"f6E3M2FN", 6, " float6_e3m2fn "},
    {"f4E2M1FN", 4, " float4_e2m1fn "},
});
static_assert(kTypes.size() == static_cast<std::size_t>(ElementType::F4E2M1FN) + 1);

constexpr auto kAllTypes = [] {
    std::array<ElementType, kTypes.size()> all{};
    for (std::size_t at = 0; at < all.size(); ++at) {
        all[at] = static_cast<ElementType>(at);
    }
    return all;
}();

} // namespace

std::span<const ElementType> allElementTypes() {
    return kAllTypes;
}

std::string_view nameOf(ElementType type) {
    return kTypes[static_cast<std::size_t>(type)].name;
}

std::optional<ElementType> elementTypeNamed(std::string_view name) {
    const auto* found = std::ranges::find(kTypes, name, &Description::name);
    if (found == kTypes.end() && name.find(' ') == std::string_view::npos) {
        // Drops "torch.", "np." and their like.
        name.remove_prefix(name.rfind('.') + 1);
        const std::string word = " " + std::string(name) + " ";
        found = std::ranges::find_if(kTypes, [&](const Description& type) {
            return std::ranges::equal(type.name, name, {}, lowerCase, lowerCase) ||
                   type.aliases.find(word) != std::string_view::npos;
        });
    }
    return found == kTypes.end() ? std::nullopt : std::optional(static_cast<ElementType>(found - kTypes.begin()));
}

int bitsOf(ElementType type) {
    return kTypes[static_cast<std::size_t>(type)].bits;
}

bool isFloat(ElementType type) {
    return type >= ElementType::F16;
}

bool isSignedInteger(ElementType type) {
    return type >= ElementType::I2 && type <= ElementType::I64;
}

} // namespace kdbg::tensor
