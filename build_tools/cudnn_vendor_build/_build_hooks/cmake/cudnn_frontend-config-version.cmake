# Ask cudnn-vendor for the package of the project that is being built, and let that one answer.
execute_process(
  COMMAND "${Python_EXECUTABLE}" -m cudnn_vendor_build headers --cmake-dir
  WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
  RESULT_VARIABLE _cudnn_vendor_status
  OUTPUT_VARIABLE _cudnn_vendor_package OUTPUT_STRIP_TRAILING_WHITESPACE
  ERROR_VARIABLE _cudnn_vendor_messages)

if(_cudnn_vendor_status EQUAL 0)
  if(_cudnn_vendor_messages MATCHES "warning: ")
    message(WARNING "cudnn-vendor: ${_cudnn_vendor_messages}")
  endif()
  set_property(GLOBAL PROPERTY CUDNN_VENDOR_PACKAGE "${_cudnn_vendor_package}")
  include("${_cudnn_vendor_package}/cudnn_frontend-config-version.cmake")
elseif(_cudnn_vendor_messages MATCHES "pins no cuDNN frontend")
  set(PACKAGE_VERSION_UNSUITABLE TRUE)  # another project's build: let the search go on
else()
  message(FATAL_ERROR "cudnn-vendor: ${_cudnn_vendor_status}: ${_cudnn_vendor_messages}")
endif()
