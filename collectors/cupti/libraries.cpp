#include "collectors/cupti/libraries.h"

#include "collectors/spool/format.h"

#include <algorithm>
#include <cstdlib>
#include <span>
#include <stdexcept>

#include <dlfcn.h>
#include <glob.h>
#include <link.h>

// cuda.h renames functions to their current versions, so a name is expanded before it is quoted.
#define KDBG_QUOTE(name) #name
#define KDBG_REQUIRE(name) resolve(handle, KDBG_QUOTE(name), name, true);
#define KDBG_WISH_FOR(name) resolve(handle, KDBG_QUOTE(name), name, false);

namespace kdbg::cupti {
namespace {

constexpr std::array kFaults = {
    CUDA_ERROR_ILLEGAL_ADDRESS,       CUDA_ERROR_LAUNCH_TIMEOUT,      CUDA_ERROR_ASSERT,
    CUDA_ERROR_HARDWARE_STACK_ERROR,  CUDA_ERROR_ILLEGAL_INSTRUCTION, CUDA_ERROR_MISALIGNED_ADDRESS,
    CUDA_ERROR_INVALID_ADDRESS_SPACE, CUDA_ERROR_INVALID_PC,          CUDA_ERROR_LAUNCH_FAILED,
    CUDA_ERROR_TENSOR_MEMORY_LEAK,    CUDA_ERROR_CONTAINED,           CUDA_ERROR_ECC_UNCORRECTABLE,
    CUDA_ERROR_NVLINK_UNCORRECTABLE,  CUDA_ERROR_EXTERNAL_DEVICE,     CUDA_ERROR_MPS_CLIENT_TERMINATED,
};

void* openLibrary(const std::string& name) {
    void* handle = dlopen(name.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (!handle) {
        throw std::runtime_error(dlerror());
    }
    return handle;
}

template <typename Function>
void resolve(void* handle, const char* name, Function& function, bool required) {
    function = reinterpret_cast<Function>(dlsym(handle, name));
    if (!function && required) {
        throw std::runtime_error(std::string("the library is too old: it has no ") + name);
    }
}

std::vector<std::string> loadedLibraries() {
    std::vector<std::string> paths;
    dl_iterate_phdr(
        [](dl_phdr_info* library, std::size_t, void* list) {
            static_cast<std::vector<std::string>*>(list)->emplace_back(library->dlpi_name);
            return 0;
        },
        &paths);
    return paths;
}

std::vector<std::string> expand(const std::string& pattern) {
    glob_t found{};
    std::vector<std::string> paths;
    if (glob(pattern.c_str(), 0, nullptr, &found) == 0) {
        const std::span matches(found.gl_pathv, found.gl_pathc);
        paths.assign(matches.rbegin(), matches.rend());
    }
    globfree(&found);
    return paths;
}

void addCopiesIn(const std::string& folders, std::vector<std::string>& candidates) {
    for (std::string& path : expand(folders + "/libcupti.so.1[0-9]")) {
        if (std::ranges::find(candidates, path) == candidates.end()) {
            candidates.push_back(std::move(path));
        }
    }
}

void addCopiesInPackages(const std::string& packages, std::vector<std::string>& candidates) {
    for (const char* folder : {"/nvidia/cu1[0-9]/lib", "/nvidia/cuda_cupti/lib", "/triton/backends/nvidia/lib/cupti"}) {
        addCopiesIn(packages + folder, candidates);
    }
}

} // namespace

bool isFault(CUresult result) {
    return std::ranges::find(kFaults, result) != kFaults.end();
}

Driver::Driver() {
    void* handle = openLibrary("libcuda.so.1");
    KDBG_DRIVER_FUNCTIONS(KDBG_REQUIRE)
    KDBG_NEWER_DRIVER_FUNCTIONS(KDBG_WISH_FOR)
}

void Driver::check(CUresult result) const {
    if (result != CUDA_SUCCESS) {
        const char* name = nullptr;
        cuGetErrorName(result, &name);
        throw DriverError(result, name ? name : "CUDA error " + std::to_string(result));
    }
}

Cupti::Cupti(const std::string& library) : path(library), handle(openLibrary(library)) {
    KDBG_CUPTI_FUNCTIONS(KDBG_REQUIRE)
    KDBG_GUEST_FUNCTIONS(KDBG_WISH_FOR)
    KDBG_SAMPLING_FUNCTIONS(KDBG_WISH_FOR)
    if (Dl_info found{}; dladdr(reinterpret_cast<void*>(cuptiSubscribe), &found) != 0) {
        path = found.dli_fname;
    }
}

void Cupti::check(CUptiResult result) const {
    if (result != CUPTI_SUCCESS) {
        const char* name = nullptr;
        cuptiGetResultString(result, &name);
        throw std::runtime_error(name ? name : "CUPTI error " + std::to_string(result));
    }
}

std::string loadedCupti() {
    for (const std::string& library : loadedLibraries()) {
        if (library.find("/libcupti.so") != std::string::npos) {
            return library;
        }
    }
    return {};
}

std::vector<std::string> cuptiCandidates() {
    if (const char* chosen = std::getenv(spool::kCuptiVariable); chosen && *chosen) {
        return {chosen};
    }
    if (std::string loaded = loadedCupti(); !loaded.empty()) {
        return {std::move(loaded)};
    }

    std::vector<std::string> candidates;
    for (const std::string& packages : listIn(spool::kPackagesVariable, ':')) {
        addCopiesInPackages(packages, candidates);
    }
    candidates.insert(candidates.end(), {"libcupti.so.13", "libcupti.so.12"});

    std::vector<std::string> prefixes;
    for (const char* variable : {"CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"}) {
        std::ranges::copy(listIn(variable, ':'), std::back_inserter(prefixes));
    }
    prefixes.emplace_back("/usr/local/cuda");
    for (const std::string& programs : listIn("PATH", ':')) {
        if (programs.starts_with('/') && programs.ends_with("/bin")) {
            prefixes.push_back(programs.substr(0, programs.rfind('/')));
        }
    }
    for (const std::string& prefix : prefixes) {
        for (const char* folder : {"/lib64", "/extras/CUPTI/lib64", "/lib"}) {
            addCopiesIn(prefix + folder, candidates);
        }
    }
    // A program that is not Python's can still borrow the copy in a Python environment.
    for (const std::string& prefix : prefixes) {
        addCopiesInPackages(prefix + "/lib/python3*/*-packages", candidates);
    }
    return candidates;
}

} // namespace kdbg::cupti
