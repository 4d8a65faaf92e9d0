#pragma once

#include "core/profile/profile.h"

namespace kdbg::profile {

/// The work of launches whose kernels kdbg cannot run: from the shapes of PyTorch's ops, and from XLA's HLO.
class LibraryWork {
public:
    LibraryWork(const Recording& recording, const std::vector<SetupTotal>& setups);

    /// Of one call of the launch's op. Null if it is unknown.
    const Work* ofCall(timeline::SetupId setup) const;
    /// The same, if this kernel does nearly all of it in one launch.
    std::optional<Work> ofLaunch(timeline::SetupId setup) const;

    /// Reads the weights of a layer from memory, and not from L2, if the model's weights together cannot stay there.
    void allowForWeights(timeline::SetupId setup, const Peaks& peaks, Limit& limit) const;

private:
    /// The launches of one op with the same arguments.
    struct Op {
        Tally all;
        std::map<std::optional<KernelId>, Tally> kernels;
        std::optional<Work> work;
        /// Each has a kernel of its own, so no kernel has all the work.
        bool hasTwoProducts = false;
    };

    double weightBytesOf(const timeline::Setup& setup) const;

    const session::Session& m_session;
    /// By HostOpId where there is one, and else by kernel.
    std::map<std::pair<std::optional<std::size_t>, std::optional<KernelId>>, Op> m_ops;
    /// By SetupId.
    std::vector<const Op*> m_opOfSetup;
    /// Of all modules that are a matrix product.
    double m_weightBytes = 0;
};

} // namespace kdbg::profile
