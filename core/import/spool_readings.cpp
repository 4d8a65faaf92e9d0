#include "core/import/spool_readings.h"

#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/instrument/readings.h"
#include "core/tensor/properties.h"

namespace kdbg::importer {

std::vector<TensorId> addReadings(session::Session& session, const spool::Fields& fields, const Bytes& payload) {
    const auto data = fields.find("data");
    if (!data) {
        fail("the readings of a watch have no data");
    }
    const Bytes buffer = payload.slice(static_cast<std::size_t>(data->data() - payload.data()), data->size());
    instrument::Readings readings = instrument::decode(instrument::layoutFromJson(fields.text("layout")), buffer);
    for (const std::string& warning : readings.warnings) {
        Finding finding = makeFinding(FindingKind::WatchIncomplete, warning);
        finding.subject = fields.text("kernel");
        session.add(std::move(finding));
    }
    std::vector<TensorId> ids;
    for (tensor::Tensor& tensor : readings.tensors) {
        for (const std::string_view key :
             {instrument::kOverhead, instrument::kAddedSpills, instrument::kCost, tensor::kRun}) {
            if (const auto value = fields.find(key)) {
                tensor.properties.emplace(key, *value);
            }
        }
        if (fields.number("added_spills") > 0) {
            tensor.notes.push_back(fields.text("cost"));
        }
        ids.push_back(session.add(std::move(tensor)));
    }
    return ids;
}

} // namespace kdbg::importer
