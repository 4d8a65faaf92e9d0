// Kernels that real Tritons compile, at every stage, against NumPy.

#include "core/base/files.h"
#include "tests/core/interpreter/interpreted.h"
#include "tests/support/numpy.h"
#include "tests/support/paths.h"
#include "tests/support/tensors.h"

#include <catch2/generators/catch_generators.hpp>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace kdbg::test {
namespace {

tensor::Tensor tensorInFile(const nlohmann::json& entry) {
    return {.type = tensor::elementTypeNamed(entry["type"].get<std::string>()).value(),
            .shape = entry["shape"],
            .data = makeBlob(readFile(entry["file"].get<std::string>()))};
}

void checkStage(const nlohmann::json& launch, const std::string& file) {
    INFO(file);
    std::vector<interpreter::Input> inputs;
    for (const nlohmann::json& argument : launch["arguments"]) {
        inputs.push_back(argument.is_number() ? interpreter::Input{.bits = argument.get<std::uint64_t>()}
                                              : interpreter::Input{.tensor = tensorInFile(argument)});
    }
    const Interpreted done(std::string(readFile(file).view()), inputs, launch["grid"]);
    CHECK(done.outcome.stopped.empty());
    for (const nlohmann::json& output : launch["expected"]) {
        const interpreter::Agreement agreement = done.compare(output[0], tensorInFile(output[1]));
        INFO("argument " << output[0] << ", " << done.kernel.describe(agreement.whyUnknown));
        CHECK(agreement.comparison.mismatches + agreement.comparison.unknown + agreement.undefined == 0);
        // Where a GPU may fuse or approximate, the bound is not zero, but the values are still IEEE's.
        CHECK((launch["exact"] ? agreement.unequal == 0 : agreement.typicalError < 0.01));
    }
}

/// `list` names the Triton, as scripts/env does. Returns how many launches there were.
std::size_t checkCases(const std::string& list, const std::vector<std::string>& arguments) {
    const TemporaryDirectory folder;
    std::vector<std::string> command{python(), "-B", sourcePath("tests/core/interpreter/write_cases.py"),
                                     folder.path()};
    command.insert(command.end(), arguments.begin(), arguments.end());
    RunOptions options{.environment = {{"TRITON_CACHE_DIR", folder / "cache"}, {"OPENBLAS_NUM_THREADS", "1"}}};
    if (list != "python") {
        options.environment["PYTHONPATH"] = installedEnvironment(list);
    }
    const nlohmann::json launches = run(command, options).json();
    for (const nlohmann::json& launch : launches) {
        CHECK(launch["stages"].size() == 3);
        for (const std::string file : launch["stages"]) {
            checkStage(launch, file);
        }
    }
    return launches.size();
}

std::string xlaFusion(const std::string& name) {
    return std::string(readFile(dataPath("hopper/xla/module_2650.jit_block." + name + ".ttir.txt")).view());
}

} // namespace

TEST_CASE("Random kernels compute what NumPy does") {
    const auto [list, seed, count] =
        GENERATE(table<std::string, int, std::size_t>({{"python", 1, 32}, {"oldest", 2, 8}, {"newest", 3, 8}}));
    CHECK(checkCases(list, {"random", std::to_string(seed), std::to_string(count)}) == count);
}

TEST_CASE("Pipelined matmuls for each kind of GPU compute NumPy's product") {
    CHECK(checkCases("python", {"pipelined", "80", "90", "100", "gfx942"}) == 9);
    CHECK(checkCases("oldest", {"pipelined", "80", "90"}) == 2);
    CHECK(checkCases("newest", {"pipelined", "90", "100"}) == 5);
}

TEST_CASE("XLA's fusions compute what NumPy does") {
    const TemporaryDirectory folder;
    runNumpy(R"(random = np.random.default_rng(0)
a = random.integers(-9, 9, (1024, 1024), np.int8)
b = random.normal(size=(1024, 1024)).astype(ml_dtypes.bfloat16)
a.tofile('a'); b.tofile('b')
(a[:64] @ b.astype(float)).astype(ml_dtypes.bfloat16).tofile('product')
e = np.exp(b.astype(float))
(e / e.sum(1, keepdims=True)).astype('f').tofile('softmax'))",
             folder.path());
    using enum tensor::ElementType;
    const auto matrix = [&](const char* name, tensor::ElementType type, std::int64_t rows = 1024) {
        return tensor::Tensor{.type = type, .shape = {rows, 1024}, .data = makeBlob(readFile(folder / name))};
    };
    const Interpreted dot(xlaFusion("gemm_fusion_dot_general.1"),
                          {{.tensor = matrix("a", I8)}, {.tensor = matrix("b", BF16)}, {.tensor = matrix("b", BF16)}},
                          {8, 1, 1});
    CHECK(dot.compare(2, matrix("product", BF16, 64)).comparison.equal() == true);
    tensor::Tensor zeros = matrix("softmax", F32);
    zeros.data = makeBlob(std::string(zeros.data->size(), '\0'));
    const Interpreted softmax(xlaFusion("triton_softmax.2"), {{.tensor = matrix("b", BF16)}, {.tensor = zeros}},
                              {512, 1, 1});
    CHECK(softmax.compare(1, matrix("softmax", F32)).comparison.equal() == true);
    CHECK(softmax.compare(1, zeros).comparison.mismatches == 1024UL * 1024);
}

} // namespace kdbg::test
