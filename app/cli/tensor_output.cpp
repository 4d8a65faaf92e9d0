#include "app/cli/tensor_output.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/instrument/readings.h"
#include "core/tensor/codes.h"
#include "core/tensor/properties.h"

#include <algorithm>
#include <cmath>

namespace kdbg::cli {

Json numberJson(double value) {
    if (std::isnan(value)) {
        return "nan";
    }
    return std::isinf(value) ? Json(fmt::to_string(value)) : Json(value);
}

Json cellJson(const tensor::Cells& cells, std::uint64_t cell) {
    if (!cells.isKnown(cell)) {
        return nullptr;
    }
    if (isFloat(cells.type())) {
        return numberJson(cells.value(cell));
    }
    const long double value = decodeExactly(cells.type(), cells.code(cell));
    return value < 0 ? Json(static_cast<std::int64_t>(value)) : Json(static_cast<std::uint64_t>(value));
}

Json tensorJson(const session::Session& session, const analysis::LaunchNumbers& numbers, const tensor::Tensor& tensor,
                std::optional<TensorId> id) {
    const tensor::Origin& origin = tensor.origin;
    Json json;
    json["id"] = id ? Json(indexOf(*id)) : Json();
    json["name"] = tensor.name;
    json["dtype"] = nameOf(tensor.type);
    json["shape"] = tensor.shape;
    json["program"] = orNull(origin.program);
    json["iteration"] = orNull(origin.iteration);
    json["missing"] = tensor.missing;
    json["source"] = analysis::sourceName(origin.source);
    json["kernel"] = origin.kernel ? Json(session[*origin.kernel].name) : Json();
    json["launch"] = orNull(origin.launch ? numbers.overall(*origin.launch) : std::nullopt);
    json["strides"] = stridesOf(tensor);
    json["packed"] = tensor.packed;
    for (const std::string_view flag : {tensor::kTypeGuessed, tensor::kShapeUncertain, tensor::kAmbiguous,
                                        tensor::kIterationUncertain, tensor::kMissingIsLowerBound}) {
        json[flag] = hasFlag(tensor, flag);
    }
    for (const std::string_view key : {tensor::kRepeat, tensor::kRun}) {
        json[key] = orNull(parseNumber<std::uint32_t>(propertyOf(tensor, key)));
    }
    for (const std::string_view key : {tensor::kRank, tensor::kFunction, tensor::kFile}) {
        json[key] = hasFlag(tensor, key) ? Json(propertyOf(tensor, key)) : Json();
    }
    json["computed"] = hasFlag(tensor, instrument::kComputed);
    json["notes"] = tensor.notes;
    return json;
}

Json storesJson(const analysis::StoreSearch& search) {
    Json json;
    json["count"] = search.count;
    json["unknown"] = textOrNull(search.obstacle);
    json["stores"] = Json::array();
    for (const analysis::CellStore& store : search.stores) {
        Json& entry = json["stores"].emplace_back();
        entry["program"] = store.program;
        entry["iteration"] = orNull(store.iteration);
        entry["op"] = store.opName;
        entry["stage"] = nameOf(store.stage);
        entry["line"] = store.line;
        entry["source"] = store.source ? Json{{"file", store.source->file}, {"line", store.source->line}} : Json();
        entry["index_in_tile"] = store.indexInTile;
        entry["depends_on"] = textOrNull(store.doubt);
    }
    return json;
}

tensor::Shape parseIndex(std::string_view option, std::string_view text) {
    std::string_view rest = trim(text);
    if ((rest.starts_with('[') && rest.ends_with(']')) || (rest.starts_with('(') && rest.ends_with(')'))) {
        rest = trim(rest.substr(1, rest.size() - 2));
    }
    tensor::Shape index;
    while (!rest.empty()) {
        const std::size_t comma = std::min(rest.find(','), rest.size());
        const auto number = parseNumber<std::int64_t>(trim(rest.substr(0, comma)));
        if (!number || *number < 0) {
            fail("{}: '{}' is not a list of numbers such as 3,17", option, text);
        }
        index.push_back(*number);
        rest.remove_prefix(std::min(comma + 1, rest.size()));
    }
    return index;
}

void printNotes(const session::Session& session, const tensor::Tensor& tensor) {
    for (const std::string& note : tensor.notes) {
        if (std::ranges::find(session.findings, note, &Finding::message) == session.findings.end()) {
            printMessage(fmt::format("note: {}: {}", tensor.name, note));
        }
    }
}

} // namespace kdbg::cli
