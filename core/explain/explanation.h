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
    /// The terms that come from masked lanes of a load and from no loaded element.
    std::uint64_t masked = 0;
    /// Those of them that change the result, and what they add to a sum.
    std::uint64_t maskedThatCount = 0;
    double maskedSum = 0;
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
        /// A launch that kdbg cannot look into. Only `launch`, `kernel` and `notes` are set.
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
};

struct Explanation {
    TensorId tensor{};
    tensor::Shape cell;
    /// What the session holds there.
    Value recorded;
    /// What a failed comparison expected, or the good session holds.
    std::optional<Value> expected;
    /// Why kdbg chose the cell, as a phrase. Empty if it was asked for.
    std::string whyChosen;

    /// From the store backwards. Each step comes after the one that uses it.
    std::vector<Step> steps;
    /// The first finding of `kdbg check` that lies on the chain.
    std::optional<Finding> cause;
    std::optional<Difference> difference;
    /// What limits the answer, a sentence each.
    std::vector<std::string> notes;
};

/// "acc[3, 17]", "out[70, 40]" for a store, or the op's name for a part of a statement.
std::string titleOf(const Step& step);
/// "g[0, 127, 1]", or "g + 4096 (outside it)".
std::string textOf(const Element& element);
/// One or two sentences.
std::string textOf(const Summary& summary);

} // namespace kdbg::explain
