#include "core/analysis/diff/kernel_pairing.h"

#include "core/base/error.h"
#include "core/base/names.h"
#include "core/base/text.h"
#include "core/ir/module.h"
#include "core/timeline/launch_order.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace kdbg::analysis {
namespace {

/// Of the Python function that is defined at or just after `line`. Its name is left out, since that is what changes.
std::optional<Hash> hashOfFunction(std::string_view source, std::uint32_t line) {
    for (; line > 1 && !source.empty(); --line) {
        takeLine(source);
    }
    std::string body;
    std::optional<std::size_t> indent;
    while (!source.empty()) {
        const std::string_view whole = takeLine(source);
        std::string_view code = trim(whole.substr(0, whole.find('#')));
        if (!indent && code.starts_with("def ")) {
            indent = whole.find("def ");
            code.remove_prefix(std::min(code.find('('), code.size()));
        } else if (indent && !code.empty() && whole.find_first_not_of(" \t") <= *indent && !code.starts_with(')')) {
            break;
        }
        if (indent) {
            std::ranges::remove_copy(code, std::back_inserter(body), ' ');
        }
    }
    return indent ? std::optional(hashOf(body)) : std::nullopt;
}

std::optional<Hash> sourceOf(const session::Session& session, KernelId kernel) {
    std::optional<DocumentId> document = session.documentOf(kernel, ir::Stage::Ttir);
    document = document ? document : session.documentOf(kernel, ir::Stage::Ttgir);
    if (!document) {
        return std::nullopt;
    }
    const ir::Module module(session[*document].content->readAll());
    for (const ir::OpId op : module.allOps()) {
        if (const auto frames = module.isFunction(op) ? module.frames(op) : std::vector<ir::Frame>(); !frames.empty()) {
            const auto source = session.sources.find(frames.front().file);
            return source == session.sources.end()
                       ? std::nullopt
                       : hashOfFunction(source->second->readAll().view(), frames.front().line);
        }
    }
    return std::nullopt;
}

/// Compilers number their kernels, as in "triton_poi_fused_add_3", and number them anew at any change.
std::string stemOf(const std::string& name) {
    const std::size_t mark = name.find_last_not_of("0123456789");
    const bool isNumbered =
        mark != std::string::npos && mark + 1 < name.size() && (name[mark] == '_' || name[mark] == '.');
    return isNumbered ? name.substr(0, mark) : name;
}

std::optional<std::string> shapesOf(const TimedKernel& kernel) {
    std::set<std::string> shapes;
    for (const auto& [shape, durations] : kernel.durations) {
        if (!shape.first) {
            return std::nullopt;
        }
        shapes.insert(fmt::format("{}{}", *shape.first, shape.second.value_or(Dim3{})));
    }
    return fmt::format("{}", shapes);
}

enum Trait : unsigned { Name = 1, Stem = 2, Source = 4, Shapes = 8, Count = 16 };

struct Rule {
    unsigned traits;
    std::string_view reason;
    /// Where as many on each side share the traits, they pair in the order in which they first ran.
    bool pairsInOrder;
};

/// The strongest evidence first.
constexpr auto kRules = std::to_array<Rule>({
    {Source | Shapes | Name, "name, source and shapes", true},
    {Source | Shapes, "source and shapes", true},
    {Source | Name, "name and source", true},
    {Source, "source", true},
    {Stem | Shapes, "similar name and shapes", true},
    {Name | Shapes, "name and shapes", true},
    {Name, "name", true},
    {Stem, "similar name", false},
    {Shapes | Count, "shapes and count", false},
    {Shapes, "shapes", false},
});

std::optional<std::string> keyOf(const TimedKernel& kernel, unsigned traits) {
    const std::optional<std::string> shapes = (traits & Shapes) != 0 ? shapesOf(kernel) : "";
    if (!shapes || ((traits & Source) != 0 && !kernel.source)) {
        return std::nullopt;
    }
    return fmt::format("{} {} {} {}{}", *shapes, (traits & Source) != 0 ? kernel.source->hex() : "",
                       (traits & Count) != 0 ? kernel.count : 0, (traits & Name) != 0 ? kernel.name : "",
                       (traits & Stem) != 0 ? stemOf(kernel.name) : "");
}

class Pairer {
public:
    Pairer(std::span<const TimedKernel> a, std::span<const TimedKernel> b)
        : m_sides{a, b}, m_isTaken{std::vector<bool>(a.size()), std::vector<bool>(b.size())} {}

    void pairChosen(const std::string& text) {
        // C++ names can hold an equals sign of their own.
        std::size_t equals = text.find('=');
        for (std::size_t at = equals; at != std::string::npos; at = text.find('=', at + 1)) {
            equals =
                !matching(0, text.substr(0, at)).empty() && !matching(1, text.substr(at + 1)).empty() ? at : equals;
        }
        if (equals == std::string::npos) {
            fail("--pair {}: it must be NAME_IN_A=NAME_IN_B", text);
        }
        const std::size_t a = only(0, text.substr(0, equals));
        add(a, only(1, text.substr(equals + 1)), "--pair");
    }

    void pairBy(const Rule& rule) {
        std::map<std::string, std::array<std::vector<std::size_t>, 2>> buckets;
        for (const std::size_t side : {0, 1}) {
            for (std::size_t index = 0; index < m_sides[side].size(); ++index) {
                if (const auto key = m_isTaken[side][index] ? std::nullopt : keyOf(m_sides[side][index], rule.traits)) {
                    buckets[*key][side].push_back(index);
                }
            }
        }
        for (auto& [key, bucket] : buckets) {
            if (bucket[0].size() != bucket[1].size() || (bucket[0].size() > 1 && !rule.pairsInOrder)) {
                continue;
            }
            const bool isNamedAlike = sortIfNamedAlike(bucket);
            for (std::size_t place = 0; place < bucket[0].size(); ++place) {
                add(bucket[0][place], bucket[1][place],
                    isNamedAlike && rule.traits == (Stem | Shapes) ? "name and shapes" : rule.reason);
            }
        }
    }

    std::vector<KernelPair> take() {
        std::ranges::sort(m_pairs, {}, &KernelPair::a);
        return std::move(m_pairs);
    }

private:
    /// Where nothing was renamed, names are surer than order, which streams and ranks can change.
    bool sortIfNamedAlike(std::array<std::vector<std::size_t>, 2>& bucket) const {
        const auto nameIn = [&](std::size_t side) {
            return [this, side](std::size_t index) -> const std::string& { return m_sides[side][index].name; };
        };
        std::array sorted = bucket;
        std::ranges::stable_sort(sorted[0], {}, nameIn(0));
        std::ranges::stable_sort(sorted[1], {}, nameIn(1));
        const bool isAlike = std::ranges::equal(sorted[0], sorted[1], {}, nameIn(0), nameIn(1));
        if (isAlike) {
            bucket = std::move(sorted);
        }
        return isAlike;
    }

    std::vector<std::size_t> matching(std::size_t side, const std::string& pattern) const {
        std::vector<std::size_t> found;
        for (std::size_t index = 0; index < m_sides[side].size(); ++index) {
            if (!m_isTaken[side][index] && matchesGlob(pattern, m_sides[side][index].name)) {
                found.push_back(index);
            }
        }
        return found;
    }

    std::size_t only(std::size_t side, const std::string& pattern) const {
        const std::vector<std::size_t> found = matching(side, pattern);
        const char letter = side == 0 ? 'A' : 'B';
        if (found.empty()) {
            std::vector<std::string> names(m_sides[side].size());
            std::ranges::transform(m_sides[side], names.begin(), &TimedKernel::name);
            fail("--pair: {}", describeNoMatch(fmt::format("unpaired kernel of {}", letter), pattern, names));
        }
        if (m_sides[side][found.front()].name != m_sides[side][found.back()].name) {
            fail("--pair: '{}' matches {} kernels of {}", pattern, found.size(), letter);
        }
        return found.front();
    }

    void add(std::size_t a, std::size_t b, std::string_view reason) {
        m_pairs.push_back({a, b, reason});
        m_isTaken[0][a] = true;
        m_isTaken[1][b] = true;
    }

    std::array<std::span<const TimedKernel>, 2> m_sides;
    std::array<std::vector<bool>, 2> m_isTaken;
    std::vector<KernelPair> m_pairs;
};

} // namespace

KernelId TimedKernel::mainVariant() const {
    return std::ranges::max_element(variants, {}, [](const auto& variant) { return variant.second; })->first;
}

std::vector<TimedKernel> timedKernels(const session::Session& session) {
    const timeline::LaunchTable& table = session.launches;
    std::vector<LaunchId> launches = timeline::inOrderOfStart(table, true);
    std::erase_if(launches, [&](LaunchId id) {
        return table[id].has(timeline::Untimed) || table[id].has(timeline::AutotuneTrial) || !table.setupOf(id).kernel;
    });
    const auto isDisturbed = [&](LaunchId id) { return (table[id].marks & timeline::kDisturbingMarks) != 0; };
    std::vector<bool> ranFreely(session.kernels.size());
    for (const LaunchId id : launches) {
        if (!isDisturbed(id)) {
            ranFreely[indexOf(*table.setupOf(id).kernel)] = true;
        }
    }

    std::vector<TimedKernel> kernels;
    std::map<std::pair<std::string_view, std::optional<Hash>>, std::size_t> placeOfIdentity;
    std::vector<std::optional<std::size_t>> placeOfVariant(session.kernels.size());
    std::map<std::pair<std::size_t, LaunchShape>, std::size_t> placeOfShape;
    std::vector<std::optional<std::size_t>> shapeOfSetup(table.setups().size());
    for (const LaunchId id : launches) {
        const timeline::Setup& setup = table.setupOf(id);
        const KernelId variant = *setup.kernel;
        if (isDisturbed(id) && ranFreely[indexOf(variant)]) {
            continue;
        }
        std::optional<std::size_t>& place = placeOfVariant[indexOf(variant)];
        if (!place) {
            const std::optional<Hash> source = sourceOf(session, variant);
            place = placeOfIdentity.try_emplace({session[variant].name, source}, kernels.size()).first->second;
            if (*place == kernels.size()) {
                kernels.push_back({session[variant].name, source});
            }
        }
        TimedKernel& kernel = kernels[*place];
        std::optional<std::size_t>& shape = shapeOfSetup[indexOf(table[id].setup)];
        if (!shape) {
            const LaunchShape own(setup.grid, setup.block);
            shape = placeOfShape.try_emplace({*place, own}, kernel.durations.size()).first->second;
            if (*shape == kernel.durations.size()) {
                kernel.durations.emplace_back(own, std::vector<std::int64_t>());
            }
        }
        kernel.durations[*shape].second.push_back(table[id].duration);
        kernel.variants[variant] += table[id].duration;
        kernel.isDisturbed = kernel.isDisturbed || isDisturbed(id);
        ++kernel.count;
    }
    return kernels;
}

std::vector<KernelPair> pairKernels(std::span<const TimedKernel> a, std::span<const TimedKernel> b,
                                    std::span<const std::string> chosen) {
    Pairer pairer(a, b);
    for (const std::string& text : chosen) {
        pairer.pairChosen(text);
    }
    for (const Rule& rule : kRules) {
        pairer.pairBy(rule);
    }
    return pairer.take();
}

} // namespace kdbg::analysis
