#include "views/values/controls.h"

#include "core/tensor/shape.h"
#include "views/common/style.h"

#include <QComboBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QToolButton>

#include <cmath>

namespace kdbg::views {

QComboBox* makeChoice(const QString& objectName, const QStringList& items, const std::function<void(int)>& chosen) {
    QComboBox* choice = makeComboBox(objectName, 4);
    choice->addItems(items);
    QObject::connect(choice, &QComboBox::activated, choice, chosen);
    return choice;
}

QLineEdit* makeEntry(const QString& objectName, const std::function<void(const QString&)>& entered) {
    auto* entry = new QLineEdit;
    entry->setObjectName(objectName);
    QObject::connect(entry, &QLineEdit::editingFinished, entry, [entry, entered] {
        if (entry->isModified()) {
            entry->setModified(false);
            entered(entry->text().trimmed());
        }
    });
    return entry;
}

QToolButton* makeButton(const QString& objectName, const QString& text, const QString& toolTip,
                        const std::function<void()>& clicked) {
    auto* button = new QToolButton;
    button->setObjectName(objectName);
    button->setText(text);
    button->setToolTip(toolTip);
    QObject::connect(button, &QToolButton::clicked, button, clicked);
    return button;
}

QFormLayout* makeForm(QWidget* parent) {
    auto* form = new QFormLayout(parent);
    form->setContentsMargins(8, 6, 8, 6);
    form->setHorizontalSpacing(6);
    form->setVerticalSpacing(4);
    form->setFieldGrowthPolicy(QFormLayout::AllNonFixedFieldsGrow);
    return form;
}

std::optional<double> finiteNumberIn(const QString& text) {
    bool isNumber = false;
    const double number = text.toDouble(&isNumber);
    return isNumber && std::isfinite(number) ? std::optional(number) : std::nullopt;
}

QString labelOf(const session::Session& session, const analysis::TensorSeries& series) {
    const std::string source = series.source.empty() ? "" : "  ·  " + series.source;
    return toQString(series.name + "  ·  " + tensor::typeText(session[series.first()]) + source);
}

} // namespace kdbg::views
