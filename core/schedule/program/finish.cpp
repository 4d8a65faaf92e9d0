// What takes the whole program to know: which values are data, which steer, and how loops and buffers relate.
#include "core/schedule/program/arithmetic.h"
#include "core/schedule/program/builder.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <ranges>

namespace kdbg::schedule {
namespace {

/// A set of registers that grows along the flow of values.
using Marks = std::vector<std::uint8_t>;

/// Marks each result for which `derives` holds, and what is moved from a marked register, until nothing changes.
template <typename Derives>
void spread(const Program& program, Marks& marks, Derives derives) {
    for (bool changed = true; changed;) {
        changed = false;
        const auto mark = [&](Reg reg) {
            changed = changed || (reg != 0 && marks[reg] == 0);
            marks[reg] = reg != 0 ? 1 : 0;
        };
        for (const Instruction& instruction : program.code) {
            for (const Transfer& transfer : instruction.transfers) {
                mark(marks[transfer.from] != 0 ? transfer.to : 0);
            }
            if (instruction.result != 0 && derives(instruction)) {
                mark(instruction.result);
                std::ranges::for_each(instruction.moreResults, mark);
            }
        }
    }
}

bool anyMarked(const Marks& marks, std::span<const Reg> regs) {
    return std::ranges::any_of(regs, [&](Reg reg) { return marks[reg] != 0; });
}

bool anyNumberMarked(const Marks& marks, const Instruction& instruction) {
    bool any = anyMarked(marks, instruction.operands);
    forEachNumber(instruction, [&](Reg reg) { any = any || marks[reg] != 0; });
    return any;
}

/// Tells work on data from index arithmetic, and returns the registers that hold data.
Marks classify(Builder& builder) {
    Program& program = builder.program;
    Marks data(program.registers.size());
    for (Reg reg = 1; reg < data.size(); ++reg) {
        data[reg] = !builder.isInteger(reg) && !builder[reg].type.element.empty() && !builder.isView(reg) &&
                    builder[reg].type.kind != ir::Type::Kind::Other;
    }
    spread(program, data, [&](const Instruction& instruction) {
        const Code code = instruction.code;
        return instruction.input < 0 && code != Code::Subview &&
               (code == Code::Load || code == Code::Read || code == Code::Dot ||
                (code <= Code::Store && anyMarked(data, instruction.operands)));
    });
    for (Instruction& instruction : program.code) {
        if (instruction.code > Code::Plain) {
            continue;
        }
        const bool works = data[instruction.result] != 0 || anyMarked(data, instruction.operands);
        instruction.kind = works ? EventKind::Compute : EventKind::Index;
        if (works && (isArithmetic(instruction.code) || instruction.code == Code::Address)) {
            instruction.code = Code::Plain;
            instruction.operation = triton::Op::Unknown;
            instruction.first = instruction.second = 0;
        }
    }
    return data;
}

void findFills(Program& program) {
    Marks loaded(program.registers.size());
    spread(program, loaded, [&](const Instruction& instruction) {
        return instruction.code == Code::Load || (instruction.transparent && anyMarked(loaded, instruction.operands));
    });
    for (Instruction& instruction : program.code) {
        if (instruction.code == Code::Write && !instruction.operands.empty()) {
            instruction.fills = loaded[instruction.operands[0]] != 0;
        }
    }
}

/// A while loop that ends on data gets an input for its trip count.
void boundWhileLoops(Builder& builder) {
    Program& program = builder.program;
    Marks guessed(program.registers.size());
    spread(program, guessed, [&](const Instruction& instruction) {
        const bool changes = instruction.input >= 0 && instruction.loop >= 0 &&
                             program.inputs[static_cast<std::size_t>(instruction.input)].kind == Input::Kind::Data;
        return changes || anyNumberMarked(guessed, instruction);
    });
    for (Instruction& test : program.code) {
        if (test.code == Code::LoopTest && guessed[test.first] != 0) {
            LoopCode& loop = program.loops[static_cast<std::size_t>(test.loop)];
            test.input = builder.whileTrips(loop.depth, 0);
            test.first = 0;
            loop.endsOnData = true;
        }
    }
}

/// Raises to a tier the instructions that give what others of that tier use.
class Slicer {
public:
    Slicer(Program& program, Tier tier) : m_program(program), m_tier(tier), m_needed(program.registers.size()) {}

    void include(Instruction& instruction) {
        instruction.tier = m_tier;
        forEachNumber(instruction, [&](Reg reg) { need(reg); });
        if (instruction.input >= 0 && (m_needed[instruction.result] != 0 || instruction.code == Code::LoopTest)) {
            m_program.inputs[static_cast<std::size_t>(instruction.input)].steers = true;
        }
    }

    void need(Reg reg) {
        m_changed = m_changed || (reg != 0 && m_needed[reg] == 0);
        m_needed[reg] = reg != 0 ? 1 : 0;
    }

    void run() {
        while (std::exchange(m_changed, false)) {
            for (Instruction& instruction : std::views::reverse(m_program.code)) {
                visit(instruction);
            }
        }
    }

private:
    void visit(Instruction& instruction) {
        for (Transfer& transfer : instruction.transfers) {
            if (m_needed[transfer.to] != 0) {
                instruction.tier = transfer.tier = m_tier;
                need(transfer.from);
            }
        }
        if (m_needed[instruction.result] == 0) {
            return;
        }
        const Code code = instruction.code;
        // Of tensors, only masks that are false throughout are followed.
        const bool followed = isArithmetic(code) &&
                              (!instruction.tensor || code == Code::Same || instruction.operation == triton::Op::And);
        if (followed || code == Code::Select || instruction.input >= 0) {
            include(instruction);
        }
        if (code == Code::Select) {
            need(instruction.operands[1]);
            need(instruction.operands[2]);
        }
    }

    Program& m_program;
    Tier m_tier;
    Marks m_needed;
    bool m_changed = true;
};

bool isControl(Code code) {
    return code > Code::Move && code <= Code::Exit;
}

void sliceForChecks(Builder& builder, const Marks& data) {
    Program& program = builder.program;
    Slicer slicer(program, Tier::Check);
    for (Instruction& instruction : program.code) {
        if (instruction.kind != EventKind::Index || instruction.code > Code::Move || instruction.code == Code::Assume) {
            // A mask on a plain load changes nothing in shared memory.
            const Reg mask = instruction.code == Code::Load ? std::exchange(instruction.predicate, 0) : 0;
            slicer.include(instruction);
            instruction.predicate = mask != 0 ? mask : instruction.predicate;
        }
        if (instruction.code == Code::Wait) {
            std::ranges::for_each(instruction.operands, [&](Reg token) { slicer.need(token); });
        }
        if (instruction.code == Code::Select && builder.isView(instruction.result)) {
            slicer.include(instruction);
        }
        for (Transfer& transfer : instruction.transfers) {
            if (data[transfer.to] != 0 || builder.isView(transfer.to)) {
                instruction.tier = transfer.tier = Tier::Check;
            }
        }
    }
    slicer.run();
}

/// The register that is left when constants are no longer added to it or subtracted from it.
Reg baseOf(Builder& builder, Reg reg) {
    for (int steps = 0; steps < 16; ++steps) {
        const Instruction* sum = builder.definition(reg);
        if (!sum || (sum->operation != triton::Op::AddI && sum->operation != triton::Op::SubI) ||
            !builder[sum->second].constant) {
            break;
        }
        reg = sum->first;
    }
    return reg;
}

void sliceForProbes(Builder& builder) {
    Program& program = builder.program;
    Marks varying(program.registers.size());
    const auto varies = [&](const Instruction& instruction) {
        return instruction.input >= 0 || anyNumberMarked(varying, instruction);
    };
    // A loop from x to x + 128 has the same trips whatever x is.
    const auto cancels = [&](const Instruction& instruction) {
        return (instruction.code == Code::Compare || instruction.code == Code::LoopBegin) &&
               varying[instruction.accumulates] == 0 &&
               baseOf(builder, instruction.first) == baseOf(builder, instruction.second);
    };
    spread(program, varying, [&](const Instruction& instruction) {
        return varies(instruction) && (instruction.code == Code::LoopBegin || !cancels(instruction));
    });
    Slicer slicer(program, Tier::Probe);
    for (Instruction& instruction : program.code) {
        instruction.varies = varies(instruction) && !cancels(instruction);
        const bool decides = instruction.code == Code::Compare && instruction.tier == Tier::Check && instruction.varies;
        if (isControl(instruction.code) || instruction.code == Code::Assume || decides) {
            slicer.include(instruction);
        }
    }
    slicer.run();
}

void linkTiers(Program& program) {
    const auto size = static_cast<std::uint32_t>(program.code.size());
    for (std::size_t tier = 0; tier < program.next.size(); ++tier) {
        std::vector<std::uint32_t>& next = program.next.at(tier);
        next.assign(size + 1, size - 1);
        for (std::uint32_t i = size; i-- > 0;) {
            next[i] = static_cast<std::size_t>(program.code[i].tier) >= tier ? i : next[i + 1];
        }
    }
}

/// The nth loop at one depth of each partition runs beside the nth of the others.
void groupLoops(const ir::Module& module, Program& program) {
    for (const Instruction& instruction : program.code) {
        for (int loop = instruction.loop; loop >= 0 && isOrdered(instruction.code);) {
            LoopCode& code = program.loops[static_cast<std::size_t>(loop)];
            code.ordered = true;
            loop = code.parent;
        }
    }
    using Place = std::tuple<ir::OpId, int, int>;
    std::map<Place, int> seen;
    std::map<Place, int> leaders;
    std::vector<Place> places;
    for (const LoopCode& loop : program.loops) {
        const int index = static_cast<int>(places.size());
        const bool teamed = loop.team != ir::OpId::None && loop.ordered;
        places.push_back(teamed ? Place{loop.team, loop.depth, seen[{loop.team, loop.depth, loop.partition}]++}
                                : Place{loop.op, -1, 0});
        int& leader = leaders.try_emplace(places.back(), index).first->second;
        if (module[loop.op].line < module[program.loops[static_cast<std::size_t>(leader)].op].line) {
            leader = index;
        }
    }
    for (std::size_t i = 0; i < places.size(); ++i) {
        program.loops[i].leader = leaders[places[i]];
    }
}

void noteUses(Program& program, const Instruction& instruction) {
    const auto use = [&](Reg reg) -> BufferCode* {
        if (program.bufferOf[reg] < 0 || instruction.op == ir::OpId::None) {
            return nullptr;
        }
        BufferCode& buffer = program.buffers[static_cast<std::size_t>(program.bufferOf[reg])];
        buffer.lastUse = std::max(buffer.lastUse, instruction.op);
        return &buffer;
    };
    for (const Reg read : instruction.reads) {
        if (BufferCode* buffer = use(read)) {
            buffer->readConditionally = buffer->readConditionally || (instruction.conditional && instruction.loop >= 0);
        }
    }
    for (const Signal& signal : instruction.signals) {
        if (BufferCode* buffer = use(signal.barrier)) {
            buffer->barrier = true;
        }
    }
    BufferCode* buffer = use(instruction.view);
    if (buffer && instruction.kind == EventKind::Dot) {
        buffer->accumulator = true;
    }
    if (buffer && instruction.fills) {
        buffer->barrier = false;
        if (instruction.loop >= 0 && !instruction.conditional) {
            buffer->refilledIn.push_back(program.loops[static_cast<std::size_t>(instruction.loop)].leader);
        }
    }
}

void describeBuffers(Program& program) {
    for (const Instruction& instruction : program.code) {
        noteUses(program, instruction);
        program.ordered = program.ordered || isOrdered(instruction.code);
        program.hasStore = program.hasStore || instruction.code == Code::Store || instruction.code == Code::AsyncStore;
    }
    for (BufferCode& buffer : program.buffers) {
        std::span<const std::int64_t> slot = buffer.shape;
        if (!slot.empty() && slot[0] == buffer.description.slots && (slot[0] > 1 || slot.size() > 1)) {
            slot = slot.subspan(1);
        }
        buffer.description.slotType =
            fmt::format("{}{}{}", fmt::join(slot, "x"), slot.empty() ? "" : "x", buffer.description.slotType);
    }
}

} // namespace

void finish(Builder& builder) {
    const Marks data = classify(builder);
    findFills(builder.program);
    boundWhileLoops(builder);
    sliceForChecks(builder, data);
    sliceForProbes(builder);
    linkTiers(builder.program);
    groupLoops(builder.module, builder.program);
    describeBuffers(builder.program);
}

} // namespace kdbg::schedule
