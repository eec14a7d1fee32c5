# Written by cudnn-vendor. The consumer adds the CUDA and cuDNN headers that it builds with.
get_filename_component(cudnn_frontend_INCLUDE_DIR "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)

# The plain name is the one that the frontend's own CMake project exports.
if(NOT TARGET cudnn_frontend)
  add_library(cudnn_frontend INTERFACE IMPORTED)
  target_include_directories(cudnn_frontend INTERFACE "${cudnn_frontend_INCLUDE_DIR}")
  target_compile_features(cudnn_frontend INTERFACE cxx_std_17)
endif()
if(NOT TARGET cudnn_frontend::cudnn_frontend)
  add_library(cudnn_frontend::cudnn_frontend INTERFACE IMPORTED)
  target_link_libraries(cudnn_frontend::cudnn_frontend INTERFACE cudnn_frontend)
endif()
