kdbg_add_core_library(triton PUBLIC kdbg_ir kdbg_tensor)
