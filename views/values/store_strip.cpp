#include "views/values/store_strip.h"

#include "core/analysis/stores/cell_stores.h"
#include "views/common/style.h"

namespace kdbg::views {

StoreStrip::StoreStrip(ValuesModel& model, QWidget* parent) : TextStrip("store", 1, parent), m_model(model) {
    connect(&model, &ValuesModel::sceneChanged, this, [this] { search(false); });
    connect(&model, &ValuesModel::pickChanged, this, [this] { search(false); });
    connect(&model, &ValuesModel::pickedByUser, this, [this] { search(true); });
    connect(&m_job, &BackgroundJob::failed, &model, &ValuesModel::failed);
}

void StoreStrip::search(bool select) {
    m_job.cancel();
    const bool isOutput = m_model.isSceneCurrent() && analysis::isSnapshotAfterLaunch(m_model.scene()->main().tensor) &&
                          m_model.scene()->main().tensor.properties.contains("address");
    const bool isPicked = isOutput && m_model.picked();
    // The strip keeps its room, so that a click does not move the picture under the pointer.
    const QString text = isPicked ? tr("Following the kernel's stores…")
                                  : tr("Click a cell to select the program and the store that wrote it.");
    setSentences(isOutput ? QStringList(text) : QStringList());
    if (std::exchange(m_hasOutline, false)) {
        emit cellsChanged({});
    }
    if (!isPicked) {
        return;
    }
    using Found = std::pair<analysis::StoreSearch, std::vector<draw::Window>>;
    m_job.start(
        [session = m_model.selection().session(), scene = m_model.scene(),
         index = *m_model.picked()](const Progress& progress) {
            Found found(analysis::findStores(*session, scene->main().tensor, index, progress), {});
            if (!found.first.stores.empty()) {
                found.second = scene->main().layer.plane.windowsOf(found.first.stores.front().cells);
            }
            return found;
        },
        [this, select](const Found& found) {
            const analysis::StoreSearch& result = found.first;
            const bool isSure = result.obstacle.empty() && (result.stores.empty() || result.stores[0].doubt.empty());
            setSentences({toQString(describe(result))}, isSure ? &draw::Theme::accent : &draw::Theme::warning);
            m_hasOutline = true;
            emit cellsChanged(found.second);
            if (select && !result.stores.empty()) {
                Selection selection = m_model.selection().current();
                selection.op = result.stores[0].op;
                selection.program = result.stores[0].program;
                selection.iteration = result.stores[0].iteration;
                m_model.selection().select(std::move(selection));
            }
        });
}

} // namespace kdbg::views
