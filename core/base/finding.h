#pragma once

#include "core/base/ids.h"

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kdbg {

enum class Severity : std::uint8_t {
    /// For these inputs the program is wrong, or its result depends on timing or on memory that is not its own.
    Error,
    /// Probably wrong, or costs real time, or what kdbg shows is incomplete.
    Warning,
    /// Worth knowing.
    Advice,
};

/// Listed in finding_kinds.h, so that a new kind rebuilds only the files that name kinds.
enum class FindingKind : std::uint16_t;

/// A line of the user's own source code.
struct SourcePlace {
    std::string file;
    std::uint32_t line = 0;

    auto operator<=>(const SourcePlace&) const = default;
};

/// Something that deserves the user's attention. Start one with makeFinding().
struct Finding {
    FindingKind kind{};
    Severity severity = Severity::Warning;
    /// For people only. What a program needs to know belongs in the other fields.
    std::string message;
    /// What to change; may be empty.
    std::string remedy;
    /// The name of what it concerns, where the message leaves that out: a kernel, or a print's label.
    std::string subject;
    /// The facts behind the message, such as `file` or `spill_bytes`.
    Properties evidence;
    /// How many like findings it stands for.
    std::uint64_t count = 1;
    /// The time that a fix would save, in nanoseconds.
    std::optional<std::int64_t> gainNs;

    // Its place. Any part may be absent.
    std::optional<SourcePlace> source;
    /// Further lines that take part, such as the other access of a race.
    std::vector<SourcePlace> related;
    std::optional<KernelId> kernel;
    std::optional<LaunchId> launch;
    std::optional<Dim3> program;
    std::optional<std::int64_t> iteration;
    std::optional<DocumentId> document;
    /// In `document`.
    std::optional<std::uint32_t> line;
    std::optional<OpRef> op;
    std::optional<TensorId> tensor;

    bool operator==(const Finding&) const = default;
};

/// With the severity that its kind usually has.
Finding makeFinding(FindingKind kind, std::string message, std::string remedy = {});

/// The subject, message and remedy as one line of text.
std::string sentenceOf(const Finding& finding);

/// Stable names, as in JSON and in a session file.
std::string_view nameOf(Severity severity);
std::string_view nameOf(FindingKind kind);
std::optional<Severity> severityNamed(std::string_view name);
/// A name that only a later kdbg knows gives FindingKind::Session.
FindingKind findingKindNamed(std::string_view name);

/// Whether the kind is a doubt about the recording or its inputs. JSON gives all these the `kind` "session".
bool isSessionDoubt(FindingKind kind);

} // namespace kdbg
