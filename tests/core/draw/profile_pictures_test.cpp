#include "core/draw/flame_picture.h"
#include "core/draw/timeline_picture.h"
#include "tests/support/simulated_program.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_floating_point.hpp>

#include <algorithm>

namespace kdbg::draw {
namespace {

session::SessionPtr twoLayerRun() {
    test::SimulatedProgram program;
    for (int step = 0; step < 4; ++step) {
        program.work(5, 2000);
        program.launch({"aten::mm", 10, 1500, "model.0.up"});
        program.launch({"aten::mm", 10, 1500, "model.1.up"});
        program.launch({"aten::relu", 11, 1000, "model.1.act", {}, "clamp_kernel"});
        program.item(12);
    }
    return std::make_shared<session::Session>(program.finish());
}

Rect flameBoxOf(const DrawList& picture, std::span<const profile::FlameNode> nodes, std::string_view label) {
    const auto hit =
        std::ranges::find(picture.hits, label, [&](const Hit& each) -> auto& { return nodes[each.id].label; });
    REQUIRE(hit != picture.hits.end());
    return hit->rect;
}

} // namespace

TEST_CASE("a flame graph gives each line, op and cause its share of the width") {
    const auto within = [](double width) { return Catch::Matchers::WithinAbs(width, 5); };
    const session::SessionPtr session = twoLayerRun();
    const profile::Profile profile(*session);
    const std::vector<profile::FlameNode> nodes = flameOf(profile, profile::FlameKind::Stacks);
    const DrawList whole = drawFlame(nodes, 0, 600, Theme::light());
    CHECK_THAT(flameBoxOf(whole, nodes, "train.py:10 main").width, within(300));
    CHECK_THAT(flameBoxOf(whole, nodes, "idle: work on the host").width, within(200));
    CHECK(flameBoxOf(whole, nodes, "aten::relu").y > flameBoxOf(whole, nodes, "train.py:11 main").y);

    const auto line =
        static_cast<std::uint32_t>(whole.hitAt(flameBoxOf(whole, nodes, "train.py:11 main").centre())->id);
    CHECK_THAT(flameBoxOf(drawFlame(nodes, line, 600, Theme::light()), nodes, "aten::relu").width, within(600));

    const std::vector<profile::FlameNode> modules = flameOf(profile, profile::FlameKind::Modules);
    CHECK_THAT(flameBoxOf(drawFlame(modules, 0, 600, Theme::light()), modules, "up").width, within(300));
}

TEST_CASE("the timeline links a launch to its call, and names the cause of a gap") {
    const TimelineData data(twoLayerRun());
    const TimelineLayout layout(data, {});
    const LaunchId relu{6};
    const TimelineViewport viewport{.size = {4000, 200}, .window = data.extent, .selected = relu};
    const DrawList picture = drawTimeline(data, layout, viewport, Theme::light());
    const TimeScale scale = scaleOf(layout, viewport.size, viewport.window);

    const timeline::Range& call = data.host.table()[*data.host.issuerOf(relu)];
    CHECK(data.host.launchOf(*data.host.issuerOf(relu)) == relu);
    CHECK(std::ranges::any_of(picture.items, [&](const Item& item) {
        const auto* link = std::get_if<Path>(&item);
        return link && link->points.front().x == scale.xOf(call.start) &&
               link->points.back().x == scale.xOf(data.session->launches[relu].start);
    }));
    CHECK(std::ranges::any_of(picture.items, [](const Item& item) {
        const auto* label = std::get_if<Text>(&item);
        return label && label->text.ends_with("work on the host at train.py:5");
    }));
}

} // namespace kdbg::draw
