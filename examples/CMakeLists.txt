cmake_minimum_required(VERSION 3.24)

set(CMAKE_CUDA_ARCHITECTURES "75;80;90" CACHE STRING "GPU architectures to build for")
set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type")
project(tiles LANGUAGES CXX CUDA)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
find_package(CUDAToolkit REQUIRED)

add_library(kernels STATIC
  attention.cu convolution.cu gather.cu gemv.cu hgemm.cu nbody.cu nearest.cu sgemm.cu stencil.cu)
target_include_directories(kernels PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(kernels PUBLIC CUDA::cudart_static)
target_compile_options(kernels PRIVATE -Xcompiler=-Wall,-Wextra)

add_executable(tiles main.cpp)
target_link_libraries(tiles PRIVATE kernels)
target_compile_options(tiles PRIVATE -Wall -Wextra)
