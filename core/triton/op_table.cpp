#include "core/triton/ops.h"

#include <algorithm>

namespace kdbg::triton {
namespace {

class TableBuilder {
public:
    void add(Role role, unsigned effects, std::initializer_list<OpRow> rows) {
        for (OpRow row : rows) {
            row.role = role;
            row.effects = effects;
            m_rows.resize(std::max(m_rows.size(), indexOf(row.kind) + 1));
            m_rows[indexOf(row.kind)] = row;
        }
    }

    std::vector<OpRow> finish() && { return std::move(m_rows); }

private:
    std::vector<OpRow> m_rows;
};

void addControlFlow(TableBuilder& table) {
    using enum Op;
    table.add(Role::None, NoEffect,
              {{Module, "builtin.module module"},
               {Function, "tt.func func.func"},
               {TileFunction, "xtile.entry_func"},
               {Return, "tt.return func.return return xtile.return"},
               {For, "scf.for", "lower upper step initial*"},
               {If, "scf.if", "predicate"},
               {ExecuteRegion, "scf.execute_region"},
               {Condition, "scf.condition", "predicate values*"},
               {Yield, "scf.yield tt.reduce.return tt.scan.return tt.map_elementwise.return ttg.warp_yield "
                       "ttg.warp_return"},
               {Branch, "cf.br"},
               {ConditionalBranch, "cf.cond_br"},
               {Unreachable, "ub.unreachable"}});
    // A `while` may never end.
    table.add(Role::None, Opaque,
              {{Call, "tt.call func.call call llvm.call"},
               {While, "scf.while", "initial*"},
               {WarpPartitions, "ttg.warp_specialize.partitions"},
               {Assert, "tt.assert cf.assert"}});
    table.add(Role::WarpSpecialize, Opaque, {{WarpSpecialize, "ttg.warp_specialize"}});
    table.add(Role::Print, Opaque, {{Print, "tt.print"}});
}

void addArithmetic(TableBuilder& table) {
    using enum Op;
    table.add(Role::None, NoEffect,
              {{Constant, "arith.constant"},
               {Poison, "ub.poison llvm.mlir.undef"},
               {MakeRange, "tt.make_range"},
               {ProgramId, "tt.get_program_id"},
               {ProgramCount, "tt.get_num_programs"},
               {SubgroupId, "gpu.subgroup_id triton_gen.sub_group_id"},
               {Assume, "llvm.intr.assume llvm.assume"},
               {ApplyIndexing, "xla.apply_indexing xla_gpu.apply_indexing"},
               {AddI, "arith.addi"},
               {SubI, "arith.subi"},
               {MulI, "arith.muli"},
               {And, "arith.andi"},
               {Or, "arith.ori"},
               {Xor, "arith.xori"},
               {ShiftLeft, "arith.shli"},
               {ShiftRightS, "arith.shrsi"},
               {ShiftRightU, "arith.shrui"},
               {MinS, "arith.minsi"},
               {MinU, "arith.minui"},
               {MaxS, "arith.maxsi"},
               {MaxU, "arith.maxui"},
               {MulHighU, "tt.mulhiui"},
               {DivS, "arith.divsi"},
               {DivU, "arith.divui"},
               {CeilDivS, "arith.ceildivsi"},
               {CeilDivU, "arith.ceildivui"},
               {FloorDivS, "arith.floordivsi"},
               {RemS, "arith.remsi"},
               {RemU, "arith.remui"},
               {AbsI, "math.absi"},
               {CountLeadingZeros, "math.ctlz"},
               {CountTrailingZeros, "math.cttz"},
               {CountOnes, "math.ctpop"},
               {CompareI, "arith.cmpi ttg.cmpi"},
               {Select, "arith.select ttg.select"},
               {AddPointer, "tt.addptr", "pointer offsets"},
               {AddF, "arith.addf"},
               {SubF, "arith.subf"},
               {MulF, "arith.mulf"},
               {DivF, "arith.divf"},
               {PreciseDivF, "tt.precise_divf"},
               {ApproximateDivF, "tt.approx_divf"},
               {RemF, "arith.remf"},
               {MinNum, "arith.minnumf"},
               {MaxNum, "arith.maxnumf"},
               {Minimum, "arith.minimumf arith.minf"},
               {Maximum, "arith.maximumf arith.maxf"},
               {NegF, "arith.negf"},
               {AbsF, "math.absf"},
               {Clamp, "tt.clampf"},
               {Fma, "math.fma"},
               {CompareF, "arith.cmpf ttg.cmpf"},
               {PreciseSqrt, "tt.precise_sqrt"},
               {Math, "math.exp math.exp2 math.expm1 math.log math.log2 math.log10 math.log1p math.sqrt math.rsqrt "
                      "math.cbrt math.sin math.cos math.tan math.asin math.acos math.atan math.atan2 math.sinh "
                      "math.cosh math.tanh math.asinh math.acosh math.atanh math.erf math.erfc math.floor math.ceil "
                      "math.trunc math.round math.roundeven math.powf math.fpowi math.copysign math.isnan math.isinf "
                      "math.isfinite"},
               {ExternElementwise, "tt.extern_elementwise"},
               {InlineAsm, "tt.elementwise_inline_asm"},
               {ExtendS, "arith.extsi"},
               {ExtendU, "arith.extui"},
               {TruncateI, "arith.trunci"},
               {IndexCastS, "arith.index_cast"},
               {IndexCastU, "arith.index_castui"},
               {FToS, "arith.fptosi"},
               {FToU, "arith.fptoui"},
               {PointerToInteger, "tt.ptr_to_int"},
               {IntegerToPointer, "tt.int_to_ptr"}});
    table.add(Role::ThreadId, NoEffect, {{ThreadId, "gpu.thread_id ttng.get_thread_id nvvm.read.ptx.sreg.tid.x"}});
    table.add(Role::WarpId, NoEffect,
              {{WarpId, "ttg.warp_id ttng.get_canonical_warp_id ttng.get_agent_id ttng.get_async_task_id "
                        "nvg.canonical_warp_id nvg.warp_id"}});
}

void addTileOps(TableBuilder& table) {
    using enum Op;
    table.add(Role::Convert, NoEffect,
              {{ConvertF, "tt.fp_to_fp arith.extf arith.truncf"},
               {SToF, "arith.sitofp"},
               {UToF, "arith.uitofp"},
               {Bitcast, "tt.bitcast arith.bitcast"},
               {ConvertLayout, "ttg.convert_layout gluon.set_auto_layout amdg.in_thread_transpose"},
               {Fp4ToFp, "ttg.fp4_to_fp"},
               {Splat, "tt.splat tensor.from_elements"},
               {Broadcast, "tt.broadcast"},
               {ExpandDims, "tt.expand_dims"},
               {Reshape, "tt.reshape tt.view"},
               {Transpose, "tt.trans"},
               {Join, "tt.join"},
               {Split, "tt.split"},
               {Rearrange, "amdg.extract_slice amdg.concat"},
               {Glue, "ttig.glue"},
               {ExtractPart, "ttig.extract"}});
    table.add(Role::None, NoEffect,
              {{Unsplat, "tt.unsplat tensor.extract"},
               {Concatenate, "tt.cat"},
               {Gather, "tt.gather", "source [indices]"},
               {Histogram, "tt.histogram", "source mask?"},
               {Reduce, "tt.reduce"},
               {Scan, "tt.scan"},
               {MapElementwise, "tt.map_elementwise"},
               {UnrealizedCast, "builtin.unrealized_conversion_cast unrealized_conversion_cast"}});
}

void addDots(TableBuilder& table) {
    using enum Op;
    // On some targets a plain dot takes its operands from shared memory.
    table.add(Role::Dot, ReadsShared,
              {{Dot, "tt.dot", "a b accumulator"},
               {DotScaled, "tt.dot_scaled", "a scale:a_scale? b scale:b_scale? accumulator",
                "a b accumulator a_scale? b_scale?"}});
    table.add(Role::WarpGroupDot, ReadsShared, {{WarpGroupDot, "ttng.warp_group_dot", "a b accumulator accumulates?"}});
    table.add(Role::AsyncDot, ReadsShared, {{AsyncDot, "ttng.dot_async", "a b accumulator"}});
    table.add(Role::DotWait, Synchronises, {{DotWait, "ttng.warp_group_dot_wait ttng.dot_wait"}});
    table.add(Role::Mma, ReadsShared | WritesShared,
              {{Mma, "ttng.tc_gen5_mma", "a b accumulator [token] accumulates predicate barrier*"},
               {MmaScaled, "ttng.tc_gen5_mma_scaled",
                "a b accumulator [token] a_scale b_scale accumulates predicate barrier*"}});
    table.add(Role::MmaCommit, WritesShared | Synchronises,
              {{MmaCommit, "ttng.tc_gen5_commit", "barrier predicate? descs:dependences*"}});
}

void addGlobalMemory(TableBuilder& table) {
    using enum Op;
    table.add(Role::Load, ReadsGlobal,
              {{Load, "tt.load amdg.masked_load", "pointer mask? other?"},
               {BufferLoad, "amdg.buffer_load", "pointer [offsets] mask? other? stride:strides?",
                "pointer offsets strides? mask? other?"},
               {VendorLoad, "ttig.2d_block_load ttig.2d_block_load_from_ptr"},
               {DescriptorLoad, "tt.descriptor_load tt.experimental_descriptor_load", "descriptor [indices]"},
               {DescriptorGather, "tt.descriptor_gather tt.experimental_descriptor_gather", "descriptor [indices]"},
               {ExtractTile, "xtile.extract", "pointer [indices]"},
               {ExtractStrided, "triton_xla.extract", "pointer indices*"}});
    table.add(
        Role::Store, WritesGlobal,
        {{Store, "tt.store amdg.masked_store", "pointer source mask?"},
         {BufferStore, "amdg.buffer_store", "source pointer [offsets] mask? stride:strides?",
          "source pointer offsets strides? mask?"},
         {VendorStore, "ttng.store_async"},
         {DescriptorStore, "tt.descriptor_store tt.experimental_descriptor_store", "descriptor [indices] source",
          "descriptor source indices*"},
         {DescriptorScatter, "tt.descriptor_scatter tt.experimental_descriptor_scatter", "descriptor [indices] source"},
         {DescriptorReduce, "tt.descriptor_reduce", "descriptor [indices] source", "descriptor source indices*"},
         {InsertTile, "xtile.insert", "source pointer [indices]"},
         {InsertStrided, "triton_xla.insert", "source pointer indices*"}});
    table.add(Role::Atomic, ReadsGlobal | WritesGlobal | Synchronises,
              {{AtomicUpdate, "tt.atomic_rmw", "pointer source mask?"},
               {AtomicCas, "tt.atomic_cas", "pointer expected source"},
               {AtomicStore, "tt.atomic_store", "pointer source mask?"},
               {BufferAtomic, "amdg.buffer_atomic_rmw amdg.buffer_atomic_cas"}});
    table.add(Role::Atomic, ReadsGlobal | Synchronises,
              {{AtomicLoad, "tt.atomic_load", "pointer mask?"},
               {AtomicPoll, "tt.atomic_poll", "pointer expected timeout:timeout?"}});
    table.add(Role::Prefetch, ReadsGlobal,
              {{Prefetch, "ttig.prefetch ttig.descriptor_prefetch ttng.async_tma_prefetch amdg.tdm_prefetch",
                "pointer indices*"}});
    table.add(Role::None, NoEffect,
              {{MakeBlockPointer, "tt.make_tensor_ptr", "pointer [shape] [strides] [indices]"},
               {Advance, "tt.advance", "pointer [indices]"},
               {DescriptorToPointer, "ttng.tensor_desc_to_tma_ptr"}});
    // The GPU keeps a descriptor in global memory, which these allocate, fill in or fence.
    table.add(Role::None, Opaque,
              {{ScratchAlloc, "ttg.global_scratch_alloc"},
               {MakeDescriptor, "tt.make_tensor_descriptor", "pointer [shape] [strides]"},
               {MakeTensorMap, "ttng.tensormap_create tt.experimental_tensormap_create",
                "descriptor pointer [box] [shape] [strides] [step]"},
               {ReinterpretDescriptor, "ttng.reinterpret_tensor_descriptor tt.reinterpret_tensor_descriptor"}});
}

void addSharedMemory(TableBuilder& table) {
    using enum Op;
    table.add(
        Role::Alloc, WritesShared,
        {{SharedAlloc, "ttg.local_alloc ttg.alloc_tensor", "source?"}, {TensorAlloc, "ttng.tmem_alloc", "source?"}});
    table.add(Role::Dealloc, WritesShared, {{Dealloc, "ttg.local_dealloc ttg.dealloc_tensor"}});
    table.add(Role::Subview, NoEffect,
              {{SharedIndex, "ttg.memdesc_index", "source indices*"},
               {SharedSubview, "ttg.memdesc_subview", "source [indices]"},
               {SharedSubslice, "ttg.memdesc_subslice", "source"},
               {TensorSubslice, "ttng.tmem_subslice", "source"},
               {ExtractSlice, "ttg.extract_slice"},
               {BarrierExtract, "ttng.extract_mbarrier"}});
    table.add(Role::Reinterpret, NoEffect,
              {{SharedTranspose, "ttg.memdesc_trans", "source"},
               {SharedReshape, "ttg.memdesc_reshape", "source"},
               {SharedReinterpret, "ttg.memdesc_reinterpret", "source"}});
    table.add(Role::SharedLoad, ReadsShared,
              {{SharedLoad, "ttg.local_load", "source token:token?"},
               {SharedGather, "ttg.local_gather", "source [indices] token:token?", "source indices token?"},
               {PackedSharedLoad, "amdg.local_load_packed_transposed amdg.local_load_packed_tranposed"},
               {TensorLoad, "ttng.tmem_load", "source [token]"}});
    table.add(Role::SharedStore, WritesShared,
              {{SharedStore, "ttg.local_store", "source destination"},
               {SharedScatter, "ttg.local_scatter", "destination [indices] source token:token?",
                "destination source indices token?"},
               {TensorStore, "ttng.tmem_store", "source destination [token] predicate",
                "destination token? source predicate"}});
    table.add(Role::TensorCopy, ReadsShared | WritesShared,
              {{TensorCopy, "ttng.tmem_copy", "source destination barrier?"}});
}

void addAsyncCopies(TableBuilder& table) {
    using enum Op;
    constexpr unsigned kInwards = ReadsGlobal | WritesShared;
    constexpr unsigned kOutwards = ReadsShared | WritesGlobal;
    table.add(Role::AsyncCopy, kInwards,
              {{AsyncCopy, "ttg.async_copy_global_to_local", "pointer destination mask:mask? other:other?"},
               {InsertSliceAsync, "ttg.insert_slice_async"},
               {BufferCopy, "amdg.buffer_load_to_local",
                "pointer [offsets] mask:mask? other:other? stride:strides? destination",
                "destination pointer offsets mask? other? strides?"}});
    table.add(Role::AsyncStore, kOutwards,
              {{AsyncStore, "amdg.async_copy_local_to_global", "source pointer mask:mask?"}});
    table.add(Role::TdmCopy, kInwards,
              {{TdmCopy, "amdg.async_tdm_copy_global_to_local", "descriptor [indices] destination predicate? barrier?"},
               {TdmGather, "amdg.async_tdm_gather"}});
    table.add(Role::TdmStore, kOutwards,
              {{TdmStore, "amdg.async_tdm_copy_local_to_global", "descriptor [indices] source barrier?"},
               {TdmScatter, "amdg.async_tdm_scatter"}});
    table.add(Role::TmaLoad, kInwards,
              {{TmaLoad, "ttng.async_tma_copy_global_to_local",
                "descriptor [indices] [offsets] destination barrier predicate",
                "descriptor indices* offsets? barrier destination predicate"},
               {TmaGather, "ttng.async_tma_gather", "descriptor [indices] destination barrier predicate",
                "descriptor indices* barrier destination predicate"},
               {InsertSliceTma, "ttng.insert_slice_async_v2 ttng.insert_slice_tma"}});
    table.add(Role::TmaStore, kOutwards,
              {{TmaStore, "ttng.async_tma_copy_local_to_global", "descriptor [indices] source"},
               {TmaReduce, "ttng.async_tma_reduce", "descriptor [indices] source"},
               {TmaScatter, "ttng.async_tma_scatter", "descriptor [indices] source"}});
    table.add(Role::Commit, Synchronises, {{Commit, "ttg.async_commit_group"}});
    table.add(Role::CopyWait, Synchronises, {{CopyWait, "ttg.async_wait"}});
    table.add(Role::InstructionWait, Synchronises, {{InstructionWait, "amdg.async_wait"}});
    table.add(Role::TdmWait, Synchronises,
              {{TdmWait, "amdg.async_tdm_wait"}, {TdmInstructionWait, "amdg.async_tdm_intrinsic_wait"}});
    table.add(Role::TmaStoreWait, Synchronises, {{TmaStoreWait, "ttng.async_tma_store_wait ttg.async_bulk_wait"}});
    table.add(Role::TmaTokenWait, Synchronises, {{TmaTokenWait, "ttng.async_tma_store_token_wait"}});
}

void addBarriers(TableBuilder& table) {
    using enum Op;
    constexpr unsigned kSignals = WritesShared | Synchronises;
    table.add(Role::BarrierAlloc, kSignals, {{BarrierAlloc, "ttng.alloc_mbarrier"}});
    table.add(Role::BarrierInit, kSignals, {{BarrierInit, "ttng.init_barrier amdg.init_barrier", "barrier"}});
    table.add(Role::BarrierInvalidate, kSignals, {{BarrierInvalidate, "ttng.inval_barrier", "barrier"}});
    table.add(Role::BarrierExpect, kSignals, {{BarrierExpect, "ttng.barrier_expect", "barrier predicate"}});
    table.add(Role::BarrierArrive, kSignals,
              {{BarrierArrive, "ttng.arrive_barrier", "barrier predicate?"},
               // The old one, which each thread makes for itself.
               {ThreadArrive, "ttng.mbarrier_arrive", "barrier predicate?"}});
    table.add(Role::BarrierWait, kSignals,
              {{BarrierWait, "ttng.wait_barrier ttng.mbarrier_wait", "barrier phase predicate? deps:dependences*"}});
    table.add(Role::CopyArrive, kSignals, {{CopyArrive, "ttng.async_copy_mbarrier_arrive", "barrier"}});
    table.add(Role::Fence, Synchronises,
              {{BlockBarrier, "ttg.barrier gpu.barrier ttg.local_barrier nvvm.barrier0 rocdl.barrier rocdl.s.barrier"},
               {Fence, "ttng.fence_async_shared ttg.async_bulk_commit_group ttng.fence_mbarrier_init_release_cluster "
                       "ttng.reg_alloc ttng.reg_dealloc amdg.cond_barrier amdg.instruction_sched_hint "
                       "amdg.memory_counter_wait amdg.sched_barrier rocdl.s.setprio rocdl.s.waitcnt "
                       "rocdl.sched.barrier rocdl.sched.group.barrier rocdl.iglp.opt"},
               // These order global memory against writes that the block itself may not have made.
               {GlobalFence, "tt.grid_dependency_wait tt.grid_dependency_launch_dependents xla_gpu.pdl_wait "
                             "ttng.tensormap_fenceproxy_acquire tt.experimental_tensormap_fenceproxy_acquire"},
               {TensorWait, "ttng.tmem_wait"}});
    table.add(Role::None, NoEffect, {{NamedBarrierId, "ttng.user_named_barrier_id ttng.compiler_named_barrier_id"}});
    table.add(Role::None, Synchronises,
              {{NamedArrive, "ttng.arrive_barrier_named ttng.bar_arrive"},
               {NamedWait, "ttng.wait_barrier_named ttng.bar_wait"}});
}

void addClusterOps(TableBuilder& table) {
    using enum Op;
    table.add(Role::Fence, Synchronises,
              {{ClusterArrive, "ttng.cluster_arrive amdg.cluster_barrier_arrive nvvm.cluster.arrive"},
               {ClusterWait, "ttng.cluster_wait amdg.cluster_barrier_wait nvvm.cluster.wait"},
               {ClusterBarrier, "ttng.cluster_barrier"}});
    table.add(Role::None, NoEffect,
              {{BlockRank, "nvg.cluster_id"},
               {RemoteView, "ttng.map_to_remote_buffer"},
               {IsCancelled, "ttng.clc_is_canceled"},
               {CancelledProgramId, "ttng.clc_get_program_id"}});
    table.add(Role::None, WritesShared | Synchronises,
              {{RemoteStore, "ttg.remote_shmem_store"},
               {AsyncRemoteStore, "ttg.async_remote_shmem_store"},
               {AsyncSharedStore, "ttng.async_shared_store"}});
    table.add(Role::None, ReadsShared | WritesShared | Synchronises,
              {{AsyncRemoteCopy, "ttg.async_remote_shmem_copy"}});
    // These change which programs run.
    table.add(Role::None, WritesShared | Opaque,
              {{TryCancel, "ttng.clc_try_cancel"},
               {TryCancelBarrierFirst, "ttng.async_clc_try_cancel"},
               {TryCancelToken, "ttng.clc_try_cancel_async"}});
    table.add(Role::None, ReadsShared, {{CancelResponse, "ttng.clc_load_result ttng.clc_query_cancel"}});
}

} // namespace

std::span<const OpRow> opTable() {
    static const std::vector<OpRow> rows = [] {
        TableBuilder table;
        for (const auto add : {addControlFlow, addArithmetic, addTileOps, addDots, addGlobalMemory, addSharedMemory,
                               addAsyncCopies, addBarriers, addClusterOps}) {
            add(table);
        }
        return std::move(table).finish();
    }();
    return rows;
}

} // namespace kdbg::triton
