#pragma once

#include "core/base/bytes.h"
#include "core/base/file_version.h"

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

struct sqlite3;
struct sqlite3_stmt;

namespace kdbg {
class FileDescriptor;
} // namespace kdbg

namespace kdbg::session {

/// Binds as a BLOB, where a plain string binds as TEXT.
struct Binary {
    std::string_view data;
};

class Statement;

/// A thin layer over SQLite that throws Error with the file's name.
class Database {
public:
    /// Never writes, and runs none of the triggers, views or functions that the file may define.
    static Database forReading(const std::filesystem::path& path);
    static Database forReading(Bytes content, const std::filesystem::path& name);
    /// Without a journal: `path` is a temporary file that takes the place of `name` once it is whole.
    static Database forWriting(const std::filesystem::path& path, const std::filesystem::path& name);
    /// With a journal, and as wary of the file as forReading(). The caller holds an UpdateLock.
    static Database forUpdating(const std::filesystem::path& path);

    void execute(const std::string& sql) const;
    Statement prepare(std::string_view sql) const;
    std::int64_t lastRowId() const;
    bool hasTable(std::string_view table) const;
    /// Of a file that is being read.
    std::uint64_t fileSize() const;
    /// Of the file that is being read, even if its name now belongs to another. Absent for content in memory.
    std::optional<FileVersion> version() const;
    /// Makes later statements read from the file again.
    void dropCache() const;
    const std::filesystem::path& name() const { return m_name; }

    /// Throws unless the machine can hold so much of the file's content at once.
    void checkRoomFor(std::uint64_t bytes) const;
    [[noreturn]] void failAsDamaged(std::string_view cause) const;

private:
    friend class Statement;
    struct Budget;

    Database(const std::string& location, int flags, std::filesystem::path name);
    void distrust(std::uint64_t fileSize);
    void check(int status) const;

    std::filesystem::path m_name;
    Bytes m_content;
    std::shared_ptr<const FileDescriptor> m_file;
    /// Null unless the file is being read.
    std::shared_ptr<Budget> m_budget;
    std::shared_ptr<sqlite3> m_handle;
};

class Statement {
public:
    /// Starts afresh with these parameters. Text and binary ones must live until the last step.
    template <typename... Values>
    Statement& bind(const Values&... values) {
        reset();
        int position = 0;
        (bindAt(++position, values), ...);
        return *this;
    }
    template <typename... Values>
    void run(const Values&... values) {
        bind(values...).step();
    }
    /// False when there are no more rows.
    bool step();

    std::int64_t integer(int column) const;
    std::optional<std::int64_t> optionalInteger(int column) const;
    /// Text or binary, valid until the next step.
    std::string_view view(int column) const;
    /// For what is kept. All such copies from one statement may not be larger than the file.
    std::string text(int column) const;
    bool isNull(int column) const;

private:
    friend class Database;
    Statement(Database database, sqlite3_stmt* handle);

    void reset();
    void bindAt(int position, std::nullopt_t null);
    void bindAt(int position, std::int64_t value);
    void bindAt(int position, std::string_view text);
    void bindAt(int position, Binary binary);
    template <typename Value>
        requires std::is_integral_v<Value> || std::is_enum_v<Value>
    void bindAt(int position, Value value) {
        bindAt(position, static_cast<std::int64_t>(value));
    }
    template <typename Value>
    void bindAt(int position, const std::optional<Value>& value) {
        if (value) {
            bindAt(position, *value);
        } else {
            bindAt(position, std::nullopt);
        }
    }

    Database m_database;
    std::shared_ptr<sqlite3_stmt> m_handle;
    mutable std::uint64_t m_copied = 0;
};

} // namespace kdbg::session
