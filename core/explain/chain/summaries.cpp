#include "core/explain/chain/summaries.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace kdbg::explain {
namespace {

/// Softmax weights spread over many orders of magnitude by themselves, so only a gap this wide stands out.
constexpr double kOutlierFactor = 1000;
constexpr std::size_t kFewestForOutlier = 4;

std::vector<Term> dominantAmong(Summary::Kind kind, std::span<const Term> all, std::size_t listed) {
    const auto rankOf = [&](const Term& term) {
        const double real = kind == Summary::Kind::Maximum ? term.value.real : std::abs(term.value.real);
        return kind == Summary::Kind::Minimum ? -term.value.real : real;
    };
    const bool isExtreme = kind == Summary::Kind::Maximum || kind == Summary::Kind::Minimum;
    std::vector<Term> terms;
    std::ranges::copy_if(all, std::back_inserter(terms), [&](const Term& term) {
        return term.value.isKnown() && !std::isnan(term.value.real) && (isExtreme || term.value.real != 0);
    });
    std::ranges::stable_sort(terms, std::greater(), rankOf);
    terms.resize(std::min(terms.size(), listed));
    return terms;
}

void noteOutlier(Summary& summary, std::span<const Term> terms) {
    std::vector<double> sizes;
    for (const Term& term : terms) {
        if (oddnessOf(term.value) == 0 && term.value.real != 0) {
            sizes.push_back(std::abs(term.value.real));
        }
    }
    if (sizes.size() < kFewestForOutlier) {
        return;
    }
    std::ranges::sort(sizes, std::greater());
    sizes.resize(sizes.size() / 4 + 1);
    const auto gap = std::ranges::adjacent_find(
        sizes, [](double larger, double smaller) { return larger > kOutlierFactor * smaller; });
    const auto outlier = std::ranges::find_if(terms, [&](const Term& term) {
        return gap != sizes.end() && oddnessOf(term.value) == 0 && std::abs(term.value.real) >= *gap;
    });
    if (outlier != terms.end()) {
        summary.unusual = *outlier;
        summary.whyUnusual = fmt::format("{} {}, where most are no larger than {:.4g}",
                                         summary.kind == Summary::Kind::Loop ? "changes it by" : "is",
                                         textOf(outlier->value, 4), *std::next(gap));
    }
}

} // namespace

int oddnessOf(const Value& value) {
    if (!value.isKnown()) {
        return 4;
    }
    if (!std::isfinite(value.real)) {
        return std::isnan(value.real) ? 3 : 2;
    }
    return value.state == Value::State::Undefined ? 1 : 0;
}

Summary summariseTerms(Summary::Kind kind, std::span<const Term> terms, const Value& result, const MaskedPart& masked,
                       std::size_t listed) {
    Summary summary{.kind = kind,
                    .terms = terms.size(),
                    .dominant = dominantAmong(kind, terms, std::max<std::size_t>(listed, 1)),
                    .masked = masked.terms,
                    .maskedThatCount = masked.counting,
                    .maskedSum = masked.sum};
    // An undefined zero that changes nothing is only counted among the masked terms.
    const int oddness = oddnessOf(result) > 1 ? oddnessOf(result) : 0;
    auto odd = std::ranges::find_if(terms, [&](const Term& it) { return oddnessOf(it.value) == oddness; });
    if (odd == terms.end() && std::isnan(result.real)) {
        odd = std::ranges::find_if(terms, [](const Term& it) { return std::isinf(it.value.real); });
    }
    if (oddness > 0 && odd != terms.end()) {
        summary.unusual = *odd;
        summary.whyUnusual = (kind == Summary::Kind::Loop ? "makes it " : "is ") + textOf(odd->value);
        summary.followed = odd->position;
        return summary;
    }
    if (kind != Summary::Kind::Maximum && kind != Summary::Kind::Minimum && tensor::isFloat(result.type)) {
        noteOutlier(summary, terms);
    }
    if (masked.first) {
        summary.followed = masked.first;
    } else if (!terms.empty()) {
        summary.followed = (summary.dominant.empty() ? terms.front() : summary.dominant.front()).position;
    }
    summary.dominant.resize(std::min(summary.dominant.size(), listed));
    return summary;
}

std::int64_t numberOfIteration(const CellFlow& flow, std::span<const Cell> iterations, std::size_t at) {
    // The test of a `while` runs before its iteration is counted.
    const Event& event = flow.eventOf(iterations[at]);
    return flow.kindOf(iterations[at]) == triton::Op::For && event.iteration >= 0 ? event.iteration
                                                                                  : static_cast<std::int64_t>(at);
}

Summary summariseLoop(const CellFlow& flow, std::span<const Cell> iterations, MaskedTerms& masked, std::size_t listed) {
    std::vector<Term> changes;
    Value before = flow.valueOf(iterations.front());
    const int oddnessAtStart = oddnessOf(before);
    for (std::size_t at = 1; at < iterations.size(); ++at) {
        const Value after = flow.valueOf(iterations[at]);
        Value change = after;
        if (oddnessOf(before) < 2 && oddnessOf(after) < 2) {
            change.real -= before.real;
            change.integer = triton::evaluate(triton::Op::SubI, after.integer, before.integer, 64);
        }
        changes.push_back({numberOfIteration(flow, iterations, at - 1), change});
        before = after;
    }
    MaskedPart part = masked.inLoop(iterations);
    if (part.first) {
        part.first = changes[static_cast<std::size_t>(*part.first)].position;
    }
    // If it was a NaN from the start, no iteration is to blame.
    const bool startsOdd = oddnessAtStart > 2 && oddnessAtStart == oddnessOf(before);
    Summary summary =
        summariseTerms(Summary::Kind::Loop, changes, startsOdd ? Value{Value::State::Known} : before, part, listed);
    if (!summary.unusual && part.first) {
        summary.unusual = *std::ranges::find(changes, *part.first, &Term::position);
        summary.whyUnusual = "adds masked lanes";
    }
    return summary;
}

} // namespace kdbg::explain
