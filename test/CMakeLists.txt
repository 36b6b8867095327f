find_package(Python3 REQUIRED COMPONENTS Interpreter)
configure_file(lit.site.cfg.py.in lit.site.cfg.py @ONLY)

add_subdirectory(tool/verify/cpu)
add_subdirectory(tool/verify/gpu)
