# All of this runs inside the target, so it shares no library with the rest of kdbg.
file(GLOB spool_sources CONFIGURE_DEPENDS spool/*.cpp spool/*.h)
add_library(kdbg_spool STATIC ${spool_sources})

find_path(KDBG_CUDA_INCLUDE_DIR cuda.h PATHS ENV CUDA_HOME /usr/local/cuda PATH_SUFFIXES include REQUIRED)
find_path(KDBG_CUPTI_INCLUDE_DIR cupti.h HINTS ${KDBG_CUDA_INCLUDE_DIR} ${KDBG_CUDA_INCLUDE_DIR}/../extras/CUPTI/include
          REQUIRED)
find_path(xxhash_INCLUDE_DIR xxhash.h REQUIRED)
add_library(kdbg_cuda_headers INTERFACE)
target_include_directories(kdbg_cuda_headers SYSTEM INTERFACE ${KDBG_CUDA_INCLUDE_DIR} ${KDBG_CUPTI_INCLUDE_DIR})

find_package(Threads REQUIRED)
file(GLOB common_sources CONFIGURE_DEPENDS common/*.cpp common/*.h)
add_library(kdbg_collector_common STATIC ${common_sources})
target_include_directories(kdbg_collector_common SYSTEM PRIVATE ${xxhash_INCLUDE_DIR})
target_link_libraries(kdbg_collector_common PUBLIC kdbg_spool Threads::Threads)

file(GLOB_RECURSE cupti_sources CONFIGURE_DEPENDS cupti/*.cpp cupti/*.h)
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/cupti/exports.map)
add_library(kdbg_cupti MODULE ${cupti_sources})
target_include_directories(kdbg_cupti SYSTEM PRIVATE ${xxhash_INCLUDE_DIR})
target_link_libraries(kdbg_cupti PRIVATE kdbg_collector_common kdbg_cuda_headers ${CMAKE_DL_LIBS})
target_link_options(kdbg_cupti PRIVATE
    -static-libstdc++ -static-libgcc LINKER:--version-script=${exports} LINKER:-z,defs LINKER:-z,nodelete)
set_target_properties(kdbg_cupti PROPERTIES
    LIBRARY_OUTPUT_DIRECTORY ${KDBG_COLLECTOR_DIRECTORY} LINK_DEPENDS ${exports} SKIP_BUILD_RPATH ON)

add_library(kdbg_iree MODULE iree/redirect.cpp)
target_compile_options(kdbg_iree PRIVATE -fno-exceptions)
target_link_options(kdbg_iree PRIVATE -nostdlib++ -static-libgcc LINKER:-z,defs)
set_target_properties(kdbg_iree PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${KDBG_COLLECTOR_DIRECTORY} SKIP_BUILD_RPATH ON)

file(GLOB_RECURSE hook_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} python/*.py)
foreach(source ${hook_sources})
    configure_file(${source} ${KDBG_COLLECTOR_DIRECTORY}/${source} COPYONLY)
endforeach()

add_custom_target(collectors ALL DEPENDS kdbg_cupti kdbg_iree)
add_subdirectory(level_zero)
