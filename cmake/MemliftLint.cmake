# memlift_add_lint_target(NAME [ALL] [PATHS PATH...] [OPTIONS OPTION...])
#
# Adds a target that runs `memlift lint` on this build, and fails if anything can be rewritten. Relative paths start at
# the current source folder.
include_guard(GLOBAL)
cmake_policy(VERSION 3.24)

function(memlift_export_compile_commands directory)
  get_directory_property(targets DIRECTORY ${directory} BUILDSYSTEM_TARGETS)
  set_property(TARGET ${targets} PROPERTY EXPORT_COMPILE_COMMANDS ON)
  get_directory_property(children DIRECTORY ${directory} SUBDIRECTORIES)
  foreach(child IN LISTS children)
    memlift_export_compile_commands(${child})
  endforeach()
endfunction()

function(memlift_add_lint_target name)
  cmake_parse_arguments(PARSE_ARGV 1 lint ALL "" "PATHS;OPTIONS")
  if(DEFINED lint_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "memlift_add_lint_target takes NAME [ALL] [PATHS PATH...] [OPTIONS OPTION...], "
                        "and not '${lint_UNPARSED_ARGUMENTS}'")
  endif()
  set(all "")
  if(lint_ALL)
    set(all ALL)
  endif()
  add_custom_target(
    ${name} ${all}
    COMMAND memlift::memlift lint -p ${CMAKE_BINARY_DIR} ${lint_PATHS} ${lint_OPTIONS}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Running memlift lint"
    USES_TERMINAL VERBATIM)
  add_dependencies(${name} memlift::memlift)
  # At the end, so that the targets which are defined after this call have their commands written too.
  cmake_language(DEFER DIRECTORY ${CMAKE_SOURCE_DIR} CALL memlift_export_compile_commands ${CMAKE_SOURCE_DIR})
endfunction()
