#include "core/analysis/code/watch_choices.h"

#include "core/base/error.h"
#include "core/base/text.h"

#include <algorithm>

namespace kdbg::analysis {

using instrument::Watchable;

std::optional<std::string> WatchChoices::specOf(const OpRef& op) const {
    const ir::OpId found = ttgir->find(op);
    if (found == ir::OpId::None) {
        return std::nullopt;
    }
    const auto variable = std::ranges::find(variables, found, &Watchable::op);
    return variable != variables.end() ? variable->spec : instrument::watchSpecOf(*ttgir, found);
}

std::string WatchChoices::specOf(std::string_view file, std::uint32_t line) const {
    const auto variable =
        std::ranges::find_if(variables, [&](const Watchable& it) { return it.sourceLine == line && it.file == file; });
    return variable != variables.end() ? variable->spec : std::to_string(line);
}

WatchChoices watchChoicesOf(const IrIndex& index, KernelId kernel) {
    const session::Session& session = index.session();
    const auto moduleOf = [&](ir::Stage stage) {
        const std::optional<DocumentId> document = session.documentOf(kernel, stage);
        return document ? index.listing(*document)->module() : nullptr;
    };
    const ir::ModulePtr ttgir = moduleOf(ir::Stage::Ttgir);
    if (!ttgir) {
        fail("a watch edits a Triton kernel's TTGIR, and there is none of {}", printable(session[kernel].name));
    }
    const ir::ModulePtr frontend = moduleOf(ir::Stage::Frontend);
    try {
        return {ttgir, instrument::watchables({*ttgir, frontend.get(), &session.sources})};
    } catch (const Error& error) {
        fail("{}: {}", printable(session[kernel].name), error.what());
    }
}

} // namespace kdbg::analysis
