// benchmark_profile_answer KDBG [LAUNCHES]: saves a made-up decode loop, and times `kdbg profile` on it.

#include "core/base/files.h"
#include "core/session/session_file.h"
#include "tests/support/process.h"
#include "tests/support/simulated_program.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <span>

namespace {

using namespace kdbg;

/// 32 layers of 30 ops, of which attention has other shapes in every step.
session::Session decodeLoop(std::size_t launches) {
    test::SimulatedProgram program;
    std::vector<test::SimulatedProgram::Op> ops;
    std::vector<timeline::SetupId> setups;
    for (std::uint32_t op = 0; op < 32 * 30; ++op) {
        ops.push_back(
            {op % 3 == 0 ? "aten::mm" : "aten::mul",
             100 + op % 30,
             2,
             fmt::format("model.layers.{}.part{}", op / 30, op % 30 / 3),
             {test::tensorOperand("bfloat16", {1, 4096}), test::tensorOperand("bfloat16", {4096, 1024 + op % 30})}});
        setups.push_back(program.setupOf(ops.back()));
    }
    for (std::int64_t step = 0; static_cast<std::size_t>(step) * ops.size() < launches; ++step) {
        for (std::size_t op = 0; op < ops.size(); ++op) {
            if (op % 30 >= 27) {
                ops[op].inputs[1].shape[1] = step;
                setups[op] = program.setupOf(ops[op]);
            }
            program.launch(setups[op], 2 + static_cast<double>((op * 7 + static_cast<std::size_t>(step)) % 11) / 2);
        }
        program.item(20);
        program.work(21, 400);
    }
    return program.finish();
}

} // namespace

int main(int count, char** words) try {
    const std::span arguments(words, static_cast<std::size_t>(count));
    if (count < 2) {
        fmt::print(stderr, "usage: benchmark_profile_answer KDBG [LAUNCHES]\n");
        return 2;
    }
    const TemporaryDirectory folder;
    const std::string path = folder / "run.kdbgsession";
    const session::Session made = decodeLoop(count > 2 ? std::stoul(arguments[2]) : 1'000'000);
    session::save(made, path);
    fmt::print("{} launches from {} sites\n", made.launches.size(), made.host->sites.size());
    for (const char* option : {"--all", "--json"}) {
        std::array<double, 5> seconds{};
        for (double& each : seconds) {
            const auto begin = std::chrono::steady_clock::now();
            if (test::run({arguments[1], "profile", path, option}).status != 0) {
                return 1;
            }
            each = std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count();
        }
        std::ranges::sort(seconds);
        fmt::print("kdbg profile {}: {:.2f} s, the median of 5\n", option, seconds[2]);
    }
    return 0;
} catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    return 2;
}
