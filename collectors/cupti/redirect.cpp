#include "collectors/cupti/redirect.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <span>
#include <string_view>
#include <system_error>
#include <vector>

#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

namespace kdbg::cupti {
namespace {

/// A program or library as the dynamic loader has mapped it.
class LoadedObject {
public:
    explicit LoadedObject(const dl_phdr_info& info)
        : m_base(info.dlpi_addr), m_segments(info.dlpi_phdr, info.dlpi_phnum) {
        if (const auto dynamic = std::ranges::find(m_segments, Elf64_Word{PT_DYNAMIC}, &Elf64_Phdr::p_type);
            dynamic != m_segments.end()) {
            const std::span all(at<Elf64_Dyn>(m_base + dynamic->p_vaddr), dynamic->p_memsz / sizeof(Elf64_Dyn));
            m_entries = {all.begin(), std::ranges::find(all, DT_NULL, &Elf64_Dyn::d_tag)};
        }
    }

    /// `tag` is DT_SONAME for the library itself, and DT_NEEDED for what links it.
    bool names(Elf64_Sxword tag, std::string_view library) const {
        return std::ranges::any_of(m_entries, [&](const Elf64_Dyn& entry) {
            return entry.d_tag == tag &&
                   std::string_view(table<char>(DT_STRTAB) + entry.d_un.d_val).starts_with(library);
        });
    }

    void redirectExports(const Replacement& replacement) const {
        for (Elf64_Sym& symbol : std::span(table<Elf64_Sym>(DT_SYMTAB), countSymbols())) {
            if (const Elf64_Addr address = symbol.st_shndx != SHN_UNDEF ? addressFor(symbol, replacement) : 0) {
                overwrite(symbol.st_value, address - m_base);
            }
        }
    }

    void redirectImports(const Replacement& replacement) const {
        const Elf64_Sym* symbols = table<Elf64_Sym>(DT_SYMTAB);
        const std::span calls(table<Elf64_Rela>(DT_JMPREL), number(DT_PLTRELSZ) / sizeof(Elf64_Rela));
        const std::span data(table<Elf64_Rela>(DT_RELA), number(DT_RELASZ) / sizeof(Elf64_Rela));
        for (const std::span relocations : {calls, data.subspan(number(DT_RELACOUNT))}) {
            for (const Elf64_Rela& relocation : relocations) {
                const Elf64_Sym& symbol = symbols[ELF64_R_SYM(relocation.r_info)];
                if (const Elf64_Addr address = symbol.st_shndx == SHN_UNDEF ? addressFor(symbol, replacement) : 0) {
                    overwrite(*at<Elf64_Addr>(m_base + relocation.r_offset), address);
                }
            }
        }
    }

private:
    template <typename Value>
    static Value* at(Elf64_Addr address) {
        return reinterpret_cast<Value*>(address); // NOLINT(performance-no-int-to-ptr): the loader speaks in addresses
    }

    Elf64_Xword number(Elf64_Sxword tag) const {
        const auto entry = std::ranges::find(m_entries, tag, &Elf64_Dyn::d_tag);
        return entry == m_entries.end() ? 0 : entry->d_un.d_val;
    }

    /// The loader has added the base to these addresses, unless the dynamic section is read-only.
    template <typename Value>
    Value* table(Elf64_Sxword tag) const {
        const Elf64_Addr address = number(tag);
        return at<Value>(address != 0 && address < m_base ? m_base + address : address);
    }

    /// Only the hash tables tell how long the symbol table is.
    std::size_t countSymbols() const {
        if (const auto* hash = table<Elf64_Word>(DT_HASH)) {
            return hash[1];
        }
        const auto* header = table<Elf64_Word>(DT_GNU_HASH);
        const std::span buckets(header + 4 + std::size_t{2} * header[2], header[0]);
        const Elf64_Word* chains = buckets.data() + buckets.size();
        std::size_t last = std::ranges::max(buckets);
        while (last >= header[1] && (chains[last - header[1]] & 1) == 0) {
            ++last;
        }
        return last + 1;
    }

    Elf64_Addr addressFor(const Elf64_Sym& symbol, const Replacement& replacement) const {
        return reinterpret_cast<Elf64_Addr>(replacement(table<char>(DT_STRTAB) + symbol.st_name));
    }

    int protectionOf(Elf64_Addr word, Elf64_Addr pageSize) const {
        int protection = PROT_READ;
        for (const Elf64_Phdr& segment : m_segments) {
            const Elf64_Addr start = m_base + segment.p_vaddr;
            const Elf64_Addr end = start + segment.p_memsz;
            if (segment.p_type == PT_GNU_RELRO && word >= start && word < end / pageSize * pageSize) {
                return PROT_READ;
            }
            if (segment.p_type == PT_LOAD && word >= start && word < end) {
                protection |= ((segment.p_flags & PF_W) ? PROT_WRITE : 0) | ((segment.p_flags & PF_X) ? PROT_EXEC : 0);
            }
        }
        return protection;
    }

    void overwrite(Elf64_Addr& word, Elf64_Addr value) const {
        if (word == value) {
            return;
        }
        const auto pageSize = static_cast<Elf64_Addr>(getpagesize());
        const auto address = reinterpret_cast<Elf64_Addr>(&word);
        void* page = at<void>(address / pageSize * pageSize);
        const int protection = protectionOf(address, pageSize);
        if (mprotect(page, pageSize, protection | PROT_WRITE) != 0) {
            throw std::system_error(errno, std::generic_category(), "A library's functions cannot be redirected");
        }
        word = value;
        mprotect(page, pageSize, protection);
    }

    Elf64_Addr m_base;
    std::span<const Elf64_Phdr> m_segments;
    std::span<const Elf64_Dyn> m_entries;
};

// A replacement may call the loader, whose lock is held while it lists the objects.
std::vector<LoadedObject> loadedObjects() {
    std::vector<LoadedObject> objects;
    dl_iterate_phdr(
        [](dl_phdr_info* info, std::size_t, void* list) {
            static_cast<std::vector<LoadedObject>*>(list)->emplace_back(*info);
            return 0;
        },
        &objects);
    return objects;
}

} // namespace

void redirectCupti(const Replacement& replacement) {
    const Replacement ofCupti = [&](const char* name) {
        return std::string_view(name).starts_with("cupti") ? replacement(name) : nullptr;
    };
    for (const LoadedObject& object : loadedObjects()) {
        if (object.names(DT_SONAME, "libcupti.so")) {
            object.redirectExports(ofCupti);
        } else if (object.names(DT_NEEDED, "libcupti.so")) {
            object.redirectImports(ofCupti);
        }
    }
}

void redirectImport(std::string_view library, std::string_view function, void* replacement) {
    for (const LoadedObject& object : loadedObjects()) {
        if (object.names(DT_SONAME, library)) {
            object.redirectImports([&](const char* name) { return name == function ? replacement : nullptr; });
        }
    }
}

} // namespace kdbg::cupti
