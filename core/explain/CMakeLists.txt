kdbg_add_core_library(explain PUBLIC kdbg_replay kdbg_check PRIVATE nlohmann_json::nlohmann_json)
