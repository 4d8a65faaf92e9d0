// Against what an H100 computed with the planted bugs of tests/gpu/programs/miscompiled.

#include "core/base/files.h"
#include "core/base/finding_kinds.h"
#include "core/explain/blame/blame.h"
#include "core/explain/blame/own_faults.h"
#include "core/explain/blame/wrong_op.h"
#include "core/replay/plan.h"
#include "core/session/session_file.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <regex>

namespace kdbg::explain {
namespace {

using Catch::Matchers::ContainsSubstring;

const session::Session& miscompiled() {
    static const session::Session session = session::open(test::dataPath("sessions/miscompiled.kdbgsession"));
    return session;
}

LaunchId launchOfKernel(const session::Session& session, const std::string& kernel) {
    return replay::chooseLaunch(session, {.kernel = kernel}).value();
}

Blame blameKernel(const std::string& kernel, std::vector<Dim3> programs = {},
                  const BlameRequest& request = {.python = "/no/python"}) {
    const Suspect suspect{launchOfKernel(miscompiled(), kernel), std::move(programs)};
    return assignBlame(miscompiled(), std::span(&suspect, 1), request);
}

std::string codeOfOp(const WrongOp& op) {
    const Bytes text = miscompiled().sources.at(op.source.value().file)->readAll();
    std::string_view rest = text.view();
    for (std::uint32_t line = 1; line < op.source->line; ++line) {
        rest.remove_prefix(rest.find('\n') + 1);
    }
    return std::string(rest.substr(0, rest.find('\n')));
}

} // namespace

TEST_CASE("A launch that agrees with its source clears the compiler, as far as its cells can be judged") {
    const Blame sound = blameKernel("double");
    CHECK(sound.culprit == Culprit::Source);
    CHECK(sound.judgedCells == 256);

    const Blame partly = blameKernel("lanes");
    CHECK(partly.culprit == Culprit::Unknown);
    CHECK(partly.judgedCells == 120);
    CHECK(partly.unjudgedCells == 8);
    CHECK_THAT(partly.notes.at(0), ContainsSubstring("dp4a"));

    // Only one program of this launch has the negative number that its bug needs.
    CHECK(blameKernel("rectify", {{0, 0, 0}, {1, 1, 0}}).culprit == Culprit::Source);
    CHECK(blameKernel("rectify", {{2, 1, 0}}).culprit == Culprit::Compiler);
}

TEST_CASE("The earliest launch that is wrong is the one that is blamed") {
    std::vector<Suspect> suspects;
    for (const char* kernel : {"double", "rectify", "product"}) {
        suspects.push_back({launchOfKernel(miscompiled(), kernel)});
    }
    CHECK(assignBlame(miscompiled(), suspects, {.python = "/no/python"}).launch == suspects[2].launch);
    suspects = {suspects[0], {launchOfKernel(miscompiled(), "lanes")}};
    const Blame joint = assignBlame(miscompiled(), suspects);
    CHECK(joint.culprit == Culprit::Unknown);
    CHECK(joint.judgedCells == 376);
    CHECK(assignBlame(miscompiled(), {}).culprit == Culprit::Unknown);
}

TEST_CASE("A recorded log gives the pass and the op of a miscompile, with no Python") {
    const Blame early = blameKernel("centre");
    CHECK(early.culprit == Culprit::Compiler);
    CHECK(early.stage == "ttir");
    CHECK(early.pass == "triton-reorder-broadcast");
    CHECK(early.op.value().name == "arith.subf");
    CHECK(early.op->variable == "centred");
    CHECK(early.op->found == "-" + early.op->computed);
    CHECK(early.trials.empty());
    CHECK(early.avoidedBy.empty());

    const Blame pipelined = blameKernel("product");
    CHECK(pipelined.stage == "ttgir");
    CHECK(pipelined.pass == "tritongpu-pipeline");
    CHECK_THAT(codeOfOp(pipelined.op.value()), ContainsSubstring("left = tl.load"));
    CHECK(pipelined.op->iteration == 4);
    CHECK(pipelined.op->found == "0");
}

TEST_CASE("Without a log, compiling again gives the pass and a setting that avoids it") {
    const Blame alone = blameKernel("rectify");
    CHECK(alone.stage == "ttgir");
    CHECK(alone.pass.empty());
    CHECK(alone.cell.value().index == tensor::Shape{5, 7});
    CHECK(alone.cell->program == Dim3{2, 1, 0});
    CHECK(alone.op.value().name == "arith.maxui");

    setenv("SOUND_PYTHON", test::python().c_str(), 1);
    const Blame compiled =
        blameKernel("rectify", {}, {.python = test::sourcePath("tests/gpu/programs/miscompiled/faulty_python")});
    CHECK(compiled.pass == "tritongpu-coalesce");
    CHECK(compiled.avoidedBy == "num_warps=8");
    CHECK(std::ranges::find(compiled.trials, "num_stages=1", &Trial::setting)->outcome == Trial::Outcome::Wrong);
}

TEST_CASE("A wait that is too lax is blamed on the TTGIR, although the interpreter's result is right") {
    // The GPU's wrong outputs come from another bug in the same loop, which is taken out here.
    session::Session session = miscompiled();
    const LaunchId launch = launchOfKernel(session, "product");
    const KernelId kernel = session.launches.setupOf(launch).kernel.value();
    session.documents[indexOf(session.documentOf(kernel, ir::Stage::PassLog).value())].kernel.reset();
    BlobPtr& ttgir = session.documents[indexOf(session.documentOf(kernel, ir::Stage::Ttgir).value())].content;
    const std::string mended =
        std::regex_replace(std::string(ttgir->readAll().view()), std::regex("%steps, %c3_i32"), "%steps, %c2_i32");
    const Suspect suspect{launch};
    ttgir = makeBlob(mended);
    CHECK(assignBlame(session, std::span(&suspect, 1), {.python = "/no/python"}).stage == "backend");

    ttgir = makeBlob(std::regex_replace(mended, std::regex("num = 2"), "num = 4"));
    const Blame blame = assignBlame(session, std::span(&suspect, 1), {.python = "/no/python"});
    CHECK(blame.stage == "ttgir");
    CHECK(blame.op.value().evidence == WrongOp::Evidence::Hazard);
    CHECK_THAT(codeOfOp(*blame.op), ContainsSubstring("left = tl.load"));
}

TEST_CASE("Without a GPU, a fault after TTGIR is left to the backend, and nothing is run") {
    const Blame blame = blameKernel(GENERATE("share", "decay"));
    CHECK(blame.culprit == Culprit::Compiler);
    CHECK(blame.stage == "backend");
    CHECK_FALSE(blame.op);
    CHECK(blame.trials.empty());
    CHECK_THAT(blame.notes.at(0), ContainsSubstring("--gpu"));
}

TEST_CASE("Recorded PTX that this Triton does not make is named by its first other instruction") {
    const Blame blame = blameKernel("share", {}, {.python = test::python()});
    CHECK(blame.op.value().evidence == WrongOp::Evidence::Text);
    CHECK_THAT(codeOfOp(*blame.op), ContainsSubstring("tl.sum"));
    CHECK_THAT(blame.op->found, ContainsSubstring(", 8,"));
    CHECK_THAT(blame.op->computed, ContainsSubstring(", 16,"));
}

TEST_CASE("A race or a false hint is the kernel's fault, and gets no reproducer") {
    const auto [kernel, kind] =
        GENERATE(std::pair("tally", FindingKind::Race), std::pair("pick", FindingKind::FailedAssertion));
    const TemporaryDirectory folder;
    const Blame blame = blameKernel(kernel, {}, {.reproducer = folder / "bug"});
    CHECK(blame.culprit == Culprit::Finding);
    CHECK(blame.finding.value().kind == kind);
    CHECK(blame.stage.empty());
    CHECK_FALSE(blame.reproducer);
}

TEST_CASE("A launch that was in flight at a fault is blamed only for a fault of its own, until it is replayed") {
    session::Session session = miscompiled();
    std::erase_if(session.tensors, [](const tensor::Tensor& it) { return it.origin.source == tensor::Source::After; });
    const auto blameOf = [&](const std::string& kernel) {
        const Suspect suspect{launchOfKernel(session, kernel)};
        session.launches.mark(suspect.launch, timeline::Untimed);
        return assignBlame(session, std::span(&suspect, 1));
    };
    CHECK_THAT(blameOf("double").summary, ContainsSubstring("outputs were not recorded"));
    session.warn(FindingKind::GpuFault, "The GPU faulted.");
    CHECK(blameOf("double").culprit == Culprit::Unknown);
    CHECK_THAT(blameOf("double").notes.at(0), ContainsSubstring("--gpu"));
    CHECK(blameOf("tally").culprit == Culprit::Finding);
}

TEST_CASE("A finding explains only the tensors that its op can reach, and those that overlap them") {
    const LaunchId launch = launchOfKernel(miscompiled(), "tally");
    const std::vector<analysis::RecordedCall> calls = analysis::recordedCalls(miscompiled());
    analysis::RecordedCall call = *std::ranges::find(calls, launch, &analysis::RecordedCall::launch);
    const Finding race = findingsThatFreeTheGpu(miscompiled(), call, {}).at(0);
    CHECK(canAffect(miscompiled(), call, race, 1));
    CHECK_FALSE(canAffect(miscompiled(), call, race, 0));
    call.arguments[0].address = call.arguments[1].address;
    CHECK(canAffect(miscompiled(), call, race, 0));
}

TEST_CASE("A loop that ends too early is found at the first value that it never computes") {
    const LaunchId launch = launchOfKernel(miscompiled(), "decay");
    const std::vector<analysis::RecordedCall> calls = analysis::recordedCalls(miscompiled());
    const replay::Job job = replay::planLaunch(miscompiled(), launch);
    const Bytes edited(std::regex_replace(std::string(job.ttir.view()), std::regex("to %steps"), "to %c1_i32"));
    const Progress progress;
    const SuspectProgram suspect{
        miscompiled(), *std::ranges::find(calls, launch, &analysis::RecordedCall::launch), {}, progress};
    const WrongOp op =
        firstWrongOp({suspect, ir::Stage::Frontend, job.frontend}, {suspect, ir::Stage::Ttir, edited}, 1).value();
    CHECK_THAT(codeOfOp(op), ContainsSubstring("energy = "));
    CHECK(op.iteration == 1);
    CHECK(op.found == "never computed");
}

} // namespace kdbg::explain
