#include "core/explain/trace/dependences.h"
#include "core/session/session_file.h"
#include "core/tensor/codes.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>

#include <random>
#include <set>

namespace kdbg::explain {
namespace {

const session::Session& operationsSession() {
    static const session::Session session = session::open(test::dataPath("sessions/operations.kdbgsession"));
    return session;
}

CellFlow flowOfFirstProgram(const std::shared_ptr<const TracedKernel>& kernel, const analysis::RecordedCall& call) {
    return CellFlow(std::make_shared<ProgramTrace>(kernel, call, Dim3{}));
}

std::vector<Cell> storedLanes(const CellFlow& flow) {
    std::vector<Cell> lanes;
    for (const EventId event : flow.trace().accesses()) {
        const TracedAccess access = flow.trace().accessAt(event);
        for (std::uint32_t lane = 0; access.kind == interpreter::Access::Kind::Store && lane < access.extent.cells;
             lane += 7) {
            if (!flow.laneOf({event, lane}).isMasked) {
                lanes.push_back({event, lane});
            }
        }
    }
    return lanes;
}

std::set<std::uint64_t> bytesLoadedFor(const CellFlow& flow, Cell store) {
    std::set<std::uint64_t> bytes;
    for (const auto& [event, numbers] : dependencesOf(flow, std::array{store}, Reach::Everything)) {
        for (const std::uint32_t number : flow.trace()[event].isAccess() ? numbers : std::vector<std::uint32_t>()) {
            const Lane lane = flow.laneOf({event, number});
            for (std::size_t byte = 0; event != store.event && !lane.isMasked && byte < bytesOf(lane.element); ++byte) {
                bytes.insert(lane.address.value_or(0) + byte);
            }
        }
    }
    return bytes;
}

/// What the lane stores when a bit is flipped in every byte of the inputs that is, or that is not, in `bytes`. Absent
/// if that changes the program's path.
std::optional<std::string> storedAfterChanging(const std::shared_ptr<const TracedKernel>& kernel, const CellFlow& flow,
                                               Cell store, const std::set<std::uint64_t>& bytes, bool isInside) {
    analysis::RecordedCall call = flow.trace().call();
    std::vector<tensor::Tensor> changed(call.before.size());
    for (std::size_t at = 0; at < changed.size(); ++at) {
        if (call.before[at]) {
            std::string data(call.before[at]->data->readAll().view());
            const std::size_t width = isFloat(call.before[at]->type) ? 1 : bytesOf(call.before[at]->type);
            for (std::size_t byte = 0; byte < data.size(); byte += width) {
                data[byte] ^= bytes.contains(*call.arguments[at].address + byte) == isInside ? 1 : 0;
            }
            changed[at] = *call.before[at];
            changed[at].data = makeBlob(std::move(data));
            call.before[at] = &changed[at];
        }
    }
    const CellFlow other = flowOfFirstProgram(kernel, call);
    const bool isSamePath =
        std::ranges::equal(other.trace().events(), flow.trace().events(), {}, &Event::op, &Event::op);
    return isSamePath ? std::optional(textOf(other.valueOf(store), 17)) : std::nullopt;
}

} // namespace

TEST_CASE("a stored cell stays the same when all inputs change but those that it is said to depend on") {
    const session::Session& session = operationsSession();
    std::mt19937 random(17);
    int compared = 0;
    int withLoads = 0;
    int sensitive = 0;
    for (const analysis::RecordedCall& call : analysis::recordedCalls(session)) {
        const auto kernel = TracedKernel::read(session, call.kernel);
        REQUIRE(kernel);
        // Cells are not followed through Gluon's shared memory.
        if (kernel->kernel().communicates() || holdsAny(kernel->module(), triton::Op::SharedAlloc)) {
            continue;
        }
        const CellFlow flow = flowOfFirstProgram(kernel, call);
        const std::vector<Cell> lanes = storedLanes(flow);
        for (int round = 0; round < 2 && !lanes.empty(); ++round) {
            const Cell store = lanes[random() % lanes.size()];
            INFO(session[call.kernel].name << ": " << kernel->kernel().describe(flow.eventOf(store).op));
            const std::string stored = textOf(flow.valueOf(store), 17);
            const std::set<std::uint64_t> bytes = bytesLoadedFor(flow, store);
            if (const auto again = storedAfterChanging(kernel, flow, store, bytes, false)) {
                CHECK(*again == stored);
                ++compared;
            }
            if (round == 0 && !bytes.empty()) {
                ++withLoads;
                sensitive += storedAfterChanging(kernel, flow, store, bytes, true) != stored ? 1 : 0;
            }
        }
    }
    CHECK(compared > 200);
    // A comparison, a NaN or a rounding can hide a change, but most cells show it.
    CHECK(sensitive > withLoads / 2);
}

TEST_CASE("a trace with little room gives the same values, by running the program again") {
    const session::Session& session = operationsSession();
    int traced = 0;
    for (const analysis::RecordedCall& call : analysis::recordedCalls(session)) {
        if (session[call.kernel].name.find("matmul") == std::string::npos || ++traced > 2) {
            continue;
        }
        const auto kernel = TracedKernel::read(session, call.kernel);
        const CellFlow whole = flowOfFirstProgram(kernel, call);
        const CellFlow tight(std::make_shared<ProgramTrace>(kernel, call, Dim3{}, Progress(), 32 << 10));
        REQUIRE(tight.trace().events().size() == whole.trace().events().size());
        for (std::size_t event = whole.trace().events().size(); event-- > 0;) {
            const Cell cell{static_cast<EventId>(event), 0};
            CHECK(textOf(tight.valueOf(cell)) == textOf(whole.valueOf(cell)));
        }
    }
    CHECK(traced > 0);
}

} // namespace kdbg::explain
