#pragma once

#include "collectors/spool/control.h"
#include "collectors/spool/warnings.h"
#include "collectors/spool/writer.h"

#include <mutex>
#include <set>

namespace kdbg::collector {

/// The same hash by which sessions know content.
spool::Digest digestOf(std::string_view bytes);
/// Two digits for each byte.
std::string hexOf(std::string_view bytes);

/// What every part of a collector writes through.
class Recorder {
public:
    Recorder(spool::Writer& writer, spool::Control& shared) : spool(writer), control(shared) {}

    /// `kdbg capture` shows it to the user. A sentence is recorded once.
    void warn(spool::WarningKind kind, const std::string& sentence);
    void flag(std::uint32_t correlation, std::uint32_t flags);

    bool hasStored(const spool::Digest& digest);
    /// Equal content is written once.
    void store(const spool::Digest& digest, std::string_view content);

    spool::Writer& spool;
    spool::Control& control;

private:
    std::mutex m_mutex;
    std::set<std::string> m_warnings;
    std::set<spool::Digest> m_stored;
};

} // namespace kdbg::collector
