#include "core/explain/blame/own_faults.h"

#include "core/base/finding_kinds.h"
#include "core/check/check.h"
#include "core/interpreter/values/cellwise.h"
#include "core/tensor/codes.h"
#include "core/tensor/shape.h"
#include "core/triton/attributes.h"

#include <algorithm>
#include <set>

namespace kdbg::explain {
namespace {

/// What an op's attributes promise about its result, for each axis. An empty list promises nothing.
struct Promises {
    Promises(const ir::Module& module, ir::OpId op)
        : divisibility(triton::integersOf(module, op, "tt.divisibility")),
          contiguity(triton::integersOf(module, op, "tt.contiguity")),
          constancy(triton::integersOf(module, op, "tt.constancy")) {}

    bool isEmpty() const { return divisibility.empty() && contiguity.empty() && constancy.empty(); }

    std::vector<std::int64_t> divisibility;
    std::vector<std::int64_t> contiguity;
    std::vector<std::int64_t> constancy;
};

/// One number stands for all axes.
std::int64_t promisedFor(const std::vector<std::int64_t>& numbers, std::size_t axis) {
    return numbers.empty() ? 1 : std::max<std::int64_t>(numbers[std::min(axis, numbers.size() - 1)], 1);
}

/// `previous` is the cell before it along the axis, and `step` what separates consecutive values. Empty if all hold.
std::string breachAt(const Promises& promises, std::size_t axis, std::int64_t index, std::int64_t value,
                     std::int64_t previous, std::int64_t step) {
    const bool follows = index > 0 && static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(previous) ==
                                          static_cast<std::uint64_t>(step);
    if (const std::int64_t run = promisedFor(promises.contiguity, axis); index % run != 0 && !follows) {
        return fmt::format("tl.max_contiguous promises runs of {} consecutive values, but {} follows {}", run, value,
                           previous);
    }
    if (const std::int64_t run = promisedFor(promises.constancy, axis); index % run != 0 && value != previous) {
        return fmt::format("tl.max_constancy promises runs of {} equal values, but {} follows {}", run, value,
                           previous);
    }
    // Only the first of a run of consecutive values needs to be a multiple.
    if (const std::int64_t divisor = promisedFor(promises.divisibility, axis); !follows && value % divisor != 0) {
        return fmt::format("tl.multiple_of promises a multiple of {}, but the value is {}", divisor, value);
    }
    return {};
}

std::string breachIn(const Promises& promises, const interpreter::Tile& tile, const triton::Type& type) {
    const interpreter::Extent extent(type.shape.empty() ? tensor::Shape{1} : type.shape);
    const interpreter::CellReader<std::int64_t> cells(tile, extent);
    const tensor::Shape strides = tensor::rowMajorStrides(extent.shape);
    const auto step = static_cast<std::int64_t>(type.isAddress() ? tensor::bytesOf(type.element) : 1);
    for (std::size_t axis = 0; axis < strides.size(); ++axis) {
        const auto stride = static_cast<std::size_t>(strides[axis]);
        for (std::size_t cell = 0; cell < extent.cells; ++cell) {
            const std::int64_t index = static_cast<std::int64_t>(cell / stride) % extent.shape[axis];
            const std::size_t before = index > 0 ? cell - stride : cell;
            if (cells.marks[cell] != interpreter::Mark::None || cells.marks[before] != interpreter::Mark::None) {
                continue;
            }
            const std::string breach = breachAt(promises, axis, index, cells.values[cell], cells.values[before], step);
            if (!breach.empty()) {
                return type.shape.empty() ? breach
                                          : breach + " at " + tensor::indexText(tensor::cellIndex(type.shape, cell));
            }
        }
    }
    return {};
}

/// The first event that breaks a promise of the op, and how.
std::pair<EventId, std::string> breachOf(const ProgramTrace& trace, ir::OpId op) {
    const ir::Module& module = trace.module();
    const bool isAssumption = trace.kernel().kindOf(op) == triton::Op::Assume && !module.operands(op).empty();
    const Promises promises(module, op);
    if (!isAssumption && (promises.isEmpty() || module.results(op).empty())) {
        return {EventId::None, {}};
    }
    const ir::ValueId value = isAssumption ? module.operand(op, 0) : module.results(op).front();
    const triton::Type& type = trace.kernel().typeOf(value);
    if (!type.isTile() || tensor::isFloat(type.held())) {
        return {EventId::None, {}};
    }
    for (const EventId event : trace.eventsOf(value)) {
        if (!isAssumption) {
            if (std::string breach = breachIn(promises, trace.tileAt(event), type); !breach.empty()) {
                return {event, std::move(breach)};
            }
        } else if (const Value cell = trace.cellAt(event, 0); cell.state == Value::State::Known && cell.integer == 0 &&
                                                              module[value].op != module.functionOf(op) &&
                                                              module[module[value].op].block == module[op].block) {
            return {event, "the condition of tl.assume is false"};
        }
    }
    return {EventId::None, {}};
}

/// The positions of the parameters that point into the same memory as that one, itself included.
std::vector<std::size_t> aliasesOf(const analysis::RecordedCall& call, std::size_t position) {
    std::vector<std::size_t> aliases{position};
    const std::optional<std::size_t> at = call.argumentAt(position);
    if (!at || !call.arguments[*at].address) {
        return aliases;
    }
    const session::MemorySpan own = analysis::spanOf(call.arguments[*at]);
    for (const session::Argument& other : call.arguments) {
        const session::MemorySpan span = other.address ? analysis::spanOf(other) : session::MemorySpan();
        if (span.address < own.address + own.bytes && own.address < span.address + span.bytes) {
            aliases.push_back(other.position);
        }
    }
    return aliases;
}

/// The ops that the parameter's contents depend on, also through other tensors that the kernel writes and reads back.
std::set<ir::OpId> opsBehind(const analysis::KernelCode& code, const analysis::RecordedCall& call,
                             std::size_t parameter) {
    const triton::Calls calls(code.module);
    interpreter::Demand demand;
    const auto addStoresTo = [&](std::size_t position) {
        const std::vector<std::size_t> aliases = aliasesOf(call, position);
        for (const triton::GlobalAccess& access : code.accesses) {
            const bool reaches = std::ranges::any_of(aliases, [&](std::size_t it) { return access.mayUse(it); });
            if (access.writes && reaches && std::ranges::count(demand.whole, access.op) == 0) {
                demand.whole.push_back(access.op);
            }
        }
    };
    addStoresTo(parameter);
    std::set<ir::OpId> ops;
    for (std::size_t known = 0; std::exchange(known, demand.whole.size()) < demand.whole.size();) {
        const interpreter::Slice slice(code.module, calls, code.function, demand);
        std::ranges::copy_if(code.module.allOps(), std::inserter(ops, ops.end()),
                             [&](ir::OpId op) { return slice.has(op); });
        for (const triton::GlobalAccess& access : code.accesses) {
            if (access.reads && slice.has(access.op)) {
                std::ranges::for_each(access.parameters, addStoresTo);
            }
        }
    }
    return ops;
}

} // namespace

std::vector<Finding> findingsThatFreeTheGpu(const session::Session& session, const analysis::RecordedCall& call,
                                            const Progress& progress) {
    using enum FindingKind;
    constexpr std::array kKinds{OutOfBounds, OutsideView, Overflow, Race, MissingBarrier, UndefinedValue};
    std::vector<Finding> findings = check::checkCall(session, call, {}, progress);
    std::erase_if(findings, [&](const Finding& finding) {
        return finding.severity != Severity::Error || std::ranges::count(kKinds, finding.kind) == 0;
    });
    std::ranges::stable_partition(findings, [](const Finding& finding) { return finding.kind == Race; });
    return findings;
}

bool canAffect(const session::Session& session, const analysis::RecordedCall& call, const Finding& finding,
               std::size_t parameter) {
    // An address that has gone astray can be anyone's.
    if (finding.kind == FindingKind::OutOfBounds || finding.kind == FindingKind::Overflow || !finding.op) {
        return true;
    }
    const std::optional<DocumentId> document = session.documentWith(finding.op->document);
    const auto code = document && finding.kernel
                          ? analysis::readKernelCode(session, *finding.kernel, {session[*document].stage})
                          : nullptr;
    const ir::OpId op = code ? code->module.find(*finding.op) : ir::OpId::None;
    return op == ir::OpId::None || opsBehind(*code, call, parameter).contains(op);
}

std::optional<Finding> brokenPromise(const ProgramTrace& trace) {
    for (const ir::OpId op : trace.module().allOps()) {
        if (auto [event, breach] = breachOf(trace, op); event != EventId::None) {
            Finding finding = makeFinding(FindingKind::FailedAssertion, std::move(breach),
                                          "The compiler relies on the hint. Remove it, or make it true.");
            finding.source = trace.kernel().code().sourceOf(op);
            finding.kernel = trace.call().kernel;
            finding.launch = trace.call().launch;
            finding.program = trace.program();
            finding.op = trace.module().refOf(op);
            return finding;
        }
    }
    return std::nullopt;
}

} // namespace kdbg::explain
