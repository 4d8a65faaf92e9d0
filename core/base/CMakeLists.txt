kdbg_add_core_library(base PUBLIC fmt::fmt PRIVATE xxhash::xxhash ZLIB::ZLIB zstd::libzstd_shared LLVMSupport)
target_include_directories(kdbg_base SYSTEM PRIVATE ${LLVM_INCLUDE_DIRS})
set_source_files_properties(installation.cpp PROPERTIES COMPILE_DEFINITIONS KDBG_VERSION="${PROJECT_VERSION}")
