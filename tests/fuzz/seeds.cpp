#include "tests/fuzz/seeds.h"

#include "core/base/compression.h"
#include "core/base/files.h"
#include "core/base/names.h"
#include "core/session/session_file.h"
#include "tests/fuzz/folder_input.h"
#include "tests/fuzz/session_cells.h"
#include "tests/support/paths.h"

#include <algorithm>
#include <array>
#include <set>
#include <utility>

namespace kdbg::fuzz {
namespace {

namespace fs = std::filesystem;

/// Files below tests/data, of which only the start is taken: a short input is mutated to more effect.
struct Recordings {
    std::string_view target;
    std::string_view glob;
    std::size_t bytes;
    /// They make one seed together, and not one each.
    bool isFolder = false;
};

constexpr auto kRecordings = std::to_array<Recordings>({
    {"mlir", "*row_argmax.tt*", 16 << 10},
    {"mlir", "*matmul_tma_ws/*.ttgir", 8 << 10},
    {"mlir", "*attention.source", 6 << 10},
    {"mlir", "*.mlir", 8 << 10},
    {"mlir", "*passes/*", 24 << 10},
    {"mlir", "*xla/*softmax*.txt", 12 << 10},
    {"assembly", "*inlined.[ls]*", 16 << 10},
    {"assembly", "*inlined.ptx", 16 << 10},
    {"assembly", "*nvdisasm.txt", 6 << 10},
    {"assembly", "*.hlo", 8 << 10},
    {"assembly", "*after_optimizations.txt", 12 << 10},
    {"cubin", "*inlined.cubin", 64 << 10},
    {"cubin", "*.zebin", 64 << 10},
    {"spirv", "*.spv", 64 << 10},
    {"schedule", "*compiled/*.ttgir", 32 << 10},
    {"instrument", "*compiled/*_s3/*.ttgir", 32 << 10},
    {"interpreter", "*compiled/*.tt*ir", 48 << 10},
    {"interpreter", "*xla/*[0-9].ttir.txt", 8 << 10},
    {"prints", "*hopper/prints/*.log", 3 << 10},
    {"profiles", "*ncu_source.csv", 6 << 10},
    {"ir-files", "*/softmax.mlir", 8 << 10},
    {"ir-files", "*/inlined.*", 8 << 10},
    {"ir-files", "*/triton/scale.*[nv]", 8 << 10},
    {"folders", "*/level_zero/triton/scale.*", 8 << 10, true},
    {"folders", "*/ir/inlined.*", 8 << 10, true},
    {"folders", "*/prints/small.[lt]*", 3 << 10, true},
    {"folders", "*/jaxlib-0.5.0/*", 6 << 10, true},
    {"folders", "*/jaxlib-0.8.0/module_*", 8 << 10, true},
    {"xla", "*/libraries/dump/module_1325.*", 16 << 10, true},
    {"xla", "*/libraries/dump/module_9*", 16 << 10, true},
});

std::vector<fs::path> filesBelow(const fs::path& folder) {
    std::vector<fs::path> files;
    if (fs::exists(folder)) {
        std::copy_if(fs::recursive_directory_iterator(folder), {}, std::back_inserter(files),
                     [](const fs::directory_entry& entry) { return entry.is_regular_file(); });
    }
    std::ranges::sort(files);
    return files;
}

void addOwnSeeds(std::string_view target, std::vector<std::string>& seeds) {
    const fs::path own = test::sourcePath("tests/fuzz/seeds") / target;
    fs::path previous;
    for (const fs::path& file : filesBelow(own)) {
        const Bytes content = readFile(file);
        if (file.parent_path() == own) {
            seeds.emplace_back(content.view());
            continue;
        }
        if (std::exchange(previous, file.parent_path()) != file.parent_path()) {
            seeds.emplace_back();
        }
        seeds.back() += asPartOfFolder(file.filename().string(), content.view());
    }
}

void addRecordings(const Recordings& recordings, std::vector<std::string>& seeds) {
    static const std::vector<fs::path> data = filesBelow(test::dataPath(""));
    if (recordings.isFolder) {
        seeds.emplace_back();
    }
    for (const fs::path& file : data) {
        if (!matchesGlob(recordings.glob, file.string())) {
            continue;
        }
        const Bytes raw = readFile(file);
        const bool isPacked = isCompressed(raw.view());
        const Bytes start = (isPacked ? unpack(raw.view()).bytes : raw).slice(0, recordings.bytes);
        if (recordings.isFolder) {
            seeds.back() += asPartOfFolder((isPacked ? file.stem() : file.filename()).string(), start.view());
        } else {
            seeds.emplace_back(start.view());
        }
    }
}

/// One kernel for each family of op.
void addRecordedKernels(std::vector<std::string>& seeds) {
    std::set<std::string> names;
    const session::Session recorded = session::open(test::dataPath("sessions/operations.kdbgsession"));
    for (const session::Document& document : recorded.documents) {
        if (document.stage == ir::Stage::Ttir && document.content->size() < 16 << 10 &&
            names.insert(document.name).second) {
            seeds.emplace_back(document.content->readAll().view());
        }
    }
}

} // namespace

std::vector<std::string> seedsOf(std::string_view target) {
    std::vector<std::string> seeds = target == "session-cells" ? unchangingLines() : std::vector<std::string>();
    addOwnSeeds(target, seeds);
    if (target == "interpreter") {
        addRecordedKernels(seeds);
    }
    for (const Recordings& recordings : kRecordings) {
        if (recordings.target == target) {
            addRecordings(recordings, seeds);
        }
    }
    return seeds;
}

} // namespace kdbg::fuzz
