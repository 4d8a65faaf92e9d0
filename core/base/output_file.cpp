#include "core/base/output_file.h"

#include "core/base/error.h"
#include "core/base/input_files.h"
#include "core/base/output_lock.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <random>

#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

namespace kdbg {
namespace fs = std::filesystem;
namespace {

/// An extended attribute: the hash of what kdbg wrote. An editor either drops it or makes it wrong.
constexpr const char* kStampName = "user.kdbg.written";

std::optional<Hash> stampOf(const fs::path& path) {
    std::array<char, 32> text{};
    const ssize_t size = getxattr(path.c_str(), kStampName, text.data(), text.size());
    return size > 0 ? Hash::fromHex({text.data(), static_cast<std::size_t>(size)}) : std::nullopt;
}

Hash hashOfFile(const fs::path& path) {
    return hashOf(readFile(path).view());
}

[[noreturn]] void refuseToReplace(const fs::path& path, std::string_view reason) {
    fail("{}: {}, so it was kept; write somewhere else, or remove it first", path.string(), reason);
}

/// For a file that is neither a used input nor a session.
void requireSpare(const fs::path& path, FileKind kind, InputUse use, const std::optional<Hash>& content) {
    const std::optional<Hash> stamp = stampOf(path);
    const std::optional<Hash> present = stamp || content ? std::optional(hashOfFile(path)) : std::nullopt;
    if (content && present == content) {
        return;
    }
    if (kind == FileKind::Editable ? !stamp : !isOfKind(path, kind)) {
        refuseToReplace(path, kind == FileKind::Editable
                                  ? "the file exists, and may be your own or an edited one"
                                  : fmt::format("the file exists and is not {}", describe(kind)));
    }
    if (stamp && present != stamp) {
        refuseToReplace(path, "the file was edited after kdbg wrote it");
    }
    if (!stamp && use == InputUse::PassedOver) {
        refuseToReplace(path, "the file is part of an input folder");
    }
}

void requireReplaceable(const fs::path& path, FileKind kind, const Overwrite& overwrite,
                        const std::optional<Hash>& content) {
    const std::optional<FileVersion> existing = versionOf(path);
    if (!existing) {
        return;
    }
    const bool isSession = isOfKind(path, FileKind::Session);
    const InputUse use = useAsInput(path);
    const bool isSessionUpdate = isSession && kind == FileKind::Session;
    if (use == InputUse::Used && !isSessionUpdate) {
        fail("{}: it is also an input; write to another file", path.string());
    }
    if (isSession && kind != FileKind::Session) {
        refuseToReplace(path, "the file is a session");
    }
    if (overwrite.isForced) {
        return;
    }
    if (overwrite.original && overwrite.original != existing) {
        fail("{}: the file has changed on disk since it was opened, so it was kept; save under another name",
             path.string());
    }
    if (!overwrite.original && kind == FileKind::Session) {
        fail("{}: the file exists; {}", path.string(),
             overwrite.offersForce ? "--force replaces it" : "write to another");
    }
    // Renaming over a file takes no notice of its permissions.
    if (access(path.c_str(), W_OK) != 0) {
        failWithErrno(path, "write");
    }
    if (!overwrite.original && existing->size > 0) {
        requireSpare(path, kind, use, content);
    }
}

void createFolders(const fs::path& folder) {
    if (std::error_code error; !fs::create_directories(folder, error) && error) {
        fail("{}: cannot create: {}", folder.string(), error.message());
    }
}

/// A link to a pipe, such as /dev/stdout, leads to no name that could be opened.
fs::path placeToWrite(const fs::path& path) {
    std::error_code absent;
    return fs::exists(path, absent) ? path : targetOf(path);
}

} // namespace

OutputFile::OutputFile(const fs::path& path, FileKind kind, const Overwrite& overwrite, std::optional<Hash> content)
    : m_path(path), m_kind(kind), m_overwrite(overwrite), m_content(content), m_file(placeToWrite(path)) {
    if (kind == FileKind::Session && temporaryPath().empty()) {
        fail("{}: a session can only be written to a plain file", path.string());
    }
    requireReplaceable(m_path, m_kind, m_overwrite, m_content);
}

void OutputFile::write(std::string_view data) {
    m_file.write(data);
    m_written.add(data);
}

void OutputFile::take(const fs::path& finished) {
    std::error_code elsewhere;
    const fs::perms permissions = fs::status(temporaryPath(), elsewhere).permissions() |
                                  (fs::status(finished).permissions() & fs::perms::owner_exec);
    if (fs::rename(finished, temporaryPath(), elsewhere); elsewhere) {
        write(readFile(finished).view());
    }
    fs::permissions(temporaryPath(), permissions, elsewhere);
}

std::optional<FileVersion> OutputFile::commit() {
    requireIntactInputs();
    if (temporaryPath().empty()) {
        return std::nullopt;
    }
    if (m_kind != FileKind::Session) {
        // Where a file system has no such attributes, kdbg takes its own Editable files for the user's.
        const std::string stamp = m_content.value_or(m_written.result()).hex();
        setxattr(temporaryPath().c_str(), kStampName, stamp.data(), stamp.size(), 0);
    }
    const OutputLock lock(m_path);
    requireReplaceable(m_path, m_kind, m_overwrite, m_content);
    if (m_kind == FileKind::Session) {
        // It would undo a change to the old session in the new one.
        unlink(journalOf(m_path).c_str());
    }
    m_file.commit();
    return versionOf(m_path);
}

void writeOutput(const fs::path& path, FileKind kind, std::string_view data, const Overwrite& overwrite) {
    OutputFile file(path, kind, overwrite, hashOf(data));
    file.write(data);
    file.commit();
}

void requireWritable(const fs::path& path, FileKind kind, const Overwrite& overwrite) {
    // Opening and closing a named pipe would end its reader.
    if (std::error_code absent; kind == FileKind::Session || !fs::is_fifo(path, absent)) {
        const OutputFile trial(path, kind, overwrite);
    }
}

OutputFolder::OutputFolder(fs::path folder) : m_folder(std::move(folder)) {
    std::error_code absent;
    m_isNew = !fs::exists(m_folder, absent);
    createFolders(m_folder);
    m_draft = m_folder / fmt::format(".kdbg-{:08x}.partial", std::random_device()());
    if (mkdir(m_draft.c_str(), 0700) != 0) {
        failWithErrno(m_folder, "write");
    }
}

OutputFolder::~OutputFolder() {
    std::error_code ignored;
    fs::remove_all(m_draft, ignored);
    if (m_isNew) {
        rmdir(m_folder.c_str());
    }
}

void OutputFolder::commit() {
    std::map<fs::path, Hash> contents;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(m_draft)) {
        if (entry.is_regular_file()) {
            contents[entry.path().lexically_relative(m_draft)] = hashOfFile(entry.path());
        }
    }
    requireIntactInputs();
    const OutputLock lock(m_folder / "*");
    for (const auto& [name, content] : contents) {
        requireReplaceable(m_folder / name, FileKind::Editable, {}, content);
    }
    for (const auto& [name, content] : contents) {
        createFolders((m_folder / name).parent_path());
        OutputFile file(m_folder / name, FileKind::Editable, {}, content);
        file.take(m_draft / name);
        file.commit();
    }
    m_isNew = false;
}

void reportFileSizeLimit() {
    // exec() resets a handler, whereas it would pass SIG_IGN on.
    struct sigaction action{};
    if (sigaction(SIGXFSZ, nullptr, &action) == 0 && action.sa_handler == SIG_DFL) {
        std::signal(SIGXFSZ, [](int) {});
    }
}

} // namespace kdbg
