minirt_find_sources(sources reference/*.cpp)
minirt_add_part(minirt_kernels ${sources})
target_compile_options(minirt_kernels PRIVATE -O2)

add_subdirectory(simd)
if(MINIRT_CUDA)
  add_subdirectory(cuda)
endif()
