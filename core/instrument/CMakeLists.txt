kdbg_add_core_library(instrument
    PUBLIC kdbg_base kdbg_interpreter kdbg_ir kdbg_schedule kdbg_tensor kdbg_triton
    PRIVATE nlohmann_json::nlohmann_json)
