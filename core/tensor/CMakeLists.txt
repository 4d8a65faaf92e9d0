kdbg_add_core_library(tensor PUBLIC kdbg_base kdbg_ir PRIVATE hwy::hwy LLVMSupport)
target_include_directories(kdbg_tensor SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})

# Highway includes this file again for each instruction set.
set_source_files_properties(vector_kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
