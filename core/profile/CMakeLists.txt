kdbg_add_core_library(profile
    PUBLIC kdbg_analysis
    PRIVATE kdbg_interpreter kdbg_triton nlohmann_json::nlohmann_json)
