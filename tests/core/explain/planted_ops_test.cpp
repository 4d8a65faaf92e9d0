#include "core/explain/blame/judge.h"
#include "core/explain/blame/wrong_op.h"
#include "core/replay/plan.h"
#include "core/session/session_file.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <fmt/ranges.h>

#include <random>
#include <set>

namespace kdbg::explain {
namespace {

struct PlantedOps {
    int count = 0;
    /// The kernels in which another line was named.
    std::vector<std::string> missed;
};

const std::map<triton::Op, std::string>& wrongOpNames() {
    static const std::map<triton::Op, std::string> names{{triton::Op::AddI, "arith.subi"},
                                                         {triton::Op::AddF, "arith.subf"},
                                                         {triton::Op::SubF, "arith.addf"},
                                                         {triton::Op::MulF, "arith.addf"},
                                                         {triton::Op::MaxNum, "arith.minnumf"}};
    return names;
}

/// Whether the op's own line is named. Absent if the edit does not change the first program's outputs.
std::optional<bool> isPlantedOpFound(const session::Session& session, const analysis::RecordedCall& call,
                                     const analysis::KernelCode& ttgir, ir::OpId victim) {
    std::string text(ttgir.module.text());
    const ir::Range name = ttgir.module[victim].name;
    const Bytes edited(text.replace(name.begin, name.size(), wrongOpNames().at(triton::kindOf(ttgir.module, victim))));
    const Judge judge(replay::planLaunch(session, *call.launch), {Dim3{}}, {}, {});
    const Judgement judgement = judge.ofIr(ir::Stage::Ttgir, edited);
    if (judgement.outcome != Trial::Outcome::Wrong) {
        return std::nullopt;
    }
    const auto output = std::ranges::find_if(judgement.run.outputs,
                                             [](const auto& it) { return it.agreement.comparison.mismatches > 0; });
    const auto argument = std::ranges::find(call.arguments, output->argument, &session::Argument::name);
    const SuspectProgram suspect{session, call, Dim3{}, judge.progress()};
    const std::optional<WrongOp> op = firstWrongOp({suspect, judge.sourceStage(), judge.textOf(judge.sourceStage())},
                                                   {suspect, ir::Stage::Ttgir, edited}, argument->position);
    // The cells inside a combiner are not traced, so there it is the reduction that is named.
    while (!triton::runsOncePerProgram(ttgir.module, victim)) {
        victim = ttgir.module[victim].parent;
    }
    return op && op->source == ttgir.sourceOf(victim);
}

/// Makes one random op wrong in the TTGIR of each kernel.
void plantOps(const std::filesystem::path& path, std::mt19937& random, PlantedOps& planted) {
    const session::Session session = session::open(path);
    std::set<std::string> seen;
    for (const analysis::RecordedCall& call : analysis::recordedCalls(session)) {
        const auto ttgir = seen.insert(session[call.kernel].name).second
                               ? analysis::readKernelCode(session, call.kernel, {ir::Stage::Ttgir})
                               : nullptr;
        std::vector<ir::OpId> ops = ttgir ? ttgir->module.allOps() : std::vector<ir::OpId>();
        std::erase_if(ops, [&](ir::OpId op) { return !wrongOpNames().contains(triton::kindOf(ttgir->module, op)); });
        if (const auto isFound =
                ops.empty() ? std::nullopt : isPlantedOpFound(session, call, *ttgir, ops[random() % ops.size()])) {
            ++planted.count;
            if (!*isFound) {
                planted.missed.push_back(session[call.kernel].name);
            }
        }
    }
}

} // namespace

TEST_CASE("A wrong op that is planted in real TTGIR is found at its own line") {
    std::mt19937 random(1);
    PlantedOps planted;
    plantOps(test::dataPath("sessions/operations.kdbgsession"), random, planted);
    CHECK(planted.count >= 20);
    // In these the op is one that the compiler made, or feeds an async copy, so its first user is named.
    const std::set<std::string> indirect{"dot_scaled", "block_pointers", "gluon_running_sum"};
    std::erase_if(planted.missed, [&](const std::string& kernel) { return indirect.contains(kernel); });
    CAPTURE(planted.missed);
    CHECK(planted.missed.empty());
}

TEST_CASE("Wrong ops are planted in the sessions of the current folder", "[.planted_ops]") {
    std::set<std::filesystem::path> paths(std::filesystem::directory_iterator("."), {});
    std::erase_if(paths, [](const auto& path) { return path.extension() != ".kdbgsession"; });
    std::mt19937 random(1);
    PlantedOps planted;
    std::ranges::for_each(paths, [&](const auto& path) { plantOps(path, random, planted); });
    fmt::print("{} planted, {} missed: {}\n", planted.count, planted.missed.size(), fmt::join(planted.missed, " "));
    CHECK(std::cmp_less(planted.missed.size() * 10, planted.count));
}

} // namespace kdbg::explain
