#include "collectors/level_zero/devices.h"

namespace kdbg::level_zero {
namespace {

// Pairing is a system call. Clocks that differ by 100 parts in a million drift a microsecond in this time.
constexpr std::uint64_t kPairLifetime = 10'000'000;

std::string identityOf(const ze_device_properties_t& properties) {
    const std::string text = collector::hexOf(spool::bytesOf(properties.uuid.id));
    // Some drivers give a tile the UUID of its card.
    const bool isTile = (properties.flags & ZE_DEVICE_PROPERTY_FLAG_SUBDEVICE) != 0;
    return isTile ? text + '.' + std::to_string(properties.subdeviceId) : text;
}

} // namespace

ze_device_properties_t propertiesOf(const Api& api, ze_device_handle_t device) {
    // This form gives the timer in ticks a second. The first gives whole nanoseconds a tick, which is 0.4% off.
    ze_device_properties_t properties{.stype = ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2, .type = ZE_DEVICE_TYPE_CPU};
    check(api.zeDeviceGetProperties(device, &properties), "zeDeviceGetProperties");
    properties.name[sizeof properties.name - 1] = '\0';
    return properties;
}

std::vector<ze_device_handle_t> devicesOf(const Api& api, ze_driver_handle_t driver) {
    std::uint32_t count = 0;
    api.zeDeviceGet(driver, &count, nullptr);
    std::vector<ze_device_handle_t> devices(count);
    devices.resize(count > 0 && api.zeDeviceGet(driver, &count, devices.data()) == ZE_RESULT_SUCCESS ? count : 0);
    return devices;
}

std::string versionOf(const Api& api, ze_driver_handle_t driver) {
    ze_driver_properties_t properties{.stype = ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES};
    check(api.zeDriverGetProperties(driver, &properties), "zeDriverGetProperties");
    const std::uint32_t version = properties.driverVersion;
    return std::to_string(version >> 24) + '.' + std::to_string(version >> 16 & 0xff) + '.' +
           std::to_string(version & 0xffff);
}

Device::Device(Recorder& recorder, ze_device_handle_t handle, std::uint32_t ordinal, const std::string& driverVersion)
    : m_recorder(recorder), m_handle(handle), m_ordinal(ordinal) {
    const Api& api = recorder.api;
    const ze_device_properties_t properties = propertiesOf(api, handle);
    if (properties.type == ZE_DEVICE_TYPE_GPU && properties.timerResolution > 0 &&
        properties.kernelTimestampValidBits > 0) {
        m_clock.emplace(properties.timerResolution, properties.kernelTimestampValidBits);
    }
    std::uint32_t count = 0;
    api.zeDeviceGetCommandQueueGroupProperties(handle, &count, nullptr);
    m_groups.assign(count, {.stype = ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES});
    api.zeDeviceGetCommandQueueGroupProperties(handle, &count, m_groups.data());

    spool::FieldWriter fields;
    fields.add("ordinal", ordinal)
        .add("name", properties.name)
        .add("uuid", identityOf(properties))
        .add("api", "Level Zero")
        .add("xe_cores", std::uint64_t{properties.numSlices} * properties.numSubslicesPerSlice)
        .add("timer_hz", properties.timerResolution);
    ze_device_compute_properties_t compute{.stype = ZE_STRUCTURE_TYPE_DEVICE_COMPUTE_PROPERTIES};
    if (api.zeDeviceGetComputeProperties(handle, &compute) == ZE_RESULT_SUCCESS) {
        fields.add("shared_memory_limit", compute.maxSharedLocalMemory);
    }
    if (!driverVersion.empty()) {
        fields.add("driver_version", driverVersion);
    }
    recorder.spool.append(spool::RecordType::Device, fields);
}

bool Device::computesIn(std::uint32_t queueGroup) const {
    return queueGroup < m_groups.size() && (m_groups[queueGroup].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE);
}

void Device::pairClocks() {
    const std::uint64_t before = now();
    ClockPair pair;
    const ze_result_t result = m_recorder.api.zeDeviceGetGlobalTimestamps(m_handle, &pair.host, &pair.device);
    m_pairedAt = now();
    if (result != ZE_RESULT_SUCCESS) {
        return;
    }
    // Not every driver reads the same clock of the host as we do.
    if (pair.host < before || pair.host > m_pairedAt) {
        pair.host = before + (m_pairedAt - before) / 2;
    }
    m_pair = pair;
}

std::optional<Device::Span> Device::spanOf(const ze_kernel_timestamp_data_t& stamps, std::uint64_t earliest) {
    const std::uint64_t latest = now();
    if (latest - m_pairedAt > kPairLifetime) {
        pairClocks();
    }
    const std::uint64_t duration = m_clock->between(stamps.kernelStart, stamps.kernelEnd);
    const auto [fit, start] = m_pair ? m_clock->place(stamps.kernelStart, stamps.kernelEnd, *m_pair, earliest, latest)
                                     : KernelClock::Placement();
    if (fit == KernelClock::Fit::Placed) {
        return Span{start, start + duration};
    }
    if (fit == KernelClock::Fit::Ambiguous) {
        m_recorder.warn(spool::kNoTimes,
                        "Some work has no times: it waited or ran for longer than the device's timer takes to wrap.");
    } else if (earliest + duration <= latest) {
        m_recorder.warn(spool::kNoTimes,
                        "The device's clock could not be matched with the host's. Durations are the device's own, but "
                        "some work is shown at the earliest time at which it could have begun.");
        return Span{earliest, earliest + duration};
    } else {
        m_recorder.warn(spool::kNoTimes, "Some work has no times, since the driver gave impossible ones.");
    }
    return std::nullopt;
}

} // namespace kdbg::level_zero
