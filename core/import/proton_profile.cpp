#include "core/base/error.h"
#include "core/base/text.h"
#include "core/import/json_errors.h"
#include "core/import/pasted_text.h"
#include "core/import/profiles.h"

#include <simdjson.h>

#include <climits>

namespace kdbg::importer {
namespace {

using simdjson::dom::element;

/// A sampled line is a child of its kernel, named "FILE:LINE@FUNCTION".
session::StallCount placeNamed(std::string_view name) {
    const std::string_view position = name.substr(0, name.rfind('@'));
    const std::size_t colon = position.rfind(':');
    const auto line = parseNumber<std::uint32_t>(position.substr(colon + 1));
    if (colon > PATH_MAX || !line) {
        return {};
    }
    return {.file = std::string(position.substr(0, colon)), .line = *line};
}

class ProtonReader {
public:
    /// Recursion is bounded by simdjson's limit on depth.
    void visit(element node, std::string_view parent) {
        const std::string_view name = node["frame"]["name"];
        const simdjson::dom::array children = node["children"];
        for (const element child : children) {
            visit(child, name);
        }
        // `num_samples` is no use: it counts each sample of a warp that was not issued twice.
        for (const auto& [metric, value] : simdjson::dom::object(node["metrics"])) {
            if (!metric.starts_with("stalled_") || value.get_uint64().value() == 0) {
                continue;
            }
            session::StallCount count = placeNamed(name);
            count.reason = stallReasonName(metric.substr(8));
            count.samples = value;
            counts[std::string(count.line > 0 ? parent : name)].push_back(std::move(count));
        }
    }

    /// By the kernel's name.
    std::map<std::string, std::vector<session::StallCount>> counts;
};

} // namespace

bool readProtonProfile(std::string_view text, const InputFile& file, session::Session& session) {
    text = trim(text.substr(std::min(startOfJson(text), text.size())));
    text.remove_suffix(text.ends_with("```") ? 3 : 0);
    if (!text.starts_with('[') || text.find("\"frame\"") == std::string_view::npos) {
        return false;
    }
    ProtonReader reader;
    try {
        simdjson::dom::parser parser;
        reader.visit(parser.parse(text.data(), text.size()).at(0), {});
    } catch (const simdjson::simdjson_error& error) {
        throwIfOutOfMemory(error.error());
        fail("{}: the Proton profile is damaged or cut short: {}", file.path.string(), error.what());
    }
    if (reader.counts.empty() && file.named) {
        fail("{}: this Proton profile has no PC samples; take it with mode=\"pcsampling\"", file.path.string());
    }
    for (auto& [kernel, counts] : reader.counts) {
        const KernelId id = sampledKernel(session, kernel, file);
        session.stalls.push_back({id, "Proton", 0, std::move(counts)});
    }
    return !reader.counts.empty();
}

} // namespace kdbg::importer
