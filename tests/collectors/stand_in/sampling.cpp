// Each launch is said to be sampled 5 times at offset 32, waiting at a barrier, and twice in a function that it calls.
// A kernel named "short" is seen only at the shortest period.

#include "tests/collectors/stand_in/stand_in.h"

#include <cupti_pcsampling.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>

using kdbg::stand_in::tracing;

namespace {

constexpr std::array kReasons = {"smsp__pcsamp_sample_count", "smsp__pcsamp_warps_issue_stalled_barrier",
                                 "smsp__pcsamp_warps_issue_stalled_barrier_not_issued"};
constexpr std::uint32_t kFirstIndex = 40;

struct Place {
    const char* function;
    std::uint32_t samples;
};
std::vector<Place> unread;
std::uint32_t period = 0;

} // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): NVIDIA's names are not in our style
CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams* /*parameters*/) {
    return std::getenv("STAND_IN_NO_COUNTERS") ? CUPTI_ERROR_INSUFFICIENT_PRIVILEGES : CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams* /*parameters*/) {
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingSetConfigurationAttribute(CUpti_PCSamplingConfigurationInfoParams* parameters) {
    for (const auto& setting : std::span(parameters->pPCSamplingConfigurationInfo, parameters->numAttributes)) {
        if (setting.attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD) {
            period = setting.attributeData.samplingPeriodData.samplingPeriod;
        }
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetNumStallReasons(CUpti_PCSamplingGetNumStallReasonsParams* parameters) {
    *parameters->numStallReasons = kReasons.size();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams* parameters) {
    for (std::uint32_t index = 0; index < kReasons.size(); ++index) {
        parameters->stallReasonIndex[index] = kFirstIndex + index;
        std::snprintf(parameters->stallReasons[index], CUPTI_STALL_REASON_STRING_SIZE, "%s", kReasons[index]);
    }
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingStart(CUpti_PCSamplingStartParams* /*parameters*/) {
    tracing().sampled.clear();
    return CUPTI_SUCCESS;
}

CUptiResult cuptiPCSamplingStop(CUpti_PCSamplingStopParams* /*parameters*/) {
    for (const char* kernel : tracing().sampled) {
        if (period == 5 || std::string_view(kernel) != "short") {
            unread.insert(unread.end(), {{kernel, 5}, {"callee", 2}});
        }
    }
    return CUPTI_SUCCESS;
}

/// Gives one place at a time, so that a reader must come back for the rest.
CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams* parameters) {
    auto& data = *static_cast<CUpti_PCSamplingData*>(parameters->pcSamplingData);
    data.totalNumPcs = unread.empty() ? 0 : 1;
    if (!unread.empty()) {
        CUpti_PCSamplingPCData& place = data.pPcData[0];
        place.functionName = const_cast<char*>(unread.back().function);
        place.pcOffset = 32;
        place.stallReasonCount = kReasons.size();
        for (std::uint32_t index = 0; index < kReasons.size(); ++index) {
            place.stallReason[index] = {kFirstIndex + index, unread.back().samples};
        }
        unread.pop_back();
    }
    data.remainingNumPcs = unread.size();
    return CUPTI_SUCCESS;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
