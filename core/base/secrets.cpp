#include "core/base/secrets.h"

#include "core/base/ascii.h"
#include "core/base/secret_names.h"

#include <utility>
#include <vector>

namespace kdbg {
namespace {

constexpr std::size_t kNotFound = std::string_view::npos;
/// Scripts within scripts.
constexpr int kDeepestQuoting = 5;
constexpr std::size_t kLongestName = 100;
constexpr std::size_t kLongestValue = 8192;

struct SecretSpan {
    std::size_t begin = 0;
    std::size_t end = 0;
    /// Without the quoting that the text gives it.
    std::string value;
};

using SecretSpans = std::vector<SecretSpan>;

bool isAmong(char c, std::string_view set) {
    return set.find(c) != kNotFound;
}

bool isInName(char c) {
    return isDigit(c) || (lowerCase(c) >= 'a' && lowerCase(c) <= 'z') || c == '_' || c == '-' || c == '.';
}

void addSpan(SecretSpans& spans, std::string_view text, std::string_view part) {
    if (!part.empty() && part != kRedacted) {
        const auto begin = static_cast<std::size_t>(part.data() - text.data());
        spans.push_back({begin, begin + part.size(), std::string(part)});
    }
}

std::string_view upTo(std::string_view text, std::string_view stops) {
    text = text.substr(0, kLongestValue);
    return text.substr(0, text.find_first_of(stops));
}

std::string_view afterSpaces(std::string_view text) {
    return text.substr(std::min(text.find_first_not_of(' '), text.size()));
}

/// "Bearer" in "Authorization: Bearer abc" is worth keeping.
std::string_view afterScheme(std::string_view value) {
    const std::string first = lowerCased(std::string(upTo(value, " ")));
    const bool isScheme = first == "bearer" || first == "basic" || first == "token";
    return isScheme && first.size() < value.size() ? afterSpaces(value.substr(first.size())) : value;
}

/// `rest` follows "://". A lone user name is a token, except for protocols that log in with a key.
std::string_view credentialsInUrl(std::string_view before, std::string_view rest) {
    const std::string_view url = upTo(rest, " \t\n\"'");
    // People leave / and @ in passwords unescaped, but what follows "host:8080/" is a path.
    const std::size_t colon = url.find(':');
    const std::size_t slash = url.find('/');
    const bool hasPassword =
        colon < slash && !url.starts_with('[') && colon < url.find('@') &&
        (slash == kNotFound || !std::ranges::all_of(url.substr(colon + 1, slash - colon - 1), isDigit));
    const std::size_t at = url.substr(0, hasPassword ? url.find('/', url.find('@')) : slash).rfind('@');
    if (at == kNotFound) {
        return {};
    }
    const std::string_view user = url.substr(0, std::min(colon, at));
    if (looksGenerated(user)) {
        return url.substr(0, at);
    }
    if (colon < at) {
        return url.substr(colon + 1, at - colon - 1);
    }
    return before.ends_with("http") || before.ends_with("https") ? user : std::string_view();
}

/// The secret that follows the `=`, `:` or `,` at `at`, as in a URL's query, in JSON or in Python.
std::string_view secretAfterSign(std::string_view text, std::size_t at) {
    std::string_view before = text.substr(0, at);
    while (before.ends_with(' ')) {
        before.remove_suffix(1);
    }
    const bool isSpaced = before.size() < at;
    before.remove_suffix(before.ends_with(']') ? 1 : 0);
    const bool isQuotedName = before.ends_with('"') || before.ends_with('\'');
    before.remove_suffix(isQuotedName ? 1 : 0);
    std::size_t length = 0;
    while (length < std::min(before.size(), kLongestName) && isInName(before[before.size() - length - 1])) {
        ++length;
    }
    const std::string_view name = before.substr(before.size() - length);

    std::string_view rest = text.substr(at + 1);
    rest = text[at] != '=' || isSpaced ? afterSpaces(rest) : rest;
    const bool isQuoted = rest.starts_with('"') || rest.starts_with('\'');
    const std::string_view value = isQuoted ? afterScheme(upTo(rest.substr(1), rest.substr(0, 1)))
                                            : upTo(afterScheme(rest), " \t\n\"'`\\&;,|<>)}");
    // "Next token: the" is prose, and `secret::run` is C++.
    const bool isProse = text[at] == ':' && !isQuotedName && name.find_first_of("-_") == kNotFound &&
                         lowerCased(std::string(name)).ends_with("token") && !looksGenerated(value);
    // As in ["train", "--token", "abc"].
    const bool isListedOption = isQuotedName && isQuoted && name.starts_with('-') && !value.starts_with('-');
    if (value.empty() || isAmong(value[0], " =:\\") || isProse || (text[at] == ',' && !isListedOption) ||
        !isSecret(name, value)) {
        return {};
    }
    return value;
}

/// What can be told without knowing where a shell would split the text.
void findInText(std::string_view text, SecretSpans& spans) {
    for (std::size_t at = 0; at < text.size(); ++at) {
        const std::string_view rest = text.substr(at);
        std::string_view secret;
        if (rest.starts_with("://")) {
            secret = credentialsInUrl(text.substr(0, at), rest.substr(3));
        } else if (isAmong(rest[0], "=:,")) {
            secret = secretAfterSign(text, at);
        } else if (rest.starts_with("PRIVATE KEY-----")) {
            const std::string_view key = rest.substr(rest.find('-') + 5, kLongestValue);
            secret = key.substr(0, contains(key, "-----END") ? key.find("-----END") : 0);
        } else if (at == 0 || !isInName(text[at - 1]) || text[at - 1] == '.') {
            const std::string_view bearer = rest.starts_with("Bearer ") ? upTo(rest.substr(7), " \t\n\"'\\") : "";
            secret = looksGenerated(bearer) ? bearer : rest.substr(0, knownTokenLength(rest));
        }
        if (!secret.empty()) {
            addSpan(spans, text, secret);
            at = static_cast<std::size_t>(secret.data() - text.data()) + secret.size() - 1;
        }
    }
}

/// A word as a shell would pass it on.
struct ShellWord {
    std::string text;
    /// Where each of its characters was, counting a backslash before it.
    std::vector<std::pair<std::size_t, std::size_t>> places;
    bool wasQuoted = false;
};

/// Unlike splitCommandLine(), this takes any text, and ends a command at each operator.
std::vector<std::vector<ShellWord>> shellCommandsIn(std::string_view text) {
    std::vector<std::vector<ShellWord>> commands(1);
    bool inWord = false;
    char quote = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (quote != '\'' && text.substr(at).starts_with("\\\n")) {
            ++at;
            continue;
        }
        if (quote == 0 && isAmong(c, " \t\n;|&<>)")) {
            inWord = false;
            commands.resize(commands.size() + (c == ' ' || c == '\t' || commands.back().empty() ? 0 : 1));
            continue;
        }
        if (!std::exchange(inWord, true)) {
            commands.back().emplace_back();
        }
        ShellWord& word = commands.back().back();
        if (quote == 0 ? c == '\'' || c == '"' : c == quote) {
            quote = quote == 0 ? c : '\0';
            word.wasQuoted = true;
            continue;
        }
        const std::size_t begin = at;
        if (c == '\\' && quote != '\'' && at + 1 < text.size() && (quote == 0 || isAmong(text[at + 1], "\"\\$`"))) {
            ++at;
        }
        word.text += text[at];
        word.places.emplace_back(begin, at + 1);
    }
    return commands;
}

/// Finds what one command's words hold, given the words before them.
class ArgumentReader {
public:
    /// The part of the next word that is secret.
    std::string_view secretIn(std::string_view word) {
        const std::string_view secret = find(word);
        m_previous = word;
        m_earlier.emplace(word.substr(word.rfind('/') + 1));
        return secret;
    }

private:
    bool follows(std::string_view program) const { return m_earlier.contains(program); }

    /// Short options, whose meaning depends on the program.
    std::string_view findByProgram(std::string_view word) const {
        if ((m_previous == "-p" && (follows("login") || (follows("sshpass") && !follows("ssh") && !follows("scp")))) ||
            (m_previous == "-a" && follows("redis-cli")) ||
            (m_previous == "login" && follows("wandb") && !word.starts_with('-'))) {
            return word;
        }
        if (word.starts_with("-p") && (m_previous == "sshpass" || follows("mysql") || follows("mysqldump"))) {
            return word.substr(2);
        }
        const auto isUser = [](std::string_view flag) {
            return flag == "-u" || flag == "--user" || flag == "--proxy-user";
        };
        if (follows("curl") && (isUser(m_previous) || isUser(upTo(word, "=")) || word.starts_with("-u")) &&
            contains(word, ":")) {
            return word.substr(word.find(':') + 1);
        }
        return {};
    }

    /// `--name=value`, `NAME=value` or `Name: value`, perhaps as the value of an option such as `--env=`.
    std::string_view findNamed(std::string_view word) const {
        const bool mayBeScript = (m_previous.starts_with('-') && m_previous.ends_with('c')) || m_previous == "--wrap" ||
                                 follows("ssh") || word.starts_with("--wrap=");
        while (true) {
            const auto length = static_cast<std::size_t>(std::ranges::find_if_not(word, isInName) - word.begin());
            const std::string_view name = word.substr(0, length);
            const std::string_view rest = word.substr(length);
            const bool isHeader = rest.starts_with(": ") && (m_previous == "-H" || contains(m_previous, "header"));
            if ((!rest.starts_with('=') && !isHeader) || (mayBeScript && !isHeader && contains(word, " "))) {
                return {};
            }
            word = isHeader ? afterScheme(afterSpaces(rest.substr(1))) : rest.substr(1);
            if (isSecret(name, word)) {
                return word;
            }
            if (!name.starts_with('-')) {
                return {};
            }
        }
    }

    std::string_view find(std::string_view word) const {
        const bool isAfterName = std::ranges::all_of(m_previous, isInName) &&
                                 (m_previous.starts_with('-') || (follows("set") && contains(m_previous, "_")));
        if (isAfterName && (!word.starts_with('-') || (!word.starts_with("--") && looksGenerated(word))) &&
            isSecret(m_previous, word)) {
            return word;
        }
        const std::string_view secret = findByProgram(word);
        return secret.empty() ? findNamed(word) : secret;
    }

    std::string_view m_previous;
    std::set<std::string_view> m_earlier;
};

/// In order, and without overlaps.
SecretSpans merged(SecretSpans spans) {
    std::ranges::stable_sort(spans, [](const SecretSpan& a, const SecretSpan& b) {
        return std::pair(a.begin, b.end) < std::pair(b.begin, a.end);
    });
    SecretSpans result;
    for (SecretSpan& span : spans) {
        if (!result.empty() && span.begin < result.back().end) {
            result.back().end = std::max(result.back().end, span.end);
        } else {
            result.push_back(std::move(span));
        }
    }
    return result;
}

SecretSpans findSecrets(std::string_view text, int depth) {
    SecretSpans spans;
    findInText(text, spans);
    // Most names of ranges and kernels end here.
    const bool mayBeCommand = contains(text, " -") || text.starts_with('-') || contains(text, "login") ||
                              contains(text, "set ") || text.find_first_of("='\"") != kNotFound;
    if (depth == kDeepestQuoting || !mayBeCommand) {
        return spans;
    }
    for (const std::vector<ShellWord>& command : shellCommandsIn(text)) {
        ArgumentReader reader;
        for (const ShellWord& word : command) {
            SecretSpans inWord;
            addSpan(inWord, word.text, reader.secretIn(word.text));
            if (word.wasQuoted) {
                std::ranges::move(findSecrets(word.text, depth + 1), std::back_inserter(inWord));
            }
            for (SecretSpan& span : inWord) {
                spans.push_back(
                    {word.places[span.begin].first, word.places[span.end - 1].second, std::move(span.value)});
            }
        }
    }
    return merged(std::move(spans));
}

} // namespace

std::string withoutSecrets(std::string_view text, Secrets* found) {
    std::string result;
    std::size_t done = 0;
    for (SecretSpan& span : findSecrets(text, 0)) {
        result.append(text.substr(done, span.begin - done)).append(kRedacted);
        done = span.end;
        if (found) {
            found->insert(std::move(span.value));
        }
    }
    return result.append(text.substr(done));
}

} // namespace kdbg
