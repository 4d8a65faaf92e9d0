#include "core/replay/cpu/watcher.h"

#include "core/base/units.h"
#include "core/instrument/readings.h"
#include "core/instrument/windows/walk.h"
#include "core/interpreter/agreement.h"
#include "core/tensor/codes.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::replay {
namespace {

constexpr std::uint64_t kMostWatchedBytes = std::uint64_t{256} << 20;
/// What a tensor takes besides its cells.
constexpr std::uint64_t kBytesOfReading = 1024;

} // namespace

Watcher::Watcher(const ir::Module& module, const interpreter::Launch& launch, std::vector<Dim3> programs)
    : m_module(module), m_launch(launch), m_programs(std::move(programs)) {}

void Watcher::add(const instrument::Choice& choice) {
    if (std::ranges::count(m_names, choice.description.spec) > 0) {
        return;
    }
    const std::size_t before = m_sites.size();
    for (const instrument::Target& target : choice.targets) {
        if (const triton::Type type = triton::typeOf(m_module, target.value); type.isTile()) {
            const auto element = type.kind == triton::Type::Kind::Pointers ? tensor::ElementType::U64 : type.element;
            m_sites.emplace(target.value, Site{m_names.size(), target.value, target.access, element,
                                               interpreter::Extent(type.shape)});
            m_demand.values.push_back(target.value);
        }
    }
    m_names.resize(m_names.size() + (m_sites.size() > before ? 1 : 0), choice.description.spec);
}

void Watcher::onAccess(const interpreter::Moment& moment, const interpreter::Access& access) {
    if (!access.window || std::ranges::count(m_programs, moment.program) == 0) {
        return;
    }
    const std::scoped_lock lock(m_mutex);
    m_windows[{moment.program, access.op}] = *access.window;
    for (const auto& [value, site] : m_sites) {
        if (site.access == access.op && access.kind != interpreter::Access::Kind::Load) {
            keep(site, moment, moment.values[indexOf(value)]);
        }
    }
}

void Watcher::onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) {
    if (std::ranges::count(m_programs, moment.program) == 0) {
        return;
    }
    const std::scoped_lock lock(m_mutex);
    for (auto [at, end] = m_sites.equal_range(value); at != end; ++at) {
        const ir::OpId access = at->second.access;
        if (access == ir::OpId::None || (triton::effectsOf(m_module, access) & triton::WritesGlobal) == 0) {
            keep(at->second, moment, tile);
        }
    }
}

void Watcher::keep(const Site& site, const interpreter::Moment& moment, const interpreter::Tile& tile) {
    if (moment.isSummary) {
        return;
    }
    const auto bytes = m_bytes += kBytesOfReading + site.extent.cells * tensor::bytesOf(site.element);
    if (bytes > kMostWatchedBytes) {
        return;
    }
    tensor::Tensor tensor = tensorOf(tile, site.element, site.extent);
    tensor.name = m_names[site.watch];
    tensor.origin = {.source = tensor::Source::Watch,
                     .op = m_module.refOf(site.access != ir::OpId::None ? site.access : m_module[site.value].op),
                     .program = moment.program,
                     .iteration = moment.iteration};
    if (!moment.indices.empty()) {
        tensor.properties.emplace(instrument::kLoopIndices, fmt::to_string(fmt::join(moment.indices, ",")));
    }
    if (const auto held = m_windows.find({moment.program, site.access}); held != m_windows.end()) {
        instrument::setWindow(tensor, instrument::windowFrom(held->second, site.element, m_module,
                                                             triton::kernelFunction(m_module), m_launch));
    }
    m_readings[{site.watch, moment.program}].push_back(
        {std::move(tensor), markIn(tile, site.extent.cells), moment.doubt});
}

std::vector<tensor::Tensor> Watcher::finish(const interpreter::Kernel& kernel, std::vector<std::string>& warnings) && {
    std::vector<tensor::Tensor> tensors;
    for (auto& [key, readings] : m_readings) {
        // An unrolled statement, or one in a helper, runs several times in an iteration or outside any.
        const bool repeats = std::ranges::adjacent_find(readings, std::greater_equal(), [](const Reading& it) {
                                 return it.tensor.origin.iteration;
                             }) != readings.end();
        for (std::int64_t turn = 0; auto& [tensor, mark, doubt] : readings) {
            tensor.origin.iteration = repeats ? turn++ : tensor.origin.iteration;
            if (mark != interpreter::Mark::None) {
                tensor.notes.push_back(fmt::format("{} cells depend on {}.", isUnknown(mark) ? "The missing" : "Some",
                                                   kernel.describe(mark)));
            }
            if (doubt != interpreter::Mark::None) {
                tensor.notes.push_back(
                    fmt::format("Whether the program gets here depends on {}.", kernel.describe(doubt)));
            }
            tensors.push_back(std::move(tensor));
        }
    }
    std::vector<std::string> unreached;
    for (std::size_t watch = 0; watch < m_names.size(); ++watch) {
        if (std::ranges::none_of(m_programs, [&](const Dim3& it) { return m_readings.contains({watch, it}); })) {
            unreached.push_back(m_names[watch]);
        }
    }
    if (m_bytes > kMostWatchedBytes) {
        warnings.push_back(
            fmt::format("The watched values take more than {}, so the later ones were not kept. Watch fewer "
                        "variables or programs.",
                        formatBytes(kMostWatchedBytes)));
    } else if (!unreached.empty()) {
        warnings.push_back(fmt::format("No watched program reached {}.", fmt::join(unreached, ", ")));
    }
    return tensors;
}

} // namespace kdbg::replay
