#pragma once

#include "core/draw/kernel/annotated_source.h"
#include "views/common/canvas.h"

namespace kdbg::views {

using KernelProfiles = std::shared_ptr<const std::vector<profile::KernelProfile>>;

/// What the three pictures show.
struct KernelScene {
    KernelProfiles kernels = std::make_shared<std::vector<profile::KernelProfile>>();
    std::optional<std::size_t> kernel;
    std::optional<std::size_t> access;
    draw::AnnotatedSource source;

    /// Null if there is none.
    const profile::KernelProfile* shown() const { return kernel ? &(*kernels)[*kernel] : nullptr; }
};

/// A picture of a scene that outlives it. Its context menu exports it.
class KernelCanvas : public Canvas {
    Q_OBJECT

public:
    KernelCanvas(const KernelScene& scene, const QString& name, QWidget* parent = nullptr);

    /// Call when the scene has changed.
    virtual void refresh() { invalidate(); }

signals:
    void clicked(quint64 hitId);

protected:
    void mousePressEvent(QMouseEvent* event) override;

    const KernelScene& scene() const { return m_scene; }

private:
    const KernelScene& m_scene;
};

class RooflineCanvas : public KernelCanvas {
public:
    explicit RooflineCanvas(const KernelScene& scene) : KernelCanvas(scene, "roofline") {}

protected:
    draw::DrawList drawPicture(draw::Size viewport, const draw::Theme& theme) const override;
    QString toolTipAt(draw::Point point) const override;
};

/// As high as its picture, for a scroll area.
class TallKernelCanvas : public KernelCanvas {
public:
    using KernelCanvas::KernelCanvas;

    void refresh() override;
};

class SourceCanvas : public TallKernelCanvas {
public:
    explicit SourceCanvas(const KernelScene& scene) : TallKernelCanvas(scene, "source") {}

protected:
    draw::DrawList drawPicture(draw::Size viewport, const draw::Theme& theme) const override;
    QString toolTipAt(draw::Point point) const override;
};

class ThreadMapCanvas : public TallKernelCanvas {
public:
    explicit ThreadMapCanvas(const KernelScene& scene) : TallKernelCanvas(scene, "threads") {}

protected:
    draw::DrawList drawPicture(draw::Size viewport, const draw::Theme& theme) const override;
    QString toolTipAt(draw::Point point) const override;
};

} // namespace kdbg::views
