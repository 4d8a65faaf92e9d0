#include "core/check/addresses/history.h"

#include "core/check/addresses/access_log.h"

namespace kdbg::check {

History::History(const session::Session& session, double seconds, const Progress& progress)
    : m_session(session), m_seconds(seconds), m_progress(progress), m_calls(analysis::recordedCalls(session)) {
    for (const analysis::RecordedCall& call : m_calls) {
        if (call.id) {
            m_callsById[*call.id] = &call;
        }
        for (const session::Argument& argument : call.arguments) {
            for (const session::StorageUse& use :
                 argument.usesSinceAllocation.value_or(std::vector<session::StorageUse>())) {
                m_continued.emplace(use.call, use.position);
            }
        }
    }
}

std::shared_ptr<const analysis::KernelCode> History::codeOf(KernelId kernel) {
    const auto ttir = cachedCode(kernel, false);
    return ttir ? ttir : cachedCode(kernel, true);
}

std::shared_ptr<const analysis::KernelCode> History::ttgirOf(KernelId kernel) {
    return cachedCode(kernel, true);
}

std::shared_ptr<const analysis::KernelCode> History::cachedCode(KernelId kernel, bool isTtgir) {
    std::unique_lock lock(m_mutex);
    if (const auto known = m_codes.find({kernel, isTtgir}); known != m_codes.end()) {
        return known->second;
    }
    lock.unlock();
    auto code = analysis::readKernelCode(m_session, kernel, {isTtgir ? ir::Stage::Ttgir : ir::Stage::Ttir});
    lock.lock();
    return m_codes.try_emplace({kernel, isTtgir}, std::move(code)).first->second;
}

std::optional<ByteSet> History::writtenBy(const analysis::RecordedCall& call, const session::Argument& argument) {
    std::unique_lock lock(m_mutex);
    if (const auto known = m_written.find(&argument); known != m_written.end()) {
        return known->second;
    }
    lock.unlock();
    std::optional<ByteSet> written;
    if (const auto code = codeOf(call.kernel); code && argument.hasShape) {
        const Subject subject(m_session, call, *code, m_seconds, m_progress);
        interpreter::Demand demand = subject.addressDemand();
        std::erase_if(demand.accesses, [&](ir::OpId op) { return !subject.accessOf(op).writes; });
        const interpreter::Kernel kernel = subject.kernelFor(subject.closedOverMemory(std::move(demand)));
        AccessLog log(subject, kernel.communicates());
        if (subject.run(kernel, log).stopped.empty() && log.gap(kernel).empty()) {
            log.finish();
            written = log.written(TensorView(argument).storage());
        }
    }
    lock.lock();
    return m_written[&argument] = std::move(written);
}

std::optional<ByteSet> History::writtenSinceAllocation(const session::Argument& argument) {
    if (!argument.usesSinceAllocation || !argument.storage) {
        return std::nullopt;
    }
    ByteSet written;
    for (const session::StorageUse& use : *argument.usesSinceAllocation) {
        const auto call = m_callsById.find(use.call);
        const auto at = call == m_callsById.end() ? std::nullopt : call->second->argumentAt(use.position);
        const session::Argument* const earlier = at ? &call->second->arguments[*at] : nullptr;
        const std::optional<ByteSet> part =
            earlier && earlier->storage ? writtenBy(*call->second, *earlier) : std::nullopt;
        if (!part) {
            return std::nullopt;
        }
        written.add(*part, argument.storage->address - earlier->storage->address);
    }
    return written;
}

bool History::isContinued(const analysis::RecordedCall& call, const session::Argument& argument) const {
    return call.id && m_continued.contains({*call.id, argument.position});
}

std::vector<ByteSet> History::writtenAround(const analysis::RecordedCall& call, const ByteRange& range) {
    constexpr std::ptrdiff_t kNear = 4;
    const auto own = std::ranges::find_if(
        m_calls, [&](const analysis::RecordedCall& it) { return it.id == call.id && it.launch == call.launch; });
    std::vector<ByteSet> written;
    for (auto other = own - std::min(kNear, own - m_calls.begin()); other != m_calls.end() && other - own <= kNear;
         ++other) {
        for (const session::Argument& argument : other->arguments) {
            if (other != own && argument.hasShape && TensorView(argument).span().meets(range)) {
                written.push_back(writtenBy(*other, argument).value_or(ByteSet()));
            }
        }
    }
    return written;
}

} // namespace kdbg::check
