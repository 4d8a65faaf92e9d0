#include "core/capture/disassembler.h"

#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/capture/process.h"

#include <thread>

#include <unistd.h>

namespace kdbg::capture {
namespace fs = std::filesystem;
namespace {

constexpr std::uintmax_t kLargestSource = 16 << 20;

std::optional<std::string> disassemble(const fs::path& program, const BlobPtr& cubin) {
    try {
        const TemporaryDirectory folder;
        writeFile(folder / "kernel.cubin", cubin->readAll().view());
        return outputOf({program.string(), "--print-code", "--print-line-info", (folder / "kernel.cubin").string()});
    } catch (const Error&) {
        return std::nullopt;
    }
}

} // namespace

std::optional<fs::path> findDisassembler(const std::vector<std::string>& preferred) {
    std::vector<fs::path> candidates(preferred.begin(), preferred.end());
    candidates.push_back(findProgram("nvdisasm").value_or(""));
    for (const char* toolkit : std::to_array<const char*>({std::getenv("CUDA_HOME"), "/usr/local/cuda"})) {
        candidates.push_back(toolkit ? fs::path(toolkit) / "bin/nvdisasm" : "");
    }
    for (const fs::path& candidate : candidates) {
        if (access(candidate.c_str(), X_OK) == 0) {
            return candidate;
        }
    }
    return std::nullopt;
}

void Disassembler::update(const std::vector<std::string>& preferredPrograms) {
    noteNewLaunches();
    advance(preferredPrograms, 1);
}

void Disassembler::finish(const std::vector<std::string>& preferredPrograms) {
    noteNewLaunches();
    while (advance(preferredPrograms, workerCount())) {
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
}

void Disassembler::noteNewLaunches() {
    m_hasRun.resize(m_session.kernels.size());
    for (const timeline::Launch& launch : m_session.launches.all().subspan(m_launchesSeen)) {
        const std::optional<KernelId> kernel = m_session.launches.setupOf(launch).kernel;
        if (kernel && !m_hasRun[indexOf(*kernel)] && !launch.has(timeline::AutotuneTrial)) {
            m_hasRun[indexOf(*kernel)] = true;
            // The collector stores a binary before its first launch, so one that is not here yet never comes.
            const auto binary = m_session.documentOf(*kernel, ir::Stage::Cubin);
            if (binary && m_session[*binary].name.ends_with(".cubin")) {
                m_waiting.insert(*kernel);
            }
        }
    }
    m_launchesSeen = m_session.launches.size();
}

bool Disassembler::advance(const std::vector<std::string>& preferredPrograms, std::size_t mostJobs) {
    const std::optional<fs::path> program = m_waiting.empty() ? std::nullopt : findDisassembler(preferredPrograms);
    if (!program) {
        return false;
    }
    std::size_t running = 0;
    for (auto& [binary, job] : m_jobs) {
        collect(job);
        running += job.running.valid() ? 1 : 0;
    }
    for (const KernelId kernel : std::set(m_waiting)) {
        const session::Document cubin = m_session[*m_session.documentOf(kernel, ir::Stage::Cubin)];
        const auto job = m_jobs.find(cubin.content->hash());
        if (job == m_jobs.end() && running < mostJobs) {
            m_jobs[cubin.content->hash()].running =
                std::async(std::launch::async, disassemble, *program, cubin.content);
            ++running;
        } else if (job != m_jobs.end() && !job->second.running.valid()) {
            m_waiting.erase(kernel);
            if (const BlobPtr& listing = job->second.listing) {
                const std::string name = fs::path(cubin.name).replace_extension(".sass").string();
                m_session.add(session::Document{name, ir::Stage::Sass, kernel, listing, {}});
            } else {
                m_session.warn(FindingKind::LeftOut,
                               fmt::format("Some kernels have no SASS: {} could not read them.", program->string()));
            }
        }
    }
    return !m_waiting.empty();
}

void Disassembler::collect(Job& job) {
    if (job.running.valid() && job.running.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
        if (std::optional<std::string> listing = job.running.get()) {
            addSourcesOf(*listing);
            job.listing = makeBlob(cleanText(Bytes(std::move(*listing))));
        }
    }
}

void Disassembler::addSourcesOf(std::string_view listing) {
    constexpr std::string_view kOpening = "//## File \"";
    std::set<std::string_view> paths;
    for (std::size_t at = listing.find(kOpening); at != std::string_view::npos; at = listing.find(kOpening, at)) {
        at += kOpening.size();
        paths.insert(listing.substr(at, listing.find('"', at) - at));
    }
    for (const std::string_view path : paths) {
        std::error_code missing;
        const bool isReadable =
            fs::file_size(path, missing) <= kLargestSource && access(fs::path(path).c_str(), R_OK) == 0;
        if (isReadable && !m_session.sources.contains(path)) {
            m_session.sources.emplace(path, makeBlob(cleanText(Bytes(std::string(readFile(path).view())))));
        }
    }
}

} // namespace kdbg::capture
