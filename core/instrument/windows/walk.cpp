#include "core/instrument/windows/walk.h"

#include "core/base/error.h"
#include "core/base/units.h"
#include "core/instrument/windows/lowered.h"
#include "core/instrument/windows/walk_inputs.h"
#include "core/interpreter/run.h"
#include "core/tensor/codes.h"
#include "core/triton/operands.h"

#include <algorithm>

namespace kdbg::instrument {
namespace {

constexpr std::uint64_t kAssumedTrips = 4;
constexpr std::uint64_t kMostWalkedTrips = 16384;
constexpr std::size_t kMostWindowSteps = 200'000;
constexpr std::uint64_t kMostWalkedOps = 5'000'000;
constexpr double kLongestWalkSeconds = 10;

bool goesThroughWindow(const ir::Module& module, ir::OpId op) {
    using triton::Op;
    const Op kind = triton::kindOf(module, op);
    if (kind == Op::Glue || kind == Op::ExtractPart) {
        return !module.results(op).empty() && triton::typeOf(module, module.results(op).front()).isTile();
    }
    const bool isAccess = (triton::rowOf(kind).effects & (triton::ReadsGlobal | triton::WritesGlobal)) != 0;
    return isAccess && (triton::typeOf(module, module.operand(op, 0)).isWindow() ||
                        triton::Operands(module, op)[triton::Field::Descriptor] != ir::ValueId::None);
}

class Walker : public interpreter::Observer {
public:
    Walker(const ir::Module& module, ir::OpId function, const WalkRequest& request)
        : m_module(module), m_function(function), m_calls(module), m_request(request),
          m_inputs(module, function, request) {}

    Walk walk(const Progress& progress) && {
        interpreter::Demand demand = findAccesses();
        m_inputs.addTo(demand);
        const interpreter::Slice needed(m_module, m_calls, m_function, demand);
        std::ranges::copy_if(m_inputs.results(), std::back_inserter(demand.values),
                             [&](ir::ValueId it) { return needed.has(it); });
        if (!demand.accesses.empty()) {
            const interpreter::Kernel kernel(m_module, m_function, demand);
            interpreter::Memory memory(m_inputs.launch().regions);
            const interpreter::RunOptions options{
                {m_request.program}, this, kLongestWalkSeconds, kMostWalkedOps, kMostWalkedTrips, kAssumedTrips};
            addNotes(run(kernel, m_inputs.launch(), memory, options, progress), demand);
        }
        m_inputs.report(needed, m_walk);
        return std::move(m_walk);
    }

    void onValue(const interpreter::Moment& /*moment*/, ir::ValueId value, interpreter::Tile& tile) override {
        m_inputs.supply(value, tile);
    }

    void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override {
        if (moment.isSummary || m_steps >= kMostWindowSteps) {
            return;
        }
        bool isCertain = moment.doubt == interpreter::Mark::None;
        if (access.window) {
            record(moment, access, *access.window, isCertain);
        } else if (const auto lowered = m_lowered.find(access.op); lowered != m_lowered.end()) {
            for (const ir::ValueId predicate : lowered->second.predicates) {
                const interpreter::Number holds = numberOf(moment.values[indexOf(predicate)]);
                if (holds == interpreter::Number{}) {
                    return;
                }
                isCertain = isCertain && !isUnknown(holds.mark);
            }
            record(moment, access, lowered->second.at(moment, access), isCertain);
        }
    }

private:
    interpreter::Demand findAccesses() {
        const std::vector<ir::OpId> ops = m_calls.reachableFrom(m_function);
        const bool areLowered = std::ranges::none_of(
            ops, [&](ir::OpId op) { return triton::kindOf(m_module, op) == triton::Op::MakeBlockPointer; });
        interpreter::Demand demand;
        for (const ir::OpId op : ops) {
            if (goesThroughWindow(m_module, op)) {
                demand.accesses.push_back(op);
            } else if (const auto lowered = areLowered ? loweredWindowOf(m_module, op) : std::nullopt) {
                demand.accesses.push_back(op);
                std::ranges::copy(lowered->values(), std::back_inserter(demand.values));
                m_lowered.emplace(op, *lowered);
            }
        }
        return demand;
    }

    static Access kindOf(const interpreter::Access& access) {
        using enum interpreter::Access::Kind;
        switch (access.kind) {
        case Load: return Access::Load;
        case Prefetch: return Access::Prefetch;
        case Extract: return Access::Extract;
        case Glue: return Access::Glue;
        default: return Access::Store;
        }
    }

    void record(const interpreter::Moment& moment, const interpreter::Access& access, const interpreter::Window& held,
                bool isCertain) {
        if (access.extent.shape.size() != held.rank) {
            return;
        }
        Window window = windowFrom(held, access.element, m_module, m_function, m_inputs.launch());
        const auto [entry, isNew] = m_pathPositions.try_emplace({access.op, moment.call}, m_walk.paths.size());
        if (isNew) {
            // A lowered block pointer has lost its variable, so it goes by the tensor that it points into.
            const std::string name =
                held.maker != ir::ValueId::None ? variableOf(m_module, held.maker) : window.argument;
            WindowPath& path = m_walk.paths.emplace_back(access.op, kindOf(access), name, access.extent.shape,
                                                         std::string(tensor::nameOf(access.element)));
            path.padding = held.padding;
            for (std::size_t axis = 0; axis < held.rank; ++axis) {
                path.checked.push_back((held.checked >> axis & 1U) != 0);
            }
        }
        m_walk.paths[entry->second].steps.push_back({std::move(window), moment.iteration, isCertain});
        ++m_steps;
    }

    void addNotes(const interpreter::Outcome& outcome, const interpreter::Demand& demand) {
        using enum interpreter::Remark::Kind;
        for (const auto& [kind, op, count] : outcome.remarks) {
            const std::uint32_t line = m_module[op].line;
            const std::vector<ir::OpId> inside = m_calls.reachableFrom(op);
            if (kind == UnknownCondition) {
                m_walk.notes.push_back(
                    fmt::format("The condition on line {} is unknown; both ways on are shown.", line));
            } else if ((kind == UnknownTrips || kind == TooManyTrips) &&
                       std::ranges::find_first_of(inside, demand.accesses) != inside.end()) {
                m_walk.notes.push_back(
                    fmt::format("The loop on line {} has {}; its first {} are shown.", line,
                                kind == TooManyTrips ? formatCount(count, "trip") : "an unknown number of trips",
                                formatCount(std::min(count, kMostWalkedTrips))));
            }
        }
        if (outcome.isOutOfBudget || m_steps >= kMostWindowSteps) {
            m_walk.notes.emplace_back("The walk stopped at its limit, so later accesses are missing.");
        } else if (!outcome.stopped.empty()) {
            m_walk.notes.push_back(fmt::format("The walk stopped early: {}.", outcome.stopped));
        }
    }

    const ir::Module& m_module;
    ir::OpId m_function;
    triton::Calls m_calls;
    const WalkRequest& m_request;
    WalkInputs m_inputs;
    std::map<ir::OpId, LoweredWindow> m_lowered;
    /// By op and call.
    std::map<std::pair<ir::OpId, ir::OpId>, std::size_t> m_pathPositions;
    Walk m_walk;
    std::size_t m_steps = 0;
};

} // namespace

bool mentionsWindows(std::string_view text) {
    const std::array<std::string_view, 3> words{triton::nameOf(triton::Op::MakeBlockPointer), "ptr<tensor<",
                                                "tensordesc<"};
    return std::ranges::any_of(words, [&](std::string_view word) { return text.find(word) != std::string_view::npos; });
}

Walk walkWindows(const ir::Module& module, ir::OpId function, const WalkRequest& request, const Progress& progress) {
    return module.body(function) == ir::BlockId::None ? Walk() : Walker(module, function, request).walk(progress);
}

Window windowFrom(const interpreter::Window& held, tensor::ElementType element, const ir::Module& module,
                  ir::OpId function, const interpreter::Launch& launch) {
    const auto plain = [&](const interpreter::Window::Numbers& numbers) {
        std::vector<std::optional<std::int64_t>> values;
        for (const auto& [value, mark] : std::span(numbers).first(held.rank)) {
            const bool isKnown = !isUnknown(mark) && reasonOf(mark) != interpreter::Reason::Poison;
            values.push_back(isKnown ? std::optional(value) : std::nullopt);
        }
        return values;
    };
    Window window{.shape = plain(held.shape), .strides = plain(held.strides), .offsets = plain(held.offsets)};
    if (const std::size_t position = held.origin - std::size_t{1}; position < launch.parameters.size()) {
        window.argument = variableOf(module, module.arguments(module.body(function))[position]);
        if (!isUnknown(held.base.mark)) {
            const std::int64_t start = launch.parameters[position].number.value;
            window.origin = triton::evaluate(triton::Op::SubI, held.base.value, start, 64) /
                            static_cast<std::int64_t>(tensor::bytesOf(element));
        }
    }
    return window;
}

std::string_view nameOf(Access access) {
    constexpr auto kNames = std::to_array<std::string_view>({"load", "store", "prefetch", "extract", "glue"});
    return kNames.at(static_cast<std::size_t>(access));
}

} // namespace kdbg::instrument
