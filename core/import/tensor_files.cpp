#include "core/base/error.h"
#include "core/base/finding_kinds.h"
#include "core/base/text.h"
#include "core/import/importer.h"
#include "core/import/tensor_formats.h"
#include "core/tensor/properties.h"

#include <ranges>

namespace kdbg::importer {
namespace {

using tensor::Tensor;

/// Larger IR is not read a second time only to list constants that hold one value.
constexpr std::size_t kLargestTextWithSplats = 1 << 20;

bool isPickle(const InputFile& file) {
    const std::string_view data = file.bytes.view();
    return data.size() > 2 && data[0] == '\x80' && data[1] >= 2 && data[1] <= 5;
}

std::vector<Tensor> readText(const InputFile& file, std::string_view name, const Import& import) {
    if (!file.claimed && trim(cleanText(file.bytes.slice(0, 4096)).view()).starts_with("dense<")) {
        const Bytes text = cleanText(file.bytes);
        std::vector<std::string> problems;
        std::vector<Tensor> constants = readDenseConstants(text, true, problems);
        if (!problems.empty()) {
            throw Error(problems.front());
        }
        for (Tensor& constant : constants) {
            constant.origin = {};
        }
        return constants;
    }
    if (file.claimed || file.bytes.view().find('=') == std::string_view::npos) {
        return {};
    }
    IreeLaunches launches;
    return readIreeText(cleanText(file.bytes).view(), name, import.session, launches);
}

/// An archive may hold labels and settings beside its arrays. It is refused only if it holds nothing else.
std::vector<Tensor> usableTensors(ArchiveTensors archive, const InputFile& file, session::Session& session) {
    for (const auto& [name, reason] : archive.skipped) {
        if (archive.tensors.empty()) {
            fail("'{}': {}", printable(name), reason);
        }
        session.warn(FindingKind::LeftOut,
                     fmt::format("{}: '{}' was skipped: {}.", file.path.string(), printable(name), reason));
    }
    return std::move(archive.tensors);
}

std::vector<Tensor> readTensors(const InputFile& file, const Import& import) {
    const std::string_view data = file.bytes.view();
    const std::string name = std::filesystem::path(file.name).stem().string();
    if (isNpy(data)) {
        return readNpy(file.bytes, name);
    }
    if (isZip(data) && (file.named || file.name.ends_with(".npz"))) {
        return usableTensors(readNpz(file.bytes, import.progress), file, import.session);
    }
    if (isSafetensors(data)) {
        return usableTensors(readSafetensors(file.bytes), file, import.session);
    }
    if (isPickle(file) && file.named && !file.claimed && !import.options.as) {
        fail("it is a pickle, which kdbg never loads; save the tensors as safetensors or .npy");
    }
    return looksLikeText(data) ? readText(file, name, import) : std::vector<Tensor>();
}

/// Only for IR that came as a file in this import: a saved session holds its constants already.
void importConstants(const InputFile& file, const Import& import) {
    for (const session::Document& document : import.session.documents | std::views::reverse) {
        if (document.name != file.path.native() || document.stage < ir::Stage::Mlir ||
            document.stage > ir::Stage::Ttgir) {
            continue;
        }
        const Bytes text = document.content->readAll();
        // Triton's IR is full of splats, which say nothing as pictures. So is XLA's tiled form of it.
        const bool withSplats = document.stage == ir::Stage::Mlir && text.size() <= kLargestTextWithSplats &&
                                text.view().find("xtile.entry_func") == std::string_view::npos;
        std::vector<std::string> problems;
        for (Tensor& constant : readDenseConstants(text, withSplats, problems)) {
            constant.origin.kernel = document.kernel;
            constant.properties.emplace(tensor::kFile, file.path.string());
            import.session.add(std::move(constant));
        }
        if (!problems.empty()) {
            import.session.warn(FindingKind::LeftOut,
                                fmt::format("{}: a constant is left out: {}", file.path.string(), problems.front()));
        }
        return;
    }
}

} // namespace

Tensor rawTensor(std::string name, const Bytes& data) {
    Tensor raw{.name = std::move(name),
               .type = tensor::ElementType::U8,
               .shape = {static_cast<std::int64_t>(data.size())},
               .data = makeBlob(data)};
    setFlag(raw, tensor::kTypeGuessed);
    return raw;
}

void addComplexAxis(Tensor& tensor) {
    tensor.shape.push_back(2);
    if (!tensor.strides.empty()) {
        for (std::int64_t& stride : tensor.strides) {
            stride *= 2;
        }
        tensor.strides.push_back(1);
    }
    tensor.notes.emplace_back("The values are complex: the last axis holds the real and the imaginary part.");
}

void importTensorFiles(const Import& import) {
    for (InputFile& file : import.files) {
        try {
            if (file.claimed) {
                importConstants(file, import);
            }
            for (Tensor& tensor : readTensors(file, import)) {
                tensor.properties.emplace(tensor::kFile, file.path.string());
                validate(tensor);
                import.session.add(std::move(tensor));
                file.claimed = true;
            }
        } catch (const Error& error) {
            if (file.named) {
                fail("{}: {}", file.path.string(), error.what());
            }
            warnOfSkippedFile(import.session, file.path, fmt::format("{}: {}", file.path.string(), error.what()));
        }
    }
}

} // namespace kdbg::importer
