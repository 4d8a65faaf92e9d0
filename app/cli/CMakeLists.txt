kdbg_folder_sources(sources ${CMAKE_CURRENT_SOURCE_DIR})
add_executable(kdbg ${sources})
kdbg_use_flavour(kdbg cli)
target_link_libraries(kdbg PRIVATE kdbg_core)

# Slow to compile, and no edit of ours changes it.
set_source_files_properties(cli11.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
