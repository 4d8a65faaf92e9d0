#include "core/instrument/layout.h"

#include "core/base/error.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace kdbg::instrument {
namespace {

using Json = nlohmann::json;

/// Records start where the widest stores can.
constexpr std::uint64_t kAlignment = 16;
constexpr std::uint64_t kLargestRecord = std::uint64_t{1} << 32;

std::uint64_t aligned(std::uint64_t bytes) {
    return (bytes + kAlignment - 1) / kAlignment * kAlignment;
}

std::string dump(const Json& json) {
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

Json jsonOf(const std::vector<Segment>& segments) {
    Json list = Json::array();
    for (const Segment& it : segments) {
        list.push_back({{"kind", it.kind}, {"ops", it.ops}, {"line", it.line}, {"ahead", it.ahead}});
    }
    return list;
}

std::vector<Segment> segmentsOf(const Json& list) {
    std::vector<Segment> segments;
    for (const Json& it : list) {
        segments.push_back({it.at("kind"), it.at("ops"), it.at("line"), it.at("ahead")});
    }
    return segments;
}

Site siteOf(const Json& json) {
    const auto type = tensor::elementTypeNamed(json.at("dtype").get<std::string>());
    if (!type) {
        fail("a layout has an unknown element type");
    }
    Site site{.name = json.at("name"),
              .op = json.at("op"),
              .line = json.at("line"),
              .offset = json.at("offset"),
              .fields = json.at("fields"),
              .type = *type,
              .shape = json.at("shape"),
              .order = json.at("order"),
              .notes = json.at("notes"),
              .properties = json.at("properties"),
              .segments = segmentsOf(json.at("segments")),
              .warps = json.at("warps")};
    if (!fitsShape(site.order, site.shape)) {
        fail("a layout has an order of cells that does not fit its tile");
    }
    if (!json.at("counter").is_null()) {
        site.counter = json.at("counter").get<std::uint32_t>();
    }
    if (!json.at("iteration").is_null()) {
        site.iteration = json.at("iteration").get<std::int64_t>();
    }
    return site;
}

bool fits(const Site& site, const Layout& layout) {
    const std::uint64_t room = site.counter ? layout.rowBytes : layout.fixedBytes;
    return room <= kLargestRecord && site.offset <= room && site.bytes() <= room - site.offset &&
           (!site.counter || *site.counter < layout.counters);
}

} // namespace

std::uint64_t Site::dataOffset() const {
    return aligned((1 + fields.size()) * sizeof(std::uint64_t));
}

std::uint32_t Site::wordsPerWarp() const {
    return static_cast<std::uint32_t>(aligned((segments.size() + 2) * sizeof(std::uint32_t)) / sizeof(std::uint32_t));
}

std::uint64_t Site::bytes() const {
    if (isProbe()) {
        return std::uint64_t{warps} * wordsPerWarp() * sizeof(std::uint32_t);
    }
    auto size = static_cast<std::uint64_t>((tensor::bitsOf(type) + 7) / 8);
    for (const std::int64_t length : shape) {
        size = std::min(size * std::min(static_cast<std::uint64_t>(length), kLargestRecord - 1), kLargestRecord);
    }
    return dataOffset() + aligned(size);
}

std::uint64_t Layout::countBytes() const {
    return aligned(programs.size() * counters * sizeof(std::uint32_t));
}

std::string toJson(const Layout& layout) {
    Json sites = Json::array();
    for (const Site& site : layout.sites) {
        sites.push_back({{"name", site.name},
                         {"op", site.op},
                         {"line", site.line},
                         {"counter", site.counter ? Json(*site.counter) : Json()},
                         {"offset", site.offset},
                         {"fields", site.fields},
                         {"dtype", nameOf(site.type)},
                         {"shape", site.shape},
                         {"order", site.order},
                         {"iteration", site.iteration ? Json(*site.iteration) : Json()},
                         {"notes", site.notes},
                         {"properties", site.properties},
                         {"segments", jsonOf(site.segments)},
                         {"warps", site.warps}});
    }
    return dump({{"document", layout.document.hex()},
                 {"programs", layout.programs},
                 {"sites", std::move(sites)},
                 {"counters", layout.counters},
                 {"fixed_bytes", layout.fixedBytes},
                 {"row_bytes", layout.rowBytes},
                 {"rows", layout.rows},
                 {"count_bytes", layout.countBytes()},
                 {"first_row", layout.firstRow()},
                 {"row_stride", layout.rowStride()},
                 {"bytes", layout.bytes()}});
}

Layout layoutFromJson(std::string_view json) try {
    const Json parsed = Json::parse(json);
    Layout layout{.document = Hash::fromHex(parsed.at("document").get<std::string>()).value_or(Hash()),
                  .programs = parsed.at("programs"),
                  .counters = parsed.at("counters"),
                  .fixedBytes = parsed.at("fixed_bytes"),
                  .rowBytes = parsed.at("row_bytes"),
                  .rows = parsed.at("rows")};
    for (const Json& site : parsed.at("sites")) {
        if (!fits(layout.sites.emplace_back(siteOf(site)), layout)) {
            fail("a layout has a record outside its row");
        }
    }
    return layout;
} catch (const Json::exception& error) {
    fail("a layout cannot be read: {}", error.what());
}

std::string toJson(const std::vector<Segment>& segments) {
    return dump(jsonOf(segments));
}

std::vector<Segment> segmentsFromJson(std::string_view json) try {
    return segmentsOf(Json::parse(json));
} catch (const Json::exception& error) {
    fail("a probe's segments cannot be read: {}", error.what());
}

} // namespace kdbg::instrument
