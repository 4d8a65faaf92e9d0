#include "views/record/record_dialog.h"

#include "core/base/error.h"
#include "core/base/secrets.h"
#include "core/base/text.h"
#include "views/common/style.h"

#include <QButtonGroup>
#include <QCheckBox>
#include <QDateTime>
#include <QFileDialog>
#include <QFormLayout>
#include <QGroupBox>
#include <QLabel>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QRadioButton>
#include <QSettings>

namespace kdbg::views {
namespace {

// A kernel can print a million lines a second; the session keeps them all, the log only the latest.
constexpr int kLogLines = 2000;
constexpr int kMostPendingCharacters = 200'000;

QLineEdit* makeField(const QString& name, const QString& hint) {
    auto* field = new QLineEdit;
    field->setObjectName(name);
    field->setPlaceholderText(hint);
    return field;
}

QLabel* labelFor(const QString& text, QWidget* field) {
    auto* label = new QLabel(text);
    label->setBuddy(field);
    return label;
}

/// A range's name may hold spaces. In the other fields, they separate patterns.
QStringList valuesOf(const QLineEdit& field) {
    const QString text = field.text().simplified();
    const bool isList = QStringList{"snapshot", "watch", "probe", "sample", "passes", "kernel", "programs"}.contains(
        field.objectName());
    return text.split(isList ? ' ' : '\n', Qt::SkipEmptyParts);
}

/// `kdbg check` and `kdbg profile` take only these options of `kdbg capture`.
bool isOptionOfEveryMode(const QString& option) {
    return QStringList{"force", "range", "count", "paused", "snapshot", "budget", "passes"}.contains(option);
}

QPushButton* makeButton(const QString& name, const QString& text) {
    auto* button = new QPushButton(text);
    button->setObjectName(name);
    button->setAutoDefault(false);
    return button;
}

} // namespace

RecordDialog::RecordDialog(QWidget* parent) : QDialog(parent) {
    setWindowTitle(tr("Record"));
    m_form = new QWidget;
    auto* form = new QVBoxLayout(m_form);
    form->setContentsMargins({});
    form->addLayout(makeModes());
    form->addWidget(makeProgramGroup());
    auto* options = new QHBoxLayout;
    options->addWidget(makeCollectGroup(), 3);
    options->addWidget(makeLimitGroup(), 2);
    form->addLayout(options);

    m_log = new QPlainTextEdit;
    m_log->setObjectName("log");
    m_log->setReadOnly(true);
    m_log->setFont(monospaceFont());
    m_log->setMaximumBlockCount(kLogLines);
    m_log->setPlaceholderText(tr("The program's output appears here."));

    auto* layout = new QVBoxLayout(this);
    layout->addWidget(m_form);
    layout->addWidget(m_log, 1);
    layout->addLayout(makeButtons());
    resize(820, 660);

    const QSettings settings;
    m_command->setText(settings.value("record/command").toString());
    m_folder->setText(settings.value("record/folder", QDir::currentPath()).toString());
    m_host->setText(settings.value("record/host").toString());
    m_remoteProgram->setText(settings.value("record/remote-kdbg").toString());
    for (QAbstractButton* mode : m_modes->buttons()) {
        mode->setChecked(mode->isChecked() || mode->objectName() == settings.value("record/mode").toString());
    }
    connect(m_modes, &QButtonGroup::buttonToggled, this, &RecordDialog::enableFields);
    connect(m_host, &QLineEdit::textChanged, this, &RecordDialog::enableFields);
    enableFields();
    m_command->setFocus();

    m_outputTimer.setInterval(50);
    connect(&m_outputTimer, &QTimer::timeout, this, &RecordDialog::showPendingOutput);
    connect(&m_recorder, &Recorder::outputArrived, this,
            [this](const QString& text) { m_pendingOutput = (m_pendingOutput + text).right(kMostPendingCharacters); });
    connect(&m_recorder, &Recorder::finished, this, &RecordDialog::finish);
    setRunning(false);
}

QLayout* RecordDialog::makeModes() {
    m_modes = new QButtonGroup(this);
    auto* row = new QHBoxLayout;
    const auto add = [&](const QString& command, const QString& label, const QString& help) {
        auto* button = new QRadioButton(label);
        button->setObjectName(command);
        button->setToolTip(help);
        button->setChecked(m_modes->buttons().isEmpty());
        m_modes->addButton(button);
        row->addWidget(button);
    };
    add("capture", tr("Capture"), tr("Records each launch's time, IR and prints (kdbg capture)."));
    add("check", tr("Check"), tr("Finds the faulty lines of Triton kernels, and opens on them (kdbg check)."));
    add("profile", tr("Profile"), tr("Finds what makes the program slow, and opens on that (kdbg profile)."));
    m_modeHelp = makeElidedLabel();
    m_modeHelp->setForegroundRole(QPalette::PlaceholderText);
    row->addSpacing(12);
    row->addWidget(m_modeHelp, 1);
    return row;
}

void RecordDialog::enableFields() {
    const bool isCapture = m_modes->checkedButton()->objectName() == "capture";
    const bool isRemote = isCapture && !m_host->text().trimmed().isEmpty();
    m_modeHelp->setText(m_modes->checkedButton()->toolTip());
    for (QWidget* field : QList<QWidget*>(m_valueOptions.begin(), m_valueOptions.end()) +
                              QList<QWidget*>(m_flagOptions.begin(), m_flagOptions.end())) {
        field->setEnabled(isCapture || isOptionOfEveryMode(field->objectName()));
    }
    m_host->setEnabled(isCapture);
    for (QLabel* label : m_form->findChildren<QLabel*>()) {
        label->setEnabled(!label->buddy() || label->buddy()->isEnabledTo(m_form));
    }
    m_remoteProgram->setEnabled(isRemote);
    m_browse->setEnabled(!isRemote);
    m_folder->setPlaceholderText(isRemote ? tr("the home folder there") : QString());
    m_output->setPlaceholderText(isRemote ? tr("a new file in your home folder here, named after the time")
                                          : tr("a new file in the folder, named after the time"));
}

QWidget* RecordDialog::makeProgramGroup() {
    m_command = makeField("command", "python train.py --steps 10");
    m_folder = makeField("folder", {});
    m_output = makeField("output", {});
    m_environment = new QPlainTextEdit;
    m_environment->setObjectName("environment");
    m_environment->setPlaceholderText(tr("NAME=value, one a line"));
    m_environment->setTabChangesFocus(true);
    m_environment->setFixedHeight(52);

    m_browse = makeButton("browse", tr("Browse…"));
    connect(m_browse, &QPushButton::clicked, this, [this] {
        if (const QString chosen = QFileDialog::getExistingDirectory(this, {}, m_folder->text()); !chosen.isEmpty()) {
            m_folder->setText(chosen);
        }
    });
    auto* folderRow = new QHBoxLayout;
    folderRow->addWidget(m_folder);
    folderRow->addWidget(m_browse);

    m_host = makeField("host", tr("this machine, or a name that ssh knows"));
    m_remoteProgram = makeField("remote-kdbg", tr("the path of kdbg there, if it is not on PATH"));
    auto* hostRow = new QHBoxLayout;
    hostRow->addWidget(m_host);
    hostRow->addWidget(m_remoteProgram);

    auto* replace = new QCheckBox(tr("Replace &if it exists"));
    replace->setObjectName("force");
    m_flagOptions << replace;
    auto* outputRow = new QHBoxLayout;
    outputRow->addWidget(m_output);
    outputRow->addWidget(replace);

    auto* group = new QGroupBox(tr("Program"));
    auto* form = new QFormLayout(group);
    form->addRow(tr("&Command"), m_command);
    form->addRow(labelFor(tr("&Host"), m_host), hostRow);
    form->addRow(labelFor(tr("&Folder"), m_folder), folderRow);
    form->addRow(tr("&Environment"), m_environment);
    form->addRow(labelFor(tr("Save &as"), m_output), outputRow);
    return group;
}

void RecordDialog::addValue(QFormLayout& form, const QString& option, const QString& label, const QString& hint,
                            const QString& help) {
    QLineEdit* field = makeField(option, hint);
    field->setToolTip(tr("%1 (--%2)").arg(help, option));
    m_valueOptions << field;
    form.addRow(label, field);
}

void RecordDialog::addFlag(QFormLayout& form, const QString& option, const QString& label) {
    auto* box = new QCheckBox(label);
    box->setObjectName(option);
    m_flagOptions << box;
    form.addRow(box);
}

QWidget* RecordDialog::makeCollectGroup() {
    auto* group = new QGroupBox(tr("Besides timing, IR and prints, collect"));
    auto& form = *new QFormLayout(group);
    addValue(form, "snapshot", tr("Ar&guments of"), tr("kernels, such as matmul* softmax"),
             tr("Store these kernels' tensors before and after they run"));
    addValue(form, "watch", tr("&Values"), tr("kernel:value, such as attention:scores"),
             tr("Store a value inside a Triton kernel, at each iteration"));
    addValue(form, "probe", tr("C&ycles in"), tr("Triton kernels"), tr("Time the phases of these kernels' loops"));
    addValue(form, "sample", tr("Sta&lls in"), tr("kernels"), tr("Sample where these kernels' warps wait, and why"));
    addValue(form, "passes", tr("Passes &of"), tr("Triton kernels"), tr("Keep the IR before every compiler pass"));
    addFlag(form, "check-nan", tr("The first launch that writes a &NaN"));
    return group;
}

QWidget* RecordDialog::makeLimitGroup() {
    auto* group = new QGroupBox(tr("Limit to"));
    auto& form = *new QFormLayout(group);
    addValue(form, "kernel", tr("&Kernels"), tr("all"), tr("Record only these kernels, such as matmul* softmax"));
    addValue(form, "range", tr("NVT&X range"), tr("the whole run"),
             tr("Record only while a range of this name is open, such as step *"));
    addValue(form, "count", tr("&Total launches"), tr("no limit"), tr("Stop recording after this many launches"));
    addValue(form, "launches", tr("La&unches of each"), tr("all, or such as 0:4"),
             tr("Which launches of each kernel to inspect, or else to record"));
    addValue(form, "programs", tr("Progra&ms"), "0,0,0",
             tr("The programs whose values and cycles are recorded, such as 0,0,0 3,1,0"));
    addValue(form, "budget", tr("Tensor &data"), "1G", tr("The most tensor data to store"));
    addFlag(form, "paused", tr("Start &paused"));
    return group;
}

QLayout* RecordDialog::makeButtons() {
    m_status = makeLabel();
    m_status->setObjectName("status");
    m_status->setWordWrap(true);
    m_start = makeButton("start", tr("&Record"));
    m_start->setDefault(true);
    m_pause = makeButton("pause", tr("Pause"));
    m_pause->setCheckable(true);
    m_pause->setToolTip(tr("While paused, the program runs on and nothing is recorded"));
    m_stop = makeButton("stop", tr("&Stop"));
    QPushButton* close = makeButton("close", tr("Close"));
    connect(m_start, &QPushButton::clicked, this, &RecordDialog::start);
    connect(m_pause, &QPushButton::clicked, &m_recorder, &Recorder::togglePause);
    connect(m_pause, &QPushButton::toggled, this, [this](bool paused) {
        m_pause->setText(paused ? tr("Resume") : tr("Pause"));
        m_status->setText(paused ? tr("Paused; the program runs on.") : tr("Recording…"));
    });
    connect(m_stop, &QPushButton::clicked, this, &RecordDialog::reject);
    connect(close, &QPushButton::clicked, this, &RecordDialog::reject);

    auto* row = new QHBoxLayout;
    row->addWidget(m_status, 1);
    for (QPushButton* button : {m_start, m_pause, m_stop, close}) {
        row->addWidget(button);
    }
    return row;
}

RecordRequest RecordDialog::request() const {
    RecordRequest request{m_modes->checkedButton()->objectName(), m_command->text(), m_folder->text(),
                          m_environment->toPlainText(), m_output->text()};
    request.host = m_host->isEnabled() ? m_host->text().trimmed() : QString();
    request.remoteProgram = m_remoteProgram->text().trimmed();
    if (request.output.isEmpty()) {
        request.output = QDateTime::currentDateTime().toString("'run-'yyyyMMdd-HHmmss'.kdbgsession'");
    }
    for (const QLineEdit* field : m_valueOptions) {
        for (const QString& value : field->isEnabled() ? valuesOf(*field) : QStringList()) {
            request.options << "--" + field->objectName() + "=" + value;
        }
    }
    for (const QCheckBox* box : m_flagOptions) {
        if (box->isChecked() && box->isEnabled()) {
            request.options << "--" + box->objectName();
        }
    }
    return request;
}

void RecordDialog::start() {
    const RecordRequest asked = request();
    m_log->clear();
    m_pause->setChecked(false);
    m_status->setText(tr("Recording…"));
    m_pause->setChecked(asked.options.contains("--paused"));
    setRunning(true);
    try {
        m_recorder.start(asked);
    } catch (const Error& error) {
        setRunning(false);
        m_status->setText(tr("Cannot record: %1.").arg(toQString(error.what())));
        return;
    }
    // The environment is not kept: it may hold secrets.
    QSettings settings;
    settings.setValue("record/command", toQString(withoutSecrets(asked.command.toStdString())));
    settings.setValue("record/folder", asked.folder);
    settings.setValue("record/mode", asked.mode);
    settings.setValue("record/host", m_host->text().trimmed());
    settings.setValue("record/remote-kdbg", asked.remoteProgram);
}

void RecordDialog::reject() {
    if (m_recorder.isRunning()) {
        m_status->setText(tr("Stopping; what was recorded is kept. Stop again to terminate the program."));
        m_recorder.stop();
    } else {
        QDialog::reject();
    }
}

void RecordDialog::finish(int exitStatus, const QString& sessionPath) {
    showPendingOutput();
    setRunning(false);
    if (sessionPath.isEmpty()) {
        m_status->setText(tr("Nothing was saved; the output above says why."));
        return;
    }
    // A check that finds an error ends with status 1, as failing tests do. The window then shows why.
    const bool hasFoundFault = m_modes->checkedButton()->objectName() == "check" && exitStatus == 1;
    const QString ending = hasFoundFault ? tr("The check or the program failed.")
                                         : tr("The program ended with status %1.").arg(exitStatus);
    m_status->setText(tr("%1 Saved %2.").arg(ending, QFileInfo(sessionPath).fileName()));
    emit recorded(sessionPath);
    if (exitStatus == 0 || hasFoundFault) {
        accept();
    }
}

void RecordDialog::setRunning(bool running) {
    m_form->setEnabled(!running);
    m_start->setEnabled(!running);
    m_pause->setEnabled(running);
    m_stop->setEnabled(running);
    if (running) {
        m_outputTimer.start();
    } else {
        m_outputTimer.stop();
    }
}

void RecordDialog::showPendingOutput() {
    if (!m_pendingOutput.isEmpty()) {
        const Bytes text = cleanText(Bytes(std::exchange(m_pendingOutput, {}).toStdString()));
        m_log->moveCursor(QTextCursor::End);
        m_log->insertPlainText(QString::fromUtf8(text.view()));
        m_log->ensureCursorVisible();
    }
}

} // namespace kdbg::views
