#include "core/base/file_kind.h"

#include "core/base/files.h"
#include "core/base/text.h"

#include <algorithm>

#include <fcntl.h>
#include <unistd.h>

namespace kdbg {
namespace fs = std::filesystem;
namespace {

std::string startOfFile(const fs::path& path, std::size_t size) {
    // Reading from a pipe would take its data away.
    if (std::error_code absent; !fs::is_regular_file(path, absent)) {
        return {};
    }
    const FileDescriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    std::string start(size, '\0');
    start.resize(static_cast<std::size_t>(std::max<ssize_t>(read(file.get(), start.data(), start.size()), 0)));
    return start;
}

} // namespace

std::string_view describe(FileKind kind) {
    switch (kind) {
    case FileKind::Session: return "a session";
    case FileKind::Trace: return "a trace";
    case FileKind::Npy: return "a .npy tensor";
    case FileKind::Csv: return "a CSV table";
    case FileKind::Svg: return "an SVG picture";
    case FileKind::Png: return "a PNG picture";
    case FileKind::Editable: break;
    }
    return "a file that kdbg is known to have written";
}

bool isOfKind(const fs::path& path, FileKind kind) {
    // A trace lists its devices and processes before its events.
    const std::string start = startOfFile(path, kind == FileKind::Trace ? 1 << 20 : 4096);
    const auto holds = [&](std::string_view text) { return start.find(text) != std::string::npos; };
    switch (kind) {
    case FileKind::Session: return start.starts_with(std::string_view("SQLite format 3\0", 16));
    case FileKind::Trace: return trim(start).starts_with('{') && holds("\"traceEvents\"");
    case FileKind::Npy: return start.starts_with("\x93NUMPY");
    case FileKind::Csv: return !start.empty() && looksLikeText(start) && fs::canonical(path).extension() == ".csv";
    case FileKind::Svg: return (start.starts_with("<svg") || start.starts_with("<?xml")) && holds("<svg");
    case FileKind::Png: return start.starts_with("\x89PNG");
    case FileKind::Editable: break;
    }
    return false;
}

} // namespace kdbg
