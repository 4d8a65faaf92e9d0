#include "app/cli/launch_export.h"

#include "app/cli/output.h"
#include "app/cli/progress.h"
#include "core/base/error.h"
#include "core/base/units.h"
#include "core/export/chrome_trace.h"
#include "core/profile/tables.h"

namespace kdbg::cli {

void exportLaunches(const session::Session& session, const Inputs& inputs, const std::optional<std::string>& table,
                    const std::string& output) {
    if (table && !output.ends_with(".csv")) {
        fail("{}: --table needs a name that ends in .csv", output);
    }
    if (!table && session.launches.size() + session.ranges.size() == 0) {
        fail("{}: it holds no launches to export; kdbg capture records them", inputs.paths.front());
    }
    const session::Scope scope(session, inputs.kernelSelector());
    Json json{{"file", output}};
    std::string summary;
    if (output.ends_with(".csv")) {
        const std::string name = table.value_or("launches");
        const exporter::Table rows = analysis::makeTable(session, scope, name, profile::allTables());
        exporter::writeCsv(rows, output, terminalProgress());
        json.update({{"table", name}, {"rows", rows.rows}});
        summary = fmt::format("{} of {}", formatCount(rows.rows, "row"), name);
    } else {
        const exporter::TraceCounts counts = exporter::writeChromeTrace(session, scope, output, terminalProgress());
        json.update({{"launches", counts.launches}, {"transfers", counts.transfers}, {"ranges", counts.ranges}});
        summary = fmt::format("{}, {}, {}", formatCount(counts.launches, "kernel launch", "kernel launches"),
                              formatCount(counts.transfers, "transfer"), formatCount(counts.ranges, "range"));
    }
    if (inputs.json) {
        json["warnings"] = session.warnings();
        printJson(json);
    } else {
        printMessage(fmt::format("wrote {}: {}", output, summary));
    }
}

} // namespace kdbg::cli
