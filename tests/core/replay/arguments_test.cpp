#include "core/base/files.h"
#include "core/replay/arguments.h"
#include "core/replay/plan.h"
#include "core/tensor/cells.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"
#include "tests/support/replay_rig.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <cmath>

namespace kdbg::replay {
namespace {

using Catch::Matchers::ContainsSubstring;

Job fp8Job(const std::string& ending = ".ttgir") {
    return planFiles(std::array{test::dataPath("hopper/compiled/fp8_blockwise_s3/fp8_blockwise" + ending)});
}

} // namespace

TEST_CASE("every form of a kernel has the same parameters, without Triton's scratch pointers") {
    const Job job = fp8Job(GENERATE(".ttir", ".ttgir", ".ptx", ".cubin"));
    CHECK(job.kernel == "fp8_blockwise");
    REQUIRE(job.arguments.size() == 8);
    CHECK(job.arguments[4].parameter.kind == Parameter::Kind::Pointer);
    CHECK(job.arguments[5].parameter.unused);
    CHECK(job.arguments[7].parameter.type == tensor::ElementType::I32);
    CHECK(job.recordedTriton == "3.6.0");
}

TEST_CASE("what a launch still needs is listed, and a value must fit what the kernel was compiled for") {
    Job job = fp8Job();
    for (const char* assignment : {"a=zeros:4", "%b=zeros:4", "2=zeros:4", "sa=0", "N=64"}) {
        assignArgument(job, assignment);
    }
    CHECK_THROWS_WITH(requireArguments(job),
                      "fp8_blockwise still needs --grid X,Y,Z --arg sb=FILE|random:SHAPE --arg K=VALUE");
    assignArgument(job, "K=100");
    CHECK_THROWS_WITH(requireArguments(job), ContainsSubstring("K that is a multiple of 16"));

    CHECK_THROWS_WITH(assignArgument(job, "sc=1"), ContainsSubstring("nearest"));
    CHECK_THROWS_WITH(assignArgument(job, "K"), ContainsSubstring("NAME=VALUE"));
    CHECK_THROWS_WITH(assignArgument(job, "K=1.5"), ContainsSubstring("scalar of type i32"));
    CHECK_THROWS_WITH(assignArgument(job, "a=7"), ContainsSubstring("takes a tensor"));
    CHECK_THROWS_WITH(assignArgument(job, "a=random:1000000x1000000"), ContainsSubstring("more than 8 GiB"));
    CHECK_THROWS_WITH(assignArgument(job, "a=absent.npy"), ContainsSubstring("absent.npy"));
    CHECK(parseSizes("32x8") == Dim3{32, 8, 1});
    CHECK_THROWS(parseSizes(GENERATE("", "0", "1,2,3,4", "1,", "-1")));
}

TEST_CASE("random values are standard normal, of the pointer's type, and the same each time") {
    Job job = fp8Job();
    assignArgument(job, "a=random:100x100");
    assignArgument(job, "b=random:100x100");
    const tensor::Tensor a = *job.arguments[0].before;
    REQUIRE(a.type == tensor::ElementType::F8E4M3FN);
    const tensor::Cells cells(a);
    double squares = 0;
    for (std::uint64_t cell = 0; cell < cells.count(); ++cell) {
        squares += cells.value(cell) * cells.value(cell);
    }
    CHECK(std::abs(squares / 10'000 - 1) < 0.1);
    assignArgument(job, "a=random:100x100");
    CHECK(job.arguments[0].before->data->hash() == a.data->hash());
    CHECK(job.arguments[1].before->data->hash() != a.data->hash());
}

TEST_CASE("a file's values are laid out by rows and rounded as ml_dtypes rounds them") {
    const TemporaryDirectory folder;
    const char* script = "import numpy as n, ml_dtypes as m; x = n.linspace(-3, 3, 12, dtype='f4').reshape(3, 4).T\n"
                         "n.save('x', x); n.save('i', x.astype('i8')); x.astype(m.bfloat16).tofile('x.bin')";
    REQUIRE(test::run({test::python(), "-c", script}, {.folder = folder.path()}).status == 0);
    Job job = fp8Job();
    for (const char* file : {"x.npy", "x.bin"}) {
        assignArgument(job, "c=" + (folder / file).string());
        CHECK(job.arguments[2].before->type == tensor::ElementType::BF16);
        CHECK(job.arguments[2].before->data->readAll().view() == readFile(folder / "x.bin").view());
    }
    CHECK_THROWS_WITH(assignArgument(job, "c=" + (folder / "i.npy").string()), ContainsSubstring("holds i64"));
}

TEST_CASE("a host descriptor's shape and strides follow from its tensor") {
    const TemporaryDirectory folder;
    writeFile(folder / "k",
              "tt.func public @k(%d: !tt.tensordesc<tensor<8x8xf16>>, %m: i32, %n: i32, %s: i64, %t: i64) {\n"
              "  tt.return\n}\n");
    Job job = planFiles(std::array{folder / "k"});
    assignArgument(job, "d=zeros:16x32");
    CHECK(job.arguments[1].bits == 16);
    CHECK(job.arguments[3].bits == 32);
    CHECK(job.arguments[4].bits == 1);
}

TEST_CASE("a recorded value is replayed even where the IR promises a multiple that it is not") {
    session::Session session;
    const KernelId kernel = session.add(session::Kernel{.name = "k"});
    const std::string ttir = "tt.func public @k(%n: i32 {tt.divisibility = 16 : i32}) {\n"
                             "  %twice = arith.addi %n, %n : i32\n  tt.return\n}\n";
    session.add(session::Document{"k.ttir", ir::Stage::Ttir, kernel, makeBlob(ttir), {}});
    const LaunchId launch = test::addLaunch(session, kernel);
    test::addArgument(session, launch, "n", 0, {3});
    const Job job = planLaunch(session, launch);
    CHECK(job.arguments.at(0).bits == 3);
    CHECK_NOTHROW(requireArguments(job));
}

TEST_CASE("an edit must be code that takes the same parameters") {
    const Job job = fp8Job();
    CHECK_THROWS_WITH(editedVariant(job, test::dataPath("hopper/compiled/matmul_s3/matmul.ttgir")),
                      ContainsSubstring("matmul.ttgir: it takes 6 parameters, and fp8_blockwise takes 8"));
    CHECK_THROWS_WITH(editedVariant(job, "notes", Bytes(std::string("hello"))),
                      "notes: it is not TTIR, TTGIR, PTX or a cubin");
    const Bytes ptx = readFile(test::dataPath("hopper/compiled/fp8_blockwise_s3/fp8_blockwise.ptx"));
    CHECK_THROWS_WITH(editedVariant(job, "cut", ptx.slice(0, ptx.view().find("_param_3"))),
                      ContainsSubstring("cut short"));
}

} // namespace kdbg::replay
