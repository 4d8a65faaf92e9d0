#include "app/desktop/commands.h"

#include <QAction>
#include <QLineEdit>
#include <QMenu>
#include <QRegularExpression>

#include <algorithm>

namespace kdbg::desktop {
namespace {

QString titleOf(const QAction& action) {
    static const QRegularExpression mnemonic("&(.)");
    return action.text().replace(mnemonic, "\\1");
}

void add(QList<Command>& commands, const Command& command) {
    const auto isSame = [&](const Command& other) {
        return (command.action && other.action == command.action) ||
               (other.title == command.title && other.keys == command.keys);
    };
    if (!command.title.isEmpty() && std::ranges::none_of(commands, isSame)) {
        commands << command;
    }
}

void addActions(QList<Command>& commands, const QString& group, const QWidget& widget, const QString& prefix = {}) {
    for (QAction* action : widget.actions()) {
        if (const auto* menu = action->menu<QMenu*>()) {
            if (action->isEnabled()) {
                addActions(commands, group, *menu, prefix + titleOf(*action) + " › ");
            }
        } else if (!action->text().isEmpty()) {
            const QString keys = action->shortcut().toString(QKeySequence::NativeText);
            add(commands, {group, prefix + titleOf(*action), keys, action});
        }
    }
}

} // namespace

QList<Command> commandsOf(const QString& group, const QWidget& widget) {
    QList<const QWidget*> owners;
    for (const QWidget* focused = widget.focusWidget(); focused && widget.isAncestorOf(focused);) {
        owners << std::exchange(focused, focused->parentWidget());
    }
    owners << &widget;
    for (const QWidget* child : widget.findChildren<QWidget*>()) {
        if (!child->isWindow() && !qobject_cast<const QLineEdit*>(child)) {
            owners << child;
        }
    }
    std::ranges::stable_partition(owners, [&](const QWidget* owner) { return owner->isVisibleTo(&widget); });

    QList<Command> commands;
    for (const QWidget* owner : owners) {
        addActions(commands, group, *owner);
        for (const QString& gesture : owner->property("keys").toStringList()) {
            add(commands, {group, gesture.section('\t', 1), gesture.section('\t', 0, 0)});
        }
    }
    return commands;
}

} // namespace kdbg::desktop
