# CMake has just read the version file beside this one, which found the project's own package.
get_property(_cudnn_vendor_package GLOBAL PROPERTY CUDNN_VENDOR_PACKAGE)
include("${_cudnn_vendor_package}/cudnn_frontend-config.cmake")
