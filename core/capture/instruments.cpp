#include "core/capture/instruments.h"

#include "collectors/spool/kernel_names.h"
#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/installation.h"
#include "core/base/text.h"
#include "core/instrument/instrument.h"
#include "core/instrument/readings.h"
#include "core/tensor/properties.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::capture {
namespace {

/// One launch's records take GPU memory, so a large budget is not all given to one. A small one leaves some room for
/// their description.
std::uint64_t bufferBytes(std::uint64_t budget) {
    return std::min(budget - budget / 16, std::max(instrument::Request().bufferBytes, budget / 4));
}

} // namespace

void checkInstruments(const Options& options) {
    for (const std::string& watch : options.watch) {
        const std::size_t colon = watch.find(':');
        if (colon == 0 || colon == std::string::npos || colon + 1 == watch.size() ||
            watch.find('\n') != std::string::npos) {
            fail("--watch: '{}' is not KERNEL:VALUE, such as matmul:acc, matmul:41 or matmul:%acc_86",
                 printable(watch));
        }
    }
    if (!options.programs.empty() && options.watch.empty() && options.probe.empty()) {
        fail("--programs chooses the programs that --watch or --probe record, and neither was given");
    }
    try {
        std::ranges::for_each(options.programs, instrument::parseProgram);
    } catch (const Error& error) {
        fail("--programs: {}", error.what());
    }
}

std::vector<std::string> watchedKernels(const Options& options) {
    std::vector<std::string> patterns;
    std::ranges::transform(options.watch, std::back_inserter(patterns),
                           [](const std::string& watch) { return watch.substr(0, watch.find(':')); });
    return patterns;
}

void addInstrumentVariables(Environment& variables, const Options& options) {
    variables["KDBG_WATCH"] = fmt::to_string(fmt::join(options.watch, "\n"));
    variables["KDBG_PROBE"] = fmt::to_string(fmt::join(options.probe, "\n"));
    if (!options.watch.empty() || !options.probe.empty()) {
        variables["KDBG_PROGRAMS"] = fmt::to_string(fmt::join(options.programs, "\n"));
        variables["KDBG_LAUNCHES"] = fmt::format("{}:{}", options.launches.first, options.launches.end);
        variables["KDBG_BUDGET"] = fmt::to_string(options.budgetBytes);
        variables["KDBG_BUFFER"] = fmt::to_string(bufferBytes(options.budgetBytes));
        variables["KDBG_EXECUTABLE"] = (installationRoot() / "bin/kdbg").string();
    }
}

void explainUninstrumented(session::Session& session, const Options& options) {
    std::vector<std::string> patterns = watchedKernels(options);
    patterns.insert(patterns.end(), options.probe.begin(), options.probe.end());
    for (const std::string& pattern : patterns) {
        bool matches = false;
        bool hasIr = false;
        for (std::size_t index = 0; index < session.kernels.size(); ++index) {
            if (spool::matchesKernel(pattern, session.kernels[index].name)) {
                matches = true;
                hasIr = hasIr || session.documentOf(static_cast<KernelId>(index), ir::Stage::Ttgir);
            }
        }
        if (matches && !hasIr) {
            session.warn(FindingKind::OptionUnmet,
                         fmt::format("{}: only kernels that Triton compiles can be watched or probed.", pattern));
        }
    }
}

std::vector<std::string> instrumentCosts(const session::Session& session) {
    std::vector<std::string> costs;
    for (const tensor::Tensor& tensor : session.tensors) {
        const std::string_view cost = propertyOf(tensor, instrument::kCost);
        if (!cost.empty() && std::ranges::find(costs, cost) == costs.end()) {
            costs.emplace_back(cost);
        }
    }
    return costs;
}

} // namespace kdbg::capture
