#include "app/cli/commands.h"
#include "app/cli/inputs.h"
#include "app/cli/output.h"
#include "core/base/text.h"
#include "core/capture/doctor.h"
#include "core/capture/level_zero.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::cli {
namespace {

int runDoctor(bool json) {
    std::vector<capture::Check> checks = capture::checkGpu();
    const std::vector<capture::Check> intel = capture::checkLevelZero();
    const bool canRecordNvidia = std::ranges::all_of(checks, &capture::Check::ok);
    const bool canRecordIntel = std::ranges::all_of(intel, &capture::Check::ok);
    const bool canRecordGpu = canRecordNvidia || canRecordIntel;
    checks.insert(checks.end(), intel.begin(), intel.end());
    std::ranges::move(capture::checkCompilers(), std::back_inserter(checks));

    if (json) {
        Json list = Json::array();
        for (const capture::Check& check : checks) {
            list.push_back({{"name", check.name},
                            {"ok", check.ok},
                            {"purpose", check.purpose},
                            {"detail", check.detail},
                            {"remedy", textOrNull(check.remedy)}});
        }
        printJson({{"can_capture_gpu", canRecordGpu},
                   {"can_capture_nvidia", canRecordNvidia},
                   {"can_capture_intel", canRecordIntel},
                   {"checks", list}});
        return kExitFine;
    }
    for (const capture::Check& check : checks) {
        fmt::print("{:<8} {:<12} {}\n", check.ok ? "ok" : "missing", check.name, printable(check.detail));
        if (!check.remedy.empty()) {
            fmt::print("{:<21} Needed for {}. {}\n", "", check.purpose, printable(check.remedy));
        }
    }
    if (canRecordGpu) {
        fmt::print("\nGPU work can be captured here, on {}{}{} GPUs.\n", canRecordNvidia ? "NVIDIA" : "",
                   canRecordNvidia && canRecordIntel ? " and " : "", canRecordIntel ? "Intel" : "");
    } else {
        fmt::print(
            "\nUntil that is mended for either NVIDIA or Intel (ze_*), a capture here holds the program's output "
            "and the IR that it compiles, but no GPU work.\n");
    }
    return kExitFine;
}

} // namespace

Action defineDoctor(CLI::App& command) {
    auto json = std::make_shared<bool>(false);
    command.description("Say what can be captured on this machine, and how to mend the rest");
    addJsonFlag(command, *json);
    return [json] { return runDoctor(*json); };
}

} // namespace kdbg::cli
