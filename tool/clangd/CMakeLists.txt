set(libraries)
foreach(name clangdMain clangDaemon clangdSupport clangIncludeCleaner clangTidy clangTidyUtils clangQuery
             clangDaemonTweaks)
  find_library(MEMLIFT_${name}_LIBRARY lib${name}.a HINTS ${LLVM_LIBRARY_DIRS} NO_DEFAULT_PATH)
  if(NOT MEMLIFT_${name}_LIBRARY)
    message(WARNING "memlift-clangd is left out: lib${name}.a is not in ${LLVM_LIBRARY_DIRS}. Debian's "
                    "libclang-22-dev has clangd's libraries. The command and memlift-tidy.so do not need them.")
    return()
  endif()
  list(APPEND libraries ${MEMLIFT_${name}_LIBRARY})
endforeach()
list(POP_BACK libraries tweaks)
cmake_path(GET tweaks PARENT_PATH folder)
file(GLOB modules ${folder}/libclangTidy*Module.a)

add_executable(memlift-clangd Main.cpp)
# Nothing refers to a refactoring: each registers itself.
target_link_libraries(memlift-clangd PRIVATE memliftTidy "$<LINK_LIBRARY:WHOLE_ARCHIVE,${tweaks}>"
                                             -Wl,--start-group ${libraries} ${modules} -Wl,--end-group memliftClang)
add_dependencies(memlift-clangd memliftProject)
target_compile_definitions(memlift-clangd PRIVATE MEMLIFT_VERSION="${PROJECT_VERSION}")
memlift_use_llvm_headers(memlift-clangd)

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS Main.cpp)
file(STRINGS Main.cpp wrapped REGEX "^WRAP\\(\"")
foreach(line IN LISTS wrapped)
  string(REGEX MATCH "_ZN[^\"]+" symbol "${line}")
  target_link_options(memlift-clangd PRIVATE LINKER:--wrap=${symbol})
endforeach()
target_link_options(memlift-clangd PRIVATE LINKER:--gc-sections)
