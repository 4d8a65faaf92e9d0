#include "collectors/cupti/host/origins.h"

#include <algorithm>
#include <bit>
#include <ranges>

#include <pthread.h>

namespace kdbg::cupti::host {
namespace {

constexpr std::size_t kRememberedNodes = 1 << 18;
/// Beyond this, an integer is taken for a counter, which would make a new op of every call.
constexpr std::uint32_t kMostVariants = 64;
constexpr std::size_t kLongestOpName = 512;
/// Autograd runs each node inside an op of this name, which goes on to add up the node's results.
constexpr std::string_view kEvaluation = "autograd::engine::evaluate_function";

std::uint64_t nodeKey(std::uint64_t thread, std::uint64_t sequence) {
    // Nodes of one thread are neighbours in the ring, and those of different threads far apart.
    return (thread << 44 | thread * 81'007) + sequence;
}

std::size_t wordsFor(std::size_t bytes) {
    return (bytes + sizeof(std::uint64_t) - 1) / sizeof(std::uint64_t);
}

} // namespace

struct Origins::OpenOp {
    const void* record = nullptr;
    /// Where its name and arguments begin among the thread's words.
    std::size_t firstWord = 0;
    std::uint16_t nameSize = 0;
    bool isAutograd = false;
    bool hasLaunched = false;
    std::uint32_t number = 0;
    std::uint64_t firstNode = 0;
    // Each of these passes to the ops that it calls.
    bool isInBackward = false;
    spool::PythonPlace forward;
    /// The innermost frame outside the backward pass.
    Address outside = 0;
};

struct Origins::ThreadOps {
    std::vector<OpenOp> ops;
    std::vector<std::uint64_t> words;
    RawStack stack;
    spool::PythonPlace lastForward;
};

// Calls may come after a thread's C++ destructors have run, so it is freed later than by those, and made again if
// needed.
Origins::ThreadOps& Origins::opsOfThread() {
    thread_local ThreadOps* thread = nullptr;
    if (!thread) {
        static const pthread_key_t key = [] {
            pthread_key_t made{};
            pthread_key_create(&made, [](void* /*value*/) { delete std::exchange(thread, nullptr); });
            return made;
        }();
        thread = new ThreadOps;
        pthread_setspecific(key, thread);
    }
    return *thread;
}

// The arguments are gone by the time of a launch, so they are copied now.
void Origins::beginOp(const void* record, bool isAutograd) {
    const Torch& torch = *m_target.torch.load(std::memory_order_acquire);
    if (torch.isAsync(record)) {
        return;
    }
    ThreadOps& thread = opsOfThread();
    const std::string_view name = std::string_view(torch.nameOf(record)).substr(0, kLongestOpName);
    OpenOp op{record, thread.words.size(), static_cast<std::uint16_t>(name.size()), isAutograd};
    op.firstNode = torch.nextSequence();
    if (!thread.ops.empty()) {
        op.isInBackward = thread.ops.back().isInBackward;
        op.forward = thread.ops.back().forward;
        op.outside = thread.ops.back().outside;
    }
    thread.ops.push_back(op);
    thread.words.resize(op.firstWord + wordsFor(name.size()));
    std::memcpy(thread.words.data() + op.firstWord, name.data(), name.size());
    if (isAutograd) {
        beginAutograd(thread, record);
    } else if (const TorchLayout* layout = m_target.torchLayout.load(std::memory_order_acquire)) {
        appendInputs(thread.words, *layout, record);
    }
}

void Origins::beginAutograd(ThreadOps& thread, const void* record) {
    const PythonFrames* frames = m_target.frames;
    OpenOp& op = thread.ops.back();
    op.isInBackward = true;
    op.forward = {};
    op.outside = frames ? frames->top() : 0;
    if (const TorchLayout* layout = m_target.torchLayout) {
        // A node that accumulates a gradient has no number. It runs straight after the node that computed the gradient.
        if (const auto sequence = load<std::int64_t>(addressOf(record) + layout->sequence); sequence >= 0) {
            const std::uint64_t key =
                nodeKey(load(addressOf(record) + layout->forwardThread), static_cast<std::uint64_t>(sequence));
            const std::scoped_lock lock(m_mutex);
            const Forward forward = m_forwards.empty() ? Forward() : m_forwards[key % kRememberedNodes];
            thread.lastForward = forward.key == key ? forward.place : spool::PythonPlace();
        }
        op.forward = thread.lastForward;
    }
    if (thread.ops.size() > 1) {
        OpenOp& caller = thread.ops[thread.ops.size() - 2];
        const std::string_view name(reinterpret_cast<const char*>(&thread.words[caller.firstWord]), caller.nameSize);
        if (name.starts_with(kEvaluation)) {
            caller.isInBackward = true;
            caller.forward = op.forward;
            caller.outside = op.outside;
        }
    }
}

void Origins::endOp(const void* record) {
    ThreadOps& thread = opsOfThread();
    const auto found = std::ranges::find(std::views::reverse(thread.ops), record, &OpenOp::record);
    if (found == thread.ops.rend()) {
        return;
    }
    if (const std::uint64_t endNode = m_target.torch.load(std::memory_order_relaxed)->nextSequence();
        endNode > found->firstNode) {
        noteForward(thread, found->firstNode, endNode);
    }
    thread.words.resize(found->firstWord);
    thread.ops.erase(std::prev(found.base()), thread.ops.end());
}

/// Those of the nodes that no inner op has made are this op's.
void Origins::noteForward(ThreadOps& thread, std::uint64_t firstNode, std::uint64_t endNode) {
    const std::uint64_t threadNumber = m_target.torch.load(std::memory_order_relaxed)->threadNumber();
    const auto keys = std::views::iota(nodeKey(threadNumber, firstNode), nodeKey(threadNumber, endNode));
    const auto isUnclaimed = [this](std::uint64_t key) { return m_forwards[key % kRememberedNodes].key != key; };
    std::unique_lock lock(m_mutex);
    m_forwards.resize(kRememberedNodes);
    if (keys.size() > kRememberedNodes / 2 || std::ranges::none_of(keys, isUnclaimed)) {
        return;
    }
    lock.unlock();
    const spool::HostOrigin origin = placeOf(thread, lock);
    // A node that is made in the backward pass, for a second derivative or by a checkpoint, has that pass's own frames.
    spool::PythonPlace place = origin.place;
    if (origin.forward.stack != 0) {
        place = {m_stacks.join(origin.forward.stack, place.stack), place.module ? place.module : origin.forward.module};
    }
    for (const std::uint64_t key : keys | std::views::filter(isUnclaimed)) {
        m_forwards[key % kRememberedNodes] = {key, place};
    }
}

spool::HostOrigin Origins::placeOf(ThreadOps& thread, std::unique_lock<std::mutex>& lock) {
    spool::HostOrigin origin;
    Address outside = 0;
    if (!thread.ops.empty() && thread.ops.back().isInBackward) {
        origin.flags = spool::InBackward;
        origin.forward = thread.ops.back().forward;
        outside = origin.forward.stack != 0 ? thread.ops.back().outside : 0;
    }
    const PythonFrames* frames = m_target.frames.load(std::memory_order_acquire);
    if (frames) {
        frames->readOwn(thread.stack, outside);
        origin.place.module = m_modules.numberOf(*m_target.python, thread.stack.modules);
    }
    lock.lock();
    origin.place.stack = frames ? m_stacks.numberOf(*frames, thread.stack.frames) : 0;
    return origin;
}

Origins::Found Origins::here(bool isLaunch) {
    ThreadOps& thread = opsOfThread();
    std::unique_lock lock(m_mutex, std::defer_lock);
    spool::HostOrigin origin = placeOf(thread, lock);
    if (isLaunch && !thread.ops.empty() && std::exchange(thread.ops.back().hasLaunched, true)) {
        origin.flags |= spool::FollowUp;
    }
    origin.op = numberOps(thread);
    return {numberOf(origin), origin.place.stack != 0 && (origin.flags & spool::InBackward) == 0};
}

std::uint32_t Origins::numberOps(ThreadOps& thread) {
    std::uint32_t caller = 0;
    for (std::size_t depth = 0; depth < thread.ops.size(); ++depth) {
        OpenOp& op = thread.ops[depth];
        if (op.number == 0) {
            const std::size_t end =
                depth + 1 < thread.ops.size() ? thread.ops[depth + 1].firstWord : thread.words.size();
            op.number = numberOp({caller, op.nameSize, op.isAutograd},
                                 std::span(thread.words).subspan(op.firstWord, end - op.firstWord));
        }
        caller = op.number;
    }
    return caller;
}

std::uint32_t Origins::numberOp(const spool::HostOpHeader& header, std::span<const std::uint64_t> words) {
    const auto head = std::bit_cast<std::uint64_t>(header);
    if (const std::uint32_t known = m_ops.find(mix(mix(0, head), words))) {
        return known;
    }
    const auto name = words.first(wordsFor(header.nameSize));
    std::vector<std::uint64_t> kept = withoutIntegers(words.subspan(name.size()));
    kept.insert(kept.begin(), name.begin(), name.end());
    std::uint32_t& variants = m_variants[mix(mix(0, head), kept)];
    variants = std::min(variants, kMostVariants) + 1;
    words = variants > kMostVariants ? kept : words;
    return m_ops.number(mix(mix(0, head), words), [&] {
        m_spool.append(spool::RecordType::HostOp, {spool::bytesOf(header), bytesOfAll(words)});
    });
}

std::uint32_t Origins::numberOf(const spool::HostOrigin& origin) {
    return m_origins.number(mix(0, std::bit_cast<std::array<std::uint64_t, 3>>(origin)),
                            [&] { m_spool.append(spool::RecordType::HostOrigin, {spool::bytesOf(origin)}); });
}

std::uint32_t Origins::sample(Address threadState) {
    const std::scoped_lock lifetime(m_codeLifetime);
    const PythonFrames* frames = m_target.frames;
    RawStack stack;
    if (frames) {
        frames->readOther(stack, threadState);
    }
    if (stack.frames.empty()) {
        return 0;
    }
    const std::uint32_t module = stack.modules.empty() ? 0 : m_modules.find(stack.modules.front());
    const std::scoped_lock lock(m_mutex);
    return numberOf({.place = {m_stacks.numberOf(*frames, stack.frames), module}});
}

void Origins::forgetCode(Address code) {
    const std::scoped_lock lifetime(m_codeLifetime);
    const std::scoped_lock lock(m_mutex);
    m_stacks.forget(code);
}

void Origins::leavePython() {
    m_modules.stop();
    const std::scoped_lock lifetime(m_codeLifetime);
}

} // namespace kdbg::cupti::host
