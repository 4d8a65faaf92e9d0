#include "core/ir/hlo_module.h"

#include "core/base/text.h"
#include "core/ir/text/scanning.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace kdbg::ir {
namespace {

std::string_view withoutPercent(std::string_view name) {
    return name.substr(name.starts_with('%') ? 1 : 0);
}

/// Removes a list up to its closing `)`, and returns the last word of each entry. An entry may start with a shape or a
/// comment.
std::vector<std::string_view> takeOperands(std::string_view& text) {
    std::vector<std::string_view> operands;
    std::size_t begin = 0;
    int depth = 0;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char c = text[at];
        if (depth == 0 && (c == ',' || c == ')')) {
            const std::string_view entry = trim(text.substr(begin, at - begin));
            if (!entry.empty()) {
                operands.push_back(withoutPercent(entry.substr(entry.find_last_of(" /") + 1)));
            }
            begin = at + 1;
            if (c == ')') {
                break;
            }
        }
        depth +=
            static_cast<int>(c == '(' || c == '[' || c == '{') - static_cast<int>(c == ')' || c == ']' || c == '}');
    }
    text.remove_prefix(begin);
    return operands;
}

std::string withoutLayouts(std::string_view shape) {
    std::string plain;
    int depth = 0;
    for (const char c : shape) {
        depth += c == '{' ? 1 : 0;
        plain.append(depth == 0 ? 1 : 0, c);
        depth -= c == '}' ? 1 : 0;
    }
    return plain;
}

void addItems(const Function& computation, std::vector<ItemId>& items) {
    for (auto item = static_cast<std::uint32_t>(computation.begin); ItemId{item} < computation.end; ++item) {
        items.push_back(ItemId{item});
    }
}

} // namespace

std::string_view HloInstruction::attribute(std::string_view key) const {
    return fieldOf(attributes, fmt::format("{}=", key)).value_or("");
}

HloModule::HloModule(ListingPtr listing) : m_listing(std::move(listing)) {
    const std::uint32_t firstItem = m_listing->itemCount() > 0 ? (*m_listing)[ItemId{0}].line : m_listing->lineCount();
    for (std::uint32_t number = 1; number <= firstItem; ++number) {
        std::string_view line = trim(m_listing->line(number));
        if (line.starts_with("HloModule ")) {
            takeWord(line);
            m_name = takeWord(line, ",");
        } else if (!line.empty()) {
            m_frames.addLine(line);
        }
    }
    for (const Function& computation : m_listing->functions()) {
        m_computations.emplace(computation.name, &computation);
    }
    for (std::uint32_t item = 0; item < m_listing->itemCount(); ++item) {
        m_instructions.emplace(m_listing->names(ItemId{item}).at(0), ItemId{item});
    }
}

HloInstruction HloModule::operator[](ItemId item) const {
    const Item found = (*m_listing)[item];
    const std::string_view all = m_listing->text();
    HloInstruction instruction{.item = item, .text = found.text.of(all), .opcode = found.name.of(all)};
    std::string_view head = Range{found.text.begin, found.name.begin}.of(all);
    const std::size_t equals = head.find(" = ");
    instruction.shape = trim(head.substr(equals + 3));
    head = head.substr(0, equals);
    instruction.name = withoutPercent(head.substr(head.rfind(' ') + 1));
    instruction.attributes = Range{found.name.end + 1, found.text.end}.of(all);
    instruction.operands = takeOperands(instruction.attributes);
    if (instruction.opcode == "constant" || instruction.opcode == "parameter") {
        instruction.operands.clear();
    }
    return instruction;
}

ItemId HloModule::find(std::string_view name, ItemId beside) const {
    for (auto [entry, end] = m_instructions.equal_range(std::string(name)); entry != end; ++entry) {
        if (m_listing->functionOf(entry->second) == m_listing->functionOf(beside)) {
            return entry->second;
        }
    }
    return ItemId::None;
}

std::vector<const Function*> HloModule::calledBy(const HloInstruction& instruction, bool reducers) const {
    std::vector<std::string_view> names;
    if (instruction.opcode == "fusion") {
        names = {instruction.attribute("calls")};
    } else if (reducers && instruction.opcode != "call") {
        names = {instruction.attribute("to_apply"), instruction.attribute("select"), instruction.attribute("scatter")};
        const std::string_view list = instruction.attribute("called_computations");
        names.push_back(list.substr(list.starts_with('{') ? 1 : 0));
    }
    std::vector<const Function*> called;
    for (const std::string_view name : names) {
        if (const auto found = m_computations.find(withoutPercent(name)); found != m_computations.end()) {
            called.push_back(found->second);
        }
    }
    return called;
}

void HloModule::addCalled(ItemId item, bool reducers, std::vector<const Function*>& called, std::uint32_t depth) const {
    for (const Function* computation : calledBy((*this)[item], reducers)) {
        // XLA prints a computation before its callers, so a call that goes the other way would be a circle.
        if (computation->end > item || depth == kDeepestNesting ||
            std::ranges::find(called, computation) != called.end()) {
            continue;
        }
        std::vector<ItemId> items;
        addItems(*computation, items);
        for (const ItemId inner : items) {
            addCalled(inner, reducers, called, depth + 1);
        }
        called.push_back(computation);
    }
}

std::vector<ItemId> HloModule::scheduled() const {
    std::set<const Function*> inner;
    for (std::uint32_t item = 0; item < m_listing->itemCount(); ++item) {
        const std::vector<const Function*> called = calledBy((*this)[ItemId{item}], true);
        inner.insert(called.begin(), called.end());
    }
    std::vector<ItemId> items;
    for (const Function& computation : m_listing->functions()) {
        if (!inner.contains(&computation)) {
            addItems(computation, items);
        }
    }
    return items;
}

std::vector<ItemId> HloModule::fusedInto(ItemId fusion) const {
    std::vector<const Function*> called;
    addCalled(fusion, false, called);
    std::vector<ItemId> items;
    for (const Function* computation : called) {
        addItems(*computation, items);
    }
    const auto root = std::ranges::find_if(items.rbegin(), items.rend(),
                                           [this](ItemId item) { return (*this)[item].text.starts_with("ROOT "); });
    if (root != items.rend()) {
        std::rotate(std::prev(root.base()), root.base(), items.end());
    }
    return items;
}

std::string_view HloModule::shapeOfOperand(ItemId item, std::string_view operand) const {
    const std::size_t mark = operand.find('#');
    const ItemId defined = find(operand.substr(0, mark), item);
    std::string_view shape = defined == ItemId::None ? "?" : (*this)[defined].shape;
    // `%tuple#1` is an element.
    if (mark != std::string_view::npos && shape.starts_with('(')) {
        shape.remove_prefix(1);
        const std::vector<std::string_view> elements = takeOperands(shape);
        const std::size_t index = parseNumber<std::size_t>(operand.substr(mark + 1)).value_or(elements.size());
        return index < elements.size() ? elements[index] : "?";
    }
    return shape;
}

std::string HloModule::signatureOf(ItemId item) const {
    const HloInstruction instruction = (*this)[item];
    std::vector<std::string> shapes;
    shapes.reserve(instruction.operands.size());
    for (const std::string_view operand : instruction.operands) {
        shapes.push_back(withoutLayouts(shapeOfOperand(item, operand)));
    }
    return fmt::format("({}) -> {}", fmt::join(shapes, ", "), withoutLayouts(instruction.shape));
}

std::string HloModule::excerpt(ItemId item) const {
    const HloInstruction instruction = (*this)[item];
    std::vector<const Function*> called;
    addCalled(item, true, called);
    std::vector<std::string_view> shown{instruction.text};
    std::string body;
    for (const Function* computation : called) {
        std::vector<ItemId> items;
        addItems(*computation, items);
        body += fmt::format("%{} {{\n", computation->name);
        for (const ItemId inner : items) {
            body += fmt::format("  {}\n", shown.emplace_back((*m_listing)[inner].text.of(m_listing->text())));
        }
        body += "}\n\n";
    }
    body += "ENTRY %entry {\n";
    std::set<std::string_view> parameters;
    for (std::string_view operand : instruction.operands) {
        operand = operand.substr(0, operand.find('#'));
        if (parameters.insert(operand).second) {
            body += fmt::format("  %{} = {} parameter({})\n", operand, shapeOfOperand(item, operand),
                                parameters.size() - 1);
        }
    }
    return fmt::format("HloModule {}\n\n{}{}  {}{}\n}}\n", m_name, m_frames.tablesFor(shown), body,
                       instruction.text.starts_with("ROOT ") ? "" : "ROOT ", instruction.text);
}

std::string kernelNameOf(std::string_view instruction) {
    std::string name(instruction);
    std::ranges::replace_if(name, [](char c) { return c == '.' || c == '-'; }, '_');
    return name;
}

} // namespace kdbg::ir
