# The frontend's setup.py forwards no CMake arguments, but CMake reads this file by itself.
# Every path is a link beside this file, so no text of the user's is ever parsed as CMake code.
set(_vendor "${CMAKE_CURRENT_LIST_DIR}")

if(DEFINED ENV{VENDOR_USER_TOOLCHAIN})
  include("$ENV{VENDOR_USER_TOOLCHAIN}")
endif()

list(PREPEND CMAKE_MODULE_PATH "${_vendor}")
set(FETCHCONTENT_SOURCE_DIR_DLPACK "${_vendor}/dlpack" CACHE PATH "" FORCE)

foreach(binding pybind11 nanobind)
  if(DEFINED ENV{${binding}_DIR})
    set(${binding}_DIR "$ENV{${binding}_DIR}" CACHE PATH "" FORCE)
  endif()
endforeach()

# The module links to none of these, but the frontend insists on finding them. Answering for it
# keeps it from taking headers from one installation and libraries from another.
set(CUDNN_INCLUDE_DIR "${_vendor}/cudnn/include" CACHE PATH "" FORCE)
foreach(part "" _graph _engines_runtime_compiled _engines_precompiled _heuristic _ops _cnn _adv _ext
    _adv_infer _adv_train _cnn_infer _cnn_train _ops_infer _ops_train)
  set(cudnn${part}_LIBRARY "${_vendor}/cudnn/lib/libcudnn${part}.so" CACHE FILEPATH "" FORCE)
endforeach()

get_property(_vendor_probing GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT _vendor_probing)
  set(CMAKE_PROJECT_INCLUDE "${_vendor}/tune.cmake")
endif()
