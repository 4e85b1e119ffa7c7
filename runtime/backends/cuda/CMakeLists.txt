minirt_find_sources(sources *.cpp)
list(FILTER sources EXCLUDE REGEX "/absent\\.cpp$")
# The emulator builds them too.
set_property(GLOBAL PROPERTY MINIRT_CUDA_BACKEND_SOURCES ${sources})

if(MINIRT_CUDA)
  minirt_add_part(minirt_cuda_backend ${sources})
  target_link_libraries(minirt_cuda_backend PRIVATE minirt_cuda_kernels)
else()
  minirt_add_part(minirt_cuda_backend absent.cpp)
endif()
target_link_libraries(minirt_cuda_backend PRIVATE minirt_backends)
minirt_optimize_for_size(minirt_cuda_backend)
