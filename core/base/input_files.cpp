#include "core/base/input_files.h"

#include "core/base/files.h"
#include "core/base/mapped_file.h"

#include <algorithm>
#include <map>
#include <mutex>

namespace kdbg {
namespace fs = std::filesystem;
namespace {

struct NotedInput {
    FileVersion version;
    std::shared_ptr<const MappedFile> mapping;
    InputUse use = InputUse::Used;
    std::uint64_t mark = 0;
};

struct NotedInputs {
    std::mutex mutex;
    std::map<std::string, NotedInput> byPath;
    std::uint64_t mark = 0;
};

NotedInputs& notedInputs() {
    static NotedInputs inputs;
    return inputs;
}

/// So that no lock is held while a slow file system answers.
std::map<std::string, NotedInput> copyOfInputs() {
    const std::scoped_lock lock(notedInputs().mutex);
    return notedInputs().byPath;
}

} // namespace

void noteInput(const fs::path& path, const std::optional<FileVersion>& version, const Bytes& content, InputUse use) {
    if (!version) {
        return;
    }
    NotedInputs& inputs = notedInputs();
    const std::scoped_lock lock(inputs.mutex);
    const NotedInput input{*version, use == InputUse::Used ? MappedFile::holding(content) : nullptr, use, inputs.mark};
    const auto [noted, isNew] = inputs.byPath.try_emplace(fs::absolute(path), input);
    if (!isNew && (use >= noted->second.use || noted->second.mark < inputs.mark)) {
        noted->second = input;
    }
}

Bytes readInput(const fs::path& path) {
    const std::optional<FileVersion> version = versionOf(path);
    Bytes content = readFile(path);
    noteInput(path, version, content);
    return content;
}

InputUse useAsInput(const fs::path& path) {
    InputUse use = InputUse::None;
    for (const auto& [inputPath, input] : copyOfInputs()) {
        if (std::error_code absent; fs::equivalent(inputPath, path, absent)) {
            use = std::max(use, input.use);
        }
    }
    return use;
}

void requireIntactInputs() {
    const std::scoped_lock lock(notedInputs().mutex);
    for (const auto& [path, input] : notedInputs().byPath) {
        if (input.mapping) {
            input.mapping->requireIntact();
        }
    }
}

std::vector<fs::path> changedInputs() {
    std::vector<fs::path> changed;
    for (const auto& [path, input] : copyOfInputs()) {
        if (input.use == InputUse::Used && versionOf(fs::path(path)).value_or(input.version) != input.version) {
            changed.emplace_back(path);
        }
    }
    return changed;
}

std::uint64_t markInputs() {
    const std::scoped_lock lock(notedInputs().mutex);
    return ++notedInputs().mark;
}

void forgetInputsBefore(std::uint64_t mark) {
    const std::scoped_lock lock(notedInputs().mutex);
    std::erase_if(notedInputs().byPath, [&](const auto& entry) { return entry.second.mark < mark; });
}

} // namespace kdbg
