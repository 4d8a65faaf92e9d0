// `kdbg check` on recordings of faulty, mended and sound kernels. tests/gpu/programs/faults.py explains their marks.
#include "core/base/files.h"
#include "core/base/text.h"
#include "tests/support/paths.h"
#include "tests/support/process.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <regex>

namespace kdbg::test {
namespace {

struct FaultMark {
    /// FAULT, ADVICE, ALSO or MISSED.
    std::string role;
    std::string kind;
    std::string file;
    int line = 0;

    bool isAt(const nlohmann::json& source) const {
        return source.is_object() && source.at("line") == line &&
               source.at("file").get<std::string>().ends_with("/" + file);
    }

    bool fits(const nlohmann::json& finding) const {
        // Either of two conflicting accesses may lead the finding.
        const bool hasTwoSides = kind == "race" || kind == "missing_barrier" || kind == "autotune_side_effect";
        const auto isHere = [&](const nlohmann::json& source) { return isAt(source); };
        return finding.at("kind") == kind && (finding.at("severity") == "advice") == (role == "ADVICE") &&
               (isHere(finding.at("source")) || (hasTwoSides && std::ranges::any_of(finding.at("related"), isHere)));
    }
};

std::vector<FaultMark> faultMarksIn(const std::vector<std::string>& families) {
    const std::regex pattern("# (FAULT|ADVICE|ALSO|MISSED): (\\w+)");
    std::vector<FaultMark> marks;
    for (const std::string& family : families) {
        const Bytes contents = readFile(sourcePath("tests/gpu/programs/fault_scenes/" + family + ".py"));
        std::string_view text = contents.view();
        for (int number = 1; !text.empty(); ++number) {
            const std::string line(takeLine(text));
            for (std::sregex_iterator match(line.begin(), line.end(), pattern), end; match != end; ++match) {
                marks.push_back({match->str(1), match->str(2), family + ".py", number});
            }
        }
    }
    return marks;
}

std::string faultSession(const std::string& name) {
    return dataPath("faults/" + name + ".kdbgsession.gz");
}

/// Checks what holds for every session: the keys of the JSON, and a status of 1 exactly when there is an error.
nlohmann::json checkOfFaultSession(const std::string& name) {
    const Run run = runKdbg({"check", "--json", faultSession(name)});
    nlohmann::json report = run.json();
    CHECK(report.at("checked") > 0);
    for (const nlohmann::json& part : report.at("unchecked")) {
        CHECK((part.at("kernel").is_string() && part.at("reason").is_string()));
    }
    bool hasError = false;
    for (const nlohmann::json& finding : report.at("findings")) {
        CAPTURE(finding);
        CHECK(finding.at("count") >= 1);
        CHECK((finding.at("related").is_array() && finding.contains("program") && finding.contains("gain_ns")));
        hasError = hasError || finding.at("severity") == "error";
    }
    CHECK(run.status == (hasError ? 1 : 0));
    return report;
}

void checkOnlyMarkedFaults(const nlohmann::json& findings, const std::vector<FaultMark>& marks) {
    for (const FaultMark& mark : marks) {
        CAPTURE(mark.file, mark.line, mark.kind);
        const auto fits = [&](const nlohmann::json& finding) { return mark.fits(finding); };
        if (mark.role != "ALSO") {
            CHECK(std::ranges::any_of(findings, fits) == (mark.role != "MISSED"));
        }
    }
    for (const nlohmann::json& finding : findings) {
        CAPTURE(finding);
        const auto fits = [&](const FaultMark& mark) { return mark.fits(finding); };
        // The GPU's own report of a fault, and a doubt about the recording, accuse no line.
        const bool isAccusation =
            finding.at("severity") != "advice" && finding.at("kind") != "gpu_fault" && finding.at("kind") != "session";
        CHECK((!isAccusation || std::ranges::any_of(marks, fits)));
    }
}

void checkOnlyAdvice(const nlohmann::json& findings) {
    for (const nlohmann::json& finding : findings) {
        CAPTURE(finding);
        CHECK(finding.at("severity") == "advice");
    }
}

/// Returns the findings of the faulty session.
nlohmann::json checkFaultyAndMended(const std::string& name, const std::vector<FaultMark>& marks) {
    CAPTURE(name);
    nlohmann::json faulty = checkOfFaultSession(name).at("findings");
    checkOnlyMarkedFaults(faulty, marks);

    INFO("mended");
    const nlohmann::json mended = checkOfFaultSession(name + ".fixed");
    checkOnlyAdvice(mended.at("findings"));
    for (const FaultMark& mark : marks) {
        CAPTURE(mark.file, mark.line);
        CHECK(std::ranges::none_of(mended.at("findings"), [&](const auto& finding) { return mark.fits(finding); }));
    }
    // Silence proves nothing about a launch that was skipped.
    for (const nlohmann::json& part : mended.at("unchecked")) {
        CAPTURE(part);
        CHECK(part.at("what") == "values");
    }
    return faulty;
}

} // namespace

TEST_CASE("check names each fault in addresses at its line, and nothing in the mended kernels") {
    const auto marks = faultMarksIn({"bounds", "windows", "views", "overflows", "large", "races", "barriers"});
    REQUIRE(marks.size() >= 40);
    checkFaultyAndMended("addresses", marks);
}

TEST_CASE("check names each fault in values at its line, and nothing in the mended kernels") {
    const auto marks =
        faultMarksIn({"undefined", "uninitialised", "unwritten", "nonfinite", "precision", "autotune", "miscompiled"});
    REQUIRE(marks.size() >= 35);
    checkFaultyAndMended("values", marks);
}

TEST_CASE("check names the user's line in kernels that torch.compile launches") {
    checkFaultyAndMended("compiled", faultMarksIn({"compiled"}));
}

TEST_CASE("check explains a launch that faulted on the GPU") {
    checkFaultyAndMended("crash", faultMarksIn({"crash"}));
}

TEST_CASE("check names assorted faults at their lines, and nothing in the mended kernels") {
    const auto marks = faultMarksIn({"assorted"});
    REQUIRE(marks.size() >= 23);
    checkFaultyAndMended("assorted", marks);
}

TEST_CASE("check gives no error or warning on sound kernels") {
    const auto [name, leastChecked] = GENERATE(table<std::string, int>({{"sound", 50}, {"sound_assorted", 18}}));
    CAPTURE(name);
    const nlohmann::json report = checkOfFaultSession(name);
    checkOnlyAdvice(report.at("findings"));
    CHECK(report.at("checked") >= leastChecked);
    CHECK(report.at("checked_values") >= leastChecked);
}

TEST_CASE("check diagnoses the problems from bug reports") {
    struct Report {
        std::string name;
        std::vector<std::string> kinds;
        int line;
        /// What the findings must say.
        std::vector<std::string> words;
    };
    const Report report = GENERATE(values<Report>({
        {"unmasked_store", {"out_of_bounds", "race"}, 36, {"'neighbour'", "mask"}},
        {"int32_offset", {"overflow"}, 29, {"tl.int64"}},
        {"assumed_stride", {"outside_view"}, 33, {"1024", "\"line\":32"}},
        {"missing_barrier", {"missing_barrier"}, 32, {"tl.debug_barrier", "\"line\":29"}},
        {"autotune_accumulates", {"autotune_side_effect"}, 27, {"'out'", "reset_to_zero"}},
        {"masked_row_nan", {"nan"}, 40, {"-inf"}},
        {"padding_in_variance", {}, 0, {}},
    }));
    std::vector<FaultMark> marks;
    marks.reserve(report.kinds.size());
    for (const std::string& kind : report.kinds) {
        marks.push_back({"FAULT", kind, report.name + ".py", report.line});
    }
    const std::string findings = checkFaultyAndMended(report.name, marks).dump();
    for (const std::string& words : report.words) {
        CHECK_THAT(findings, Catch::Matchers::ContainsSubstring(words));
    }
}

} // namespace kdbg::test
