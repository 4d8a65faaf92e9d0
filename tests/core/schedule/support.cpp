#include "tests/core/schedule/support.h"

#include "core/base/files.h"
#include "core/base/text.h"
#include "core/schedule/text.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include <algorithm>

namespace kdbg::test {

using namespace schedule;

std::string readText(const std::filesystem::path& path) {
    return std::string(cleanText(readFile(path)).view());
}

std::string hopperText(std::string_view relative) {
    return readText(dataPath("hopper") / relative);
}

std::string scheduleCase(const std::string& name) {
    return readText(dataPath("schedule/" + name + ".ttgir"));
}

std::vector<std::filesystem::path> filesIn(const std::filesystem::path& folder, std::string_view extension) {
    std::vector<std::filesystem::path> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
        if (entry.path().extension() == extension) {
            files.push_back(entry.path());
        }
    }
    std::ranges::sort(files);
    return files;
}

std::vector<Loop> loopsOf(std::string text, const Options& options) {
    return analyse(ir::Module(std::move(text)), options);
}

Loop onlyLoop(std::string text, const Options& options) {
    std::vector<Loop> loops = loopsOf(std::move(text), options);
    REQUIRE(loops.size() == 1);
    return std::move(loops.front());
}

std::string verdictOf(std::span<const Loop> loops) {
    for (const Verdict verdict : {Verdict::Hazard, Verdict::Unknown}) {
        if (std::ranges::count(loops, verdict, &Loop::verdict) != 0) {
            return std::string(nameOf(verdict));
        }
    }
    return "safe";
}

std::string describe(std::span<const Loop> loops) {
    std::string text;
    for (const Loop& loop : loops) {
        text += loop.sameAs ? "" : fmt::format("line {}: {}\n{}", loop.line, summaryOf(loop), drawText(loop));
    }
    return text;
}

std::string replaced(std::string text, std::string_view from, std::string_view to) {
    const std::size_t at = text.find(from);
    INFO(from);
    REQUIRE(at != std::string::npos);
    return text.replace(at, from.size(), to);
}

namespace {

bool isConsistent(const Loop& loop, const Chart& chart) {
    const std::size_t count = chart.events.size();
    return std::ranges::is_sorted(chart.events, {}, &Event::step) &&
           std::ranges::all_of(chart.events,
                               [&](const Event& event) {
                                   return event.lane < loop.lanes.size() && event.step < chart.steps &&
                                          event.trip.has_value() == (event.phase == Phase::Steady);
                               }) &&
           std::ranges::all_of(
               chart.spans, [&](const Span& span) { return span.issue < count && span.retire.value_or(0) < count; }) &&
           std::ranges::all_of(chart.edges, [&](const Edge& edge) { return edge.from < count && edge.to < count; }) &&
           std::ranges::all_of(chart.slots, [&](const SlotInterval& slot) {
               return slot.buffer < loop.buffers.size() && slot.slot < loop.buffers[slot.buffer].slots &&
                      slot.begin < slot.end && slot.end <= chart.steps && slot.event < count;
           });
}

} // namespace

void checkConsistent(const Loop& loop) {
    CHECK((loop.verdict == Verdict::Hazard) == !loop.hazards.empty());
    CHECK(!loop.reason.empty());
    CHECK(std::ranges::all_of(loop.charts, [&](const Chart& chart) { return isConsistent(loop, chart); }));
    CHECK(std::ranges::all_of(loop.loads, [](const Load& load) { return (load.lead == 0) == !load.reason.empty(); }));
    for (const Hazard& hazard : loop.hazards) {
        CHECK((!hazard.message.empty() && !hazard.fix.empty()));
        CHECK(std::ranges::all_of(hazard.marks, [&](const Hazard::Mark& mark) {
            return loop.charts.at(hazard.chart).events.at(mark.event).op == hazard.op;
        }));
    }
}

} // namespace kdbg::test
