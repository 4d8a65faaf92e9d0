#pragma once

#include "core/base/finding.h"

// A row is a kind's enumerator, its stable name and its usual severity. docs/findings.md describes each kind.

/// Doubts about the recording or its inputs.
#define KDBG_SESSION_DOUBTS(ROW)                                                                                       \
    ROW(Session, "session", Warning)                                                                                   \
    ROW(SkippedFile, "skipped_file", Warning)                                                                          \
    ROW(DamagedInput, "damaged_input", Warning)                                                                        \
    ROW(AmbiguousInput, "ambiguous_input", Warning)                                                                    \
    ROW(LeftOut, "left_out", Warning)                                                                                  \
    ROW(NotRecorded, "not_recorded", Warning)                                                                          \
    ROW(NoTimes, "no_times", Warning)                                                                                  \
    ROW(CollectorFailed, "collector_failed", Warning)                                                                  \
    ROW(OptionUnmet, "option_unmet", Warning)                                                                          \
    ROW(Disturbed, "disturbed", Warning)                                                                               \
    ROW(SnapshotMissed, "snapshot_missed", Warning)                                                                    \
    ROW(NanUnchecked, "nan_unchecked", Warning)                                                                        \
    ROW(WatchIncomplete, "watch_incomplete", Warning)                                                                  \
    ROW(PrintsUntied, "prints_untied", Warning)                                                                        \
    ROW(DoubtfulPrints, "doubtful_prints", Warning)                                                                    \
    ROW(Reduction, "reduction", Warning)

/// All other kinds.
#define KDBG_PROGRAM_FINDINGS(ROW)                                                                                     \
    ROW(GpuFault, "gpu_fault", Error)                                                                                  \
    ROW(FailedCheck, "failed_check", Error)                                                                            \
    ROW(Hazard, "hazard", Error)                                                                                       \
    ROW(FirstNan, "first_nan", Error)                                                                                  \
    ROW(Nan, "nan", Error)                                                                                             \
    ROW(Infinity, "infinity", Warning)                                                                                 \
    ROW(NothingChecked, "nothing_checked", Warning)                                                                    \
    ROW(Spills, "spills", Warning)                                                                                     \
    ROW(LostRecords, "lost_records", Warning)                                                                          \
    ROW(LostPrints, "lost_prints", Warning)                                                                            \
    ROW(UnknownSchedule, "unknown_schedule", Warning)                                                                  \
    ROW(ScheduleAdvice, "advice", Advice)                                                                              \
    ROW(UnpipelinedLoad, "unpipelined_load", Advice)

namespace kdbg {

#define KDBG_ENUMERATOR(kind, name, severity) kind,
enum class FindingKind : std::uint16_t { KDBG_SESSION_DOUBTS(KDBG_ENUMERATOR) KDBG_PROGRAM_FINDINGS(KDBG_ENUMERATOR) };
#undef KDBG_ENUMERATOR

} // namespace kdbg
