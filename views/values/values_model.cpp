#include "views/values/values_model.h"

#include "core/analysis/diff/argument_use.h"
#include "core/base/command_line.h"
#include "core/session/call_properties.h"
#include "core/tensor/codes.h"
#include "core/tensor/properties.h"
#include "core/tensor/shape.h"
#include "views/common/style.h"

#include <algorithm>

namespace kdbg::views {
namespace {

constexpr std::size_t kHistogramBins = 64;
/// Loading that takes longer than this is shown, in place of the last picture.
constexpr int kPatienceMilliseconds = 250;

} // namespace

ValuesModel::ValuesModel(SelectionModel& selection, QObject* parent) : QObject(parent), m_selection(selection) {
    connect(&selection, &SelectionModel::sessionChanged, this, &ValuesModel::loadCatalog);
    connect(&selection, &SelectionModel::selectionChanged, this, &ValuesModel::followSelection);
    for (BackgroundJob* job : {&m_catalogJob, &m_sceneJob}) {
        connect(job, &BackgroundJob::failed, this, &ValuesModel::showNotice);
    }
    for (BackgroundJob* job : {&m_histogramJob, &m_searchJob, &m_fileJob, &m_runJob}) {
        connect(job, &BackgroundJob::failed, this, &ValuesModel::failed);
    }
    connect(&m_sceneJob, &BackgroundJob::progressed, this, [this](const QString& task, double fraction) {
        if (m_loadingFor.hasExpired(kPatienceMilliseconds)) {
            showNotice(tr("%1… %2%").arg(task).arg(qRound(fraction * 100)));
        }
    });
    loadCatalog();
}

void ValuesModel::loadCatalog() {
    for (BackgroundJob* job : {&m_sceneJob, &m_histogramJob, &m_searchJob, &m_fileJob}) {
        job->cancel();
    }
    m_catalog.reset();
    m_shown.reset();
    m_tiles.reset();
    m_tilesOf.reset();
    if (!m_selection.extendedFrom()) {
        m_settingsKey.reset();
        m_settings = {};
        m_otherSettings.clear();
        forgetOtherRun();
        m_picked.reset();
    }
    showNotice({});
    emit choiceChanged();
    m_catalogJob.start([session = m_selection.session()](
                           const Progress&) { return std::make_shared<analysis::TensorCatalog>(*session); },
                       [this](std::shared_ptr<analysis::TensorCatalog> catalog) {
                           m_catalog = std::move(catalog);
                           followSelection();
                       });
}

std::optional<TensorId> ValuesModel::tensorToShow() const {
    const Selection& current = m_selection.current();
    if (current.tensor) {
        return current.tensor;
    }
    const auto& all = m_catalog->series();
    const auto meant = std::ranges::find_if(all, [&](const analysis::TensorSeries& series) {
        const tensor::Origin& origin = session()[series.first()].origin;
        if (current.launch) {
            return origin.launch == current.launch;
        }
        return !current.kernel || !origin.kernel || origin.kernel == current.kernel;
    });
    return meant == all.end() ? std::nullopt : std::optional(meant->first());
}

QString ValuesModel::reasonForNothing() const {
    const Selection& current = m_selection.current();
    const std::string kernel = current.kernel ? session()[*current.kernel].name : "KERNEL";
    const std::string glob = kernel.size() > 40 ? kernel.substr(0, 40) + "*" : kernel;
    const QString how = tr("Print a tile with tl.device_print, or store a kernel's arguments with\n"
                           "kdbg capture --snapshot %1 -o run.kdbgsession -- COMMAND")
                            .arg(toQString(joinCommandLine({&glob, 1})));
    if (session().tensors.empty()) {
        return tr("No values were recorded.\n\n%1\n\nSaved logs and .npy, .npz and safetensors files open here too.")
            .arg(how);
    }
    return tr("No values were recorded for this %1. The list above has those of others.\n\n%2")
        .arg(current.launch ? tr("launch") : tr("kernel"), how);
}

void ValuesModel::followSelection() {
    if (!m_catalog) {
        return;
    }
    const std::optional<TensorId> tensor = tensorToShow();
    if (tensor && tensor == m_shown) {
        if (keepsShape()) {
            setPicked(m_selection.current().element);
        }
        return;
    }
    m_shown = tensor;
    m_searchJob.cancel();
    if (!tensor) {
        m_sceneJob.cancel();
        m_picked.reset();
        showNotice(reasonForNothing());
        emit choiceChanged();
        return;
    }
    // What belongs with this very tensor must not follow its name to another launch.
    const analysis::Companions companions = analysis::companionsOf(session(), *tensor);
    if (const SettingsKey key(session()[*tensor].origin.kernel, session()[*tensor].name,
                              companions.empty() ? std::nullopt : tensor);
        key != m_settingsKey) {
        if (m_settingsKey) {
            m_otherSettings[*m_settingsKey] = m_settings;
        }
        m_settingsKey = key;
        // A comparison that failed in the user's test brings its own tolerances.
        const auto limit = [&](std::string_view name) {
            return tensor::parseFloat(tensor::propertyOf(session()[*tensor], name));
        };
        const ValueSettings initial{.reference = companions.expected,
                                    .tolerances = {limit(session::kRtolProperty), limit(session::kAtolProperty)},
                                    .argmaxOf = companions.argmaxOf,
                                    .argmaxAxis = companions.argmaxAxis,
                                    .mask = companions.mask};
        m_settings = m_otherSettings.try_emplace(key, initial).first->second;
        m_picked.reset();
    }
    followOtherRun();
    if (m_settings.as.empty() || m_selection.current().element) {
        m_picked = m_selection.current().element;
    }
    loadScene();
    emit choiceChanged();
}

void ValuesModel::showNotice(QString notice) {
    m_scene.reset();
    m_notice = std::move(notice);
    emit sceneChanged();
}

draw::SceneRequest ValuesModel::sceneRequest() const {
    const tensor::Tensor& tensor = session()[*m_shown];
    const auto [program, iteration] = series()->stepOf(tensor.origin);
    draw::SceneRequest request{.tensor = tensor,
                               .as = m_settings.as,
                               .slicing = m_settings.slicing,
                               .slicedShape = m_settings.slicedShape,
                               .tileNumber = program * series()->iterations.size() + iteration,
                               .tileCount = series()->programs.size() * series()->iterations.size(),
                               .tolerances = m_settings.tolerances,
                               .metric = m_settings.metric,
                               .argmaxAxis = m_settings.argmaxAxis};
    if (m_settings.tile.row > 0 && m_settings.tile.column > 0) {
        request.tileShape = {m_settings.tile.row, m_settings.tile.column};
    }
    if (m_settings.reference) {
        // Another series steps along with this one.
        const analysis::TensorSeries& others = m_catalog->seriesOf(*m_settings.reference);
        const tensor::Tensor& twin = session()[others.nearest(others.stepOf(tensor.origin))];
        const bool isTwin = &others != series() && twin.origin.program == tensor.origin.program &&
                            twin.origin.iteration == tensor.origin.iteration;
        request.reference = isTwin ? twin : session()[*m_settings.reference];
    }
    if (m_settings.argmaxOf) {
        request.argmaxOf = session()[*m_settings.argmaxOf];
    }
    if (m_settings.mask) {
        request.mask = session()[*m_settings.mask];
    }
    return request;
}

void ValuesModel::loadScene() {
    using Loaded = std::pair<std::shared_ptr<const draw::Scene>, std::shared_ptr<const draw::TileSheet>>;
    const std::size_t number = m_catalog->numberOf(*m_shown);
    m_loadingFor.start();
    m_histogramJob.cancel();
    m_sceneJob.start(
        [asked = sceneRequest(), previous = m_scene, session = m_selection.session(), catalog = m_catalog, number,
         kept = m_tilesOf == number ? m_tiles : nullptr](const Progress& progress) {
            draw::SceneRequest request = asked;
            if (request.reference && request.tileShape.empty() && request.as.empty()) {
                request.tileShape = analysis::storedTileOf(*session, request.tensor);
            }
            Loaded loaded(std::make_shared<draw::Scene>(draw::loadScene(request, previous.get(), progress)), kept);
            if (const analysis::TensorSeries& all = catalog->series()[number]; !kept && all.tensors.size() > 1) {
                loaded.second =
                    std::make_shared<draw::TileSheet>(draw::makeTileSheet(*session, all, request.as, progress));
            }
            return loaded;
        },
        [this, number](Loaded loaded) {
            std::tie(m_scene, m_tiles) = std::move(loaded);
            m_tilesOf = number;
            m_histogram = {};
            m_bulk = {};
            const draw::Plane& plane = m_scene->main().layer.plane;
            if (m_picked && !draw::Plane(plane.shape(), {}).placeOf(*m_picked)) {
                m_picked.reset();
            }
            loadHistogram();
            emit sceneChanged();
            emit pickChanged();
            if (m_zoomToPick) {
                revealPick();
            }
        });
}

void ValuesModel::loadHistogram() {
    if (!isSceneCurrent()) {
        return;
    }
    using Fit = ValueSettings::Fit;
    m_histogramJob.start(
        [scene = m_scene, fit = m_settings.fit, shown = scale()](const Progress& progress) {
            const draw::Extent bulk = fit == Fit::Bulk ? draw::bulkOf(scene->main(), progress) : draw::Extent();
            const draw::ColorScale range = fit == Fit::Bulk ? draw::fitted(shown, bulk) : shown;
            // A chosen range is shown close up, with room to widen it.
            const double room = (range.high / 2 - range.low / 2) / 2;
            draw::Extent domain{std::max(scene->extent().low, range.low - room),
                                std::min(scene->extent().high, range.high + room)};
            domain.add({range.low, range.high});
            return std::pair(
                tensor::histogramOf(scene->main().tensor, domain.low, domain.high, kHistogramBins, progress), bulk);
        },
        [this](std::pair<tensor::Histogram, draw::Extent> result) {
            std::tie(m_histogram, m_bulk) = std::move(result);
            emit looksChanged();
        });
}

draw::ColorScale ValuesModel::scale() const {
    draw::ColorScale scale{.map = m_settings.map, .reduction = m_settings.reduction};
    if (!m_scene) {
        return scale;
    }
    if (m_scene->main().tensor.type == tensor::ElementType::I1 && !m_scene->comparison) {
        return {.map = draw::ColorMap::Mask};
    }
    scale.typical = scale.map == draw::ColorMap::Diverging ? 0 : m_scene->main().statistics.mean.value_or(0);
    draw::Extent extent = m_scene->extent();
    if (m_settings.fit == ValueSettings::Fit::Custom) {
        scale.low = m_settings.customRange.low;
        scale.high = m_settings.customRange.high;
        return scale;
    }
    if (m_settings.fit == ValueSettings::Fit::AllTiles && m_tiles) {
        extent.add(m_tiles->extent);
    } else if (m_settings.fit == ValueSettings::Fit::Bulk && !m_bulk.empty()) {
        extent = m_bulk;
    }
    return draw::fitted(scale, extent);
}

void ValuesModel::setSettings(ValueSettings settings) {
    const auto partsOf = [](const tensor::Reinterpretation& as) { return std::tie(as.type, as.shape, as.packed); };
    if (partsOf(settings.as) != partsOf(m_settings.as)) {
        m_tilesOf.reset();
        m_picked.reset();
    }
    if (m_settings.reference && !settings.reference) {
        forgetOtherRun();
    }
    const auto limitsOf = [](const ValueSettings& of) {
        return std::pair(of.tolerances.relative, of.tolerances.absolute);
    };
    const bool hasNewLimits = limitsOf(settings) != limitsOf(m_settings);
    m_settings = std::move(settings);
    if (m_otherRun && hasNewLimits) {
        compareRunsAgain();
    }
    if (m_shown) {
        loadScene();
    }
}

void ValuesModel::setLooks(ValueSettings settings, bool zoomHistogram) {
    m_settings = std::move(settings);
    if (zoomHistogram) {
        loadHistogram();
    }
    emit looksChanged();
}

void ValuesModel::compareWithFile(const std::filesystem::path& path) {
    if (!isSceneCurrent()) {
        return;
    }
    m_runJob.cancel();
    m_fileJob.start(
        [path, old = m_selection.session(), id = *m_shown, scene = m_scene,
         tolerances = m_settings.tolerances](const Progress& progress) {
            return openReference(path, *old, id, scene->main().tensor, tolerances, progress);
        },
        [this, id = *m_shown](OpenedReference opened) {
            if (id != m_shown) {
                m_selection.selectTensor(id);
            }
            forgetOtherRun();
            m_settings.reference = opened.reference;
            m_otherRun = std::move(opened.run);
            m_selection.extendSession(std::move(opened.extended));
        });
}

void ValuesModel::followOtherRun() {
    if (!m_otherRun || (m_settings.reference && !m_otherRun->isCopy(*m_settings.reference))) {
        return;
    }
    m_settings.reference = m_otherRun->counterpartOf(*m_shown);
    m_settings.tolerances = m_otherRun->tolerances;
}

void ValuesModel::compareRunsAgain() {
    m_otherRun->tolerances = m_settings.tolerances;
    m_otherRun->comparison.differs = m_otherRun->comparison.isComplete = false;
    m_otherRun->comparison.summary = tr("Comparing…").toStdString();
    m_runJob.start(
        [before = *m_otherRun, own = m_selection.session()](const Progress& progress) {
            OtherRun run = before;
            run.compareWith(*own, progress);
            return run;
        },
        [this](OtherRun run) {
            m_otherRun = std::move(run);
            emit otherRunChanged();
        });
}

void ValuesModel::forgetOtherRun() {
    m_runJob.cancel();
    for (auto& [key, settings] : m_otherSettings) {
        if (m_otherRun && settings.reference && m_otherRun->isCopy(*settings.reference)) {
            settings.reference.reset();
        }
    }
    m_otherRun.reset();
}

void ValuesModel::show(TensorId tensor) {
    const bool sameShape = m_shown && session()[tensor].shape == session()[*m_shown].shape;
    m_selection.selectTensor(tensor, sameShape ? m_selection.current().element : std::nullopt);
}

void ValuesModel::step(std::ptrdiff_t programs, std::ptrdiff_t iterations) {
    if (!m_shown) {
        return;
    }
    const auto moved = [](std::size_t from, std::ptrdiff_t by, std::size_t count) {
        return static_cast<std::size_t>(std::clamp<std::ptrdiff_t>(static_cast<std::ptrdiff_t>(from) + by, 0,
                                                                   static_cast<std::ptrdiff_t>(count) - 1));
    };
    const auto [program, iteration] = series()->stepOf(session()[*m_shown].origin);
    show(series()->nearest({moved(program, programs, series()->programs.size()),
                            moved(iteration, iterations, series()->iterations.size())}));
}

bool ValuesModel::keepsShape() const {
    return m_settings.as.empty() || (isSceneCurrent() && m_scene->main().tensor.shape == session()[*m_shown].shape);
}

void ValuesModel::setPicked(std::optional<tensor::Shape> index) {
    if (index && m_scene && !draw::Plane(m_scene->main().tensor.shape, {}).placeOf(*index) && isSceneCurrent()) {
        index.reset();
    }
    if (index != m_picked) {
        m_picked = std::move(index);
        emit pickChanged();
        revealPick();
    }
}

void ValuesModel::revealPick() {
    if (!m_picked || !isSceneCurrent()) {
        return;
    }
    const draw::Plane& plane = m_scene->main().layer.plane;
    if (const std::optional<draw::Place> place = plane.placeOf(*m_picked)) {
        emit lookAtRequested(*place, std::exchange(m_zoomToPick, false));
    } else {
        m_settings.slicing = plane.slicingThatShows(*m_picked);
        m_settings.slicedShape = plane.shape();
        loadScene();
    }
}

void ValuesModel::pick(std::optional<tensor::Shape> index) {
    if (!isSceneCurrent()) {
        return;
    }
    const bool isShared = keepsShape();
    m_selection.selectTensor(*m_shown, isShared ? index : std::nullopt);
    setPicked(std::move(index));
    emit pickedByUser();
}

void ValuesModel::goTo(const tensor::Shape& index) {
    m_zoomToPick = true;
    pick(index);
    revealPick();
}

void ValuesModel::goToNext(std::size_t pane, std::uint8_t flags) {
    if (!isSceneCurrent() || pane >= m_scene->surfaces.size()) {
        return;
    }
    const tensor::Shape& shape = m_scene->main().tensor.shape;
    m_searchJob.start(
        [surface = m_scene->surfaces[pane], flags, from = m_picked ? tensor::cellNumber(shape, *m_picked) + 1 : 0](
            const Progress& progress) { return draw::findNext(surface->layer, flags, from, progress); },
        [this, shape](std::optional<std::uint64_t> cell) {
            if (cell) {
                goTo(tensor::cellIndex(shape, *cell));
            }
        });
}

} // namespace kdbg::views
