#include "core/draw/round_step.h"

#include <cmath>
#include <initializer_list>

namespace kdbg::draw {

double roundStep(double least) {
    const double decade = std::pow(10.0, std::floor(std::log10(least)));
    for (const double factor : {1, 2, 5}) {
        if (factor * decade >= least) {
            return factor * decade;
        }
    }
    return 10 * decade;
}

} // namespace kdbg::draw
