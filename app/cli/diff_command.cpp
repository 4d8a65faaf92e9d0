#include "app/cli/commands.h"
#include "app/cli/diff_output.h"
#include "app/cli/inputs.h"
#include "app/cli/ir_diff.h"
#include "app/cli/output.h"
#include "app/cli/progress.h"
#include "app/cli/time_diff.h"
#include "core/analysis/calls/recorded_calls.h"
#include "core/analysis/iree/dispatches.h"
#include "core/analysis/stores/cell_stores.h"
#include "core/analysis/values/tensor_choice.h"
#include "core/base/error.h"
#include "core/base/units.h"
#include "core/explain/explain.h"
#include "core/import/type_options.h"
#include "core/tensor/properties.h"

#include <ranges>

namespace kdbg::cli {
namespace {

using session::Session;
using tensor::Tensor;

struct DiffOptions {
    Inputs inputs;
    std::string a;
    std::optional<std::string> b;
    tensor::CompareOptions tolerance;
    std::optional<std::string> argmaxOf;
    std::optional<std::string> exportTo;
    std::int64_t axis = -1;
    bool ir = false;
    TimeDiffOptions times;
};

struct Side {
    analysis::TensorPath name;
    Session session;
    std::vector<TensorId> tensors;

    Side(std::string_view text, Inputs inputs) : name(analysis::splitTensorPath(text)) {
        inputs.paths = {name.path};
        session = inputs.open();
    }

    /// Runs `step`, putting the file's name before any error.
    template <typename Step>
    auto naming(Step step) const {
        try {
            return step();
        } catch (const Error& error) {
            fail("{}: {}", name.path, error.what());
        }
    }

    void choose(const session::Selector& selector) {
        naming([&] {
            // A reference file has no kernels for a selector to narrow.
            tensors = analysis::tensorsIn(session, session.kernels.empty() ? session::Selector() : selector);
            if (tensors.empty()) {
                fail("it holds no tensors to compare; kdbg capture --snapshot GLOB records kernels' arguments");
            }
            if (name.pattern) {
                tensors = analysis::findTensors(session, tensors, *name.pattern);
            }
        });
    }

    Tensor single() const {
        return naming([&] { return analysis::singleTensor(session, tensors); });
    }

    /// Of a whole run of IREE's, that is the last result or traced output which holds whole numbers.
    Tensor indices() const {
        const auto latestFirst = std::views::reverse(tensors);
        const auto last = std::ranges::find_if(latestFirst, [&](TensorId id) {
            const Tensor& one = session[id];
            const bool isTracedOutput = hasFlag(one, tensor::kTraced) && one.origin.source == tensor::Source::After;
            return !isFloat(one.type) && (isTracedOutput || one.name.starts_with("result"));
        });
        return name.pattern || last == latestFirst.end() ? single() : session[*last];
    }

    bool holdsOnlyIr() const {
        return !name.pattern && !session.documents.empty() &&
               std::ranges::all_of(session.tensors,
                                   [](const Tensor& one) { return one.origin.source == tensor::Source::Constant; });
    }
};

void applyTypes(std::initializer_list<Side*> sides, const importer::Options& options) {
    std::vector<Tensor*> tensors;
    for (Side* side : sides) {
        for (const TensorId id : side ? side->tensors : std::vector<TensorId>()) {
            tensors.push_back(&side->session.tensors[indexOf(id)]);
        }
    }
    importer::applyTypeOptions(tensors, options);
}

int runArgmax(const DiffOptions& options, Side& a, Side* b) {
    if (options.tolerance.relative || options.tolerance.absolute) {
        printMessage("note: --rtol and --atol do not apply to --argmax-of, where only equal values are a tie");
    }
    // The values may be a file, or another tensor of A's.
    std::error_code missing;
    const bool isFile = std::filesystem::exists(analysis::splitTensorPath(*options.argmaxOf).path, missing);
    const bool isInA = !isFile && a.session.tensors.size() > 1;
    Side values(isInA ? a.name.path + ":" + *options.argmaxOf : *options.argmaxOf, options.inputs);
    values.choose(options.inputs.selector);
    applyTypes({&values}, options.inputs.options);

    const Tensor indices = a.indices();
    const auto reference = b ? std::optional(b->indices()) : std::nullopt;
    const auto check =
        checkArgmax(values.single(), options.axis, indices, reference ? &*reference : nullptr, terminalProgress());
    printArgmaxCheck(indices, check, options.inputs.json);
    return check.count(tensor::RowClass::Wrong) + check.count(tensor::RowClass::Unknown) > 0 ? kExitFinding : kExitFine;
}

/// A lone tensor is compared with its namesake alone, and "equal" must not seem to cover the other side's rest.
void mentionPassedOver(const Side& lone, const Side& other) {
    if (lone.tensors.size() != 1) {
        return;
    }
    const std::string& name = lone.session[lone.tensors.front()].name;
    const auto rest = static_cast<std::size_t>(
        std::ranges::count_if(other.tensors, [&](TensorId id) { return other.session[id].name != name; }));
    if (rest > 0 && rest < other.tensors.size()) {
        printMessage(fmt::format("note: only '{}' is compared; {} has {}", name, other.name.path,
                                 formatCount(rest, "other tensor")));
    }
}

/// The chain to the line at which the diverging launch goes wrong, if it is one of Triton's.
std::optional<explain::Explanation> lineOfDivergence(const Session& a, const Session& b,
                                                     const analysis::TensorDiff& diff) {
    const analysis::TensorPair* const pair = diff.divergence && diff.first ? &diff.pairs[*diff.first] : nullptr;
    if (!pair || !pair->aId || !pair->comparison || !pair->comparison->first ||
        !analysis::isSnapshotAfterLaunch(pair->a) || !analysis::addressOf(pair->a) ||
        !a.documentOf(*pair->a.origin.kernel, ir::Stage::Ttir)) {
        return std::nullopt;
    }
    // The first mismatch may be rounding, or a cell that neither run stores.
    for (const auto& cell : {pair->comparison->first, pair->comparison->worst}) {
        explain::Explanation explanation = explain::explainCell(
            a, {.tensor = pair->aId, .cell = cell->index, .good = &b, .seeksCause = false}, terminalProgress());
        if (explanation.difference && explanation.difference->source) {
            return explanation;
        }
    }
    return std::nullopt;
}

int runTensorDiff(const DiffOptions& options, const Side& a, const Side* b) {
    const auto diff = b ? analysis::diffTensors({a.session, a.tensors}, {b->session, b->tensors}, options.tolerance,
                                                terminalProgress())
                        : analysis::diffFailedChecks({a.session, a.tensors}, options.tolerance, terminalProgress());
    if (b) {
        mentionPassedOver(a, *b);
        mentionPassedOver(*b, a);
    }
    std::vector<std::string> exported;
    if (options.exportTo && diff.divergence && !diff.divergence->aGroup.empty()) {
        exported = analysis::exportDispatches(a.session, diff.divergence->aGroup, *options.exportTo);
    } else if (options.exportTo) {
        printMessage("nothing was exported, since no dispatch of IREE's diverges");
    }
    std::optional<explain::Explanation> line;
    try {
        line = b ? lineOfDivergence(a.session, b->session, diff) : std::nullopt;
    } catch (const Error& error) {
        printMessage(fmt::format("note: the line that differs could not be found: {}", error.what()));
    }
    printTensorDiff(a.session, (b ? *b : a).session, diff, options.inputs.json, exported, line ? &*line : nullptr);
    return diff.equal() == true ? kExitFine : kExitFinding;
}

int runDiff(const DiffOptions& options) {
    for (const auto& limit : {options.tolerance.relative, options.tolerance.absolute}) {
        if (limit && (*limit < 0 || !std::isfinite(*limit))) {
            fail("--rtol and --atol must be finite and not negative");
        }
    }
    Side a(options.a, options.inputs);
    auto b = options.b ? std::make_unique<Side>(*options.b, options.inputs) : nullptr;
    if (b && !options.argmaxOf && !options.ir && options.times.appliesTo(a.session, b->session)) {
        return options.times.run(a.session, b->session, {a.name.path, b->name.path}, options.inputs);
    }
    if (b && !options.argmaxOf && (options.ir || (a.holdsOnlyIr() && b->holdsOnlyIr()))) {
        return diffIr(a.session, b->session, options.inputs.selector, options.inputs.json);
    }
    a.choose(options.inputs.selector);
    if (b) {
        b->choose(options.inputs.selector);
    }
    if (options.argmaxOf) {
        return runArgmax(options, a, b.get());
    }
    applyTypes({&a, b.get()}, options.inputs.options);
    return runTensorDiff(options, a, b.get());
}

} // namespace

Action defineDiff(CLI::App& command) {
    auto options = std::make_shared<DiffOptions>();
    options->inputs.options.typesComeLater = true;
    command.description("Compare tensors, kernels' times, or IR");
    command.add_option("A", options->a, "An input, FILE:NAME, or SESSION:KERNEL[#N]:ARG[@before|@after]")->required();
    command.add_option("B", options->b,
                       "The reference, in the same forms. Without it, A's failed IREE checks are shown");
    addJsonFlag(command, options->inputs.json);
    command.add_option("--rtol", options->tolerance.relative, "Relative tolerance; the default depends on the type")
        ->type_name("R");
    command.add_option("--atol", options->tolerance.absolute, "Absolute tolerance; the default depends on the type")
        ->type_name("A");
    auto* argmax = command
                       .add_option("--argmax-of", options->argmaxOf,
                                   "A and B are indices into this: class each row as right, a tie or wrong")
                       ->type_name("TENSOR");
    command.add_option("--axis", options->axis, "The axis of --argmax-of; the last by default")
        ->type_name("D")
        ->needs(argmax);
    command.add_option("--export", options->exportTo, "Write IREE's first diverging dispatch of A here, ready to run")
        ->type_name("DIR")
        ->excludes(argmax);
    command.add_flag("--ir", options->ir, "Compare the IR, although there are tensors too")->excludes(argmax);
    options->times.addTo(command);
    options->inputs.addSelectorTo(command);
    options->inputs.addImportOptionsTo(command);
    return [options] { return runDiff(*options); };
}

} // namespace kdbg::cli
