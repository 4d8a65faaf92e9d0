#include "app/cli/ir_output.h"

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/ir/navigation.h"

#include <algorithm>

namespace kdbg::cli {
namespace {

constexpr std::size_t kContextRows = 2;

std::string_view rowKindName(ir::DiffRow::Kind kind) {
    switch (kind) {
    case ir::DiffRow::Kind::Changed: return "changed";
    case ir::DiffRow::Kind::Removed: return "removed";
    case ir::DiffRow::Kind::Added: return "added";
    default: return "same";
    }
}

} // namespace

IrScope::IrScope(const analysis::IrIndex& opened, const session::Selector& selector,
                 const std::vector<std::string>& stages)
    : index(opened), function(selector.function) {
    const session::Scope scope(index.session(), selector);
    std::vector<std::string> stageNames;
    std::vector<std::string> functionNames;
    for (std::uint32_t number = 0; number < index.session().documents.size(); ++number) {
        const DocumentId id{number};
        if (!scope.covers(document(id).kernel)) {
            continue;
        }
        stageNames.emplace_back(ir::nameOf(document(id).stage));
        if (!stages.empty() && std::ranges::find(stages, stageNames.back()) == stages.end()) {
            continue;
        }
        bool wanted = !function;
        for (const ir::Function& defined : function ? index.listing(id)->functions() : std::vector<ir::Function>()) {
            functionNames.push_back(defined.name);
            wanted = wanted || ir::matchesFunction(*function, defined);
        }
        if (wanted) {
            documents.push_back(id);
        }
    }
    for (const std::string& stage : stages) {
        if (std::ranges::find(stageNames, stage) == stageNames.end()) {
            fail("{}", describeNoMatch("stage", stage, stageNames));
        }
    }
    if (function && documents.empty()) {
        fail("{}", describeNoMatch("function", *function, functionNames));
    }
}

std::vector<ir::ItemId> IrScope::items(DocumentId id) const {
    const ir::ListingPtr listing = index.listing(id);
    std::vector<ir::ItemId> items;
    const auto add = [&](std::size_t begin, std::size_t end) {
        for (; begin < end; ++begin) {
            items.push_back(static_cast<ir::ItemId>(begin));
        }
    };
    add(0, function ? 0 : listing->itemCount());
    for (const ir::Function& defined : listing->functions()) {
        if (function && ir::matchesFunction(*function, defined)) {
            add(indexOf(defined.begin), indexOf(defined.end));
        }
    }
    return items;
}

std::vector<KernelId> IrScope::kernels() const {
    std::vector<KernelId> kernels;
    for (const DocumentId id : documents) {
        if (const auto kernel = document(id).kernel; kernel && std::ranges::find(kernels, *kernel) == kernels.end()) {
            kernels.push_back(*kernel);
        }
    }
    return kernels;
}

std::optional<DocumentId> IrScope::main() const {
    if (documents.empty() || kernels().size() > 1) {
        return std::nullopt;
    }
    return *std::ranges::min_element(documents, {}, [&](DocumentId id) {
        const ir::Stage stage = document(id).stage;
        return std::abs(static_cast<int>(stage) - static_cast<int>(ir::Stage::Ttgir)) +
               (stage > ir::Stage::Ttgir ? 10 : 0);
    });
}

Json toJson(const std::vector<ir::Frame>& frames) {
    Json list = Json::array();
    for (const ir::Frame& frame : frames) {
        list.push_back({{"file", frame.file}, {"line", frame.line}, {"column", orNull(frame.column)}});
    }
    return list;
}

std::string bareLine(const ir::Listing& listing, std::uint32_t line) {
    ir::Range rest = listing.lineRange(line);
    std::string text;
    for (const ir::Range location : ir::locationRanges(listing, line)) {
        text += ir::Range{rest.begin, location.begin}.of(listing.text());
        rest.begin = location.end;
    }
    return text += rest.of(listing.text());
}

Json toJson(const ir::Diff& diff, const ir::Listing& left, const ir::Listing& right) {
    const auto side = [](const ir::Listing& listing, std::uint32_t line) {
        return line == 0 ? Json() : Json{{"line", line}, {"text", trim(bareLine(listing, line))}};
    };
    Json rows = Json::array();
    for (const ir::DiffRow& row : diff.rows) {
        if (row.kind != ir::DiffRow::Kind::Same) {
            rows.push_back({{"kind", rowKindName(row.kind)},
                            {"moved", row.moved},
                            {"a", side(left, row.leftLine)},
                            {"b", side(right, row.rightLine)}});
        }
    }
    return {{"equal", diff.equal()}, {"changed", diff.changed}, {"removed", diff.removed},
            {"added", diff.added},   {"moved", diff.moved},     {"rows", std::move(rows)}};
}

void printDiff(const ir::Diff& diff, const ir::Listing& left, const ir::Listing& right) {
    const auto print = [](char mark, const ir::Listing& listing, std::uint32_t line, bool moved) {
        std::string text = bareLine(listing, line);
        std::ranges::replace(text, '\t', ' ');
        fmt::print("{} {:>6}  {}{}\n", mark, line, printable(text), moved ? "  (moved)" : "");
    };
    bool skipped = false;
    for (std::size_t index = 0; index < diff.rows.size(); ++index) {
        const auto near = std::span(diff.rows)
                              .first(std::min(index + kContextRows + 1, diff.rows.size()))
                              .subspan(index - std::min(index, kContextRows));
        if (std::ranges::all_of(near, [](const ir::DiffRow& row) { return row.kind == ir::DiffRow::Kind::Same; })) {
            skipped = true;
            continue;
        }
        if (std::exchange(skipped, false)) {
            fmt::print("     ...\n");
        }
        const ir::DiffRow& row = diff.rows[index];
        const bool same = row.kind == ir::DiffRow::Kind::Same;
        if (row.leftLine != 0) {
            print(same ? ' ' : '-', left, row.leftLine, row.moved);
        }
        if (row.rightLine != 0 && !same) {
            print('+', right, row.rightLine, row.moved);
        }
    }
}

} // namespace kdbg::cli
