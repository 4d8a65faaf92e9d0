#include "core/session/redaction.h"

#include "core/base/ascii.h"
#include "core/session/calls.h"

#include <algorithm>

namespace kdbg::session {
namespace {

/// Each costs a pass over the output.
constexpr std::size_t kMostMaskedSecrets = 64;

/// A short word or a number is likely to be in the output for another reason, such as a printed value.
bool isDistinctive(const std::string& secret) {
    return secret.size() >= 8 && secret.find_first_not_of("0123456789.+-e") != std::string::npos;
}

void maskIn(std::string& text, const Secrets& secrets) {
    for (const std::string& secret : secrets) {
        for (std::size_t at = text.find(secret); at != std::string::npos; at = text.find(secret, at + secret.size())) {
            text.replace(at, secret.size(), secret.size(), '*');
        }
    }
}

/// Every byte keeps its offset, by which printed lines are tied to launches.
class MaskedOutput final : public Blob {
public:
    MaskedOutput(BlobPtr text, Secrets secrets) : m_text(std::move(text)), m_secrets(std::move(secrets)) {
        for (const std::string& secret : m_secrets) {
            m_margin = std::max<std::uint64_t>(m_margin, secret.size());
        }
    }

    std::uint64_t size() const override { return m_text->size(); }

    Bytes read(std::uint64_t offset, std::uint64_t length) const override {
        Bytes part = m_text->read(offset, length);
        // A secret may lie across either end of the part.
        const std::uint64_t end = offset + part.size();
        if (!holdsSecret(part.view()) && !holdsSecret(around(offset).view()) && !holdsSecret(around(end).view())) {
            return part;
        }
        const std::uint64_t before = std::min(offset, m_margin);
        std::string text(m_text->read(offset - before, before).view());
        text.append(part.view()).append(m_text->read(end, std::min(m_margin, size() - end)).view());
        maskIn(text, m_secrets);
        return Bytes(std::move(text)).slice(before, part.size());
    }

private:
    Bytes around(std::uint64_t offset) const {
        const std::uint64_t begin = offset - std::min(offset, m_margin);
        return m_text->read(begin, std::min(size(), offset + m_margin) - begin);
    }

    bool holdsSecret(std::string_view text) const {
        return std::ranges::any_of(m_secrets, [&](const std::string& secret) { return contains(text, secret); });
    }

    BlobPtr m_text;
    Secrets m_secrets;
    std::uint64_t m_margin = 0;
};

void redactProperties(Properties& properties, Secrets& found) {
    for (auto& [name, value] : properties) {
        value = withoutSecrets(value, &found);
    }
}

/// Names that differed only in a secret become one.
void redactRanges(timeline::RangeTable& ranges, Secrets& found) {
    const auto holdsSecret = [](const auto& named) { return withoutSecrets(named.name) != named.name; };
    if (std::ranges::none_of(ranges.labels(), holdsSecret) && std::ranges::none_of(ranges.tracks(), holdsSecret)) {
        return;
    }
    timeline::RangeTable redacted;
    const auto internAll = [&](auto names) {
        std::vector<decltype(redacted.intern(names.front()))> ids;
        for (auto& named : names) {
            named.name = withoutSecrets(named.name, &found);
            ids.push_back(redacted.intern(named));
        }
        return ids;
    };
    const auto labels = internAll(ranges.labels());
    const auto tracks = internAll(ranges.tracks());
    redacted.reserve(ranges.size());
    for (timeline::Range range : ranges.all()) {
        range.label = labels[indexOf(range.label)];
        range.track = tracks[indexOf(range.track)];
        redacted.add(range);
    }
    ranges = std::move(redacted);
}

} // namespace

void redactSecrets(Session& session, Secrets known) {
    redactProperties(session.properties, known);
    for (Process& process : session.processes) {
        redactProperties(process.properties, known);
    }
    for (Kernel& kernel : session.kernels) {
        for (auto& [name, value] : kernel.properties) {
            if (name.ends_with("flags")) {
                value = withoutSecrets(value, &known);
            }
        }
    }
    redactRanges(session.ranges, known);

    std::erase_if(known, [kept = std::size_t{0}](const std::string& secret) mutable {
        return !isDistinctive(secret) || ++kept > kMostMaskedSecrets;
    });
    if (known.empty()) {
        return;
    }
    for (Output& output : session.outputs) {
        output.text = std::make_shared<MaskedOutput>(output.text, known);
    }
    if (session.calls) {
        auto calls = std::make_shared<Calls>(*session.calls);
        for (Call& call : calls->all) {
            for (auto& [name, value] : call.properties) {
                maskIn(value, known);
            }
        }
        session.calls = std::move(calls);
    }
    for (Finding& finding : session.findings) {
        maskIn(finding.message, known);
        for (auto& [name, value] : finding.evidence) {
            maskIn(value, known);
        }
    }
}

} // namespace kdbg::session
