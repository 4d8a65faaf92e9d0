#include "core/analysis/code/schedules.h"

#include "core/analysis/code/kernel_resources.h"
#include "core/analysis/launches/launch_summary.h"
#include "core/base/error.h"
#include "core/base/names.h"
#include "core/ir/listing.h"
#include "core/tensor/cells.h"
#include "core/tensor/properties.h"
#include "core/triton/ops.h"

#include <algorithm>
#include <map>

namespace kdbg::analysis {
namespace {

/// 0 for what is not MLIR.
int rankOf(ir::Stage stage) {
    constexpr std::array kStages{ir::Stage::Frontend, ir::Stage::Ttir, ir::Stage::PassLog, ir::Stage::Mlir,
                                 ir::Stage::Ttgir};
    const auto* found = std::ranges::find(kStages, stage);
    return found == kStages.end() ? 0 : static_cast<int>(found - kStages.begin()) + 1;
}

std::vector<ir::OpId> functionsOfLog(const ir::Module& module) {
    std::map<std::pair<std::string_view, bool>, ir::OpId> last;
    for (const ir::OpId op : module.allOps()) {
        const ir::OpId function =
            triton::kindOf(module, op) == triton::Op::For ? module.functionOf(op) : ir::OpId::None;
        if (function == ir::OpId::None) {
            continue;
        }
        const std::string_view text = module.text(module[function].text);
        const bool planned = text.find("loop.stage") != std::string_view::npos;
        // Once it has async copies, a plan is half expanded.
        if (!planned || text.find("async_") == std::string_view::npos) {
            last[{module.symbol(function), planned}] = function;
        }
    }
    std::vector<ir::OpId> functions;
    std::ranges::transform(last, std::back_inserter(functions), [](const auto& entry) { return entry.second; });
    std::ranges::sort(functions);
    return functions;
}

/// Documents that share a name are told apart by their kernels' options.
void labelVariants(const session::Session& session, std::span<DocumentSchedules> results) {
    const std::vector<std::string> variants = variantLabels(session);
    std::map<std::string_view, int> uses;
    for (const session::Document& document : session.documents) {
        ++uses[document.name];
    }
    for (DocumentSchedules& result : results) {
        const session::Document& source = session[result.document];
        if (source.kernel && uses[source.name] > 1 && !variants[indexOf(*source.kernel)].empty()) {
            result.label += " (" + variants[indexOf(*source.kernel)] + ")";
        }
    }
}

void addMeasurements(const session::Session& session, DocumentSchedules& schedules) {
    for (const tensor::Tensor& tensor : session.tensors) {
        const tensor::Origin& origin = tensor.origin;
        if (origin.source != tensor::Source::Probe || !origin.op ||
            (origin.kernel && origin.kernel != session[schedules.document].kernel)) {
            continue;
        }
        auto loop = std::ranges::find(schedules.loops, schedules.module->find(*origin.op), &schedule::Loop::op);
        if (loop != schedules.loops.end() && loop->sameAs) {
            loop = std::ranges::find(schedules.loops, *loop->sameAs, &schedule::Loop::line);
        }
        if (loop != schedules.loops.end()) {
            schedules.measurements.push_back({loop->op, *instrument::measuredLoop(tensor)});
        }
    }
}

/// A loop that falls short of Triton's default disappoints nobody, unless it sets a count of its own.
void dropAdviceOnDefaultStages(const ir::Module& module, schedule::Loop& loop) {
    if (loop.op != ir::OpId::None && !module.attribute(loop.op, "tt.num_stages")) {
        std::erase_if(loop.advice,
                      [](const schedule::Advice& advice) { return advice.kind == schedule::AdviceKind::FewerStages; });
    }
}

/// Adds the launch's grid, and the integers of its snapshot if it has one.
void addLaunchOptions(const session::Session& session, LaunchId launch, schedule::Options& options) {
    // Whether a program is a block or a whole cluster depends on the kernel.
    if (const timeline::Setup& setup = session.launches.setupOf(launch);
        std::ranges::max(setup.cluster.value_or(Dim3{})) <= 1) {
        options.grid = setup.grid;
    }
    for (const tensor::Tensor& tensor : session.tensors) {
        const std::string_view position = tensor::propertyOf(tensor, "position");
        if (tensor.origin.source == tensor::Source::Before && tensor.origin.launch == launch && !position.empty() &&
            tensor.shape.empty() && tensor.missing == 0 && !tensor::propertyOf(tensor, "address").starts_with("0x")) {
            options.arguments.push_back(
                {std::string(position), static_cast<std::int64_t>(tensor::Cells(tensor).code(0))});
        }
    }
}

DocumentSchedules analyseDocument(const session::Session& session, DocumentId document, schedule::Options options) {
    const session::Document& source = session[document];
    DocumentSchedules result{.document = document, .label = source.name};
    result.module = ir::listingOf(source.content, source.stage)->module();
    if (!result.module) {
        return result;
    }
    for (const ir::OpId function :
         source.stage == ir::Stage::PassLog ? functionsOfLog(*result.module) : std::vector{ir::OpId::None}) {
        options.function = function;
        std::ranges::move(schedule::analyse(*result.module, options), std::back_inserter(result.loops));
    }
    if (source.kernel && hasDefaultStages(session, *source.kernel)) {
        for (schedule::Loop& loop : result.loops) {
            dropAdviceOnDefaultStages(*result.module, loop);
        }
    }
    addMeasurements(session, result);
    return result;
}

} // namespace

std::vector<DocumentId> scheduleDocuments(const session::Session& session, const session::Selector& selector) {
    const session::Scope scope(session, selector);
    std::map<KernelId, int> best;
    for (const session::Document& document : session.documents) {
        if (document.kernel) {
            best[*document.kernel] = std::max(best[*document.kernel], rankOf(document.stage));
        }
    }
    std::vector<DocumentId> documents;
    for (std::size_t i = 0; i < session.documents.size(); ++i) {
        const session::Document& document = session.documents[i];
        const int rank = rankOf(document.stage);
        if (rank > 0 && scope.covers(document.kernel) && (!document.kernel || rank == best[*document.kernel])) {
            documents.push_back(static_cast<DocumentId>(i));
        }
    }
    return documents;
}

schedule::Options scheduleOptions(const session::Session& session, DocumentId document) {
    schedule::Options options;
    if (!session[document].kernel) {
        return options;
    }
    const KernelId kernel = *session[document].kernel;
    const Properties& properties = session[kernel].properties;
    if (const std::optional<std::uint64_t> stages = stagesAskedOf(session, kernel)) {
        options.stagesAsked = static_cast<int>(std::min<std::uint64_t>(*stages, INT32_MAX));
    }
    const auto backend = properties.find("target.backend");
    const auto architecture = properties.find("target.arch");
    if (backend != properties.end() && architecture != properties.end() && backend->second != "xpu") {
        options.target = backend->second + ":" + architecture->second;
    }
    return options;
}

DocumentSchedules analyseSchedules(const session::Session& session, DocumentId document) {
    return analyseDocument(session, document, scheduleOptions(session, document));
}

std::vector<DocumentSchedules> analyseSchedules(const session::Session& session, const session::Selector& selector,
                                                const Progress& progress,
                                                std::span<const schedule::Argument> arguments) {
    const session::Scope scope(session, selector);
    std::vector<DocumentSchedules> results;
    std::vector<std::string> functions;
    const std::vector<DocumentId> documents = scheduleDocuments(session, selector);
    for (std::size_t done = 0; const DocumentId document : documents) {
        progress.report("Checking loops", static_cast<double>(done++) / static_cast<double>(documents.size()));
        schedule::Options options = scheduleOptions(session, document);
        options.arguments.assign(arguments.begin(), arguments.end());
        if (scope.launch()) {
            addLaunchOptions(session, *scope.launch(), options);
        }
        DocumentSchedules result = analyseDocument(session, document, std::move(options));
        bool matches = !selector.function;
        for (const ir::OpId op : !matches && result.module ? result.module->allOps() : std::vector<ir::OpId>()) {
            if (result.module->isFunction(op)) {
                matches = matchesGlob(*selector.function, functions.emplace_back(result.module->symbol(op))) || matches;
            }
        }
        std::erase_if(result.loops, [&](const schedule::Loop& loop) {
            return selector.function && !matchesGlob(*selector.function, loop.function);
        });
        std::erase_if(result.measurements,
                      [&](const Measurement& measurement) { return !scope.covers(measurement.cycles.origin); });
        if (matches) {
            results.push_back(std::move(result));
        }
    }
    if (selector.function && results.empty()) {
        throw Error(describeNoMatch("function", *selector.function, std::move(functions)));
    }
    labelVariants(session, results);
    return results;
}

ComparedSchedules compareSchedules(const session::Session& session, std::span<const DocumentSchedules* const> documents,
                                   schedule::Baseline baseline) {
    const std::vector<LaunchGroup> groups = summariseLaunches(session, session::Scope(session, {}));
    ComparedSchedules compared;
    std::vector<const schedule::Loop*> loops;
    for (std::size_t index = 0; index < documents.size(); ++index) {
        const schedule::Loop* loop = schedule::mainLoop(documents[index]->loops);
        if (!loop) {
            continue;
        }
        loops.push_back(loop);
        compared.variants.push_back({index, loop});
        const session::Document& document = session[documents[index]->document];
        const auto group = std::ranges::find(groups, document.kernel, &LaunchGroup::kernel);
        if (document.kernel && group != groups.end() && group->times &&
            session.documentOf(*document.kernel, document.stage) == documents[index]->document) {
            compared.variants.back().nanoseconds = group->times->median;
        }
    }
    compared.comparison = schedule::compare(loops, baseline);
    return compared;
}

} // namespace kdbg::analysis
