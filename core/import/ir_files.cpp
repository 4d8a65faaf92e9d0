#include "core/base/error.h"
#include "core/base/text.h"
#include "core/import/importer.h"
#include "core/import/ir_grouping.h"
#include "core/import/ir_metadata.h"
#include "core/import/ir_sources.h"
#include "core/import/pasted_text.h"
#include "core/ir/bytecode.h"
#include "core/ir/cubin.h"
#include "core/ir/demangle.h"
#include "core/ir/detect.h"
#include "core/ir/spirv.h"
#include "core/tensor/prints/print_line.h"

#include <algorithm>
#include <set>

namespace kdbg::importer {
namespace fs = std::filesystem;
namespace {

using ir::Stage;

/// So much of a file that is too large is enough to tell whether it is IR.
constexpr std::size_t kHeadOfHugeFile = 1 << 20;

struct IrFile {
    InputFile* input = nullptr;
    Bytes content;
    ir::ListingPtr listing;
    std::optional<Properties> metadata;
    IrFileName name;
};

/// Programs hold IR in their strings, and are still not IR.
bool isProgramText(std::string_view name) {
    return name.ends_with(".py") || name.ends_with(".cc") || name.ends_with(".cpp") || name.ends_with(".h") ||
           name.ends_with(".cu") || name.ends_with(".td") || name.ends_with(".md") || name.ends_with(".ipynb");
}

std::optional<IrFile> withListing(InputFile& input, const Bytes& content, Stage stage, const Progress& progress) {
    IrFile file{&input, content, nullptr, std::nullopt, parseIrFileName(input.name, stage == Stage::Hlo)};
    const bool first = file.name.first && (stage == Stage::Ttir || stage == Stage::Mlir || stage == Stage::Ttgir);
    file.listing = std::make_shared<const ir::Listing>(content, first ? Stage::Frontend : stage, progress);
    return file;
}

/// The length of a time such as "2026-01-31T09:30:00.123Z", which the logs of CI and of containers put first.
std::size_t timestampLength(std::string_view line) {
    const std::string_view word = line.substr(0, line.find_first_not_of("0123456789-:.+TZ"));
    return word.size() >= 19 && word[4] == '-' && word[10] == 'T' && word[13] == ':' ? word.size() : 0;
}

/// Keeps every line, so that line numbers stay those of the file.
std::string withoutLinePrefixes(std::string_view text) {
    std::string bare;
    while (!text.empty()) {
        std::string_view line = takeLine(text);
        if (const std::size_t time = timestampLength(line); time != 0) {
            line.remove_prefix(std::min(time + 1, line.size()));
        }
        bare.append(line.substr(tensor::launcherPrefixLength(line))).push_back('\n');
    }
    return bare;
}

/// A launcher or a log may have put something before every line. It is dropped only where that mends the text.
std::optional<IrFile> readMlir(InputFile& input, const Bytes& text, const Progress& progress) {
    auto file = withListing(input, text, ir::detectStage(text.view(), ir::Syntax::Mlir), progress);
    if (!file || (file->listing->problems().empty() && file->listing->itemCount() != 0)) {
        return file;
    }
    const Bytes bare(withoutLinePrefixes(text.view()));
    if (bare.view().size() >= text.view().size()) {
        return file;
    }
    auto mended = withListing(input, bare, ir::detectStage(bare.view(), ir::Syntax::Mlir), progress);
    return mended && mended->listing->itemCount() > file->listing->itemCount() ? mended : file;
}

std::optional<IrFile> recognise(InputFile& input, const Progress& progress) {
    const std::string_view raw = input.bytes.view();
    if (ir::looksLikeCubin(raw)) {
        ir::readCubin(raw);
        return withListing(input, input.bytes, Stage::Cubin, progress);
    }
    if (ir::looksLikeSpirv(raw)) {
        return withListing(input, input.bytes, Stage::Other, progress);
    }
    if (input.named && raw.starts_with("BC\xc0\xde")) {
        fail("this is LLVM bitcode; convert it to text with `llvm-dis`");
    }
    const bool bytecode = ir::looksLikeBytecode(raw);
    if (!bytecode && (!looksLikeText(raw) || (!input.named && isProgramText(input.name)))) {
        return std::nullopt;
    }
    if (raw.size() > ir::kLargestDocument) {
        if (bytecode ||
            ir::detectSyntax(cleanText(input.bytes.slice(0, kHeadOfHugeFile)).view()) != ir::Syntax::Plain) {
            ir::checkDocumentSize(raw.size());
        }
        return std::nullopt;
    }
    const Bytes text = bytecode ? Bytes(ir::bytecodeToText(raw)) : cleanText(input.bytes);
    if (auto metadata = trim(text.view()).starts_with('{') ? readKernelMetadata(text.view()) : std::nullopt) {
        auto file = withListing(input, text, Stage::Metadata, progress);
        file->metadata = std::move(metadata);
        return file;
    }
    const ir::Syntax detected = ir::detectSyntax(text.view());
    // A fragment in an unknown dialect may have no line that could only be MLIR.
    const bool byName = detected == ir::Syntax::Plain && input.name.ends_with(".mlir");
    if (detected == ir::Syntax::Plain && !byName) {
        // A log of prints may be huge, and the later importers need not clean it again.
        input.bytes = text.view().find(") idx (") == std::string_view::npos ? input.bytes : text;
        return std::nullopt;
    }
    const Bytes code = withPlainSpaces(text);
    const ir::Syntax syntax = byName ? ir::Syntax::Mlir : detected;
    auto file = syntax == ir::Syntax::Mlir ? readMlir(input, code, progress)
                                           : withListing(input, code, ir::detectStage(code.view(), syntax), progress);
    const bool empty = file->listing->itemCount() == 0 && file->listing->problems().empty();
    return empty && (byName || !input.named) ? std::nullopt : file;
}

std::string kernelName(const std::vector<IrFile>& files) {
    for (const IrFile& file : files) {
        if (file.metadata && file.metadata->contains("name")) {
            return file.metadata->at("name");
        }
    }
    for (const IrFile& file : files) {
        const ir::Listing& listing = *file.listing;
        // Triton's first IR holds the functions that the kernel calls too, after it.
        const bool one =
            listing.functions().size() == 1 || listing.stage() == Stage::Frontend || listing.stage() == Stage::PassLog;
        if (one && listing.stage() != Stage::Hlo && !listing.functions().empty() &&
            !listing.functions().front().name.empty()) {
            return ir::demangle(listing.functions().front().name);
        }
    }
    const IrFileName& name = files.front().name;
    return name.xlaModule.empty() || !name.key.starts_with("module_") ? name.key : name.xlaModule;
}

// A listing or a log is named by whoever saved it. It joins its kernel if only one has that name.
void joinStrays(std::vector<std::vector<IrFile>>& kernels) {
    std::multimap<std::string, std::size_t> byName;
    std::vector<std::size_t> strays;
    for (std::size_t index = 0; index < kernels.size(); ++index) {
        const Stage stage = kernels[index].front().listing->stage();
        if (kernels[index].size() == 1 && (stage == Stage::Sass || stage == Stage::PassLog)) {
            strays.push_back(index);
        } else {
            byName.emplace(kernelName(kernels[index]), index);
        }
    }
    for (const std::size_t stray : strays) {
        if (const std::string name = kernelName(kernels[stray]); byName.count(name) == 1) {
            kernels[byName.find(name)->second].push_back(std::move(kernels[stray].front()));
            kernels[stray].clear();
        }
    }
    std::erase_if(kernels, [](const std::vector<IrFile>& files) { return files.empty(); });
}

void addKernel(session::Session& session, std::vector<IrFile>& files) {
    std::ranges::stable_sort(files, {}, [](const IrFile& file) { return file.listing->stage(); });
    session::Kernel kernel{kernelName(files), std::nullopt, {}};
    for (const IrFile& file : files) {
        if (file.metadata) {
            kernel.properties = *file.metadata;
        } else if (file.listing->stage() == Stage::Cubin) {
            kernel.binary = hashOf(file.content.view());
        }
    }
    // A session that was opened with these files may know the same binary.
    const auto same = std::ranges::find_if(session.kernels, [&](const session::Kernel& known) {
        return kernel.binary && known.binary == kernel.binary && known.name == kernel.name;
    });
    const bool known = same != session.kernels.end();
    const KernelId id = known ? static_cast<KernelId>(same - session.kernels.begin()) : session.add(kernel);
    session.kernels[indexOf(id)].properties.merge(kernel.properties);
    for (const IrFile& file : files) {
        const Stage stage = file.listing->stage();
        if (const auto held = known ? session.documentOf(id, stage) : std::nullopt;
            held && session[*held].content->hash() == file.listing->hash()) {
            continue;
        }
        session::Document document{
            file.input->path.string(), stage, id, ir::blobWithListing(file.content, file.listing), {}};
        if (!file.name.xlaModule.empty()) {
            document.properties["xla_module"] = file.name.xlaModule;
        }
        session.add(std::move(document));
    }
}

} // namespace

void importIrFiles(const Import& import) {
    std::vector<std::vector<IrFile>> kernels;
    std::map<std::pair<fs::path, std::string>, std::size_t> latest;
    for (InputFile& input : import.files) {
        import.progress.report("Reading IR", static_cast<double>(&input - import.files.data()) /
                                                 static_cast<double>(import.files.size()));
        std::optional<IrFile> file;
        try {
            file = input.claimed ? std::nullopt : recognise(input, import.progress);
        } catch (const Error& error) {
            if (input.named) {
                fail("{}: {}", input.path.string(), error.what());
            }
            warnOfSkippedFile(import.session, input.path, fmt::format("{}: {}", input.path.string(), error.what()));
        }
        if (!file) {
            continue;
        }
        input.claimed = true;
        auto [group, added] = latest.try_emplace({input.path.parent_path(), file->name.key}, kernels.size());
        if (added || std::ranges::any_of(kernels[group->second],
                                         [&](const IrFile& other) { return other.name.ending == file->name.ending; })) {
            group->second = kernels.size();
            kernels.emplace_back();
        }
        kernels[group->second].push_back(std::move(*file));
    }
    // JSON that merely looks like Triton's makes no kernel, unless the user named it.
    std::erase_if(kernels, [](const std::vector<IrFile>& files) {
        const bool stray = files.size() == 1 && files.front().metadata && !files.front().metadata->contains("name");
        files.front().input->claimed = !stray;
        return stray;
    });
    joinStrays(kernels);
    std::set<std::string> sources;
    for (std::vector<IrFile>& files : kernels) {
        addKernel(import.session, files);
        for (const IrFile& file : files) {
            std::ranges::move(file.listing->files(), std::inserter(sources, sources.end()));
        }
    }
    addSources(import, sources);
}

} // namespace kdbg::importer
