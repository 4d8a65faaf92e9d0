#executable_target_embedded_elf_x86_64 = #hal.executable.target<"llvm-cpu", "embedded-elf-x86_64", {cpu = "generic", cpu_features = "", data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128", iree.encoding.resolver = #iree_cpu.cpu_encoding_resolver<>, max_stack_allocation_size = 32768 : i64, native_vector_size = 16 : i64, target_triple = "x86_64-unknown-unknown-eabi-elf"}>
#device_target_local = #hal.device.target<"local", [#executable_target_embedded_elf_x86_64]> : !hal.device
module attributes {stream.affinity.default = #hal.device.affinity<@__device_0>} {
  util.global private @__device_0 = #device_target_local
  flow.executable private @argmax_dispatch_0 {
    flow.executable.export public @argmax_dispatch_0_arg_compare_4x1x8xf16_dispatch_tensor_store workgroups() -> (index, index, index) {
      %x, %y, %z = iree_tensor_ext.dispatch.workgroup_count_from_slice()
      flow.return %x, %y, %z : index, index, index
    }
    builtin.module {
      func.func @argmax_dispatch_0_arg_compare_4x1x8xf16_dispatch_tensor_store(%arg0: !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x1x8xf16>>, %arg1: !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x1xi32>>) {
        %cst = arith.constant 0.000000e+00 : f16
        %c0_i32 = arith.constant 0 : i32
        %0 = iree_tensor_ext.dispatch.tensor.load %arg0, offsets = [0, 0, 0], sizes = [4, 1, 8], strides = [1, 1, 1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x1x8xf16>> -> tensor<4x1x8xf16>
        %1 = tensor.empty() : tensor<4x1xi32>
        %2 = tensor.empty() : tensor<4x1xf16>
        %3 = linalg.fill ins(%c0_i32 : i32) outs(%1 : tensor<4x1xi32>) -> tensor<4x1xi32>
        %4 = linalg.fill ins(%cst : f16) outs(%2 : tensor<4x1xf16>) -> tensor<4x1xf16>
        %5:2 = iree_linalg_ext.arg_compare dimension(2) ins(%0 : tensor<4x1x8xf16>) outs(%4, %3 : tensor<4x1xf16>, tensor<4x1xi32>) {
        ^bb0(%arg2: f16, %arg3: f16):
          %6 = arith.cmpf oge, %arg2, %arg3 : f16
          iree_linalg_ext.yield %6 : i1
        } -> tensor<4x1xf16>, tensor<4x1xi32>
        iree_tensor_ext.dispatch.tensor.store %5#1, %arg1, offsets = [0, 0], sizes = [4, 1], strides = [1, 1] : tensor<4x1xi32> -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x1xi32>>
        return
      }
    }
  }
  util.func public @argmax(%arg0: !hal.buffer_view) -> !hal.buffer_view attributes {iree.abi.stub, iree.reflection = {iree.abi.declaration = "sync func @argmax(%input0: tensor<4x1x8xf16>) -> (%output0: tensor<4x1xi32>)"}} {
    %0 = hal.tensor.import %arg0 "input0" : !hal.buffer_view -> tensor<4x1x8xf16>
    flow.tensor.trace "argmax_dispatch_0::argmax_dispatch_0_arg_compare_4x1x8xf16_dispatch_tensor_store inputs" = [%0 : tensor<4x1x8xf16>]
    %1 = flow.dispatch @argmax_dispatch_0::@argmax_dispatch_0_arg_compare_4x1x8xf16_dispatch_tensor_store(%0) : (tensor<4x1x8xf16>) -> tensor<4x1xi32>
    flow.tensor.trace "argmax_dispatch_0::argmax_dispatch_0_arg_compare_4x1x8xf16_dispatch_tensor_store outputs" = [%1 : tensor<4x1xi32>]
    %2 = hal.tensor.export %1 "output0" : tensor<4x1xi32> -> !hal.buffer_view
    util.return %2 : !hal.buffer_view
  }
}
