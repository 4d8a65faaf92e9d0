#include "collectors/cupti/calls/trials.h"

#include <algorithm>

namespace kdbg::cupti {
namespace {

/// Of a larger tensor, only so much is compared.
constexpr std::uint64_t kMostComparedBytes = 16 << 20;
/// torch.compile times kernels that never get a real launch, and gives trials new copies of their outputs.
constexpr std::size_t kMostTunedKernels = 8;
constexpr std::size_t kMostTunedTensors = 16;

Selection writtenBy(const Description& launch, const Copier& copier) {
    return copier.select(launch, [](const KernelParameter& parameter) { return parameter.isWritten; });
}

std::shared_ptr<const HostCopy> copyStartOf(const Selected& span, Copier& copier, CUstream stream) {
    std::shared_ptr<const HostCopy> copy =
        copier.prepare({{0, span.address, std::min(span.bytes, kMostComparedBytes)}}, Copier::Pool::ToStore);
    if (copy) {
        copier.start(*copy, stream);
    }
    return copy;
}

} // namespace

bool Trials::isNew(const Description& trial) const {
    const auto kernel = m_kernels.find(trial.signature->symbol);
    return kernel == m_kernels.end() || !kernel->second.configurations.contains(trial.shapeKey());
}

void Trials::beforeFirstTrial(const Description& trial, Copier& copier, CUstream stream) {
    if (m_kernels.size() == kMostTunedKernels && !cameBefore(trial)) {
        std::erase_if(m_kernels, [](const auto& entry) {
            return std::ranges::all_of(entry.second.tensors, [](const Tensor& it) { return it.copy->isWhole(); });
        });
    }
    Kernel& kernel = m_kernels[trial.signature->symbol];
    kernel.configurations.insert(trial.shapeKey());
    for (const Selected& span : writtenBy(trial, copier)) {
        const Value& value = trial.values[span.value];
        const auto isSame = [&](const Tensor& tensor) { return tensor.is(value); };
        if (kernel.tensors.size() == kMostTunedTensors || std::ranges::any_of(kernel.tensors, isSame)) {
            continue;
        }
        if (std::shared_ptr<const HostCopy> copy = copyStartOf(span, copier, stream)) {
            kernel.tensors.push_back({value.word, value.bytes, value.allocation, std::move(copy)});
        }
    }
}

bool Trials::cameBefore(const Description& launch) const {
    return !m_kernels.empty() && m_kernels.contains(launch.signature->symbol);
}

std::vector<TrialCopies> Trials::beforeRealLaunch(const Description& launch, Copier& copier, CUstream stream) {
    const auto kernel = m_kernels.extract(launch.signature->symbol);
    const std::vector<Tensor>& tensors = kernel.mapped().tensors;
    std::vector<TrialCopies> copies;
    for (const Selected& span : copier.select(launch, [](const KernelParameter&) { return true; })) {
        const auto same =
            std::ranges::find_if(tensors, [&](const Tensor& it) { return it.is(launch.values[span.value]); });
        if (std::shared_ptr<const HostCopy> copy =
                same != tensors.end() ? copyStartOf(span, copier, stream) : nullptr) {
            copies.push_back({span.value, same->copy, std::move(copy)});
        }
    }
    return copies;
}

} // namespace kdbg::cupti
