find_package(Python3 REQUIRED COMPONENTS Interpreter)
find_program(MEMLIFT_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR})
# conda-forge keeps LLVM's test tools out of bin/.
find_program(MEMLIFT_FILECHECK FileCheck HINTS ${LLVM_TOOLS_BINARY_DIR} ${LLVM_INSTALL_PREFIX}/libexec/llvm)
find_package(CUDAToolkit QUIET)
find_path(MEMLIFT_CUDA_INCLUDE_DIR cuda.h HINTS ${CUDAToolkit_INCLUDE_DIRS})

if(NOT (MEMLIFT_LIT AND MEMLIFT_FILECHECK AND MEMLIFT_CUDA_INCLUDE_DIR))
  message(WARNING "The tests are left out: they need lit, FileCheck and the CUDA toolkit. See docs/building.md.")
  return()
endif()

cmake_path(GET MEMLIFT_FILECHECK PARENT_PATH MEMLIFT_TEST_TOOLS_DIR)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_subdirectory(lint)
add_subdirectory(rules/analysis)
add_subdirectory(tool/verify/cpu)
add_subdirectory(tool/verify/gpu)

add_custom_target(check COMMAND ${MEMLIFT_LIT} --succinct --verbose ${CMAKE_CURRENT_BINARY_DIR} USES_TERMINAL)

# A custom target cannot depend on `all`, so it depends on every program and library.
function(memlift_check_depends_on directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  list(REMOVE_ITEM targets check)
  if(targets)
    add_dependencies(check ${targets})
  endif()
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    memlift_check_depends_on(${child})
  endforeach()
endfunction()
memlift_check_depends_on(${PROJECT_SOURCE_DIR})
