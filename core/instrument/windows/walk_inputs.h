#pragma once

#include "core/instrument/windows/walk.h"
#include "core/interpreter/slice.h"

#include <ranges>

namespace kdbg::instrument {

/// Its Python variable, or else its SSA name: for a parameter, without the `%`.
std::string variableOf(const ir::Module& module, ir::ValueId value);

/// All that a user can give a walk a value for, by name.
class WalkInputs {
public:
    WalkInputs(const ir::Module& module, ir::OpId function, const WalkRequest& request);

    /// With the parameters that were given.
    const interpreter::Launch& launch() const { return m_launch; }

    /// Those that are results of ops.
    auto results() const { return std::views::keys(m_byResult); }
    /// Has the observer supply those results of ops that were given, or that nothing can compute.
    void addTo(interpreter::Demand& demand) const;
    /// For Observer::onValue().
    void supply(ir::ValueId value, interpreter::Tile& tile);
    /// Fills in the names, and the inputs that the slice depends on.
    void report(const interpreter::Slice& slice, Walk& walk) const;

private:
    struct Entry {
        WalkInput input;
        std::vector<ir::ValueId> values;
        /// The snapshot gives it, so far as the walk has found.
        bool isComputed = false;
    };

    Entry& add(WalkInput::Kind kind, const std::string& name, ir::ValueId value, std::optional<std::int64_t> known);
    void addParameter(const std::string& name, ir::ValueId value, interpreter::Number& number);
    void addParameters(ir::OpId function);
    void addResult(ir::OpId op, ir::ValueId result);

    const ir::Module& m_module;
    const WalkRequest& m_request;
    interpreter::Launch m_launch;
    std::vector<Entry> m_entries;
    std::map<std::string, std::size_t> m_byName;
    std::map<ir::ValueId, std::size_t> m_byResult;
};

} // namespace kdbg::instrument
