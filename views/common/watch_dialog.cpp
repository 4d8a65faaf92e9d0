#include "views/common/watch_dialog.h"

// Qt defines this as a macro, and a schedule's buffers have slots.
#undef slots

#include "core/base/command_line.h"
#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/instrument/readings.h"
#include "core/replay/cpu/on_cpu.h"
#include "core/replay/plan.h"
#include "core/replay/watched.h"
#include "core/tensor/properties.h"
#include "views/common/style.h"

#include <QCheckBox>
#include <QClipboard>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QGuiApplication>
#include <QLabel>
#include <QLineEdit>
#include <QPushButton>
#include <QSettings>
#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::views {
namespace {

using instrument::Watchable;

std::optional<LaunchId> replayableLaunch(const session::Session& session, const Selection& selection, KernelId kernel) {
    for (const LaunchId launch : replay::snapshottedLaunches(session)) {
        if (session.launches.setupOf(launch).kernel == kernel && selection.launch.value_or(launch) == launch) {
            return launch;
        }
    }
    return std::nullopt;
}

/// The last thing that the loop computes, which is usually what it accumulates.
std::string suggestionAmong(const std::vector<Watchable>& variables) {
    const auto rank = [](const Watchable& it) {
        const bool isData = it.kind == Watchable::Kind::Value && it.type.find("ptr") == std::string::npos;
        return std::tuple(isData, it.inLoop, std::ranges::count(it.type, 'x'), it.sourceLine);
    };
    return variables.empty() ? std::string() : std::ranges::max(variables, {}, rank).spec;
}

bool isSameReading(const tensor::Tensor& first, const tensor::Tensor& second) {
    const auto key = [](const tensor::Tensor& it) {
        return std::tie(it.name, it.origin.source, it.origin.launch, it.origin.program, it.origin.iteration);
    };
    return key(first) == key(second) && hasFlag(first, instrument::kComputed) == hasFlag(second, instrument::kComputed);
}

replay::Watched watchOnCpu(const session::Session& session, LaunchId launch, const instrument::Request& request,
                           const Progress& progress) {
    replay::CpuReplay done = replay::runOnCpu(replay::planLaunch(session, launch), {request.watches, request.programs},
                                              {}, &session, progress);
    if (const std::string& error = done.result.variants.front().error; !error.empty()) {
        done.result.warnings.push_back(fmt::format("{} was not watched to its end: {}.", done.result.kernel, error));
    }
    if (request.probe) {
        done.result.warnings.emplace_back("The waits, dots and copies were not timed, because that needs a GPU.");
    }
    return {std::move(done.result), std::move(done.tensors)};
}

} // namespace

WatchDialog::WatchDialog(SelectionModel& selection, const WatchSubject& subject, QWidget* parent)
    : QDialog(parent), m_selection(selection), m_session(selection.session()), m_kernel(subject.kernel),
      m_launch(replayableLaunch(*m_session, selection.current(), subject.kernel)), m_value(new QComboBox),
      m_program(new QLineEdit), m_probe(new QCheckBox(tr("Also time the waits, dots and copies"))),
      m_onCpu(new QCheckBox(tr("Compute on the CPU, with no GPU"))), m_command(new QLineEdit), m_status(makeLabel()) {
    setWindowTitle(tr("Watch %1").arg(toQString((*m_session)[m_kernel].name).left(80)));
    setMinimumWidth(560);
    m_value->setObjectName("watchValue");
    m_value->setEditable(true);
    m_value->lineEdit()->setPlaceholderText(tr("A variable, a source line or an SSA name"));
    m_program->setObjectName("watchProgram");
    m_program->setText(toQString(fmt::to_string(fmt::join(selection.current().program.value_or(Dim3{}), ","))));
    m_onCpu->setObjectName("watchOnCpu");
    m_onCpu->setChecked(!replay::hasNvidiaDevice());
    m_onCpu->setEnabled(m_launch.has_value());
    m_command->setObjectName("watchCommand");
    m_command->setReadOnly(true);
    m_command->setFont(monospaceFont());
    m_status->setObjectName("watchStatus");
    m_status->setWordWrap(true);
    m_status->setText(m_launch ? tr("Replay runs this launch again from its snapshot.")
                               : tr("This launch has no snapshot to replay. Record again with the command above, or "
                                    "with --snapshot."));
    if (selection.current().element && !selection.current().program) {
        m_status->setText(tr("It is not known which program stored the picked cell. ") + m_status->text());
    }

    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
    QPushButton* copy = buttons->addButton(tr("Copy command"), QDialogButtonBox::ActionRole);
    m_replay = buttons->addButton(tr("Replay"), QDialogButtonBox::AcceptRole);
    m_replay->setObjectName("watchReplay");
    auto* form = new QFormLayout(this);
    form->addRow(tr("&Value"), m_value);
    form->addRow(tr("&Program"), m_program);
    form->addRow({}, m_probe);
    form->addRow({}, m_onCpu);
    form->addRow(tr("&Command"), m_command);
    form->addRow(m_status);
    form->addRow(buttons);

    connect(buttons, &QDialogButtonBox::accepted, this, &WatchDialog::replay);
    connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
    connect(copy, &QPushButton::clicked, this, [this] { QGuiApplication::clipboard()->setText(m_command->text()); });
    connect(m_value, &QComboBox::editTextChanged, this, &WatchDialog::showCommand);
    connect(m_program, &QLineEdit::textChanged, this, &WatchDialog::showCommand);
    connect(m_probe, &QCheckBox::toggled, this, &WatchDialog::showCommand);
    connect(m_onCpu, &QCheckBox::toggled, this, &WatchDialog::showCommand);
    // Its ids would mean something else in another session.
    connect(&selection, &SelectionModel::sessionChanged, this, &QDialog::reject);
    connect(this, &QDialog::finished, &m_job, &BackgroundJob::cancel);
    connect(&m_job, &BackgroundJob::progressed, this, [this](const QString& task) { m_status->setText(task + u'…'); });
    connect(&m_job, &BackgroundJob::failed, this, [this](const QString& message) {
        m_status->setText(message);
        showCommand();
    });
    m_job.start([session = m_session, kernel = m_kernel](
                    const Progress&) { return analysis::watchChoicesOf(analysis::IrIndex(session), kernel); },
                [this, subject](const analysis::WatchChoices& choices) { showChoices(choices, subject); });
    showCommand();
}

void WatchDialog::openFor(SelectionModel& selection, const WatchSubject& subject, QWidget* parent) {
    auto* dialog = new WatchDialog(selection, subject, parent);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->open();
}

void WatchDialog::showChoices(const analysis::WatchChoices& choices, const WatchSubject& subject) {
    for (const Watchable& it : choices.variables) {
        m_value->addItem(toQString(it.spec));
        const std::string tip = fmt::format("{}, line {}, from {}", it.type, it.sourceLine, wordsFor(it.kind));
        m_value->setItemData(m_value->count() - 1, plainToolTip(toQString(tip)), Qt::ToolTipRole);
    }
    std::string spec = suggestionAmong(choices.variables);
    if (subject.line != 0) {
        spec = choices.specOf(subject.file, subject.line);
    } else if (subject.op) {
        spec = choices.specOf(*subject.op).value_or("");
        if (spec.empty()) {
            m_status->setText(tr("The selected op cannot be watched; choose a variable. ") + m_status->text());
        }
    }
    m_value->setEditText(toQString(spec));
    showCommand();
}

void WatchDialog::showCommand() {
    const std::string& kernel = (*m_session)[m_kernel].name;
    std::vector<std::string> words{"kdbg", "capture", "-o", "watched.kdbgsession"};
    if (const QString value = m_value->currentText().trimmed(); !value.isEmpty()) {
        words.insert(words.end(), {"--watch", kernel + ':' + value.toStdString()});
    }
    if (m_probe->isChecked()) {
        words.insert(words.end(), {"--probe", kernel});
    }
    words.insert(words.end(), {"--programs", m_program->text().toStdString(), "--"});
    const auto command = m_session->properties.find("command");
    m_command->setText(toQString(joinCommandLine(words) + ' ' +
                                 (command != m_session->properties.end() ? command->second : "python PROGRAM.py")));
    m_command->setCursorPosition(0);
    const bool asksSomething =
        (m_probe->isChecked() && !m_onCpu->isChecked()) || !m_value->currentText().trimmed().isEmpty();
    m_replay->setEnabled(m_launch && asksSomething && !m_job.isRunning());
}

void WatchDialog::replay() {
    m_replay->setEnabled(false);
    m_status->setText(tr("Replaying…"));
    instrument::Request request{.probe = m_probe->isChecked()};
    if (const QString value = m_value->currentText().trimmed(); !value.isEmpty()) {
        request.watches.push_back(value.toStdString());
    }
    const replay::Options options{.python = QSettings().value("replay/python").toString().toStdString()};
    m_job.start(
        [session = m_session, launch = *m_launch, request, options, onCpu = m_onCpu->isChecked(),
         program = m_program->text().toStdString()](const Progress& progress) {
            instrument::Request chosen = request;
            chosen.programs = {instrument::parseProgram(program)};
            replay::Watched watched = onCpu ? watchOnCpu(*session, launch, chosen, progress)
                                            : replay::watchLaunch(*session, launch, chosen, options, progress);
            if (watched.tensors.empty()) {
                fail("Nothing was recorded. {}", fmt::join(watched.result.warnings, " "));
            }
            return watched;
        },
        [this](replay::Watched watched) { addReadings(std::move(watched.tensors), watched.result.warnings); });
}

void WatchDialog::addReadings(std::vector<tensor::Tensor> readings, const std::vector<std::string>& warnings) {
    auto session = std::make_shared<session::Session>(*m_session);
    const auto earlier = std::span(m_session->tensors);
    std::optional<TensorId> first;
    for (tensor::Tensor& reading : readings) {
        const auto same = std::ranges::find_if(earlier, [&](const auto& it) { return isSameReading(it, reading); });
        const TensorId id =
            same != earlier.end() ? static_cast<TensorId>(same - earlier.begin()) : session->add(std::move(reading));
        first = first.value_or(id);
    }
    for (const std::string& warning : warnings) {
        session->warn(FindingKind::WatchIncomplete, warning);
    }
    m_selection.disconnect(this);
    m_selection.extendSession(std::move(session));
    m_selection.selectTensor(*first);
    accept();
}

} // namespace kdbg::views
