#include "core/capture/iree/run_flags.h"

#include "core/base/files.h"
#include "core/base/text.h"

#include <algorithm>

namespace kdbg::capture {
namespace {

constexpr std::string_view kFlagFile = "--flagfile=";
/// A flag file may name another, or itself.
constexpr int kDeepestFlagFile = 4;

} // namespace

RunFlags::RunFlags(std::vector<std::string> command) : m_command(std::move(command)) {
    for (std::size_t origin = 0; origin < m_command.size(); ++origin) {
        add(m_command[origin], origin, 0);
    }
}

void RunFlags::add(std::string_view word, std::size_t origin, int depth) {
    if (word.starts_with(kFlagFile)) {
        const std::string path(word.substr(kFlagFile.size()));
        if (std::error_code absent; std::filesystem::is_regular_file(path, absent) && depth < kDeepestFlagFile) {
            const Bytes text = readFile(path);
            for (std::string_view rest = text.view(); !rest.empty();) {
                const std::string_view line = trim(takeLine(rest));
                if (!line.empty() && !line.starts_with('#') && !line.starts_with("//")) {
                    add(line, origin, depth + 1);
                }
            }
            return;
        }
        m_unreadFiles.push_back(path);
    }
    m_words.emplace_back(word);
    m_origins.push_back(origin);
}

std::vector<std::string> RunFlags::values(std::string_view flag) const {
    std::vector<std::string> values = valuesOfFlag(m_words, flag);
    for (std::string& value : values) {
        const std::string_view text = trim(value);
        const bool isQuoted = text.size() >= 2 && text.front() == '"' && text.back() == '"';
        value = std::string(isQuoted ? trim(text.substr(1, text.size() - 2)) : text);
    }
    return values;
}

std::vector<std::string> RunFlags::commandWithModule(const std::filesystem::path& module,
                                                     const std::filesystem::path& folder) const {
    const auto [place, offset] = placesOfFlag(m_words, "module").back();
    const std::string replaced = m_words[place].substr(0, offset) + module.string();
    std::vector<std::string> command = m_command;
    std::string& word = command[m_origins[place]];
    if (!word.starts_with(kFlagFile)) {
        word = replaced;
        return command;
    }
    std::string lines;
    for (std::size_t at = 0; at < m_words.size(); ++at) {
        if (m_origins[at] == m_origins[place]) {
            lines.append(at == place ? replaced : m_words[at]).append("\n");
        }
    }
    const std::filesystem::path copy = folder / (module.filename().string() + ".flags");
    writeFile(copy, lines);
    word = std::string(kFlagFile) + copy.string();
    return command;
}

} // namespace kdbg::capture
