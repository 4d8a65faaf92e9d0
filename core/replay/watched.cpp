#include "core/replay/watched.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/instrument/readings.h"
#include "core/replay/plan.h"
#include "core/replay/result_table.h"

namespace kdbg::replay {

InstrumentedVariant instrumentedVariant(const Job& job, instrument::Request request) {
    Variant variant = job.variants.at(0);
    if (variant.stage != ir::Stage::Ttgir) {
        fail("watches and probes edit TTGIR, and there is none of {}", printable(job.kernel));
    }
    if (const auto known = variant.metadata.find("registers"); !request.registers && known != variant.metadata.end()) {
        request.registers = parseNumber<std::uint32_t>(known->second);
    }
    const ir::Module ttgir(variant.code);
    const std::optional<ir::Module> frontend =
        job.frontend.empty() ? std::nullopt : std::optional(ir::Module(job.frontend));
    instrument::Instrumented edit =
        instrument::instrument({ttgir, frontend ? &*frontend : nullptr, &job.sources}, request);
    variant.name = request.watches.empty() ? "probed" : "watched";
    variant.code = Bytes(std::move(edit.text));
    variant.recordedBinary = {};
    variant.recordBytes = edit.layout.bytes();
    return {std::move(variant), std::move(edit.layout), std::move(edit.problems)};
}

Watched watchJob(Job job, const instrument::Request& request, const Options& options, const Progress& progress) {
    const InstrumentedVariant edit = instrumentedVariant(job, request);
    job.variants.push_back(edit.variant);
    job.warnings.insert(job.warnings.end(), edit.problems.begin(), edit.problems.end());

    Watched watched{run(job, options, progress), {}};
    Result& result = watched.result;
    const VariantResult& edited = result.variants.back();
    if (!edited.error.empty()) {
        fail("{}, {}: {}", printable(job.kernel), edited.name, printable(edited.error));
    }
    if (options.compileOnly) {
        return watched;
    }
    instrument::Readings readings = instrument::decode(edit.layout, edited.records);
    result.warnings.insert(result.warnings.end(), readings.warnings.begin(), readings.warnings.end());
    const std::optional<double> speedup = result.speedup(edited);
    const std::optional<std::uint32_t> spills = result.variants[0].spills;
    for (tensor::Tensor& tensor : readings.tensors) {
        tensor.origin.kernel = job.recordedKernel;
        tensor.origin.launch = job.recordedLaunch;
        if (speedup) {
            tensor.properties.emplace(instrument::kOverhead, fmt::format("{:.3f}", 1 / *speedup - 1));
        }
        if (spills && edited.spills > spills) {
            tensor.properties.emplace(instrument::kAddedSpills, std::to_string(*edited.spills - *spills));
        }
        if (const VariantResult& odd = edited.matches == false ? edited : result.variants[0]; odd.matches == false) {
            for (const Difference& difference : odd.differences) {
                tensor.notes.push_back(
                    fmt::format("It comes from a replay whose outputs differ from the original launch's ({}).",
                                describe(difference)));
            }
        }
    }
    watched.tensors = std::move(readings.tensors);
    return watched;
}

Watched watchLaunch(const session::Session& session, LaunchId launch, const instrument::Request& request,
                    const Options& options, const Progress& progress) {
    return watchJob(planLaunch(session, launch), request, options, progress);
}

} // namespace kdbg::replay
