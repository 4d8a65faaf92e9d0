#pragma once

#include <array>
#include <cstdint>
#include <string_view>

/// A spool is the file to which one writer in one process appends records. It is private between a kdbg release and
/// its own collectors; collectors/python/kdbg/_spool.py writes the same layout.
namespace kdbg::spool {

constexpr std::string_view kExtension = ".kdbgspool";
constexpr std::string_view kMagic = "KDBGSPL1";
/// How the name of a CUPTI collector's spool begins.
constexpr std::string_view kCollectorRole = "cupti";

/// The environment variables through which `kdbg capture` reaches the collectors.
constexpr const char* kFolderVariable = "KDBG_SPOOL";
constexpr const char* kCuptiVariable = "KDBG_CUPTI";
constexpr const char* kPackagesVariable = "KDBG_PACKAGES";
constexpr const char* kCheckNanVariable = "KDBG_CHECK_NAN";
/// "check" or "profile" under those commands, and otherwise empty.
constexpr const char* kPurposeVariable = "KDBG_PURPOSE";
/// The libraries that the user's own CUDA_INJECTION64_PATH and NVTX_INJECTION64_PATH named. The collector loads them.
constexpr const char* kNextCudaInjectionVariable = "KDBG_NEXT_CUDA_INJECTION";
constexpr const char* kNextNvtxInjectionVariable = "KDBG_NEXT_NVTX_INJECTION";
/// These hold one pattern a line.
constexpr const char* kSampleVariable = "KDBG_SAMPLE";
constexpr const char* kSnapshotVariable = "KDBG_SNAPSHOT";
constexpr const char* kRangeVariable = "KDBG_RANGE";
constexpr const char* kPassesVariable = "KDBG_PASSES";

/// Where launchers such as torchrun, mpirun and srun put a process's rank.
constexpr std::array kRankVariables = {"RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID"};

struct FileHeader {
    std::array<char, 8> magic;
    /// Where the last whole record ends. A writer that only ever appends leaves this at its maximum.
    std::uint64_t committed;
    /// Tells this spool from those of other processes and hosts.
    std::uint64_t token;
    /// The errno that stopped the writer, or 0.
    std::uint32_t failure;
    /// Launches that came after that.
    std::uint32_t dropped;
};

enum class RecordType : std::uint8_t {
    // Each of these holds the structure of its name.
    Issue = 1,
    Activity = 2,
    Shape = 3,
    Flags = 4,
    Node = 5,
    PrintMark = 6,
    /// A Digest, then the bytes that it is the hash of.
    Content = 7,
    /// A 64-bit count of records that the driver dropped.
    Dropped = 8,
    /// The process is exiting in good order.
    End = 9,
    /// Fields: its `kind`, its `message`, and the name of a `kernel` that the message leaves out.
    Warning = 10,
    /// Activities, as an ActivityCoder packs them.
    PackedActivities = 11,
    /// An Issue, as an IssueCoder packs it. Its header is only two bytes: the type, then the size.
    PackedIssue = 12,
    /// The structure, then the range's name.
    RangeBegin = 13,
    RangeEnd = 14,
    /// Fields: the `error` with which the driver first said that the device had faulted, and the correlation
    /// below which all work had `settled`; 0 if that is unknown.
    Fault = 15,
    /// An Activity seen in a buffer that CUPTI still holds. It counts only if that buffer never comes back.
    Glimpse = 16,
    /// The structure. One with the same `begin` as the last one takes its place.
    Gap = 17,

    // These hold named fields.
    Capture = 32,
    Process = 33,
    Device = 34,
    Function = 35,
    Name = 36,
    Tensor = 37,
    NanReport = 38,
    Compiled = 39,
    Source = 40,
    Samples = 48,
    Readings = 49,
    /// The arguments of Triton launches that are alike. A spool numbers its calls from 1.
    Call = 50,
    /// Holds the structure of its name.
    CallUse = 51,
    /// What became known later of the argument at `position` of the launch with that `correlation`.
    ArgumentFact = 52,
    /// A comparison that failed in the program, with both tensors.
    Comparison = 53,
    /// The `test` is marked as expected to fail.
    FailureExpected = 54,

    // host_format.h has the structures of these.
    /// Fields: `file`, `line` and `function`.
    HostFrame = 64,
    HostStack = 65,
    /// Fields: `path` and `text`.
    HostSource = 66,
    /// Fields: `path` and `type`.
    HostModule = 67,
    HostOp = 68,
    HostOrigin = 69,
    /// The name of one of the driver's functions.
    HostFunction = 70,
    /// As a HostCallCoder packs it.
    HostCall = 71,
    HostNode = 72,
    HostSample = 73,
    /// Fields: `start`, `end`, `thread`, `origin`, the `kind` of event, and what the hook says of it.
    HostEvent = 74,
    /// The 32-bit correlation of a copy to or from pageable memory.
    HostPageable = 75,
    /// Fields: the `folder` of PyTorch, Triton or JAX.
    HostFramework = 76,
};

/// A record is this word, then its payload: the size is in the upper 56 bits and the type in the lowest 8.
using RecordHeader = std::uint64_t;

/// No time reaches this, so differences of times cannot overflow.
constexpr std::uint64_t kLatestTime = std::uint64_t{1} << 62;

using Digest = std::array<std::uint64_t, 2>;

enum Flag : std::uint32_t {
    Graph = 1U << 0,
    /// Later records may refer to this launch.
    Watched = 1U << 1,
    /// The driver refused it, so it never ran.
    Refused = 1U << 2,
    Synchronised = 1U << 3,
    AutotuneTrial = 1U << 4,
    Snapshotted = 1U << 5,
    SnapshotOverBudget = 1U << 6,
    SnapshotDuringGraphCapture = 1U << 7,
    SnapshotFailed = 1U << 8,
    NanWanted = 1U << 9,
    NanChecked = 1U << 10,
    NanDeliberate = 1U << 11,
    NanCheckFailed = 1U << 12,
    Sampled = 1U << 13,
    /// `kdbg check` had no room for the launch's values or indices.
    DataOverBudget = 1U << 14,
    WroteNan = 1U << 15,
    /// A kernel of kdbg's own looks for NaNs in what it wrote, or should have and does not.
    NanScanned = 1U << 16,
    NanUnscanned = 1U << 17,
    /// Its tensors were copied only after it had run, so what it wrote to is unknown from before.
    BeforeLost = 1U << 18,
    ValuesWatched = 1U << 20,
    Probed = 1U << 21,
};

/// A launch as the target asks for it, written before the driver sees it.
struct Issue {
    std::uint64_t time;
    std::uint32_t correlation;
    std::uint32_t function;
    std::uint32_t flags;
    std::uint32_t device;
    std::uint32_t stream;
    std::array<std::uint32_t, 3> grid;
};

enum class Work : std::uint32_t { Kernel, Copy, Memset };

/// What many activities have in common. A spool numbers its shapes from 0, in order.
struct Shape {
    std::uint64_t bytes;
    Work work;
    /// A Name record's place in the spool: a kernel's symbol or a copy's direction.
    std::uint32_t name;
    std::uint32_t device;
    std::uint32_t stream;
    std::array<std::uint32_t, 3> grid;
    std::array<std::uint32_t, 3> block;
    std::array<std::uint32_t, 3> cluster;
    std::uint32_t registers;
    std::uint32_t sharedBytes;
    std::uint32_t localBytes;

    bool operator==(const Shape&) const = default;
};

/// Work as the device ran it. Times are CLOCK_MONOTONIC_RAW, or 0 where it gave none.
struct Activity {
    std::uint64_t start;
    std::uint64_t end;
    std::uint64_t graphNode;
    std::uint32_t correlation;
    std::uint32_t shape;
};

/// More flags for an Issue.
struct Flags {
    std::uint32_t correlation;
    std::uint32_t flags;
};

/// Ties a launch to its Call record, and gives it more flags. A later one changes the call, unless that is 0.
struct CallUse {
    std::uint32_t correlation;
    std::uint32_t call;
    std::uint32_t flags;
};

/// A time during which the process's GPU work could not be recorded.
struct Gap {
    std::uint64_t begin;
    std::uint64_t end;
};

/// In the launches issued from now on, a graph node runs a function, or else what another node does. With neither, its
/// function is unknown.
struct Node {
    std::uint64_t id;
    std::uint64_t original;
    std::uint32_t function;
    /// 0 if its arguments are unknown.
    std::uint32_t call;
};

/// The program opens a named range, as with nvtxRangePush.
struct RangeBegin {
    std::uint64_t id;
    std::uint64_t time;
    std::uint64_t thread;
};

struct RangeEnd {
    std::uint64_t id;
    std::uint64_t time;
};

/// The `counts` field of a Samples record is a row of these.
struct SampleCount {
    /// An offset in the launched function, or kElsewhere.
    std::uint64_t address;
    /// A place among the record's `reason` fields.
    std::uint32_t reason;
    std::uint32_t samples;
};
constexpr std::uint64_t kElsewhere = UINT64_MAX;

/// Where in the target's standard output a launch's printing begins or ends.
struct PrintMark {
    std::uint64_t token;
    std::uint64_t offset;
    std::uint32_t correlation;
    std::uint32_t isEnd;
};

/// A collector puts a marker in the output itself, since only that keeps its place among the lines. The relay takes it
/// out and writes a PrintMark. After this prefix come B or E, the token in 16 hex digits and the correlation in 8.
constexpr std::string_view kMarkerPrefix = "\x1b_kdbg:";
constexpr std::string_view kMarkerSuffix = "\x1b\\";
constexpr std::size_t kMarkerSize = kMarkerPrefix.size() + 1 + 16 + 8 + kMarkerSuffix.size();

static_assert(sizeof(FileHeader) == 32 && sizeof(Issue) == 40 && sizeof(Activity) == 32 && sizeof(Shape) == 72);

template <typename Plain>
std::string_view bytesOf(const Plain& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

} // namespace kdbg::spool
