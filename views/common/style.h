#pragma once

#include "core/draw/theme.h"

#include <QColor>
#include <QFont>
#include <QString>

#include <string_view>

class QComboBox;
class QLabel;
class QWidget;

namespace kdbg::views {

/// Sets the whole application's style, font and palette. Widgets get a PaletteChange event.
void applyTheme(const draw::Theme& theme);
const draw::Theme& currentTheme();

QColor toQColor(draw::Color color);
QFont monospaceFont(double pixelSize = 12);

/// A name or a message from a session, with its control characters made visible.
QString toQString(std::string_view text);

/// Keeps Qt from reading a tooltip as rich text.
QString plainToolTip(const QString& text);

/// A label that never reads its text as rich text, and lets the user copy it.
QLabel* makeLabel(const QString& text = {}, QWidget* parent = nullptr);

/// The same, but it takes whatever width there is: lines that are too long end in an ellipsis, and show whole as a
/// tooltip.
QLabel* makeElidedLabel(QWidget* parent = nullptr);
/// A box that grows with its dock, and shrinks to about so many characters whatever its items are.
QComboBox* makeComboBox(const QString& objectName, int characters);
/// Stands in for a view that has nothing to show, and says what is missing and how to get it.
QLabel* makeEmptyNotice(QWidget* parent = nullptr);

} // namespace kdbg::views
