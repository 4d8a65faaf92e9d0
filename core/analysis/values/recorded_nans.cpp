#include "core/analysis/values/recorded_nans.h"

#include "core/analysis/diff/argument_use.h"
#include "core/analysis/values/nan_fate.h"
#include "core/base/finding_kinds.h"
#include "core/base/units.h"
#include "core/ir/listing.h"
#include "core/tensor/cells.h"
#include "core/tensor/properties.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

namespace kdbg::analysis {
namespace {

using tensor::Source;
using tensor::Tensor;

struct NanCount {
    std::uint64_t cells = 0;
    std::uint64_t first = 0;
};

/// The NaNs of `tensor`, but for those whose very bits `earlier` has in the same cell.
NanCount countNans(const Tensor& tensor, const Tensor* earlier = nullptr) {
    constexpr std::uint64_t kChunk = 1 << 14;
    const tensor::Cells cells(tensor);
    const std::optional<tensor::Cells> old = earlier ? std::optional(tensor::Cells(*earlier)) : std::nullopt;
    NanCount count;
    std::vector<float> values;
    std::vector<std::uint64_t> codes;
    std::vector<std::uint64_t> oldCodes;
    for (std::uint64_t start = 0; start < cells.count(); start += kChunk) {
        values.resize(std::min(kChunk, cells.count() - start));
        cells.read(start, values);
        if (std::ranges::none_of(values, [](float value) { return std::isnan(value); })) {
            continue;
        }
        if (old) {
            codes.resize(values.size());
            oldCodes.resize(values.size());
            cells.readCodes(start, codes);
            old->readCodes(start, oldCodes);
        }
        for (std::size_t at = 0; at < values.size(); ++at) {
            if (std::isnan(values[at]) && cells.isKnown(start + at) && (!old || codes[at] != oldCodes[at]) &&
                count.cells++ == 0) {
                count.first = start + at;
            }
        }
    }
    return count;
}

bool isSnapshot(const Tensor& tensor) {
    return tensor.origin.source == Source::Before || tensor.origin.source == Source::After;
}

/// Such as "3 NaNs in 'out' (4x8xf32), the first at [1, 2]".
std::string describeNans(const Tensor& tensor, const NanCount& count, std::string_view preposition) {
    const std::string index = tensor::indexText(tensor::cellIndex(tensor.shape, count.first));
    return fmt::format("{} {} '{}' ({}){}", formatCount(count.cells, "NaN"), preposition, tensor.name,
                       tensor::typeText(tensor),
                       tensor.shape.empty() ? "" : (count.cells == 1 ? ", at " : ", the first at ") + index);
}

class NanSearch {
public:
    explicit NanSearch(const session::Session& session) : m_session(session) {}

    RecordedNans run(std::span<const TensorId> tensors, const Progress& progress) {
        std::map<LaunchId, std::vector<TensorId>> snapshots;
        std::vector<TensorId> others;
        for (const TensorId id : tensors) {
            const Tensor& tensor = m_session[id];
            if (!isSearchable(tensor)) {
                continue;
            }
            ++m_result.searched;
            (isSnapshot(tensor) && tensor.origin.launch ? snapshots[*tensor.origin.launch] : others).push_back(id);
        }
        double done = 0;
        const auto advance = [&] {
            progress.report("Looking for NaNs", done++ / static_cast<double>(snapshots.size() + others.size()));
        };
        for (const auto& [launch, arguments] : snapshots) {
            advance();
            searchLaunch(launch, arguments);
        }
        // A loop's values are listed by program, and the earliest NaN is the one to show.
        std::ranges::stable_sort(others, {}, [&](TensorId id) {
            return std::pair(m_session[id].origin.launch, m_session[id].origin.iteration);
        });
        for (const TensorId id : others) {
            advance();
            searchValue(id);
        }
        return std::move(m_result);
    }

private:
    bool isSearchable(const Tensor& tensor) {
        // An autotuner's trials run on whatever the arguments hold, and a constant's NaN is the author's wish.
        if (tensor.origin.source == Source::Constant || hasFlag(tensor, tensor::kDerived) ||
            (tensor.origin.launch && m_session.launches[*tensor.origin.launch].has(timeline::AutotuneTrial))) {
            return false;
        }
        const bool isRaw = hasFlag(tensor, tensor::kOpenEnded) ||
                           (hasFlag(tensor, tensor::kTypeGuessed) && tensor.origin.source != Source::Print);
        m_result.untyped += isRaw ? 1 : 0;
        return !isRaw && isFloat(tensor.type);
    }

    const Tensor* counterpart(const Tensor& tensor, Source source, std::span<const TensorId> arguments) const {
        for (const TensorId id : arguments) {
            const Tensor& other = m_session[id];
            if (other.origin.source == source && other.name == tensor.name && other.shape == tensor.shape &&
                other.type == tensor.type && !hasFlag(other, tensor::kTraced)) {
                return &other;
            }
        }
        return nullptr;
    }

    /// The NaNs among one launch's arguments.
    struct LaunchNans {
        std::vector<std::pair<TensorId, NanCount>> written;
        /// Those that were there before the launch, and that it did not replace.
        std::vector<std::pair<TensorId, NanCount>> kept;
        /// The quoted names of the arguments from which it may have read NaNs.
        std::set<std::string> inputs;
        bool hasNanScalar = false;
    };

    LaunchNans nansOf(std::span<const TensorId> arguments) const {
        LaunchNans nans;
        for (const TensorId id : arguments) {
            const Tensor& tensor = m_session[id];
            const NanCount all = countNans(tensor);
            if (all.cells == 0) {
                continue;
            }
            if (tensor.origin.source == Source::After) {
                const Tensor* before = counterpart(tensor, Source::Before, arguments);
                const NanCount fresh = before ? countNans(tensor, before) : all;
                (fresh.cells > 0 ? nans.written : nans.kept).emplace_back(id, fresh.cells > 0 ? fresh : all);
            } else if (tensor.shape.empty() && !hasFlag(tensor, "address") && !hasFlag(tensor, tensor::kTraced)) {
                nans.hasNanScalar = true;
            } else if (useOf(m_session, tensor) != ArgumentUse::OnlyWritten) {
                nans.inputs.insert('\'' + tensor.name + '\'');
                if (!counterpart(tensor, Source::After, arguments)) {
                    nans.kept.emplace_back(id, all);
                }
            }
        }
        return nans;
    }

    void searchLaunch(LaunchId launch, std::span<const TensorId> arguments) {
        const LaunchNans nans = nansOf(arguments);
        if (!nans.written.empty()) {
            m_nanWriters.insert(launch);
        } else if (std::ranges::any_of(arguments,
                                       [&](TensorId id) { return m_session[id].origin.source == Source::After; })) {
            m_cleanLaunches.insert(launch);
        }
        // `capture --check-nan` has a finding of its own for the launch that it blamed.
        if (m_session.launches[launch].has(timeline::MadeNan)) {
            return;
        }
        for (const auto& [id, count] : nans.written) {
            addWritten(id, count, nans);
        }
        for (const auto& [id, count] : nans.written.empty() ? std::span(nans.kept) : std::span(nans.kept).first(0)) {
            addKept(id, count, arguments);
        }
    }

    void addWritten(TensorId id, const NanCount& count, const LaunchNans& nans) {
        const std::string message = fmt::format("The launch wrote {}.", describeNans(m_session[id], count, "to"));
        if (nans.hasNanScalar) {
            add(id, count, "asked_for", Severity::Advice, message + " One of its scalar arguments is NaN.");
        } else if (nans.inputs.empty()) {
            add(id, count, "written", Severity::Error, message,
                "To see which value first becomes NaN, record the kernel's values with kdbg capture --watch.");
        } else {
            add(id, count, "passed_on", Severity::Error,
                fmt::format("{} It may have passed them on from {}.", message, fmt::join(nans.inputs, ", ")),
                "To find the launch that made the first NaN, use kdbg capture --check-nan.");
        }
    }

    bool changedNothing(std::span<const TensorId> arguments) const {
        return std::ranges::all_of(arguments, [&](TensorId id) {
            const Tensor* before = counterpart(m_session[id], Source::Before, arguments);
            return before && before->data->hash() == m_session[id].data->hash();
        });
    }

    void addKept(TensorId id, const NanCount& count, std::span<const TensorId> arguments) {
        const Tensor& tensor = m_session[id];
        const std::string nans = describeNans(tensor, count, "in");
        // An allocator often hands a kernel the very buffer that its previous launch filled.
        if (changedNothing(arguments) && useOf(m_session, tensor) == ArgumentUse::OnlyWritten) {
            m_cleanLaunches.erase(*tensor.origin.launch);
            add(id, count, "unchanged_output", Severity::Warning,
                fmt::format("The launch left {}. No cell of this output changed, so the launch wrote the same values "
                            "again, or none.",
                            nans),
                "Take a snapshot of the kernel's first launch, or use kdbg capture --check-nan.");
        } else {
            add(id, count, "kept", Severity::Advice,
                fmt::format("The launch found {}. It wrote no new NaN, so it may not use those cells.", nans));
        }
    }

    NanFate fateOf(const Tensor& value) {
        if (!value.origin.op) {
            return NanFate::Unknown;
        }
        const auto [known, isNew] = m_fates.try_emplace(*value.origin.op, NanFate::Unknown);
        if (const auto id = isNew ? m_session.documentWith(value.origin.op->document) : std::nullopt) {
            const ir::ListingPtr listing = ir::listingOf(m_session[*id].content, m_session[*id].stage);
            if (const ir::ItemId item = listing->find(*value.origin.op);
                listing->module() && item != ir::ItemId::None) {
                known->second = fateOfNan(*listing->module(), static_cast<ir::OpId>(item));
            }
        }
        return known->second;
    }

    void searchValue(TensorId id) {
        const Tensor& value = m_session[id];
        const NanCount count = countNans(value);
        if (count.cells == 0) {
            return;
        }
        const std::string message =
            fmt::format("There {} {}.", count.cells == 1 ? "is" : "are", describeNans(value, count, "in"));
        const std::optional<LaunchId> launch = value.origin.launch;
        const auto isMarked = [&](timeline::LaunchMark mark) {
            return launch && m_session.launches[*launch].has(mark);
        };
        const NanFate fate = fateOf(value);
        if (isMarked(timeline::MadeNan) || (launch && m_nanWriters.contains(*launch))) {
            add(id, count, "value", fate == NanFate::CanBeDiscarded ? Severity::Advice : Severity::Warning,
                message + " The same launch wrote NaNs to memory.");
        } else if (fate == NanFate::Stored) {
            add(id, count, "value", Severity::Error, message + " The value flows into a store that has no mask.");
        } else if (launch && m_cleanLaunches.contains(*launch)) {
            add(id, count, "value", Severity::Advice, message + " The launch wrote no new NaN to its arguments.");
        } else if (fate == NanFate::CanBeDiscarded) {
            add(id, count, "value", Severity::Advice,
                message + " The value reaches memory only through ops that can discard a NaN, such as tl.where.");
        } else {
            const bool isInKernel = value.origin.source == Source::Watch || value.origin.source == Source::Print;
            add(id, count, "value", Severity::Warning, message,
                isInKernel ? "To learn whether they reach memory, use kdbg capture --check-nan." : "");
        }
    }

    /// Later launches, programs and iterations with NaNs in the same tensor only raise the first one's count.
    void add(TensorId id, const NanCount& count, std::string_view role, Severity severity, std::string message,
             std::string remedy = {}) {
        const Tensor& tensor = m_session[id];
        const tensor::Origin& origin = tensor.origin;
        const auto [group, isNew] =
            m_groups.try_emplace({origin.kernel ? m_session[*origin.kernel].name : "", tensor.name,
                                  std::string(propertyOf(tensor, tensor::kFile)), role, severity},
                                 m_result.findings.size());
        if (!isNew) {
            ++m_result.findings[group->second].count;
            return;
        }
        Finding finding = makeFinding(FindingKind::Nan, std::move(message), std::move(remedy));
        finding.severity = severity;
        finding.evidence = {{"tensor", tensor.name},
                            {"role", std::string(role)},
                            {"nans", std::to_string(count.cells)},
                            {"cell", fmt::to_string(fmt::join(tensor::cellIndex(tensor.shape, count.first), ","))}};
        finding.kernel = origin.kernel;
        finding.launch = origin.launch;
        finding.program = origin.program;
        finding.iteration = origin.iteration;
        finding.op = origin.op;
        finding.tensor = id;
        m_result.findings.push_back(std::move(finding));
    }

    const session::Session& m_session;
    RecordedNans m_result;
    /// Of the launches whose arguments were seen afterwards, those that wrote no NaN and those that did.
    std::set<LaunchId> m_cleanLaunches;
    std::set<LaunchId> m_nanWriters;
    std::map<OpRef, NanFate> m_fates;
    std::map<std::tuple<std::string, std::string, std::string, std::string_view, Severity>, std::size_t> m_groups;
};

} // namespace

RecordedNans findRecordedNans(const session::Session& session, std::span<const TensorId> tensors,
                              const Progress& progress) {
    return NanSearch(session).run(tensors, progress);
}

} // namespace kdbg::analysis
