#include "core/explain/stepping/debugged_program.h"
#include "core/explain/stepping/moves.h"
#include "core/explain/stepping/source_cursor.h"
#include "core/explain/stepping/stage_links.h"
#include "tests/support/attention_launch.h"

#include <catch2/catch_approx.hpp>
#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <fmt/ranges.h>

namespace kdbg::explain::stepping {
namespace {

using Catch::Matchers::ContainsSubstring;

session::SessionPtr recordedSession(const std::string& name) {
    return std::make_shared<const session::Session>(session::open(test::dataPath("sessions/" + name + ".kdbgsession")));
}

/// One program of the first launch of a kernel.
struct Stepped {
    session::SessionPtr session;
    std::unique_ptr<DebuggedProgram> program;
    StopId stop = 0;

    Stepped(session::SessionPtr opened, std::string_view kernel, const Dim3& id = {}, bool hasData = true)
        : session(std::move(opened)) {
        const std::vector<analysis::RecordedCall> calls = analysis::recordedCalls(*session);
        const auto found = std::ranges::find(calls, kernel, [&](auto& it) { return (*session)[it.kernel].name; });
        REQUIRE(found != calls.end());
        analysis::RecordedCall call = *found;
        if (!hasData) {
            std::ranges::fill(call.before, nullptr);
        }
        program = std::make_unique<DebuggedProgram>(session, call, id);
    }

    const Stop& here() const { return program->outline().stops[stop]; }
    void step(Stride stride, bool isForward = true) { stop = stepped(program->outline(), stop, stride, isForward); }

    /// The number of the first line after the kernel's `def` that holds the text.
    std::uint32_t lineWith(std::string_view text) const {
        const FunctionCall& kernel = program->outline().calls.front();
        const Bytes source = session->sources.at(kernel.file)->readAll();
        const std::string_view all = source.view();
        const std::size_t at = all.find(text, all.find("def " + kernel.function + "("));
        REQUIRE(at != std::string_view::npos);
        return static_cast<std::uint32_t>(std::ranges::count(all.substr(0, at), '\n') + 1);
    }

    void runTo(std::string_view text) {
        stop = nextOnLine(program->outline(), stop, {program->outline().calls.front().file, lineWith(text)}).value();
    }

    /// Null if it is not live.
    ContentsPtr operator[](std::string_view name) const {
        const State state = program->stateAt(stop, false);
        const auto found = std::ranges::find(state.variables, name, &Variable::name);
        return found == state.variables.end() ? nullptr : found->contents;
    }
};

session::SessionPtr attentionOver256Keys() {
    static const auto kSession = std::make_shared<const session::Session>(test::attentionLaunch(256));
    return kSession;
}

/// The greatest score of a query among the first keys.
double greatestScore(std::int64_t query, std::int64_t keys) {
    double top = -std::numeric_limits<double>::infinity();
    for (std::int64_t key = 0; key < keys; ++key) {
        double score = 0;
        for (std::int64_t column = 0; column < test::kAttentionHead; ++column) {
            score += test::attentionInput(0, query, column) * test::attentionInput(1, key, column);
        }
        top = std::max(top, score / 8);
    }
    return top;
}

/// Moves through the lines, of which a negative one is an exit, and lists what is passed: "b=a", or "b=?".
std::string passedOn(std::string_view source, std::initializer_list<int> lines) {
    const std::vector<instrument::PythonFunction> functions = instrument::readPythonFunctions(source);
    const std::vector<instrument::PythonLine> statements = instrument::readPythonLines(source);
    SourceCursor cursor(&functions.front(), statements);
    std::vector<std::string> all;
    for (const int line : lines) {
        for (const SourceCursor::Passed& passed : cursor.moveTo(static_cast<std::uint32_t>(std::abs(line)), line < 0)) {
            all.push_back(fmt::format("{}={}", passed.name, passed.source.empty() ? "?" : passed.source));
        }
        cursor.noteAssigned("x");
    }
    return fmt::to_string(fmt::join(all, " "));
}

} // namespace

TEST_CASE("stepping by line visits the kernel's statements in the order of the source, and comes back") {
    Stepped f(attentionOver256Keys(), "attention");
    const std::uint32_t first = f.lineWith("def attention");
    const std::uint32_t loop = f.lineWith("for start");
    const std::uint32_t store = f.lineWith("tl.store");
    std::vector<std::uint32_t> expected;
    for (std::uint32_t line = first; line < loop; ++line) {
        expected.push_back(line);
    }
    for (std::uint32_t line = 0; line < 4 * (store - loop); ++line) {
        expected.push_back(loop + line % (store - loop));
    }
    expected.push_back(store);

    std::vector<StopId> stops{f.stop};
    std::vector<std::uint32_t> lines{f.here().line};
    for (f.step(Stride::Line); f.stop != stops.back(); f.step(Stride::Line)) {
        stops.push_back(f.stop);
        lines.push_back(f.here().line);
    }
    CHECK(lines == expected);
    for (stops.pop_back(); !stops.empty(); stops.pop_back()) {
        f.step(Stride::Line, false);
        CHECK(f.stop == stops.back());
    }
}

TEST_CASE("a variable holds what Python would give it at each line, also after a plain copy") {
    Stepped f(attentionOver256Keys(), "attention", {1, 0, 0});
    CHECK(f["tokens"]->summary == "256");
    CHECK(f["top"] == nullptr);
    f.runTo("shrink = ");
    CHECK(f["rows"]->summary == "128 … 255");
    CHECK(f["top"]->summary == "all -inf");
    f.step(Stride::Iteration);
    f.step(Stride::Iteration);
    CHECK(f.here().iteration == 2);
    CHECK(f.here().line == f.lineWith("shrink = "));
    CHECK(f["start"]->summary == "128");
    CHECK(f["keys"]->summary == "k at [0, 128]");

    const auto checkTops = [&](std::string_view name, std::int64_t keys) {
        for (std::int64_t row = 0; row < 128; row += 9) {
            CHECK(f[name]->cells.at(row).real == Catch::Approx(greatestScore(128 + row, keys)).epsilon(1e-5));
        }
    };
    checkTops("top", 128);
    checkTops("new_top", 192);
    f.runTo("mixed = tl.dot");
    checkTops("top", 128);
    f.step(Stride::Line);
    checkTops("top", 192);
    f.step(Stride::Iteration, false);
    checkTops("top", 128);
}

TEST_CASE("stepping by iteration enters a loop, and leaves it after the last") {
    Stepped f(attentionOver256Keys(), "attention");
    for (int iteration = 0; iteration < 4; ++iteration) {
        f.step(Stride::Iteration);
        CHECK(f.here().iteration == iteration);
    }
    f.step(Stride::Iteration);
    CHECK(f.here().line == f.lineWith("tl.store"));
    f.step(Stride::Iteration, false);
    CHECK(f.here().iteration == 3);
}

TEST_CASE("a loop's result leads to the end of its last iteration") {
    Stepped f(attentionOver256Keys(), "attention");
    const ProgramTrace& trace = f.program->events();
    f.runTo("scores = ");
    const ir::ValueId result = trace.module().results(f.here().loop).back();
    f.stop = stopAfter(f.program->outline(), trace.eventsOf(result).front());
    CHECK(f.here().iteration == 3);
    CHECK(f.here().line == f.lineWith("tl.advance"));
}

TEST_CASE("an access's footprint lists the elements that it touches") {
    Stepped f(attentionOver256Keys(), "attention");
    CHECK(f.program->stateAt(f.stop, false).footprints.empty());
    f.runTo("scores = ");
    f.step(Stride::Iteration);
    const Footprint keys = *f.program->stateAt(f.stop, false).footprints.at(0);
    CHECK(keys.title == fmt::format("Load from k, line {}", f.here().line));
    std::set<std::int64_t> expected;
    for (std::int64_t cell = 0; cell < 64L * 64; ++cell) {
        expected.insert((64 + cell / 64) * test::kAttentionStride + cell % 64);
    }
    std::set<std::int64_t> found;
    std::ranges::transform(keys.cells, std::inserter(found, found.end()), &Footprint::Cell::offset);
    CHECK(found == expected);
    CHECK(std::ranges::count(keys.cells, Footprint::Use::Fine, &Footprint::Cell::use) == 64L * 64);
    CHECK(keys.memory->value(70 * test::kAttentionStride + 3) == test::attentionInput(1, 70, 3));
}

TEST_CASE("without data, addresses are known and what is loaded is not") {
    Stepped f(attentionOver256Keys(), "attention", {}, false);
    f.runTo("scores = ");
    CHECK(f["at"]->counts[indexOf(CellState::Unknown)] == 0);
    CHECK(f["scores"]->counts[indexOf(CellState::Unknown)] == 128UL * 64);
    CHECK(f.program->stateAt(f.stop, false).footprints.at(0)->cells.size() == 64UL * 64);
    CHECK_THAT(f.program->notes().at(0), ContainsSubstring("q, k, v, out were not kept"));
    const DebuggedProgram::NanSearch search = f.program->findNan(0);
    CHECK_FALSE(search.stop);
    CHECK(search.metUnknown);
}

TEST_CASE("the first NaN is found at the op that loads it, and not where it spreads") {
    const auto poison = [](int position, std::string& data) {
        if (position == 2) {
            storeCode(tensor::ElementType::F16, data.data(), 130 * test::kAttentionStride + 5, 0x7e00);
        }
    };
    Stepped f(std::make_shared<const session::Session>(test::attentionLaunch(256, poison)), "attention");
    f.stop = f.program->findNan(0).stop.value();
    CHECK_THAT(f.program->describe(f.stop, true),
               ContainsSubstring(fmt::format("tt.load at example.py:{}, iteration 2", f.lineWith("mixed = tl.dot"))));
    CHECK(f.program->stateAt(f.stop, true).variables.front().contents->textAt(2 * 64 + 5) == "[2, 5] = nan");
    CHECK_FALSE(f.program->findNan(f.stop + 1).stop);
}

TEST_CASE("a step has an op in the TTGIR, and that op leads back to the step") {
    Stepped f(attentionOver256Keys(), "attention");
    const auto ttgir = analysis::readKernelCode(*f.session, KernelId{0}, {ir::Stage::Ttgir});
    f.runTo("scores = ");
    f.step(Stride::Iteration);
    std::vector<std::string_view> names;
    for (StopId at = startOfLine(f.program->outline(), f.stop); at <= f.stop; ++at) {
        const OpRef op = f.program->shownOpOf(f.program->outline().stops[at].site);
        names.push_back(ttgir->module.name(ttgir->module.find(op)));
        CHECK(triton::loopAround(ttgir->module, ttgir->module.find(op)) != ir::OpId::None);
        CHECK(f.program->stopAt(op, 1) == at);
    }
    CHECK(names ==
          std::vector<std::string_view>{"ttg.async_copy_global_to_local", "ttng.warp_group_dot", "arith.mulf"});
}

TEST_CASE("lanes that a boundary check turns off are masked, in the variable and in the footprint") {
    // The matrix is 21 x 40, so 5 x 8 cells of the last tile of 16 x 16 lie in it.
    Stepped f(recordedSession("operations"), "block_pointers", {1, 0, 0});
    for (int iteration = 0; iteration < 3; ++iteration) {
        f.runTo("tile = ");
    }
    CHECK(f["tile"]->counts == std::array<std::uint64_t, 4>{40, 216, 0, 0});
    CHECK(f["tile"]->textAt(8) == "[0, 8] = 0 (masked)");
    const Footprint load = *f.program->stateAt(f.stop, false).footprints.at(0);
    CHECK(std::ranges::count(load.cells, Footprint::Use::Fine, &Footprint::Cell::use) == 40);
    CHECK(std::ranges::count(load.cells, Footprint::Use::Masked, &Footprint::Cell::use) == 216);
}

TEST_CASE("a helper's variables are shown with its caller's") {
    Stepped f(recordedSession("chain_bug"), "squash", {2, 1, 0});
    f.step(Stride::Line);
    f.step(Stride::Line);
    CHECK(f.program->outline().calls[f.here().call].function == "tile_of");
    CHECK(f["rows"]->summary == "64 … 95");
    CHECK(f["out"]->summary == "128x96xf32");
    f.runTo("value = ");
    CHECK(f["rows"] == nullptr);
    CHECK(f["at"]->cells.front().integer == 64 * 96 + 32);
}

TEST_CASE("variables in a while loop with branches take the values that Python gives") {
    Stepped f(recordedSession("operations"), "collatz", {6, 0, 0});
    f.runTo("steps = 0");
    std::int64_t value = f["value"]->cells.at(0).integer;
    REQUIRE(value > 1);
    for (std::int64_t steps = 1; value != 1; ++steps) {
        value = value % 2 == 0 ? value / 2 : 3 * value + 1;
        f.runTo("steps += 1");
        REQUIRE(f["value"]->cells.at(0).integer == value);
        REQUIRE(f["steps"]->cells.at(0).integer == steps);
    }
}

TEST_CASE("the variable of a loop that runs backward counts down") {
    Stepped f(recordedSession("operations"), "nested_loops");
    const std::int64_t count = f["count"]->cells.at(0).integer;
    REQUIRE(count > 2);
    f.runTo("for outer");
    CHECK(f["outer"]->cells.at(0).integer == count);
    f.runTo("for outer");
    CHECK(f["outer"]->cells.at(0).integer == count - 2);
}

TEST_CASE("statements that leave no op are passed only where they are sure to have run") {
    constexpr std::string_view kLoop = "def f(a):\n"
                                       "    b = a\n"
                                       "    for i in range(a):\n"
                                       "        c = b.to(tl.int32)\n"
                                       "        x = c + 1\n"
                                       "        b, c = x, b\n"
                                       "    x = b + 1\n";
    CHECK(passedOn(kLoop, {3, 5, 3, 5, -3, 7}) == "b=a c=b b=x c=b c=b b=x c=b");
    CHECK(passedOn(kLoop, {3, 5, 5}) == "b=a c=b");

    constexpr std::string_view kBranches = "def f(a):\n"
                                           "    if A:\n"
                                           "        x = a + 1\n"
                                           "        b = x\n"
                                           "    else:\n"
                                           "        c = a\n"
                                           "    d = a if B else c\n"
                                           "    x = a + 2\n";
    CHECK(passedOn(kBranches, {3, 8}) == "b=x d=?");
    CHECK(passedOn(kBranches, {8}) == "c=a d=?");
    CHECK(passedOn("def f(a):\n    b = a // 2 if A else a\n    x = a + 1\n", {3}) == "b=a");
    CHECK(passedOn("def f(a):\n    if A:\n        b = a\n    x = a + 1\n", {4}) == "b=?");
}

} // namespace kdbg::explain::stepping
