#include "core/base/unpacker.h"

#include "core/base/error.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include <algorithm>
#include <new>

namespace kdbg {
namespace {

/// What the two formats share: data in frames, one after another.
class FrameUnpacker : public Unpacker {
public:
    FrameUnpacker(std::string_view start, Source rest) : m_input(start), m_rest(std::move(rest)) {}

    std::size_t read(std::span<char> buffer) final {
        std::size_t size = 0;
        while (size < buffer.size() && !m_ended) {
            m_input = m_input.empty() ? m_rest() : m_input;
            const bool hadInput = !m_input.empty();
            if (m_betweenFrames && !(hadInput && beginFrame(m_input))) {
                m_ended = true;
                break;
            }
            const Step done = step(m_input, buffer.subspan(size));
            size += done.written;
            m_betweenFrames = done.endedFrame;
            m_ended = !hadInput && done.written == 0;
        }
        return size;
    }

    bool cutShort() const final { return !m_betweenFrames; }

protected:
    struct Step {
        std::size_t written = 0;
        bool endedFrame = false;
    };
    /// False if what follows a frame is to be ignored.
    virtual bool beginFrame(std::string_view input) = 0;
    /// Removes what it uses from `input`.
    virtual Step step(std::string_view& input, std::span<char> output) = 0;

private:
    std::string_view m_input;
    Source m_rest;
    bool m_betweenFrames = false;
    bool m_ended = false;
};

class GzipUnpacker final : public FrameUnpacker {
public:
    GzipUnpacker(std::string_view start, Source rest) : FrameUnpacker(start, std::move(rest)) {
        if (inflateInit2(&m_stream, 16 + MAX_WBITS) != Z_OK) {
            throw std::bad_alloc();
        }
    }
    GzipUnpacker(const GzipUnpacker&) = delete;
    GzipUnpacker& operator=(const GzipUnpacker&) = delete;
    ~GzipUnpacker() override { inflateEnd(&m_stream); }

protected:
    bool beginFrame(std::string_view input) override {
        inflateReset(&m_stream);
        return std::string_view("\x1f\x8b\x08").starts_with(input.substr(0, 3));
    }

    Step step(std::string_view& input, std::span<char> output) override {
        const auto offered = static_cast<uInt>(std::min<std::size_t>(input.size(), 1 << 30));
        const auto room = static_cast<uInt>(std::min<std::size_t>(output.size(), 1 << 30));
        m_stream.next_in = reinterpret_cast<const Bytef*>(input.data());
        m_stream.avail_in = offered;
        m_stream.next_out = reinterpret_cast<Bytef*>(output.data());
        m_stream.avail_out = room;
        const int status = inflate(&m_stream, Z_NO_FLUSH);
        if (status == Z_MEM_ERROR) {
            throw std::bad_alloc();
        }
        if (status != Z_OK && status != Z_STREAM_END && status != Z_BUF_ERROR) {
            fail("its gzip data is damaged ({})", m_stream.msg ? m_stream.msg : "no detail");
        }
        input.remove_prefix(offered - m_stream.avail_in);
        return {room - m_stream.avail_out, status == Z_STREAM_END};
    }

private:
    z_stream m_stream{};
};

class ZstdUnpacker final : public FrameUnpacker {
public:
    ZstdUnpacker(std::string_view start, Source rest) : FrameUnpacker(start, std::move(rest)) {
        if (!m_context) {
            throw std::bad_alloc();
        }
    }

protected:
    bool beginFrame(std::string_view /*input*/) override { return true; }

    Step step(std::string_view& input, std::span<char> output) override {
        ZSTD_inBuffer in{input.data(), input.size(), 0};
        ZSTD_outBuffer out{output.data(), output.size(), 0};
        const std::size_t wanted = ZSTD_decompressStream(m_context.get(), &out, &in);
        if (ZSTD_getErrorCode(wanted) == ZSTD_error_memory_allocation) {
            throw std::bad_alloc();
        }
        if (ZSTD_isError(wanted)) {
            fail("its zstd data is damaged ({})", ZSTD_getErrorName(wanted));
        }
        input.remove_prefix(in.pos);
        return {out.pos, wanted == 0};
    }

private:
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> m_context{ZSTD_createDCtx(), &ZSTD_freeDCtx};
};

} // namespace

std::unique_ptr<Unpacker> Unpacker::create(std::string_view start, Source rest) {
    if (start.starts_with('\x1f')) {
        return std::make_unique<GzipUnpacker>(start, std::move(rest));
    }
    return std::make_unique<ZstdUnpacker>(start, std::move(rest));
}

} // namespace kdbg
