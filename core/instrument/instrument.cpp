#include "core/instrument/instrument.h"

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/instrument/loop_exits.h"
#include "core/instrument/probes.h"
#include "core/instrument/watches.h"
#include "core/triton/flow.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::instrument {
namespace {

constexpr std::uint64_t kMostRows = 1 << 16;
constexpr std::size_t kMostPrograms = 256;

void checkEditable(const ir::Module& ttgir) {
    if (!ttgir.problems().empty()) {
        fail("line {}: {}", ttgir.problems().front().line, ttgir.problems().front().message);
    }
    const ir::OpId function = triton::kernelFunction(ttgir);
    if (triton::moduleNumber(ttgir, "ttg.num-warps", 0) <= 0 || ttgir.isGeneric(function)) {
        fail("it is not TTGIR as Triton 3.2 or later prints it");
    }
    if (ttgir.text().find("%kdbg.") != std::string_view::npos) {
        fail("it has been instrumented already");
    }
}

template <typename Item>
std::vector<Item> withoutRepeats(const std::vector<Item>& items) {
    std::vector<Item> distinct;
    std::ranges::copy_if(items, std::back_inserter(distinct),
                         [&](const Item& item) { return std::ranges::count(distinct, item) == 0; });
    return distinct;
}

void place(Layout& layout, Recorder& recorder, Site& site, ir::OpId loop) {
    std::uint64_t& used = loop == ir::OpId::None ? layout.fixedBytes : layout.rowBytes;
    site.offset = std::exchange(used, used + site.bytes());
    if (loop != ir::OpId::None) {
        site.counter = recorder.counters().of(loop).number;
    }
    layout.sites.push_back(site);
}

} // namespace

Instrumented instrument(const KernelIr& kernel, const Request& request) {
    const ir::Module& ttgir = kernel.ttgir;
    checkEditable(ttgir);
    Instrumented result{.layout = {.document = ttgir.hash(), .programs = withoutRepeats(request.programs)}};
    Layout& layout = result.layout;
    if (layout.programs.empty() || layout.programs.size() > kMostPrograms) {
        fail("from 1 to {} programs can be recorded at once", kMostPrograms);
    }

    const Iterations iterations(ttgir);
    const std::vector<Choice> choices = request.watches.empty() ? std::vector<Choice>() : choicesOf(kernel);
    std::vector<Watch> watches;
    std::vector<Probe> probes;
    for (const std::string& spec : withoutRepeats(request.watches)) {
        try {
            std::ranges::move(planWatches(kernel, iterations, choose(kernel, choices, spec)),
                              std::back_inserter(watches));
        } catch (const Error& error) {
            result.problems.push_back(fmt::format("cannot watch {}: {}", printable(spec), error.what()));
        }
    }
    try {
        probes = request.probe ? planProbes(ttgir, iterations) : probes;
    } catch (const Error& error) {
        result.problems.push_back(fmt::format("cannot probe it: {}", error.what()));
    }
    if (watches.empty() && probes.empty()) {
        fail("{}",
             result.problems.empty() ? "nothing was asked for" : fmt::to_string(fmt::join(result.problems, "; ")));
    }

    Recorder recorder(ttgir, layout);
    for (Watch& watch : watches) {
        place(layout, recorder, watch.site, watch.spot.loop);
        if (watch.target.access != ir::OpId::None && triton::loopAround(ttgir, watch.target.access) != ir::OpId::None) {
            recorder.counters().of(triton::loopAround(ttgir, watch.target.access));
        }
    }
    for (Probe& probe : probes) {
        if (!watches.empty()) {
            probe.site.notes.emplace_back(
                "These cycles include the stores of the watches. Probe without them for the kernel's own.");
        }
        place(layout, recorder, probe.site, probe.spot.loop);
    }
    layout.counters = static_cast<std::uint32_t>(recorder.counters().all().size());
    if (layout.firstRow() + layout.rowStride() > request.bufferBytes) {
        fail("one iteration takes {}, and the buffer has {}", formatBytes(layout.firstRow() + layout.rowStride()),
             formatBytes(request.bufferBytes));
    }
    if (layout.rowBytes > 0) {
        layout.rows = static_cast<std::uint32_t>(
            std::min((request.bufferBytes - layout.firstRow()) / layout.rowStride(), kMostRows));
    }

    writeWatches(recorder, kernel, iterations, watches);
    for (const Probe& probe : probes) {
        writeProbe(recorder, probe);
    }
    if (!watches.empty()) {
        retireDotsAtLoopExits(recorder.editor(), recorder.counters());
    }
    result.text = recorder.finish(request.registers);
    return result;
}

Dim3 parseProgram(std::string_view text) {
    Dim3 program{};
    std::string_view rest = text;
    for (std::uint32_t& id : program) {
        const std::size_t comma = rest.find(',');
        const auto number = parseNumber<std::int32_t>(trim(rest.substr(0, comma)));
        if (number.value_or(-1) < 0) {
            break;
        }
        id = static_cast<std::uint32_t>(*number);
        if (comma == std::string_view::npos) {
            return program;
        }
        rest.remove_prefix(comma + 1);
    }
    fail("'{}' is not a program such as 0,0,0", printable(text));
}

} // namespace kdbg::instrument
