#include "core/explain/stepping/stage_links.h"

#include "core/explain/stepping/moves.h"

#include <algorithm>

namespace kdbg::explain::stepping {
namespace {

enum class Work : std::uint8_t { Other, Read, Write, Dot };

/// What stays the same when the pipeliner turns a load into a copy, or a dot into an asynchronous one.
Work workOf(const ir::Module& module, ir::OpId op) {
    const triton::Role role = triton::roleOf(module, op);
    if (role == triton::Role::Dot || role == triton::Role::WarpGroupDot || role == triton::Role::AsyncDot ||
        role == triton::Role::Mma) {
        return Work::Dot;
    }
    const unsigned effects = triton::effectsOf(module, op);
    if ((effects & triton::Opaque) != 0) {
        return Work::Other;
    }
    if ((effects & triton::WritesGlobal) != 0) {
        return Work::Write;
    }
    return (effects & triton::ReadsGlobal) != 0 ? Work::Read : Work::Other;
}

/// What an op is recognised by in another stage.
struct Likeness {
    std::vector<ir::Frame> frames;
    triton::Op kind = triton::Op::Unknown;
    Work work = Work::Other;

    Likeness(const ir::Module& module, ir::OpId op, std::vector<ir::Frame> all)
        : frames(userFramesOf(std::move(all))), kind(triton::kindOf(module, op)), work(workOf(module, op)) {}

    /// The greater, the more alike. All false for ops of different lines.
    std::array<bool, 5> to(const Likeness& other) const {
        const auto onOneLine = [](const ir::Frame& a, const ir::Frame& b) {
            return a.line == b.line && a.file == b.file;
        };
        if (frames.empty() || other.frames.empty() || !onOneLine(frames.front(), other.frames.front())) {
            return {};
        }
        return {true, std::ranges::equal(frames, other.frames, onOneLine), work == other.work, frames == other.frames,
                kind == other.kind};
    }
};

std::vector<Likeness> likenessesOf(const Outline& outline, const ir::Module& own) {
    std::vector<Likeness> all;
    all.reserve(outline.sites.size());
    for (const Site& site : outline.sites) {
        all.emplace_back(own, site.op, site.frames);
    }
    return all;
}

/// The sites that `op` may have come from. Of an unrolled statement's copies, the one with the same rank.
std::vector<std::uint32_t> sitesOf(const Outline& outline, const ir::Module& own, const ir::Module& other,
                                   ir::OpId op) {
    const bool isOwn = own.hash() == other.hash();
    const Likeness wanted(other, op, other.frames(op));
    std::vector<std::uint32_t> best;
    std::pair<bool, std::array<bool, 5>> bestFit;
    for (std::uint32_t site = 0; const Likeness& likeness : likenessesOf(outline, own)) {
        const std::pair fit(isOwn && outline.sites[site].op == op, likeness.to(wanted));
        if (fit > bestFit) {
            best.clear();
            bestFit = fit;
        }
        if (fit == bestFit && (fit.first || fit.second[0])) {
            best.push_back(site);
        }
        ++site;
    }
    std::vector<ir::OpId> copies = best.size() > 1 && !bestFit.first ? other.allOps() : std::vector<ir::OpId>();
    std::erase_if(copies, [&](ir::OpId it) {
        return triton::kindOf(other, it) != wanted.kind || userFramesOf(other.frames(it)) != wanted.frames;
    });
    if (copies.size() == best.size() && !copies.empty()) {
        return {best[static_cast<std::size_t>(std::ranges::find(copies, op) - copies.begin())]};
    }
    return best;
}

} // namespace

std::vector<ir::OpId> opsInLaterStage(const Outline& outline, const ir::Module& own, const ir::Module& later) {
    std::multimap<std::uint32_t, std::pair<ir::OpId, Likeness>> byLine;
    for (const ir::OpId op : later.allOps()) {
        Likeness likeness(later, op, later.frames(op));
        if (!likeness.frames.empty() && triton::runsOncePerProgram(later, op)) {
            const std::uint32_t line = likeness.frames.front().line;
            byLine.emplace(line, std::pair(op, std::move(likeness)));
        }
    }
    std::vector<ir::OpId> ops;
    for (const Likeness& likeness : likenessesOf(outline, own)) {
        ir::OpId& best = ops.emplace_back(ir::OpId::None);
        std::pair<std::array<bool, 5>, int> bestFit;
        for (auto [at, end] = byLine.equal_range(likeness.frames.empty() ? 0 : likeness.frames.front().line); at != end;
             ++at) {
            // The pipeliner also puts copies before the loop.
            const auto& [op, other] = at->second;
            if (const std::pair fit(likeness.to(other), triton::loopDepth(later, op)); fit.first[0] && fit >= bestFit) {
                best = op;
                bestFit = fit;
            }
        }
    }
    return ops;
}

std::optional<StopId> stopAtOp(const Outline& outline, const ir::Module& own, const ir::Module& other, ir::OpId op,
                               std::optional<std::int64_t> iteration) {
    const std::vector<std::uint32_t> sites = sitesOf(outline, own, other, op);
    const auto distanceOf = [&](const Stop& it) { return iteration ? std::abs(it.iteration - *iteration) : 0; };
    std::optional<StopId> best;
    for (StopId at = 0; at < outline.stops.size(); ++at) {
        if (std::ranges::binary_search(sites, outline.stops[at].site) &&
            (!best || distanceOf(outline.stops[at]) < distanceOf(outline.stops[*best]))) {
            best = at;
        }
    }
    if (best) {
        return best;
    }
    // A constant has a site but no stop.
    const std::vector<ir::Frame> frames = userFramesOf(other.frames(op));
    return frames.empty() ? std::nullopt : nextOnLine(outline, 0, {frames.front().file, frames.front().line});
}

std::uint32_t mainSiteOfLine(const Outline& outline, const ir::Module& own, StopId stop) {
    std::uint32_t main = outline.stops[stop].site;
    Work most = Work::Other;
    for (StopId at = startOfLine(outline, stop); at <= stop; ++at) {
        const std::uint32_t site = outline.stops[at].site;
        const Work work = site == Stop::kNoSite ? Work::Other : workOf(own, outline.sites[site].op);
        if (work != Work::Other && work >= most) {
            main = site;
            most = work;
        }
    }
    return main;
}

} // namespace kdbg::explain::stepping
