#pragma once

#include "core/base/finding.h"
#include "core/timeline/launch_table.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// What the host did while the GPU ran or waited: who issued each launch, calls into the driver, and compilations.
// Times are nanoseconds on the launches' clock.
namespace kdbg::session {

// Positions in the lists of HostWork.
enum class FrameId : std::uint32_t {};
enum class StackId : std::uint32_t {};
enum class HostOpId : std::uint32_t {};
enum class ModuleId : std::uint32_t {};
enum class FusionId : std::uint32_t {};
enum class HostThreadId : std::uint32_t {};
enum class HostFunctionId : std::uint32_t {};

/// Whose code a frame runs. A line is taken from the first of these that a stack has.
enum class CodeOwner : std::uint8_t {
    User,
    /// An installed package, such as transformers.
    Library,
    /// PyTorch, Triton, JAX or Python's own library.
    Framework,
    /// Code that a compiler wrote, such as Inductor's wrapper.
    Generated,
};

struct Frame {
    /// As a key of Session::sources, if the file could be read.
    std::string file;
    /// 0 if unknown.
    std::uint32_t line = 0;
    std::string function;
    CodeOwner owner = CodeOwner::User;

    auto operator<=>(const Frame&) const = default;
};

/// A Python stack: its innermost frame, and the rest. A caller comes before its callees in HostWork::stacks.
struct Stack {
    FrameId frame{};
    std::optional<StackId> caller;

    auto operator<=>(const Stack&) const = default;
};

enum class OperandKind : std::uint8_t { Unknown, None, Tensor, Scalar, List };

/// An argument of an op.
struct Operand {
    OperandKind kind = OperandKind::Unknown;
    /// A tensor's element type by PyTorch's name, such as "bfloat16", "int64" or "bool". Empty if unknown.
    std::string type;
    std::vector<std::int64_t> shape;
    /// In elements. Empty if unknown.
    std::vector<std::int64_t> strides;
    /// A scalar as Python prints it: "2", "True". Empty for a float that was not kept, or if unknown.
    std::string value;
    /// A list's tensors or scalars.
    std::vector<Operand> items;

    bool operator==(const Operand&) const = default;
};

enum class HostOpKind : std::uint8_t {
    /// "aten::mm", "c10d::allreduce_", or a custom autograd function.
    Torch,
    /// A node of the backward pass, such as "MmBackward0".
    Autograd,
    /// A Triton kernel that Python launched itself. It has the kernel's name.
    Triton,
    /// One of Inductor's kernels, by its name.
    Inductor,
    /// An HLO instruction, such as "fusion.3".
    Hlo,
    /// A launch from Python outside any op, as by CuPy. It has the name of the kernel, or "copy" or "memset".
    Direct,
};

/// An op with the shapes of its arguments. Many launches share one.
struct HostOp {
    HostOpKind kind = HostOpKind::Torch;
    std::string name;
    /// In the order of the op's schema.
    std::vector<Operand> inputs;
    /// The op that called it, as aten::linear calls aten::addmm. It comes earlier in HostWork::ops.
    std::optional<HostOpId> caller;
    /// For HLO: `hlo_module`, `hlo_module_number`, `opcode`, the `result`'s shape, and a `doubt` if there is one.
    Properties properties;

    bool operator==(const HostOp&) const = default;
};

/// An nn.Module.
struct TorchModule {
    /// The class of the outermost module, then the names of named_modules(): "LlamaForCausalLM.model.layers.0.mlp".
    std::string path;
    /// Its class, such as "LlamaMLP".
    std::string type;

    auto operator<=>(const TorchModule&) const = default;
};

/// One of the model's ops that a compiler put into a kernel.
struct FusedOp {
    /// Such as "aten.add", or an HLO opcode.
    std::string name;
    std::optional<StackId> stack;
    std::optional<ModuleId> module;

    auto operator<=>(const FusedOp&) const = default;
};

/// The ops of one compiled kernel, in the order of the graph.
using Fusion = std::vector<FusedOp>;

/// Where a launch or a host call came from.
struct Site {
    /// The innermost op, which is the one that torch.profiler charges.
    std::optional<HostOpId> op;
    /// In the backward pass, that of the forward op. In compiled code, it goes on into the model's lines of the main
    /// fused op. For a node of a CUDA graph, it is the stack at capture.
    std::optional<StackId> stack;
    /// The innermost, chosen in the same way.
    std::optional<ModuleId> module;
    /// The line to show: the stack's innermost frame of the user's, or else a library's, or else a framework's.
    std::optional<FrameId> source;
    /// The stack's innermost frame of the user's or of a library's. In a transformers model, `source` is the user's
    /// `model(x)`, and this is the line of modeling_llama.py.
    std::optional<FrameId> innermost;
    std::optional<FusionId> fusion;
    bool isBackward = false;
    /// It was captured into a CUDA graph. The HostCall that launched the graph has the site of the replay.
    bool isCaptured = false;
    /// The same call of the op has launched something already, as a split-K matmul does. Leave it out to count calls.
    bool isFollowUp = false;

    auto operator<=>(const Site&) const = default;
};

struct HostThread {
    ProcessId process{};
    /// The system's id.
    std::uint64_t id = 0;

    auto operator<=>(const HostThread&) const = default;
};

enum class HostCallKind : std::uint8_t {
    /// Of a kernel.
    Launch,
    GraphLaunch,
    /// A copy of device or pinned memory that returns at once.
    Copy,
    /// A copy that waits by its definition, such as cuMemcpyDtoH.
    BlockingCopy,
    /// A copy to or from pageable memory. To the host it also waits for earlier work, as for `.item()` or `.cpu()`.
    PageableCopy,
    Memset,
    /// Waits for a stream, an event or the device.
    Sync,
    /// Of device or pinned memory.
    Allocate,
    Free,
    /// Loads a module or a library of kernels.
    Load,
    /// Instantiates or uploads a CUDA graph, or creates a context.
    Setup,
    // These two are not the driver's.
    GarbageCollection,
    /// Time that kdbg itself took, as in saving a kernel's IR.
    Own,
};

struct HostFunction {
    /// Such as "cuStreamSynchronize", or from a trace "cudaStreamSynchronize".
    std::string name;
    HostCallKind kind = HostCallKind::Launch;

    auto operator<=>(const HostFunction&) const = default;
};

/// One call into the GPU's driver.
struct HostCall {
    std::int64_t start = 0;
    std::int64_t duration = 0;
    HostFunctionId function{};
    HostThreadId thread{};
    /// Always valid. A site of which nothing is known has no parts.
    SiteId site{};
    /// As Launch::correlation, within the thread's process.
    std::uint32_t correlation = 0;

    std::int64_t end() const { return start + duration; }
    bool operator==(const HostCall&) const = default;
};

/// Where a thread's Python was during a stretch in which the process made no call into the driver. It is sampled, so
/// its ends are known to about a millisecond.
struct HostSample {
    std::int64_t start = 0;
    std::int64_t duration = 0;
    HostThreadId thread{};
    SiteId site{};

    std::int64_t end() const { return start + duration; }
    bool operator==(const HostSample&) const = default;
};

enum class Compiler : std::uint8_t { Triton, Dynamo, Inductor, Xla };

/// One thing that a compilation was specialised on.
struct Specialisation {
    /// An argument's name, or an option such as `num_warps`.
    std::string name;
    /// Such as "27", "*fp16, divisible by 16" or "float32[8, 128]".
    std::string value;
    /// Triton: a `tl.constexpr`. JAX: a static argument.
    bool isConstant = false;

    auto operator<=>(const Specialisation&) const = default;
};

/// Compilations may nest: Dynamo's holds Inductor's, which holds Triton's.
struct Compilation {
    Compiler compiler = Compiler::Triton;
    /// Of the kernel or the function.
    std::string name;
    std::int64_t start = 0;
    std::int64_t duration = 0;
    HostThreadId thread{};
    /// What called for it.
    SiteId site{};
    /// Where the kernel or function is defined. With the name, it tells compilations of the same thing.
    std::optional<SourcePlace> definition;
    std::vector<Specialisation> specialisations;
    /// The compiler's own words for why it compiled again, such as Dynamo's failed guard.
    std::string reason;
    /// It was read from the cache on disk.
    bool isCached = false;

    std::int64_t end() const { return start + duration; }
    bool operator==(const Compilation&) const = default;
};

struct TuningTrial {
    /// Such as "XBLOCK=128, num_warps=4, num_stages=1".
    std::string config;
    /// As the autotuner measured it. Absent if the trial failed, or was not run.
    std::optional<std::int64_t> timeNs;
    bool isChosen = false;

    bool operator==(const TuningTrial&) const = default;
};

/// One run of an autotuner. Its launches have the mark AutotuneTrial.
struct Tuning {
    /// Triton or Inductor.
    Compiler tuner = Compiler::Triton;
    /// The kernel's name, or an op with its shapes where Inductor chooses among templates.
    std::string name;
    std::int64_t start = 0;
    std::int64_t duration = 0;
    HostThreadId thread{};
    SiteId site{};
    /// The values of Triton's `key` arguments.
    std::vector<Specialisation> key;
    std::vector<TuningTrial> trials;

    std::int64_t end() const { return start + duration; }
    bool operator==(const Tuning&) const = default;
};

struct HostWork {
    std::vector<Frame> frames;
    std::vector<Stack> stacks;
    std::vector<HostOp> ops;
    std::vector<TorchModule> modules;
    std::vector<Fusion> fusions;
    std::vector<Site> sites;
    std::vector<HostThread> threads;
    std::vector<HostFunction> functions;
    // Each of these is in the order of its starts.
    std::vector<HostCall> calls;
    std::vector<HostSample> samples;
    std::vector<Compilation> compilations;
    std::vector<Tuning> tunings;

    const Frame& operator[](FrameId id) const { return frames[indexOf(id)]; }
    const Stack& operator[](StackId id) const { return stacks[indexOf(id)]; }
    const HostOp& operator[](HostOpId id) const { return ops[indexOf(id)]; }
    const TorchModule& operator[](ModuleId id) const { return modules[indexOf(id)]; }
    const Fusion& operator[](FusionId id) const { return fusions[indexOf(id)]; }
    const Site& operator[](SiteId id) const { return sites[indexOf(id)]; }
    const HostThread& operator[](HostThreadId id) const { return threads[indexOf(id)]; }
    const HostFunction& operator[](HostFunctionId id) const { return functions[indexOf(id)]; }

    /// From the outermost frame to the innermost.
    std::vector<FrameId> framesOf(std::optional<StackId> stack) const;
    /// The frame that Site::source would be for this stack.
    std::optional<FrameId> sourceOf(std::optional<StackId> stack) const;
    /// The frame that Site::innermost would be.
    std::optional<FrameId> innermostOf(std::optional<StackId> stack) const;
    std::optional<SourcePlace> placeOf(std::optional<FrameId> frame) const;

    bool operator==(const HostWork&) const = default;
};

constexpr std::uint32_t kNoHostCall = UINT32_MAX;
/// For each launch, the position in `host.calls` of the call that issued it, or kNoHostCall.
std::vector<std::uint32_t> issuingCalls(const HostWork& host, const timeline::LaunchTable& launches);

/// The op's tensors, as in "bfloat16[8, 512], bfloat16[512, 2048]".
std::string shapesOf(const HostOp& op);

/// Stable names, as in JSON and in a session file: "pageable_copy", "triton", "user".
std::string_view nameOf(HostCallKind kind);
std::string_view nameOf(HostOpKind kind);
std::string_view nameOf(Compiler compiler);
std::string_view nameOf(CodeOwner owner);

} // namespace kdbg::session
