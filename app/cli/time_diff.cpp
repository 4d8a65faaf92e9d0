#include "app/cli/time_diff.h"

#include "app/cli/commands.h"
#include "app/cli/output.h"
#include "app/cli/progress.h"
#include "core/analysis/diff/time_diff.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <algorithm>
#include <cmath>

namespace kdbg::cli {
namespace {

using analysis::TimeComparison;
using analysis::TimeDiff;
using Verdict = TimeComparison::Verdict;

constexpr std::size_t kLongestName = 70;

double fractionOf(const std::string& text) {
    const std::string_view given = trim(text);
    const auto percent = parseNumber<double>(trim(given.substr(0, given.size() - (given.ends_with('%') ? 1 : 0))));
    // 0.05 could mean either.
    if (!percent || !std::isfinite(*percent) || *percent < 0 ||
        (!given.ends_with('%') && *percent > 0 && *percent < 1)) {
        fail("--max-slowdown {}: give a percentage, such as 5%", text);
    }
    return *percent / 100;
}

Json changesAsJson(const std::vector<analysis::Change>& changes) {
    Json list = Json::array();
    for (const analysis::Change& change : changes) {
        list.push_back({{"what", change.what},
                        {"a", textOrNull(change.a)},
                        {"b", textOrNull(change.b)},
                        {"message", describe(change)}});
    }
    return list;
}

Json kernelTimeAsJson(const analysis::KernelTime& time) {
    return {{"name", time.name}, {"count", time.count}, {"time_ns", time.typical}};
}

Json timeDiffAsJson(const TimeDiff& diff, double limit, bool isEqual) {
    Json json{{"equal", diff.kernels.empty() ? Json() : Json(isEqual)},
              {"max_slowdown", limit},
              {"slower", diff.count(Verdict::Slower)},
              {"kernels", Json::array()},
              {"only_in_a", Json::array()},
              {"only_in_b", Json::array()},
              {"changes", changesAsJson(diff.changes)}};
    for (const TimeComparison& kernel : diff.kernels) {
        json["kernels"].push_back({{"name", kernel.a.name},
                                   {"verdict", nameOf(kernel.verdict)},
                                   {"change", kernel.change},
                                   {"noise", kernel.noise},
                                   {"noise_assumed", kernel.isNoiseAssumed},
                                   {"disturbed", kernel.isDisturbed},
                                   {"a", kernelTimeAsJson(kernel.a)},
                                   {"b", kernelTimeAsJson(kernel.b)},
                                   {"paired_by", kernel.pairedBy},
                                   {"changes", changesAsJson(kernel.changes)}});
    }
    for (const auto& [key, times] : {std::pair("only_in_a", &diff.onlyInA), {"only_in_b", &diff.onlyInB}}) {
        for (const analysis::KernelTime& time : *times) {
            json[key].push_back(kernelTimeAsJson(time));
        }
    }
    return json;
}

void printTimes(const TimeDiff& diff) {
    constexpr auto kRight = Table::Align::Right;
    Table table(
        {{""}, {"A", kRight}, {"B", kRight}, {"change", kRight}, {"noise", kRight}, {"count", kRight}, {"name"}});
    for (const TimeComparison& kernel : diff.kernels) {
        table.addRow({std::string(nameOf(kernel.verdict)), formatDuration(kernel.a.typical),
                      formatDuration(kernel.b.typical), fmt::format("{:+.1f}%", 100 * kernel.change),
                      fmt::format("{}±{:.1f}%", kernel.isNoiseAssumed ? "assumed " : "", 100 * kernel.noise),
                      formatCount(kernel.a.count) +
                          (kernel.a.count == kernel.b.count ? "" : " → " + formatCount(kernel.b.count)),
                      shortened(kernel.a.name, kLongestName) + (kernel.isDisturbed ? "  [disturbed by capture]" : "")});
    }
    table.print();
}

void printChanges(const std::string& title, const std::vector<analysis::Change>& changes) {
    if (!changes.empty()) {
        fmt::print("\n{}:\n", printable(title));
    }
    for (const analysis::Change& change : changes) {
        fmt::print("  {}\n", printable(shortened(describe(change), 300)));
    }
}

void printTimeDiff(const TimeDiff& diff, double limit) {
    if (diff.kernels.empty()) {
        fmt::print("No kernel of A could be paired with one of B; --pair A=B names a pair.\n");
    } else {
        fmt::print("{} of {} slower by more than {:g}%\n\n", diff.count(Verdict::Slower),
                   formatCount(diff.kernels.size(), "kernel"), 100 * limit);
        printTimes(diff);
    }
    printChanges("Between the runs", diff.changes);
    for (const TimeComparison& kernel : diff.kernels) {
        printChanges(fmt::format("{}, paired by {}", shortened(kernel.a.name, kLongestName), kernel.pairedBy),
                     kernel.changes);
    }
    for (const auto& [side, times] : {std::pair('A', &diff.onlyInA), {'B', &diff.onlyInB}}) {
        if (!times->empty()) {
            fmt::print("\nUnpaired, only in {}:\n", side);
        }
        for (const analysis::KernelTime& time : *times) {
            fmt::print("  {} × {}  {}\n", formatCount(time.count), formatDuration(time.typical),
                       printable(shortened(time.name, kLongestName)));
        }
    }
}

} // namespace

void TimeDiffOptions::addTo(CLI::App& command) {
    command.add_flag("--times", isChosen, "Compare the kernels' times, although there are tensors too");
    command
        .add_option("--max-slowdown", maxSlowdown,
                    "Compare times, and exit with 1 only if a kernel of B is slower than in A by more than this")
        ->type_name("5%");
    command.add_option("--pair", pairs, "Compare the times of these two kernels; may be repeated")
        ->type_name("A=B")
        ->allow_extra_args(false);
    for (const char* own : {"--times", "--max-slowdown", "--pair"}) {
        command.get_option(own)->excludes("--ir", "--argmax-of", "--rtol", "--atol");
    }
}

bool TimeDiffOptions::appliesTo(const session::Session& a, const session::Session& b) const {
    const auto hasOnlyTimes = [](const session::Session& side) {
        return side.launches.size() > 0 && side.tensors.empty();
    };
    return isChosen || maxSlowdown || !pairs.empty() || (hasOnlyTimes(a) && hasOnlyTimes(b));
}

int TimeDiffOptions::run(const session::Session& a, const session::Session& b, const std::array<std::string, 2>& names,
                         const Inputs& inputs) const {
    if (a.launches.size() == 0 || b.launches.size() == 0) {
        fail("{}: it holds no launches whose times could be compared", names[a.launches.size() == 0 ? 0 : 1]);
    }
    if (inputs.selector.launch) {
        fail("times are compared by kernel, not by --launch");
    }
    analysis::TimeDiffOptions options{.pairs = pairs, .kernel = inputs.kernelSelector().kernel};
    options.limit = maxSlowdown ? fractionOf(*maxSlowdown) : options.limit;
    const TimeDiff diff = analysis::diffTimes(a, b, options, terminalProgress());
    const std::size_t otherDifferences = diff.count(Verdict::Faster) + diff.onlyInA.size() + diff.onlyInB.size();
    const bool isEqual =
        !diff.kernels.empty() && diff.count(Verdict::Slower) == 0 && (maxSlowdown || otherDifferences == 0);
    if (inputs.json) {
        printJson(timeDiffAsJson(diff, options.limit, isEqual));
    } else {
        printTimeDiff(diff, options.limit);
    }
    return isEqual ? kExitFine : kExitFinding;
}

} // namespace kdbg::cli
