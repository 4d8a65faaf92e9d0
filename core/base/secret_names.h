#pragma once

#include <string_view>

namespace kdbg {

/// Whether this value of an option, a variable, a header or a JSON key is a credential. `--hf-token`, `DB_PASSWORD` and
/// `apiKey` name one; `--max-tokens`, `--tokenizer`, `--eos-token` and `--password-file` do not.
bool isSecret(std::string_view name, std::string_view value);

/// The length of the well-known kind of token that `text` starts with, such as GitHub's or Hugging Face's, or 0.
std::size_t knownTokenLength(std::string_view text);

/// Long, and a mix of letters and digits, as a generated key is and a word or a path is not.
bool looksGenerated(std::string_view value);

} // namespace kdbg
