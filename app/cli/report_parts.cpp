#include "app/cli/report_parts.h"

#include "core/base/error.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <cmath>

namespace kdbg::cli {
namespace {

std::optional<std::int64_t> parseTime(std::string_view text) {
    using Unit = std::pair<std::string_view, double>;
    for (const auto& [unit, size] : {Unit("ns", 1), {"us", 1e3}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"", 0}}) {
        if (text.ends_with(unit)) {
            const std::optional<double> number = parseNumber<double>(trim(text.substr(0, text.size() - unit.size())));
            const bool isSound = number && *number >= 0 && *number * size < 1e18 && (size > 0 || *number == 0);
            return isSound ? std::optional(std::llround(*number * size)) : std::nullopt;
        }
    }
    return std::nullopt;
}

void addProcess(Json& json, const session::Process& process) {

    json["host"] = textOrNull(process.host);
    json["pid"] = process.pid;
    json["rank"] = orNull(parseNumber<std::int64_t>(propertyOf(process.properties, "rank")));
}

} // namespace

timeline::TimeRange parseRange(const std::string& text, timeline::TimeRange extent) {
    const std::size_t colon = text.find(':');
    const std::string_view first = trim(std::string_view(text).substr(0, colon));
    const std::string_view last = colon == std::string::npos ? "?" : trim(std::string_view(text).substr(colon + 1));
    const std::optional<std::int64_t> from = first.empty() ? 0 : parseTime(first);
    const std::optional<std::int64_t> to = last.empty() ? extent.length() : parseTime(last);
    if (from && *from > extent.length()) {
        fail("--range {}: the run lasts only {}", text, formatDuration(static_cast<double>(extent.length())));
    }
    if (!from || !to || *from > *to) {
        fail("--range {}: give two times in order, such as 1.5ms:2s", text);
    }
    return {extent.begin + *from, extent.begin + std::min(*to, extent.length())};
}

Json autotuningJson(const session::Session& session, const analysis::Autotuning& tuning) {
    Json json{{"launches", tuning.launches},
              {"total_ns", tuning.total},
              {"copies", tuning.copies},
              {"memsets", tuning.memsets},
              {"transfers_ns", tuning.transferTotal},
              {"rounds", Json::array()}};
    for (const analysis::TuningRound& round : tuning.rounds) {
        Json& entry = json["rounds"].emplace_back(Json{{"name", round.name}, {"round", round.number}});
        addProcess(entry, session[round.process]);
        for (const analysis::Configuration& each : round.configurations) {
            const std::optional<Hash>& binary = session[each.kernel].binary;
            entry["configurations"].push_back({{"configuration", each.label},
                                               {"binary", binary ? Json(binary->hex()) : Json()},
                                               {"trials", each.trials},
                                               {"median_ns", each.times ? Json(each.times->median) : Json()},
                                               {"spread_ns", each.times ? Json(each.times->spread) : Json()},
                                               {"ratio", orNull(each.ratio)},
                                               {"chosen", each.chosen}});
        }
    }
    return json;
}

void printAutotuning(const session::Session& session, const analysis::Autotuning& tuning) {
    constexpr auto kRight = Table::Align::Right;
    if (tuning.launches > 0) {
        const std::uint64_t transfers = tuning.copies + tuning.memsets;
        const std::string moved =
            fmt::format(" and {} in {}", formatDuration(static_cast<double>(tuning.transferTotal)),
                        formatCount(transfers, "transfer"));
        fmt::print("\nAutotuning took {} in {}{}, which the table above leaves out.\n",
                   formatDuration(static_cast<double>(tuning.total)),
                   formatCount(tuning.launches, "launch", "launches"), transfers > 0 ? moved : "");
    }
    for (const analysis::TuningRound& round : tuning.rounds) {
        fmt::print("\n");
        Table table({{"trials", kRight},
                     {"median", kRight},
                     {"spread", kRight},
                     {"ratio", kRight},
                     {printable(shortened(analysis::titleOf(session, round), 120))}});
        for (const analysis::Configuration& each : round.configurations) {
            table.addRow({formatCount(each.trials), each.times ? formatDuration(each.times->median) : "?",
                          each.times ? formatDuration(each.times->spread) : "?",
                          each.ratio ? fmt::format("{:.2f}×", *each.ratio) : "?",
                          each.label + (each.chosen ? "  [chosen]" : "")});
        }
        table.print();
    }
}

Json usageJson(const session::Session& session, const std::vector<analysis::DeviceUsage>& devices,
               std::int64_t origin) {
    Json list = Json::array();
    for (const analysis::DeviceUsage& each : devices) {
        Json& entry = list.emplace_back(Json{{"device", each.device ? Json(indexOf(*each.device)) : Json()}});
        addProcess(entry, session[each.process]);
        entry.update({{"busy_ns", each.usage.busy}, {"idle_ns", each.usage.idle()}, {"gaps", Json::array()}});
        for (const timeline::Gap& gap : each.usage.gaps) {
            entry["gaps"].push_back(
                {{"start_ns", gap.time.begin - origin},
                 {"duration_ns", gap.time.length()},
                 {"before", gap.next ? Json(analysis::nameOf(session, session.launches.setupOf(*gap.next))) : Json()}});
        }
    }
    return list;
}

void printUsage(const session::Session& session, const std::vector<analysis::DeviceUsage>& devices) {
    for (const analysis::DeviceUsage& each : devices) {
        fmt::print("{}: {}\n", printable(each.name), printable(analysis::describeUsage(session, each.usage)));
    }
}

Json lossesJson(const session::Session& session, std::int64_t origin) {
    Json list = Json::array();
    for (const timeline::Loss& loss : session.losses) {
        addProcess(list.emplace_back(Json{{"records", loss.count == 0 ? Json() : Json(loss.count)},
                                          {"start_ns", loss.time.begin - origin},
                                          {"duration_ns", loss.time.length()}}),
                   session[loss.process]);
    }
    return list;
}

} // namespace kdbg::cli
