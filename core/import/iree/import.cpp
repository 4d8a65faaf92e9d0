#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/finding_kinds.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/import/iree/builds.h"
#include "core/import/iree/iree.h"
#include "core/import/tensor_formats.h"
#include "core/tensor/compare.h"
#include "core/tensor/properties.h"
#include "core/tensor/reinterpret.h"
#include "core/tensor/shape.h"

#include <algorithm>
#include <ranges>

namespace kdbg::importer {
namespace {

namespace fs = std::filesystem;
using tensor::Tensor;

/// One run of a module: a saved log, or the files that a capture kept.
struct Run {
    fs::path path;
    std::vector<InputFile*> files;
    std::optional<std::int64_t> pid;
};

struct Folder {
    std::vector<InputFile*> dumps;
    Properties manifest;
    std::vector<const Run*> runs;
};

bool holdsTrace(const Bytes& bytes) {
    const Bytes clean = looksLikeText(bytes.view()) ? cleanText(bytes) : Bytes();
    const std::string_view text = clean.view();
    return text.find("=== ") != std::string_view::npos &&
           (text.find(" outputs ") != std::string_view::npos || text.find(" inputs ") != std::string_view::npos);
}

/// IREE prints only the start of a long result. The rest is in the last traced output that starts the same way.
void completeFromTrace(Tensor& result, std::span<const Tensor> earlier) {
    for (const Tensor& traced : earlier | std::views::reverse) {
        if (traced.origin.source != tensor::Source::After || traced.known || traced.type != result.type ||
            tensor::cellCount(traced.shape) != tensor::cellCount(result.shape)) {
            continue;
        }
        Tensor whole = result;
        std::tie(whole.data, whole.packed, whole.known, whole.missing) =
            std::tuple(traced.data, traced.packed, nullptr, 0);
        if (compare(whole, result, {.relative = 1e-5, .absolute = 0}).mismatches == 0) {
            whole.notes = {
                "IREE printed only its start. It is taken from the last traced output that starts the same way."};
            result = std::move(whole);
            return;
        }
    }
}

/// See kIreeRawEnding.
Tensor readRawValue(const InputFile& file) {
    const fs::path stem = fs::path(file.name).stem();
    Tensor raw = rawTensor(stem.stem(), file.bytes);
    if (!stem.has_extension()) {
        addTypeNote(raw, "IREE wrote it as raw bytes, and its module does not declare their type.");
        return raw;
    }
    tensor::Reinterpretation how = tensor::parseReinterpretation(stem.extension().string().substr(1));
    how.shape = how.shape.value_or(tensor::Shape());
    return reinterpret(raw, how);
}

class IreeImporter {
public:
    explicit IreeImporter(const Import& import) : m_import(import), m_session(import.session) {}

    void run() {
        sortFiles();
        for (const auto& [path, folder] : m_folders) {
            try {
                addFolder(folder);
            } catch (const Error& error) {
                if (std::ranges::any_of(folder.dumps, &InputFile::named)) {
                    throw;
                }
                m_session.warn(FindingKind::SkippedFile, fmt::format("Skipped {}", error.what()));
            }
        }
    }

private:
    Properties readManifest(InputFile& file) {
        Properties manifest;
        for (std::string_view rest = file.bytes.view(); !rest.empty();) {
            const std::string_view line = takeLine(rest);
            const std::size_t colon = std::min(line.find(": "), line.size());
            const std::string value(line.substr(std::min(colon + 2, line.size())));
            if (line.starts_with("warning: ")) {
                m_session.warn(FindingKind::Session, value);
            }
            manifest.emplace(line.substr(0, colon), value);
        }
        return manifest;
    }

    void sortFiles() {
        std::map<fs::path, Properties> manifests;
        for (InputFile& file : m_import.files) {
            if (file.name == kIreeManifest) {
                manifests[file.path.parent_path()] = readManifest(file);
            }
        }
        const bool hasBuild = std::ranges::count_if(m_import.files, IreeBuild::isDump) > 1;
        for (InputFile& file : m_import.files) {
            const fs::path folder = file.path.parent_path();
            if (file.claimed) {
                continue;
            }
            if (const auto manifest = manifests.find(folder); manifest != manifests.end()) {
                addRecorded(file, manifest->second);
            } else if (hasBuild && IreeBuild::isDump(file)) {
                m_folders[folder].dumps.push_back(&file);
            } else if (hasBuild && holdsTrace(file.bytes)) {
                m_runs[file.path] = {file.path, {&file}};
            } else {
                refuseModule(file);
                continue;
            }
            file.claimed = true;
        }
        for (const auto& [path, run] : m_runs) {
            folderOf(run).runs.push_back(&run);
        }
    }

    void refuseModule(const InputFile& file) const {
        const std::string_view data = file.bytes.view();
        if (!file.named || m_import.options.as || !isIreeModule(data)) {
            return;
        }
        fail("{}: an IREE module holds no values until it runs; capture iree-run-module with it{}", file.path.string(),
             isTracedIreeModule(data) ? "" : ", once it is rebuilt with tracing: " + rebuildCommand(data, file.path));
    }

    void addRecorded(InputFile& file, const Properties& manifest) {
        const fs::path folder = file.path.parent_path();
        if (const auto pid = manifest.find("pid"); pid != manifest.end()) {
            Run& run =
                m_runs.try_emplace(folder, Run{folder, {}, parseNumber<std::int64_t>(pid->second)}).first->second;
            if (file.name != kIreeManifest) {
                run.files.push_back(&file);
            }
        } else if (IreeBuild::isDump(file)) {
            m_folders[folder].dumps.push_back(&file);
            m_folders[folder].manifest = manifest;
        } else if (file.name == kIreeSource && manifest.contains("source") && looksLikeText(file.bytes.view())) {
            m_session.sources.try_emplace(manifest.at("source"), makeBlob(cleanText(file.bytes)));
        }
    }

    /// A captured run lies inside its build's folder. A log goes with the nearest dumps.
    Folder& folderOf(const Run& run) {
        if (run.pid || m_folders.empty()) {
            return m_folders[run.path.parent_path()];
        }
        const auto nearness = [&](const auto& entry) {
            const std::string log = fs::absolute(run.path).lexically_normal();
            const std::string dumps = fs::absolute(entry.first / ".").lexically_normal();
            return std::ranges::mismatch(log, dumps).in1 - log.begin();
        };
        return std::ranges::max_element(m_folders, {}, nearness)->second;
    }

    /// The launches that the CUDA driver saw in the run's process, by kernel name.
    std::map<std::string, std::deque<LaunchId>> timedLaunchesOf(const Run& run) const {
        std::map<std::string, std::deque<LaunchId>> timed;
        for (const LaunchId id : m_order.all()) {
            const auto kernel = m_session.launches.setupOf(id).kernel;
            if (kernel && m_session[m_session.launches.trackOf(m_session.launches[id]).process].pid == run.pid) {
                timed[m_session[*kernel].name].push_back(id);
            }
        }
        return timed;
    }

    void addFolder(const Folder& folder) {
        const IreeBuild build(folder.dumps, std::string(propertyOf(folder.manifest, "flags")), m_import.progress);
        std::multimap<std::string, KernelId> known;
        for (const Run* run : folder.runs) {
            for (const auto& [name, launches] : timedLaunchesOf(*run)) {
                known.emplace(name, *m_session.launches.setupOf(launches.front()).kernel);
            }
        }
        // Dumps that are opened beside a session belong to its kernels of the same names.
        for (std::size_t id = 0; folder.manifest.empty() && id < m_earlierKernels; ++id) {
            if (!m_session.kernels[id].properties.contains(kIreeDocument)) {
                known.emplace(m_session.kernels[id].name, static_cast<KernelId>(id));
            }
        }
        const std::map<std::string, KernelId> kernels = build.addTo(m_session, known);
        for (const Run* run : folder.runs) {
            addRun(*run, build, {kernels, timedLaunchesOf(*run)});
        }
    }

    std::vector<Tensor> readRunFile(const InputFile& file, const Run& run, IreeLaunches& launches) {
        const std::string name = fs::path(file.name).stem();
        if (run.pid && file.name.ends_with(kIreeRawEnding)) {
            return {readRawValue(file)};
        }
        if (isNpy(file.bytes.view())) {
            return readNpy(file.bytes, name);
        }
        std::vector<Tensor> tensors = readIreeText(cleanText(file.bytes).view(), name, m_session, launches);
        if (run.pid && file.name.ends_with(".txt") && tensors.empty()) {
            fail("kdbg cannot read '{}' as a tensor", shortened(printable(file.bytes.view().substr(0, 200)), 40));
        }
        return tensors;
    }

    std::vector<Tensor> readRun(const Run& run, IreeLaunches& launches) {
        std::vector<Tensor> tensors;
        for (InputFile* file : run.files) {
            try {
                for (Tensor& tensor : readRunFile(*file, run, launches)) {
                    // A file has in full what the tool also printed.
                    if (const auto same = std::ranges::find(tensors, tensor.name, &Tensor::name);
                        tensor.origin.launch || same == tensors.end() || !run.pid) {
                        tensors.push_back(std::move(tensor));
                    } else if (file->name.ends_with(".npy") || file->name.ends_with(kIreeRawEnding)) {
                        tensor.properties = same->properties;
                        *same = std::move(tensor);
                    }
                }
            } catch (const Error& error) {
                if (file->named) {
                    fail("{}: {}", file->path.string(), error.what());
                }
                m_session.warn(FindingKind::SkippedFile,
                               fmt::format("Skipped IREE's {}: {}", file->name, error.what()));
            }
            // The importers of logs must not read it a second time.
            file->bytes = {};
        }
        return tensors;
    }

    void addRun(const Run& run, const IreeBuild& build, IreeLaunches launches) {
        const std::string label = run.pid ? fmt::format("run {}", m_runCount) : run.path.string();
        const bool isOneOfSeveral = run.pid && m_runs.size() > 1;
        std::vector<Tensor> tensors = readRun(run, launches);
        std::map<LaunchId, std::vector<TensorId>> traced;
        for (Tensor& tensor : tensors) {
            if (tensor.missing > 0 && tensor.name.starts_with("result")) {
                completeFromTrace(tensor, tensors);
            }
            if (!run.pid || isOneOfSeveral) {
                tensor.properties[std::string(tensor::kFile)] = label;
            }
            tensor.origin.iteration =
                isOneOfSeveral && !tensor.origin.launch ? std::optional(m_runCount) : std::nullopt;
            validate(tensor);
            if (const TensorId id = m_session.add(tensor); tensor.origin.launch) {
                traced[*tensor.origin.launch].push_back(id);
            }
        }
        for (const auto& [launch, ids] : traced) {
            build.explain(m_session, launch, ids);
        }
        if (run.pid && std::ranges::count(m_session.processes, *run.pid, &session::Process::pid) == 0) {
            m_session.warn(
                FindingKind::NoTimes,
                "IREE ran on a device that is not CUDA, so its IR and values are kept but there is no timing.");
            if (m_session.processes.empty()) {
                m_session.add(session::Process{.pid = *run.pid});
            }
        }
        ++m_runCount;
    }

    const Import& m_import;
    session::Session& m_session;
    const timeline::LaunchOrder m_order{m_session.launches};
    std::size_t m_earlierKernels = m_session.kernels.size();
    std::map<fs::path, Folder> m_folders;
    std::map<fs::path, Run> m_runs;
    std::int64_t m_runCount = 0;
};

} // namespace

void importIree(const Import& import) {
    if (std::ranges::any_of(import.files, [](const InputFile& file) {
            return file.name == kIreeManifest || IreeBuild::isDump(file) || isIreeModule(file.bytes.view());
        })) {
        IreeImporter(import).run();
    }
}

void importIreeRecords(session::Session& session, const fs::path& folder) {
    std::vector<InputFile> files;
    std::error_code absent;
    for (fs::recursive_directory_iterator entry(folder, absent); entry != fs::end(entry); ++entry) {
        if (const std::string name = entry->path().filename(); name.starts_with('.')) {
            entry.disable_recursion_pending();
        } else if (entry->is_regular_file()) {
            files.push_back({entry->path(), name, readFile(entry->path())});
        }
    }
    std::ranges::sort(files, {}, &InputFile::path);
    importIree({files, {}, {}, session});
}

} // namespace kdbg::importer
