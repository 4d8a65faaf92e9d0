#include "app/cli/diff_output.h"

#include "app/cli/explain_output.h"
#include "app/cli/progress.h"
#include "app/cli/tensor_output.h"
#include "core/base/text.h"
#include "core/base/units.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace kdbg::cli {
namespace {

using analysis::TensorPair;
using session::Session;
using tensor::CellPair;
using tensor::RowClass;

constexpr std::size_t kMostListed = 20;

void printLine(std::string_view line) {
    fmt::print("{}\n", printable(line));
}

Json cellPairJson(const TensorPair& pair, const std::optional<CellPair>& cell) {
    if (!cell) {
        return nullptr;
    }
    Json json;
    json["name"] = pair.a.name;
    json["index"] = cell->index;
    json["a"] = cellJson(tensor::Cells(pair.a), cell->cell);
    json["b"] = cellJson(tensor::Cells(pair.b), cell->cell);
    json["absolute"] = numberJson(cell->absolute);
    json["relative"] = numberJson(cell->relative);
    json["ulps"] = numberJson(cell->ulps);
    json["program"] = orNull(pair.a.origin.program);
    json["iteration"] = orNull(pair.a.origin.iteration);
    return json;
}

Json patternsJson(const TensorPair& pair) {
    Json list = Json::array();
    for (const tensor::Pattern& pattern : pair.patterns) {
        Json& json = list.emplace_back();
        json["kind"] = nameOf(pattern.kind);
        json["description"] = pattern.description;
        json["tile"] = pattern.tile.empty() ? Json() : Json(pattern.tile);
        json["tile_shape"] = pattern.tile.empty() ? Json() : Json(pattern.tileShape);
        json["factor"] = orNull(pattern.factor);
    }
    return list;
}

Json argmaxJson(const tensor::Tensor& indices, const tensor::ArgmaxCheck& check) {
    Json json;
    const bool open = check.count(RowClass::Wrong) == 0 && check.count(RowClass::Unknown) > 0;
    json["equal"] = open ? Json() : Json(check.count(RowClass::Wrong) == 0);
    json["mismatches"] = check.count(RowClass::Wrong);
    json["unknown"] = check.count(RowClass::Unknown);
    json["first"] = nullptr;
    Json argmax;
    for (const RowClass rowClass : {RowClass::Right, RowClass::Tie, RowClass::Wrong, RowClass::Unknown}) {
        argmax[nameOf(rowClass)] = check.count(rowClass);
    }
    argmax["wrong_references"] = check.wrongReferences;
    argmax["classes"] = Json::array();
    for (const RowClass rowClass : check.classes) {
        argmax["classes"].push_back(nameOf(rowClass));
    }
    argmax["rows"] = Json::array();
    for (const tensor::ArgmaxRow& row : check.rows) {
        Json& entry = argmax["rows"].emplace_back();
        entry["index"] = row.row;
        entry["a"] = orNull(row.index);
        entry["b"] = orNull(row.expected);
        if (row.rowClass == RowClass::Wrong && json["first"].is_null()) {
            json["first"] = entry;
            json["first"]["name"] = indices.name;
        }
        entry["class"] = nameOf(row.rowClass);
        entry["a_value"] = row.value ? numberJson(*row.value) : Json();
        entry["b_value"] = row.expectedValue ? numberJson(*row.expectedValue) : Json();
        entry["reason"] = row.reason;
    }
    json["argmax"] = std::move(argmax);
    return json;
}

class DiffPrinter {
public:
    DiffPrinter(const Session& a, const Session& b, const analysis::TensorDiff& diff)
        : m_a(a), m_b(b), m_aNumbers(a), m_bNumbers(b), m_diff(diff), m_featured(diff.pairs[diff.first.value_or(0)]) {}

    Json json() const {
        const auto& comparison = m_featured.comparison;
        Json json;
        json["equal"] = orNull(m_diff.equal());
        json["mismatches"] = comparison || m_diff.pairs.size() > 1 ? Json(m_diff.mismatches()) : Json();
        json["unknown"] = m_diff.unknown();
        json["first"] = comparison ? cellPairJson(m_featured, comparison->first) : Json();
        json["worst"] = comparison ? cellPairJson(m_featured, comparison->worst) : Json();
        json["within_rounding"] = comparison && comparison->first ? Json(m_featured.isRounding) : Json();
        json["patterns"] = patternsJson(m_featured);
        json["argmax"] = m_featured.argmax ? argmaxJson(m_featured.a, *m_featured.argmax)["argmax"] : Json();
        json["divergence"] = divergenceJson();
        json["compared"] = m_diff.pairs.size();
        json["only_in_a"] = namesOf(m_a, m_aNumbers, m_diff.onlyInA);
        json["only_in_b"] = namesOf(m_b, m_bNumbers, m_diff.onlyInB);
        return json;
    }

    JsonList tensorsJson() const {
        JsonList list;
        for (const TensorPair& pair : m_diff.pairs) {
            if (m_diff.pairs.size() == 1 || isRemarkable(pair)) {
                list.add(pairJson(pair));
            }
        }
        return list;
    }

    void print() const {
        if (m_diff.divergence) {
            printDivergence(*m_diff.divergence);
        }
        if (m_diff.first || m_diff.pairs.size() == 1) {
            printPair(m_featured);
        }
        if (const auto stores = storesOfFirst()) {
            printLine(fmt::format("  store    {}: {}", tensor::indexText(m_featured.comparison->first->index),
                                  describe(*stores)));
        }
        if (m_diff.pairs.size() > 1) {
            printOthers();
        }
        printUnpaired("A", namesOf(m_a, m_aNumbers, m_diff.onlyInA));
        printUnpaired("B", namesOf(m_b, m_bNumbers, m_diff.onlyInB));
        if (m_diff.unknown() > 0) {
            printLine(fmt::format("{} missing on one side or both, and could not be compared.",
                                  formatCount(m_diff.unknown(), "cell is", "cells are")));
        }
        if (m_diff.first) {
            printNotes(m_a, m_featured.a);
            if (m_featured.a.notes != m_featured.b.notes) {
                printNotes(m_b, m_featured.b);
            }
        }
    }

private:
    static bool isRemarkable(const TensorPair& pair) {
        return pair.differs() || (!pair.isUninitialised && pair.comparison->unknown > 0);
    }

    static std::vector<std::string> namesOf(const Session& session, const analysis::LaunchNumbers& numbers,
                                            const std::vector<TensorId>& ids) {
        std::vector<std::string> names;
        names.reserve(ids.size());
        for (const TensorId id : ids) {
            names.push_back(describeTensor(session, numbers, session[id]));
        }
        return names;
    }

    Json pairJson(const TensorPair& pair) const {
        const auto& comparison = pair.comparison;
        Json json;
        json["a"] = tensorJson(m_a, m_aNumbers, pair.a, pair.aId);
        json["b"] = tensorJson(m_b, m_bNumbers, pair.b, pair.bId);
        json["same_shape"] = comparison.has_value();
        const auto add = [&](std::string_view key, auto member) {
            json[key] = comparison ? member(*comparison) : Json();
        };
        using tensor::Comparison;
        add("cells", [](const Comparison& c) { return Json(c.cells); });
        add("mismatches", [](const Comparison& c) { return Json(c.mismatches); });
        add("unknown", [](const Comparison& c) { return Json(c.unknown); });
        add("rtol", [](const Comparison& c) { return numberJson(c.tolerance.relative); });
        add("atol", [](const Comparison& c) { return numberJson(c.tolerance.absolute); });
        add("max_absolute", [](const Comparison& c) { return numberJson(c.largestAbsolute); });
        add("max_relative", [](const Comparison& c) { return numberJson(c.largestRelative); });
        add("max_ulps", [](const Comparison& c) { return numberJson(c.largestUlps); });
        return json;
    }

    std::string_view kernelOf(const tensor::Tensor& tensor) const {
        return tensor.origin.kernel ? std::string_view(m_a[*tensor.origin.kernel].name) : "an unknown kernel";
    }

    std::optional<analysis::StoreSearch> storesOfFirst() const {
        const auto& comparison = m_featured.comparison;
        if (!comparison || !comparison->first || !analysis::isSnapshotAfterLaunch(m_featured.a) ||
            !m_a.documentOf(*m_featured.a.origin.kernel, ir::Stage::Ttir)) {
            return std::nullopt;
        }
        return analysis::findStores(m_a, m_featured.a, comparison->first->index, terminalProgress());
    }

    Json divergenceJson() const {
        if (!m_diff.divergence) {
            return nullptr;
        }
        const analysis::Divergence& divergence = *m_diff.divergence;
        Json json;
        json["launch"] = orNull(m_aNumbers.overall(divergence.a));
        json["launch_in_b"] = orNull(m_bNumbers.overall(divergence.b));
        json["kernel"] = kernelOf(m_featured.a);
        json["launch_of_kernel"] = orNull(m_aNumbers.ofKernel(divergence.a));
        json["argument"] = m_featured.a.name;
        json["inputs_agree"] = divergence.differingInputs.empty();
        json["differing_inputs"] = divergence.differingInputs;
        json["notes"] = divergence.notes;
        for (const auto& [key, session, group] : {std::tuple("dispatches_in_a", &m_a, &divergence.aGroup),
                                                  std::tuple("dispatches_in_b", &m_b, &divergence.bGroup)}) {
            for (const LaunchId launch : *group) {
                json[key].push_back((*session)[*session->launches.setupOf(launch).kernel].name);
            }
        }
        const auto stores = storesOfFirst();
        json["written_by"] = stores ? storesJson(*stores) : Json();
        return json;
    }

    void printDivergence(const analysis::Divergence& divergence) const {
        const std::size_t inA = m_aNumbers.overall(divergence.a).value_or(0);
        const std::size_t inB = m_bNumbers.overall(divergence.b).value_or(0);
        const std::string launch =
            fmt::format("launch {}{}, {}#{}", inA, inA == inB ? "" : fmt::format(" ({} in B)", inB),
                        kernelOf(m_featured.a), m_aNumbers.ofKernel(divergence.a).value_or(0));
        if (divergence.differingInputs.empty()) {
            printLine(fmt::format("First divergence: {}. Its inputs agree and its output '{}' does not.", launch,
                                  m_featured.a.name));
        } else {
            printLine(
                fmt::format("No snapshotted launch turns equal inputs into different outputs. The first to differ "
                            "is {}, which is already given a different '{}'.",
                            launch, fmt::join(divergence.differingInputs, "', '")));
        }
        for (const std::string& note : divergence.notes) {
            printLine(note);
        }
        printLine("");
    }

    void printPair(const TensorPair& pair) const {
        printLine(fmt::format("A  {}  {}", describeTensor(m_a, m_aNumbers, pair.a), typeText(pair.a)));
        printLine(fmt::format("B  {}  {}", describeTensor(m_b, m_bNumbers, pair.b), typeText(pair.b)));
        if (pair.argmax) {
            printArgmaxCheck(pair.a, *pair.argmax, false);
        } else if (pair.comparison) {
            printComparison(*pair.comparison);
        } else {
            printLine("The shapes differ.");
        }
        if (pair.isRounding) {
            printLine("  size     every mismatch is the size of rounding");
        }
        for (const tensor::Pattern& pattern : pair.patterns) {
            printLine(fmt::format("  pattern  {}", pattern.description));
        }
    }

    static void printComparison(const tensor::Comparison& result) {
        const std::string limits =
            fmt::format("rtol {:g}, atol {:g}", result.tolerance.relative, result.tolerance.absolute);
        const std::uint64_t compared = result.cells - result.unknown;
        if (result.mismatches > 0) {
            printLine(fmt::format("{} of {} {} ({:.3g}%), with {}.", formatCount(result.mismatches),
                                  formatCount(compared, "cell"), result.mismatches == 1 ? "differs" : "differ",
                                  100.0 * static_cast<double>(result.mismatches) / static_cast<double>(compared),
                                  limits));
        } else {
            printLine(fmt::format("{} {}, with {}.", result.unknown > 0 ? "No mismatch in the" : "Equal in all",
                                  formatCount(compared, result.unknown > 0 ? "known cell" : "cell"), limits));
        }
        for (const auto& [title, cell] : {std::pair("first", &result.first), std::pair("worst", &result.worst)}) {
            if (*cell) {
                const CellPair& at = **cell;
                printLine(fmt::format("  {}    {}  A {}  B {}  (absolute {:.3g}, relative {:.3g}, {:.4g} ULP)", title,
                                      tensor::indexText(at.index), at.aText, at.bText, at.absolute, at.relative,
                                      at.ulps));
            }
        }
        if (result.largestAbsolute > 0) {
            printLine(fmt::format("  largest  absolute {:.3g}, relative {:.3g}, {:.4g} ULP", result.largestAbsolute,
                                  result.largestRelative, result.largestUlps));
        }
    }

    void printOthers() const {
        const auto differing = static_cast<std::size_t>(std::ranges::count_if(m_diff.pairs, &TensorPair::differs));
        const std::string pairs = formatCount(m_diff.pairs.size(), "pair");
        const std::string launches =
            m_diff.alignedLaunches > 0 ? ", in " + formatCount(m_diff.alignedLaunches, "launch", "launches") : "";
        if (differing == 0) {
            printLine(fmt::format("No mismatch in {} of tensors{}.", pairs, launches));
            return;
        }
        printLine("");
        printLine(fmt::format("{} of {} of tensors {}{}:", formatCount(differing), pairs,
                              differing == 1 ? "differs" : "differ", launches));
        using enum Table::Align;
        Table table({{"tensor"}, {"type"}, {"mismatches", Right}, {"worst error", Right}});
        for (std::size_t listed = 0; const TensorPair& pair : m_diff.pairs) {
            if (pair.differs() && listed++ < kMostListed) {
                const auto& result = pair.comparison;
                table.addRow({describeTensor(m_a, m_aNumbers, pair.a), typeText(pair.a),
                              result ? formatCount(result->mismatches) : "B is " + typeText(pair.b),
                              result ? fmt::format("{:.3g}", result->worst->absolute) : ""});
            }
        }
        table.print();
        if (differing > kMostListed) {
            printLine(fmt::format("... and {} more, which --json lists", formatCount(differing - kMostListed)));
        }
    }

    static void printUnpaired(std::string_view side, const std::vector<std::string>& names) {
        constexpr std::size_t kShown = 5;
        if (!names.empty()) {
            printLine(fmt::format("Only in {} ({}): {}{}", side, formatCount(names.size(), "tensor"),
                                  fmt::join(std::span(names).first(std::min(names.size(), kShown)), "; "),
                                  names.size() > kShown ? "; ..." : ""));
        }
    }

    const Session& m_a;
    const Session& m_b;
    analysis::LaunchNumbers m_aNumbers;
    analysis::LaunchNumbers m_bNumbers;
    const analysis::TensorDiff& m_diff;
    const TensorPair& m_featured;
};

} // namespace

void printTensorDiff(const Session& a, const Session& b, const analysis::TensorDiff& diff, bool json,
                     const std::vector<std::string>& exported, const explain::Explanation* line) {
    const DiffPrinter printer(a, b, diff);
    if (json) {
        Json all = printer.json();
        all["exported"] = exported.empty() ? Json() : Json(exported);
        all["difference"] = line ? differenceJson(*line) : Json();
        printer.tensorsJson().printIn(all, "tensors");
        return;
    }
    printer.print();
    if (!exported.empty()) {
        printLine("");
        printLine("Exported with its inputs. In that folder, run.sh runs:");
        std::ranges::for_each(exported, [](const std::string& command) { printLine("  " + command); });
    } else if (diff.divergence && !diff.divergence->aGroup.empty()) {
        printLine("--export DIR writes that dispatch as a program, with its inputs and the commands that run it.");
    }
    if (line) {
        printLine("");
        printLine(line->difference->message);
    }
}

void printArgmaxCheck(const tensor::Tensor& indices, const tensor::ArgmaxCheck& check, bool json) {
    if (json) {
        printJson(argmaxJson(indices, check));
        return;
    }
    const std::uint64_t unknown = check.count(RowClass::Unknown);
    printLine(fmt::format("{}: {} right, {}, {} wrong{}.", formatCount(check.classes.size(), "row"),
                          formatCount(check.count(RowClass::Right)), formatCount(check.count(RowClass::Tie), "tie"),
                          formatCount(check.count(RowClass::Wrong)),
                          unknown > 0 ? fmt::format(", {} unknown", formatCount(unknown)) : ""));
    if (check.wrongReferences > 0) {
        printLine(fmt::format("The reference itself is wrong in {}.", formatCount(check.wrongReferences, "row")));
    }
    const auto held = [](auto index, auto value) {
        return (index ? fmt::to_string(*index) : "?") + (value ? fmt::format(" holds {}", *value) : "");
    };
    Table table({{"row"}, {"class"}, {"A"}, {"expected"}, {""}});
    std::size_t listed = 0;
    for (const RowClass rowClass : {RowClass::Wrong, RowClass::Unknown, RowClass::Tie, RowClass::Right}) {
        for (const tensor::ArgmaxRow& row : check.rows) {
            if (row.rowClass == rowClass && listed++ < kMostListed) {
                table.addRow({tensor::indexText(row.row), std::string(nameOf(rowClass)), held(row.index, row.value),
                              held(row.expected, row.expectedValue), row.reason});
            }
        }
    }
    if (listed > 0) {
        table.print();
    }
    if (listed > kMostListed) {
        printLine("... and more, which --json lists");
    }
}

} // namespace kdbg::cli
