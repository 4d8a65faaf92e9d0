#include "tests/support/simulated_program.h"

#include <cmath>

namespace kdbg::test {
namespace {

using session::HostCallKind;

constexpr std::int64_t kDriverNs = 3000;
constexpr std::int64_t kLatencyNs = 2000;
constexpr std::int64_t kGapBetweenKernels = 1000;

std::int64_t nanosecondsOf(double us) {
    return std::llround(us * 1000);
}

} // namespace

SimulatedProgram::SimulatedProgram(Properties ofProcess) {
    const ProcessId process = m_session.add(session::Process{"", 1, std::move(ofProcess)});
    const DeviceId device =
        m_session.add(session::Device{"", "NVIDIA H100 80GB HBM3", {{"compute_capability", "9.0"}}});
    m_track = m_session.launches.intern(timeline::Track{process, device, 7});
    m_thread = m_host.intern(session::HostThread{process, 1});
}

SiteId SimulatedProgram::siteOf(const Op& op, const std::string& library) {
    session::Site site{.stack = m_host.push(std::nullopt, {"train.py", op.line, "main"})};
    if (!library.empty()) {
        site.stack = m_host.push(site.stack, {library, 1, "call", session::CodeOwner::Framework});
    }
    if (!op.name.empty()) {
        site.op = m_host.intern(session::HostOp{.name = op.name, .inputs = op.inputs});
    }
    if (!op.module.empty()) {
        site.module = m_host.intern(session::TorchModule{op.module, "Module"});
    }
    return m_host.intern(m_host.located(site));
}

timeline::SetupId SimulatedProgram::setupOf(const Op& op) {
    const auto [kernel, isNew] = m_kernels.try_emplace(op.kernel.empty() ? op.name : op.kernel);
    if (isNew) {
        kernel->second = m_session.add(session::Kernel{kernel->first});
    }
    return m_session.launches.intern(timeline::Setup{.kernel = kernel->second, .site = siteOf(op)});
}

void SimulatedProgram::addCall(HostCallKind kind, SiteId site, std::int64_t end, std::uint32_t correlation) {
    const session::HostFunctionId function = m_host.intern(session::HostFunction{std::string(nameOf(kind)), kind});
    m_host.add(session::HostCall{m_now, end - m_now, function, m_thread, site, correlation});
    m_now = end;
}

void SimulatedProgram::issue(HostCallKind kind, const timeline::SetupId& setup, double gpuUs) {
    m_now += nanosecondsOf(dispatchUs) - kDriverNs;
    const std::int64_t start = std::max(m_now + kDriverNs + kLatencyNs, m_gpuFree + kGapBetweenKernels);
    m_gpuFree = start + nanosecondsOf(gpuUs);
    m_session.launches.add({start, m_gpuFree - start, setup, m_track, ++m_correlation});
    addCall(kind, *m_session.launches.setups()[indexOf(setup)].site,
            kind == HostCallKind::PageableCopy ? m_gpuFree : m_now + kDriverNs, m_correlation);
}

void SimulatedProgram::launch(timeline::SetupId setup, double gpuUs) {
    issue(HostCallKind::Launch, setup, gpuUs);
}

void SimulatedProgram::item(std::uint32_t line) {
    const SiteId site = siteOf({"aten::_local_scalar_dense", line});
    issue(HostCallKind::Copy,
          m_session.launches.intern(timeline::Setup{
              .kind = timeline::LaunchKind::Copy, .bytes = 4, .direction = "device to host", .site = site}),
          2);
    addCall(HostCallKind::Sync, site, m_gpuFree + kLatencyNs);
}

void SimulatedProgram::copyIn(std::uint32_t line, std::uint64_t bytes, bool isPageable) {
    const timeline::Setup setup{.kind = timeline::LaunchKind::Copy,
                                .bytes = bytes,
                                .direction = "host to device",
                                .site = siteOf({"aten::copy_", line})};
    issue(isPageable ? HostCallKind::PageableCopy : HostCallKind::Copy, m_session.launches.intern(setup),
          1 + static_cast<double>(bytes) / (isPageable ? 10'000 : 50'000));
}

void SimulatedProgram::call(HostCallKind kind, std::uint32_t line, double us) {
    const bool waits = kind == HostCallKind::Sync || kind == HostCallKind::Free;
    addCall(kind, siteOf({"", line}), (waits ? std::max(m_now, m_gpuFree) : m_now) + nanosecondsOf(us));
}

void SimulatedProgram::work(std::uint32_t line, double us, const std::string& library) {
    m_host.add(session::HostSample{m_now, nanosecondsOf(us), m_thread, siteOf({"", line}, library)});
    m_now += nanosecondsOf(us);
}

void SimulatedProgram::compile(std::uint32_t line, double us, std::vector<session::Specialisation> specialisations) {
    m_host.add(session::Compilation{session::Compiler::Triton, "rotary", m_now, nanosecondsOf(us), m_thread,
                                    siteOf({"", line}), SourcePlace{"train.py", 1}, std::move(specialisations)});
    m_now += nanosecondsOf(us);
}

session::Session SimulatedProgram::finish() {
    m_session.host = m_host.finish();
    return std::move(m_session);
}

session::Operand tensorOperand(std::string type, std::vector<std::int64_t> shape) {
    return {session::OperandKind::Tensor, std::move(type), std::move(shape)};
}

} // namespace kdbg::test
