#include "core/session/column_store.h"
#include "core/session/host_store.h"
#include "core/session/host_work.h"
#include "core/session/operand_text.h"

namespace kdbg::session {
namespace {

/// docs/session-format.md explains each table.
constexpr const char* kHostSchema = R"sql(
CREATE TABLE host_file (id INTEGER PRIMARY KEY, path TEXT NOT NULL);
CREATE TABLE host_frame (id INTEGER PRIMARY KEY, file INTEGER NOT NULL, line INTEGER NOT NULL, function TEXT NOT NULL,
    owner TEXT NOT NULL);
CREATE TABLE host_stack (id INTEGER PRIMARY KEY, frame INTEGER NOT NULL, caller INTEGER);
CREATE TABLE host_op (id INTEGER PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, inputs TEXT NOT NULL,
    caller INTEGER);
CREATE TABLE host_op_property (op INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL);
CREATE TABLE host_module (id INTEGER PRIMARY KEY, path TEXT NOT NULL, type TEXT NOT NULL);
CREATE TABLE host_fusion (id INTEGER PRIMARY KEY);
CREATE TABLE host_fused_op (fusion INTEGER NOT NULL, name TEXT NOT NULL, stack INTEGER, module INTEGER);
CREATE TABLE host_site (id INTEGER PRIMARY KEY, op INTEGER, stack INTEGER, module INTEGER, source INTEGER,
    innermost INTEGER, fusion INTEGER, backward INTEGER NOT NULL, captured INTEGER NOT NULL,
    follow_up INTEGER NOT NULL);
CREATE TABLE setup_site (id INTEGER PRIMARY KEY, site INTEGER);
CREATE TABLE host_thread (id INTEGER PRIMARY KEY, process INTEGER NOT NULL, tid INTEGER NOT NULL);
CREATE TABLE host_function (id INTEGER PRIMARY KEY, name TEXT NOT NULL, kind TEXT NOT NULL);
CREATE TABLE host_call_chunk (id INTEGER PRIMARY KEY, count INTEGER NOT NULL, first_start INTEGER NOT NULL,
    last_end INTEGER NOT NULL, total_duration INTEGER NOT NULL);
CREATE TABLE host_call_column (chunk INTEGER NOT NULL, name TEXT NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (chunk, name));
CREATE TABLE host_sample (id INTEGER PRIMARY KEY, start INTEGER NOT NULL, duration INTEGER NOT NULL,
    thread INTEGER NOT NULL, site INTEGER NOT NULL);
CREATE TABLE compilation (id INTEGER PRIMARY KEY, start INTEGER NOT NULL, duration INTEGER NOT NULL,
    thread INTEGER NOT NULL, site INTEGER NOT NULL, compiler TEXT NOT NULL, name TEXT NOT NULL, file TEXT, line INTEGER,
    reason TEXT NOT NULL, cached INTEGER NOT NULL);
CREATE TABLE compilation_key (owner INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL,
    constant INTEGER NOT NULL);
CREATE TABLE tuning (id INTEGER PRIMARY KEY, start INTEGER NOT NULL, duration INTEGER NOT NULL, thread INTEGER NOT NULL,
    site INTEGER NOT NULL, tuner TEXT NOT NULL, name TEXT NOT NULL);
CREATE TABLE tuning_key (owner INTEGER NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, constant INTEGER NOT NULL);
CREATE TABLE tuning_trial (tuning INTEGER NOT NULL, config TEXT NOT NULL, time INTEGER, chosen INTEGER NOT NULL);
)sql";

void writeStacks(const Database& database, const HostWork& host) {
    std::map<std::string_view, std::size_t> files;
    Statement insertFile = database.prepare("INSERT INTO host_file VALUES (?, ?)");
    Statement insert = database.prepare("INSERT INTO host_frame VALUES (?, ?, ?, ?, ?)");
    for (std::size_t id = 0; const Frame& frame : host.frames) {
        const auto [file, isNew] = files.try_emplace(frame.file, files.size());
        if (isNew) {
            insertFile.run(file->second, frame.file);
        }
        insert.run(id++, file->second, frame.line, frame.function, nameOf(frame.owner));
    }
    insert = database.prepare("INSERT INTO host_stack VALUES (?, ?, ?)");
    for (std::size_t id = 0; const Stack& stack : host.stacks) {
        insert.run(id++, stack.frame, stack.caller);
    }
}

void writeHostOps(const Database& database, const HostWork& host) {
    Statement insert = database.prepare("INSERT INTO host_op VALUES (?, ?, ?, ?, ?)");
    Statement insertPart = database.prepare("INSERT INTO host_op_property VALUES (?, ?, ?)");
    for (std::size_t id = 0; const HostOp& op : host.ops) {
        insert.run(id, nameOf(op.kind), op.name, textOfOperands(op.inputs), op.caller);
        for (const auto& [name, value] : op.properties) {
            insertPart.run(id, name, value);
        }
        ++id;
    }
    insert = database.prepare("INSERT INTO host_module VALUES (?, ?, ?)");
    for (std::size_t id = 0; const TorchModule& module : host.modules) {
        insert.run(id++, module.path, module.type);
    }
    insert = database.prepare("INSERT INTO host_fusion VALUES (?)");
    insertPart = database.prepare("INSERT INTO host_fused_op VALUES (?, ?, ?, ?)");
    for (std::size_t id = 0; const Fusion& fusion : host.fusions) {
        for (const FusedOp& op : fusion) {
            insertPart.run(id, op.name, op.stack, op.module);
        }
        insert.run(id++);
    }
}

void writeSites(const Database& database, const HostWork& host, const timeline::LaunchTable& launches) {
    Statement insert = database.prepare("INSERT INTO host_site VALUES (?,?,?,?,?,?,?,?,?,?)");
    for (std::size_t id = 0; const Site& site : host.sites) {
        insert.run(id++, site.op, site.stack, site.module, site.source, site.innermost, site.fusion, site.isBackward,
                   site.isCaptured, site.isFollowUp);
    }
    insert = database.prepare("INSERT INTO setup_site VALUES (?, ?)");
    for (std::size_t id = 0; const timeline::Setup& setup : launches.setups()) {
        insert.run(id++, setup.site);
    }
}

void writeHostCalls(const Database& database, const HostWork& host, const Progress& progress) {
    Statement insert = database.prepare("INSERT INTO host_thread VALUES (?, ?, ?)");
    for (std::size_t id = 0; const HostThread& thread : host.threads) {
        insert.run(id++, thread.process, thread.id);
    }
    insert = database.prepare("INSERT INTO host_function VALUES (?, ?, ?)");
    for (std::size_t id = 0; const HostFunction& function : host.functions) {
        insert.run(id++, function.name, nameOf(function.kind));
    }
    insert = database.prepare("INSERT INTO host_sample VALUES (?, ?, ?, ?, ?)");
    for (std::size_t id = 0; const HostSample& sample : host.samples) {
        insert.run(id++, sample.start, sample.duration, sample.thread, sample.site);
    }
    ColumnWriter<HostCall>(database).finish(host.calls, progress);
}

void writeKey(Statement& insert, std::size_t owner, const std::vector<Specialisation>& key) {
    for (const Specialisation& part : key) {
        insert.run(owner, part.name, part.value, part.isConstant);
    }
}

void writeCompilations(const Database& database, const HostWork& host) {
    Statement insert = database.prepare("INSERT INTO compilation VALUES (?,?,?,?,?,?,?,?,?,?,?)");
    Statement insertKey = database.prepare("INSERT INTO compilation_key VALUES (?, ?, ?, ?)");
    for (std::size_t id = 0; const Compilation& each : host.compilations) {
        const std::optional<SourcePlace>& place = each.definition;
        insert.run(id, each.start, each.duration, each.thread, each.site, nameOf(each.compiler), each.name,
                   place ? std::optional(place->file) : std::nullopt, place ? std::optional(place->line) : std::nullopt,
                   each.reason, each.isCached);
        writeKey(insertKey, id++, each.specialisations);
    }
    insert = database.prepare("INSERT INTO tuning VALUES (?,?,?,?,?,?,?)");
    insertKey = database.prepare("INSERT INTO tuning_key VALUES (?, ?, ?, ?)");
    Statement insertTrial = database.prepare("INSERT INTO tuning_trial VALUES (?, ?, ?, ?)");
    for (std::size_t id = 0; const Tuning& each : host.tunings) {
        insert.run(id, each.start, each.duration, each.thread, each.site, nameOf(each.tuner), each.name);
        for (const TuningTrial& trial : each.trials) {
            insertTrial.run(id, trial.config, trial.timeNs, trial.isChosen);
        }
        writeKey(insertKey, id++, each.key);
    }
}

} // namespace

void writeHostWork(const Database& database, const Session& session, const Progress& progress) {
    if (!session.host) {
        return;
    }
    database.execute(kHostSchema);
    writeStacks(database, *session.host);
    writeHostOps(database, *session.host);
    writeSites(database, *session.host, session.launches);
    writeHostCalls(database, *session.host, progress);
    writeCompilations(database, *session.host);
}

std::uint64_t compressedHostRows(const Session& session) {
    return session.host ? session.host->calls.size() : 0;
}

} // namespace kdbg::session
