#include "core/interpreter/ptx/statements.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/ir/ptx_comments.h"

#include <algorithm>
#include <ranges>

namespace kdbg::interpreter::ptx {
namespace {

constexpr std::string_view kBlanks = " \t\r\n";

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

/// Registers are known by their names alone, so one that hides another cannot be run.
class Scopes {
public:
    void follow(std::string_view braces) {
        for (const char brace : braces) {
            if (brace == '{') {
                m_starts.push_back(m_names.size());
            } else if (brace == '}' && !m_starts.empty()) {
                m_names.resize(m_starts.back());
                m_starts.pop_back();
            }
        }
    }

    void declare(std::string_view declaration) {
        while (trim(declaration).starts_with('.')) {
            takeWord(declaration);
        }
        for (const Statement::Operand& operand : readOperands(declaration)) {
            const std::string name = operand.front().substr(0, operand.front().find('<'));
            if (std::ranges::count(m_names, name) > 0) {
                fail("its PTX declares {} again in an inner block", printable(name));
            }
            m_names.push_back(name);
        }
    }

private:
    std::vector<std::string> m_names;
    std::vector<std::size_t> m_starts;
};

} // namespace

bool Statement::has(std::string_view suffix) const {
    return std::ranges::find(suffixes, suffix) != suffixes.end();
}

std::vector<Statement> readStatements(std::string_view text) {
    std::vector<Statement> statements;
    const std::string code = ir::withoutPtxComments(text);
    Scopes scopes;
    for (const auto part : std::views::split(code, ';')) {
        std::string_view rest(part.begin(), part.end());
        const std::size_t start = std::min(rest.find_first_not_of("{} \t\r\n"), rest.size());
        scopes.follow(rest.substr(0, start));
        rest.remove_prefix(start);
        if (rest.starts_with(".reg")) {
            scopes.declare(rest);
        }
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
