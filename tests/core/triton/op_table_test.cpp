#include "core/base/files.h"
#include "core/ir/types.h"
#include "core/triton/attributes.h"
#include "core/triton/flow.h"
#include "core/triton/operands.h"
#include "core/triton/ops.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_container_properties.hpp>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace kdbg::triton {
namespace {

std::vector<std::string> irFilesIn(const std::filesystem::path& folder) {
    std::vector<std::string> files;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
        const std::string path = entry.path().string();
        if (path.ends_with(".ttir") || path.ends_with(".ttgir") || path.ends_with(".mlir") ||
            path.ends_with(".ttir.txt")) {
            files.push_back(path);
        }
    }
    REQUIRE_FALSE(files.empty());
    return files;
}

std::set<std::string> unknownOpsIn(const std::filesystem::path& folder) {
    std::set<std::string> names;
    for (const std::string& file : irFilesIn(folder)) {
        const ir::Module module(readFile(file));
        for (const ir::OpId op : module.allOps()) {
            // The tests of compilers make up ops with no dialect.
            if (kindOf(module, op) == Op::Unknown && module.name(op).find('.') != std::string_view::npos) {
                names.emplace(module.name(op));
            }
        }
    }
    return names;
}

/// The kernel's ops, without those that only the generic form spells.
std::vector<ir::OpId> spelledOps(const ir::Module& module) {
    std::vector<ir::OpId> ops = module.nestedOps(kernelFunction(module));
    std::erase_if(ops, [&](ir::OpId op) {
        const Op kind = kindOf(module, op);
        return kind == Op::WarpPartitions || (kind == Op::Yield && module.operands(op).empty());
    });
    return ops;
}

/// The forms name values differently, so each operand is given by the place of what defines it.
std::string namedOperandsOf(const ir::Module& module, const std::vector<ir::OpId>& ops, ir::OpId op) {
    const Operands operands(module, op);
    std::string text;
    for (std::size_t field = 0; field <= indexOf(Field::Values); ++field) {
        for (const ir::ValueId id : operands.all(static_cast<Field>(field))) {
            const ir::Value& value = module[id];
            const ir::OpId first = value.isArgument() ? module[value.block].begin : value.op;
            text += fmt::format("field {}: {} {} of {}; ", field, value.isArgument() ? "argument" : "result",
                                value.index, std::ranges::lower_bound(ops, first) - ops.begin());
        }
    }
    return text;
}

std::string attributesOf(const ir::Module& module, ir::OpId op) {
    switch (kindOf(module, op)) {
    case Op::ProgramId:
    case Op::ProgramCount: return fmt::to_string(gridAxisOf(module, op).value());
    case Op::CompareI: return fmt::to_string(indexOf(integerPredicateOf(module, op).value()));
    case Op::CompareF: {
        const auto [less, equal, greater, unordered] = floatPredicateOf(module, op).value();
        return fmt::format("{} {} {} {}", less, equal, greater, unordered);
    }
    case Op::Dot:
    case Op::WarpGroupDot: return fmt::to_string(indexOf(precisionOf(module, op)));
    case Op::Load:
    case Op::MakeDescriptor:
    case Op::MakeTensorMap: return fmt::to_string(indexOf(paddingOf(module, op)));
    case Op::ConvertF: return fmt::to_string(roundsTowardZero(module, op));
    case Op::BarrierInit: return fmt::format("{}", literalsOf(module, op, "count"));
    case Op::BarrierExpect: return fmt::format("{}", literalsOf(module, op, "size"));
    case Op::DotWait: return fmt::to_string(waitsForAllDots(module, op));
    default: return fmt::to_string(warpsOf(module, module[op].block));
    }
}

} // namespace

TEST_CASE("every kind of op has a row, and every name belongs to one kind") {
    REQUIRE(opTable().size() == indexOf(Op::InsertStrided) + 1);
    std::set<std::string> names;
    for (std::size_t index = 1; index < opTable().size(); ++index) {
        const OpRow& row = opTable()[index];
        CAPTURE(index, row.names);
        CHECK(indexOf(row.kind) == index);
        CHECK_FALSE(row.names.empty());
        for (const auto word : std::views::split(row.names, ' ')) {
            const std::string name(word.begin(), word.end());
            CHECK(names.insert(name).second);
            CHECK(kindOf(name) == row.kind);
        }
    }
    CHECK(kindOf("triton_gpu.local_alloc") == Op::SharedAlloc);
    CHECK(kindOf("other.local_alloc") == Op::Unknown);
}

TEST_CASE("every declaration of operands can be read") {
    for (const OpRow& row : opTable().subspan(1)) {
        CAPTURE(row.names);
        for (const std::string& spelled :
             {fmt::format("{} %a", nameOf(row.kind)), fmt::format("\"{}\"(%a) : (i32) -> ()", nameOf(row.kind))}) {
            const ir::Module module(spelled);
            REQUIRE(kindOf(module, ir::OpId{0}) == row.kind);
            CHECK_NOTHROW(Operands(module, ir::OpId{0}));
        }
    }
}

TEST_CASE("the custom and the generic form give the same operands and attributes") {
    const TemporaryDirectory folder;
    const std::vector<std::string> files = irFilesIn(test::dataPath("hopper/compiled"));
    std::vector command{test::python().string(), test::sourcePath("tests/core/triton/generic_form.py").string(),
                        folder.path().string()};
    command.insert(command.end(), files.begin(), files.end());
    const test::Run printing = test::run(command);
    INFO(printing.err);
    REQUIRE(printing.status == 0);

    for (std::size_t number = 0; number < files.size(); ++number) {
        const ir::Module custom(readFile(folder / fmt::format("{}.custom", number)));
        const ir::Module generic(readFile(folder / fmt::format("{}.generic", number)));
        const std::vector<ir::OpId> customOps = spelledOps(custom);
        const std::vector<ir::OpId> genericOps = spelledOps(generic);
        REQUIRE(customOps.size() == genericOps.size());
        for (std::size_t at = 0; at < customOps.size(); ++at) {
            const ir::OpId op = customOps[at];
            const ir::OpId twin = genericOps[at];
            CAPTURE(files[number], custom.text(custom[op].text).substr(0, 200));
            REQUIRE(generic.isGeneric(twin));
            REQUIRE(kindOf(custom, op) == kindOf(generic, twin));
            const std::string operands = namedOperandsOf(custom, customOps, op);
            CHECK(operands == namedOperandsOf(generic, genericOps, twin));
            if (!rowOf(kindOf(custom, op)).operands.empty()) {
                CHECK(std::cmp_equal(std::ranges::count(operands, ';'), custom.operands(op).size()));
            }
            CHECK(attributesOf(custom, op) == attributesOf(generic, twin));
        }
    }
}

TEST_CASE("the table knows every op of the kernels that were compiled for Hopper") {
    // XLA lowers these before it hands a kernel to Triton.
    CHECK(unknownOpsIn(test::dataPath("hopper")) ==
          std::set<std::string>{"stablehlo.broadcast_in_dim", "stablehlo.convert", "stablehlo.divide",
                                "stablehlo.dot_general", "stablehlo.reduce", "stablehlo.subtract"});
    CHECK_THAT(unknownOpsIn(test::dataPath("schedule")), Catch::Matchers::IsEmpty());
}

TEST_CASE("the table knows all but a few ops of other projects' IR") {
    CHECK_THAT(unknownOpsIn(test::corpusPath("triton")), Catch::Matchers::IsEmpty());
    CHECK(unknownOpsIn(test::corpusPath("intel")) == std::set<std::string>{"triton_intel_gpu.broadcast"});
}

} // namespace kdbg::triton
