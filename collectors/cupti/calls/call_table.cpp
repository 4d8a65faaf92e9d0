#include "collectors/cupti/calls/call_table.h"

namespace kdbg::cupti {
namespace {

/// A scalar that steers and never repeats must not make the process and its session grow without end.
constexpr std::size_t kMostDistinctLaunches = 100'000;

} // namespace

CallTable::Entry CallTable::find(std::uint64_t key, std::uint64_t shapeKey) {
    const std::scoped_lock lock(m_mutex);
    if (const auto found = m_alike.find(key); found != m_alike.end()) {
        return {&found->second, found->second.shape};
    }
    if (m_alike.size() == kMostDistinctLaunches) {
        m_recorder.warn(spool::kLeftOut, "A process made more than 100,000 distinct Triton launches. The arguments of "
                                         "further ones were not recorded.");
        return {};
    }
    Alike& alike = m_alike[key];
    alike.shape = &m_shapes[shapeKey];
    return {&alike, alike.shape};
}

std::uint32_t CallTable::add(const Description& launch, std::string_view flag) {
    const std::uint32_t call = ++m_calls;
    spool::FieldWriter fields = launch.fields(call);
    if (!flag.empty()) {
        fields.add(flag, "1");
    }
    m_recorder.spool.append(spool::RecordType::Call, fields);
    return call;
}

void CallTable::use(std::uint32_t correlation, std::uint32_t call, std::uint32_t flags) {
    m_recorder.spool.append(spool::RecordType::CallUse, {spool::bytesOf(spool::CallUse{correlation, call, flags})});
}

} // namespace kdbg::cupti
