#pragma once

#include "collectors/cupti/calls/description.h"

#include <unordered_map>

namespace kdbg::cupti {

/// Launches that only their data can tell apart. It stays at its address.
struct AlikeLaunches {
    /// The call of the first.
    std::atomic<std::uint32_t> first = 0;
    /// The call of those whose indices are not kept, once there is one.
    std::atomic<std::uint32_t> withoutIndices = 0;
    /// How many to let pass without a search for NaNs, after searches that found only old ones.
    std::atomic<std::uint32_t> searchesToSkip = 0;

    // Only the thread that stores data uses these.
    std::uint32_t vainSearches = 0;
    /// The key of the inputs of the first snapshot.
    std::uint64_t inputs = 0;
    std::unordered_map<std::uint64_t, std::uint32_t> callsByIndices;
};

/// The launches of one variant with the same shapes. It stays at its address.
struct LaunchesOfShape {
    std::atomic<std::uint32_t> calls = 0;
    std::atomic<std::uint32_t> snapshots = 0;
};

/// Numbers a process's calls and writes their records. Any thread may use it.
class CallTable {
public:
    explicit CallTable(Recorder& recorder) : m_recorder(recorder) {}

    struct Entry {
        /// Null once there are too many.
        AlikeLaunches* alike = nullptr;
        LaunchesOfShape* shape = nullptr;
    };
    Entry find(std::uint64_t key, std::uint64_t shapeKey);

    /// Writes a call of which this launch is the first. `flag` names a field to add, if it is not empty.
    std::uint32_t add(const Description& launch, std::string_view flag = {});
    /// A call of 0 only adds the flags.
    void use(std::uint32_t correlation, std::uint32_t call, std::uint32_t flags = 0);

private:
    struct Alike : AlikeLaunches {
        LaunchesOfShape* shape = nullptr;
    };

    Recorder& m_recorder;
    std::mutex m_mutex;
    std::unordered_map<std::uint64_t, Alike> m_alike;
    std::unordered_map<std::uint64_t, LaunchesOfShape> m_shapes;
    std::atomic<std::uint32_t> m_calls = 0;
};

} // namespace kdbg::cupti
