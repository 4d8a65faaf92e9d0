#include "core/import/trace/stream.h"

#include "core/base/compression.h"
#include "core/base/error.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

#include <fcntl.h>
#include <unistd.h>

namespace kdbg::importer::trace {
namespace {

constexpr std::size_t kPackedPieceSize = 64 << 10;
constexpr std::uint64_t kLargestUnpackedTrace = std::uint64_t{64} << 30;

} // namespace

Stream::Stream(const std::filesystem::path& path) : m_file(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
    const off_t size = m_file.isOpen() ? lseek(m_file.get(), 0, SEEK_END) : -1;
    m_size = static_cast<std::uint64_t>(std::max<off_t>(size, 0));
    begin();
}

Stream::Stream(Bytes bytes) : m_bytes(std::move(bytes)), m_size(m_bytes.size()) {
    begin();
}

void Stream::begin() {
    std::array<char, 4> magic{};
    const std::size_t size = readPacked(magic);
    m_offset = 0;
    if (isCompressed({magic.data(), size})) {
        m_packedPiece.resize(kPackedPieceSize);
        m_unpacker = Unpacker::create(nextPackedPiece(), [this] { return nextPackedPiece(); });
    }
}

std::string_view Stream::nextPackedPiece() {
    return {m_packedPiece.data(), readPacked(m_packedPiece)};
}

std::size_t Stream::readPacked(std::span<char> buffer) {
    buffer = buffer.first(std::min<std::uint64_t>(buffer.size(), m_size - m_offset));
    std::size_t size = m_file.isOpen() ? 0 : m_bytes.view().copy(buffer.data(), buffer.size(), m_offset);
    while (size < buffer.size()) {
        const ssize_t count =
            pread(m_file.get(), buffer.data() + size, buffer.size() - size, static_cast<off_t>(m_offset + size));
        if (count == 0) {
            break;
        }
        if (count < 0 && errno != EINTR) {
            fail("cannot read: {}", std::generic_category().message(errno));
        }
        size += static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    }
    m_offset += size;
    return size;
}

std::size_t Stream::read(std::span<char> buffer) {
    if (!m_unpacker) {
        return readPacked(buffer);
    }
    const std::size_t size = m_unpacker->read(buffer);
    m_unpacked += size;
    if (const std::uint64_t limit = std::min(kLargestUnpackedTrace, mostUnpackedFrom(m_size)); m_unpacked > limit) {
        failAsTooLargeUnpacked(limit);
    }
    return size;
}

bool Stream::append(std::string& text, std::size_t count) {
    const std::size_t before = text.size();
    text.resize(before + count);
    text.resize(before + read(std::span(text).subspan(before)));
    return text.size() > before;
}

double Stream::fraction() const {
    return m_size == 0 ? 1 : static_cast<double>(m_offset) / static_cast<double>(m_size);
}

} // namespace kdbg::importer::trace
