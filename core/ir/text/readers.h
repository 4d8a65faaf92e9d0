#pragma once

#include "core/ir/cubin.h"
#include "core/ir/listing.h"

namespace kdbg::ir {

ListingTables readLlvm(std::string_view text);
/// AMD's assembly too, which has the same `.file` and `.loc`.
ListingTables readPtx(std::string_view text);
/// Where the listing has no line information, it comes from `cubin`, if that is given.
ListingTables readSass(std::string_view text, const Cubin* cubin);
ListingTables readHlo(std::string_view text);
/// Writes the cubin's line table as `text`.
ListingTables describeCubin(const Cubin& cubin, std::string& text);
/// Empty for a null row.
std::vector<Frame> framesOf(const Cubin& cubin, const LineRow* row);

} // namespace kdbg::ir
