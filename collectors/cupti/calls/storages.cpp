#include "collectors/cupti/calls/storages.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

namespace kdbg::cupti {
namespace {

/// A buffer that launches keep writing to stops being fresh, so that their calls stop being new.
constexpr std::size_t kMostEarlierWrites = 8;
constexpr std::size_t kMostReaders = 100'000;
constexpr std::ptrdiff_t kNeighboursAfter = 3;
/// A tensor that is further off than this, and than the argument is long, is no neighbour.
constexpr std::uint64_t kNeighbourDistance = 4 << 20;

// Never destroyed, since blocks point to them.
const std::string& kCopyName = *new std::string("a copy");
const std::string& kMemsetName = *new std::string("a memset");

/// An elementwise kernel is told the number of cells first. A reduction of all cells to one has, among its first words,
/// the size of its accumulator, the number of cells and a 1.
bool readsAllCells(const ForeignKernel& kernel, std::span<const std::uint64_t> words, std::uint64_t cells) {
    std::array<std::uint32_t, 12> first{};
    std::memcpy(first.data(), words.data(), std::min(sizeof first, words.size_bytes()));
    for (std::size_t at = 0; kernel.form == KernelForm::Reduction && at + 2 < first.size(); ++at) {
        if (std::has_single_bit(first[at]) && first[at] <= 16 && first[at + 1] == cells && first[at + 2] == 1) {
            return true;
        }
    }
    return kernel.form == KernelForm::Elementwise && first[0] == cells;
}

bool overlaps(const NamedSpan& span, std::uint64_t address, std::uint64_t bytes) {
    return span.address < address + bytes && address < span.address + span.bytes;
}

} // namespace

void addOriginFields(const std::string* madeBy, const std::string* lastGivenTo, spool::FieldWriter& fields) {
    if (madeBy) {
        fields.add("made_by", *madeBy);
    }
    if (lastGivenTo) {
        fields.add("last_given_to", *lastGivenTo);
    }
}

Storages::Block* Storages::blockAt(std::uint64_t address) {
    if (address < m_lowest || address >= m_highest) {
        return nullptr;
    }
    if (const Shortcut& shortcut = shortcutOf(address); shortcut.address == address) {
        return &shortcut.block->second;
    }
    auto block = m_blocks.upper_bound(address);
    if (block == m_blocks.begin()) {
        return nullptr;
    }
    --block;
    return address - block->first < block->second.bytes ? &block->second : nullptr;
}

bool Storages::isFresh(const Block& block) const {
    return !block.isSpoilt && block.number > m_forgotten &&
           (!block.writes.empty() || block.number > m_forgottenIfUnwritten);
}

void Storages::giveTo(Block& block, const std::string& user, bool mayWrite) {
    block.changed = mayWrite ? ++m_steps : block.changed;
    block.madeBy = block.isUnused() ? &user : block.madeBy;
    block.lastGivenTo = &user;
    block.isSpoilt = true;
}

// torch.compile frees the outputs of a graph and allocates them again where they were, and they keep their values.
bool Storages::isGraphMemory(std::uint64_t address, std::uint64_t bytes, bool isAnyCaptured) {
    std::uint64_t end = address + bytes;
    for (auto next = m_graphMemory.lower_bound(end);
         next != m_graphMemory.begin() && std::prev(next)->second > address;) {
        if (!isAnyCaptured) {
            return true;
        }
        address = std::min(address, std::prev(next)->first);
        end = std::max(end, std::prev(next)->second);
        m_graphMemory.erase(std::prev(next));
    }
    if (isAnyCaptured) {
        m_graphMemory[address] = end;
    }
    return isAnyCaptured;
}

void Storages::noteAllocation(std::uint64_t address, std::int64_t bytes, bool isAnyCaptured) {
    const std::scoped_lock lock(m_mutex);
    Shortcut& shortcut = shortcutOf(address);
    if (bytes <= 0 && shortcut.address == address && address != 0) {
        m_blocks.erase(std::exchange(shortcut, {}).block);
        return;
    }
    if (bytes <= 0) {
        m_blocks.erase(address);
        return;
    }
    const auto size = static_cast<std::uint64_t>(bytes);
    Block block{.bytes = size, .number = ++m_allocations, .isSpoilt = isGraphMemory(address, size, isAnyCaptured)};
    shortcut = {address, m_blocks.insert_or_assign(address, std::move(block)).first};
    m_lowest = std::min(m_lowest, address);
    m_highest = std::max(m_highest, address + size);
}

void Storages::forgetAll() {
    const std::scoped_lock lock(m_mutex);
    forgetAllLocked();
}

void Storages::forgetAllLocked() {
    m_forgotten = std::max(m_forgotten, m_allocations);
    m_allChanged = std::max(m_allChanged, ++m_steps);
}

void Storages::forgetForever() {
    const std::scoped_lock lock(m_mutex);
    m_forgotten = m_allChanged = UINT64_MAX;
}

void Storages::noteReader(const Block& block, spool::FieldWriter fields) {
    std::uint64_t history = 0;
    for (const Write& write : block.writes) {
        history = mixKey(history, write.key);
    }
    if (m_readHistories.size() < kMostReaders && m_readHistories.insert(history).second) {
        const Write& last = block.writes.back();
        m_recorder.spool.append(spool::RecordType::ArgumentFact,
                                fields.add("correlation", last.correlation).add("position", last.position));
    }
}

// Parameters do not say what is read and what is written. But an op that makes a new tensor writes only to that, and
// it reads all of an input if it is told the input's address and its number of elements.
void Storages::noteKernel(const ForeignKernel& kernel, std::span<const std::uint64_t> words) {
    const std::scoped_lock lock(m_mutex);
    m_given.clear();
    bool hasNewOutput = false;
    for (const std::uint64_t word : words) {
        if (Block* block = blockAt(word)) {
            m_given.emplace_back(block, word);
            hasNewOutput = hasNewOutput || block->isUnused();
        }
    }
    for (const auto& [block, address] : m_given) {
        if (hasNewOutput && !block->writes.empty() && isFresh(*block) && address == block->writes.back().address &&
            readsAllCells(kernel, words, block->writes.back().elements)) {
            noteReader(*block, spool::FieldWriter().add("reading_kernel", kernel.symbol));
        }
        giveTo(*block, kernel.symbol, !hasNewOutput || block->isUnused());
    }
    if (kernel.reach == Reach::NewOutputs) {
        m_forgottenIfUnwritten = m_allocations;
    } else if (kernel.reach == Reach::Anywhere) {
        forgetAllLocked();
    }
}

void Storages::noteTransfer(std::uint64_t target, std::uint64_t source, std::uint64_t bytes) {
    const std::scoped_lock lock(m_mutex);
    Block* written = blockAt(target);
    if (Block* read = blockAt(source); read && !read->writes.empty() && isFresh(*read)) {
        const Write& last = read->writes.back();
        if (source <= last.address && last.address + last.bytes <= source + bytes) {
            noteReader(*read, spool::FieldWriter().add("reader", written ? kCopyName : "a copy to the host"));
        }
    }
    if (written) {
        giveTo(*written, source != 0 ? kCopyName : kMemsetName, true);
    }
}

void Storages::noteLaunch(Description& launch, std::uint64_t key) {
    const std::scoped_lock lock(m_mutex);
    if (launch.signature->writesElsewhere) {
        forgetAllLocked();
    }
    launch.step = ++m_steps;
    for (std::size_t at = 0; at < launch.values.size(); ++at) {
        const Value& value = launch.values[at];
        const KernelParameter& parameter = launch.parameter(at);
        Block* block = parameter.isWritten ? blockAt(value.word) : nullptr;
        if (!block) {
            continue;
        }
        block->changed = launch.step;
        block->writer = launch.signature;
        block->writtenAs = &parameter;
        block->lastGivenTo = nullptr;
        block->isSpoilt = !value.isFresh || !isFresh(*block) || block->writes.size() == kMostEarlierWrites;
        if (!block->isSpoilt) {
            block->writes.push_back({launch.correlation, parameter.position,
                                     mixKey(mixKey(key, at), value.word - value.storage), value.word, value.bytes,
                                     launch.elementsOf(value)});
        }
    }
}

std::uint64_t Storages::describe(Description& launch) {
    const std::scoped_lock lock(m_mutex);
    launch.history.clear();
    std::uint64_t key = 0;
    for (std::uint32_t at = 0; at < launch.values.size(); ++at) {
        Value& value = launch.values[at];
        const Block* block = value.storage != 0 ? blockAt(value.storage) : nullptr;
        if (!block) {
            continue;
        }
        value.allocation = block->number;
        value.madeBy = block->madeBy;
        value.lastGivenTo = block->lastGivenTo;
        value.isFresh = isFresh(*block);
        if (!value.isFresh) {
            continue;
        }
        key = mixKey(mixKey(mixKey(key, at), value.word - value.storage), value.storageBytes);
        for (const Write& write : block->writes) {
            key = mixKey(key, write.key);
            launch.history.push_back({at, write.correlation, write.position});
        }
    }
    return key;
}

bool Storages::isUnchangedSince(const Description& launch, const Value& value) {
    const std::scoped_lock lock(m_mutex);
    const Block* block = blockAt(value.storage);
    return block && block->number == value.allocation && std::max(block->changed, m_allChanged) <= launch.step;
}

void Storages::describeOrigin(std::uint64_t address, spool::FieldWriter& fields) {
    const std::scoped_lock lock(m_mutex);
    if (const Block* block = blockAt(address)) {
        addOriginFields(block->madeBy, block->lastGivenTo, fields);
    }
}

void Storages::addBlocksAround(std::uint64_t address, std::vector<NamedSpan>& spans) const {
    auto entry = m_blocks.upper_bound(address);
    std::ptrdiff_t count = kNeighboursAfter;
    for (int back = 0; back < 2 && entry != m_blocks.begin(); ++back, ++count) {
        --entry;
    }
    for (; count > 0 && entry != m_blocks.end(); ++entry, --count) {
        const std::uint64_t start = entry->first;
        const Block& block = entry->second;
        if (std::ranges::none_of(spans, [&](const NamedSpan& span) { return overlaps(span, start, block.bytes); })) {
            spans.push_back({block.writer ? block.writtenAs->name + " of " + block.writer->symbol : "an unnamed tensor",
                             start, block.bytes});
        }
    }
}

std::vector<NamedSpan> Storages::neighboursOf(const Description& launch, std::vector<NamedSpan> named) {
    std::vector<Value> tensors = launch.values;
    std::erase_if(tensors, [](const Value& value) { return value.bytes == 0; });
    {
        const std::scoped_lock lock(m_mutex);
        for (const Value& tensor : tensors) {
            addBlocksAround(tensor.word, named);
        }
    }
    std::erase_if(named, [&](const NamedSpan& span) {
        return std::ranges::any_of(tensors, [&](const Value& own) { return overlaps(span, own.word, own.bytes); });
    });
    std::ranges::stable_sort(named, {}, &NamedSpan::address);
    named.erase(std::ranges::unique(named, {}, &NamedSpan::address).begin(), named.end());

    std::set<std::ptrdiff_t> chosen;
    for (const Value& tensor : tensors) {
        const std::uint64_t distance = std::max(kNeighbourDistance, tensor.bytes);
        const std::ptrdiff_t next =
            std::ranges::upper_bound(named, tensor.word, {}, &NamedSpan::address) - named.begin();
        const std::ptrdiff_t end = std::min(next + kNeighboursAfter, std::ssize(named));
        for (std::ptrdiff_t at = std::max<std::ptrdiff_t>(next - 1, 0); at < end; ++at) {
            if (overlaps(named[static_cast<std::size_t>(at)], tensor.word - distance, tensor.bytes + 2 * distance)) {
                chosen.insert(at);
            }
        }
    }
    std::vector<NamedSpan> near;
    near.reserve(chosen.size());
    for (const std::ptrdiff_t at : chosen) {
        near.push_back(named[static_cast<std::size_t>(at)]);
    }
    return near;
}

} // namespace kdbg::cupti
