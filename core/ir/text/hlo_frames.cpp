#include "core/ir/text/hlo_frames.h"

#include "core/base/text.h"
#include "core/ir/text/scanning.h"
#include "core/ir/types.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>

namespace kdbg::ir {
namespace {

constexpr std::string_view kFiles = "FileNames";
constexpr std::string_view kFunctions = "FunctionNames";
constexpr std::string_view kPlaces = "FileLocations";
constexpr std::string_view kFrames = "StackFrames";

std::string_view metadataOf(std::string_view instruction) {
    return instruction.substr(std::min(instruction.find("metadata={"), instruction.size()));
}

} // namespace

void HloFrames::addLine(std::string_view line) {
    std::string_view rest = line;
    if (const auto number = parseNumber<std::uint32_t>(takeWord(rest))) {
        m_rows[{m_table, *number}] = trim(rest);
    } else {
        m_table = line;
    }
}

std::string_view HloFrames::row(std::string_view table, std::optional<std::uint32_t> number) const {
    const auto found = number ? m_rows.find({table, *number}) : m_rows.end();
    return found == m_rows.end() ? std::string_view() : found->second;
}

std::vector<std::uint32_t> HloFrames::stackOf(std::string_view instruction) const {
    // Some versions print each parent one too high, which shows in a first frame that is its own parent.
    const std::uint32_t excess = numberField(row(kFrames, 1), "parent_frame_id=").value_or(0);
    std::vector<std::uint32_t> stack;
    std::uint32_t id = numberField(metadataOf(instruction), "stack_frame_id=").value_or(0);
    while (!row(kFrames, id).empty() && stack.size() < kDeepestNesting) {
        stack.push_back(id);
        id = numberField(row(kFrames, id), "parent_frame_id=").value_or(excess) - excess;
    }
    return stack;
}

std::vector<Frame> HloFrames::framesOf(std::string_view instruction) const {
    std::vector<Frame> frames;
    for (const std::uint32_t id : stackOf(instruction)) {
        const std::string_view place = row(kPlaces, numberField(row(kFrames, id), "file_location_id="));
        if (const auto line = numberField(place, "line=")) {
            frames.push_back({unescape(row(kFiles, numberField(place, "file_name_id="))), *line,
                              numberField(place, "column="),
                              unescape(row(kFunctions, numberField(place, "function_name_id="))), false});
        }
    }
    const std::string_view metadata = metadataOf(instruction);
    const auto file = fieldOf(metadata, "source_file=");
    if (const auto line = numberField(metadata, "source_line="); frames.empty() && file && line) {
        frames.push_back({unescape(*file), *line, numberField(metadata, "source_column="), {}, false});
    }
    return frames;
}

std::string HloFrames::tablesFor(const std::vector<std::string_view>& instructions) const {
    std::map<std::string_view, std::set<std::uint32_t>> needed;
    const auto need = [&](std::string_view table, std::optional<std::uint32_t> number) {
        const std::string_view text = row(table, number);
        if (!text.empty()) {
            needed[table].insert(*number);
        }
        return text;
    };
    const auto needFrame = [&](std::uint32_t id) {
        const std::string_view place = need(kPlaces, numberField(need(kFrames, id), "file_location_id="));
        need(kFiles, numberField(place, "file_name_id="));
        need(kFunctions, numberField(place, "function_name_id="));
    };
    // The first frame tells how parents are numbered.
    needFrame(1);
    for (const std::string_view instruction : instructions) {
        std::ranges::for_each(stackOf(instruction), needFrame);
    }
    std::string text;
    for (const std::string_view table : std::array{kFiles, kFunctions, kPlaces, kFrames}) {
        if (needed.contains(table)) {
            text += fmt::format("{}\n", table);
            for (const std::uint32_t number : needed[table]) {
                text += fmt::format("{} {}\n", number, row(table, number));
            }
            text += '\n';
        }
    }
    return text;
}

} // namespace kdbg::ir
