#include "core/explain/explain.h"

#include "core/analysis/values/tensor_choice.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/explain/chain/cause.h"
#include "core/explain/chain/target.h"
#include "core/ir/origins.h"
#include "core/tensor/codes.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::explain {
namespace {

struct Start {
    std::optional<Location> location;
    Writer writer;
};

/// The first of the target's candidates that a store has written, or else the first.
Start startOf(Launches& launches, const Target& target, std::vector<std::string>& notes) {
    std::optional<Start> start;
    std::string note;
    for (const Candidate& candidate : candidatesOf(launches, target)) {
        if (!start || start->writer.stores.empty()) {
            if (Writer writer = launches.writerOf(candidate.location); !start || !writer.stores.empty()) {
                start = {candidate.location, std::move(writer)};
                note = candidate.note;
            }
        }
    }
    if (!note.empty()) {
        notes.push_back(note);
    }
    const tensor::Tensor& tensor = launches.session()[target.tensor];
    if (start) {
        return *start;
    }
    return {std::nullopt, launches.makerOf(tensor, std::nullopt)};
}

/// For a tensor that other kernels computed from Triton's outputs, such as a loss: a wrong cell of one of those.
std::optional<Target> targetAmongOutputs(const Launches& launches, const Question& question) {
    const session::Session& session = launches.session();
    Question wider{.among = analysis::tensorsIn(session, {}), .good = question.good};
    std::erase_if(wider.among,
                  [&](TensorId id) { return !session[id].origin.kernel || !analysis::addressOf(session[id]); });
    return wider.among.empty() || (question.tensor && !question.good) ? std::nullopt : chooseTarget(launches, wider);
}

void requireHistory(const tensor::Tensor& tensor, const Start& start) {
    if (!start.location && (tensor.origin.op || (!start.writer.opaque && start.writer.notes.empty()))) {
        fail("'{}' is no argument of a recorded launch, nor a copy of one. Record the launches that compute it, with "
             "kdbg "
             "check or kdbg capture --snapshot, and ask for a cell of a kernel's output",
             printable(tensor.name));
    }
}

Step stepWithoutStore(Launches& launches, const Start& start) {
    Step step{.kind = Step::Kind::Opaque};
    if (const std::optional<Location> location = start.writer.hole ? start.writer.hole : start.location) {
        const tensor::Tensor& snapshot = *location->snapshot;
        step.launch = snapshot.origin.launch;
        step.kernel = snapshot.origin.kernel;
        step.value = location->valueAs(snapshot.type);
        step.notes = {
            snapshot.origin.source == tensor::Source::After && launches.callOf(*step.launch)
                ? fmt::format("No store reaches this cell of '{}', so it keeps what it held before.", snapshot.name)
                : fmt::format("The session does not show what wrote this cell of '{}'.", snapshot.name)};
    }
    return step;
}

void noteInputs(const Chain& chain, std::vector<std::string>& notes) {
    std::vector<std::string> names;
    for (const Location& location : chain.unwritten()) {
        if (const std::string name = '\'' + location.snapshot->name + '\''; std::ranges::count(names, name) == 0) {
            names.push_back(name);
        }
    }
    if (!names.empty()) {
        notes.push_back(
            fmt::format("The session does not show what wrote the loaded cells of {}.", fmt::join(names, ", ")));
    }
}

std::optional<Ending> compareWithGood(GoodSession& good, const Start& start, Explanation& explanation) {
    const std::optional<Location> counterpart = start.location ? good.counterpartOf(*start.location) : std::nullopt;
    if (!counterpart) {
        explanation.notes.emplace_back(
            "The good session has no snapshot of this launch's argument, so nothing was compared.");
        return std::nullopt;
    }
    const tensor::ElementType type = counterpart->snapshot->type;
    explanation.good = valueOfCode(type, tensor::loadCode(type, counterpart->bytes().data(), 0));
    std::optional<Ending> ending = good.firstDifference(*start.location, *counterpart);
    if (!ending) {
        explanation.notes.emplace_back(
            start.location->bytes() == counterpart->bytes()
                ? "The cell is the same in the good session."
                : "No value on the way differs from the good session's by more than rounding explains.");
        return std::nullopt;
    }
    const std::string place =
        ending->source ? fmt::format("{}:{}: ", ir::baseName(ending->source->file), ending->source->line) : "";
    explanation.difference = {.message = fmt::format("{}first difference: {}", place, ending->message),
                              .source = ending->source};
    return ending;
}

} // namespace

Explanation explainCell(const session::Session& session, const Question& question, const Progress& progress) {
    Launches launches(session, progress);
    std::optional<Target> target = chooseTarget(launches, question);
    if (!target) {
        throw NothingToExplain(question.tensor
                                   ? fmt::format("it knows of no mismatch and no NaN in '{}'; name a cell with --cell",
                                                 printable(session[*question.tensor].name))
                                   : "it knows of no mismatch and no NaN; name a cell with --tensor and --cell");
    }
    std::vector<std::string> notes;
    Start start = startOf(launches, *target, notes);
    if (std::optional<Target> other = start.location ? std::nullopt : targetAmongOutputs(launches, question)) {
        notes.push_back(fmt::format(
            "'{}' is no output of a recorded Triton launch, so a wrong cell of such an output is explained instead.",
            session[target->tensor].name));
        target = std::move(other);
        start = startOf(launches, *target, notes);
    } else if (!start.location) {
        notes.emplace_back("To go on, name a cell of a Triton kernel's output with --tensor and --cell, or give a good "
                           "session with --against.");
    }
    requireHistory(session[target->tensor], start);
    Explanation explanation{.tensor = target->tensor,
                            .cell = target->cell,
                            .recorded = valueIn(session[target->tensor], target->cell),
                            .expected = target->expected,
                            .whyChosen = target->why,
                            .notes = notes};
    std::optional<GoodSession> good;
    std::optional<Ending> difference;
    if (question.good) {
        difference = compareWithGood(good.emplace(launches, *question.good), start, explanation);
    }

    Chain chain(launches, good ? &*good : nullptr, question);
    const bool isUnwritten = start.writer.hole || (start.writer.stores.empty() && !start.writer.opaque);
    if (isUnwritten) {
        chain.startWith(stepWithoutStore(launches, start), start.writer.hole);
    }
    if (difference && (isUnwritten || difference->step || !difference->spots.empty())) {
        chain.follow(*difference);
    } else {
        chain.explore(start.writer);
    }
    if (question.seeksCause) {
        findCause(launches, chain, explanation);
    }
    chain.finish(explanation);
    noteInputs(chain, explanation.notes);
    for (const ChainEntry& entry : chain.entries()) {
        explanation.programs.emplace_back(*entry.flow->trace().call().launch, entry.flow->trace().program());
    }
    return explanation;
}

} // namespace kdbg::explain
