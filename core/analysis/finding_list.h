#pragma once

#include "core/session/session.h"

#include <string>
#include <vector>

namespace kdbg::analysis {

/// Makes findings ready to show: fills in what follows from each place, such as an op's source line, joins like
/// findings into the first of them, and puts the gravest first, then those with the most to gain. Findings are alike
/// if they have the same kind, message, source line and kernel name.
std::vector<Finding> arrangeFindings(const session::Session& session, std::vector<Finding> findings);

/// Empty if the session does not hold it.
std::string wholeLineAt(const session::Session& session, const SourcePlace& place);
/// The same without its indentation, and shortened.
std::string sourceTextAt(const session::Session& session, const SourcePlace& place);

/// Words for the places of findings.
class FindingPlaces {
public:
    explicit FindingPlaces(const session::Session& session);

    /// What leads a finding: "matmul.py:36", or else its line of IR, or else its kernel's name. Empty for what concerns
    /// the whole session.
    std::string lead(const Finding& finding) const;
    /// The rest of the place, such as "kernel matmul (3 stages), matmul.ttgir:120, launch 4, program (1, 0, 0)".
    std::string details(const Finding& finding) const;
    /// What tells its kernel from others of that name; empty where there is none.
    std::string_view variant(const Finding& finding) const;
    std::optional<std::size_t> launchNumber(const Finding& finding) const;

private:
    std::string lineOfIr(const Finding& finding) const;

    const session::Session& m_session;
    std::vector<std::string> m_variants;
    timeline::LaunchOrder m_order;
};

} // namespace kdbg::analysis
