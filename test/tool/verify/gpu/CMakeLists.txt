# The test double of the driver, as build/test/driver/libcuda.so.1.
add_library(memliftDriverDouble MODULE driver/Abi.cpp driver/Double.cpp driver/Image.cpp)
target_include_directories(memliftDriverDouble SYSTEM PRIVATE ${MEMLIFT_CUDA_INCLUDE_DIR})
target_link_libraries(memliftDriverDouble PRIVATE memliftCpu memliftLLVM)
memlift_use_llvm_headers(memliftDriverDouble)
set_target_properties(memliftDriverDouble PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1
                      LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test/driver)
