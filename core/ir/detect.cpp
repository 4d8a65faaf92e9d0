#include "core/ir/detect.h"

#include "core/base/ascii.h"
#include "core/base/text.h"
#include "core/ir/mlir/lexer.h"
#include "core/ir/text/scanning.h"

#include <algorithm>

namespace kdbg::ir {
namespace {

bool isLlvmLine(std::string_view line) {
    return line.starts_with("; ModuleID") || line.starts_with("target triple =") ||
           line.starts_with("target datalayout =") || line.starts_with("source_filename =") ||
           ((line.starts_with("define ") || line.starts_with("declare ")) && contains(line, " @") &&
            contains(line, "("));
}

bool isPtxLine(std::string_view line) {
    const std::string_view word = takeWord(line);
    const std::string_view next = takeWord(line);
    // `.target` alone decides nothing: newer listings of SASS have it too.
    return (word == ".version" && parseNumber<double>(next)) || word == ".entry" || word == ".amdgcn_target" ||
           (word == ".visible" && (next == ".entry" || next == ".func"));
}

bool isSassLine(std::string_view line) {
    if (line.starts_with(".headerflags") || line.starts_with(".elftype") || line.starts_with("//## File \"")) {
        return true;
    }
    std::string_view rest = line;
    const std::string_view word = takeWord(rest);
    return (word.size() >= 8 && word.starts_with("/*") && word.ends_with("*/") && contains(line, ";") &&
            word.find_first_not_of("0123456789abcdef", 2) == word.size() - 2) ||
           (word.size() == 10 && std::ranges::count(word, ':') == 4 && line.ends_with(';'));
}

/// A log or a launcher may have put its own words first, as in "[rank0]:module {".
bool opensModuleAfterPrefix(std::string_view line) {
    return line.ends_with('{') &&
           (line.ends_with(" module {") || line.ends_with(":module {") || line.ends_with(R"("builtin.module"() ({)") ||
            contains(line, " module attributes {") || contains(line, ":module attributes {"));
}

bool isMlirLine(std::string_view line) {
    if (line.starts_with("//")) {
        return isDumpHeader(line);
    }
    if (opensModuleAfterPrefix(line)) {
        return true;
    }
    const Lexer lexer(line);
    const Lexeme first = lexer.at(0);
    if (lexer.startsAlias(first)) {
        return contains(line, "loc(") || contains(line, "<");
    }
    if (lexer.startsOpWithResults(first) || lexer.startsGenericOp(first)) {
        return true;
    }
    if (lexer.isWord(first, "module")) {
        const Lexeme next = lexer.after(first);
        return next.is('{') || next.is(Lexeme::Kind::Symbol) || lexer.isWord(next, "attributes");
    }
    const bool opName = lexer.isDotted(first) || lexer.isWord(first, "func");
    return opName && line.substr(first.end).starts_with(' ') && contains(line, " @") &&
           (isFunctionName(lexer.text(first)) || line.ends_with('{'));
}

} // namespace

Syntax detectSyntax(std::string_view text) {
    while (!text.empty()) {
        const std::string_view line = trim(takeLine(text));
        // Printed values can fill gigabytes, with or without a launcher's prefix.
        if (line.empty() || line.starts_with("pid (") || contains(line.substr(0, 80), "pid (")) {
            continue;
        }
        // XLA's own tests leave the header out.
        if (line.starts_with("HloModule ") || (line.starts_with("ENTRY ") && line.ends_with('{')) ||
            (line.starts_with("ROOT ") && contains(line, " = ") && contains(line, "("))) {
            return Syntax::Hlo;
        }
        if (isLlvmLine(line)) {
            return Syntax::Llvm;
        }
        if (isPtxLine(line)) {
            return Syntax::Ptx;
        }
        if (isSassLine(line)) {
            return Syntax::Sass;
        }
        if (isMlirLine(line)) {
            return Syntax::Mlir;
        }
    }
    return Syntax::Plain;
}

Stage detectStage(std::string_view text, Syntax syntax) {
    switch (syntax) {
    case Syntax::Llvm: return Stage::Llvm;
    case Syntax::Ptx: return contains(text, ".amdgcn_target") ? Stage::Other : Stage::Ptx;
    case Syntax::Sass: return Stage::Sass;
    case Syntax::Hlo: return Stage::Hlo;
    case Syntax::LineTable: return Stage::Cubin;
    case Syntax::Plain: return Stage::Other;
    case Syntax::Mlir: break;
    }
    // One dump, cut from a log with its header, is just IR.
    int dumps = 0;
    bool triton = false;
    bool layouts = false;
    while (!text.empty() && dumps < 2) {
        const std::string_view line = trim(takeLine(text));
        dumps += isDumpHeader(line) ? 1 : 0;
        if (!layouts && !line.starts_with("//")) {
            triton = triton || contains(line, " tt.") || line.starts_with("tt.") || contains(line, "\"tt.") ||
                     contains(line, "!tt.");
            layouts = contains(line, "ttg.") || contains(line, "triton_gpu.");
        }
    }
    if (dumps >= 2) {
        return Stage::PassLog;
    }
    if (layouts) {
        return Stage::Ttgir;
    }
    return triton ? Stage::Ttir : Stage::Mlir;
}

} // namespace kdbg::ir
