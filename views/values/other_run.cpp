#include "views/values/other_run.h"

#include "core/analysis/values/tensor_choice.h"
#include "core/analysis/values/tensor_series.h"
#include "core/base/error.h"
#include "core/import/inputs.h"
#include "core/tensor/properties.h"
#include "core/tensor/shape.h"

namespace kdbg::views {
namespace {

/// A flag in Tensor::properties: the tensor was only brought in to compare with.
constexpr std::string_view kBroughtIn = "reference";

session::Session openAsReference(const std::filesystem::path& path, const tensor::Tensor& like,
                                 const Progress& progress) {
    try {
        return importer::open(std::span(&path, 1), {}, progress);
    } catch (const Error& refusal) {
        // Raw bytes mean nothing by themselves, but here their type and shape are known.
        try {
            return importer::open(std::span(&path, 1), {.as = tensor::typeText(like), .packed = like.packed}, progress);
        } catch (const Error& asRaw) {
            fail("{}. Read as raw bytes: {}", refusal.what(), asRaw.what());
        }
    }
}

std::vector<TensorId> ownTensorsOf(const session::Session& session) {
    std::vector<TensorId> ids = analysis::tensorsIn(session, {});
    std::erase_if(ids, [&](TensorId id) { return tensor::hasFlag(session[id], kBroughtIn); });
    return ids;
}

} // namespace

bool OtherRun::isCopy(TensorId tensor) const {
    return indexOf(tensor) >= firstCopy && indexOf(tensor) - firstCopy < session->tensors.size();
}

std::optional<TensorId> OtherRun::counterpartOf(TensorId tensor) const {
    const auto found = comparison.counterparts.find(tensor);
    return found == comparison.counterparts.end()
               ? std::nullopt
               : std::optional(static_cast<TensorId>(firstCopy + indexOf(found->second)));
}

bool OtherRun::compareWith(const session::Session& own, const Progress& progress) {
    auto result = analysis::compareRuns({own, compared}, {*session, ownTensorsOf(*session)}, tolerances, progress);
    comparison = result.value_or(analysis::RunComparison{.summary = "The tensors could not be compared."});
    return result.has_value();
}

OpenedReference openReference(const std::filesystem::path& path, const session::Session& session, TensorId shown,
                              const tensor::Tensor& like, const tensor::CompareOptions& tolerances,
                              const Progress& progress) {
    OtherRun run{.name = path.filename().string(),
                 .session = std::make_shared<session::Session>(openAsReference(path, like, progress)),
                 .compared = ownTensorsOf(session),
                 .firstCopy = session.tensors.size(),
                 .tolerances = tolerances};
    auto extended = std::make_shared<session::Session>(session);
    OpenedReference opened{extended, analysis::addReferences(*extended, *run.session, run.name, shown)};
    for (tensor::Tensor& copy : std::span(extended->tensors).subspan(run.firstCopy)) {
        copy.properties.emplace(kBroughtIn, "1");
    }
    if (run.compared.size() > 1 && run.session->tensors.size() > 1 && run.compareWith(session, progress)) {
        opened.reference = run.counterpartOf(shown).value_or(opened.reference);
        opened.run = std::move(run);
    }
    return opened;
}

} // namespace kdbg::views
