#include "core/base/secret_names.h"

#include "core/base/ascii.h"

#include <array>
#include <vector>

namespace kdbg {
namespace {

constexpr std::string_view kSecretEndings =
    "password passwords passwd passphrase secret secrets credential credentials "
    "creds apikey accesskey secretkey privatekey authtoken accesstoken "
    "apitoken authorization cookie jwt bearer";
/// These are secret after one of kCredentialOwners, or if the value looks generated. Compilers have passes too.
constexpr std::string_view kDoubtfulEndings = "key keys pass pw pwd auth pat sig signature tokens";
constexpr std::string_view kCredentialOwners =
    "access account admin api app auth aws azure basic client comet db encryption ftp gh github hf http license login "
    "master mysql openai pg private proxy redis root secret signing smtp ssh subscription user wandb";
/// What a language model's tokens are called.
constexpr std::string_view kVocabularyWords =
    "add blank bos cls draft end eod eos eot first image last mask max min n new next num pad padding per placeholder "
    "prefix sep special start stop think unk video";
constexpr std::string_view kSwitchWords = "no use ask prompt show with without skip require";

struct TokenShape {
    std::string_view prefix;
    std::size_t leastRest;
    /// What may follow the prefix, besides letters and digits.
    std::string_view punctuation{};
};

constexpr auto kTokenShapes = std::to_array<TokenShape>({
    {"hf_", 20},
    {"api_org_", 20},
    {"ghp_", 20},
    {"gho_", 20},
    {"ghu_", 20},
    {"ghs_", 20},
    {"ghr_", 20},
    {"github_pat_", 20, "_"},
    {"glpat-", 20, "_-"},
    {"sk-", 20, "_-"},
    {"sk_live_", 16},
    {"sk_test_", 16},
    {"xoxb-", 10, "-"},
    {"xoxp-", 10, "-"},
    {"xoxa-", 10, "-"},
    {"xapp-", 10, "-"},
    {"AKIA", 16},
    {"ASIA", 16},
    {"AIza", 30, "_-"},
    {"ya29.", 20, "_-."},
    {"nvapi-", 20, "_-"},
    {"wandb_v1_", 20, "_"},
    {"pypi-", 40, "_-"},
    {"npm_", 30},
    {"dckr_pat_", 20, "_-"},
    {"gsk_", 30},
    {"eyJ", 30, "_-."},
    {"hooks.slack.com/services/", 20, "/"},
});

bool isUpperCase(char c) {
    return c != lowerCase(c);
}

bool isLetterOrDigit(char c) {
    return isDigit(c) || (lowerCase(c) >= 'a' && lowerCase(c) <= 'z');
}

template <typename Test>
bool anyListed(std::string_view list, Test test) {
    for (std::size_t at = 0; at < list.size();) {
        const std::size_t end = std::min(list.find(' ', at), list.size());
        if (test(list.substr(at, end - at))) {
            return true;
        }
        at = end + 1;
    }
    return false;
}

bool isListed(std::string_view list, std::string_view word) {
    return anyListed(list, [&](std::string_view listed) { return listed == word; });
}

/// In lower case, split at punctuation and where camelCase begins a word. A number, as in `API_KEY_2`, is left out.
std::vector<std::string> wordsOfName(std::string_view name) {
    std::vector<std::string> words;
    char previous = '-';
    for (const char c : name) {
        const bool isLetter = isLetterOrDigit(c) && !isDigit(c);
        if (isLetter && (previous == '-' || (isUpperCase(c) && !isUpperCase(previous)))) {
            words.emplace_back();
        }
        if (isLetter) {
            words.back() += lowerCase(c);
        }
        previous = isLetter ? c : '-';
    }
    return words;
}

/// Such as `$HF_TOKEN`, which says only where the secret is.
bool isShellReference(std::string_view value) {
    return value.starts_with("${") || value.starts_with("$(") ||
           (value.size() > 1 && value[0] == '$' && !isDigit(value[1]) &&
            std::ranges::all_of(value.substr(1), [](char c) { return isUpperCase(c) || isDigit(c) || c == '_'; }));
}

} // namespace

bool looksGenerated(std::string_view value) {
    std::size_t changes = 0;
    for (std::size_t at = 1; at < value.size(); ++at) {
        const char a = value[at - 1];
        const char b = value[at];
        if (isLetterOrDigit(a) && isLetterOrDigit(b)) {
            changes += isDigit(a) != isDigit(b) || (!isDigit(a) && !isUpperCase(a) && isUpperCase(b)) ? 1 : 0;
        }
    }
    return value.size() >= 16 && changes >= 4 && !value.starts_with('/') && !contains(value, " ");
}

bool isSecret(std::string_view name, std::string_view value) {
    std::vector<std::string> words = wordsOfName(name);
    if (words.size() > 1 && isListed("value string", words.back())) {
        words.pop_back();
    }
    if (words.empty() || value.empty() || isShellReference(value) ||
        isListed("true false none null", lowerCased(std::string(value.substr(0, 6))))) {
        return false;
    }
    const std::string& last = words.back();
    const std::string_view before = words.size() > 1 ? std::string_view(words[words.size() - 2]) : "";
    const bool isStrong = anyListed(kSecretEndings, [&](std::string_view ending) { return last.ends_with(ending); });
    if (!isStrong && !last.ends_with("token") && !isListed(kDoubtfulEndings, last)) {
        return false;
    }
    if (looksGenerated(value)) {
        return true;
    }
    if (words.size() > 1 && isListed(kSwitchWords, words.front())) {
        return false;
    }
    if (last == "token") {
        const bool isCount = value.size() <= 6 && std::ranges::all_of(value, isDigit);
        return isListed(kCredentialOwners, before) || (!isCount && !isListed(kVocabularyWords, before));
    }
    const bool isLogin = (last == "auth" && contains(value, ":")) || (last == "pwd" && name != "PWD") || last == "pw";
    return isStrong || isLogin || (last != "tokens" && isListed(kCredentialOwners, before));
}

std::size_t knownTokenLength(std::string_view text) {
    for (const TokenShape& shape : kTokenShapes) {
        if (text.empty() || text[0] != shape.prefix[0] || !text.starts_with(shape.prefix)) {
            continue;
        }
        // No token is longer, and a text of many prefixes must not take quadratic time.
        std::string_view rest = text.substr(shape.prefix.size(), 8192);
        const auto* end = std::ranges::find_if(
            rest, [&](char c) { return !isLetterOrDigit(c) && !contains(shape.punctuation, {&c, 1}); });
        rest = {rest.begin(), end};
        // Names such as `sk-learn-comparison-baseline` have neither.
        const bool isNoPhrase = shape.punctuation.empty() || std::ranges::any_of(rest, isDigit) ||
                                std::ranges::any_of(rest, isUpperCase) || !contains(rest, "-");
        if (rest.size() >= shape.leastRest && isNoPhrase) {
            return shape.prefix.size() + rest.size();
        }
    }
    return 0;
}

} // namespace kdbg
