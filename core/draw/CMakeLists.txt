kdbg_add_core_library(draw PUBLIC kdbg_analysis
    $<TARGET_NAME_IF_EXISTS:kdbg_check> $<TARGET_NAME_IF_EXISTS:kdbg_explain> $<TARGET_NAME_IF_EXISTS:kdbg_profile>)
