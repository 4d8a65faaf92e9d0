#include "core/base/unfinished_files.h"

#include <array>
#include <atomic>
#include <climits>
#include <mutex>

#include <unistd.h>

namespace kdbg {
namespace {

/// Of fixed size, since a signal handler can neither lock nor follow memory that may be freed.
struct Slot {
    std::atomic<bool> isUsed = false;
    std::array<char, PATH_MAX> path{};
};

/// Far more than kdbg writes at once.
constinit std::array<Slot, 8> slots;
constinit std::mutex changing;

} // namespace

void removeUnfinishedFiles() noexcept {
    for (const Slot& slot : slots) {
        if (slot.isUsed) {
            unlink(slot.path.data());
        }
    }
}

void noteUnfinished(const std::filesystem::path& temporary) noexcept {
    const std::scoped_lock lock(changing);
    for (Slot& slot : slots) {
        if (!slot.isUsed && temporary.native().size() < slot.path.size()) {
            slot.path[temporary.native().copy(slot.path.data(), slot.path.size())] = '\0';
            slot.isUsed = true;
            return;
        }
    }
}

void forgetUnfinished(const std::filesystem::path& temporary) noexcept {
    const std::scoped_lock lock(changing);
    for (Slot& slot : slots) {
        if (temporary.native() == slot.path.data()) {
            slot.isUsed = false;
        }
    }
}

} // namespace kdbg
