kdbg_add_core_library(interpreter PUBLIC kdbg_triton PRIVATE hwy::hwy)
