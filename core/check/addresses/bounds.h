#pragma once

#include "core/check/run/observers.h"

namespace kdbg::check {

/// Finds `out_of_bounds` and `outside_view`, and notes the accesses whose place cannot be judged.
class BoundsCheck : public interpreter::Observer {
public:
    explicit BoundsCheck(const Subject& subject) : m_subject(subject) {}

    void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override;

    std::vector<Finding> findings() const;
    /// Why some access was not checked; empty if all were.
    std::string gap(const interpreter::Kernel& kernel) const;

private:
    struct Stray {
        Spot spot;
        const TensorView* view = nullptr;
        std::uint64_t address = 0;
        bool isDescriptor = false;
    };
    struct Doubt {
        Spot spot;
        /// None if it is its tensor that is unknown.
        interpreter::Mark mark = interpreter::Mark::None;
    };
    /// A tensor that strays land in, by name.
    using Victims = std::map<std::string, std::uint64_t>;

    void addStrays(const Stray& stray, FindingKind kind, const std::vector<ByteRange>& ranges);
    Finding outOfBounds(const Stray& stray, std::uint64_t bytes) const;
    Finding outsideView(const Stray& stray, std::uint64_t bytes) const;
    std::string victimText(Finding& finding, const Stray& stray) const;
    std::string boundsRemedy(const Stray& stray) const;

    const Subject& m_subject;
    Sightings<std::pair<ir::OpId, FindingKind>, Stray> m_strays;
    Sightings<ir::OpId, Doubt> m_doubts;
    std::mutex m_mutex;
    std::map<ir::OpId, Victims> m_victims;
};

} // namespace kdbg::check
