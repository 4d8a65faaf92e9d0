#pragma once

#include "core/check/run/experiment.h"
#include "core/check/values/padding.h"

namespace kdbg::check {

/// Finds masked loads with no `other` whose masked lanes reach a stored value.
class UndefinedCheck : public interpreter::Observer {
public:
    UndefinedCheck(const Subject& subject, interpreter::Demand& demand);

    void onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) override;
    void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override;
    std::vector<Finding> findings() const;

private:
    struct Arrival {
        /// Of the store.
        Spot spot;
        std::uint64_t address = 0;
    };
    struct Mixing {
        Spot spot;
    };

    Finding findingFor(ir::OpId load, const Arrival& arrival, bool isHarmful) const;
    std::optional<Finding> confirmHarm(const Experiment& experiment, ir::OpId load, const Arrival& arrival) const;

    const Subject& m_subject;
    Makers m_loads;
    Makers m_mixers;
    /// By the load, and whether the zero does harm.
    Sightings<std::pair<ir::OpId, bool>, Arrival> m_arrivals;
    /// By the load: where its lanes first did harm.
    Sightings<ir::OpId, Mixing> m_mixings;
};

} // namespace kdbg::check
