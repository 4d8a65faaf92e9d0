#pragma once

#include "core/profile/profile.h"

#include <QStringList>

namespace kdbg::views {

/// What one of the Profile view's tables shows. It is made off the UI thread.
struct ProfileRows {
    struct Row {
        QStringList cells;
        /// To which a click leads.
        std::optional<LaunchId> launch;
    };

    QStringList titles;
    /// The first columns hold numbers.
    int numberColumns = 0;
    std::vector<Row> rows;
};

/// `keys` are profile::GroupKeys.
ProfileRows groupRowsOf(const profile::Profile& profile, unsigned keys);
/// In the order of Profile::models().
ProfileRows kernelRowsOf(const profile::Profile& profile);
ProfileRows idleRowsOf(const profile::Profile& profile);
ProfileRows trialRowsOf(const profile::Profile& profile);
ProfileRows rankRowsOf(const profile::Profile& profile);

/// The phases, where the time went, and the findings, as HTML. A link's target is the position of its finding.
QString summaryHtmlOf(const profile::Profile& profile);

} // namespace kdbg::views
