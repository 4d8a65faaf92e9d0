#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/import/csv.h"
#include "core/import/profiles.h"

#include <algorithm>
#include <charconv>
#include <set>

namespace kdbg::importer {
namespace {

using Record = std::vector<std::string>;

/// The character after "Address" in the line of column titles, whatever a spreadsheet made of the commas.
std::optional<char> separatorOf(std::string_view text) {
    while (!text.empty()) {
        const std::string_view line = takeLine(text);
        const std::size_t title = line.find("Address");
        if (title != std::string_view::npos && line.find("stall_") != std::string_view::npos) {
            const std::size_t separator = line.find_first_of(",;\t|", title);
            return separator == std::string_view::npos ? std::nullopt : std::optional(line[separator]);
        }
    }
    return std::nullopt;
}

std::optional<std::uint64_t> addressIn(std::string_view field) {
    std::uint64_t address = 0;
    const bool isHex = field.starts_with("0x") && field.size() > 2 &&
                       std::from_chars(&field[2], &field.back() + 1, address, 16).ptr == &field.back() + 1;
    return isHex ? std::optional(address) : std::nullopt;
}

/// A count is whole, so a mark that is followed by three digits can only group thousands.
std::optional<std::uint64_t> countIn(std::string field) {
    field.resize(field.size() - (field.ends_with(".0") ? 2 : 0));
    for (std::size_t at = field.size(); at > 4; at -= 4) {
        if (std::string_view(",.' ").find(field[at - 4]) == std::string_view::npos) {
            break;
        }
        field.erase(at - 4, 1);
    }
    return field.empty() || field == "-" ? 0 : parseNumber<std::uint64_t>(field);
}

/// The "(Not Issued)" columns count some of the same samples again.
bool isStallTitle(std::string_view title) {
    return title.starts_with("stall_") && title.find(' ') == std::string_view::npos;
}

/// Taken apart as it is read, since the titles of the columns may change further on.
struct Instruction {
    std::string text;
    std::vector<session::StallCount> counts;
};

/// The rows of one launch of one kernel. The view with source lines lists them in a part for each source file.
struct Section {
    std::string kernel;
    std::set<std::string> sourceFiles;
    /// By address in the device's memory. Inlined code is listed under each file that it came through.
    std::map<std::uint64_t, Instruction> rows;
};

class NsightCsvReader {
public:
    NsightCsvReader(const InputFile& file, session::Session& session) : m_file(file), m_session(session) {}

    void read(std::string_view text, char separator) {
        while (!text.empty()) {
            Record record = takeCsvRecord(text, separator);
            const std::string_view label = record.size() > 1 ? std::string_view(record[0]) : "";
            if (label == "Kernel Name") {
                m_current = m_sections.size();
                m_sections.push_back({record[1]});
            } else if (label == "Function Name") {
                enterFunction(record[1]);
            } else if (label == "File Path" || label == "File Name") {
                m_sourceFile = record[1];
            } else if (std::ranges::count(record, "Address") > 0 && std::ranges::any_of(record, isStallTitle)) {
                m_titles = std::move(record);
            } else if (m_titles.empty() &&
                       std::ranges::any_of(record, [](auto& it) { return addressIn(it).has_value(); })) {
                m_session.warn(FindingKind::DamagedInput,
                               fmt::format("{}: some instructions come before the titles Address and stall_*, so their "
                                           "samples are missing.",
                                           name()));
            } else if (const std::size_t column = columnOf("Address"); column < std::min(record.size(), width())) {
                if (const std::optional<std::uint64_t> address = addressIn(record[column])) {
                    addRow(*address, record);
                } else if (!record[column].empty() && record[column] != "-" && hasSamples(record)) {
                    m_session.warn(FindingKind::DamagedInput,
                                   fmt::format("{}: '{}' is no address, so that row's samples are missing.", name(),
                                               shortened(record[column], 40)));
                }
            }
        }
        for (const Section& section : m_sections) {
            addSection(section);
        }
        if (m_profiles.empty()) {
            fail("{}: it has no instructions; export with ncu --page source --print-source sass --csv", name());
        }
    }

private:
    std::string name() const { return m_file.path.string(); }
    std::size_t width() const { return m_titles.size(); }

    /// The last such column, since the mixed view has a "Source" for the line and another for the instruction.
    std::size_t columnOf(std::string_view title) const {
        const auto found = std::ranges::find(m_titles.rbegin(), m_titles.rend(), title);
        return found == m_titles.rend() ? width() : static_cast<std::size_t>(m_titles.rend() - found) - 1;
    }

    /// A function's next part begins another launch only if its source file has come before.
    void enterFunction(const std::string& function) {
        const auto [latest, isNew] = m_latestSections.try_emplace(function, m_sections.size());
        if (isNew || m_sections[latest->second].sourceFiles.contains(m_sourceFile)) {
            latest->second = m_sections.size();
            m_sections.push_back({function});
        }
        m_current = latest->second;
        m_sections[m_current].sourceFiles.insert(m_sourceFile);
    }

    /// The `...` between instructions that are not adjacent has none.
    bool hasSamples(const Record& row) const {
        for (std::size_t column = 0; column < std::min(row.size(), width()); ++column) {
            if (isStallTitle(m_titles[column]) && countIn(row[column]).value_or(0) > 0) {
                return true;
            }
        }
        return false;
    }

    void addRow(std::uint64_t address, const Record& record) {
        const bool lacksCounts = std::ranges::any_of(std::span(m_titles).subspan(std::min(record.size(), width())),
                                                     [](const std::string& title) { return !title.empty(); });
        if (lacksCounts) {
            m_session.warn(
                FindingKind::DamagedInput,
                fmt::format("{} is cut short at address {:#x}; samples from there on are missing.", name(), address));
        } else {
            const std::size_t source = columnOf("Source");
            Instruction& instruction = m_sections[m_current].rows[address];
            if (instruction.counts.empty()) {
                instruction = {source < width() ? printable(record[source]) : "?", countsOf(address, record)};
            }
        }
    }

    /// The instructions as nvdisasm would list them.
    static std::string listing(const Section& section) {
        std::string text = fmt::format(".text.{}:\n", printable(section.kernel));
        for (const auto& [address, row] : section.rows) {
            text += fmt::format("        /*{:04x}*/    {} ;\n", address - section.rows.begin()->first, row.text);
        }
        return text;
    }

    void addSection(const Section& section) {
        if (section.rows.empty()) {
            return;
        }
        constexpr std::uint64_t kInstructionBytes = 16;
        const std::uint64_t size = section.rows.rbegin()->first - section.rows.begin()->first + kInstructionBytes;
        const KernelId kernel =
            sampledKernel(m_session, section.kernel.empty() ? m_file.name : section.kernel, m_file, size);
        if (!m_session.documentOf(kernel, ir::Stage::Sass)) {
            m_session.add(
                session::Document{m_file.name + ".sass", ir::Stage::Sass, kernel, makeBlob(listing(section))});
        }
        const auto [entry, isNew] = m_profiles.try_emplace(kernel, m_session.stalls.size());
        if (isNew) {
            m_session.stalls.push_back({kernel, "Nsight Compute"});
        }
        for (const auto& [address, row] : section.rows) {
            for (session::StallCount count : row.counts) {
                count.address = address - section.rows.begin()->first;
                m_session.stalls[entry->second].counts.push_back(std::move(count));
            }
        }
    }

    std::vector<session::StallCount> countsOf(std::uint64_t address, const Record& row) const {
        std::vector<session::StallCount> counts;
        for (std::size_t column = 0; column < width(); ++column) {
            const std::string_view title = m_titles[column];
            if (!isStallTitle(title)) {
                continue;
            }
            const std::optional<std::uint64_t> samples = countIn(row[column]);
            if (!samples) {
                fail("{}: {} at address {:#x} is '{}', which is no count", name(), title, address, row[column]);
            }
            if (*samples > 0) {
                counts.push_back({.reason = stallReasonName(title.substr(6)), .samples = *samples});
            }
        }
        return counts;
    }

    const InputFile& m_file;
    session::Session& m_session;
    Record m_titles;
    std::string m_sourceFile;
    /// The first is for rows that come before any name.
    std::vector<Section> m_sections = {Section()};
    std::size_t m_current = 0;
    std::map<std::string, std::size_t> m_latestSections;
    std::map<KernelId, std::size_t> m_profiles;
};

} // namespace

bool readNsightComputeCsv(std::string_view text, const InputFile& file, session::Session& session) {
    const std::optional<char> separator = separatorOf(text);
    if (separator) {
        NsightCsvReader(file, session).read(text, *separator);
    }
    return separator.has_value();
}

} // namespace kdbg::importer
