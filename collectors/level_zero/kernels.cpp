#include "collectors/level_zero/kernels.h"

#include "collectors/spool/kernel_names.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace kdbg::level_zero {

struct Module {
    struct Input {
        spool::Digest digest;
        /// Kept in memory, so that only the modules of kernels that run reach the session.
        std::string bytes;
    };

    ze_module_handle_t handle = nullptr;
    std::string buildFlags;
    /// Several, if the driver was asked to link them.
    std::vector<Input> inputs;
    bool isRead = false;
    std::optional<spool::Digest> native;
    std::map<std::string, KernelNotes, std::less<>> notes;
    std::map<std::string, Function*> functions;
};

namespace {

constexpr std::size_t kLargestStoredBinary = 16 << 20;

thread_local spool::Digest originalBinary{};
thread_local std::uint32_t standInFlags = 0;

Module::Input inputOf(const std::uint8_t* data, std::size_t size) {
    const std::string_view bytes(reinterpret_cast<const char*>(data), size);
    return {collector::digestOf(bytes), std::string(size <= kLargestStoredBinary ? bytes : "")};
}

const Module::Input* inputWith(const Module& module, const std::string& symbol) {
    const auto found = std::ranges::find_if(module.inputs, [&](const Module::Input& input) {
        return module.inputs.size() == 1 || input.bytes.find(symbol + '\0') != std::string::npos;
    });
    return found == module.inputs.end() ? nullptr : &*found;
}

std::string signatureOf(const std::vector<Parameter>& parameters) {
    std::string text;
    for (const Parameter& parameter : parameters) {
        if (parameter.type.empty()) {
            return "";
        }
        text += (text.empty() ? "" : ", ") + parameter.type + ' ' + parameter.name;
    }
    return text;
}

} // namespace

std::uint32_t Kernel::sharedBytes() const {
    const std::vector<Parameter>& parameters = function->notes.parameters;
    std::uint32_t bytes = properties.localMemSize;
    for (std::size_t index = 0; index < values.size(); ++index) {
        const bool isLocal =
            !values[index].mayBeNullPointer || (index < parameters.size() && parameters[index].isLocal);
        bytes += isLocal ? values[index].localBytes : 0;
    }
    return bytes;
}

Kernels::Kernels(Recorder& recorder)
    : m_recorder(recorder), m_snapshotPatterns(collector::listIn(spool::kSnapshotVariable, '\n')) {}

void Kernels::moduleCreated(ze_module_handle_t handle, const ze_module_desc_t& description) {
    const auto module = m_modules[handle] = std::make_shared<Module>(handle);
    const char* flags = description.pBuildFlags;
    if (const auto* program = static_cast<const ze_module_program_exp_desc_t*>(
            findExtension(description.pNext, ZE_STRUCTURE_TYPE_MODULE_PROGRAM_EXP_DESC))) {
        for (std::uint32_t index = 0; index < program->count; ++index) {
            module->inputs.push_back(inputOf(program->pInputModules[index], program->inputSizes[index]));
        }
        flags = program->pBuildFlags && program->count > 0 ? program->pBuildFlags[0] : flags;
    } else {
        module->inputs.push_back(inputOf(description.pInputModule, description.inputSize));
    }
    module->buildFlags = flags ? flags : "";
}

void Kernels::kernelCreated(ze_kernel_handle_t handle, ze_module_handle_t module, const char* name) {
    const auto known = m_modules.find(module);
    Kernel& kernel = m_kernels[handle] = {known == m_modules.end() ? nullptr : known->second, name};
    // Asked now, since some drivers later count the arguments' local memory in.
    m_recorder.api.zeKernelGetProperties(handle, &kernel.properties);
    const ze_kernel_properties_t& properties = kernel.properties;
    kernel.groupSize = {properties.requiredGroupSizeX, properties.requiredGroupSizeY, properties.requiredGroupSizeZ};
}

void Kernels::setGroupSize(ze_kernel_handle_t handle, const std::array<std::uint32_t, 3>& size) {
    m_kernels[handle].groupSize = size;
}

void Kernels::setArgument(ze_kernel_handle_t handle, std::uint32_t index, std::size_t size, const void* value) {
    std::vector<Kernel::Value>& values = m_kernels[handle].values;
    if (index >= values.size()) {
        values.resize(std::size_t{index} + 1);
    }
    Kernel::Value& stored = values[index];
    stored.localBytes = value ? 0 : static_cast<std::uint32_t>(size);
    stored.mayBeNullPointer = size == sizeof(void*);
    if (!m_snapshotPatterns.empty()) {
        stored.bytes.assign(value ? static_cast<const char*>(value) : "", value ? size : 0);
    }
}

void Kernels::setArguments(ze_kernel_handle_t handle, void* const* values) {
    const Kernel& kernel = launching(handle);
    const std::vector<Parameter>& parameters = kernel.function->notes.parameters;
    m_kernels[handle].values.resize(values ? parameters.size() : 0);
    for (std::uint32_t index = 0; values && index < parameters.size(); ++index) {
        std::size_t size = parameters[index].size;
        if (parameters[index].isLocal && values[index]) {
            std::memcpy(&size, values[index], sizeof size);
        }
        setArgument(handle, index, size, parameters[index].isLocal ? nullptr : values[index]);
    }
    if (kernel.function->launchCount && parameters.empty() && kernel.properties.numKernelArgs > 0) {
        m_recorder.warn(spool::kSnapshotMissed, "The driver's binary does not describe the parameters of " +
                                                    spool::demangle(kernel.symbol) + ", so its snapshots are empty.");
    }
}

void Kernels::standIn(std::string_view binary, std::uint32_t flags) {
    originalBinary = collector::digestOf(binary);
    standInFlags = flags;
}

const Kernel& Kernels::launching(ze_kernel_handle_t handle) {
    Kernel& kernel = m_kernels[handle];
    if (!kernel.function) {
        if (!kernel.module) {
            kernel.module = std::make_shared<Module>();
        }
        Function*& known = kernel.module->functions[kernel.symbol];
        kernel.function = known = known ? known : &describe(kernel);
    }
    return kernel;
}

void Kernels::readNativeBinary(Module& module) {
    const auto current = m_modules.find(module.handle);
    if (std::exchange(module.isRead, true) || current == m_modules.end() || current->second.get() != &module) {
        return;
    }
    const Api& api = m_recorder.api;
    std::size_t size = 0;
    if (api.zeModuleGetNativeBinary(module.handle, &size, nullptr) != ZE_RESULT_SUCCESS || size == 0) {
        return;
    }
    std::string binary(size, '\0');
    if (api.zeModuleGetNativeBinary(module.handle, &size, reinterpret_cast<std::uint8_t*>(binary.data())) !=
        ZE_RESULT_SUCCESS) {
        return;
    }
    module.notes = readKernelNotes(binary);
    if (binary.size() <= kLargestStoredBinary) {
        module.native = collector::digestOf(binary);
        m_recorder.store(*module.native, binary);
    }
}

void Kernels::addBinaries(const Kernel& kernel, spool::FieldWriter& fields) {
    const Module& module = *kernel.module;
    if (const Module::Input* input = inputWith(module, kernel.symbol)) {
        fields.add("binary", spool::bytesOf(input->digest));
        if (input->bytes.empty()) {
            m_recorder.warn(spool::kLeftOut, "Modules of more than 16 MiB are not stored.");
        } else {
            m_recorder.store(input->digest, input->bytes);
        }
    }
    if (module.native) {
        fields.add("native", spool::bytesOf(*module.native));
    }
}

Function& Kernels::describe(const Kernel& kernel) {
    Module& module = *kernel.module;
    readNativeBinary(module);
    Function& function = m_functions.emplace_back();
    function.id = static_cast<std::uint32_t>(m_functions.size());
    function.symbol = kernel.symbol;
    if (const auto notes = module.notes.find(kernel.symbol); notes != module.notes.end()) {
        function.notes = notes->second;
    }
    const std::string name = spool::demangle(kernel.symbol);
    if (std::ranges::any_of(m_snapshotPatterns, [&](const auto& it) { return spool::matchesKernel(it, name); })) {
        function.launchCount = &m_launchCounts[name];
    }

    spool::FieldWriter fields;
    fields.add("id", function.id).add("symbol", function.symbol);
    if (standInFlags != 0) {
        function.flags = standInFlags;
        m_recorder.spool.append(spool::RecordType::Function, fields.add("binary", spool::bytesOf(originalBinary)));
        return function;
    }
    addBinaries(kernel, fields);
    if (const ze_kernel_properties_t& properties = kernel.properties; properties.maxSubgroupSize > 0) {
        fields.add("property.simd_width", properties.maxSubgroupSize)
            .add("property.spill_bytes", properties.spillMemSize)
            .add("property.private_bytes", properties.privateMemSize)
            .add("property.argument_count", properties.numKernelArgs);
    }
    if (const std::string signature = signatureOf(function.notes.parameters); !signature.empty()) {
        fields.add("property.arguments", signature);
    }
    if (!module.buildFlags.empty()) {
        fields.add("property.driver_build_flags", module.buildFlags);
    }
    m_recorder.spool.append(spool::RecordType::Function, fields);
    return function;
}

} // namespace kdbg::level_zero
