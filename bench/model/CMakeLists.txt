add_executable(memlift-describe ByHand.cpp Describe.cpp Recorded.cpp Replanning.cpp Table.cpp)
target_link_libraries(memlift-describe PRIVATE memliftFix)
memlift_use_llvm_headers(memlift-describe)

file(GLOB cost CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/rules/cost/*.cpp)
add_library(memliftCostModel MODULE Bridge.cpp Recorded.cpp ${cost})
target_link_libraries(memliftCostModel PRIVATE memliftLLVM)
set_target_properties(memliftCostModel PROPERTIES DEFINE_SYMBOL "")
memlift_use_llvm_headers(memliftCostModel)
