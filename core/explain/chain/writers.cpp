// Finds the store, or failing that the launch, that last wrote an element of memory.

#include "core/analysis/stores/cell_stores.h"
#include "core/analysis/values/tensor_series.h"
#include "core/base/units.h"
#include "core/explain/chain/launches.h"
#include "core/explain/trace/dependences.h"
#include "core/session/call_properties.h"
#include "core/tensor/properties.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace kdbg::explain {
namespace {

using tensor::Source;

/// Of all the programs that are traced to learn what each stores in one element.
constexpr std::size_t kMostEventsForOneElement = 500'000;
/// A store that overshoots its tensor usually lands no further away than this, or than the tensor's own size.
constexpr std::uint64_t kNearbyBytes = 1 << 16;
constexpr std::size_t kMostStraySuspects = 4;

/// For addresses that depend on what the launch itself stores, which only a whole run can follow.
class ProgramsAtAddress : public interpreter::Observer {
public:
    explicit ProgramsAtAddress(std::uint64_t address) : m_address(address) {}

    void onAccess(const interpreter::Moment& moment, const interpreter::Access& access) override {
        if (access.kind != interpreter::Access::Kind::Load &&
            !cellsAtAddress({access.kind, access.addresses, access.mask, access.extent, access.element}, m_address)
                 .empty()) {
            const std::scoped_lock lock(m_mutex);
            m_programs.insert(moment.program);
        }
    }

    std::vector<Dim3> programs() const { return {m_programs.begin(), m_programs.end()}; }

private:
    std::uint64_t m_address;
    std::mutex m_mutex;
    std::set<Dim3> m_programs;
};

std::vector<Dim3> programsInWholeRun(const analysis::KernelCode& code, const analysis::RecordedCall& call,
                                     std::uint64_t address, const Progress& progress) {
    constexpr double kSeconds = 20;
    const interpreter::Kernel kernel(code.module, code.function, {.effects = true});
    const interpreter::Launch launch = code.bind(call, analysis::Stores::Made);
    interpreter::Memory memory(launch.regions);
    ProgramsAtAddress finder(address);
    interpreter::run(kernel, launch, memory, {.observer = &finder, .seconds = kSeconds}, progress);
    return finder.programs();
}

/// One byte at the address, as if it were an argument of the launch.
tensor::Tensor byteAfter(const analysis::RecordedCall& call, std::uint64_t address) {
    return {.type = tensor::ElementType::U8,
            .shape = {1},
            .data = makeBlob(std::string(1, '\0')),
            .origin = {Source::After, call.kernel, call.launch},
            .properties = {{"address", std::to_string(address)}}};
}

void addStores(const CellFlow& flow, std::span<const Cell> lanes, std::vector<Store>& stores) {
    for (const Cell lane : lanes) {
        stores.push_back({*flow.trace().call().launch, flow.trace().program(), lane, flow.valueOf(lane),
                          flow.laneOf(lane).kind != interpreter::Access::Kind::Store});
    }
}

bool leaves(const Store& store, const Location& location) {
    const Value recorded = location.valueAs(store.value.type);
    return recorded.isKnown() && store.value.isKnown() && !differ(store.value, recorded);
}

/// Of several plain stores in no known order, puts last the one whose value the GPU kept.
void settleRace(Writer& writer, const Location& wanted) {
    std::vector<Store>& stores = writer.stores;
    const auto plain = static_cast<std::size_t>(std::ranges::count(stores, false, &Store::isAtomic));
    if (plain < 2 || plain < stores.size()) {
        return;
    }
    const auto rival = std::ranges::find_if(stores, [&](const Store& it) { return differ(it.value, stores[0].value); });
    if (rival != stores.end()) {
        writer.notes.push_back(fmt::format(
            "{} write this element in no known order, and their values differ: {} from program {}, {} from program {}.",
            formatCount(plain, "store"), textOf(stores[0].value), analysis::programText(stores[0].program),
            textOf(rival->value), analysis::programText(rival->program)));
    }
    std::ranges::stable_partition(stores, [&](const Store& it) { return !leaves(it, wanted); });
}

/// Whether the bytes around the two agree, as far as both snapshots reach.
bool haveSameSurroundings(const Location& first, const Location& second) {
    constexpr std::uint64_t kReach = 32;
    const std::uint64_t back = std::min({kReach, first.offset, second.offset});
    const std::uint64_t on =
        std::min({kReach, first.snapshot->data->size() - first.offset, second.snapshot->data->size() - second.offset});
    return first.snapshot->data->read(first.offset - back, back + on).view() ==
           second.snapshot->data->read(second.offset - back, back + on).view();
}

bool mayStrayTo(const analysis::RecordedCall& call, std::uint64_t address) {
    for (std::size_t at = 0; at < call.arguments.size(); ++at) {
        const session::MemorySpan span = analysis::spanOf(call.arguments[at]);
        const std::uint64_t reach = std::max(kNearbyBytes, span.bytes);
        if (call.before[at] && call.after[at] && address + reach - span.address < span.bytes + 2 * reach &&
            call.before[at]->data->hash() != call.after[at]->data->hash()) {
            return true;
        }
    }
    return false;
}

} // namespace

Writer Launches::storesIn(LaunchId launch, const Location& wanted) {
    const analysis::RecordedCall& call = *callOf(launch);
    const std::uint64_t address = wanted.address();
    const analysis::StoreSearch search = analysis::findStores(m_session, byteAfter(call, address), {0}, m_progress);
    const bool isSure =
        search.obstacle.empty() && std::ranges::all_of(search.stores, [](const auto& it) { return it.doubt.empty(); });
    const std::vector<Dim3> programs =
        isSure ? search.programs : programsInWholeRun(kernelOf(launch)->code(), call, address, m_progress);

    Writer writer{.after = wanted};
    std::size_t events = 0;
    for (std::size_t done = 0; done < programs.size(); ++done) {
        if (events > kMostEventsForOneElement || done + 1 == analysis::StoreSearch::kMostPrograms) {
            writer.notes.push_back(
                fmt::format("More programs write this element than the {} that were followed.", formatCount(done)));
            break;
        }
        const FlowPtr flow = programs.size() == 1 ? flowOf(launch, programs[0]) : trace(launch, programs[done]);
        events += flow->trace().events().size();
        addStores(*flow, storesBefore(*flow, EventId::None, address), writer.stores);
        if (!flow->trace().stopped().empty()) {
            writer.notes.push_back(fmt::format("The program was not run to its end: {}.", flow->trace().stopped()));
        }
    }
    settleRace(writer, wanted);
    if (!writer.stores.empty() && std::ranges::all_of(writer.stores, &Store::isAtomic)) {
        writer.before = snapshotAt(launch, Source::Before, address, wanted.width);
    }
    if (writer.stores.empty() && !search.obstacle.empty()) {
        writer.notes.push_back(
            fmt::format("Not every store of {} can be followed: {}.", describe(launch), search.obstacle));
    }
    return writer;
}

Writer Launches::makerOf(const tensor::Tensor& tensor, std::optional<LaunchId> latest) const {
    const std::string_view maker = tensor::propertyOf(tensor, session::kMadeByProperty);
    const std::string_view user = tensor::propertyOf(tensor, session::kLastGivenToProperty);
    Writer writer;
    std::size_t count = 0;
    for (const LaunchId launch : maker.empty() ? std::span<const LaunchId>() : std::span(m_order.all())) {
        const std::optional<KernelId> kernel = m_session.launches.setupOf(launch).kernel;
        if (kernel && m_session[*kernel].name == maker && (!latest || isEarlier(launch, *latest))) {
            writer.opaque = launch;
            ++count;
        }
    }
    if (count > 1) {
        writer.notes.push_back(
            fmt::format("It may have been another of this kernel's {} launches.", formatCount(count)));
    }
    // An input from the host needs no mention.
    if (!maker.empty() && count == 0 && !latest) {
        writer.notes.push_back(fmt::format("'{}' was made by {}.", tensor.name, shortName(maker)));
    }
    if (writer.opaque && !user.empty() && user != maker) {
        writer.notes.push_back(
            fmt::format("Afterwards the tensor was given to {}, which may have changed it.", shortName(user)));
    }
    return writer;
}

/// A store that overshoots its own tensor may land in one that its launch was not given.
std::optional<Writer> Launches::strayWriter(const std::optional<Location>& since, const Location& witness) {
    std::size_t suspects = 0;
    for (auto call = m_calls.rbegin(); call != m_calls.rend() && suspects < kMostStraySuspects; ++call) {
        if (liesBetween(*call->launch, since, witness) && mayStrayTo(*call, witness.address()) &&
            !snapshotAt(*call->launch, Source::After, witness.address(), witness.width) && callOf(*call->launch)) {
            ++suspects;
            if (Writer stray = storesIn(*call->launch, witness);
                !stray.stores.empty() && leaves(stray.stores.back(), witness)) {
                stray.notes.push_back(fmt::format("This store lands in '{}', which is no argument of its launch.",
                                                  witness.snapshot->name));
                return stray;
            }
        }
    }
    return std::nullopt;
}

bool Launches::liesBetween(LaunchId launch, const std::optional<Location>& since, const Location& witness) const {
    return isEarlier(launch, witness.launch()) && (!since || isEarlier(since->launch(), launch)) &&
           shareMemory(launch, witness.launch());
}

/// `since` is where the session shows that the element held something else, if it does.
Writer Launches::unseenWriter(const std::optional<Location>& since, const Location& witness) {
    if (std::optional<Writer> stray = strayWriter(since, witness)) {
        return std::move(*stray);
    }
    Writer writer = makerOf(*witness.snapshot, witness.launch());
    if (!since || (writer.opaque && isEarlier(since->launch(), *writer.opaque))) {
        return writer;
    }
    std::size_t count = 0;
    LaunchId last{};
    for (std::uint32_t at = 0; at < m_session.launches.size(); ++at) {
        if (const LaunchId launch{at}; liesBetween(launch, since, witness) && !m_snapshots.contains(launch)) {
            last = count++ == 0 || isEarlier(last, launch) ? launch : last;
        }
    }
    if (count == 1) {
        return {.opaque = last,
                .notes = {"It has no snapshot, but no other recorded launch can have changed the element."}};
    }
    // Otherwise the memory has probably been freed and used again, and what it held before is of no interest.
    if (since->offset != witness.offset || since->snapshot->shape != witness.snapshot->shape) {
        return {};
    }
    const std::string changed = fmt::format("The element changed after {}", describe(since->launch()));
    return {.notes = {count == 0 ? changed + ", through something that was not recorded."
                                 : fmt::format("{}, in one of {} without a snapshot. The last is {}.", changed,
                                               formatCount(count, "launch", "launches"), describe(last))}};
}

Writer Launches::writerOf(const Location& location) {
    const std::string wanted = location.bytes();
    Location witness = location;
    std::optional<Location> hole;
    std::vector<std::string> notes;
    const auto noting = [&](Writer writer) {
        writer.notes.insert(writer.notes.begin(), notes.begin(), notes.end());
        writer.hole = hole;
        return writer;
    };
    for (const LaunchId launch : m_snapshotted) {
        const bool isOwn = launch == location.launch() && location.snapshot->origin.source == Source::After;

        const std::optional<Location> after =
            isOwn ? location : snapshotAt(launch, Source::After, location.address(), location.width);
        if (!after || (!isOwn && !liesBetween(launch, std::nullopt, location))) {
            continue;
        }
        if (after->bytes() != wanted) {
            return noting(unseenWriter(after, witness));
        }
        if (!haveSameSurroundings(*after, witness) && notes.empty()) {
            notes.push_back(fmt::format("Its neighbours changed after {}, so it may have been written again with the "
                                        "same value.",
                                        describe(launch)));
        }
        Writer writer = callOf(launch) ? storesIn(launch, *after) : Writer();
        const std::optional<Location> before = snapshotAt(launch, Source::Before, location.address(), location.width);
        if (writer.stores.empty() && (!before || before->bytes() != wanted)) {
            writer.opaque = launch;
        }
        if (!writer.stores.empty() || writer.opaque) {
            return noting(std::move(writer));
        }
        if (!hole && callOf(launch) && before->snapshot->data->hash() != after->snapshot->data->hash()) {
            hole = after;
        }
        witness = *before;
    }
    Writer writer = unseenWriter(std::nullopt, witness);
    writer.hole = hole;
    return writer;
}

Writer Launches::writerOfLoad(const CellFlow& flow, Cell lane) {
    const Lane load = flow.laneOf(lane);
    const std::optional<Location> before = locationOfLoad(flow, lane);
    Writer writer;
    if (!load.isMasked && load.address) {
        addStores(flow, storesBefore(flow, lane.event, *load.address), writer.stores);
    }
    if (!writer.stores.empty() || !before) {
        writer.before = std::ranges::all_of(writer.stores, &Store::isAtomic) ? before : std::nullopt;
        return writer;
    }
    const Value loaded = flow.valueOf(lane);
    if (flow.trace().kernel().kernel().communicates() && load.kind == interpreter::Access::Kind::Load &&
        differ(loaded, before->valueAs(load.element))) {
        writer = storesIn(before->launch(), *before);
        std::erase_if(writer.stores, [&](const Store& store) {
            return store.program == flow.trace().program() || (!store.isAtomic && differ(store.value, loaded));
        });
        return {.stores = writer.stores, .notes = {"Another program of this launch wrote it."}};
    }
    return writerOf(*before);
}

} // namespace kdbg::explain
