#include "core/profile/kernel/counting/ptx_accesses.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/interpreter/ptx/instructions.h"
#include "core/ir/origins.h"
#include "core/ir/types.h"
#include "core/profile/kernel/counting/banks.h"
#include "core/profile/kernel/counting/requests.h"

#include <algorithm>
#include <unordered_map>

namespace kdbg::profile::counting {
namespace {

namespace ptx = interpreter::ptx;
using Family = PtxAccesses::Family;

std::optional<Family> familyOf(std::string_view name) {
    const auto has = [&](std::string_view part) { return name.find(part) != std::string_view::npos; };
    if (name.starts_with("cp.async.c") && has(".global")) {
        return Family::AsyncCopy;
    }
    if (name.starts_with("atom.") || name.starts_with("red.")) {
        return has(".global") ? std::optional(Family::Atomic) : std::nullopt;
    }
    const bool isLoad = name.starts_with("ld.") || name.starts_with("ldmatrix.");
    if (!isLoad && !name.starts_with("st.") && !name.starts_with("stmatrix.")) {
        return std::nullopt;
    }
    if (has(".shared")) {
        return isLoad ? Family::SharedLoad : Family::SharedStore;
    }
    return has(".global") ? std::optional(isLoad ? Family::Load : Family::Store) : std::nullopt;
}

/// The number in a suffix such as `v4`.
std::uint32_t countAfter(char letter, const ptx::Statement& statement) {
    for (const std::string_view suffix : statement.suffixes) {
        if (const auto count =
                suffix.starts_with(letter) ? parseNumber<std::uint8_t>(suffix.substr(1)) : std::nullopt) {
            return *count;
        }
    }
    return 1;
}

bool movesMatrices(const ptx::Statement& statement) {
    return statement.opcode.ends_with("matrix");
}

/// 0 if the text does not say.
std::uint32_t bytesPerThread(const ptx::Statement& statement, Family family) {
    if (family == Family::AsyncCopy) {
        const auto size = statement.operands.size() > 2 ? ir::parseInteger(statement.operands[2].front()) : 0;
        return static_cast<std::uint8_t>(size.value_or(0));
    }
    if (movesMatrices(statement)) {
        return 4 * countAfter('x', statement);
    }
    const std::vector<ptx::Type> types = ptx::typesOf(statement);
    return types.empty()
               ? 0
               : countAfter('v', statement) * static_cast<std::uint32_t>(types[0].count) * types[0].bits() / 8;
}

/// Computes registers for the threads of a block's first warp, each from the first instruction that writes it. What
/// all threads share, such as a parameter, only moves a whole tile, and is taken to be zero.
class FirstWarp {
public:
    explicit FirstWarp(const ir::Listing& listing) : m_listing(listing) {
        for (std::uint32_t at = 0; at < listing.itemCount(); ++at) {
            const ir::Item item = listing[ir::ItemId{at}];
            const std::string_view operands = trim(ir::Range{item.name.end, item.text.end}.of(listing.text()));
            m_writers.try_emplace(operands.substr(0, operands.find_first_of(",|")), ir::ItemId{at});
        }
        for (const char* name : {"%tid.x", "%laneid"}) {
            set(name, interpreter::coordinates(m_extent, 0));
        }
    }

    /// Absent if it depends on memory, or on an instruction that kdbg cannot run.
    std::optional<std::array<std::int64_t, kWarpLanes>> valuesOf(const std::string& name, const ptx::Type& type) {
        try {
            compute(name, 0);
            const auto plane = interpreter::valuesOf(m_registers.read({name}, type).front(), m_extent);
            std::array<std::int64_t, kWarpLanes> values{};
            for (std::size_t lane = 0; lane < values.size(); ++lane) {
                values[lane] = plane.lanes<std::int64_t>(kWarpLanes)[lane];
            }
            return values;
        } catch (const Error&) {
            return std::nullopt;
        }
    }

private:
    static constexpr int kDeepestChain = 100;

    void set(const std::string& name, interpreter::Tile tile) {
        m_registers.write({name}, {{std::move(tile), tensor::ElementType::I64}});
        m_isKnown[name] = true;
    }

    void compute(std::string name, int depth) {
        name.erase(0, name.starts_with('!') ? 1 : 0);
        if (name.empty() || name.find_first_of("-0123456789") == 0) {
            return;
        }
        if (const auto seen = m_isKnown.find(name); seen != m_isKnown.end() || depth > kDeepestChain) {
            if (seen == m_isKnown.end() || !seen->second) {
                fail("{} is unknown", name);
            }
            return;
        }
        // A counter that its own loop writes first starts from this.
        set(name, {});
        const auto writer = m_writers.find(name);
        const bool isRegister = name.starts_with("%r") || name.starts_with("%p");
        if (!isRegister || (writer != m_writers.end() && isUniform(m_listing.name(writer->second)))) {
            return;
        }
        try {
            if (writer == m_writers.end()) {
                fail("{} is part of a vector", name);
            }
            for (const ptx::Statement& statement :
                 ptx::readStatements(m_listing[writer->second].text.of(m_listing.text()))) {
                run(statement, depth + 1);
            }
        } catch (const Error&) {
            m_isKnown[name] = false;
            throw;
        }
    }

    void run(const ptx::Statement& statement, int depth) {
        compute(statement.guard, depth);
        for (std::size_t at = 1; at < statement.operands.size(); ++at) {
            std::ranges::for_each(statement.operands[at], [&](const std::string& name) { compute(name, depth); });
        }
        ptx::execute(statement, m_registers);
    }

    /// Triton reads the number of a warp from its first lane.
    static bool isUniform(std::string_view instruction) {
        return instruction.starts_with("ld.param") || instruction.starts_with("shfl.sync.idx");
    }

    const ir::Listing& m_listing;
    interpreter::Extent m_extent{{kWarpLanes}};
    ptx::Registers m_registers{m_extent};
    std::unordered_map<std::string_view, ir::ItemId> m_writers;
    std::unordered_map<std::string, bool> m_isKnown;
};

/// Instructions on shared memory that differ only in the constant that they add to their address.
struct SharedRun {
    ir::StackId stack = ir::StackId::None;
    Family family = Family::SharedLoad;
    bool isOfMatrices = false;
    std::string base;
    std::string guard;

    auto operator<=>(const SharedRun&) const = default;
};

/// The bytes that each moves, by that constant.
using RunPieces = std::map<std::int64_t, std::uint32_t>;

void addToRun(std::map<SharedRun, RunPieces>& runs, SharedRun run, const ptx::Statement& statement,
              std::uint32_t bytes) {
    const auto address =
        std::ranges::find_if(statement.operands, [](const auto& it) { return it.front().starts_with('['); });
    if (address == statement.operands.end()) {
        return;
    }
    const std::string_view inside = std::string_view(address->front()).substr(1, address->front().find(']') - 1);
    const std::size_t plus = std::min(inside.find('+'), inside.size());
    run.isOfMatrices = movesMatrices(statement);
    run.base = trim(inside.substr(0, plus));
    run.guard = statement.guard;
    runs[run][parseNumber<std::int32_t>(trim(inside.substr(std::min(plus + 1, inside.size())))).value_or(0)] = bytes;
}

/// ptxas joins adjacent pieces into one vector where that is aligned.
RunPieces joinedPieces(RunPieces pieces, std::span<const std::int64_t> addresses) {
    for (std::uint32_t half = 4; half < kWidestVectorBytes; half *= 2) {
        for (auto& [offset, bytes] : pieces) {
            const auto next = pieces.find(offset + half);
            const auto isAligned = [&, at = offset](std::int64_t address) {
                return (address + at) % (2 * std::int64_t{half}) == 0;
            };
            if (bytes == half && next != pieces.end() && next->second == half &&
                std::ranges::all_of(addresses, isAligned)) {
                bytes *= 2;
                pieces.erase(next);
            }
        }
    }
    return pieces;
}

/// Where the guard is unknown, or false because it depends on what is taken to be zero, all lanes count.
std::uint32_t activeLanes(const std::string& guard, FirstWarp& warp) {
    const auto holds = guard.empty() ? std::nullopt : warp.valuesOf(guard, {tensor::ElementType::I1});
    std::uint32_t active = 0;
    for (std::size_t lane = 0; holds && lane < kWarpLanes; ++lane) {
        active |= (*holds)[lane] != 0 ? 1U << lane : 0;
    }
    return active == 0 ? ~0U : active;
}

void addWavefronts(PtxAccesses::Group& group, const SharedRun& run, const RunPieces& pieces, FirstWarp& warp) {
    const auto addresses = warp.valuesOf(run.base, {});
    if (!addresses) {
        return;
    }
    const std::uint32_t active = activeLanes(run.guard, warp);
    const bool mayJoin = !run.isOfMatrices && run.family != Family::AsyncCopy && run.guard.empty();
    // A constant moves all lanes alike, and so changes no conflict.
    for (const auto& [offset, bytes] : mayJoin ? joinedPieces(pieces, *addresses) : pieces) {
        const Wavefronts passes =
            run.isOfMatrices ? matrixWavefronts(*addresses, bytes / 4) : wavefrontsOf(*addresses, active, bytes);
        group.widths.insert(bytes);
        group.bytes += bytes;
        group.wavefronts += passes.taken;
        group.idealWavefronts += passes.ideal;
    }
}

} // namespace

PtxAccesses::PtxAccesses(const ir::Listing& ptx) {
    std::map<std::pair<ir::StackId, Family>, Group> byStack;
    std::map<SharedRun, RunPieces> runs;
    for (std::uint32_t at = 0; at < ptx.itemCount(); ++at) {
        const ir::Item item = ptx[ir::ItemId{at}];
        const std::optional<Family> family = familyOf(item.name.of(ptx.text()));
        const auto statements = family ? ptx::readStatements(item.text.of(ptx.text())) : std::vector<ptx::Statement>();
        const std::uint32_t bytes = statements.empty() ? 0 : bytesPerThread(statements.front(), *family);
        if (bytes == 0 || item.stack == ir::StackId::None) {
            continue;
        }
        byStack[{item.stack, *family}].widths.insert(bytes);
        if (family >= Family::AsyncCopy) {
            addToRun(runs, {item.stack, *family}, statements.front(), bytes);
        }
    }
    FirstWarp warp(ptx);
    for (const auto& [run, pieces] : runs) {
        addWavefronts(byStack[{run.stack, run.family}], run, pieces, warp);
    }
    // Under each start of its frames, since PTX often lacks the callers that the IR has.
    for (const auto& [key, group] : byStack) {
        for (Place place = placeOf(ptx.frames(key.first)); !place.empty(); place.pop_back()) {
            Group& all = m_groups[{place, key.second}];
            all.widths.insert(group.widths.begin(), group.widths.end());
            all.bytes += group.bytes;
            all.wavefronts += group.wavefronts;
            all.idealWavefronts += group.idealWavefronts;
        }
    }
}

PtxAccesses::Place PtxAccesses::placeOf(std::span<const ir::Frame> frames) {
    Place place;
    for (const ir::Frame& frame : frames) {
        place.emplace_back(ir::baseName(frame.file), frame.line, frame.column.value_or(0));
    }
    return place;
}

const PtxAccesses::Group* PtxAccesses::find(std::span<const ir::Frame> frames, Family family) const {
    for (Place place = placeOf(frames); !place.empty(); place.pop_back()) {
        if (const auto found = m_groups.find({place, family}); found != m_groups.end()) {
            return &found->second;
        }
    }
    return nullptr;
}

} // namespace kdbg::profile::counting
