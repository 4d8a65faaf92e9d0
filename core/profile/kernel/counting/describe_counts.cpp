#include "core/profile/kernel/counting/describe_counts.h"

#include "core/base/units.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kdbg::profile::counting {
namespace {

using interpreter::Mark;

class CountsDescriber {
public:
    CountsDescriber(KernelProfile& profile, const VariantModel& model, const analysis::RecordedCall& call,
                    const LaunchCounts& counts)
        : m_profile(profile), m_model(model), m_call(call), m_counts(counts) {}

    void addWork() {
        Work work{.bytesRead = m_counts.bytesRead, .bytesWritten = m_counts.bytesWritten};
        m_profile.isEstimate = isSampled() || m_counts.bytesAreBound || m_call.arguments.empty();
        if (m_call.arguments.empty()) {
            note("Its arguments were not recorded. kdbg profile -- COMMAND records them.");
        }
        if (isSampled()) {
            note(fmt::format("The counts are scaled from {} of its {}.", formatCount(m_counts.programsRun),
                             formatCount(m_counts.programs, "program")));
        }
        bool isKnown = m_model.opaqueOps.empty();
        if (!isKnown) {
            note(fmt::format("Its work is unknown, because kdbg does not know {}.",
                             m_model.kernel->describe(m_model.opaqueOps.front())));
        }
        for (std::size_t block = 0; block < m_model.blocks.size(); ++block) {
            const BlockCounts& counts = m_counts.blocks[block];
            for (std::size_t unit = 0; unit < kUnitCount; ++unit) {
                work.flopsByUnit[unit] += std::round(counts.runs) * m_model.blocks[block].arithmetic.flopsByUnit[unit];
            }
            if (counts.doubts.trips != Mark::None && !onlyWaits(block)) {
                isKnown = false;
                note("Its work is unknown, because the length of a loop depends on {}.", counts.doubts.trips);
            }
            if (counts.doubts.condition != Mark::None) {
                m_profile.isEstimate = true;
                note("Both sides of a branch are counted, because its condition depends on {}.",
                     counts.doubts.condition);
            }
        }
        for (const AccessCounts& counts : m_counts.accesses) {
            const Mark mark = std::max(counts.unknownMask, counts.unknownAddresses);
            if (mark != Mark::None && (m_counts.bytesAreUnknown || m_call.arguments.empty())) {
                isKnown = false;
                note("Its work is unknown, because addresses or masks depend on {}.", mark);
            } else if (mark != Mark::None) {
                m_profile.isEstimate = true;
                note("The bytes are an upper bound, because addresses or masks depend on {}.", mark);
            }
        }
        m_profile.work = isKnown ? std::optional(work) : std::nullopt;
    }

    /// The copies that pipelining and unrolling make of an op are taken together.
    void addGlobalAccesses() {
        std::map<std::tuple<std::vector<ir::Frame>, GlobalAccess::Kind, std::uint16_t>, std::size_t> places;
        std::vector<std::vector<std::size_t>> copies;
        for (std::size_t index = 0; index < m_model.globalOps.size(); ++index) {
            const GlobalOp& op = m_model.globalOps[index];
            std::vector<ir::Frame> frames = m_model.module().frames(op.op);
            frames.resize(std::max<std::size_t>(frames.size(), 1), {.line = m_model.module()[op.op].line});
            const auto place =
                places.try_emplace({frames, op.kind, m_counts.accesses[index].origin}, copies.size()).first;
            copies.resize(places.size());
            copies[place->second].push_back(index);
        }
        for (const std::vector<std::size_t>& indices : copies) {
            m_profile.accesses.push_back(accessOf(indices));
        }
    }

    void addSharedAccesses() {
        std::map<std::pair<std::vector<ir::Frame>, bool>, std::size_t> places;
        for (const SharedOp& op : m_model.sharedOps) {
            const BlockCounts& block = m_counts.blocks[op.block];
            const std::vector<ir::Frame> frames = m_model.module().frames(op.op);
            const auto [place, isNew] = places.try_emplace({frames, op.isStore}, m_profile.sharedAccesses.size());
            if (isNew || frames.empty()) {
                place->second = m_profile.sharedAccesses.size();
                m_profile.sharedAccesses.push_back({op.isStore, m_model.code->sourceOf(op.op),
                                                    m_model.code->refOf(op.op), op.vectorBytes, op.conflictWays, 0, 0});
            }
            SharedAccess& access = m_profile.sharedAccesses[place->second];
            access.conflictWays = std::max(access.conflictWays, op.conflictWays);
            if (access.wavefronts && op.idealWavefronts && block.doubts.trips == Mark::None) {
                *access.wavefronts += std::llround(*op.idealWavefronts * *op.conflictWays * block.runs);
                *access.idealWavefronts += std::llround(*op.idealWavefronts * block.runs);
            } else {
                access.wavefronts = access.idealWavefronts = std::nullopt;
            }
        }
    }

private:
    bool isSampled() const { return m_counts.programsRun < m_counts.programs; }

    void note(std::string sentence) {
        if (std::ranges::count(m_profile.notes, sentence) == 0) {
            m_profile.notes.push_back(std::move(sentence));
        }
    }

    void note(fmt::format_string<std::string> sentence, Mark mark) {
        const bool isSupplied = reasonOf(mark) == interpreter::Reason::UnsupportedOp &&
                                std::ranges::any_of(m_model.supplied, [&](ir::ValueId value) {
                                    return m_model.module()[value].op == placeOf(mark);
                                });
        note(fmt::format(sentence, isSupplied ? "the result of " + m_model.kernel->describe(placeOf(mark))
                                              : m_model.kernel->describe(mark)));
    }

    /// A loop on scalars alone, such as a spin lock, adds nothing to the work that has to be done.
    bool onlyWaits(std::size_t block) const {
        constexpr double kMostScalarFlops = 32;
        return m_model.blocks[block].arithmetic.flops() <= kMostScalarFlops &&
               std::ranges::none_of(m_model.globalOps,
                                    [&](const GlobalOp& op) { return op.block == block && op.cells > 1; });
    }

    GlobalAccess accessOf(std::span<const std::size_t> copies) {
        const std::size_t main =
            std::ranges::max(copies, {}, [&](std::size_t at) { return m_counts.accesses[at].executions; });
        const GlobalOp& op = m_model.globalOps[main];
        const session::Argument* const tensor = tensorOf(m_call, m_counts.accesses[main]);
        GlobalAccess access{.kind = op.kind,
                            .path = op.path,
                            .source = m_model.code->sourceOf(op.op),
                            .op = m_model.code->refOf(op.op),
                            .tensor = tensor ? tensor->name : "",
                            .tensorAddress = tensor ? tensor->address.value_or(0) : 0,
                            .vectorBytes = op.vectorBytes,
                            .elementBytes = op.elementBytes,
                            .isEstimate = isSampled() || m_call.arguments.empty()};
        // There is no instruction for these, so they are loops that try again when another thread gets in between.
        access.isEstimate =
            access.isEstimate || (op.kind == GlobalAccess::Kind::Atomic && op.plan && op.vectorBytes < 4);
        Traffic traffic;
        bool hasRequests = op.plan || (op.path == GlobalAccess::Path::Tma && m_model.isForCuda);
        bool hasSectors = true;
        for (const std::size_t index : copies) {
            const AccessCounts& counts = m_counts.accesses[index];
            traffic.add(counts.traffic);
            access.isEstimate = access.isEstimate || counts.doubts.condition != Mark::None;
            hasRequests = hasRequests && counts.doubts.trips == Mark::None && counts.unknownMask == Mark::None;
            hasSectors = hasSectors && counts.unknownAddresses == Mark::None;

            if (access.examples.empty()) {
                access.examples = counts.examples;
                access.program = counts.program;
            }
        }
        if (hasRequests) {
            access.requests = std::llround(traffic.requests);
        }
        if (hasRequests && hasSectors) {
            access.sectors = std::llround(traffic.sectors);
            access.idealSectors = std::llround(traffic.idealSectors);
        } else {
            access.examples.clear();
        }
        return access;
    }

    KernelProfile& m_profile;
    const VariantModel& m_model;
    const analysis::RecordedCall& m_call;
    const LaunchCounts& m_counts;
};

} // namespace

void describeCounts(KernelProfile& profile, const VariantModel& model, const analysis::RecordedCall& call,
                    const LaunchCounts& counts) {
    CountsDescriber describer(profile, model, call, counts);
    describer.addWork();
    describer.addGlobalAccesses();
    describer.addSharedAccesses();
    std::ranges::stable_sort(profile.accesses, {}, &GlobalAccess::source);
    std::ranges::stable_sort(profile.sharedAccesses, {}, &SharedAccess::source);
}

const session::Argument* tensorOf(const analysis::RecordedCall& call, const AccessCounts& access) {
    const std::optional<std::size_t> at = access.origin == 0 ? std::nullopt : call.argumentAt(access.origin - 1U);
    return at ? &call.arguments[*at] : nullptr;
}

} // namespace kdbg::profile::counting
