#pragma once

namespace kdbg::draw {

/// The distance between a ruler's ticks: 1, 2 or 5 times a power of ten, and no less than `least`, which is above 0.
double roundStep(double least);

} // namespace kdbg::draw
