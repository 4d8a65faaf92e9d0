#include "core/base/text.h"
#include "core/ir/demangle.h"
#include "core/ir/text/readers.h"
#include "core/ir/text/table_builder.h"

#include <fmt/format.h>

namespace kdbg::ir {
namespace {

/// A row of a line table may take one byte, and its line spells the path again.
constexpr std::size_t kLongestPathShown = 256;

} // namespace

std::vector<Frame> framesOf(const Cubin& cubin, const LineRow* row) {
    if (row == nullptr) {
        return {};
    }
    return {
        {cubin.files[row->file], row->line, row->column == 0 ? std::nullopt : std::optional(row->column), {}, false}};
}

ListingTables describeCubin(const Cubin& cubin, std::string& text) {
    // The builder needs the whole text, so rows are first noted by their places in it.
    std::vector<Range> rows;
    for (const CubinFunction& function : cubin.functions) {
        text += fmt::format("// {}: {} bytes of code{}\n", printable(demangle(function.name)), function.size,
                            function.sourceLines.empty() ? ", with no line table" : "");
        for (std::size_t index = 0; index < function.sourceLines.size(); ++index) {
            const LineRow& row = function.sourceLines[index];
            const bool last = index + 1 == function.sourceLines.size();
            const auto begin = static_cast<std::uint32_t>(text.size());
            text += fmt::format("code {:#06x}..{:#06x}  {}:{}\n", row.address,
                                last ? function.size : function.sourceLines[index + 1].address,
                                printable(shortened(cubin.files[row.file], kLongestPathShown)), row.line);
            checkDocumentSize(text.size());
            rows.push_back({begin, static_cast<std::uint32_t>(text.size() - 1)});
        }
    }
    TableBuilder builder(text);
    auto next = rows.begin();
    for (const CubinFunction& function : cubin.functions) {
        builder.beginFunction(function.name);
        for (const LineRow& row : function.sourceLines) {
            const std::string_view line = (next++)->of(text);
            builder.addItem(line, line.substr(0, 4), builder.intern(framesOf(cubin, row.line == 0 ? nullptr : &row)));
            builder.tables().addresses.push_back(row.address);
        }
    }
    for (const std::string& problem : cubin.problems) {
        builder.problem(text, printable(problem));
    }
    return builder.finish();
}

} // namespace kdbg::ir
