#include "core/base/installation.h"
#include "core/session/call_store.h"
#include "core/session/column_store.h"
#include "core/session/content_store.h"
#include "core/session/file_locks.h"
#include "core/session/host_store.h"
#include "core/session/schema.h"
#include "core/session/session_file.h"
#include "core/session/size_limits.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

namespace kdbg::session {
namespace fs = std::filesystem;
namespace {

template <typename Numbers>
std::string listOf(const Numbers& numbers) {
    return fmt::format("{}", fmt::join(numbers, ","));
}

template <typename Numbers>
std::optional<std::string> listOf(const std::optional<Numbers>& numbers) {
    return numbers ? std::optional(listOf(*numbers)) : std::nullopt;
}

/// Below this size, the reader would not believe the file.
std::uint64_t leastFileSizeOf(const Session& session) {
    std::set<Hash> seen;
    std::uint64_t text = 0;
    const auto add = [&](const BlobPtr& blob) { text += seen.insert(blob->hash()).second ? blob->size() : 0; };
    std::ranges::for_each(session.documents, add, &Document::content);
    std::ranges::for_each(std::views::values(session.sources), add);
    std::uint64_t output = 0;
    for (const Output& each : session.outputs) {
        output += each.text->size();
    }
    return std::max(
        kRowAllowance.leastFileFor(session.launches.size() + session.ranges.size() + compressedHostRows(session)),
        kTextAllowance.leastFileFor(std::max(text, std::min(output, kLargestText))));
}

Database createDatabase(const OutputFile& file, const fs::path& path) {
    Database database = Database::forWriting(file.temporaryPath(), path);
    database.execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; BEGIN; {}", kApplicationId,
                                 kFormatVersion, kSchema));
    return database;
}

void appendBookmarks(const Database& database, std::span<const Bookmark> bookmarks) {
    database.execute(kBookmarkSchema);
    Statement insert = database.prepare(
        "INSERT INTO bookmark VALUES ((SELECT ifnull(max(id) + 1, 0) FROM bookmark),?,?,?,?,?,?,?,?,?)");
    for (const Bookmark& mark : bookmarks) {
        insert.run(mark.note, mark.kernel, mark.launch, mark.op ? std::optional(mark.op->document.hex()) : std::nullopt,
                   mark.op ? std::optional(mark.op->offset) : std::nullopt, mark.iteration, listOf(mark.program),
                   mark.tensor, listOf(mark.element));
    }
}

} // namespace

class Writer::Implementation {
public:
    Implementation(const fs::path& path, const Overwrite& overwrite)
        : m_file(path, FileKind::Session, overwrite), m_database(createDatabase(m_file, path)), m_contents(m_database),
          m_launches(m_database), m_ranges(m_database),
          m_insertProperty(m_database.prepare("INSERT INTO property VALUES (?, ?, ?, ?)")),
          m_insertNote(m_database.prepare("INSERT INTO note VALUES (?, ?, ?)")) {}

    void update(const Session& session, const Progress& progress) {
        for (; m_documentsSeen < session.documents.size(); ++m_documentsSeen) {
            m_contents.store(session.documents[m_documentsSeen].content, progress);
        }
        for (; m_tensorsSeen < session.tensors.size(); ++m_tensorsSeen) {
            m_contents.store(session.tensors[m_tensorsSeen].data, progress);
        }
        m_launches.update(session.launches.all(), progress);
        m_ranges.update(session.ranges.all(), progress);
    }

    std::optional<FileVersion> finish(const Session& session, const Progress& progress) {
        m_database.prepare("INSERT INTO session VALUES (?, ?)").run(session.lost, fmt::format("kdbg {}", version()));
        writeProperties("session", 0, session.properties);
        writeFindings(session);
        writeMachines(session);
        writeCode(session, progress);
        writeOutputs(session, progress);
        writeTensors(session, progress);
        writeStalls(session);
        writeSetups(session.launches);
        m_launches.finish(session.launches.all(), progress);
        writeRangeNames(session.ranges);
        m_ranges.finish(session.ranges.all(), progress);
        writeLosses(session);
        writeCalls(m_database, session);
        writeHostWork(m_database, session, progress);
        appendBookmarks(m_database, session.bookmarks);
        m_contents.keepOnly(m_usedContents);
        padTo(leastFileSizeOf(session));
        m_database.execute("COMMIT");
        return m_file.commit();
    }

private:
    std::int64_t store(const BlobPtr& blob, const Progress& progress) {
        return *m_usedContents.insert(m_contents.store(blob, progress)).first;
    }

    void padTo(std::uint64_t size) {
        const auto ask = [&](const char* pragma) {
            Statement answer = m_database.prepare(pragma);
            answer.step();
            return static_cast<std::uint64_t>(answer.integer(0));
        };
        const std::uint64_t used = (ask("PRAGMA page_count") - ask("PRAGMA freelist_count")) * ask("PRAGMA page_size");
        if (used < size) {
            m_database.execute(fmt::format("CREATE TABLE padding AS SELECT zeroblob({}) AS zeros", size - used));
        }
    }

    void writeProperties(std::string_view owner, std::size_t row, const Properties& properties) {
        for (const auto& [name, value] : properties) {
            m_insertProperty.run(owner, row, name, value);
        }
    }

    void writeNotes(std::string_view owner, std::size_t row, const std::vector<std::string>& notes) {
        for (const std::string& note : notes) {
            m_insertNote.run(owner, row, note);
        }
    }

    void writeMachines(const Session& session) {
        Statement insert = m_database.prepare("INSERT INTO process VALUES (?, ?, ?)");
        for (std::size_t id = 0; const Process& process : session.processes) {
            insert.run(id, process.host, process.pid);
            writeProperties("process", id++, process.properties);
        }
        insert = m_database.prepare("INSERT INTO device VALUES (?, ?, ?)");
        for (std::size_t id = 0; const Device& device : session.devices) {
            insert.run(id, device.host, device.name);
            writeProperties("device", id++, device.properties);
        }
    }

    void writeCode(const Session& session, const Progress& progress) {
        Statement insert = m_database.prepare("INSERT INTO variant VALUES (?, ?, ?)");
        for (std::size_t id = 0; const Kernel& kernel : session.kernels) {
            insert.run(id, kernel.name, kernel.binary ? std::optional(kernel.binary->hex()) : std::nullopt);
            writeProperties("variant", id++, kernel.properties);
        }
        insert = m_database.prepare("INSERT INTO document VALUES (?, ?, ?, ?, ?)");
        for (std::size_t id = 0; const Document& document : session.documents) {
            insert.run(id, document.name, nameOf(document.stage), document.kernel, store(document.content, progress));
            writeProperties("document", id++, document.properties);
        }
        insert = m_database.prepare("INSERT INTO source VALUES (?, ?)");
        for (const auto& [path, content] : session.sources) {
            insert.run(path, store(content, progress));
        }
    }

    void writeOutputs(const Session& session, const Progress& progress) {
        Statement insert = m_database.prepare("INSERT INTO output VALUES (?, ?, ?)");
        Statement insertSpan = m_database.prepare("INSERT INTO print_span VALUES (?, ?, ?, ?)");
        for (std::size_t id = 0; const Output& output : session.outputs) {
            insert.run(id, output.name, store(output.text, progress));
            for (const PrintSpan& span : output.spans) {
                insertSpan.run(id, span.begin, span.end, span.launch);
            }
            ++id;
        }
    }

    void writeTensors(const Session& session, const Progress& progress) {
        Statement insert = m_database.prepare("INSERT INTO tensor VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)");
        for (std::size_t id = 0; const tensor::Tensor& tensor : session.tensors) {
            const tensor::Origin& origin = tensor.origin;
            insert.run(id, tensor.name, nameOf(tensor.type), tensor.packed, listOf(tensor.shape),
                       listOf(tensor.strides), store(tensor.data, progress),
                       tensor.known ? std::optional(store(tensor.known, progress)) : std::nullopt, tensor.missing,
                       kTensorSources.at(static_cast<std::size_t>(origin.source)), origin.kernel, origin.launch,
                       origin.op ? std::optional(origin.op->document.hex()) : std::nullopt,
                       origin.op ? std::optional(origin.op->offset) : std::nullopt, listOf(origin.program),
                       origin.iteration);
            writeNotes("tensor", id, tensor.notes);
            writeProperties("tensor", id++, tensor.properties);
        }
    }

    void writeStalls(const Session& session) {
        Statement insert = m_database.prepare("INSERT INTO stall_profile VALUES (?, ?, ?, ?)");
        Statement insertCount = m_database.prepare("INSERT INTO stall_count VALUES (?, ?, ?, ?, ?, ?)");
        for (std::size_t id = 0; const StallProfile& profile : session.stalls) {
            insert.run(id, profile.kernel, profile.tool, profile.dropped);
            for (const StallCount& count : profile.counts) {
                insertCount.run(id, count.address, count.file, count.line, count.reason, count.samples);
            }
            ++id;
        }
    }

    void writeSetups(const timeline::LaunchTable& launches) {
        Statement insert = m_database.prepare("INSERT INTO track VALUES (?, ?, ?, ?)");
        for (std::size_t id = 0; const timeline::Track& track : launches.tracks()) {
            insert.run(id++, track.process, track.device, track.stream);
        }
        insert = m_database.prepare("INSERT INTO setup VALUES (?,?,?,?,?,?,?,?,?,?,?)");
        for (std::size_t id = 0; const timeline::Setup& setup : launches.setups()) {
            insert.run(id++, kLaunchKinds.at(static_cast<std::size_t>(setup.kind)), setup.kernel, listOf(setup.grid),
                       listOf(setup.block), listOf(setup.cluster), setup.registers, setup.sharedBytes, setup.localBytes,
                       setup.bytes, setup.direction);
        }
    }

    void writeRangeNames(const timeline::RangeTable& ranges) {
        Statement insert = m_database.prepare("INSERT INTO range_track VALUES (?, ?, ?)");
        for (std::size_t id = 0; const timeline::RangeTrack& track : ranges.tracks()) {
            insert.run(id++, track.process, track.name);
        }
        insert = m_database.prepare("INSERT INTO range_label VALUES (?, ?, ?)");
        for (std::size_t id = 0; const timeline::RangeLabel& label : ranges.labels()) {
            insert.run(id++, label.name, label.category);
        }
    }

    void writeFindings(const Session& session) {
        Statement insert = m_database.prepare("INSERT INTO finding VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)");
        Statement insertRelated = m_database.prepare("INSERT INTO related_source VALUES (?, ?, ?)");
        for (std::size_t id = 0; const Finding& finding : session.findings) {
            insert.run(id, nameOf(finding.kind), nameOf(finding.severity), finding.message, finding.remedy,
                       finding.subject, finding.count, finding.gainNs,
                       finding.source ? std::optional(finding.source->file) : std::nullopt,
                       finding.source ? std::optional(finding.source->line) : std::nullopt, finding.kernel,
                       finding.launch, listOf(finding.program), finding.iteration, finding.document, finding.line,
                       finding.op ? std::optional(finding.op->document.hex()) : std::nullopt,
                       finding.op ? std::optional(finding.op->offset) : std::nullopt, finding.tensor);
            for (const SourcePlace& place : finding.related) {
                insertRelated.run(id, place.file, place.line);
            }
            writeProperties("finding", id++, finding.evidence);
        }
    }

    void writeLosses(const Session& session) {
        Statement insert = m_database.prepare("INSERT INTO loss VALUES (?, ?, ?, ?)");
        for (const timeline::Loss& loss : session.losses) {
            insert.run(loss.process, loss.time.begin, loss.time.end, loss.count);
        }
    }

    OutputFile m_file;
    Database m_database;
    ContentWriter m_contents;
    ColumnWriter<timeline::Launch> m_launches;
    ColumnWriter<timeline::Range> m_ranges;
    Statement m_insertProperty;
    Statement m_insertNote;
    std::set<std::int64_t> m_usedContents;
    std::size_t m_documentsSeen = 0;
    std::size_t m_tensorsSeen = 0;
};

Writer::Writer(const fs::path& path, const Overwrite& overwrite)
    : m_implementation(std::make_unique<Implementation>(path, overwrite)) {}

Writer::~Writer() = default;

void Writer::update(const Session& session, const Progress& progress) {
    m_implementation->update(session, progress);
}

std::optional<FileVersion> Writer::finish(const Session& session, const Progress& progress) {
    return m_implementation->finish(session, progress);
}

std::optional<FileVersion> save(const Session& session, const fs::path& path, const Progress& progress,
                                const Overwrite& overwrite) {
    return Writer(path, overwrite).finish(session, progress);
}

void addBookmark(const fs::path& path, const Bookmark& bookmark) {
    const UpdateLock lock(path);
    const Database database = Database::forUpdating(path);
    database.execute("BEGIN");
    appendBookmarks(database, {&bookmark, 1});
    database.execute("COMMIT");
}

} // namespace kdbg::session
