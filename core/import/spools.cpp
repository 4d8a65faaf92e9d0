#include "core/import/spools.h"

#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/import/host/spool_host.h"
#include "core/import/importer.h"
#include "core/import/plain_record.h"
#include "core/import/prints.h"
#include "core/import/spool_comparisons.h"
#include "core/import/spool_readings.h"
#include "core/import/spool_verdicts.h"
#include "core/session/clocks.h"
#include "core/session/launch_resources.h"
#include "core/tensor/properties.h"

#include <algorithm>
#include <cstring>
#include <system_error>

namespace kdbg::importer {
namespace {

using spool::RecordType;

struct Spool {
    std::uint64_t token = 0;
    /// Null unless it is a collector's.
    std::unique_ptr<SpoolLaunches> process;
    SpoolLaunches::Ending ending = SpoolLaunches::Ending::Abrupt;
    bool isDamaged = false;
    std::uint32_t droppedLaunches = 0;
    std::vector<std::pair<TensorId, std::uint32_t>> tensorCorrelations;
    /// By correlation, side and name.
    std::map<std::tuple<std::uint32_t, tensor::Source, std::string>, TensorId> arguments;
    std::vector<std::string> nanReports;
    std::map<std::string, std::int64_t> savesByName;

    SpoolLaunches& launches() const {
        if (!process) {
            fail("a launch comes before its process");
        }
        return *process;
    }
};

void describeArgument(const spool::Fields& fields, tensor::Tensor& tensor) {
    for (const char* key : {"position", "padding", "descriptor", "raw", "nans", "new_nans"}) {
        if (fields.find(key)) {
            tensor.properties[key] = fields.text(key);
        }
    }
    describeOrigin(fields, tensor);
    if (fields.find("address")) {
        tensor.properties["address"] = fmt::format("{:#x}", fields.number("address"));
    }
    if (fields.find("raw")) {
        tensor::setFlag(tensor, tensor::kTypeGuessed);
    }
    if (fields.find("raw") && fields.find("address")) {
        tensor.notes.push_back(fmt::format("Its {} unknown. These bytes run from the pointer to the end of the "
                                           "driver's allocation, or for 64 MiB, and may include other tensors.",
                                           fields.text("type") == "ui8" ? "type and shape are" : "shape is"));
    }
}

bool isArgumentOfNoLaunch(const tensor::Tensor& tensor) {
    const tensor::Origin& origin = tensor.origin;
    return !origin.launch && (origin.source == tensor::Source::Before || origin.source == tensor::Source::After);
}

/// Spans that overlap were printed at once, by several threads or processes, so neither's lines can be told apart.
std::vector<session::PrintSpan> withoutOverlaps(std::vector<session::PrintSpan> spans) {
    std::ranges::sort(spans, {}, &session::PrintSpan::begin);
    std::vector<session::PrintSpan> alone;
    std::uint64_t busyUntil = 0;
    for (std::size_t index = 0; index < spans.size(); ++index) {
        const session::PrintSpan& span = spans[index];
        if (span.begin >= busyUntil && (index + 1 == spans.size() || spans[index + 1].begin >= span.end)) {
            alone.push_back(span);
        }
        busyUntil = std::max(busyUntil, span.end);
    }
    return alone;
}

} // namespace

class SpoolImporter::Implementation {
public:
    explicit Implementation(session::Session& session) : m_session(session), m_catalogue(session) {}

    std::size_t read(const spool::FileHeader& header, const Bytes& records) {
        Spool& spool = m_spools[header.token];
        if (header.failure != 0) {
            m_session.warn(FindingKind::NotRecorded,
                           fmt::format("A spool could not be written ({}), so a process's later records are missing.",
                                       std::generic_category().message(static_cast<int>(header.failure))));
        }
        spool.token = header.token;
        spool.droppedLaunches = header.dropped;
        std::size_t at = 0;
        try {
            while (!spool.isDamaged && at < records.size()) {
                const auto type = static_cast<RecordType>(records.view()[at]);
                const std::size_t headerSize = type == RecordType::PackedIssue ? 2 : sizeof(spool::RecordHeader);
                const std::size_t left = records.size() - at;
                spool::RecordHeader word = 0;
                std::memcpy(&word, records.data() + at, std::min(headerSize, left));
                const std::size_t size = word >> 8;
                if (headerSize + size > left) {
                    break;
                }
                take(spool, type, records.slice(at + headerSize, size));
                at += headerSize + size;
            }
        } catch (const std::runtime_error& error) {
            spool.isDamaged = true;
            m_session.warn(FindingKind::DamagedInput,
                           fmt::format("A spool is damaged ({}), so its later records are missing.", error.what()));
        }
        return spool.isDamaged ? records.size() : at;
    }

    void addOutput(const std::string& name, const Bytes& text) {
        if (!text.empty()) {
            m_session.outputs.push_back({name, makeBlob(text), {}});
        }
    }

    void noteStillRunning(std::uint64_t token) {
        if (Spool& spool = m_spools[token]; spool.ending != SpoolLaunches::Ending::Orderly) {
            spool.ending = SpoolLaunches::Ending::StillRunning;
        }
    }

    void finish(const Progress& progress) {
        std::vector<FlaggedLaunch> flagged;
        std::vector<NanReport> reports;
        session::Calls calls;
        for (auto& [token, spool] : m_spools) {
            if (spool.process) {
                if (spool.droppedLaunches > 0) {
                    spool.process->addDropped(spool.droppedLaunches);
                }
                std::ranges::copy(spool.process->finish(spool.ending), std::back_inserter(flagged));
                spool.process->addCallsTo(calls);
                tieToLaunches(spool, reports);
            }
        }
        if (!calls.all.empty()) {
            m_session.calls = std::make_shared<session::Calls>(std::move(calls));
        }
        session::settleLaunchResources(m_session);
        m_host.finish(m_session);
        session::alignClocks(m_session);
        m_catalogue.addStallProfiles();
        m_catalogue.shareIrAmongBuilds();
        explainSnapshots(m_session, flagged);
        if (m_session.properties.contains("nan_check")) {
            unlessDamaged([&] { explainNanCheck(m_session, flagged, reports); });
        }
        if (m_catalogue.limits().isLimited()) {
            std::erase_if(m_session.tensors, isArgumentOfNoLaunch);
        }
        m_comparisons.finish(m_session, [this](std::uint64_t token, std::uint32_t correlation) {
            const auto& process = m_spools[token].process;
            return process ? process->launchOf(correlation) : std::nullopt;
        });
        addPrintSpans();
        foldPrints(m_session, {}, progress);
    }

    bool isFull() { return m_catalogue.limits().isFull(); }
    const std::vector<std::string>& disassemblers() const { return m_catalogue.disassemblers(); }

private:
    void take(Spool& spool, RecordType type, const Bytes& payload) {
        if (host::SpoolHostWork::takes(type)) {
            m_host.take(spool.process ? std::optional(spool.process->process()) : std::nullopt, type, payload.view());
            return;
        }
        switch (type) {
        case RecordType::Issue: spool.launches().add(plainRecord<spool::Issue>(payload.view())); break;
        case RecordType::Activity: spool.launches().add(plainRecord<spool::Activity>(payload.view())); break;
        case RecordType::PackedIssue: spool.launches().addPackedIssue(payload.view()); break;
        case RecordType::PackedActivities: spool.launches().addPackedActivities(payload.view()); break;
        case RecordType::RangeBegin: {
            const auto begin = plainRecord<spool::RangeBegin>(payload.view().substr(0, sizeof(spool::RangeBegin)));
            spool.launches().ranges().add(begin, payload.view().substr(sizeof begin));
            break;
        }
        case RecordType::RangeEnd: spool.launches().ranges().add(plainRecord<spool::RangeEnd>(payload.view())); break;
        case RecordType::Glimpse: spool.launches().addGlimpse(plainRecord<spool::Activity>(payload.view())); break;
        case RecordType::Shape: spool.launches().add(plainRecord<spool::Shape>(payload.view())); break;
        case RecordType::Flags: spool.launches().add(plainRecord<spool::Flags>(payload.view())); break;
        case RecordType::CallUse: spool.launches().calls().add(plainRecord<spool::CallUse>(payload.view())); break;
        case RecordType::Node: spool.launches().add(plainRecord<spool::Node>(payload.view())); break;
        case RecordType::Gap: spool.launches().add(plainRecord<spool::Gap>(payload.view())); break;
        case RecordType::PrintMark: m_printMarks.push_back(plainRecord<spool::PrintMark>(payload.view())); break;
        case RecordType::Dropped: spool.launches().addDropped(plainRecord<std::uint64_t>(payload.view())); break;
        case RecordType::End: spool.ending = SpoolLaunches::Ending::Orderly; break;
        case RecordType::Content: {
            const Hash hash = hashFromDigest(payload.view().substr(0, sizeof(spool::Digest)));
            m_catalogue.addContent(hash, payload.slice(sizeof(spool::Digest)));
            break;
        }
        default: takeFields(spool, type, spool::Fields(payload.view()), payload); break;
        }
    }

    void takeFields(Spool& spool, RecordType type, const spool::Fields& fields, const Bytes& payload) {
        switch (type) {
        case RecordType::Capture:
            for (const auto& [name, value] : fields.all()) {
                m_session.properties.insert_or_assign(std::string(name), std::string(value));
            }
            m_catalogue.limits().read(m_session.properties);
            break;
        case RecordType::Process:
            spool.process = std::make_unique<SpoolLaunches>(m_session, m_catalogue, fields);
            break;
        case RecordType::Warning: {
            Finding finding = makeFinding(findingKindNamed(fields.text("kind")), fields.text("message"));
            finding.subject = fields.text("kernel");
            m_session.add(std::move(finding));
            break;
        }
        case RecordType::Device: spool.launches().addDevice(fields); break;
        case RecordType::Function: spool.launches().addFunction(fields); break;
        case RecordType::Fault:
            fields.number("settled"); // A damaged record is refused now, while that costs only its own spool.
            spool.launches().noteFault(payload.view());
            break;
        case RecordType::Name: spool.launches().addName(fields); break;
        case RecordType::Samples: spool.launches().addSamples(fields); break;
        case RecordType::Tensor: addTensor(spool, fields, payload); break;
        case RecordType::Readings: addWatched(spool, fields, payload); break;
        case RecordType::NanReport: spool.nanReports.emplace_back(payload.view()); break;
        case RecordType::Call: spool.launches().calls().addCall(fields); break;
        case RecordType::ArgumentFact: spool.launches().calls().addFact(fields); break;
        case RecordType::Comparison: m_comparisons.add(spool.token, fields, payload); break;
        case RecordType::FailureExpected: m_comparisons.expectFailureOf(fields.text("test")); break;
        case RecordType::Compiled: m_catalogue.addCompiled(fields); break;
        case RecordType::Source:
            m_session.sources.try_emplace(fields.text("path"), makeBlob(cleanText(Bytes(fields.text("text")))));
            break;
        default: fail("a record is of the unknown type {}", static_cast<int>(type));
        }
    }

    /// Where no collector saw the launch, the record names the kernel's binary instead.
    void addWatched(Spool& spool, const spool::Fields& fields, const Bytes& payload) {
        const auto binary = fields.find("binary");
        const auto kernel =
            binary ? std::optional(m_catalogue.kernel(fields.text("kernel"), hashOf(*binary))) : std::nullopt;
        for (const TensorId id : addReadings(m_session, fields, payload)) {
            if (kernel) {
                m_session.tensors[indexOf(id)].origin.kernel = kernel;
            } else {
                spool.tensorCorrelations.emplace_back(id, static_cast<std::uint32_t>(fields.number("correlation")));
            }
        }
    }

    void addTensor(Spool& spool, const spool::Fields& fields, const Bytes& payload) {
        tensor::Tensor tensor;
        tensor.name = fields.text("name");
        const auto type = tensor::elementTypeNamed(fields.text("type"));
        if (!type) {
            m_session.warn(FindingKind::LeftOut,
                           fmt::format("The tensor '{}' was left out: kdbg does not know its type, {}.", tensor.name,
                                       fields.text("type")));
            return;
        }
        tensor.type = *type;
        tensor.shape = fields.numbers("shape");
        tensor.strides = fields.numbers("strides");
        const auto data = fields.find("data");
        tensor.data =
            data ? keepContent(payload.slice(static_cast<std::size_t>(data->data() - payload.data()), data->size()))
                 : m_catalogue.content(hashFromDigest(fields.find("content").value_or("")));
        if (!tensor.data) {
            fail("a tensor comes before its content");
        }
        tensor::validate(tensor);

        if (fields.text("source") == "saved") {
            tensor.origin.source = tensor::Source::Saved;
            tensor.origin.iteration = spool.savesByName[tensor.name]++;
            m_session.add(std::move(tensor));
        } else {
            tensor.origin.source = fields.text("source") == "before" ? tensor::Source::Before : tensor::Source::After;
            describeArgument(fields, tensor);
            const auto correlation = static_cast<std::uint32_t>(fields.number("correlation"));
            const auto [known, isNew] = spool.arguments.try_emplace({correlation, tensor.origin.source, tensor.name});
            if (isNew) {
                known->second = m_session.add(std::move(tensor));
                spool.tensorCorrelations.emplace_back(known->second, correlation);
            } else {
                // The NaN check has stored what a snapshot had already, and adds only its counts.
                m_session.tensors[indexOf(known->second)].properties.merge(tensor.properties);
            }
        }
    }

    /// Reports of NaNs are read only at the end, when a bad one must not cost the whole capture.
    template <typename Read>
    void unlessDamaged(const Read& read) {
        try {
            read();
        } catch (const std::runtime_error& error) {
            m_session.warn(FindingKind::NanUnchecked,
                           fmt::format("A spool is damaged ({}), so a report of NaNs is missing.", error.what()));
        }
    }

    void tieToLaunches(Spool& spool, std::vector<NanReport>& reports) {
        for (const auto& [id, correlation] : spool.tensorCorrelations) {
            tensor::Origin& origin = m_session.tensors[indexOf(id)].origin;
            origin.launch = spool.process->launchOf(correlation);
            origin.kernel = origin.launch ? m_session.launches.setupOf(*origin.launch).kernel : std::nullopt;
        }
        for (std::string& report : spool.nanReports) {
            unlessDamaged([&] {
                const auto correlation = static_cast<std::uint32_t>(spool::Fields(report).number("correlation"));
                reports.push_back({std::move(report), spool.process->launchOf(correlation)});
            });
        }
    }

    void addPrintSpans() {
        const auto output = std::ranges::find(m_session.outputs, kStandardOutputName, &session::Output::name);
        if (output == m_session.outputs.end()) {
            return;
        }
        std::map<std::pair<std::uint64_t, std::uint32_t>, std::uint64_t> begins;
        std::vector<session::PrintSpan> spans;
        for (const spool::PrintMark& mark : m_printMarks) {
            // An end without a beginning gets an empty span.
            const std::uint64_t begin = begins.try_emplace({mark.token, mark.correlation}, mark.offset).first->second;
            const auto& process = m_spools[mark.token].process;
            const std::optional<LaunchId> launch = process ? process->launchOf(mark.correlation) : std::nullopt;
            if (mark.isEnd && launch && begin < mark.offset && mark.offset <= output->text->size()) {
                spans.push_back({begin, mark.offset, *launch});
            }
        }
        output->spans = withoutOverlaps(spans);
        if (output->spans.size() < spans.size()) {
            m_session.warn(FindingKind::PrintsUntied,
                           "Some launches printed at the same time, so their lines are not tied to them.");
        }
    }

    session::Session& m_session;
    SpoolCatalogue m_catalogue;
    host::SpoolHostWork m_host;
    std::map<std::uint64_t, Spool> m_spools;
    std::vector<spool::PrintMark> m_printMarks;
    SpoolComparisons m_comparisons;
};

SpoolImporter::SpoolImporter(session::Session& session) : m_implementation(std::make_unique<Implementation>(session)) {}

SpoolImporter::~SpoolImporter() = default;

std::size_t SpoolImporter::read(const spool::FileHeader& header, const Bytes& records) {
    return m_implementation->read(header, records);
}

void SpoolImporter::addOutput(const std::string& name, const Bytes& text) {
    m_implementation->addOutput(name, text);
}

void SpoolImporter::noteStillRunning(std::uint64_t token) {
    m_implementation->noteStillRunning(token);
}

void SpoolImporter::finish(const Progress& progress) {
    m_implementation->finish(progress);
}

bool SpoolImporter::isFull() const {
    return m_implementation->isFull();
}

const std::vector<std::string>& SpoolImporter::disassemblers() const {
    return m_implementation->disassemblers();
}

std::optional<spool::FileHeader> spoolHeaderOf(std::string_view start) {
    spool::FileHeader header{};
    if (start.size() < sizeof header || !start.starts_with(spool::kMagic)) {
        return std::nullopt;
    }
    std::memcpy(&header, start.data(), sizeof header);
    return header.committed >= sizeof header ? std::optional(header) : std::nullopt;
}

void importSpools(const Import& import) {
    std::set<std::filesystem::path> folders;
    for (const InputFile& file : import.files) {
        if (spoolHeaderOf(file.bytes.view())) {
            folders.insert(file.path.parent_path());
        }
    }
    for (const std::filesystem::path& folder : folders) {
        session::Session captured;
        SpoolImporter importer(captured);
        for (InputFile& file : import.files) {
            if (file.path.parent_path() != folder) {
                continue;
            }
            if (const auto header = spoolHeaderOf(file.bytes.view())) {
                const Bytes records = file.bytes.slice(sizeof *header, header->committed - sizeof *header);
                if (importer.read(*header, records) < records.size()) {
                    captured.warn(FindingKind::DamagedInput,
                                  fmt::format("{} is cut short, so its last records are missing.", file.path.string()));
                }
            } else if (file.name == kStandardOutputName || file.name == kStandardErrorName) {
                importer.addOutput(file.name, file.bytes);
            } else {
                continue;
            }
            // The importers of logs must not read these a second time.
            file.claimed = true;
            file.bytes = {};
        }
        importer.finish(import.progress);
        session::merge(import.session, captured);
    }
}

} // namespace kdbg::importer
