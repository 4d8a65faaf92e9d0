#include "core/interpreter/tasks.h"

#include "core/base/error.h"
#include "core/base/progress.h"

#include <system_error>

namespace kdbg::interpreter {

void Task::pause(bool isBlocked) {
    m_isBlocked = isBlocked;
    m_hasPaused.release();
    m_mayRun.acquire();
    if (m_isAbandoned) {
        throw Cancelled();
    }
}

Tasks::~Tasks() {
    for (Task& task : m_tasks) {
        task.m_isAbandoned = true;
        task.m_mayRun.release();
        task.m_thread.join();
    }
}

void Tasks::start(std::function<void(Task&)> work) {
    Task& task = m_tasks.emplace_back();
    try {
        task.m_thread = std::jthread([&task, run = std::move(work)] {
            task.m_mayRun.acquire();
            try {
                run(task);
            } catch (...) {
                task.m_failure = std::current_exception();
            }
            task.m_isDone = true;
            task.m_hasPaused.release();
        });
    } catch (const std::system_error& error) {
        m_tasks.pop_back();
        fail("{} programs or partitions are waiting, and no thread can be started for another: {}", m_tasks.size(),
             error.what());
    }
    takeTurn(std::prev(m_tasks.end()));
}

bool Tasks::resume() {
    bool hasMoved = false;
    for (auto next = m_tasks.begin(); next != m_tasks.end();) {
        if (const auto task = next++; !task->m_isBlocked || task->m_changesSeen != m_changes) {
            hasMoved = true;
            takeTurn(task);
        }
    }
    return hasMoved;
}

void Tasks::takeTurn(std::list<Task>::iterator task) {
    task->m_mayRun.release();
    task->m_hasPaused.acquire();
    task->m_changesSeen = m_changes;
    if (task->m_isDone) {
        const std::exception_ptr failure = task->m_failure;
        m_tasks.erase(task);
        if (failure) {
            std::rethrow_exception(failure);
        }
    }
}

} // namespace kdbg::interpreter
