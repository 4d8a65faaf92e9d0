#include "views/values/overview_panel.h"

#include "core/base/units.h"
#include "core/draw/heatmap/legend.h"
#include "views/common/painting.h"
#include "views/common/style.h"
#include "views/values/controls.h"

#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QLineEdit>
#include <QMouseEvent>

#include <algorithm>
#include <cmath>

namespace kdbg::views {
namespace {

ValueSettings withRange(ValueSettings settings, draw::Extent range) {
    settings.fit = ValueSettings::Fit::Custom;
    settings.customRange = {std::min(range.low, range.high), std::max(range.low, range.high)};
    return settings;
}

} // namespace

TilePicker::TilePicker(ValuesModel& model, QWidget* parent) : Canvas(parent), m_model(model) {
    setObjectName("tiles");
    setMinimumHeight(56);
    setFocusPolicy(Qt::NoFocus);
    setCursor(Qt::PointingHandCursor);
}

std::optional<draw::Point> TilePicker::pointOf(TensorId tensor) const {
    const auto hit = std::ranges::find(picture().hits, indexOf(tensor), &draw::Hit::id);
    return hit == picture().hits.end() ? std::nullopt : std::optional(hit->rect.centre());
}

draw::DrawList TilePicker::drawPicture(draw::Size viewport, const draw::Theme& theme) const {
    if (m_model.tiles() == nullptr || !m_model.shown()) {
        return {};
    }
    return draw::drawTileSheet(*m_model.tiles(), *m_model.shown(), m_model.scale(), viewport, theme);
}

QString TilePicker::toolTipAt(draw::Point point) const {
    const std::optional<draw::Hit> hit = picture().hitAt(point);
    if (!hit) {
        return {};
    }
    const tensor::Tensor& tile = m_model.session().tensors[hit->id];
    QStringList parts;
    if (tile.origin.program) {
        parts << tr("program %1").arg(toQString(analysis::programText(*tile.origin.program)));
    }
    if (tile.origin.iteration) {
        parts << tr("iteration %1").arg(*tile.origin.iteration);
    }
    if (tile.missing > 0) {
        parts << tr("%1 missing").arg(toQString(formatCount(tile.missing, "cell")));
    }
    return parts.join(", ");
}

void TilePicker::mousePressEvent(QMouseEvent* event) {
    if (const std::optional<draw::Hit> hit = picture().hitAt(toPoint(event->position()))) {
        m_model.show(TensorId{static_cast<std::uint32_t>(hit->id)});
    }
}

RangeControl::RangeControl(ValuesModel& model, QWidget* parent) : Canvas(parent), m_model(model) {
    setObjectName("range");
    setMinimumHeight(36);
    setMaximumHeight(130);
    setFocusPolicy(Qt::NoFocus);
    setCursor(Qt::SizeHorCursor);
}

draw::DrawList RangeControl::drawPicture(draw::Size viewport, const draw::Theme& theme) const {
    return draw::drawHistogram(m_model.histogram(), m_model.scale(), viewport, theme);
}

QString RangeControl::toolTipAt(draw::Point /*point*/) const {
    return tr("The finite values; a bar's height is the root of its count. Drag a handle to set the colour range, "
              "and double-click to reset it.");
}

void RangeControl::mousePressEvent(QMouseEvent* event) {
    const auto distanceTo = [&](double value) {
        return std::abs(draw::histogramPlaceOf(m_model.histogram(), picture().size, value) - event->position().x());
    };
    m_dragsHigh = distanceTo(m_model.scale().high) <= distanceTo(m_model.scale().low);
}

void RangeControl::mouseMoveEvent(QMouseEvent* event) {
    if (!event->buttons().testFlag(Qt::LeftButton) || m_model.histogram().bins.empty()) {
        return;
    }
    const double value = draw::histogramValueAt(m_model.histogram(), picture().size, event->position().x());
    const double other = m_dragsHigh ? m_model.scale().low : m_model.scale().high;
    m_dragsHigh = value >= other;
    m_model.setLooks(withRange(m_model.settings(), {value, other}), false);
}

void RangeControl::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    m_model.setLooks(changed(m_model.settings(), &ValueSettings::fit, ValueSettings::Fit::AllTiles));
}

OverviewPanel::OverviewPanel(ValuesModel& model, QWidget* parent)
    : QWidget(parent), m_model(model), m_tiles(new TilePicker(model)), m_range(new RangeControl(model)),
      m_low(makeEntry("rangeLow", [this](const QString& text) { setEnd(text, &draw::Extent::low); })),
      m_high(makeEntry("rangeHigh", [this](const QString& text) { setEnd(text, &draw::Extent::high); })),
      m_statistics(makeLabel()) {
    m_fit =
        makeChoice("rangeFit", {tr("Full range"), tr("This tile"), tr("1% to 99%"), tr("Custom")}, [this](int item) {
            const draw::ColorScale now = m_model.scale();
            m_model.setLooks(changed(withRange(m_model.settings(), {now.low, now.high}), &ValueSettings::fit,
                                     static_cast<ValueSettings::Fit>(item)));
        });
    m_map = makeChoice("colorMap", {tr("Viridis"), tr("Diverging"), tr("Grey")}, [this](int item) {
        m_model.setLooks(changed(m_model.settings(), &ValueSettings::map, static_cast<draw::ColorMap>(item)));
    });
    m_fit->setToolTip(tr("What the colours span. The full range covers all programs and iterations."));
    m_high->setAlignment(Qt::AlignRight);
    m_statistics->setObjectName("statistics");
    m_statistics->setWordWrap(true);
    m_statistics->setForegroundRole(QPalette::PlaceholderText);

    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(8, 4, 8, 4);
    grid->setSpacing(3);
    grid->addWidget(m_tiles, 0, 0, 1, 2);
    grid->addWidget(m_range, 1, 0, 1, 2);
    grid->addWidget(m_low, 2, 0);
    grid->addWidget(m_high, 2, 1);
    grid->addWidget(m_fit, 3, 0);
    grid->addWidget(m_map, 3, 1);
    grid->addWidget(m_statistics, 4, 0, 1, 2, Qt::AlignTop);
    for (const auto signal : {&ValuesModel::choiceChanged, &ValuesModel::sceneChanged, &ValuesModel::looksChanged}) {
        connect(&model, signal, this, &OverviewPanel::refresh);
    }
}

void OverviewPanel::setEnd(const QString& text, double draw::Extent::* end) {
    draw::Extent range{m_model.scale().low, m_model.scale().high};
    if (const std::optional<double> number = finiteNumberIn(text)) {
        range.*end = *number;
        m_model.setLooks(withRange(m_model.settings(), range));
    }
    refresh();
}

void OverviewPanel::refresh() {
    const bool hasTiles = m_model.tiles() != nullptr;
    auto* grid = static_cast<QGridLayout*>(layout());
    grid->setRowStretch(0, hasTiles ? 5 : 0);
    grid->setRowStretch(1, 2);
    grid->setRowStretch(4, hasTiles ? 0 : 1);
    m_tiles->setVisible(hasTiles);
    m_tiles->invalidate();
    m_range->invalidate();
    const draw::ColorScale scale = m_model.scale();
    for (QWidget* control : std::initializer_list<QWidget*>{m_range, m_low, m_high, m_fit, m_map}) {
        control->setEnabled(scale.map != draw::ColorMap::Mask);
    }
    m_low->setText(toQString(draw::shortNumber(scale.low, 9)));
    m_high->setText(toQString(draw::shortNumber(scale.high, 9)));
    m_fit->setCurrentIndex(static_cast<int>(m_model.settings().fit));
    m_map->setCurrentIndex(static_cast<int>(m_model.settings().map));
    m_statistics->setText(m_model.scene() ? toQString(draw::statisticsText(m_model.scene()->main())) : QString());
}

} // namespace kdbg::views
