// Registers spill to local memory. What that costs depends on how often the spill code runs.

#include "core/analysis/code/kernel_resources.h"
#include "core/base/finding_kinds.h"
#include "core/base/units.h"
#include "core/ir/listing.h"
#include "core/profile/kernel/causes/subject.h"

#include <fmt/format.h>

namespace kdbg::profile::causes {
namespace {

/// For a warp to store or load one register.
constexpr double kSpillCycles = 6;

/// For each instruction, whether a branch after it leads back to or before it.
std::vector<bool> instructionsInLoops(const ir::Listing& sass) {
    std::map<std::string_view, std::uint32_t> labelLines;
    for (std::uint32_t line = 1; line <= sass.lineCount(); ++line) {
        if (const std::string_view text = sass.line(line); text.starts_with(".L") && text.ends_with(':')) {
            labelLines[text.substr(0, text.size() - 1)] = line;
        }
    }
    std::vector<bool> isInLoop(sass.itemCount());
    std::uint32_t earliestTarget = UINT32_MAX;
    for (std::uint32_t at = sass.itemCount(); at-- > 0;) {
        const ir::Item item = sass[ir::ItemId{at}];
        const std::string_view text = item.text.of(sass.text());
        if (const std::size_t label = text.find(".L_");
            item.name.of(sass.text()).starts_with("BRA") && label != std::string_view::npos) {
            const auto target = labelLines.find(text.substr(label, text.find(')', label) - label));
            earliestTarget = std::min(earliestTarget, target == labelLines.end() ? UINT32_MAX : target->second);
        }
        isInLoop[at] = earliestTarget < item.line;
    }
    return isInLoop;
}

/// How often a program runs the ops of each source line.
std::map<std::uint32_t, double> runsByLine(const Subject& subject) {
    std::map<std::uint32_t, double> runs;
    for (std::size_t block = 0; block < subject.model.blocks.size(); ++block) {
        for (const ir::OpId op : subject.model.module().ops(subject.model.blocks[block].id)) {
            for (const ir::Frame& frame : subject.model.module().frames(op)) {
                runs[frame.line] = std::max(runs[frame.line], subject.runsOf(block));
            }
        }
    }
    return runs;
}

/// How many registers a thread stores and loads. Without SASS, each is taken to be stored and loaded once.
double spilledWordsMoved(const Subject& subject, std::uint64_t spillBytes) {
    const std::optional<DocumentId> document = subject.session.documentOf(subject.call.kernel, ir::Stage::Sass);
    if (!document) {
        return 2 * static_cast<double>(spillBytes) / 4;
    }
    const ir::ListingPtr sass = ir::listingOf(subject.session[*document].content, ir::Stage::Sass);
    const std::vector<bool> isInLoop = instructionsInLoops(*sass);
    std::map<std::uint32_t, double> runs = runsByLine(subject);
    double words = 0;
    for (std::uint32_t at = 0; at < sass->itemCount(); ++at) {
        const std::string_view name = sass->name(ir::ItemId{at});
        if (name.starts_with("LDL") || name.starts_with("STL")) {
            const std::vector<ir::Frame> frames =
                isInLoop[at] ? sass->frames(ir::ItemId{at}) : std::vector<ir::Frame>();
            const int width = name.ends_with(".128") ? 4 : 1 + static_cast<int>(name.ends_with(".64"));
            words += width * (frames.empty() ? 1 : std::max(runs[frames.back().line], 1.0));
        }
    }
    return words;
}

} // namespace

std::optional<Finding> spills(const Subject& subject) {
    const analysis::KernelResources resources = analysis::resourcesOf(subject.session, subject.call.kernel);
    const std::uint64_t bytes = resources.spillBytesPerThread.value_or(0);
    if (bytes == 0) {
        return std::nullopt;
    }
    const Occupancy& occupancy = subject.occupancy();
    const double words = spilledWordsMoved(subject, bytes);
    const double costNs =
        subject.nsOfCycles(kSpillCycles * words * occupancy.warpsPerBlock * static_cast<double>(occupancy.blocks));
    const double gain = std::min(subject.headroomNs(), 1.5 * costNs);
    if (!subject.isWorthIt(gain)) {
        return std::nullopt;
    }
    // Eight warps of 255 registers each fill an SM, so more would get fewer each.
    constexpr std::uint32_t kWarpsWithAllRegisters = 8;
    Finding finding =
        subject.finding(FindingKind::Spills, gain, ir::OpId::None,
                        fmt::format("Each thread spills {} of registers, and stores or reloads one about {} times.",
                                    formatBytes(bytes), formatCount(static_cast<std::uint64_t>(words))),
                        occupancy.warpsPerBlock < kWarpsWithAllRegisters
                            ? fmt::format("Raise num_warps from {} to {} or more, or use smaller tiles.",
                                          occupancy.warpsPerBlock, kWarpsWithAllRegisters)
                            : "Use smaller tiles, so that a program's live values fit in an SM's registers.");
    finding.evidence = {{"spill_bytes", std::to_string(bytes)},
                        {"local_bytes", std::to_string(resources.localBytesPerThread.value_or(bytes))}};
    return finding;
}

} // namespace kdbg::profile::causes
