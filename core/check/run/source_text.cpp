#include "core/check/run/source_text.h"

#include "core/analysis/finding_list.h"
#include "core/base/properties.h"
#include "core/base/text.h"

#include <algorithm>
#include <filesystem>

namespace kdbg::check {
namespace {

std::vector<std::string> trimmedLinesOf(const Blob& file) {
    const Bytes text = file.readAll();
    std::vector<std::string> lines;
    for (std::string_view rest = text.view(); !rest.empty();) {
        lines.emplace_back(trim(takeLine(rest)));
    }
    return lines;
}

} // namespace

std::string statementAt(const session::Session& session, SourcePlace place) {
    constexpr int kLongestStatement = 12;
    std::string text;
    for (int lines = 0; lines < kLongestStatement; ++lines, ++place.line) {
        const std::string line = analysis::wholeLineAt(session, place);
        text += line.substr(0, line.find('#'));
        if (std::ranges::count(text, '(') <= std::ranges::count(text, ')')) {
            break;
        }
    }
    return text;
}

bool isGenerated(const session::Session& session, const std::string& file) {
    const auto source = session.sources.find(file);
    return source != session.sources.end() &&
           source->second->readAll().view().find("\n@triton_heuristics.") != std::string_view::npos;
}

bool isInLibrary(const session::Session& session, const std::string& file) {
    const std::string_view command = propertyOf(session.properties, "command");
    const std::filesystem::path path(file);
    const bool isNearby = path.is_relative() || file.starts_with(propertyOf(session.properties, "folder")) ||
                          command.find(path.parent_path().native()) != std::string_view::npos ||
                          command.find(path.filename().native()) != std::string_view::npos;
    return !isNearby || file.find("-packages/") != std::string::npos;
}

std::optional<SourcePlace> originalOf(const session::Session& session, const SourcePlace& copy) {
    const std::vector<std::string> lines = trimmedLinesOf(*session.sources.at(copy.file));
    const auto end = lines.begin() + std::min<std::ptrdiff_t>(copy.line, std::ssize(lines));
    const auto afterDef = std::find_if(std::make_reverse_iterator(end), lines.rend(), [](const std::string& line) {
                              return line.starts_with("def ");
                          }).base();
    if (afterDef == lines.begin() || afterDef == end || std::prev(afterDef)->starts_with("def triton_")) {
        return std::nullopt;
    }
    // The copy may have another name, but the lines from its `def` on are the same.
    const std::span body(afterDef, end);
    for (const auto& [file, text] : session.sources) {
        const std::vector<std::string> others =
            isGenerated(session, file) ? std::vector<std::string>() : trimmedLinesOf(*text);
        if (const auto found = std::ranges::search(others, body); !found.empty()) {
            return SourcePlace{file, static_cast<std::uint32_t>(found.end() - others.begin())};
        }
    }
    return std::nullopt;
}

} // namespace kdbg::check
