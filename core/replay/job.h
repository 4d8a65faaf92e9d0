#pragma once

#include "core/instrument/watchable.h"
#include "core/ir/stage.h"
#include "core/schedule/schedule.h"
#include "core/tensor/tensor.h"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace kdbg::replay {

/// One parameter of a kernel's entry, as its IR declares it.
struct Parameter {
    enum class Kind : std::uint8_t {
        Pointer,
        Scalar,
        /// A tensor descriptor made on the host. Its shape and strides are the parameters that follow.
        Descriptor,
        /// A PTX parameter, which only has a width: its value says whether it is a pointer.
        Untyped,
    };

    std::string name;
    Kind kind = Kind::Untyped;
    /// A scalar's type, or what a pointer points to.
    std::optional<tensor::ElementType> type;
    /// The kernel was compiled for values that are multiples of this.
    std::int64_t divisibility = 1;
    /// The code never reads it, so it needs no value.
    bool unused = false;
};

struct Argument {
    Parameter parameter;
    /// A scalar's bits.
    std::optional<std::uint64_t> bits;
    /// What a pointer or a descriptor points to before the launch, and after it in the recording.
    std::optional<tensor::Tensor> before;
    std::optional<tensor::Tensor> after;
    /// Where that was in the recorded process. Arguments that overlapped there overlap in the replay.
    std::optional<std::uint64_t> address;

    bool hasValue() const { return bits || before; }
};

constexpr bool isTritonIr(ir::Stage stage) {
    return stage == ir::Stage::Frontend || stage == ir::Stage::Ttir || stage == ir::Stage::Ttgir;
}

/// One form of the kernel.
struct Variant {
    std::string name;
    /// Frontend, Ttir, Ttgir, Ptx or Cubin.
    ir::Stage stage = ir::Stage::Ttgir;
    Bytes code;
    /// The compiler's options and results under Triton's keys: `num_warps`, `num_stages`, `shared` and so on.
    Properties metadata;
    /// What ran in the recording, for when this Triton cannot compile `code`. May be empty.
    Bytes recordedBinary;

    /// The checker's. Absent where nothing was checked: the compiler made this variant, or it has no pipeline in MLIR.
    std::optional<schedule::Verdict> verdict;
    /// Why it runs only when forced. Empty if nothing stands against it.
    std::string objection;

    /// For instrumented IR: a buffer of this size, zeroed before each run. Its address is the parameter after the
    /// launch's own. VariantResult::records is what one run left in it.
    std::uint64_t recordBytes = 0;
    /// For Options::keepsStages: also keep the IR from before each of the compiler's passes.
    bool logsPasses = false;
};

/// What one cell should hold after the launch, by which a reproducer tells a right variant from a wrong one.
struct Expectation {
    std::size_t argument = 0;
    tensor::Shape index;
    double value = 0;
    /// How far from that it may lie.
    double allowed = 0;
};

/// One launch, and the forms of its kernel to run it with. The others are compared with the first.
struct Job {
    std::string kernel;
    /// In programs: a cluster counts as one.
    std::optional<Dim3> grid;
    /// For PTX and cubins. Triton's IR says these itself.
    std::optional<Dim3> block;
    std::optional<std::uint32_t> sharedBytes;
    /// In the order of the parameters, without the scratch pointers that Triton adds.
    std::vector<Argument> arguments;
    /// False for a bare cubin, which has only the arguments that it is given.
    bool parametersKnown = true;
    std::vector<Variant> variants;
    /// The kernel before layouts and pipelining, from which other options compile. May be empty.
    Bytes ttir;
    /// Triton's first IR, which watches of block pointers need. May be empty.
    Bytes frontend;
    /// Its Python, in which watches find the variables that the IR does not name.
    instrument::SourceFiles sources;
    /// Where it lies in its session.
    std::optional<KernelId> recordedKernel;
    std::optional<LaunchId> recordedLaunch;
    /// The Triton and the GPU of the recording; may be empty.
    std::string recordedTriton;
    std::string recordedDevice;
    std::vector<std::string> warnings;
    std::optional<Expectation> expectation;
};

} // namespace kdbg::replay
