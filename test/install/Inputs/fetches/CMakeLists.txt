# A project that gets memlift from a git URL, and has flags that memlift could not be built with.
cmake_minimum_required(VERSION 3.24)
project(fetches LANGUAGES CXX CUDA)
string(APPEND CMAKE_CXX_FLAGS " -D_GLIBCXX_USE_CXX11_ABI=0")

include(FetchContent)
FetchContent_Declare(memlift GIT_REPOSITORY ${MEMLIFT_URL} GIT_TAG ${MEMLIFT_REF})
FetchContent_MakeAvailable(memlift)

add_library(kernels OBJECT ${KERNEL})
memlift_add_lint_target(lint OPTIONS --arch=sm_80)
