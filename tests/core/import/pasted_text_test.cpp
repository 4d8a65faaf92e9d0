#include "core/base/files.h"
#include "core/import/inputs.h"
#include "core/ir/listing.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

namespace kdbg::importer {
namespace {

session::Session sessionOfPasted(std::string_view text) {
    const TemporaryDirectory folder;
    writeFile(folder / "pasted.txt", text);
    return open(folder / "pasted.txt");
}

} // namespace

TEST_CASE("no-break spaces in IR are spaces") {
    const session::Session session = sessionOfPasted("define void @f() {\n  ret\u00a0void\n}\n");
    const ir::ListingPtr listing = ir::listingOf(session.documents.at(0).content, ir::Stage::Llvm);
    CHECK(listing->problems().empty());
    CHECK(listing->itemCount() == 1);
}

TEST_CASE("a profile of Proton's may stand in a Markdown block") {
    const session::Session session = sessionOfPasted(R"(```json
// from the nightly run
[{"frame": {"name": "k"}, "children": [], "metrics": {"stalled_wait": 7}}]
```
)");
    CHECK(session.stalls.at(0).counts.at(0).samples == 7);
}

TEST_CASE("Nsight Compute's counts may have become floats, and a garbled row is not lost in silence") {
    const session::Session session =
        sessionOfPasted("Address,stall_wait,stall_wait （Not Issued）\n0x10,7.0,3\n1.4E+14,5,5\n");
    REQUIRE(session.stalls.at(0).counts.size() == 1);
    CHECK(session.stalls[0].counts[0].samples == 7);
    CHECK_THAT(session.warnings().at(0), Catch::Matchers::ContainsSubstring("'1.4E+14' is no address"));
}

TEST_CASE("each row of Nsight Compute's is read by the titles above it") {
    const session::Session session =
        sessionOfPasted("Address,stall_wait\n0x10,7\nAddress,Source,stall_drain\n0x20,NOP,2\n");
    CHECK(session.stalls.at(0).counts ==
          std::vector<session::StallCount>{{.address = 0, .reason = "wait", .samples = 7},
                                           {.address = 16, .reason = "drain", .samples = 2}});
}

} // namespace kdbg::importer
