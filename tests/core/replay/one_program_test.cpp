#include "core/replay/cpu/on_cpu.h"
#include "core/replay/one_program.h"
#include "core/replay/plan.h"
#include "core/session/session_file.h"
#include "tests/support/paths.h"
#include "tests/support/tensors.h"

#include <catch2/catch_test_macros.hpp>

namespace kdbg::replay {

TEST_CASE("A launch that is cut to one program stores what that program stored on the GPU") {
    const session::Session session = session::open(test::dataPath("sessions/miscompiled.kdbgsession"));
    const Job job = planLaunch(session, chooseLaunch(session, {.kernel = "rectify"}).value());
    const Job cut = cutToOneProgram(job, {2, 1, 0}).value();
    CHECK(cut.grid == Dim3{1, 1, 1});

    std::vector<double> expected = test::valuesOf(*job.arguments[1].after);
    std::fill_n(expected.begin(), 5 * 128, 0);
    const CpuReplay done = runOnCpu(cut, {.stage = ir::Stage::Ttgir, .keepsOutputs = true}, {}, nullptr);
    CHECK(test::valuesOf(done.tensors.at(0)) == expected);
}

TEST_CASE("PTX is cut to one program only where every use of the grid is understood") {
    const auto cutPtx = [](const std::string& text) -> std::optional<std::string> {
        const Job job{.grid = Dim3{4, 3, 1}, .variants = {{.stage = ir::Stage::Ptx, .code = Bytes(text)}}};
        const std::optional<Job> cut = cutToOneProgram(job, {1, 2, 0});
        return cut ? std::optional(std::string(cut->variants[0].code.view())) : std::nullopt;
    };
    CHECK(cutPtx("mov.u32 %r1, %ctaid.y;\nmov.u32 %r2, %nctaid.x;") ==
          "mov.u32 %r1, %ctaid.y;\n\tadd.u32 %r1, %r1, 2;\nmov.u32 %r2, %nctaid.x;\n\tadd.u32 %r2, %r2, 3;\n");
    CHECK_FALSE(cutPtx("mov.u32 %r1, %clusterid.x;"));
    CHECK_FALSE(cutPtx("cvt.u64.u32 %rd1, %ctaid.x;"));
}

} // namespace kdbg::replay
