#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/ir/shared_listings.h"
#include "core/session/call_store.h"
#include "core/session/column_store.h"
#include "core/session/content_store.h"
#include "core/session/file_locks.h"
#include "core/session/format_1.h"
#include "core/session/host_store.h"
#include "core/session/redaction.h"
#include "core/session/row_reader.h"
#include "core/session/schema.h"
#include "core/session/session_file.h"
#include "core/session/size_limits.h"
#include "core/timeline/limits.h"

#include <algorithm>
#include <functional>
#include <new>

namespace kdbg::session {
namespace fs = std::filesystem;
namespace {

constexpr std::string_view kSqliteMagic("SQLite format 3\0", 16);
constexpr std::size_t kSqliteHeaderSize = 100;
/// Enough to show an output's end, and to save or export all of it in turn.
constexpr std::uint64_t kLargestPart = 1 << 20;

/// Output past the limit. It is read only in parts, so that a talkative program does not cost its user the session.
class OversizedOutput final : public Blob {
public:
    OversizedOutput(BlobPtr text, std::string file, std::uint64_t limit)
        : m_text(std::move(text)), m_file(std::move(file)), m_limit(limit) {}

    std::uint64_t size() const override { return m_text->size(); }

    Bytes read(std::uint64_t offset, std::uint64_t length) const override {
        if (length > kLargestPart) {
            fail("{}: its output is more than the limit of {} for reading it whole; the app's Output view exports it",
                 m_file, formatBytes(m_limit));
        }
        return m_text->read(offset, length);
    }

protected:
    Hash computeHash() const override { return m_text->hash(); }

private:
    BlobPtr m_text;
    std::string m_file;
    std::uint64_t m_limit;
};

/// Reads SQLite's own header, which tells more about what is wrong than SQLite's errors do.
void checkHeader(std::string_view file, const std::string& name) {
    if (file.empty()) {
        fail("{}: the file is empty", name);
    }
    if (!looksLikeSessionFile(file) && !kSqliteMagic.starts_with(file)) {
        fail("{}: not a kdbg session", name);
    }
    if (file.size() < kSqliteHeaderSize) {
        fail("{}: the session is truncated: it has only {}", name, formatCount(file.size(), "byte"));
    }
    const auto bigEndian = [&](std::size_t offset, std::size_t size) {
        std::uint64_t value = 0;
        for (const unsigned char byte : file.substr(offset, size)) {
            value = value << 8 | byte;
        }
        return value;
    };
    if (bigEndian(68, 4) != kApplicationId) {
        fail("{}: not a kdbg session, but another program's SQLite database", name);
    }
    if (const std::uint64_t version = bigEndian(60, 4); version > kFormatVersion) {
        fail("{}: the session is too new: it has format version {}, and this kdbg reads up to version {}", name,
             version, kFormatVersion);
    } else if (version == 0) {
        fail("{}: the session is damaged: it has no format version", name);
    }
    const std::uint64_t pageSize = bigEndian(16, 2) == 1 ? 65'536 : bigEndian(16, 2);
    if (const std::uint64_t whole = pageSize * bigEndian(28, 4); file.size() < whole) {
        fail("{}: the session is truncated: it has {} of its {} bytes", name, formatCount(file.size()),
             formatCount(whole));
    }
}

/// Checks every reference as it reads, so that no id in a Session points outside it.
class Reader : RowReader {
public:
    explicit Reader(Database database) : RowReader(std::move(database)), m_contents(readContents(m_database)) {}

    Session read(const Progress& progress) {
        Statement row = m_database.prepare("SELECT lost FROM session");
        require(row.step(), "it has no summary");
        m_session.lost = static_cast<std::uint64_t>(row.integer(0));
        readMachines();
        readCode();
        const StoredHostWork host = readHostWork(m_database, m_session.processes.size(), roomForRows(), progress);
        m_session.host = host.work;
        const StoredCalls calls = readCalls(m_database, m_session.kernels.size());
        m_session.calls = calls.calls;
        readSetups(host, calls);
        readColumns(m_database, m_session.launches, roomForRows(), progress);
        calls.checkLaunches(m_database, m_session.launches.size());
        readRanges(progress);
        readLosses();
        readOutputs();
        readTensors();
        readStalls();
        readBookmarks();
        readFindings();
        readProperties();
        readNotes();
        if (isFormat1()) {
            upgradeFromFormat1(m_session);
        }
        // Format 1 stored them as they were typed.
        redactSecrets(m_session);
        return std::move(m_session);
    }

private:
    bool isFormat1() const { return !m_database.hasTable("finding"); }

    BlobPtr content(const Statement& row, int column) const {
        const auto found = m_contents.find(row.integer(column));
        require(found != m_contents.end(), "some of its content is missing");
        return found->second;
    }

    BlobPtr text(const Statement& row, int column) {
        const BlobPtr blob = content(row, column);
        if (blob->size() > kLargestText) {
            fail("{}: it holds a document or a source of more than the limit of {}", m_database.name().string(),
                 formatBytes(kLargestText));
        }
        const auto [text, isNew] = m_texts.try_emplace(blob, ir::sharingItsListings(blob));
        m_textBytes += isNew ? blob->size() : 0;
        if (const std::uint64_t limit = kTextAllowance.mostIn(m_database.fileSize()); m_textBytes > limit) {
            fail("{}: its documents and sources take more than the limit of {} for a file of its size",
                 m_database.name().string(), formatBytes(limit));
        }
        return text->second;
    }

    std::uint64_t roomForRows() const {
        return kRowAllowance.mostIn(m_database.fileSize()) - m_session.launches.size() - compressedHostRows(m_session);
    }

    std::optional<OpRef> optionalOp(const Statement& row, int column) const {
        const std::optional<Hash> document = optionalHash(row, column);
        return document ? std::optional(OpRef{*document, static_cast<std::uint64_t>(row.integer(column + 1))})
                        : std::nullopt;
    }

    std::optional<Hash> optionalHash(const Statement& row, int column) const {
        const std::optional<Hash> hash = Hash::fromHex(row.view(column));
        require(hash || row.isNull(column), "a hash is malformed");
        return hash;
    }

    std::optional<KernelId> optionalKernel(const Statement& row, int column) const {
        return optionalId<KernelId>(row, column, m_session.kernels.size());
    }

    void readMachines() {
        forEachRow("process", "host, pid",
                   [&](const Statement& row) { m_session.add(Process{row.text(0), row.integer(1)}); });
        forEachRow("device", "host, name",
                   [&](const Statement& row) { m_session.add(Device{row.text(0), row.text(1)}); });
    }

    void readCode() {
        forEachRow("variant", "name, binary_hash",
                   [&](const Statement& row) { m_session.add(Kernel{row.text(0), optionalHash(row, 1)}); });
        forEachRow("document", "name, stage, variant, content", [&](const Statement& row) {
            m_session.add(Document{row.text(0), ir::stageNamed(row.view(1)), optionalKernel(row, 2), text(row, 3)});
        });
        for (Statement row = m_database.prepare("SELECT path, content FROM source"); row.step();) {
            m_session.sources[row.text(0)] = text(row, 1);
        }
    }

    void readSetups(const StoredHostWork& host, const StoredCalls& calls) {
        timeline::LaunchTable& launches = m_session.launches;
        forEachRow("track", "process, device, stream", [&](const Statement& row) {
            const timeline::Track track{static_cast<ProcessId>(indexBelow(row, 0, m_session.processes.size())),
                                        optionalId<DeviceId>(row, 1, m_session.devices.size()),
                                        static_cast<std::uint64_t>(row.integer(2))};
            const std::size_t expected = launches.tracks().size();
            require(indexOf(launches.intern(track)) == expected, "a track is there twice");
        });
        forEachRow("setup",
                   "kind, variant, grid, block, cluster, registers, shared_bytes, local_bytes, bytes, direction",
                   [&](const Statement& row) {
                       timeline::Setup setup{enumNamed<timeline::LaunchKind>(kLaunchKinds, row.view(0)),
                                             optionalKernel(row, 1),
                                             optionalDim3(row, 2),
                                             optionalDim3(row, 3),
                                             optionalDim3(row, 4),
                                             optionalNumber<std::uint32_t>(row, 5),
                                             optionalNumber<std::uint32_t>(row, 6),
                                             optionalNumber<std::uint32_t>(row, 7),
                                             optionalNumber<std::uint64_t>(row, 8),
                                             row.text(9)};
                       const std::size_t expected = launches.setups().size();
                       setup.call = calls.callOfSetup(expected);
                       setup.site = host.siteOfSetup(expected);
                       require(indexOf(launches.intern(setup)) == expected, "a launch setup is there twice");
                   });
    }

    void readRanges(const Progress& progress) {
        if (!m_database.hasTable("range_chunk")) {
            return;
        }
        timeline::RangeTable& ranges = m_session.ranges;
        forEachRow("range_track", "process, name", [&](const Statement& row) {
            const auto process = static_cast<ProcessId>(indexBelow(row, 0, m_session.processes.size()));
            const std::size_t expected = ranges.tracks().size();
            require(indexOf(ranges.intern(timeline::RangeTrack{process, row.text(1)})) == expected,
                    "a track is there twice");
        });
        forEachRow("range_label", "name, category", [&](const Statement& row) {
            const std::size_t expected = ranges.labels().size();
            require(indexOf(ranges.intern(timeline::RangeLabel{row.text(0), row.text(1)})) == expected,
                    "a range's label is there twice");
        });
        readColumns(m_database, ranges, roomForRows(), progress);
    }

    void readLosses() {
        if (!m_database.hasTable("loss")) {
            return;
        }
        Statement row = m_database.prepare("SELECT process, first_time, last_time, count FROM loss ORDER BY rowid");
        while (row.step()) {
            const timeline::TimeRange time{row.integer(1), row.integer(2)};
            require(time.begin >= 0 && time.begin <= time.end && time.end < timeline::kLargestTime,
                    "a loss has an impossible time");
            m_session.losses.push_back({static_cast<ProcessId>(indexBelow(row, 0, m_session.processes.size())), time,
                                        static_cast<std::uint64_t>(row.integer(3))});
        }
    }

    void readBookmark(const Statement& row) {
        Bookmark mark{row.text(0),
                      optionalKernel(row, 1),
                      optionalId<LaunchId>(row, 2, m_session.launches.size()),
                      optionalOp(row, 3),
                      row.optionalInteger(5),
                      optionalDim3(row, 6),
                      optionalId<TensorId>(row, 7, m_session.tensors.size())};
        if (mark.tensor && !row.isNull(8)) {
            mark.element = numbers(row.view(8));
            // A view may have shown the tensor in another shape. The note is worth more than the cell.
            if (!std::ranges::equal(*mark.element, m_session[*mark.tensor].shape,
                                    [](std::int64_t index, std::int64_t size) { return index >= 0 && index < size; })) {
                mark.element.reset();
            }
        }
        m_session.bookmarks.push_back(std::move(mark));
    }

    void readBookmarks() {
        if (m_database.hasTable("bookmark")) {
            forEachRow("bookmark", "note, variant, launch, op_document, op_offset, iteration, program, tensor, element",
                       [&](const Statement& row) { readBookmark(row); });
        }
    }

    void readFinding(const Statement& row) {
        const std::optional<Severity> severity = severityNamed(row.view(1));
        require(severity && row.integer(5) > 0, "a finding has an impossible severity or count");
        Finding finding{.kind = findingKindNamed(row.view(0)),
                        .severity = *severity,
                        .message = row.text(2),
                        .remedy = row.text(3),
                        .subject = row.text(4),
                        .count = static_cast<std::uint64_t>(row.integer(5)),
                        .gainNs = row.optionalInteger(6),
                        .kernel = optionalKernel(row, 9),
                        .launch = optionalId<LaunchId>(row, 10, m_session.launches.size()),
                        .program = optionalDim3(row, 11),
                        .iteration = row.optionalInteger(12),
                        .document = optionalId<DocumentId>(row, 13, m_session.documents.size()),
                        .line = optionalNumber<std::uint32_t>(row, 14),
                        .op = optionalOp(row, 15),
                        .tensor = optionalId<TensorId>(row, 17, m_session.tensors.size())};
        if (!row.isNull(7)) {
            finding.source = {row.text(7), static_cast<std::uint32_t>(row.integer(8))};
        }
        m_session.findings.push_back(std::move(finding));
    }

    void readFindings() {
        if (isFormat1()) {
            return;
        }
        forEachRow("finding",
                   "kind, severity, message, remedy, subject, count, gain_ns, source_file, source_line, variant, "
                   "launch, program, iteration, document, line, op_document, op_offset, tensor",
                   [&](const Statement& row) { readFinding(row); });
        Statement row = m_database.prepare("SELECT finding, file, line FROM related_source ORDER BY rowid");
        while (row.step()) {
            m_session.findings[indexBelow(row, 0, m_session.findings.size())].related.push_back(
                {row.text(1), static_cast<std::uint32_t>(row.integer(2))});
        }
    }

    void readOutputs() {
        const std::uint64_t limit = std::min(kLargestText, kTextAllowance.mostIn(m_database.fileSize()));
        std::uint64_t whole = 0;
        std::uint64_t parts = 0;
        forEachRow("output", "name, content", [&](const Statement& row) {
            m_session.outputs.push_back({row.text(0), content(row, 1)});
            const std::uint64_t size = m_session.outputs.back().text->size();
            whole += std::min(size, limit + 1);
            parts += std::min(size, kLargestPart);
        });
        if (parts > limit) {
            fail("{}: the first {} of each of its {} add up to more than the limit of {}", m_database.name().string(),
                 formatBytes(kLargestPart), formatCount(m_session.outputs.size(), "output"), formatBytes(limit));
        }
        if (whole > limit) {
            for (Output& output : m_session.outputs) {
                output.text = std::make_shared<OversizedOutput>(output.text, m_database.name().string(), limit);
            }
        }
        Statement row =
            m_database.prepare("SELECT output, first_byte, end_byte, launch FROM print_span ORDER BY rowid");
        while (row.step()) {
            Output& output = m_session.outputs[indexBelow(row, 0, m_session.outputs.size())];
            const std::size_t end = indexBelow(row, 2, output.text->size() + 1);
            output.spans.push_back({indexBelow(row, 1, end + 1), end,
                                    static_cast<LaunchId>(indexBelow(row, 3, m_session.launches.size()))});
        }
    }

    void readTensor(const Statement& row) {
        const std::optional<tensor::ElementType> type = tensor::elementTypeNamed(row.view(1));
        require(type.has_value(), "a tensor has an unknown element type");
        tensor::Tensor tensor;
        tensor.name = row.text(0);
        tensor.type = *type;
        tensor.packed = row.integer(2) != 0;
        tensor.shape = numbers(row.view(3));
        tensor.strides = numbers(row.view(4));
        tensor.data = content(row, 5);
        tensor.known = row.isNull(6) ? nullptr : content(row, 6);
        tensor.missing = static_cast<std::uint64_t>(row.integer(7));
        tensor.origin.source = enumNamed<tensor::Source>(kTensorSources, row.view(8));
        tensor.origin.kernel = optionalKernel(row, 9);
        tensor.origin.launch = optionalId<LaunchId>(row, 10, m_session.launches.size());
        tensor.origin.op = optionalOp(row, 11);
        tensor.origin.program = optionalDim3(row, 13);
        tensor.origin.iteration = row.optionalInteger(14);
        try {
            tensor::validate(tensor);
        } catch (const Error& error) {
            m_database.failAsDamaged(error.what());
        }
        m_session.add(std::move(tensor));
    }

    void readTensors() {
        forEachRow("tensor",
                   "name, type, packed, shape, strides, content, known, missing, source, variant, launch, op_document, "
                   "op_offset, program, iteration",
                   [&](const Statement& row) { readTensor(row); });
    }

    void readStalls() {
        forEachRow("stall_profile", "variant, tool, dropped", [&](const Statement& row) {
            m_session.stalls.push_back({static_cast<KernelId>(indexBelow(row, 0, m_session.kernels.size())),
                                        row.text(1), static_cast<std::uint64_t>(row.integer(2))});
        });
        Statement row =
            m_database.prepare("SELECT profile, address, file, line, reason, samples FROM stall_count ORDER BY rowid");
        while (row.step()) {
            m_session.stalls[indexBelow(row, 0, m_session.stalls.size())].counts.push_back(
                {optionalNumber<std::uint64_t>(row, 1), row.text(2), static_cast<std::uint32_t>(row.integer(3)),
                 row.text(4), static_cast<std::uint64_t>(row.integer(5))});
        }
    }

    void readProperties() {
        for (Statement row = m_database.prepare("SELECT owner, row, name, value FROM property"); row.step();) {
            const auto readInto = [&](std::string_view owner, auto& rows) {
                if (row.view(0) == owner) {
                    rows[indexBelow(row, 1, rows.size())].properties[row.text(2)] = row.text(3);
                }
            };
            std::span itself(&m_session, 1);
            readInto("session", itself);
            readInto("process", m_session.processes);
            readInto("device", m_session.devices);
            readInto("variant", m_session.kernels);
            readInto("document", m_session.documents);
            readInto("tensor", m_session.tensors);
            if (row.view(0) == "finding") {
                m_session.findings[indexBelow(row, 1, m_session.findings.size())].evidence[row.text(2)] = row.text(3);
            }
        }
    }

    void readNotes() {
        for (Statement row = m_database.prepare("SELECT owner, row, text FROM note ORDER BY rowid"); row.step();) {
            if (row.view(0) == "session") {
                m_session.add(findingFromFormat1(m_session, row.text(2)));
            } else if (row.view(0) == "tensor") {
                m_session.tensors[indexBelow(row, 1, m_session.tensors.size())].notes.push_back(row.text(2));
            }
        }
    }

    std::map<std::int64_t, BlobPtr> m_contents;
    /// The contents that documents and sources use, and their size.
    std::map<BlobPtr, BlobPtr> m_texts;
    std::uint64_t m_textBytes = 0;
    Session m_session;
};

Session read(const Database& database, const Progress& progress) {
    try {
        return Reader(database).read(progress);
    } catch (const std::bad_alloc&) {
        fail("{}: there is not enough memory to open the session", database.name().string());
    }
}

} // namespace

bool looksLikeSessionFile(std::string_view start) {
    return start.starts_with(kSqliteMagic);
}

Session open(const fs::path& path, const Progress& progress) {
    const ReadLock lock(path);
    checkHeader(readFile(path).view(), path.string());
    return read(Database::forReading(path), progress);
}

Session open(const Bytes& content, const fs::path& name, const Progress& progress) {
    checkHeader(content.view(), name.string());
    return read(Database::forReading(content, name), progress);
}

} // namespace kdbg::session
