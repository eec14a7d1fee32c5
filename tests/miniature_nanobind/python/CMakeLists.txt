include(FetchContent)
FetchContent_Declare(dlpack GIT_REPOSITORY file:///no/route/to/dlpack GIT_TAG v1.3)
FetchContent_MakeAvailable(dlpack)
find_package(Python COMPONENTS Interpreter Development.Module REQUIRED)
find_package(nanobind CONFIG REQUIRED)
add_compile_options(-fno-rtti)  # for everything, and then taken back where nanobind needs it

# Fourteen files, of which the ninth and the tenth define the same names. The tests write those
# that hold only a function of their own.
nanobind_add_module(_compiled_module NOMINSIZE
  nanobind.cpp parts/facts.cpp parts/versions.cpp
  pygraph/4.cpp pygraph/5.cpp pygraph/6.cpp pygraph/7.cpp pygraph/8.cpp
  pygraph/sdpa_thd_binding.cpp pygraph/sdpa_dense_binding.cpp
  pygraph/11.cpp pygraph/12.cpp pygraph/13.cpp pygraph/14.cpp)
target_compile_options(_compiled_module PRIVATE -frtti)
target_compile_options(nanobind-static PRIVATE -frtti)
target_compile_features(_compiled_module PRIVATE cxx_std_20)
target_link_libraries(_compiled_module PRIVATE dlpack)
target_include_directories(_compiled_module PRIVATE
  ../include ${CUDAToolkit_INCLUDE_DIRS} ${CUDNN_INCLUDE_DIR})

file(WRITE "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/generated.py" "BINDING = 'nanobind'\n")
