// Times the two questions that the interpreter must answer at once, reading of the IR included.

#include "core/base/files.h"
#include "core/interpreter/agreement.h"
#include "core/interpreter/run.h"
#include "tests/support/paths.h"
#include "tests/support/tensors.h"

#include <fmt/format.h>

#include <chrono>
#include <numeric>

namespace {

using namespace kdbg;

/// Counts accesses, and copies out each value that it is shown, as a watch does.
class CountingObserver : public interpreter::Observer {
public:
    explicit CountingObserver(const ir::Module& module) : m_module(module) {}

    void onAccess(const interpreter::Moment& moment, const interpreter::Access& /*access*/) override {
        ++accesses.at(moment.program[0] + 32 * moment.program[1]);
    }
    void onValue(const interpreter::Moment& /*moment*/, ir::ValueId value, interpreter::Tile& tile) override {
        const triton::Type type = triton::typeOf(m_module, value);
        values.push_back(tensorOf(tile, type.element, interpreter::Extent(type.shape)));
    }

    /// By program, so that no two threads share a count.
    std::array<std::uint64_t, 1024> accesses{};
    std::vector<tensor::Tensor> values;

private:
    const ir::Module& m_module;
};

/// `choose` adds each op that the question is about to the demand.
void timeQuestion(std::string_view title, const char* file, const std::vector<interpreter::Input>& inputs, Dim3 grid,
                  const std::function<void(const ir::Module&, ir::OpId, interpreter::Demand&)>& choose) {
    const Bytes text = readFile(test::dataPath(file));
    std::array<double, 9> milliseconds{};
    std::string seen;
    for (double& time : milliseconds) {
        const auto start = std::chrono::steady_clock::now();
        const ir::Module module(text);
        interpreter::Demand demand;
        std::ranges::for_each(module.allOps(), [&](ir::OpId op) { choose(module, op, demand); });
        const interpreter::Kernel kernel(module, triton::kernelFunction(module), demand);
        const interpreter::Launch launch = bindLaunch(module, kernel.function(), inputs, grid);
        interpreter::Memory memory(launch.regions);
        CountingObserver observer(module);
        const interpreter::Outcome outcome = run(kernel, launch, memory, {.observer = &observer});
        time = std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count();
        seen = fmt::format("{} programs, {} accesses, {} values", outcome.programs,
                           std::reduce(observer.accesses.begin(), observer.accesses.end()), observer.values.size());
    }
    std::ranges::sort(milliseconds);
    fmt::print("{}: {:.1f} ms ({})\n", title, milliseconds[milliseconds.size() / 2], seen);
}

} // namespace

int main() try {
    const interpreter::Input matrix{
        .tensor = test::makeTensor(tensor::ElementType::F16, {4096, 64},
                                   [](std::uint64_t cell) { return test::scattered(cell) * 4 - 6; })};
    const interpreter::Input size{.bits = 4096};
    timeQuestion("One program of attention over 4,096 keys, keeping each dot's result",
                 "hopper/compiled/attention_s3/attention.ttir", {matrix, matrix, matrix, matrix, size}, {1, 1, 1},
                 [](const ir::Module& module, ir::OpId op, interpreter::Demand& demand) {
                     demand.effects = true;
                     if (triton::kindOf(module, op) == triton::Op::Dot) {
                         demand.values.push_back(module.results(op).front());
                     }
                 });
    timeQuestion("All addresses of a matmul of 4096 cubed", "hopper/compiled/matmul_s3/matmul.ttir",
                 {{}, {}, {}, size, size, size}, {32, 32, 1},
                 [](const ir::Module& module, ir::OpId op, interpreter::Demand& demand) {
                     if (isBetween(triton::kindOf(module, op), triton::Op::Load, triton::Op::Store)) {
                         demand.accesses.push_back(op);
                     }
                 });
} catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 2;
}
