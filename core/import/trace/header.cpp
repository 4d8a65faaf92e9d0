#include "core/import/trace/header.h"

#include "core/import/json_errors.h"
#include "core/import/labels.h"
#include "core/import/trace/json_text.h"
#include "core/session/clocks.h"
#include "core/timeline/limits.h"

#include <fmt/format.h>
#include <simdjson.h>

namespace kdbg::importer::trace {
namespace {

using simdjson::dom::element;

// Kineto's names, and a session's.
constexpr auto kDeviceFacts = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"numSms", "multiprocessors"},
    {"totalGlobalMem", "memory"},
    {"maxThreadsPerMultiprocessor", "threads_per_multiprocessor"},
    {"regsPerMultiprocessor", "registers_per_multiprocessor"},
    {"sharedMemPerMultiprocessor", "shared_memory_per_multiprocessor"},
    {"sharedMemPerBlockOptin", "shared_memory_limit"},
});

std::string textIn(element object, std::string_view key) {
    std::string_view text;
    return object[key].get(text) == simdjson::SUCCESS ? std::string(text) : std::string();
}

std::optional<std::int64_t> integerIn(element object, std::string_view key) {
    element value;
    return object[key].get(value) == simdjson::SUCCESS ? integerOf(simdjson::minify(value)) : std::nullopt;
}

void readDevices(element list, Header& header) {
    for (const element entry : simdjson::dom::array(list)) {
        session::Device& device = header.devices[integerIn(entry, "id").value_or(0)];
        device.name = asLabel(textIn(entry, "name"));
        if (const auto major = integerIn(entry, "computeMajor")) {
            device.properties["compute_capability"] =
                fmt::format("{}.{}", *major, integerIn(entry, "computeMinor").value_or(0));
        }
        for (const auto& [key, property] : kDeviceFacts) {
            if (const auto value = integerIn(entry, key)) {
                device.properties[std::string(property)] = std::to_string(*value);
            }
        }
    }
}

void readOwn(element own, Header& header) {
    header.lost = static_cast<std::uint64_t>(integerIn(own, "lost").value_or(0));
    for (const element entry : simdjson::dom::array(own["processes"])) {
        session::Process process{textIn(entry, "host"), integerIn(entry, "pid").value_or(0)};
        for (const std::string_view key : {std::string_view("rank"), session::kClockOffset}) {
            if (const std::string value = textIn(entry, key); !value.empty()) {
                process.properties.emplace(key, value);
            }
        }
        header.processes.push_back(std::move(process));
    }
}

void readMember(std::string_view key, std::string_view value, Header& header) {
    simdjson::dom::parser parser;
    const auto parse = [&] { return parser.parse(value.data(), value.size()).value(); };
    if (key == "baseTimeNanoseconds") {
        const std::optional<std::int64_t> time = integerOf(value);
        header.baseTime = time >= 0 && time < timeline::kLargestTime ? time : std::nullopt;
    } else if (key == "schemaVersion") {
        header.isOfOneProcess = true;
    } else if (key == "host_name") {
        header.host = asLabel(textOf(value));
    } else if (key.ends_with("_version") && !value.starts_with('{') && !value.starts_with('[')) {
        header.properties[std::string(key)] = textOf(value);
    } else if (key == "deviceProperties") {
        readDevices(parse(), header);
    } else if (key == "distributedInfo") {
        header.rank = integerIn(parse(), "rank");
    } else if (key == "kdbg") {
        readOwn(parse(), header);
    }
}

} // namespace

std::size_t Header::read(std::string_view text, std::size_t at) {
    while ((at = text.find_first_not_of(", \n\r\t", at)) != kNowhere && text[at] == '"') {
        const std::size_t keyEnd = endOfValue(text, at);
        const std::size_t value = text.find_first_not_of(": \n\r\t", keyEnd);
        if (value == kNowhere) {
            break;
        }
        const std::string_view key = text.substr(at + 1, keyEnd - at - 2);
        if (key == "traceEvents" && text[value] == '[') {
            return value + 1;
        }
        at = endOfValue(text, value);
        try {
            readMember(key, text.substr(value, at - value), *this);
        } catch (const simdjson::simdjson_error& error) {
            // Otherwise another tool may mean something else by the name.
            throwIfOutOfMemory(error.error());
        }
    }
    return kNowhere;
}

} // namespace kdbg::importer::trace
