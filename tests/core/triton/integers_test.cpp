#include "core/base/files.h"
#include "core/ir/types.h"
#include "core/triton/attributes.h"
#include "core/triton/integers.h"
#include "tests/support/numpy.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <fmt/format.h>

#include <array>
#include <random>
#include <sstream>

namespace kdbg::test {
namespace {

constexpr auto kOps = std::to_array<std::string_view>(
    {"addi",  "subi",  "muli",     "divsi",     "divui",     "ceildivsi", "ceildivui", "floordivsi", "remsi",
     "remui", "andi",  "ori",      "xori",      "shli",      "shrsi",     "shrui",     "minsi",      "maxsi",
     "minui", "maxui", "cmpi eq,", "cmpi slt,", "cmpi sge,", "cmpi ult,", "cmpi ugt,", "cmpi ule,"});

/// Functions that each return one op on two constants. None overflows a division or shifts too far.
std::string randomFunctions(int count) {
    std::mt19937_64 random(3);
    std::string text;
    for (int number = 0; number < count; ++number) {
        const std::string_view op = kOps[random() % kOps.size()];
        const unsigned bits = 8U << random() % 4;
        const auto operand = [&] { return static_cast<std::int64_t>(random()) >> (64 - 1 - random() % bits) | 1; };
        const std::int64_t first = operand();
        const std::int64_t second = op.starts_with("sh") ? static_cast<std::int64_t>(random() % bits) : operand();
        text += fmt::format("func.func @f{0}() -> i{1} {{\n%a = arith.constant {2} : i{3}\n"
                            "%b = arith.constant {4} : i{3}\n%c = arith.{5} %a, %b : i{3}\nreturn %c : i{1}\n}}\n",
                            number, op.starts_with("cmpi") ? 1 : bits, first, bits, second, op);
    }
    return text;
}

std::vector<ir::ValueId> returnedValues(const ir::Module& module) {
    std::vector<ir::ValueId> values;
    for (const ir::OpId op : module.allOps()) {
        if (module.name(op).ends_with("return")) {
            values.push_back(module.operand(op, 0));
        }
    }
    return values;
}

} // namespace

TEST_CASE("integer ops of every width give what MLIR folds them to") {
    const ir::Module module(randomFunctions(800));
    const Run folding = run({llvmTool("mlir-opt"), "--canonicalize"}, {.input = std::string(module.text())});
    INFO(folding.err);
    const ir::Module folded(folding.out);
    const std::vector<ir::ValueId> ours = returnedValues(module);
    const std::vector<ir::ValueId> theirs = returnedValues(folded);
    REQUIRE(theirs.size() == 800);
    for (std::size_t at = 0; at < ours.size(); ++at) {
        const ir::OpId op = module.definingOp(ours[at]);
        const int bits = ir::bitWidth(ir::typeOf(module, module.operand(op, 0)).value().element).value();
        const std::int64_t first = ir::constantInteger(module, module.operand(op, 0)).value();
        const std::int64_t second = ir::constantInteger(module, module.operand(op, 1)).value();
        CAPTURE(module.text(module[op].text), first, second);
        const triton::Op kind = triton::kindOf(module, op);
        const std::int64_t result =
            kind == triton::Op::CompareI
                ? triton::compare(triton::integerPredicateOf(module, op).value(), first, second, bits)
                : triton::evaluate(kind, first, second, bits);
        CHECK(result == ir::constantInteger(folded, theirs[at]).value());
    }
}

TEST_CASE("integer ops, comparisons, casts and trip counts agree with NumPy") {
    std::istringstream lines(runNumpy(std::string(readFile(sourcePath("tests/core/triton/integer_oracle.py")).view())));
    std::string name;
    int bits = 0;
    std::int64_t first = 0;
    std::int64_t second = 0;
    std::int64_t third = 0;
    std::int64_t expected = 0;
    int cases = 0;
    for (; lines >> name >> bits >> first >> second >> third >> expected; ++cases) {
        CAPTURE(name, bits, first, second, third);
        const triton::Op kind = triton::kindOf(name);
        if (kind == triton::Op::For) {
            REQUIRE(std::cmp_equal(triton::tripCount(first, second, third), expected));
        } else if (kind == triton::Op::CompareI) {
            REQUIRE(triton::compare(static_cast<triton::Predicate>(third), first, second, bits) == (expected != 0));
        } else if (triton::isIntegerArithmetic(kind)) {
            REQUIRE(triton::evaluate(kind, first, second, bits) == expected);
        } else {
            REQUIRE(triton::castInteger(kind, first, bits, static_cast<int>(third)) == expected);
        }
    }
    CHECK(lines.eof());
    CHECK(cases > 10'000);
}

} // namespace kdbg::test
