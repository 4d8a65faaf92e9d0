#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/fuzz/mutator.h"
#include "tests/fuzz/seeds.h"
#include "tests/fuzz/targets.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators_range.hpp>

#include <algorithm>
#include <cstdlib>
#include <fstream>

namespace kdbg::fuzz {
namespace {

unsigned numberFrom(const char* variable, unsigned otherwise) {
    const char* text = std::getenv(variable);
    return parseNumber<unsigned>(text ? text : "").value_or(otherwise);
}

} // namespace

TEST_CASE("each input that the fuzzer has found is now read or refused") {
    int finds = 0;
    for (const auto& folder : std::filesystem::directory_iterator(test::sourcePath("tests/fuzz/finds"))) {
        const auto target = std::ranges::find(targets(), folder.path().filename().string(), &Target::name);
        REQUIRE(target != targets().end());
        for (const auto& file : std::filesystem::directory_iterator(folder)) {
            CAPTURE(file.path());
            CHECK_NOTHROW(target->run(readFile(file).view()));
            ++finds;
        }
    }
    CHECK(finds > 0);
}

TEST_CASE("mutated inputs are read or refused") {
    const Target& target = targets()[GENERATE(Catch::Generators::range(std::size_t{0}, targets().size()))];
    const std::string name(target.name);
    DYNAMIC_SECTION(name) {
        const std::vector<std::string> seeds = seedsOf(name);
        REQUIRE_FALSE(seeds.empty());
        // A seed that is refused at the door would leave the reader untried.
        for (std::size_t seed = 0; seed < std::min<std::size_t>(seeds.size(), 16); ++seed) {
            CAPTURE(seed);
            CHECK_NOTHROW(target.read(seeds[seed]));
        }
        // It is left behind, so that even a crash can be repeated.
        const std::filesystem::path latest = test::buildPath("tests/fuzz/latest-" + name);
        CAPTURE(latest);
        const unsigned first = numberFrom("KDBG_FUZZ_SEED", 0);
        for (unsigned number = first; number < first + numberFrom("KDBG_FUZZ_RUNS", 30); ++number) {
            const std::string input = mutated(seeds, number);
            std::ofstream(latest, std::ios::binary) << input;
            CAPTURE(number);
            REQUIRE_NOTHROW(target.run(input));
        }
    }
}

} // namespace kdbg::fuzz
