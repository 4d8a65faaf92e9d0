kdbg_add_core_library(draw PUBLIC kdbg_analysis
    kdbg_check kdbg_explain kdbg_profile)
