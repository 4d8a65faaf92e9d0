#pragma once

#include "collectors/spool/fields.h"
#include "core/import/spool_limits.h"
#include "core/session/session.h"

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

namespace kdbg::importer {

/// The kernels, devices and content that the spools of one capture have in common, each added to the session once.
class SpoolCatalogue {
public:
    explicit SpoolCatalogue(session::Session& session) : m_session(session) {}

    KernelId kernel(const std::string& symbol, const std::optional<Hash>& binary);
    /// For a binary that the driver compiles further, as it does SPIR-V. Each build of it with other flags or to other
    /// code is a variant of its own. `function` is the record that describes the build.
    KernelId build(const std::string& symbol, const std::optional<Hash>& binary, const spool::Fields& function);
    /// Gives those variants the IR that their binary was compiled from, once all records have been read.
    void shareIrAmongBuilds();
    DeviceId device(const std::string& host, const spool::Fields& description);

    void addContent(const Hash& hash, const Bytes& bytes);
    /// Null if no spool has held it.
    BlobPtr content(const Hash& hash) const;

    /// What the Python hook knows of a kernel. It may come before or after the kernel's launches.
    void addCompiled(const spool::Fields& fields);
    /// Takes a record's properties, and the binary that a driver compiled the kernel's own to.
    void describe(KernelId id, const spool::Fields& fields);
    const std::vector<std::string>& disassemblers() const { return m_disassemblers; }

    /// Sums a Samples record with the kernel's earlier ones.
    void addSamples(KernelId kernel, const spool::Fields& fields);
    void addStallProfiles();

    LaunchLimits& limits() { return m_limits; }

private:
    struct Samples {
        std::uint64_t dropped = 0;
        std::map<std::pair<std::uint64_t, std::string>, std::uint64_t> byAddressAndReason;
    };

    /// The first is the binary's own kernel.
    struct Builds {
        std::optional<Hash> first;
        std::set<KernelId> later;
    };

    /// Does nothing if it is null, or if the kernel has one of its kind.
    void addBinary(KernelId kernel, const BlobPtr& binary);
    bool claimStage(KernelId kernel, ir::Stage stage) { return m_stages.emplace(kernel, stage).second; }

    session::Session& m_session;
    std::map<std::pair<std::string, std::optional<Hash>>, KernelId> m_kernels;
    std::map<KernelId, Builds> m_builds;
    std::set<std::pair<KernelId, ir::Stage>> m_stages;
    std::set<std::pair<KernelId, std::string_view>> m_binaries;
    std::map<std::pair<std::string, std::string>, DeviceId> m_devices;
    std::map<Hash, BlobPtr> m_contents;
    std::map<KernelId, Samples> m_samples;
    std::vector<std::string> m_disassemblers;
    LaunchLimits m_limits;
};

/// Throws Error unless the bytes are a spool::Digest.
Hash hashFromDigest(std::string_view digest);

/// Copies what is small, so that it does not keep a whole mapping of the spool alive.
BlobPtr keepContent(const Bytes& bytes);

} // namespace kdbg::importer
