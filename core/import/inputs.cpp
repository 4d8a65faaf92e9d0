#include "core/import/inputs.h"

#include "core/base/compression.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/finding_kinds.h"
#include "core/base/input_files.h"
#include "core/base/properties.h"
#include "core/base/units.h"
#include "core/import/chrome_trace.h"
#include "core/import/iree/iree.h"
#include "core/import/type_options.h"
#include "core/import/xla/xla.h"
#include "core/session/redaction.h"
#include "core/session/session_file.h"

#include <algorithm>
#include <new>
#include <set>

namespace kdbg::importer {
namespace fs = std::filesystem;
namespace {

constexpr std::size_t kMostFilesInFolder = 50'000;

std::vector<fs::path> filesBelow(const fs::path& folder) {
    std::vector<fs::path> paths;
    std::error_code error;
    fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error);
    for (; !error && entry != fs::end(entry); entry.increment(error)) {
        std::error_code unreadable;
        if (entry->path().filename().string().starts_with('.')) {
            entry.disable_recursion_pending();
        } else if (entry->is_regular_file(unreadable)) {
            paths.push_back(entry->path());
        }
        if (paths.size() > kMostFilesInFolder) {
            fail("{}: it holds more than the limit of {} files; name a folder inside it", folder.string(),
                 formatCount(kMostFilesInFolder));
        }
    }
    if (error) {
        fail("{}: cannot list: {}", folder.string(), error.message());
    }
    std::ranges::sort(paths);
    return paths;
}

/// Sorts inputs into sessions, which it opens at once, and loose files, which wait for the importers.
class Gatherer {
public:
    explicit Gatherer(const Progress& progress) : m_progress(progress) {}

    void addInput(const fs::path& input) {
        std::error_code missing;
        if (!fs::is_directory(input, missing)) {
            addFile(input, true);
            return;
        }
        Folder folder{input, m_files.size(), 0, m_sessions};
        const std::vector<fs::path> paths = filesBelow(input);
        for (std::size_t index = 0; index < paths.size(); ++index) {
            m_progress.report("Reading files", static_cast<double>(index) / static_cast<double>(paths.size()));
            try {
                addFile(paths[index], false);
            } catch (const Error& error) {
                warnOfSkippedFile(m_session, paths[index], error.what());
            }
        }
        folder.endFile = m_files.size();
        if (m_sessions == folder.sessionsBefore) {
            m_folders.push_back(std::move(folder));
        }
    }

    session::Session finish(const Options& options) {
        const Import import{m_files, options, m_progress, m_session};
        for (const auto importer : {importSpools, importIree, importXlaDumps, importIrFiles, importProfiles,
                                    importTensorFiles, importPrintLogs, importRawFiles}) {
            importer(import);
        }
        if (!options.typesComeLater) {
            std::vector<tensor::Tensor*> tensors;
            std::ranges::transform(m_session.tensors, std::back_inserter(tensors), [](auto& one) { return &one; });
            applyTypeOptions(tensors, options);
        }
        requireEveryInputUsed();
        noteInputs();
        if (!m_files.empty()) {
            session::redactSecrets(m_session);
        }
        return std::move(m_session);
    }

private:
    struct Folder {
        fs::path path;
        std::size_t firstFile;
        std::size_t endFile;
        std::size_t sessionsBefore;
    };

    void addFile(const fs::path& path, bool named) {
        std::error_code error;
        if (const fs::path real = fs::canonical(path, error); !error && !m_seen.insert(real).second) {
            return;
        }
        const std::optional<FileVersion> version = versionOf(path);
        m_versions[path] = version;
        if (version && addTrace(readTrace(path, m_progress), path)) {
            return;
        }
        if (isOfKind(path, FileKind::Session)) {
            addSession(session::open(path, m_progress), path);
            return;
        }
        InputFile file{path, path.filename().string(), readFile(path), named};
        if (addTrace(readTrace(file.bytes, path, m_progress), path)) {
            return;
        }
        if (isCompressed(file.bytes.view())) {
            unpackInPlace(file);
        }
        if (session::looksLikeSessionFile(file.bytes.view()) || file.name.ends_with(session::kFileExtension)) {
            addSession(session::open(file.bytes, path, m_progress), path);
        } else if (!file.bytes.empty()) {
            m_files.push_back(std::move(file));
        } else if (named) {
            fail("{}: the file is empty", path.string());
        }
    }

    void unpackInPlace(InputFile& file) {
        Unpacked unpacked;
        try {
            // Many small files may claim no more than one large one.
            m_packedBytes += file.bytes.size();
            unpacked = unpack(file.bytes.view(), mostUnpackedFrom(m_packedBytes) - m_unpackedBytes);
            m_unpackedBytes += unpacked.bytes.size();
            // A session is compressed already, and what it may hold follows its size.
            if (const std::uint64_t limit = (1 << 20) + 64 * file.bytes.size();
                unpacked.bytes.size() > limit && session::looksLikeSessionFile(unpacked.bytes.view())) {
                failAsTooLargeUnpacked(limit);
            }
        } catch (const Error& error) {
            fail("{}: {}", file.path.string(), error.what());
        }
        if (unpacked.cutShort && unpacked.bytes.empty()) {
            fail("{}: the compressed file is cut short", file.path.string());
        }
        if (unpacked.cutShort) {
            m_session.warn(FindingKind::DamagedInput,
                           fmt::format("{} is cut short; only its first {} could be unpacked.", file.path.string(),
                                       formatBytes(unpacked.bytes.size())));
        }
        file.bytes = std::move(unpacked.bytes);
        if (file.name.ends_with(".gz") || file.name.ends_with(".zst")) {
            file.name.resize(file.name.rfind('.'));
        }
    }

    bool addTrace(std::optional<session::Session> trace, const fs::path& path) {
        if (trace && m_traces.insert(fingerprintOf(*trace)).second) {
            session::redactSecrets(*trace);
            addSession(std::move(*trace), path);
        } else if (trace) {
            // JAX writes each trace twice, for TensorBoard and for Perfetto. The copy is still one of the inputs.
            m_used[path] = {};
            ++m_sessions;
        }
        return trace.has_value();
    }

    void addSession(session::Session opened, const fs::path& path) {
        m_used[path] = {};
        if (m_sessions++ == 0) {
            opened.findings.insert(opened.findings.end(), m_session.findings.begin(), m_session.findings.end());
            m_session = std::move(opened);
        } else {
            session::merge(m_session, opened);
        }
    }

    std::string firstRefusalIn(const Folder& folder) const {
        for (const Finding& finding : m_session.findings) {
            if (finding.kind == FindingKind::SkippedFile &&
                propertyOf(finding.evidence, "file").starts_with((folder.path / "").string())) {
                return fmt::format("; {}", propertyOf(finding.evidence, "error"));
            }
        }
        return {};
    }

    void requireEveryInputUsed() const {
        for (const InputFile& file : m_files) {
            if (file.named && !file.claimed) {
                fail("{}: not a kdbg session, nor a trace, IR, prints or tensors in a known format (raw bytes need "
                     "--as)",
                     file.path.string());
            }
        }
        for (const Folder& folder : m_folders) {
            const auto files = std::span(m_files).subspan(folder.firstFile, folder.endFile - folder.firstFile);
            const bool givenTwice = files.empty() && !filesBelow(folder.path).empty() && !m_files.empty();
            if (!givenTwice && std::ranges::none_of(files, &InputFile::claimed)) {
                fail("{}: the folder holds no session, IR, prints or tensors that kdbg can read{}",
                     folder.path.string(), firstRefusalIn(folder));
            }
        }
    }

    void noteInputs() {
        for (const InputFile& file : m_files) {
            if (file.claimed) {
                m_used[file.path] = file.bytes;
            }
        }
        for (const auto& [path, version] : m_versions) {
            const auto used = m_used.find(path);
            if (used == m_used.end()) {
                noteInput(path, version, {}, InputUse::PassedOver);
            } else {
                noteInput(path, version, used->second);
            }
        }
    }

    const Progress& m_progress;
    session::Session m_session;
    std::size_t m_sessions = 0;
    std::vector<InputFile> m_files;
    std::vector<Folder> m_folders;
    std::set<fs::path> m_seen;
    std::map<fs::path, std::optional<FileVersion>> m_versions;
    std::map<fs::path, Bytes> m_used;
    std::set<std::uint64_t> m_traces;
    std::uint64_t m_packedBytes = 0;
    std::uint64_t m_unpackedBytes = 0;
};

} // namespace

void warnOfSkippedFile(session::Session& session, const fs::path& file, std::string error) {
    Finding finding = makeFinding(FindingKind::SkippedFile, "Skipped " + error);
    finding.evidence = {{"file", file.string()}, {"error", std::move(error)}};
    session.add(std::move(finding));
}

session::Session open(std::span<const fs::path> inputs, const Options& options, const Progress& progress) {
    try {
        Gatherer gatherer(progress);
        for (const fs::path& input : inputs) {
            gatherer.addInput(input);
        }
        return gatherer.finish(options);
    } catch (const std::bad_alloc&) {
        fail("{}: there is not enough memory to open it{}", inputs.front().string(),
             inputs.size() > 1 ? " with " + formatCount(inputs.size() - 1, "more input") : "");
    }
}

} // namespace kdbg::importer
