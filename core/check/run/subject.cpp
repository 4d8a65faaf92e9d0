#include "core/check/run/subject.h"

#include "core/base/units.h"
#include "core/check/run/access_cells.h"
#include "core/check/run/source_text.h"
#include "core/ir/origins.h"
#include "core/session/call_properties.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::check {
namespace {

/// A launch is run several times, and its tensors are unpacked for the first run only.
class KeptBlob : public Blob {
public:
    explicit KeptBlob(BlobPtr stored) : m_stored(std::move(stored)) {}

    std::uint64_t size() const override { return m_stored->size(); }
    Bytes read(std::uint64_t offset, std::uint64_t length) const override {
        const std::scoped_lock lock(m_mutex);
        m_kept = m_kept ? m_kept : makeBlob(m_stored->readAll());
        return m_kept->read(offset, length);
    }

private:
    BlobPtr m_stored;
    mutable std::mutex m_mutex;
    mutable BlobPtr m_kept;
};

} // namespace

bool Spot::isBefore(const Spot& other) const {
    return std::tie(program[2], program[1], program[0]) <
           std::tie(other.program[2], other.program[1], other.program[0]);
}

Subject::Subject(const session::Session& owner, const analysis::RecordedCall& recorded,
                 const analysis::KernelCode& stage, double seconds, const Progress& progress)
    : session(owner), call(recorded), code(stage), module(stage.module), calls(stage.module), m_seconds(seconds),
      m_progress(progress), m_launch(stage.bind(recorded, analysis::Stores::Made)) {
    for (interpreter::Region& region : m_launch.regions) {
        region.data = std::make_shared<KeptBlob>(region.data);
    }
    for (const session::Argument& argument : call.arguments) {
        if (argument.address && argument.hasShape) {
            m_views.emplace_back(argument);
        }
    }
}

Subject::Subject(const Subject& other, const analysis::KernelCode& stage)
    : Subject(other.session, other.call, stage, other.m_seconds, other.m_progress) {
    rereadsStores = other.rereadsStores;
    m_isHurried = other.m_isHurried;
    m_launch.regions = other.m_launch.regions;
}

const TensorView* Subject::viewOf(const interpreter::Access& access) const {
    if (access.addresses.origin == 0) {
        const std::optional<ByteRange> hull = hullOf(access);
        return hull ? viewAt(hull->begin) : nullptr;
    }
    const auto found = std::ranges::find(m_views, access.addresses.origin - 1U,
                                         [](const TensorView& view) { return view.argument().position; });
    return found == m_views.end() ? nullptr : &*found;
}

const TensorView* Subject::viewAt(std::uint64_t address) const {
    const auto found = std::ranges::find_if(m_views, [&](const TensorView& view) { return view.roomAt(address) > 0; });
    return found == m_views.end() ? nullptr : &*found;
}

std::string Subject::cellText(std::uint64_t address) const {
    const TensorView* const view = viewAt(address);
    return view ? view->cellText(address) : fmt::format("address {:#x}", address);
}

const triton::GlobalAccess& Subject::accessOf(ir::OpId op) const {
    static const triton::GlobalAccess kForeign{.reads = true, .writes = true, .hasOtherSource = true};
    const auto found = std::ranges::lower_bound(code.accesses, op, {}, &triton::GlobalAccess::op);
    return found != code.accesses.end() && found->op == op ? *found : kForeign;
}

bool Subject::mayChange(const TensorView& view) const {
    const triton::GlobalAccess own{.parameters = {view.argument().position}};
    return std::ranges::any_of(code.accesses,
                               [&](const triton::GlobalAccess& it) { return it.writes && sharesMemory(it, own); });
}

bool Subject::sharesMemory(const triton::GlobalAccess& first, const triton::GlobalAccess& second) const {
    if (first.hasOtherSource || second.hasOtherSource ||
        std::ranges::any_of(first.parameters, [&](std::size_t position) { return second.mayUse(position); })) {
        return true;
    }
    return std::ranges::any_of(m_views, [&](const TensorView& one) {
        return first.mayUse(one.argument().position) && std::ranges::any_of(m_views, [&](const TensorView& other) {
                   return second.mayUse(other.argument().position) && one.storage().meets(other.storage());
               });
    });
}

interpreter::Demand Subject::addressDemand() const {
    interpreter::Demand demand;
    std::ranges::transform(code.accesses, std::back_inserter(demand.accesses), &triton::GlobalAccess::op);
    return demand;
}

interpreter::Demand Subject::closedOverMemory(interpreter::Demand demand) const {
    for (const triton::GlobalAccess& access : code.accesses) {
        for (const ir::ValueId result : access.isAtomic ? module.results(access.op) : std::span<const ir::ValueId>()) {
            if (!module.uses(result).empty()) {
                demand.values.push_back(result);
            }
        }
    }
    for (bool hasGrown = true; hasGrown;) {
        const interpreter::Slice slice = sliceFor(demand);
        hasGrown = false;
        for (const triton::GlobalAccess& writer : code.accesses) {
            const auto readsIt = [&](const triton::GlobalAccess& reader) {
                return reader.reads && slice.movesData(reader.op) && sharesMemory(reader, writer);
            };
            if (writer.writes && !slice.movesData(writer.op) && std::ranges::any_of(code.accesses, readsIt)) {
                demand.whole.push_back(writer.op);
                hasGrown = true;
            }
        }
    }
    return demand;
}

interpreter::Outcome Subject::run(const interpreter::Kernel& kernel, interpreter::Observer& observer,
                                  std::vector<Dim3> programs) const {
    interpreter::Memory memory(m_launch.regions);
    return run(kernel, observer, memory, std::move(programs));
}

interpreter::Outcome Subject::run(const interpreter::Kernel& kernel, interpreter::Observer& observer,
                                  interpreter::Memory& memory, std::vector<Dim3> programs) const {
    return interpreter::run(kernel, m_launch, memory,
                            {.programs = std::move(programs), .observer = &observer, .seconds = m_seconds}, m_progress);
}

std::string Subject::describe(const interpreter::Kernel& kernel, interpreter::Mark mark) const {
    const bool isUnrecorded = reasonOf(mark) == interpreter::Reason::UnrecordedMemory;
    for (const std::size_t position : isUnrecorded ? accessOf(placeOf(mark)).parameters : std::vector<std::size_t>()) {
        if (const std::optional<std::size_t> at = call.argumentAt(position); at && !call.before[*at]) {
            return fmt::format("the values of '{}', which {}", call.arguments[*at].name,
                               call.properties.contains(session::kGraphProperty)
                                   ? "are not recorded inside a CUDA graph"
                                   : "were not recorded");
        }
    }
    return kernel.describe(mark);
}

std::string Subject::whyStopped(const interpreter::Outcome& outcome) const {
    if (outcome.stopped.empty() && *m_isHurried) {
        return "there was no time to see whether all that looks odd matters; --time-limit gives more";
    }
    return outcome.isOutOfBudget ? fmt::format("not all {} ran within {} s, the limit that --time-limit sets",
                                               formatCount(programCount(), "program"), m_seconds)
                                 : outcome.stopped;
}

bool Subject::mayExperiment() const {
    constexpr double kPassesInAll = 4;
    *m_isHurried = *m_isHurried ||
                   std::chrono::steady_clock::now() - m_start > std::chrono::duration<double>(kPassesInAll * m_seconds);
    return !*m_isHurried;
}

std::uint64_t Subject::programCount() const {
    const __uint128_t count = __uint128_t{call.grid[0]} * call.grid[1] * call.grid[2];
    return static_cast<std::uint64_t>(std::min<__uint128_t>(count, INT64_MAX));
}

Dim3 programNumbered(const Dim3& grid, std::uint64_t number) {
    return {static_cast<std::uint32_t>(number % grid[0]), static_cast<std::uint32_t>(number / grid[0] % grid[1]),
            static_cast<std::uint32_t>(number / grid[0] / grid[1])};
}

std::optional<SourcePlace> Subject::sourceOf(ir::OpId op) const {
    const std::optional<SourcePlace> place = code.sourceOf(op);
    return place && isGenerated(session, place->file) ? originalOf(session, *place).value_or(*place) : place;
}

std::string Subject::textOf(ir::OpId op) const {
    return statementAt(session, code.sourceOf(op).value_or(SourcePlace()));
}

Finding Subject::findingAt(FindingKind kind, ir::OpId op, std::string message, std::string remedy) const {
    Finding finding = makeFinding(kind, std::move(message), std::move(remedy));
    finding.kernel = call.kernel;
    finding.launch = call.launch;
    finding.document = code.document;
    finding.op = code.refOf(op);
    finding.line = module[op].line;
    finding.source = sourceOf(op);
    // For a kernel that torch.compile wrote, the user's own line is the one that ran it.
    if (finding.source && call.source && isGenerated(session, finding.source->file)) {
        finding.related.push_back(*std::exchange(finding.source, call.source));
    }
    if (call.id) {
        finding.evidence["call"] = std::to_string(indexOf(*call.id));
    }
    if (const auto test = call.properties.find(session::kTestProperty); test != call.properties.end()) {
        finding.evidence.insert(*test);
    }
    return finding;
}

Finding Subject::findingAt(FindingKind kind, const Spot& spot, std::string message, std::string remedy) const {
    Finding finding = findingAt(kind, spot.op, std::move(message), std::move(remedy));
    finding.program = spot.program;
    finding.iteration = spot.iteration;
    return finding;
}

void Subject::pointAt(Finding& finding, const TensorView& view, std::uint64_t address) const {
    finding.evidence["argument"] = view.argument().name;
    finding.evidence["offset"] = std::to_string(view.offsetOf(address));
    if (const tensor::Tensor* const values = afterOf(view) ? afterOf(view) : beforeOf(view)) {
        finding.tensor = static_cast<TensorId>(values - session.tensors.data());
    }
}

void Subject::relate(Finding& finding, ir::OpId op) const {
    const std::optional<SourcePlace> place = sourceOf(op);
    if (place && place != finding.source && std::ranges::count(finding.related, *place) == 0) {
        finding.related.push_back(*place);
    }
}

void Subject::relate(Finding& finding, const Spot& access) const {
    // A race of a line with itself still has another access.
    if (const std::optional<SourcePlace> place = sourceOf(access.op)) {
        finding.related.push_back(*place);
    }
    finding.evidence["other_op"] = std::to_string(code.refOf(access.op).offset);
    finding.evidence["other_program"] = fmt::to_string(fmt::join(access.program, ","));
    if (access.iteration) {
        finding.evidence["other_iteration"] = std::to_string(*access.iteration);
    }
}

std::string Subject::lineText(ir::OpId op, ir::OpId from) const {
    const std::optional<SourcePlace> place = sourceOf(op);
    if (!place) {
        return fmt::format("line {} of the IR", module[op].line);
    }
    if (isGenerated(session, place->file)) {
        return fmt::format("line {} of the generated kernel", place->line);
    }
    const bool isSameFile = from != ir::OpId::None && sourceOf(from).value_or(SourcePlace()).file == place->file;
    return isSameFile ? fmt::format("line {}", place->line)
                      : fmt::format("{}:{}", ir::baseName(place->file), place->line);
}

std::string_view Subject::accessText(ir::OpId op) const {
    if (accessOf(op).isAtomic) {
        return "atomic";
    }
    return accessOf(op).writes ? "store" : "load";
}

std::string offsetsText(const TensorView& view, const ByteSet& cells) {
    constexpr std::size_t kMostRanges = 32;
    std::vector<std::string> ranges;
    cells.forEach([&](const ByteRange& range) {
        if (ranges.size() < kMostRanges) {
            ranges.push_back(fmt::format("{}:{}", view.offsetOf(range.begin), view.offsetOf(range.end - 1) + 1));
        }
    });
    return fmt::to_string(fmt::join(ranges, ","));
}

} // namespace kdbg::check
