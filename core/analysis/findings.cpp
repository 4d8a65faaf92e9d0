#include "core/analysis/findings.h"

#include "core/analysis/code/kernel_resources.h"
#include "core/analysis/code/schedules.h"
#include "core/analysis/finding_list.h"
#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/names.h"
#include "core/base/units.h"
#include "core/tensor/properties.h"

#include <algorithm>
#include <map>

namespace kdbg::analysis {
namespace {

class Gatherer {
public:
    Gatherer(const session::Session& session, const session::Selector& selector)
        : m_session(session), m_selector(selector), m_scope(session, selector), m_trialsOnly(session.kernels.size()) {
        std::vector<bool> chosen(session.kernels.size());
        for (const timeline::Launch& launch : session.launches.all()) {
            if (const std::optional<KernelId> kernel = session.launches.setupOf(launch).kernel) {
                const std::size_t index = indexOf(*kernel);
                chosen[index] = chosen[index] || !launch.has(timeline::AutotuneTrial);
                m_trialsOnly[index] = !chosen[index];
            }
        }
    }

    std::vector<Finding> gather(const Progress& progress) {
        addLostRecords();
        addLostPrints();
        addStored();
        const std::vector<DocumentId> documents = scheduleDocuments(m_session, m_selector);
        for (std::size_t done = 0; const DocumentId document : documents) {
            progress.report("Checking loops", static_cast<double>(done++) / static_cast<double>(documents.size()));
            addSchedules(document);
        }
        for (std::uint32_t id = 0; id < m_session.kernels.size(); ++id) {
            progress.report("Looking for spills", id / static_cast<double>(m_session.kernels.size()));
            addSpills(KernelId{id});
        }
        requireFunction();
        return arrangeFindings(m_session, std::move(m_findings));
    }

private:
    Finding& add(FindingKind kind, std::string message, std::string remedy = {}) {
        return m_findings.emplace_back(makeFinding(kind, std::move(message), std::move(remedy)));
    }

    bool coversFunction(std::string_view name) const {
        return !m_selector.function || matchesGlob(*m_selector.function, name);
    }

    /// A launched function is a kernel.
    bool covers(std::optional<KernelId> kernel) const {
        return m_scope.covers(kernel) && coversFunction(kernel ? m_session[*kernel].name : std::string_view());
    }

    void requireFunction() {
        if (!m_selector.function) {
            return;
        }
        std::ranges::transform(m_session.kernels, std::back_inserter(m_functions), &session::Kernel::name);
        if (std::ranges::none_of(m_functions, [&](const std::string& name) { return coversFunction(name); })) {
            throw Error(describeNoMatch("function", *m_selector.function, std::move(m_functions)));
        }
    }

    bool wasChosen(std::optional<KernelId> kernel) const { return !kernel || !m_trialsOnly[indexOf(*kernel)]; }

    void addLostRecords() {
        if (m_session.lost == 0) {
            return;
        }
        Finding& finding = add(FindingKind::LostRecords, describeLostRecords(m_session));
        const auto launches = m_session.launches.all();
        if (!m_session.losses.empty() && !launches.empty()) {
            const std::int64_t when = m_session.losses.front().time.begin;
            const auto nearest = std::ranges::min_element(
                launches, {}, [&](const timeline::Launch& launch) { return std::abs(launch.start - when); });
            finding.launch = static_cast<LaunchId>(nearest - launches.begin());
        }
    }

    void addLostPrints() {
        struct Loss {
            TensorId first{};
            std::uint64_t cells = 0;
            bool isLowerBound = false;
        };
        std::map<std::pair<std::optional<KernelId>, std::string_view>, Loss> losses;
        for (std::uint32_t id = 0; const tensor::Tensor& tensor : m_session.tensors) {
            if (tensor.missing > 0 && tensor.origin.source == tensor::Source::Print && m_scope.covers(tensor.origin) &&
                covers(tensor.origin.kernel)) {
                Loss& loss = losses.try_emplace({tensor.origin.kernel, tensor.name}, TensorId{id}).first->second;
                loss.cells += tensor.missing;
                loss.isLowerBound = loss.isLowerBound || hasFlag(tensor, tensor::kMissingIsLowerBound);
            }
            ++id;
        }
        for (const auto& [label, loss] : losses) {
            Finding& finding = add(FindingKind::LostPrints,
                                   fmt::format("{}{} of '{}' never arrived.", loss.isLowerBound ? "At least " : "",
                                               formatCount(loss.cells, "printed value"), label.second),
                                   "Print less, or record the value with kdbg capture --watch.");
            finding.kernel = label.first;
            finding.tensor = loss.first;
        }
    }

    void addStored() {
        std::ranges::copy_if(m_session.findings, std::back_inserter(m_findings),
                             [&](const Finding& finding) { return !finding.kernel || covers(finding.kernel); });
    }

    void addSpills(KernelId kernel) {
        // Nothing can be done about the stack frame of a library's kernel.
        if (!covers(kernel) || !wasChosen(kernel) || m_session.documentsOf(kernel).empty()) {
            return;
        }
        const KernelResources resources = resourcesOf(m_session, kernel);
        if (resources.spillBytesPerThread > 0) {
            add(FindingKind::Spills,
                fmt::format("Each thread keeps {} in local memory, where spilled registers go{}.",
                            formatBytes(*resources.spillBytesPerThread),
                            resources.registersPerThread
                                ? fmt::format(", beside its {} registers", *resources.registersPerThread)
                                : ""),
                "Use smaller blocks or more warps.")
                .kernel = kernel;
        }
    }

    void addSchedules(DocumentId document) {
        try {
            const DocumentSchedules schedules = analyseSchedules(m_session, document);
            for (const ir::OpId op : m_selector.function ? schedules.module->allOps() : std::vector<ir::OpId>()) {
                if (schedules.module->isFunction(op)) {
                    m_functions.emplace_back(schedules.module->symbol(op));
                }
            }
            for (const schedule::Loop& loop : schedules.loops) {
                if (!loop.sameAs && coversFunction(loop.function)) {
                    addLoop(schedules, loop);
                }
            }
        } catch (const Error& error) {
            add(FindingKind::UnknownSchedule, error.what()).document = document;
        }
    }

    void addLoop(const DocumentSchedules& schedules, const schedule::Loop& loop) {
        const std::optional<KernelId> kernel = m_session[schedules.document].kernel;
        const auto place = [&](Finding& finding, ir::OpId op, std::uint32_t line) {
            finding.kernel = kernel;
            finding.document = schedules.document;
            finding.line = line;
            finding.op = op == ir::OpId::None ? std::nullopt : std::optional(schedules.module->refOf(op));
        };
        for (const schedule::Hazard& hazard : loop.hazards) {
            if (!hazard.inherited) {
                Finding& finding = add(FindingKind::Hazard, hazard.message, hazard.fix);
                finding.iteration = hazard.iteration;
                place(finding, hazard.op, hazard.line);
            }
        }
        if (!wasChosen(kernel)) {
            return;
        }
        if (loop.verdict == schedule::Verdict::Unknown && loop.form != schedule::Form::Planned) {
            place(add(FindingKind::UnknownSchedule, "This loop is not known to be safe: " + loop.reason), loop.op,
                  loop.line);
        }
        for (const schedule::Advice& advice : loop.advice) {
            place(add(FindingKind::ScheduleAdvice, advice.message), advice.op, advice.line);
        }
        // Without a dot, a loop has nothing to hide its loads behind.
        if (std::ranges::find(loop.body, schedule::EventKind::Dot, &schedule::BodyOp::kind) == loop.body.end()) {
            return;
        }
        for (const schedule::Load& load : loop.loads) {
            if (load.obstacle && load.obstacle != schedule::Obstacle::NotYetPipelined) {
                const std::string message = "this load is not pipelined: " + load.reason;
                place(add(FindingKind::UnpipelinedLoad, message, load.remedy), load.op, load.line);
            }
        }
    }

    const session::Session& m_session;
    const session::Selector& m_selector;
    session::Scope m_scope;
    std::vector<bool> m_trialsOnly;
    /// Those that `--function` could name.
    std::vector<std::string> m_functions;
    std::vector<Finding> m_findings;
};

} // namespace

std::vector<Finding> gatherFindings(const session::Session& session, const session::Selector& selector,
                                    const Progress& progress) {
    return Gatherer(session, selector).gather(progress);
}

std::string describeLostRecords(const session::Session& session) {
    return fmt::format("{} could not be kept, so counts and totals are too low.", formatCount(session.lost, "record"));
}

} // namespace kdbg::analysis
