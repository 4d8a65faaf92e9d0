#include "core/analysis/launches/launch_origins.h"

#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/import/xla/xla.h"
#include "core/ir/origins.h"
#include "core/session/host_work.h"

#include <fmt/ranges.h>

namespace kdbg::analysis {

LaunchOrigins::LaunchOrigins(const session::Session& session) {
    if (session.host) {
        readSites(*session.host);
    }
    std::vector<LaunchOrigin> kernels;
    kernels.reserve(session.kernels.size());
    for (const session::Kernel& kernel : session.kernels) {
        kernels.push_back(originOfKernel(kernel));
    }
    m_setups.reserve(session.launches.setups().size());
    for (const timeline::Setup& setup : session.launches.setups()) {
        LaunchOrigin origin = setup.site && session.host ? (*this)[*setup.site] : LaunchOrigin();
        // These hold a whole compiled graph, and say nothing about one of its launches.
        if (origin.op.starts_with("Torch-Compiled Region") || origin.op.starts_with("CompiledFunction")) {
            origin.op = origin.shapes = {};
            origin.beginsCall = true;
        }
        if (setup.kernel && origin.op.empty()) {
            const LaunchOrigin& own = kernels[indexOf(*setup.kernel)];
            origin.op = own.op;
            origin.shapes = own.shapes;
            origin.source = own.source ? own.source : origin.source;
            origin.innermost = own.source ? own.source : origin.innermost;
        }
        m_setups.push_back(origin);
    }
}

std::string_view LaunchOrigins::intern(std::string_view text) {
    return text.empty() ? std::string_view() : *m_texts.emplace(text).first;
}

void LaunchOrigins::readSites(const session::HostWork& host) {
    std::vector<const SourcePlace*> places;
    places.reserve(host.frames.size());
    for (const session::Frame& frame : host.frames) {
        places.push_back(&*m_places.insert({frame.file, frame.line}).first);
    }
    std::vector<std::string_view> modules;
    modules.reserve(host.modules.size());
    for (const session::TorchModule& module : host.modules) {
        modules.push_back(intern(module.path));
    }
    std::vector<LaunchOrigin> ops(host.ops.size());
    m_sites.reserve(host.sites.size());
    for (const session::Site& site : host.sites) {
        if (site.op && ops[indexOf(*site.op)].op.empty()) {
            ops[indexOf(*site.op)] = {intern(host[*site.op].name), intern(session::shapesOf(host[*site.op]))};
        }
        LaunchOrigin origin = site.op ? ops[indexOf(*site.op)] : LaunchOrigin();
        origin.module = site.module ? modules[indexOf(*site.module)] : std::string_view();
        origin.source = site.source ? places[indexOf(*site.source)] : nullptr;
        origin.innermost = site.innermost ? places[indexOf(*site.innermost)] : origin.source;
        origin.isBackward = site.isBackward;
        origin.beginsCall = !site.isFollowUp;
        m_sites.push_back(origin);
    }
}

LaunchOrigin LaunchOrigins::originOfKernel(const session::Kernel& kernel) {
    namespace key = importer::xla_property;
    const std::string_view instruction = propertyOf(kernel.properties, key::kInstruction);
    if (instruction.empty()) {
        // A Triton kernel is an op of its own.
        return {.op = kernel.properties.contains("num_warps") ? intern(kernel.name) : std::string_view()};
    }
    LaunchOrigin origin{intern(instruction), intern(propertyOf(kernel.properties, key::kShapes))};
    const std::string_view python = propertyOf(kernel.properties, key::kPython);
    const std::size_t colon = python.rfind(':');
    if (const auto line = parseNumber<std::uint32_t>(python.substr(colon + 1)); line && colon != std::string::npos) {
        origin.source = origin.innermost = &*m_places.insert({std::string(python.substr(0, colon)), *line}).first;
    }
    return origin;
}

std::string describePlace(const SourcePlace* place) {
    if (place == nullptr) {
        return {};
    }
    const std::string_view file = ir::baseName(place->file);
    return place->line == 0 ? std::string(file) : fmt::format("{}:{}", file, place->line);
}

std::string describeLines(const LaunchOrigin& origin) {
    const bool hasBoth = origin.source && origin.innermost && origin.source != origin.innermost;
    return hasBoth ? describePlace(origin.source) + " > " + describePlace(origin.innermost)
                   : describePlace(origin.source ? origin.source : origin.innermost);
}

std::string describeOrigin(const LaunchOrigin& origin) {
    constexpr std::size_t kLongestShapes = 120;
    std::vector<std::string> parts{
        std::string(trim(fmt::format("{}{}", origin.op, origin.isBackward ? " (backward)" : ""))),
        shortened(origin.shapes, kLongestShapes), std::string(origin.module), describeLines(origin)};
    std::erase(parts, "");
    return fmt::to_string(fmt::join(parts, " · "));
}

} // namespace kdbg::analysis
