#include "core/import/profiles.h"

#include "core/base/ascii.h"
#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/import/labels.h"
#include "core/ir/cubin.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::importer {

namespace {

std::optional<std::uint64_t> codeBytesOf(const session::Session& session, KernelId kernel) {
    const std::optional<DocumentId> binary = session.documentOf(kernel, ir::Stage::Cubin);
    if (!binary) {
        return std::nullopt;
    }
    try {
        const ir::Cubin cubin = ir::readCubin(session[*binary].content->readAll().view());
        const ir::CubinFunction* function = cubin.find(session[kernel].name);
        return function ? std::optional(function->size) : std::nullopt;
    } catch (const Error&) {
        return std::nullopt;
    }
}

} // namespace

KernelId sampledKernel(session::Session& session, const std::string& name, const InputFile& file,
                       std::optional<std::uint64_t> codeBytes) {
    constexpr std::string_view kMadeFor = "samples_from";
    std::vector<KernelId> candidates;
    for (std::uint32_t id = 0; id < session.kernels.size(); ++id) {
        const session::Kernel& kernel = session.kernels[id];
        const auto madeFor = kernel.properties.find(kMadeFor);
        if (kernel.name == name && madeFor == kernel.properties.end()) {
            candidates.push_back(KernelId{id});
        } else if (kernel.name == name && madeFor->second == file.name) {
            return KernelId{id};
        }
    }
    const std::size_t otherBuilds = std::erase_if(candidates, [&](KernelId kernel) {
        return codeBytes && codeBytesOf(session, kernel).value_or(*codeBytes) != codeBytes;
    });
    if (candidates.size() == 1) {
        return candidates.front();
    }
    if (!candidates.empty()) {
        session.warn(FindingKind::AmbiguousInput,
                     fmt::format("{} does not say which of the {} variants of {} it sampled, so its samples stand "
                                 "apart. Open it with that variant's files alone.",
                                 file.path.string(), candidates.size(), name));
    } else if (otherBuilds > 0) {
        session.warn(FindingKind::AmbiguousInput,
                     fmt::format("{} sampled another build of {}, with {} bytes of code, so its samples stand apart.",
                                 file.path.string(), name, *codeBytes));
    }
    return session.add(session::Kernel{name, {}, {{std::string(kMadeFor), file.name}}});
}

std::string stallReasonName(std::string_view name) {
    constexpr auto kLongNames = std::to_array<std::pair<std::string_view, std::string_view>>({
        {"dispatch", "dispatch_stall"},
        {"imc", "imc_miss"},
        {"lg", "lg_throttle"},
        {"long_sb", "long_scoreboard"},
        {"math", "math_pipe_throttle"},
        {"mio", "mio_throttle"},
        {"no_inst", "no_instructions"},
        {"no_instruction", "no_instructions"},
        {"short_sb", "short_scoreboard"},
        {"sleep", "sleeping"},
        {"tex", "tex_throttle"},
    });
    const std::string lower = lowerCased(asLabel(name));
    const auto* known = std::ranges::find(kLongNames, lower, &std::pair<std::string_view, std::string_view>::first);
    return known == kLongNames.end() ? lower : std::string(known->second);
}

void importProfiles(const Import& import) {
    for (InputFile& file : import.files) {
        if (file.claimed || !looksLikeText(file.bytes.view())) {
            continue;
        }
        // Both tools give themselves away early, so a large log is not cleaned just to be turned down.
        const Bytes start = cleanText(file.bytes.slice(0, 64 << 10));
        if (start.view().find("stall_") == std::string_view::npos &&
            start.view().find("\"children\"") == std::string_view::npos) {
            continue;
        }
        const Bytes text = cleanText(file.bytes);
        file.claimed = readNsightComputeCsv(text.view(), file, import.session) ||
                       readProtonProfile(text.view(), file, import.session);
    }
}

} // namespace kdbg::importer
