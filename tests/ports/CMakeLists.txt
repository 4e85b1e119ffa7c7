# What holds of a build for another CPU. The scripts for small builds are run by .ci/run.

find_package(Python3 QUIET COMPONENTS Interpreter)
if(TARGET minirt_kernels_neon AND Python3_FOUND AND CMAKE_BUILD_TYPE STREQUAL "Release")
  add_test(NAME ports/neon_loops COMMAND Python3::Interpreter ${CMAKE_CURRENT_SOURCE_DIR}/check_neon_loops.py
                                         ${CMAKE_OBJDUMP} $<TARGET_OBJECTS:minirt_kernels_neon> COMMAND_EXPAND_LISTS)
endif()
