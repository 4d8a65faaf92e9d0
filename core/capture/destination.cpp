#include "core/capture/destination.h"

#include "core/base/error.h"
#include "core/base/output_lock.h"
#include "core/capture/job.h"

namespace kdbg::capture {
namespace fs = std::filesystem;
namespace {

/// Absent if the file is anything but the session of the job's other ranks.
std::optional<session::Session> openOtherRanks(const std::string& path, const JobRank& rank) {
    try {
        session::Session saved = session::open(path);
        return lacksRank(saved, rank) ? std::optional(std::move(saved)) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

} // namespace

Overwrite overwriteOf(const Options& options) {
    return {.isForced = options.force, .offersForce = true};
}

void requireWritablePath(const Options& options) {
    requireWritable(options.output, FileKind::Session, overwriteOf(options));
}

Destination::Destination(const Options& options, const fs::path& spoolFolder)
    : m_options(options), m_draft(spoolFolder / ".session"), m_original(versionOf(options.output)),
      m_writer(std::in_place, m_draft) {}

void Destination::update(const session::Session& session) {
    try {
        if (m_writer) {
            m_writer->update(session);
        }
    } catch (const Error&) {
        m_writer.reset();
    }
}

void Destination::finish(const session::Session& session) {
    if (!m_writer) {
        session::save(session, m_options.output, {}, overwriteOf(m_options));
        return;
    }
    m_writer->finish(session);
    m_writer.reset();
    OutputFile file(m_options.output, FileKind::Session, overwriteOf(m_options));
    file.take(m_draft);
    file.commit();
}

void Destination::save(session::Session& session) {
    const std::optional<JobRank> rank = jobRankOf(currentEnvironment(), m_options.command);
    if (!rank) {
        finish(session);
        return;
    }
    const OutputLock lock(m_options.output);
    const std::optional<FileVersion> version = versionOf(m_options.output);
    auto ranks = version && version != m_original ? openOtherRanks(m_options.output, *rank) : std::nullopt;
    if (!ranks) {
        addRank(session, *rank);
        finish(session);
        return;
    }
    session::merge(*ranks, session);
    addRank(*ranks, *rank);
    session::save(*ranks, m_options.output, {}, {.original = version});
}

} // namespace kdbg::capture
