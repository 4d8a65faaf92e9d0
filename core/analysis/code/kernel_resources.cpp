#include "core/analysis/code/kernel_resources.h"

#include "core/base/error.h"
#include "core/base/properties.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/ir/cubin.h"
#include "core/ir/listing.h"
#include "core/ir/types.h"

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
            raise(resources.spillBytesPerThread, setup.localBytes);
            raise(resources.sharedBytes, setup.sharedBytes);
        }
    }
}

void addMetadata(KernelResources& resources, const Properties& metadata) {
    const auto number = [&](std::string_view key) { return parseNumber<std::uint64_t>(propertyOf(metadata, key)); };
    fill(resources.sharedBytes, number("shared"));
    fill(resources.registersPerThread, number("n_regs"));
    fill(resources.warps, number("num_warps"));
}

void addModuleAttributes(KernelResources& resources, const session::Document& document) {
    const ir::ModulePtr module = ir::listingOf(document.content, document.stage)->module();
    // A test file has a module for each case, and no one answer.
    if (module->topLevelOps().size() != 1) {
        return;
    }
    const auto number = [&](const std::string& name) -> Figure {
        auto value = ir::integerAttribute(*module, ir::OpId{0}, "ttg." + name);
        value = value ? value : ir::integerAttribute(*module, ir::OpId{0}, "triton_gpu." + name);
        return value >= 0 ? Figure(*value) : std::nullopt;
    };
    fill(resources.sharedBytes, number("shared"));
    fill(resources.warps, number("num-warps"));
}

/// Returns whether the binary calls printf.
bool addCubin(KernelResources& resources, const session::Document& binary, std::string_view name) {
    const Bytes bytes = binary.content->readAll();
    const ir::Cubin cubin = ir::readCubin(bytes.view());
    const ir::CubinFunction* function = cubin.find(name);
    if (function == nullptr || !function->registers) {
        return false;
    }
    fill(resources.registersPerThread, function->registers);
    // The driver's figure for a launch leaves out the stack on some versions.
    resources.spillBytesPerThread = std::max(resources.spillBytesPerThread, Figure(function->stackBytes));
    resources.sharedIsStatic = !resources.sharedBytes;
    fill(resources.sharedBytes, function->sharedBytes);
    return bytes.view().find("vprintf") != std::string_view::npos;
}

bool hasPrinted(const session::Session& session, KernelId kernel) {
    return std::ranges::any_of(session.tensors, [&](const tensor::Tensor& tensor) {
        return tensor.origin.source == tensor::Source::Print && tensor.origin.kernel == kernel;
    });
}

} // namespace

KernelResources resourcesOf(const session::Session& session, KernelId kernel) {
    KernelResources resources{.stagesAsked = stagesAskedOf(session, kernel)};
    addLaunches(resources, session, kernel);
    addMetadata(resources, session[kernel].properties);
    bool callsPrintf = false;
    try {
        if (const auto ttgir = session.documentOf(kernel, ir::Stage::Ttgir);
            ttgir && !(resources.sharedBytes && resources.warps)) {
            addModuleAttributes(resources, session[*ttgir]);
        }
        const auto binary = session.documentOf(kernel, ir::Stage::Cubin);
        callsPrintf = binary && addCubin(resources, session[*binary], session[kernel].name);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the figures stay unknown, and the listing says why
    }
    if (resources.spillBytesPerThread > 0 && (callsPrintf || hasPrinted(session, kernel))) {
        std::swap(resources.spillBytesPerThread, resources.stackBytesPerThread);
    }
    return resources;
}

std::optional<std::uint64_t> stagesAskedOf(const session::Session& session, KernelId kernel) {
    const Figure stages = parseNumber<std::uint32_t>(propertyOf(session[kernel].properties, "num_stages"));
    const bool isFromTtgir = stages && session[kernel].binary && session.documentOf(kernel, ir::Stage::Ttgir) &&
                             !session.documentOf(kernel, ir::Stage::Ttir);
    return isFromTtgir ? std::nullopt : stages;
}

std::vector<ResourceLine> describe(const KernelResources& resources) {
    std::vector<ResourceLine> lines{
        {"Registers", "unknown", false}, {"Spills", "unknown", false}, {"Shared memory", "unknown", false}};
    const auto set = [](ResourceLine& line, std::string value) { line = {line.label, std::move(value), true}; };
    if (const Figure count = resources.registersPerThread) {
        set(lines[0], formatCount(*count) + " per thread");
    }
    if (const Figure bytes = resources.spillBytesPerThread) {
        set(lines[1], *bytes == 0 ? "none"
                                  : fmt::format("{} per thread ({})", formatBytes(*bytes),
                                                formatCount(*bytes / 4, "32-bit word")));
    }
    if (const Figure bytes = resources.stackBytesPerThread) {
        lines[1].value = fmt::format("unknown; printing shares a stack of {} per thread", formatBytes(*bytes));
    }
    if (const Figure bytes = resources.sharedBytes) {
        set(lines[2],
            formatBytes(*bytes) + (resources.sharedIsStatic ? " per block, and what a launch adds" : " per block"));
    }
    if (resources.warps) {
        lines.push_back({"Warps", formatCount(*resources.warps), true});
    }
    if (resources.stagesAsked) {
        lines.push_back({"Stages asked for", formatCount(*resources.stagesAsked), true});
    }
    return lines;
}

} // namespace kdbg::analysis
