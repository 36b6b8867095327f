# What both memlift and the runner need. It names no LLVM library, as they link different ones.
add_library(memliftBundleFormat STATIC Document.cpp Driver.cpp Manifest.cpp Results.cpp)
target_link_libraries(memliftBundleFormat PUBLIC memliftFlags ${CMAKE_DL_LIBS})
memlift_use_llvm_headers(memliftBundleFormat)

# The runner travels to machines that have only glibc and the driver. LLVM's archives are named as files because their
# targets bring in shared libraries (zlib, zstd, Z3) for code that the runner never calls.
add_executable(memlift-runner runner/Compare.cpp runner/Device.cpp runner/Flush.cpp runner/Main.cpp runner/Multicast.cpp
                              runner/Reference.cpp runner/Spread.cpp runner/Supervisor.cpp runner/Timing.cpp
                              runner/Trial.cpp)
target_link_libraries(memlift-runner PRIVATE memliftBundleFormat $<TARGET_FILE:LLVMSupport>
                                             $<TARGET_FILE:LLVMDemangle> pthread)
target_link_options(memlift-runner PRIVATE -static-libstdc++ -static-libgcc LINKER:--gc-sections,--strip-all)
set_target_properties(memlift-runner PROPERTIES SKIP_BUILD_RPATH ON)

add_library(memliftGpu STATIC Bundle.cpp)
target_link_libraries(memliftGpu PUBLIC memliftBundleFormat memliftSupport)
memlift_use_llvm_headers(memliftGpu)
add_dependencies(memliftGpu memlift-runner)
