#pragma once

#include "core/import/xla/annotations.h"
#include "core/import/xla/xla.h"
#include "core/ir/hlo_module.h"

#include <set>

namespace kdbg::importer::xla {

/// A kernel that an instruction launches. The thunk sequence gives its size.
struct Thunk {
    std::string name;
    std::optional<Dim3> grid;
    std::optional<Dim3> block;
};

/// An instruction that XLA runs on the device, with all that the dump holds about it.
struct Instruction {
    ir::ItemId item = ir::ItemId::None;
    /// Never empty. Without a thunk sequence, one that is named after the instruction.
    std::vector<Thunk> kernels;
    /// Triton IR and pass logs.
    std::vector<InputFile*> files;
    std::string llvm;
    std::string ptx;
    /// The names of identical instructions that reuse its kernel.
    std::vector<std::string> sharedWith;
    /// If it is one of those, the name of that kernel.
    std::string reuses;
};

/// One compilation.
struct Module {
    InputFile* file = nullptr;
    /// XLA counts the modules of each process.
    std::uint64_t number = 0;
    std::shared_ptr<const ir::HloModule> hlo;
    /// When its first and its last file were written.
    std::optional<Written> begin;
    std::optional<Written> end;
    /// In the order of the module.
    std::vector<Instruction> instructions;
};

/// The modules whose optimised HLO is among the files, in the order in which they were compiled. It claims the files
/// that it gives to an instruction. `whenWritten` may be empty.
std::vector<Module> readModules(const Import& import, const WhenWritten& whenWritten);

/// Gives a kernel the instruction's documents and properties.
void describeKernel(session::Session& session, KernelId kernel, const Module& module, const Instruction& instruction);

/// Marks the launches of XLA's autotuner, and of the kernels with which it times and checks its candidates.
void markAutotuning(session::Session& session, const std::vector<Module>& modules);

/// Where the driver showed no binary, as in a trace, kernels of one name were taken for one. This parts them again.
void separateVariants(session::Session& session, const std::vector<Module>& modules);

/// Which instruction a launched kernel runs.
struct Link {
    KernelId kernel{};
    const Module* module = nullptr;
    const Instruction* instruction = nullptr;
    /// Empty if there is none.
    std::string doubt;
    /// Other instructions that were seen to launch it.
    std::vector<std::string> others;
};

/// Kernels that only the autotuner ran get no link.
std::vector<Link> linkLaunches(session::Session& session, const std::vector<Module>& modules);
/// The part of that for kernels that no instruction is named after.
std::vector<Link> linkLibraryCalls(const session::Session& session, const std::vector<Module>& modules,
                                   const std::set<KernelId>& kernels);

/// Null if none is the one that XLA's ranges name.
const Module* moduleOf(const std::vector<Module>& modules, const session::Process& process, const Annotation& said);
const Instruction* instructionNamed(const Module& module, std::string_view name);

struct InstructionRef {
    const Module* module = nullptr;
    const Instruction* instruction = nullptr;
};
/// By process and node: the instructions of the nodes of CUDA graphs, as far as their order tells.
using GraphNodeLinks = std::map<std::pair<ProcessId, std::uint64_t>, InstructionRef>;
GraphNodeLinks linkGraphNodes(const session::Session& session, const std::vector<Module>& modules);

/// Gives each launch of an instruction a site with its shapes and its Python lines.
void giveLaunchesSites(session::Session& session, const std::vector<Module>& modules, const std::vector<Link>& links);

} // namespace kdbg::importer::xla
