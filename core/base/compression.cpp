#include "core/base/compression.h"

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/units.h"
#include "core/base/unpacker.h"

#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <new>

namespace kdbg {
namespace {

bool isGzip(std::string_view data) {
    return data.starts_with("\x1f\x8b\x08");
}

/// Grows with realloc, which moves large blocks by remapping and so never needs the memory twice.
class Output {
public:
    static constexpr std::size_t kStep = 1 << 20;

    explicit Output(std::uint64_t limit) : m_limit(limit) {}

    /// Room for kStep more bytes.
    char* reserve() {
        if (m_size + kStep > m_capacity) {
            m_capacity += std::max(kStep, m_capacity / 2);
            char* old = m_data.release();
            void* grown = std::realloc(old, m_capacity);
            m_data.reset(grown ? static_cast<char*>(grown) : old);
            if (!grown) {
                throw std::bad_alloc();
            }
        }
        return m_data.get() + m_size;
    }
    void advance(std::size_t count) {
        m_size += count;
        if (m_size > m_limit) {
            failAsTooLargeUnpacked(m_limit);
        }
    }
    Bytes take() {
        const std::string_view view(m_data.get(), m_size);
        return {std::shared_ptr<const void>(std::move(m_data)), view};
    }

private:
    std::unique_ptr<char, decltype(&std::free)> m_data{nullptr, &std::free};
    std::size_t m_size = 0;
    std::size_t m_capacity = 0;
    std::uint64_t m_limit;
};

} // namespace

std::uint64_t mostHeldFrom(std::uint64_t packedSize) {
    return std::min({mostUnpackedFrom(packedSize), std::uint64_t{4} << 30, largestAllocation()});
}

void failAsTooLargeUnpacked(std::uint64_t limit) {
    fail("it unpacks to more than the limit of {}; unpack it yourself first", formatBytes(limit));
}

std::string compress(std::string_view data, int level) {
    thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context(ZSTD_createCCtx(), &ZSTD_freeCCtx);
    if (!context) {
        throw std::bad_alloc();
    }
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_compressionLevel, level);
    ZSTD_CCtx_setParameter(context.get(), ZSTD_c_checksumFlag, 1);
    std::string frame(ZSTD_compressBound(data.size()), '\0');
    const std::size_t size = ZSTD_compress2(context.get(), frame.data(), frame.size(), data.data(), data.size());
    if (ZSTD_getErrorCode(size) == ZSTD_error_memory_allocation) {
        throw std::bad_alloc();
    }
    if (ZSTD_isError(size)) {
        fail("cannot compress: {}", ZSTD_getErrorName(size));
    }
    frame.resize(size);
    return frame;
}

std::string decompress(std::string_view frame, std::size_t size) {
    thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), &ZSTD_freeDCtx);
    if (!context) {
        throw std::bad_alloc();
    }
    std::string data(size, '\0');
    const std::size_t got = ZSTD_decompressDCtx(context.get(), data.data(), size, frame.data(), frame.size());
    if (got != size) {
        fail("compressed data is damaged ({})", ZSTD_isError(got) ? ZSTD_getErrorName(got) : "it is too short");
    }
    return data;
}

bool isCompressed(std::string_view data) {
    return isGzip(data) || data.starts_with("\x28\xb5\x2f\xfd");
}

Unpacked unpack(std::string_view data, std::uint64_t limit) {
    Output output(std::min(limit, mostHeldFrom(data.size())));
    const auto unpacker = Unpacker::create(data, [] { return std::string_view(); });
    for (std::size_t size = Output::kStep; size == Output::kStep;) {
        size = unpacker->read({output.reserve(), Output::kStep});
        output.advance(size);
    }
    return {output.take(), unpacker->cutShort()};
}

} // namespace kdbg
