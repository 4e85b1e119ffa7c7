# What holds of builds for other CPUs, and of small ones. The scripts here are run by .ci/run, or by hand.

find_package(Python3 QUIET COMPONENTS Interpreter)
if(TARGET minirt_kernels_neon AND Python3_FOUND AND CMAKE_BUILD_TYPE STREQUAL "Release")
  add_test(NAME ports/neon_loops COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/check_neon_loops.py
                                         ${CMAKE_OBJDUMP} $<TARGET_OBJECTS:minirt_kernels_neon> COMMAND_EXPAND_LISTS)
endif()

add_test(NAME ports/operator_list COMMAND minirt_cli ops ${PROJECT_SOURCE_DIR}/apps/examples/stripes/model.onnx)
set_tests_properties(ports/operator_list PROPERTIES PASS_REGULAR_EXPRESSION
                                                    "^Conv,Flatten,Gemm,GlobalAveragePool,Relu,Softmax\n$")
