#include "app/cli/schedule_json.h"

#include <array>

namespace kdbg::cli {
namespace {

template <typename Item, typename Convert>
Json listOf(const std::vector<Item>& items, Convert convert) {
    Json list = Json::array();
    for (const Item& item : items) {
        list.push_back(convert(item));
    }
    return list;
}

Json lineOrNull(const ir::Module& module, ir::OpId op) {
    return op == ir::OpId::None ? Json() : Json(module[op].line);
}

Json bufferJson(const schedule::Buffer& buffer) {
    return {
        {"line", buffer.line},          {"name", buffer.name},
        {"slots", buffer.slots},        {"bytes", buffer.bytes != 0 ? Json(buffer.bytes) : Json()},
        {"slot_type", buffer.slotType}, {"memory", buffer.memory == schedule::Memory::Shared ? "shared" : "tensor"}};
}

Json loadJson(const schedule::Load& load) {
    return {{"line", load.line},
            {"lead", orNull(load.lead)},
            {"reason", textOrNull(load.reason)},
            {"obstacle", load.obstacle ? Json(nameOf(*load.obstacle)) : Json()},
            {"inferred", load.inferred},
            {"remedy", textOrNull(load.remedy)}};
}

Json hazardJson(const ir::Module& module, const schedule::Hazard& hazard) {
    return {{"kind", nameOf(hazard.kind)},
            {"line", hazard.line},
            {"message", hazard.message + "; to fix it, " + hazard.fix},
            {"other_line", orNull(hazard.otherLine)},
            {"iteration", orNull(hazard.iteration)},
            {"condition", textOrNull(hazard.condition)},
            {"only_with_trips", orNull(hazard.onlyWithTrips)},
            {"fix", hazard.fix},
            {"fix_line", lineOrNull(module, hazard.fixAt)}};
}

Json opJson(const ir::Module& module, const schedule::BodyOp& op) {
    return {{"line", op.line},
            {"name", module.name(op.op)},
            {"kind", nameOf(op.kind)},
            {"lane", op.lane},
            {"stage", op.stage},
            {"ahead", orNull(op.ahead)},
            {"retired_by", lineOrNull(module, op.retiredBy)},
            {"retired_after", orNull(op.retiredAfter)}};
}

Json eventJson(const schedule::Event& event) {
    return {{"line", event.line}, {"kind", nameOf(event.kind)}, {"phase", nameOf(event.phase)},
            {"lane", event.lane}, {"trip", orNull(event.trip)}, {"iteration", orNull(event.iteration)},
            {"step", event.step}, {"masked", event.masked},     {"slot", orNull(event.slot)}};
}

Json chartJson(const schedule::Chart& chart) {
    const auto span = [](const schedule::Span& each) {
        return Json{{"issue", each.issue}, {"retire", orNull(each.retire)}};
    };
    const auto edge = [](const schedule::Edge& each) {
        constexpr std::array kKinds{"value", "memory", "barrier"};
        return Json{{"from", each.from}, {"to", each.to}, {"kind", kKinds.at(static_cast<std::size_t>(each.kind))}};
    };
    const auto slot = [](const schedule::SlotInterval& each) {
        return Json{{"buffer", each.buffer}, {"slot", each.slot}, {"state", nameOf(each.state)},
                    {"begin", each.begin},   {"end", each.end},   {"iteration", orNull(each.iteration)}};
    };
    return {{"trips", chart.trips},
            {"inputs", chart.inputs},
            {"events", listOf(chart.events, eventJson)},
            {"spans", listOf(chart.spans, span)},
            {"edges", listOf(chart.edges, edge)},
            {"slots", listOf(chart.slots, slot)}};
}

} // namespace

Json toJson(const ir::Module& module, const schedule::Loop& loop, bool charts) {
    const auto advice = [](const schedule::Advice& each) {
        return Json{{"kind", nameOf(each.kind)}, {"line", each.line}, {"message", each.message}};
    };
    Json json{
        {"line", loop.line},
        {"function", loop.function},
        {"depth", loop.depth},
        {"form", nameOf(loop.form)},
        {"same_as", orNull(loop.sameAs)},
        {"stages", loop.stages},
        {"stages_asked", orNull(loop.stagesAsked)},
        {"verdict", nameOf(loop.verdict)},
        {"reason", loop.reason},
        {"arguments", Json::object()},
        {"target", textOrNull(loop.target)},
        {"shared_bytes", loop.sharedBytes},
        {"shared_limit", orNull(loop.sharedLimit)},
        {"buffers", listOf(loop.buffers, bufferJson)},
        {"barriers", listOf(loop.barriers, bufferJson)},
        {"loads", listOf(loop.loads, loadJson)},
        {"hazards", listOf(loop.hazards, [&](const schedule::Hazard& hazard) { return hazardJson(module, hazard); })},
        {"advice", listOf(loop.advice, advice)},
        {"lanes", listOf(loop.lanes, [](const schedule::Lane& lane) { return lane.name; })},
        {"ops", listOf(loop.body, [&](const schedule::BodyOp& op) { return opJson(module, op); })}};
    for (const schedule::Argument& argument : loop.arguments) {
        json["arguments"][argument.name.substr(1)] = argument.value;
    }
    if (charts) {
        json["charts"] = listOf(loop.charts, chartJson);
    }
    return json;
}

Json toJson(const instrument::MeasuredLoop& loop, bool clocks) {
    const auto segment = [](const instrument::MeasuredSegment& each) {
        return Json{{"line", each.line},
                    {"kind", nameOf(each.kind)},
                    {"median_cycles", each.median},
                    {"longest_cycles", each.longest},
                    {"share", each.share}};
    };
    const instrument::MeasuredSegment* wait = loop.longestWait();
    Json json{{"program", orNull(loop.origin.program)},
              {"trips", loop.trips},
              {"warps", loop.warps},
              {"trip_cycles", loop.tripCycles},
              {"overhead", orNull(loop.overhead)},
              {"longest_wait_line", wait ? Json(wait->line) : Json()},
              {"summary", loop.summary()},
              {"segments", listOf(loop.segments, segment)}};
    if (clocks) {
        json["clocks"] = loop.clocks;
    }
    return json;
}

} // namespace kdbg::cli
