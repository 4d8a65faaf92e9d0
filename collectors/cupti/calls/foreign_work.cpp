#include "collectors/cupti/calls/foreign_work.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace kdbg::cupti {
namespace {

/// Parts of the symbols of PyTorch's, cuBLAS's and cuDNN's kernels.
constexpr std::array kLibraryWords = {"N2at",   "at_cuda_detail", "softmax_warp", "pytorch_flash", "fmha_",
                                      "nvjet_", "cublas",         "cudnn",        "cutlass",       "xmma_",
                                      "gemm",   "gemv",           "splitKreduce", "dot_kernel",    "reduce_1Block"};

struct RecentKernel {
    CUfunction handle = nullptr;
    std::uint32_t epoch = 0;
    const ForeignKernel* kernel = nullptr;
};

thread_local std::array<RecentKernel, 512> recentKernels;
/// Never freed, since a launch may come from a destructor after the thread's own objects have gone.
thread_local std::vector<std::uint64_t>* parameterWords = nullptr;

ForeignKernel classify(const std::string& symbol) {
    const auto has = [&](const char* word) { return symbol.find(word) != std::string::npos; };
    if (has("N2at6native") && (has("elementwise") || has("13reduce_kernel"))) {
        const bool selects = has("where") || has("mask") || has("index") || has("gather") || has("distribution");
        const KernelForm form = has("elementwise") ? KernelForm::Elementwise : KernelForm::Reduction;
        return {symbol, Reach::Parameters, selects ? KernelForm::Other : form};
    }
    return {symbol, std::ranges::any_of(kLibraryWords, has) ? Reach::NewOutputs : Reach::Anywhere};
}

void appendWords(std::string_view bytes, std::vector<std::uint64_t>& words) {
    const std::size_t first = words.size();
    words.resize(first + (bytes.size() + sizeof(std::uint64_t) - 1) / sizeof(std::uint64_t));
    std::memcpy(words.data() + first, bytes.data(), bytes.size());
}

} // namespace

const ForeignKernel& ForeignWork::kernelOf(CUfunction function, const char* symbol) {
    ForeignKernel kernel = classify(symbol ? symbol : "");
    try {
        kernel.parameters = parametersOf(function, m_recorder.cuda);
    } catch (const std::runtime_error&) {
        kernel.parameters.clear();
    }
    kernel.reach = kernel.parameters.empty() ? Reach::Anywhere : kernel.reach;
    const std::scoped_lock lock(m_mutex);
    ForeignKernel& known = m_kernels[{kernel.symbol, function}];
    if (known.symbol.empty() || known.parameters != kernel.parameters) {
        known = std::move(kernel);
    }
    return known;
}

void ForeignWork::noteLaunch(const LaunchCall& call, const char* symbol, std::uint32_t epoch) {
    if (!call.function) {
        m_storages.forgetAll();
        return;
    }
    RecentKernel& recent = recentKernels[reinterpret_cast<std::uintptr_t>(call.function) * 0x9e37'79b9'7f4a'7c15 >> 55];
    if (recent.handle != call.function || recent.epoch != epoch) {
        recent = {call.function, epoch, &kernelOf(call.function, symbol)};
    }
    parameterWords = parameterWords ? parameterWords : new std::vector<std::uint64_t>;
    std::vector<std::uint64_t>& words = *parameterWords;
    words.clear();
    if (call.parameters) {
        for (std::size_t at = 0; const ParameterPlace& place : recent.kernel->parameters) {
            appendWords({static_cast<const char*>(call.parameters[at++]), place.size}, words);
        }
    } else if (const std::string_view packed = packedParameters(call.extra); !packed.empty()) {
        appendWords(packed, words);
    } else {
        m_storages.forgetAll();
    }
    m_storages.noteKernel(*recent.kernel, words);
}

void ForeignWork::noteTransfer(Transfer transfer, const void* parameters) {
    // All the functions of each kind begin with the same parameters.
    const auto* copy = static_cast<const cuMemcpy_params*>(parameters);
    switch (parameters ? transfer : Transfer::Other) {
    case Transfer::None: break;
    case Transfer::Copy: m_storages.noteTransfer(copy->dst, copy->src, copy->ByteCount); break;
    case Transfer::Memset:
        m_storages.noteTransfer(static_cast<const cuMemsetD8_v2_params*>(parameters)->dstDevice, 0, 0);
        break;
    case Transfer::Other: m_storages.forgetAll(); break;
    case Transfer::Export: m_storages.forgetForever(); break;
    }
}

} // namespace kdbg::cupti
