#include "core/instrument/recorder.h"

#include "core/instrument/structure.h"
#include "core/ir/mlir/lexer.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <algorithm>

namespace kdbg::instrument {

using ir::BlockId;
using ir::OpId;
using triton::kindOf;
using triton::Op;

namespace {

constexpr std::string_view kBuffer = "%kdbg.buffer";
constexpr std::string_view kPartitionBuffer = "%kdbg.captured";
constexpr std::string_view kPlace = "%kdbg.place";
constexpr std::string_view kBytePointer = "!tt.ptr<i8>";

/// Whether the iteration that a spot serves is one that the loop has. The pipeliner runs ahead regardless, masked.
std::string isWithinLoop(Code& code, const Spot& spot) {
    const ir::Module& module = code.module();
    const ir::ValueId index = module.arguments(triton::loopBody(module, spot.loop)).front();
    const std::string type = typeOrNothing(module, index).text;
    const auto wide = [&](ir::ValueId value) { return code.asI64(module.name(value), type); };
    const std::string from = wide(spot.isPrologue ? module.operand(spot.loop, 0) : index);
    const std::string step = wide(module.operand(spot.loop, 2));
    const std::string distance = code.binary("muli", step, code.constant(spot.ahead, "i64"), "i64");
    const std::string served = code.binary("addi", from, distance, "i64");
    return spot.ahead < 0 ? code.value("arith.cmpi sge, {}, {} : i64", served, wide(module.operand(spot.loop, 0)))
                          : code.value("arith.cmpi slt, {}, {} : i64", served, wide(module.operand(spot.loop, 1)));
}

using ProgramIds = std::array<std::string, 3>;

ProgramIds programIds(Code& code) {
    return {code.value("tt.get_program_id x : i32"), code.value("tt.get_program_id y : i32"),
            code.value("tt.get_program_id z : i32")};
}

/// Ids that the compiler cannot share with the kernel's own. Shared ones cost the untouched copy of the body registers,
/// and a kernel that has none to spare then spills in every program.
ProgramIds separateProgramIds(Code& code) {
    if (!targetsNvidia(code.module()) || triton::moduleNumber(code.module(), "ttg.num-ctas", 1) > 1) {
        return programIds(code);
    }
    return {code.readRegister("ctaid.x"), code.readRegister("ctaid.y"), code.readRegister("ctaid.z")};
}

std::string times(Code& code, const std::string& count, std::uint64_t bytes) {
    return code.binary("muli", count, code.constant(static_cast<std::int64_t>(bytes), "i64"), "i64");
}

std::string advanced(Code& code, std::string_view pointer, const std::string& bytes) {
    return code.value("tt.addptr {}, {} : {}, i64", pointer, bytes, kBytePointer);
}

bool hasSeveralBlocks(const ir::Module& module, OpId function) {
    return module.blocks(module.regions(function).front()).size() > 1;
}

bool canCopyBody(const ir::Module& module, OpId function) {
    return (!hasSeveralBlocks(module, function) || targetsNvidia(module)) &&
           triton::terminatorOf(module, module.body(function)) != OpId::None &&
           std::ranges::none_of(module.nestedOps(function), [&](OpId op) {
               return kindOf(module, op) == Op::WarpSpecialize || kindOf(module, op) == Op::TensorAlloc;
           });
}

/// The function's body with the editor's changes, as ops that can stand in an `if`.
std::string nestedBody(Editor& editor, OpId function) {
    const ir::Module& module = editor.module();
    const ir::RegionId region = module.regions(function).front();
    const ir::Range inside{module[region].text.begin + 1, module[region].text.end - 1};
    if (!hasSeveralBlocks(module, function)) {
        return editor.edited({inside.begin, endOf(module, module.body(function))});
    }
    for (const BlockId block : module.blocks(region)) {
        if (const OpId last = triton::terminatorOf(module, block); kindOf(module, last) == Op::Return) {
            editor.replace(module[last].name, std::string(triton::nameOf(Op::Yield)));
        }
    }
    return fmt::format("\nscf.execute_region {{{}\n}}", editor.edited(inside));
}

} // namespace

Recorder::Recorder(const ir::Module& module, const Layout& layout)
    : m_module(module), m_layout(layout), m_function(triton::kernelFunction(module)),
      m_copiesBody(canCopyBody(module, m_function)), m_editor(module) {}

Recorder::Program Recorder::identify(Code& code) const {
    return m_copiesBody ? Program{code.value("arith.constant true"), std::string(kPlace)}
                        : match(code, programIds(code));
}

Recorder::Program Recorder::match(Code& code, const ProgramIds& ids) const {
    Program program{code.value("arith.constant false"), code.constant(-1, "i64")};
    for (std::size_t place = 0; place < m_layout.programs.size(); ++place) {
        std::string matches = code.value("arith.constant true");
        for (std::size_t axis = 0; axis < ids.size(); ++axis) {
            const std::string wanted = code.constant(m_layout.programs[place][axis], "i32");
            matches = code.binary("andi", matches, code.value("arith.cmpi eq, {}, {} : i32", ids[axis], wanted), "i1");
        }
        program.isChosen = code.binary("ori", program.isChosen, matches, "i1");
        const std::string number = code.constant(static_cast<std::int64_t>(place), "i64");
        program.place = code.value("arith.select {}, {}, {} : i64", matches, number, program.place);
    }
    return program;
}

std::string Recorder::bufferIn(BlockId block) {
    const BlockId partition = triton::partitionAround(m_module, block);
    if (partition == BlockId::None) {
        return std::string(kBuffer);
    }
    const OpId op = m_module[m_module[partition].region].op;
    if (std::ranges::count(m_capturing, op) == 0) {
        m_capturing.push_back(op);
        const ir::Lexer lexer(m_module.text());
        const auto regions = m_module.regions(op);
        m_editor.extendList(m_module[op].name.end, kBuffer);
        for (std::size_t index = 1; index < regions.size(); ++index) {
            const ir::Lexeme keyword = lexer.at(m_module[regions[index - 1]].text.end);
            m_editor.extendList(keyword.end, fmt::format("{}: {}", kPartitionBuffer, kBytePointer));
        }
        m_editor.extendList(lexer.at(m_module[regions.back()].text.end).end, kBytePointer);
    }
    return std::string(kPartitionBuffer);
}

Recorder::Record Recorder::findRecord(Code& code, const Site& site, const Spot& spot) {
    const Program program = identify(code);
    std::string writes = program.isChosen;
    std::string row;
    if (spot.loop != OpId::None) {
        const TripCounters::Counter& counter = m_counters.of(spot.loop);
        row = code.binary("addi", spot.isPrologue ? counter.before : counter.inside, code.constant(spot.ahead, "i32"),
                          "i32");
        const std::string rows = code.constant(m_layout.rows, "i32");
        writes = code.binary("andi", writes, code.value("arith.cmpi ult, {}, {} : i32", row, rows), "i1");
        if (spot.ahead != 0 || spot.isPrologue) {
            writes = code.binary("andi", writes, isWithinLoop(code, spot), "i1");
        }
    }
    const std::uint64_t start = (row.empty() ? m_layout.countBytes() : m_layout.firstRow()) + site.offset;
    std::string bytes = times(code, program.place, row.empty() ? m_layout.fixedBytes : m_layout.rowBytes);
    bytes = code.binary("addi", bytes, code.constant(static_cast<std::int64_t>(start), "i64"), "i64");
    if (!row.empty()) {
        bytes = code.binary("addi", bytes, times(code, code.asI64(row, "i32"), m_layout.rowStride()), "i64");
    }
    return {advanced(code, bufferIn(spot.block), bytes), writes};
}

std::string Recorder::openRecord(Code& code, const Site& site, const Spot& spot) {
    const Record record = findRecord(code, site, spot);
    code.line("scf.if {} {{", record.isDue);
    return record.pointer;
}

std::string Recorder::fieldAt(Code& code, const std::string& pointer, std::uint64_t offset, std::string_view element) {
    const std::string moved = advanced(code, pointer, code.constant(static_cast<std::int64_t>(offset), "i64"));
    return code.value("tt.bitcast {} : {} -> !tt.ptr<{}>", moved, kBytePointer, element);
}

void Recorder::storeCounts() {
    for (const auto& [loop, counter] : m_counters.all()) {
        Code code(m_editor);
        const Program program = identify(code);
        code.line("scf.if {} {{", program.isChosen);
        const std::string counts = advanced(code, bufferIn(m_module[counter.outermost].block),
                                            times(code, program.place, m_layout.counters * sizeof(std::uint32_t)));
        code.line("tt.store {}, {} : !tt.ptr<i32>",
                  fieldAt(code, counts, counter.number * sizeof(std::uint32_t), "i32"), counter.total);
        code.line("}}");
        // Right after the loop a dot may be in flight, and a branch there makes ptxas serialise all dots.
        code.insertAt(endOf(m_module, m_module[counter.outermost].block));
    }
}

// A block that takes more registers may leave room for fewer, which would slow every program and not just the chosen.
void Recorder::limitRegisters(std::uint32_t registers) {
    constexpr std::int64_t kPerMultiprocessor = 65536;
    constexpr std::int64_t kGranule = 8;
    constexpr std::int64_t kFewest = 64;
    const OpId owner = m_module[m_function].parent;
    const bool isSpecialised =
        std::ranges::any_of(m_module.allOps(), [&](OpId op) { return kindOf(m_module, op) == Op::WarpSpecialize; });
    if (!targetsNvidia(m_module) || isSpecialised || m_module.attribute(owner, "ttg.maxnreg")) {
        return;
    }
    const std::int64_t threads = 32 * std::max<std::int64_t>(triton::moduleNumber(m_module, "ttg.num-warps", 4), 1);
    const std::int64_t allotted = std::max((registers + kGranule - 1) / kGranule * kGranule, kFewest);
    const std::int64_t blocks = std::max<std::int64_t>(kPerMultiprocessor / (allotted * threads), 1);
    const std::int64_t most = kPerMultiprocessor / (blocks * threads) / kGranule * kGranule;
    if (most < 255) {
        m_editor.insert(static_cast<std::uint32_t>(m_module.text().find('{', m_module[owner].name.end)) + 1,
                        fmt::format("ttg.maxnreg = {} : i32, ", most));
    }
}

std::string Recorder::finish(std::optional<std::uint32_t> registers) {
    storeCounts();
    m_counters.finish();
    const auto parameters = static_cast<std::uint32_t>(m_module.text().find('(', m_module[m_function].name.end));
    m_editor.extendList(parameters, fmt::format("{}: {} {{tt.divisibility = 16 : i32}}", kBuffer, kBytePointer));
    if (registers) {
        limitRegisters(*registers);
    }
    const auto size = static_cast<std::uint32_t>(m_module.text().size());
    if (!m_copiesBody) {
        return m_editor.edited({0, size});
    }
    // The programs that are not chosen run a copy of the body as it was, and pay nothing.
    const ir::Range region = m_module[m_module.regions(m_function).front()].text;
    Editor untouched(m_module);
    Code code(m_editor);
    const std::string zero = code.constant(0, "i64");
    code.line("{} = arith.addi {}, {} : i64", kPlace, match(code, separateProgramIds(code)).place, zero);
    // That copy comes first, since the same code ran 12% slower from 64 KiB into a kernel. MLIR would turn an `if` on
    // "not chosen" round again.
    const std::string isOther = code.value("arith.cmpi slt, {}, {} : i64", kPlace, zero);
    // If both copies ended alike, Triton would merge their ends, and then give each its own shared memory.
    Code ending(m_editor);
    ending.value("tt.load {} {{isVolatile = true}} : {}", kBuffer, kBytePointer);
    return fmt::format("{}{{\n{}scf.if {} {{{}\n}} else {{{}\n{}}}\ntt.return\n{}", m_editor.edited({0, region.begin}),
                       code.text(), isOther, nestedBody(untouched, m_function), nestedBody(m_editor, m_function),
                       ending.text(), m_module.text({region.end - 1, size}));
}

} // namespace kdbg::instrument
