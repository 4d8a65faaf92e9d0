#include "core/replay/cpu/on_cpu.h"

#include "core/analysis/stores/cell_stores.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/instrument/readings.h"
#include "core/replay/arguments.h"
#include "core/replay/cpu/kernel_stages.h"
#include "core/replay/cpu/verdict.h"
#include "core/replay/cpu/watch_plan.h"
#include "core/replay/cpu/watcher.h"
#include "core/tensor/properties.h"
#include "core/tensor/shape.h"

#include <fmt/ranges.h>

#include <chrono>
#include <numeric>

namespace kdbg::replay {
namespace {

class CpuReplayer {
public:
    CpuReplayer(const Job& job, const CpuRequest& request, const Options& options, const session::Session* session,
                const Progress& progress)
        : m_job(job), m_request(request), m_options(options), m_session(session), m_progress(progress),
          m_programs(request.programs.empty() && !request.watches.empty() ? std::vector{Dim3{}} : request.programs) {
        requireArguments(job);
        std::ranges::sort(m_programs);
        m_programs.erase(std::ranges::unique(m_programs).begin(), m_programs.end());
        for (const Dim3& program : m_programs) {
            if (!std::ranges::equal(program, *job.grid, std::less())) {
                fail("program {} lies outside the grid of {}", fmt::join(program, ","), fmt::join(*job.grid, "x"));
            }
        }
        for (const Argument& argument : job.arguments) {
            m_reference = argument.after ? "the recording" : m_reference;
        }
        m_done.result = {.kernel = job.kernel, .device = "CPU", .warnings = job.warnings};
        m_done.programsInGrid =
            std::accumulate(job.grid->begin(), job.grid->end(), std::uint64_t{1}, std::multiplies());
    }

    CpuReplay replay() && {
        for (std::size_t number = 0; number < m_job.variants.size(); ++number) {
            KernelStages stages(m_job, number);
            m_done.result.variants.push_back(
                {.name = m_job.variants[number].name, .verdict = m_job.variants[number].verdict});
            m_done.runs.emplace_back();
            if (number == 0 && !m_request.watches.empty()) {
                watch(stages);
            } else {
                using enum ir::Stage;
                const bool isChosen = m_request.stage && number == 0;
                const ir::Stage stage =
                    isChosen ? stages.firstOf({*m_request.stage}) : stages.firstOf({Ttir, Ttgir, Frontend});
                interpret(*stages.find(stage), stage, stages.launchOf(stage), nullptr, true);
            }
        }
        for (tensor::Tensor& tensor : m_done.tensors) {
            tensor.origin.kernel = m_job.recordedKernel;
            tensor.origin.launch = m_job.recordedLaunch;
            tensor::setFlag(tensor, instrument::kComputed);
            tensor.notes.insert(tensor.notes.begin(),
                                m_done.result.variants[0].matches == false
                                    ? "Computed on the CPU, in a run whose outputs differ from the GPU's."
                                    : "Computed on the CPU, not recorded on a GPU.");
        }
        return std::move(m_done);
    }

private:
    /// One run for each stage that holds a watched value. The first is the one that is judged.
    void watch(KernelStages& stages) {
        std::vector<std::string>& warnings = m_done.result.warnings;
        for (bool isFirst = true; const auto& [stage, choices] : planWatches(m_job, stages, m_request, warnings)) {
            const interpreter::Launch launch = stages.launchOf(stage);
            Watcher watcher(*stages.find(stage), launch, m_programs);
            for (const instrument::Choice& choice : choices) {
                watcher.add(choice);
            }
            interpret(*stages.find(stage), stage, launch, &watcher, std::exchange(isFirst, false));
        }
    }

    void interpret(const ir::Module& module, ir::Stage stage, const interpreter::Launch& launch, Watcher* watcher,
                   bool isJudged) {
        const auto start = std::chrono::steady_clock::now();
        const interpreter::Kernel kernel(module, triton::kernelFunction(module),
                                         watcher ? watcher->demand() : interpreter::Demand{.effects = true});
        const interpreter::RunOptions options{kernel.hasAtomics() ? std::vector<Dim3>() : m_programs, watcher,
                                              m_options.timeLimitSeconds};
        auto owned = std::make_unique<interpreter::Memory>(launch.regions, !m_programs.empty());
        interpreter::Memory& memory = *owned;
        const interpreter::Outcome outcome = run(kernel, launch, memory, options, m_progress);
        if (watcher) {
            std::ranges::move(std::move(*watcher).finish(kernel, m_done.result.warnings),
                              std::back_inserter(m_done.tensors));
        }
        VariantResult& variant = m_done.result.variants.back();
        if (!outcome.stopped.empty()) {
            variant.error = fmt::format("the run was stopped: {}{}", outcome.stopped,
                                        outcome.isOutOfBudget ? "; raise --timeout, or choose --programs" : "");
        }
        if (!isJudged) {
            return;
        }
        CpuRun& run = m_done.runs.back() = {
            stage, outcome.programs, std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count(),
            !m_reference.empty()};
        if (variant.error.empty()) {
            compareOutputs(launch, memory, !options.programs.empty(), run, variant);
            judgeOnCpu(kernel, outcome, m_reference, run, variant);
            const bool isReference = m_reference.empty() && m_job.variants.size() > 1 && m_done.runs.size() == 1;
            if (m_request.keepsOutputs && m_done.runs.size() == 1) {
                keepOutputs(launch, memory);
            }
            if (isReference) {
                m_reference = printable(m_job.variants[0].name);
                m_referenceMemory = std::move(owned);
            }
        }
    }

    void compareOutputs(const interpreter::Launch& launch, const interpreter::Memory& memory, bool isPartial,
                        CpuRun& run, VariantResult& variant) const {
        for (std::size_t position = 0; position < m_job.arguments.size(); ++position) {
            const std::optional<tensor::Tensor>& before = m_job.arguments[position].before;
            // A reference that is in memory needs a tensor only for its layout.
            const std::optional<tensor::Tensor>& after = m_referenceMemory ? before : m_job.arguments[position].after;
            const auto address = static_cast<std::uint64_t>(launch.parameters.at(position).number.value);
            const bool isWritten = before && memory.isTouched(address);
            variant.wrote = variant.wrote || isWritten;
            if (!isWritten && !isChangedInReference(m_job.arguments[position], address, isPartial)) {
                continue;
            }
            const interpreter::AgreementOptions options{
                {m_options.relativeTolerance.value_or(0), m_options.absoluteTolerance.value_or(0)},
                m_referenceMemory.get(),
                isPartial};
            if (!after && !memory.hasMarks(address)) {
                run.outputs.push_back(
                    {m_job.arguments[position].parameter.name, {{.cells = tensor::cellCount(before->shape)}}});
                continue;
            }
            // With no reference, this only counts the unknown cells.
            const tensor::Tensor reference = after ? *after : tensorAt(memory, address, *before);
            run.outputs.push_back({m_job.arguments[position].parameter.name,
                                   compareMemory(memory, address, reference, options, m_progress)});
            nameStore(m_job.arguments[position], run);
        }
    }

    /// Where only some programs ran, the others may have made a recording's changes.
    bool isChangedInReference(const Argument& argument, std::uint64_t address, bool isPartial) const {
        if (m_referenceMemory) {
            return argument.before && m_referenceMemory->isTouched(address);
        }
        return !isPartial && argument.before && argument.after &&
               argument.before->data->hash() != argument.after->data->hash();
    }

    /// Only for the first output that differs, since each search runs the grid again.
    void nameStore(const Argument& argument, CpuRun& run) const {
        const auto differs = [](const CpuRun::Output& it) { return it.agreement.comparison.first.has_value(); };
        CpuRun::Output& output = run.outputs.back();
        if (m_session && argument.after && m_done.runs.size() == 1 && differs(output) &&
            std::ranges::count_if(run.outputs, differs) == 1) {
            output.storedBy = describe(analysis::findStores(*m_session, *argument.after,
                                                            output.agreement.comparison.first->index, m_progress));
        }
    }

    void keepOutputs(const interpreter::Launch& launch, const interpreter::Memory& memory) {
        for (std::size_t position = 0; position < m_job.arguments.size(); ++position) {
            const Argument& argument = m_job.arguments[position];
            const auto address = static_cast<std::uint64_t>(launch.parameters.at(position).number.value);
            if (argument.before && memory.isTouched(address)) {
                tensor::Tensor& output = m_done.tensors.emplace_back(tensorAt(memory, address, *argument.before));
                output.name = argument.parameter.name + (m_job.recordedLaunch ? ".cpu" : "");
                output.origin.source = tensor::Source::Saved;
            }
        }
    }

    const Job& m_job;
    const CpuRequest& m_request;
    const Options& m_options;
    const session::Session* m_session;
    const Progress& m_progress;
    std::vector<Dim3> m_programs;
    /// What the outputs are compared with, in words.
    std::string m_reference;
    /// Null unless the first variant is the reference.
    std::unique_ptr<interpreter::Memory> m_referenceMemory;
    CpuReplay m_done;
};

} // namespace

std::uint64_t CpuRun::unknownCells() const {
    return std::transform_reduce(outputs.begin(), outputs.end(), std::uint64_t{0}, std::plus(),
                                 [](const Output& output) { return output.agreement.comparison.unknown; });
}

bool hasNvidiaDevice() {
    // The second is what Windows gives to Linux.
    std::error_code ignored;
    return std::filesystem::exists("/dev/nvidiactl", ignored) || std::filesystem::exists("/dev/dxg", ignored);
}

CpuReplay runOnCpu(const Job& job, const CpuRequest& request, const Options& options, const session::Session* session,
                   const Progress& progress) {
    return CpuReplayer(job, request, options, session, progress).replay();
}

} // namespace kdbg::replay
