#pragma once

#include "core/ir/module.h"

#include <cstdint>
#include <span>
#include <string_view>

// The one table of the ops that Triton's IR can hold. Other code asks it, and never looks at an op's name.
namespace kdbg::triton {

// clang-format off
/// One kind for each meaning, whichever version or fork of Triton spelled it.
enum class Op : std::uint8_t {
    Unknown,

    Module, Function, TileFunction, Call, Return, For, While, If, ExecuteRegion, Condition, Yield, Branch,
    ConditionalBranch, Unreachable, WarpSpecialize, WarpPartitions,

    Constant, Poison, MakeRange, ProgramId, ProgramCount, SubgroupId, ThreadId, WarpId,

    // A final S or U says whether the operands are taken as signed or unsigned.
    AddI, SubI, MulI, And, Or, Xor, ShiftLeft, ShiftRightS, ShiftRightU, MinS, MinU, MaxS, MaxU, MulHighU,
    DivS, DivU, CeilDivS, CeilDivU, FloorDivS, RemS, RemU,
    AbsI, CountLeadingZeros, CountTrailingZeros, CountOnes, CompareI, Select, AddPointer,

    AddF, SubF, MulF, DivF, PreciseDivF, ApproximateDivF, RemF, MinNum, MaxNum, Minimum, Maximum, NegF, AbsF, Clamp,
    Fma, CompareF, PreciseSqrt, Math, ExternElementwise, InlineAsm,

    ExtendS, ExtendU, TruncateI, IndexCastS, IndexCastU, ConvertF, SToF, UToF, FToS, FToU, Bitcast, PointerToInteger,
    IntegerToPointer,

    ConvertLayout, Fp4ToFp, Splat, Unsplat, Broadcast, ExpandDims, Reshape, Transpose, Join, Split, Concatenate,
    Rearrange, Glue, ExtractPart, Gather, Histogram, Reduce, Scan, MapElementwise, UnrealizedCast,

    Dot, DotScaled, WarpGroupDot, AsyncDot, DotWait, Mma, MmaScaled, MmaCommit,

    Load, Store, BufferLoad, BufferStore, VendorLoad, VendorStore, AtomicUpdate, AtomicCas, AtomicLoad, AtomicStore,
    AtomicPoll, BufferAtomic, Prefetch, ScratchAlloc, Print, Assert, Assume,

    MakeBlockPointer, Advance, MakeDescriptor, MakeTensorMap, ReinterpretDescriptor, DescriptorToPointer,
    DescriptorLoad, DescriptorStore, DescriptorReduce, DescriptorGather, DescriptorScatter,

    SharedAlloc, TensorAlloc, Dealloc, SharedIndex, SharedSubview, SharedSubslice, TensorSubslice, ExtractSlice,
    SharedTranspose, SharedReshape, SharedReinterpret, SharedLoad, SharedStore, SharedGather, SharedScatter,
    PackedSharedLoad, TensorLoad, TensorStore, TensorCopy,

    AsyncCopy, InsertSliceAsync, BufferCopy, AsyncStore, Commit, CopyWait, InstructionWait, TdmCopy, TdmGather,
    TdmStore, TdmScatter, TdmWait, TdmInstructionWait, TmaLoad, TmaGather, InsertSliceTma, TmaStore, TmaReduce,
    TmaScatter, TmaStoreWait, TmaTokenWait,

    BarrierAlloc, BarrierExtract, BarrierInit, BarrierInvalidate, BarrierExpect, BarrierArrive, ThreadArrive,
    BarrierWait, CopyArrive, BlockBarrier, Fence, GlobalFence, TensorWait,

    NamedBarrierId, NamedArrive, NamedWait, ClusterArrive, ClusterWait, ClusterBarrier, BlockRank, RemoteView,
    RemoteStore, AsyncRemoteStore, AsyncRemoteCopy, AsyncSharedStore,

    // Cluster launch control, with which a block takes over the work of one that has not started.
    TryCancel, TryCancelBarrierFirst, TryCancelToken, CancelResponse, IsCancelled, CancelledProgramId,

    // XLA's, before it lowers them to the above.
    ApplyIndexing, ExtractTile, InsertTile, ExtractStrided, InsertStrided,
};
// clang-format on

/// A family of ops, for code that treats its members alike.
enum class Role : std::uint8_t {
    None,

    // Global memory, synchronously.
    Load,
    Store,
    Atomic,
    Prefetch,
    Print,

    // Shared and tensor memory.
    Alloc,
    Dealloc,
    Subview,     ///< A slot, or part of one.
    Reinterpret, ///< The same memory, with another shape or type.
    SharedLoad,
    SharedStore,

    // Async copies.
    AsyncCopy, ///< Global to shared, in commit groups.
    AsyncStore,
    Commit,
    CopyWait,
    InstructionWait, ///< AMD: counts machine instructions and not groups.
    TdmCopy,
    TdmStore,
    TdmWait,
    TmaLoad,
    TmaStore,
    TmaStoreWait,
    TmaTokenWait,

    // Matrix units.
    Dot,
    WarpGroupDot, ///< Asynchronous if it has `isAsync = true`.
    AsyncDot,
    DotWait,
    Mma, ///< Blackwell's, into tensor memory.
    MmaCommit,
    TensorCopy,

    // mbarriers.
    BarrierAlloc,
    BarrierInit,
    BarrierInvalidate,
    BarrierExpect,
    BarrierArrive,
    BarrierWait,
    CopyArrive, ///< Arrives once the earlier async copies are done.

    /// Block and cluster barriers, fences and scheduling hints.
    Fence,
    /// Gives the same data another layout, shape or element type.
    Convert,
    WarpSpecialize,
    ThreadId,
    WarpId,
};

/// What an op does besides computing its results. The ops in its regions have effects of their own.
enum Effect : std::uint8_t {
    NoEffect = 0,
    ReadsGlobal = 1,
    WritesGlobal = 2,
    /// These two cover tensor memory and mbarriers too.
    ReadsShared = 4,
    WritesShared = 8,
    Synchronises = 16,
    /// Anything else, or anything at all.
    Opaque = 32,
};

struct OpRow {
    Op kind = Op::Unknown;
    /// Today's name and then older ones, between spaces, with today's prefixes of the dialects.
    std::string_view names;
    /// The operands in the order of the custom syntax; see operands.h.
    std::string_view operands;
    /// Their order in the generic form, where that is another.
    std::string_view genericOperands;
    Role role = Role::None;
    unsigned effects = Opaque;
};

std::span<const OpRow> opTable();
const OpRow& rowOf(Op kind);

Op kindOf(std::string_view name);
/// Unknown for None.
Op kindOf(const ir::Module& module, ir::OpId op);
Role roleOf(std::string_view name);
Role roleOf(const ir::Module& module, ir::OpId op);
/// Today's name.
std::string_view nameOf(Op kind);
/// The same without its dialect: "addi".
std::string_view mnemonicOf(Op kind);
bool holdsAny(const ir::Module& module, Op kind);

/// Whether the text uses the dialect that this kind of op belongs to.
bool mentionsDialectOf(std::string_view text, Op kind);
/// Whether the text still calls the `ttg` dialect `triton_gpu`.
bool mentionsFormerGpuDialect(std::string_view text);

/// Effect flags. Unlike the table's, these allow for attributes such as `pure = false`.
unsigned effectsOf(const ir::Module& module, ir::OpId op);
/// Whether it has no effect and holds no op that has.
bool isPure(const ir::Module& module, ir::OpId op);
/// For an op whose meaning the caller does not know: whether its name, or its inline assembly, suggests that it orders
/// work or touches shared memory.
bool seemsToOrderWork(const ir::Module& module, ir::OpId op);
/// From global to shared memory.
bool isCopy(const ir::Module& module, ir::OpId op);
bool waitsForAllDots(const ir::Module& module, ir::OpId op);

constexpr bool isBetween(Op kind, Op first, Op last) {
    return kind >= first && kind <= last;
}
/// Each cell of the result comes from the same cell of each operand.
constexpr bool isElementwise(Op kind) {
    return isBetween(kind, Op::AddI, Op::IntegerToPointer);
}
/// A loop, a branch or a plain region, whose results are only what its blocks yield.
constexpr bool isStructuredControl(Op kind) {
    return isBetween(kind, Op::For, Op::ExecuteRegion);
}
constexpr bool isTerminator(Op kind) {
    return kind == Op::Return || isBetween(kind, Op::Condition, Op::Unreachable);
}

/// C's name of what a `math` op computes, such as "exp2".
std::string_view mathFunctionOf(const ir::Module& module, ir::OpId op);

} // namespace kdbg::triton
