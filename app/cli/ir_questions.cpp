#include "app/cli/ir_questions.h"

#include "core/analysis/code/xla_kernels.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::cli {
namespace {

using Effect = ir::Pass::Effect;
constexpr std::size_t kMostPerAnswer = 8;

/// The line of source that a frame names, or the files among which the user must choose.
struct SourceLine {
    std::optional<std::string> text;
    std::vector<std::string> candidates;
};

SourceLine sourceLineOf(const IrScope& scope, const ir::Frame& frame, std::optional<KernelId> kernel) {
    const analysis::SourceMatch match = scope.index.findSource(frame.file, kernel);
    SourceLine found;
    Bytes text;
    if (match.document) {
        text = scope.index.listing(*match.document)->bytes();
    } else if (match.stored) {
        text = match.stored->readAll();
    } else if (match.candidates.size() == 1) {
        text = cleanText(readFile(match.candidates.front()));
    } else {
        found.candidates.assign(match.candidates.begin(), match.candidates.end());
    }
    std::string_view rest = text.view();
    for (std::uint32_t number = 1; number <= frame.line && !rest.empty(); ++number) {
        if (const std::string_view line = takeLine(rest); number == frame.line) {
            found.text = trim(line);
        }
    }
    return found;
}

void explainStack(const IrScope& scope, DocumentId document, ir::ItemId item, Json* json) {
    Json stack = Json::array();
    Table table({{"Made at (innermost first)"}, {"Name"}, {"Source"}});
    for (const ir::Frame& frame : scope.index.fullStack(document, item)) {
        const SourceLine source = sourceLineOf(scope, frame, scope.document(document).kernel);
        stack.push_back({{"file", frame.file},
                         {"line", frame.line},
                         {"column", orNull(frame.column)},
                         {"name", textOrNull(frame.name)},
                         {"emitter", frame.emitter},
                         {"text", orNull(source.text)},
                         {"candidates", source.candidates}});
        const std::string missing = source.candidates.empty() ? "(not found; try --source-root)"
                                                              : fmt::format("(choose with --source-root: {})",
                                                                            fmt::join(source.candidates, ", "));
        table.addRow({ir::describe(frame, true), frame.name, source.text.value_or(missing)});
    }
    const auto hlo = scope.index.hloOrigin(document, item);
    const std::uint32_t hloLine = hlo ? (*scope.index.listing(hlo->document))[hlo->item].line : 0;
    const std::string note = analysis::whyNoEmitterChain(scope.index, document, item);
    if (json != nullptr) {
        (*json)["stack"] = std::move(stack);
        (*json)["hlo"] = hlo ? Json{{"name", hlo->name},
                                    {"document", indexOf(hlo->document)},
                                    {"line", hloLine},
                                    {"basis", analysis::nameOf(hlo->basis)}}
                             : Json();
        (*json)["no_emitter_chain"] = textOrNull(note);
        return;
    }
    if (hlo) {
        const std::string_view text = trim(scope.index.listing(hlo->document)->line(hloLine));
        fmt::print("{}:\n  {}\n", analysis::describe(hlo->basis),
                   printable(text.substr(0, std::min(text.find("), "), text.size()) + 1)));
    }
    if (!note.empty()) {
        fmt::print("{}\n", note);
    }
    if (hlo || !note.empty()) {
        fmt::print("\n");
    }
    if (stack.empty()) {
        const std::string names = fmt::to_string(fmt::join(scope.index.listing(document)->names(item), ", "));
        fmt::print("It has no known position.{}\n",
                   names.empty() ? "" : " Its location names " + printable(names) + '.');
    } else {
        table.print();
    }
}

std::vector<DocumentId> documentsBeside(const IrScope& scope, DocumentId document) {
    const auto kernel = scope.document(document).kernel;
    return kernel ? scope.index.session().documentsOf(*kernel) : std::vector{document};
}

void explainCounterparts(const IrScope& scope, DocumentId document, ir::ItemId item, Json* json) {
    Json all = Json::array();
    Table table({{"Counterparts in"}, {"Count", Table::Align::Right}, {"Lines (? marks a guess)"}});
    bool any = false;
    for (const DocumentId other : documentsBeside(scope, document)) {
        const ir::Stage stage = scope.document(other).stage;
        if (other == document || stage == ir::Stage::PassLog || scope.index.listing(other)->itemCount() == 0) {
            continue;
        }
        std::vector<std::string> lines;
        for (const analysis::Link& link : scope.index.counterparts(document, item, other)) {
            all.push_back({{"document", indexOf(other)}, {"line", link.line}, {"known", link.known}});
            lines.push_back(fmt::format("{}{}", link.line, link.known ? "" : "?"));
        }
        const std::size_t count = lines.size();
        if (count > kMostPerAnswer) {
            lines.resize(kMostPerAnswer);
            lines.emplace_back("...");
        }
        table.addRow({std::string(ir::nameOf(stage)), formatCount(count), fmt::format("{}", fmt::join(lines, " "))});
        any = true;
    }
    if (json != nullptr) {
        (*json)["counterparts"] = std::move(all);
    } else if (any) {
        fmt::print("\n");
        table.print();
    }
}

void printHistory(const ir::PassLog& log, const ir::OpHistory& history) {
    const auto label = [&](std::size_t pass) {
        return fmt::format("{} (pass {})", printable(log.passes()[pass].name), pass + 1);
    };
    fmt::print("\n{}{}, on line {} of the log.\n", history.guessed ? "A guess: " : "",
               history.introducedBy ? "Introduced by " + label(*history.introducedBy)
                                    : "Already in the earliest IR that the log shows",
               log.listing()[history.first].line);
    for (const std::size_t pass : history.changedBy) {
        fmt::print("Changed by {}.\n", label(pass));
    }
}

void explainHistory(const IrScope& scope, DocumentId document, ir::ItemId item, Json* json) {
    if (json != nullptr) {
        (*json)["history"] = nullptr;
    }
    std::vector<DocumentId> logs = documentsBeside(scope, document);
    // The op's own log first, then its kernel's, then any that was opened with it.
    logs.insert(logs.begin(), document);
    for (std::uint32_t id = 0; id < scope.index.session().documents.size(); ++id) {
        logs.push_back(DocumentId{id});
    }
    for (const DocumentId id : logs) {
        const ir::PassLog* log = scope.document(id).stage == ir::Stage::PassLog ? &scope.index.passLog(id) : nullptr;
        const auto history = log == nullptr ? std::nullopt : log->history(*scope.index.listing(document), item);
        if (!history) {
            continue;
        }
        if (json == nullptr) {
            printHistory(*log, *history);
            return;
        }
        const auto toPass = [&](std::size_t pass) {
            return Json{{"number", pass + 1}, {"name", log->passes()[pass].name}};
        };
        Json changes = Json::array();
        std::ranges::transform(history->changedBy, std::back_inserter(changes), toPass);
        (*json)["history"] = {{"document", indexOf(id)},
                              {"line", log->listing()[history->first].line},
                              {"introduced_by", history->introducedBy ? toPass(*history->introducedBy) : Json()},
                              {"changed_by", std::move(changes)},
                              {"known", !history->guessed}};
        return;
    }
}

std::vector<DocumentId> passLogs(const IrScope& scope) {
    std::vector<DocumentId> logs = scope.documents;
    std::erase_if(logs, [&](DocumentId id) { return scope.document(id).stage != ir::Stage::PassLog; });
    if (logs.empty()) {
        fail("the input has no pass log; record one with `kdbg capture --passes GLOB`, or with MLIR_ENABLE_DUMP=1");
    }
    return logs;
}

Json passAsJson(DocumentId document, const ir::Pass& pass, std::size_t index) {

    return {{"document", indexOf(document)},
            {"number", index + 1},
            {"name", pass.name},
            {"argument", textOrNull(pass.argument)},
            {"function", textOrNull(pass.function)},
            {"line", pass.line},
            {"changed", pass.effect == Effect::Unknown ? Json() : Json(pass.effect == Effect::Changed)},
            {"failed", pass.failed}};
}

std::string describeEffect(const ir::PassLog& log, std::size_t index) {
    const ir::Pass& pass = log.passes()[index];
    const std::string failure = pass.failed ? "failed; " : "";
    if (pass.effect == Effect::Unknown) {
        return failure + "unknown: the log lacks the IR on one side";
    }
    return failure + (pass.effect == Effect::Changed ? ir::summarise(log.diff(index)) : "none");
}

std::string describeCounts(const std::vector<ir::NameCount>& counts) {
    std::vector<std::string> parts;
    for (const ir::NameCount& count : std::span(counts).first(std::min(counts.size(), kMostPerAnswer / 2))) {
        parts.push_back(fmt::format("{} {}", count.count, count.name));
    }
    return fmt::format("{}{}", fmt::join(parts, ", "), counts.size() > parts.size() ? ", ..." : "");
}

} // namespace

void explainOp(const IrScope& scope, DocumentId document, ir::ItemId item, Json* json) {
    if (json == nullptr) {
        const ir::ListingPtr listing = scope.index.listing(document);
        std::string text(trim(bareLine(*listing, (*listing)[item].line)));
        std::ranges::replace(text, '\t', ' ');
        fmt::print("{}:{}\n{}\n\n", printable(scope.document(document).name), (*listing)[item].line, printable(text));
    }
    explainStack(scope, document, item, json);
    explainCounterparts(scope, document, item, json);
    explainHistory(scope, document, item, json);
}

void listOrigins(const IrScope& scope, const std::optional<std::string>& file, std::optional<std::uint32_t> line,
                 Json* json) {
    Json all = Json::array();
    Table table({{"Kernel"},
                 {"Stage"},
                 {"From"},
                 {"Ops", Table::Align::Right},
                 {"Directly", Table::Align::Right},
                 {"Commonest"}});
    std::vector<std::string> places;
    for (const DocumentId id : scope.documents) {
        const ir::ListingPtr listing = scope.index.listing(id);
        const session::Document& document = scope.document(id);
        const std::vector<ir::ItemId> wanted = scope.items(id);
        for (const ir::Origin& origin : scope.index.origins(id).origins()) {
            std::vector<ir::ItemId> items;
            std::ranges::copy_if(origin.items, std::back_inserter(items),
                                 [&](ir::ItemId item) { return std::ranges::binary_search(wanted, item); });
            places.push_back(fmt::format("{}:{}", ir::baseName(origin.file), origin.line));
            if (items.empty() || (file && !ir::sameFile(*file, origin.file)) || (line && *line != origin.line)) {
                continue;
            }
            const auto direct = std::ranges::count_if(items, [&](ir::ItemId item) {
                const ir::Frame innermost = scope.index.fullStack(id, item).front();
                return innermost.line == origin.line && innermost.file == origin.file;
            });
            const std::vector<ir::NameCount> counts = ir::countByName(*listing, items);
            Json names = Json::object();
            for (const ir::NameCount& count : counts) {
                names[count.name] = count.count;
            }
            all.push_back({{"document", indexOf(id)},
                           {"file", origin.file},
                           {"line", origin.line},
                           {"emitter", origin.emitter},
                           {"count", items.size()},
                           {"direct", direct},
                           {"names", std::move(names)}});
            table.addRow({document.kernel ? scope.index.session()[*document.kernel].name : "",
                          std::string(ir::nameOf(document.stage)), places.back(), formatCount(items.size()),
                          formatCount(static_cast<std::uint64_t>(direct)), describeCounts(counts)});
        }
    }
    if (file && all.empty()) {
        fail("{}", describeNoMatch("location", line ? fmt::format("{}:{}", *file, *line) : *file, places));
    }
    if (json != nullptr) {
        (*json)["origins"] = std::move(all);
    } else if (all.empty()) {
        fmt::print("No op has a location.\n");
    } else {
        table.print();
    }
}

void listPasses(const IrScope& scope, Json* json) {
    for (const DocumentId id : passLogs(scope)) {
        const ir::PassLog& log = scope.index.passLog(id);
        Table table({{"#", Table::Align::Right}, {"Pass"}, {"Line", Table::Align::Right}, {"Effect"}, {"Function"}});
        for (std::size_t index = 0; index < log.passes().size(); ++index) {
            const ir::Pass& pass = log.passes()[index];
            if (json != nullptr) {
                (*json)["passes"].push_back(passAsJson(id, pass, index));
            } else {
                table.addRow({std::to_string(index + 1), pass.name, std::to_string(pass.line),
                              describeEffect(log, index), pass.function});
            }
        }
        if (json == nullptr) {
            fmt::print("{}\n", printable(scope.document(id).name));
            table.print();
        }
    }
}

void showPass(const IrScope& scope, const std::string& which, Json* json) {
    std::vector<std::string> names;
    bool found = false;
    for (const DocumentId id : passLogs(scope)) {
        const ir::PassLog& log = scope.index.passLog(id);
        for (std::size_t index = 0; index < log.passes().size(); ++index) {
            const ir::Pass& pass = log.passes()[index];
            names.push_back(pass.name);
            if (parseNumber<std::size_t>(which) != index + 1 && !matchesGlob(which, pass.name) &&
                !matchesGlob(which, pass.argument)) {
                continue;
            }
            found = true;
            if (json != nullptr) {
                Json entry = passAsJson(id, pass, index);
                entry["diff"] =
                    pass.effect == Effect::Unknown ? Json() : toJson(log.diff(index), log.listing(), log.listing());
                (*json)["passes"].push_back(std::move(entry));
            } else {
                fmt::print("Pass {}, {}. Effect: {}\n", index + 1, printable(pass.name), describeEffect(log, index));
                printDiff(log.diff(index), log.listing(), log.listing());
            }
        }
    }
    if (!found) {
        fail("{}", describeNoMatch("pass", which, names));
    }
}

} // namespace kdbg::cli
