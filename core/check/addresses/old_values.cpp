#include "core/check/addresses/old_values.h"

#include "core/base/units.h"
#include "core/check/run/experiment.h"
#include "core/session/call_properties.h"

#include <fmt/format.h>

namespace kdbg::check {
namespace {

/// For each load, this many of its programs are run again.
constexpr std::size_t kMostReaders = 8;

struct OldRead {
    Spot spot;
    std::uint64_t address = 0;
    /// Of all programs.
    ByteSet cells;
    /// Absent for an atomic, whose result stays in the cell.
    std::optional<Change> change;
    /// It is multiplied by zero, which hides any old value but a NaN or an infinity.
    bool needsNan = false;
};

LoadTweak::Replacement always(double value) {
    return [value](std::uint64_t, double, tensor::ElementType element) {
        return tensor::isFloat(element) || !std::isnan(value) ? value : 0;
    };
}

/// Finds a program whose stores change with the cells' values. The recorded ones say nothing, since they may be
/// anything.
bool findEffect(const Subject& subject, const std::vector<Touch>& readers, OldRead& read) {
    const ir::OpId op = read.spot.op;
    const Experiment experiment(subject, LoadTweak::demandFor(subject, op));
    std::optional<OldRead> withNan;
    for (std::size_t trial = 0; trial < std::min(readers.size(), kMostReaders); ++trial) {
        const Touch& reader = readers[trial * (readers.size() - 1) /
                                      std::max<std::size_t>(std::min(readers.size(), kMostReaders) - 1, 1)];
        const auto storesWith = [&](double value) {
            LoadTweak tweak(subject, op, read.cells, always(value));
            return experiment.storesOf(reader.event->spot.program, &tweak);
        };
        const std::optional<StoredCells> withZeros = storesWith(0);
        OldRead own{reader.event->spot, reader.range.begin, read.cells, firstChange(withZeros, storesWith(1))};
        if (own.change) {
            read = std::move(own);
            return true;
        }
        own.change = withNan ? std::nullopt : firstChange(withZeros, storesWith(NAN));
        own.needsNan = true;
        withNan = own.change ? std::optional(std::move(own)) : std::move(withNan);
    }
    read = withNan.value_or(read);
    return withNan.has_value();
}

/// Those that have an effect, one for each op.
std::vector<OldRead> oldReadsOf(const Subject& subject, const AccessLog& log, const TensorView& view,
                                const ByteSet& known) {
    // The first touch of each program.
    std::map<ir::OpId, std::pair<ByteSet, std::vector<Touch>>> byOp;
    for (const Touch& touch : log.readsOfOldValues(view)) {
        known.forEachGap(touch.event->access->mayUse(view.argument().position) ? touch.range : ByteRange(),
                         [&](const ByteRange& gap) {
                             auto& [cells, readers] = byOp[touch.event->spot.op];
                             cells.add(gap);
                             if (readers.empty() || readers.back().event->spot.program != touch.event->spot.program) {
                                 readers.push_back({gap, touch.event});
                             }
                         });
    }
    std::vector<OldRead> reads;
    for (auto& [op, found] : byOp) {
        OldRead read{found.second.front().event->spot, found.second.front().range.begin, std::move(found.first)};
        if (subject.accessOf(op).isAtomic || findEffect(subject, found.second, read)) {
            reads.push_back(std::move(read));
        }
    }
    return reads;
}

/// Whether the launch only updates one tensor in place, and leaves it as it was, as a second clamp does. A
/// tensor of zeros may only have decayed that far.
bool changesNothing(const Subject& subject) {
    const auto isKept = [&](const TensorView& view) {
        const tensor::Tensor* const before = subject.beforeOf(view);
        const tensor::Tensor* const after = subject.afterOf(view);
        return before && after && before->data->hash() == after->data->hash() &&
               !std::ranges::all_of(before->data->readAll().view(), std::logical_not());
    };
    const auto first =
        std::ranges::find_if(subject.views(), [&](const TensorView& view) { return subject.mayChange(view); });
    return std::ranges::all_of(subject.views(), [&](const TensorView& view) {
        return !subject.mayChange(view) || (view.span() == first->span() && isKept(view));
    });
}

std::string effectText(const Subject& subject, const OldRead& read) {
    if (!read.change) {
        return "The result is made from whatever the cell happened to hold.";
    }
    const StoredCell& stored = read.change->before;
    return fmt::format("{} {}, which {} stores.",
                       read.needsNan ? "A product with zero hides most values, but a NaN or an infinity there reaches"
                                     : "That value reaches",
                       subject.cellText(stored.address), subject.lineText(stored.spot.op, read.spot.op));
}

} // namespace

std::vector<Finding> findUninitialised(const Subject& subject, const AccessLog& log, History& history) {
    std::vector<Finding> findings;
    for (const TensorView& view : subject.views()) {
        const bool isRead = std::ranges::any_of(subject.code.accesses, [&](const triton::GlobalAccess& access) {
            return access.reads && access.mayUse(view.argument().position);
        });
        const std::optional<ByteSet> written = isRead ? history.writtenSinceAllocation(view.argument()) : std::nullopt;
        for (const OldRead& read : written ? oldReadsOf(subject, log, view, *written) : std::vector<OldRead>()) {
            const std::uint64_t elements = read.cells.bytes() / view.width();
            Finding& finding = findings.emplace_back(subject.findingAt(
                FindingKind::Uninitialised, read.spot,
                fmt::format("This {} uses {} of {} that nothing has written. The tensor was made without values, as by "
                            "torch.empty, and program {} reads {}. {}",
                            subject.accessText(read.spot.op), formatCount(elements, "element"), view.text(),
                            programText(read.spot.program), view.cellText(read.address), effectText(subject, read)),
                "Make the tensor with torch.zeros, or write those elements before they are read."));
            finding.severity = read.needsNan ? Severity::Warning : Severity::Error;
            finding.evidence["elements"] = std::to_string(elements);
            finding.evidence["offending"] = offsetsText(view, read.cells);
            subject.pointAt(finding, view, read.address);
            if (subject.call.source) {
                finding.related.push_back(*subject.call.source);
            }
        }
    }
    return findings;
}

std::vector<Finding> findAutotuneSideEffects(const Subject& subject, const AccessLog& log) {
    std::vector<Finding> findings;
    for (const TensorView& view : subject.views()) {
        const session::Argument& argument = view.argument();
        // The trials can only have changed what the kernel writes.
        const std::optional<ByteSet> kept =
            argument.isChangedByTrials ? view.without(log.written(view.span())) : std::nullopt;
        std::vector<OldRead> reads = kept ? oldReadsOf(subject, log, view, *kept) : std::vector<OldRead>();
        std::erase_if(reads, [](const OldRead& read) { return read.needsNan; });
        if (reads.empty()) {
            continue;
        }
        const OldRead& read = reads.front();
        const bool isSum = !read.change || argument.properties.contains(session::kWasZeroProperty);
        const std::string restore = fmt::format("restore_value=[\"{}\"]", argument.name);
        Finding& finding = findings.emplace_back(subject.findingAt(
            FindingKind::AutotuneSideEffect, read.spot,
            fmt::format("The autotuner's trials changed {} before the real launch. The {} on {} then reads what they "
                        "left in {}, so the first call for each key gives another result than later ones.",
                        view.text(), subject.accessText(read.spot.op), subject.lineText(read.spot.op, read.spot.op),
                        view.cellText(read.address)),
            isSum ? fmt::format("Add reset_to_zero=[\"{}\"] to @triton.autotune, or {} if it does not start from zero.",
                                argument.name, restore)
                  : fmt::format("Add {} to @triton.autotune.", restore)));
        if (changesNothing(subject)) {
            finding.severity = Severity::Advice;
            finding.message = fmt::format("The autotuner's trials changed {} before the real launch, which reads it. "
                                          "That did no harm here, since running the kernel again changes nothing.",
                                          view.text());
        }
        finding.evidence["offending"] = offsetsText(view, read.cells);
        subject.pointAt(finding, view, read.address);
        if (subject.call.autotuner) {
            finding.source = subject.call.autotuner;
            subject.relate(finding, read.spot.op);
        }
    }
    return findings;
}

} // namespace kdbg::check
