#include "core/session/session_file.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"
#include "tests/support/replay_rig.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace kdbg::replay {
namespace {

using Catch::Matchers::ContainsSubstring;
using Words = std::vector<std::string>;

/// A folder with a Python that has no packages: PTX needs none, and it starts sooner.
struct Rig {
    TemporaryDirectory folder;
    test::RunOptions options{.environment = test::standInEnvironment(), .folder = folder.path()};

    Rig() {
        writeFile(folder / "python",
                  fmt::format("#!/bin/sh\necho noise\nexec '{}' -S \"$@\"\n", test::python().string()));
        std::filesystem::permissions(folder / "python", std::filesystem::perms::owner_all);
        options.environment["KDBG_PYTHON"] = folder / "python";
        options.environment["KDBG_STAND_IN_LOG"] = folder / "log";
    }

    static std::string ptxOf(const std::string& name, const std::string& extra = {}) {
        return fmt::format(".version 8.0\n.target sm_90a\n.address_size 64\n{1}\n.visible .entry {0}(\n"
                           ".param .u64 x, .param .u64 y, .param .u32 n)\n.maxntid 128, 1, 1\n{{\n"
                           "ld.param.u64 %a, [x];\nld.param.u64 %b, [y];\nld.param.u32 %c, [n];\n"
                           "mov.u32 %d, smem;\nret;\n}}\n",
                           name, extra);
    }

    /// Loose PTX files of these kernels, with arguments.
    Words loose(const Words& names) const {
        Words words{"--grid=3,2", "--arg=0=random:8xi32", "--arg=1=random:2x4xi32", "--arg=arg2=8"};
        for (const std::string& name : names) {
            writeFile(folder / (name + ".ptx"), ptxOf(name));
            words.push_back(name + ".ptx");
        }
        return words;
    }

    test::Run replay(Words words, const Words& more = {}) const {
        words.insert(words.begin(), {"replay", "--runs=4"});
        words.insert(words.end(), more.begin(), more.end());
        return test::runKdbg(words, options);
    }

    std::string log() const { return std::string(readFile(folder / "log").view()); }

    /// y is x without its first element, so the kernel's running sum shows whether they still overlap.
    std::string saveAliased(const std::vector<std::int32_t>& after) const {
        session::Session session;
        const KernelId kernel = session.add(session::Kernel{.name = "add"});
        session.add(session::Document{"add.ptx", ir::Stage::Ptx, kernel, makeBlob(ptxOf("add")), {}});
        const LaunchId launch = test::addLaunch(session, kernel);
        test::addArgument(session, launch, "x", 0, {1, 2, 3}, {after.begin(), after.end() - 1}, "0x7f10");
        test::addArgument(session, launch, "y", 1, {2, 3, 4}, {after.begin() + 1, after.end()}, "0x7f14");
        test::addArgument(session, launch, "n", 2, {3});
        test::addLaunch(session, kernel);
        session::save(session, folder / "run.kdbgsession", {}, {.isForced = true});
        return "run.kdbgsession";
    }
};

} // namespace

TEST_CASE("variants are interleaved, each run starts from the same inputs, and outputs are compared") {
    const Rig rig;
    const test::Run run = rig.replay(rig.loose({"add_us200", "add_us50", "add_wrong", "add_varies"}), {"--json"});
    REQUIRE(run.status == 0);
    const nlohmann::json variants = run.json()["variants"];
    CHECK(variants[0]["median_ns"] == 200'000);
    CHECK(variants[0]["matches"].is_null());
    CHECK(variants[0]["registers"] == 40);
    CHECK(variants[0]["spills"] == 3);
    CHECK(variants[1]["name"] == "add_us50.ptx");
    CHECK(variants[1]["speedup"] == 4.0);
    CHECK(variants[1]["runs"] == 4);
    CHECK(variants[1]["matches"] == true);
    CHECK(variants[1]["varies"] == false);
    CHECK(variants[2]["matches"] == false);
    CHECK(variants[2]["differences"][0]["first"] == nlohmann::json{0, 1});
    CHECK(variants[3]["varies"] == true);
    CHECK(variants[3]["matches"] == false);
    const std::string shape = " grid 3,2 block 128 shared 0 cluster 1\n";
    CHECK_THAT(rig.log(), ContainsSubstring("add_varies" + shape + "add_us50" + shape + "add_wrong" + shape));
    CHECK_THAT(rig.log(), !ContainsSubstring("add_us50" + shape + "add_us50"));
}

TEST_CASE("the table gives the difference, and a tolerance lets it match") {
    const Rig rig;
    const Words files = rig.loose({"add", "add_wrong"});
    CHECK_THAT(rig.replay(files).out, ContainsSubstring("arg1: 1 of 8 cells differ, by up to 1, first at [0, 1]"));
    const nlohmann::json wrong = rig.replay(files, {"--atol=1", "--json"}).json()["variants"][1];
    CHECK(wrong["matches"] == true);
    CHECK(wrong["identical"] == false);
}

TEST_CASE("variants that change nothing are not said to match") {
    const Rig rig;
    const Words files = rig.loose({"add", "add_wrong"});
    const nlohmann::json variant = rig.replay(files, {"--arg=2=0", "--json"}).json()["variants"][1];
    CHECK(variant["matches"].is_null());
    CHECK(variant["identical"].is_null());
    CHECK_THAT(rig.replay(files, {"--arg=2=0"}).out,
               ContainsSubstring("changed nothing") && !ContainsSubstring("same bits"));
}

TEST_CASE("outputs that vary are given a size, and a race is suspected only beyond rounding") {
    const Rig rig;
    const Words files = rig.loose({"add_varies"});
    CHECK_THAT(rig.replay(files).err, ContainsSubstring("by up to 1,") && ContainsSubstring("look for a race"));
    // The stand-in adds 1 to the bits of one cell, which for a float is one step.
    const test::Run floats = rig.replay(files, {"--arg=0=zeros:8xi32", "--arg=1=random:8xf32"});
    CHECK_THAT(floats.err, ContainsSubstring("the size of rounding") && !ContainsSubstring("race"));
}

TEST_CASE("only a pipeline is called safe, and the table says what that leaves out") {
    const Rig rig;
    const std::string race = "%v = tt.load %p : !tt.ptr<f32>\ntt.store %q, %v : !tt.ptr<f32>\n";
    const std::string head = "tt.func public @k(%p: !tt.ptr<f32>, %q: !tt.ptr<f32>, %n: i32) {\n";
    writeFile(rig.folder / "straight.ttir", head + race + "tt.return\n}\n");
    writeFile(rig.folder / "loop.ttir", head +
                                            "%c0 = arith.constant 0 : i32\n%c1 = arith.constant 1 : i32\n"
                                            "scf.for %i = %c0 to %n step %c1 : i32 {\n" +
                                            race + "}\ntt.return\n}\n");
    const Words racy{"straight.ttir", "loop.ttir", "--compile-only", "--python", test::python()};
    const nlohmann::json variants = rig.replay(racy, {"--json"}).json()["variants"];
    CHECK(variants.at(0).at("verdict").is_null());
    CHECK(variants.at(1).at("verdict").is_null());
    CHECK_THAT(rig.replay(racy).out, ContainsSubstring("Nothing was checked") && !ContainsSubstring("safe"));
    CHECK_THAT(rig.replay({test::dataPath("hopper/compiled/matmul_s3/matmul.ttgir"), "--compile-only"}).out,
               ContainsSubstring("pipeline safe") && ContainsSubstring("in global memory were not"));
}

TEST_CASE("a variant that faults or hangs fails alone") {
    const Rig rig;
    const test::Run run = rig.replay(rig.loose({"add", "add_fault", "add_hang", "add_us7"}), {"--json", "--timeout=1"});
    CHECK(run.status == 2);
    const nlohmann::json variants = run.json()["variants"];
    CHECK_THAT(variants[1]["error"], ContainsSubstring("illegal memory access"));
    CHECK(variants[2]["error"] == "it did not end within 1 s");
    CHECK(variants[2]["median_ns"].is_null());
    CHECK(variants[3]["median_ns"] == 7000);
    CHECK(variants[3]["matches"] == true);
}

TEST_CASE("a session's launch runs with its arguments overlapping as they did") {
    const Rig rig;
    const nlohmann::json right = rig.replay({rig.saveAliased({1, 3, 6, 10}), "--launch=0", "--json"}).json();
    CHECK(right["variants"][0]["name"] == "original");
    CHECK(right["variants"][0]["matches"] == true);
    CHECK(right["warnings"].empty());
    CHECK_THAT(rig.log(), ContainsSubstring("grid 4,2 block 64"));

    const test::Run wrong = rig.replay({rig.saveAliased({1, 3, 5, 7})});
    CHECK_THAT(wrong.err, ContainsSubstring("does not give the recorded outputs"));
    CHECK(rig.replay({"run.kdbgsession", "--arg=n=1", "--json"}).json()["variants"][0]["matches"].is_null());
    CHECK_THAT(rig.replay({"run.kdbgsession", "--launch=1"}).err, ContainsSubstring("capture --snapshot add"));
}

TEST_CASE("edited code that is not safe runs only when forced") {
    const Rig rig;
    session::save(test::standInLaunch("matmul_s3/matmul"), rig.folder / "matmul.kdbgsession");
    const std::string hazard = test::dataPath("hopper/edits/matmul_s3.copy_wait_plus1.ttgir");
    for (const Words& words : {Words{"matmul.kdbgsession", "--ir", hazard}, Words{hazard}}) {
        const test::Run run = rig.replay(words);
        CHECK(run.status == 2);
        CHECK_THAT(run.err, ContainsSubstring("it has a hazard: line") && ContainsSubstring("--force"));
    }
    rig.loose({"add_us9"});
    const Words edited{rig.saveAliased({1, 3, 6, 10}), "--ir", "add_us9.ptx", "--json"};
    CHECK_THAT(rig.replay(edited).err, ContainsSubstring("not known to be safe"));
    CHECK_FALSE(std::filesystem::exists(rig.folder / "log"));
    CHECK(rig.replay(edited, {"--force"}).json()["variants"][1]["median_ns"] == 9000);
    CHECK_THAT(rig.replay({test::dataPath("hopper/compiled/matmul_tma_s3/matmul_tma.ptx")}).err,
               ContainsSubstring("mbarriers"));
}

TEST_CASE("shared memory and clusters come from --shared or from the metadata beside the file") {
    const Rig rig;
    const Words files = rig.loose({"add"});
    writeFile(rig.folder / "add.ptx", Rig::ptxOf("add", ".extern .shared .align 16 .b8 smem[];"));
    CHECK_THAT(rig.replay(files).err, ContainsSubstring("give --shared"));
    CHECK_THAT(rig.replay(files, {"--shared=1MiB"}).err, ContainsSubstring("1048576 bytes of shared memory"));
    writeFile(rig.folder / "add.json", R"({"num_warps": 4, "num_ctas": 2, "shared": 65536})");
    CHECK(rig.replay(files).status == 0);
    CHECK_THAT(rig.log(), ContainsSubstring("grid 6,2 block 128 shared 65536 cluster 2"));
}

TEST_CASE("the reproducer runs without kdbg, from wherever it is moved") {
    const Rig rig;
    const Words files = rig.loose({"add", "add_wrong_us30", "add_us20"});
    REQUIRE(rig.replay(files, {"--reproducer=first"}).status == 0);
    CHECK_FALSE(std::filesystem::exists(rig.folder / "log"));
    std::filesystem::rename(rig.folder / "first", rig.folder / "second");
    const test::Run run = test::run({rig.folder / "python", "second/reproduce.py"}, rig.options);
    CHECK_THAT(run.out, ContainsSubstring("add_wrong_us30.ptx: 30.0 us, differs from the first\n"
                                          "add_us20.ptx: 20.0 us, same bits as the first\n"));
    CHECK_THAT(rig.replay(files, {"--reproducer=."}).err, ContainsSubstring("holds something else"));

    CHECK(rig.replay(files, {"--reproducer=second", "--timeout=7000"}).status == 0);
    writeFile(rig.folder / "second/reproduce.py", "# edited");
    CHECK_THAT(rig.replay(files, {"--reproducer=second", "--force"}).err, ContainsSubstring("an edited one"));
    CHECK(readFile(rig.folder / "second/reproduce.py").view() == "# edited");
    CHECK_THAT(std::string(readFile(rig.folder / "second/job.json").view()),
               ContainsSubstring(R"("compile_seconds": 7000.0,)"));
}

TEST_CASE("what is missing on this machine is named") {
    Rig rig;
    const Words files = rig.loose({"add"});
    CHECK_THAT(rig.replay(files, {"--python=no-such-python"}).err, ContainsSubstring("no-such-python: cannot run"));
    CHECK_THAT(rig.replay(files, {"--python=false"}).err, ContainsSubstring("false: the replay failed"));
    CHECK_THAT(rig.replay({test::dataPath("hopper/probes/original.ttgir"), "--compile-only"}).err,
               ContainsSubstring("has no Triton; choose another with --python"));
    rig.options.environment["KDBG_STAND_IN_NO_DEVICE"] = "1";
    const test::Run run = rig.replay(files);
    CHECK(run.status == 2);
    CHECK(run.err == "kdbg: replay needs an NVIDIA GPU: no device is detected (CUDA error 100)\n");
}

TEST_CASE("a replay with a watch reports its cost, and never writes over a session") {
    Rig rig;
    session::save(test::standInLaunch("row_argmax/row_argmax"), rig.folder / "run.kdbgsession");
    const Words watch{"run.kdbgsession", "--watch=best", "--json", "--python", test::python()};
    CHECK_THAT(rig.replay(watch).err, ContainsSubstring("need -o SESSION"));
    CHECK_THAT(rig.replay(watch, {"-o", "run.kdbgsession"}).err, ContainsSubstring("the file exists"));
    rig.options.environment["KDBG_STAND_IN"] = "us100 us125";
    const nlohmann::json watched = rig.replay(watch, {"-o", "new.kdbgsession"}).json()["variants"][1];
    CHECK(watched["name"] == "watched");
    CHECK(watched["median_ns"] == 125'000);
    CHECK(session::open(rig.folder / "new.kdbgsession").launches.size() == 1);
}

TEST_CASE("neither a kernel's name nor its metadata can make the compiler write a file") {
    const Rig rig;
    writeFile(rig.folder / "name.ttir", "tt.func public @\"../../name\"() {\n  tt.return\n}\n");
    CHECK_THAT(rig.replay({"name.ttir", "--compile-only"}).err, ContainsSubstring("is no name for a kernel"));
    writeFile(rig.folder / "k.ttir", "tt.func public @k() {\n  tt.return\n}\n");
    writeFile(rig.folder / "k.json", R"({"num_warps": 4, "ptx_options": "-O2 -o written"})");
    CHECK_THAT(rig.replay({"k.ttir", "--compile-only", "--python", test::python()}).err,
               ContainsSubstring("the option -o, which replay does not pass on"));
}

TEST_CASE("Triton compiles other options and edits outside the user's cache, and its errors are explained") {
    Rig rig;
    session::Session session = test::standInLaunch("matmul_small_s3/matmul");
    session.documents[2].content = makeBlob(std::string(R"({"num_warps": 2, "triton_version": "3.1.0"})"));
    session::save(session, rig.folder / "old.kdbgsession");
    std::string broken(session.documents[1].content->readAll().view());
    writeFile(rig.folder / "broken.ttgir", broken.replace(broken.find("arith.muli"), 10, "arith.mull"));
    rig.options.environment["TRITON_CACHE_DIR"] = rig.folder / "cache";

    const test::Run run = rig.replay({"old.kdbgsession", "--json", "--force", "--python", test::python(),
                                      "--num-stages=2", "--num-warps=4", "--ir=broken.ttgir"});
    CAPTURE(run.out);
    const nlohmann::json variants = run.json()["variants"];
    CHECK(variants[0]["matches"] == true);
    CHECK_THAT(variants[1]["error"], ContainsSubstring("line 23: error: custom op 'arith.mull'") &&
                                         ContainsSubstring("comes from Triton 3.1.0"));
    CHECK(variants[2]["name"] == "num_stages=2,num_warps=4");
    CHECK(variants[2]["shared_bytes"] < variants[0]["shared_bytes"]);
    CHECK_THAT(rig.log(), ContainsSubstring("block 64") && ContainsSubstring("block 128"));
    CHECK_THAT(run.err, ContainsSubstring("was compiled by Triton 3.1.0"));
    CHECK_FALSE(std::filesystem::exists(rig.folder / "cache"));
}

} // namespace kdbg::replay
