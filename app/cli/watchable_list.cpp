#include "app/cli/watchable_list.h"

#include "core/analysis/code/watch_choices.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/ir/origins.h"

namespace kdbg::cli {
namespace {

void printChoices(const std::string& kernel, const analysis::WatchChoices& choices) {
    if (choices.variables.empty()) {
        fmt::print("{}: its IR names no variables. Watch a source line or an SSA name.\n", printable(kernel));
        return;
    }
    Table table({{"--watch"}, {"type"}, {"recorded"}, {"from"}, {"source"}, {"TTGIR", Table::Align::Right}});
    for (const instrument::Watchable& it : choices.variables) {
        table.addRow({fmt::format("{}:{}", kernel, it.spec), it.type, it.inLoop ? "each iteration" : "once",
                      std::string(wordsFor(it.kind)), fmt::format("{}:{}", ir::baseName(it.file), it.sourceLine),
                      std::to_string((*choices.ttgir)[it.op].line)});
    }
    table.print();
}

} // namespace

void listWatchables(const IrScope& scope, Json* json) {
    const session::Session& session = scope.index.session();
    std::vector<KernelId> kernels = scope.kernels();
    std::erase_if(kernels, [&](KernelId kernel) { return !session.documentOf(kernel, ir::Stage::Ttgir); });
    if (kernels.empty()) {
        fail("--watchable needs a Triton kernel's TTGIR, and there is none here");
    }
    Json list = Json::array();
    for (const KernelId kernel : kernels) {
        const analysis::WatchChoices choices = analysis::watchChoicesOf(scope.index, kernel);
        if (json == nullptr) {
            fmt::print("{}", kernel == kernels.front() ? "" : "\n");
            printChoices(session[kernel].name, choices);
        }
        for (const instrument::Watchable& it : choices.variables) {
            list.push_back({{"kernel", session[kernel].name},
                            {"value", it.spec},
                            {"variable", it.variable},
                            {"kind", nameOf(it.kind)},
                            {"type", it.type},
                            {"in_loop", it.inLoop},
                            {"file", it.file},
                            {"source_line", it.sourceLine},
                            {"line", (*choices.ttgir)[it.op].line}});
        }
    }
    if (json != nullptr) {
        (*json)["watchable"] = std::move(list);
    }
}

} // namespace kdbg::cli
