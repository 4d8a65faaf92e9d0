// These run the real compiler and runtime from PyPI, on the CPU.

#include "core/base/files.h"
#include "core/ir/module.h"
#include "core/session/session_file.h"
#include "tests/support/numpy.h"
#include "tests/support/paths.h"
#include "tests/support/tensors.h"

#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace kdbg {
namespace {

using Catch::Matchers::ContainsSubstring;
using nlohmann::json;

constexpr std::string_view kCompile = "iree-compile --iree-hal-target-device=local --iree-llvmcpu-target-cpu=generic "
                                      "--iree-hal-local-target-device-backends=llvm-cpu";

/// Two products with a dynamic number of rows, of which the second adds BIAS, and then the sum of each row.
constexpr std::string_view kLayers = R"(
!rows = tensor<?x8xf32>
func.func @layers(%x: !rows, %w: tensor<8x8xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %bias = arith.constant BIAS : f32
  %n = tensor.dim %x, %c0 : !rows
  %empty = tensor.empty(%n) : !rows
  %zeros = linalg.fill ins(%zero : f32) outs(%empty : !rows) -> !rows
  %biases = linalg.fill ins(%bias : f32) outs(%empty : !rows) -> !rows
  %first = linalg.matmul ins(%x, %w : !rows, tensor<8x8xf32>) outs(%zeros : !rows) -> !rows
  %second = linalg.matmul ins(%first, %w : !rows, tensor<8x8xf32>) outs(%biases : !rows) -> !rows
  %no_sums = tensor.empty(%n) : tensor<?xf32>
  %start = linalg.fill ins(%zero : f32) outs(%no_sums : tensor<?xf32>) -> tensor<?xf32>
  %sums = linalg.reduce { arith.addf } ins(%second : !rows) outs(%start : tensor<?xf32>) dimensions = [1]
  return %sums : tensor<?xf32>
})";

struct Workshop {
    TemporaryDirectory folder;

    /// With IREE's tools and kdbg on PATH, the compiler's command in $COMPILE and the examples in $EXAMPLES.
    test::Run shell(const std::string& script, std::optional<int> status = 0) const {
        const test::Run run = test::run(
            {"/bin/sh", "-ec", script},
            {.environment = {{"PATH", fmt::format("{}:{}:/usr/bin:/bin", test::python().parent_path().string(),
                                                  test::buildPath("bin").string())},
                             {"COMPILE", std::string(kCompile)},
                             {"OPENBLAS_NUM_THREADS", "1"},
                             {"EXAMPLES", test::sourcePath("resources/examples")}},
             .folder = folder.path()});
        INFO(script << '\n' << run.out.substr(0, 2000) << run.err.substr(0, 3000));
        REQUIRE(run.status == status.value_or(run.status));
        return run;
    }

    json ask(const std::string& command, int status = 0) const {
        return shell("kdbg " + command + " --json", status).json();
    }

    void writeLayers() const {
        writeFile(folder / "layers.mlir", kLayers);
        shell("sed s/BIAS/1.0/ layers.mlir >good.mlir; sed s/BIAS/2.0/ layers.mlir >bad.mlir");
        test::runNumpy("r = np.random.default_rng(0)\nnp.save('x', r.normal(size=(5, 8)).astype('f4'))\n"
                       "np.save('w', r.normal(size=(8, 8)).astype('f4'))",
                       folder.path());
    }

    std::vector<std::string> tracedIn(const std::string& session) const {
        std::vector<std::string> kernels;
        const json all = ask("tensors " + session);
        for (const json& tensor : all["tensors"]) {
            if (tensor["name"] == "output0") {
                kernels.push_back(tensor["kernel"].get<std::string>().substr(0, 17));
            }
        }
        return kernels;
    }
};

} // namespace

TEST_CASE("An IREE argmax is compared split against unsplit, with ties told from errors") {
    const Workshop shop;
    // The split build also has the right start, and lets the first of equal values win.
    shop.shell("cp -r $EXAMPLES/argmax mended; sed -i 's/ 0.0 / 0xFC00 /; s/oge/ogt/' mended/argmax.mlir;"
               "kdbg capture -o split -- mended/check.sh --iree-dispatch-creation-enable-split-reduction");
    const test::Run unsplit = shop.shell("kdbg capture -o unsplit -- $EXAMPLES/argmax/check.sh", 1);
    CHECK_THAT(unsplit.err, ContainsSubstring("no timing") && ContainsSubstring("starts from 0") &&
                                ContainsSubstring("--iree-dispatch-creation-enable-split-reduction") &&
                                !ContainsSubstring("==="));

    const json classes = {"right", "tie", "wrong", "right"};
    CHECK(shop.ask("diff unsplit", 1)["argmax"]["classes"] == classes);
    CHECK(shop.ask("diff unsplit split --argmax-of arg0 --axis 2", 1)["argmax"]["classes"] == classes);
    const json diff = shop.ask("diff unsplit split", 1);
    CHECK(diff["argmax"]["classes"] == classes);
    CHECK(diff["divergence"]["inputs_agree"] == true);
    CHECK(diff["divergence"]["dispatches_in_a"].size() == 1);
    CHECK(diff["divergence"]["dispatches_in_b"].size() == 2);

    const json whole = shop.ask("dispatches unsplit")["dispatches"].at(0);
    CHECK(json{whole["workgroups"], whole["reductions"][0]["size"], whole["reductions"][0]["split"]} ==
          json{4, 128256, "no"});
    const json parts = shop.ask("dispatches split")["dispatches"];
    const json chunks = parts.at(0)["reductions"].at(0);
    CHECK(json{chunks["size"], chunks["chunks"], chunks["chunk_size"], parts[0]["workgroups"]} ==
          json{128256, 96, 1336, 384});
    CHECK(chunks["warnings"].empty());
    CHECK(parts.at(1)["reductions"][0]["split"] == "merge");

    CHECK(shop.ask("diff split unsplit --export out", 1)["exported"].size() == 4);
    shop.shell("out/run.sh");
}

TEST_CASE("The packed mask that reproduces IREE's attention is the one read low bit first") {
    const Workshop shop;
    shop.shell("kdbg capture -o s -- $EXAMPLES/packed-mask/check.sh", 1);
    const json traced = shop.ask("mask s")["attentions"].at(0);
    CHECK(traced["reproduced_by"] == json{"low bit first"});
    CHECK(traced["readings"][0]["mask"][1] == "......11........");
    CHECK(shop.ask("diff s:input3 causal.npy", 1)["patterns"][0]["kind"] == "reversed_bit_order");

    // NumPy's own result comes from the other readings.
    const std::string files = "mask query.npy key.npy value.npy --output expected.npy --mask ";
    CHECK(shop.ask(files + "packed.npy")["attentions"][0]["reproduced_by"] == json{"high bit first"});
    CHECK(shop.ask(files + "causal.npy")["attentions"][0]["reproduced_by"] == json{"byte-wide"});
    CHECK(shop.ask(files + "causal.npy --scale 1", 1)["attentions"][0]["reproduced_by"].empty());
    CHECK_THAT(shop.shell("kdbg mask query.npy", 2).err, ContainsSubstring("--key"));

    shop.shell("kdbg export s --tensor scores -o scores.npy");
    test::runNumpy("q, k = np.load('query.npy')[0], np.load('key.npy')[0]\n"
                   "np.testing.assert_allclose(np.load('scores.npy'), q @ k.T / 4, atol=1e-5)",
                   shop.folder.path());
}

TEST_CASE("The first dispatch that diverges is named and exported, from captures and from saved logs") {
    const Workshop shop;
    shop.writeLayers();
    shop.shell(
        "kdbg capture -o bad -- sh -c '$COMPILE bad.mlir | iree-run-module --module=- --input=@x.npy --input=@w.npy'\n"
        "$COMPILE good.mlir -o good.vmfb --iree-flow-trace-dispatch-tensors --dump-compilation-phases-to=good\n"
        "iree-run-module --module=good.vmfb --input=@x.npy --input=@w.npy >good/log 2>&1");
    const json diff = shop.ask("diff bad good --export out", 1);
    CHECK_THAT(diff["divergence"]["kernel"], ContainsSubstring("dispatch_1_matmul"));
    CHECK(diff["divergence"]["inputs_agree"] == true);
    CHECK_THAT(shop.shell("out/run.sh").out, ContainsSubstring("[SUCCESS]"));
    CHECK(shop.ask("diff good good/log")["equal"] == true);
    CHECK(shop.ask("dispatches good")["dispatches"].at(2)["reductions"].at(0)["kind"] == "sum");

    // kdbg's own traces keep every bit.
    CHECK(shop.ask("diff 'bad:*dispatch_0*:input0' x.npy --rtol 0 --atol 0")["equal"] == true);
    shop.shell("head -c $(($(grep -b -m1 outputs good/log | cut -d: -f1) - 60)) good/log >cut.log");
    CHECK(shop.ask("tensors cut.log")["missing"] > 0);
}

TEST_CASE("A capture leaves IREE's module alone, unless --snapshot chooses dispatches to trace") {
    const Workshop shop;
    shop.writeLayers();
    const std::string run = " --module=m.vmfb --function=layers --input=@x.npy --input=@w.npy";
    shop.shell("kdbg capture -o timed -- sh -c '$COMPILE good.mlir -o m.vmfb && iree-benchmark-module "
               "--benchmark_min_time=3x" +
               run + "'");
    CHECK(shop.tracedIn("timed").size() == 3);
    const std::string advice = shop.shell("kdbg capture -o untraced -- iree-run-module" + run).err;
    CHECK_THAT(advice, ContainsSubstring("iree-compile good.mlir --iree-hal-target-device=local") &&
                           ContainsSubstring("--iree-flow-trace-dispatch-tensors -o m.vmfb"));
    CHECK_THAT(shop.shell("kdbg tensors m.vmfb", 2).err, ContainsSubstring("iree-compile good.mlir"));

    // Neither the command nor PATH shows that this program has to do with IREE.
    writeFile(shop.folder / "helper.py", "import os, iree.compiler\niree.compiler.compile_file('good.mlir', "
                                         "output_file='m.vmfb', extra_args=os.environ['COMPILE'].split()[1:])\n");
    shop.shell("kdbg=$(command -v kdbg) python=$(command -v python3); PATH=/usr/bin:/bin "
               "$kdbg capture -o compiled --snapshot '*dispatch_1' -- $python -c 'import helper'");
    shop.shell("kdbg capture -o chosen -- iree-run-module" + run);
    CHECK(shop.tracedIn("chosen") == std::vector<std::string>{"layers_dispatch_1"});
}

TEST_CASE("A call's values are kept however IREE's flags give them") {
    const Workshop shop;
    writeFile(shop.folder / "m.mlir", R"(
func.func @main(%a: tensor<?x3xf32>, %b: tensor<?x3xf32>, %n: i32) -> (tensor<i32>, tensor<?x3xf32>, tensor<?x3xi1>) {
  %product = arith.mulf %a, %b : tensor<?x3xf32>
  %greater = arith.cmpf ogt, %a, %b : tensor<?x3xf32>
  %same = tensor.from_elements %n : tensor<i32>
  return %same, %product, %greater : tensor<i32>, tensor<?x3xf32>, tensor<?x3xi1>
})");
    test::runNumpy(R"(
a, b = np.arange(6, dtype="f4").reshape(2, 3), np.full((2, 3), 2, "f4")
np.stack([a, b]).tofile("ab.bin")
with open("ab.npy", "wb") as file:
    np.save(file, a)
    np.save(file, b))",
                   shop.folder.path());
    writeFile(shop.folder / "flags",
              "# The call\n--module=m.vmfb\n\n --input=\"2x3xf32=0 1 2 3 4 5\"\r\n--flagfile=more");
    writeFile(shop.folder / "more", "--input=2x3xf32=2\n--input=7\n");
    writeFile(shop.folder / "run.sh", R"(
$COMPILE m.mlir -o m.vmfb
run="iree-run-module --module=m.vmfb"
echo earlier >appended.bin
$run --input=2x3xf32=@ab.bin --input=2x3xf32=+ab.bin --input=7 --output=+appended.bin --output=+appended.bin --output=@r.bin
$run '--input=*ab.npy' --input=7 --output=@r.npy --output=+r.npy --output=+r.npy
$run --input=@ab.npy --input=+ab.npy --input=7
iree-run-module --flagfile=flags
)");
    CHECK_THAT(shop.shell("kdbg capture -o s -- sh -e run.sh").err, !ContainsSubstring("could not"));
    std::map<std::string, int> counts;
    for (const tensor::Tensor& tensor : session::open(shop.folder / "s").tensors) {
        if (!tensor.origin.launch) {
            ++counts[fmt::format("{} {}: {}", tensor.name, typeText(tensor), test::textOf(tensor))];
        }
    }
    CHECK(counts == decltype(counts){{"arg0 2x3xf32: 0 1 2 3 4 5", 4},
                                     {"arg1 2x3xf32: 2 2 2 2 2 2", 4},
                                     {"arg2 i32: 7", 4},
                                     {"result0 i32: 7", 4},
                                     {"result1 2x3xf32: 0 2 4 6 8 10", 4},
                                     {"result2 2x3xi1: 0 0 0 1 1 1", 4}});
    // The module that a flag file names is traced like any other.
    CHECK(shop.ask("query s 'SELECT min(count), max(count) FROM kernels WHERE count > 0'")["rows"][0] == json{4, 4});

    // A run that fails writes no result, so what an earlier run left is not taken for one.
    shop.shell("kdbg capture -o failed -- iree-run-module --module=m.vmfb --input=@ab.npy --output=@r.npy", {});
    CHECK(shop.ask("query failed 'SELECT name FROM tensors'")["rows"] == json::parse(R"([["arg0"]])"));
    CHECK_THAT(
        shop.shell("kdbg capture -o small --budget 200 -- iree-run-module --module=m.vmfb '--input=*ab.npy' --input=7")
            .err,
        ContainsSubstring("arg1 was over --budget"));
}

TEST_CASE("Every phase of a program with parameters is read without problems") {
    const Workshop shop;
    shop.shell("$COMPILE " + test::dataPath("iree/parameters.mlir").string() +
               " -o m.vmfb --dump-compilation-phases-to=phases; grep -q io_parameters.load phases/*.hal.mlir");
    for (const auto& phase : std::filesystem::directory_iterator(shop.folder / "phases")) {
        INFO(phase.path());
        CHECK(ir::Module(readFile(phase)).problems().empty());
    }
}

TEST_CASE("On a CUDA device, the timed launch has its dispatch's tensors and IR") {
    const Workshop shop;
    // The argmax example, built with IREE's tracing and run on an H100.
    const std::string recorded = test::dataPath("sessions/iree_cuda.kdbgsession");
    shop.shell("iree-compile $EXAMPLES/argmax/argmax.mlir -o m.vmfb --iree-hal-target-device=cuda "
               "--iree-cuda-target=sm_80 --dump-compilation-phases-to=dumps");
    const json dispatch = shop.ask("dispatches dumps " + recorded)["dispatches"].at(0);
    CHECK(json{dispatch["launches"], dispatch["workgroups"], dispatch["reductions"][0]["size"]} == json{1, 4, 128256});
    CHECK(shop.ask("report " + recorded)["kernels"].at(0)["total_ns"] > 0);
    CHECK(shop.ask("tensors --launch 0 " + recorded)["tensors"].size() == 2);
}

TEST_CASE("A failed check op opens as actual against expected") {
    const Workshop shop;
    // The PyPI runtime has no iree-check-module, so this text is made to its format.
    writeFile(shop.folder / "log",
              "[ RUN      ] module.abs\r\nmodule.cc:393: Failure\r\nFailed\r\n"
              "Expected equality of these values. Contents does not match.\r\n"
              "  lhs:\r\n    3xi32=1 2 4\r\n  rhs:\r\n    3xi32=1 2 3\r\n\r\n[  FAILED  ] module.abs\r\n");
    const json first = shop.ask("diff log", 1)["first"];
    CHECK(json{first["name"], first["index"][0], first["a"], first["b"]} == json{"module.abs.actual", 2, 4, 3});
}

TEST_CASE("IREE's own tests have their reductions and masks understood") {
    const Workshop shop;
    const std::string corpus = test::corpusPath("iree");
    const json mask = shop.ask("mask " + corpus + "/attention_i1_mask.mlir --function '*tril'");
    CHECK(mask["attentions"][0]["reproduced_by"] == json{"low bit first"});
    const json first = shop.ask("dispatches " + corpus + "/arg_compare.mlir")["dispatches"].at(0)["reductions"].at(0);
    CHECK(first["dtype"] == "f32");
    CHECK(json{first["kind"], first["size"], first["initial"], first["warnings"].size()} ==
          json{"argmax", 5, "-inf", 0});
}

} // namespace kdbg
