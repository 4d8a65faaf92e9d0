#include "collectors/cupti/ranges.h"

#include "collectors/common/process.h"

#include <algorithm>

#include <fnmatch.h>
#include <pthread.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace kdbg::cupti {
namespace {

thread_local std::uint32_t knownThread = 0;

std::uint32_t threadId() {
    if (knownThread == 0) {
        knownThread = static_cast<std::uint32_t>(syscall(SYS_gettid));
    }
    return knownThread;
}

} // namespace

Ranges::Ranges() : m_patterns(collector::listIn(spool::kRangeVariable, '\n')) {
    pthread_atfork([] { ofProcess().m_mutex.lock(); }, [] { ofProcess().m_mutex.unlock(); },
                   [] { ofProcess().forgetParent(); });
}

Ranges& Ranges::ofProcess() {
    static auto* const ranges = new Ranges;
    return *ranges;
}

void Ranges::forgetParent() {
    knownThread = 0;
    m_chosenOpen = 0;
    m_isRecording = nullptr;
    m_spool = nullptr;
    m_open.clear();
    m_stacks.clear();
    m_mutex.unlock();
}

void Ranges::attach(spool::Writer& spool, Switch isRecording) {
    const std::scoped_lock lock(m_mutex);
    m_spool = &spool;
    m_isRecording = isRecording;
    for (auto& [id, range] : m_open) {
        write(range);
    }
}

void Ranges::write(Open& range) {
    m_spool->append(spool::RecordType::RangeBegin, {spool::bytesOf(range.begin), range.name});
    range.isWritten = true;
}

std::uint64_t Ranges::begin(std::string_view domain, std::string_view name) {
    Open range{.name = domain.empty() ? std::string(name) : std::string(domain).append(": ").append(name)};
    const char* bareName = range.name.c_str() + range.name.size() - name.size();
    range.isChosen = std::ranges::any_of(m_patterns, [&](const std::string& pattern) {
        return pattern == range.name || fnmatch(pattern.c_str(), range.name.c_str(), 0) == 0 ||
               fnmatch(pattern.c_str(), bareName, 0) == 0;
    });
    m_chosenOpen += range.isChosen ? 1 : 0;
    const Switch isRecording = m_isRecording;
    const bool isWanted = isRecording && isRecording();

    const std::scoped_lock lock(m_mutex);
    range.begin = {++m_lastId, collector::now(), threadId()};
    if (isWanted) {
        write(range);
    }
    m_open.emplace(m_lastId, std::move(range));
    return m_lastId;
}

void Ranges::end(std::uint64_t id) {
    std::unique_lock lock(m_mutex);
    const auto range = m_open.extract(id);
    if (range && range.mapped().isWritten) {
        m_spool->append(spool::RecordType::RangeEnd, {spool::bytesOf(spool::RangeEnd{id, collector::now()})});
    }
    lock.unlock();
    if (range && range.mapped().isChosen) {
        --m_chosenOpen;
        if (const Switch isRecording = m_isRecording) {
            isRecording();
        }
    }
}

int Ranges::push(std::string_view domain, std::string_view name) {
    const std::uint64_t id = begin(domain, name);
    const std::scoped_lock lock(m_mutex);
    std::vector<Pushed>& stack = m_stacks[threadId()];
    stack.push_back({std::string(domain), id});
    return static_cast<int>(std::ranges::count(stack, domain, &Pushed::domain)) - 1;
}

int Ranges::pop(std::string_view domain) {
    std::unique_lock lock(m_mutex);
    std::vector<Pushed>& stack = m_stacks[threadId()];
    const int level = static_cast<int>(std::ranges::count(stack, domain, &Pushed::domain)) - 1;
    std::uint64_t id = 0;
    if (level >= 0) {
        const auto innermost = std::ranges::find(stack.rbegin(), stack.rend(), domain, &Pushed::domain);
        id = innermost->id;
        stack.erase(std::next(innermost).base());
    }
    if (stack.empty()) {
        m_stacks.erase(threadId());
    }
    lock.unlock();
    end(id);
    return level;
}

} // namespace kdbg::cupti
