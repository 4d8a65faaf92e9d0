#include "core/session/selector.h"

#include "core/base/error.h"
#include "core/base/names.h"

#include <algorithm>
#include <utility>

namespace kdbg::session {
namespace {

LaunchId launchNumbered(const Session& session, std::int64_t number) {
    const timeline::LaunchOrder order(session.launches);
    if (order.all().empty()) {
        fail("there is no launch {}: the input has no launches", number);
    }
    if (number < 0 || std::cmp_greater_equal(number, order.all().size())) {
        fail("there is no launch {}: they are numbered 0 to {}", number, order.all().size() - 1);
    }
    return order.all()[static_cast<std::size_t>(number)];
}

std::vector<bool> kernelsMatching(const Session& session, const std::string& pattern) {
    std::vector<bool> matches;
    std::vector<std::string> names;
    for (const Kernel& kernel : session.kernels) {
        matches.push_back(matchesGlob(pattern, kernel.name));
        names.push_back(kernel.name);
    }
    if (std::ranges::find(matches, true) == matches.end()) {
        throw Error(describeNoMatch("kernel", pattern, std::move(names)));
    }
    return matches;
}

} // namespace

Scope::Scope(const Session& session, const Selector& selector) {
    if (selector.kernel) {
        m_kernels = kernelsMatching(session, *selector.kernel);
    }
    if (selector.launch) {
        m_launch = launchNumbered(session, *selector.launch);
        const std::optional<KernelId> kernel = session.launches.setupOf(*m_launch).kernel;
        if (!covers(kernel)) {
            fail("launch {} ran {}, which does not match '{}'", *selector.launch,
                 kernel ? session[*kernel].name : "an unknown kernel", *selector.kernel);
        }
        m_kernels.emplace(session.kernels.size(), false);
        if (kernel) {
            (*m_kernels)[indexOf(*kernel)] = true;
        }
    }
    for (std::uint32_t id = 0; id < session.kernels.size() && !m_firstKernel; ++id) {
        if (covers(KernelId{id})) {
            m_firstKernel = KernelId{id};
        }
    }
}

bool Scope::covers(std::optional<KernelId> kernel) const {
    return !m_kernels || (kernel && (*m_kernels)[indexOf(*kernel)]);
}

bool Scope::covers(const tensor::Origin& origin) const {
    return m_launch ? origin.launch == m_launch : covers(origin.kernel);
}

} // namespace kdbg::session
