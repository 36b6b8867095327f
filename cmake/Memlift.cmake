# Finds LLVM and Clang 22, and defines how memlift's targets are built.

find_package(LLVM 22.1 REQUIRED CONFIG HINTS /usr/lib/llvm-22)
find_path(MEMLIFT_CLANG_INCLUDE_DIR clang/AST/AST.h HINTS ${LLVM_INCLUDE_DIRS} REQUIRED NO_DEFAULT_PATH)
find_library(MEMLIFT_CLANG_LIBRARY NAMES clang-cpp libclang-cpp.so.22.1 HINTS ${LLVM_LIBRARY_DIRS} REQUIRED
             NO_DEFAULT_PATH)

option(MEMLIFT_WERROR "Treat compiler warnings as errors" OFF)

# Headers and warnings, without a library: the GPU runner links LLVM's support code statically.
add_library(memliftFlags INTERFACE)
target_include_directories(memliftFlags INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(memliftFlags SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_compile_options(memliftFlags INTERFACE -Wall -Wextra -Wno-missing-field-initializers
                                              $<$<BOOL:${MEMLIFT_WERROR}>:-Werror>)

add_library(memliftLLVM INTERFACE)
target_link_libraries(memliftLLVM INTERFACE memliftFlags LLVM)

add_library(memliftClang INTERFACE)
target_link_libraries(memliftClang INTERFACE ${MEMLIFT_CLANG_LIBRARY} memliftLLVM)

# Clang's AST headers take longer to compile than most of our files, so they are compiled once.
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/ClangHeaders.cpp CONTENT "")
add_library(memliftClangHeaders OBJECT ${PROJECT_BINARY_DIR}/ClangHeaders.cpp)
target_link_libraries(memliftClangHeaders PRIVATE memliftClang)
target_compile_options(memliftClangHeaders PRIVATE -O1)
target_precompile_headers(memliftClangHeaders PRIVATE <clang/AST/AST.h> <clang/AST/Attr.h>
                          <clang/ASTMatchers/ASTMatchFinder.h> <clang/Lex/Lexer.h> <llvm/Support/FormatVariadic.h>)

# A static library that reads Clang's AST. Its time goes to Clang's parser, so -O1 costs nothing and builds faster.
function(memlift_clang_library name)
  add_library(${name} STATIC ${ARGN})
  target_link_libraries(${name} PUBLIC memliftClang)
  target_compile_options(${name} PRIVATE -O1)
  target_precompile_headers(${name} REUSE_FROM memliftClangHeaders)
endfunction()
