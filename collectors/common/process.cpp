#include "collectors/common/process.h"

#include "collectors/spool/writer.h"

#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <ctime>

#include <pthread.h>
#include <unistd.h>

namespace kdbg::collector {

std::uint64_t now() {
    timespec time{};
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return static_cast<std::uint64_t>(time.tv_sec) * 1'000'000'000 + static_cast<std::uint64_t>(time.tv_nsec);
}

std::vector<std::string> listIn(const char* variable, char separator) {
    const char* value = std::getenv(variable);
    std::vector<std::string> parts;
    for (std::string_view rest = value ? value : ""; !rest.empty();) {
        const std::size_t length = std::min(rest.find(separator), rest.size());
        if (length > 0) {
            parts.emplace_back(rest.substr(0, length));
        }
        rest.remove_prefix(std::min(length + 1, rest.size()));
    }
    return parts;
}

bool purposeIs(std::string_view command) {
    const char* purpose = std::getenv(spool::kPurposeVariable);
    return purpose && purpose == command;
}

spool::FieldWriter describeProcess() {
    const auto wallClock = std::chrono::system_clock::now().time_since_epoch();
    spool::FieldWriter fields;
    fields.add("host", spool::hostName())
        .add("pid", static_cast<std::uint64_t>(getpid()))
        .add("program", program_invocation_short_name)
        .add("clock_offset_ns", static_cast<std::uint64_t>(std::chrono::nanoseconds(wallClock).count()) - now());
    if (const char* size = std::getenv("WORLD_SIZE")) {
        fields.add("world_size", size);
    }
    for (const char* variable : spool::kRankVariables) {
        if (const char* rank = std::getenv(variable)) {
            return fields.add("rank", rank);
        }
    }
    return fields;
}

void startThread(void (*work)()) {
    sigset_t all;
    sigset_t previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pthread_t thread{};
    const auto run = [](void* function) -> void* {
        reinterpret_cast<void (*)()>(function)();
        return nullptr;
    };
    if (pthread_create(&thread, nullptr, run, reinterpret_cast<void*>(work)) == 0) {
        pthread_setname_np(thread, "kdbg-flush");
        pthread_detach(thread);
    }
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

} // namespace kdbg::collector
