#pragma once

#include "core/capture/iree/tool.h"

namespace kdbg::capture {

/// The flags of one of IREE's runtime tools as the tool sees them, with each `--flagfile` read.
class RunFlags {
public:
    explicit RunFlags(std::vector<std::string> command);

    std::vector<std::string> values(std::string_view flag) const;
    /// The flag files that were left unread, such as pipes, which only the tool may read.
    const std::vector<std::string>& unreadFiles() const { return m_unreadFiles; }

    /// The command with another module in place of the last. If a flag file named it, a changed copy is written to
    /// `folder`, since a flag file may hold more than a command line can.
    std::vector<std::string> commandWithModule(const std::filesystem::path& module,
                                               const std::filesystem::path& folder) const;

private:
    void add(std::string_view word, std::size_t origin, int depth);

    std::vector<std::string> m_command;
    std::vector<std::string> m_words;
    /// For each of m_words, the word of the command that it came from.
    std::vector<std::size_t> m_origins;
    std::vector<std::string> m_unreadFiles;
};

} // namespace kdbg::capture
