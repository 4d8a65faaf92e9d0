#include "core/analysis/findings.h"

#include "core/analysis/code/kernel_resources.h"
#include "core/analysis/code/schedules.h"
#include "core/analysis/launches/launch_names.h"
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/properties.h"
#include "core/base/units.h"
#include "core/ir/origins.h"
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
        addFirstNan();
        addLostRecords();
        addLostPrints();
        addWarnings();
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
        labelVariants();
        std::ranges::stable_sort(m_findings, {}, &Finding::severity);
        return std::move(m_findings);
    }

private:
    Finding& add(Severity severity, std::string kind, std::string message, std::string remedy = {}) {
        return m_findings.emplace_back(severity, std::move(kind), std::move(message), std::move(remedy));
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

    /// Variants share their kernel's name, and usually their files' names too.
    void labelVariants() {
        const std::vector<std::string> labels = variantLabels(m_session);
        for (Finding& finding : m_findings) {
            finding.variant = finding.kernel ? labels[indexOf(*finding.kernel)] : "";
        }
    }

    bool wasChosen(std::optional<KernelId> kernel) const { return !kernel || !m_trialsOnly[indexOf(*kernel)]; }

    std::string nanVerdict() const {
        const std::string_view verdict = propertyOf(m_session.properties, "nan_check");
        return std::string(verdict.empty() ? "This launch was the first to write NaNs." : verdict);
    }

    void addFirstNan() {
        for (std::uint32_t id = 0; const timeline::Launch& launch : m_session.launches.all()) {
            if (launch.has(timeline::MadeNan) && covers(m_session.launches.setupOf(launch).kernel)) {
                Finding& finding = add(Severity::Error, "first_nan", nanVerdict());
                finding.kernel = m_session.launches.setupOf(launch).kernel;
                finding.launch = LaunchId{id};
            }
            ++id;
        }
    }

    void addLostRecords() {
        if (m_session.lost == 0) {
            return;
        }
        Finding& finding = add(Severity::Warning, "lost_records", describeLostRecords(m_session));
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
            Finding& finding = add(Severity::Warning, "lost_prints",
                                   fmt::format("{}{} of '{}' never arrived.", loss.isLowerBound ? "At least " : "",
                                               formatCount(loss.cells, "printed value"), label.second),
                                   "Print less, or record the value with kdbg capture --watch.");
            finding.kernel = label.first;
            finding.tensor = loss.first;
        }
    }

    void addWarnings() {
        for (const std::string& warning : m_session.warnings) {
            if (std::ranges::find(m_findings, warning, &Finding::message) == m_findings.end()) {
                locateWarning(add(Severity::Warning, "session", warning));
            }
        }
    }

    /// A warning is only a sentence, but may begin with a kernel's name, or quote that of a value that failed a check.
    void locateWarning(Finding& finding) const {
        const std::string& text = finding.message;
        for (std::uint32_t id = 0; id < m_session.kernels.size() && !finding.kernel; ++id) {
            if (const std::string& name = m_session.kernels[id].name; text.starts_with(name + ": ")) {
                finding.kernel = KernelId{id};
                finding.message.erase(0, name.size() + 2);
            }
        }
        for (std::uint32_t id = 0; id < m_session.tensors.size() && !finding.tensor; ++id) {
            const tensor::Tensor& tensor = m_session.tensors[id];
            if (hasFlag(tensor, tensor::kExpected) &&
                text.find('\'' + tensor.name + "' differs") != std::string::npos) {
                finding.tensor = TensorId{id};
            }
        }
    }

    void addSpills(KernelId kernel) {
        // Nothing can be done about the stack frame of a library's kernel.
        if (!covers(kernel) || !wasChosen(kernel) || m_session.documentsOf(kernel).empty()) {
            return;
        }
        const KernelResources resources = resourcesOf(m_session, kernel);
        if (resources.spillBytesPerThread > 0) {
            add(Severity::Warning, "spills",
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
            add(Severity::Warning, "unknown_schedule", error.what()).document = document;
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
                Finding& finding = add(Severity::Error, "hazard", hazard.message, hazard.fix);
                finding.iteration = hazard.iteration;
                place(finding, hazard.op, hazard.line);
            }
        }
        if (!wasChosen(kernel)) {
            return;
        }
        if (loop.verdict == schedule::Verdict::Unknown && loop.form != schedule::Form::Planned) {
            place(add(Severity::Warning, "unknown_schedule", "This loop is not known to be safe: " + loop.reason),
                  loop.op, loop.line);
        }
        for (const schedule::Advice& advice : loop.advice) {
            place(add(Severity::Advice, "advice", advice.message), advice.op, advice.line);
        }
        // Without a dot, a loop has nothing to hide its loads behind.
        if (std::ranges::find(loop.body, schedule::EventKind::Dot, &schedule::BodyOp::kind) == loop.body.end()) {
            return;
        }
        for (const schedule::Load& load : loop.loads) {
            if (load.obstacle && load.obstacle != schedule::Obstacle::NotYetPipelined) {
                const std::string message = "this load is not pipelined: " + load.reason;
                place(add(Severity::Advice, "unpipelined_load", message, load.remedy), load.op, load.line);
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

std::string_view nameOf(Severity severity) {
    constexpr std::array kNames{"error", "warning", "advice"};
    return kNames.at(static_cast<std::size_t>(severity));
}

std::string placeOf(const session::Session& session, const Finding& finding) {
    std::string place = finding.kernel ? session[*finding.kernel].name : std::string();
    bool namesVariant = !finding.variant.empty();
    if (finding.document) {
        const auto fileOf = [](const session::Document& document) { return ir::baseName(document.name); };
        place = fileOf(session[*finding.document]);
        namesVariant = namesVariant && std::ranges::count(session.documents, place, fileOf) > 1;
    }
    return place + (finding.line ? fmt::format(":{}", *finding.line) : "") +
           (namesVariant ? fmt::format(" ({})", finding.variant) : "");
}

} // namespace kdbg::analysis
