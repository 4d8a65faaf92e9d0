#pragma once

#include "core/check/values/non_finite.h"

namespace kdbg::check {

/// Finds the first op that makes a NaN on which a stored value depends.
///
/// Each new NaN gets a mark of its own, which the interpreter carries to all that follows from it, but not through a
/// `where` or a mask that discards it.
class NanCheck : public interpreter::Observer {
public:
    NanCheck(const Subject& subject, interpreter::Demand& demand);

    Observer& forWorker() override { return m_workers.forWorker(); }
    /// `kernel` is that of the run.
    std::optional<Finding> finding(const interpreter::Kernel& kernel);

private:
    struct Arrival {
        /// Of the store.
        Spot spot;
        /// Counts the NaNs that the program has made.
        std::uint32_t number = 0;
        std::uint64_t address = 0;
        double value = 0;
    };

    class Worker : public Observer {
    public:
        explicit Worker(const NanCheck& check, std::optional<Arrival> wanted = {})
            : m_check(&check), m_wanted(wanted) {}

        void onValue(const interpreter::Moment& moment, ir::ValueId value, interpreter::Tile& tile) override;
        void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override;
        void onProgramEnd(const interpreter::Moment& /*moment*/) override { m_made = 0; }

        /// In its first program that has any, the earliest NaN.
        std::optional<Arrival> arrival;
        std::optional<Birth> birth;

    private:
        void markNew(const interpreter::Moment& moment, const Maker& maker, interpreter::Tile& tile);

        const NanCheck* m_check;
        std::optional<Arrival> m_wanted;
        std::uint32_t m_made = 0;
    };

    const Subject& m_subject;
    Makers m_arithmetic;
    /// Tests for NaNs, which put them to no use, and casts to integers, which have marks of their own.
    Makers m_tests;
    Makers m_casts;
    Workers<Worker> m_workers;
};

} // namespace kdbg::check
