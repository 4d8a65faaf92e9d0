#include "core/analysis/calls/recorded_calls.h"
#include "core/explain/explain.h"
#include "core/session/session_file.h"
#include "core/tensor/cells.h"
#include "tests/support/paths.h"

#include <catch2/catch_test_macros.hpp>

#include <random>
#include <set>

namespace kdbg::explain {
namespace {

TensorId idIn(const session::Session& session, const tensor::Tensor* tensor) {
    return static_cast<TensorId>(tensor - session.tensors.data());
}

/// Checks what holds for every chain, and returns the number of its reads that a snapshot confirms.
int checkChain(const session::Session& session, const Explanation& explanation) {
    int confirmed = 0;
    for (std::size_t at = 0; at < explanation.steps.size(); ++at) {
        const Step& step = explanation.steps[at];
        CHECK((at == 0 ? !step.user : step.user < at));
        for (const Element& read : step.reads) {
            const tensor::Tensor* const snapshot = read.snapshot ? &session[*read.snapshot] : nullptr;
            const bool isUntouched = snapshot && std::ranges::any_of(session.tensors, [&](const tensor::Tensor& it) {
                                         return &it != snapshot && it.origin.launch == snapshot->origin.launch &&
                                                it.name == snapshot->name && it.data->hash() == snapshot->data->hash();
                                     });
            if (isUntouched && read.index && !read.isMasked && isFloat(read.value.type) &&
                read.value.type == snapshot->type) {
                const tensor::Cells cells(*snapshot);
                CHECK(
                    textOf(read.value, 17) ==
                    textOf(valueOfCode(cells.type(), cells.code(tensor::cellNumber(cells.shape(), *read.index))), 17));
                ++confirmed;
            }
        }
    }
    return confirmed;
}

} // namespace

TEST_CASE("a chain starts in the program that stored the cell on the GPU") {
    const session::Session session = session::open(test::dataPath("sessions/stores.kdbgsession"));
    std::mt19937 random(3);
    int stored = 0;
    for (const analysis::RecordedCall& call : analysis::recordedCalls(session)) {
        const tensor::Tensor& out = *call.after[0];
        for (int round = 0; round < 3; ++round) {
            const tensor::Shape cell = tensor::cellIndex(out.shape, random() % tensor::cellCount(out.shape));
            const Explanation explanation =
                explainCell(session, {.tensor = idIn(session, &out), .cell = cell, .seeksCause = false});
            INFO(session[call.kernel].name << tensor::indexText(cell));
            // Each cell holds the number of the program that stored it, or -1.
            const Step& first = explanation.steps.front();
            CHECK((first.program ? (*first.program)[0] + 100 * std::int64_t{(*first.program)[1]} : -1) ==
                  explanation.recorded.integer);
            CHECK((!first.written || first.written->index == cell));
            stored += first.written ? 1 : 0;
        }
    }
    CHECK(stored > 10);
}

TEST_CASE("every kind of op can be explained, and each read is what its snapshot holds at that index") {
    const session::Session session = session::open(test::dataPath("sessions/operations.kdbgsession"));
    std::mt19937 random(5);
    int confirmed = 0;
    std::set<std::string> kernels;
    for (const analysis::RecordedCall& call : analysis::recordedCalls(session)) {
        if (!kernels.insert(session[call.kernel].name).second) {
            continue;
        }
        for (std::size_t at = 0; at < call.after.size(); ++at) {
            if (call.after[at] && call.after[at]->data->hash() != call.before[at]->data->hash()) {
                const tensor::Shape& shape = call.after[at]->shape;
                const tensor::Shape cell = tensor::cellIndex(shape, random() % tensor::cellCount(shape));
                INFO(session[call.kernel].name << ':' << call.after[at]->name << tensor::indexText(cell));
                confirmed += checkChain(
                    session,
                    explainCell(session, {.tensor = idIn(session, call.after[at]), .cell = cell, .seeksCause = false}));
                break;
            }
        }
    }
    CHECK(confirmed > 25);
}

} // namespace kdbg::explain
