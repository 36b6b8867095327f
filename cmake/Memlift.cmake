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
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  # g++ 12 gives these for sound code that it has inlined from LLVM's headers.
  target_compile_options(memliftFlags INTERFACE -Wno-nonnull -Wno-maybe-uninitialized -Wno-dangling-pointer)
endif()

add_library(memliftLLVM INTERFACE)
target_link_libraries(memliftLLVM INTERFACE memliftFlags LLVM)

add_library(memliftClang INTERFACE)
target_link_libraries(memliftClang INTERFACE ${MEMLIFT_CLANG_LIBRARY} memliftLLVM)

# LLVM's and Clang's headers take longer to compile than most of our files, so they are compiled once. Ours never join
# them: clang-tidy does not look inside a precompiled header.
set(MEMLIFT_LLVM_HEADERS
    <deque> <list> <map> <mutex> <random> <set> <unordered_map> <llvm/ADT/MapVector.h> <llvm/ADT/SetVector.h>
    <llvm/ADT/SmallPtrSet.h> <llvm/ADT/StringExtras.h> <llvm/ADT/StringSet.h> <llvm/Support/Error.h>
    <llvm/Support/FileSystem.h> <llvm/Support/FormatVariadic.h> <llvm/Support/JSON.h> <llvm/Support/MemoryBuffer.h>
    <llvm/Support/Path.h> <llvm/Support/Regex.h>)

function(memlift_precompile name)
  file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/${name}.cpp CONTENT "")
  add_library(${name} OBJECT ${PROJECT_BINARY_DIR}/${name}.cpp)
  target_link_libraries(${name} PRIVATE memliftFlags)
  target_compile_options(${name} PRIVATE -O1)
  target_precompile_headers(${name} PRIVATE ${ARGN})
endfunction()

memlift_precompile(memliftLLVMHeaders ${MEMLIFT_LLVM_HEADERS})
# Not the AST matchers: every file that loads them generates code for all of them, some 3000 functions.
memlift_precompile(memliftClangHeaders ${MEMLIFT_LLVM_HEADERS} <clang/AST/AST.h> <clang/AST/Attr.h>
                   <clang/AST/CXXInheritance.h> <clang/AST/DeclFriend.h> <clang/AST/ParentMapContext.h>
                   <clang/Basic/SourceManager.h> <clang/Lex/Lexer.h> <llvm/ADT/SmallSet.h>)

# For a target whose time goes to other code than its own. A precompiled header only loads under the flags that it was
# built with, so a program gets a library's -fPIC.
function(memlift_use_llvm_headers name)
  target_compile_options(${name} PRIVATE -O1 -fPIC)
  target_precompile_headers(${name} REUSE_FROM memliftLLVMHeaders)
endfunction()

# A static library that reads Clang's AST. Its time goes to Clang's parser, so -O1 costs nothing and builds faster.
function(memlift_clang_library name)
  add_library(${name} STATIC ${ARGN})
  target_link_libraries(${name} PUBLIC memliftClang)
  target_compile_options(${name} PRIVATE -O1)
  target_precompile_headers(${name} REUSE_FROM memliftClangHeaders)
endfunction()

# Writes the files as a list of {"NAME", "TEXT"}, for C++ to include.
function(memlift_embed output)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  set(entries "")
  foreach(file IN LISTS ARGN)
    cmake_path(GET file FILENAME name)
    file(READ ${file} text)
    string(APPEND entries "{\"${name}\", R\"memlift(${text})memlift\"},\n")
  endforeach()
  file(CONFIGURE OUTPUT ${output} CONTENT "@entries@" @ONLY)
endfunction()
