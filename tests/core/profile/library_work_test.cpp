#include "core/profile/work/hlo_work.h"
#include "core/profile/work/op_work.h"
#include "tests/support/simulated_program.h"

#include <catch2/catch_test_macros.hpp>

namespace kdbg::profile {
namespace {

using session::Operand;
using session::OperandKind;
using test::tensorOperand;

Operand scalarOperand(std::string value) {
    return {.kind = OperandKind::Scalar, .value = std::move(value)};
}

Operand listOperand(std::vector<Operand> items) {
    return {.kind = OperandKind::List, .items = std::move(items)};
}

std::optional<Work> workOfAten(const std::string& name, std::vector<Operand> inputs, std::string_view kernel = "") {
    return workOfOp({.name = "aten::" + name, .inputs = std::move(inputs)}, kernel);
}

/// Of the module's last instruction.
std::optional<Work> workOfHloText(const std::string& computations) {
    const ir::HloModule hlo(std::make_shared<ir::Listing>(Bytes("HloModule m\n\n" + computations), ir::Stage::Hlo));
    return workOfHlo(hlo, ir::ItemId{hlo.listing().itemCount() - 1}, "");
}

} // namespace

TEST_CASE("an elementwise op reads each distinct element once, and writes the broadcast shape") {
    const Work add =
        *workOfAten("add", {tensorOperand("bfloat16", {8, 1}), tensorOperand("float32", {16}), scalarOperand("1")});
    CHECK(add.bytesRead == 8 * 2 + 16 * 4);
    CHECK(add.bytesWritten == 8 * 16 * 4);
    CHECK(add[Unit::F32] == 8 * 16);

    CHECK(workOfAten("mul", {tensorOperand("bfloat16", {100}), tensorOperand("float64", {})})->bytesWritten == 200);
    CHECK(workOfAten("lt", {tensorOperand("float32", {100}), scalarOperand("0")})->bytesWritten == 100);
    CHECK(workOfAten("sum", {tensorOperand("float32", {8, 16}), listOperand({scalarOperand("-1")})})->bytesWritten ==
          32);

    Operand expanded = tensorOperand("bfloat16", {4, 100});
    expanded.strides = {0, 1};
    const Work copy = *workOfAten("copy_", {tensorOperand("float32", {4, 100}), expanded});
    CHECK(copy.bytesRead == 200);
    CHECK(copy.bytesWritten == 1600);
    CHECK(copy.flops() == 0);

    const Operand list = listOperand({tensorOperand("float32", {10}), tensorOperand("float32", {5})});
    CHECK(workOfAten("_foreach_addcdiv_", {list, list, list})->bytes() == 4 * 15 * 4);
}

TEST_CASE("an f32 product is judged by the unit that its kernel uses") {
    const std::vector inputs{tensorOperand("float32", {4, 8}), tensorOperand("float32", {8, 2})};
    CHECK((*workOfAten("mm", inputs, "sm80_xmma_gemm_f32f32_f32f32_f32_tn_n_ffma"))[Unit::F32] == 128);
    CHECK((*workOfAten("mm", inputs, "sm90_xmma_gemm_f32f32_tf32f32_f32_tn_n"))[Unit::TensorTf32] == 128);
}

TEST_CASE("work that the recorded arguments do not settle is unknown") {
    const Operand image = tensorOperand("float32", {1, 3, 8, 8});
    CHECK_FALSE(workOfAten("mm", {}));
    CHECK_FALSE(workOfAten("mm", {tensorOperand("", {4, 8}), tensorOperand("", {8, 2})}));
    CHECK_FALSE(workOfAten("add", {image, Operand()}));
    CHECK_FALSE(workOfAten("cudnn_convolution", {image, image, Operand(), Operand(), Operand()}));
    CHECK_FALSE(workOfAten("_flash_attention_forward", {image, image, image}));
    CHECK_FALSE(workOfAten("index_select", {image, scalarOperand("0"), tensorOperand("int64", {1})}));
}

TEST_CASE("a fusion reads only the slice that it takes, and writes only its update") {
    const std::optional<Work> work = workOfHloText(R"(%fused {
  %cache = bf16[1024,64]{1,0} parameter(0)
  %table = bf16[4096,64]{1,0} parameter(1)
  %at = s32[] parameter(2)
  %row = bf16[1,64]{1,0} dynamic-slice(%table, %at, %at), dynamic_slice_sizes={1,64}
  %twice = bf16[1,64]{1,0} add(%row, %row)
  ROOT %update = bf16[1024,64]{1,0} dynamic-update-slice(%cache, %twice, %at, %at)
}

ENTRY %entry {
  %a = bf16[1024,64]{1,0} parameter(0)
  %b = bf16[4096,64]{1,0} parameter(1)
  %c = s32[] parameter(2)
  ROOT %fusion = bf16[1024,64]{1,0} fusion(%a, %b, %c), kind=kLoop, calls=%fused
}
)");
    REQUIRE(work);
    CHECK(work->bytesRead == 128 + 4);
    CHECK(work->bytesWritten == 128);
    CHECK(work->flops() == 64);
}

TEST_CASE("a call that XLA does not describe has unknown work") {
    CHECK_FALSE(workOfHloText(R"(ENTRY %entry {
  %a = f32[8]{0} parameter(0)
  ROOT %call = f32[8]{0} custom-call(%a), custom_call_target="mine"
}
)"));
}

} // namespace kdbg::profile
