cmake_minimum_required(VERSION 3.25)
project(kdbg VERSION 0.1.0 LANGUAGES C CXX)

option(KDBG_DESKTOP "Build kdbg-gui, which needs Qt" ON)
option(KDBG_TESTS "Build the tests and benchmarks" ON)
option(KDBG_UNITY "Compile the sources of each folder as one unit" ON)
option(KDBG_SANITIZE "Build all but the collectors with the address and undefined-behaviour sanitizers" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(THREADS_PREFER_PTHREAD_FLAG ON)

# The build tree has the installed layout, so programs find their parts the same way in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(KDBG_COLLECTOR_DIRECTORY ${PROJECT_BINARY_DIR}/lib/kdbg)

add_compile_options(-fPIC -ffunction-sections -fdata-sections -Wall -Wextra -Wshadow -Wno-missing-field-initializers)
add_link_options(LINKER:--gc-sections LINKER:--as-needed)
include_directories(${PROJECT_SOURCE_DIR})

# Before the sanitizers are added: a collector runs inside programs that have no sanitizer runtime.
add_subdirectory(collectors)

if(KDBG_SANITIZE)
    add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
    add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/Dependencies.cmake)
include(cmake/Targets.cmake)

add_subdirectory(core)
add_subdirectory(app/cli)
include(cmake/Install.cmake)

if(KDBG_DESKTOP)
    set(KDBG_VIEWS debugger findings ir launches notes output profile record replay schedule values welcome windows)
    add_subdirectory(views)
    add_subdirectory(app/desktop)
endif()

if(KDBG_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

if(KDBG_UNITY)
    include(cmake/Unity.cmake)
    kdbg_unite_targets_below(${PROJECT_SOURCE_DIR})
endif()
