#config = #iree_cpu.lowering_config<vector_common_parallel = [1, 1]>
#config1 = #iree_cpu.lowering_config<distribution = [1, 1, 0], vector_common_parallel = [1, 1, 0]>
#executable_target_embedded_elf_x86_64 = #hal.executable.target<"llvm-cpu", "embedded-elf-x86_64", {cpu = "generic", cpu_features = "", data_layout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128", iree.encoding.resolver = #iree_cpu.cpu_encoding_resolver<>, max_stack_allocation_size = 32768 : i64, native_vector_size = 16 : i64, target_triple = "x86_64-unknown-unknown-eabi-elf"}>
#pipeline_layout = #hal.pipeline.layout<bindings = [#hal.pipeline.binding<storage_buffer, "ReadOnly|Indirect">, #hal.pipeline.binding<storage_buffer, Indirect>], flags = Indirect>
#translation = #iree_codegen.translation_info<pipeline = #iree_cpu.pipeline<Default>>
#device_target_local = #hal.device.target<"local", [#executable_target_embedded_elf_x86_64]> : !hal.device
module attributes {stream.affinity.default = #hal.device.affinity<@__device_0>} {
  util.global private @__device_0 = #device_target_local
  hal.executable private @argmax_dispatch_0 {
    hal.executable.variant public @embedded_elf_x86_64 target(#executable_target_embedded_elf_x86_64) {
      hal.executable.export public @argmax_dispatch_0_arg_compare_4x1x8xf16_dispatch_tensor_store ordinal(0) layout(#pipeline_layout) count(%arg0: !hal.device) -> (index, index, index) {
        %x, %y, %z = iree_tensor_ext.dispatch.workgroup_count_from_slice()
        hal.return %x, %y, %z : index, index, index
      }
      builtin.module {
        func.func @argmax_dispatch_0_arg_compare_4x1x8xf16_dispatch_tensor_store() attributes {translation_info = #translation} {
          %c0_i32 = arith.constant 0 : i32
          %cst = arith.constant 0.000000e+00 : f16
          %c0 = arith.constant 0 : index
          %0 = hal.interface.binding.subspan layout(#pipeline_layout) binding(0) alignment(64) offset(%c0) flags("ReadOnly|Indirect") : memref<4x1x8xf16, #hal.descriptor_type<storage_buffer>>
          %1 = hal.interface.binding.subspan layout(#pipeline_layout) binding(1) alignment(64) offset(%c0) flags(Indirect) : memref<4x1xi32, #hal.descriptor_type<storage_buffer>>
          %2 = iree_codegen.load_from_buffer %0 : memref<4x1x8xf16, #hal.descriptor_type<storage_buffer>> -> tensor<4x1x8xf16>
          %3 = tensor.empty() : tensor<4x1xi32>
          %4 = tensor.empty() : tensor<4x1xf16>
          %5 = linalg.fill {lowering_config = #config} ins(%c0_i32 : i32) outs(%3 : tensor<4x1xi32>) -> tensor<4x1xi32>
          %6 = linalg.fill {lowering_config = #config} ins(%cst : f16) outs(%4 : tensor<4x1xf16>) -> tensor<4x1xf16>
          %7:2 = iree_linalg_ext.arg_compare {lowering_config = #config1} dimension(2) ins(%2 : tensor<4x1x8xf16>) outs(%6, %5 : tensor<4x1xf16>, tensor<4x1xi32>) {
          ^bb0(%arg0: f16, %arg1: f16):
            %8 = arith.cmpf oge, %arg0, %arg1 : f16
            iree_linalg_ext.yield %8 : i1
          } -> tensor<4x1xf16>, tensor<4x1xi32>
          iree_codegen.store_to_buffer %7#1, %1 : tensor<4x1xi32> into memref<4x1xi32, #hal.descriptor_type<storage_buffer>>
          return
        }
        iree_codegen.dispatch_config @argmax_dispatch_0_arg_compare_4x1x8xf16_dispatch_tensor_store {
        ^bb0(%arg0: !hal.device):
          %x, %y, %z = iree_tensor_ext.dispatch.workgroup_count_from_slice()
          iree_codegen.yield %x, %y, %z : index, index, index
        }
      }
    }
  }
  util.func public @argmax(%arg0: !hal.buffer_view) -> !hal.buffer_view attributes {iree.abi.stub, iree.reflection = {iree.abi.declaration = "sync func @argmax(%input0: tensor<4x1x8xf16>) -> (%output0: tensor<4x1xi32>)"}} {
    %c0 = arith.constant 0 : index
    %c16 = arith.constant 16 : index
    %c64 = arith.constant 64 : index
    %c8 = arith.constant 8 : index
    %c1 = arith.constant 1 : index
    %c4 = arith.constant 4 : index
    %element_type_f16 = hal.element_type<f16> : i32
    %dense_row_major = hal.encoding_type<dense_row_major> : i32
    hal.buffer_view.assert<%arg0 : !hal.buffer_view> message("input0") shape([%c4, %c1, %c8]) type(%element_type_f16) encoding(%dense_row_major)
    %0 = stream.tensor.import on(#hal.device.affinity<@__device_0>) %arg0 : !hal.buffer_view -> tensor<4x1x8xf16> in !stream.resource<external>{%c64}
    %result, %result_timepoint = stream.resource.alloca uninitialized on(#hal.device.affinity<@__device_0>) : !stream.resource<staging>{%c64} => !stream.timepoint
    %1 = stream.cmd.execute on(#hal.device.affinity<@__device_0>) await(%result_timepoint) => with(%0 as %arg1: !stream.resource<external>{%c64}, %result as %arg2: !stream.resource<staging>{%c64}) {
      stream.cmd.copy %arg1[%c0], %arg2[%c0], %c64 : !stream.resource<external>{%c64} -> !stream.resource<staging>{%c64}
      stream.cmd.flush %arg2[%c0 for %c64] : !stream.resource<staging>{%c64}
    } => !stream.timepoint
    %2 = stream.timepoint.await %1 => %result : !stream.resource<staging>{%c64}
    stream.tensor.trace "argmax_dispatch_0::argmax_dispatch_0_arg_compare_4x1x8xf16_dispatch_tensor_store inputs" = [
      %2 : tensor<4x1x8xf16> in !stream.resource<staging>{%c64}
    ]
    %result_0, %result_timepoint_1 = stream.resource.alloca uninitialized on(#hal.device.affinity<@__device_0>) : !stream.resource<external>{%c16} => !stream.timepoint
    %result_2, %result_timepoint_3 = stream.resource.alloca uninitialized on(#hal.device.affinity<@__device_0>) : !stream.resource<staging>{%c16} => !stream.timepoint
    %3 = stream.timepoint.join max(%result_timepoint_1, %result_timepoint_3) => !stream.timepoint
    %4 = stream.cmd.execute on(#hal.device.affinity<@__device_0>) await(%3) => with(%0 as %arg1: !stream.resource<external>{%c64}, %result_0 as %arg2: !stream.resource<external>{%c16}, %result_2 as %arg3: !stream.resource<staging>{%c16}) {
      stream.cmd.dispatch @argmax_dispatch_0::@embedded_elf_x86_64::@argmax_dispatch_0_arg_compare_4x1x8xf16_dispatch_tensor_store {
        ro %arg1[%c0 for %c64] : !stream.resource<external>{%c64},
        wo %arg2[%c0 for %c16] : !stream.resource<external>{%c16}
      }
      stream.cmd.copy %arg2[%c0], %arg3[%c0], %c16 : !stream.resource<external>{%c16} -> !stream.resource<staging>{%c16}
      stream.cmd.flush %arg3[%c0 for %c16] : !stream.resource<staging>{%c16}
    } => !stream.timepoint
    %5:2 = stream.timepoint.await %4 => %result_2, %result_0 : !stream.resource<staging>{%c16}, !stream.resource<external>{%c16}
    stream.tensor.trace "argmax_dispatch_0::argmax_dispatch_0_arg_compare_4x1x8xf16_dispatch_tensor_store outputs" = [
      %5#0 : tensor<4x1xi32> in !stream.resource<staging>{%c16}
    ]
    %6 = stream.tensor.export on(#hal.device.affinity<@__device_0>) %5#1 : tensor<4x1xi32> in !stream.resource<external>{%c16} -> !hal.buffer_view
    util.return %6 : !hal.buffer_view
  }
}
