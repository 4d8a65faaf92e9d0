#include "collectors/common/print_markers.h"

#include <cerrno>
#include <cinttypes>
#include <cstdio>

#include <sys/stat.h>
#include <unistd.h>

namespace kdbg::collector {
namespace {

bool outputReachesRelay(const Recorder& recorder) {
    struct stat output{};
    return fstat(STDOUT_FILENO, &output) == 0 && output.st_dev == recorder.control.outputDevice &&
           output.st_ino == recorder.control.outputInode;
}

void writeMarker(const Recorder& recorder, char edge, std::uint32_t correlation) {
    std::array<char, 32> body{};
    std::snprintf(body.data(), body.size(), "%c%016" PRIx64 "%08" PRIx32, edge, recorder.spool.token(), correlation);
    const std::string marker = std::string(spool::kMarkerPrefix) + body.data() + std::string(spool::kMarkerSuffix);
    std::fflush(stdout);
    // One write, so that no other process's output can land inside it.
    while (write(STDOUT_FILENO, marker.data(), marker.size()) < 0 && errno == EINTR) {
    }
}

} // namespace

bool canMarkPrints(Recorder& recorder) {
    if (!outputReachesRelay(recorder)) {
        recorder.warn(spool::kPrintsUntied,
                      "A process that prints from the GPU has redirected its standard output, so its lines are not "
                      "tied to launches. Under pytest, pass -s.");
        return false;
    }
    return true;
}

void markPrintsBegin(const Recorder& recorder, std::uint32_t correlation) {
    writeMarker(recorder, 'B', correlation);
}

void markPrintsEnd(const Recorder& recorder, std::uint32_t correlation) {
    if (outputReachesRelay(recorder)) {
        writeMarker(recorder, 'E', correlation);
    }
}

} // namespace kdbg::collector
