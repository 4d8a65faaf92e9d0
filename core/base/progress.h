#pragma once

#include <exception>
#include <functional>
#include <string_view>
#include <utility>

namespace kdbg {

/// Thrown out of long work that nobody wants any more.
struct Cancelled : std::exception {
    const char* what() const noexcept override { return "cancelled"; }
};

/// Long work reports through this and learns through it that it should stop. The default ignores both.
class Progress {
public:
    /// The fraction of work whose end cannot be known.
    static constexpr double kUnknown = -1;

    /// Called from any thread; returns false to cancel.
    using Observer = std::function<bool(std::string_view task, double fraction)>;

    Progress() = default;
    explicit Progress(Observer observer) : m_observer(std::move(observer)) {}

    /// Throws Cancelled when asked to stop.
    void report(std::string_view task, double fraction) const {
        if (m_observer && !m_observer(task, fraction)) {
            throw Cancelled();
        }
    }

private:
    Observer m_observer;
};

} // namespace kdbg
