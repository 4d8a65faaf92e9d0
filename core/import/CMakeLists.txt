kdbg_add_core_library(import
    PUBLIC kdbg_base kdbg_ir kdbg_session kdbg_tensor
    PRIVATE kdbg_instrument kdbg_triton libzip::zip nlohmann_json::nlohmann_json simdjson::simdjson kdbg_spool)
