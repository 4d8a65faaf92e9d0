#include "core/capture/doctor.h"

#include "collectors/spool/control.h"
#include "collectors/spool/fields.h"
#include "core/base/error.h"
#include "core/base/text.h"
#include "core/capture/disassembler.h"
#include "core/capture/process.h"
#include "core/capture/spool_follower.h"

#include <dlfcn.h>
#include <unistd.h>

namespace kdbg::capture {
namespace fs = std::filesystem;
namespace {

constexpr unsigned kDriverPatienceSeconds = 60;
constexpr const char* kReinstall = "Build kdbg again, or copy the whole of build/stage and not only its program.";

// Prints the version of Triton and the folder that it is in, without importing it.
constexpr const char* kFindTriton = "import importlib.metadata as m, importlib.util as u\n"
                                    "folder = u.find_spec('triton').submodule_search_locations[0]\n"
                                    "names = m.packages_distributions()['triton'] if hasattr(m, "
                                    "'packages_distributions') else ['triton']\n"
                                    "print(m.version(names[0]), folder, sep='\\n')";

template <typename... Arguments>
int callDriver(void* driver, const char* name, Arguments... arguments) {
    const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(driver, name));
    return function ? function(arguments...) : -1;
}

spool::FieldWriter askDriver() {
    spool::FieldWriter answer;
    void* driver = dlopen("libcuda.so.1", RTLD_NOW);
    if (!driver) {
        return answer.add("no_driver", dlerror());
    }
    int version = 0;
    callDriver(driver, "cuDriverGetVersion", &version);
    answer.add("driver", fmt::format("for CUDA {}.{}", version / 1000, version % 1000 / 10));
    if (const int result = callDriver(driver, "cuInit", 0U); result != 0) {
        const char* name = "an unknown error";
        callDriver(driver, "cuGetErrorName", result, &name);
        return answer.add("no_gpu", fmt::format("the driver did not start: {}", name ? name : "an unknown error"));
    }
    int count = 0;
    callDriver(driver, "cuDeviceGetCount", &count);
    std::string names;
    for (int device = 0; device < count; ++device) {
        std::array<char, 256> name{};
        callDriver(driver, "cuDeviceGetName", name.data(), static_cast<int>(name.size()) - 1, device);
        names += fmt::format("{}{}", device > 0 ? ", " : "", name.data());
    }
    return count > 0 ? answer.add("gpu", names) : answer.add("no_gpu", "the driver sees no GPU");
}

std::string askDriverInChild(const fs::path& spoolFolder) {
    const auto ask = [&] {
        setenv(spool::kFolderVariable, spoolFolder.c_str(), 1);
        setenv(kInjectionVariable, collectorPath().c_str(), 1);
        return askDriver().bytes();
    };
    return askInChild(ask).value_or(spool::FieldWriter().add("no_driver", "it hung or crashed").bytes());
}

Check checkFile(std::string name, std::string purpose, const fs::path& path) {
    const bool exists = access(path.c_str(), R_OK) == 0;
    return {std::move(name), std::move(purpose), exists, path.string() + (exists ? "" : " is missing"),
            exists ? "" : kReinstall};
}

Check checkCupti(const fs::path& spoolFolder, bool hasGpu) {
    Check check{"cupti", "timing kernels, copies and memsets", false, "it cannot be tried without a GPU", ""};
    if (!hasGpu) {
        return check;
    }
    session::Session probe;
    importer::SpoolImporter importer(probe);
    SpoolFollower(spoolFolder, importer).poll();
    if (probe.processes.empty()) {
        check.detail = "the driver did not load kdbg's collector";
        check.remedy = "Keep kdbg on a file system that is not mounted noexec.";
    } else if (Properties& found = probe.processes[0].properties; found.contains("cupti")) {
        check.ok = true;
        check.detail = fmt::format("{}, version {}", found["cupti"], found["cupti_version"]);
    } else {
        check.detail = "none can be used, unless the program brings its own, as PyTorch and JAX do";
        check.remedy = probe.findings.empty() ? "" : sentenceOf(probe.findings[0]);
    }
    return check;
}

} // namespace

std::optional<std::string> askInChild(const std::function<std::string()>& question) {
    Pipe answer;
    const pid_t child = fork();
    if (child == 0) {
        alarm(kDriverPatienceSeconds);
        writeAll(answer.writeEnd.get(), question());
        _exit(0);
    }
    if (child < 0) {
        failWithErrno("the driver's check", "start");
    }
    answer.writeEnd = FileDescriptor();
    std::string text = readAll(answer.readEnd.get());
    return exitStatusOf(child, true) == 0 ? std::optional(std::move(text)) : std::nullopt;
}

std::vector<Check> checkGpu() {
    const TemporaryDirectory folder;
    spool::mapControl(folder.path().string(), true);
    const std::string answer = askDriverInChild(folder.path());
    const spool::Fields fields(answer);

    Check driver{"driver", "running on an NVIDIA GPU", true, fields.text("driver"), ""};
    Check gpu{"gpu", "running kernels", true, fields.text("gpu"), ""};
    if (fields.find("no_driver")) {
        driver = {driver.name, driver.purpose, false,
                  fmt::format("the NVIDIA driver cannot be loaded ({})", fields.text("no_driver")),
                  "Install it, or start the container with access to the GPU (docker run --gpus all)."};
        gpu = {gpu.name, gpu.purpose, false, "none can be seen without the driver", ""};
    } else if (fields.find("no_gpu")) {
        gpu = {gpu.name, gpu.purpose, false, fields.text("no_gpu"),
               "See whether nvidia-smi lists one, and whether CUDA_VISIBLE_DEVICES hides it."};
    }
    return {checkFile("collector", "following a program's GPU work", collectorPath()), driver, gpu,
            checkCupti(folder.path(), gpu.ok)};
}

std::vector<Check> checkCompilers() {
    Check triton{"triton", "IR, sources and argument shapes of Triton kernels", false, "no python3 on PATH has Triton",
                 "Nothing is needed if your program runs in another environment, or uses no Triton."};
    std::vector<std::string> disassemblers;
    if (const std::optional<std::string> found = outputOf({"python3", "-c", kFindTriton})) {
        std::string_view lines = *found;
        const std::string_view version = takeLine(lines);
        const std::string_view folder = takeLine(lines);
        triton = {triton.name, triton.purpose, true, fmt::format("version {} in {}", version, folder), ""};
        disassemblers.push_back(fmt::format("{}/backends/nvidia/bin/nvdisasm", folder));
    }
    const std::optional<fs::path> nvdisasm = findDisassembler(disassemblers);
    return {checkFile("python_hook", "following Triton and PyTorch", hookFolder() / "sitecustomize.py"),
            triton,
            {"nvdisasm", "SASS", nvdisasm.has_value(), nvdisasm ? nvdisasm->string() : "it is not on PATH",
             nvdisasm ? "" : "Triton brings its own. For other programs, install the CUDA toolkit or set CUDA_HOME."}};
}

} // namespace kdbg::capture
