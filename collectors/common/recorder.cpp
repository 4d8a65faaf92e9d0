#include "collectors/common/recorder.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace kdbg::collector {

spool::Digest digestOf(std::string_view bytes) {
    const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
    return {hash.high64, hash.low64};
}

std::string hexOf(std::string_view bytes) {
    constexpr std::string_view kDigits = "0123456789abcdef";
    std::string text;
    for (const char byte : bytes) {
        text += kDigits[static_cast<unsigned char>(byte) >> 4];
        text += kDigits[static_cast<unsigned char>(byte) & 15];
    }
    return text;
}

void Recorder::warn(spool::WarningKind kind, const std::string& sentence) {
    const std::scoped_lock lock(m_mutex);
    if (m_warnings.insert(sentence).second) {
        spool.append(spool::RecordType::Warning, spool::warningFields(kind, sentence));
    }
}

void Recorder::flag(std::uint32_t correlation, std::uint32_t flags) {
    spool.append(spool::RecordType::Flags, {spool::bytesOf(spool::Flags{correlation, flags})});
}

bool Recorder::hasStored(const spool::Digest& digest) {
    const std::scoped_lock lock(m_mutex);
    return m_stored.contains(digest);
}

void Recorder::store(const spool::Digest& digest, std::string_view content) {
    const std::scoped_lock lock(m_mutex);
    if (m_stored.insert(digest).second) {
        spool.append(spool::RecordType::Content, {spool::bytesOf(digest), content});
    }
}

} // namespace kdbg::collector
