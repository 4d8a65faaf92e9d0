#include "core/base/file_version.h"

#include <sys/stat.h>

namespace kdbg {
namespace {

std::optional<FileVersion> versionIn(const struct stat& status) {
    if (!S_ISREG(status.st_mode)) {
        return std::nullopt;
    }
    return FileVersion{status.st_dev, status.st_ino, static_cast<std::uint64_t>(status.st_size),
                       status.st_mtim.tv_sec * 1'000'000'000 + status.st_mtim.tv_nsec};
}

} // namespace

std::optional<FileVersion> versionOf(const std::filesystem::path& path) {
    struct stat status{};
    return stat(path.c_str(), &status) == 0 ? versionIn(status) : std::nullopt;
}

std::optional<FileVersion> versionOf(int descriptor) {
    struct stat status{};
    return fstat(descriptor, &status) == 0 ? versionIn(status) : std::nullopt;
}

} // namespace kdbg
