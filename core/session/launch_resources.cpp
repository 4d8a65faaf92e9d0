#include "core/session/launch_resources.h"

#include "core/base/error.h"
#include "core/ir/cubin.h"

namespace kdbg::session {
namespace {

struct BinaryUsage {
    std::uint32_t registers = 0;
    std::uint32_t localBytes = 0;
};

std::vector<std::optional<BinaryUsage>> usageOfBinaries(const Session& session) {
    std::vector<std::optional<BinaryUsage>> usage(session.kernels.size());
    for (const Document& document : session.documents) {
        if (document.stage != ir::Stage::Cubin || !document.kernel) {
            continue;
        }
        try {
            const ir::Cubin cubin = ir::readCubin(document.content->readAll().view(), ir::CubinLines::Skip);
            if (const ir::CubinFunction* function = cubin.find(session[*document.kernel].name);
                function && function->registers) {
                usage[indexOf(*document.kernel)] = {*function->registers, function->stackBytes.value_or(0)};
            }
        } catch (const Error&) { // NOLINT(bugprone-empty-catch): the recorded figures stay, and the listing says why
        }
    }
    return usage;
}

} // namespace

void settleLaunchResources(Session& session) {
    const std::vector<std::optional<BinaryUsage>> usage = usageOfBinaries(session);
    for (std::size_t id = 0; id < usage.size(); ++id) {
        if (usage[id]) {
            session.kernels[id].properties["registers"] = std::to_string(usage[id]->registers);
            session.kernels[id].properties["local_bytes"] = std::to_string(usage[id]->localBytes);
        }
    }
    timeline::LaunchTable& launches = session.launches;
    std::vector<bool> isFromCupti;
    for (const timeline::Track& track : launches.tracks()) {
        isFromCupti.push_back(session[track.process].properties.contains("cupti"));
    }
    // For each recorded setup, what it becomes for a plain launch and for an edited one.
    std::vector<std::array<std::optional<timeline::SetupId>, 2>> settled(launches.setups().size());
    for (timeline::Launch& launch : launches.edit()) {
        if (!isFromCupti[indexOf(launch.track)]) {
            continue;
        }
        const bool isEdited = launch.has(timeline::Watched) || launch.has(timeline::Probed);
        std::optional<timeline::SetupId>& id = settled[indexOf(launch.setup)][isEdited ? 1 : 0];
        if (!id) {
            timeline::Setup setup = launches.setupOf(launch);
            if (const auto binary = setup.kernel && !isEdited ? usage[indexOf(*setup.kernel)] : std::nullopt) {
                setup.registers = binary->registers;
                setup.localBytes = binary->localBytes;
            } else if (setup.localBytes == 0U) {
                setup.localBytes.reset();
            }
            id = launches.intern(setup);
        }
        launch.setup = *id;
    }
}

} // namespace kdbg::session
