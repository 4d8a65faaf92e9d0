#include "core/analysis/findings.h"

#include "core/analysis/code/kernel_resources.h"
#include "core/analysis/code/schedules.h"
#include "core/analysis/finding_list.h"
#include "core/analysis/values/recorded_nans.h"
#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/names.h"
#include "core/base/parallel.h"
#include "core/base/units.h"
#include "core/tensor/properties.h"

#include <algorithm>
#include <map>
#include <set>
#include <variant>

namespace kdbg::analysis {
namespace {

/// Variants that only an autotuner launched, and those that the program compiled but never launched.
std::vector<bool> unusedVariantsOf(const session::Session& session) {
    std::vector<bool> ran(session.kernels.size());
    std::vector<bool> wasChosen(session.kernels.size());
    for (const timeline::Launch& launch : session.launches.all()) {
        if (const std::optional<KernelId> kernel = session.launches.setupOf(launch).kernel) {
            ran[indexOf(*kernel)] = true;
            wasChosen[indexOf(*kernel)] = wasChosen[indexOf(*kernel)] || !launch.has(timeline::AutotuneTrial);
        }
    }
    std::set<std::string_view> launchedNames;
    for (std::size_t id = 0; id < ran.size(); ++id) {
        if (ran[id]) {
            launchedNames.insert(session.kernels[id].name);
        }
    }
    std::vector<bool> isUnused;
    for (std::size_t id = 0; const session::Kernel& kernel : session.kernels) {
        // Loose files have no launches either, but the user opened them on purpose. Only capture records a `config`.
        const bool wasPassedOver = !launchedNames.empty() && kernel.binary &&
                                   (kernel.properties.contains("config") || launchedNames.contains(kernel.name));
        isUnused.push_back(!wasChosen[id] && (ran[id] || wasPassedOver));
        ++id;
    }
    return isUnused;
}

/// Such as "Spills: checked 3 kernels, but not 1 whose binary or PTX is missing."
std::string summarise(std::string_view title, const std::string& checked, std::uint64_t unchecked,
                      std::string_view why) {
    return fmt::format("{}: checked {}{}.", title, checked,
                       unchecked == 0 ? "" : fmt::format(", but not {} {}", formatCount(unchecked), why));
}

/// Computes on all cores, a few items at a time so that few modules are in memory, and uses the results in order.
template <typename Item, typename Compute, typename Use>
void computeInBatches(const std::vector<Item>& items, std::string_view task, const Progress& progress, Compute compute,
                      Use use) {
    const std::size_t batchSize = 4 * workerCount();
    for (std::size_t first = 0; first < items.size(); first += batchSize) {
        progress.report(task, static_cast<double>(first) / static_cast<double>(items.size()));
        std::vector<std::invoke_result_t<Compute, Item>> results(std::min(batchSize, items.size() - first));
        parallelFor(results.size(), [&](std::size_t at) { results[at] = compute(items[first + at]); });
        for (std::size_t at = 0; at < results.size(); ++at) {
            use(items[first + at], results[at]);
        }
    }
}

/// The schedules, or why there are none.
using SchedulesOrError = std::variant<DocumentSchedules, std::string>;

class Gatherer {
public:
    Gatherer(const session::Session& session, const session::Selector& selector)
        : m_session(session), m_selector(selector), m_scope(session, selector), m_isUnused(unusedVariantsOf(session)) {}

    FindingsReport gather(const Progress& progress) {
        addLostRecords();
        addLostPrints();
        addStored();
        addHazards(progress);
        addNanCheck();
        addRecordedNans(progress);
        addSpills(progress);
        requireFunction();
        return {arrangeFindings(m_session, std::move(m_findings)), std::move(m_coverage)};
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

    bool wasChosen(std::optional<KernelId> kernel) const { return !kernel || !m_isUnused[indexOf(*kernel)]; }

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

    void addNanCheck() {
        std::uint64_t checked = 0;
        std::uint64_t unchecked = 0;
        for (std::uint32_t id = 0; const timeline::Launch& launch : m_session.launches.all()) {
            const std::optional<KernelId> kernel = m_session.launches.setupOf(launch).kernel;
            if (kernel && m_scope.launch().value_or(LaunchId{id}) == LaunchId{id} && covers(kernel)) {
                ++(launch.has(timeline::NanChecked) ? checked : unchecked);
            }
            ++id;
        }
        const bool wasAsked = m_session.properties.contains("nan_check");
        m_coverage.push_back(
            {"nan_launches", checked, unchecked,
             wasAsked ? summarise("NaNs written by launches", formatCount(checked, "launch", "launches"), unchecked,
                                  "that --check-nan could not check, or that came after the first NaN")
                      : "NaNs written by launches: not checked. Record the program with kdbg capture --check-nan."});
        if (wasAsked && checked == 0 && std::ranges::count(m_findings, FindingKind::FirstNan, &Finding::kind) == 0) {
            add(FindingKind::NothingChecked,
                fmt::format("--check-nan checked none of the {}, so it is not known whether any wrote NaNs.",
                            formatCount(unchecked, "launch", "launches")),
                "It checks Triton's and PyTorch's launches on CUDA, outside CUDA graphs.");
        }
    }

    void addRecordedNans(const Progress& progress) {
        std::vector<TensorId> tensors;
        for (std::uint32_t id = 0; id < m_session.tensors.size(); ++id) {
            if (const tensor::Origin& origin = m_session.tensors[id].origin;
                m_scope.covers(origin) && covers(origin.kernel)) {
                tensors.push_back(TensorId{id});
            }
        }
        RecordedNans nans = findRecordedNans(m_session, tensors, progress);
        std::ranges::move(nans.findings, std::back_inserter(m_findings));
        m_coverage.push_back({"nan_values", nans.searched, nans.untyped,
                              summarise("NaNs in recorded values", formatCount(nans.searched, "tensor"), nans.untyped,
                                        "whose type or shape is unknown")});
    }

    void addSpills(const Progress& progress) {
        std::uint64_t checked = 0;
        std::uint64_t unchecked = 0;
        std::map<std::string_view, std::vector<std::pair<KernelId, KernelResources>>> spillers;
        std::vector<KernelId> kernels;
        for (std::uint32_t id = 0; id < m_session.kernels.size(); ++id) {
            if (covers(KernelId{id}) && wasChosen(KernelId{id})) {
                kernels.push_back(KernelId{id});
            }
        }
        const auto read = [&](KernelId kernel) {
            // Nothing can be done about the stack frame of a library's kernel.
            return m_session.documentsOf(kernel).empty() ? KernelResources() : resourcesOf(m_session, kernel);
        };
        const auto count = [&](KernelId kernel, const KernelResources& resources) {
            ++(resources.spillBytesPerThread ? checked : unchecked);
            if (resources.spillBytesPerThread > 0) {
                spillers[m_session[kernel].name].emplace_back(kernel, resources);
            }
        };
        computeInBatches(kernels, "Looking for spills", progress, read, count);
        for (const auto& [name, variants] : spillers) {
            const auto& [kernel, resources] = *std::ranges::max_element(
                variants, {}, [](const auto& variant) { return variant.second.spillBytesPerThread; });
            addSpill(kernel, resources).count = variants.size();
        }
        m_coverage.push_back(
            {"spills", checked, unchecked,
             summarise("Spills", formatCount(checked, "kernel"), unchecked, "whose binary or PTX is not here")});
    }

    Finding& addSpill(KernelId kernel, const KernelResources& resources) {
        const std::uint64_t spills = *resources.spillBytesPerThread;
        const std::uint64_t frame = std::max(spills, resources.localBytesPerThread.value_or(0));
        Finding& finding =
            add(FindingKind::Spills,
                fmt::format("Each thread spills {} of registers to {}local memory{}.", formatBytes(spills),
                            frame > spills ? fmt::format("its {} of ", formatBytes(frame)) : "",
                            resources.registersPerThread
                                ? fmt::format(", and keeps {} registers", *resources.registersPerThread)
                                : ""),
                "Use smaller blocks or more warps.");
        finding.kernel = kernel;
        finding.evidence = {{"spill_bytes", std::to_string(spills)}, {"local_bytes", std::to_string(frame)}};
        return finding;
    }

    void addHazards(const Progress& progress) {
        const auto analyse = [&](DocumentId document) -> SchedulesOrError {
            try {
                return analyseSchedules(m_session, document);
            } catch (const Error& error) {
                return std::string(error.what());
            }
        };
        computeInBatches(scheduleDocuments(m_session, m_selector), "Checking loops", progress, analyse,
                         [&](DocumentId document, const SchedulesOrError& result) { addSchedules(document, result); });
        m_coverage.push_back({"hazards", m_checkedLoops, m_unknownLoops,
                              summarise("Hazards in pipelines", formatCount(m_checkedLoops, "schedule"), m_unknownLoops,
                                        "that kdbg could not follow")});
    }

    void addSchedules(DocumentId document, const SchedulesOrError& result) {
        if (const auto* error = std::get_if<std::string>(&result)) {
            ++m_unknownLoops;
            add(FindingKind::UnknownSchedule, *error).document = document;
            return;
        }
        const auto& schedules = std::get<DocumentSchedules>(result);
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
    }

    void addLoop(const DocumentSchedules& schedules, const schedule::Loop& loop) {
        const std::optional<KernelId> kernel = m_session[schedules.document].kernel;
        const auto place = [&](Finding& finding, ir::OpId op, std::uint32_t line) {
            finding.kernel = kernel;
            finding.document = schedules.document;
            finding.line = line;
            finding.op = op == ir::OpId::None ? std::nullopt : std::optional(schedules.module->refOf(op));
        };
        ++(loop.verdict == schedule::Verdict::Unknown ? m_unknownLoops : m_checkedLoops);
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
    std::vector<bool> m_isUnused;
    /// Those that `--function` could name.
    std::vector<std::string> m_functions;
    std::vector<Finding> m_findings;
    std::vector<Coverage> m_coverage;
    std::uint64_t m_checkedLoops = 0;
    std::uint64_t m_unknownLoops = 0;
};

} // namespace

bool FindingsReport::failsCheck() const {
    return std::ranges::any_of(findings, [](const Finding& finding) {
        return finding.severity == Severity::Error || finding.kind == FindingKind::NothingChecked;
    });
}

FindingsReport gatherFindings(const session::Session& session, const session::Selector& selector,
                              const Progress& progress) {
    return Gatherer(session, selector).gather(progress);
}

std::string describeLostRecords(const session::Session& session) {
    return fmt::format("{} could not be kept, so counts and totals are too low.", formatCount(session.lost, "record"));
}

} // namespace kdbg::analysis
