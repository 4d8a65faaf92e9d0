#pragma once

#include <cstdint>
#include <exception>
#include <functional>
#include <list>
#include <semaphore>
#include <thread>

namespace kdbg::interpreter {

/// Work that can pause until other work has moved: a program at a spin lock, or a partition at a barrier. Each has a
/// thread for the sake of its stack, but only one runs at a time, so their order is the same on every run.
class Task {
public:
    /// If `isBlocked`, it cannot move until something changes. Otherwise it only lets the others have a turn.
    void pause(bool isBlocked);

private:
    friend class Tasks;

    std::binary_semaphore m_mayRun{0};
    std::binary_semaphore m_hasPaused{0};
    bool m_isBlocked = false;
    bool m_isDone = false;
    bool m_isAbandoned = false;
    std::uint64_t m_changesSeen = 0;
    std::exception_ptr m_failure;
    std::jthread m_thread;
};

class Tasks {
public:
    /// `changes` counts all that could unblock a task.
    explicit Tasks(const std::uint64_t& changes) : m_changes(changes) {}
    Tasks(const Tasks&) = delete;
    Tasks& operator=(const Tasks&) = delete;
    /// Unwinds the tasks that have not finished.
    ~Tasks();

    /// Runs it until it pauses or ends. What a task throws is thrown here, or by resume().
    void start(std::function<void(Task&)> work);
    /// Gives each task that may be able to move one turn. Returns false if none was.
    bool resume();
    /// Those that have not finished.
    std::size_t size() const { return m_tasks.size(); }

private:
    void takeTurn(std::list<Task>::iterator task);

    const std::uint64_t& m_changes;
    std::list<Task> m_tasks;
};

} // namespace kdbg::interpreter
