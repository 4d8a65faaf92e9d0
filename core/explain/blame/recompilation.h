#pragma once

#include "core/explain/blame/judge.h"

namespace kdbg::explain {

constexpr std::string_view kSameSettings = "the same settings";
constexpr std::string_view kRecordedBinary = "the recorded binary";
constexpr std::string_view kWithoutPtxasOptimisation = "DISABLE_PTXAS_OPT=1";

/// A launch's kernel compiled again: with the same settings, and with each other setting that may avoid a bug.
class Recompilation {
public:
    struct Plan {
        ir::Stage from = ir::Stage::Ttir;
        /// The fault lies after TTGIR. Only a GPU can then show whether a setting avoids it.
        bool isInBackend = false;
        bool usesGpu = false;
        bool logsPasses = false;
        /// Runs beside the others on a GPU. Its code may be empty.
        replay::Variant recordedBinary;
    };

    /// Throws Error only if a GPU was asked for and cannot be used.
    Recompilation(const Judge& judge, const Plan& plan);

    /// Each is named after its setting. The same settings come first, and then those that cost the least speed.
    const std::vector<replay::Variant>& variants() const { return m_variants; }
    /// Unless the same settings go wrong again, no other setting can be said to avoid anything, and none is listed.
    const std::vector<Trial>& trials() const { return m_trials; }
    std::optional<Trial::Outcome> outcomeOf(std::string_view setting) const;
    /// Empty if no trial came out right.
    std::string avoidingSetting() const;

    /// What the same settings compile to now. Empty if that failed.
    Bytes textOf(ir::Stage stage) const;
    const std::string& failure() const { return m_failure; }
    /// The version that compiled, if it is not the one that made the recording.
    const std::string& otherTriton() const { return m_otherTriton; }
    bool doesBinaryVary() const { return m_doesBinaryVary; }

private:
    void take(const replay::Result& result, const Judge& judge, const Plan& plan);

    std::vector<replay::Variant> m_variants;
    std::vector<Trial> m_trials;
    std::map<ir::Stage, Bytes> m_stages;
    std::string m_failure;
    std::string m_otherTriton;
    bool m_doesBinaryVary = false;
};

} // namespace kdbg::explain
