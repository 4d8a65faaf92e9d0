# It has the real library's name, in a folder that only the tests of replay put on a library path.
add_library(stand_in_replay_driver SHARED replay_driver.cpp)
target_link_libraries(stand_in_replay_driver PRIVATE kdbg_cuda_headers)
target_compile_options(stand_in_replay_driver PRIVATE -O0 -fno-sanitize=all)
target_link_options(stand_in_replay_driver PRIVATE -fno-sanitize=all -static-libstdc++ -static-libgcc)
set_target_properties(stand_in_replay_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
    CXX_VISIBILITY_PRESET default LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/replay_driver)

foreach(tests test_core_replay test_cli test_views_replay test_desktop)
    if(TARGET ${tests})
        add_dependencies(${tests} stand_in_replay_driver kdbg)
    endif()
endforeach()
