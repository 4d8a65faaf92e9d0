#pragma once

#include "core/explain/blame/blame.h"
#include "core/replay/cpu/on_cpu.h"

namespace kdbg::explain {

struct Judgement {
    Trial::Outcome outcome = Trial::Outcome::Unjudged;
    replay::CpuRun run;
    /// Why there was no run, or why it stopped.
    std::string error;
};

/// Compares results with what one launch's source computes on the CPU.
class Judge {
public:
    /// The job is a recorded launch. No programs means all. Throws Error if the job has no IR that can be interpreted.
    Judge(replay::Job job, std::vector<Dim3> programs, const BlameRequest& request, Progress progress);

    const replay::Job& job() const { return m_job; }
    const replay::Options& options() const { return m_options; }
    const Progress& progress() const { return m_progress; }
    /// The earliest stage that takes the launch's arguments. It stands for the source.
    ir::Stage sourceStage() const { return m_sourceStage; }
    /// As it was recorded; empty if it was not.
    Bytes textOf(ir::Stage stage) const;
    /// The same judge, for other programs.
    Judge forPrograms(std::vector<Dim3> programs) const;
    /// The same judge, for whom ofIr() is also wrong if the IR has a hazard.
    Judge countingHazards() const;

    /// The first hazard in the IR's schedule with this launch's arguments, which the interpreter cannot show.
    std::optional<WrongOp> hazardIn(const Bytes& code) const;
    /// The recorded outputs, against the source or against other IR.
    Judgement ofRecording() const { return ofRecording(m_sourceStage, textOf(m_sourceStage)); }
    Judgement ofRecording(ir::Stage stage, const Bytes& code) const;
    /// What other IR computes on the CPU.
    Judgement ofIr(ir::Stage stage, const Bytes& code) const;
    /// What a replay on a GPU left.
    Judgement ofGpuRun(const replay::VariantResult& variant) const;

private:
    replay::Job jobOf(ir::Stage stage, const Bytes& code) const;
    Judgement ofLastVariant(const replay::Job& job) const;

    replay::Job m_job;
    std::vector<Dim3> m_programs;
    replay::Options m_options;
    Progress m_progress;
    ir::Stage m_sourceStage;
    bool m_countsHazards = false;
};

} // namespace kdbg::explain
