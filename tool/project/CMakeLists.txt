set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS NvccDeclarations.cuh)
file(READ NvccDeclarations.cuh declarations)
file(CONFIGURE OUTPUT NvccDeclarations.inc CONTENT "R\"cuda(@declarations@)cuda\"\n" @ONLY)

# Only its reader of `.clang-tidy` is linked in.
find_library(MEMLIFT_TIDY_LIBRARY libclangTidy.a HINTS ${LLVM_LIBRARY_DIRS} REQUIRED NO_DEFAULT_PATH)

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
memlift_clang_library(memliftProject ${sources})
target_link_libraries(memliftProject PUBLIC memliftCache memliftRules memliftVerify ${MEMLIFT_TIDY_LIBRARY} memliftClang)
target_include_directories(memliftProject PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_compile_definitions(memliftProject PUBLIC MEMLIFT_VERSION="${PROJECT_VERSION}"
                           PRIVATE MEMLIFT_CLANG="${LLVM_TOOLS_BINARY_DIR}/clang++")
