# Benchmarks. They are no tests, and are built only on request: cmake --build build --target bench_kernels

add_executable(bench_kernels EXCLUDE_FROM_ALL bench_kernels.cpp)
target_link_libraries(bench_kernels PRIVATE minirt_kernels)
get_property(instruction_sets GLOBAL PROPERTY MINIRT_INSTRUCTION_SETS)
foreach(isa ${instruction_sets})
  target_sources(bench_kernels PRIVATE $<TARGET_OBJECTS:minirt_kernels_${isa}>)
endforeach()
target_compile_options(bench_kernels PRIVATE -O2)
minirt_set_warnings(bench_kernels)
set_target_properties(bench_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
