cmake_minimum_required(VERSION 3.24)

set(CMAKE_CUDA_ARCHITECTURES "75;80;90" CACHE STRING "GPU architectures to build for")
set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
project(tiles LANGUAGES CXX CUDA)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_package(CUDAToolkit REQUIRED)

add_library(kernels STATIC
  attention.cu convolution.cu flash.cu gather.cu gemv.cu hgemm.cu nbody.cu nearest.cu sgemm.cu sgemm2d.cu stencil.cu)
target_include_directories(kernels PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(kernels PUBLIC CUDA::cudart_static)
target_compile_options(kernels PRIVATE -Xcompiler=-Wall,-Wextra)

# Its instructions need sm_80.
add_library(mma STATIC mma.cu)
set(newer ${CMAKE_CUDA_ARCHITECTURES})
list(FILTER newer EXCLUDE REGEX "^([0-7][0-9](-|$)|all|native)")
if(NOT newer)
  set(newer 80)
endif()
set_target_properties(mma PROPERTIES CUDA_ARCHITECTURES "${newer}")
target_compile_options(mma PRIVATE -Xcompiler=-Wall,-Wextra)

add_executable(tiles main.cpp)
target_link_libraries(tiles PRIVATE mma kernels)
target_compile_options(tiles PRIVATE -Wall -Wextra)
