// PyTorch's libc10_cuda.so, which reports each block that it hands out or, with a negative size, takes back.

#include "tests/collectors/stand_in/torch_report.h"

extern "C" void standInReportBlock(void* block, std::int64_t bytes) {
    c10::reportMemoryUsageToProfiler(block, bytes, 0, 0, {1, 0});
}
