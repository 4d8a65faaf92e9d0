#include "tests/fuzz/exercise.h"

#include "core/analysis/code/ir_index.h"
#include "core/analysis/code/kernel_resources.h"
#include "core/analysis/code/stalls.h"
#include "core/analysis/findings.h"
#include "core/analysis/launches/launch_names.h"
#include "core/analysis/launches/launch_summary.h"
#include "core/analysis/values/tensor_choice.h"
#include "core/base/error.h"
#include "core/export/chrome_trace.h"
#include "core/import/print_table.h"
#include "core/instrument/measured.h"
#include "core/instrument/window.h"
#include "core/ir/diff.h"
#include "core/ir/iree/reductions.h"
#include "core/ir/iree/tracing.h"
#include "core/ir/navigation.h"
#include "core/ir/pass_log.h"
#include "core/ir/types.h"
#include "core/tensor/cells.h"
#include "core/tensor/compare.h"
#include "core/tensor/statistics.h"
#include "core/timeline/idle.h"
#include "core/timeline/timeline_index.h"

#include <functional>

namespace kdbg::fuzz {
namespace {

constexpr std::uint64_t kSamples = 24;
constexpr std::uint64_t kMostCellsRead = 1 << 14;
constexpr std::uint64_t kMostRowsWritten = 1 << 10;
constexpr std::uint64_t kLargestDocumentRead = 32 << 10;

/// Evenly spread, and always with the last. One sample's refusal does not keep the others from being tried.
void sample(std::uint64_t count, const std::function<void(std::uint32_t)>& use, std::uint64_t samples = kSamples) {
    for (std::uint64_t step = 0, steps = std::min(count, samples); step < steps; ++step) {
        try {
            use(static_cast<std::uint32_t>(count - 1 - step * (count / steps)));
        } catch (const Error&) {
            continue;
        }
    }
}

void exerciseOps(const ir::Module& module) {
    for (const ir::OpId op : module.allOps()) {
        module.keywords(op);
        module.symbol(op);
        ir::constantText(module, op);
        for (const ir::ValueId result : module.results(op)) {
            if (const std::optional<ir::Type> type = ir::typeOf(module, result)) {
                type->byteSize();
            }
            ir::constantInteger(module, result);
        }
    }
}

void exerciseIree(const ir::Module& module) {
    for (const ir::iree::Executable& executable : ir::iree::executablesOf(module)) {
        ir::iree::excerptOf(module, executable.op);
    }
    for (const ir::iree::Reduction& reduction : ir::iree::reductionsOf(module)) {
        describe(reduction);
    }
    ir::iree::withTraces(module, [](const ir::iree::DispatchCall&) { return true; }, true);
}

void exerciseTensor(const tensor::Tensor& tensor) {
    if (const std::optional<instrument::MeasuredLoop> measured = instrument::measuredLoop(tensor)) {
        measured->summary();
    }
    if (const std::optional<instrument::Window> window = instrument::windowOf(tensor)) {
        instrument::cellsOutside(*window, tensor.shape);
    }
    const tensor::Cells cells(tensor);
    if (cells.count() > 0) {
        cells.text(0);
        cells.text(cells.count() - 1);
    }
    if (cells.count() <= kMostCellsRead) {
        const tensor::Statistics statistics = tensor::statisticsOf(tensor);
        tensor::histogramOf(tensor, statistics.minimum.value_or(0), statistics.maximum.value_or(0), 16);
        tensor::compare(tensor, tensor);
    }
}

void exerciseLaunches(const session::Session& session) {
    analysis::describeRun(session);
    analysis::variantLabels(session);
    const session::Scope everything(session, {});
    for (const analysis::LaunchGroup& group : analysis::summariseLaunches(session, everything)) {
        analysis::caveatsOf(group);
    }
    analysis::mostTellingLaunch(session, everything);
    const timeline::LaunchIndex index(session.launches.all());
    for (const timeline::LaunchLane& lane : index.lanes()) {
        const timeline::TimeRange extent = index.extent().value();
        lane.blocks(extent, (extent.end - extent.begin) / 100 + 1);
    }
    sample(session.launches.size(), [&](std::uint32_t launch) {
        analysis::describeLaunch(session, LaunchId{launch});
        index.burstAround(LaunchId{launch});
    });
    for (const timeline::DeviceLanes& device : timeline::lanesByDevice(session.launches, index)) {
        timeline::usageOf(index, device, std::nullopt, 3);
    }
    if (session.launches.size() + session.ranges.size() <= kMostRowsWritten) {
        exporter::writeChromeTrace(session, everything, "/dev/null");
    }
}

/// Follows ops from each of a kernel's stages to the next.
void exerciseDocuments(const session::Session& session) {
    const analysis::IrIndex index(session::SessionPtr(session::SessionPtr(), &session));
    const auto follow = [&](std::uint32_t number) {
        const DocumentId from{number};
        const DocumentId to{number > 0 ? number - 1 : 0};
        if (std::max(session[from].content->size(), session[to].content->size()) > kLargestDocumentRead) {
            return;
        }
        sample(
            index.listing(from)->itemCount(),
            [&](std::uint32_t item) {
                index.fullStack(from, ir::ItemId{item});
                index.counterparts(from, ir::ItemId{item}, to);
            },
            4);
    };
    sample(session.documents.size(), follow, 6);
}

void exerciseOutputs(const session::Session& session) {
    if (std::ranges::all_of(session.outputs,
                            [](const auto& one) { return one.text->size() <= kLargestDocumentRead; })) {
        const importer::PrintTable table(session);
        sample(table.size(), [&](std::uint32_t row) { table.row(row); });
    }
}

} // namespace

void exercise(const ir::ListingPtr& listing) {
    listing->files();
    sample(listing->itemCount(), [&](std::uint32_t item) {
        listing->frames(ir::ItemId{item});
        listing->names(ir::ItemId{item});
        listing->functionOf(ir::ItemId{item});
    });
    sample(listing->lineCount(), [&](std::uint32_t line) {
        listing->itemAtLine(line + 1);
        ir::locationRanges(*listing, line + 1);
    });
    sample(listing->text().size(), [&](std::uint32_t offset) {
        ir::referencesAt(*listing, offset);
        ir::describeAt(*listing, offset);
    });
    if (listing->module()) {
        exerciseOps(*listing->module());
        exerciseIree(*listing->module());
    }
    if (listing->stage() == ir::Stage::PassLog) {
        const ir::PassLog log(listing);
        sample(log.passes().size(), [&](std::uint32_t pass) { log.diff(pass); }, 3);
        sample(listing->itemCount(), [&](std::uint32_t item) { log.history(ir::ItemId{item}); }, 3);
    } else {
        const ir::Listing half(listing->bytes().slice(0, listing->bytes().size() / 2), listing->stage());
        ir::diff(*listing, half);
    }
}

void exercise(const session::Session& session) {
    exerciseLaunches(session);
    analysis::gatherFindings(session);
    sample(
        session.kernels.size(),
        [&](std::uint32_t kernel) { analysis::describe(analysis::resourcesOf(session, KernelId{kernel})); }, 4);
    exerciseDocuments(session);
    exerciseOutputs(session);
    sample(session.documents.size(), [&](std::uint32_t document) { session.documents[document].content->read(0, 64); });
    const analysis::LaunchNumbers numbers(session);
    sample(session.tensors.size(), [&](std::uint32_t tensor) {
        analysis::describeTensor(session, numbers, session.tensors[tensor]);
        exerciseTensor(session.tensors[tensor]);
    });
    for (const session::StallProfile& profile : session.stalls) {
        analysis::describeReasons(analysis::stallReasons(profile));
    }
}

} // namespace kdbg::fuzz
