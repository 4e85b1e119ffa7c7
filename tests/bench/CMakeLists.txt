# Benchmarks. They are no tests, and are built only on request: cmake --build build --target NAME

add_executable(bench_kernels EXCLUDE_FROM_ALL bench_kernels.cpp)
target_link_libraries(bench_kernels PRIVATE minirt_test_kernels minirt_static)
target_compile_options(bench_kernels PRIVATE -O2)
minirt_set_warnings(bench_kernels)
set_target_properties(bench_kernels PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

if(MINIRT_DNNL)
  add_executable(bench_layers EXCLUDE_FROM_ALL bench_layers.cpp)
  target_link_libraries(bench_layers PRIVATE minirt_static)
  target_compile_options(bench_layers PRIVATE -O0)
  minirt_set_warnings(bench_layers)
  set_target_properties(bench_layers PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests
                                                BUILD_RPATH ${PROJECT_BINARY_DIR})
endif()
