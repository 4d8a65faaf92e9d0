#pragma once

#include "collectors/spool/fields.h"
#include "core/base/bytes.h"
#include "core/session/session.h"

#include <functional>
#include <set>

namespace kdbg::importer {

/// The comparisons that failed in a capture's programs. Throws Error on a senseless record.
class SpoolComparisons {
public:
    /// `token` is that of the record's spool.
    void add(std::uint64_t token, const spool::Fields& fields, const Bytes& payload);
    void expectFailureOf(std::string test) { m_expectedFailures.insert(std::move(test)); }

    using LaunchFinder = std::function<std::optional<LaunchId>(std::uint64_t token, std::uint32_t correlation)>;
    /// Adds the two tensors and a finding for each.
    void finish(session::Session& session, const LaunchFinder& launchOf);

private:
    struct Failure {
        std::uint64_t token = 0;
        /// Of the last Triton launch before it.
        std::uint32_t correlation = 0;
        /// Has its source, and the evidence that the record gives.
        Finding finding;
        /// Both or neither.
        std::optional<tensor::Tensor> actual;
        std::optional<tensor::Tensor> expected;
    };

    std::vector<Failure> m_failures;
    std::set<std::string, std::less<>> m_expectedFailures;
};

} // namespace kdbg::importer
