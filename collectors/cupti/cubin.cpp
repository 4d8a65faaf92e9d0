#include "collectors/cupti/cubin.h"

#include "collectors/cupti/print_calls.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <stdexcept>

#include <elf.h>

namespace kdbg::cupti {
namespace {

constexpr std::string_view kKernelInfoPrefix = ".nv.info.";
constexpr std::string_view kCodePrefix = ".text.";
/// How each line of tl.device_print begins.
constexpr std::string_view kTritonFormat = "pid (%";

/// A kernel's `.nv.info` section is a row of these. One format is followed by `value` more bytes.
struct Attribute {
    std::uint8_t format;
    std::uint8_t kind;
    std::uint16_t value;
};
constexpr std::uint8_t kSizedFormat = 0x04;
constexpr std::uint8_t kExternsKind = 0x0f;

template <typename Plain>
Plain load(std::string_view bytes, std::uint64_t offset) {
    if (offset > bytes.size() || bytes.size() - offset < sizeof(Plain)) {
        throw std::out_of_range("past the end of the cubin");
    }
    Plain value;
    std::memcpy(&value, bytes.data() + offset, sizeof value);
    return value;
}

std::string_view stringAt(std::string_view table, std::uint64_t offset) {
    const std::string_view rest = table.substr(offset);
    return rest.substr(0, rest.find('\0'));
}

std::string_view contentOf(std::string_view image, const Elf64_Shdr& section) {
    return image.substr(section.sh_offset, section.sh_size);
}

/// The names, by their numbers.
std::vector<std::string_view> symbolsOf(std::string_view image, const std::vector<Elf64_Shdr>& sections) {
    std::vector<std::string_view> symbols;
    if (const auto table = std::ranges::find(sections, Elf64_Word{SHT_SYMTAB}, &Elf64_Shdr::sh_type);
        table != sections.end()) {
        const std::string_view entries = contentOf(image, *table);
        const std::string_view names = contentOf(image, sections.at(table->sh_link));
        for (std::size_t at = 0; at + sizeof(Elf64_Sym) <= entries.size(); at += sizeof(Elf64_Sym)) {
            symbols.push_back(stringAt(names, load<Elf64_Sym>(entries, at).st_name));
        }
    }
    return symbols;
}

bool usesExternal(std::string_view info, std::uint32_t symbol) {
    for (std::size_t at = 0; at + sizeof(Attribute) <= info.size();) {
        const auto attribute = load<Attribute>(info, at);
        at += sizeof attribute;
        const std::size_t end = at + (attribute.format == kSizedFormat ? attribute.value : 0);
        for (; attribute.kind == kExternsKind && at < end; at += sizeof symbol) {
            if (load<std::uint32_t>(info, at) == symbol) {
                return true;
            }
        }
        at = end;
    }
    return false;
}

CubinContents readElf(std::string_view image) {
    const auto header = load<Elf64_Ehdr>(image, 0);
    // A file with very many sections keeps their count in the first one.
    const auto first = load<Elf64_Shdr>(image, header.e_shoff);
    const std::uint64_t count = header.e_shnum != 0 ? header.e_shnum : first.sh_size;
    std::vector<Elf64_Shdr> sections;
    for (std::uint64_t index = 0; index < count; ++index) {
        // NOLINTNEXTLINE(performance-inefficient-vector-operation): the count is not to be trusted
        sections.push_back(load<Elf64_Shdr>(image, header.e_shoff + index * sizeof(Elf64_Shdr)));
    }
    const std::string_view names =
        contentOf(image, sections.at(header.e_shstrndx == SHN_XINDEX ? first.sh_link : header.e_shstrndx));
    const std::vector<std::string_view> symbols = symbolsOf(image, sections);
    const auto numberOf = [&](std::string_view name) {
        return static_cast<std::uint32_t>(std::ranges::find(symbols, name) - symbols.begin());
    };
    const std::uint32_t printfSymbol = numberOf("vprintf");

    CubinContents contents;
    // For each kernel that calls printf: its place among the kernels, and its `.nv.info` section.
    std::map<std::string_view, std::pair<std::size_t, std::string_view>> printers;
    for (const Elf64_Shdr& section : sections) {
        const std::string_view name = stringAt(names, section.sh_name);
        contents.hasLineTable = contents.hasLineTable || name == ".debug_line";
        if (name.starts_with(kKernelInfoPrefix)) {
            CubinKernel& kernel = contents.kernels.emplace_back(name.substr(kKernelInfoPrefix.size()));
            if (printfSymbol < symbols.size() && usesExternal(contentOf(image, section), printfSymbol)) {
                kernel.printing = Printing::Possibly;
                printers[kernel.symbol] = {contents.kernels.size() - 1, contentOf(image, section)};
            }
        }
    }
    if (printers.empty()) {
        return contents;
    }

    contents.isCollective = std::ranges::any_of(symbols, isOfCollectiveLibrary);
    const bool isTritons = contents.kernels.size() == 1 && image.find(kTritonFormat) != std::string_view::npos;
    const std::uint32_t assertionSymbol = numberOf("__assertfail");
    for (const Elf64_Shdr& section : sections) {
        const std::string_view name = stringAt(names, section.sh_name);
        const auto printer =
            name.starts_with(kCodePrefix) ? printers.find(name.substr(kCodePrefix.size())) : printers.end();
        if (printer == printers.end()) {
            continue;
        }
        const auto [place, info] = printer->second;
        if (isTritons) {
            contents.kernels[place].printing = Printing::Deliberately;
        } else if (printsOnlyOnFailure(contentOf(image, section), usesExternal(info, assertionSymbol))) {
            contents.kernels[place].printing = Printing::OnFailure;
        }
    }
    return contents;
}

} // namespace

CubinContents readCubin(std::string_view image) {
    try {
        return image.starts_with(ELFMAG "\x02") ? readElf(image) : CubinContents{};
    } catch (const std::out_of_range&) {
        return {};
    }
}

} // namespace kdbg::cupti
