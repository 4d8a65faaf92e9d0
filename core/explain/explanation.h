#pragma once

#include "core/base/finding.h"
#include "core/explain/value.h"
#include "core/tensor/tensor.h"

// How one cell of a tensor came to be. explain.h makes it.
namespace kdbg::explain {

/// A variable's cell, or a parameter, as a step used it.
struct Operand {
    std::string name;
    /// Empty for a scalar.
    tensor::Shape cell;
    Value value;
    /// For a pointer, the tensor that it was computed from. The value is then its offset, in elements.
    std::string pointsInto;
    /// Absent for a parameter.
    std::optional<SourcePlace> source;
    /// The statement that assigned it.
    std::string code;
    /// Its value in the good session, if that is another.
    std::optional<Value> good;
};

/// The element of a tensor that a load read, or a store wrote.
struct Element {
    /// The kernel's parameter.
    std::string tensor;
    /// Absent if the address is unknown, or is none of the tensor's elements.
    std::optional<tensor::Shape> index;
    /// In elements, from the tensor's first. Absent if the address is unknown.
    std::optional<std::int64_t> offset;
    /// The mask or the boundary check was false, so memory was not touched.
    bool isMasked = false;
    Value value;
    /// The snapshot that holds it, if there is one.
    std::optional<TensorId> snapshot;
    /// The integers that went into its address and its mask, nearest first.
    std::vector<Operand> chosenBy;
};

/// One of the terms of a Summary.
struct Term {
    /// Its place along the reduced axis, or its iteration.
    std::int64_t position = 0;
    Value value;
};

/// Stands for the many terms of a reduction, a dot or a loop.
struct Summary {
    enum class Kind : std::uint8_t { Sum, Maximum, Minimum, Reduction, Scan, Dot, Loop, Atomic };

    Kind kind = Kind::Sum;
    /// Of a loop, its iterations.
    std::uint64_t terms = 0;
    /// The largest in magnitude, first. Of a loop, the iterations that changed the value most, with each change.
    std::vector<Term> dominant;
    /// The one whose operands the step shows.
    std::optional<std::int64_t> followed;
    /// The terms that come from masked lanes of a load. Those of a loop are the terms that its iterations add.
    std::uint64_t masked = 0;
    /// Those of them that change the result, and what they add to a sum.
    std::uint64_t maskedThatCount = 0;
    double maskedSum = 0;
    /// There were too many terms to examine, so there may be more masked ones.
    bool isMaskedLowerBound = false;
    /// The first term or iteration that stands out, and a phrase that says why, such as "is NaN".
    std::optional<Term> unusual;
    std::string whyUnusual;
};

/// What the good session has in a step's place.
struct Counterpart {
    std::optional<LaunchId> launch;
    std::optional<SourcePlace> source;
    std::string code;
    Value value;
    /// What its load read, or its store wrote.
    std::optional<Element> element;
    bool differs = false;
};

/// One statement's result for one cell, in one program and iteration.
struct Step {
    enum class Kind : std::uint8_t {
        Value,
        Load,
        Store,
        /// What kdbg cannot show as a cell of a program: a kernel with no IR, or a store that never ran. `notes` say
        /// which.
        Opaque,
    };

    /// Such as "4", or "4.2" for a step that expanding step 4 added.
    std::string id;
    Kind kind = Kind::Value;
    /// The position in Explanation::steps of the step that uses its result. Absent for the first.
    std::optional<std::size_t> user;
    /// Whether Question::expand can show more behind it.
    bool hasMore = false;

    std::optional<LaunchId> launch;
    std::optional<KernelId> kernel;
    std::optional<Dim3> program;
    /// Of the innermost loop, from 0, as interpreter::Moment counts.
    std::optional<std::int64_t> iteration;
    /// Its place among the events of its program's ProgramTrace.
    std::optional<std::uint32_t> event;
    /// The last op of the statement, in ProgramTrace's stage.
    std::optional<OpRef> op;
    std::string opName;
    std::optional<SourcePlace> source;
    /// The statement as the user wrote it, on one line. Empty if the session lacks the file.
    std::string code;

    /// The Python variable. Empty for a store, and for a part of a statement.
    std::string variable;
    /// In the tile. Empty for a scalar.
    tensor::Shape cell;
    Value value;
    /// As Operand::pointsInto.
    std::string pointsInto;
    std::vector<Operand> operands;
    std::vector<Element> reads;
    std::optional<Element> written;
    std::vector<Summary> summaries;
    /// What deserves attention, a sentence each, such as where a NaN is made.
    std::vector<std::string> notes;
    std::optional<Counterpart> good;
};

/// The first value that differs from the good session's, while all that it was computed from agrees.
struct Difference {
    /// A position in Explanation::steps.
    std::size_t step = 0;
    /// The sentence that says so. It leads with the user's file and line.
    std::string message;
    std::optional<SourcePlace> source;
};

struct Explanation {
    TensorId tensor{};
    tensor::Shape cell;
    /// What the session holds there.
    Value recorded;
    /// What a failed comparison or a saved reference expected, and what the good session holds.
    std::optional<Value> expected;
    std::optional<Value> good;
    /// Why kdbg chose the cell, as a phrase. Empty if it was asked for.
    std::string whyChosen;

    /// From the store backwards. Each step comes after the one that uses it.
    std::vector<Step> steps;
    /// Further loads that the cell depends on, for which there was no room among the steps. They have no `id`.
    std::vector<Step> otherLoads;
    /// The programs that the chain passes through, shown or not, in the order of their launches.
    std::vector<std::pair<LaunchId, Dim3>> programs;
    /// The first finding of `kdbg check` that lies on the chain.
    std::optional<Finding> cause;
    std::optional<Difference> difference;
    /// What limits the answer, a sentence each.
    std::vector<std::string> notes;
};

/// "acc[3, 17]", "out[70, 40]" for a store, or the op's name for a part of a statement.
std::string titleOf(const Step& step);
/// "acc[3, 17] = 0.25", or "p = g + 128" for a pointer.
std::string textOf(const Operand& operand);
/// "g[0, 127, 1]", or "g + 4096 (outside it)".
std::string textOf(const Element& element);
/// One or two sentences.
std::string textOf(const Summary& summary);

} // namespace kdbg::explain
