kdbg_add_core_library(explain PUBLIC kdbg_replay $<TARGET_NAME_IF_EXISTS:kdbg_check> PRIVATE nlohmann_json::nlohmann_json)
