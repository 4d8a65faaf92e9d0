#include "core/base/files.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;

json kernelWarningsIn(const json& answer) {
    json found = json::array();
    std::ranges::copy_if(answer["findings"], std::back_inserter(found),
                         [](const json& it) { return it["kernel"] == "matmul" && it["kind"] != "compilation"; });
    return found;
}

} // namespace

TEST_CASE("profile names the argument that keeps a load narrow, and is content once it is mended") {
    const json slow = runKdbg({"profile", "--json", dataPath("limits/divisibility.kdbgsession")}).json();
    const json findings = kernelWarningsIn(slow);
    REQUIRE(findings.size() == 1);
    CHECK(findings[0]["kind"] == "not_vectorised");
    CHECK(findings[0]["severity"] == "warning");
    CHECK(findings[0]["source"]["line"] == 35);
    CHECK(findings[0]["evidence"]["arguments"] == "K");
    CHECK_THAT(findings[0]["remedy"], ContainsSubstring("K = K // 8 * 8"));

    const json kernel = slow["kernels"][0];
    CHECK(kernel["flops"] == 2LL * 4096 * 4096 * 65 * 64);
    CHECK(kernel["bytes"] == 2 * 4096 * (4104 + 4104 + 4096));
    CHECK(kernel["bound"] == "tensor_f16");
    CHECK(kernel["limit_ns"] > 138'000);
    CHECK(kernel["limit_ns"] < 143'000);
    CHECK(kernel["occupancy"] == 0.125);
    CHECK(kernel["accesses"][0]["vector_bytes"] == 2);
    CHECK(kernel["accesses"][2]["kind"] == "store");
    CHECK(kernel["accesses"][2]["sectors"] == 4096 * 4096 * 2 / 32);

    const json fixed = runKdbg({"profile", "--json", dataPath("limits/divisibility_fixed.kdbgsession")}).json();
    CHECK(kernelWarningsIn(fixed).empty());
    CHECK(fixed["kernels"][0]["accesses"][0]["vector_bytes"] == 16);
}

TEST_CASE("profile writes the pictures of a kernel, and says what it cannot draw") {
    const TemporaryDirectory folder;
    const auto draw = [&](const char* kernel, std::vector<std::string> options) {
        options.insert(options.begin(), {"profile", dataPath("limits/accesses.kdbgsession"), "--kernel", kernel});
        return runKdbg(options, {.folder = folder.path()});
    };
    REQUIRE(draw("far_apart", {"--roofline", "r.svg", "--annotate", "a.svg", "--threads", "t.svg"}).status == 0);
    const auto textOf = [&](const char* name) { return std::string(readFile(folder / name).view()); };
    CHECK_THAT(textOf("r.svg"), ContainsSubstring("far_apart"));
    CHECK_THAT(textOf("a.svg"), ContainsSubstring("mask=at &lt; n"));
    CHECK_THAT(textOf("t.svg"), ContainsSubstring("load x"));
    REQUIRE(draw("far_apart", {"--threads", "store.svg", "--line", "15"}).status == 0);
    CHECK_THAT(textOf("store.svg"), ContainsSubstring("store out"));

    const Run wrongLine = draw("far_apart", {"--threads", "none.svg", "--line", "3"});
    CHECK(wrongLine.status == 2);
    CHECK_THAT(wrongLine.err, ContainsSubstring("lines 14, 15"));
    CHECK_THAT(draw("*elementwise*", {"--annotate", "none.svg"}).err, ContainsSubstring("no accesses"));
    CHECK_THAT(draw("far_apart", {"--roofline", "none.png"}).err, ContainsSubstring(".svg"));
    CHECK_FALSE(std::filesystem::exists(folder / "none.svg"));
}

} // namespace kdbg::test
