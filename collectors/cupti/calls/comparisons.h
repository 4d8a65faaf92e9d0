#pragma once

#include "collectors/cupti/calls/keeper.h"
#include "collectors/cupti/calls/storages.h"

namespace kdbg::cupti {

/// Stores the program's failed comparisons with the launches that led to them. Its callers hold Python's lock.
class Comparisons {
public:
    Comparisons(Recorder& recorder, Storages& storages, Keeper& keeper)
        : m_recorder(recorder), m_storages(storages), m_keeper(keeper) {}

    /// Whether the budget has room for two tensors of so many bytes together, and for launches besides.
    bool hasRoomFor(std::uint64_t bytes) const;
    /// `correlation` is that of the last Triton launch.
    void add(std::string_view fields, const std::shared_ptr<const std::string>& test, std::uint32_t correlation);
    /// Stores those that have been added. `mayCopy` is false while a graph is being captured.
    void store(bool mayCopy);
    void forget() { m_records.clear(); }

private:
    /// Copies what is left of a launch that was not copied in time. Returns how many bytes that takes.
    std::uint64_t rescue(const RememberedLaunch& launch, std::uint64_t room);

    Recorder& m_recorder;
    Storages& m_storages;
    Keeper& m_keeper;
    std::vector<std::string> m_records;
    std::shared_ptr<const std::string> m_test;
};

} // namespace kdbg::cupti
