file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/docs/rules/*.md)
memlift_embed(RulePages.inc ${pages})
memlift_embed(Templates.inc ${PROJECT_SOURCE_DIR}/.pre-commit-hooks.yaml templates/settings.json templates/workflow.yml)

add_library(memliftSetup STATIC Completion.cpp Explain.cpp Grammar.cpp Init.cpp)
target_link_libraries(memliftSetup PUBLIC memliftFix)
target_include_directories(memliftSetup PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
memlift_use_llvm_headers(memliftSetup)
