# Written by cudnn-vendor.
get_filename_component(_cudnn_vendor_prefix "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(cudnn_frontend_INCLUDE_DIR "${_cudnn_vendor_prefix}/include")
set(cudnn_frontend_RECORD "${_cudnn_vendor_prefix}/cudnn-frontend.json")

# Under `cudnn-vendor run`, a package that was found earlier gives the candidate's headers too.
set(_cudnn_vendor_run "$ENV{CUDNN_VENDOR_ROOT}")
if(_cudnn_vendor_run MATCHES "/cudnn-vendor-run-[^/]*$")
  get_filename_component(cudnn_frontend_INCLUDE_DIR "${_cudnn_vendor_run}/frontend/include" REALPATH)
  file(TOUCH "${_cudnn_vendor_run}/marks/frontend.used")
  # This file ends with the run, so the next build configures again.
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${_cudnn_vendor_run}/cudnn-frontend.json")
endif()

# The plain name is the one that the frontend's own CMake project exports.
if(NOT TARGET cudnn_frontend)
  add_library(cudnn_frontend INTERFACE IMPORTED)
  target_include_directories(cudnn_frontend INTERFACE "${cudnn_frontend_INCLUDE_DIR}")
  target_compile_features(cudnn_frontend INTERFACE cxx_std_17)
  # The cuDNN and CUDA headers that a build of the frontend would use. -idirafter puts them after
  # all of the consumer's own, the system's included.
  foreach(_cudnn_vendor_number RANGE 9)
    set(_cudnn_vendor_folder "${_cudnn_vendor_prefix}/fallback${_cudnn_vendor_number}")
    if(EXISTS "${_cudnn_vendor_folder}")
      target_compile_options(cudnn_frontend INTERFACE
        "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=>-idirafter${_cudnn_vendor_folder}")
    endif()
  endforeach()
endif()
if(NOT TARGET cudnn_frontend::cudnn_frontend)
  add_library(cudnn_frontend::cudnn_frontend INTERFACE IMPORTED)
  target_link_libraries(cudnn_frontend::cudnn_frontend INTERFACE cudnn_frontend)
endif()
