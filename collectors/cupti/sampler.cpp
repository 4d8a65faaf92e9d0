#include "collectors/cupti/sampler.h"

#include <algorithm>
#include <bit>
#include <stdexcept>

namespace kdbg::cupti {
namespace {

// Each busy multiprocessor takes a sample every 2 to the power of the period cycles. CUPTI allows none below 5.
constexpr std::uint32_t kShortestPeriod = 5;
constexpr std::uint32_t kLongestPeriod = 10;
constexpr std::size_t kHardwareBufferSize = 128 << 20;
constexpr std::size_t kPlacesPerRead = 2048;
// CUPTI 12.4, from which the record of a place has its present size.
constexpr std::uint32_t kOldestVersion = 22;

constexpr std::string_view kReasonPrefix = "smsp__pcsamp_warps_issue_stalled_";
// Each reason has a twin that counts some of the same samples again.
constexpr std::string_view kTwinSuffix = "_not_issued";

/// A grid of a few blocks is sampled more often, so that a short launch is seen at all. The GPU as a whole then gives
/// no more samples a second than when 128 multiprocessors are busy.
std::uint32_t periodFor(const LaunchCall& call) {
    const std::uint64_t blocks = std::uint64_t{call.grid[0]} * call.grid[1] * call.grid[2];
    return std::clamp(static_cast<std::uint32_t>(std::bit_width(blocks - 1)) + 3, kShortestPeriod, kLongestPeriod);
}

/// Room for CUPTI to put samples in.
struct SampleBuffer {
    explicit SampleBuffer(std::size_t reasonCount) : places(kPlacesPerRead), reasons(kPlacesPerRead * reasonCount) {
        for (std::size_t index = 0; index < places.size(); ++index) {
            places[index].size = sizeof(CUpti_PCSamplingPCData);
            places[index].stallReason = &reasons[index * reasonCount];
        }
        data.size = sizeof data;
        data.collectNumPcs = places.size();
        data.pPcData = places.data();
    }

    std::vector<CUpti_PCSamplingPCData> places;
    std::vector<CUpti_PCSamplingStallReason> reasons;
    CUpti_PCSamplingData data{};
};

} // namespace

/// The sampling hardware of one context. Throws std::runtime_error.
class Sampler::Unit {
public:
    Unit(const Cupti& cupti, CUcontext context, std::uint32_t period)
        : m_cupti(cupti), m_context(context), m_period(period) {
        std::uint32_t version = 0;
        cupti.cuptiGetVersion(&version);
        if (version < kOldestVersion || !cupti.cuptiPCSamplingEnable) {
            throw std::runtime_error("it needs CUPTI 12.4 or later");
        }
        call(cupti.cuptiPCSamplingEnable);
        try {
            learnReasons();
            configure();
        } catch (const std::runtime_error&) {
            disable();
            throw;
        }
    }

    void start(std::uint32_t period) {
        if (period != m_period) {
            CUpti_PCSamplingConfigurationInfo setting{.attributeType =
                                                          CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD};
            setting.attributeData.samplingPeriodData = {period};
            call(m_cupti.cuptiPCSamplingSetConfigurationAttribute,
                 {.numAttributes = 1, .pPCSamplingConfigurationInfo = &setting});
            m_period = period;
        }
        call(m_cupti.cuptiPCSamplingStart);
    }

    void disable() const {
        CUpti_PCSamplingDisableParams parameters{.size = sizeof parameters, .ctx = m_context};
        m_cupti.cuptiPCSamplingDisable(&parameters);
    }

    spool::FieldWriter stopAndRead(const Function& function) {
        call(m_cupti.cuptiPCSamplingStop);
        std::string counts;
        std::uint64_t dropped = 0;
        CUpti_PCSamplingData& data = m_received->data;
        do {
            data.totalNumPcs = data.droppedSamples = 0;
            call(m_cupti.cuptiPCSamplingGetData, {.pcSamplingData = &data});
            dropped += data.droppedSamples;
            for (std::size_t index = 0; index < data.totalNumPcs; ++index) {
                addCounts(m_received->places.at(index), function, counts);
            }
        } while (data.totalNumPcs > 0);

        spool::FieldWriter fields;
        fields.add("function", function.id).add("dropped", dropped).add("counts", counts);
        for (const std::string& name : m_names) {
            fields.add("reason", name);
        }
        return fields;
    }

private:
    template <typename Parameters>
    void call(CUptiResult (*function)(Parameters*), Parameters parameters = {}) const {
        parameters.size = sizeof parameters;
        parameters.ctx = m_context;
        const CUptiResult result = function(&parameters);
        if (result == CUPTI_ERROR_INSUFFICIENT_PRIVILEGES) {
            throw std::runtime_error("reading the GPU's counters needs root, CAP_SYS_ADMIN, or the driver option "
                                     "NVreg_RestrictProfilingToAdminUsers=0");
        }
        m_cupti.check(result);
    }

    void learnReasons() {
        std::size_t count = 0;
        call(m_cupti.cuptiPCSamplingGetNumStallReasons, {.numStallReasons = &count});
        m_indices.resize(count);
        std::vector<std::array<char, CUPTI_STALL_REASON_STRING_SIZE>> texts(count);
        std::vector<char*> names(count);
        for (std::size_t at = 0; at < count; ++at) {
            names[at] = texts[at].data();
        }
        call(m_cupti.cuptiPCSamplingGetStallReasons,
             {.numStallReasons = count, .stallReasonIndex = m_indices.data(), .stallReasons = names.data()});
        for (std::size_t at = 0; at < count; ++at) {
            if (const std::string_view name = names[at];
                name.starts_with(kReasonPrefix) && !name.ends_with(kTwinSuffix)) {
                m_nameOfIndex[m_indices[at]] = static_cast<std::uint32_t>(m_names.size());
                m_names.emplace_back(name.substr(kReasonPrefix.size()));
            }
        }
        if (m_names.empty()) {
            throw std::runtime_error("this GPU or its driver offers no stall reasons");
        }
    }

    void configure() {
        m_collected = std::make_unique<SampleBuffer>(m_indices.size());
        m_received = std::make_unique<SampleBuffer>(m_indices.size());
        std::vector<CUpti_PCSamplingConfigurationInfo> settings;
        const auto set = [&](CUpti_PCSamplingConfigurationAttributeType type) -> auto& {
            return settings.emplace_back(CUpti_PCSamplingConfigurationInfo{.attributeType = type}).attributeData;
        };
        set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_STALL_REASON).stallReasonData = {m_indices.size(),
                                                                                       m_indices.data()};
        set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_PERIOD).samplingPeriodData = {m_period};
        set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE).hardwareBufferSizeData = {
            kHardwareBufferSize};
        set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER).samplingDataBufferData = {
            &m_collected->data};
        set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_ENABLE_START_STOP_CONTROL).enableStartStopControlData = {1};
        set(CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_COLLECTION_MODE).collectionModeData = {
            CUPTI_PC_SAMPLING_COLLECTION_MODE_CONTINUOUS};
        call(m_cupti.cuptiPCSamplingSetConfigurationAttribute,
             {.numAttributes = settings.size(), .pPCSamplingConfigurationInfo = settings.data()});
    }

    void addCounts(const CUpti_PCSamplingPCData& place, const Function& function, std::string& counts) const {
        // An offset in a function that the kernel called would point at the wrong instruction of the kernel's own.
        const bool isOwn = place.functionName && function.symbol == place.functionName;
        for (std::size_t index = 0; index < place.stallReasonCount; ++index) {
            const CUpti_PCSamplingStallReason& reason = place.stallReason[index];
            if (const auto name = m_nameOfIndex.find(reason.pcSamplingStallReasonIndex); name != m_nameOfIndex.end()) {
                counts += spool::bytesOf(
                    spool::SampleCount{isOwn ? place.pcOffset : spool::kElsewhere, name->second, reason.samples});
            }
        }
    }

    const Cupti& m_cupti;
    CUcontext m_context;
    std::uint32_t m_period;
    std::vector<std::uint32_t> m_indices;
    std::vector<std::string> m_names;
    std::map<std::uint32_t, std::uint32_t> m_nameOfIndex;
    /// CUPTI gathers samples in the first, and moves them to the second when asked.
    std::unique_ptr<SampleBuffer> m_collected;
    std::unique_ptr<SampleBuffer> m_received;
};

Sampler::Sampler(Recorder& recorder) : m_recorder(recorder) {}

Sampler::~Sampler() = default;

bool Sampler::begin(const LaunchCall& call) {
    std::unique_lock turn(m_turn);
    try {
        std::unique_lock lock(m_mutex);
        const auto [known, isNew] = m_units.try_emplace(call.context);
        m_active = known->second;
        lock.unlock();
        if (!m_active && !isNew) {
            return false;
        }
        m_recorder.cuda.check(m_recorder.cuda.cuCtxSynchronize());
        if (isNew) {
            m_active = std::make_shared<Unit>(m_recorder.cupti, call.context, periodFor(call));
            lock.lock();
            m_units[call.context] = m_active;
            lock.unlock();
        }
        m_active->start(periodFor(call));
    } catch (const std::runtime_error& error) {
        m_recorder.warn(spool::kOptionUnmet, std::string("PC sampling could not start: ") + error.what() + '.');
        return false;
    }
    turn.release();
    return true;
}

void Sampler::end(const LaunchCall& call, const Function& function) {
    const std::unique_lock turn(m_turn, std::adopt_lock);
    try {
        m_recorder.waitFor(call.stream);
        m_recorder.spool.append(spool::RecordType::Samples, m_active->stopAndRead(function));
        m_recorder.flag(call.correlation, spool::Sampled | spool::Synchronised);
    } catch (const std::runtime_error& error) {
        m_recorder.warn(spool::kOptionUnmet, std::string("PC samples could not be read: ") + error.what() + '.');
    }
}

void Sampler::contextEnding(CUcontext context) {
    std::unique_lock lock(m_mutex);
    const auto unit = m_units.extract(context);
    lock.unlock();
    if (unit && unit.mapped()) {
        unit.mapped()->disable();
    }
}

void Sampler::giveWay(CUcontext context) {
    const std::scoped_lock turn(m_turn);
    contextEnding(context);
    const std::scoped_lock lock(m_mutex);
    m_units[context] = nullptr;
    if (!listIn(spool::kSampleVariable, '\n').empty()) {
        m_recorder.warn(spool::kOptionUnmet,
                        "--sample stopped when the program's own profiler began to take PC samples.");
    }
}

void Sampler::disableAll() {
    std::unique_lock lock(m_mutex);
    const auto units = m_units;
    lock.unlock();
    for (const auto& [context, unit] : units) {
        contextEnding(context);
    }
}

} // namespace kdbg::cupti
