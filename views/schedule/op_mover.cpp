#include "views/schedule/op_mover.h"

#include "core/analysis/code/schedule_moves.h"
#include "core/replay/edits.h"

#include <fmt/format.h>

namespace kdbg::views {
namespace {

using analysis::TriedMove;
using schedule::Verdict;

TriedMove tryDrop(const session::Session& session, const analysis::DocumentSchedules& schedules,
                  const draw::Drop& drop) {
    return analysis::tryMove(*schedules.module, drop.ops, drop.before,
                             analysis::scheduleOptions(session, schedules.document));
}

std::string describe(const instrument::MovedOp& moved) {
    std::string text = moved.description + '.';
    for (const std::string& warning : moved.warnings) {
        text += fmt::format(" Note: {}.", warning);
    }
    return text;
}

std::string describe(const TriedMove& tried) {
    if (!tried.moved) {
        return "It cannot go there: " + tried.reason;
    }
    if (tried.verdict == Verdict::Safe) {
        return "Safe pipeline: " + describe(*tried.moved);
    }
    return fmt::format("{}: {}.", tried.verdict == Verdict::Hazard ? "A hazard" : "Not known to be safe", tried.reason);
}

} // namespace

OpMover::OpMover(SelectionModel& selection) : m_selection(selection) {
    connect(&m_job, &BackgroundJob::failed, this, [this](const QString& message) { show(message.toStdString()); });
}

void OpMover::show(std::string words, std::optional<Verdict> verdict) {
    m_words = std::move(words);
    m_verdict = verdict;
    emit changed();
}

void OpMover::aim(const SchedulesPtr& schedules, draw::Drop drop) {
    const bool same = m_drop && m_drop->before == drop.before && m_drop->ops == drop.ops;
    m_schedules = schedules;
    m_drop = std::move(drop);
    if (same) {
        emit changed();
    } else if (m_drop->before == ir::OpId::None) {
        m_job.cancel();
        show("Drag it along its trip to issue it earlier or later. Esc leaves it where it is.");
    } else {
        show("Checking…");
        m_job.start([session = m_selection.session(), schedules,
                     wanted = *m_drop](const Progress&) { return tryDrop(*session, *schedules, wanted); },
                    [this](const TriedMove& tried) {
                        show(describe(tried), tried.moved ? std::optional(tried.verdict) : std::nullopt);
                    });
    }
}

void OpMover::commit() {
    if (!m_drop || m_drop->before == ir::OpId::None) {
        cancel();
        return;
    }
    m_job.start([session = m_selection.session(), schedules = m_schedules,
                 wanted = *m_drop](const Progress&) { return tryDrop(*session, *schedules, wanted); },
                [this](TriedMove tried) {
                    if (!tried.moved) {
                        show(describe(tried));
                        return;
                    }
                    // The session may have grown since the job began.
                    const replay::KeptEdit kept =
                        replay::keepEdit(m_selection.session(), m_schedules->document, std::move(tried.moved->text),
                                         describe(*tried.moved));
                    cancel();
                    m_selection.extendSession(kept.session);
                    m_selection.selectOp({(*kept.session)[kept.document].content->hash(), tried.moved->offset});
                });
}

void OpMover::cancel() {
    m_job.cancel();
    if (std::exchange(m_drop, std::nullopt)) {
        emit changed();
    }
}

void OpMover::drawOver(draw::DrawList& picture, const draw::Theme& theme, draw::Size viewport) const {
    if (!m_drop) {
        return;
    }
    const std::array colors{theme.good, theme.danger, theme.warning};
    draw::drawDrop(picture, theme, viewport, *m_drop, m_words,
                   m_verdict ? colors.at(static_cast<std::size_t>(*m_verdict)) : theme.mutedText);
}

} // namespace kdbg::views
