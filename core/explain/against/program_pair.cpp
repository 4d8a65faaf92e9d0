#include "core/explain/against/program_pair.h"

#include <algorithm>
#include <cmath>

namespace kdbg::explain {
namespace {

tensor::Shape tileShapeAt(const ProgramTrace& trace, EventId event) {
    return trace[event].isAccess() ? trace.accessAt(event).extent.shape
                                   : trace.kernel().typeOf(trace[event].value).shape;
}

std::optional<Cell> cellAcross(const EventPairing& pairing, const CellFlow& from, const CellFlow& to, Cell cell) {
    const EventId event = pairing.counterpartOf(cell.event);
    if (event == EventId::None || !pairing.kernels().hasSameTiles() ||
        tileShapeAt(from.trace(), cell.event) != tileShapeAt(to.trace(), event)) {
        return std::nullopt;
    }
    return Cell{event, cell.number};
}

/// A parameter may have been renamed, or others added before it, but hardly both.
bool isSamePlace(const CellFlow& flow, const Element& element, const CellFlow& otherFlow, const Element& other) {
    const auto positionOf = [](const CellFlow& side, const std::string& name) {
        const auto& arguments = side.trace().call().arguments;
        return static_cast<std::size_t>(std::ranges::find(arguments, name, &session::Argument::name) -
                                        arguments.begin());
    };
    const bool isRenamed = positionOf(otherFlow, element.tensor) == otherFlow.trace().call().arguments.size() &&
                           positionOf(flow, element.tensor) == positionOf(otherFlow, other.tensor);
    return (element.tensor == other.tensor || isRenamed) &&
           (element.index && other.index && element.index->size() == other.index->size()
                ? element.index == other.index || element.offset == other.offset
                : element.offset == other.offset);
}

bool haveSameWindow(const interpreter::Tile& tile, const interpreter::Tile& other) {
    const auto* const first = interpreter::heldBy<interpreter::Window>(tile);
    const auto* const second = interpreter::heldBy<interpreter::Window>(other);
    return !first || !second ||
           (first->shape == second->shape && first->strides == second->strides && first->offsets == second->offsets);
}

} // namespace

double relativeDistance(const Value& first, const Value& second) {
    if (first.isKnown() != second.isKnown()) {
        return 1;
    }
    if (!differ(first, second)) {
        return 0;
    }
    const double distance = std::abs(first.real - second.real) / std::max(std::abs(first.real), std::abs(second.real));
    return tensor::isFloat(first.type) && distance < 1 ? distance : 1;
}

bool isEdited(const TracedKernel& kernel, const std::optional<SourcePlace>& statement, const TracedKernel& other) {
    const std::string code = statement ? kernel.variables().codeAt(*statement) : std::string();
    bool hasSource = false;
    for (const ir::OpId op : code.empty() ? std::vector<ir::OpId>() : other.module().allOps()) {
        const std::optional<SourcePlace>& place = other.variables().statementOf(op);
        const std::string text = place ? other.variables().codeAt(*place) : std::string();
        if (text == code) {
            return false;
        }
        hasSource = hasSource || !text.empty();
    }
    return hasSource;
}

ProgramPair::ProgramPair(FlowPtr ownFlow, FlowPtr goodFlow)
    : own(std::move(ownFlow)), good(std::move(goodFlow)), forward(own->trace(), good->trace()),
      backward(good->trace(), own->trace()) {}

std::optional<Cell> ProgramPair::goodCellOf(Cell cell) const {
    return cellAcross(forward, *own, *good, cell);
}

std::optional<Cell> ProgramPair::ownCellOf(Cell goodCell) const {
    return cellAcross(backward, *good, *own, goodCell);
}

bool ProgramPair::differInPlace(Cell lane, Cell goodLane) const {
    const Element element = own->elementOf(lane);
    const Element other = good->elementOf(goodLane);
    return element.isMasked != other.isMasked || (!element.isMasked && !isSamePlace(*own, element, *good, other));
}

double ProgramPair::distance(Cell cell, Cell goodCell) const {
    if (own->eventOf(cell).isAccess()) {
        const Lane lane = own->laneOf(cell);
        if (differInPlace(cell, goodCell) || lane.kind != good->laneOf(goodCell).kind) {
            return 1;
        }
        return lane.isMasked ? 0 : relativeDistance(own->valueOf(cell), good->valueOf(goodCell));
    }
    if (const std::optional<Element> target = own->targetOf(cell)) {
        const bool isSame = isSamePlace(*own, *target, *good, good->targetOf(goodCell).value_or(Element())) &&
                            haveSameWindow(own->trace().tileAt(cell.event), good->trace().tileAt(goodCell.event));
        return isSame ? 0 : 1;
    }
    return relativeDistance(own->valueOf(cell), good->valueOf(goodCell));
}

bool ProgramPair::isEdited(Cell cell) const {
    return explain::isEdited(own->trace().kernel(), own->trace().statementOf(cell.event), good->trace().kernel());
}

} // namespace kdbg::explain
