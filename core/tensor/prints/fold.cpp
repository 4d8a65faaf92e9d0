#include "core/tensor/prints/fold.h"

#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/base/units.h"
#include "core/tensor/cells.h"
#include "core/tensor/codes.h"
#include "core/tensor/prints/iterations.h"
#include "core/tensor/prints/print_types.h"
#include "core/tensor/properties.h"

#include <fmt/format.h>

#include <algorithm>

namespace kdbg::tensor {
namespace {

constexpr std::uint64_t kLargestTile = 1 << 24;
constexpr std::size_t kMostTensors = 1 << 20;

constexpr std::string_view kGarbledHex =
    "Triton has a fault with hex=True on f16, bf16 and f32 (3.6 has it): it prints part of a widened double, so "
    "every f16 reads 0x0000 whatever its value. Cast the bits to an integer and print that.";

/// Mosaic's form is so plain that other output can have it by chance, though hardly for a whole array.
bool isCredible(const PrintedLabel& label, bool othersPrinted) {
    if (label.form != PrintForm::Mosaic) {
        return true;
    }
    const std::uint64_t cells = checkedCellCount(label.extent).value_or(0);
    if (cells < 2 || cells > kLargestTile || cells > label.lines * 1024 || (othersPrinted && cells % 128 != 0)) {
        return false;
    }
    const CellHistories histories(label, label.programs.begin()->second, label.extent);
    std::uint64_t seen = 0;
    for (std::size_t cell = 0; cell < cells; ++cell) {
        seen += histories.of(cell).empty() ? 0 : 1;
    }
    return seen >= 128 || seen * 2 > cells;
}

bool hasProgramIds(const PrintLog& log) {
    return std::ranges::any_of(log.labels(), [](const auto& label) { return label.form != PrintForm::Mosaic; });
}

bool hasGaps(const PrintedLabel& label) {
    return std::ranges::any_of(label.gaps, [](std::int64_t gap) { return gap >= 0; });
}

/// What all the ops that could have printed the label agree on.
struct AgreedSite {
    PrintSite site;
    std::size_t candidates = 0;
};

AgreedSite agreedSite(const PrintedLabel& label, std::span<const PrintSite> sites) {
    AgreedSite agreed;
    const auto keepIfSame = [](auto& mine, const auto& theirs) {
        if (mine != theirs) {
            mine.reset();
        }
    };
    for (const PrintSite& site : sites) {
        if (!fitsSite(label, site)) {
            continue;
        }
        if (agreed.candidates++ == 0) {
            agreed.site = site;
        }
        keepIfSame(agreed.site.type, site.type);
        keepIfSame(agreed.site.shape, site.shape);
        keepIfSame(agreed.site.repeat, site.repeat);
        keepIfSame(agreed.site.kernel, site.kernel);
    }
    return agreed;
}

class Folder {
public:
    Folder(const PrintLog& log, const FoldOptions& options) : m_log(log), m_options(options) {
        // Among labels of both kinds, a wide float type is meant for the floats, not for integers as its bits.
        m_onlyFloatsTakeType = options.as.type && std::ranges::any_of(log.labels(), [&](const PrintedLabel& label) {
                                   return label.kind == PrintedNumber::Kind::Float && takesUsersWord(label);
                               });
    }

    FoldedPrints run(const Progress& progress) {
        const bool othersPrinted = hasProgramIds(m_log);
        m_severalRuns = std::ranges::any_of(m_log.labels(), [](const PrintedLabel& label) { return label.run > 0; });
        for (std::size_t done = 0; const PrintedLabel& label : m_log.labels()) {
            progress.report("Folding prints", static_cast<double>(done++) / m_log.labels().size());
            if (isCredible(label, othersPrinted)) {
                foldLabel(label);
            }
        }
        if (m_log.unreadable() > 0) {
            warn(fmt::format("Device prints that were cut off or garbled are left out: {}.",
                             formatCount(m_log.unreadable())));
        }
        if (m_lost > 0) {
            reportLoss();
        }
        return std::move(m_result);
    }

private:
    bool takesUsersWord(const PrintedLabel& label) const {
        const Reinterpretation& as = m_options.as;
        if ((!as.type && !as.shape) || !as.covers(label.name) ||
            (m_onlyFloatsTakeType && label.kind != PrintedNumber::Kind::Float)) {
            return false;
        }
        const bool shapeFits = !as.shape || fitsShape(label, *as.shape) ||
                               (!hasGaps(label) && checkedCellCount(guessShape(label)) == cellCount(*as.shape));
        return shapeFits && (!as.type || fitsType(label, *as.type));
    }

    Finding& warn(std::string sentence) {
        return m_result.warnings.emplace_back(makeFinding(FindingKind::DoubtfulPrints, std::move(sentence)));
    }

    void warn(const PrintedLabel& label, std::string_view sentence) {
        warn(std::string(sentence)).subject = fmt::format("Device print '{}'", printable(label.name));
    }

    /// All that the label's tensors have in common. Its shape is the one that the indices are in.
    Tensor describe(const PrintedLabel& label, const AgreedSite& agreed, bool usersWord) const {
        Tensor model;
        model.name = label.name;
        model.origin.source = Source::Print;
        model.origin.kernel = agreed.site.kernel;
        if (agreed.candidates == 1) {
            model.origin.op = agreed.site.op;
        } else if (agreed.candidates > 1) {
            model.notes.push_back(fmt::format("{} ops print under this label, and the iterations count the prints of "
                                              "them all.",
                                              agreed.candidates));
        }
        const auto type = usersWord && m_options.as.type ? m_options.as.type : agreed.site.type;
        model.type = type ? *type : guessType(label);
        if (!type) {
            setFlag(model, kTypeGuessed);
        }
        const bool usersShape = usersWord && m_options.as.shape && fitsShape(label, *m_options.as.shape);
        const auto shape = usersShape ? m_options.as.shape : agreed.site.shape;
        model.shape = shape ? *shape : guessShape(label);
        std::ranges::move(trapsOf(label, model.type, !type), std::back_inserter(model.notes));
        if (const std::optional<std::string> doubt = type ? std::nullopt : doubtAboutGuess(label, model.type)) {
            addTypeNote(model, *doubt);
        }
        if (hasGaps(label)) {
            model.notes.emplace_back("NumPy left out the middle of this array. Call "
                                     "numpy.set_printoptions(threshold=sys.maxsize) to have it all.");
        }
        if (hasGaps(label) && !shape) {
            setFlag(model, kShapeUncertain);
            setFlag(model, kMissingIsLowerBound);
            model.notes.emplace_back("Its true shape is unknown: one missing row or column stands for all that were "
                                     "left out, so the indices after it are too low. Give the shape with --as.");
        }
        if (m_log.ranks().size() > 1) {
            model.properties.emplace(kRank, m_log.ranks()[label.launcherRank]);
        }
        if (m_severalRuns && label.form == PrintForm::Interpreter) {
            model.properties.emplace(kRun, std::to_string(label.run));
        }
        return model;
    }

    void dropCopies(const PrintedLabel& label, const PrintSite& site, std::span<CellHistories> programs,
                    Tensor& model) {
        if (label.form == PrintForm::Interpreter) {
            return;
        }
        RepeatGuess guess;
        if (const auto known = m_options.repeat ? m_options.repeat : site.repeat) {
            guess.repeat = *known;
        } else if (label.form == PrintForm::Triton) {
            guess = guessRepeat(programs);
        }
        model.properties.emplace(kRepeat, std::to_string(guess.repeat));
        CellHistories::Doubts doubts;
        for (CellHistories& program : programs) {
            const auto [leftOver, order] = program.dropCopies(guess.repeat);
            doubts = {doubts.leftOver || leftOver, doubts.order || order};
        }
        const auto doubt = [&](std::string sentence) {
            setFlag(model, kIterationUncertain);
            warn(label, sentence);
            model.notes.push_back(std::move(sentence));
        };
        if (guess.ambiguous) {
            setFlag(model, kAmbiguous);
            doubt(fmt::format("The repeated lines are ambiguous: a repeat could be another thread's copy or a later "
                              "iteration. They are taken as {}. Give the kernel's TTGIR, or --repeat N.",
                              guess.repeat == 1 ? "iterations" : fmt::format("{} copies", guess.repeat)));
        } else if (doubts.leftOver) {
            doubt(fmt::format("Not every value arrived {} times, so lines were lost or the repeat count is wrong. "
                              "The iterations are uncertain.",
                              guess.repeat));
        } else if (doubts.order) {
            doubt("Warps printed out of step and some values recur, so the order of the iterations is uncertain.");
        } else if (label.form == PrintForm::Mosaic && programs[0].longest() > 1 && !m_options.repeat) {
            setFlag(model, kAmbiguous);
            doubt("The repeated lines are ambiguous: Mosaic GPU names no program, so a repeat could be another "
                  "program's, a copy or a later iteration. They are taken as iterations.");
        }
    }

    bool hasRoom(const PrintedLabel& label, std::uint64_t cells, std::uint64_t tiles) {
        if (cells > kLargestTile || m_result.tensors.size() + tiles > kMostTensors ||
            m_lost + cells * tiles > label.lines + m_options.mostMissing) {
            warn(label,
                 fmt::format("Not folded: it would pass the limit of {} cells in a tile, {} tiles or {} missing "
                             "cells.",
                             formatCount(kLargestTile), formatCount(kMostTensors), formatCount(m_options.mostMissing)));
            return false;
        }
        return true;
    }

    void foldLabel(const PrintedLabel& label) {
        const AgreedSite agreed = agreedSite(label, m_options.sites);
        const bool garbled = isGarbledHex(label, &agreed.site);
        const bool valuesAreLost = garbled && agreed.site.type;
        const bool usersWord = takesUsersWord(label);
        Tensor model = describe(label, agreed, usersWord);
        const std::uint64_t cells = checkedCellCount(model.shape).value_or(kLargestTile + 1);
        if (!hasRoom(label, cells, label.programs.size())) {
            return;
        }
        if (garbled) {
            warn(label, kGarbledHex);
            model.notes.assign(1, std::string(kGarbledHex));
        }
        std::vector<CellHistories> programs;
        programs.reserve(label.programs.size());
        for (const auto& [program, series] : label.programs) {
            programs.emplace_back(label, series, model.shape);
        }
        dropCopies(label, agreed.site, programs, model);
        std::uint64_t tiles = 0;
        for (const CellHistories& program : programs) {
            tiles += program.longest();
        }
        if (!hasRoom(label, cells, tiles)) {
            return;
        }
        const bool shapeIsGuessed = !agreed.site.shape && !(usersWord && m_options.as.shape);
        model.shape = usersWord ? m_options.as.shape.value_or(model.shape) : model.shape;
        const std::size_t first = m_result.tensors.size();
        for (auto histories = programs.begin(); const auto& [program, series] : label.programs) {
            model.origin.program = label.form == PrintForm::Mosaic ? std::nullopt : std::optional(program);
            addTiles(label, model, *histories++);
        }
        if (label.form != PrintForm::Interpreter) {
            m_fromDevice.push_back({first, m_result.tensors.size(), shapeIsGuessed});
        }
        for (Tensor& tensor : std::span(m_result.tensors).subspan(first)) {
            m_lost += label.form == PrintForm::Interpreter ? 0 : tensor.missing;
            if (valuesAreLost) {
                tensor.known = makeBlob(std::string((cells + 7) / 8, '\0'));
                tensor.missing = cells;
            }
        }
    }

    void addTiles(const PrintedLabel& label, const Tensor& model, const CellHistories& histories) {
        const std::size_t cells = histories.cells();
        const std::size_t iterations = histories.longest();
        const std::size_t tileBytes = cells * bytesOf(model.type);
        std::string data(iterations * tileBytes, '\0');
        std::string known(iterations * cells, '\0');
        for (std::size_t cell = 0; cell < cells; ++cell) {
            for (std::size_t at = cell; const std::uint64_t value : histories.of(cell)) {
                storeCode(model.type, data.data(), at, codeOfPrinted(label, model.type, value));
                known[at] = 1;
                at += cells;
            }
        }
        const Bytes all(std::move(data));
        for (std::size_t iteration = 0; iteration < iterations; ++iteration) {
            Tensor& tensor = m_result.tensors.emplace_back(model);
            tensor.origin.iteration = static_cast<std::int64_t>(iteration);
            tensor.data = makeBlob(all.slice(iteration * tileBytes, tileBytes));
            const std::string_view flags = std::string_view(known).substr(iteration * cells, cells);
            tensor.missing = static_cast<std::uint64_t>(std::ranges::count(flags, 0));
            tensor.known = tensor.missing > 0 ? packMask(flags) : nullptr;
        }
    }

    /// One buffer carries every label, so a loss in one casts doubt on all.
    void reportLoss() {
        warn(fmt::format(
            "Device prints were lost: at least {} missing. That is a lower bound, as whole programs and iterations can "
            "go "
            "without trace, and it makes the iterations uncertain. The GPU's print buffer drops what does not fit; "
            "kdbg capture enlarges it.",
            formatCount(m_lost, "cell is", "cells are")));
        for (const Stretch& stretch : m_fromDevice) {
            for (Tensor& tensor : std::span(m_result.tensors).subspan(stretch.begin, stretch.end - stretch.begin)) {
                setFlag(tensor, kIterationUncertain);
                setFlag(tensor, kMissingIsLowerBound);
                if (stretch.shapeIsGuessed) {
                    setFlag(tensor, kShapeUncertain);
                }
                tensor.notes.emplace_back("Lines were lost, so the count of missing cells is a lower bound and the "
                                          "iterations are uncertain: a cell may come from a later one.");
            }
        }
    }

    /// One label's tensors.
    struct Stretch {
        std::size_t begin;
        std::size_t end;
        bool shapeIsGuessed;
    };

    const PrintLog& m_log;
    const FoldOptions& m_options;
    bool m_onlyFloatsTakeType = false;
    bool m_severalRuns = false;
    FoldedPrints m_result;
    std::vector<Stretch> m_fromDevice;
    std::uint64_t m_lost = 0;
};

} // namespace

FoldedPrints fold(const PrintLog& log, const FoldOptions& options, const Progress& progress) {
    return Folder(log, options).run(progress);
}

bool hasTiles(const PrintLog& log) {
    return std::ranges::any_of(log.labels(), [](const PrintedLabel& label) { return isCredible(label, false); });
}

} // namespace kdbg::tensor
