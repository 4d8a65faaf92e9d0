# In the order of the layers: each folder may include only those before it. tests/layers checks that.
set(KDBG_CORE_LAYERS base ir tensor triton interpreter timeline schedule instrument session import export capture analysis replay
    check explain profile draw)

add_library(kdbg_core INTERFACE)
foreach(layer ${KDBG_CORE_LAYERS})
    add_subdirectory(${layer})
    target_link_libraries(kdbg_core INTERFACE kdbg_${layer})
endforeach()
