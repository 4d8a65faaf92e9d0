#include "core/analysis/diff/divergence.h"

#include "core/analysis/diff/argument_use.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

namespace kdbg::analysis {
namespace {

using tensor::Source;
using tensor::Tensor;

bool isArgument(const TensorPair& pair) {
    const auto isOne = [](const Tensor& side) {
        return side.origin.launch && (side.origin.source == Source::Before || side.origin.source == Source::After);
    };
    return isOne(pair.a) && isOne(pair.b) && pair.a.origin.source == pair.b.origin.source;
}

bool wasWritten(const Tensor& before, const Tensor& after) {
    return before.data->hash() != after.data->hash();
}

struct LaunchVerdict {
    Divergence divergence;
    /// The first output that the launch wrote differently.
    TensorPair* output = nullptr;
    /// Failing that, anything that differs.
    TensorPair* other = nullptr;
};

class LaunchJudge {
public:
    LaunchJudge(const session::Session& session, const Progress& progress) : m_session(session), m_progress(progress) {}

    LaunchVerdict judge(std::span<TensorPair* const> arguments) {
        LaunchVerdict verdict{{*arguments[0]->a.origin.launch, *arguments[0]->b.origin.launch}};
        const auto counterpart = [&](const TensorPair& pair) -> TensorPair* {
            const auto found = std::ranges::find_if(
                arguments, [&](const TensorPair* other) { return other != &pair && other->a.name == pair.a.name; });
            return found == arguments.end() ? nullptr : *found;
        };
        for (TensorPair* pair : arguments) {
            if (pair->a.origin.source == Source::Before) {
                judgeArgument(pair, counterpart(*pair), verdict);
            } else if (!counterpart(*pair)) {
                judgeArgument(nullptr, pair, verdict);
            }
        }
        return verdict;
    }

private:
    ArgumentUse cachedUse(const Tensor& argument) {
        const auto [entry, isNew] = m_uses.try_emplace({argument.origin.kernel, argument.name});
        if (isNew) {
            entry->second = useOf(m_session, argument);
        }
        return entry->second;
    }

    /// Whether either run's launch changed any of the cells that differ afterwards.
    bool madeTheDifference(const TensorPair& before, const TensorPair& after) const {
        const auto changes = [&](const Tensor& from, const Tensor& to) {
            return wasWritten(from, to) &&
                   (!haveSameShape(from, to) ||
                    compare(from, to, {0.0, 0.0}, m_progress).mismatched->intersects(*after.comparison->mismatched));
        };
        return !after.comparison || !before.differs() || changes(before.a, after.a) || changes(before.b, after.b);
    }

    void judgeArgument(TensorPair* before, TensorPair* after, LaunchVerdict& verdict) {
        const bool outputDiffers = after && after->differs() && (!before || madeTheDifference(*before, *after));
        if (outputDiffers && !verdict.output) {
            verdict.output = after;
        }
        if (!before || !before->differs()) {
            return;
        }
        // An output starts as whatever its memory last held, which need not be the same in two runs.
        const ArgumentUse use = after && before->comparison ? cachedUse(before->a) : ArgumentUse::Read;
        const bool written = after && (wasWritten(before->a, after->a) || wasWritten(before->b, after->b));
        const bool overwritten = use == ArgumentUse::OnlyWritten || (use == ArgumentUse::Unknown && written);
        if (!overwritten) {
            verdict.divergence.differingInputs.push_back(before->a.name);
            verdict.other = verdict.other ? verdict.other : before;
            return;
        }
        before->isUninitialised = true;
        if (use == ArgumentUse::Unknown) {
            verdict.divergence.notes.push_back(fmt::format(
                "'{}' differed before the launch too. The launch writes it, so it is taken for an uninitialised "
                "output; if the kernel also reads it, the cause lies earlier.",
                printable(before->a.name)));
        }
    }

    const session::Session& m_session;
    const Progress& m_progress;
    std::map<std::pair<std::optional<KernelId>, std::string>, ArgumentUse> m_uses;
};

} // namespace

void findDivergence(const session::Session& a, TensorDiff& diff, const Progress& progress) {
    std::vector<std::vector<TensorPair*>> launches;
    for (TensorPair& pair : diff.pairs) {
        if (!isArgument(pair)) {
            continue;
        }
        if (launches.empty() || launches.back()[0]->a.origin.launch != pair.a.origin.launch) {
            launches.emplace_back();
        }
        launches.back().push_back(&pair);
    }
    LaunchJudge judge(a, progress);
    std::optional<LaunchVerdict> culprit;
    std::optional<LaunchVerdict> firstToDiffer;
    for (const auto& arguments : launches) {
        LaunchVerdict verdict = judge.judge(arguments);
        if (!culprit && verdict.output && verdict.divergence.differingInputs.empty()) {
            culprit = std::move(verdict);
            if (firstToDiffer) {
                culprit->divergence.notes.push_back(fmt::format(
                    "An earlier launch was already given a different '{}', by something that was not snapshotted.",
                    printable(firstToDiffer->divergence.differingInputs[0])));
            }
        } else if (!firstToDiffer && !verdict.divergence.differingInputs.empty()) {
            firstToDiffer = std::move(verdict);
        }
    }
    if (auto& named = culprit ? culprit : firstToDiffer) {
        diff.divergence = std::move(named->divergence);
        diff.first = static_cast<std::size_t>((named->output ? named->output : named->other) - diff.pairs.data());
    }
}

} // namespace kdbg::analysis
