#pragma once

#include "core/base/blob.h"

namespace kdbg::ir {

/// The same content, of which listingOf() makes one listing for all who hold it at the same time. Many documents may
/// have one content, as the kernels of one binary do.
BlobPtr sharingItsListings(BlobPtr content);

} // namespace kdbg::ir
