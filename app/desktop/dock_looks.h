#pragma once

#include <QIcon>
#include <QString>

// The docks' title bars, in the current theme.

namespace kdbg::desktop {

enum class DockButton { Close, Detach, Maximise };

/// It follows the theme by itself, and is sharp at any scale.
QIcon iconOf(DockButton button);

/// A tab whose property "hasKeyboard" is set gets the accent.
QString dockStyleSheet();

} // namespace kdbg::desktop
