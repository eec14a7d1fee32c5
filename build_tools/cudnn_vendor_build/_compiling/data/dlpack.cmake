# Stands in for the DLPack repository, which the frontend would clone from GitHub.
add_library(dlpack INTERFACE)
add_library(dlpack::dlpack ALIAS dlpack)
target_include_directories(dlpack SYSTEM INTERFACE "${CMAKE_CURRENT_LIST_DIR}/include")
