#include "core/interpreter/run.h"

#include "core/base/error.h"
#include "core/base/parallel.h"
#include "core/interpreter/machine.h"
#include "core/interpreter/tasks.h"

namespace kdbg::interpreter {
namespace {

/// More programs than any GPU holds at once, so a kernel that needs more hangs there too.
constexpr std::size_t kMostWaitingPrograms = 8192;

class Dispatcher {
public:
    explicit Dispatcher(RunState& state) : m_state(state) {}

    void runApart() {
        const std::uint64_t workers = std::min<std::uint64_t>(workerCount(), m_state.programCount);
        // Neighbours write to the same pages and cache lines, so each worker takes several at once.
        const std::uint64_t batch = std::clamp<std::uint64_t>(m_state.programCount / workers / 16, 1, 256);
        parallelFor(workers, [&](std::size_t) {
            std::uint64_t changes = 0;
            guard([&] { runPrograms(changes, nullptr, batch); });
        });
    }

    /// One after another. When one waits, the next starts.
    void runTogether() {
        std::uint64_t changes = 0;
        guard([&] {
            Tasks tasks(changes);
            while (m_next < m_state.programCount || tasks.size() > 0) {
                if (m_next < m_state.programCount && tasks.size() < kMostWaitingPrograms) {
                    tasks.start([&](Task& task) { runPrograms(changes, &task, 1); });
                } else if (!tasks.resume()) {
                    throw Stopped(fmt::format(
                        "it never ends, because {} programs wait for memory that none of them changes", tasks.size()));
                }
            }
        });
    }

    Outcome finish() && {
        if (m_isCancelled && m_outcome.stopped.empty()) {
            throw Cancelled();
        }
        m_outcome.programs = m_state.finished;
        m_outcome.remarks = std::move(m_state.remarks);
        return std::move(m_outcome);
    }

private:
    Dim3 programNumbered(std::uint64_t number) const {
        if (!m_state.options.programs.empty()) {
            return m_state.options.programs[number];
        }
        const Dim3& grid = *m_state.launch.grid;
        return {static_cast<std::uint32_t>(number % grid[0]), static_cast<std::uint32_t>(number / grid[0] % grid[1]),
                static_cast<std::uint32_t>(number / grid[0] / grid[1])};
    }

    void runPrograms(std::uint64_t& changes, Task* task, std::uint64_t batch) {
        Observer* const observer = m_state.options.observer;
        Machine machine(m_state, changes, task, observer ? &observer->forWorker() : nullptr);
        for (std::uint64_t first = 0; (first = m_next.fetch_add(batch)) < m_state.programCount;) {
            for (std::uint64_t number = first; number < std::min(first + batch, m_state.programCount); ++number) {
                machine.runProgram(programNumbered(number));
            }
        }
    }

    /// The first failure ends the other workers too.
    void guard(const std::function<void()>& work) {
        const auto note = [&](const char* why, bool isOutOfBudget) {
            const std::scoped_lock lock(m_state.mutex);
            if (!m_state.isOver.exchange(true)) {
                m_outcome = {.stopped = why, .isOutOfBudget = isOutOfBudget};
            }
        };
        try {
            work();
        } catch (const Stopped& stopped) {
            note(stopped.what(), stopped.isOutOfBudget);
        } catch (const Error& error) {
            note(error.what(), false);
        } catch (const Cancelled&) {
            m_isCancelled = m_state.isOver = true;
        }
    }

    RunState& m_state;
    std::atomic<std::uint64_t> m_next = 0;
    std::atomic<bool> m_isCancelled = false;
    Outcome m_outcome;
};

} // namespace

Outcome run(const Kernel& kernel, const Launch& launch, Memory& memory, const RunOptions& options,
            const Progress& progress) {
    if (options.programs.empty() && !launch.grid) {
        fail("its grid is not known");
    }
    RunState state{kernel, launch, memory, options, progress, options.programs.size()};
    if (options.programs.empty()) {
        const __uint128_t count = __uint128_t{(*launch.grid)[0]} * (*launch.grid)[1] * (*launch.grid)[2];
        state.programCount = static_cast<std::uint64_t>(std::min<__uint128_t>(count, INT64_MAX));
    }
    Dispatcher dispatcher(state);
    if (kernel.communicates()) {
        dispatcher.runTogether();
    } else if (state.programCount > 0) {
        dispatcher.runApart();
    }
    return std::move(dispatcher).finish();
}

} // namespace kdbg::interpreter
