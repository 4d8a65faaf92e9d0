#include "core/replay/one_program.h"

#include "core/base/ascii.h"
#include "core/base/text.h"
#include "core/instrument/editor.h"
#include "core/ir/ptx_comments.h"
#include "core/triton/attributes.h"
#include "core/triton/ops.h"

namespace kdbg::replay {
namespace {

std::string irOfOneProgram(const Bytes& text, const Dim3& program, const Dim3& grid) {
    const ir::Module module(text);
    instrument::Editor editor(module);
    for (const ir::OpId op : module.allOps()) {
        const triton::Op kind = triton::kindOf(module, op);
        if ((kind != triton::Op::ProgramId && kind != triton::Op::ProgramCount) || module.results(op).empty()) {
            continue;
        }
        const std::size_t axis = triton::gridAxisOf(module, op).value_or(0);
        if (const std::uint32_t more = kind == triton::Op::ProgramId ? program[axis] : grid[axis] - 1; more > 0) {
            const ir::ValueId number = module.results(op).front();
            instrument::Code code(editor);
            const std::string sum = code.binary("addi", module.name(number), code.constant(more, "i32"), "i32");
            code.insertAt(module[op].text.end);
            for (const ir::Use& use : module.uses(number)) {
                editor.replace(module.operands(use.op)[use.operand].text, sum);
            }
        }
    }
    return editor.edited({0, static_cast<std::uint32_t>(text.size())});
}

/// Absent if it finds its place in the grid in any other way than by `mov.u32 %r1, %ctaid.x;` and its like.
std::optional<std::string> ptxOfOneProgram(const Bytes& text, const Dim3& program, const Dim3& grid) {
    const std::string code = ir::withoutPtxComments(text.view());
    std::string edited;
    for (std::string_view rest = code; !rest.empty();) {
        const std::string_view line = takeLine(rest);
        edited.append(line).push_back('\n');
        const std::size_t at = line.find("ctaid.");
        const std::size_t target = line.find('%');
        if (contains(line, "%cluster") || contains(line, "%ncluster")) {
            return std::nullopt;
        }
        if (at == std::string_view::npos || target > at) {
            continue;
        }
        const std::size_t axis = std::string_view("xyz").find(line.substr(at + 6, 1));
        if (!trim(line).starts_with("mov.u32") || axis >= program.size()) {
            return std::nullopt;
        }
        edited += fmt::format("\tadd.u32 {0}, {0}, {1};\n", line.substr(target, line.find(',') - target),
                              contains(line, "%nctaid") ? grid[axis] - 1 : program[axis]);
    }
    return edited;
}

} // namespace

std::optional<Job> cutToOneProgram(Job job, const Dim3& program) {
    const Dim3 grid = std::exchange(job.grid.value(), Dim3{1, 1, 1});
    for (Variant& variant : job.variants) {
        std::optional<std::string> code;
        if (isTritonIr(variant.stage)) {
            code = irOfOneProgram(variant.code, program, grid);
        } else if (variant.stage == ir::Stage::Ptx) {
            code = ptxOfOneProgram(variant.code, program, grid);
        }
        if (!code) {
            return std::nullopt;
        }
        variant.code = Bytes(std::move(*code));
        variant.recordedBinary = {};
    }
    return job;
}

} // namespace kdbg::replay
