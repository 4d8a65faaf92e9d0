kdbg_add_core_library(analysis
    PUBLIC kdbg_export kdbg_import kdbg_session kdbg_schedule kdbg_instrument
    PRIVATE kdbg_triton nlohmann_json::nlohmann_json SQLite::SQLite3)
