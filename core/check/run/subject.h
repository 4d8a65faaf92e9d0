#pragma once

#include "core/analysis/calls/kernel_code.h"
#include "core/analysis/values/tensor_series.h"
#include "core/base/finding_kinds.h"
#include "core/check/run/tensor_view.h"
#include "core/interpreter/run.h"

#include <chrono>

namespace kdbg::check {

/// One execution of an op.
struct Spot {
    ir::OpId op = ir::OpId::None;
    Dim3 program{};
    std::optional<std::int64_t> iteration;

    /// By program, with x changing fastest.
    bool isBefore(const Spot& other) const;
};

inline Spot spotOf(const interpreter::Moment& moment, ir::OpId op) {
    return {op, moment.program, moment.iteration};
}

using analysis::programText;

/// With x changing fastest.
Dim3 programNumbered(const Dim3& grid, std::uint64_t number);

/// One launch that is being checked, with one stage of its kernel's IR.
class Subject {
public:
    /// All of these must outlive it.
    Subject(const session::Session& owner, const analysis::RecordedCall& recorded, const analysis::KernelCode& stage,
            double seconds, const Progress& progress);
    /// The same launch, with another stage.
    Subject(const Subject& other, const analysis::KernelCode& stage);

    const session::Session& session;
    const analysis::RecordedCall& call;
    const analysis::KernelCode& code;
    const ir::Module& module;
    const triton::Calls calls;
    /// A program loads what it has stored, so even a run of one program has to make its stores.
    bool rereadsStores = true;

    const interpreter::Launch& launch() const { return m_launch; }
    const std::vector<TensorView>& views() const { return m_views; }
    /// The tensor that the access's pointer came from, or else the one that it starts in. Null if there is none.
    const TensorView* viewOf(const interpreter::Access& access) const;
    const TensorView* viewAt(std::uint64_t address) const;
    /// The view's recorded values; null where they were not kept.
    const tensor::Tensor* beforeOf(const TensorView& view) const { return call.before[placeOfArgument(view)]; }
    const tensor::Tensor* afterOf(const TensorView& view) const { return call.after[placeOfArgument(view)]; }
    /// As TensorView::cellText(), in whichever argument holds the address.
    std::string cellText(std::uint64_t address) const;
    /// The op must be one of KernelCode::accesses.
    const triton::GlobalAccess& accessOf(ir::OpId op) const;
    /// Whether the IR can write to the tensor, through any argument.
    bool mayChange(const TensorView& view) const;

    /// The addresses of every access.
    interpreter::Demand addressDemand() const;
    /// Adds the atomics with which programs wait for each other, and the stores to what the demanded loads read.
    interpreter::Demand closedOverMemory(interpreter::Demand demand) const;
    interpreter::Kernel kernelFor(const interpreter::Demand& demand) const { return {module, code.function, demand}; }
    interpreter::Slice sliceFor(const interpreter::Demand& demand) const {
        return {module, calls, code.function, demand};
    }
    /// From the memory as it was before the launch. No programs means the whole grid.
    interpreter::Outcome run(const interpreter::Kernel& kernel, interpreter::Observer& observer,
                             std::vector<Dim3> programs = {}) const;
    interpreter::Outcome run(const interpreter::Kernel& kernel, interpreter::Observer& observer,
                             interpreter::Memory& memory, std::vector<Dim3> programs = {}) const;

    /// A phrase that can follow "depends on".
    std::string describe(const interpreter::Kernel& kernel, interpreter::Mark mark) const;
    /// Empty if all programs ran to their end, and every experiment so far was made.
    std::string whyStopped(const interpreter::Outcome& outcome) const;
    std::uint64_t programCount() const;
    /// Whether there is time for one more experiment. Once there has not been, whyStopped() says so.
    bool mayExperiment() const;

    std::optional<SourcePlace> sourceOf(ir::OpId op) const;
    /// The Python of the op's statement, without comments.
    std::string textOf(ir::OpId op) const;

    Finding findingAt(FindingKind kind, ir::OpId op, std::string message, std::string remedy = {}) const;
    Finding findingAt(FindingKind kind, const Spot& spot, std::string message, std::string remedy = {}) const;
    /// Records which tensor, and which of its elements, the finding is about.
    void pointAt(Finding& finding, const TensorView& view, std::uint64_t address) const;
    /// Adds the op's line to the finding's related ones, unless it has that line already.
    void relate(Finding& finding, ir::OpId op) const;
    /// Also records the access, so that it can be drawn.
    void relate(Finding& finding, const Spot& access) const;
    /// "line 12", or "kernels.py:12" if that is another file than the finding's at `from`.
    std::string lineText(ir::OpId op, ir::OpId from) const;
    /// "load", "store" or "atomic".
    std::string_view accessText(ir::OpId op) const;

private:
    std::size_t placeOfArgument(const TensorView& view) const {
        return static_cast<std::size_t>(&view.argument() - call.arguments.data());
    }
    bool sharesMemory(const triton::GlobalAccess& first, const triton::GlobalAccess& second) const;

    double m_seconds;
    const Progress& m_progress;
    std::chrono::steady_clock::time_point m_start = std::chrono::steady_clock::now();
    /// Shared with the subjects of its other stages.
    std::shared_ptr<bool> m_isHurried = std::make_shared<bool>();
    interpreter::Launch m_launch;
    std::vector<TensorView> m_views;
};

/// The first few of the set's ranges, as offsets in the tensor: "0:128,256:384".
std::string offsetsText(const TensorView& view, const ByteSet& cells);

} // namespace kdbg::check
