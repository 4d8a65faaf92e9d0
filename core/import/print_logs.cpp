#include "core/base/ascii.h"
#include "core/base/text.h"
#include "core/import/importer.h"
#include "core/import/pasted_text.h"
#include "core/import/prints.h"
#include "core/import/type_options.h"
#include "core/tensor/prints/fold.h"

#include <algorithm>

namespace kdbg::importer {
namespace {

bool holdsPrints(std::string_view text) {
    tensor::PrintLine parts;
    bool hasMosaicLine = false;
    for (std::string_view rest = text; !rest.empty();) {
        if (tensor::parsePrintLine(takeLine(rest), parts)) {
            if (parts.form != tensor::PrintForm::Mosaic) {
                return true;
            }
            hasMosaicLine = true;
        }
    }
    tensor::PrintLog log;
    log.read(hasMosaicLine ? text : "");
    return hasTiles(log);
}

} // namespace

void importPrintLogs(const Import& import) {
    session::Session& session = import.session;
    const std::size_t earlierOutputs = session.outputs.size();
    bool hasNewPrintOps = false;
    for (InputFile& file : import.files) {
        hasNewPrintOps =
            hasNewPrintOps || (earlierOutputs > 0 && file.claimed && contains(file.bytes.view(), "tt.print"));
        // What another importer took is searched only for Triton's own form, which a pass log may have among its dumps.
        if (!looksLikeText(file.bytes.view()) || (file.claimed && !contains(file.bytes.view(), ") idx ("))) {
            continue;
        }
        const Bytes text = withPlainSpaces(cleanText(file.bytes));
        if (holdsPrints(text.view())) {
            session.outputs.push_back({file.name, makeBlob(text), {}});
            file.claimed = true;
        }
    }
    const PrintOptions options{reinterpretationOf(import.options), import.options.repeat};
    if (hasNewPrintOps || import.options.as || import.options.repeat) {
        foldPrints(session, options, import.progress);
    } else {
        foldNewPrints(session, earlierOutputs, options, import.progress);
    }
}

} // namespace kdbg::importer
