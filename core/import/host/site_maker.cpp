#include "core/import/host/site_maker.h"

#include "core/base/ascii.h"
#include "core/base/text.h"

#include <algorithm>
#include <ranges>

namespace kdbg::importer::host {
namespace {

using session::CodeOwner;
using session::HostOpKind;

/// How a launch is tied to a site. One number holds both.
enum Way : std::uint32_t { Unknown, Issued, Captured, Replayed };
constexpr std::uint32_t kWays = 4;

/// What Dynamo may call the module that torch.compile was given.
constexpr auto kNamesOfCompiledModule = std::to_array<std::string_view>({"self", "fn", "mod"});

/// A trace does not say which kernels are Triton's, but their launches come from its launcher.
bool isInTriton(const session::HostWork& work, std::optional<session::StackId> stack) {
    const session::Frame* top = stack ? &work[work[*stack].frame] : nullptr;
    return top && top->owner == CodeOwner::Framework && contains(top->file, "triton/");
}

} // namespace

bool isNamedByInductor(std::string_view name) {
    constexpr auto kPrefixes = std::to_array<std::string_view>(
        {"triton_poi_", "triton_red_", "triton_per_", "triton_tem_", "triton_for_", "triton_spl_", "triton_unk_"});
    return name == "triton_" || std::ranges::any_of(kPrefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

SiteId SiteMaker::siteOf(const Origin& origin, bool givesWork) {
    // Each collective runs inside an op of this name, which only tells profilers its sizes.
    std::optional<session::HostOpId> op = origin.op;
    while (op && builder.work()[*op].name == "record_param_comms" && builder.work()[*op].caller) {
        op = builder.work()[*op].caller;
    }
    session::Site site = siteAt({builder.join(origin.forward.stack, origin.place.stack),
                                 origin.place.module ? origin.place.module : origin.forward.module});
    site.op = op;
    site.isBackward = origin.isBackward;
    site.isFollowUp = origin.isFollowUp;
    // A checkpoint runs modules again, and compiled code names its own forward lines.
    if (givesWork && origin.forward.stack && !origin.place.module && !site.fusion) {
        site.source = builder.work().sourceOf(origin.forward.stack);
    }
    return builder.intern(site);
}

session::Site SiteMaker::siteAt(const PythonPlace& place) {
    const auto [known, isNew] = m_places.try_emplace({place.stack, place.module});
    if (isNew) {
        known->second = builder.located(expand(place));
    }
    return known->second;
}

session::Site SiteMaker::expand(const PythonPlace& place) {
    session::Site expansion{.stack = place.stack, .module = place.module};
    std::vector<session::FrameId> inner;
    for (auto at = place.stack; at; at = builder.work()[*at].caller) {
        const session::FrameId frame = builder.work()[*at].frame;
        const CommentedKernel* kernel = kernelAt(builder.work()[frame]);
        if (!kernel) {
            inner.push_back(frame);
            continue;
        }
        session::Fusion fusion;
        for (const CommentedOp& op : kernel->ops) {
            fusion.push_back({op.name, op.stack, moduleOf(op, place.module)});
        }
        expansion = {.stack = builder.join(at, fusion[kernel->main].stack),
                     .module = fusion[kernel->main].module,
                     .fusion = builder.intern(fusion)};
        for (const session::FrameId callee : std::views::reverse(inner)) {
            expansion.stack = builder.intern(session::Stack{callee, expansion.stack});
        }
        break;
    }
    return expansion;
}

const CommentedKernel* SiteMaker::kernelAt(const session::Frame& frame) {
    const auto source = frame.owner == CodeOwner::Generated ? sources.find(frame.file) : sources.end();
    if (source == sources.end()) {
        return nullptr;
    }
    const std::uint32_t line = frame.line; // Reading the comments adds frames, which moves this one.
    const auto [known, isNew] = m_comments.try_emplace(source->first);
    if (isNew) {
        known->second = readKernelComments(source->second, builder, owners);
    }
    const auto kernel = std::ranges::upper_bound(known->second, line, {}, &CommentedKernel::endLine);
    return kernel != known->second.end() && kernel->firstLine <= line ? &*kernel : nullptr;
}

std::optional<session::ModuleId> SiteMaker::moduleOf(const CommentedOp& op, std::optional<session::ModuleId> running) {
    session::TorchModule module = op.module;
    if (module.path.empty()) {
        return running;
    }
    const std::string variable = module.path.substr(0, module.path.find('.'));
    if (running && std::ranges::find(kNamesOfCompiledModule, variable) != kNamesOfCompiledModule.end()) {
        module.path.replace(0, variable.size(), builder.work()[*running].path);
    }
    return builder.intern(module);
}

/// A kernel that is no part of an op's own code is an op itself. So is one of which only its graph's replay is known.
SiteId SiteMaker::launchSite(const session::Session& session, session::Site site, const timeline::Setup& setup,
                             bool isReplayed) {
    const session::Kernel* kernel = setup.kernel ? &session[*setup.kernel] : nullptr;
    session::HostOp op{.kind = HostOpKind::Direct, .caller = site.op};
    op.name = setup.kind == timeline::LaunchKind::Copy ? "copy" : "memset";
    if (kernel) {
        op.name = kernel->name;
        op.kind = kernel->properties.contains("config") || isInTriton(builder.work(), site.stack) ? HostOpKind::Triton
                                                                                                  : op.kind;
        op.kind = isNamedByInductor(op.name) ? HostOpKind::Inductor : op.kind;
    }
    const bool isOwnOp = site.op && builder.work()[*site.op].name == op.name;
    if (!isOwnOp && (op.kind != HostOpKind::Direct || isReplayed || (!site.op && site.stack))) {
        site.op = builder.intern(std::move(op));
        site.isFollowUp = false;
    }
    return builder.intern(site);
}

void SiteMaker::finish(session::Session& session, const CaptureSite& captureSite) {
    const std::vector<std::uint32_t> calls = issuingCalls(builder.work(), session.launches);
    const timeline::Launch* first = session.launches.all().data();
    const auto originOf = [&](const timeline::Launch& launch) -> std::uint32_t {
        if (const auto captured = launch.graphNode != 0 && captureSite ? captureSite(launch) : std::nullopt) {
            return static_cast<std::uint32_t>(*captured) * kWays + Captured;
        }
        const std::uint32_t position = calls[static_cast<std::size_t>(&launch - first)];
        if (position == session::kNoHostCall) {
            return Unknown;
        }
        const session::HostCall& call = builder.work().calls[position];
        const bool isGraph = builder.work()[call.function].kind == session::HostCallKind::GraphLaunch;
        return static_cast<std::uint32_t>(call.site) * kWays + (isGraph ? Replayed : Issued);
    };
    session::assignSites(session.launches, originOf, [&](std::uint32_t origin, const timeline::Setup& setup) {
        if (origin == Unknown) {
            return std::optional<SiteId>();
        }
        session::Site site = builder.work().sites[origin / kWays];
        site.isCaptured = origin % kWays == Captured;
        return std::optional(launchSite(session, site, setup, origin % kWays == Replayed));
    });
    session.host = builder.finish();
    keepSources(session);
}

void SiteMaker::keepSources(session::Session& session) const {
    const session::HostWork& work = *session.host;
    std::vector<bool> isShown(work.frames.size());
    const auto show = [&](std::optional<session::FrameId> frame) {
        if (frame) {
            isShown[indexOf(*frame)] = true;
        }
    };
    for (const timeline::Setup& setup : session.launches.setups()) {
        show(setup.site ? work[*setup.site].innermost : std::nullopt);
    }
    for (const session::Site& site : work.sites) {
        show(site.source);
    }
    for (std::size_t id = 0; id < work.frames.size(); ++id) {
        const session::Frame& frame = work.frames[id];
        const auto text = isShown[id] || frame.owner == CodeOwner::User ? sources.find(frame.file) : sources.end();
        if (text != sources.end() && !session.sources.contains(frame.file)) {
            session.sources.emplace(frame.file, makeBlob(cleanText(Bytes(text->second))));
        }
    }
}

} // namespace kdbg::importer::host
