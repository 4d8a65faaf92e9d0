#include "core/analysis/stores/cell_stores.h"
#include "core/analysis/values/tensor_choice.h"
#include "core/import/inputs.h"
#include "tests/support/paths.h"
#include "tests/support/snapshots.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>

namespace kdbg::analysis {
namespace {

using Catch::Matchers::ContainsSubstring;

/// tests/gpu/programs/stores.py on an H100.
const session::Session& recorded() {
    static const session::Session session = importer::open(test::dataPath("sessions/stores.kdbgsession"));
    return session;
}

const tensor::Tensor& outputOf(const std::string& kernel) {
    return recorded()[findTensors(recorded(), tensorsIn(recorded(), {}), kernel + ":out").at(0)];
}

std::string storeOfFirstCell(const std::string& body) {
    session::Session session;
    test::addSnapshottedLaunch(session, "k", test::matrix(0), test::matrix(1), test::matrix(2),
                               "tt.func public @k(%x: !tt.ptr<f32>, %out: !tt.ptr<f32>) {\n"
                               "%one = arith.constant 1.0 : f32\n%0 = arith.constant 0 : i32\n" +
                                   body + "\ntt.return\n}\n");
    return describe(findStores(session, session.tensors.back(), {0, 0}));
}

} // namespace

TEST_CASE("The program that is found for a cell is the one that stored it on the GPU") {
    const std::string kernel = GENERATE("grouped", "persistent", "causal", "block_pointer", "device_descriptor",
                                        "host_descriptor", "scatter", "computed_index");
    const tensor::Tensor& out = outputOf(kernel);
    const tensor::Cells cells(out);
    for (std::uint64_t cell = cells.count() - 1; cell < cells.count(); cell -= 97) {
        const StoreSearch search = findStores(recorded(), out, tensor::cellIndex(out.shape, cell));
        INFO(kernel << ", cell " << cell << ": " << describe(search));
        REQUIRE(search.obstacle.empty());
        REQUIRE(search.count == (cells.value(cell) < 0 ? 0U : 1U));
        for (const CellStore& store : search.stores) {
            REQUIRE(store.program[0] + 100 * store.program[1] == cells.value(cell));
            REQUIRE(std::ranges::count(store.cells, cell) == 1);
            REQUIRE(
                std::ranges::all_of(store.cells, [&](auto other) { return cells.code(other) == cells.code(cell); }));
        }
    }
}

TEST_CASE("A store is named with its iteration, its source line and its rivals") {
    // Tile 8 of 9 is the third of program 0, and the tensor's edges cut it to 6x24.
    const StoreSearch last = findStores(recorded(), outputOf("persistent"), {69, 87});
    CHECK_THAT(describe(last),
               ContainsSubstring("Stored by program (0, 0, 0) in iteration 2: tt.store at stores.py:") &&
                   ContainsSubstring("as [5, 23] of its tile."));
    CHECK(last.stores.at(0).cells.size() == 6UL * 24);
    CHECK_THAT(describe(findStores(recorded(), outputOf("atomic"), {0, 3})),
               ContainsSubstring("3 stores reach this cell, from program (1, 0, 0) too"));
}

TEST_CASE("A mask that depends on an input's floats is worked out") {
    // The input's cells lie between 1 and 2.
    const auto storeIf = [](const std::string& predicate) {
        return storeOfFirstCell("%v = tt.load %x : !tt.ptr<f32>\n%c = arith.cmpf " + predicate +
                                ", %v, %one : f32\ntt.store %out, %one, %c : !tt.ptr<f32>");
    };
    CHECK_THAT(storeIf("oge"), ContainsSubstring("Stored by program (0, 0, 0)"));
    CHECK_THAT(storeIf("olt"), ContainsSubstring("No store"));
    CHECK_THAT(storeOfFirstCell("%p = tt.splat %out : !tt.ptr<f32> -> tensor<2x!tt.ptr<f32>>\n"
                                "%v = tt.splat %one : f32 -> tensor<2xf32>\ntt.store %p, %v : tensor<2x!tt.ptr<f32>>"),
               ContainsSubstring("[1] of that tile goes there too"));
}

TEST_CASE("An address that cannot be worked out is called unknown, with the reason") {
    CHECK_THAT(storeOfFirstCell("%i = new.index : () -> i32\n%p = tt.addptr %out, %i : !tt.ptr<f32>, i32\n"
                                "tt.store %p, %one : !tt.ptr<f32>"),
               ContainsSubstring("Its store is unknown") && ContainsSubstring("new.index"));
    // What the launch changes cannot be read from the snapshot.
    const std::string onData = "%v = tt.load %out : !tt.ptr<f32>\n%c = arith.cmpf ogt, %v, %one : f32\n";
    CHECK_THAT(storeOfFirstCell(onData + "tt.store %out, %one, %c : !tt.ptr<f32>"),
               ContainsSubstring("Perhaps stored") && ContainsSubstring("which the launch also changes"));
    CHECK_THAT(storeOfFirstCell(onData + "scf.if %c {\ntt.store %out, %one : !tt.ptr<f32>\n}"),
               ContainsSubstring("Perhaps stored"));
    CHECK_THAT(storeOfFirstCell("tt.call @helper(%out) : (!tt.ptr<f32>) -> ()"), ContainsSubstring("unknown"));
    CHECK_THAT(storeOfFirstCell("tt.call @helper(%x) : (!tt.ptr<f32>) -> ()"), ContainsSubstring("No store"));
    const session::Session withoutIr = test::chainedRun(0, 0);
    CHECK_THAT(describe(findStores(withoutIr, withoutIr.tensors.back(), {0, 0})), ContainsSubstring("no Triton IR"));
}

} // namespace kdbg::analysis
