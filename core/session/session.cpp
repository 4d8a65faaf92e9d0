#include "core/session/session.h"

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

void Session::warn(std::string warning) {
    // A damaged file can give one for each of its lines.
    constexpr std::size_t kMostWarnings = 1000;
    if (warnings.size() >= kMostWarnings && std::ranges::find(warnings, warning) == warnings.end()) {
        warning = "There were further warnings, which are left out.";
    }
    if (std::ranges::find(warnings, warning) == warnings.end()) {
        warnings.push_back(std::move(warning));
    }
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
    for (const DocumentId id : documentsOf(kernel)) {
        if ((*this)[id].stage == stage) {
            return id;
        }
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
