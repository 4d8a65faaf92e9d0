#include "core/session/database.h"

#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/memory.h"

#include <sqlite3.h>

#include <atomic>
#include <cerrno>

#include <fcntl.h>

namespace kdbg::session {
namespace fs = std::filesystem;
namespace {

std::string uriOf(const fs::path& path, std::string_view parameter) {
    std::string uri = "file:";
    for (const unsigned char byte : fs::absolute(path).string()) {
        uri += fmt::format("%{:02x}", byte);
    }
    return fmt::format("{}?{}", uri, parameter);
}

} // namespace

/// Pages that point at each other can make a small file hold endless rows. No honest statement takes many more steps
/// than the file has bytes.
struct Database::Budget {
    static constexpr int kStepsPerCheck = 1000;
    static constexpr std::uint64_t kStepsPerByte = 16;

    std::uint64_t fileSize = 0;
    std::atomic<std::uint64_t> steps = 0;

    static int isSpent(void* self) {
        auto& budget = *static_cast<Budget*>(self);
        return (budget.steps += kStepsPerCheck) > kStepsPerByte * budget.fileSize ? 1 : 0;
    }
};

Database::Database(const std::string& location, int flags, fs::path name) : m_name(std::move(name)) {
    sqlite3* handle = nullptr;
    const int status = sqlite3_open_v2(location.c_str(), &handle, flags | SQLITE_OPEN_FULLMUTEX, nullptr);
    m_handle.reset(handle, sqlite3_close_v2);
    check(status);
}

Database Database::forReading(const fs::path& path) {
    // SQLite need neither lock it nor look for a journal beside it, since ReadLock has seen to both.
    Database database(uriOf(path, "immutable=1"), SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, path);
    database.m_file = std::make_shared<const FileDescriptor>(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    database.distrust(fs::file_size(path));
    // One transaction for good, so that the header is not read again after a note has made the file longer.
    database.execute("BEGIN");
    return database;
}

Database Database::forUpdating(const fs::path& path) {
    Database database(uriOf(path, "nolock=1"), SQLITE_OPEN_READWRITE | SQLITE_OPEN_URI, path);
    database.distrust(fs::file_size(path));
    database.execute("PRAGMA journal_mode = DELETE; PRAGMA synchronous = EXTRA");
    return database;
}

Database Database::forReading(Bytes content, const fs::path& name) {
    Database database(":memory:", SQLITE_OPEN_READWRITE, name);
    database.m_content = std::move(content);
    auto* data = reinterpret_cast<unsigned char*>(const_cast<char*>(database.m_content.data()));
    const auto size = static_cast<sqlite3_int64>(database.m_content.size());
    database.check(sqlite3_deserialize(database.m_handle.get(), "main", data, size, size, SQLITE_DESERIALIZE_READONLY));
    database.distrust(database.m_content.size());
    return database;
}

Database Database::forWriting(const fs::path& path, const fs::path& name) {
    Database database(fs::absolute(path), SQLITE_OPEN_READWRITE, name);
    database.execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA locking_mode = EXCLUSIVE");
    return database;
}

void Database::distrust(std::uint64_t fileSize) {
    m_budget = std::make_shared<Budget>(fileSize);
    sqlite3_progress_handler(m_handle.get(), Budget::kStepsPerCheck, Budget::isSpent, m_budget.get());
    sqlite3_db_config(m_handle.get(), SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
    for (const int feature :
         {SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_ENABLE_TRIGGER, SQLITE_DBCONFIG_ENABLE_VIEW}) {
        sqlite3_db_config(m_handle.get(), feature, 0, nullptr);
    }
    sqlite3_drop_modules(m_handle.get(), nullptr);
    execute("PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY");

    // Reading a generated column would evaluate the file's own expression.
    for (Statement table = prepare("SELECT name FROM sqlite_schema"); table.step();) {
        const std::unique_ptr<char, decltype(&sqlite3_free)> sql(
            sqlite3_mprintf("PRAGMA main.table_xinfo(%Q)", table.text(0).c_str()), &sqlite3_free);
        for (Statement column = prepare(sql.get()); column.step();) {
            if (column.integer(6) != 0) {
                failAsDamaged("a table has a computed column");
            }
        }
    }
}

void Database::execute(const std::string& sql) const {
    check(sqlite3_exec(m_handle.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

Statement Database::prepare(std::string_view sql) const {
    sqlite3_stmt* handle = nullptr;
    check(sqlite3_prepare_v2(m_handle.get(), sql.data(), static_cast<int>(sql.size()), &handle, nullptr));
    return {*this, handle};
}

std::int64_t Database::lastRowId() const {
    return sqlite3_last_insert_rowid(m_handle.get());
}

bool Database::hasTable(std::string_view table) const {
    return prepare("SELECT 1 FROM sqlite_schema WHERE name = ?").bind(table).step();
}

std::uint64_t Database::fileSize() const {
    return m_budget->fileSize;
}

std::optional<FileVersion> Database::version() const {
    return m_file ? versionOf(m_file->get()) : std::nullopt;
}

void Database::dropCache() const {
    sqlite3_db_release_memory(m_handle.get());
}

void Database::checkRoomFor(std::uint64_t bytes) const {
    try {
        kdbg::checkRoomFor(bytes);
    } catch (const Error& error) {
        fail("{}: {}", m_name.string(), error.what());
    }
}

void Database::failAsDamaged(std::string_view cause) const {
    fail("{}: the session is damaged: {}", m_name.string(), cause);
}

void Database::check(int status) const {
    if (status == SQLITE_OK) {
        return;
    }
    if (status == SQLITE_NOMEM) {
        fail("{}: there is not enough memory for the session", m_name.string());
    }
    if (status == SQLITE_INTERRUPT) {
        failAsDamaged("a table holds more than the file can");
    }
    if (sqlite3_extended_errcode(m_handle.get()) == SQLITE_IOERR_WRITE) {
        // A write to the journal leaves its cause with the connection, and not with the file.
        int cause = 0;
        sqlite3_file_control(m_handle.get(), "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
        errno = cause != 0 ? cause : sqlite3_system_errno(m_handle.get());
        failWithErrno(m_name, "write");
    }
    const char* cause = sqlite3_errmsg(m_handle.get());
    if (status == SQLITE_CORRUPT || status == SQLITE_NOTADB || status == SQLITE_ERROR) {
        failAsDamaged(cause);
    }
    fail("{}: {}", m_name.string(), status == SQLITE_FULL ? "the disk is full" : cause);
}

Statement::Statement(Database database, sqlite3_stmt* handle)
    : m_database(std::move(database)), m_handle(handle, sqlite3_finalize) {}

bool Statement::step() {
    const int status = sqlite3_step(m_handle.get());
    if (status != SQLITE_ROW && status != SQLITE_DONE) {
        m_database.check(status);
    }
    return status == SQLITE_ROW;
}

std::int64_t Statement::integer(int column) const {
    return sqlite3_column_int64(m_handle.get(), column);
}

std::optional<std::int64_t> Statement::optionalInteger(int column) const {
    return isNull(column) ? std::nullopt : std::optional(integer(column));
}

std::string_view Statement::view(int column) const {
    const auto* data = static_cast<const char*>(sqlite3_column_blob(m_handle.get(), column));
    return {data, static_cast<std::size_t>(sqlite3_column_bytes(m_handle.get(), column))};
}

std::string Statement::text(int column) const {
    const std::string_view data = view(column);
    m_copied += data.size();
    if (m_database.m_budget && m_copied > m_database.m_budget->fileSize) {
        m_database.check(SQLITE_INTERRUPT);
    }
    return std::string(data);
}

bool Statement::isNull(int column) const {
    return sqlite3_column_type(m_handle.get(), column) == SQLITE_NULL;
}

void Statement::reset() {
    sqlite3_reset(m_handle.get());
    if (m_database.m_budget) {
        m_database.m_budget->steps = 0;
    }
}

void Statement::bindAt(int position, std::nullopt_t /*null*/) {
    m_database.check(sqlite3_bind_null(m_handle.get(), position));
}

void Statement::bindAt(int position, std::int64_t value) {
    m_database.check(sqlite3_bind_int64(m_handle.get(), position, value));
}

void Statement::bindAt(int position, std::string_view text) {
    const char* data = text.empty() ? "" : text.data();
    m_database.check(sqlite3_bind_text64(m_handle.get(), position, data, text.size(), SQLITE_STATIC, SQLITE_UTF8));
}

void Statement::bindAt(int position, Binary binary) {
    const char* data = binary.data.empty() ? "" : binary.data.data();
    m_database.check(sqlite3_bind_blob64(m_handle.get(), position, data, binary.data.size(), SQLITE_STATIC));
}

} // namespace kdbg::session
