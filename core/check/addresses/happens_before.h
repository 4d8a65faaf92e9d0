#pragma once

#include "core/check/addresses/access_log.h"

namespace kdbg::check {

/// Which accesses of different programs are ordered by a release and a later acquire of one atomic, or by a chain of
/// such pairs, in the order in which the programs took their turns.
class HappensBefore {
public:
    HappensBefore(const Subject& subject, const AccessLog& log);

    bool orders(const Event& earlier, const Event& later);
    /// Some chains were too long to search, and were taken to exist.
    bool hasGivenUp() const;

private:
    struct Handover {
        std::uint64_t time = 0;
        Dim3 program{};
        ByteRange range;
        bool acquires = false;
        bool releases = false;
    };

    bool search(std::size_t release, std::size_t acquire);

    /// By time.
    std::vector<Handover> m_all;
    /// Places in m_all.
    std::map<Dim3, std::vector<std::size_t>> m_releases;
    std::map<Dim3, std::vector<std::size_t>> m_acquires;
    std::map<std::pair<std::size_t, std::size_t>, bool> m_known;
    std::uint64_t m_steps = 0;
};

} // namespace kdbg::check
