// Says why a load has no lead, by the rules that Triton's pipeliner follows.
#include "core/ir/types.h"
#include "core/schedule/report/parts.h"
#include "core/triton/layout.h"

#include <fmt/format.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace kdbg::schedule {
namespace {

/// cp.async moves 4, 8 or 16 bytes.
constexpr std::int64_t kNarrowestCopyBits = 32;

class Obstacles {
public:
    Obstacles(const Subject& subject, const Loop& loop) : m_subject(subject), m_module(subject.module), m_loop(loop) {}

    void explain(const Instruction& instruction, Load& load) const {
        const auto say = [&](Obstacle obstacle, bool inferred, std::string reason, std::string remedy) {
            load.obstacle = obstacle;
            load.inferred = inferred;
            load.reason = inferred ? reason + " (inferred)" : std::move(reason);
            load.remedy = std::move(remedy);
        };
        if (instruction.loop < 0) {
            say(Obstacle::NotInnermostFor, false, "it is in no loop",
                "only a load in an innermost for loop is pipelined");
            return;
        }
        const LoopCode& code = m_subject.program.loops[static_cast<std::size_t>(instruction.loop)];
        if (m_loop.form == Form::WarpSpecialised && instruction.code == Code::Copy) {
            say(Obstacle::OneStage, false,
                "its buffer has one slot, so it waits for the last reader of the data before",
                "give its buffer and its barriers another slot; in Triton, raise num_stages");
        } else if (code.isWhile || code.hasInner) {
            say(Obstacle::NotInnermostFor, false,
                code.isWhile ? "it is in a while loop, and only an innermost for loop is pipelined"
                             : "its loop holds another, and only an innermost for loop is pipelined",
                code.isWhile ? "write the loop as a for loop" : "flatten the loops with tl.range(..., flatten=True)");
        } else if (m_loop.stagesAsked && *m_loop.stagesAsked <= 1 && m_loop.form != Form::WarpSpecialised) {
            say(Obstacle::OneStage, false, "one stage was asked for", "raise num_stages to 2 or more");
        } else if (const std::optional<std::uint32_t> line = carriedDependence(instruction)) {
            say(Obstacle::CarriedDependence, false,
                fmt::format("a dependence between trips: its address needs data from line {} of the trip before",
                            *line),
                "compute the address from the loop's counter, or load the indices before the loop");
        } else if (instruction.code != Code::Load) {
            say(Obstacle::UsedAtOnce, false, "it is asynchronous, but its data is used on the trip that issues it",
                "give its buffer another slot and issue it a trip earlier; in Triton, raise num_stages");
        } else if (!feedsDot(derivedFrom(instruction)) && !m_module.attribute(code.op, "tt.num_stages")) {
            say(Obstacle::FeedsNoDot, true, "it feeds no dot, and by default only the loads of dots are pipelined",
                "ask for stages on the loop itself, with tl.range(..., num_stages=N)");
        } else if (const std::optional<std::int64_t> bits = bitsEachThread(instruction);
                   bits && *bits < kNarrowestCopyBits) {
            say(Obstacle::TooNarrow, true,
                fmt::format(
                    "it is too narrow or unaligned: a thread loads {} bits at a time, and an async copy needs {}",
                    *bits, kNarrowestCopyBits),
                "make its last dimension contiguous, and its pointer, strides and bounds multiples of 16. If an "
                "argument K is only a multiple of 8, write K = K // 8 * 8; kdbg profile names the argument");
        } else if (instruction.conditional) {
            say(Obstacle::Conditional, true, "it is inside an if", "replace the if with a mask on the load");
        } else if (feedsDot(derivedFrom(instruction)) && !feedsDot(derivedFrom(instruction), true)) {
            say(Obstacle::Conditional, true, "the dot that it feeds is inside an if",
                "run the dot on every trip, and mask the load or select the result");
        } else if (isBeforeLayouts(instruction)) {
            say(Obstacle::NotYetPipelined, false, "this IR is from before the pipeliner", "open the final TTGIR");
        } else if (!m_loop.stagesAsked && m_loop.stages == 1) {
            say(Obstacle::OneStage, true, "nothing in the IR prevents it, so one stage was probably asked for",
                "raise num_stages to 2 or more");
        } else {
            say(Obstacle::Other, true,
                "no stage was left for it, or the compiler could not show that its address is aligned",
                "raise num_stages, or run kdbg profile to see what keeps it from being aligned");
        }
    }

private:
    bool isInLoop(const Instruction& instruction) const { return m_subject.holds(instruction); }

    /// The registers of the loop that are computed from the instruction's result on the same trip.
    std::set<Reg> derivedFrom(const Instruction& source) const {
        const Program& program = m_subject.program;
        std::set<Reg> derived{source.result};
        std::set<int> buffers{program.bufferOf[source.view]};
        const auto has = [&](Reg reg) { return reg != 0 && derived.contains(reg); };
        for (const Instruction& instruction : program.code) {
            if (!isInLoop(instruction) || &instruction <= &source) {
                continue;
            }
            for (const Reg read : instruction.reads) {
                if (program.bufferOf[read] >= 0 && buffers.contains(program.bufferOf[read])) {
                    derived.insert(read);
                }
            }
            if (std::ranges::any_of(instruction.operands, has) || std::ranges::any_of(instruction.reads, has)) {
                derived.insert(instruction.result);
                derived.insert(instruction.moreResults.begin(), instruction.moreResults.end());
                buffers.insert(program.bufferOf[instruction.view]);
            }
            for (const Transfer& transfer : instruction.transfers) {
                derived.insert(has(transfer.from) ? transfer.to : 0);
            }
        }
        derived.erase(0);
        return derived;
    }

    bool feedsDot(const std::set<Reg>& derived, bool onEveryTrip = false) const {
        const auto has = [&](Reg reg) { return derived.contains(reg); };
        return std::ranges::any_of(m_subject.program.code, [&](const Instruction& dot) {
            return dot.kind == EventKind::Dot && isInLoop(dot) && !(onEveryTrip && dot.conditional) &&
                   (std::ranges::any_of(dot.operands, has) || std::ranges::any_of(dot.reads, has));
        });
    }

    /// The line of an op on data whose result, carried from the trip before, goes into the load's address.
    std::optional<std::uint32_t> carriedDependence(const Instruction& load) const {
        std::set<Reg> needed(load.operands.begin(), load.operands.end());
        // Back to the top of this trip, which leaves what is carried, and then through all of the trip before.
        for (const bool earlierTrip : {false, true}) {
            for (const Instruction& instruction : std::views::reverse(m_subject.program.code)) {
                if (!isInLoop(instruction) || (!earlierTrip && &instruction >= &load)) {
                    continue;
                }
                for (const Transfer& transfer : instruction.transfers) {
                    needed.insert(needed.contains(transfer.to) ? transfer.from : 0);
                }
                if (instruction.result == 0 || needed.erase(instruction.result) == 0) {
                    continue;
                }
                if (earlierTrip && instruction.kind != EventKind::Index && instruction.op != ir::OpId::None) {
                    return m_subject.lineOf(instruction);
                }
                needed.insert(instruction.operands.begin(), instruction.operands.end());
            }
        }
        return std::nullopt;
    }

    std::optional<std::int64_t> bitsEachThread(const Instruction& load) const {
        const std::span<const ir::ValueId> results = m_module.results(load.op);
        const std::optional<ir::Type> type = results.empty() ? std::nullopt : ir::typeOf(m_module, results[0]);
        const std::optional<int> bits = type ? ir::bitWidth(type->element) : std::nullopt;
        if (!bits || !m_subject.program.target.starts_with("cuda")) {
            return std::nullopt;
        }
        const std::optional<triton::Layout> layout = triton::layoutOf(m_module, results[0]);
        return layout ? std::optional(std::int64_t{layout->vectorWidth()} * *bits) : std::nullopt;
    }

    bool isBeforeLayouts(const Instruction& load) const {
        const std::span<const ir::ValueId> results = m_module.results(load.op);
        const std::optional<ir::Type> type = results.empty() ? std::nullopt : ir::typeOf(m_module, results[0]);
        return !m_subject.program.hasLayouts && type && type->encoding.empty();
    }

    const Subject& m_subject;
    const ir::Module& m_module;
    const Loop& m_loop;
};

} // namespace

void explainLoads(const Subject& subject, Loop& loop) {
    const Obstacles obstacles(subject, loop);
    for (const Instruction& instruction : subject.program.code) {
        const auto load = std::ranges::find(loop.loads, instruction.op, &Load::op);
        if (load != loop.loads.end() && load->lead == 0 && unitOf(instruction.kind) == Unit::Copies) {
            obstacles.explain(instruction, *load);
        }
    }
}

} // namespace kdbg::schedule
