#pragma once

#include <set>
#include <string>
#include <string_view>

namespace kdbg {

constexpr std::string_view kRedacted = "REDACTED";

using Secrets = std::set<std::string, std::less<>>;

/// A command line, or other text, with kRedacted in place of each token and password. It finds them after an option or
/// a name that says so, in URLs and headers, and by their shape; also inside quoted scripts and JSON. All else stays as
/// it was, quotes included. The values that it took out are added to `found`.
std::string withoutSecrets(std::string_view text, Secrets* found = nullptr);

} // namespace kdbg
