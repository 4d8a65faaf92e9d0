#include "core/analysis/values/tensor_choice.h"

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/instrument/readings.h"
#include "core/session/schema.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"
#include "core/tensor/properties.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <sys/stat.h>

namespace kdbg::analysis {
namespace {

using tensor::Source;
using tensor::Tensor;

constexpr std::uint32_t kNoNumber = UINT32_MAX;
constexpr auto kNowhere = std::string_view::npos;

/// One way to read a pattern. Empty globs match anything.
struct Reading {
    std::string_view owner;
    std::optional<std::size_t> number;
    std::string_view name;
    std::optional<Source> when;
};

std::optional<std::size_t> takeNumber(std::string_view& text) {
    const std::size_t mark = text.rfind('#');
    const auto number = mark == kNowhere ? std::nullopt : parseNumber<std::size_t>(text.substr(mark + 1));
    text = text.substr(0, number ? mark : kNowhere);
    return number;
}

/// Names may hold any of the punctuation, so every reading is tried, the plainest first.
std::vector<Reading> readingsOf(std::string_view pattern) {
    std::vector<Reading> readings{{.name = pattern}};
    std::optional<Source> when;
    if (pattern.ends_with("@before") || pattern.ends_with("@after")) {
        when = pattern.ends_with("@before") ? Source::Before : Source::After;
        pattern = pattern.substr(0, pattern.rfind('@'));
    }
    for (std::size_t colon = pattern.find(':'); colon != kNowhere; colon = pattern.find(':', colon + 1)) {
        std::string_view owner = pattern.substr(0, colon);
        const auto number = takeNumber(owner);
        readings.push_back({owner, number, pattern.substr(colon + 1), when});
    }
    const auto number = takeNumber(pattern);
    readings.push_back({{}, number, pattern, when});
    readings.push_back({pattern, number, {}, when});
    return readings;
}

std::string_view kernelNameOf(const session::Session& session, const Tensor& tensor) {
    return tensor.origin.kernel ? session[*tensor.origin.kernel].name : std::string_view();
}

bool matches(const session::Session& session, const LaunchNumbers& numbers, const Tensor& tensor,
             const Reading& reading) {
    const tensor::Origin& origin = tensor.origin;
    if ((!reading.name.empty() && !matchesGlob(reading.name, tensor.name)) ||
        reading.when.value_or(origin.source) != origin.source) {
        return false;
    }
    const auto isOwner = [&](std::string_view name) { return !name.empty() && matchesGlob(reading.owner, name); };
    if (!reading.owner.empty() && !isOwner(kernelNameOf(session, tensor)) &&
        !isOwner(propertyOf(tensor, tensor::kFunction))) {
        return false;
    }
    if (!reading.number || origin.launch) {
        return !reading.number || numbers.ofKernel(*origin.launch) == reading.number;
    }
    return origin.iteration && std::cmp_equal(*origin.iteration, *reading.number);
}

void preferAfter(const session::Session& session, std::vector<TensorId>& ids) {
    std::set<std::pair<std::optional<LaunchId>, std::string_view>> after;
    for (const TensorId id : ids) {
        if (session[id].origin.source == Source::After) {
            after.emplace(session[id].origin.launch, session[id].name);
        }
    }
    std::erase_if(ids, [&](TensorId id) {
        return session[id].origin.source == Source::Before &&
               after.contains({session[id].origin.launch, session[id].name});
    });
}

bool areOneLabel(const Tensor& a, const Tensor& b) {
    const auto same = [&](std::string_view key) { return propertyOf(a, key) == propertyOf(b, key); };
    const bool isTile = a.origin.source == Source::Print || a.origin.source == Source::Watch;
    return isTile && a.origin.source == b.origin.source && a.name == b.name && a.type == b.type && a.shape == b.shape &&
           a.origin.launch == b.origin.launch && same(tensor::kRank) && same(tensor::kRun) && same(tensor::kFile);
}

} // namespace

LaunchNumbers::LaunchNumbers(const session::Session& session)
    : m_order(session.launches), m_ofKernel(session.launches.size(), kNoNumber) {
    std::map<std::string_view, std::uint32_t> countsByName;
    std::vector<std::uint32_t*> counts;
    counts.reserve(session.kernels.size());
    for (const session::Kernel& kernel : session.kernels) {
        counts.push_back(&countsByName[kernel.name]);
    }
    for (const LaunchId id : m_order.all()) {
        const auto kernel = session.launches.setupOf(id).kernel;
        if (kernel && !session.launches[id].has(timeline::AutotuneTrial)) {
            m_ofKernel[indexOf(id)] = (*counts[indexOf(*kernel)])++;
        }
    }
}

std::optional<std::size_t> LaunchNumbers::ofKernel(LaunchId launch) const {
    const std::uint32_t number = m_ofKernel[indexOf(launch)];
    return number == kNoNumber ? std::nullopt : std::optional<std::size_t>(number);
}

std::vector<TensorId> tensorsIn(const session::Session& session, const session::Selector& selector) {
    const session::Scope scope(session, selector);
    std::vector<TensorId> ids;
    std::vector<std::string> functions;
    for (std::size_t at = 0; at < session.tensors.size(); ++at) {
        const Tensor& tensor = session.tensors[at];
        std::string_view function = propertyOf(tensor, tensor::kFunction);
        function = function.empty() ? kernelNameOf(session, tensor) : function;
        if (scope.covers(tensor.origin) && (!selector.function || matchesGlob(*selector.function, function))) {
            ids.push_back(static_cast<TensorId>(at));
        } else if (selector.function && !function.empty()) {
            functions.emplace_back(function);
        }
    }
    if (selector.function && ids.empty()) {
        throw Error(describeNoMatch("function with tensors", *selector.function, std::move(functions)));
    }
    return ids;
}

std::vector<TensorId> findTensors(const session::Session& session, std::span<const TensorId> among,
                                  std::string_view pattern) {
    if (const auto id = parseNumber<std::uint32_t>(pattern); id && std::ranges::count(among, TensorId{*id}) > 0) {
        return {TensorId{*id}};
    }
    const LaunchNumbers numbers(session);
    for (const Reading& reading : readingsOf(pattern)) {
        std::vector<TensorId> found;
        std::ranges::copy_if(among, std::back_inserter(found),
                             [&](TensorId id) { return matches(session, numbers, session[id], reading); });
        if (!reading.name.empty()) {
            preferAfter(session, found);
        }
        if (!found.empty()) {
            return found;
        }
    }
    if (parseNumber<std::uint64_t>(pattern)) {
        fail("there is no tensor {} among the {} (kdbg tensors lists them)", pattern,
             formatCount(among.size(), "tensor"));
    }
    std::set<std::string> names;
    for (const TensorId id : among) {
        const Tensor& tensor = session[id];
        const bool isArgument = tensor.origin.source == Source::Before || tensor.origin.source == Source::After;
        names.insert(isArgument ? describeTensor(session, numbers, tensor) : tensor.name);
    }
    throw Error(describeNoMatch("tensor", pattern, {names.begin(), names.end()}));
}

std::optional<Tensor> stackPrints(const session::Session& session, std::span<const TensorId> ids) {
    if (ids.size() < 2 ||
        !std::ranges::all_of(ids, [&](TensorId id) { return areOneLabel(session[id], session[ids[0]]); })) {
        return std::nullopt;
    }
    std::map<std::optional<Dim3>, std::uint64_t> rows;
    std::uint64_t iterations = 0;
    for (const TensorId id : ids) {
        rows.emplace(session[id].origin.program, 0);
        iterations = std::max(iterations, static_cast<std::uint64_t>(session[id].origin.iteration.value_or(0)) + 1);
    }
    for (std::uint64_t next = 0; auto& [program, row] : rows) {
        row = next++;
    }
    Tensor stack = session[ids[0]];
    const std::uint64_t cells = tensor::cellCount(stack.shape);
    stack.shape.insert(stack.shape.begin(), {std::ssize(rows), static_cast<std::int64_t>(iterations)});
    const auto total = tensor::checkedCellCount(stack.shape);
    if (!total || *total > std::uint64_t{1} << 31) {
        return std::nullopt;
    }
    const std::size_t width = bytesOf(stack.type);
    std::string data(*total * width, '\0');
    std::vector<std::uint8_t> known(*total);
    for (const TensorId id : ids) {
        const tensor::Cells tile(session[id]);
        const tensor::Origin& origin = session[id].origin;
        const std::uint64_t first =
            (rows[origin.program] * iterations + static_cast<std::uint64_t>(origin.iteration.value_or(0))) * cells;
        std::ranges::copy(tile.unpacked(0, cells).view(), data.data() + first * width);
        tile.readKnown(0, std::span(known).subspan(first, cells));
    }
    stack.origin.program.reset();
    stack.origin.iteration.reset();
    stack.packed = false;
    stack.strides.clear();
    stack.data = makeBlob(std::move(data));
    stack.missing = static_cast<std::uint64_t>(std::ranges::count(known, 0));
    stack.known =
        stack.missing > 0 ? tensor::packMask({reinterpret_cast<const char*>(known.data()), known.size()}) : nullptr;
    return stack;
}

Tensor singleTensor(const session::Session& session, std::span<const TensorId> ids) {
    if (ids.size() == 1) {
        return session[ids[0]];
    }
    if (ids.empty()) {
        fail("it holds no tensors");
    }
    if (auto stack = stackPrints(session, ids)) {
        return std::move(*stack);
    }
    const LaunchNumbers numbers(session);
    std::vector<std::string> examples;
    for (const TensorId id : ids.first(std::min<std::size_t>(ids.size(), 3))) {
        examples.push_back(fmt::format("{} is {}", indexOf(id), describeTensor(session, numbers, session[id])));
    }
    fail("one tensor is needed, but there are {}; choose by id or name: {}{}", formatCount(ids.size()),
         fmt::join(examples, ", "), ids.size() > examples.size() ? ", ..." : "");
}

std::string describeTensor(const session::Session& session, const LaunchNumbers& numbers, const Tensor& tensor) {
    const tensor::Origin& origin = tensor.origin;
    std::string text(origin.launch ? kernelNameOf(session, tensor) : propertyOf(tensor, tensor::kFunction));
    if (const auto number = origin.launch && origin.kernel ? numbers.ofKernel(*origin.launch) : std::nullopt) {
        text += fmt::format("#{}", *number);
    }
    text += (text.empty() ? "" : ":") + tensor.name;
    if (origin.source == Source::Before || origin.source == Source::After) {
        return fmt::format("{}@{}", text, sourceName(origin.source));
    }
    if (origin.source == Source::Saved && origin.iteration) {
        return fmt::format("{}#{}", text, *origin.iteration);
    }
    std::vector<std::string> places;
    for (const std::string_view key : {tensor::kRank, tensor::kRun}) {
        if (hasFlag(tensor, key)) {
            places.push_back(fmt::format("{} {}", key, propertyOf(tensor, key)));
        }
    }
    if (origin.program) {
        places.push_back(fmt::format("program {}", fmt::join(*origin.program, ",")));
    }
    if (origin.iteration) {
        places.push_back(fmt::format("iteration {}", *origin.iteration));
    }
    if (hasFlag(tensor, instrument::kComputed)) {
        places.emplace_back("computed");
    }
    return places.empty() ? text : fmt::format("{} ({})", text, fmt::join(places, ", "));
}

std::string_view sourceName(Source source) {
    return session::kTensorSources.at(static_cast<std::size_t>(source));
}

TensorPath splitTensorPath(std::string_view text) {
    for (std::size_t end = text.size(); end != kNowhere && end > 0; end = text.rfind(':', end - 1)) {
        std::string path(text.substr(0, end));
        if (struct stat status{}; stat(path.c_str(), &status) == 0) {
            return {std::move(path),
                    end + 1 < text.size() ? std::optional(std::string(text.substr(end + 1))) : std::nullopt};
        }
    }
    return {std::string(text), std::nullopt};
}

} // namespace kdbg::analysis
