#include "core/analysis/stores/cell_stores.h"

#include "core/analysis/stores/program_run.h"
#include "core/analysis/values/tensor_series.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/ir/listing.h"
#include "core/ir/types.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"
#include "core/tensor/properties.h"
#include "core/tensor/shape.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <mutex>
#include <numeric>

namespace kdbg::analysis {
namespace {

using tensor::Source;
using tensor::Tensor;

/// Numbers that one search may compute, which takes some seconds.
constexpr std::uint64_t kBudget = std::uint64_t{1} << 32;
constexpr std::uint64_t kBudgetOfProgram = kBudget / 8;
/// Indices are not sought in a larger argument.
constexpr std::uint64_t kLargestMemory = 256 << 20;

std::optional<std::int64_t> addressOf(const Tensor& tensor) {
    const auto address = tensor::parseCode(tensor::ElementType::U64, propertyOf(tensor, "address"));
    return address ? std::optional(static_cast<std::int64_t>(*address)) : std::nullopt;
}

AddressTile tileOf(const Tensor& argument, const std::optional<ir::Type>& parameter) {
    const auto address = addressOf(argument);
    if (!address) {
        const tensor::Cells cells(argument);
        const bool isNumber = cells.count() == 1 && !isFloat(argument.type) && !hasFlag(argument, tensor::kTypeGuessed);
        return isNumber
                   ? AddressTile{.numbers = {wrapped(static_cast<std::int64_t>(cells.code(0)), bitsOf(argument.type))}}
                   : AddressTile();
    }
    AddressTile tile{.numbers = {*address}, .base = address};
    if (parameter && parameter->kind == ir::Type::Kind::TensorDescriptor &&
        parameter->shape.size() == argument.shape.size() && parameter->elementCount().value_or(0) > 0 &&
        parameter->elementCount() <= 1 << 20) {
        tile.shape = parameter->shape;
        tile.window = {argument.shape, stridesOf(argument), tensor::Shape(argument.shape.size()),
                       static_cast<std::int64_t>(bytesOf(argument.type))};
    }
    return tile;
}

/// The snapshots of one launch.
class Arguments {
public:
    Arguments(const session::Session& session, LaunchId launch) {
        for (const Tensor& tensor : session.tensors) {
            if (tensor.origin.launch == launch && tensor.origin.source == Source::Before) {
                m_before.push_back(&tensor);
            } else if (tensor.origin.launch == launch && tensor.origin.source == Source::After) {
                m_after.push_back(&tensor);
            }
        }
    }

    std::vector<AddressTilePtr> parameters(const AddressCode& code) const {
        const auto declared = code.module().arguments(code.entry());
        std::vector<AddressTilePtr> tiles(declared.size(), std::make_shared<AddressTile>());
        for (const auto* side : {&m_after, &m_before}) {
            for (const Tensor* argument : *side) {
                const std::size_t at = parseNumber<std::size_t>(propertyOf(*argument, "position")).value_or(SIZE_MAX);
                if (at < tiles.size()) {
                    tiles[at] = std::make_shared<AddressTile>(tileOf(*argument, typeOf(code.module(), declared[at])));
                }
            }
        }
        return tiles;
    }

    const LaunchInputs::Memory* constantMemory(std::int64_t base) {
        const std::scoped_lock lock(m_mutex);
        const auto [entry, isNew] = m_memories.try_emplace(base);
        const Tensor* before = isNew ? at(m_before, base) : nullptr;
        const Tensor* after = isNew ? at(m_after, base) : nullptr;
        if (before && after && before->data->size() <= kLargestMemory && before->data->hash() == after->data->hash()) {
            entry->second = {base, before->data->readAll()};
        }
        return entry->second ? &*entry->second : nullptr;
    }

    /// Whether a pointer into the argument at `base` can reach the byte without leaving that argument.
    bool reaches(std::int64_t base, std::int64_t byte) const {
        const Tensor* argument = at(m_after, base);
        return !argument || (byte >= base && static_cast<std::uint64_t>(byte - base) < argument->data->size());
    }

private:
    static const Tensor* at(const std::vector<const Tensor*>& side, std::int64_t address) {
        const Tensor* largest = nullptr;
        for (const Tensor* one : side) {
            largest =
                addressOf(*one) == address && (!largest || one->data->size() > largest->data->size()) ? one : largest;
        }
        return largest;
    }

    std::vector<const Tensor*> m_before;
    std::vector<const Tensor*> m_after;
    std::mutex m_mutex;
    std::map<std::int64_t, std::optional<LaunchInputs::Memory>> m_memories;
};

class Searcher {
public:
    Searcher(const session::Session& session, const Tensor& tensor, const tensor::Shape& index, const AddressCode& code,
             ir::Stage stage)
        : m_tensor(tensor), m_code(code), m_module(code.module()), m_stage(stage),
          m_arguments(session, *tensor.origin.launch), m_strides(stridesOf(tensor)), m_address(*addressOf(tensor)),
          m_bits(tensor::storedBits(tensor.type, tensor.packed)),
          m_byte(m_address + std::inner_product(index.begin(), index.end(), m_strides.begin(), 0L) * m_bits / 8),
          m_axes(m_strides.size()) {
        std::iota(m_axes.begin(), m_axes.end(), 0);
        std::ranges::sort(m_axes, std::greater(), [&](std::size_t axis) { return m_strides[axis]; });
    }

    StoreSearch search(const Dim3& grid, const Progress& progress) {
        const LaunchInputs inputs{grid, m_arguments.parameters(m_code),
                                  [this](std::int64_t base) { return m_arguments.constantMemory(base); }};
        const std::uint64_t programs = std::uint64_t{grid[0]} * grid[1] * grid[2];
        std::atomic<std::uint64_t> next = 0;
        std::atomic<std::uint64_t> done = 0;
        std::atomic<std::uint64_t> spent = 0;
        parallelFor(workerCount(), [&](std::size_t) {
            for (std::uint64_t number = next++; number < programs && spent < kBudget; number = next++) {
                const Dim3 program{static_cast<std::uint32_t>(number % grid[0]),
                                   static_cast<std::uint32_t>(number / grid[0] % grid[1]),
                                   static_cast<std::uint32_t>(number / grid[0] / grid[1])};
                std::int64_t turn = 0;
                const std::uint64_t cost =
                    runProgram(m_code, inputs, program, kBudgetOfProgram,
                               [&](const auto& event) { look(event, program, {number, --turn}); });
                spent += cost;
                done += cost <= kBudgetOfProgram ? 1 : 0;
                if (number % 64 == 0 || cost > 1 << 20) {
                    progress.report("Following stores", static_cast<double>(number) / static_cast<double>(programs));
                }
            }
        });
        StoreSearch result{.count = m_count};
        for (auto& [order, store] : m_stores) {
            result.stores.push_back(std::move(store));
        }
        if (m_obstacle) {
            result.obstacle = fmt::format("where {} stores depends on {}", describeOp(m_obstacle->first),
                                          describeObstacle(m_obstacle->second));
        } else if (done < programs) {
            result.obstacle = fmt::format("the search ran out of steps after {} of {}", formatCount(done),
                                          formatCount(programs, "program"));
        }
        return result;
    }

private:
    using Order = std::pair<std::uint64_t, std::int64_t>;

    std::string describeOp(ir::OpId op) const {
        return fmt::format("{} ({} line {})", m_module.name(op), nameOf(m_stage), m_module[op].line);
    }

    std::string describeObstacle(ir::OpId op) const {
        if (op == ir::OpId::None) {
            return "an argument that was not recorded as a whole number";
        }
        return describeOp(op) + (m_module.name(op).ends_with("load") ? ", whose values are not known from the snapshot"
                                                                     : ", which kdbg does not evaluate");
    }

    void look(const StoreEvent& event, const Dim3& program, Order order) {
        const AddressTile& addresses = event.addresses;
        if (!addresses.isKnown()) {
            if (!addresses.base || m_arguments.reaches(*addresses.base, m_byte)) {
                const std::scoped_lock lock(m_mutex);
                const std::pair found(event.op, addresses.obstacle);
                m_obstacle = std::min(m_obstacle.value_or(found), found);
            }
            return;
        }
        const std::size_t cells = std::max(addresses.numbers.size(), event.mask.numbers.size());
        const auto fits = [&](const AddressTile& tile) {
            return tile.numbers.size() <= 1 || tile.numbers.size() == cells;
        };
        for (std::size_t cell = 0; cell < cells && fits(addresses) && fits(event.mask); ++cell) {
            const std::uint64_t within =
                static_cast<std::uint64_t>(m_byte) - static_cast<std::uint64_t>(addresses[cell]);
            if (std::cmp_less(within, event.elementBytes) && (!event.mask.isKnown() || event.mask[cell] != 0)) {
                add(event, program, order, cell);
                return;
            }
        }
    }

    void add(const StoreEvent& event, const Dim3& program, Order order, std::size_t cell) {
        const std::scoped_lock lock(m_mutex);
        ++m_count;
        if (m_stores.size() == StoreSearch::kMostListed && order > m_stores.rbegin()->first) {
            return;
        }
        const std::vector<ir::Frame> frames = m_module.frames(event.op);
        CellStore& store = m_stores[order] = {.program = program,
                                              .iteration = event.iteration,
                                              .op = m_module.refOf(event.op),
                                              .opName = std::string(m_module.name(event.op)),
                                              .stage = m_stage,
                                              .line = m_module[event.op].line,
                                              .source = frames.empty() ? std::nullopt : std::optional(frames[0]),
                                              .indexInTile = tensor::cellIndex(event.addresses.shape, cell),
                                              .cells = cellsOf(event)};
        if (event.doubt || !event.mask.isKnown()) {
            store.doubt = describeObstacle(event.doubt.value_or(event.mask.obstacle));
        }
        if (m_stores.size() > StoreSearch::kMostListed) {
            m_stores.erase(std::prev(m_stores.end()));
        }
    }

    std::optional<std::uint64_t> cellOf(std::int64_t element) const {
        tensor::Shape index(m_axes.size());
        for (const std::size_t axis : m_axes) {
            index[axis] = m_strides[axis] > 0 ? std::min(element / m_strides[axis], m_tensor.shape[axis] - 1) : 0;
            element -= index[axis] * m_strides[axis];
        }
        return element == 0 ? std::optional(tensor::cellNumber(m_tensor.shape, index)) : std::nullopt;
    }

    std::vector<std::uint64_t> cellsOf(const StoreEvent& event) const {
        std::vector<std::uint64_t> cells;
        for (std::size_t at = 0; at < event.addresses.numbers.size(); ++at) {
            const std::uint64_t offset =
                static_cast<std::uint64_t>(event.addresses[at]) - static_cast<std::uint64_t>(m_address);
            if (offset >= m_tensor.data->size() || (event.mask.numbers.size() > 1 && event.mask[at] == 0)) {
                continue;
            }
            const auto first = static_cast<std::int64_t>(offset);
            for (auto element = first * 8 / m_bits; element * m_bits < (first + event.elementBytes) * 8; ++element) {
                if (const auto cell = cellOf(element)) {
                    cells.push_back(*cell);
                }
            }
        }
        return cells;
    }

    const Tensor& m_tensor;
    const AddressCode& m_code;
    const ir::Module& m_module;
    ir::Stage m_stage;
    Arguments m_arguments;
    tensor::Shape m_strides;
    std::int64_t m_address;
    std::int64_t m_bits;
    /// The address of the cell that is asked about.
    std::int64_t m_byte;
    /// By falling stride.
    std::vector<std::size_t> m_axes;

    std::mutex m_mutex;
    std::map<Order, CellStore> m_stores;
    std::uint64_t m_count = 0;
    /// A store, and the op that hides its addresses.
    std::optional<std::pair<ir::OpId, ir::OpId>> m_obstacle;
};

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
    const auto grid = session.launches.setupOf(*tensor.origin.launch).grid;
    const auto cluster = session.launches.setupOf(*tensor.origin.launch).cluster.value_or(Dim3{1, 1, 1});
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
        // A Triton program of several blocks is one cluster.
        Dim3 programs{};
        std::ranges::transform(*grid, cluster, programs.begin(),
                               [](auto all, auto one) { return all / std::max(one, 1U); });
        const AddressCode code(module, *function);
        return Searcher(session, tensor, index, code, stage).search(programs, progress);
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
