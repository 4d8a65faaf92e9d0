#include "core/base/files.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"
#include "tests/support/replay_rig.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

namespace kdbg::test {

using Catch::Matchers::ContainsSubstring;

TEST_CASE("explain blames the compiler, and writes a reproducer of one program that judges its cell") {
    const TemporaryDirectory folder;
    const Run explained = runKdbg({"explain", "--json", dataPath("sessions/miscompiled.kdbgsession"),
                                   "--kernel=product", "--python=/no/python", "--reproducer", folder / "bug"});
    CHECK(explained.status == 1);
    const nlohmann::json blame = explained.json()["blame"];
    CHECK(blame["culprit"] == "compiler");
    CHECK(blame["stage"] == "ttgir");
    CHECK(blame["pass"] == "tritongpu-pipeline");
    CHECK(blame["op"]["source"]["line"] == 23);
    CHECK(blame["cell"]["program"] == nlohmann::json{0, 0, 0});
    CHECK(nlohmann::json::parse(readFile(folder / "bug/job.json").view())["grid"] == nlohmann::json{1, 1, 1});

    // The stand-in driver computes nothing, so the cell is wrong.
    const Run reproduced = run({python(), blame["reproducer"], "--skip=1", "--skip=2", "--skip=3", "--skip=4"},
                               {.environment = standInEnvironment()});
    CHECK(reproduced.status == 1);
    CHECK_THAT(reproduced.out, ContainsSubstring("and the source computes 616.578125"));
    CHECK_THAT(reproduced.out, ContainsSubstring("the recorded ttgir: WRONG: out[0, 0] is "));
}

TEST_CASE("explain starts no Python and no GPU for a kernel that computes what its source says") {
    const Run explained = runKdbg(
        {"explain", dataPath("sessions/miscompiled.kdbgsession"), "--kernel=double", "--gpu", "--python=/no/python"});
    CHECK(explained.status == 0);
    CHECK_THAT(explained.out, ContainsSubstring("double computes what its source says"));
}

TEST_CASE("A reproducer reads a cell of each width as NumPy does") {
    const Run checked = run({python(), "-B", "-c", R"(
import ml_dtypes, numpy, expectation
types = {"f16": "f2", "bf16": ml_dtypes.bfloat16, "f32": "f4", "f64": "f8", "i16": "i2", "i64": "i8", "ui32": "u4"}
for name, kind in types.items():
    cells = numpy.array([1, 3e9 if name == "ui32" else -7]).astype(kind)
    expected = {"cell": "x", "type": name, "offset": cells.itemsize, "bytes": cells.itemsize, "allowed": "0.5"}
    for error, is_right in ((0.25, True), (1, False)):
        assert expectation.judge({**expected, "value": str(float(cells[1]) + error)}, cells.tobytes())[0] == is_right
)"},
                            {.folder = sourcePath("core/replay/runner")});
    CHECK(checked.err.empty());
    CHECK(checked.status == 0);
}

} // namespace kdbg::test
