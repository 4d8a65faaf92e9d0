#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/import/csv.h"
#include "core/import/profiles.h"

#include <algorithm>
#include <charconv>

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

/// Taken apart as it is read, since the titles of the columns may change further on.
struct Instruction {
    std::string text;
    std::vector<session::StallCount> counts;
};

/// The rows of one launch of one kernel.
struct Section {
    std::string kernel;
    /// By address in the device's memory.
    std::map<std::uint64_t, Instruction> rows;
    Record titles;
};

class Reader {
public:
    Reader(const InputFile& file, session::Session& session) : m_file(file), m_session(session) {}

    void read(std::string_view text, char separator) {
        while (!text.empty()) {
            Record record = takeCsvRecord(text, separator);
            if (record.size() > 1 && (record[0] == "Kernel Name" || record[0] == "Function Name")) {
                finishSection();
                m_section = {record[1]};
            } else if (std::ranges::count(record, "Address") > 0) {
                m_section.titles = std::move(record);
            } else if (const std::size_t column = columnOf("Address"); column < std::min(record.size(), width())) {
                if (const std::optional<std::uint64_t> address = addressIn(record[column])) {
                    addRow(*address, record);
                } else if (record.size() >= width() && !record[column].empty() && record[column] != "-") {
                    m_session.warn(FindingKind::DamagedInput,
                                   fmt::format("{}: '{}' is no address, so that row's samples are missing.", name(),
                                               shortened(record[column], 40)));
                }
            }
        }
        finishSection();
        if (m_profiles.empty()) {
            fail("{}: it has no instructions; export with ncu --page source --print-source sass --csv", name());
        }
    }

private:
    std::string name() const { return m_file.path.string(); }
    std::size_t width() const { return m_section.titles.size(); }

    /// The last such column, since the mixed view has a "Source" for the line and another for the instruction.
    std::size_t columnOf(std::string_view title) const {
        const auto found = std::ranges::find(m_section.titles.rbegin(), m_section.titles.rend(), title);
        return found == m_section.titles.rend() ? width()
                                                : static_cast<std::size_t>(m_section.titles.rend() - found) - 1;
    }

    void addRow(std::uint64_t address, const Record& record) {
        const bool lacksCounts =
            std::ranges::any_of(std::span(m_section.titles).subspan(std::min(record.size(), width())),
                                [](const std::string& title) { return !title.empty(); });
        if (lacksCounts) {
            m_session.warn(
                FindingKind::DamagedInput,
                fmt::format("{} is cut short at address {:#x}; samples from there on are missing.", name(), address));
        } else {
            const std::size_t source = columnOf("Source");
            m_section.rows[address] = {source < width() ? printable(record[source]) : "?", countsOf(address, record)};
        }
    }

    /// The instructions as nvdisasm would list them.
    std::string listing() const {
        std::string text = fmt::format(".text.{}:\n", printable(m_section.kernel));
        for (const auto& [address, row] : m_section.rows) {
            text += fmt::format("        /*{:04x}*/    {} ;\n", address - m_section.rows.begin()->first, row.text);
        }
        return text;
    }

    void finishSection() {
        if (m_section.rows.empty()) {
            return;
        }
        constexpr std::uint64_t kInstructionBytes = 16;
        const std::uint64_t size = m_section.rows.rbegin()->first - m_section.rows.begin()->first + kInstructionBytes;
        const KernelId kernel =
            sampledKernel(m_session, m_section.kernel.empty() ? m_file.name : m_section.kernel, m_file, size);
        if (!m_session.documentOf(kernel, ir::Stage::Sass)) {
            m_session.add(session::Document{m_file.name + ".sass", ir::Stage::Sass, kernel, makeBlob(listing())});
        }
        const auto [entry, isNew] = m_profiles.try_emplace(kernel, m_session.stalls.size());
        if (isNew) {
            m_session.stalls.push_back({kernel, "Nsight Compute"});
        }
        for (const auto& [address, row] : m_section.rows) {
            for (session::StallCount count : row.counts) {
                count.address = address - m_section.rows.begin()->first;
                m_session.stalls[entry->second].counts.push_back(std::move(count));
            }
        }
    }

    std::vector<session::StallCount> countsOf(std::uint64_t address, const Record& row) const {
        std::vector<session::StallCount> counts;
        for (std::size_t column = 0; column < width(); ++column) {
            // The "(Not Issued)" columns count some of the same samples again.
            const std::string_view title = m_section.titles[column];
            if (!title.starts_with("stall_") || title.find(' ') != std::string_view::npos) {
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
    Section m_section;
    std::map<KernelId, std::size_t> m_profiles;
};

} // namespace

bool readNsightComputeCsv(std::string_view text, const InputFile& file, session::Session& session) {
    const std::optional<char> separator = separatorOf(text);
    if (separator) {
        Reader(file, session).read(text, *separator);
    }
    return separator.has_value();
}

} // namespace kdbg::importer
