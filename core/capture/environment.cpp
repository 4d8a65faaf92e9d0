#include "core/capture/environment.h"

#include "collectors/spool/format.h"
#include "core/base/command_line.h"
#include "core/base/installation.h"
#include "core/base/secret_names.h"
#include "core/capture/instruments.h"
#include "core/capture/iree/iree.h"
#include "core/capture/level_zero.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include <unistd.h>

namespace kdbg::capture {
namespace {

constexpr std::array kRelevantVariables = {
    "CUBLAS_WORKSPACE_CONFIG",
    "CUDA_DEVICE_MAX_CONNECTIONS",
    "CUDA_DEVICE_ORDER",
    "CUDA_LAUNCH_BLOCKING",
    "CUDA_MODULE_LOADING",
    "CUDA_VISIBLE_DEVICES",
    "DISABLE_LLVM_OPT",
    "DISABLE_MMA_V3",
    "DISABLE_PTXAS_OPT",
    "NVIDIA_TF32_OVERRIDE",
    "ONEAPI_DEVICE_SELECTOR",
    "PTXAS_OPTIONS",
    "PYTORCH_ALLOC_CONF",
    "PYTORCH_CUDA_ALLOC_CONF",
    "TORCHINDUCTOR_MAX_AUTOTUNE",
    "TRITON_DEBUG",
    "TRITON_DEFAULT_FP_FUSION",
    "TRITON_DISABLE_LINE_INFO",
    "TRITON_F32_DEFAULT",
    "TRITON_INTERPRET",
    "TRITON_KERNEL_OVERRIDE",
    "USE_IR_LOC",
    "XLA_FLAGS",
    "ZE_AFFINITY_MASK",
    "ZE_FLAT_DEVICE_HIERARCHY",
};

/// These variables name one library each, so the collector takes the place of the user's and loads that itself.
void injectCollector(Environment& environment, const char* variable, const char* nextVariable) {
    std::string& library = environment[variable];
    // In a capture inside a capture, the library is the outer one's collector.
    if (!library.empty() && std::filesystem::path(library).filename() != collectorPath().filename()) {
        environment[nextVariable] = library;
    }
    library = collectorPath().string();
}

} // namespace

std::filesystem::path collectorPath() {
    return installationRoot() / "lib/kdbg/libkdbg_cupti.so";
}

std::filesystem::path hookFolder() {
    return installationRoot() / "lib/kdbg/python";
}

Environment currentEnvironment() {
    Environment variables;
    for (char** entry = environ; entry && *entry; ++entry) {
        const std::string_view text = *entry;
        if (const std::size_t equals = text.find('='); equals != std::string_view::npos) {
            variables.emplace(text.substr(0, equals), text.substr(equals + 1));
        }
    }
    return variables;
}

void appendToList(Environment& environment, const std::string& variable, const std::string& item) {
    std::string& list = environment[variable];
    if ((':' + list + ':').find(':' + item + ':') == std::string::npos) {
        list += (list.empty() ? "" : ":") + item;
    }
}

void addPreload(Environment& environment, const std::string& library) {
    appendToList(environment, "LD_PRELOAD", library);
    // The address sanitizer would refuse to start behind any preloaded library. Ours override nothing of its.
    appendToList(environment, "ASAN_OPTIONS", "verify_asan_link_order=0");
}

Environment targetEnvironment(Environment user, const Options& options, const std::filesystem::path& spoolFolder) {
    user[spool::kFolderVariable] = spoolFolder.string();
    injectCollector(user, kInjectionVariable, spool::kNextCudaInjectionVariable);
    injectCollector(user, "NVTX_INJECTION64_PATH", spool::kNextNvtxInjectionVariable);
    user[spool::kRangeVariable] = fmt::to_string(fmt::join(options.ranges, "\n"));
    // An empty entry in this list would stand for the working folder.
    std::string& pythonPath = user["PYTHONPATH"];
    pythonPath = hookFolder().string() + (pythonPath.empty() ? "" : ':' + pythonPath);

    user[spool::kSnapshotVariable] = fmt::to_string(fmt::join(options.snapshot, "\n"));
    user[spool::kPassesVariable] = fmt::to_string(fmt::join(options.passes, "\n"));
    user[spool::kSampleVariable] = fmt::to_string(fmt::join(options.sample, "\n"));
    user[spool::kCheckNanVariable] = options.checkNan ? "1" : "";
    constexpr std::array kPurposeNames{"", "check", "profile"};
    user[spool::kPurposeVariable] = kPurposeNames.at(static_cast<std::size_t>(options.purpose));
    addInstrumentVariables(user, options);
    if (options.checkNan || !options.snapshot.empty()) {
        // torch.compile's own launcher would bypass Triton's, where the hook reads the arguments.
        user.try_emplace("TORCHINDUCTOR_USE_STATIC_CUDA_LAUNCHER", "0");
    }
    addLevelZero(user);
    followIreeTools(user, options, spoolFolder);
    return user;
}

Environment relevantVariables(const Environment& user) {
    Environment relevant;
    for (const char* name : kRelevantVariables) {
        if (const auto found = user.find(name); found != user.end()) {
            relevant.insert(*found);
        }
    }
    return relevant;
}

Secrets secretsOf(std::span<const std::string> command, const Environment& user) {
    Secrets secrets;
    withoutSecrets(joinCommandLine(command), &secrets);
    for (const auto& [name, value] : user) {
        if (isSecret(name, value) && !value.starts_with('/')) {
            secrets.insert(value);
        }
        withoutSecrets(value, &secrets);
    }
    return secrets;
}

} // namespace kdbg::capture
