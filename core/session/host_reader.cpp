#include "core/session/column_store.h"
#include "core/session/host_names.h"
#include "core/session/host_store.h"
#include "core/session/host_work.h"
#include "core/session/operand_text.h"
#include "core/session/row_reader.h"
#include "core/timeline/limits.h"

namespace kdbg::session {
namespace {

/// Frames repeat their file's path, so a long one would let a small file stand for much memory.
constexpr std::size_t kLongestFramePath = 4096;

class HostReader : RowReader {
public:
    HostReader(Database database, std::size_t processes) : RowReader(std::move(database)), m_processes(processes) {}

    StoredHostWork read(std::uint64_t mostRows, const Progress& progress) {
        readStacks();
        readOps();
        readSites();
        readCalls();
        readColumns(m_database, m_host, mostRows, progress);
        readCompilations();
        readTunings();
        StoredHostWork stored;
        forEachRow("setup_site", "site", [&](const Statement& row) {
            stored.setupSites.push_back(optionalId<SiteId>(row, 0, m_host.sites.size()));
        });
        stored.work = std::make_shared<const HostWork>(std::move(m_host));
        return stored;
    }

private:
    void readStacks() {
        std::vector<std::string> files;
        forEachRow("host_file", "path",
                   [&](const Statement& row) { files.push_back(row.text(0).substr(0, kLongestFramePath)); });
        forEachRow("host_frame", "file, line, function, owner", [&](const Statement& row) {
            m_host.frames.push_back({files[indexBelow(row, 0, files.size())],
                                     static_cast<std::uint32_t>(row.integer(1)), row.text(2),
                                     enumNamed<CodeOwner>(kCodeOwners, row.view(3))});
        });
        forEachRow("host_stack", "frame, caller", [&](const Statement& row) {
            m_host.stacks.push_back({static_cast<FrameId>(indexBelow(row, 0, m_host.frames.size())),
                                     optionalId<StackId>(row, 1, m_host.stacks.size())});
        });
    }

    void readOps() {
        forEachRow("host_op", "kind, name, inputs, caller", [&](const Statement& row) {
            std::optional<std::vector<Operand>> inputs = operandsIn(row.text(2));
            require(inputs.has_value(), "an op's arguments are malformed");
            m_host.ops.push_back({enumNamed<HostOpKind>(kHostOpKinds, row.view(0)), row.text(1), std::move(*inputs),
                                  optionalId<HostOpId>(row, 3, m_host.ops.size())});
        });
        forEachPart("host_op_property", "op, name, value", m_host.ops,
                    [](HostOp& op, const Statement& row) { op.properties[row.text(1)] = row.text(2); });
        forEachRow("host_module", "path, type",
                   [&](const Statement& row) { m_host.modules.push_back({row.text(0), row.text(1)}); });
        forEachRow("host_fusion", "id", [&](const Statement& /*row*/) { m_host.fusions.emplace_back(); });
        forEachPart("host_fused_op", "fusion, name, stack, module", m_host.fusions,
                    [&](Fusion& fusion, const Statement& row) {
                        fusion.push_back({row.text(1), optionalId<StackId>(row, 2, m_host.stacks.size()),
                                          optionalId<ModuleId>(row, 3, m_host.modules.size())});
                    });
    }

    void readSites() {
        forEachRow("host_site", "op, stack, module, source, innermost, fusion, backward, captured, follow_up",
                   [&](const Statement& row) {
                       m_host.sites.push_back({optionalId<HostOpId>(row, 0, m_host.ops.size()),
                                               optionalId<StackId>(row, 1, m_host.stacks.size()),
                                               optionalId<ModuleId>(row, 2, m_host.modules.size()),
                                               optionalId<FrameId>(row, 3, m_host.frames.size()),
                                               optionalId<FrameId>(row, 4, m_host.frames.size()),
                                               optionalId<FusionId>(row, 5, m_host.fusions.size()), row.integer(6) != 0,
                                               row.integer(7) != 0, row.integer(8) != 0});
                   });
    }

    void readCalls() {
        forEachRow("host_thread", "process, tid", [&](const Statement& row) {
            m_host.threads.push_back(
                {static_cast<ProcessId>(indexBelow(row, 0, m_processes)), static_cast<std::uint64_t>(row.integer(1))});
        });
        forEachRow("host_function", "name, kind", [&](const Statement& row) {
            m_host.functions.push_back({row.text(0), enumNamed<HostCallKind>(kHostCallKinds, row.view(1))});
        });
        forEachRow("host_sample", "start, duration, thread, site",
                   [&](const Statement& row) { addTimed(m_host.samples, row); });
    }

    void readCompilations() {
        forEachRow("compilation", "start, duration, thread, site, compiler, name, file, line, reason, cached",
                   [&](const Statement& row) {
                       Compilation& each = addTimed(m_host.compilations, row);
                       each.compiler = enumNamed<Compiler>(kCompilers, row.view(4));
                       each.name = row.text(5);
                       if (!row.isNull(6)) {
                           each.definition = {row.text(6), static_cast<std::uint32_t>(row.integer(7))};
                       }
                       each.reason = row.text(8);
                       each.isCached = row.integer(9) != 0;
                   });
        readKeys("compilation_key", m_host.compilations, &Compilation::specialisations);
    }

    void readTunings() {
        forEachRow("tuning", "start, duration, thread, site, tuner, name", [&](const Statement& row) {
            Tuning& each = addTimed(m_host.tunings, row);
            each.tuner = enumNamed<Compiler>(kCompilers, row.view(4));
            each.name = row.text(5);
        });
        readKeys("tuning_key", m_host.tunings, &Tuning::key);
        forEachPart("tuning_trial", "tuning, config, time, chosen", m_host.tunings,
                    [](Tuning& each, const Statement& row) {
                        each.trials.push_back({row.text(1), row.optionalInteger(2), row.integer(3) != 0});
                    });
    }

    /// From the first four columns.
    template <typename Timed>
    Timed& addTimed(std::vector<Timed>& list, const Statement& row) const {
        Timed timed;
        timed.start = row.integer(0);
        timed.duration = row.integer(1);
        require(timed.start >= (list.empty() ? 0 : list.back().start) && timed.duration >= 0 &&
                    timed.duration < timeline::kLargestTime - timed.start,
                "some of the host's work has an impossible time");
        timed.thread = static_cast<HostThreadId>(indexBelow(row, 2, m_host.threads.size()));
        timed.site = static_cast<SiteId>(indexBelow(row, 3, m_host.sites.size()));
        return list.emplace_back(std::move(timed));
    }

    /// The first column says which of `owners` a row belongs to.
    template <typename Owner, typename Read>
    void forEachPart(std::string_view table, std::string_view columns, std::vector<Owner>& owners,
                     const Read& read) const {
        Statement row = m_database.prepare(fmt::format("SELECT {} FROM {} ORDER BY rowid", columns, table));
        while (row.step()) {
            read(owners[indexBelow(row, 0, owners.size())], row);
        }
    }

    template <typename Owner>
    void readKeys(std::string_view table, std::vector<Owner>& owners, std::vector<Specialisation> Owner::* key) const {
        forEachPart(table, "owner, name, value, constant", owners, [&](Owner& owner, const Statement& row) {
            (owner.*key).push_back({row.text(1), row.text(2), row.integer(3) != 0});
        });
    }

    std::size_t m_processes;
    HostWork m_host;
};

} // namespace

StoredHostWork readHostWork(const Database& database, std::size_t processes, std::uint64_t mostRows,
                            const Progress& progress) {
    return database.hasTable("host_site") ? HostReader(database, processes).read(mostRows, progress) : StoredHostWork();
}

} // namespace kdbg::session
