#include "core/draw/kernel/annotated_source.h"

#include "core/base/text.h"
#include "core/base/units.h"
#include "core/profile/kernel/summary.h"
#include "core/session/session.h"

#include <fmt/format.h>

#include <ranges>

namespace kdbg::draw {
namespace {

using SourceRow = AnnotatedSource::Row;

constexpr std::uint32_t kContextLines = 3;
constexpr double kSourceRowHeight = 18;

struct LineNotes {
    std::vector<SourceRow> figures;
    std::vector<std::size_t> findings;
};

void addAnnotatedLine(std::vector<SourceRow>& rows, std::uint32_t line, std::string_view text, const LineNotes& notes,
                      const profile::KernelProfile& profile) {
    const std::size_t first = rows.size();
    rows.insert(rows.end(), notes.figures.begin(), notes.figures.end());
    rows.resize(std::max(rows.size(), first + 1));
    rows[first].line = line;
    rows[first].text = printable(text);
    for (const std::size_t finding : notes.findings) {
        rows.push_back({.kind = SourceRow::Kind::Finding,
                        .text = printable(profile.findings[finding].message),
                        .finding = finding});
    }
}

void addAnnotatedFile(std::vector<SourceRow>& rows, std::string_view text,
                      const std::map<std::uint32_t, LineNotes>& notes, const profile::KernelProfile& profile) {
    std::vector<std::string_view> lines;
    while (!text.empty()) {
        lines.push_back(takeLine(text));
    }
    std::uint64_t next = 0;
    for (const std::uint32_t noted : std::views::keys(notes)) {
        const std::uint32_t context = noted > 0 && noted <= lines.size() ? kContextLines : 0;
        const std::uint64_t first = std::max(noted, context + (context > 0 ? 1 : 0)) - context;
        if (next > 0 && first > next + 1) {
            rows.push_back({.kind = SourceRow::Kind::Gap, .text = "…"});
        }
        std::uint64_t last = noted;
        while (last < std::min<std::uint64_t>(noted + context, lines.size()) && !trim(lines[last]).empty()) {
            ++last;
        }
        for (next = next > 0 && first <= next + 1 ? next : first; next <= last; ++next) {
            const auto line = static_cast<std::uint32_t>(next);
            const auto own = notes.find(line);
            addAnnotatedLine(rows, line, line > 0 && line <= lines.size() ? lines[line - 1] : "",
                             own == notes.end() ? LineNotes() : own->second, profile);
        }
    }
}

class SourcePainter {
public:
    SourcePainter(const profile::KernelProfile& profile, Size size, const Theme& theme)
        : list{size, theme.background}, m_profile(profile), m_theme(theme) {
        for (const profile::GlobalAccess& access : profile.accesses) {
            m_mostSectors = std::max(m_mostSectors, static_cast<double>(access.sectors.value_or(0)));
        }
        list.add(Box{{0, 0, kEdges.back(), size.height}, theme.panel});
        addCells(0, {"Access", "Vector", "Requests", "Sectors", "Of ideal"}, theme.text, true);
    }

    void addRow(const SourceRow& row, double top, bool isSelected) {
        const Rect code{kEdges.back() + 44, top, list.size.width - kEdges.back() - 48, kSourceRowHeight};
        if (isSelected) {
            list.add(Box{{0, top, list.size.width, kSourceRowHeight}, m_theme.accent.withAlpha(45)});
        }
        if (row.access) {
            addGlobal(m_profile.accesses[*row.access], top);
        } else if (row.sharedAccess) {
            addShared(m_profile.sharedAccesses[*row.sharedAccess], top);
        }
        if (row.line > 0) {
            list.add(Text{{kEdges.back(), top, 38, kSourceRowHeight},
                          std::to_string(row.line),
                          m_theme.mutedText,
                          Align::Right,
                          11,
                          false,
                          true});
        }
        if (row.finding) {
            const Finding& finding = m_profile.findings[*row.finding];
            list.add(Box{code, m_theme.warning.withAlpha(30)});
            list.add(Text{code.inset(4, 0), fmt::format("{}: {}", nameOf(finding.kind), row.text), m_theme.warning});
        } else {
            const bool isCode = row.kind == SourceRow::Kind::Line;
            list.add(Text{code, row.text, isCode ? m_theme.text : m_theme.mutedText, Align::Left, 12, false, isCode});
        }
    }

    DrawList list;

private:
    static constexpr std::array<double, 6> kEdges{0, 132, 180, 250, 320, 386};

    static std::string countText(std::optional<std::uint64_t> count, bool isEstimate) {
        return count ? fmt::format("{}{}", isEstimate ? "~" : "",
                                   trim(profile::formatScaled(static_cast<double>(*count), "")))
                     : "unknown";
    }

    void addCells(double top, std::array<std::string, 5> cells, Color color, bool isBold = false) {
        for (std::size_t at = 0; at < cells.size(); ++at) {
            list.add(Text{{kEdges[at] + 4, top, kEdges[at + 1] - kEdges[at] - 6, kSourceRowHeight},
                          std::move(cells[at]),
                          color,
                          at == 0 ? Align::Left : Align::Right,
                          11,
                          isBold});
        }
    }

    /// The bar is its sectors, of which those beyond the ideal stand out.
    void addGlobal(const profile::GlobalAccess& access, double top) {
        std::string excess;
        if (access.sectors > 0U) {
            const double scale = kEdges.back() / m_mostSectors;
            const auto sectors = static_cast<double>(*access.sectors);
            const auto ideal = static_cast<double>(std::max<std::uint64_t>(*access.idealSectors, 1));
            list.add(Box{{0, top + 1, ideal * scale, kSourceRowHeight - 2}, m_theme.category(0).withAlpha(80)});
            list.add(Box{{ideal * scale, top + 1, (sectors - ideal) * scale, kSourceRowHeight - 2},
                         m_theme.category(1).withAlpha(130)});
            excess = fmt::format("{:.1f}×", sectors / ideal);
        }
        addCells(top,
                 {printable(titleOf(access)), access.vectorBytes > 0 ? formatBytes(access.vectorBytes) : "",
                  countText(access.requests, access.isEstimate), countText(access.sectors, access.isEstimate), excess},
                 m_theme.text);
    }

    void addShared(const profile::SharedAccess& access, double top) {
        const Color color = access.conflictWays >= 2.0 ? m_theme.warning : m_theme.mutedText;
        addCells(top,
                 {access.isStore ? "shared store" : "shared load",
                  access.vectorBytes > 0 ? formatBytes(access.vectorBytes) : ""},
                 color);
        list.add(Text{{kEdges[2], top, kEdges.back() - kEdges[2] - 2, kSourceRowHeight},
                      "bank conflicts: " + describeConflicts(access),
                      color,
                      Align::Right,
                      11});
    }

    const profile::KernelProfile& m_profile;
    const Theme& m_theme;
    double m_mostSectors = 1;
};

} // namespace

AnnotatedSource annotateSource(const session::Session& session, const profile::KernelProfile& profile) {
    std::map<std::string, std::map<std::uint32_t, LineNotes>> files;
    const auto notesAt = [&](const std::optional<SourcePlace>& place) -> LineNotes& {
        return place ? files[place->file][place->line] : files[""][0];
    };
    for (std::size_t at = 0; at < profile.accesses.size(); ++at) {
        notesAt(profile.accesses[at].source).figures.push_back({.access = at});
    }
    for (std::size_t at = 0; at < profile.sharedAccesses.size(); ++at) {
        notesAt(profile.sharedAccesses[at].source).figures.push_back({.sharedAccess = at});
    }
    for (std::size_t at = 0; at < profile.findings.size(); ++at) {
        notesAt(profile.findings[at].source).findings.push_back(at);
    }
    AnnotatedSource source;
    for (const auto& [file, notes] : files) {
        const auto stored = session.sources.find(file);
        const Bytes text = stored == session.sources.end() ? Bytes() : stored->second->readAll();
        source.rows.push_back(
            {.kind = SourceRow::Kind::File, .text = file.empty() ? "With no source line" : printable(file)});
        addAnnotatedFile(source.rows, text.view(), notes, profile);
    }
    return source;
}

DrawList drawAnnotatedSource(const AnnotatedSource& source, const profile::KernelProfile& profile,
                             std::optional<std::size_t> selectedAccess, double width, const Theme& theme) {
    SourcePainter painter(profile, {width, kSourceRowHeight * static_cast<double>(source.rows.size())}, theme);
    // The gutter's titles share the row of the first file's name.
    for (std::size_t at = 0; at < source.rows.size(); ++at) {
        const double top = kSourceRowHeight * static_cast<double>(at);
        painter.addRow(source.rows[at], top, selectedAccess && source.rows[at].access == selectedAccess);
        painter.list.hits.push_back({{0, top, width, kSourceRowHeight}, 0, at});
    }
    return std::move(painter.list);
}

} // namespace kdbg::draw
