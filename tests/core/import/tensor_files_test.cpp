#include "core/base/error.h"
#include "core/base/files.h"
#include "core/import/inputs.h"
#include "core/tensor/properties.h"
#include "tests/support/numpy.h"
#include "tests/support/paths.h"
#include "tests/support/tensors.h"

#include <catch2/matchers/catch_matchers_string.hpp>

#include <random>

namespace kdbg::importer {
namespace {

using Catch::Matchers::ContainsSubstring;

std::string dump(const std::filesystem::path& path, const Options& options = {}) {
    std::string lines;
    for (const tensor::Tensor& tensor : open(path, options).tensors) {
        lines += fmt::format("{} {}: {}\n", tensor.name, typeText(tensor), test::textOf(tensor));
    }
    return lines;
}

std::string dumpText(std::string_view text, const std::string& name = "t.txt") {
    const TemporaryDirectory folder;
    writeFile(folder / name, text);
    return dump(folder / name);
}

} // namespace

TEST_CASE("An archive's arrays of numbers open, and each other entry is said to be skipped") {
    const TemporaryDirectory folder;
    test::runNumpy(R"(
import json, struct
np.savez("mixed", kernel="add", out=np.arange(4, dtype="f4"), settings={"BLOCK": 4}, tag=b"x", none=None,
         when=np.datetime64("2020"), rows=np.zeros(2, "i4,f4"))
np.savez("labels", kernel="add")
header = json.dumps({"new": dict(dtype="F3", shape=[8], data_offsets=[0, 3]),
                     "old": dict(dtype="U8", shape=[1], data_offsets=[3, 4])}).encode()
open("m.safetensors", "wb").write(struct.pack("<Q", len(header)) + header + bytes([0, 0, 0, 7]))
)",
                   folder.path());
    CHECK(dump(folder / "mixed.npz") == "out 4xf32: 0 1 2 3\n");
    const std::vector<std::string> warnings = open(folder / "mixed.npz").warnings();
    REQUIRE(warnings.size() == 6);
    CHECK_THAT(warnings[0], ContainsSubstring("mixed.npz: 'kernel' was skipped: it holds text"));
    CHECK_THROWS_WITH(dump(folder / "labels.npz"), ContainsSubstring("labels.npz: 'kernel': it holds text"));
    CHECK(dump(folder / "m.safetensors") == "old 1xui8: 7\n");
    CHECK_THAT(open(folder / "m.safetensors").warnings().at(0), ContainsSubstring("'new' was skipped"));
}

TEST_CASE("Files that NumPy and safetensors write read back with their values") {
    const TemporaryDirectory folder;
    test::runNumpy(R"(
import pickle, zipfile
from safetensors.numpy import save_file
x = np.arange(-2, 4).reshape(2, 3)
np.save("c", x.astype("f2"))
np.save("fortran", np.asfortranarray(x.astype("i2")))
np.save("big", x.astype(">f8"))
np.save("complex", np.asfortranarray(np.array([[1 + 2j, 3], [4, 5j]], "c8")))
np.save("scalar", np.uint64(2**64 - 1))
np.save("empty", np.zeros((0, 3), "f4"))
np.save("bf16", x.astype(ml_dtypes.bfloat16))
np.save("e5m2", x.astype(ml_dtypes.float8_e5m2))
np.save("e4m3", x.astype(ml_dtypes.float8_e4m3fn))
np.save("i4", x.astype(ml_dtypes.int4))
np.save("objects", np.array([{}]))
np.save("records", np.zeros(2, "i4,f4"))
with open("several.npy", "wb") as file:
    np.save(file, x > 0)
    np.lib.format.write_array(file, x[0].astype("i1"), version=(3, 0))
np.savez("plain", first=x[0], second=x[1].astype("f4"))
np.savez_compressed("packed", first=x[0], second=x[1].astype("f4"))
save_file({"w": x.astype(ml_dtypes.bfloat16), "m": x[1] > 1, "q": x[0].astype(ml_dtypes.float8_e4m3fn)},
          "m.safetensors", {"format": "pt"})
zipfile.ZipFile("model.pt", "w").writestr("model/data.pkl", pickle.dumps(1))
open("old.pt", "wb").write(pickle.dumps(x))
)",
                   folder.path());
    CHECK(dump(folder / "c.npy") == "c 2x3xf16: -2 -1 0 1 2 3\n");
    CHECK(dump(folder / "fortran.npy") == "fortran 2x3xi16: -2 -1 0 1 2 3\n");
    CHECK(dump(folder / "big.npy") == "big 2x3xf64: -2 -1 0 1 2 3\n");
    CHECK(dump(folder / "complex.npy") == "complex 2x2x2xf32: 1 2 3 0 4 0 0 5\n");
    CHECK(dump(folder / "scalar.npy") == "scalar ui64: 18446744073709551615\n");
    CHECK(dump(folder / "empty.npy") == "empty 0x3xf32: \n");
    CHECK(dump(folder / "bf16.npy") == "bf16 2x3xbf16: -2 -1 0 1 2 3\n");
    CHECK(dump(folder / "e5m2.npy") == "e5m2 2x3xf8E5M2: -2 -1 0 1 2 3\n");
    CHECK(hasFlag(open(folder / "e4m3.npy").tensors.at(0), tensor::kTypeGuessed));
    CHECK(dump(folder / "e4m3.npy", {.as = "f8E4M3FN"}) == "e4m3 2x3xf8E4M3FN: -2 -1 0 1 2 3\n");
    CHECK(dump(folder / "i4.npy", {.as = "i4"}) == "i4 2x3xi4: -2 -1 0 1 2 3\n");
    CHECK(dump(folder / "fortran.npy", {.as = "3x2"}) == "fortran 3x2xi16: -2 -1 0 1 2 3\n");
    CHECK(dump(folder / "several.npy") == "several.0 2x3xi1: 0 0 0 1 1 1\nseveral.1 3xi8: -2 -1 0\n");
    CHECK(dump(folder / "plain.npz") == "first 3xi64: -2 -1 0\nsecond 3xf32: 1 2 3\n");
    CHECK(dump(folder / "packed.npz") == dump(folder / "plain.npz"));
    CHECK(dump(folder / "m.safetensors") == "w 2x3xbf16: -2 -1 0 1 2 3\nq 3xf8E4M3FN: -2 -1 0\nm 3xi1: 0 1 1\n");

    CHECK_THROWS_WITH(dump(folder / "objects.npy"), ContainsSubstring("objects.npy: it holds pickled"));
    CHECK_THROWS_WITH(dump(folder / "records.npy"), ContainsSubstring("records"));
    CHECK_THROWS_WITH(dump(folder / "model.pt"), ContainsSubstring("pickle"));
    CHECK_THROWS_WITH(dump(folder / "old.pt"), ContainsSubstring("pickle"));
    const Bytes whole = readFile(folder / "c.npy");
    CHECK_THROWS_WITH(dumpText(whole.view().substr(0, whole.size() - 1)),
                      ContainsSubstring("needs 12 bytes, but there are 11"));
    CHECK_THROWS_WITH(dumpText(std::string(whole.view()) + "xy"),
                      ContainsSubstring("needs 12 bytes, but there are 14"));

    // A damaged file is refused by name, or gives tensors whose every cell can be read.
    std::mt19937_64 random(5); // NOLINT(*-random-generator-seed): failures must repeat
    for (const char* name : {"several.npy", "complex.npy", "packed.npz", "m.safetensors"}) {
        for (int round = 0; round < 40; ++round) {
            std::string bytes(readFile(folder / name).view());
            bytes[random() % bytes.size()] = "09-,\xff\x01"[random() % 6];
            bytes.resize(round % 4 == 0 ? 1 + random() % bytes.size() : bytes.size());
            try {
                dumpText(bytes, name);
            } catch (const Error& error) {
                REQUIRE_THAT(error.what(), ContainsSubstring(name));
            }
        }
    }
}

TEST_CASE("Raw bytes take the user's shape, or an error with both sizes") {
    const TemporaryDirectory folder;
    writeFile(folder / "mask.bin", "\x8c\xef");
    CHECK(dump(folder / "mask.bin", {.as = "2x8xi1", .packed = true}) ==
          "mask 2x8xi1: 0 0 1 1 0 0 0 1 1 1 1 1 0 1 1 1\n");
    CHECK_THROWS_WITH(dump(folder / "mask.bin", {.as = "3xf16"}),
                      ContainsSubstring("mask.bin") && ContainsSubstring("needs 6 bytes, but there are 2"));
    CHECK_THROWS_WITH(dump(folder / "mask.bin"), ContainsSubstring("--as"));
}

TEST_CASE("IREE's tensor text reads in each of its forms") {
    CHECK(dumpText("1x2x2xf32=[[1 -INF][1E-05 -NAN]]\r\n") == "t 1x2x2xf32: 1 -inf 1e-05 nan\n");
    CHECK(dumpText("f32=1.5\n3xi1=00 01 01\n") == "t.0 f32: 1.5\nt.1 3xi1: 0 1 1\n");
    CHECK(dumpText("--input=\"2x2xi8=7\"\n--input=2xbf16=\n--input=2xf32=@a.bin\n") ==
          "t.0 2x2xi8: 7 7 7 7\nt.1 2xbf16: 0 0\n");
    CHECK(dumpText("2x2xsi32=\n  [1, 2]\n  [3, 4]\n") == "t 2x2xi32: 1 2 3 4\n");
    CHECK(dumpText("EXEC @main\nindex=3\nresult[0]: hal.buffer_view\n2x3xf16=[1 2...][...]\nresult[1]: i32=4\n") ==
          "result0 2x3xf16: 1 2 missing missing missing missing\nresult1 i32: 4\n");
    CHECK_THROWS_WITH(dumpText("\n2x2xf32=1 2 3\n"),
                      ContainsSubstring("line 2: 2x2xf32 needs 4 values, but there are 3"));
    CHECK_THROWS_WITH(dumpText("2xi8=1 300\n"), ContainsSubstring("'300' is no i8"));
}

TEST_CASE("Dense constants read the same as MLIR writes them back, in decimal or in hexadecimal") {
    const TemporaryDirectory folder;
    writeFile(folder / "constants.mlir", R"(func.func @f() {
  %0 = arith.constant dense<[[0.1, -2.5e3], [0x7FC00000, 0xFF800000]]> : tensor<2x2xf32>
  %1 = arith.constant dense<[true, false, false, true, true, false, false, false, true]> : tensor<9xi1>
  %2 = arith.constant dense<[-8, 7, 15]> : tensor<3xi4>
  %3 = arith.constant dense<0.3> : vector<2xbf16> // not dense<[1]> : tensor<1xi8>
  %4 = arith.constant dense<[0.3, 448.0]> : tensor<2xf8E4M3FN>
  %5 = arith.constant dense<[(1.0, 2.0), (3.0, 4.0)]> : tensor<2xcomplex<f32>>
  %6 = arith.constant dense_resource<weights> : tensor<2xi16>
  return
}
{-#
  dialect_resources: { builtin: { weights: "0x020000000100FFFF" } }
#-}
)");
    const auto valuesIn = [](const std::filesystem::path& path) {
        std::string values;
        for (const tensor::Tensor& tensor : open(path).tensors) {
            values += fmt::format("{}: {}\n", typeText(tensor), test::textOf(tensor));
        }
        return values;
    };
    const std::string values = valuesIn(folder / "constants.mlir");
    CHECK(values ==
          "2x2xf32: 0.1 -2500 nan -inf\n9xi1: 1 0 0 1 1 0 0 0 1\n3xi4: -8 7 -1\n2xbf16: 0.30078125 0.30078125\n"
          "2xf8E4M3FN: 0.3125 448\n2x2xf32: 1 2 3 4\n2xi16: 1 -1\n");
    for (const char* form : {"--mlir-print-elementsattrs-with-hex-if-larger=0", "--mlir-print-op-generic"}) {
        const test::Run rewritten = test::run({test::llvmTool("mlir-opt"), form, folder / "constants.mlir"});
        writeFile(folder / "rewritten.mlir", rewritten.out);
        CAPTURE(rewritten.out, rewritten.err);
        CHECK(valuesIn(folder / "rewritten.mlir") == values);
    }
}

TEST_CASE("A constant behind a bit cast is also shown as the kernel reads it") {
    CHECK(dumpText(R"(func.func @f() {
  %bytes = util.unfoldable_constant dense<[140]> : tensor<1xi8>
  %mask = flow.tensor.bitcast %bytes : tensor<1xi8> -> tensor<2x4xi1, #iree_encoding.packed_storage>
  %x = some.convolution {strides = dense<1> : vector<2xi64>} : i32
  return
})",
                   "t.mlir") == "bytes 1xi8: -116\nmask 2x4xi1: 0 0 1 1 0 0 0 1\n");
    CHECK(dumpText("dense<[1, 2]> : tensor<2xi32>\n") == "line1 2xi32: 1 2\n");
}

} // namespace kdbg::importer
