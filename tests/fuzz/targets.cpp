#include "tests/fuzz/targets.h"

#include "collectors/spool/format.h"
#include "core/base/compression.h"
#include "core/base/error.h"
#include "core/base/files.h"
#include "core/base/text.h"
#include "core/import/inputs.h"
#include "core/instrument/instrument.h"
#include "core/instrument/proposals.h"
#include "core/instrument/windows/walk.h"
#include "core/interpreter/agreement.h"
#include "core/interpreter/run.h"
#include "core/ir/cubin.h"
#include "core/ir/detect.h"
#include "core/ir/spirv.h"
#include "core/schedule/text.h"
#include "core/session/session_file.h"
#include "tests/fuzz/exercise.h"
#include "tests/fuzz/folder_input.h"
#include "tests/fuzz/session_cells.h"
#include "tests/support/paths.h"

#include <array>
#include <fstream>

namespace kdbg::fuzz {
namespace {

Bytes copyOf(std::string_view input) {
    return Bytes(std::string(input));
}

std::filesystem::path scratchFile(const std::string& name, std::string_view content) {
    static const TemporaryDirectory folder;
    std::ofstream(folder / name, std::ios::binary) << content;
    return folder / name;
}

void readText(std::string_view input) {
    const Bytes text = cleanText(copyOf(input));
    const ir::Stage stage = ir::detectStage(text.view(), ir::detectSyntax(text.view()));
    exercise(std::make_shared<const ir::Listing>(text, stage));
}

void readSchedule(std::string_view input) {
    const ir::Module module(cleanText(copyOf(input)));
    for (const schedule::Loop& loop : schedule::analyse(module)) {
        schedule::summaryOf(loop);
        schedule::drawText(loop);
    }
    instrument::proposeOrders(module, 1);
}

void readForEditing(std::string_view input) {
    const ir::Module module(cleanText(copyOf(input)));
    instrument::Request request{.probe = true};
    for (const instrument::Watchable& watchable : instrument::watchables({module})) {
        request.watches.push_back(watchable.spec);
    }
    instrument::instrument({module}, request);
}

/// Each pointer has a small tensor of its own, and each scalar is 64.
void interpret(std::string_view input) {
    const ir::Module module(cleanText(copyOf(input)));
    const ir::OpId function = triton::kernelFunction(module);
    const tensor::Tensor ones{
        .type = tensor::ElementType::U8, .shape = {1 << 14}, .data = makeBlob(std::string(1 << 14, '\1'))};
    std::vector<interpreter::Input> inputs;
    for (const ir::ValueId parameter : module.arguments(module.body(function))) {
        inputs.push_back(triton::typeOf(module, parameter).isAddress() ? interpreter::Input{.tensor = ones}
                                                                       : interpreter::Input{.bits = 64});
    }
    const interpreter::Kernel kernel(module, function, {.effects = true});
    const interpreter::Launch launch = bindLaunch(module, function, inputs, Dim3{1, 1, 1});
    interpreter::Memory memory(launch.regions);
    run(kernel, launch, memory, {.seconds = 1, .mostOps = 10'000});
    for (const interpreter::Region& region : launch.regions) {
        kernel.describe(compareMemory(memory, region.address, ones).whyUnknown);
    }
    instrument::walkWindows(module, function, {});
}

void readBinary(std::string_view input) {
    if (ir::looksLikeCubin(input)) {
        exercise(std::make_shared<const ir::Listing>(copyOf(input), ir::Stage::Cubin));
    }
}

void readSpirv(std::string_view input) {
    if (ir::looksLikeSpirv(input)) {
        exercise(std::make_shared<const ir::Listing>(copyOf(input), ir::Stage::Other));
    }
}

/// Through all the importers, as `kdbg import` would.
void readFileOfAnyKind(std::string_view input) {
    // The limit on unpacking is far above the fuzzer's on memory.
    if (isCompressed(input)) {
        unpack(input, 1 << 24);
    }
    exercise(importer::open(scratchFile("input", input)));
}

/// The first line is the user's `--as`.
void readRetyped(std::string_view input) {
    const importer::Options options{.as = std::string(takeLine(input))};
    exercise(importer::open(scratchFile("input", input), options));
}

void readFolderAfter(std::vector<std::filesystem::path> inputs, std::string_view input) {
    const TemporaryDirectory folder;
    unpackFolder(input, folder.path());
    inputs.push_back(folder.path());
    exercise(importer::open(inputs));
}

void readFolder(std::string_view input) {
    readFolderAfter({}, input);
}

/// A dump's kernels are joined to the launches of a capture.
void readXlaDump(std::string_view input) {
    readFolderAfter({test::dataPath("xla/libraries/run.kdbgsession")}, input);
}

/// The input is the spools of one capture, end to end.
void readSpools(std::string_view input) {
    std::vector<std::filesystem::path> files;
    while (!input.empty() && files.size() < 8) {
        const std::string_view one = input.substr(0, input.find(spool::kMagic, 1));
        files.push_back(
            scratchFile(fmt::format("{}-{}{}", spool::kCollectorRole, files.size(), spool::kExtension), one));
        input.remove_prefix(one.size());
    }
    exercise(importer::open(files));
}

void readSession(std::string_view input) {
    exercise(session::open(copyOf(input), "input"));
}

void readSessionWithChangedCells(std::string_view input) {
    const std::filesystem::path file = scratchFile("changed", soundSession().view());
    changeCells(file, input);
    exercise(session::open(file));
}

// Targets that share a function differ in their seeds.
constexpr auto kTargets = std::to_array<Target>({
    {"mlir", readText},
    {"assembly", readText},
    {"cubin", readBinary},
    {"spirv", readSpirv},
    {"schedule", readSchedule},
    {"instrument", readForEditing},
    {"interpreter", interpret},
    {"prints", readFileOfAnyKind},
    {"tensors", readFileOfAnyKind},
    {"traces", readFileOfAnyKind},
    {"profiles", readFileOfAnyKind},
    {"ir-files", readFileOfAnyKind},
    {"compressed", readFileOfAnyKind},
    {"retyped", readRetyped},
    {"folders", readFolder},
    {"xla", readXlaDump},
    {"spool", readSpools},
    {"session", readSession},
    {"session-cells", readSessionWithChangedCells},
});

} // namespace

void Target::run(std::string_view input) const {
    try {
        read(input);
    } catch (const Error&) {
        return;
    }
}

std::span<const Target> targets() {
    return kTargets;
}

} // namespace kdbg::fuzz
