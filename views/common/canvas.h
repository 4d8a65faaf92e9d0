#pragma once

#include "core/draw/theme.h"

#include <QWidget>

#include <optional>

namespace kdbg::views {

/// A widget that shows a draw list. Subclasses say what to draw and handle input.
class Canvas : public QWidget {
    Q_OBJECT

public:
    explicit Canvas(QWidget* parent = nullptr);

    /// What is on the screen, drawn again first if it is out of date.
    const draw::DrawList& picture() const;
    /// Call whenever something that drawPicture() reads has changed.
    void invalidate();
    /// Asks for a file name and saves the picture as PNG or SVG.
    void exportPicture(const draw::DrawList& picture, const QString& suggestedName);

protected:
    /// The event's key; but W, A, S and D go by their place on the keyboard, whichever letters the layout has there.
    static int keyByPosition(const QKeyEvent& event);

    /// Runs on the UI thread, so its cost must follow the pixels and not the data.
    virtual draw::DrawList drawPicture(draw::Size viewport, const draw::Theme& theme) const = 0;
    /// Plain text.
    virtual QString toolTipAt(draw::Point point) const;

    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    mutable std::optional<draw::DrawList> m_picture;
};

} // namespace kdbg::views
