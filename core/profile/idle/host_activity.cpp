#include "core/profile/idle/host_activity.h"

#include "core/profile/idle/builds.h"

#include <algorithm>
#include <limits>
#include <unordered_set>

namespace kdbg::profile {
namespace {

using session::HostCall;
using session::HostCallKind;
using Layer = std::vector<BlamedTime>;

/// Up to this size, what a copy to the host costs is the wait, and pinned memory would not help.
constexpr std::uint64_t kLargestReadBack = 256 << 10;

/// Of stretches that overlap, the one that began first keeps the time.
Layer withoutOverlaps(Layer layer) {
    const auto beginOf = [](const BlamedTime& each) { return each.time.begin; };
    if (!std::ranges::is_sorted(layer, {}, beginOf)) {
        std::ranges::stable_sort(layer, {}, beginOf);
    }
    std::int64_t until = std::numeric_limits<std::int64_t>::min();
    for (BlamedTime& each : layer) {
        each.time.begin = std::max(each.time.begin, until);
        until = std::max(until, each.time.end);
    }
    std::erase_if(layer, [](const BlamedTime& each) { return each.time.length() <= 0; });
    return layer;
}

/// All of `top`, and what it leaves of `bottom`. Neither has overlaps.
Layer laidOver(const Layer& top, const Layer& bottom) {
    Layer both;
    both.reserve(top.size() + bottom.size());
    auto upper = top.begin();
    for (BlamedTime lower : bottom) {
        lower.time.begin = both.empty() ? lower.time.begin : std::max(lower.time.begin, both.back().time.end);
        for (; upper != top.end() && upper->time.begin < lower.time.end; ++upper) {
            if (upper->time.begin > lower.time.begin) {
                both.push_back({{lower.time.begin, upper->time.begin}, lower.blame});
            }
            both.push_back(*upper);
            lower.time.begin = std::max(lower.time.begin, upper->time.end);
        }
        if (lower.time.length() > 0) {
            both.push_back(lower);
        }
    }
    both.insert(both.end(), upper, top.end());
    return both;
}

/// From the end of the program's launch before each run of trials to the start of its next.
Layer tuningAroundTrials(const timeline::LaunchTable& table, const GpuRun& run) {
    Layer layer;
    for (const LaunchId trial : run.trials) {
        if (!layer.empty() && table[trial].start < layer.back().time.end) {
            continue;
        }
        const auto next = std::ranges::upper_bound(run.launches, table[trial].start, {},
                                                   [&](LaunchId id) { return table[id].start; });
        layer.push_back({{next == run.launches.begin() ? run.time.begin : table[next[-1]].end(),
                          next == run.launches.end() ? run.time.end : table[*next].start},
                         {IdleCause::Compilation, IdleDetail::Tuning}});
    }
    return layer;
}

/// The sampler may miss a pause that is shorter.
constexpr std::int64_t kSamplePeriod = 1'000'000;
/// A framework may take this long between two launches, as when it checks guards or walks an optimiser's parameters.
constexpr std::int64_t kLongestFrameworkPause = 10'000'000;

/// A time in which a process made no call into the driver.
struct Silence {
    timeline::TimeRange time;
    const HostCall* next = nullptr;
};

/// Such as "torch/nn/modules/module.py", wherever Python is installed.
std::string_view pathInPackages(const session::Frame& frame) {
    constexpr std::string_view kPackages = "-packages/";
    const std::size_t at = frame.file.rfind(kPackages);
    return std::string_view(frame.file).substr(at == std::string::npos ? 0 : at + kPackages.size());
}

class HostReader {
public:
    HostReader(const Recording& recording, const GpuRun& run)
        : m_recording(recording), m_host(*recording.session.host), m_run(run),
          m_isRank(rankOf(recording.session[run.process]).has_value()), m_lastCall(m_host.threads.size()) {}

    /// The layers, of which an earlier one explains a moment better than a later one.
    std::vector<Layer> read(std::vector<BlamedTime>& waits) {
        findReadBacks();
        findSamples();
        std::vector<Silence> silences;
        std::int64_t silentFrom = m_run.time.begin;

        for (std::size_t position = 0; position < m_host.calls.size(); ++position) {
            const HostCall& call = m_host.calls[position];
            if (m_host[call.thread].process != m_run.process) {
                continue;
            }
            readCall(position, waits);
            if (const HostCallKind kind = kindOf(call);
                kind != HostCallKind::Own && kind != HostCallKind::GarbageCollection) {
                if (call.start - silentFrom > kLongestDispatch) {
                    silences.push_back({{silentFrom, call.start}, &call});
                }

                silentFrom = std::max(silentFrom, call.end());
            }
        }
        readSilences(silences);
        for (const session::Tuning& tuning : m_host.tunings) {
            if (m_host[tuning.thread].process == m_run.process) {
                m_tuning.push_back(
                    {{tuning.start, tuning.end()}, {IdleCause::Compilation, IdleDetail::Tuning, tuning.site}});
            }
        }
        for (const session::Compilation& build : buildsOf(m_recording, m_run)) {
            m_builds.push_back({{build.start, build.end()}, {IdleCause::Compilation, IdleDetail::None, build.site}});
        }
        std::vector<Layer> layers;
        for (Layer* layer : {&m_own, &m_builds, &m_tuning, &m_calls, &m_silences}) {
            layers.push_back(std::move(*layer));
        }
        return layers;
    }

private:
    HostCallKind kindOf(const HostCall& call) const { return m_host[call.function].kind; }

    void findReadBacks() {
        for (const LaunchId id : m_run.launches) {
            const timeline::Setup& setup = m_recording.session.launches.setupOf(id);
            if (setup.kind == timeline::LaunchKind::Copy && setup.direction == "device to host" &&
                setup.bytes.value_or(0) <= kLargestReadBack && m_recording.issuerOf(id)) {
                m_readBacks.insert(*m_recording.issuerOf(id));
            }
        }
    }

    void findSamples() {
        for (const session::HostSample& sample : m_host.samples) {
            if (m_host[sample.thread].process == m_run.process) {
                m_samples[sample.thread].push_back(&sample);
            }
        }
    }

    std::optional<Blame> blameOfCall(std::size_t position) const {
        const HostCall& call = m_host.calls[position];
        const auto blame = [&](IdleCause cause, IdleDetail detail = {}) { return Blame{cause, detail, call.site}; };
        switch (kindOf(call)) {
        case HostCallKind::PageableCopy:
            return blame(m_readBacks.contains(position) ? IdleCause::HostSync : IdleCause::PageableCopy);
        case HostCallKind::BlockingCopy:
        case HostCallKind::Sync: return blame(IdleCause::HostSync);
        case HostCallKind::Allocate:
        case HostCallKind::Free: return blame(IdleCause::Allocation);
        case HostCallKind::Load:
        case HostCallKind::Setup: return blame(IdleCause::Compilation, IdleDetail::Loading);
        case HostCallKind::GarbageCollection: return blame(IdleCause::HostWork, IdleDetail::GarbageCollection);
        case HostCallKind::Own: return blame(IdleCause::Recording);
        default: return std::nullopt;
        }
    }

    void readCall(std::size_t position, std::vector<BlamedTime>& waits) {
        const HostCall& call = m_host.calls[position];
        const HostCallKind kind = kindOf(call);
        const std::optional<std::size_t> previous = std::exchange(m_lastCall[indexOf(call.thread)], position);
        const std::optional<Blame> blame = blameOfCall(position);
        if (readGloo(call, previous) || !blame) {
            return;
        }
        BlamedTime time{{call.start, call.end()}, *blame};
        // PyTorch makes a blocking copy of two calls: one that may return at once, and a wait.
        if (kind == HostCallKind::Sync && previous && isSameOp(m_host.calls[*previous], call)) {
            time.time.begin = m_host.calls[*previous].start;
            time.blame = blameOfCall(*previous).value_or(*blame);
        }
        const IdleCause cause = time.blame.cause;
        if (m_isRank && cause != IdleCause::Recording && cause != IdleCause::Compilation &&
            blameOfSample(call.site).cause == IdleCause::Collective) {
            time.blame = blameOfSample(call.site);
        }
        if (cause == IdleCause::HostSync || cause == IdleCause::PageableCopy || kind == HostCallKind::Free) {
            waits.push_back(time);
        }
        (kind == HostCallKind::Own ? m_own : m_calls).push_back(time);
    }

    /// Gloo launches no kernel. A thread of its own, with no Python, waits for the tensor's copy to the host, talks to
    /// the other ranks, and copies the result back. True for that wait, which does not hold the program up.
    bool readGloo(const HostCall& call, std::optional<std::size_t> previous) {
        if (m_host[call.site].stack) {
            m_lastCopy = kindOf(call) == HostCallKind::Copy ? call.site : m_lastCopy;
            return false;
        }
        if (!m_isRank || !m_lastCopy) {
            return false;
        }
        if (const HostCall* wait = previous ? &m_host.calls[*previous] : nullptr;
            wait && kindOf(*wait) == HostCallKind::Sync && kindOf(call) == HostCallKind::Copy) {
            m_calls.push_back({{wait->start, call.end()}, {IdleCause::Collective, {}, m_lastCopy}});
        }
        return kindOf(call) == HostCallKind::Sync;
    }

    bool isSameOp(const HostCall& copy, const HostCall& wait) const {
        const bool isCopy = kindOf(copy) == HostCallKind::Copy || kindOf(copy) == HostCallKind::PageableCopy;
        return isCopy && wait.start - copy.end() < kLongestDispatch && m_host[copy.site].op == m_host[wait.site].op &&
               m_host[copy.site].stack == m_host[wait.site].stack;
    }

    bool isOfCollective(SiteId site) const {
        const std::string_view op = m_recording.origins[site].op;
        return op.starts_with("c10d::") || op.starts_with("gloo:") || op.starts_with("_c10d_functional::");
    }

    /// Whether a framework has been entered since the user's last line. A model's code runs below PyTorch's, but NumPy
    /// or a tokeniser is called by the user.
    bool isInFramework(const std::vector<session::FrameId>& frames) const {
        for (auto id = frames.rbegin(); id != frames.rend() && m_host[*id].owner != session::CodeOwner::User; ++id) {
            const std::string_view path = pathInPackages(m_host[*id]);
            if (m_host[*id].owner == session::CodeOwner::Generated || path.starts_with("torch/") ||
                path.starts_with("jax/") || path.starts_with("triton/")) {
                return true;
            }
        }
        return false;
    }

    const Blame& blameOfSample(SiteId site) {
        const auto [entry, isNew] = m_sampleBlames.try_emplace(site, Blame{IdleCause::HostWork, {}, site});
        if (!isNew) {
            return entry->second;
        }
        const std::vector<session::FrameId> frames = m_host.framesOf(m_host[site].stack);
        const auto isIn = [&](std::string_view part) {
            return [this, part](session::FrameId frame) { return pathInPackages(m_host[frame]).starts_with(part); };
        };
        if (isOfCollective(site) || std::ranges::any_of(frames, isIn("torch/distributed/distributed_c10d"))) {
            entry->second.cause = IdleCause::Collective;
        } else if (std::ranges::any_of(frames, isIn("torch/utils/data/"))) {
            entry->second.detail = IdleDetail::DataLoader;
        } else if (isInFramework(frames)) {
            entry->second.detail = IdleDetail::Framework;
        }
        return entry->second;
    }

    /// The thread that makes the next call is the one that the GPU waits for.
    std::span<const session::HostSample* const> samplesIn(const Silence& silence) {
        const std::vector<const session::HostSample*>& own = m_samples[silence.next->thread];
        const auto first = std::ranges::upper_bound(own, silence.time.begin, {}, &session::HostSample::end);
        return {first, std::ranges::lower_bound(first, own.end(), silence.time.end, {}, &session::HostSample::start)};
    }

    void readSilences(const std::vector<Silence>& silences) {
        // A short one is sampled only now and then. Those before the same call are taken to be alike.
        std::map<SiteId, SiteId> usual;
        for (const Silence& silence : silences) {
            if (const auto samples = samplesIn(silence); !samples.empty()) {
                usual[silence.next->site] = samples[samples.size() / 2]->site;
            }
        }
        for (const Silence& silence : silences) {
            const bool isShort = silence.time.length() < kSamplePeriod;
            const auto add = [&](timeline::TimeRange time, const Blame& blame) {
                // Below Python's last frame there is only the op, as where cuDNN builds a plan for the launch that
                // follows.
                const SiteId next = silence.next->site;
                if (!isShort && blame.cause == IdleCause::HostWork && m_host[*blame.site].stack == m_host[next].stack &&
                    m_recording.origins[next].op.find("cudnn") != std::string_view::npos) {
                    m_silences.push_back({time, {IdleCause::HostWork, IdleDetail::Planning, next}});
                } else if (silence.time.length() >= kLongestFrameworkPause || blame.detail != IdleDetail::Framework) {
                    m_silences.push_back({time, blame});
                }
            };
            const auto samples = samplesIn(silence);
            // Sampling begins late and ends early, so the first and the last sample stand for the ends too.
            for (std::int64_t from = silence.time.begin; const session::HostSample* sample : samples) {
                const std::int64_t until = sample == samples.back() ? silence.time.end : sample->end();
                add({std::exchange(from, until), until}, blameOfSample(sample->site));
            }
            const auto alike = isShort ? usual.find(silence.next->site) : usual.end();
            if (samples.empty() && alike != usual.end()) {
                add(silence.time, blameOfSample(alike->second));
            } else if (samples.empty() && !isShort) {
                add(silence.time, {IdleCause::HostWork, IdleDetail::Unsampled, silence.next->site});
            }
        }
    }

    const Recording& m_recording;
    const session::HostWork& m_host;
    const GpuRun& m_run;
    bool m_isRank;
    /// The latest from Python.
    std::optional<SiteId> m_lastCopy;
    /// Positions in the host's calls.
    std::unordered_set<std::size_t> m_readBacks;
    std::vector<std::optional<std::size_t>> m_lastCall;
    std::map<session::HostThreadId, std::vector<const session::HostSample*>> m_samples;
    std::map<SiteId, Blame> m_sampleBlames;
    Layer m_own;
    Layer m_builds;
    Layer m_tuning;
    Layer m_calls;

    Layer m_silences;
};

} // namespace

HostActivity hostActivityOf(const Recording& recording, const GpuRun& run) {
    HostActivity activity;
    std::vector<Layer> layers(1);
    if (recording.session.host) {
        layers = HostReader(recording, run).read(activity.waits);
    } else {
        layers.front() = tuningAroundTrials(recording.session.launches, run);
        for (const session::Compilation& build : buildsOf(recording, run)) {
            layers.front().push_back({{build.start, build.end()}, {IdleCause::Compilation}});
        }
    }

    for (Layer& layer : layers) {
        activity.stretches = laidOver(activity.stretches, withoutOverlaps(std::move(layer)));
    }
    return activity;
}

} // namespace kdbg::profile
