#include "core/analysis/code/kernel_resources.h"

#include "core/base/error.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/ir/cubin.h"
#include "core/ir/listing.h"
#include "core/ir/ptx_scratch.h"
#include "core/ir/types.h"
#include "core/triton/attributes.h"

#include <algorithm>

namespace kdbg::analysis {
namespace {

using Figure = std::optional<std::uint64_t>;

void fill(Figure& figure, Figure value) {
    figure = figure ? figure : value;
}

void addLaunches(KernelResources& resources, const session::Session& session, KernelId kernel) {
    const auto raise = [](Figure& figure, Figure value) { figure = std::max(figure, value); };
    for (const timeline::Setup& setup : session.launches.setups()) {
        if (setup.kernel == kernel) {
            raise(resources.registersPerThread, setup.registers);
            raise(resources.localBytesPerThread, setup.localBytes);
            raise(resources.sharedBytes, setup.sharedBytes);
        }
    }
}

void addMetadata(KernelResources& resources, const Properties& metadata) {
    const auto number = [&](std::string_view key) { return parseNumber<std::uint64_t>(propertyOf(metadata, key)); };
    fill(resources.sharedBytes, number("shared"));
    fill(resources.registersPerThread, number("n_regs"));
    fill(resources.warps, number("num_warps"));
    // Intel's compiler states its spills.
    fill(resources.spillBytesPerThread, number("spill_bytes"));
}

void addModuleAttributes(KernelResources& resources, const session::Document& document) {
    const ir::ModulePtr module = ir::listingOf(document.content, document.stage)->module();
    // A test file has a module for each case, and no one answer.
    if (module->topLevelOps().size() != 1) {
        return;
    }
    const auto number = [&](const std::string& name) -> Figure {
        const auto value = ir::parseInteger(triton::moduleAttribute(*module, ir::OpId{0}, name).value_or(""));
        return value >= 0 ? Figure(*value) : std::nullopt;
    };
    fill(resources.sharedBytes, number("shared"));
    fill(resources.warps, number("num-warps"));
}

/// Absent where no PTX shows it.
Figure scratchBytesOf(const session::Session& session, KernelId kernel, const ir::Cubin& cubin,
                      const ir::CubinFunction& function) {
    if (const Figure bytes = ir::declaredLocalBytes(cubin.ptx, function.name)) {
        return bytes;
    }
    const std::optional<DocumentId> ptx = session.documentOf(kernel, ir::Stage::Ptx);
    return ptx ? ir::declaredLocalBytes(session[*ptx].content->readAll().view(), function.name) : std::nullopt;
}

/// The binary's figures replace those of launches, some of which may have run with a watch.
void addCubin(KernelResources& resources, const session::Session& session, KernelId kernel, DocumentId binary) {
    const ir::Cubin cubin = ir::readCubin(session[binary].content->readAll().view(), ir::CubinLines::Skip);
    const ir::CubinFunction* function = cubin.find(session[kernel].name);
    if (function == nullptr || !function->registers) {
        return;
    }
    const std::uint64_t frame = function->stackBytes.value_or(0);
    resources.registersPerThread = function->registers;
    resources.localBytesPerThread = frame;
    if (const Figure scratch = frame == 0 ? 0 : scratchBytesOf(session, kernel, cubin, *function)) {
        resources.spillBytesPerThread = frame - std::min(frame, *scratch);
    }
    resources.sharedIsStatic = !resources.sharedBytes;
    fill(resources.sharedBytes, function->sharedBytes);
}

std::string describeSpills(std::uint64_t spills, std::uint64_t frame) {
    const std::string amount =
        spills == 0 ? "none"
                    : fmt::format("{} per thread ({})", formatBytes(spills), formatCount(spills / 4, "32-bit word"));
    return frame > spills ? fmt::format("{}; {} of local memory is scratch space", amount, formatBytes(frame - spills))
                          : amount;
}

} // namespace

KernelResources resourcesOf(const session::Session& session, KernelId kernel) {
    KernelResources resources{.stagesAsked = stagesAskedOf(session, kernel)};
    addLaunches(resources, session, kernel);
    addMetadata(resources, session[kernel].properties);
    try {
        if (const auto ttgir = session.documentOf(kernel, ir::Stage::Ttgir);
            ttgir && !(resources.sharedBytes && resources.warps)) {
            addModuleAttributes(resources, session[*ttgir]);
        }
        if (const auto binary = session.documentOf(kernel, ir::Stage::Cubin)) {
            addCubin(resources, session, kernel, *binary);
        }
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the figures stay unknown, and the listing says why
    }
    return resources;
}

std::optional<std::uint64_t> stagesAskedOf(const session::Session& session, KernelId kernel) {
    const Figure stages = parseNumber<std::uint32_t>(propertyOf(session[kernel].properties, "num_stages"));
    const bool isFromTtgir = stages && session[kernel].binary && session.documentOf(kernel, ir::Stage::Ttgir) &&
                             !session.documentOf(kernel, ir::Stage::Ttir);
    return isFromTtgir ? std::nullopt : stages;
}

bool hasDefaultStages(const session::Session& session, KernelId kernel) {
    const Properties& metadata = session[kernel].properties;
    const std::string_view backend = propertyOf(metadata, "target.backend");
    return propertyOf(metadata, "num_stages") == (backend == "hip" || backend == "xpu" ? "2" : "3");
}

std::vector<ResourceLine> describe(const KernelResources& resources) {
    std::vector<ResourceLine> lines{
        {"Registers", "unknown", false}, {"Spills", "unknown", false}, {"Shared memory", "unknown", false}};
    const auto set = [](ResourceLine& line, std::string value) { line = {line.label, std::move(value), true}; };
    if (const Figure count = resources.registersPerThread) {
        set(lines[0], formatCount(*count) + " per thread");
    }
    if (const std::uint64_t frame = resources.localBytesPerThread.value_or(0); resources.spillBytesPerThread) {
        set(lines[1], describeSpills(*resources.spillBytesPerThread, frame));
    } else if (frame > 0) {
        lines[1].value = fmt::format("unknown; each thread has {} of local memory", formatBytes(frame));
    }
    if (const Figure bytes = resources.sharedBytes) {
        set(lines[2],
            formatBytes(*bytes) + (resources.sharedIsStatic ? " per block, and what a launch adds" : " per block"));
    }
    if (resources.warps) {
        lines.push_back({"Warps", formatCount(*resources.warps), true});
    }
    if (resources.stagesAsked) {
        lines.push_back({"num_stages", formatCount(*resources.stagesAsked), true});
    }
    return lines;
}

} // namespace kdbg::analysis
