#include "core/profile/kernel/causes/subject.h"

#include "core/base/finding_kinds.h"
#include "core/import/host/site_maker.h"
#include "core/profile/kernel/counting/describe_counts.h"
#include "core/triton/operands.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kdbg::profile::causes {
namespace {

/// Starting, a few round trips to memory, and draining.
constexpr double kFixedCostNs = 3500;
constexpr double kAttainableBandwidth = 0.9;
constexpr double kAttainableArithmetic = 0.85;
/// A kernel that reaches this share of its limit gets no finding.
constexpr double kNearTheLimit = 0.65;
constexpr double kLeastGainNs = 2500;
constexpr double kLeastGainShare = 0.15;

bool reachesDot(const ir::Module& module, ir::ValueId value, int depth) {
    constexpr int kLongestWay = 8;
    return depth < kLongestWay &&
           std::ranges::any_of(
               module.uses(value),
               [&](const ir::Use& use) {
                   if (counting::isMatrixProduct(module, use.op)) {
                       return triton::Operands(module, use.op)[triton::Field::Accumulator] != value;
                   }
                   using enum triton::Role;
                   const triton::Role role = triton::roleOf(module, use.op);
                   const bool handsOn =
                       role == Convert || role == Alloc || role == SharedLoad || role == Reinterpret || role == Subview;
                   return handsOn && std::ranges::any_of(module.results(use.op), [&](ir::ValueId result) {
                              return reachesDot(module, result, depth + 1);
                          });
               });
}

/// So little work could not fill the GPU however it were written, and the models say little about it.
bool isMostlyLatency(const Subject& subject) {
    constexpr double kLeastWorkNs = 300;
    constexpr double kLongestLatencyNs = 50'000;
    return subject.attainableNs() < kFixedCostNs + kLeastWorkNs && subject.ns() < kLongestLatencyNs;
}

} // namespace

double Subject::attainableNs(const Work& work) const {
    const Peaks& peaks = *profile.peaks;
    const double memoryNs = static_cast<double>(work.bytes()) / *peaks.memoryBytesPerSecond * 1e9;
    const double arithmeticNs = limitOf(work, peaks).value_or(Limit()).arithmeticNs;
    return kFixedCostNs + std::max(memoryNs / kAttainableBandwidth, arithmeticNs / kAttainableArithmetic);
}

bool Subject::isWorthIt(double gainNs) const {
    return gainNs >= std::max(kLeastGainNs, kLeastGainShare * ns());
}

double Subject::nsOfCycles(double cycles) const {
    const auto busy = std::clamp<std::uint64_t>(occupancy().blocks, 1, occupancy().multiprocessors);
    return cycles / static_cast<double>(busy) / *profile.peaks->clockHz * 1e9;
}

double Subject::gainOfRelieving(double beforeNs, double afterNs) const {
    // A resource that is busy for two thirds of the time already makes everything else queue.
    constexpr double kQueueing = 1.5;
    constexpr double kLeastBusyShare = 0.3;
    if (beforeNs < kLeastBusyShare * ns()) {
        return 0;
    }
    const double remaining = std::max(attainableNs(), afterNs * std::min(ns() / beforeNs, 1.0));
    return std::min(ns() - remaining, kQueueing * (beforeNs - afterNs));
}

bool Subject::usesTensorCores() const {
    return std::ranges::any_of(model.dots, [](const counting::DotOp& dot) { return dot.arithmetic.unit < Unit::F16; });
}

bool Subject::feedsDot(ir::OpId op) const {
    const ir::Module& module = model.module();
    ir::ValueId value = triton::Operands(module, op)[triton::Field::Destination];
    // A copy fills one slot of a buffer, and the dot reads another.
    while (triton::roleOf(module, module.definingOp(value)) == triton::Role::Subview) {
        value = module.operand(module.definingOp(value), 0);
    }
    value = value == ir::ValueId::None && !module.results(op).empty() ? module.results(op).front() : value;
    return value != ir::ValueId::None && reachesDot(module, value, 0);
}

std::string Subject::nameOfAccess(std::size_t index) const {
    const GlobalAccess::Kind kind = model.globalOps[index].kind;
    const session::Argument* const tensor = counting::tensorOf(call, counts.accesses[index]);
    const auto preposition = std::to_array<std::string_view>({"from", "to", "on"}).at(indexOf(kind));
    return tensor ? fmt::format("{} {} '{}'", nameOf(kind), preposition, tensor->name) : std::string(nameOf(kind));
}

Finding Subject::finding(FindingKind kind, double gainNs, ir::OpId op, std::string message, std::string remedy) const {
    Finding made = makeFinding(kind, std::move(message), std::move(remedy));
    made.gainNs = std::llround(gainNs);
    made.kernel = call.kernel;
    made.launch = profile.launch;
    made.source = model.code->sourceOf(op == ir::OpId::None ? model.code->function : op);
    if (op != ir::OpId::None) {
        made.document = model.code->document;
        made.line = model.module()[op].line;
        made.op = model.code->refOf(op);
    }
    return made;
}

std::vector<Finding> findCauses(const Subject& subject) {
    const KernelProfile& profile = subject.profile;
    if (!(profile.ns > 0.0) || !profile.limit || !profile.occupancy || !profile.peaks->clockHz ||
        !profile.peaks->memoryBytesPerSecond || subject.counts.programs == 0) {
        return {};
    }
    std::vector<Finding> findings;
    const auto add = [&](std::optional<Finding> finding) {
        if (finding) {
            findings.push_back(std::move(*finding));
        }
    };
    // The only cause that raises the limit itself.
    add(noTensorCores(subject));
    if (profile.limit->ns < kNearTheLimit * subject.ns() && subject.isWorthIt(subject.headroomNs())) {
        const auto isAccountedFor = [&] {
            return std::ranges::any_of(findings, [&](const Finding& it) {
                return static_cast<double>(*it.gainNs) > subject.headroomNs() / 2;
            });
        };
        Explained explained;
        add(notVectorised(subject, explained));
        // Narrow accesses need a register for each address, and spills follow from that.
        add(findings.empty() || findings.back().kind != FindingKind::NotVectorised ? spills(subject) : std::nullopt);
        add(uncoalesced(subject, explained));
        add(atomicContention(subject, explained));
        add(bankConflicts(subject));
        // Any of the above looks like loads that wait, or like too few warps.
        if (!isAccountedFor()) {
            add(notPipelined(subject, explained));
        }
        if (!isAccountedFor()) {
            add(lowOccupancy(subject));
        }
        add(smallGrid(subject));
        add(tailWave(subject));
    }
    const bool isGenerated = importer::host::isNamedByInductor(profile.name);
    for (Finding& finding : findings) {
        *finding.gainNs *= static_cast<std::int64_t>(profile.count);
        finding.severity = isMostlyLatency(subject) || isGenerated ? Severity::Advice : finding.severity;
        if (isGenerated) {
            finding.remedy =
                "Inductor wrote this kernel, so you can change only its inputs and options. In a kernel of your own: " +
                finding.remedy;
        }
    }
    std::ranges::stable_sort(findings, std::greater(), &Finding::gainNs);
    return findings;
}

} // namespace kdbg::profile::causes
