#pragma once

#include "core/draw/debugger/footprint_map.h"
#include "core/draw/theme.h"

namespace kdbg::draw {

/// Each access over its whole tensor, and where its cells would be too small there, close up too. Where the room is too
/// small for all, the last ones are drawn. A hit's id is a map's number; its kind is 0 for `whole` and 1 for `close`.
DrawList drawFootprints(std::span<const FootprintMap> maps, Size size, const Theme& theme);

/// The element under the point, and what the access does with it.
std::string describeFootprintAt(const FootprintMap& map, const Hit& hit, Point point);

Color colorOfUse(FootprintMap::Use use, const Theme& theme);

} // namespace kdbg::draw
