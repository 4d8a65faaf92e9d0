#include "core/analysis/iree/dispatches.h"
#include "core/base/command_line.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/output_file.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/import/iree/iree.h"
#include "core/tensor/cells.h"
#include "core/tensor/shape.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace kdbg::analysis {
namespace {

namespace fs = std::filesystem;
using ir::iree::DispatchCall;
using ir::iree::DispatchValue;

/// A function that makes one call of a dispatch, and the flags that give it the traced values.
class Reproducer {
public:
    Reproducer(const session::Session& session, LaunchId launch, const ir::Module& module, const DispatchCall& call,
               fs::path stem)
        : m_session(session), m_launch(launch), m_module(module), m_call(call), m_stem(std::move(stem)) {}

    std::vector<std::string> flags() const { return m_flags; }

    std::string function() {
        for (std::size_t number = 0; const DispatchValue& operand : m_call.operands) {
            if (operand.isTensor()) {
                addInput(operand, fmt::format("input{}", number++));
            }
        }
        std::vector<std::string> results;
        std::vector<std::string> types;
        std::string after;
        for (const DispatchValue& result : m_call.results) {
            const std::string name = fmt::format("output{}", results.size());
            noteSizes(result, traced(name));
            types.push_back(plainType(result));
            results.push_back(m_module.name(result.value));
            if (types.back() != result.type.text) {
                after += conversion("%kdbg_" + name, results.back(), result, false);
                results.back() = "%kdbg_" + name;
            }
            m_flags.push_back("--expected_output=" + write(traced(name), result));
        }
        for (const ir::Operand& operand : m_module.operands(m_call.op)) {
            defineScalar(operand);
        }
        std::string call;
        const ir::Op& op = m_module[m_call.op];
        std::uint32_t done = op.text.begin;
        for (const ir::Operand& operand : m_module.operands(m_call.op)) {
            call.append(m_module.text({done, operand.text.begin})).append(nameOf(operand.value));
            done = operand.text.end;
        }
        call += m_module.text({done, op.locationBegin});
        return fmt::format("  func.func @main({}) -> ({}) {{\n{}{}    {}\n{}    return {} : {}\n  }}\n",
                           fmt::join(m_parameters, ", "), fmt::join(types, ", "), m_scalars, m_before, call, after,
                           fmt::join(results, ", "), fmt::join(types, ", "));
    }

private:
    /// A value of the program may be one of an op's several results, whose name no definition can have.
    static std::string nameOf(ir::ValueId value) { return fmt::format("%value{}", indexOf(value)); }

    const tensor::Tensor& traced(const std::string& name) const {
        const auto found = std::ranges::find_if(m_session.tensors, [&](const tensor::Tensor& one) {
            return one.origin.launch == m_launch && one.name == name && one.missing == 0;
        });
        if (found == m_session.tensors.end()) {
            fail("{} cannot be exported: its {} was not traced in full", m_call.entry, name);
        }
        return *found;
    }

    /// As it crosses the function's boundary: without an encoding, and as bytes if it is packed.
    static std::string plainType(const DispatchValue& value) {
        return ir::iree::isPacked(value.type)
                   ? ir::iree::tensorTypeText(std::array{value.type.byteSize().value_or(0)}, "i8")
                   : ir::iree::tensorTypeText(value.type.shape, value.type.element);
    }

    static std::string conversion(const std::string& to, const std::string& from, const DispatchValue& value,
                                  bool isInput) {
        std::vector<std::string> names;
        std::ranges::transform(value.sizes, std::back_inserter(names), nameOf);
        const std::string sizes = names.empty() ? "" : fmt::format("{{{}}}", fmt::join(names, ", "));
        const std::array types{plainType(value) + sizes, value.type.text + sizes};
        return fmt::format("    {} = flow.tensor.{} {} : {} -> {}\n", to,
                           ir::iree::isPacked(value.type) ? "bitcast" : "encode", from, types[isInput ? 0 : 1],
                           types[isInput ? 1 : 0]);
    }

    std::string write(const tensor::Tensor& tensor, const DispatchValue& value) const {
        const bool isPacked = ir::iree::isPacked(value.type);
        if (isPacked != tensor.packed) {
            fail("{} cannot be exported: its {} was not traced as it is stored", m_call.entry, tensor.name);
        }
        const fs::path path = fmt::format("{}.{}.bin", m_stem.string(), tensor.name);
        writeFile(path, tensor.data->readAll().view());
        const std::string shape = tensor.shape.empty() ? "" : tensor::shapeText(tensor.shape) + "x";
        return fmt::format("{}=@{}",
                           isPacked ? fmt::format("{}xi8", tensor.data->size())
                                    : shape + std::string(tensor::nameOf(tensor.type)),
                           path.filename().string());
    }

    void noteSizes(const DispatchValue& value, const tensor::Tensor& tensor) {
        if (tensor.shape.size() != value.type.shape.size()) {
            fail("{} cannot be exported: its trace is of another build", m_call.entry);
        }
        for (std::size_t axis = 0, next = 0; axis < tensor.shape.size(); ++axis) {
            if (value.type.shape[axis] == ir::kDynamic) {
                m_sizes[value.sizes[next++]] = tensor.shape[axis];
            }
        }
    }

    void addInput(const DispatchValue& operand, const std::string& name) {
        noteSizes(operand, traced(name));
        if (!m_defined.insert(operand.value).second) {
            return;
        }
        const bool isPlain = plainType(operand) == operand.type.text;
        m_parameters.push_back(
            fmt::format("{}: {}", isPlain ? nameOf(operand.value) : "%kdbg_" + name, plainType(operand)));
        m_before += isPlain ? "" : conversion(nameOf(operand.value), "%kdbg_" + name, operand, true);
        m_flags.push_back("--input=" + write(traced(name), operand));
    }

    void defineScalar(const ir::Operand& operand) {
        if (!m_defined.insert(operand.value).second) {
            return;
        }
        const ir::OpId maker = m_module.definingOp(operand.value);
        const auto constant = maker == ir::OpId::None ? std::nullopt : constantText(m_module, maker);
        if (!constant && !m_sizes.contains(operand.value)) {
            fail("{} cannot be exported: it takes {}, which the host computes and no trace shows", m_call.entry,
                 m_module.text(operand.text));
        }
        m_scalars += fmt::format("    {} = arith.constant {}\n", nameOf(operand.value),
                                 constant ? std::string(*constant) : fmt::format("{} : index", m_sizes[operand.value]));
    }

    const session::Session& m_session;
    LaunchId m_launch;
    const ir::Module& m_module;
    const DispatchCall& m_call;
    fs::path m_stem;
    std::map<ir::ValueId, std::int64_t> m_sizes;
    std::set<ir::ValueId> m_defined;
    std::vector<std::string> m_parameters;
    std::vector<std::string> m_flags;
    std::string m_scalars;
    std::string m_before;
};

/// The module's devices, so that the program compiles for the same target with no flag.
std::string programOf(const ir::Module& module, const DispatchCall& call, const std::string& function,
                      std::string& device) {
    std::string body;
    std::vector<std::string_view> parts{module.text(module[call.op].text)};
    for (const ir::OpId op : ir::iree::definitionsFor(module, call)) {
        body += fmt::format("  {}\n", parts.emplace_back(module.text(module[op].text)));
    }
    const std::string aliases = ir::iree::aliasesFor(module, parts);
    constexpr std::string_view kTarget = "#hal.device.target<\"";
    const std::size_t target = module.text().find(kTarget);
    const std::string_view name =
        target == std::string_view::npos ? "local" : module.text().substr(target + kTarget.size(), 32);
    device = name.starts_with("local") ? "local-task" : name.substr(0, name.find('"'));
    const auto affinity = module.attribute(module.topLevelOps().front(), "stream.affinity.default");
    return fmt::format("{}module {}{{\n{}{}}}\n", aliases,
                       affinity ? fmt::format("attributes {{stream.affinity.default = {}}} ", *affinity) : "", body,
                       function);
}

/// They go into a script, where a session from elsewhere must not be able to put a file's path or a plugin.
std::vector<std::string> compilerFlags(const session::Kernel& kernel) {
    std::vector<std::string> flags = splitCommandLine(propertyOf(kernel.properties, importer::kIreeFlags));
    std::erase_if(flags, [](std::string_view flag) {
        const auto isFor = [&](std::string_view part) { return flag.starts_with(fmt::format("--iree-{}", part)); };
        return flag.find("-path") != std::string_view::npos ||
               std::ranges::none_of(
                   std::array{"llvmcpu-", "llvmgpu-", "codegen-", "cuda-", "hip-", "rocm-", "vulkan-", "opt-level="},
                   isFor);
    });
    return flags;
}

} // namespace

std::vector<std::string> exportDispatches(const session::Session& session, std::span<const LaunchId> launches,
                                          const std::string& folder) {
    OutputFolder output(folder);
    std::vector<std::string> commands;
    for (const LaunchId launch : launches) {
        const session::Kernel& kernel = session[*session.launches.setupOf(launch).kernel];
        const std::optional<Hash> flow = Hash::fromHex(propertyOf(kernel.properties, importer::kIreeDocument));
        const auto document = flow ? session.documentWith(*flow) : std::nullopt;
        const ir::Module module(document ? session[*document].content->readAll() : Bytes());
        const std::vector<DispatchCall> calls = ir::iree::dispatchCalls(module);
        const auto call = std::ranges::find(calls, kernel.name, &DispatchCall::entry);
        if (call == calls.end() || kernel.name.find('/') != std::string::npos) {
            fail(
                "{} cannot be exported without the flow phase of its compilation; capture iree-compile too, or put the "
                "files of --dump-compilation-phases-to beside the log",
                printable(kernel.name));
        }
        const std::string stem = fmt::format("dispatch{}", commands.size() / 2);
        Reproducer reproducer(session, launch, module, *call, output.draft() / stem);
        std::string device;
        writeFile(output.draft() / (stem + ".mlir"), programOf(module, *call, reproducer.function(), device));

        std::vector<std::string> compile = compilerFlags(kernel);
        compile.insert(compile.begin(), {"iree-compile", stem + ".mlir", "-o", stem + ".vmfb"});
        std::vector<std::string> run = reproducer.flags();
        run.insert(run.begin(),
                   {"iree-run-module", "--device=" + device, "--module=" + stem + ".vmfb", "--function=main"});
        commands.insert(commands.end(), {joinCommandLine(compile), joinCommandLine(run)});
    }
    const fs::path script = output.draft() / "run.sh";
    writeFile(script,
              fmt::format("#!/bin/sh\n# Runs each dispatch on its traced inputs, and checks that it gives its traced "
                          "outputs again.\nset -e\ncd \"$(dirname \"$0\")\"\n{}\n",
                          fmt::join(commands, "\n")));
    std::error_code unsupported;
    fs::permissions(script, fs::perms::owner_exec, fs::perm_options::add, unsupported);
    output.commit();
    return commands;
}

} // namespace kdbg::analysis
