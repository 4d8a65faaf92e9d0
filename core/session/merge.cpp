#include "core/base/finding_kinds.h"
#include "core/session/calls.h"
#include "core/session/clocks.h"
#include "core/session/host_builder.h"
#include "core/session/session.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <span>
#include <tuple>

namespace kdbg::session {
namespace {

template <typename Id>
Id shifted(Id id, std::size_t by) {
    return static_cast<Id>(indexOf(id) + by);
}

template <typename Id>
std::optional<Id> shifted(std::optional<Id> id, std::size_t by) {
    return id ? std::optional(shifted(*id, by)) : std::nullopt;
}

/// What makes each kernel the same as one of another session: its binary and name, or its name where nothing else is
/// known of it, as in a trace. Loose IR is the same as nothing.
std::vector<std::optional<std::pair<Hash, std::string>>> identitiesOf(const Session& session) {
    std::set<std::optional<KernelId>> documented;
    for (const Document& document : session.documents) {
        documented.insert(document.kernel);
    }
    std::vector<std::optional<std::pair<Hash, std::string>>> identities(session.kernels.size());
    for (std::uint32_t id = 0; id < identities.size(); ++id) {
        if (const Kernel& kernel = session.kernels[id]; kernel.binary || !documented.contains(KernelId{id})) {
            identities[id].emplace(kernel.binary.value_or(Hash()), kernel.name);
        }
    }
    return identities;
}

class Merger {
public:
    Merger(Session& into, const Session& from) : m_into(into), m_from(from), m_firstLaunch(into.launches.size()) {}

    void run() {
        mergeKernels();
        mergeDocuments();
        mergeSources();
        mergeCalls();
        mergeHostWork();
        mergeLaunches();
        mergeRanges();
        mergeFindings();
        m_into.processes.insert(m_into.processes.end(), m_from.processes.begin(), m_from.processes.end());
        m_into.devices.insert(m_into.devices.end(), m_from.devices.begin(), m_from.devices.end());
        for (Bookmark mark : m_from.bookmarks) {
            mark.kernel = mapped(mark.kernel);
            mark.launch = shifted(mark.launch, m_firstLaunch);
            mark.tensor = shifted(mark.tensor, m_into.tensors.size());
            m_into.bookmarks.push_back(std::move(mark));
        }
        for (Output output : m_from.outputs) {
            for (PrintSpan& span : output.spans) {
                span.launch = shifted(span.launch, m_firstLaunch);
            }
            m_into.outputs.push_back(std::move(output));
        }
        for (tensor::Tensor tensor : m_from.tensors) {
            tensor.origin.kernel = mapped(tensor.origin.kernel);
            tensor.origin.launch = shifted(tensor.origin.launch, m_firstLaunch);
            m_into.add(std::move(tensor));
        }
        for (StallProfile profile : m_from.stalls) {
            profile.kernel = m_kernels[indexOf(profile.kernel)];
            m_into.stalls.push_back(std::move(profile));
        }
        m_into.properties.insert(m_from.properties.begin(), m_from.properties.end());
        m_into.lost += m_from.lost;
        alignClocks(m_into);
    }

private:
    std::optional<KernelId> mapped(std::optional<KernelId> kernel) const {
        return kernel ? std::optional(m_kernels[indexOf(*kernel)]) : std::nullopt;
    }

    void mergeKernels() {
        std::map<std::pair<Hash, std::string>, KernelId> known;
        for (std::uint32_t id = 0; const auto& identity : identitiesOf(m_into)) {
            if (identity) {
                known.try_emplace(*identity, KernelId{id});
            }
            ++id;
        }
        for (const auto& identity : identitiesOf(m_from)) {
            const Kernel& kernel = m_from.kernels[m_kernels.size()];
            const auto same = identity ? known.find(*identity) : known.end();
            m_kernels.push_back(same == known.end() ? m_into.add(kernel) : same->second);
            m_into.kernels[indexOf(m_kernels.back())].properties.insert(kernel.properties.begin(),
                                                                        kernel.properties.end());
        }
    }

    void mergeDocuments() {
        std::map<std::tuple<std::optional<KernelId>, ir::Stage, Hash>, DocumentId> known;
        for (std::uint32_t id = 0; const Document& document : m_into.documents) {
            known.try_emplace({document.kernel, document.stage, document.content->hash()}, DocumentId{id++});
        }
        for (Document document : m_from.documents) {
            document.kernel = mapped(document.kernel);
            const auto same = known.find({document.kernel, document.stage, document.content->hash()});
            m_documents.push_back(same == known.end() ? m_into.add(std::move(document)) : same->second);
        }
    }

    void mergeFindings() {
        for (Finding finding : m_from.findings) {
            finding.kernel = mapped(finding.kernel);
            finding.launch = shifted(finding.launch, m_firstLaunch);
            finding.tensor = shifted(finding.tensor, m_into.tensors.size());
            if (finding.document) {
                finding.document = m_documents[indexOf(*finding.document)];
            }
            m_into.add(std::move(finding));
        }
    }

    void mergeSources() {
        for (const auto& [path, content] : m_from.sources) {
            if (m_into.sources.try_emplace(path, content).first->second->hash() != content->hash()) {
                const std::string other = fmt::format("{} (version {})", path, content->hash().hex().substr(0, 8));
                m_into.sources[other] = content;
                m_into.warn(FindingKind::AmbiguousInput,
                            fmt::format("The merged sessions differ on {}. Locations show the first one's text; "
                                        "the other is kept as \"{}\".",
                                        path, other));
            }
        }
    }

    void mergeCalls() {
        if (!m_from.calls) {
            return;
        }
        Calls calls = m_into.calls ? *m_into.calls : Calls();
        m_firstCall = calls.all.size();
        for (Call call : m_from.calls->all) {
            call.kernel = m_kernels[indexOf(call.kernel)];
            call.launch = shifted(call.launch, m_firstLaunch);
            for (Argument& argument : call.arguments) {
                for (StorageUse& use :
                     argument.usesSinceAllocation ? *argument.usesSinceAllocation : std::span<StorageUse>()) {
                    use.call = shifted(use.call, m_firstCall);
                }
            }
            calls.all.push_back(std::move(call));
        }
        m_into.calls = std::make_shared<Calls>(std::move(calls));
    }

    void mergeHostWork() {
        if (m_from.host) {
            HostWorkBuilder builder = m_into.host ? HostWorkBuilder(*m_into.host) : HostWorkBuilder();
            m_sites = builder.addAll(*m_from.host, m_into.processes.size());
            m_into.host = builder.finish();
        }
    }

    void mergeLaunches() {
        std::vector<timeline::SetupId> setups;
        for (timeline::Setup setup : m_from.launches.setups()) {
            setup.kernel = mapped(setup.kernel);
            setup.call = shifted(setup.call, m_firstCall);
            setup.site = setup.site ? std::optional(m_sites[indexOf(*setup.site)]) : std::nullopt;
            setups.push_back(m_into.launches.intern(setup));
        }
        std::vector<timeline::TrackId> tracks;
        for (timeline::Track track : m_from.launches.tracks()) {
            track.process = shifted(track.process, m_into.processes.size());
            track.device = shifted(track.device, m_into.devices.size());
            tracks.push_back(m_into.launches.intern(track));
        }
        for (timeline::Launch launch : m_from.launches.all()) {
            launch.setup = setups[indexOf(launch.setup)];
            launch.track = tracks[indexOf(launch.track)];
            m_into.launches.add(launch);
        }
    }

    void mergeRanges() {
        std::vector<timeline::RangeLabelId> labels;
        for (const timeline::RangeLabel& label : m_from.ranges.labels()) {
            labels.push_back(m_into.ranges.intern(label));
        }
        std::vector<timeline::RangeTrackId> tracks;
        for (timeline::RangeTrack track : m_from.ranges.tracks()) {
            track.process = shifted(track.process, m_into.processes.size());
            tracks.push_back(m_into.ranges.intern(track));
        }
        for (timeline::Range range : m_from.ranges.all()) {
            range.label = labels[indexOf(range.label)];
            range.track = tracks[indexOf(range.track)];
            m_into.ranges.add(range);
        }
        for (timeline::Loss loss : m_from.losses) {
            loss.process = shifted(loss.process, m_into.processes.size());
            m_into.losses.push_back(loss);
        }
    }

    Session& m_into;
    const Session& m_from;
    std::size_t m_firstLaunch;
    std::size_t m_firstCall = 0;
    std::vector<KernelId> m_kernels;
    std::vector<DocumentId> m_documents;
    std::vector<SiteId> m_sites;
};

} // namespace

void merge(Session& into, const Session& from) {
    Merger(into, from).run();
}

} // namespace kdbg::session
