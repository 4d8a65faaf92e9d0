#include "core/analysis/stores/cell_stores.h"

#include "core/analysis/calls/recorded_calls.h"
#include "core/analysis/values/tensor_series.h"
#include "core/base/units.h"
#include "core/interpreter/run.h"
#include "core/interpreter/values/cellwise.h"
#include "core/interpreter/values/integers.h"
#include "core/ir/listing.h"
#include "core/tensor/codes.h"
#include "core/tensor/shape.h"
#include "core/tensor/strided_indices.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>
#include <numeric>

namespace kdbg::analysis {
namespace {

using interpreter::Mark;
using tensor::Source;
using tensor::Tensor;

constexpr double kLongestSearchSeconds = 20;

/// Looks at every store's addresses for one cell of a tensor.
class StoreFinder : public interpreter::Observer {
public:
    StoreFinder(const interpreter::Kernel& kernel, const interpreter::Launch& launch, const Tensor& tensor,
                const tensor::Shape& index, ir::Stage stage)
        : m_kernel(kernel), m_launch(launch), m_tensor(tensor), m_stage(stage), m_strides(stridesOf(tensor)),
          m_address(*addressOf(tensor)), m_bits(tensor::storedBits(tensor.type, tensor.packed)),
          m_byte(m_address + std::inner_product(index.begin(), index.end(), m_strides.begin(), 0L) * m_bits / 8),
          m_indices(tensor.shape, m_strides) {}

    void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override {
        if (access.kind == interpreter::Access::Kind::Load || access.mask.isAll(0) || cannotReach(access)) {
            return;
        }
        const Cells addresses(access.addresses, access.extent);
        const Cells mask(access.mask, access.extent);
        for (std::size_t cell = 0; cell < access.extent.cells; ++cell) {
            if (mask.values[cell] == 0 && !isUnknown(mask.marks[cell])) {
                continue;
            }
            if (isUnknown(addresses.marks[cell])) {
                noteObstacle(access, addresses.marks[cell]);
                return;
            }
            if (m_byte - addresses.values[cell] < tensor::bytesOf(access.element)) {
                add(moment, access, cell, addresses, mask);
                return;
            }
        }
    }

    StoreSearch finish(const interpreter::Outcome& outcome) && {
        StoreSearch result{
            .count = m_count, .programs = {m_programs.begin(), m_programs.end()}, .obstacle = outcome.stopped};
        for (auto& [order, store] : m_stores) {
            result.stores.push_back(std::move(store));
        }
        if (m_obstacle) {
            result.obstacle = fmt::format("where {} stores depends on {}", m_kernel.describe(m_obstacle->first),
                                          m_kernel.describe(m_obstacle->second));
        }
        return result;
    }

private:
    using Cells = interpreter::CellReader<std::int64_t>;
    /// By program, with x changing fastest, and then the latest first.
    using Order = std::pair<Dim3, std::uint64_t>;

    bool cannotReach(const interpreter::Access& access) const {
        if (access.addresses.form != interpreter::Tile::Form::Affine || access.addresses.marks) {
            return false;
        }
        const interpreter::NumberRange range = rangeOf(access.addresses, access.extent);
        const __int128_t byte = m_byte;
        const __int128_t end = range.highest + tensor::bytesOf(access.element);
        return range.lowest > byte || end <= byte;
    }

    /// An unknown address is taken to stay inside the tensor that it was computed from.
    void noteObstacle(const interpreter::Access& access, Mark mark) {
        const std::size_t position = access.addresses.origin - std::size_t{1};
        const bool isElsewhere =
            position < m_launch.parameters.size() &&
            std::ranges::none_of(
                m_launch.regions,
                [&](const auto& region) {
                    return std::cmp_equal(region.address, m_launch.parameters[position].number.value) &&
                           m_byte - region.address < region.data->size();
                });
        if (!isElsewhere) {
            const std::scoped_lock lock(m_mutex);
            const std::pair found(access.op, mark);
            m_obstacle = std::min(m_obstacle.value_or(found), found);
        }
    }

    void add(const interpreter::Moment& moment, const interpreter::Access& access, std::size_t cell,
             const Cells& addresses, const Cells& mask) {
        const std::scoped_lock lock(m_mutex);
        const Order order({moment.program[2], moment.program[1], moment.program[0]}, ~++m_count);
        if (m_programs.size() < StoreSearch::kMostPrograms) {
            m_programs.insert(moment.program);
        }
        if (m_stores.size() == StoreSearch::kMostListed && order > m_stores.rbegin()->first) {
            return;
        }
        const ir::Module& module = m_kernel.module();
        const std::vector<ir::Frame> frames = module.frames(access.op);
        const Mark doubt = std::max(moment.doubt, mask.marks[cell]);
        m_stores[order] = {.program = moment.program,
                           .iteration = moment.iteration,
                           .op = module.refOf(access.op),
                           .opName = std::string(module.name(access.op)),
                           .stage = m_stage,
                           .line = module[access.op].line,
                           .source = frames.empty() ? std::nullopt : std::optional(frames[0]),
                           .indexInTile = tensor::cellIndex(access.extent.shape, cell),
                           .rivalInTile = rivalOf(access, cell, addresses, mask),
                           .doubt = isUnknown(doubt) ? m_kernel.describe(doubt) : "",
                           .cells = cellsOf(access, addresses, mask)};
        if (m_stores.size() > StoreSearch::kMostListed) {
            m_stores.erase(std::prev(m_stores.end()));
        }
    }

    static std::optional<tensor::Shape> rivalOf(const interpreter::Access& access, std::size_t cell,
                                                const Cells& addresses, const Cells& mask) {
        for (std::size_t other = cell + 1;
             other < access.extent.cells && access.kind == interpreter::Access::Kind::Store; ++other) {
            if (addresses.values[other] == addresses.values[cell] && mask.values[other] != 0) {
                return tensor::cellIndex(access.extent.shape, other);
            }
        }
        return std::nullopt;
    }

    std::vector<std::uint64_t> cellsOf(const interpreter::Access& access, const Cells& addresses,
                                       const Cells& mask) const {
        const auto width = static_cast<std::int64_t>(tensor::bytesOf(access.element));
        std::vector<std::uint64_t> cells;
        for (std::size_t at = 0; at < access.extent.cells; ++at) {
            const std::uint64_t offset = addresses.values[at] - m_address;
            if (offset >= m_tensor.data->size() || (mask.values[at] == 0 && !isUnknown(mask.marks[at]))) {
                continue;
            }
            const auto first = static_cast<std::int64_t>(offset);
            for (auto element = first * 8 / m_bits; element * m_bits < (first + width) * 8; ++element) {
                if (const auto index = m_indices.at(element)) {
                    cells.push_back(tensor::cellNumber(m_tensor.shape, *index));
                }
            }
        }
        return cells;
    }

    const interpreter::Kernel& m_kernel;
    const interpreter::Launch& m_launch;
    const Tensor& m_tensor;
    ir::Stage m_stage;
    tensor::Shape m_strides;
    std::uint64_t m_address;
    std::int64_t m_bits;
    /// The address of the cell that is asked about.
    std::uint64_t m_byte;
    tensor::StridedIndices m_indices;

    std::mutex m_mutex;
    std::map<Order, CellStore> m_stores;
    std::set<Dim3> m_programs;
    std::uint64_t m_count = 0;
    /// A store, and what hides its addresses.
    std::optional<std::pair<ir::OpId, Mark>> m_obstacle;
};

/// The addresses of every op that may write to global memory.
interpreter::Demand storesOf(const ir::Module& module, ir::OpId function) {
    const triton::Calls calls(module);
    interpreter::Demand demand;
    std::ranges::copy_if(calls.reachableFrom(function), std::back_inserter(demand.accesses), [&](ir::OpId op) {
        const triton::Op kind = triton::kindOf(module, op);
        const unsigned effects = triton::effectsOf(module, op);
        const bool isForeign = kind == triton::Op::Unknown || isElementwise(kind) ||
                               (kind == triton::Op::Call && calls.calleeOf(op) == ir::OpId::None);
        return (effects & triton::WritesGlobal) != 0 || (isForeign && (effects & triton::Opaque) != 0);
    });
    return demand;
}

std::string placeOf(const CellStore& store) {
    std::string line = fmt::format("{} line {}", nameOf(store.stage), store.line);
    if (!store.source) {
        return line;
    }
    const std::string& file = store.source->file;
    return fmt::format("{}:{}, {}", file.substr(file.rfind('/') + 1), store.source->line, line);
}

} // namespace

bool isSnapshotAfterLaunch(const Tensor& tensor) {
    return tensor.origin.source == Source::After && tensor.origin.launch && tensor.origin.kernel;
}

StoreSearch findStores(const session::Session& session, const Tensor& tensor, const tensor::Shape& index,
                       const Progress& progress) {
    if (!isSnapshotAfterLaunch(tensor)) {
        return {.obstacle = "it is not an argument after a launch"};
    }
    const std::optional<Dim3> grid = gridOf(session, *tensor.origin.launch);
    const session::Kernel& kernel = session[*tensor.origin.kernel];
    for (const ir::Stage stage : {ir::Stage::Ttir, ir::Stage::Ttgir}) {
        const auto document = session.documentOf(*tensor.origin.kernel, stage);
        const ir::ListingPtr listing = document ? listingOf(session[*document].content, stage, progress) : nullptr;
        if (!listing || !listing->module()) {
            continue;
        }
        const ir::Module& module = *listing->module();
        const std::vector<ir::OpId> ops = module.allOps();
        const auto function = std::ranges::find_if(ops, [&](ir::OpId op) {
            return module.isFunction(op) && module.symbol(op) == kernel.name && module.body(op) != ir::BlockId::None;
        });
        if (function == ops.end() || !grid || !addressOf(tensor)) {
            return {.obstacle = "the session lacks the kernel's function, its grid or the argument's address"};
        }
        const interpreter::Kernel code(module, *function, storesOf(module, *function));
        const interpreter::Launch launch =
            bindLaunch(module, *function, inputsOf(snapshotOf(session, *tensor.origin.launch), Stores::Skipped), grid);
        interpreter::Memory memory(launch.regions);
        StoreFinder finder(code, launch, tensor, index, stage);
        const interpreter::Outcome outcome =
            run(code, launch, memory, {.observer = &finder, .seconds = kLongestSearchSeconds}, progress);
        return std::move(finder).finish(outcome);
    }
    return {.obstacle = "the session has no Triton IR for this kernel"};
}

std::string describe(const StoreSearch& search) {
    if (search.stores.empty()) {
        return search.obstacle.empty() ? "No store of this launch reaches this cell: it keeps what it held before."
                                       : fmt::format("Its store is unknown: {}.", search.obstacle);
    }
    const CellStore& store = search.stores.front();
    std::string text = fmt::format(
        "{} by program {}{}: {} at {}", store.doubt.empty() ? "Stored" : "Perhaps stored", programText(store.program),
        store.iteration ? fmt::format(" in iteration {}", *store.iteration) : "", store.opName, placeOf(store));
    text += store.indexInTile.empty() ? "." : fmt::format(", as {} of its tile.", tensor::indexText(store.indexInTile));
    if (store.rivalInTile) {
        text +=
            fmt::format(" {} of that tile goes there too, in no known order.", tensor::indexText(*store.rivalInTile));
    }
    if (!store.doubt.empty()) {
        text += fmt::format(" That depends on {}.", store.doubt);
    }
    if (search.count > 1) {
        const auto other =
            std::ranges::find_if(search.stores, [&](const auto& it) { return it.program != store.program; });
        text += fmt::format(" {} this cell{}.", formatCount(search.count, "store reaches", "stores reach"),
                            other == search.stores.end()
                                ? ""
                                : fmt::format(", from program {} too, in no known order", programText(other->program)));
    }
    return search.obstacle.empty() ? text : fmt::format("{} There may be others: {}.", text, search.obstacle);
}

} // namespace kdbg::analysis
