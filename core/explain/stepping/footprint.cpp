#include "core/explain/stepping/footprint.h"

#include "core/base/finding_kinds.h"
#include "core/check/footprint.h"
#include "core/interpreter/values/cellwise.h"
#include "core/tensor/codes.h"
#include "core/tensor/strided_indices.h"

#include <fmt/format.h>

namespace kdbg::explain::stepping {
namespace {

using Kind = interpreter::Access::Kind;
using Use = Footprint::Use;

constexpr std::uint64_t kLargestShownMemory = std::uint64_t{64} << 20;

Footprint blankFootprint(Kind kind, session::Argument tensor) {
    const bool isLoad = kind == Kind::Load || kind == Kind::Prefetch;
    const std::string_view verb = kind == Kind::Atomic ? "Atomic on" : "Store to";
    const std::string name = tensor.name.empty() ? "an unknown tensor" : tensor.name;
    return {.title = fmt::format("{} {}", isLoad ? "Load from" : verb, name),
            .fineWord = isLoad ? "read" : "written",
            .offendingWord = "outside",
            .isLoad = isLoad,
            .tensor = std::move(tensor)};
}

std::string_view offendingWordFor(FindingKind kind) {
    switch (kind) {
    case FindingKind::OutOfBounds: return "out of bounds";
    case FindingKind::OutsideView: return "outside the view";
    case FindingKind::Overflow: return "known to wrap";
    case FindingKind::Race:
    case FindingKind::MissingBarrier: return "touched by both";
    case FindingKind::Unwritten: return "never written";
    case FindingKind::Uninitialised: return "uninitialised";
    case FindingKind::UndefinedValue: return "masked with no 'other'";
    case FindingKind::AutotuneSideEffect: return "changed by trials";
    default: return "named in the finding";
    }
}

/// The argument that the access's first known address belongs to. Null if there is none.
const session::Argument* argumentOf(const ProgramTrace& trace, const TracedAccess& access) {
    const std::uint16_t origin = access.window ? access.window->origin : access.addresses.origin;
    const std::string name =
        elementAt(trace.call(), origin, static_cast<std::uint64_t>(firstInteger(access.addresses))).tensor;
    const auto argument = std::ranges::find(trace.call().arguments, name, &session::Argument::name);
    const bool isFound =
        argument != trace.call().arguments.end() && argument->position < trace.launch().parameters.size();
    return isFound ? &*argument : nullptr;
}

} // namespace

Footprint footprintAt(const ProgramTrace& trace, EventId id) {
    const TracedAccess access = trace.accessAt(id);
    const session::Argument* argument = argumentOf(trace, access);
    Footprint footprint = blankFootprint(access.kind, argument ? *argument : session::Argument());
    if (!argument) {
        footprint.unknown = access.extent.cells;
        return footprint;
    }
    const auto base = static_cast<std::uint64_t>(trace.launch().parameters[argument->position].number.value);
    const auto width = static_cast<std::int64_t>(tensor::bytesOf(argument->type));
    // A pointer may have been cast to a wider type than its tensor's.
    const std::int64_t covered =
        std::max<std::int64_t>(static_cast<std::int64_t>(tensor::bytesOf(access.element)) / width, 1);
    const tensor::StridedIndices indices(
        argument->shape, argument->strides.empty() ? tensor::rowMajorStrides(argument->shape) : argument->strides);
    const interpreter::CellReader<std::int64_t> addresses(access.addresses, access.extent);
    const interpreter::CellReader<std::int64_t> mask(access.mask, access.extent);
    for (std::size_t cell = 0; cell < access.extent.cells; ++cell) {
        const bool isMasked = mask.values[cell] == 0 && !isUnknown(mask.marks[cell]);
        if (isUnknown(addresses.marks[cell]) || isUnknown(mask.marks[cell])) {
            footprint.unknown += isMasked ? 0 : 1;
            continue;
        }
        const auto bytes = static_cast<std::int64_t>(static_cast<std::uint64_t>(addresses.values[cell]) - base);
        const std::int64_t first = bytes / width - (bytes % width < 0 ? 1 : 0);
        for (std::int64_t part = 0; part < covered; ++part) {
            const Use use = isMasked || !argument->hasShape || indices.at(first + part) ? Use::Fine : Use::Offending;
            footprint.cells.push_back({first + part, isMasked ? Use::Masked : use});
        }
    }
    return footprint;
}

std::optional<Footprint> footprintOfFinding(const session::Session& session, const Finding& finding,
                                            const Progress& progress) {
    const std::optional<check::Footprint> found = check::footprintOf(session, finding, progress);
    if (!found) {
        return std::nullopt;
    }
    Footprint footprint = blankFootprint(found->isStore ? Kind::Store : Kind::Load, found->tensor);
    footprint.offendingWord = offendingWordFor(finding.kind);
    for (const check::Footprint::Cell& cell : found->cells) {
        footprint.cells.push_back({cell.offset, cell.isOffending ? Use::Offending : Use::Fine});
    }
    for (const std::int64_t offset : found->otherCells) {
        footprint.cells.push_back({offset, Use::Other});
    }
    if (found->values && !found->isStore) {
        footprint.memory = memoryOf(session[*found->values]);
    }
    return footprint;
}

std::optional<tensor::Cells> memoryOf(const tensor::Tensor& snapshot) {
    if (snapshot.data->size() > kLargestShownMemory || snapshot.packed) {
        return std::nullopt;
    }
    const auto elements = static_cast<std::int64_t>(snapshot.data->size() / tensor::bytesOf(snapshot.type));
    return tensor::Cells({.type = snapshot.type, .shape = {elements}, .data = makeBlob(snapshot.data->readAll())});
}

} // namespace kdbg::explain::stepping
