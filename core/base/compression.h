#pragma once

#include "core/base/bytes.h"

#include <cstdint>
#include <string>
#include <string_view>

namespace kdbg {

/// The most that compressed data of this size may stand for. gzip cannot reach the ratio; zstd can, thirty times over.
constexpr std::uint64_t mostUnpackedFrom(std::uint64_t packedSize) {
    return (32 << 20) + 1100 * packedSize;
}

/// The same for what is held in memory whole, which has further limits.
std::uint64_t mostHeldFrom(std::uint64_t packedSize);

/// Throws Error, with no file name.
[[noreturn]] void failAsTooLargeUnpacked(std::uint64_t limit);

/// One zstd frame with a checksum.
std::string compress(std::string_view data, int level = 3);

/// Throws Error unless `frame` is sound and holds exactly `size` bytes.
std::string decompress(std::string_view frame, std::size_t size);

/// Whether the data starts like gzip or zstd.
bool isCompressed(std::string_view data);

struct Unpacked {
    Bytes bytes;
    /// The input ended in mid-stream; `bytes` is what came before.
    bool cutShort = false;
};

/// Unpacks gzip or zstd. Throws Error if the data is damaged or unpacks to more than `limit` or mostHeldFrom().
Unpacked unpack(std::string_view data, std::uint64_t limit = UINT64_MAX);

} // namespace kdbg
