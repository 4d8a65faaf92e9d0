#include "views/common/style.h"

#include "core/base/text.h"

#include <QApplication>
#include <QComboBox>
#include <QFontDatabase>
#include <QHelpEvent>
#include <QLabel>
#include <QPainter>
#include <QPalette>
#include <QProxyStyle>
#include <QStyleOption>
#include <QToolTip>

namespace kdbg::views {
namespace {

const draw::Theme* appliedTheme = &draw::Theme::light();

QPalette paletteOf(const draw::Theme& theme) {
    QPalette palette(toQColor(theme.panel), toQColor(theme.panel));
    const auto set = [&](std::initializer_list<QPalette::ColorRole> roles, draw::Color color) {
        for (const QPalette::ColorRole role : roles) {
            palette.setColor(role, toQColor(color));
        }
    };
    set({QPalette::Base, QPalette::ToolTipBase, QPalette::Light}, theme.background);
    set({QPalette::AlternateBase, QPalette::Midlight}, theme.panel);
    set({QPalette::Mid, QPalette::Dark}, theme.grid);
    set({QPalette::Text, QPalette::WindowText, QPalette::ButtonText, QPalette::ToolTipText, QPalette::HighlightedText},
        theme.text);
    set({QPalette::PlaceholderText}, theme.mutedText);
    set({QPalette::Link}, theme.accent);
    set({QPalette::Highlight}, draw::mix(theme.background, theme.accent, 0.28));
    for (const QPalette::ColorRole role : {QPalette::Text, QPalette::WindowText, QPalette::ButtonText}) {
        palette.setColor(QPalette::Disabled, role, toQColor(draw::mix(theme.mutedText, theme.panel, 0.35)));
    }
    palette.setColor(QPalette::Disabled, QPalette::PlaceholderText,
                     toQColor(draw::mix(theme.mutedText, theme.panel, 0.6)));
    return palette;
}

/// Fusion makes its outlines and pressed buttons by darkening, so a dark theme would have none.
class ThemedStyle : public QProxyStyle {
public:
    ThemedStyle() : QProxyStyle("fusion") {}

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override {
        const draw::Theme& theme = currentTheme();
        if (element == PE_PanelButtonTool && option->state.testFlags(State_On | State_Enabled)) {
            drawBox(*painter, option->rect, draw::mix(theme.panel, theme.accent, 0.2),
                    draw::mix(theme.panel, theme.accent, 0.45));
            return;
        }
        QProxyStyle::drawPrimitive(element, option, painter, widget);
        if (theme.isDark &&
            (element == PE_FrameLineEdit || element == PE_PanelMenu || element == PE_IndicatorCheckBox)) {
            const bool hasFocus = element != PE_PanelMenu && option->state.testFlag(State_HasFocus);
            drawBox(*painter, option->rect, {}, hasFocus ? theme.accent : draw::mix(theme.grid, theme.mutedText, 0.25));
        }
    }

    int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                  QStyleHintReturn* result) const override {
        return hint == SH_DialogButtonBox_ButtonsHaveIcons ? 0 : QProxyStyle::styleHint(hint, option, widget, result);
    }

private:
    static void drawBox(QPainter& painter, const QRectF& rect, draw::Color fill, draw::Color outline) {
        painter.save();
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(toQColor(outline));
        painter.setBrush(toQColor(fill));
        painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), 2, 2);
        painter.restore();
    }
};

/// On these events Qt works a label's margins out again from its size, and so loses them while the label has no room.
class Label : public QLabel {
public:
    using QLabel::QLabel;

protected:
    bool event(QEvent* event) override {
        const QEvent::Type type = event->type();
        if (type != QEvent::ParentChange && type != QEvent::StyleChange && type != QEvent::Polish) {
            return QLabel::event(event);
        }
        const QMargins margins = contentsMargins();
        const bool handled = QLabel::event(event);
        setContentsMargins(margins);
        return handled;
    }
};

class ElidedLabel : public Label {
public:
    using Label::Label;

protected:
    bool event(QEvent* event) override {
        if (event->type() == QEvent::ToolTip && shownText() != text()) {
            QToolTip::showText(static_cast<QHelpEvent*>(event)->globalPos(), plainToolTip(text()), this);
            return true;
        }
        return Label::event(event);
    }

    void paintEvent(QPaintEvent* event) override {
        if (const QString shown = shownText(); shown == text()) {
            QLabel::paintEvent(event);
        } else {
            QPainter(this).drawText(contentsRect(), static_cast<int>(alignment().toInt()), shown);
        }
    }

private:
    QString shownText() const {
        QStringList lines = text().split('\n');
        for (QString& line : lines) {
            line = fontMetrics().elidedText(line, Qt::ElideRight, contentsRect().width());
        }
        return lines.join('\n');
    }
};

QLabel* madePlain(QLabel* label) {
    label->setTextFormat(Qt::PlainText);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return label;
}

} // namespace

void applyTheme(const draw::Theme& theme) {
    appliedTheme = &theme;
    if (!dynamic_cast<ThemedStyle*>(QApplication::style())) {
        QApplication::setStyle(new ThemedStyle);
    }
    QFont font = QApplication::font();
    font.setFamilies({"Ubuntu", font.family()});
    font.setPixelSize(13);
    QApplication::setFont(font);
    QApplication::setPalette(paletteOf(theme));
}

const draw::Theme& currentTheme() {
    return *appliedTheme;
}

QColor toQColor(draw::Color color) {
    return {color.red, color.green, color.blue, color.alpha};
}

QFont monospaceFont(double pixelSize) {
    QFont font;
    font.setFamilies({"Source Code Pro", QFontDatabase::systemFont(QFontDatabase::FixedFont).family()});
    font.setStyleHint(QFont::Monospace);
    font.setPixelSize(qRound(pixelSize));
    return font;
}

QString toQString(std::string_view text) {
    return QString::fromStdString(printable(text));
}

QString plainToolTip(const QString& text) {
    return text.isEmpty() ? text : "<p style='white-space:pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

QLabel* makeLabel(const QString& text, QWidget* parent) {
    QLabel* label = madePlain(new Label(parent));
    label->setText(text);
    return label;
}

QLabel* makeElidedLabel(QWidget* parent) {
    QLabel* label = madePlain(new ElidedLabel(parent));
    label->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    return label;
}

QComboBox* makeComboBox(const QString& objectName, int characters) {
    auto* box = new QComboBox;
    box->setObjectName(objectName);
    box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    box->setMinimumContentsLength(characters);
    box->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    return box;
}

QLabel* makeEmptyNotice(QWidget* parent) {
    QLabel* label = makeLabel({}, parent);
    label->setAlignment(Qt::AlignCenter);
    label->setWordWrap(true);
    label->setMargin(24);
    label->setForegroundRole(QPalette::PlaceholderText);
    label->setBackgroundRole(QPalette::Base);
    label->setAutoFillBackground(true);
    return label;
}

} // namespace kdbg::views
