#pragma once

#include "core/draw/heatmap/captions.h"
#include "core/draw/heatmap/tile_sheet.h"
#include "views/common/background_job.h"
#include "views/common/selection.h"
#include "views/values/other_run.h"

#include <QElapsedTimer>

#include <filesystem>
#include <map>

namespace kdbg::views {

/// How the user wants one tensor shown. It holds for every launch, program and iteration of that name.
struct ValueSettings {
    enum class Fit { AllTiles, ThisTensor, Bulk, Custom };

    tensor::Reinterpretation as;
    draw::Slicing slicing;
    std::optional<tensor::Shape> slicedShape;
    draw::Place tile;

    draw::ColorMap map = draw::ColorMap::Viridis;
    draw::Reduction reduction = draw::Reduction::Extreme;
    Fit fit = Fit::AllTiles;
    draw::Extent customRange;

    std::optional<TensorId> reference;
    tensor::CompareOptions tolerances;
    tensor::ErrorMetric metric = tensor::ErrorMetric::Absolute;
    std::optional<TensorId> argmaxOf;
    std::int64_t argmaxAxis = -1;
    std::optional<TensorId> mask;
};

template <typename Field, typename Value>
ValueSettings changed(ValueSettings settings, Field ValueSettings::* field, Value value) {
    settings.*field = std::move(value);
    return settings;
}

/// Follows the selection and loads, in the background, all that the parts of the Values view show.
class ValuesModel : public QObject {
    Q_OBJECT

public:
    explicit ValuesModel(SelectionModel& selection, QObject* parent = nullptr);

    SelectionModel& selection() const { return m_selection; }
    const session::Session& session() const { return *m_selection.session(); }
    /// Null while it is being made.
    const analysis::TensorCatalog* catalog() const { return m_catalog.get(); }
    /// The selected tensor, or where none is, the first that could be meant.
    std::optional<TensorId> shown() const { return m_shown; }
    const analysis::TensorSeries* series() const { return m_shown ? &m_catalog->seriesOf(*m_shown) : nullptr; }

    /// Null when there is only a notice to show. While the next scene loads, for a moment, it is the last one.
    const std::shared_ptr<const draw::Scene>& scene() const { return m_scene; }
    bool isSceneCurrent() const { return m_scene && !m_sceneJob.isRunning(); }
    const QString& notice() const { return m_notice; }
    /// Null unless the tensor is one of several tiles.
    const draw::TileSheet* tiles() const { return m_tiles.get(); }
    const tensor::Histogram& histogram() const { return m_histogram; }
    draw::ColorScale scale() const;

    const ValueSettings& settings() const { return m_settings; }
    /// Loads the scene again.
    void setSettings(ValueSettings settings);
    /// For changes of colours and overlays alone. While a handle is dragged, the histogram must keep still.
    void setLooks(ValueSettings settings, bool zoomHistogram = true);
    /// If the file's tensors pair up with the session's, all are compared, and each is shown beside its counterpart.
    void compareWithFile(const std::filesystem::path& path);
    const std::optional<OtherRun>& otherRun() const { return m_otherRun; }

    /// Keeps the picked cell if the shape allows it.
    void show(TensorId tensor);
    void step(std::ptrdiff_t programs, std::ptrdiff_t iterations);

    /// In the scene's shape, which a reinterpretation may have changed.
    const std::optional<tensor::Shape>& picked() const { return m_picked; }
    void pick(std::optional<tensor::Shape> index);
    /// Picks the cell and zooms in on it.
    void goTo(const tensor::Shape& index);
    /// To the next cell of that pane with one of these draw::BlockFlags.
    void goToNext(std::size_t pane, std::uint8_t flags);

signals:
    /// The catalog or the shown tensor.
    void choiceChanged();
    void sceneChanged();
    /// Without a change of the scene.
    void otherRunChanged();
    void looksChanged();
    void pickChanged();
    /// Follows pickChanged() when the cell was picked in this view.
    void pickedByUser();
    void lookAtRequested(kdbg::draw::Place place, bool zoomIn);
    void failed(const QString& message);

private:
    using SettingsKey = std::tuple<std::optional<KernelId>, std::string, std::optional<TensorId>>;

    void loadCatalog();
    void followSelection();
    void followOtherRun();
    void compareRunsAgain();
    void forgetOtherRun();
    std::optional<TensorId> tensorToShow() const;
    QString reasonForNothing() const;
    void showNotice(QString notice);
    draw::SceneRequest sceneRequest() const;
    void loadScene();
    void loadHistogram();
    bool keepsShape() const;
    void setPicked(std::optional<tensor::Shape> index);
    void revealPick();

    SelectionModel& m_selection;
    std::shared_ptr<const analysis::TensorCatalog> m_catalog;
    std::optional<TensorId> m_shown;
    std::optional<SettingsKey> m_settingsKey;
    ValueSettings m_settings;
    std::map<SettingsKey, ValueSettings> m_otherSettings;
    std::optional<OtherRun> m_otherRun;

    std::shared_ptr<const draw::Scene> m_scene;
    std::shared_ptr<const draw::TileSheet> m_tiles;
    /// The series that m_tiles is of, while its reinterpretation stays the same.
    std::optional<std::size_t> m_tilesOf;
    tensor::Histogram m_histogram;
    draw::Extent m_bulk;
    QString m_notice;
    std::optional<tensor::Shape> m_picked;
    bool m_zoomToPick = false;

    QElapsedTimer m_loadingFor;
    BackgroundJob m_catalogJob;
    BackgroundJob m_sceneJob;
    BackgroundJob m_histogramJob;
    BackgroundJob m_searchJob;
    BackgroundJob m_fileJob;
    BackgroundJob m_runJob;
};

} // namespace kdbg::views
