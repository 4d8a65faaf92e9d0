#pragma once

#include "core/instrument/targets.h"
#include "core/interpreter/run.h"

namespace kdbg::replay {

/// Keeps the values that watches name in some programs, as a watch on a GPU would.
class Watcher : public interpreter::Observer {
public:
    Watcher(const ir::Module& module, const interpreter::Launch& launch, std::vector<Dim3> programs);

    /// Targets that are not in registers are left out.
    void add(const instrument::Choice& choice);
    const interpreter::Demand& demand() const { return m_demand; }

    void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override;
    void onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) override;

    /// By watch, program and iteration. What was asked for and is not there is added to the warnings.
    std::vector<tensor::Tensor> finish(const interpreter::Kernel& kernel, std::vector<std::string>& warnings) &&;

private:
    struct Site {
        std::size_t watch = 0;
        ir::ValueId value = ir::ValueId::None;
        /// The load or the store, for a watch of a block pointer or a descriptor.
        ir::OpId access = ir::OpId::None;
        tensor::ElementType element = tensor::ElementType::F32;
        interpreter::Extent extent;
    };
    struct Reading {
        tensor::Tensor tensor;
        interpreter::Mark mark = interpreter::Mark::None;
        interpreter::Mark doubt = interpreter::Mark::None;
    };

    void keep(const Site& site, const interpreter::Moment& moment, const interpreter::Tile& tile);

    const ir::Module& m_module;
    const interpreter::Launch& m_launch;
    std::vector<Dim3> m_programs;
    std::vector<std::string> m_names;
    std::multimap<ir::ValueId, Site> m_sites;
    interpreter::Demand m_demand{.effects = true};

    std::mutex m_mutex;
    /// The last that each program has gone through at each op.
    std::map<std::pair<Dim3, ir::OpId>, interpreter::Window> m_windows;
    std::map<std::pair<std::size_t, Dim3>, std::vector<Reading>> m_readings;
    std::uint64_t m_bytes = 0;
};

} // namespace kdbg::replay
