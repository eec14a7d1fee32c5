# CMake's own search wants nvcc and an unversioned libcudart.so. The frontend needs only headers.
file(GLOB CUDAToolkit_INCLUDE_DIRS "${CMAKE_CURRENT_LIST_DIR}/cuda/*")
# cuDNN goes first, or a stale cudnn.h inside a toolkit would win.
list(PREPEND CUDAToolkit_INCLUDE_DIRS "${CMAKE_CURRENT_LIST_DIR}/cudnn/include")
set(CUDAToolkit_VERSION "$ENV{VENDOR_CUDA_VERSION}")
string(REGEX MATCH "^[0-9]+" CUDAToolkit_VERSION_MAJOR "${CUDAToolkit_VERSION}")
string(REGEX MATCH "[0-9]+$" CUDAToolkit_VERSION_MINOR "${CUDAToolkit_VERSION}")
set(CUDAToolkit_FOUND TRUE)

if(NOT TARGET CUDA::toolkit)
  add_library(CUDA::toolkit INTERFACE IMPORTED)
  target_include_directories(CUDA::toolkit INTERFACE ${CUDAToolkit_INCLUDE_DIRS})
endif()
