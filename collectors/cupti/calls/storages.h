#pragma once

#include "collectors/cupti/calls/description.h"

#include <map>
#include <set>

namespace kdbg::cupti {

/// How much a kernel's parameters tell about the memory that it writes.
enum class Reach : std::uint8_t {
    /// They point to all of it, as those of PyTorch's elementwise kernels and reductions do.
    Parameters,
    /// A library's kernel, which may find its new outputs through a table.
    NewOutputs,
    Anywhere,
};

/// PyTorch's kernels whose result depends on every cell that they read, unlike that of a `where`.
enum class KernelForm : std::uint8_t { Other, Elementwise, Reduction };

/// A kernel that is not Triton's.
struct ForeignKernel {
    std::string symbol;
    Reach reach = Reach::Anywhere;
    KernelForm form = KernelForm::Other;
    std::vector<ParameterPlace> parameters;
};

/// Follows the blocks of PyTorch's allocator, to know which are fresh: allocated without values, and since then written
/// by nothing but known Triton launches. Whatever might have written to a block ends that. Any thread may call it.
class Storages {
public:
    explicit Storages(Recorder& recorder) : m_recorder(recorder) {}

    /// `bytes` is negative where the block is freed.
    void noteAllocation(std::uint64_t address, std::int64_t bytes, bool isAnyCaptured);
    /// `words` are the launch's parameters.
    void noteKernel(const ForeignKernel& kernel, std::span<const std::uint64_t> words);
    /// `source` is 0 for a memset, and `target` for a copy to the host.
    void noteTransfer(std::uint64_t target, std::uint64_t source, std::uint64_t bytes);
    /// `key` is the launch's geometryKey(). Sets its `step`.
    void noteLaunch(Description& launch, std::uint64_t key);
    /// For work that may have written anywhere.
    void forgetAll();
    /// Another process can now write to this one's memory at any time.
    void forgetForever();

    /// Fills in the freshness and history of the launch's values. Returns a key that is equal for equal histories.
    std::uint64_t describe(Description& launch);
    /// Whether the value's storage still holds what the launch left there, as far as anything shows.
    bool isUnchangedSince(const Description& launch, const Value& value);
    /// Adds `made_by` and `last_given_to` for the memory at an address.
    void describeOrigin(std::uint64_t address, spool::FieldWriter& fields);
    /// The tensors nearest to the launch's own. `named` are those that the program has variables for.
    std::vector<NamedSpan> neighboursOf(const Description& launch, std::vector<NamedSpan> named);

private:
    struct Write {
        std::uint32_t correlation = 0;
        std::uint32_t position = 0;
        /// The launch's geometry and its place in the block, without its own history, which could go back for ever.
        std::uint64_t key = 0;
        std::uint64_t address = 0;
        std::uint64_t bytes = 0;
        std::uint64_t elements = 0;
    };
    struct Block {
        std::uint64_t bytes = 0;
        std::uint64_t number = 0;
        /// The step of the last work that may have written to it.
        std::uint64_t changed = 0;
        bool isSpoilt = false;
        std::vector<Write> writes;
        const std::string* madeBy = nullptr;
        const std::string* lastGivenTo = nullptr;
        const Signature* writer = nullptr;
        const KernelParameter* writtenAs = nullptr;

        bool isUnused() const { return !madeBy && !writer; }
    };

    using Blocks = std::map<std::uint64_t, Block>;
    struct Shortcut {
        std::uint64_t address = 0;
        Blocks::iterator block;
    };

    Shortcut& shortcutOf(std::uint64_t address) { return m_shortcuts[mixKey(0, address) % m_shortcuts.size()]; }
    Block* blockAt(std::uint64_t address);
    bool isFresh(const Block& block) const;
    void noteReader(const Block& block, spool::FieldWriter fields);
    void giveTo(Block& block, const std::string& user, bool mayWrite);
    void forgetAllLocked();
    bool isGraphMemory(std::uint64_t address, std::uint64_t bytes, bool isAnyCaptured);
    void addBlocksAround(std::uint64_t address, std::vector<NamedSpan>& spans) const;

    Recorder& m_recorder;
    std::mutex m_mutex;
    Blocks m_blocks;
    /// Most pointers lead to the start of a recent block. Between two launches the tree has left the caches.
    std::array<Shortcut, 1024> m_shortcuts{};
    std::uint64_t m_lowest = UINT64_MAX;
    std::uint64_t m_highest = 0;
    std::uint64_t m_allocations = 0;
    /// No block up to this number is fresh.
    std::uint64_t m_forgotten = 0;
    /// The same for blocks that no Triton launch has written.
    std::uint64_t m_forgottenIfUnwritten = 0;
    /// Counts the work that may write.
    std::uint64_t m_steps = 0;
    std::uint64_t m_allChanged = 0;
    /// The ends of ranges that graphs may write to, by their starts. None overlap.
    std::map<std::uint64_t, std::uint64_t> m_graphMemory;
    /// The histories whose next reader has been recorded.
    std::set<std::uint64_t> m_readHistories;
    std::vector<std::pair<Block*, std::uint64_t>> m_given;
};

/// Adds the fields that say which kernels without IR had a tensor. Either may be null.
void addOriginFields(const std::string* madeBy, const std::string* lastGivenTo, spool::FieldWriter& fields);

} // namespace kdbg::cupti
