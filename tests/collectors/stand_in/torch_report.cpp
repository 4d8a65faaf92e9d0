#include "tests/collectors/stand_in/torch_report.h"

void c10::reportMemoryUsageToProfiler(void* /*block*/, std::int64_t /*bytes*/, std::size_t /*used*/,
                                      std::size_t /*held*/, Device /*device*/) {}
