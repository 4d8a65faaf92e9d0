#pragma once

#include "core/analysis/values/tensor_series.h"

#include <QString>

#include <functional>
#include <optional>

class QComboBox;
class QFormLayout;
class QLineEdit;
class QToolButton;
class QWidget;

// Small controls that shrink with a narrow dock. Each calls back only for what the user did.
namespace kdbg::views {

QComboBox* makeChoice(const QString& objectName, const QStringList& items, const std::function<void(int)>& chosen);
QLineEdit* makeEntry(const QString& objectName, const std::function<void(const QString&)>& entered);
QToolButton* makeButton(const QString& objectName, const QString& text, const QString& toolTip,
                        const std::function<void()>& clicked);
QFormLayout* makeForm(QWidget* parent);

/// In any locale, with a point.
std::optional<double> finiteNumberIn(const QString& text);

/// "c after   128x128xf16   matmul, launch 3".
QString labelOf(const session::Session& session, const analysis::TensorSeries& series);

} // namespace kdbg::views
