#include "collectors/cupti/inspector.h"

#include "collectors/cupti/nan_check.h"
#include "collectors/cupti/snapshot.h"

#include <utility>

namespace kdbg::cupti {
namespace {

struct Operation {
    /// A framework's name for the op, or else the symbol of the one kernel that the arguments are for.
    std::string name;
    std::string kernel;
    std::vector<Argument> arguments;
    /// The user asked for NaNs, as in `torch.full(shape, nan)`.
    bool isDeliberate = false;
    std::vector<LaunchCall> launches;
    /// Null if it could not be begun.
    std::unique_ptr<NanCheck> check;
    std::unique_ptr<Operation> outer;
};

/// The arguments of a kernel as they were before its autotune trials.
struct TrialStart {
    std::string kernel;
    /// Null if they could not be copied.
    std::unique_ptr<NanCheck> copies;
};

// Plain pointers, since a launch may come from a destructor after the thread's own objects have gone.
thread_local Operation* openOperation = nullptr;
thread_local Snapshot* pendingSnapshot = nullptr;
thread_local TrialStart* trialStart = nullptr;

std::string failure(std::string_view work, const std::exception& error) {
    return std::string(work) + " failed: " + error.what() + '.';
}

} // namespace

void Inspector::beginOperation(std::string_view description) const {
    const spool::Fields fields(description);
    openOperation = new Operation{.name = fields.text("operation"),
                                  .kernel = fields.text("kernel"),
                                  .arguments = describedArguments(fields, m_recorder.cuda),
                                  .isDeliberate = fields.find("deliberate").has_value(),
                                  .outer = std::unique_ptr<Operation>(openOperation)};
}

void Inspector::endOperation(std::string_view results, bool mayWait) {
    const std::unique_ptr<Operation> operation(openOperation);
    if (!operation) {
        return;
    }
    openOperation = operation->outer.release();

    const spool::Fields fields(results);
    std::uint32_t flags = operation->isDeliberate ? spool::NanDeliberate : spool::NanCheckFailed;
    if (operation->check && mayWait && !fields.find("failed")) {
        try {
            operation->check->finish(operation->name, operation->launches, describedArguments(fields, m_recorder.cuda));
            flags = spool::NanChecked | spool::Synchronised;
        } catch (const std::exception& error) {
            m_recorder.warn(spool::kNanUnchecked, failure("A NaN check", error));
        }
    }
    for (const LaunchCall& launch : operation->launches) {
        m_recorder.flag(launch.correlation, flags);
    }
}

bool Inspector::seeksNans() const {
    const spool::NanSearch search = m_recorder.control.nanSearch.load(std::memory_order_relaxed);
    return search == spool::NanSearch::ForAnyWriter || search == spool::NanSearch::ForSureMaker;
}

void Inspector::beforeLaunch(const LaunchCall& call, const Function& function, bool takesSnapshot, bool mayWait) {
    if (takesSnapshot) {
        beginSnapshot(call, function, mayWait);
    }
    if (seeksNans()) {
        beginNanCheck(call, function, mayWait);
    }
}

void Inspector::beforeTrial(const LaunchCall& call, const Function& function, bool mayWait) {
    if (!mayWait || !openOperation || openOperation->kernel != function.symbol ||
        (trialStart && trialStart->kernel == function.symbol)) {
        return;
    }
    delete std::exchange(trialStart, new TrialStart{function.symbol});
    try {
        trialStart->copies = std::make_unique<NanCheck>(m_recorder, m_devices, call, openOperation->arguments);
    } catch (const std::exception& error) {
        m_recorder.warn(spool::kNanUnchecked, failure("A NaN check", error));
    }
}

void Inspector::beginSnapshot(const LaunchCall& call, const Function& function, bool mayWait) {
    if (!mayWait) {
        m_recorder.flag(call.correlation, spool::SnapshotDuringGraphCapture);
        return;
    }
    try {
        const bool isDescribed = openOperation && openOperation->kernel == function.symbol;
        pendingSnapshot = new Snapshot(m_recorder, m_devices, call,
                                       isDescribed ? openOperation->arguments : rawArguments(call, m_recorder.cuda));
    } catch (const std::exception& error) {
        m_recorder.flag(call.correlation, spool::SnapshotFailed);
        m_recorder.warn(spool::kSnapshotMissed, failure("A snapshot", error));
    }
}

void Inspector::beginNanCheck(const LaunchCall& call, const Function& function, bool mayWait) {
    // Only the zeroing for Triton's reset_to_zero comes between the trials and their launch. Anything else may have
    // changed the arguments.
    const bool isReset = openOperation && openOperation->name == "aten::zero_";
    const std::unique_ptr<TrialStart> trials(isReset || !mayWait ? nullptr : std::exchange(trialStart, nullptr));
    if (!openOperation || (openOperation->name.empty() && openOperation->kernel != function.symbol)) {
        return;
    }
    openOperation->launches.push_back(call);
    if (openOperation->launches.size() > 1 || openOperation->isDeliberate || !mayWait) {
        return;
    }
    try {
        openOperation->check = std::make_unique<NanCheck>(m_recorder, m_devices, call, openOperation->arguments);
        if (trials && trials->copies && trials->kernel == function.symbol) {
            openOperation->check->startFrom(std::move(trials->copies));
        }
    } catch (const std::exception& error) {
        m_recorder.warn(spool::kNanUnchecked, failure("A NaN check", error));
    }
}

void Inspector::afterLaunch(const LaunchCall& call, bool ran) {
    const std::unique_ptr<Snapshot> snapshot(std::exchange(pendingSnapshot, nullptr));
    if (!snapshot || !ran) {
        return;
    }
    try {
        m_recorder.flag(call.correlation, snapshot->finish());
    } catch (const std::exception& error) {
        m_recorder.flag(call.correlation, spool::SnapshotFailed);
        m_recorder.warn(spool::kSnapshotMissed, failure("A snapshot", error));
    }
}

} // namespace kdbg::cupti
