#include "tests/collectors/captured.h"

#include "core/base/error.h"
#include "core/session/session_file.h"
#include "tests/support/optional_inputs.h"
#include "tests/support/paths.h"

namespace kdbg::test {

RunOptions withStandIn() {
    RunOptions options;
    options.environment = {{"LD_LIBRARY_PATH", buildPath("tests/stand_in").string()},
                           {"KDBG_CUPTI", buildPath("tests/stand_in/libcupti.so.13").string()},
                           {"TRITON_CACHE_DIR", buildPath("tests/triton_cache").string()},
                           {"OPENBLAS_NUM_THREADS", "1"},
                           {"PYTHONDONTWRITEBYTECODE", "1"}};
    return options;
}

Words program(Words words) {
    words[0] = (sourcePath("tests/collectors/programs") / words[0]).string();
    words.insert(words.begin(), python().string());
    return words;
}

Captured::Captured(const Words& options, const Words& command, const RunOptions& environment) {
    Words arguments = {"capture", "-o", path.string()};
    arguments.insert(arguments.end(), options.begin(), options.end());
    arguments.emplace_back("--");
    arguments.insert(arguments.end(), command.begin(), command.end());
    run = runKdbg(arguments, environment);
    if (!std::filesystem::exists(path) || run.err.find("Traceback") != std::string::npos) {
        fail("the capture failed: {}", run.err);
    }
    session = session::open(path);
}

std::vector<timeline::Launch> Captured::launchesOf(std::string_view name) const {
    std::vector<timeline::Launch> launches;
    const timeline::LaunchOrder order(session.launches);
    for (const LaunchId id : order.all()) {
        if (session[*session.launches.setupOf(id).kernel].name.find(name) != std::string::npos) {
            launches.push_back(session.launches[id]);
        }
    }
    return launches;
}

Blocks Captured::blocksOf(std::string_view name) const {
    Blocks blocks;
    for (const timeline::Launch& launch : launchesOf(name)) {
        blocks.push_back(session.launches.setupOf(launch).grid.value()[0]);
    }
    return blocks;
}

std::vector<tensor::Tensor> Captured::tensorsNamed(std::string_view name) const {
    std::vector<tensor::Tensor> tensors = session.tensors;
    std::erase_if(tensors, [&](const tensor::Tensor& tensor) { return tensor.name != name; });
    return tensors;
}

std::string Captured::warnings() const {
    std::string text;
    for (const std::string& warning : session.warnings()) {
        text += warning + '\n';
    }
    return text;
}

std::string textOf(const BlobPtr& blob) {
    return std::string(blob->readAll().view());
}

} // namespace kdbg::test
