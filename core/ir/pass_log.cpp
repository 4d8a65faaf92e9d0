#include "core/ir/pass_log.h"

#include "core/base/text.h"
#include "core/ir/compare/alignment.h"
#include "core/ir/compare/matching.h"
#include "core/ir/mlir/lexer.h"

#include <algorithm>
#include <ranges>

namespace kdbg::ir {
namespace {

struct Dump {
    Pass pass;
    bool after = false;
    /// Printed by a pass in the middle of its work, as Triton's pipeliner does.
    bool internal = false;
    Range text;
    /// The numbers of its ops.
    Range ops;
};

/// A run of ops: a function, or what lies between two.
struct Chunk {
    Range ops;
    std::string_view function;
    /// How many ops are round the function in its module.
    std::uint32_t depth = 0;
};
using Chunks = std::vector<Chunk>;

/// The way from one dump to the next, reduced to the chunks that it replaces.
struct Step {
    Chunks before;
    Chunks after;
    std::optional<std::size_t> pass;
    bool known = false;
    bool changed = false;
    /// It is not known because the log goes on with another compilation.
    bool restart = false;
    /// The pass ran inside the inliner, whose own work falls between the same two dumps.
    bool nested = false;
};

// `// -----// IR Dump Before NAME (argument) ('op' operation: @function) //----- //`, or `NAME: argument{options}`.
Dump readHeader(std::string_view line) {
    Dump dump;
    dump.internal = line.find(" internal IR Dump ") != std::string_view::npos;
    line = line.substr(line.find("IR Dump ") + 8);
    dump.after = line.starts_with("After") && !dump.internal;
    line = line.substr(0, std::min(line.rfind(" //-----"), line.rfind(" ***")));
    line.remove_prefix(std::min(line.find(' '), line.size()));
    if (const std::size_t scope = line.find(" ('"); scope != std::string_view::npos) {
        if (const std::size_t symbol = line.find(": @", scope); symbol != std::string_view::npos) {
            const std::string_view rest = line.substr(symbol + 3);
            dump.pass.function = rest.substr(0, rest.rfind(')'));
        }
        line = line.substr(0, scope);
    }
    dump.pass.failed = line.find(" Failed") != std::string_view::npos;
    line = trim(line);
    const std::size_t nameEnd = std::min({line.find(" Failed"), line.find(": "), line.find(" (", 1), line.size()});
    dump.pass.name = line.substr(0, nameEnd);
    if (const std::size_t open = line.find_first_of(":(", nameEnd); open != std::string_view::npos) {
        const std::string_view argument = trim(line.substr(open + 1));
        dump.pass.argument = argument.substr(0, argument.find_first_of("{) "));
    }
    return dump;
}

std::vector<Dump> findDumps(const Listing& log) {
    std::vector<Dump> dumps;
    for (std::uint32_t number = 1; number <= log.lineCount(); ++number) {
        const Range line = log.lineRange(number);
        if (isDumpHeader(line.of(log.text()))) {
            dumps.push_back(readHeader(line.of(log.text())));
            dumps.back().pass.line = number;
            dumps.back().text.begin = std::min(line.end + 1, static_cast<std::uint32_t>(log.text().size()));
            dumps.back().text.end = dumps.back().text.begin;
        } else if (!dumps.empty()) {
            dumps.back().text.end = line.end;
        }
    }
    std::uint32_t op = 0;
    const auto skipTo = [&](std::uint32_t offset) {
        while (op < log.itemCount() && log[ItemId{op}].text.begin < offset) {
            ++op;
        }
        return op;
    };
    for (Dump& dump : dumps) {
        dump.ops.begin = skipTo(dump.text.begin);
        dump.ops.end = skipTo(dump.text.end);
    }
    return dumps;
}

Side sideOfChunks(const NormalForm& form, const Chunks& chunks) {
    Side side{&form, {}};
    for (const Chunk& chunk : chunks) {
        for (std::uint32_t op = chunk.ops.begin; op < chunk.ops.end; ++op) {
            side.lines.push_back(op);
        }
    }
    return side;
}

/// Whether one is a module inside the other, as IREE's executables are. Both are called `module`.
bool nestsOtherwise(const Chunks& a, const Chunks& b) {
    const auto deepest = [](const Chunks& chunks) { return std::ranges::max(chunks, {}, &Chunk::depth).depth; };
    const Chunks& inner = deepest(a) < deepest(b) ? a : b;
    const Chunks& outer = &inner == &a ? b : a;
    return std::ranges::any_of(inner, [&](const Chunk& chunk) {
        const auto same = std::ranges::find(outer, chunk.function, &Chunk::function);
        return !chunk.function.empty() && same != outer.end() && same->depth > chunk.depth + 1;
    });
}

std::uint32_t countLike(const Side& side, const NormalLine& model) {
    return static_cast<std::uint32_t>(std::ranges::count_if(side.lines, [&](std::uint32_t line) {
        return side.form->lines[line].text == model.text && side.form->lines[line].place == model.place;
    }));
}

} // namespace

struct PassLog::Data {
    ListingPtr log;
    NormalForm form;
    std::vector<Dump> dumps;
    std::vector<Pass> passes;
    /// In the order of time.
    std::vector<Step> steps;
    /// For each pass, its first and its last step. Absent where its effect is unknown.
    std::vector<std::optional<IndexPair>> spans;

    Chunks chunksOf(const Dump& dump) const;
    Step advance(Chunks& state, const Dump& dump, bool backwards) const;
    bool startsAnotherKernel(const Chunks& before, const Chunks& after) const;
    std::vector<std::optional<std::size_t>> findPasses();
    void findSteps();
    void findSpans();
    bool differ(const Chunks& first, const Chunks& second) const;
    void describePass(std::size_t index);
    Range dumpHolding(const Chunks& chunks) const;
    bool stepBack(const Step& step, OpHistory& history) const;
};

Chunks PassLog::Data::chunksOf(const Dump& dump) const {
    Chunks chunks;
    std::uint32_t next = dump.ops.begin;
    const std::vector<Function>& functions = log->functions();
    for (auto function = std::ranges::lower_bound(functions, ItemId{next}, {}, &Function::begin);
         function != functions.end() && function->begin < ItemId{dump.ops.end}; ++function) {
        const Range ops{static_cast<std::uint32_t>(function->begin), static_cast<std::uint32_t>(function->end)};
        if (next < ops.begin) {
            chunks.push_back({{next, ops.begin}, {}});
        }
        chunks.push_back({ops, function->name});
        for (OpId op = (*log->module())[OpId{ops.begin}].parent; op != OpId::None; op = (*log->module())[op].parent) {
            ++chunks.back().depth;
        }
        next = ops.end;
    }
    if (next < dump.ops.end) {
        chunks.push_back({{next, dump.ops.end}, {}});
    }
    return chunks;
}

// Kernels differ in their functions' names. Variants of one kernel show as LLVM's dialect turning back into another.
bool PassLog::Data::startsAnotherKernel(const Chunks& before, const Chunks& after) const {
    const auto named = [](const Chunk& chunk) { return !chunk.function.empty(); };
    const auto isLlvm = [&](const Chunk& chunk) { return log->name(ItemId{chunk.ops.begin}) == "llvm.func"; };
    std::vector<std::string_view> names;
    std::ranges::transform(before, std::back_inserter(names), &Chunk::function);
    std::ranges::sort(names);
    const bool shared = std::ranges::any_of(
        after, [&](const Chunk& chunk) { return named(chunk) && std::ranges::binary_search(names, chunk.function); });
    return std::ranges::any_of(before, named) && std::ranges::any_of(after, named) &&
           (!shared || (std::ranges::any_of(before, isLlvm) && std::ranges::none_of(after, isLlvm)));
}

// A dump of one function replaces that function in the module as it last stood.
Step PassLog::Data::advance(Chunks& state, const Dump& dump, bool backwards) const {
    Step step;
    Chunks& old = backwards ? step.after : step.before;
    const Chunks& fresh = (backwards ? step.before : step.after) = chunksOf(dump);
    if (fresh.empty()) {
        state.clear();
    } else if (fresh.size() == 1 && !fresh.front().function.empty()) {
        const auto same = std::ranges::find(state, fresh.front().function, &Chunk::function);
        step.known = std::ranges::count(state, fresh.front().function, &Chunk::function) == 1;
        if (step.known) {
            old = {*same};
            same->ops = fresh.front().ops;
        } else if (same == state.end()) {
            state.push_back(fresh.front());
        }
    } else {
        old = std::exchange(state, fresh);
        step.restart = startsAnotherKernel(step.before, step.after);
        step.known = !old.empty() && !step.restart && !nestsOtherwise(old, fresh) &&
                     form.lines[old.front().ops.begin].name == form.lines[fresh.front().ops.begin].name;
    }
    if (!step.known) {
        old.clear();
    }
    return step;
}

// The pass that each dump is before or after.
std::vector<std::optional<std::size_t>> PassLog::Data::findPasses() {
    std::vector<std::optional<std::size_t>> passOf(dumps.size());
    // Passes that have begun. They nest, as the inliner's do.
    std::vector<std::size_t> open;
    for (std::size_t index = 0; index < dumps.size(); ++index) {
        const Dump& dump = dumps[index];
        if (dump.internal) {
            continue;
        }
        if (dump.after && !open.empty() && passes[open.back()].name == dump.pass.name) {
            passOf[index] = open.back();
            passes[open.back()].failed = dump.pass.failed;
            open.pop_back();
        } else {
            passOf[index] = passes.size();
            passes.push_back(dump.pass);
            open.insert(open.end(), dump.after ? 0 : 1, *passOf[index]);
        }
        (dump.after ? passes[*passOf[index]].after : passes[*passOf[index]].before) = dump.text;
    }
    return passOf;
}

// A log of dumps before each pass is a log of dumps after each, read backwards.
void PassLog::Data::findSteps() {
    const bool backwards =
        std::ranges::none_of(dumps, [](const Dump& dump) { return dump.after && !dump.pass.failed; });
    const auto passOf = findPasses();
    const auto indexAt = [&](std::size_t count) { return backwards ? dumps.size() - 1 - count : count; };
    Chunks state;
    steps.resize(dumps.size());
    for (std::size_t count = 0; count < dumps.size(); ++count) {
        steps[indexAt(count)] = advance(state, dumps[indexAt(count)], backwards);
    }
    std::optional<std::size_t> running;
    for (std::size_t count = dumps.size(); count-- > 0;) {
        const std::size_t index = indexAt(count);
        if (!dumps[index].internal) {
            running = dumps[index].after != backwards ? passOf[index] : std::nullopt;
        }
        steps[index].pass = running;
        // With dumps after changes alone, a pass that has none did nothing.
        if (!running && !backwards && index > 0 && !dumps[index - 1].after && !steps[index].restart) {
            steps[index].pass = passOf[index - 1];
        }
    }
}

void PassLog::Data::findSpans() {
    spans.resize(passes.size());
    const auto isInliner = [](const Pass& pass) { return pass.name.find("Inline") != std::string::npos; };
    std::optional<std::size_t> inliner;
    for (std::uint32_t index = 0; index < steps.size(); ++index) {
        Step& step = steps[index];
        if (!step.pass) {
            continue;
        }
        Pass& pass = passes[*step.pass];
        if (const Chunks& own = step.after.empty() ? step.before : step.after;
            pass.function.empty() && own.size() == 1) {
            pass.function = own.front().function;
        }
        spans[*step.pass] = IndexPair(spans[*step.pass] ? spans[*step.pass]->first : index, index);
        step.nested = inliner && !pass.function.empty() && pass.name.starts_with("Canonicalizer");
        if (step.nested) {
            spans[*inliner]->second = index;
        } else {
            inliner = isInliner(pass) && !dumps[index].after ? step.pass : std::nullopt;
        }
    }
    for (std::optional<IndexPair>& span : spans) {
        const auto all = span ? std::span(steps).first(span->second + 1).subspan(span->first) : std::span<Step>();
        // Steps that each replace one function do not add up to a diff.
        const auto whole = [&](const Step& step) { return step.known && (all.size() == 1 || step.before.size() > 1); };
        span = std::ranges::all_of(all, whole) ? span : std::nullopt;
    }
}

Range PassLog::Data::dumpHolding(const Chunks& chunks) const {
    const auto after =
        std::ranges::upper_bound(dumps, chunks.front().ops.begin, {}, [](const Dump& dump) { return dump.ops.begin; });
    return std::prev(after)->text;
}

bool PassLog::Data::differ(const Chunks& first, const Chunks& second) const {
    const Side before = sideOfChunks(form, first);
    const Side after = sideOfChunks(form, second);
    const auto flow = [&](std::uint32_t line) { return form.lines[line].flow; };
    return !std::ranges::equal(before.lines, after.lines, {}, flow, flow) || !Matching(before, after).diff().equal();
}

void PassLog::Data::describePass(std::size_t index) {
    if (!spans[index]) {
        return;
    }
    Pass& pass = passes[index];
    const Step& first = steps[spans[index]->first];
    const Step& last = steps[spans[index]->second];
    const bool changed = &first == &last ? first.changed : differ(first.before, last.after);
    pass.effect = changed ? Pass::Effect::Changed : Pass::Effect::Unchanged;
    pass.before = pass.before.empty() ? dumpHolding(first.before) : pass.before;
    pass.after = pass.after.empty() ? dumpHolding(last.after) : pass.after;
}

// Moves history.first to the op's earlier self. False if the trail ends here.
bool PassLog::Data::stepBack(const Step& step, OpHistory& history) const {
    const auto op = static_cast<std::uint32_t>(history.first);
    if (std::ranges::none_of(step.after, [&](const Chunk& chunk) { return chunk.ops.contains(op); })) {
        return true;
    }
    if (!step.known) {
        history.guessed = history.guessed || (!step.restart && &step != &steps.front());
        return false;
    }
    const Side before = sideOfChunks(form, step.before);
    const Side after = sideOfChunks(form, step.after);
    const auto position = static_cast<std::uint32_t>(std::ranges::find(after.lines, op) - after.lines.begin());
    if (!step.changed) {
        history.first = before[position].item;
        return true;
    }
    const Matching matching(before, after);
    const std::uint32_t earlier = matching.leftOf(position);
    const NormalLine& now = after[position];
    const NormalLine* was = earlier == Matching::kNone ? nullptr : &before[earlier];
    // Where a pass made copies, nothing says which of them is the original.
    const std::uint32_t likeBefore = countLike(before, now);
    const bool certain = was != nullptr && was->flow == now.flow && was->place == now.place;
    history.guessed = history.guessed || (!certain && likeBefore > 0 && likeBefore < countLike(after, now));
    if (was == nullptr || (was->text != now.text && was->place != now.place && was->place != 0 && now.place != 0)) {
        history.introducedBy = step.pass;
        history.guessed = history.guessed || was != nullptr || !step.pass || step.nested;
        std::erase(history.changedBy, step.pass);
        return false;
    }
    history.guessed = history.guessed || (was->flow != now.flow && (now.place == 0 || was->place != now.place));
    if (matching.differs(earlier) && step.pass &&
        std::ranges::find(history.changedBy, step.pass) == history.changedBy.end()) {
        history.changedBy.insert(history.changedBy.begin(), *step.pass);
    }
    history.first = was->item;
    return true;
}

PassLog::PassLog(ListingPtr log, const Progress& progress) : m_data(std::make_unique<Data>()) {
    Data& data = *m_data;
    data.log = std::move(log);
    if (!data.log->module()) {
        return;
    }
    data.form = normalise(*data.log, true);
    data.dumps = findDumps(*data.log);
    data.findSteps();
    for (std::size_t index = 0; index < data.steps.size(); ++index) {
        progress.report("Comparing passes", static_cast<double>(index) / static_cast<double>(data.steps.size()));
        Step& step = data.steps[index];
        step.changed = step.known && data.differ(step.before, step.after);
    }
    data.findSpans();
    for (std::size_t index = 0; index < data.passes.size(); ++index) {
        data.describePass(index);
    }
}

PassLog::~PassLog() = default;

const Listing& PassLog::listing() const {
    return *m_data->log;
}

const std::vector<Pass>& PassLog::passes() const {
    return m_data->passes;
}

Diff PassLog::diff(std::size_t pass) const {
    const auto& span = m_data->spans[pass];
    if (!span) {
        return {};
    }
    const Side before = sideOfChunks(m_data->form, m_data->steps[span->first].before);
    const Side after = sideOfChunks(m_data->form, m_data->steps[span->second].after);
    return Matching(before, after).diff();
}

OpHistory PassLog::history(ItemId op) const {
    OpHistory history;
    history.first = op;
    for (const Step& step : std::views::reverse(m_data->steps)) {
        if (!m_data->stepBack(step, history)) {
            break;
        }
    }
    return history;
}

std::optional<OpHistory> PassLog::history(const Listing& other, ItemId op) const {
    if (&other == m_data->log.get()) {
        return history(op);
    }
    if (!other.module() || op == ItemId::None) {
        return std::nullopt;
    }
    const NormalForm form = normalise(other, true);
    const NormalLine& wanted = form.lines[indexOf(op)];
    std::vector<std::uint64_t> flows;
    std::ranges::transform(form.lines, std::back_inserter(flows), &NormalLine::flow);
    std::ranges::sort(flows);

    // The dump that is most like the document, and the latest of equals.
    const Dump* best = nullptr;
    double bestScore = 0;
    for (const Dump& dump : m_data->dumps) {
        const auto lines = std::span(m_data->form.lines).subspan(dump.ops.begin, dump.ops.size());
        const auto shared = std::ranges::count_if(
            lines, [&](const NormalLine& line) { return std::ranges::binary_search(flows, line.flow); });
        const double score = static_cast<double>(shared) / static_cast<double>(std::max(lines.size(), flows.size()));
        if (score >= bestScore && std::ranges::find(lines, wanted.text, &NormalLine::text) != lines.end()) {
            best = &dump;
            bestScore = score;
        }
    }
    constexpr double kLeastLikeness = 0.25;
    if (bestScore < kLeastLikeness) {
        return std::nullopt;
    }
    const Side dump = sideOfChunks(m_data->form, {{best->ops, {}}});
    const Side document = sideOfChunks(form, {{{0, other.itemCount()}, {}}});
    const std::uint32_t match = Matching(dump, document).leftOf(static_cast<std::uint32_t>(op));
    if (match == Matching::kNone || dump[match].text != wanted.text) {
        return std::nullopt;
    }
    OpHistory found = history(dump[match].item);
    found.guessed = found.guessed || dump[match].flow != wanted.flow;
    return found;
}

} // namespace kdbg::ir
