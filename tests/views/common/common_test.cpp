#include "core/base/error.h"
#include "core/base/files.h"
#include "tests/support/made_up_session.h"
#include "tests/views/support/widgets.h"
#include "views/common/background_job.h"
#include "views/common/painting.h"
#include "views/common/selection.h"
#include "views/common/style.h"
#include "views/common/table_actions.h"

#include <QAction>
#include <QApplication>
#include <QClipboard>
#include <QImage>
#include <QLabel>
#include <QTreeWidget>
#include <QXmlStreamReader>

namespace kdbg::views {
namespace {

const OpRef kPrint{hashOf("ir"), 1};
const OpRef kDot{hashOf("ir"), 2};

/// One launch printed tiles 0 to 3: two programs, two iterations each.
session::SessionPtr printingSession() {
    auto session = std::make_shared<session::Session>(test::madeUpSession(1, 1));
    const timeline::SetupId first{0};
    session->launches.add({.setup = first});
    session->launches.add({.setup = first});
    session->add(session::Document{"k.ttgir", ir::Stage::Ttgir, KernelId{0}, makeBlob(std::string("ir"))});
    for (std::uint32_t tile = 0; tile < 4; ++tile) {
        session->add(tensor::Tensor{
            .name = "tile",
            .shape = {4},
            .origin = {tensor::Source::Print, KernelId{0}, LaunchId{1}, kPrint, Dim3{tile / 2, 0, 0}, tile % 2}});
    }
    return session;
}

} // namespace

TEST_CASE("a tile selects where it came from, and an iteration finds the same program's tile") {
    SelectionModel selection;
    selection.setSession(printingSession());
    selection.selectTensor(TensorId{2}, tensor::Shape{3});
    CHECK(selection.current() ==
          Selection{KernelId{0}, LaunchId{1}, kPrint, 0, Dim3{1, 0, 0}, TensorId{2}, tensor::Shape{3}});

    selection.selectOp(kDot, 1);
    CHECK(selection.current() ==
          Selection{KernelId{0}, LaunchId{1}, kDot, 1, Dim3{1, 0, 0}, TensorId{3}, tensor::Shape{3}});
    selection.goBack();
    CHECK(selection.current().tensor == TensorId{2});
    selection.goForward();
    CHECK(selection.current().op == kDot);
}

TEST_CASE("a launch never shows another launch's values") {
    SelectionModel selection;
    selection.setSession(printingSession());
    selection.selectLaunch(LaunchId{1});
    CHECK(selection.current().tensor == TensorId{0});
    selection.selectLaunch(LaunchId{2});
    CHECK_FALSE(selection.current().tensor);
    selection.selectOp(kPrint, 0);
    CHECK_FALSE(selection.current().tensor);
}

TEST_CASE("only the latest job delivers, and a destroyed one never does") {
    std::vector<int> delivered;
    const auto keep = [&](int value) { delivered.push_back(value); };
    const auto untilCancelled = [](const Progress& progress) -> int {
        while (true) {
            progress.report("spinning", 0);
        }
    };
    BackgroundJob job;
    job.start(untilCancelled, keep);
    job.start([](const Progress&) { return 1; }, keep);
    job.start([](const Progress&) { return 2; }, keep);
    BackgroundJob().start([](const Progress&) { return 3; }, keep);
    test::settle();
    CHECK(delivered == std::vector{2});

    QString failure;
    QObject::connect(&job, &BackgroundJob::failed, [&](const QString& message) { failure = message; });
    job.start([](const Progress&) -> int { fail("no"); }, keep);
    test::settle();
    CHECK(failure == "no");
    job.start([](const Progress&) -> int { throw std::bad_alloc(); }, keep);
    test::settle();
    CHECK(failure.contains("not enough memory"));
}

TEST_CASE("copied rows keep their numbers, include nested rows, and hold no formula") {
    QTreeWidget table;
    table.setHeaderLabels({"Name", "Value"});
    auto* parent = new QTreeWidgetItem(&table, {" =1+1", "-2.5"});
    parent->addChild(new QTreeWidgetItem({"a;=cmd", "1.250"}));
    table.addTopLevelItem(new QTreeWidgetItem({"not chosen"}));
    table.setSelectionMode(QAbstractItemView::ExtendedSelection);
    parent->setSelected(true);
    parent->child(0)->setSelected(true);
    addCopyAndExport(table, "table.csv");
    table.actions().front()->trigger();
    CHECK(QApplication::clipboard()->text().toStdString() == "Name\tValue\n' =1+1\t-2.5\n\"a;'=cmd\"\t1.250\n");
}

TEST_CASE("a label keeps its margins when it is moved or restyled while it has no room") {
    QWidget dock;
    const QMargins margins(8, 4, 8, 4);
    for (QLabel* label : {makeLabel(), makeElidedLabel()}) {
        label->setContentsMargins(margins);
        label->resize(1, 20);
        label->setParent(&dock);
        CHECK(label->contentsMargins() == margins);
        label->setStyleSheet("QLabel { color: red; }");
        label->ensurePolished();
        CHECK(label->contentsMargins() == margins);
    }
}

TEST_CASE("a picture saves as a PNG of its pixels, and as SVG in which text stays text") {
    const auto red = draw::Color::rgb(0xff0000);
    draw::DrawList picture{{200, 40}, draw::Color::rgb(0xffffff)};
    picture.add(draw::Clip{draw::Rect{0, 0, 10, 40}});
    picture.add(draw::Box{{0, 0, 20, 10}, red});
    picture.add(draw::Clip{});
    picture.add(draw::Text{{0, 20, 200, 20}, "<b>&\x01", red});
    const TemporaryDirectory folder;
    savePicture(picture, folder / "p.png");
    const QImage image(QString::fromStdString(folder / "p.png"));
    CHECK(image.pixelColor(10, 10) == Qt::red);
    CHECK(image.pixelColor(30, 10) == Qt::white);

    savePicture(picture, folder / "p.svg");
    QXmlStreamReader xml(QString::fromUtf8(readFile(folder / "p.svg").view()));
    QString text;
    while (!xml.atEnd()) {
        if (xml.readNext() == QXmlStreamReader::StartElement && xml.name() == u"text") {
            text = xml.readElementText();
        }
    }
    CHECK_FALSE(xml.hasError());
    CHECK(text.toStdString() == R"(<b>&\x01)");
}

} // namespace kdbg::views
