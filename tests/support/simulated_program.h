#pragma once

#include "core/session/host_builder.h"

namespace kdbg::test {

/// A made-up run: a host that issues launches into the queue of one GPU. Times are in microseconds, and lines are those
/// of a file train.py.
class SimulatedProgram {
public:
    struct Op {
        std::string name = "aten::add";
        std::uint32_t line = 10;
        double gpuUs = 2;
        std::string module;
        std::vector<session::Operand> inputs;
        /// If empty, the kernel has the op's name.
        std::string kernel;
    };

    explicit SimulatedProgram(Properties ofProcess = {});

    /// The same op may be launched many times by its setup, which is much quicker.
    timeline::SetupId setupOf(const Op& op);
    void launch(timeline::SetupId setup, double gpuUs);
    void launch(const Op& op) { launch(setupOf(op), op.gpuUs); }
    /// Reads one value back, as `.item()` does.
    void item(std::uint32_t line);
    void copyIn(std::uint32_t line, std::uint64_t bytes, bool isPageable);
    /// A call that takes the host so long. A Sync or a Free first waits for the GPU.
    void call(session::HostCallKind kind, std::uint32_t line, double us);
    /// Python code, which the sampler sees. It is in the library's file, if one is given.
    void work(std::uint32_t line, double us, const std::string& library = {});
    /// Of a Triton kernel that is defined on line 1.
    void compile(std::uint32_t line, double us, std::vector<session::Specialisation> specialisations);

    /// Until the GPU has finished.
    double elapsedUs() const { return static_cast<double>(std::max(m_now, m_gpuFree)) / 1000; }
    session::Session finish();

    /// What the host takes for each launch.
    double dispatchUs = 8;

private:
    SiteId siteOf(const Op& op, const std::string& library = {});
    void issue(session::HostCallKind kind, const timeline::SetupId& setup, double gpuUs);
    void addCall(session::HostCallKind kind, SiteId site, std::int64_t end, std::uint32_t correlation = 0);

    session::Session m_session;
    session::HostWorkBuilder m_host;
    session::HostThreadId m_thread{};
    timeline::TrackId m_track{};
    std::map<std::string, KernelId> m_kernels;
    std::int64_t m_now = 0;
    std::int64_t m_gpuFree = 0;
    std::uint32_t m_correlation = 0;
};

session::Operand tensorOperand(std::string type, std::vector<std::int64_t> shape);

} // namespace kdbg::test
