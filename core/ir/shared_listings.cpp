#include "core/ir/shared_listings.h"

#include "core/ir/listing.h"

#include <map>
#include <mutex>

namespace kdbg::ir {
namespace {

class BlobWithListings final : public Blob {
public:
    /// `kept` lives as long as the blob does.
    BlobWithListings(BlobPtr content, ListingPtr kept) : m_content(std::move(content)), m_kept(std::move(kept)) {
        if (m_kept) {
            remember(m_kept);
        }
    }

    std::uint64_t size() const override { return m_content->size(); }
    Bytes read(std::uint64_t offset, std::uint64_t length) const override { return m_content->read(offset, length); }

    ListingPtr listing(Stage stage) const {
        const std::scoped_lock lock(m_mutex);
        return m_listings[stage].lock();
    }

    void remember(const ListingPtr& listing) const {
        const std::scoped_lock lock(m_mutex);
        m_listings[listing->stage()] = listing;
    }

protected:
    Hash computeHash() const override { return m_content->hash(); }

private:
    BlobPtr m_content;
    ListingPtr m_kept;
    mutable std::mutex m_mutex;
    mutable std::map<Stage, std::weak_ptr<const Listing>> m_listings;
};

} // namespace

BlobPtr sharingItsListings(BlobPtr content) {
    return std::make_shared<const BlobWithListings>(std::move(content), nullptr);
}

BlobPtr blobWithListing(Bytes content, ListingPtr listing) {
    return std::make_shared<const BlobWithListings>(makeBlob(std::move(content)), std::move(listing));
}

ListingPtr listingOf(const BlobPtr& content, Stage stage, const Progress& progress) {
    const auto* sharing = dynamic_cast<const BlobWithListings*>(content.get());
    if (ListingPtr known = sharing ? sharing->listing(stage) : nullptr) {
        return known;
    }
    checkDocumentSize(content->size());
    auto listing = std::make_shared<const Listing>(content->readAll(), stage, progress);
    if (sharing) {
        sharing->remember(listing);
    }
    return listing;
}

} // namespace kdbg::ir
