#include "core/draw/heatmap/scene.h"

#include "core/base/error.h"
#include "core/tensor/masks.h"
#include "core/tensor/properties.h"
#include "core/tensor/shape.h"

#include <algorithm>
#include <cmath>

namespace kdbg::draw {
namespace {

using tensor::Tensor;

bool readsTheSame(const Tensor& a, const Tensor& b) {
    return std::tie(a.data, a.known, a.type, a.packed, a.shape, a.strides) ==
           std::tie(b.data, b.known, b.type, b.packed, b.shape, b.strides);
}

std::shared_ptr<const Surface> makeSurface(Tensor tensor, const Plane& plane,
                                           std::shared_ptr<const tensor::CellSet> marked, const Scene* previous,
                                           const Progress& progress) {
    Layer layer{tensor::Cells(tensor), plane, std::move(marked)};
    Surface surface{std::move(tensor), std::move(layer)};
    bool hasStatistics = false;
    for (std::size_t at = 0; previous != nullptr && at < previous->surfaces.size(); ++at) {
        const Surface& old = *previous->surfaces[at];
        if (readsTheSame(old.tensor, surface.tensor)) {
            hasStatistics = true;
            surface.statistics = old.statistics;
            if (old.layer.plane.slicing() == plane.slicing() && old.layer.plane.shape() == plane.shape() &&
                old.layer.marked == surface.layer.marked) {
                surface.pyramid = old.pyramid;
            }
        }
    }
    if (!hasStatistics) {
        surface.statistics = tensor::statisticsOf(surface.tensor, progress);
    }
    if (!surface.pyramid) {
        surface.pyramid = std::make_shared<Pyramid>(surface.layer, progress);
    }
    return std::make_shared<Surface>(std::move(surface));
}

/// The reference in the tensor's terms: raw bytes get its type and shape, and a stack of tiles gives one.
Tensor fittedReference(const SceneRequest& request, const Tensor& tensor) {
    Tensor reference = *request.reference;
    const bool isUntyped = tensor::hasFlag(reference, tensor::kTypeGuessed);
    if (isUntyped && reference.origin.source != tensor::Source::Print) {
        const bool isFlat = reference.shape.size() == 1;
        reference = tensor::reinterpret(
            reference, {tensor.type, isFlat ? std::optional(tensor.shape) : std::nullopt, tensor.packed});
    } else if (!request.as.empty() && reference.type == request.tensor.type &&
               reference.shape == request.tensor.shape) {
        reference = tensor::reinterpret(reference, request.as);
    }
    const std::uint64_t cells = tensor::cellCount(tensor.shape);
    const bool isStack = request.tileCount > 1 && !reference.known && reference.shape.size() > tensor.shape.size() &&
                         tensor::cellCount(reference.shape) == cells * request.tileCount &&
                         std::equal(tensor.shape.rbegin(), tensor.shape.rend(), reference.shape.rbegin());
    if (isStack) {
        reference.data = makeBlob(tensor::Cells(reference).unpacked(request.tileNumber * cells, cells));
        reference.shape = tensor.shape;
        reference.strides.clear();
        reference.packed = false;
    }
    return reference;
}

void addComparison(Scene& scene, const SceneRequest& request, const Scene* previous, const Progress& progress) {
    const Tensor& a = scene.main().tensor;
    const Tensor b = fittedReference(request, a);
    if (!tensor::haveSameShape(a, b)) {
        fail("A is {} and B is {}, so they cannot be compared{}.", tensor::shapeText(a.shape),
             tensor::shapeText(b.shape),
             tensor::isTransposeOf(a, b, request.tolerances, progress) ? "; A is B transposed" : "");
    }
    tensor::Comparison comparison = tensor::compare(a, b, request.tolerances, progress);
    scene.patterns = tensor::findPatterns(a, b, comparison, request.tileShape, progress);
    const Plane& plane = scene.main().layer.plane;
    scene.surfaces.push_back(makeSurface(b, plane, nullptr, previous, progress));
    scene.comparison = std::move(comparison);
    scene.surfaces.push_back(
        makeSurface(tensor::errorTensor(a, b, request.metric), plane, scene.comparison->mismatched, nullptr, progress));
}

void addArgmax(Scene& scene, const SceneRequest& request, const Progress& progress) {
    const Tensor& indices = scene.main().tensor;
    const Tensor* reference = scene.comparison ? &scene.reference()->tensor : nullptr;
    scene.argmax = tensor::checkArgmax(*request.argmaxOf, request.argmaxAxis, indices, reference, progress);

    const std::vector<tensor::RowClass>& classes = scene.argmax->classes;
    std::string codes(classes.size(), '\0');
    std::string known((classes.size() + 7) / 8, '\0');
    auto wrong = std::make_shared<tensor::CellSet>(classes.size());
    std::uint64_t word = 0;
    for (std::size_t row = 0; row < classes.size(); ++row) {
        codes[row] = static_cast<char>(classes[row]);
        known[row / 8] = static_cast<char>(known[row / 8] | (classes[row] != tensor::RowClass::Unknown) << row % 8);
        word |= static_cast<std::uint64_t>(classes[row] == tensor::RowClass::Wrong) << row % 64;
        if (row % 64 == 63 || row + 1 == classes.size()) {
            wrong->store(row / 64 * 64, std::span(&word, 1));
            word = 0;
        }
    }
    Tensor shown{.type = tensor::ElementType::U8,
                 .shape = indices.shape,
                 .data = makeBlob(std::move(codes)),
                 .known = makeBlob(std::move(known)),
                 .missing = scene.argmax->count(tensor::RowClass::Unknown)};
    scene.surfaces.resize(scene.comparison ? 2 : 1);
    scene.surfaces.push_back(makeSurface(std::move(shown), scene.main().layer.plane, wrong, nullptr, progress));
}

Extent extentOf(const tensor::Statistics& statistics) {
    return statistics.minimum ? Extent{*statistics.minimum, *statistics.maximum} : Extent();
}

Pane paneOf(const Surface& surface, std::string title, ColorScale scale) {
    Pane pane{.title = std::move(title), .pyramid = surface.pyramid, .statistics = surface.statistics, .scale = scale};
    if (!tensor::isFloat(surface.tensor.type) && surface.statistics.minimum) {
        // Whole numbers are shown whole or not at all, unless no cell could hold them.
        const std::size_t digits = std::max(shortNumber(*surface.statistics.minimum, 20).size(),
                                            shortNumber(*surface.statistics.maximum, 20).size());
        pane.narrowestNumber = std::min<std::size_t>(digits, 16);
        pane.widestNumber = 20;
    }
    if (surface.tensor.type == tensor::ElementType::I1) {
        pane.scale = {.map = ColorMap::Mask};
    }
    return pane;
}

Pane verdictPane(const Scene& scene) {
    constexpr std::array<std::string_view, 4> kTitles{"A − B", "|A − B|", "|A − B| / |B|", "ULPs"};
    const Surface& surface = *scene.surfaces.back();
    if (scene.argmax) {
        using tensor::RowClass;
        Pane pane = paneOf(surface, "verdict", {.map = ColorMap::Heat, .high = static_cast<double>(RowClass::Wrong)});
        pane.mismatches = scene.argmax->count(RowClass::Wrong);
        pane.classes = {nameOf(RowClass::Right), nameOf(RowClass::Tie), nameOf(RowClass::Wrong)};
        pane.hasColorBar = false;
        return pane;
    }
    Extent extent = extentOf(surface.statistics);
    extent.add({0, 0});
    Pane pane = paneOf(surface, std::string(kTitles[static_cast<std::size_t>(scene.metric)]),
                       {.map = ColorMap::Heat, .low = extent.low, .high = extent.high});
    pane.mismatches = scene.comparison->mismatches;
    return pane;
}

std::uint8_t flagsOf(const Layer& layer, std::uint64_t cell, double value) {
    std::uint8_t flags = layer.marked && layer.marked->contains(cell) ? HasMark : 0;
    if (layer.cells.hasMissing() && !layer.cells.isKnown(cell)) {
        flags |= HasMissing;
    } else if (std::isnan(value)) {
        flags |= HasNan;
    } else if (std::isinf(value)) {
        flags |= value > 0 ? HasPositiveInfinity : HasNegativeInfinity;
    }
    return flags;
}

} // namespace

Extent Scene::extent() const {
    Extent all = extentOf(main().statistics);
    if (comparison) {
        all.add(extentOf(reference()->statistics));
    }
    return all;
}

Scene loadScene(const SceneRequest& request, const Scene* previous, const Progress& progress) {
    Scene scene{.metric = request.metric};
    const auto attempt = [&](const auto& step) {
        try {
            step();
        } catch (const Error& error) {
            scene.problems.emplace_back(error.what());
        }
    };
    Tensor tensor = request.tensor;
    if (!request.as.empty()) {
        attempt([&] { tensor = tensor::reinterpret(request.tensor, request.as); });
    }
    const Plane plane(tensor.shape,
                      request.slicedShape == tensor.shape ? request.slicing : defaultSlicing(tensor.shape));
    std::shared_ptr<const tensor::CellSet> kept;
    if (request.mask && !request.reference && !request.argmaxOf) {
        attempt([&] {
            kept = std::make_shared<tensor::CellSet>(tensor::keptCells(*request.mask, tensor.shape, progress));
        });
    }
    scene.surfaces.push_back(makeSurface(std::move(tensor), plane, std::move(kept), previous, progress));
    if (request.reference) {
        attempt([&] { addComparison(scene, request, previous, progress); });
    }
    if (request.argmaxOf) {
        attempt([&] { addArgmax(scene, request, progress); });
    }
    return scene;
}

Heatmap heatmapOf(const Scene& scene, const ColorScale& scale) {
    const Tensor& a = scene.main().tensor;
    Heatmap heatmap{.plane = scene.main().layer.plane};
    heatmap.panes.push_back(paneOf(scene.main(), scene.comparison ? "A  " + a.name : tensor::typeText(a), scale));
    heatmap.panes[0].scale.fadesUnmarked = scene.keptCells() != nullptr;
    if (const Surface* b = scene.reference()) {
        heatmap.panes.push_back(paneOf(*b, "B  " + b->tensor.name, scale));
        heatmap.panes[0].hasColorBar = heatmap.panes[0].scale != heatmap.panes[1].scale;
    }
    if (scene.wrongCells() != nullptr) {
        heatmap.panes.push_back(verdictPane(scene));
    }
    return heatmap;
}

ColorScale fitted(ColorScale scale, Extent extent) {
    extent = extent.empty() ? Extent{0, 0} : extent;
    const double reach = std::max(std::abs(extent.low), std::abs(extent.high));
    scale.low = scale.map == ColorMap::Diverging ? -reach : extent.low;
    scale.high = scale.map == ColorMap::Diverging ? reach : extent.high;
    return scale;
}

Extent bulkOf(const Surface& surface, const Progress& progress) {
    constexpr std::size_t kBins = 4096;
    Extent extent = extentOf(surface.statistics);
    // An outlier can put all other values in one bin, so the search closes in on them.
    for (int round = 0; round < 12 && extent.low < extent.high; ++round) {
        const tensor::Histogram histogram =
            tensor::histogramOf(surface.tensor, extent.low, extent.high, kBins, progress);
        const double bin = extent.high / kBins - extent.low / kBins;
        const Extent bulk{histogram.quantile(0.01), histogram.quantile(0.99)};
        if (bulk.high - bulk.low > 64 * bin) {
            return bulk;
        }
        extent = {std::max(extent.low, bulk.low - bin), std::min(extent.high, bulk.high + bin)};
    }
    return extent;
}

std::optional<std::uint64_t> findNext(const Layer& layer, std::uint8_t flags, std::uint64_t from,
                                      const Progress& progress) {
    const std::uint64_t cells = layer.cells.count();
    if (flags == HasMark && layer.marked) {
        const std::optional<std::uint64_t> later = from < cells ? layer.marked->next(from) : std::nullopt;
        return later ? later : layer.marked->next(0);
    }
    std::vector<double> values(1 << 16);
    for (std::uint64_t done = 0; done < cells;) {
        progress.report("Searching", static_cast<double>(done) / static_cast<double>(cells));
        const std::uint64_t first = (from + done) % cells;
        const std::uint64_t count = std::min({values.size(), cells - first, cells - done});
        layer.cells.read(first, std::span(values).first(count));
        for (std::uint64_t at = 0; at < count; ++at) {
            if ((flagsOf(layer, first + at, values[at]) & flags) != 0) {
                return first + at;
            }
        }
        done += count;
    }
    return std::nullopt;
}

} // namespace kdbg::draw
