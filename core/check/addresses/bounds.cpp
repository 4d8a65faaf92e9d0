#include "core/check/addresses/bounds.h"

#include "core/base/units.h"
#include "core/check/addresses/address_arithmetic.h"
#include "core/check/run/access_cells.h"

#include <fmt/ranges.h>

namespace kdbg::check {
namespace {

std::string_view verbOf(const triton::GlobalAccess& access) {
    return access.writes ? "writes" : "reads";
}

std::string tallyText(std::uint64_t elements) {
    return elements > 1 ? fmt::format(" The launch makes {} such accesses.", formatCount(elements)) : "";
}

/// Sorts what the view lacks of a range into what is in its storage and what is not.
void splitStrays(const TensorView& view, ByteRange range, std::vector<ByteRange>& inside,
                 std::vector<ByteRange>& outside) {
    const ByteRange storage = view.storage();
    for (const ByteRange beyond : {ByteRange{0, storage.begin}, ByteRange{storage.end, UINT64_MAX}}) {
        if (range.meets(beyond)) {
            outside.push_back(range & beyond);
        }
    }
    for (range = range & storage; !range.isEmpty();) {
        const std::uint64_t room = view.roomAt(range.begin);
        if (room == 0 && !inside.empty() && inside.back().end == range.begin) {
            inside.back().end += view.width();
        } else if (room == 0) {
            inside.push_back({range.begin, range.begin + view.width()});
        }
        range.begin += room == 0 ? view.width() : room;
    }
}

} // namespace

void BoundsCheck::onAccess(const interpreter::Moment& moment, const interpreter::Access& access) {
    if (access.mask.isAll(0) || (!isTransfer(access) && access.kind != interpreter::Access::Kind::Opaque)) {
        return;
    }
    const TensorView* const view = m_subject.viewOf(access);
    const std::optional<ByteRange> hull = hullOf(access);
    if (view && hull && view->holds(*hull)) {
        return;
    }
    std::vector<ByteRange> inside;
    std::vector<ByteRange> outside;
    bool isAdrift = false;
    interpreter::Mark doubt = forEachRange(access, [&](const ByteRange& range) {
        const TensorView* const own = access.addresses.origin == 0 ? m_subject.viewAt(range.begin) : view;
        if (!own || !own->holds(range)) {
            isAdrift = access.addresses.origin == 0 || !view;
            isAdrift ? void() : splitStrays(*view, range, inside, outside);
        }
    });
    const bool strays = !inside.empty() || !outside.empty();
    doubt = std::max(doubt, strays ? moment.doubt : interpreter::Mark::None);
    if (isAdrift || doubt != interpreter::Mark::None) {
        m_doubts.add(access.op, {spotOf(moment, access.op), doubt});
    }
    if (strays && moment.doubt == interpreter::Mark::None) {
        const Stray stray{.spot = spotOf(moment, access.op),
                          .view = view,
                          .isDescriptor = access.window && access.window->isDescriptor};
        addStrays(stray, FindingKind::OutOfBounds, outside);
        addStrays(stray, FindingKind::OutsideView, inside);
    }
}

void BoundsCheck::addStrays(const Stray& stray, FindingKind kind, const std::vector<ByteRange>& ranges) {
    if (ranges.empty()) {
        return;
    }
    std::uint64_t bytes = 0;
    Victims victims;
    const auto count = [&](const std::string& name, const ByteRange& shared) {
        if (!shared.isEmpty()) {
            victims[name] += shared.end - shared.begin;
        }
    };
    for (const ByteRange& range : ranges) {
        bytes += range.end - range.begin;
        if (const TensorView* const other = m_subject.viewAt(range.begin); other && !other->isDense()) {
            count(other->argument().name, range & ByteRange{range.begin, range.begin + other->roomAt(range.begin)});
        }
        for (const TensorView& other : m_subject.views()) {
            count(other.argument().name, other.isDense() ? range & other.span() : ByteRange());
        }
        for (const session::Neighbour& other : m_subject.call.neighbours) {
            const ByteRange span{other.span.address, other.span.address + other.span.bytes};
            count(other.name, span.meets(stray.view->span()) ? ByteRange() : range & span);
        }
    }
    Stray first = stray;
    first.address = std::ranges::min(ranges, {}, &ByteRange::begin).begin;
    m_strays.add({stray.spot.op, kind}, first, bytes);
    const std::scoped_lock lock(m_mutex);
    for (const auto& [name, shared] : victims) {
        m_victims[stray.spot.op][name] += shared;
    }
}

std::vector<Finding> BoundsCheck::findings() const {
    std::vector<Finding> findings;
    for (const auto& [key, entry] : m_strays.all()) {
        Finding& finding =
            findings.emplace_back(key.second == FindingKind::OutOfBounds ? outOfBounds(entry.first, entry.total)
                                                                         : outsideView(entry.first, entry.total));
        finding.message += victimText(finding, entry.first);
        finding.evidence["elements"] = std::to_string(entry.total / entry.first.view->width());
        m_subject.pointAt(finding, *entry.first.view, entry.first.address);
    }
    return findings;
}

std::string BoundsCheck::victimText(Finding& finding, const Stray& stray) const {
    const auto victims = m_victims.find(stray.spot.op);
    if (victims == m_victims.end()) {
        return {};
    }
    const auto& [name, bytes] = *std::ranges::max_element(victims->second, {}, &Victims::value_type::second);
    finding.evidence["hits"] = name;
    return fmt::format(" {} in '{}'.",
                       formatCount(std::max<std::uint64_t>(bytes / stray.view->width(), 1), "lands", "land"), name);
}

Finding BoundsCheck::outOfBounds(const Stray& stray, std::uint64_t bytes) const {
    const TensorView& view = *stray.view;
    const ir::OpId op = stray.spot.op;
    std::string limit = "the tensor has no elements";
    if (!view.span().isEmpty()) {
        limit = view.offsetOf(stray.address) < 0
                    ? "the first valid one is 0"
                    : fmt::format("the last valid one is {}", signedCount(view.offsetOf(view.span().end - 1)));
    }
    Finding finding = m_subject.findingAt(
        FindingKind::OutOfBounds, stray.spot,
        fmt::format("This {} goes outside {}. Program {} {} element {}; {}.{}", m_subject.accessText(op), view.text(),
                    programText(stray.spot.program), verbOf(m_subject.accessOf(op)),
                    signedCount(view.offsetOf(stray.address)), limit, tallyText(bytes / view.width())),
        boundsRemedy(stray));
    for (const ir::OpId load : arithmeticOf(m_subject, {m_subject.accessOf(op).address}).loads) {
        m_subject.relate(finding, load);
    }
    return finding;
}

std::string BoundsCheck::boundsRemedy(const Stray& stray) const {
    const triton::GlobalAccess& access = m_subject.accessOf(stray.spot.op);
    if (stray.isDescriptor) {
        return "The descriptor's shape or strides reach beyond the tensor. Give it the tensor's own.";
    }
    if (usesBlockPointer(m_subject, access.op)) {
        return "Name each axis of the block pointer in boundary_check, and give it the tensor's own shape and strides.";
    }
    if (const session::Argument& tensor = stray.view->argument(); std::ranges::count(tensor.strides, 0) > 0) {
        return fmt::format(
            "The tensor is expanded: an axis has the stride 0. Use its strides, or pass {}.contiguous().", tensor.name);
    }
    if (const std::vector<ir::OpId> loads = arithmeticOf(m_subject, {access.address}).loads; !loads.empty()) {
        return fmt::format("Its address uses the values that {} loads. If they can be out of range, mask those lanes.",
                           m_subject.lineText(loads.front(), access.op));
    }
    if (access.mask == ir::ValueId::None) {
        return fmt::format("The {} has no mask. Add one that compares each of its indices with the tensor's size.",
                           m_subject.accessText(access.op));
    }
    return "Its mask lets this element through. Check the mask's limits, and the strides in the address.";
}

Finding BoundsCheck::outsideView(const Stray& stray, std::uint64_t bytes) const {
    const TensorView& view = *stray.view;
    const ir::OpId op = stray.spot.op;
    const AddressArithmetic arithmetic = arithmeticOf(m_subject, {m_subject.accessOf(op).address});
    const bool isBetween = view.span().holds(stray.address);
    const std::string strides = fmt::format("({})", fmt::join(view.argument().strides, ", "));
    Finding finding = m_subject.findingAt(
        FindingKind::OutsideView, stray.spot,
        fmt::format("This {} goes {} the elements of the view {}, whose strides are {}. Program {} {} element {} of "
                    "its storage, counted from the view's first.{}",
                    m_subject.accessText(op), isBetween ? "between" : "beside", view.text(), strides,
                    programText(stray.spot.program), verbOf(m_subject.accessOf(op)),
                    signedCount(view.offsetOf(stray.address)), tallyText(bytes / view.width())),
        isBetween ? fmt::format("Compute the offset from the view's own strides and mask it to the view's shape, or "
                                "pass {}.contiguous().",
                                view.argument().name)
                  : boundsRemedy(stray));
    finding.evidence["strides"] = fmt::to_string(fmt::join(view.argument().strides, ","));
    for (const ir::OpId step : arithmetic.steps) {
        if (triton::kindOf(m_subject.module, step) == triton::Op::AddPointer) {
            m_subject.relate(finding, step);
        }
    }
    return finding;
}

std::string BoundsCheck::gap(const interpreter::Kernel& kernel) const {
    if (m_doubts.all().empty()) {
        return {};
    }
    const Doubt& doubt = m_doubts.all().begin()->second.first;
    return doubt.mark == interpreter::Mark::None
               ? fmt::format("{} uses a pointer whose tensor is not known", kernel.describe(doubt.spot.op))
               : fmt::format("where {} goes depends on {}", kernel.describe(doubt.spot.op),
                             m_subject.describe(kernel, doubt.mark));
}

} // namespace kdbg::check
