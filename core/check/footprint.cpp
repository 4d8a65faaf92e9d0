#include "core/check/footprint.h"

#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/check/run/access_cells.h"
#include "core/check/run/subject.h"

#include <algorithm>

namespace kdbg::check {
namespace {

constexpr double kFootprintSeconds = 10;
constexpr std::size_t kMostDrawnCells = 1 << 20;

/// The numbers of a list such as "1,0,0" or "0:128,256:384".
std::vector<std::int64_t> numbersIn(std::string_view text) {
    std::vector<std::int64_t> numbers;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find_first_of(",:"), text.size());
        numbers.push_back(parseNumber<std::int64_t>(text.substr(0, end)).value_or(0));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return numbers;
}

class FootprintWatcher : public interpreter::Observer {
public:
    FootprintWatcher(const Subject& subject, const Spot& spot) : m_subject(subject), m_spot(spot) {}

    void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override {
        if (access.op != m_spot.op || moment.program != m_spot.program || !isTransfer(access) ||
            (m_spot.iteration && moment.iteration != m_spot.iteration) || reached.size() > kMostDrawnCells) {
            return;
        }
        view = view ? view : m_subject.viewOf(access);
        const AccessCells cells(access);
        for (std::size_t cell = 0; cell < access.extent.cells; ++cell) {
            if (!isUnknown(cells.markOf(cell))) {
                (cells.isMasked(cell) ? masked : reached).push_back(cells.addressOf(cell));
            }
        }
    }

    const TensorView* view = nullptr;
    std::vector<std::uint64_t> reached;
    std::vector<std::uint64_t> masked;

private:
    const Subject& m_subject;
    Spot m_spot;
};

FootprintWatcher watchAccess(const Subject& subject, const Spot& spot) {
    FootprintWatcher watcher(subject, spot);
    if (spot.op != ir::OpId::None && subject.accessOf(spot.op).op == spot.op) {
        const interpreter::Kernel kernel = subject.kernelFor(subject.closedOverMemory({.accesses = {spot.op}}));
        subject.run(kernel, watcher, kernel.communicates() ? std::vector<Dim3>() : std::vector{spot.program});
    }
    return watcher;
}

Spot otherSpotOf(const Subject& subject, const Finding& finding) {
    const auto offset = parseNumber<std::uint64_t>(propertyOf(finding.evidence, "other_op"));
    Spot spot{.op = offset ? subject.module.find({finding.op->document, *offset}) : ir::OpId::None,
              .iteration = parseNumber<std::int64_t>(propertyOf(finding.evidence, "other_iteration"))};
    const std::vector<std::int64_t> program = numbersIn(propertyOf(finding.evidence, "other_program"));
    std::copy_n(program.begin(), std::min(program.size(), spot.program.size()), spot.program.begin());
    return spot;
}

Footprint footprintIn(const Subject& subject, const Finding& finding, const TensorView& view,
                      const FootprintWatcher& own, const FootprintWatcher& other) {
    Footprint footprint{.tensor = view.argument()};
    if (const tensor::Tensor* const before = subject.beforeOf(view)) {
        footprint.values = static_cast<TensorId>(before - subject.session.tensors.data());
    }
    std::ranges::transform(other.reached, std::back_inserter(footprint.otherCells),
                           [&](std::uint64_t address) { return view.offsetOf(address); });
    std::ranges::sort(footprint.otherCells);

    std::map<std::int64_t, bool> cells;
    const std::vector<std::int64_t> listed = numbersIn(propertyOf(finding.evidence, "offending"));
    for (std::size_t range = 0; range + 1 < listed.size(); range += 2) {
        for (std::int64_t offset = listed[range]; offset < listed[range + 1] && cells.size() < kMostDrawnCells;
             ++offset) {
            cells[offset] = true;
        }
    }
    if (finding.kind != FindingKind::Unwritten) {
        std::erase_if(cells, [&, reached = std::set(own.reached.begin(), own.reached.end())](const auto& cell) {
            return !reached.contains(view.span().begin + cell.first * view.width());
        });
    }
    const auto named = parseNumber<std::int64_t>(propertyOf(finding.evidence, "offset"));
    for (const std::uint64_t address : own.reached) {
        const std::int64_t offset = view.offsetOf(address);
        cells[offset] = cells[offset] || view.roomAt(address) == 0 || offset == named ||
                        std::ranges::binary_search(footprint.otherCells, offset);
    }
    for (const std::uint64_t address :
         finding.kind == FindingKind::UndefinedValue ? std::span(own.masked) : std::span<const std::uint64_t>()) {
        cells[view.offsetOf(address)] = true;
    }
    std::ranges::transform(cells, std::back_inserter(footprint.cells),
                           [](const auto& cell) { return Footprint::Cell{cell.first, cell.second}; });
    return footprint;
}

} // namespace

std::optional<Footprint> footprintOf(const session::Session& session, const Finding& finding,
                                     const Progress& progress) {
    if (!finding.op || !finding.document || !finding.kernel || !(finding.launch || finding.evidence.contains("call"))) {
        return std::nullopt;
    }
    const std::vector<analysis::RecordedCall> calls = analysis::recordedCalls(session);
    const auto call = std::ranges::find_if(calls, [&](const analysis::RecordedCall& it) {
        return finding.launch ? it.launch == finding.launch
                              : it.id && std::to_string(indexOf(*it.id)) == propertyOf(finding.evidence, "call");
    });
    const auto code = analysis::readKernelCode(session, *finding.kernel, {session[*finding.document].stage});
    if (call == calls.end() || !code) {
        return std::nullopt;
    }
    const Subject subject(session, *call, *code, kFootprintSeconds, progress);
    Spot own{code->module.find(*finding.op),
             finding.program.value_or(programNumbered(call->grid, subject.programCount() - 1)), finding.iteration};
    Spot other = otherSpotOf(subject, finding);
    // A finding about arithmetic is drawn as the access that it spoils.
    if (subject.accessOf(own.op).op != own.op) {
        own = std::exchange(other, {});
    }
    const FootprintWatcher first = watchAccess(subject, own);
    if (!first.view) {
        return std::nullopt;
    }
    Footprint footprint = footprintIn(subject, finding, *first.view, first, watchAccess(subject, other));
    footprint.isStore = subject.accessOf(own.op).writes;
    return footprint;
}

} // namespace kdbg::check
