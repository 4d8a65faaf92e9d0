#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/finding_kinds.h"
#include "core/ir/listing.h"
#include "core/session/database.h"
#include "core/session/selector.h"
#include "core/session/session_file.h"
#include "tests/support/made_up_session.h"

#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

#include <algorithm>
#include <random>

namespace kdbg::session {
namespace {

using Catch::Matchers::ContainsSubstring;
using Catch::Matchers::StartsWith;
using namespace std::string_literals;

std::string randomBytes(std::size_t size) {
    std::mt19937 random(5);
    std::string bytes(size, '\0');
    std::ranges::generate(bytes, [&] { return static_cast<char>(random()); });
    return bytes;
}

/// Every field is set, and its text would break SQL that was put together from strings.
Session fullSession(std::size_t launches = 50) {
    Session session = test::madeUpSession(1, launches);
    session.properties = {{"command", "python 'a b'; DROP TABLE session"}, {"odd", "nul\0\xff"s}};
    session.processes[0].properties = {{"rank", "3"}};
    session.devices[0].properties = {{"compute_capability", "9.0"}};
    session.add(Document{"k.ttgir", ir::Stage::Ttgir, KernelId{1}, makeBlob("module {}"s), {{"a", "b"}}});
    session.add(Document{"empty", ir::Stage::Other, {}, makeBlob(""s)});
    session.sources["/src/k\"é.py"] = makeBlob("pass\n"s);
    session.outputs.push_back({"stdout", makeBlob("one\ntwo\n"s), {{4, 8, LaunchId{2}}}});
    session.add(tensor::Tensor{
        .name = "tile",
        .type = tensor::ElementType::I4,
        .packed = true,
        .shape = {2, 2},
        .strides = {1, 2},
        .data = makeBlob("!C"s),
        .known = makeBlob("\x07"s),
        .missing = 1,
        .origin = {tensor::Source::Print, KernelId{1}, LaunchId{2}, OpRef{hashOf("module {}"), 7}, Dim3{1, 2, 3}, 4},
        .notes = {"second", "first"},
        .properties = {{"c", "d"}}});
    session.stalls.push_back({KernelId{1}, "CUPTI", 3, {{16, "", 0, "wait", 5}, {{}, "k.py", 9, "barrier", 7}}});
    const auto label = session.ranges.intern(timeline::RangeLabel{"step '1'", "nvtx"});
    const auto thread = session.ranges.intern(timeline::RangeTrack{ProcessId{0}, "thread 1"});
    for (std::uint32_t index = 0; index < launches; ++index) {
        session.ranges.add({std::int64_t{index} * 100, 50, label, thread, index, index + 1});
    }
    session.losses.push_back({ProcessId{0}, {10, 20}, 12});
    session.bookmarks = {{"see 'this'", KernelId{1}, LaunchId{2}, OpRef{hashOf("module {}"), 7}, 4, Dim3{1, 2, 3},
                          TensorId{0}, tensor::Shape{1, 0}},
                         {"nowhere"}};
    session.lost = 12;
    session.findings = {{FindingKind::Hazard,
                         Severity::Advice,
                         "z",
                         "fix",
                         "k",
                         {{"bytes", "4"}},
                         3,
                         1'000,
                         SourcePlace{"a.py", 5},
                         {{"b.py", 9}, {"a.py", 2}},
                         KernelId{1},
                         LaunchId{2},
                         Dim3{1, 2, 3},
                         -4,
                         DocumentId{1},
                         8,
                         OpRef{hashOf("module {}"), 7},
                         TensorId{0}},
                        makeFinding(FindingKind::NoTimes, "a")};
    return session;
}

void requireSameLaunches(const Session& a, const Session& b) {
    REQUIRE(a.launches.size() == b.launches.size());
    CHECK(std::ranges::equal(a.launches.all(), b.launches.all()));
    CHECK(a.launches.setups() == b.launches.setups());
    CHECK(a.launches.tracks() == b.launches.tracks());
    CHECK(std::ranges::equal(a.ranges.all(), b.ranges.all()));
    CHECK(a.ranges.labels() == b.ranges.labels());
    CHECK(a.ranges.tracks() == b.ranges.tracks());
}

} // namespace

TEST_CASE("every field comes back from a saved session") {
    const TemporaryDirectory folder;
    const auto path = folder / "a b?%é#.kdbgsession";
    const Session saved = fullSession();
    save(saved, path);
    const Session read = GENERATE(true, false) ? open(path) : open(readFile(path), path);

    requireSameLaunches(saved, read);
    CHECK(read.properties == saved.properties);
    CHECK(read.stalls == saved.stalls);
    CHECK(read.lost == 12);
    CHECK(read.losses == saved.losses);
    CHECK(read.bookmarks == saved.bookmarks);
    CHECK(read.findings == saved.findings);
    CHECK(read.processes.at(0).properties.at("rank") == "3");
    CHECK(read.devices.at(0).properties == saved.devices[0].properties);
    CHECK(read.kernels.at(1).binary == saved.kernels[1].binary);
    CHECK(read.kernels.at(1).properties == saved.kernels[1].properties);
    CHECK(read.documentOf(KernelId{1}, ir::Stage::Ttgir) == DocumentId{0});
    CHECK(read.documents.at(0).properties.at("a") == "b");
    CHECK(read.documents.at(1).content->readAll().empty());
    CHECK(read.sources.at("/src/k\"é.py")->readAll().view() == "pass\n");
    const PrintSpan span = read.outputs.at(0).spans.at(0);
    CHECK(read.outputs[0].text->read(span.begin, span.end - span.begin).view() == "two\n");
    CHECK(span.launch == LaunchId{2});

    const auto fields = [](const tensor::Tensor& t) {
        return std::tuple(t.name, t.type, t.packed, t.shape, t.strides, hashOf(t.data->readAll().view()),
                          t.known->hash(), t.missing, t.origin.source, t.origin.kernel, t.origin.launch, t.origin.op,
                          t.origin.program, t.origin.iteration, t.notes, t.properties);
    };
    CHECK((fields(read.tensors.at(0)) == fields(saved.tensors[0])));
}

TEST_CASE("launches survive chunk boundaries, and marks set after their chunk was written") {
    const TemporaryDirectory folder;
    Session session = fullSession(GENERATE(65'536, 70'000));
    Writer writer(folder / "s");
    writer.update(session);
    CHECK_FALSE(std::filesystem::exists(folder / "s"));
    session.launches.mark(LaunchId{5}, timeline::MadeNan);
    writer.finish(session);
    requireSameLaunches(session, open(folder / "s"));
    CHECK(std::filesystem::file_size(folder / "s") < 12 * session.launches.size());
}

TEST_CASE("equal content is stored once and reads from any offset") {
    const TemporaryDirectory folder;
    const std::string bytes = randomBytes(2'500'000);
    Session session;
    for (const std::string& content : {bytes, bytes, bytes + "longer"}) {
        session.add(Document{"d", ir::Stage::Other, {}, makeBlob(content)});
    }
    save(session, folder / "s");
    CHECK(std::filesystem::file_size(folder / "s") < 3'100'000);

    const BlobPtr blob = open(folder / "s").documents.at(2).content;
    std::mt19937 random(9);
    for (int round = 0; round < 30; ++round) {
        const std::size_t offset = random() % bytes.size();
        const std::size_t length = random() % (bytes.size() - offset);
        CHECK(hashOf(blob->read(offset, length).view()) == hashOf(std::string_view(bytes).substr(offset, length)));
    }
}

TEST_CASE("a session can be saved over the file that it is read from") {
    const TemporaryDirectory folder;
    save(fullSession(), folder / "s");
    const Session first = open(folder / "s");
    save(first, folder / "s", {}, {.isForced = true});
    CHECK(first.documents[0].content->readAll().view() == "module {}");
    requireSameLaunches(first, open(folder / "s"));
}

TEST_CASE("a cancelled save leaves the old session") {
    const TemporaryDirectory folder;
    save(fullSession(), folder / "s");
    const Progress cancelling([](std::string_view, double) { return false; });
    CHECK_THROWS_AS(save(fullSession(99), folder / "s", cancelling, {.isForced = true}), Cancelled);
    CHECK(open(folder / "s").launches.size() == 50);
}

TEST_CASE("a session that contradicts itself is refused") {
    const TemporaryDirectory folder;
    save(fullSession(), folder / "s");
    const char* edit = GENERATE(
        "DELETE FROM variant WHERE id = 1", "DELETE FROM setup WHERE id = 5",
        "DELETE FROM launch_column WHERE name = 'duration'", "UPDATE launch_chunk SET count = 49",
        "UPDATE tensor SET shape = '2,200'", "UPDATE tensor SET launch = 50", "UPDATE print_span SET end_byte = 9",
        "UPDATE content SET size = 1e15", "UPDATE track SET process = -1", "DROP TABLE note", "DELETE FROM range_label",
        "UPDATE loss SET last_time = 5", "UPDATE bookmark SET tensor = 1",
        "DROP TABLE note; CREATE TABLE note (owner, row, text AS (hex(zeroblob(4e8))))",
        "DROP TABLE source; CREATE VIEW source AS SELECT 'a' path, 1 content");
    Database::forWriting(folder / "s", "s").execute(edit);
    INFO(edit);
    CHECK_THROWS_WITH(open(folder / "s"), StartsWith((folder / "s").string() + ": the session is damaged: "));
}

TEST_CASE("a session may lack the optional tables") {
    const TemporaryDirectory folder;
    save(fullSession(), folder / "s");
    Database::forWriting(folder / "s", "s").execute("DROP TABLE range_chunk; DROP TABLE loss; DROP TABLE bookmark");
    const Session session = open(folder / "s");
    CHECK(session.launches.size() == 50);
    CHECK(session.ranges.size() + session.losses.size() + session.bookmarks.size() == 0);
}

TEST_CASE("a small file cannot claim more than the limits") {
    const TemporaryDirectory folder;
    save(fullSession(), folder / "s");
    const char* edit = GENERATE("WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 4000) "
                                "INSERT INTO launch_chunk SELECT i, 65536, 0, 0, 0 FROM n",
                                "UPDATE content SET size = 4096 << 20, pieces = zeroblob(8 * 4096) WHERE id = 1");
    Database::forWriting(folder / "s", "s").execute(edit);
    CHECK_THROWS_WITH(open(folder / "s"), ContainsSubstring("more than the limit of"));
}

TEST_CASE("a session that compresses beyond belief is saved so that it opens") {
    const TemporaryDirectory folder;
    Session session = fullSession(3);
    SECTION("launches") {
        session.launches.grow(3'000'000);
    }
    SECTION("a document") {
        session.add(Document{"long", ir::Stage::Other, {}, makeBlob(std::string(200 << 20, 'x'))});
    }
    save(session, folder / "s");
    const Session opened = open(folder / "s");
    CHECK(opened.launches.size() == session.launches.size());
    CHECK(opened.documents.back().content->size() == session.documents.back().content->size());
    Database::forWriting(folder / "s", "s").execute("DROP TABLE padding; VACUUM");
    CHECK_THROWS_WITH(open(folder / "s"), ContainsSubstring("for a file of its size"));
}

TEST_CASE("documents with one content share one listing") {
    const TemporaryDirectory folder;
    Session session = fullSession();
    const DocumentId copy = session.add(session.documents.front());
    save(session, folder / "s");
    const Session opened = open(folder / "s");
    const ir::ListingPtr first = ir::listingOf(opened.documents.front().content, ir::Stage::Ttgir);
    CHECK(ir::listingOf(opened[copy].content, ir::Stage::Ttgir) == first);
    CHECK(ir::listingOf(opened[copy].content, ir::Stage::Ptx)->stage() == ir::Stage::Ptx);
}

TEST_CASE("warnings past the limit become one") {
    Session session;
    for (int number = 0; number < 1500; ++number) {
        session.warn(FindingKind::Session, std::to_string(number));
    }
    CHECK(session.warnings().size() == 1001);
    CHECK_THAT(session.warnings().back(), ContainsSubstring("left out"));
}

TEST_CASE("output past the limit leaves the session usable, and is read only in parts") {
    const TemporaryDirectory folder;
    Session original = fullSession();
    const std::string piece(1 << 20, 'x');
    original.outputs = {{"stdout", makeBlob(piece), {}}};
    save(original, folder / "s");
    const auto repeat = [&](int pieces, int outputs) {
        Database database = Database::forWriting(folder / "s", "s");
        for (int count = 1; count < pieces; count *= 2) {
            database.execute("UPDATE content SET size = 2 * size, pieces = unhex(hex(pieces) || hex(pieces)) "
                             "WHERE id IN (SELECT content FROM output)");
        }
        for (int count = 1; count < outputs; count *= 2) {
            database.execute("INSERT INTO output SELECT id + (SELECT count(*) FROM output), name, content FROM output");
        }
    };
    SECTION("one huge output, or several that are huge together") {
        const auto [pieces, outputs] = GENERATE(std::pair(4096, 1), std::pair(1024, 4));
        repeat(pieces, outputs);
        const Session session = open(folder / "s");
        CHECK(session.launches.size() == original.launches.size());
        const Blob& text = *session.outputs.front().text;
        CHECK((text.read(text.size() - piece.size(), piece.size()).view() == piece));
        CHECK_THROWS_WITH(text.readAll(), ContainsSubstring("its output is more than the limit of"));
    }
    SECTION("so many that even their parts are too much") {
        repeat(1, 4096);
        CHECK_THROWS_WITH(open(folder / "s"), ContainsSubstring("4,096 outputs add up to more than the limit"));
    }
}

TEST_CASE("a tensor that claims terabytes is not read whole") {
    const TemporaryDirectory folder;
    save(fullSession(), folder / "s");
    Database::forWriting(folder / "s", "s")
        .execute("UPDATE content SET size = 4 << 40, pieces = zeroblob(32 << 20) "
                 "WHERE id IN (SELECT content FROM tensor)");
    const Session session = open(folder / "s");
    CHECK_THROWS_WITH(session.tensors.front().data->readAll(), ContainsSubstring("half of this machine's memory"));
}

TEST_CASE("pages that all point at one another are refused, not walked for ever") {
    const TemporaryDirectory folder;
    save(fullSession(), folder / "s");
    std::size_t root = 0;
    {
        Statement row =
            Database::forReading(folder / "s").prepare("SELECT rootpage FROM sqlite_schema WHERE name = 'note'");
        REQUIRE(row.step());
        root = static_cast<std::size_t>(row.integer(0));
    }
    constexpr std::size_t kPage = 4096;
    std::string file(readFile(folder / "s").view());
    const auto put = [&](std::size_t at, std::size_t size, std::size_t value) {
        for (; size-- > 0; value >>= 8) {
            file[at + size] = static_cast<char>(value);
        }
    };
    // Each level is an interior page whose 200 children are all the same page: 200^5 copies of the notes in all.
    for (int level = 0; level < 5; ++level) {
        const std::size_t at = (root - 1) * kPage;
        file += file.substr(at, kPage);
        file.replace(at, kPage, kPage, '\0');
        put(at, 1, 5);
        put(at + 3, 2, 200);
        put(at + 5, 2, 4000);
        put(at + 8, 4, file.size() / kPage);
        for (std::size_t cell = 0; cell < 200; ++cell) {
            put(at + 12 + 2 * cell, 2, 4000);
        }
        put(at + 4000, 4, file.size() / kPage);
    }
    put(28, 4, file.size() / kPage);
    CHECK_THROWS_WITH(open(Bytes(file), "s"), ContainsSubstring("holds more than the file can"));
}

TEST_CASE("damage anywhere gives an Error or a usable session") {
    const TemporaryDirectory folder;
    save(fullSession(), folder / "s");
    const Bytes whole = readFile(folder / "s");
    std::mt19937 random(11);
    int refused = 0;
    for (int round = 0; round < 400; ++round) {
        std::string damaged(whole.view());
        for (int flips = 0; flips < 4; ++flips) {
            // SQLite fills a page from its end.
            damaged[random() % damaged.size() | 0xf00] = static_cast<char>(random());
        }
        try {
            const Session session = open(Bytes(damaged), "s");
            for (const Document& document : session.documents) {
                const Bytes content = document.content->readAll();
                CHECK(content.size() == document.content->size());
            }
        } catch (const Error& error) {
            CHECK_THAT(error.what(), StartsWith("s: "));
            ++refused;
        }
    }
    CHECK(refused > 100);
}

TEST_CASE("merging keeps every reference pointing at the same thing") {
    Session merged = test::madeUpSession(2, 10);
    merged.kernels[1].binary = hashOf("another");
    merged.sources["/src/k\"é.py"] = makeBlob("edited\n"s);
    const Session other = fullSession();
    merge(merged, other);

    CHECK(merged.kernels.size() == 5);
    CHECK(merged.launches.size() == 60);
    CHECK(merged.lost == 12);
    const tensor::Origin& origin = merged.tensors.at(0).origin;
    CHECK(merged[*origin.kernel].binary == other.kernels[1].binary);
    CHECK(merged.launches[*origin.launch].start == other.launches[LaunchId{2}].start);
    CHECK(merged.launches.trackOf(merged.launches[*origin.launch]).process == ProcessId{1});
    CHECK(merged.outputs.at(0).spans.at(0).launch == origin.launch);
    CHECK(merged.documents.at(0).kernel == origin.kernel);
    CHECK(merged.stalls.at(0).kernel == origin.kernel);
    CHECK(merged.bookmarks.at(0).launch == origin.launch);
    CHECK(merged.bookmarks.at(0).kernel == origin.kernel);
    CHECK(merged.ranges.trackOf(merged.ranges.all().front()).process == ProcessId{1});
    CHECK(merged.losses.at(0).process == ProcessId{1});
    CHECK(merged.sources.size() == 2);
    CHECK_THAT(merged.warnings().at(0), ContainsSubstring("differ on /src/k"));
}

TEST_CASE("hosts are merged onto one clock, in any order, and the session says how") {
    // On each host, a launch begins at the same instant of the wall clock.
    const auto host = [](const std::string& name, std::int64_t booted, std::int64_t jitter = 0) {
        constexpr std::int64_t kInstant = 1'800'000'000'000'000'000;
        Session session;
        session.add(Process{name, 1, {{"clock_offset_ns", std::to_string(kInstant - booted + jitter)}}});
        session.launches.add(
            {booted, 5, session.launches.intern(timeline::Setup{}), session.launches.intern(timeline::Track{})});
        session.ranges.add(
            {booted, 5, session.ranges.intern(timeline::RangeLabel{}), session.ranges.intern(timeline::RangeTrack{})});
        session.losses.push_back({ProcessId{0}, {booted, booted + 5}, 1});
        return session;
    };
    std::vector<Session> parts{host("a", 9'000'000'000), host("b", 8'700'000'000), host("c", 70'000'000'000),
                               host("b", 8'700'000'000)};
    std::ranges::shuffle(parts, std::mt19937(GENERATE(1, 2, 3, 4)));
    Session merged;
    for (const Session& part : parts) {
        merge(merged, part);
    }
    for (std::uint32_t index = 0; index < 4; ++index) {
        CHECK(merged.launches[LaunchId{index}].start == 70'000'000'000);
        CHECK(merged.ranges[timeline::RangeId{index}].start == 70'000'000'000);
        CHECK(merged.losses[index].time == timeline::TimeRange{70'000'000'000, 70'000'000'005});
    }
    CHECK_THAT(merged.properties.at("clock_alignment"), ContainsSubstring("a +61.000000 s"));

    Session oneHost = host("a", 9'000'000'000);
    merge(oneHost, host("a", 9'000'000'000, 4000));
    CHECK(oneHost.launches[LaunchId{1}].start == 9'000'000'000);
    CHECK_FALSE(oneHost.properties.contains("clock_alignment"));
    merge(oneHost, test::madeUpSession(1, 3));
    CHECK_THAT(oneHost.properties.at("clock_alignment"), StartsWith("No wall clock was recorded for made-up"));
}

TEST_CASE("a selector narrows, or says why it cannot") {
    const Session session = fullSession();
    const Scope scope(session, {.kernel = "mat*"});
    CHECK(scope.covers(KernelId{1}));
    CHECK_FALSE(scope.covers(KernelId{2}));
    CHECK(Scope(session, {.kernel = "softmax"}).firstKernel() == KernelId{2});
    CHECK(Scope(session, {}).firstKernel() == KernelId{0});
    CHECK_FALSE(Scope(Session(), {}).firstKernel());
    CHECK_FALSE(scope.covers(std::optional<KernelId>()));
    CHECK_THROWS_WITH(Scope(session, {.kernel = "softmx"}), ContainsSubstring("nearest are softmax"));
    CHECK_THROWS_WITH(Scope(session, {.launch = 50}), ContainsSubstring("numbered 0 to"));
}

} // namespace kdbg::session
