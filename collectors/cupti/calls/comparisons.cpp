#include "collectors/cupti/calls/comparisons.h"

#include <algorithm>

namespace kdbg::cupti {

bool Comparisons::hasRoomFor(std::uint64_t bytes) const {
    for (const std::string& record : m_records) {
        bytes += record.size();
    }
    return bytes <= m_recorder.control.budgetLeft / 2;
}

void Comparisons::add(std::string_view fields, const std::shared_ptr<const std::string>& test,
                      std::uint32_t correlation) {
    spool::FieldWriter added;
    added.add("correlation", correlation).add("test", test ? *test : "");
    const spool::Fields comparison(fields);
    for (const std::string side : {"actual", "expected"}) {
        if (const spool::Fields tensor(comparison.find(side).value_or("")); tensor.find("address")) {
            spool::FieldWriter origin;
            m_storages.describeOrigin(tensor.number("address"), origin);
            added.add(side + "_origin", origin.bytes());
        }
    }
    m_records.emplace_back(added.bytes()).append(fields);
    m_test = test;
}

void Comparisons::store(bool mayCopy) {
    if (m_records.empty()) {
        return;
    }
    for (const std::string& record : m_records) {
        m_recorder.control.spend(record.size());
        m_recorder.spool.append(spool::RecordType::Comparison, {record});
    }
    const std::vector<RememberedLaunch> uncopied = m_keeper.keepRecent(m_test);
    try {
        std::uint64_t room = mayCopy ? m_recorder.control.budgetLeft / 2 : 0;
        for (const RememberedLaunch& launch : uncopied) {
            room -= rescue(launch, room);
        }
    } catch (const std::runtime_error& error) {
        m_recorder.warn(spool::kSnapshotMissed,
                        std::string("The launches before a failed comparison could not be copied: ") + error.what() +
                            '.');
    }
}

std::uint64_t Comparisons::rescue(const RememberedLaunch& launch, std::uint64_t room) {
    const Description& description = launch.description;
    Selection left = launch.tensors;
    std::erase_if(left, [&](const Selected& span) {
        return !m_storages.isUnchangedSince(description, description.values[span.value]);
    });
    const auto isOutput = [&](const Selected& span) { return description.parameter(span.value).isWritten; };
    const std::shared_ptr<Copier> copier = launch.copier.lock();
    if (!copier || std::ranges::none_of(left, isOutput) || totalBytes(left) >= room) {
        return 0;
    }
    const auto copied =
        std::make_shared<CopiedLaunch>(description, launch.alike, launch.call, CopiedLaunch::Aim::Rescue);
    copied->after = copier->prepare(left, Copier::Pool::ToStore);
    if (!copied->after) {
        return 0;
    }
    copier->start(*copied->after, launch.stream);
    m_keeper.add(copied);
    return totalBytes(left);
}

} // namespace kdbg::cupti
