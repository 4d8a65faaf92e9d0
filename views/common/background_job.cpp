#include "views/common/background_job.h"

#include <QCoreApplication>
#include <QDeadlineTimer>
#include <QThreadPool>

#include <chrono>

namespace kdbg::views {
namespace {

/// Counts jobs from their start until their result has been delivered or dropped. UI thread only.
int unfinishedJobs = 0;

void onUiThread(std::function<void()> call) {
    QMetaObject::invokeMethod(QCoreApplication::instance(), std::move(call), Qt::QueuedConnection);
}

} // namespace

BackgroundJob::~BackgroundJob() {
    cancel();
}

void BackgroundJob::cancel() {
    ++*m_latest;
    m_running = false;
}

void BackgroundJob::startErased(std::function<Delivery(const Progress&)> work) {
    m_running = true;
    ++unfinishedJobs;
    // `this` is touched only on the UI thread and only while the job is current, which implies that it is alive.
    const auto isCurrent = [latest = m_latest, generation = ++*m_latest] { return *latest == generation; };
    const auto observer = [this, isCurrent, lastReport = std::make_shared<std::atomic<std::int64_t>>(0)](
                              std::string_view task, double fraction) {
        const auto tick = std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds(50);
        if (lastReport->exchange(tick) != tick) {
            onUiThread([this, isCurrent, name = QString::fromUtf8(task), fraction] {
                if (isCurrent() && m_running) {
                    emit progressed(name, fraction);
                }
            });
        }
        return isCurrent();
    };
    QThreadPool::globalInstance()->start([this, isCurrent, observer, work = std::move(work)] {
        Delivery delivery;
        try {
            delivery = isCurrent() ? work(Progress(observer)) : Delivery();
        } catch (const std::bad_alloc&) {
            delivery = [this] { emit failed(tr("There is not enough memory.")); };
        } catch (const std::exception& error) {
            delivery = [this, message = QString::fromUtf8(error.what())] { emit failed(message); };
        }
        onUiThread([this, isCurrent, delivery = std::move(delivery)] {
            --unfinishedJobs;
            if (isCurrent()) {
                m_running = false;
                delivery();
            }
        });
    });
}

bool BackgroundJob::waitForAll(int milliseconds) {
    const QDeadlineTimer deadline(milliseconds);
    // Layouts and repaints follow a result and may start further jobs, so one quiet round is not enough.
    for (int quietRounds = 0; quietRounds < 3 && !deadline.hasExpired();) {
        QThreadPool::globalInstance()->waitForDone(5);
        const bool wasQuiet = unfinishedJobs == 0;
        QCoreApplication::processEvents();
        quietRounds = wasQuiet && unfinishedJobs == 0 ? quietRounds + 1 : 0;
    }
    return unfinishedJobs == 0;
}

} // namespace kdbg::views
