#pragma once

#include "core/base/file_kind.h"
#include "core/base/file_version.h"
#include "core/base/files.h"
#include "core/base/hash.h"

// Every file whose place the user chooses is written through here: whole or not at all, under a lock, and only over a
// file that can be spared. That is an earlier output of the same kind, which is no input and has not been edited since.
// A session is never replaced unasked.
namespace kdbg {

/// What the user has allowed beyond that.
struct Overwrite {
    /// By `--force`, or in a dialog. Inputs and sessions are still kept, except where a session replaces a session.
    bool isForced = false;
    /// The output is an update of this version of the file, and replaces no other.
    std::optional<FileVersion> original;
    /// For a command whose `--force` means this, so that a refusal can name it.
    bool offersForce = false;
};

class OutputFile {
public:
    /// Throws Error at once if the file cannot or may not be written. Nothing appears there before commit().
    /// A caller that knows the hash of what it will write may always replace a file that holds just that.
    OutputFile(const std::filesystem::path& path, FileKind kind, const Overwrite& overwrite = {},
               std::optional<Hash> content = {});

    /// For writers that must open the file themselves. Empty for a device or a pipe.
    const std::filesystem::path& temporaryPath() const { return m_file.temporaryPath(); }
    void write(std::string_view data);
    /// In place of write(): moves a finished file here, or copies it from another file system.
    void take(const std::filesystem::path& finished);
    /// Checks again what is there, since another program may have been faster. Returns the new file's version.
    std::optional<FileVersion> commit();

private:
    std::filesystem::path m_path;
    FileKind m_kind;
    Overwrite m_overwrite;
    std::optional<Hash> m_content;
    FileReplacement m_file;
    Hasher m_written;
};

void writeOutput(const std::filesystem::path& path, FileKind kind, std::string_view data,
                 const Overwrite& overwrite = {});

/// Throws what writing there would, so that long work is not done for nothing.
void requireWritable(const std::filesystem::path& path, FileKind kind, const Overwrite& overwrite = {});

/// Editable files that belong together. If one of them may not replace what is in the folder, none does.
class OutputFolder {
public:
    /// Makes the folder if it is missing, and removes it again if it stays empty.
    explicit OutputFolder(std::filesystem::path folder);
    OutputFolder(const OutputFolder&) = delete;
    OutputFolder& operator=(const OutputFolder&) = delete;
    ~OutputFolder();

    /// A private folder, in which to write the files as they are to be laid out.
    const std::filesystem::path& draft() const { return m_draft; }
    void commit();

private:
    std::filesystem::path m_folder;
    std::filesystem::path m_draft;
    bool m_isNew = false;
};

/// Makes a write past `ulimit -f` fail with an Error, where SIGXFSZ would end this program without a word.
/// Programs that this one starts get the signal as they would have without it.
void reportFileSizeLimit();

} // namespace kdbg
