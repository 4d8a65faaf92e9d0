#include "views/values/compare_panel.h"

#include "core/tensor/masks.h"
#include "core/tensor/properties.h"
#include "core/tensor/rounding.h"
#include "core/tensor/shape.h"
#include "views/common/style.h"
#include "views/values/controls.h"

#include <QComboBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QRegularExpression>
#include <QSpinBox>
#include <QToolButton>

#include <ranges>

namespace kdbg::views {
namespace {

constexpr std::size_t kMostCandidates = 200;

std::optional<TensorId> tensorAt(const QComboBox& choice, int item) {
    const QVariant data = choice.itemData(item);
    return data.isValid() ? std::optional(TensorId{data.toUInt()}) : std::nullopt;
}

using Likelihood = std::array<bool, 4>;

/// Greater for a tensor that is likelier to be meant as the other's reference.
Likelihood likelihoodOf(const tensor::Tensor& reference, const tensor::Tensor& shown) {
    static const QRegularExpression usualName("^ref|_ref|expect|gold|want", QRegularExpression::CaseInsensitiveOption);
    return {reference.name == shown.name, reference.type == shown.type, toQString(reference.name).contains(usualName),
            reference.shape == shown.shape};
}

QLayout* rowOf(std::initializer_list<QWidget*> widgets) {
    auto* row = new QHBoxLayout;
    row->setSpacing(3);
    for (QWidget* widget : widgets) {
        row->addWidget(widget);
    }
    return row;
}

} // namespace

ComparePanel::ComparePanel(ValuesModel& model, QWidget* parent)
    : QWidget(parent), m_model(model),
      m_reference(makeChoice("reference", {}, [this](int item) { compareWith(tensorAt(*m_reference, item)); })),
      m_axis(new QSpinBox), m_largest(makeLabel()) {
    using Options = tensor::CompareOptions;
    m_metric = makeChoice("metric", {tr("Difference"), tr("Absolute"), tr("Relative"), tr("ULPs")}, [this](int item) {
        m_model.setSettings(
            changed(m_model.settings(), &ValueSettings::metric, static_cast<tensor::ErrorMetric>(item)));
    });
    m_relative = makeEntry("rtol", [this](const QString& text) { setTolerance(text, &Options::relative); });
    m_absolute = makeEntry("atol", [this](const QString& text) { setTolerance(text, &Options::absolute); });
    m_argmaxOf = makeChoice("argmaxOf", {}, [this](int item) {
        m_model.setSettings(changed(m_model.settings(), &ValueSettings::argmaxOf, tensorAt(*m_argmaxOf, item)));
    });
    m_mask = makeChoice("mask", {}, [this](int item) {
        m_model.setSettings(changed(m_model.settings(), &ValueSettings::mask, tensorAt(*m_mask, item)));
    });
    m_first = makeButton("firstMismatch", tr("First"), tr("Go to the first mismatch"), [this] { goToFirst(); });
    m_worst = makeButton("worstMismatch", tr("Worst"), tr("Go to the largest absolute error"), [this] {
        if (m_model.isSceneCurrent() && m_model.scene()->comparison && m_model.scene()->comparison->worst) {
            m_model.goTo(m_model.scene()->comparison->worst->index);
        }
    });
    m_next = makeButton("nextMismatch", tr("Next"), tr("Go to the next mismatch (N)"),
                        [this] { m_model.goToNext(m_model.scene()->surfaces.size() - 1, draw::HasMark); });
    for (QToolButton* button : {m_first, m_worst, m_next}) {
        button->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    }
    for (QLineEdit* entry : {m_relative, m_absolute}) {
        entry->setToolTip(tr("Cells agree if |A − B| ≤ atol + rtol × |B|. Left empty, it follows the element type."));
    }
    m_axis->setObjectName("argmaxAxis");
    m_axis->setRange(-1, 31);
    m_axis->setSpecialValueText(tr("last"));
    m_axis->setToolTip(tr("The axis along which the maximum is taken"));
    connect(m_axis, &QSpinBox::valueChanged, this,
            [this](int axis) { m_model.setSettings(changed(m_model.settings(), &ValueSettings::argmaxAxis, axis)); });
    m_largest->setWordWrap(true);
    m_largest->setForegroundRole(QPalette::PlaceholderText);

    QFormLayout* form = makeForm(this);
    form->addRow(tr("B is"), m_reference);
    form->addRow(rowOf({m_first, m_worst, m_next}));
    form->addRow(tr("Error"), m_metric);
    form->addRow(tr("rtol"), m_relative);
    form->addRow(tr("atol"), m_absolute);
    form->addRow(tr("Argmax of"), m_argmaxOf);
    form->addRow(tr("Along axis"), m_axis);
    form->addRow(tr("Mask"), m_mask);
    form->addRow(m_largest);
    connect(&model, &ValuesModel::sceneChanged, this, &ComparePanel::refresh);
    refresh();
}

std::vector<ComparePanel::Candidate> ComparePanel::references() const {
    std::vector<Candidate> found;
    if (!m_model.scene() || !m_model.shown()) {
        return found;
    }
    const session::Session& session = m_model.session();
    const analysis::TensorSeries& own = *m_model.series();
    const tensor::Tensor& shown = m_model.scene()->main().tensor;
    const std::uint64_t cells = tensor::cellCount(shown.shape);
    std::multimap<Likelihood, const analysis::TensorSeries*, std::greater<>> fitting;
    for (const analysis::TensorSeries& series : m_model.catalog()->series()) {
        const tensor::Tensor& other = session[series.first()];
        const std::uint64_t otherCells = tensor::cellCount(other.shape);
        const bool couldFit = otherCells == cells || otherCells == cells * own.tensors.size() ||
                              other.shape == session[*m_model.shown()].shape ||
                              tensor::hasFlag(other, tensor::kTypeGuessed);
        if (&series != &own && couldFit) {
            fitting.emplace(likelihoodOf(other, shown), &series);
        }
    }
    for (const auto& [likelihood, series] : fitting | std::views::take(kMostCandidates)) {
        found.push_back({labelOf(session, *series), series->first()});
    }
    if (own.tensors.size() > 1) {
        found.push_back({tr("This tile, as I step to others"), *m_model.shown()});
    }
    return found;
}

std::vector<ComparePanel::Candidate> ComparePanel::argmaxInputs() const {
    std::vector<Candidate> found;
    const tensor::Tensor& indices = m_model.scene()->main().tensor;
    const std::uint64_t rows = tensor::cellCount(indices.shape);
    for (const analysis::TensorSeries& series : m_model.catalog()->series()) {
        const std::uint64_t cells = tensor::cellCount(m_model.session()[series.first()].shape);
        if (rows > 0 && cells > rows && cells % rows == 0 && found.size() < kMostCandidates) {
            found.push_back({labelOf(m_model.session(), series), series.first()});
        }
    }
    return found;
}

std::vector<ComparePanel::Candidate> ComparePanel::masks() const {
    std::vector<Candidate> found;
    for (const analysis::TensorSeries& series : m_model.catalog()->series()) {
        if (&series != m_model.series() && found.size() < kMostCandidates &&
            tensor::canMask(m_model.session()[series.first()], m_model.scene()->main().tensor.shape)) {
            found.push_back({labelOf(m_model.session(), series), series.first()});
        }
    }
    return found;
}

void ComparePanel::compareWith(std::optional<TensorId> reference) {
    m_model.setSettings(changed(m_model.settings(), &ValueSettings::reference, reference));
}

void ComparePanel::askForFile() {
    const QString path = QFileDialog::getOpenFileName(this, tr("Compare with a tensor file, a log or a session"));
    if (!path.isEmpty()) {
        m_model.compareWithFile(path.toStdString());
    }
}

void ComparePanel::setTolerance(const QString& text, std::optional<double> tensor::CompareOptions::* tolerance) {
    const std::optional<double> number = finiteNumberIn(text);
    if (!text.isEmpty() && (!number || *number < 0)) {
        emit m_model.failed(tr("'%1' is no tolerance; write a number such as 1e-3").arg(text));
        return;
    }
    ValueSettings settings = m_model.settings();
    settings.tolerances.*tolerance = number;
    m_model.setSettings(std::move(settings));
}

void ComparePanel::goToFirst() {
    const draw::Scene& scene = *m_model.scene();
    if (const std::optional<std::uint64_t> cell = scene.wrongCells()->next(0)) {
        m_model.goTo(tensor::cellIndex(scene.main().tensor.shape, *cell));
    }
}

void ComparePanel::fill(QComboBox& choice, const std::vector<Candidate>& candidates,
                        std::optional<TensorId> current) const {
    choice.clear();
    choice.addItem(tr("nothing"));
    if (current) {
        choice.addItem(labelOf(m_model.session(), m_model.catalog()->seriesOf(*current)),
                       static_cast<uint>(indexOf(*current)));
        choice.setCurrentIndex(1);
    }
    for (const Candidate& candidate : candidates) {
        if (candidate.tensor != current) {
            choice.addItem(candidate.label, static_cast<uint>(indexOf(candidate.tensor)));
        }
    }
    choice.setToolTip(plainToolTip(choice.currentText()));
}

void ComparePanel::refresh() {
    const draw::Scene* scene = m_model.scene().get();
    const bool hasWrong = scene != nullptr && scene->wrongCells() != nullptr && scene->wrongCells()->next(0);
    m_first->setEnabled(hasWrong);
    m_next->setEnabled(hasWrong);
    m_worst->setEnabled(hasWrong && !scene->argmax);
    if (scene == nullptr) {
        return;
    }
    const ValueSettings& settings = m_model.settings();
    const std::optional<tensor::Comparison>& comparison = scene->comparison;
    fill(*m_reference, references(), settings.reference);
    fill(*m_argmaxOf, argmaxInputs(), settings.argmaxOf);
    fill(*m_mask, masks(), settings.mask);
    m_mask->setEnabled(scene->wrongCells() == nullptr);
    const QSignalBlocker blocker(m_axis);
    m_axis->setValue(static_cast<int>(settings.argmaxAxis));
    static_cast<QFormLayout*>(layout())->setRowVisible(m_axis, settings.argmaxOf.has_value());
    m_metric->setCurrentIndex(static_cast<int>(settings.metric));

    const tensor::Tensor& own = scene->main().tensor;
    const tensor::Tolerance usual = tensor::defaultTolerance(own, comparison ? scene->reference()->tensor : own);
    const auto show = [](QLineEdit& entry, std::optional<double> given, double byType) {
        entry.setText(given ? QString::number(*given) : QString());
        entry.setPlaceholderText(tr("%1 (by type)").arg(byType));
    };
    show(*m_relative, settings.tolerances.relative, usual.relative);
    show(*m_absolute, settings.tolerances.absolute, usual.absolute);
    m_largest->setText(comparison ? tr("Largest finite errors: %1 absolute, %2 relative, %3 ULPs")
                                        .arg(toQString(draw::shortNumber(comparison->largestAbsolute)),
                                             toQString(draw::shortNumber(comparison->largestRelative)),
                                             toQString(draw::shortNumber(comparison->largestUlps)))
                                  : QString());
}

} // namespace kdbg::views
