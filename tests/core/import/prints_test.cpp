#include "core/base/files.h"
#include "core/import/print_table.h"
#include "core/import/prints.h"
#include "core/ir/module.h"
#include "core/tensor/properties.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>

#include <algorithm>

namespace kdbg::importer {
namespace {

/// Two launches of the kernel that printed small.log, among other output, as a terminal would carry it.
session::Session capturedTwice() {
    session::Session session;
    const KernelId kernel = session.add(session::Kernel{.name = "print_tile"});
    session.add(session::Document{"k.ttgir", ir::Stage::Ttgir, kernel,
                                  makeBlob(readFile(test::dataPath("prints/small.ttgir")))});
    session::Output output{.name = "stdout"};
    std::string text = "\x1b[1mstarting\x1b[0m\r\n";
    const Bytes recording = readFile(test::dataPath("hopper/prints/small.log"));
    for (int launch = 0; launch < 2; ++launch) {
        const std::uint64_t begin = text.size();
        for (const char c : recording.view()) {
            text += c == '\n' ? "\r\n" : std::string(1, c);
        }
        const auto setup = session.launches.intern(timeline::Setup{.kernel = kernel});
        output.spans.push_back({begin, text.size(), session.launches.add({.start = launch, .setup = setup})});
        text += "done\r\n";
    }
    output.text = makeBlob(text);
    session.outputs.push_back(output);
    return session;
}

} // namespace

TEST_CASE("A capture's prints fold by launch, with what the kernel's IR says") {
    session::Session session = capturedTwice();
    foldPrints(session);
    foldPrints(session);
    REQUIRE(session.tensors.size() == 8);
    CHECK(session.warnings().empty());
    const tensor::Tensor& last = session.tensors.back();
    CHECK(last.origin.launch == LaunchId{1});
    CHECK(last.origin.program == Dim3{1, 0, 0});
    CHECK(last.origin.iteration == 1);
    CHECK(propertyOf(last, tensor::kRepeat) == "4");
    CHECK_FALSE(hasFlag(last, tensor::kTypeGuessed));
    const ir::Module module(session.documents[0].content->readAll());
    CHECK(module.name(module.find(last.origin.op.value())) == "tt.print");
}

TEST_CASE("Bookmarks stay on their tensors when prints are folded again") {
    session::Session session = capturedTwice();
    foldPrints(session, {.repeat = 1});
    const auto lastOf = [&](std::int64_t iteration) {
        const auto found = std::ranges::find(session.tensors.rbegin(), session.tensors.rend(), iteration,
                                             [](const tensor::Tensor& one) { return one.origin.iteration; });
        return static_cast<TensorId>(session.tensors.rend() - found - 1);
    };
    session.bookmarks = {{.tensor = lastOf(1), .element = tensor::Shape{1, 2}}, {.tensor = lastOf(7)}};
    session.bookmarks.push_back({.tensor = session.add(tensor::Tensor{.name = "saved"})});
    foldPrints(session);
    CHECK(session.bookmarks[0].tensor == lastOf(1));
    CHECK(session.bookmarks[0].element == tensor::Shape{1, 2});
    CHECK_FALSE(session.bookmarks[1].tensor);
    CHECK(session.bookmarks[2].tensor == TensorId{0});
}

TEST_CASE("The raw lines can be filtered") {
    const PrintTable table(capturedTwice());
    REQUIRE(table.size() == 1027);
    CHECK(table.row(0).text == "starting");
    CHECK_FALSE(table.row(0).isPrint);
    CHECK(table.find({.onlyPrints = true}).size() == 1024);
    CHECK(table.find({.text = "nan (1, 2)"}).size() == 8);
    CHECK(table.find({.label = "other*"}).empty());

    const auto rows =
        table.find({.label = "t*", .program = Dim3{1, 0, 0}, .index = tensor::Shape{0, 0}, .launch = LaunchId{1}});
    REQUIRE(rows.size() == 8);
    const PrintRow row = table.row(rows[0]);
    CHECK(row.line == 514 + 129);
    CHECK(row.label == "tile");
    CHECK(row.value == "-0.033446");
}

} // namespace kdbg::importer
