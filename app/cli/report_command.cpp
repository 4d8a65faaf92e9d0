#include "app/cli/commands.h"
#include "app/cli/findings_output.h"
#include "app/cli/inputs.h"
#include "app/cli/output.h"
#include "app/cli/report_parts.h"
#include "core/analysis/finding_list.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/session/clocks.h"
#include "core/timeline/marks.h"

namespace kdbg::cli {
namespace {

using analysis::LaunchGroup;
using timeline::LaunchKind;

constexpr std::size_t kMostGaps = 5;

struct ReportOptions {
    Inputs inputs;
    bool list = false;
    bool output = false;
    std::optional<std::string> range;
};

struct Report {
    const session::Session& session;
    session::Scope scope;
    timeline::TimeRange extent;
    std::optional<timeline::TimeRange> range;
    std::vector<LaunchGroup> groups;
    analysis::Autotuning tuning;
    /// Of all launches, whatever the scope.
    std::vector<analysis::DeviceUsage> usage;

    std::uint64_t countOf(LaunchKind kind) const {
        const std::uint64_t transfers = kind == LaunchKind::Copy ? tuning.copies : tuning.memsets;
        std::uint64_t count = kind == LaunchKind::Kernel ? tuning.launches : transfers;
        for (const LaunchGroup& group : groups) {
            count += group.kind == kind ? group.count : 0;
        }
        return count;
    }

    /// Calls `visit(number, id)` for each kernel launch in scope, in order of time.
    void forEachLaunch(const std::function<void(std::size_t, LaunchId)>& visit) const {
        const timeline::LaunchOrder order(session.launches);
        for (std::size_t number = 0; number < order.all().size(); ++number) {
            const LaunchId id = order.all()[number];
            if (scope.covers(session.launches.setupOf(id).kernel) && scope.launch().value_or(id) == id &&
                analysis::overlaps(session.launches[id], range)) {
                visit(number, id);
            }
        }
    }
};

void addSetup(Json& json, const timeline::Setup& setup) {
    json["grid"] = orNull(setup.grid);
    json["block"] = orNull(setup.block);
    json["registers"] = orNull(setup.registers);
    json["shared_bytes"] = orNull(setup.sharedBytes);
    json["local_bytes"] = orNull(setup.localBytes);
}

Json groupJson(const session::Session& session, const LaunchGroup& group) {
    const auto time = [&](auto field) { return group.times ? Json((*group.times).*field) : Json(); };
    Json json{{"name", group.name},
              {"count", group.count},
              {"total_ns", time(&analysis::Times::total)},
              {"median_ns", time(&analysis::Times::median)},
              {"spread_ns", time(&analysis::Times::spread)},
              {"min_ns", time(&analysis::Times::shortest)},
              {"max_ns", time(&analysis::Times::longest)},
              {"untimed", group.untimed}};
    if (group.kind != LaunchKind::Kernel) {
        json["bytes"] = group.bytes;
        return json;
    }
    json["disturbed"] = group.disturbed;
    addSetup(json, group.common);
    const session::Kernel kernel = group.kernel ? session[*group.kernel] : session::Kernel();
    json["binary"] = kernel.binary ? Json(kernel.binary->hex()) : Json();
    json["properties"] = kernel.properties;
    json["documents"] = Json::array();
    for (const DocumentId id : group.kernel ? session.documentsOf(*group.kernel) : std::vector<DocumentId>()) {
        json["documents"].push_back(nameOf(session[id].stage));
    }
    return json;
}

Json launchJson(const Report& report, std::size_t number, LaunchId id) {
    const session::Session& session = report.session;
    const timeline::Launch& launch = session.launches[id];
    const timeline::Track& track = session.launches.trackOf(launch);
    Json json{{"number", number},
              {"name", analysis::nameOf(session, session.launches.setupOf(launch))},
              {"start_ns", launch.start - report.extent.begin},
              {"duration_ns", launch.has(timeline::Untimed) ? Json() : Json(launch.duration)},
              {"host", session[track.process].host},
              {"pid", session[track.process].pid},
              {"device", track.device ? Json(indexOf(*track.device)) : Json()},
              {"stream", track.stream},
              {"graph_node", launch.graphNode == 0 ? Json() : Json(launch.graphNode)},
              {"marks", timeline::markNames(launch)}};
    addSetup(json, session.launches.setupOf(launch));
    return json;
}

void printReportJson(const Report& report, const ReportOptions& options) {
    const session::Session& session = report.session;
    Json json{{"launches", report.countOf(LaunchKind::Kernel)},
              {"copies", report.countOf(LaunchKind::Copy)},
              {"memsets", report.countOf(LaunchKind::Memset)},
              {"lost", session.lost},
              {"losses", lossesJson(session, report.extent.begin)},
              {"ranges", session.ranges.size()},
              {"origin_ns", report.extent.begin},
              {"duration_ns", report.extent.length()},
              {"kernels", Json::array()},
              {"transfers", Json::array()},
              {"autotune", autotuningJson(session, report.tuning)},
              {"usage", usageJson(session, report.usage, report.extent.begin)},
              {"devices", Json::array()},
              {"processes", session.processes.size()},
              {"properties", session.properties},
              {"warnings", session.warnings()},
              {"findings", findingsJson(session, analysis::arrangeFindings(session, session.findings))}};
    for (const LaunchGroup& group : report.groups) {
        json[group.kind == LaunchKind::Kernel ? "kernels" : "transfers"].push_back(groupJson(session, group));
    }
    for (const session::Device& device : session.devices) {
        json["devices"].push_back({{"name", device.name}, {"host", device.host}, {"properties", device.properties}});
    }
    if (options.list || report.scope.launch()) {
        Json& list = json["list"] = Json::array();
        report.forEachLaunch([&](std::size_t number, LaunchId id) { list.push_back(launchJson(report, number, id)); });
    }
    if (options.output) {
        Json& outputs = json["outputs"] = Json::array();
        for (const session::Output& output : session.outputs) {
            outputs.push_back({{"name", output.name}, {"text", output.text->readAll().view()}});
        }
    }
    printJson(json);
}

void printGroups(const Report& report) {
    constexpr auto kRight = Table::Align::Right;
    Table table({{"count", kRight},
                 {"total", kRight},
                 {"median", kRight},
                 {"spread", kRight},
                 {"registers", kRight},
                 {"shared", kRight},
                 {"name"}});
    const std::vector<std::string> labels = analysis::variantLabels(report.session);
    for (const LaunchGroup& group : report.groups) {
        std::string name = shortened(group.name, 90);
        if (group.kernel && !labels[indexOf(*group.kernel)].empty()) {
            name += fmt::format(" ({})", labels[indexOf(*group.kernel)]);
        }
        if (const std::string caveats = analysis::caveatsOf(group); !caveats.empty()) {
            name += fmt::format("  [{}]", caveats);
        }
        const timeline::Setup& common = group.common;
        table.addRow({formatCount(group.count),
                      group.times ? formatDuration(static_cast<double>(group.times->total)) : "?",
                      group.times ? formatDuration(group.times->median) : "?",
                      group.times ? formatDuration(group.times->spread) : "?",
                      common.registers ? std::to_string(*common.registers) : "",
                      common.sharedBytes ? formatBytes(*common.sharedBytes) : "", name});
    }
    table.print();
}

void printLaunches(const Report& report) {
    Table table({{"launch", Table::Align::Right}, {"name"}, {"details"}});
    report.forEachLaunch([&](std::size_t number, LaunchId id) {
        table.addRow({std::to_string(number),
                      shortened(analysis::nameOf(report.session, report.session.launches.setupOf(id)), 48),
                      analysis::describeLaunch(report.session, id)});
    });
    table.print();
}

void printOutputs(const session::Session& session) {
    for (const session::Output& output : session.outputs) {
        fmt::print("\n{}:\n", printable(output.name));
        const Bytes text = cleanText(output.text->readAll());
        for (std::string_view rest = text.view(); !rest.empty();) {
            fmt::print("{}\n", printable(takeLine(rest)));
        }
    }
}

int runReport(const ReportOptions& options) {
    const session::Session session = options.inputs.open();

    Report report{session, session::Scope(session, options.inputs.kernelSelector()), session::extentOf(session)};
    if (options.range) {
        report.range = parseRange(*options.range, report.extent);
    }
    report.groups = analysis::summariseLaunches(session, report.scope, report.range);
    report.tuning = analysis::compareTrials(session, report.scope, report.range);
    report.usage =
        analysis::measureUsage(session, timeline::LaunchIndex(session.launches.all()), report.range, kMostGaps);
    if (options.inputs.json) {
        printReportJson(report, options);
        return kExitFine;
    }
    if (const std::string run = analysis::describeRun(session); !run.empty()) {
        fmt::print("{}\n", printable(run));
    }
    fmt::print("{}, {}, {}; {} lost\n",
               formatCount(report.countOf(LaunchKind::Kernel), "kernel launch", "kernel launches"),
               formatCount(report.countOf(LaunchKind::Copy), "copy", "copies"),
               formatCount(report.countOf(LaunchKind::Memset), "memset"), formatCount(session.lost, "record"));
    if (const auto clocks = session.properties.find(session::kClockAlignment); clocks != session.properties.end()) {
        fmt::print("{}\n", printable(clocks->second));
    }
    printUsage(session, report.usage);
    if (!report.groups.empty()) {
        fmt::print("\n");
        printGroups(report);
    }
    printAutotuning(session, report.tuning);
    if (session.launches.size() == 0 && !session.documents.empty()) {
        printMessage("no launch is recorded here, but there is IR: see kdbg ir and kdbg schedule");
    }
    if (options.list || report.scope.launch()) {
        fmt::print("\n");
        printLaunches(report);
    }
    if (options.output) {
        printOutputs(session);
    }
    return kExitFine;
}

} // namespace

Action defineReport(CLI::App& command) {
    auto options = std::make_shared<ReportOptions>();
    command.description("Show how often each kernel ran and how long it took");
    options->inputs.addTo(command);
    command.add_flag("--list", options->list, "Also list each kernel launch, with its number");
    command.add_option("--range", options->range, "Only launches that overlap this time, counted from the run's start")
        ->type_name("1ms:2s");
    command.add_flag("--output", options->output, "Also print what the program wrote");
    return [options] { return runReport(*options); };
}

} // namespace kdbg::cli
