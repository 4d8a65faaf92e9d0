#include "core/capture/level_zero.h"

#include "collectors/spool/fields.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/finding_kinds.h"
#include "core/base/installation.h"
#include "core/base/text.h"
#include "core/ir/source_finder.h"
#include "core/ir/spirv.h"
#include "core/session/session.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <set>

#include <dlfcn.h>

namespace kdbg::capture {
namespace fs = std::filesystem;
namespace {

constexpr const char* kPreloadName = "libkdbg_level_zero_preload.so";
constexpr const char* kCollectorName = "libkdbg_level_zero.so";

fs::path collectorFolder() {
    return installationRoot() / "lib/kdbg";
}

bool isThere(const fs::path& path) {
    std::error_code unreadable;
    return fs::exists(path, unreadable);
}

std::string survey() {
    void* collector = dlopen((collectorFolder() / kCollectorName).c_str(), RTLD_NOW);
    void* function = collector ? dlsym(collector, "kdbgSurveyLevelZero") : nullptr;
    std::size_t size = 0;
    const char* answer = function ? reinterpret_cast<const char* (*)(std::size_t*)>(function)(&size) : "";
    return {answer, size};
}

std::string allOf(const spool::Fields& fields, std::string_view name) {
    std::vector<std::string_view> values;
    for (const auto& [other, value] : fields.all()) {
        if (other == name) {
            values.push_back(value);
        }
    }
    return fmt::to_string(fmt::join(values, "; "));
}

void addSourcesOf(std::string_view binary, session::Session& session) {
    const ir::Cubin lines = ir::looksLikeSpirv(binary) ? ir::readSpirvLines(binary) : ir::readCubin(binary);
    const ir::SourceFinder finder(std::vector<fs::path>{});
    for (const std::string& file : lines.files) {
        std::error_code removed;
        const std::vector<fs::path> found = finder.find(fs::absolute(file, removed).string());
        if (found.size() == 1 && !session.sources.contains(file)) {
            session.sources.emplace(file, makeBlob(std::string(cleanText(readFile(found[0])).view())));
        }
    }
}

} // namespace

bool expectsLevelZero(const Environment& user) {
    std::error_code absent;
    for (const fs::directory_entry& node : fs::directory_iterator("/sys/class/drm", absent)) {
        if (std::string vendor; std::ifstream(node.path() / "device/vendor") >> vendor && vendor == "0x8086") {
            return true;
        }
    }
    return user.contains("ZE_ENABLE_ALT_DRIVERS") || user.contains("ZE_AFFINITY_MASK") ||
           user.contains("NEOReadDebugKeys");
}

void addLevelZero(Environment& environment) {
    // A machine with no GPU of its own may be handing the work to others, so only one that is plainly NVIDIA's is
    // spared.
    const fs::path preload = collectorFolder() / kPreloadName;
    if (!isThere(preload) || (isThere("/dev/nvidiactl") && !expectsLevelZero(environment))) {
        return;
    }
    environment["ZE_ENABLE_TRACING_LAYER"] = "1";
    // LD_PRELOAD is split at spaces too. The folder holds nothing that a program could load by mistake.
    const bool hasSpace = preload.string().find(' ') != std::string::npos;
    addPreload(environment, hasSpace ? kPreloadName : preload.string());
    if (hasSpace) {
        appendToList(environment, "LD_LIBRARY_PATH", collectorFolder().string());
    }
}

void addSourcesOfIntelBinaries(session::Session& session) {
    // The kernels of one module share its binaries.
    std::set<Hash> seen;
    for (const session::Document& document : session.documents) {
        if ((document.name.ends_with(".spv") || document.name.ends_with(".zebin")) &&
            seen.insert(document.content->hash()).second) {
            try {
                addSourcesOf(document.content->readAll().view(), session);
            } catch (const Error& error) {
                session.warn(FindingKind::LeftOut,
                             fmt::format("The sources of {} were not stored: {}.", document.name, error.what()));
            }
        }
    }
}

std::vector<Check> checkLevelZero() {
    const fs::path collector = collectorFolder() / kCollectorName;
    if (!isThere(collector)) {
        return {{"ze_collector", "following Intel GPUs", false, "this kdbg was built without Level Zero's headers",
                 "Install them (libze-dev, level-zero-devel), remove build/CMakeCache.txt and build again."}};
    }
    const std::string answer =
        askInChild(survey).value_or(spool::FieldWriter().add("failure", "it hung or crashed").bytes());
    const spool::Fields fields(answer);
    const std::string failure = fields.find("failure") ? fields.text("failure") : "the loader found none";

    Check loader{"ze_loader", "following Intel GPUs", fields.find("tracing").has_value(), fields.text("loader"), ""};
    if (!loader.ok) {
        loader.detail = fields.find("failure") ? failure : "Level Zero's loader, libze_loader.so.1, was not found";
        loader.remedy = "Install libze1 or level-zero, unless the program brings its own.";
    }
    Check driver{"ze_driver", "running on an Intel GPU", fields.find("driver").has_value(), allOf(fields, "driver"),
                 ""};
    if (!driver.ok) {
        driver.detail = loader.ok ? "no Level Zero driver started: " + failure : "none can be seen without the loader";
        driver.remedy = loader.ok ? "Install libze-intel-gpu1, and see that you may open /dev/dri/renderD*." : "";
    }
    Check devices{"ze_devices", "running kernels", fields.find("device").has_value(), allOf(fields, "device"), ""};
    if (!devices.ok) {
        devices.detail = driver.ok ? "the Level Zero driver sees no GPU" : "none can be seen without the driver";
        devices.remedy = driver.ok ? "See whether ZE_AFFINITY_MASK hides it." : "";
    }
    return {{"ze_collector", "following Intel GPUs", true, collector.string(), ""}, loader, driver, devices};
}

} // namespace kdbg::capture
