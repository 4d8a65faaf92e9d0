#include "core/capture/destination.h"

#include "collectors/spool/format.h"
#include "core/base/error.h"
#include "core/base/output_lock.h"

#include <algorithm>
#include <cstdlib>

namespace kdbg::capture {
namespace fs = std::filesystem;
namespace {

bool isRank() {
    return std::ranges::any_of(spool::kRankVariables, [](const char* name) { return std::getenv(name) != nullptr; });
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

void Destination::save(const session::Session& session) {
    if (!isRank()) {
        finish(session);
        return;
    }
    const OutputLock lock(m_options.output);
    const std::optional<FileVersion> version = versionOf(m_options.output);
    if (!version || version == m_original) {
        finish(session);
        return;
    }
    session::Session ranks = session::open(m_options.output);
    session::merge(ranks, session);
    session::save(ranks, m_options.output, {}, {.original = version});
}

} // namespace kdbg::capture
