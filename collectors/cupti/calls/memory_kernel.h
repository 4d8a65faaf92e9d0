#pragma once

#include <array>
#include <cstdint>

namespace kdbg::cupti {

constexpr std::size_t kMostSpans = 32;
/// The kernel moves memory in aligned pieces of this many bytes.
constexpr std::uint64_t kPieceBytes = 16;

struct MemoryJobSpan {
    std::uint64_t source;
    std::uint64_t pieces;
    /// Where its copy begins, from the job's `target` or from the start of a slot.
    std::uint64_t offset;
    /// A word of 64 bits holds a NaN if `(word & mask) + addend` has a bit outside the mask. 0 where none is sought.
    std::uint64_t mask;
    std::uint64_t addend;
};

/// The start of a place for the tensors of one launch that left a NaN.
struct NanSlot {
    /// The host raises this to offer the slot again.
    std::uint64_t generation;
    /// The device writes the job's ticket here once the copy is whole.
    std::uint64_t ticket;
};

/// The one parameter of the kernel, whose PTX reads it by offset.
///
/// Without slots, the kernel copies the spans, and each block then sets its own byte at `target`. With slots, it looks
/// for NaNs. If there are any, one block takes a free slot and copies the spans there; with none free, it writes the
/// ticket into the NanSlot that follows the last.
struct MemoryJob {
    std::uint64_t target;
    std::uint64_t ticket;
    std::uint64_t slots;
    std::uint64_t slotBytes;
    /// The number of the first slot among all of the context's, which are fewer than kMostNanSlots.
    std::uint64_t firstSlot;
    std::uint64_t spanCount;
    /// How many of the spans are copied: all or none.
    std::uint64_t copyCount;
    std::array<MemoryJobSpan, kMostSpans> spans;
};

constexpr std::uint64_t kMostNanSlots = 256;
/// Enough for a copy, which is bound by the bus.
constexpr std::uint64_t kMostCopyBlocks = 64;

static_assert(sizeof(MemoryJob) == 1336);

constexpr const char* kMemoryKernelName = "kdbg_keep_memory";

// The driver compiles this for whatever GPU it has. Atomics stay in the device's memory, since not every bus has them.
constexpr const char* kMemoryKernelPtx = R"(.version 7.0
.target sm_52
.address_size 64
.global .align 8 .u64 reported[64];
.global .align 8 .u64 taken[256];
.visible .entry kdbg_keep_memory(.param .align 8 .b8 job[1336])
{
    .shared .align 8 .u64 chosen;
    .reg .pred %p, %isPlainCopy, %isNotFirstThread;
    .reg .u32 %block, %blocks, %thread, %threads;
    .reg .u64 %target, %ticket, %slots, %slotBytes, %spans, %span, %first, %step, %index, %pieces, %source, %to;
    .reg .u64 %mask, %addend, %sums, %found, %a, %b, %c, %d, %at, %other;
    ld.param.u64 %target, [job];
    ld.param.u64 %ticket, [job+8];
    ld.param.u64 %slots, [job+16];
    ld.param.u64 %slotBytes, [job+24];
    mov.u32 %block, %ctaid.x;
    mov.u32 %blocks, %nctaid.x;
    mov.u32 %thread, %tid.x;
    mov.u32 %threads, %ntid.x;
    cvt.u64.u32 %first, %thread;
    mad.wide.u32 %first, %block, %threads, %first;
    mul.wide.u32 %step, %blocks, %threads;
    setp.ne.u32 %isNotFirstThread, %thread, 0;
    setp.eq.u64 %isPlainCopy, %slots, 0;
    @%isPlainCopy bra COPY;

    mov.u64 %found, 0;
    ld.param.u64 %spans, [job+40];
    mov.u64 %span, job;
SEARCH_SPAN:
    setp.eq.u64 %p, %spans, 0;
    @%p bra SEARCHED;
    ld.param.u64 %source, [%span+56];
    ld.param.u64 %pieces, [%span+64];
    ld.param.u64 %mask, [%span+80];
    ld.param.u64 %addend, [%span+88];
    add.u64 %span, %span, 40;
    sub.u64 %spans, %spans, 1;
    setp.eq.u64 %p, %mask, 0;
    @%p bra SEARCH_SPAN;
    mov.u64 %sums, 0;
    mov.u64 %index, %first;
SEARCH_PIECE:
    setp.ge.u64 %p, %index, %pieces;
    @%p bra SEARCHED_SPAN;
    mad.lo.u64 %at, %index, 16, %source;
    ld.global.v2.u64 {%a, %b}, [%at];
    and.b64 %a, %a, %mask;
    and.b64 %b, %b, %mask;
    add.u64 %a, %a, %addend;
    add.u64 %b, %b, %addend;
    or.b64 %a, %a, %b;
    or.b64 %sums, %sums, %a;
    add.u64 %index, %index, %step;
    bra SEARCH_PIECE;
SEARCHED_SPAN:
    not.b64 %mask, %mask;
    and.b64 %sums, %sums, %mask;
    or.b64 %found, %found, %sums;
    bra SEARCH_SPAN;
SEARCHED:
    setp.ne.u64 %p, %found, 0;
    bar.red.or.pred %p, 0, %p;
    @!%p ret;

    @%isNotFirstThread bra CHOSEN;
    st.shared.u64 [chosen], 0;
    and.b64 %a, %ticket, 63;
    mov.u64 %at, reported;
    mad.lo.u64 %at, %a, 8, %at;
    atom.global.exch.b64 %a, [%at], %ticket;
    setp.eq.u64 %p, %a, %ticket;
    @%p bra CHOSEN;
    ld.param.u64 %a, [job+32];
    mov.u64 %at, taken;
    mad.lo.u64 %at, %a, 8, %at;
SLOT:
    ld.volatile.global.u64 %a, [%target];
    atom.global.max.u64 %b, [%at], %a;
    setp.lt.u64 %p, %b, %a;
    @%p st.shared.u64 [chosen], %target;
    @%p bra CHOSEN;
    add.u64 %target, %target, %slotBytes;
    add.u64 %at, %at, 8;
    sub.u64 %slots, %slots, 1;
    setp.ne.u64 %p, %slots, 0;
    @%p bra SLOT;
    st.volatile.global.u64 [%target+8], %ticket;
CHOSEN:
    bar.sync 0;
    ld.shared.u64 %target, [chosen];
    setp.eq.u64 %p, %target, 0;
    @%p ret;
    cvt.u64.u32 %first, %thread;
    cvt.u64.u32 %step, %threads;

COPY:
    ld.param.u64 %spans, [job+48];
    mov.u64 %span, job;
COPY_SPAN:
    setp.eq.u64 %p, %spans, 0;
    @%p bra COPIED;
    ld.param.u64 %source, [%span+56];
    ld.param.u64 %pieces, [%span+64];
    ld.param.u64 %to, [%span+72];
    add.u64 %to, %to, %target;
    add.u64 %span, %span, 40;
    sub.u64 %spans, %spans, 1;
    mov.u64 %index, %first;
COPY_PIECES:
    setp.ge.u64 %p, %index, %pieces;
    @%p bra COPY_SPAN;
    add.u64 %other, %index, %step;
    setp.lt.u64 %p, %other, %pieces;
    mad.lo.u64 %at, %index, 16, %source;
    ld.global.v2.u64 {%a, %b}, [%at];
    mad.lo.u64 %at, %other, 16, %source;
    @%p ld.global.v2.u64 {%c, %d}, [%at];
    mad.lo.u64 %at, %index, 16, %to;
    st.global.v2.u64 [%at], {%a, %b};
    mad.lo.u64 %at, %other, 16, %to;
    @%p st.global.v2.u64 [%at], {%c, %d};
    add.u64 %index, %other, %step;
    bra COPY_PIECES;
COPIED:
    membar.sys;
    bar.sync 0;
    @%isNotFirstThread ret;
    membar.sys;
    cvt.u64.u32 %at, %block;
    add.u64 %at, %at, %target;
    @%isPlainCopy st.volatile.global.u8 [%at], 1;
    @!%isPlainCopy st.volatile.global.u64 [%target+8], %ticket;
    ret;
}
)";

} // namespace kdbg::cupti
