#include "core/session/session.h"

#include "core/base/finding_kinds.h"

#include <algorithm>

namespace kdbg::session {
namespace {

template <typename Id, typename Row>
Id append(std::vector<Row>& rows, Row row) {
    rows.push_back(std::move(row));
    return static_cast<Id>(rows.size() - 1);
}

} // namespace

ProcessId Session::add(Process process) {
    return append<ProcessId>(processes, std::move(process));
}

DeviceId Session::add(Device device) {
    return append<DeviceId>(devices, std::move(device));
}

KernelId Session::add(Kernel kernel) {
    return append<KernelId>(kernels, std::move(kernel));
}

DocumentId Session::add(Document document) {
    return append<DocumentId>(documents, std::move(document));
}

TensorId Session::add(tensor::Tensor tensor) {
    return append<TensorId>(tensors, std::move(tensor));
}

void Session::add(Finding finding) {
    // A damaged file can give one for each of its lines. Errors have room of their own, so that none is crowded out.
    constexpr std::size_t kMostFindings = 1000;
    const std::size_t limit = finding.severity == Severity::Error ? 2 * kMostFindings : kMostFindings;
    if (findings.size() >= limit && std::ranges::find(findings, finding) == findings.end()) {
        finding = makeFinding(FindingKind::LeftOut, "There were further warnings, which are left out.");
    }
    if (std::ranges::find(findings, finding) == findings.end()) {
        findings.push_back(std::move(finding));
    }
}

void Session::warn(FindingKind kind, std::string message) {
    add(makeFinding(kind, std::move(message)));
}

std::vector<std::string> Session::warnings() const {
    std::vector<std::string> sentences;
    std::ranges::transform(findings, std::back_inserter(sentences), sentenceOf);
    return sentences;
}

std::vector<DocumentId> Session::documentsOf(KernelId kernel) const {
    std::vector<DocumentId> ids;
    for (std::size_t index = 0; index < documents.size(); ++index) {
        if (documents[index].kernel == kernel) {
            ids.push_back(static_cast<DocumentId>(index));
        }
    }
    return ids;
}

std::optional<DocumentId> Session::documentOf(KernelId kernel, ir::Stage stage) const {
    for (std::size_t index = 0; const Document& document : documents) {
        if (document.stage == stage && document.kernel == kernel) {
            return static_cast<DocumentId>(index);
        }
        ++index;
    }
    return std::nullopt;
}

std::optional<DocumentId> Session::documentWith(const Hash& content) const {
    for (std::size_t index = 0; index < documents.size(); ++index) {
        if (documents[index].content->hash() == content) {
            return static_cast<DocumentId>(index);
        }
    }
    return std::nullopt;
}

} // namespace kdbg::session
