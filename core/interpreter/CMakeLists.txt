kdbg_add_core_library(interpreter PUBLIC kdbg_triton PRIVATE hwy::hwy)

# Highway includes this file again for each instruction set.
set_source_files_properties(values/float_kernels.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
