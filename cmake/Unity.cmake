# A target's sources in one folder are compiled as one unit, so that their headers are parsed, and their templates
# instantiated and optimised, once. Unlike batches of a fixed size, a folder's unit leaves the others as they are when
# a file is added, so ccache keeps them. A source with flags of its own, or with SKIP_UNITY_BUILD_INCLUSION, stays apart.
function(kdbg_unite_target target)
    get_target_property(sources ${target} SOURCES)
    get_target_property(home ${target} SOURCE_DIR)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source ${sources})
        cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY ${home} NORMALIZE)
        cmake_path(GET source PARENT_PATH folder)
        cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
        string(MAKE_C_IDENTIFIER ${folder} unit)
        set_source_files_properties(${source} TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${unit})
    endforeach()

    get_target_property(has_moc ${target} AUTOMOC)
    if(has_moc)
        get_target_property(built ${target} BINARY_DIR)
        set_source_files_properties(${built}/${target}_autogen/mocs_compilation.cpp
            TARGET_DIRECTORY ${target} PROPERTIES UNITY_GROUP ${unit})
    endif()

    # Relocatable units name their sources by relative paths, which lets separate checkouts share objects.
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP UNITY_BUILD_RELOCATABLE ON)

    # GCC takes every included file for a header, where a member of a file-local type would be a mistake.
    if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
        set_target_properties(${target} PROPERTIES
            UNITY_BUILD_CODE_BEFORE_INCLUDE "#pragma GCC diagnostic ignored \"-Wsubobject-linkage\"")
    endif()
endfunction()

function(kdbg_unite_targets_below directory)
    get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
    foreach(target ${targets})
        get_target_property(type ${target} TYPE)
        if(NOT type MATCHES "INTERFACE_LIBRARY|UTILITY")
            kdbg_unite_target(${target})
        endif()
    endforeach()
    get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
    foreach(child ${children})
        kdbg_unite_targets_below(${child})
    endforeach()
endfunction()
