include(FetchContent)
FetchContent_Declare(dlpack GIT_REPOSITORY file:///no/route/to/dlpack GIT_TAG v1.1)
FetchContent_MakeAvailable(dlpack)

find_path(CUDNN_INCLUDE_DIR cudnn.h HINTS ${CUDNN_PATH}/include REQUIRED)
find_library(cudnn_LIBRARY cudnn HINTS ${CUDNN_PATH}/lib REQUIRED)
file(REAL_PATH "${cudnn_LIBRARY}" library)
message(STATUS "cuDNN library: ${library}")
find_package(Python COMPONENTS Interpreter Development.Module REQUIRED)

# plain or pybind11. The plain one uses only Python's C API, and compiles fastest.
file(STRINGS binding.txt binding)
set(sources ${binding}.cpp parts/facts.cpp parts/versions.cpp)
find_package(pybind11 CONFIG REQUIRED)
python_add_library(_compiled_module MODULE ${sources} WITH_SOABI)
target_link_libraries(_compiled_module PRIVATE pybind11::headers)
target_compile_features(_compiled_module PRIVATE cxx_std_20)
target_link_libraries(_compiled_module PRIVATE dlpack)
target_include_directories(_compiled_module PRIVATE
  ../include ${CUDAToolkit_INCLUDE_DIRS} ${CUDNN_INCLUDE_DIR})
set_property(TARGET _compiled_module PROPERTY LINK_WHAT_YOU_USE ON)
