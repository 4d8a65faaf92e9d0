#include "core/interpreter/ptx/statements.h"

#include "core/base/text.h"

#include <algorithm>
#include <ranges>

namespace kdbg::interpreter::ptx {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

std::string withoutPtxComments(std::string_view text) {
    std::string code;
    while (!text.empty()) {
        const bool isLineComment = text.starts_with("//");
        if (isLineComment || text.starts_with("/*")) {
            const std::string_view end = isLineComment ? "\n" : "*/";
            text.remove_prefix(std::min(text.find(end, 2), text.size() - end.size()) + end.size());
            code += ' ';
        } else {
            code += text.front();
            text.remove_prefix(1);
        }
    }
    return code;
}

std::string_view takeWord(std::string_view& text) {
    text = trim(text);
    const std::string_view word = text.substr(0, std::min(text.find_first_of(kBlanks), text.find('{')));
    text.remove_prefix(word.size());
    return word;
}

std::vector<Statement::Operand> readOperands(std::string_view text) {
    std::vector<Statement::Operand> operands;
    bool isInVector = false;
    for (const auto part : std::views::split(trim(text), ',')) {
        std::string_view item = trim({part.begin(), part.end()});
        operands.resize(operands.size() + (isInVector ? 0 : 1));
        isInVector = (isInVector || item.starts_with('{')) && !item.ends_with('}');
        item.remove_prefix(item.starts_with('{') ? 1 : 0);
        operands.back().emplace_back(trim(item.substr(0, item.find('}'))));
    }
    return operands;
}

} // namespace

bool Statement::has(std::string_view suffix) const {
    return std::ranges::find(suffixes, suffix) != suffixes.end();
}

std::vector<Statement> readStatements(std::string_view text) {
    std::vector<Statement> statements;
    const std::string code = withoutPtxComments(text);
    for (const auto part : std::views::split(code, ';')) {
        std::string_view rest(part.begin(), part.end());
        rest.remove_prefix(std::min(rest.find_first_not_of("{} \t\r\n"), rest.size()));
        if (rest.empty() || rest.starts_with('.')) {
            continue;
        }
        Statement& statement = statements.emplace_back();
        if (rest.starts_with('@')) {
            statement.guard = takeWord(rest).substr(1);
        }
        for (const auto word : std::views::split(takeWord(rest), '.')) {
            (statement.opcode.empty() ? statement.opcode : statement.suffixes.emplace_back())
                .assign(word.begin(), word.end());
        }
        statement.operands = readOperands(rest);
    }
    return statements;
}

} // namespace kdbg::interpreter::ptx
