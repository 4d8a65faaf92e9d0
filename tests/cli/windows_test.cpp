#include "core/base/files.h"
#include "core/session/session_file.h"
#include "tests/support/numpy.h"
#include "tests/support/paths.h"

#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <random>

namespace kdbg::test {
namespace {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;

json windowsOf(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"windows", "--json"});
    return runKdbg(arguments).json();
}

json column(const json& track, const char* key) {
    json values = json::array();
    for (const json& step : track.at("steps")) {
        values.push_back(step.at(key));
    }
    return values;
}

/// A kernel round the ops, with the constants %c0 to %c8 and an 8x8 block pointer %p into a 20x30 tensor.
struct Kernel {
    explicit Kernel(const std::string& ops) {
        std::string text = "tt.func public @k(%x: !tt.ptr<f32>, %n: i32) {\n";
        for (int number = 0; number <= 8; ++number) {
            text += fmt::format("  %c{0} = arith.constant {0} : i32\n", number);
        }
        writeFile(path, text + R"(  %one = arith.constant 1 : i64
  %rows = arith.constant 20 : i64
  %columns = arith.constant 30 : i64
  %p = tt.make_tensor_ptr %x, [%rows, %columns], [%columns, %one], [%c0, %c0] {order = array<i32: 1, 0>} : <tensor<8x8xf32>>
)" + ops + "\n  tt.return\n}\n");
    }

    TemporaryDirectory folder;
    std::string path = folder / "k.ttir";
};

} // namespace

TEST_CASE("The IR alone gives the windows and the tiles that a GPU recorded") {
    const std::string session = dataPath("sessions/watched_awkward.kdbgsession");
    const json tracks =
        windowsOf({session, "--kernel=edges", "--arg=rows=12", "--arg=columns=40", "--arg=pitch=48"})["windows"];
    REQUIRE(tracks.size() == 2);
    CHECK(tracks[0]["recorded"]);
    CHECK_FALSE(tracks[1]["recorded"]);
    for (const char* key : {"iteration", "argument", "origin", "shape", "strides", "offsets", "outside"}) {
        CHECK(column(tracks[0], key) == column(tracks[1], key));
    }
    CHECK(column(tracks[0], "outside") == json{64, 64, 160});
}

TEST_CASE("A tile is NumPy's slice of the padded tensor, wherever the window lies") {
    std::mt19937 random(6);
    const TemporaryDirectory folder;
    runNumpy("np.save('x.npy', np.arange(600, dtype='f').reshape(20, 30))", folder.path());
    std::string check = "x = np.pad(np.load('x.npy'), 16, constant_values=np.nan)\n";
    for (int trial = 0; trial < 8; ++trial) {
        const int row = static_cast<int>(random() % 34) - 10;
        const int place = static_cast<int>(random() % 44) - 10;
        const Kernel kernel(fmt::format(R"(%row = arith.constant {} : i32
  %q = tt.advance %p, [%row, %n] : <tensor<8x8xf32>>
  %t = tt.load %q {{boundaryCheck = array<i32: 0, 1>, padding = 2 : i32}} : !tt.ptr<tensor<8x8xf32>>)",
                                        row));
        const json step = windowsOf({kernel.path, folder / "x.npy", fmt::format("--arg=n={}", place), "-o",
                                     folder / fmt::format("{}.npy", trial)})["windows"][0]["steps"][0];
        check += fmt::format("t = x[{0}:{0} + 8, {1}:{1} + 8]\nnp.testing.assert_array_equal(np.load('{2}.npy'), t)\n"
                             "assert np.isnan(t).sum() == {3}\n",
                             row + 16, place + 16, trial, step["outside"].dump());
    }
    runNumpy(check, folder.path());
}

TEST_CASE("What depends on an unknown argument stays unknown until it is given") {
    const Kernel kernel(
        R"(%last = scf.for %i = %c0 to %n step %c1 iter_args(%q = %p) -> (!tt.ptr<tensor<8x8xf32>>) : i32 {
    %t = tt.load %q : !tt.ptr<tensor<8x8xf32>>
    %late = arith.cmpi sgt, %i, %c5 : i32
    %down = arith.select %late, %c1, %c0 : i32
    %next = tt.advance %q, [%down, %c8] : <tensor<8x8xf32>>
    scf.yield %next : !tt.ptr<tensor<8x8xf32>>
  }
  %u = tt.load %last : !tt.ptr<tensor<8x8xf32>>)");
    const json unknown = windowsOf({kernel.path});
    CHECK(unknown["inputs"] == json::parse(R"([{"name": "n", "value": null}])"));
    CHECK(column(unknown["windows"][0], "certain") == json{false, false, false, false});
    CHECK(column(unknown["windows"][1], "offsets") == json::parse("[[null, null]]"));
    CHECK_THAT(runKdbg({"windows", kernel.path}).err, ContainsSubstring("--arg n=N"));

    const json known = windowsOf({kernel.path, "--arg", "n=8"})["windows"];
    CHECK(column(known[0], "outside") == json{0, 0, 0, 16, 64, 64, 64, 64});
    CHECK(column(known[1], "offsets") == json::parse("[[2, 64]]"));
    CHECK_THAT(
        runKdbg({"windows", kernel.path, "--arg", "n=8"}).out,
        ContainsSubstring("At iteration 3, 16 of 64 cells lie out of bounds along axis 1, with no boundary check."));
    CHECK(windowsOf({kernel.path, "--arg", "n=2000000000", "--iteration=0"})["notes"].size() == 1);

    for (const char* option : {"--arg=m=1", "--arg=n", "--program=x", "--name=z", "--line=1", "-otile.npy"}) {
        CAPTURE(option);
        CHECK(runKdbg({"windows", kernel.path, option}).status == 2);
    }
}

TEST_CASE("Glued pointers are one window only where they lie side by side") {
    const Kernel kernel(R"(%below = tt.advance %p, [%c8, %c0] : <tensor<8x8xf32>>
  %tall = triton_intel_gpu.glue %p, %below : (!tt.ptr<tensor<8x8xf32>>, !tt.ptr<tensor<8x8xf32>>) -> !tt.ptr<tensor<16x8xf32>>
  %t = tt.load %tall : !tt.ptr<tensor<16x8xf32>>
  %corner = triton_intel_gpu.extract %tall[3] : !tt.ptr<tensor<16x8xf32>> -> !tt.ptr<tensor<8x4xf32>>
  %u = tt.load %corner : !tt.ptr<tensor<8x4xf32>>
  %swapped = triton_intel_gpu.glue %below, %p : (!tt.ptr<tensor<8x8xf32>>, !tt.ptr<tensor<8x8xf32>>) -> !tt.ptr<tensor<16x8xf32>>
  %lower = triton_intel_gpu.extract %swapped[0] : !tt.ptr<tensor<16x8xf32>> -> !tt.ptr<tensor<8x8xf32>>
  %v = tt.load %lower : !tt.ptr<tensor<8x8xf32>>
  %w = tt.load %swapped : !tt.ptr<tensor<16x8xf32>>)");
    const json tracks = windowsOf({kernel.path})["windows"];
    REQUIRE(tracks.size() == 4);
    CHECK(tracks[0]["block"] == json{16, 8});
    CHECK(column(tracks[1], "offsets") == json::parse("[[8, 4]]"));
    CHECK(column(tracks[2], "offsets") == json::parse("[[8, 0]]"));
    CHECK(column(tracks[3], "offsets") == json::parse("[[null, null]]"));
}

TEST_CASE("A pipelined kernel's tensor maps give each tile of the loop once") {
    const json tracks = windowsOf({dataPath("hopper/compiled/matmul_tma_s3/matmul_tma.ttgir"), "--name=da",
                                   "--program=1,2", "--arg=M=256", "--arg=N=512", "--arg=K=320"})["windows"];
    json offsets = json::array();
    for (const json& track : tracks) {
        for (const json& step : track["steps"]) {
            CHECK(step["shape"] == json{256, 320});
            CHECK(step["strides"] == json{320, 1});
            offsets.push_back(step["offsets"]);
        }
    }
    CHECK(offsets == json::parse("[[128, 0], [128, 64], [128, 128], [128, 192], [128, 256]]"));
}

TEST_CASE("Block pointers that Triton has lowered give the windows that they gave before") {
    const std::string session = dataPath("sessions/operations.kdbgsession");
    const json before = windowsOf({session, "--launch=135"})["windows"];
    const TemporaryDirectory folder;
    const session::Session opened = session::open(session);
    const auto ttir = std::ranges::find(opened.documents, "block_pointers.ttir", &session::Document::name);
    REQUIRE(ttir != opened.documents.end());
    writeFile(folder / "k.ttir", ttir->content->readAll().view());
    std::vector<std::string> arguments{folder / "k.ttir"};
    for (const json& input : json(windowsOf({session, "--launch=135"})["inputs"])) {
        if (!input["name"].get<std::string>().starts_with("program_id")) {
            arguments.push_back(fmt::format("--arg={}={}", input["name"].get<std::string>(), input["value"].dump()));
        }
    }
    const json after = windowsOf(arguments)["windows"];
    REQUIRE(after.size() == before.size());
    REQUIRE(after.size() > 1);
    for (std::size_t track = 0; track < after.size(); ++track) {
        for (const char* key : {"iteration", "argument", "origin", "strides", "offsets"}) {
            CHECK(column(after[track], key) == column(before[track], key));
        }
        CHECK(after[track]["checked"] == before[track]["checked"]);
        if (after[track]["checked"] == json{true, true}) {
            CHECK(column(after[track], "outside") == column(before[track], "outside"));
        }
    }
}

TEST_CASE("Intel's attention is followed for one subgroup, into the parts of its tiles") {
    const json tracks = windowsOf({corpusPath("intel/v3.2-attn-schedule-load.mlir"), "--function=_attn_fwd",
                                   "--program=0,1,2", "--subgroup=3"})["windows"];
    const auto first = [&](const char* access, const char* name) {
        return *std::ranges::find_if(tracks,
                                     [&](const json& it) { return it["access"] == access && it["name"] == name; });
    };
    const json query = first("load", "%15")["steps"][0];
    CHECK(query["origin"] == 65536);
    CHECK(query["offsets"] == json{2 * 128 + 3 * 16, 32});
    CHECK(column(first("load", "%36"), "offsets").size() == 16);
    CHECK(column(first("load", "%36"), "offsets").back() == json{16, 16 + 15 * 64});
    CHECK(first("extract", "%15")["block"] == json{8, 16});

    for (const auto& file : std::filesystem::directory_iterator(corpusPath("intel"))) {
        CAPTURE(file.path());
        CHECK(windowsOf({file.path()})["windows"].empty() == (file.path().extension() == ".ll"));
    }
}

} // namespace kdbg::test
