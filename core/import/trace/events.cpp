#include "core/import/trace/events.h"

#include "core/base/hash.h"
#include "core/import/json_errors.h"
#include "core/import/trace/json_text.h"

#include <simdjson.h>

namespace kdbg::importer::trace {
namespace {

namespace json = simdjson::ondemand;
using namespace std::string_view_literals;

static_assert(EventParser::kPadding >= simdjson::SIMDJSON_PADDING);

struct Key {
    std::string_view name;
    Field field;
};

constexpr auto kArguments = std::to_array<Key>({
    {"device", Field::Device},
    {"stream", Field::Stream},
    {"correlation", Field::Correlation},
    {"correlation_id", Field::Correlation},
    {"last correlation", Field::LastCorrelation},
    {"graph node id", Field::GraphNode},
    {"marks", Field::Marks},
    {"name", Field::Value},
    {"records", Field::Records},
    {"Sequence number", Field::Sequence},
    {"Input Dims", Field::InputDims},
    {"Input type", Field::InputTypes},
    {"Input Strides", Field::InputStrides},
    {"Concrete Inputs", Field::InputValues},
    {"grid", Field::Grid},
    {"block", Field::Block},
    {"registers per thread", Field::Registers},
    {"shared memory", Field::SharedBytes},
    {"local memory", Field::LocalBytes},
    {"bytes", Field::Bytes},
    {"binary", Field::Binary},
    {"kernel_details", Field::KernelDetails},
    {"memcpy_details", Field::CopyDetails},
    {"memset_details", Field::MemsetDetails},
});

/// Unrolled, so that each comparison is with a constant.
template <std::size_t... Index>
Field argumentNamed(std::string_view key, std::index_sequence<Index...> /*all*/) {
    Field field = Field::Count;
    static_cast<void>(((key == kArguments[Index].name && (field = kArguments[Index].field, true)) || ...));
    return field;
}

std::string_view tokenOf(json::value value) {
    std::string_view token = value.raw_json_token();
    if (token.starts_with('[') || token.starts_with('{')) {
        token = value.raw_json();
    }
    while (!token.empty() && static_cast<unsigned char>(token.back()) <= ' ') {
        token.remove_suffix(1);
    }
    return token == "null"sv ? std::string_view() : token;
}

void set(Event& event, Field field, json::value value) {
    event.tokens[static_cast<std::size_t>(field)] = tokenOf(value);
}

void readArguments(json::value value, Event& event) {
    json::object arguments;
    if (value.get(arguments) != simdjson::SUCCESS) {
        return;
    }
    for (json::field member : arguments) {
        const Field field = argumentNamed(member.escaped_key(), std::make_index_sequence<kArguments.size()>());
        if (field != Field::Count) {
            set(event, field, member.value());
        }
    }
}

bool isUsed(char phase) {
    return "XBEbeiIRM"sv.find(phase) != std::string_view::npos;
}

/// Every other phase of the format, and none at all, as in the empty object that ends some traces.
bool isIgnored(char phase) {
    return phase == 0 || "CnSTpFstfPNODVvc()="sv.find(phase) != std::string_view::npos;
}

void readEvent(json::object object, Event& event) {
    for (json::field member : object) {
        const std::string_view key = member.escaped_key();
        if (key == "ph"sv) {
            const std::string_view token = member.value().raw_json_token();
            event.phase = token.size() > 2 ? token[1] : '?';
            if (!isUsed(event.phase)) {
                return;
            }
        } else if (key == "ts"sv) {
            event.start = nanosecondsOf(tokenOf(member.value()));
        } else if (key == "dur"sv) {
            event.duration = nanosecondsOf(tokenOf(member.value()));
        } else if (key == "name"sv) {
            set(event, Field::Name, member.value());
        } else if (key == "cat"sv) {
            set(event, Field::Category, member.value());
        } else if (key == "pid"sv) {
            set(event, Field::Pid, member.value());
        } else if (key == "tid"sv) {
            set(event, Field::Tid, member.value());
        } else if (key == "id"sv || key == "id2"sv) {
            set(event, Field::Id, member.value());
        } else if (key == "args"sv) {
            readArguments(member.value(), event);
        }
    }
}

std::uint64_t hashOfFields(const Event& event, std::initializer_list<Field> fields) {
    std::uint64_t hash = 0;
    for (const Field field : fields) {
        hash = (hash * 0x9e3779b97f4a7c15) + (event[field].empty() ? 1 : hashOf(event[field]).low);
    }
    return hash;
}

} // namespace

struct EventParser::Simdjson {
    json::parser parser;
};

EventParser::EventParser() : m_simdjson(std::make_unique<Simdjson>()) {}

EventParser::~EventParser() = default;

bool EventParser::parse(std::string_view array) {
    using enum Field;
    m_events.clear();
    try {
        json::document document = m_simdjson->parser.iterate(array.data(), array.size(), array.size() + kPadding);
        for (json::object object : document.get_array()) {
            Event& event = m_events.emplace_back();
            readEvent(object, event);
            if (isIgnored(event.phase)) {
                m_events.pop_back();
                continue;
            }
            if (!isUsed(event.phase)) {
                // With no time, it is counted as unreadable.
                event.start.reset();
            }
            event.what = hashOfFields(event, {Name, Category, Grid, Block, Registers, SharedBytes, LocalBytes, Bytes,
                                              Binary, KernelDetails, CopyDetails, MemsetDetails});
            event.where = hashOfFields(event, {Pid, Tid, Device, Stream});
            if (!event[InputDims].empty()) {
                event.inputs = hashOfFields(event, {InputDims, InputTypes, InputStrides, InputValues});
            }
        }
        return document.at_end();
    } catch (const simdjson::simdjson_error& error) {
        throwIfOutOfMemory(error.error());
        return false;
    }
}

} // namespace kdbg::importer::trace
