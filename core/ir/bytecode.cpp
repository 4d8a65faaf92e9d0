#include "core/ir/bytecode.h"

#include "core/base/error.h"
#include "core/base/isolation.h"
#include "core/base/memory.h"
#include "core/base/text.h"

#include <llvm/Support/MemoryBuffer.h>
#include <mlir/Bytecode/BytecodeReader.h>
#include <mlir/IR/AsmState.h>
#include <mlir/IR/Diagnostics.h>
#include <mlir/IR/Dialect.h>
#include <mlir/IR/Operation.h>

#include <array>

// The dialects' classes alone: the headers that declare their ops as well take several times as long to compile.
#include <mlir/Dialect/Arith/IR/ArithOpsDialect.h.inc>
#include <mlir/Dialect/ControlFlow/IR/ControlFlowOpsDialect.h.inc>
#include <mlir/Dialect/Func/IR/FuncOpsDialect.h.inc>
#include <mlir/Dialect/Math/IR/MathOpsDialect.h.inc>
#include <mlir/Dialect/MemRef/IR/MemRefOpsDialect.h.inc>
#include <mlir/Dialect/SCF/IR/SCFOpsDialect.h.inc>
#include <mlir/Dialect/Tensor/IR/TensorOpsDialect.h.inc>

namespace kdbg::ir {
namespace {

/// Judged by the dialects in the bytecode's table of strings.
std::string_view converterFor(std::string_view data) {
    struct Converter {
        std::string_view dialect;
        std::string_view command;
    };
    constexpr auto kConverters = std::to_array<Converter>({
        {"vhlo", "stablehlo-translate --deserialize"},
        {"tt", "triton-opt --mlir-print-debuginfo"},
        {"util", "iree-opt --mlir-print-debuginfo"},
        {"hal", "iree-opt --mlir-print-debuginfo"},
        {"flow", "iree-opt --mlir-print-debuginfo"},
        {"iree_linalg_ext", "iree-opt --mlir-print-debuginfo"},
        {"stablehlo", "stablehlo-opt --mlir-print-debuginfo"},
        {"torch", "torch-mlir-opt --mlir-print-debuginfo"},
    });
    for (const Converter& converter : kConverters) {
        if (data.find(fmt::format("{0}{1}{0}", '\0', converter.dialect)) != std::string_view::npos) {
            return converter.command;
        }
    }
    return "mlir-opt --mlir-print-debuginfo";
}

[[noreturn]] void refuse(std::string_view data, std::string_view cause) {
    fail("cannot read this MLIR bytecode ({}); if it is sound, convert it to text with `{}`", cause,
         converterFor(data));
}

std::string decode(std::string_view data) {
    mlir::DialectRegistry dialects;
    dialects.insert<mlir::arith::ArithDialect, mlir::cf::ControlFlowDialect, mlir::func::FuncDialect,
                    mlir::math::MathDialect, mlir::memref::MemRefDialect, mlir::scf::SCFDialect,
                    mlir::tensor::TensorDialect>();
    mlir::MLIRContext context(dialects, mlir::MLIRContext::Threading::DISABLED);
    context.allowUnregisteredDialects();
    std::string cause;
    const mlir::ScopedDiagnosticHandler handler(
        &context, [&](mlir::Diagnostic& diagnostic) { cause = cause.empty() ? diagnostic.str() : cause; });

    // A copy has the alignment that sections ask for.
    const auto buffer = llvm::WritableMemoryBuffer::getNewUninitMemBuffer(data.size(), "", llvm::Align(4096));
    std::ranges::copy(data, buffer->getBufferStart());
    mlir::Block block;
    const mlir::ParserConfig config(&context, false);
    const bool read = mlir::succeeded(mlir::readBytecodeFile(buffer->getMemBufferRef(), &block, config));
    // MLIR takes the first of an unknown op's properties for all of them, and says nothing.
    block.walk([&](mlir::Operation* op) {
        const mlir::Attribute properties = op->isRegistered() ? nullptr : op->getPropertiesAsAttribute();
        if (properties && !llvm::isa<mlir::DictionaryAttr>(properties) && cause.empty()) {
            cause = fmt::format("the encoding of {} is not known", op->getName().getStringRef().str());
        }
    });
    if (!read || !cause.empty()) {
        refuse(data, printable(cause));
    }
    std::string text;
    llvm::raw_string_ostream stream(text);
    for (mlir::Operation& op : block) {
        // An op that does not verify comes out in generic form.
        op.print(stream, mlir::OpPrintingFlags().enableDebugInfo().useLocalScope());
        stream << '\n';
    }
    return text;
}

} // namespace

bool looksLikeBytecode(std::string_view data) {
    return data.starts_with("ML\xefR");
}

// MLIR trusts its bytecode: one wrong byte can make it crash, or ask for any amount of memory.
std::string bytecodeToText(std::string_view data) {
    const IsolationLimits limits{std::min((256 << 20) + 256 * data.size(), largestAllocation()),
                                 static_cast<unsigned>(30 + (data.size() >> 20))};
    std::optional<std::string> text = runIsolated([data] { return decode(data); }, limits);
    if (!text) {
        refuse(data, "MLIR's reader crashed on it, or passed the limit on its memory or time");
    }
    return std::move(*text);
}

} // namespace kdbg::ir
