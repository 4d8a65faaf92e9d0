#include "core/ir/cubin.h"

#include "core/base/error.h"
#include "core/ir/demangle.h"

#include <llvm/DebugInfo/DWARF/DWARFContext.h>
#include <llvm/DebugInfo/DWARF/DWARFDebugLine.h>
#include <llvm/Object/ELF.h>
#include <llvm/Support/Endian.h>

#include <algorithm>
#include <map>

namespace kdbg::ir {
namespace {

using Elf = llvm::object::ELF64LEFile;
using Section = Elf::Elf_Shdr;

// Every function's code starts at address 0 of its own section, so relocation puts the section above these bits.
constexpr unsigned kSectionShift = 40;

constexpr std::uint16_t kIntelMachine = 205;

// Records of `.nv.info`.
constexpr std::uint8_t kSizedRecord = 4;
constexpr std::uint8_t kFrameSize = 0x11;
constexpr std::uint8_t kRegisterCount = 0x2f;

template <typename T>
T take(llvm::Expected<T> value) {
    if (!value) {
        fail("damaged ELF: {}", llvm::toString(value.takeError()));
    }
    return std::move(*value);
}

std::uint16_t machineOf(std::string_view header) {
    return llvm::support::endian::read16le(header.data() + 18);
}

class CubinReader {
public:
    explicit CubinReader(std::string_view data) : m_data(data), m_elf(take(Elf::create(m_data))) {}

    Cubin read(CubinLines lines) {
        m_sections = take(m_elf.sections());
        for (const Section& section : m_sections) {
            m_byName.emplace(take(m_elf.getSectionName(section)), &section);
        }
        readFunctions();
        readResources();
        if (lines == CubinLines::Read) {
            readLines(".debug_line", &CubinFunction::sourceLines);
            readLines(".nv_debug_line_sass", &CubinFunction::ptxLines);
        }
        m_cubin.ptx = contents(".nv_debug_ptx_txt");
        std::ranges::replace(m_cubin.ptx, '\0', '\n');
        return std::move(m_cubin);
    }

private:
    const Section* find(std::string_view name) const {
        const auto found = m_byName.find(name);
        return found == m_byName.end() ? nullptr : found->second;
    }

    std::string_view contents(std::string_view name) const {
        const Section* section = find(name);
        return section == nullptr ? "" : std::string_view(llvm::toStringRef(take(m_elf.getSectionContents(*section))));
    }

    /// Names share their text, so that a few could stand for any amount.
    void countName(std::string_view name) {
        m_nameBytes += name.size();
        if (m_nameBytes > 16 * m_data.size()) {
            fail("damaged ELF: its names take far more than the file holds");
        }
    }

    std::uint64_t addressOf(const Elf::Elf_Sym& symbol) const {
        const bool relocatable = m_elf.getHeader().e_machine != llvm::ELF::EM_AMDGPU;
        return (relocatable ? std::uint64_t{symbol.st_shndx} << kSectionShift : 0) + symbol.st_value;
    }

    std::optional<std::uint64_t> codeAddressOf(const Elf::Elf_Sym& symbol) const {
        if (symbol.getType() == llvm::ELF::STT_FUNC) {
            return addressOf(symbol);
        }
        // Intel's line tables point at code by a symbol that is named after its section, but is not in it.
        const Section* section = m_elf.getHeader().e_machine == kIntelMachine
                                     ? find(std::string_view(take(symbol.getName(m_symbolNames))))
                                     : nullptr;
        if (section == nullptr || (section->sh_flags & llvm::ELF::SHF_EXECINSTR) == 0) {
            return std::nullopt;
        }
        return static_cast<std::uint64_t>(section - m_sections.begin()) << kSectionShift;
    }

    void readFunctions() {
        const Section* table = find(".symtab");
        if (table == nullptr) {
            return;
        }
        m_symbols = take(m_elf.symbols(table));
        m_symbolNames = take(m_elf.getStringTableForSymtab(*table));
        for (std::uint32_t index = 0; index < m_symbols.size(); ++index) {
            const Elf::Elf_Sym& symbol = m_symbols[index];
            if (symbol.getType() != llvm::ELF::STT_FUNC || symbol.isUndefined()) {
                continue;
            }
            CubinFunction function;
            function.name = take(symbol.getName(m_symbolNames));
            countName(function.name);
            // ptxas names the helpers that it places inside a kernel's code with a `$`.
            // Intel's compiler adds a function that holds no code of the user's.
            if (function.name.starts_with('$') || function.name == "Intel_Symbol_Table_Void_Program") {
                continue;
            }
            function.size = symbol.st_size;
            const Section* shared = find(".nv.shared." + function.name);
            function.sharedBytes = shared == nullptr ? 0 : std::uint64_t{shared->sh_size};
            m_bySymbol[index] = m_byAddress[addressOf(symbol)] = m_cubin.functions.size();
            m_cubin.functions.push_back(std::move(function));
        }
    }

    // A record is a format, an attribute and two bytes, which for a sized one give the length of what follows.
    void readResources() {
        namespace endian = llvm::support::endian;
        for (std::string_view rest = contents(".nv.info"); rest.size() >= 4;) {
            const auto attribute = static_cast<std::uint8_t>(rest[1]);
            const std::size_t length = rest[0] == kSizedRecord ? endian::read16le(rest.data() + 2) : 0;
            const std::string_view value = rest.substr(4, length);
            rest.remove_prefix(4 + value.size());
            const auto function =
                value.size() == 8 ? m_bySymbol.find(endian::read32le(value.data())) : m_bySymbol.end();
            if (function != m_bySymbol.end() && (attribute == kRegisterCount || attribute == kFrameSize)) {
                CubinFunction& owner = m_cubin.functions[function->second];
                (attribute == kFrameSize ? owner.stackBytes : owner.registers) = endian::read32le(value.data() + 4);
            }
        }
    }

    std::string relocated(const std::string& name) const {
        std::string bytes(contents(name));
        const auto apply = [&](std::uint64_t offset, std::uint32_t symbol, std::int64_t addend) {
            const auto address = symbol < m_symbols.size() ? codeAddressOf(m_symbols[symbol]) : std::nullopt;
            if (address && bytes.size() >= 8 && offset <= bytes.size() - 8) {
                llvm::support::endian::write64le(&bytes[offset], llvm::support::endian::read64le(&bytes[offset]) +
                                                                     *address + static_cast<std::uint64_t>(addend));
            }
        };
        if (const Section* section = find(".rela" + name)) {
            for (const auto entries = take(m_elf.relas(*section)); const auto& entry : entries) {
                apply(entry.r_offset, entry.getSymbol(false), entry.r_addend);
            }
        }
        if (const Section* section = find(".rel" + name)) {
            for (const auto entries = take(m_elf.rels(*section)); const auto& entry : entries) {
                apply(entry.r_offset, entry.getSymbol(false), 0);
            }
        }
        return bytes;
    }

    // Cubins have no `.debug_info` to point at their tables, so the section is read from end to end.
    void readLines(const std::string& name, std::vector<LineRow> CubinFunction::* rows) {
        const std::string bytes = relocated(name);
        llvm::StringMap<std::unique_ptr<llvm::MemoryBuffer>> strings;
        strings["debug_line_str"] = llvm::MemoryBuffer::getMemBuffer(contents(".debug_line_str"), "", false);
        const auto context = llvm::DWARFContext::create(strings, 8, true);
        llvm::DWARFDataExtractor extractor(bytes, true, 8);
        llvm::DWARFDebugLine::SectionParser parser(extractor, *context, context->normal_units());
        const auto report = [&](llvm::Error error) {
            m_cubin.problems.push_back(fmt::format("{}: {}", name, llvm::toString(std::move(error))));
        };
        // NVIDIA adds a field to the header, which LLVM remarks on and steps over.
        const auto remark = [&](llvm::Error error) {
            if (std::string message = llvm::toString(std::move(error));
                message.find("unknown data") == std::string::npos) {
                m_cubin.problems.push_back(fmt::format("{}: {}", name, message));
            }
        };
        while (!parser.done()) {
            addRows(parser.parseNext(remark, report), rows);
        }
    }

    void addRows(const llvm::DWARFDebugLine::LineTable& table, std::vector<LineRow> CubinFunction::* rows) {
        std::map<std::uint16_t, std::uint32_t> files;
        for (const llvm::DWARFDebugLine::Row& row : table.Rows) {
            auto function = m_byAddress.upper_bound(row.Address.Address);
            if (row.EndSequence || function == m_byAddress.begin()) {
                continue;
            }
            --function;
            const auto [file, added] = files.try_emplace(row.File, m_cubin.files.size());
            if (added) {
                table.getFileNameByIndex(row.File, "", llvm::DILineInfoSpecifier::FileLineInfoKind::AbsoluteFilePath,
                                         m_cubin.files.emplace_back());
                countName(m_cubin.files.back());
            }
            CubinFunction& owner = m_cubin.functions[function->second];
            const LineRow next{row.Address.Address - function->first, file->second, row.Line, row.Column};
            std::vector<LineRow>& list = owner.*rows;
            // Rows at one address go from caller to callee.
            if (!list.empty() && list.back().address == next.address) {
                list.back() = next;
            } else if (next.address < owner.size && (list.empty() || list.back().address < next.address)) {
                list.push_back(next);
            }
        }
    }

    /// A copy, since LLVM wants its tables aligned.
    std::string m_data;
    Elf m_elf;
    Elf::Elf_Shdr_Range m_sections;
    Elf::Elf_Sym_Range m_symbols;
    llvm::StringRef m_symbolNames;
    std::map<std::string_view, const Section*> m_byName;
    std::map<std::uint32_t, std::size_t> m_bySymbol;
    std::map<std::uint64_t, std::size_t> m_byAddress;
    std::uint64_t m_nameBytes = 0;
    Cubin m_cubin;
};

} // namespace

const CubinFunction* Cubin::find(std::string_view name) const {
    const auto found = std::ranges::find_if(functions, [&](const CubinFunction& function) {
        return functions.size() == 1 || function.name == name || demangle(function.name) == name;
    });
    return found == functions.end() ? nullptr : &*found;
}

bool looksLikeCubin(std::string_view data) {
    if (data.size() < 20 || !data.starts_with("\177ELF\2\1")) {
        return false;
    }
    const std::uint16_t machine = machineOf(data);
    return machine == llvm::ELF::EM_CUDA || machine == llvm::ELF::EM_AMDGPU || machine == kIntelMachine;
}

bool looksLikeZebin(std::string_view data) {
    return looksLikeCubin(data) && machineOf(data) == kIntelMachine;
}

Cubin readCubin(std::string_view data, CubinLines lines) {
    if (!looksLikeCubin(data)) {
        fail("not an ELF binary for a GPU");
    }
    return CubinReader(data).read(lines);
}

const LineRow* rowAt(const std::vector<LineRow>& rows, std::uint64_t address) {
    const auto after = std::ranges::upper_bound(rows, address, {}, &LineRow::address);
    return after == rows.begin() || std::prev(after)->line == 0 ? nullptr : &*std::prev(after);
}

} // namespace kdbg::ir
