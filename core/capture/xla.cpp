#include "core/capture/xla.h"

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/import/xla/xla.h"

#include <algorithm>
#include <ctime>

#include <sys/stat.h>

namespace kdbg::capture {
namespace fs = std::filesystem;
namespace {

// The hook reads these.
constexpr const char* kFolderVariable = "KDBG_XLA_FOLDER";
constexpr const char* kGivenFlagsVariable = "KDBG_XLA_FLAGS";
constexpr const char* kAddedFlagsVariable = "KDBG_XLA_ADDED";
constexpr std::string_view kProcessPrefix = "process-";

std::int64_t nanosecondsOf(const timespec& time) {
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

std::int64_t now(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return nanosecondsOf(time);
}

std::int64_t modified(const fs::path& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 ? nanosecondsOf(status.st_mtim) : 0;
}

/// XLA takes a value that is no flag for the name of a file of flags.
std::string flagsIn(const std::string& value) {
    std::error_code missing;
    const bool isFile = !trim(value).starts_with("--") && fs::is_regular_file(value, missing);
    return std::string(trim(isFile ? std::string(readFile(value).view()) : value));
}

/// Empty if the flags name none.
std::string dumpFolderIn(std::string_view flags) {
    constexpr std::string_view kFlag = "--xla_dump_to=";
    const std::size_t at = flags.rfind(kFlag);
    if (at == std::string_view::npos) {
        return {};
    }
    const std::string_view value = flags.substr(at + kFlag.size());
    const bool quoted = value.starts_with('"') || value.starts_with('\'');
    return std::string(quoted ? value.substr(1, value.find(value.front(), 1) - 1)
                              : value.substr(0, value.find_first_of(" \t\n")));
}

std::string dumpFlag(const fs::path& folder) {
    std::string flag = "--xla_dump_to=\"";
    for (const char c : folder.string()) {
        flag.append(c == '"' || c == '\\' ? 1 : 0, '\\').push_back(c);
    }
    return flag + '"';
}

/// The hook gives each process a folder of its own. A folder of the user's is reached through a link, and may hold
/// earlier runs.
std::vector<importer::InputFile> filesBelow(const fs::path& folder, std::int64_t since, session::Session& session) {
    std::map<fs::path, fs::path> byRealPath;
    std::error_code error;
    const auto options =
        fs::directory_options::follow_directory_symlink | fs::directory_options::skip_permission_denied;
    for (fs::recursive_directory_iterator entry(folder, options, error); !error && entry != fs::end(entry);
         entry.increment(error)) {
        std::error_code gone;
        if (entry.depth() > 0 && (entry.depth() > 2 || entry->is_symlink(gone))) {
            entry.disable_recursion_pending();
        }
        if (importer::isUsefulXlaFile(entry->path().filename().string()) && entry->is_regular_file(gone) &&
            modified(entry->path()) >= since) {
            byRealPath.emplace(fs::canonical(entry->path(), gone), entry->path());
        }
    }
    std::vector<importer::InputFile> files;
    for (const auto& [real, path] : byRealPath) {
        try {
            files.push_back({path, path.filename().string(), readFile(path)});
        } catch (const Error& failure) {
            session.warn(FindingKind::SkippedFile, fmt::format("Skipped {}", failure.what()));
        }
    }
    return files;
}

std::optional<std::int64_t> writerOf(const fs::path& file, const fs::path& folder) {
    const std::string top = file.lexically_relative(folder).begin()->string();
    return top.starts_with(kProcessPrefix) ? parseNumber<std::int64_t>(top.substr(kProcessPrefix.size()))
                                           : std::nullopt;
}

} // namespace

XlaDumps::XlaDumps(const fs::path& spoolFolder, bool isWanted, std::optional<std::string> flags)
    : m_folder(spoolFolder / "xla"), m_isWanted(isWanted), m_flags(std::move(flags)),
      m_started(now(CLOCK_REALTIME_COARSE)) {}

Environment XlaDumps::extend(Environment environment) const {
    for (const char* inherited : {kFolderVariable, kGivenFlagsVariable, kAddedFlagsVariable}) {
        environment.erase(inherited);
    }
    if (!m_isWanted) {
        return environment;
    }
    environment[kFolderVariable] = m_folder.string();
    const auto found = environment.find("XLA_FLAGS");
    const std::string own = found == environment.end() ? "" : flagsIn(found->second);
    const std::string usersFolder = dumpFolderIn(m_flags.value_or("") + ' ' + own);
    if (std::error_code ignored; !usersFolder.empty()) {
        fs::create_directory(m_folder, ignored);
        fs::create_directory_symlink(fs::absolute(usersFolder, ignored), m_folder / "user", ignored);
    }
    if (m_flags) {
        // Every version knows --xla_dump_to.
        const std::string added = (usersFolder.empty() ? dumpFlag(m_folder / "all") + ' ' : "") + *m_flags;
        environment[kGivenFlagsVariable] = *m_flags;
        environment[kAddedFlagsVariable] = added;
        environment["XLA_FLAGS"] = added + ' ' + own;
    }
    return environment;
}

void XlaDumps::addTo(session::Session& session) const {
    std::vector<importer::InputFile> files = filesBelow(m_folder, m_started, session);
    const std::int64_t toLaunchClock = now(CLOCK_MONOTONIC_RAW) - now(CLOCK_REALTIME);
    const std::size_t firstDocument = session.documents.size();
    importer::importCapturedXlaDumps({files, {}, {}, session}, [&](const importer::InputFile& file) {
        return importer::Written{modified(file.path) + toLaunchClock, writerOf(file.path, m_folder)};
    });
    // The spool folder is about to go.
    for (session::Document& document : std::span(session.documents).subspan(firstDocument)) {
        document.name = fs::path(document.name).filename().string();
    }
    if (m_flags && files.empty()) {
        session.warn(FindingKind::OptionUnmet,
                     "--xla-flags was given, but XLA dumped nothing. The program may set XLA_FLAGS itself.");
    }
}

} // namespace kdbg::capture
