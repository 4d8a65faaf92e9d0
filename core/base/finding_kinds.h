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
    ROW(UnpipelinedLoad, "unpipelined_load", Advice)                                                                   \
    ROW(OutOfBounds, "out_of_bounds", Error)                                                                           \
    ROW(OutsideView, "outside_view", Error)                                                                            \
    ROW(Overflow, "overflow", Error)                                                                                   \
    ROW(Race, "race", Error)                                                                                           \
    ROW(MissingBarrier, "missing_barrier", Error)                                                                      \
    ROW(UndefinedValue, "undefined_value", Error)                                                                      \
    ROW(Uninitialised, "uninitialised", Error)                                                                         \
    ROW(Unwritten, "unwritten", Error)                                                                                 \
    ROW(Precision, "precision", Warning)                                                                               \
    ROW(AutotuneSideEffect, "autotune_side_effect", Error)                                                             \
    ROW(GpuMismatch, "gpu_mismatch", Error)                                                                            \
    ROW(FailedAssertion, "failed_assertion", Error)                                                                    \
    ROW(FailedComparison, "failed_comparison", Error)                                                                  \
    ROW(Uncoalesced, "uncoalesced", Warning)                                                                           \
    ROW(NotVectorised, "not_vectorised", Warning)                                                                      \
    ROW(BankConflicts, "bank_conflicts", Warning)                                                                      \
    ROW(AtomicContention, "atomic_contention", Warning)                                                                \
    ROW(NoTensorCores, "no_tensor_cores", Warning)                                                                     \
    ROW(NotPipelined, "not_pipelined", Warning)                                                                        \
    ROW(LowOccupancy, "low_occupancy", Warning)                                                                        \
    ROW(SmallGrid, "small_grid", Warning)                                                                              \
    ROW(TailWave, "tail_wave", Warning)                                                                                \
    ROW(LaunchBound, "launch_bound", Warning)                                                                          \
    ROW(HostSync, "host_sync", Warning)                                                                                \
    ROW(HostWork, "host_work", Warning)                                                                                \
    ROW(Compilation, "compilation", Warning)                                                                           \
    ROW(PageableCopy, "pageable_copy", Warning)                                                                        \
    ROW(Allocation, "allocation", Warning)

namespace kdbg {

#define KDBG_ENUMERATOR(kind, name, severity) kind,
enum class FindingKind : std::uint16_t { KDBG_SESSION_DOUBTS(KDBG_ENUMERATOR) KDBG_PROGRAM_FINDINGS(KDBG_ENUMERATOR) };
#undef KDBG_ENUMERATOR

} // namespace kdbg
