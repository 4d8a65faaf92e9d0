#executable_target_embedded_elf_x86_64 = #hal.executable.target<"llvm-cpu", "embedded-elf-x86_64", {cpu = "generic", cpu_features = "", data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128", iree.encoding.resolver = #iree_cpu.cpu_encoding_resolver<>, max_stack_allocation_size = 32768 : i64, native_vector_size = 16 : i64, target_triple = "x86_64-unknown-unknown-eabi-elf"}>
#map = affine_map<(d0, d1, d2, d3) -> (d0, d1)>
#map1 = affine_map<(d0, d1, d2, d3) -> (d2, d1)>
#map2 = affine_map<(d0, d1, d2, d3) -> (d2, d3)>
#map3 = affine_map<(d0, d1, d2, d3) -> ()>
#map4 = affine_map<(d0, d1, d2, d3) -> (d0, d2)>
#map5 = affine_map<(d0, d1, d2, d3) -> (d0, d3)>
#device_target_local = #hal.device.target<"local", [#executable_target_embedded_elf_x86_64]> : !hal.device
module attributes {stream.affinity.default = #hal.device.affinity<@__device_0>} {
  util.global private @__device_0 = #device_target_local
  flow.executable private @attention_dispatch_0 {
    flow.executable.export public @attention_dispatch_0_attention_4x4x4x4 workgroups() -> (index, index, index) {
      %x, %y, %z = iree_tensor_ext.dispatch.workgroup_count_from_slice()
      flow.return %x, %y, %z : index, index, index
    }
    builtin.module {
      func.func @attention_dispatch_0_attention_4x4x4x4(%arg0: !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x4xf32>>, %arg1: !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x4xf32>>, %arg2: !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x4xf32>>, %arg3: !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x4xi1>>, %arg4: !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x4xf32>>) {
        %cst = arith.constant 2.500000e-01 : f32
        %0 = iree_tensor_ext.dispatch.tensor.load %arg0, offsets = [0, 0], sizes = [4, 4], strides = [1, 1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x4xf32>> -> tensor<4x4xf32>
        %1 = iree_tensor_ext.dispatch.tensor.load %arg1, offsets = [0, 0], sizes = [4, 4], strides = [1, 1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x4xf32>> -> tensor<4x4xf32>
        %2 = iree_tensor_ext.dispatch.tensor.load %arg2, offsets = [0, 0], sizes = [4, 4], strides = [1, 1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x4xf32>> -> tensor<4x4xf32>
        %3 = iree_tensor_ext.dispatch.tensor.load %arg3, offsets = [0, 0], sizes = [4, 4], strides = [1, 1] : !iree_tensor_ext.dispatch.tensor<readonly:tensor<4x4xi1>> -> tensor<4x4xi1>
        %4 = tensor.empty() : tensor<4x4xf32>
        %5 = iree_linalg_ext.attention <indexing_maps = [#map, #map1, #map2, #map3, #map4, #map5]> ins(%0, %1, %2, %cst, %3 : tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>, f32, tensor<4x4xi1>) outs(%4 : tensor<4x4xf32>) {
        ^bb0(%arg5: f32):
          iree_linalg_ext.yield %arg5 : f32
        } -> tensor<4x4xf32>
        iree_tensor_ext.dispatch.tensor.store %5, %arg4, offsets = [0, 0], sizes = [4, 4], strides = [1, 1] : tensor<4x4xf32> -> !iree_tensor_ext.dispatch.tensor<writeonly:tensor<4x4xf32>>
        return
      }
    }
  }
  util.func public @attention(%arg0: !hal.buffer_view, %arg1: !hal.buffer_view, %arg2: !hal.buffer_view, %arg3: !hal.buffer_view) -> !hal.buffer_view attributes {iree.abi.stub, iree.reflection = {iree.abi.declaration = "sync func @attention(%input0: tensor<1x4x4xf32>, %input1: tensor<1x4x4xf32>, %input2: tensor<1x4x4xf32>, %input3: tensor<1x4x4xi1>) -> (%output0: tensor<1x4x4xf32>)"}} {
    %0 = hal.tensor.import %arg0 "input0" : !hal.buffer_view -> tensor<1x4x4xf32>
    %1 = hal.tensor.import %arg1 "input1" : !hal.buffer_view -> tensor<1x4x4xf32>
    %2 = hal.tensor.import %arg2 "input2" : !hal.buffer_view -> tensor<1x4x4xf32>
    %3 = hal.tensor.import %arg3 "input3" : !hal.buffer_view -> tensor<1x4x4xi1>
    %4 = flow.tensor.reshape %0 : tensor<1x4x4xf32> -> tensor<4x4xf32>
    %5 = flow.tensor.reshape %1 : tensor<1x4x4xf32> -> tensor<4x4xf32>
    %6 = flow.tensor.reshape %2 : tensor<1x4x4xf32> -> tensor<4x4xf32>
    %7 = flow.tensor.reshape %3 : tensor<1x4x4xi1> -> tensor<4x4xi1>
    flow.tensor.trace "attention_dispatch_0::attention_dispatch_0_attention_4x4x4x4 inputs" = [%4 : tensor<4x4xf32>, %5 : tensor<4x4xf32>, %6 : tensor<4x4xf32>, %7 : tensor<4x4xi1>]
    %8 = flow.dispatch @attention_dispatch_0::@attention_dispatch_0_attention_4x4x4x4(%4, %5, %6, %7) : (tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xf32>, tensor<4x4xi1>) -> tensor<4x4xf32>
    flow.tensor.trace "attention_dispatch_0::attention_dispatch_0_attention_4x4x4x4 outputs" = [%8 : tensor<4x4xf32>]
    %9 = flow.tensor.reshape %8 : tensor<4x4xf32> -> tensor<1x4x4xf32>
    %10 = hal.tensor.export %9 "output0" : tensor<1x4x4xf32> -> !hal.buffer_view
    util.return %10 : !hal.buffer_view
  }
}
