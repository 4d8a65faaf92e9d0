#include "core/draw/kernel/thread_map.h"
#include "tests/support/paths.h"
#include "tests/views/support/widgets.h"
#include "views/profile/kernel/kernel_details_view.h"

#include <QLabel>
#include <QTabWidget>

#include <algorithm>

namespace kdbg::views {
namespace {

/// The details of the kernels before their remedies.
struct SlowKernels {
    SlowKernels(std::initializer_list<std::string_view> names) {
        selection.setSession(test::openSession({test::dataPath("limits/remedies.kdbgsession")}));
        const session::Session& session = *selection.session();
        const profile::KernelProfiler profiler(session);
        for (const std::string_view name : names) {
            const auto launches = session.launches.all();
            const auto launch = std::ranges::find_if(launches, [&](const timeline::Launch& it) {
                const std::optional<KernelId> kernel = session.launches.setupOf(it).kernel;
                return kernel && session[*kernel].name == name;
            });
            REQUIRE(launch != launches.end());
            kernels->push_back(profiler.profile({static_cast<LaunchId>(launch - launches.begin())}));
        }
        view.setKernels(kernels);
        view.showKernel(0);
        test::show(view, 1200, 520);
    }

    SelectionModel selection;
    std::shared_ptr<std::vector<profile::KernelProfile>> kernels =
        std::make_shared<std::vector<profile::KernelProfile>>();
    KernelDetailsView view{selection};
};

const draw::Text* textIn(const Canvas& canvas, std::string_view part) {
    for (const draw::Item& item : canvas.picture().items) {
        if (const auto* text = std::get_if<draw::Text>(&item); text && text->text.find(part) != std::string::npos) {
            return text;
        }
    }
    return nullptr;
}

} // namespace

TEST_CASE("a kernel's details open on its wasteful access, and a click in the source shows another") {
    SlowKernels slow{"uncoalesced_store_before"};
    auto& source = test::child<KernelCanvas>(slow.view, "source");
    auto& threads = test::child<KernelCanvas>(slow.view, "threads");
    test::screenshot(slow.view, "kernel-accesses");
    REQUIRE(textIn(source, "tl.store(out") != nullptr);
    REQUIRE(textIn(source, "8.0×") != nullptr);
    CHECK(textIn(source, "8.0×")->rect.y == textIn(source, "tl.store(out")->rect.y);
    CHECK(textIn(source, "uncoalesced: ") != nullptr);
    CHECK(textIn(threads, "store out") != nullptr);
    CHECK(textIn(threads, "32 sectors") != nullptr);
    const profile::GlobalAccess& store = slow.kernels->front().accesses.back();
    CHECK(draw::describeThreadHit(store, threads.picture().hits.at(33)) == "Warp 1, lane 1 (thread 33): out[135168]");

    test::click(source, textIn(source, "load x")->rect.centre());
    CHECK(slow.selection.current().op == slow.kernels->front().accesses.front().op);
    CHECK(textIn(threads, "load x") != nullptr);
    CHECK(textIn(threads, "16 sectors") != nullptr);
    test::screenshot(slow.view, "kernel-accesses-coalesced");
}

TEST_CASE("a click on the roofline shows that kernel") {
    SlowKernels slow{"spills_row_before",   "spills_row_after",        "spills_matmul_before",
                     "spills_matmul_after", "uncoalesced_store_after", "no_tensor_cores_ieee_before"};
    test::child<QTabWidget>(slow.view, "kernelTabs").setCurrentIndex(1);
    test::settle();
    auto& roofline = test::child<KernelCanvas>(slow.view, "roofline");
    test::screenshot(slow.view, "kernel-roofline");
    const auto dotOf = [&](std::size_t kernel) {
        const std::vector<draw::Hit>& hits = roofline.picture().hits;
        return std::ranges::find(hits, kernel, &draw::Hit::id)->rect.centre();
    };
    REQUIRE(roofline.picture().hits.size() == 5);
    CHECK(textIn(roofline, "1 kernel with no known FLOPs") != nullptr);
    // The same work in less time lies straight above, and a matmul to the right.
    CHECK(std::abs(dotOf(0).x - dotOf(1).x) < 1);
    CHECK(dotOf(1).y < dotOf(0).y);
    CHECK(dotOf(3).x > dotOf(1).x);

    std::optional<std::size_t> clicked;
    QObject::connect(&slow.view, &KernelDetailsView::kernelClicked, [&](std::size_t kernel) { clicked = kernel; });
    test::click(roofline, dotOf(3));
    CHECK(clicked == 3);
    CHECK(test::child<QLabel>(slow.view, "kernelSummary").text().contains("f16 tensor cores"));
}

} // namespace kdbg::views
