#pragma once

#include "core/draw/theme.h"
#include "core/profile/kernel/kernel_profile.h"

namespace kdbg::draw {

/// Which thread uses which address. Each of the access's first requests gets a row of the sectors that it touches, in
/// which each lane's bytes have that lane's colour. The picture is as high as it needs to be.
DrawList drawThreadMap(const profile::GlobalAccess& access, double width, const Theme& theme);

/// For a hit of that picture, such as "Warp 1, lane 4 (thread 36): a[1280] to a[1283]".
std::string describeThreadHit(const profile::GlobalAccess& access, const Hit& hit);

/// The access that is most worth a look: that of the first finding, or else the one that wastes most sectors.
std::optional<std::size_t> mostTellingAccess(const profile::KernelProfile& profile);

} // namespace kdbg::draw
