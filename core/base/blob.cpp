#include "core/base/blob.h"

#include "core/base/mapped_file.h"

#include <algorithm>

namespace kdbg {
namespace {

class BytesBlob final : public Blob {
public:
    explicit BytesBlob(Bytes bytes) : m_bytes(std::move(bytes)), m_file(MappedFile::holding(m_bytes)) {}
    std::uint64_t size() const override { return m_bytes.size(); }
    Bytes read(std::uint64_t offset, std::uint64_t length) const override {
        if (m_file) {
            m_file->requireRecentlyIntact();
        }
        return m_bytes.slice(offset, length);
    }

private:
    Bytes m_bytes;
    std::shared_ptr<const MappedFile> m_file;
};

} // namespace

Hash Blob::hash() const {
    std::call_once(m_hashed, [this] { m_hash = computeHash(); });
    return m_hash;
}

Hash Blob::computeHash() const {
    constexpr std::uint64_t kPiece = 4 << 20;
    Hasher hasher;
    for (std::uint64_t offset = 0; offset < size(); offset += kPiece) {
        hasher.add(read(offset, std::min(kPiece, size() - offset)).view());
    }
    return hasher.result();
}

BlobPtr makeBlob(Bytes bytes) {
    return std::make_shared<BytesBlob>(std::move(bytes));
}

BlobPtr makeBlob(std::string data) {
    return makeBlob(Bytes(std::move(data)));
}

} // namespace kdbg
