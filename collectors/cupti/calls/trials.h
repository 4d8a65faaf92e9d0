#pragma once

#include "collectors/cupti/calls/keeper.h"

#include <set>

namespace kdbg::cupti {

/// Copies what one thread's autotune trials may write, before the first of them and again before the real launch. An
/// autotuner does not time a configuration's first launch, and the others are left alone.
class Trials {
public:
    /// Whether the launch is the first of its configuration.
    bool isNew(const Description& trial) const;
    void beforeFirstTrial(const Description& trial, Copier& copier, CUstream stream);

    bool cameBefore(const Description& launch) const;
    /// Forgets the trials.
    std::vector<TrialCopies> beforeRealLaunch(const Description& launch, Copier& copier, CUstream stream);
    void forget(const Description& launch) { m_kernels.erase(launch.signature->symbol); }

private:
    struct Tensor {
        std::uint64_t address = 0;
        std::uint64_t bytes = 0;
        std::uint64_t allocation = 0;
        std::shared_ptr<const HostCopy> copy;

        bool is(const Value& value) const {
            return address == value.word && bytes == value.bytes && allocation == value.allocation;
        }
    };
    struct Kernel {
        std::set<std::uint64_t> configurations;
        std::vector<Tensor> tensors;
    };

    std::map<std::string, Kernel> m_kernels;
};

} // namespace kdbg::cupti
