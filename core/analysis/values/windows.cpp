#include "core/analysis/values/windows.h"

#include "core/analysis/calls/recorded_calls.h"
#include "core/base/units.h"
#include "core/ir/types.h"
#include "core/tensor/cells.h"
#include "core/triton/flow.h"
#include "core/triton/ops.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::analysis {
namespace {

using instrument::Access;
using tensor::Source;

/// Calls `visit(id, tensor)` for each of the session's tensors.
template <typename Visit>
void forEachTensor(const session::Session& session, const Visit& visit) {
    for (std::uint32_t id = 0; id < session.tensors.size(); ++id) {
        visit(TensorId{id}, session.tensors[id]);
    }
}

bool isLoose(const tensor::Tensor& tensor) {
    return tensor.origin.source == Source::File || tensor.origin.source == Source::Saved;
}

std::optional<LaunchId> launchFor(const session::Session& session, const WindowQuery& query) {
    const auto snapshot = std::ranges::find_if(session.tensors, [&](const tensor::Tensor& tensor) {
        return tensor.origin.kernel == query.kernel && tensor.origin.source == Source::Before;
    });
    return query.launch || snapshot == session.tensors.end() ? query.launch : snapshot->origin.launch;
}

/// A scalar gives its value, and a tensor the shape and strides that a descriptor of it has.
instrument::WalkRequest withKnownValues(const session::Session& session, instrument::WalkRequest request,
                                        std::optional<LaunchId> launch) {
    if (launch) {
        request.grid = request.grid ? request.grid : gridOf(session, *launch);
        request.snapshot = inputsOf(snapshotOf(session, *launch), Stores::Skipped);
    }
    for (const tensor::Tensor& tensor : session.tensors) {
        if (!isLoose(tensor) && (tensor.origin.source != Source::Before || tensor.origin.launch != launch)) {
            continue;
        }
        if (tensor.shape.empty() && !tensor::isFloat(tensor.type) && tensor.missing == 0) {
            request.values.emplace(
                tensor.name, static_cast<std::int64_t>(std::clamp(tensor::Cells(tensor).value(0), -0x1p62, 0x1p62)));
        }
        const tensor::Shape strides = tensor::stridesOf(tensor);
        for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
            request.values.emplace(fmt::format("{}.shape.{}", tensor.name, axis), tensor.shape[axis]);
            request.values.emplace(fmt::format("{}.stride.{}", tensor.name, axis), strides[axis]);
        }
    }
    return request;
}

std::optional<TensorId> parentOf(const session::Session& session, const WindowQuery& query, const WindowTrack& track) {
    const std::string& argument = track.path.steps.front().window.argument;
    if (const auto given = query.tensors.find(argument); given != query.tensors.end()) {
        return given->second;
    }
    const Source wanted = track.path.access == Access::Store ? Source::After : Source::Before;
    std::optional<TensorId> parent;
    forEachTensor(session, [&](TensorId id, const tensor::Tensor& tensor) {
        const bool isSnapshot = tensor.origin.source == wanted && track.launch && tensor.origin.launch == track.launch;
        if (tensor.name == argument && (isSnapshot || (isLoose(tensor) && !parent))) {
            parent = id;
        }
    });
    return parent;
}

void locate(WindowTrack& track, const ir::Module& module, DocumentId document, ir::OpId op) {
    track.document = document;
    track.op = module.refOf(op);
    track.line = module[op].line;
    if (const ir::OpId function = module.functionOf(op); function != ir::OpId::None) {
        track.function = module.symbol(function);
    }
    if (const std::vector<ir::Frame> frames = module.frames(op); !frames.empty()) {
        track.source = frames.front();
    }
}

WindowTrack recordedTrack(const IrIndex& index, const tensor::Tensor& tile) {
    WindowTrack track{.path = {.name = tile.name, .block = tile.shape, .element = std::string(nameOf(tile.type))},
                      .op = *tile.origin.op,
                      .launch = tile.origin.launch,
                      .program = tile.origin.program.value_or(Dim3{})};
    const std::optional<DocumentId> document = index.session().documentWith(track.op.document);
    const ir::ModulePtr module = document ? index.listing(*document)->module() : nullptr;
    if (const ir::OpId op = module ? module->find(track.op) : ir::OpId::None; op != ir::OpId::None) {
        locate(track, *module, *document, op);
        const triton::Role role = triton::roleOf(*module, op);
        track.path.access =
            role == triton::Role::Store || role == triton::Role::TmaStore ? Access::Store : Access::Load;
    }
    return track;
}

std::vector<WindowTrack> recordedTracks(const IrIndex& index, const WindowQuery& query) {
    std::vector<WindowTrack> tracks;
    std::map<std::tuple<std::string, std::optional<LaunchId>, std::optional<Dim3>>, std::size_t> positions;
    forEachTensor(index.session(), [&](TensorId id, const tensor::Tensor& tile) {
        const tensor::Origin& origin = tile.origin;
        const bool isWanted =
            origin.kernel == query.kernel && origin.op && (!query.launch || origin.launch == query.launch);
        if (std::optional<instrument::Window> window = isWanted ? instrument::windowOf(tile) : std::nullopt) {
            const auto [entry, isNew] =
                positions.try_emplace({tile.name, origin.launch, origin.program}, tracks.size());
            if (isNew) {
                tracks.push_back(recordedTrack(index, tile));
            }
            if (WindowTrack& track = tracks[entry->second]; track.path.block == tile.shape) {
                track.path.steps.push_back({std::move(*window), origin.iteration});
                track.tiles.push_back(id);
            }
        }
    });
    return tracks;
}

/// That of the earliest stage that has windows, or else of the earliest, where they may have been lowered to pointers.
std::optional<DocumentId> documentToWalk(const session::Session& session, KernelId kernel) {
    std::optional<DocumentId> earliest;
    for (const ir::Stage stage : {ir::Stage::Frontend, ir::Stage::Ttir, ir::Stage::Ttgir, ir::Stage::Mlir}) {
        const std::optional<DocumentId> document = session.documentOf(kernel, stage);
        earliest = earliest || stage == ir::Stage::Mlir ? earliest : document;
        if (document && instrument::mentionsWindows(session[*document].content->readAll().view())) {
            return document;
        }
    }
    return earliest;
}

template <typename Item, typename Key>
void appendNew(std::vector<Item>& list, const std::vector<Item>& items, const Key& key) {
    for (const Item& item : items) {
        if (std::ranges::find(list, std::invoke(key, item), key) == list.end()) {
            list.push_back(item);
        }
    }
}

} // namespace

std::optional<std::int64_t> WindowTrack::cellsOutside(std::size_t step) const {
    return instrument::cellsOutside(path.steps[step].window, path.block);
}

std::optional<std::size_t> WindowTrack::firstOutside() const {
    for (std::size_t step = 0; step < path.steps.size(); ++step) {
        if (cellsOutside(step).value_or(0) > 0) {
            return step;
        }
    }
    return std::nullopt;
}

std::string WindowTrack::title() const {
    return fmt::format(
        "{}: {} of {}x{} {}", path.name, nameOf(path.access), tensor::shapeText(path.block), path.element,
        source ? fmt::format("at {}:{}", ir::baseName(source->file), source->line) : fmt::format("on line {}", line));
}

std::string WindowTrack::verdict(std::size_t step) const {
    const std::int64_t outside = cellsOutside(step).value_or(0);
    if (outside == 0) {
        return {};
    }
    const instrument::Window& window = path.steps[step].window;
    std::string axes;
    bool isChecked = true;
    for (std::size_t axis = 0; axis < path.block.size(); ++axis) {
        if (instrument::cellsOutside({.shape = {window.shape[axis]}, .offsets = {window.offsets[axis]}},
                                     std::span(path.block).subspan(axis, 1)) > 0) {
            axes += fmt::format("{}axis {}", axes.empty() ? "" : " and ", axis);
            isChecked = isChecked && axis < path.checked.size() && path.checked[axis];
        }
    }
    std::string_view fate = path.access == Access::Store ? "; they are not written" : "; their values are undefined";
    if (isRecorded() || path.access == Access::Prefetch) {
        fate = "";
    } else if (!isChecked) {
        fate = ", with no boundary check";
    } else if (path.access != Access::Store && path.padding != instrument::Padding::Undefined) {
        fate = path.padding == instrument::Padding::Nan ? "; they load as NaN" : "; they load as zero";
    }
    return fmt::format("{} of {} lie out of bounds along {}{}.", formatCount(static_cast<std::uint64_t>(outside)),
                       formatCount(tensor::checkedCellCount(path.block).value_or(0), "cell"), axes, fate);
}

KernelWindows windowsOf(const IrIndex& index, const WindowQuery& query, const Progress& progress) {
    const session::Session& session = index.session();
    KernelWindows windows{recordedTracks(index, query)};
    if (const std::optional<DocumentId> document = documentToWalk(session, query.kernel)) {
        const std::optional<LaunchId> launch = launchFor(session, query);
        const instrument::WalkRequest request = withKnownValues(session, query.walk, launch);
        const ir::ModulePtr module = index.listing(*document, progress)->module();
        for (const ir::OpId function : module ? module->allOps() : std::vector<ir::OpId>()) {
            if (!triton::isKernel(*module, function) ||
                (query.function && !ir::matchesFunction(*query.function, {std::string(module->symbol(function))}))) {
                continue;
            }
            instrument::Walk walk = instrument::walkWindows(*module, function, request, progress);
            for (instrument::WindowPath& path : walk.paths) {
                WindowTrack& track = windows.tracks.emplace_back(
                    WindowTrack{.path = std::move(path), .launch = launch, .program = request.program});
                locate(track, *module, *document, track.path.op);
                track.function = module->symbol(function);
            }
            appendNew(windows.inputs, walk.inputs, &instrument::WalkInput::name);
            appendNew(windows.accepted, walk.accepted, std::identity());
            appendNew(windows.notes, walk.notes, std::identity());
        }
    }
    for (WindowTrack& track : windows.tracks) {
        track.parent = parentOf(session, query, track);
        const int bits = track.parent ? tensor::bitsOf(session[*track.parent].type) : 0;
        if (track.parent && (bits + 7) / 8 != (ir::bitWidth(track.path.element).value_or(0) + 7) / 8) {
            appendNew(windows.notes,
                      {fmt::format("The tensor {} holds {}, and {} reads {}, so its values are not shown.",
                                   session[*track.parent].name, nameOf(session[*track.parent].type), track.path.name,
                                   track.path.element)},
                      std::identity());
            track.parent.reset();
        }
    }
    return windows;
}

} // namespace kdbg::analysis
