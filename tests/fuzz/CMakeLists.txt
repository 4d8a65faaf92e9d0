add_library(fuzz_targets STATIC exercise.cpp folder_input.cpp mutator.cpp seeds.cpp session_cells.cpp targets.cpp)
kdbg_use_flavour(fuzz_targets test)
target_link_libraries(fuzz_targets PUBLIC kdbg_analysis test_support)

add_executable(test_fuzz fuzz_test.cpp hostile_test.cpp memory_test.cpp)
add_dependencies(test_fuzz kdbg)
kdbg_use_flavour(test_fuzz test)
target_link_libraries(test_fuzz PRIVATE fuzz_targets Catch2::Catch2WithMain)
catch_discover_tests(test_fuzz TEST_PREFIX "fuzz: " DISCOVERY_MODE PRE_TEST PROPERTIES LABELS fuzz)

# Every build compiles these, so that they stay alive. scripts/fuzz gives the library that makes them a program.
add_library(fuzz_driver OBJECT driver/main.cpp)
kdbg_use_flavour(fuzz_driver test)
add_library(fuzz_coverage STATIC driver/coverage.cpp)
target_compile_options(fuzz_coverage PRIVATE -O2 -fno-sanitize=all)

if(KDBG_SANITIZE)
    target_compile_options(kdbg_core_flags INTERFACE -fsanitize-coverage=trace-pc)
    target_link_options(kdbg_core_flags INTERFACE LINKER:--wrap=__sanitizer_cov_trace_pc)
    target_link_libraries(kdbg_core_flags INTERFACE fuzz_coverage)
endif()

set(KDBG_LIBFUZZER "" CACHE FILEPATH "libFuzzer's archive, with its main()")
if(KDBG_SANITIZE AND KDBG_LIBFUZZER)
    add_executable(fuzzer)
    target_link_libraries(fuzzer PRIVATE fuzz_driver fuzz_targets ${KDBG_LIBFUZZER})
endif()
