#include "core/check/addresses/address_pass.h"

#include "core/check/addresses/assertions.h"
#include "core/check/addresses/barriers.h"
#include "core/check/addresses/bounds.h"
#include "core/check/addresses/old_values.h"
#include "core/check/addresses/overflow.h"
#include "core/check/addresses/races.h"
#include "core/check/addresses/unwritten.h"

namespace kdbg::check {
namespace {

/// Where a launch is too long to follow whole, its faults are likeliest at the far ends of its grid.
std::vector<Dim3> edgeProgramsOf(const Subject& subject) {
    constexpr std::uint64_t kLastPrograms = 256;
    const Dim3& grid = subject.call.grid;
    std::set<Dim3, std::greater<>> programs;
    for (unsigned corner = 1; corner < 8; ++corner) {
        programs.insert({(corner & 1U) != 0 ? grid[0] - 1 : 0, (corner & 2U) != 0 ? grid[1] - 1 : 0,
                         (corner & 4U) != 0 ? grid[2] - 1 : 0});
    }
    for (std::uint64_t back = 1; back < std::min(kLastPrograms, subject.programCount()); ++back) {
        programs.insert(programNumbered(grid, subject.programCount() - 1 - back));
    }
    programs.erase(Dim3());
    return {programs.begin(), programs.end()};
}

void append(std::vector<Finding>& all, std::vector<Finding> more) {
    std::ranges::move(more, std::back_inserter(all));
}

} // namespace

AddressVerdict checkAddresses(Subject& subject, History& history) {
    interpreter::Demand demand = subject.addressDemand();
    BoundsCheck bounds(subject);
    OverflowCheck overflow(subject, demand);
    AssertionCheck assertions(subject, demand);
    const interpreter::Kernel kernel = subject.kernelFor(subject.closedOverMemory(std::move(demand)));
    AccessLog log(subject, kernel.communicates());
    Together all({&bounds, &overflow, &assertions, &log});
    const interpreter::Outcome outcome = subject.run(kernel, all);
    if (outcome.isOutOfBudget && !kernel.communicates() && subject.programCount() > 1) {
        Together stateless({&bounds, &overflow, &assertions});
        subject.run(kernel, stateless, edgeProgramsOf(subject));
    }
    log.finish();
    subject.rereadsStores = log.rereadsStores();

    AddressVerdict verdict{.findings = assertions.findings()};
    append(verdict.findings, bounds.findings());
    Races races = findRaces(subject, log);
    append(verdict.findings, std::move(races.findings));

    const bool isWhole = outcome.stopped.empty() && log.gap(kernel).empty();
    if (isWhole) {
        append(verdict.findings, findUninitialised(subject, log, history));
        append(verdict.findings, findAutotuneSideEffects(subject, log));
    }
    if (const auto ttgir = log.revisiting().empty() ? nullptr : history.ttgirOf(subject.call.kernel)) {
        append(verdict.findings, findMissingBarriers(Subject(subject, *ttgir), log.revisiting()));
    }

    // What follows from an overflow is not a fault of its own.
    OverflowCheck::Verdict wraps = overflow.judge();
    std::erase_if(verdict.findings,
                  [&](const Finding& finding) { return wraps.misled.contains(subject.module.find(*finding.op)); });
    if (isWhole && wraps.misled.empty()) {
        append(verdict.findings, findUnwritten(subject, log, history));
    }
    append(verdict.findings, std::move(wraps.findings));

    for (const std::string& gap : {subject.whyStopped(outcome), bounds.gap(kernel), log.gap(kernel), races.gap}) {
        verdict.gap = verdict.gap.empty() ? gap : verdict.gap;
    }
    verdict.dependsOnOrder = races.hasConflicts || kernel.communicates() || !isWhole;
    return verdict;
}

} // namespace kdbg::check
