#pragma once

#include "collectors/spool/fields.h"

namespace kdbg::spool {

/// A kind of finding, by its name in core/base/finding_kinds.h. collectors/python/kdbg/_spool.py has the hook's.
struct WarningKind {
    std::string_view name;
};

constexpr WarningKind kCollectorFailed{"collector_failed"};
constexpr WarningKind kDisturbed{"disturbed"};
constexpr WarningKind kLeftOut{"left_out"};
constexpr WarningKind kNanUnchecked{"nan_unchecked"};
constexpr WarningKind kNoTimes{"no_times"};
constexpr WarningKind kNotRecorded{"not_recorded"};
constexpr WarningKind kOptionUnmet{"option_unmet"};
constexpr WarningKind kPrintsUntied{"prints_untied"};
constexpr WarningKind kSnapshotMissed{"snapshot_missed"};

/// The payload of a Warning record.
inline FieldWriter warningFields(WarningKind kind, std::string_view sentence) {
    return FieldWriter().add("kind", kind.name).add("message", sentence);
}

} // namespace kdbg::spool
