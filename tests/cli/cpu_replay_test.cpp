#include "core/base/files.h"
#include "tests/support/numpy.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"

#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

namespace kdbg::test {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("replay --cpu says whether a recorded launch agrees, and why not") {
    const auto replayOf = [](const char* launch) {
        return runKdbg({"replay", "--cpu", "--json", dataPath("sessions/operations.kdbgsession"), "--launch", launch});
    };
    const nlohmann::json good = replayOf("99").json()["variants"][0];
    CHECK(good["name"] == "original");
    CHECK(good["matches"] == true);
    CHECK(good["differences"].empty());
    CHECK(good["error"].is_null());
    CHECK(good["unknown_cells"] == 0);

    const Run bad = replayOf("13");
    CHECK(bad.status == 0);
    const nlohmann::json variant = bad.json()["variants"][0];
    CHECK(variant["matches"] == false);
    CHECK(variant["differences"][0]["first"] == nlohmann::json{124});
    CHECK(variant["causes"][0] == "targets.1[124] is 65536 in the recording, but the IR computes inf exactly.");
}

TEST_CASE("replay --cpu runs loose IR, and keeps its outputs and any iteration's values") {
    const TemporaryDirectory folder;
    runNumpy("r = np.random.default_rng(0)\n"
             "for name in 'qkv': np.save(name, r.normal(size=(256, 64)).astype('e'))",
             folder.path());
    const auto replayWith = [&](std::vector<std::string> options) {
        options.insert(options.begin(),
                       {"replay", "--cpu", dataPath("hopper/compiled/attention_s3/attention.ttgir"), "--grid=2",
                        "--arg=q=q.npy", "--arg=k=k.npy", "--arg=v=v.npy", "--arg=o=zeros:256x64", "--arg=L=256"});
        return runKdbg(options, {.folder = folder.path()});
    };
    const auto exportFrom = [&](const char* session, const std::string& tensor) {
        REQUIRE(
            runKdbg({"export", session, "--tensor", tensor, "-o", tensor + ".npy"}, {.folder = folder.path()}).status ==
            0);
    };
    CHECK_THAT(replayWith({"-o", "all.kdbgsession"}).out, ContainsSubstring("no recorded outputs to compare (ttgir,"));
    exportFrom("all.kdbgsession", "o");
    REQUIRE(replayWith({"--watch=*", "--programs=1", "-o", "watched.kdbgsession"}).status == 0);
    exportFrom("watched.kdbgsession", "score");
    runNumpy(R"(q, k, v = (np.load(name + '.npy').astype(float) for name in 'qkv')
score = q @ k.T / 8
np.testing.assert_allclose(np.load('score.npy').squeeze()[2], score[128:, 128:192], atol=1e-5)
np.testing.assert_allclose(np.load('o.npy'), np.exp(score) / np.exp(score).sum(1)[:, None] @ v, atol=1e-3))",
             folder.path());
    CHECK(runKdbg({"tensors", "--json", folder / "watched.kdbgsession"}).json()["tensors"][0]["computed"] == true);

    for (const auto& [options, message] :
         std::map<std::vector<std::string>, std::string>{{{"--watch=score"}, "need -o"},
                                                         {{"--watch=scoer", "-o", "x.kdbgsession"}, "score"},
                                                         {{"--programs=2"}, "outside the grid"},
                                                         {{"--stage=source"}, "there is no"},
                                                         {{"--probe"}, "--probe"}}) {
        const Run refused = replayWith(options);
        CHECK(refused.status == 2);
        CHECK_THAT(refused.err, ContainsSubstring(message));
    }
}

TEST_CASE("replay --cpu knows a loose .source file for what it is") {
    const TemporaryDirectory folder;
    const auto source = sourcePath("resources/examples/block-pointer/attention.source");
    std::filesystem::copy_file(source, folder / "renamed.mlir");
    const Run replayed =
        runKdbg({"replay", "--cpu", "--json", source, folder / "renamed.mlir", "--grid=1", "--arg=q=random:128x64",
                 "--arg=k=random:128x64", "--arg=v=random:128x64", "--arg=out=zeros:128x64", "--arg=tokens=128"});
    CHECK(replayed.json()["variants"][0]["stage"] == "source");
    CHECK(replayed.json()["variants"][1]["stage"] == "source");
    CHECK(replayed.json()["variants"][1]["matches"] == true);

    const Run compiled = runKdbg({"replay", "--compile-only", "--json", "--python", python(), source});
    CHECK(compiled.json()["variants"][0]["registers"] > 0);
}

TEST_CASE("replay --cpu runs a fusion from XLA's dump") {
    const TemporaryDirectory folder;
    const RunOptions inFolder{.folder = folder.path()};
    runNumpy("np.save('x', np.random.default_rng(0).integers(-8, 8, (1024, 1024)).astype('f'))", folder.path());
    REQUIRE(runKdbg({"replay", "--cpu", dataPath("hopper/xla/module_2650.jit_block.triton_softmax.2.ttir.txt"),
                     "--grid=512", "--arg=0=x.npy", "--arg=1=zeros:1024x1024", "-o", "out.kdbgsession"},
                    inFolder)
                .status == 0);
    REQUIRE(runKdbg({"export", "out.kdbgsession", "--tensor=arg1", "-o", "y.npy"}, inFolder).status == 0);
    runNumpy("e = np.exp(np.load('x.npy').astype(float))\n"
             "np.testing.assert_allclose(np.load('y.npy'), e / e.sum(1)[:, None], rtol=1e-5)",
             folder.path());

    const Run early =
        runKdbg({"replay", "--cpu", dataPath("xla/jaxlib-0.6.0/module_0001.jit_layer.triton_softmax.2.ttir"),
                 "--grid=1", "--arg=0=0", "--arg=1=0"});
    CHECK(early.status == 2);
    CHECK_THAT(early.err, ContainsSubstring("%arg0 is a whole tensor"));
}

} // namespace kdbg::test
