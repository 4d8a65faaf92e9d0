// Sorts the files of a dump into modules and instructions. XLA renames its files from one version to the next, so a
// file's name only says which module it is for, and its text says which kernel.

#include "core/base/error.h"
#include "core/base/text.h"
#include "core/import/xla/dump.h"
#include "core/ir/text/scanning.h"
#include "core/ir/xla_pass_log.h"

#include <algorithm>
#include <array>
#include <ranges>

namespace kdbg::importer {
namespace {

namespace fs = std::filesystem;

enum class Role { None, Unoptimised, Optimised, ThunkOwners, Thunks, Llvm, Ptx, FusionHlo, TritonIr, PassLog };

constexpr auto kEndings = std::to_array<std::pair<std::string_view, Role>>({
    {".before_optimizations.txt", Role::Unoptimised},
    {"after_optimizations.txt", Role::Optimised},
    {".thunk_metadata.txt", Role::ThunkOwners},
    {".thunk_sequence.txt", Role::Thunks},
    {".ptx", Role::Ptx},
    {".hlo", Role::FusionHlo},
    {".ttir", Role::TritonIr},
    {".ttir.txt", Role::TritonIr},
    {".triton-passes.log", Role::PassLog},
    {".xtile-to-triton.txt", Role::PassLog},
    {".triton-to-llvm.txt", Role::PassLog},
});

Role roleOf(std::string_view name) {
    if (name.ends_with(".ll") && name.find("ir-with-opt") != std::string_view::npos) {
        return Role::Llvm;
    }
    const auto* found = std::ranges::find_if(kEndings, [&](const auto& known) { return name.ends_with(known.first); });
    return found == kEndings.end() ? Role::None : found->second;
}

/// The 12 of `module_0012.jit_f.ptx` and of `triton_ir.module_0012.jit_f.ttir`.
std::optional<std::uint64_t> moduleNumberOf(std::string_view name) {
    constexpr std::string_view kPrefix = "module_";
    const std::size_t at = name.find(kPrefix);
    if (at == std::string_view::npos || (at > 0 && name[at - 1] != '.')) {
        return std::nullopt;
    }
    name.remove_prefix(at + kPrefix.size());
    return parseNumber<std::uint64_t>(name.substr(0, name.find('.')));
}

bool runsOnDevice(std::string_view opcode) {
    constexpr auto kOpcodes = std::to_array<std::string_view>(
        {"fusion", "custom-call", "sort", "scatter", "select-and-scatter", "rng-get-and-update-state", "fft",
         "async-start", "all-reduce", "all-reduce-start", "all-gather", "all-gather-start",
         "collective-permute-start"});
    return std::ranges::find(kOpcodes, opcode) != kOpcodes.end();
}

std::optional<Dim3> sizeAfter(std::string_view line, std::string_view label) {
    const std::size_t at = line.find(label);
    if (at == std::string_view::npos) {
        return std::nullopt;
    }
    line.remove_prefix(at + label.size());
    Dim3 size{};
    for (std::uint32_t& extent : size) {
        line.remove_prefix(std::min<std::size_t>(1, line.size()));
        const auto number = parseNumber<std::uint32_t>(ir::takeWord(line, ",]}"));
        if (!number) {
            return std::nullopt;
        }
        extent = *number;
    }
    return size;
}

class ModuleReader {
public:
    ModuleReader(InputFile& file, std::uint64_t number) {
        m_module.file = &file;
        m_module.number = number;
        m_module.hlo = std::make_shared<const ir::HloModule>(
            std::make_shared<const ir::Listing>(cleanText(file.bytes), ir::Stage::Hlo));
        const ir::HloModule& hlo = *m_module.hlo;
        for (const ir::ItemId item : hlo.scheduled()) {
            if (runsOnDevice(hlo[item].opcode)) {
                m_byKernel.emplace(ir::kernelNameOf(hlo[item].name), m_module.instructions.size());
                m_module.instructions.push_back(
                    {.item = item, .kernels = {{.name = ir::kernelNameOf(hlo[item].name)}}});
            }
        }
    }

    const std::string& name() const { return m_module.hlo->name(); }
    xla::Module finish() {
        readThunks(m_thunks.view());
        findCopies();
        return std::move(m_module);
    }

    /// False if the file is about a kernel that this module lacks.
    bool add(InputFile& file, Role role) {
        switch (role) {
        case Role::ThunkOwners: readThunkOwners(cleanText(file.bytes).view()); break;
        case Role::Thunks: m_thunks = cleanText(file.bytes); break;
        case Role::Llvm: readLlvm(cleanText(file.bytes).view()); break;
        case Role::Ptx: readPtx(cleanText(file.bytes).view()); break;
        // It repeats a part of the module, without the Python positions.
        case Role::FusionHlo: file.claimed = true; break;
        case Role::TritonIr:
        case Role::PassLog: {
            xla::Instruction* instruction = find(ir::xlaKernelIn(cleanText(file.bytes).view()));
            if (instruction == nullptr) {
                return false;
            }
            instruction->files.push_back(&file);
            file.claimed = true;
            break;
        }
        default: break;
        }
        return true;
    }

    void noteWritten(const Written& written) {
        m_module.begin = m_module.begin && m_module.begin->time <= written.time ? m_module.begin : written;
        m_module.end = m_module.end && m_module.end->time >= written.time ? m_module.end : written;
    }

private:
    xla::Instruction* find(std::string_view kernel) {
        const auto found = m_byKernel.find(kernel);
        return found == m_byKernel.end() ? nullptr : &m_module.instructions[found->second];
    }

    void share(xla::Instruction& first, xla::Instruction& copy) const {
        if (&first != &copy && copy.reuses.empty() && copy.files.empty() && !copy.kernels.front().grid) {
            copy.reuses = first.kernels.front().name;
            first.sharedWith.emplace_back((*m_module.hlo)[copy.item].name);
        }
    }

    // Identical fusions have one `deduplicated_name`, which need not be that of the one whose kernel they use.
    void findCopies() {
        std::map<std::string_view, std::vector<xla::Instruction*>> groups;
        for (xla::Instruction& instruction : m_module.instructions) {
            if (const std::string_view name = (*m_module.hlo)[instruction.item].attribute("deduplicated_name");
                !name.empty()) {
                groups[name].push_back(&instruction);
            }
        }
        for (auto& [name, group] : groups) {
            std::ranges::stable_partition(
                group, [](const xla::Instruction* one) { return one->kernels.front().grid || !one->files.empty(); });
            for (xla::Instruction* copy : group) {
                share(*group.front(), *copy);
            }
        }
    }

    // Newer XLA numbers its thunks, and says in a text proto which instruction each is for.
    void readThunkOwners(std::string_view text) {
        std::string owner;
        while (!text.empty()) {
            const std::string_view line = takeLine(text);
            if (const auto name = ir::fieldOf(line, "profile_annotation:")) {
                owner = ir::kernelNameOf(*name);
            } else if (const auto id = ir::numberField(line, "thunk_id:")) {
                m_thunkOwners[*id] = std::exchange(owner, {});
            }
        }
    }

    // `kernel = NAME, launch dimensions = blocks: {8, 1, 1}, threads/block: {...}`, or
    // `001: kCustomKernel [...] NAME grid: [8, 1, 1] threads: [...]`.
    void readThunks(std::string_view text) {
        while (!text.empty()) {
            const std::string_view line = trim(takeLine(text));
            const std::size_t end = std::min(line.find(", launch dimensions"), line.find(" grid: "));
            if (end == std::string_view::npos) {
                continue;
            }
            const bool older = line[end] == ',';
            const std::string_view head = line.substr(0, end);
            xla::Thunk thunk{std::string(head.substr(head.rfind(' ') + 1)),
                             sizeAfter(line, older ? "blocks: " : "grid: "),
                             sizeAfter(line, older ? "threads/block: " : "threads: ")};
            const auto id = parseNumber<std::uint32_t>(line.substr(0, line.find(':')));
            xla::Instruction* owner = id && m_thunkOwners.contains(*id) ? find(m_thunkOwners[*id]) : nullptr;
            if (xla::Instruction* named = find(thunk.name); named != nullptr) {
                if (owner != nullptr) {
                    share(*named, *owner);
                }
                owner = named;
            }
            if (owner != nullptr && std::ranges::none_of(owner->kernels, [&](const xla::Thunk& known) {
                    return known.grid && known.name == thunk.name;
                })) {
                std::erase_if(owner->kernels, [](const xla::Thunk& guessed) { return !guessed.grid; });
                m_byKernel.emplace(thunk.name, static_cast<std::size_t>(owner - m_module.instructions.data()));
                owner->kernels.push_back(std::move(thunk));
            }
        }
    }

    void readLlvm(std::string_view text) {
        xla::Instruction* current = nullptr;
        while (!text.empty()) {
            const std::string_view line = takeLine(text);
            if (line.starts_with("define ")) {
                std::string_view rest = line.substr(line.find('@') + 1);
                current = find(ir::takeWord(rest, "("));
                current = current != nullptr && current->llvm.empty() ? current : nullptr;
            }
            if (current != nullptr) {
                current->llvm.append(line).push_back('\n');
            }
            current = line == "}" ? nullptr : current;
        }
    }

    void readPtx(std::string_view text) {
        constexpr std::string_view kEntry = ".visible .entry ";
        std::string head;
        xla::Instruction* current = nullptr;
        std::ptrdiff_t depth = 0;
        while (!text.empty()) {
            const std::string_view line = takeLine(text);
            if (line.starts_with(".version") || line.starts_with(".target") || line.starts_with(".address_size")) {
                head.append(line).push_back('\n');
            } else if (line.starts_with(kEntry)) {
                std::string_view rest = line.substr(kEntry.size());
                current = find(ir::takeWord(rest, "("));
                depth = 0;
                if (current != nullptr) {
                    current->ptx = head + '\n';
                }
            }
            if (current != nullptr) {
                current->ptx.append(line).push_back('\n');
                depth += std::ranges::count(line, '{') - std::ranges::count(line, '}');
                current = depth == 0 && line.starts_with('}') ? nullptr : current;
            }
        }
    }

    xla::Module m_module;
    std::map<std::string, std::size_t, std::less<>> m_byKernel;
    std::map<std::uint32_t, std::string> m_thunkOwners;
    Bytes m_thunks;
};

using Readers = std::map<std::pair<fs::path, std::uint64_t>, ModuleReader>;

/// A log has no number, and XLA writes over it when it compiles a module of the same name again.
ModuleReader* addLog(Readers& readers, InputFile& file) {
    const fs::path folder = file.path.parent_path();
    const std::ranges::subrange beside(readers.lower_bound({folder, 0}), readers.upper_bound({folder, UINT64_MAX}));
    for (auto& [key, reader] : std::views::reverse(beside)) {
        if (file.name.starts_with(reader.name() + '.') && reader.add(file, Role::PassLog)) {
            return &reader;
        }
    }
    return nullptr;
}

Readers openModules(const Import& import) {
    Readers readers;
    for (InputFile& file : import.files) {
        const auto number = moduleNumberOf(file.name);
        if (!file.claimed && number && roleOf(file.name) == Role::Optimised && looksLikeText(file.bytes.view()) &&
            file.bytes.size() <= ir::kLargestDocument) {
            import.progress.report("Reading HLO", static_cast<double>(&file - import.files.data()) /
                                                      static_cast<double>(import.files.size()));
            readers.try_emplace({file.path.parent_path(), *number}, file, *number);
        }
    }
    return readers;
}

} // namespace

bool isUsefulXlaFile(std::string_view name) {
    return roleOf(name) != Role::None && roleOf(name) != Role::FusionHlo;
}

std::vector<xla::Module> xla::readModules(const Import& import, const WhenWritten& whenWritten) {
    Readers readers = openModules(import);
    for (InputFile& file : import.files) {
        const Role role = file.claimed ? Role::None : roleOf(file.name);
        if (role == Role::None || file.bytes.size() > ir::kLargestDocument) {
            continue;
        }
        ModuleReader* reader = nullptr;
        if (const auto number = moduleNumberOf(file.name); !number) {
            reader = role == Role::PassLog ? addLog(readers, file) : nullptr;
        } else if (const auto found = readers.find({file.path.parent_path(), *number}); found != readers.end()) {
            reader = &found->second;
            reader->add(file, role);
        }
        if (reader != nullptr && whenWritten) {
            reader->noteWritten(whenWritten(file));
        }
    }
    std::vector<Module> modules;
    modules.reserve(readers.size());
    for (auto& [key, reader] : readers) {
        modules.push_back(reader.finish());
    }
    std::ranges::stable_sort(modules, {}, [](const Module& module) { return module.end.value_or(Written()).time; });
    return modules;
}

} // namespace kdbg::importer
