#pragma once

#include "core/check/run/observers.h"

// Whether something odd matters is decided by running one program again with it changed, and comparing the stores.
namespace kdbg::check {

struct StoredCell {
    std::uint64_t address = 0;
    double value = 0;
    /// How far the GPU's value may lie from it.
    double error = 0;
    bool isKnown = true;
    bool isAtomic = false;
    Spot spot;

    /// Whether the two are sure to be different values, by more than `slack`.
    bool differsFrom(const StoredCell& other, double slack = 0) const;
};

/// By address, and then in the order in which they were stored.
using StoredCells = std::vector<StoredCell>;

/// Leaves out the stores that a later one replaced.
StoredCells lastStoresOf(StoredCells cells);

/// Runs single programs for what they store.
///
/// Where a tensor's values were not recorded, and no address depends on them, arbitrary ones stand in. That is enough
/// to see whether one thing depends on another, but such values mean nothing and must not be shown.
class Experiment {
public:
    /// `demand` has what the tweaks need.
    explicit Experiment(const Subject& subject, interpreter::Demand demand = {});

    /// Then each run is one of the whole grid.
    bool runsAllPrograms() const { return m_kernel.communicates(); }
    /// Absent if the program could not be run to its end.
    std::optional<StoredCells> storesOf(const Dim3& program, interpreter::Observer* tweak = nullptr) const;

private:
    const Subject& m_subject;
    /// The loads for which values may stand in.
    Makers m_loads;
    interpreter::Kernel m_kernel;
};

struct Change {
    StoredCell before;
    /// Absent if only one of the runs stores the cell.
    std::optional<double> after;
};

/// The first cell in which two runs differ, by more than that share of the size of its values and of its neighbours'.
std::optional<Change> firstChange(const std::optional<StoredCells>& before, const std::optional<StoredCells>& after,
                                  double share = 0);

/// Gives some of the cells that one load reads other values.
class LoadTweak : public interpreter::Observer {
public:
    /// From a cell's address and the value that was loaded.
    using Replacement = std::function<double(std::uint64_t address, double loaded, tensor::ElementType element)>;
    enum class OwnStores : std::uint8_t { Kept, Replaced };

    LoadTweak(const Subject& subject, ir::OpId load, const ByteSet& cells, Replacement replacement,
              OwnStores ownStores = OwnStores::Kept);

    /// What an Experiment needs for it.
    static interpreter::Demand demandFor(const Subject& subject, ir::OpId load);
    /// A value that is not the loaded one, and that every type can hold.
    static double another(std::uint64_t address, double loaded, tensor::ElementType element);

    void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override;
    void onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) override;

private:
    const Subject& m_subject;
    ir::OpId m_load;
    const ByteSet& m_cells;
    Replacement m_replacement;
    OwnStores m_ownStores;
    ByteSet m_stored;
    /// Of the load that is running.
    std::vector<std::pair<std::size_t, std::uint64_t>> m_chosen;
};

/// The first store of the load's program that changes if the load reads these cells otherwise.
std::optional<Change> effectOfLoad(const Subject& subject, const Spot& load, const ByteSet& cells,
                                   const LoadTweak::Replacement& replacement = LoadTweak::another,
                                   LoadTweak::OwnStores ownStores = LoadTweak::OwnStores::Kept);

} // namespace kdbg::check
