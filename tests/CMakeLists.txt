find_package(Catch2 3 REQUIRED)
include(Catch)

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
kdbg_add_flavour(test OPTIONS -O0 LINK Catch2::Catch2 nlohmann_json::nlohmann_json)

kdbg_folder_sources(sources ${CMAKE_CURRENT_SOURCE_DIR}/support)
add_library(test_support STATIC ${sources})
kdbg_use_flavour(test_support test)
target_link_libraries(test_support PUBLIC kdbg_session)
set_source_files_properties(support/paths.cpp PROPERTIES COMPILE_DEFINITIONS
    "KDBG_SOURCE_DIR=\"${PROJECT_SOURCE_DIR}\";KDBG_BUILD_DIR=\"${PROJECT_BINARY_DIR}\";KDBG_LLVM_TOOLS=\"${LLVM_TOOLS_BINARY_DIR}\"")

# kdbg_add_tests(FOLDER FLAVOUR LIBRARY...) makes test_<folder> of a folder below this one, if it has sources.
function(kdbg_add_tests folder flavour)
    kdbg_folder_sources(sources ${PROJECT_SOURCE_DIR}/tests/${folder})
    if(sources)
        string(REPLACE "/" "_" name ${folder})
        add_executable(test_${name} ${sources})
        kdbg_use_flavour(test_${name} ${flavour})
        target_link_libraries(test_${name} PRIVATE test_support ${ARGN})
        catch_discover_tests(test_${name} TEST_PREFIX "${name}: " DISCOVERY_MODE PRE_TEST PROPERTIES LABELS ${name})
    endif()
endfunction()

foreach(layer base ir tensor triton interpreter timeline schedule instrument session import export capture analysis replay
        check explain profile draw)
    kdbg_add_tests(core/${layer} test kdbg_${layer} Catch2::Catch2WithMain)
endforeach()

# Prints are folded with the help of the sites that the IR gives.
target_link_libraries(test_core_tensor PRIVATE kdbg_triton)

kdbg_add_tests(layers test kdbg_triton Catch2::Catch2WithMain)
kdbg_add_tests(cli test kdbg_session Catch2::Catch2WithMain)
add_dependencies(test_cli stage)

add_test(NAME "install: both programs work when moved"
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/install/install_test.sh ${CMAKE_COMMAND} ${PROJECT_BINARY_DIR})
set_tests_properties("install: both programs work when moved" PROPERTIES LABELS install)

add_subdirectory(collectors)

add_subdirectory(level_zero)

if(KDBG_DESKTOP)
    kdbg_add_flavour(qt_test OPTIONS -O0 LINK Catch2::Catch2 nlohmann_json::nlohmann_json Qt6::Widgets Qt6::Test)
    add_library(test_qt_support STATIC views/support/main.cpp views/support/widgets.cpp)
    kdbg_use_flavour(test_qt_support qt_test)
    target_link_libraries(test_qt_support PUBLIC kdbg_views_common test_support)
    foreach(name common ${KDBG_VIEWS})
        kdbg_add_tests(views/${name} qt_test kdbg_views_${name} test_qt_support)
    endforeach()
    kdbg_add_tests(desktop qt_test kdbg_window test_qt_support)
    add_dependencies(test_views_record stage)
    add_dependencies(test_desktop kdbg kdbg-gui)
endif()

add_subdirectory(fuzz)
add_subdirectory(stand_ins)

# Benchmarks are built so that they stay alive, but CTest never runs them.
file(GLOB benchmarks CONFIGURE_DEPENDS benchmarks/*.cpp)
foreach(source ${benchmarks})
    get_filename_component(name ${source} NAME_WE)
    add_executable(benchmark_${name} ${source})
    kdbg_use_flavour(benchmark_${name} core)
    target_link_libraries(benchmark_${name} PRIVATE kdbg_core test_support)
endforeach()

# These draw frames, so they need Qt.
file(GLOB benchmarks CONFIGURE_DEPENDS benchmarks/views/*.cpp)
if(KDBG_DESKTOP)
    list(TRANSFORM KDBG_VIEWS PREPEND kdbg_views_ OUTPUT_VARIABLE view_libraries)
    foreach(source ${benchmarks})
        get_filename_component(name ${source} NAME_WE)
        add_executable(benchmark_${name} ${source})
        kdbg_use_flavour(benchmark_${name} qt)
        target_link_libraries(benchmark_${name} PRIVATE ${view_libraries} test_support)
    endforeach()
endif()
