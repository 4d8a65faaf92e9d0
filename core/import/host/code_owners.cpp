#include "core/import/host/code_owners.h"

#include "core/base/ascii.h"

#include <algorithm>

namespace kdbg::importer::host {
namespace {

using session::CodeOwner;

constexpr auto kFrameworks = std::to_array<std::string_view>({"functorch", "jax", "jaxlib", "torch", "triton"});

// torch.profiler removes from each path the entry of sys.path that it starts with, so only the name is left to go by.
constexpr std::string_view kStandardModules =
    " _collections_abc _weakrefset abc argparse ast asyncio bisect collections concurrent contextlib contextvars copy "
    "copyreg ctypes dataclasses datetime decimal dis enum fnmatch fractions functools genericpath gzip heapq importlib "
    "inspect io json linecache logging multiprocessing numbers operator os pathlib pickle posixpath queue random re "
    "runpy selectors shutil signal socket subprocess tempfile threading tokenize traceback types typing unittest uuid "
    "warnings weakref ";
constexpr std::string_view kKnownLibraries =
    " PIL _pytest accelerate apex bitsandbytes cupy datasets deepspeed diffusers einops fla flash_attn flashinfer "
    "huggingface_hub liger_kernel lightning lightning_fabric numpy pandas peft pluggy pytest pytorch_lightning "
    "safetensors scipy sglang sympy timm tokenizers torch_geometric torchao torchaudio torchmetrics torchvision tqdm "
    "transformer_engine transformers trl typing_extensions vllm xformers ";

std::string_view packageOf(std::string_view relative) {
    return relative.substr(0, relative.find_first_of("/."));
}

bool isListed(std::string_view list, std::string_view name) {
    return !name.empty() && contains(list, ' ' + std::string(name) + ' ');
}

bool isFramework(std::string_view relative) {
    return std::ranges::find(kFrameworks, packageOf(relative)) != kFrameworks.end();
}

/// Inductor names a file by a hash of its text, in a folder of two of the hash's letters.
bool isInductors(std::string_view file) {
    const std::string_view name = file.substr(file.rfind('/') + 1);
    return name.size() == 55 && name.starts_with('c') && name.ends_with(".py") &&
           name.find_first_not_of("abcdefghijklmnopqrstuvwxyz234567") == 52;
}

/// As in /usr/lib/python3.12/runpy.py.
bool isInStandardLibrary(std::string_view file) {
    return contains(file, "/lib/python3") || contains(file, "/lib64/python3");
}

} // namespace

void CodeOwners::addFramework(std::string_view folder) {
    if (folder.size() > 1) {
        m_frameworks.insert(std::string(folder) + '/');
    }
}

std::optional<CodeOwner> CodeOwners::ownerOf(std::string_view file) const {
    if (contains(file, "lib/kdbg/python/")) {
        return std::nullopt;
    }
    if (file.starts_with("<frozen ") ||
        std::ranges::any_of(m_frameworks, [&](const std::string& folder) { return file.starts_with(folder); })) {
        return CodeOwner::Framework;
    }
    if (file.starts_with('<') || isInductors(file)) {
        const bool isTyped = file == "<stdin>" || file.starts_with("<ipython-") || file.starts_with("<python-input-");
        return isTyped ? CodeOwner::User : CodeOwner::Generated;
    }
    constexpr std::string_view kPackages = "-packages/";
    if (const std::size_t at = file.rfind(kPackages);
        at != std::string_view::npos &&
        (file.substr(0, at).ends_with("site") || file.substr(0, at).ends_with("dist"))) {
        return isFramework(file.substr(at + kPackages.size())) ? CodeOwner::Framework : CodeOwner::Library;
    }
    if (isInStandardLibrary(file) || isFramework(file) || isListed(kStandardModules, packageOf(file))) {
        return CodeOwner::Framework;
    }
    // A package's command, such as bin/pytest, only starts the program.
    const std::size_t bin = file.rfind("/bin/");
    const bool isCommand = bin != std::string_view::npos && file.find_first_of("/.", bin + 5) == std::string_view::npos;
    return isCommand || isListed(kKnownLibraries, packageOf(file)) ? CodeOwner::Library : CodeOwner::User;
}

std::optional<session::StackId> CodeOwners::push(session::HostWorkBuilder& builder,
                                                 std::optional<session::StackId> caller, session::Frame frame) {
    const auto [known, isNew] = m_known.try_emplace(frame.file);
    if (isNew) {
        known->second = ownerOf(frame.file);
    }
    if (!known->second) {
        return caller;
    }
    frame.owner = *known->second;
    // What `python -c` runs has the same name as the code that a library makes with exec().
    if (frame.file == "<string>") {
        const session::HostWork& work = builder.work();
        const session::Frame* outer = caller ? &work[work[*caller].frame] : nullptr;
        const bool isTyped = !outer || (outer->file == frame.file && outer->owner == CodeOwner::User);
        frame.owner = isTyped ? CodeOwner::User : frame.owner;
    }
    return builder.push(caller, frame);
}

} // namespace kdbg::importer::host
