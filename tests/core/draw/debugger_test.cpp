#include "core/draw/debugger/footprint_picture.h"
#include "core/draw/debugger/thumbnail.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>

#include <algorithm>
#include <random>
#include <set>

namespace kdbg::draw {
namespace {

using explain::stepping::CellState;
using explain::stepping::Footprint;
using Use = Footprint::Use;

/// A store of 64 rows of 64 from an offset. Its rows lie `pitch` apart, and what is not in the tensor offends.
FootprintMap mapOfTile(const tensor::Shape& shape, const tensor::Shape& strides, std::int64_t first,
                       std::int64_t pitch) {
    Footprint footprint{.title = "Store to out",
                        .fineWord = "written",
                        .offendingWord = "outside",
                        .tensor = {.name = "out", .hasShape = true, .shape = shape, .strides = strides}};
    const tensor::StridedIndices indices(shape, strides);
    for (std::int64_t cell = 0; cell < 64L * 64; ++cell) {
        const std::int64_t offset = first + cell / 64 * pitch + cell % 64;
        footprint.cells.push_back({offset, indices.at(offset) ? Use::Fine : Use::Offending});
    }
    return mapOf(std::make_shared<const Footprint>(std::move(footprint)));
}

std::vector<Image> imagesIn(const DrawList& picture, const std::vector<Hit>& hits) {
    std::vector<Image> images;
    for (const Item& item : picture.items) {
        const auto* image = std::get_if<Image>(&item);
        if (image &&
            std::ranges::any_of(hits, [&](const Hit& hit) { return hit.rect.contains(image->rect.centre()); })) {
            images.push_back(*image);
        }
    }
    return images;
}

std::ptrdiff_t offendingPixelsIn(const Image& image) {
    return std::ranges::count(*image.pixels, colorOfUse(Use::Offending, Theme::light()));
}

} // namespace

TEST_CASE("cells beyond a tensor's end are drawn below it, and can be pointed at") {
    const FootprintMap map = mapOfTile({100, 64}, {64, 1}, 64L * 64, 64);
    CHECK(map.counts[indexOf(Use::Fine)] == 36UL * 64);
    CHECK(map.counts[indexOf(Use::Offending)] == 28UL * 64);
    CHECK(map.whole.window == Window{0, 0, 128, 64});
    const DrawList picture = drawFootprints({&map, 1}, {300, 400}, Theme::light());
    const Hit hit = picture.hits.at(0);
    const auto describe = [&](double row) {
        return describeFootprintAt(map, hit, {hit.rect.x + 1, hit.rect.y + hit.rect.height * (row + 0.5) / 128});
    };
    CHECK(describe(3) == "out[3, 0]");
    CHECK(describe(99) == "out[99, 0]: written");
    CHECK(describe(100) == "element 6,400, which is not in out: outside");
}

TEST_CASE("the gaps between a view's rows have a place, and a transposed matrix keeps its shape") {
    const FootprintMap view = mapOfTile({64, 64}, {128, 1}, 0, 64);
    CHECK(view.pitch == 128);
    CHECK(view.counts[indexOf(Use::Offending)] == 32UL * 64);
    CHECK(view.whole.ground.at(63) != 0);
    CHECK(view.whole.ground.at(64) == 0);
    CHECK(view.whole.uses.at(64) == Use::Offending);

    const FootprintMap transposed = mapOfTile({64, 100}, {1, 64}, 0, 64);
    const Hit hit = drawFootprints({&transposed, 1}, {400, 300}, Theme::light()).hits.at(0);
    CHECK(describeFootprintAt(transposed, hit, {hit.rect.right() - 0.5, hit.rect.y + 0.5}) == "out[0, 99]");
}

TEST_CASE("offending cells show in every picture, however large the tensor and however far off they lie") {
    std::mt19937_64 random(GENERATE(1, 2, 3, 4, 5, 6));
    const std::int64_t columns = std::int64_t{64} << random() % 24;
    const std::int64_t rows = (std::int64_t{6} << 30) / columns;
    const std::int64_t first = GENERATE_COPY((rows - 63) * columns, -(std::int64_t{1} << 31), INT64_MAX / 2);
    const FootprintMap map = mapOfTile({rows, columns}, {columns, 1}, first, columns);
    CHECK(map.whole.uses.size() + map.close.uses.size() < 60'000);
    const DrawList picture = drawFootprints({&map, 1}, {260, 120}, Theme::light());
    const std::vector<Image> images = imagesIn(picture, picture.hits);
    REQUIRE(images.size() == 2);
    CHECK(offendingPixelsIn(images[0]) > 0);
    CHECK(offendingPixelsIn(images[1]) > 20);
}

TEST_CASE("a thumbnail tells masked, undefined, unknown and NaN cells apart, and loses none when it shrinks") {
    const auto drawWith = [](CellState state, double value, const Theme& theme) {
        explain::stepping::Contents contents{.tensor = {.shape = {256, 256}}};
        contents.cells.resize(256UL * 256, {.state = explain::Value::State::Known, .real = 1});
        contents.states.resize(contents.cells.size());
        contents.cells[777].real = value;
        contents.states[777] = state;
        DrawList picture;
        drawThumbnail(picture, thumbnailOf(std::make_shared<const explain::stepping::Contents>(std::move(contents))),
                      {0, 0, 64, 32}, theme);
        return *std::get<Image>(picture.items.front()).pixels;
    };
    for (const Theme* theme : {&Theme::light(), &Theme::dark()}) {
        std::vector<std::vector<Color>> pictures{drawWith(CellState::Known, NAN, *theme)};
        for (const CellState state : {CellState::Known, CellState::Masked, CellState::Undefined, CellState::Unknown}) {
            const std::vector<Color> picture = drawWith(state, 1, *theme);
            CHECK(std::ranges::count(pictures, picture) == 0);
            pictures.push_back(picture);
        }
    }
}

} // namespace kdbg::draw
