cmake_minimum_required(VERSION 3.21)
project(tinycmake CXX)

find_package(Python COMPONENTS Development.Module REQUIRED)
find_package(cudnn_frontend CONFIG REQUIRED)

python_add_library(_native MODULE native.cpp WITH_SOABI)
target_link_libraries(_native PRIVATE cudnn_frontend::cudnn_frontend)
# The frontend then loads cuDNN at run time, so the extension links to no NVIDIA library.
target_compile_definitions(_native PRIVATE NV_CUDNN_FRONTEND_USE_DYNAMIC_LOADING)
target_link_libraries(_native PRIVATE ${CMAKE_DL_LIBS})
install(TARGETS _native DESTINATION tinycmake)
